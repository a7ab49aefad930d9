//! The contract that this program deploys and audits.

use fairplay_protocol::Digest;

/// The newest edition.
pub const SOURCE: &str = include_str!("../../assets/fairplay-board.clar");

/// The hash of the first edition's [code].
const FIRST_EDITION: &str = "b12f00780fc710a13952a12619a17b9d44ec6921d89a3f3692bf3523d47b6290";

/// Whether `deployed` is one of our editions, but for indentation, blank lines and lines of comment.
pub fn is_ours(deployed: &str) -> bool {
    // If some node took a lone carriage return to end a comment, code could hide behind it.
    let has_lone_return = deployed.replace("\r\n", "").contains('\r');
    let deployed = code(deployed);
    let is_first_edition = || Digest::of(deployed.as_bytes()).to_string() == FIRST_EDITION;
    !has_lone_return && (deployed == code(SOURCE) || is_first_edition())
}

fn code(source: &str) -> String {
    let lines = source.lines().map(str::trim);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with(";;"));
    code.flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
#[test]
fn only_comments_and_layout_may_differ() {
    assert!(is_ours(&format!(";; Our game's board.\n\n{}", SOURCE.replace("\n  ", "\n\t"))));
    assert!(is_ours(&SOURCE.replace('\n', "\r\n")));
    assert!(!is_ours(&format!("{SOURCE};; A comment.\r(define-data-var hidden uint u0)")));
    assert!(!is_ours(&SOURCE.replace("map-insert seals", "map-set seals")));
    assert!(!is_ours(&format!(
        "{SOURCE}(define-public (wipe (d uint)) (ok (map-delete seals d)))"
    )));
}
