//! Whether a day used the first block after midnight.

use fairplay_protocol::anchor::{Anchor, Chain, ChainError, Evidence, HeaderError, NoAnchor};
use fairplay_protocol::{BlockHash, Day, Header, Height};

use super::Auditor;
use super::bundle::Head;
use super::report::{Report, Verdict, grouped};
use crate::day::Note;

impl Auditor {
    /// Adds the check `anchor`, by the auditor's own sources. `headers` are the operator's.
    pub(super) async fn check_anchor(
        &self,
        day: Day,
        height: Height,
        hash: BlockHash,
        headers: Option<&Chain>,
        report: &mut Report,
    ) {
        let found = match self.bitcoin.patiently(async |finder| finder.anchor(day).await).await {
            Ok(found) => found,
            Err(why) => return report.cannot_tell("anchor", why),
        };
        let (first, used) = (found.value.anchor, grouped(height.get()));
        let real = grouped(first.height.get());
        if (first.height, first.hash) == (height, hash) {
            let sources = found.sources.join(" and ");
            return report.pass(
                "anchor",
                format!("block {used} was the first after midnight, by {sources}"),
            );
        }
        if first.hash == hash {
            return report.fail(
                "anchor",
                format!("the day gives its block the height {used}, but it is block {real}"),
            );
        }
        let wrong = match height == first.height {
            true => format!(
                "the day used {hash} as block {used}, but the first after midnight was {}",
                first.hash
            ),
            false => format!("the day used block {used}, but {real} was the first after midnight"),
        };
        let (verdict, reason) = match headers {
            Some(headers) if self.is_orphan(day, height, hash, headers, &found.value) => {
                report.state("orphaned", true);
                (
                    Verdict::CannotTell,
                    format!(
                        "the day's block {used} ({hash}) is orphaned. Its headers show a valid \
                         first block on a branch that lost, but not that it was in the lead when \
                         the seed was published. The first is now {real} ({})",
                        first.hash
                    ),
                )
            }
            Some(_) => (Verdict::Fail, wrong),
            None => match self.is_in_best_chain(height, hash, &found.value.chain).await {
                Ok(true) => (Verdict::Fail, wrong),
                Ok(false) => (
                    Verdict::CannotTell,
                    format!(
                        "{wrong}. Its block is not in the best chain: the bundle's headers can \
                         show whether it was orphaned"
                    ),
                ),
                Err(why) => {
                    (Verdict::CannotTell, format!("{wrong}, unless its block was orphaned: {why}"))
                }
            },
        };
        report.add("anchor", verdict, reason);
    }

    /// Whether `headers` prove the block first on a branch that left the best chain below its first.
    fn is_orphan(
        &self,
        day: Day,
        height: Height,
        hash: BlockHash,
        headers: &Chain,
        best: &Evidence,
    ) -> bool {
        headers.evidence(day, &self.settings.bitcoin.rules(), 1).is_ok_and(
            |Evidence { anchor, chain, .. }| {
                // From a shared block below the true first, the best chain leads to no other anchor.
                let shared =
                    |(at, header)| at < best.anchor.height && best.chain.at(at) == Some(header);
                (anchor.height, anchor.hash) == (height, hash) && chain.blocks().any(shared)
            },
        )
    }

    async fn is_in_best_chain(
        &self,
        height: Height,
        hash: BlockHash,
        known: &Chain,
    ) -> Result<bool, Note> {
        if known.headers.iter().any(|header| header.hash() == hash) {
            return Ok(true);
        }
        Ok(self.header_at(height).await?.hash() == hash)
    }

    /// The confirmed header at `height`.
    pub(super) async fn header_at(&self, height: Height) -> Result<Header, Note> {
        Ok(self.bitcoin.patiently(async |finder| finder.block(height).await).await?.value.header)
    }

    /// Adds the check `headers`: the bundle's own evidence for its anchor.
    pub(super) fn check_headers(&self, head: &Head, report: &mut Report) {
        let Anchor { height, .. } = head.open.anchor;
        let (count, used) = (head.evidence.headers.len(), grouped(height.get()));
        match head.evidence.evidence(head.day, &self.settings.bitcoin.rules(), 1) {
            Ok(shown) if shown.anchor == head.open.anchor => report.pass(
                "headers",
                format!(
                    "the bundle's {count} headers are valid, and show block {used} as the first"
                ),
            ),
            Ok(Evidence { anchor: Anchor { height, hash, time }, .. }) => report.fail(
                "headers",
                format!(
                    "the bundle's headers show another anchor than it names: block {} ({hash}) of \
                     {time}",
                    grouped(height.get())
                ),
            ),
            // These depend on the auditor's settings.
            Err(NoAnchor::Invalid(
                why @ ChainError {
                    reason: HeaderError::Bits(_) | HeaderError::Difficulty { .. },
                    ..
                },
            )) => {
                report.cannot_tell(
                    "headers",
                    format!(
                        "in the bundle, {why}; check --bitcoin-network and bitcoin.min_difficulty"
                    ),
                );
            }
            Err(why) => report.fail("headers", format!("in the bundle, {why}")),
        }
    }
}
