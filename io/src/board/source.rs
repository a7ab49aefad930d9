//! The contract that this program deploys and audits.

pub const SOURCE: &str = include_str!("../../assets/fairplay-board.clar");

/// Whether `deployed` is [`SOURCE`], but for indentation, blank lines and lines of comment.
pub fn is_ours(deployed: &str) -> bool {
    code(deployed).eq(code(SOURCE))
}

fn code(source: &str) -> impl Iterator<Item = &str> {
    source.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(";;"))
}

#[cfg(test)]
#[test]
fn only_comments_and_layout_may_differ() {
    assert!(is_ours(&format!(";; Our game's board.\n\n{}", SOURCE.replace("\n  ", "\n\t"))));
    assert!(!is_ours(&SOURCE.replace("map-insert seals", "map-set seals")));
    assert!(!is_ours(&format!(
        "{SOURCE}(define-public (wipe (d uint)) (ok (map-delete seals d)))"
    )));
}
