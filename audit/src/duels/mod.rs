//! A day's list of commitments, added up in constant memory.
//!
//! **Unstable**, like the [facts](crate::facts) that it is part of.

mod groups;
mod reveal;

use std::collections::{BTreeMap, BTreeSet};

use fairplay_protocol::anchor::Chain;
use fairplay_protocol::commitment::DuelReceipt;
use fairplay_protocol::record::{CommitmentRecord, CommitmentStatus};
use fairplay_protocol::{BlockHash, Board, Day, Height, PublicKey, Timestamp};

use crate::facts::{Cases, MOST_KEYS};
pub use groups::{GroupFindings, Groups, Member};
pub use reveal::{Misstated, revealed_secret};

/// Twice the blocks of a day. Any further ones that its duels name are not checked.
const MOST_BLOCKS: usize = 288;
/// How many headers of a record's evidence are kept. A daemon gives six.
const MOST_HEADERS: usize = 16;

/// What is said of a block that rounds were tied to.
#[derive(Debug, Clone, Default)]
pub struct UsedBlock {
    /// The headers that are said to lead to it.
    pub evidence: Option<Chain>,
    /// When the last round without player seeds was tied to it.
    pub last_unseeded: Option<Timestamp>,
}

impl UsedBlock {
    /// Takes in one more round.
    pub fn add(&mut self, CommitmentRecord { receipt, evidence, .. }: &CommitmentRecord) {
        if self.evidence.is_none() {
            self.evidence = evidence.clone().filter(|chain| chain.headers.len() <= MOST_HEADERS);
        }
        let tied_at = receipt.player_digests.is_empty().then_some(receipt.terms.received_at);
        self.last_unseeded = self.last_unseeded.max(tied_at);
    }
}

/// Whether a commitment is meant to roll dice, and no player has a hand in them. One that only
/// belongs to a group is a sealed score.
pub fn is_unseeded(DuelReceipt { terms, player_digests, .. }: &DuelReceipt) -> bool {
    player_digests.is_empty() && (terms.height.is_some() || terms.group.is_none())
}

/// What a list of commitments adds up to.
#[derive(Debug, Clone, Default)]
pub struct DuelTotals {
    /// How many lines it has.
    pub count: u64,
    /// Receipts of another board or day, or whose terms contradict each other.
    pub unsound: Cases,
    /// Receipts whose signature does not fit.
    pub forged: Cases,
    /// The keys that signed the others, up to one more than [`MOST_KEYS`].
    pub keys: BTreeSet<PublicKey>,
    /// Records whose secret, seeds or dice do not follow from their receipt.
    pub misstated: Cases,
    /// How many are past their deadline, and not revealed.
    pub unopened: u64,
    /// How many more are not revealed yet.
    pub waiting: u64,
    /// How many were revealed after their deadline.
    pub late: u64,
    /// How many [roll dice without a player seed](is_unseeded).
    pub unseeded: u64,
    /// The blocks that they used.
    pub blocks: BTreeMap<(Height, BlockHash), UsedBlock>,
    /// Whether they used more than are kept there.
    pub has_more_blocks: bool,
}

impl DuelTotals {
    /// Takes the record on line `number` of the list of `board` and `day`. `now` is the latest time
    /// that the chain is known to have reached.
    pub fn add(
        &mut self,
        number: u64,
        record: &CommitmentRecord,
        board: &Board,
        day: Day,
        now: Timestamp,
    ) {
        let receipt = &record.receipt;
        let terms = &receipt.terms;
        self.count += 1;
        self.unseeded += u64::from(is_unseeded(receipt));
        if (&terms.board, terms.day) != (board, day) {
            self.unsound.add(number, "it is for another board or day");
        } else if let Err(why) = terms.check() {
            self.unsound.add(number, why);
        }
        if !receipt.is_signed() {
            self.forged.add(number, format_args!("{} did not sign it", receipt.key));
        } else if self.keys.len() <= MOST_KEYS {
            self.keys.insert(receipt.key);
        }
        if (record.digest, record.day) != (terms.digest, terms.day) {
            self.misstated.add(number, "the record names another digest or day than its receipt");
        }
        match revealed_secret(record)
            .and_then(|it| it.map(|it| reveal::check_dice(record, it)).transpose())
        {
            Ok(Some(())) => self.late += u64::from(record.revealed_at > Some(terms.deadline)),
            Ok(None) if now > terms.deadline || record.status == CommitmentStatus::Unopened => {
                self.unopened += 1
            }
            Ok(None) => self.waiting += 1,
            Err(why) => self.misstated.add(number, why),
        }
        if let Some(block) = terms.height.zip(record.block_hash) {
            if self.blocks.len() < MOST_BLOCKS || self.blocks.contains_key(&block) {
                self.blocks.entry(block).or_default().add(record);
            } else {
                self.has_more_blocks = true;
            }
        }
    }
}
