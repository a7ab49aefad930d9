//! Whether a duel was tied to the block that it promised, and who could have chosen its dice.

use fairplay_protocol::anchor::{Chain, Rules};
use fairplay_protocol::{BlockHash, Height};

use crate::duels::UsedBlock;
use crate::report::{Verdict, grouped};

/// What a note says of duels that have no player seed.
pub const UNSEEDED: &str = "the game may have searched for a secret whose dice it liked, or named \
                            a block that it knew";

/// Holds the block that a round used to `best`, which must be the best chain around its height.
///
/// It gives a failure only for what a record says, and no signature covers that.
pub fn judge_block(
    height: Height,
    hash: BlockHash,
    used: &UsedBlock,
    best: &Chain,
    rules: &Rules,
) -> (Verdict, String) {
    let number = grouped(height.get());
    let Some(header) = best.at(height) else {
        return (Verdict::CannotTell, format!("block {number} was not looked up"));
    };
    let (real, time) = (header.hash(), header.time());
    if real == hash {
        // The operator says when a commitment came, so this catches only one who is careless.
        return match used.last_unseeded {
            Some(tied_at) if time < tied_at => (
                Verdict::CannotTell,
                format!(
                    "block {number} is stamped {time}, so it may have been known when a round was \
                     tied to it at {tied_at}"
                ),
            ),
            _ => (Verdict::Pass, format!("block {number} is {real}")),
        };
    }
    let wrong = format!("a round used {hash}, but block {number} is {real}");
    match &used.evidence {
        Some(headers) if is_orphan(height, hash, headers, best, rules) => (
            Verdict::CannotTell,
            format!(
                "{wrong}. Its block is orphaned: its headers show a valid one on a branch that \
                 lost, but not that it was in the lead when the dice were rolled"
            ),
        ),
        None if best.headers.iter().all(|header| header.hash() != hash) => (
            Verdict::CannotTell,
            format!("{wrong}. No headers show whether its block was orphaned"),
        ),
        _ => (Verdict::Fail, wrong),
    }
}

/// Whether `headers` lead from the best chain to another block with that `hash`, at that `height`.
pub fn is_orphan(
    height: Height,
    hash: BlockHash,
    headers: &Chain,
    best: &Chain,
    rules: &Rules,
) -> bool {
    let is_at = |chain: &Chain| chain.at(height).is_some_and(|header| header.hash() == hash);
    is_at(headers)
        && !is_at(best)
        && headers.check(rules).is_ok()
        && headers.blocks().any(|(at, header)| at < height && best.at(at) == Some(header))
}
