//! Every way in which a day can change. `docs/architecture.md` draws them.
//!
//! A transition that is refused changes nothing. Most are *steps*, which raise the day's version.
//! Counting a result or a commitment, leaving a note and watching the anchor are not, so that they
//! never make a worker's decision out of date.

use fairplay_chain_clients::stacks::{Fee, Txid};
use fairplay_protocol::board::SealedDay;
use fairplay_protocol::record::HoldKind;
use fairplay_protocol::seal::{Progress, Status};
use fairplay_protocol::{Day, Timestamp};

use super::{
    Attempt, DayState, Frozen, Hold, LostSeal, NodeReply, Note, Opening, Orphan, Row, Seal,
};

/// A transition that the day's state does not allow. Callers look before they ask, so this shows a
/// mistake in the program, and the day stays as it was.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("{day} is {status}, and `{transition}` needs {needs}")]
pub struct Refused {
    pub day: Day,
    pub status: Status,
    pub transition: &'static str,
    pub needs: &'static str,
}

type Result = std::result::Result<(), Refused>;

/// What became of the day's attempt, given that the day is sealed.
#[derive(Debug, Clone, Copy)]
pub enum OurNonce {
    /// There was no attempt, or someone else sealed the day first.
    Unspent,
    /// `mined` is the version that sealed the day, if one is known to have.
    Spent { mined: Option<(Txid, Fee)> },
}

impl DayState {
    /// Publishes the seed. A day that a restore covers opens with its `hold`.
    pub fn open(&mut self, opening: Opening, is_buried: bool, hold: Option<Hold>) -> Result {
        self.require("open", self.opening.is_none(), "a day without a seed")?;
        self.opening = Some(opening);
        self.skipped = false;
        self.buried = is_buried;
        self.hold = hold;
        self.note = None;
        self.step()
    }

    /// Gives up a day whose block is confirmed and whose terms allow no play, so that it keeps no
    /// other day waiting. A newer version that can read those terms may still open it.
    pub fn skip(&mut self, why: Note) -> Result {
        self.require("skip", !self.has_begun(), "a day that waits for its seed")?;
        self.skipped = true;
        self.note = Some(why);
        self.step()
    }

    /// Counts a result that is stored in the same transaction. A held day still takes runs.
    pub fn count_result(&mut self, row: &Row) -> Result {
        self.require("count_result", self.takes_runs(), "a day that takes runs")?;
        self.tally.add(row);
        Ok(())
    }

    /// As [`DayState::count_result`], for a result that gets its earlier receipt back.
    pub fn recount_result(&mut self, old: &Row, new: &Row) -> Result {
        self.require("recount_result", self.takes_runs(), "a day that takes runs")?;
        self.tally.replace(old, new);
        Ok(())
    }

    /// As [`DayState::count_result`]. A commitment needs no seed, so a pending day takes one too.
    pub fn count_commitment(&mut self, row: &[u8]) -> Result {
        self.require("count_commitment", !self.closed, "a day that is not closed")?;
        self.tally.add_commitment(row);
        Ok(())
    }

    /// Takes back the count of a commitment that gets its earlier receipt back.
    pub fn uncount_commitment(&mut self, row: &[u8]) -> Result {
        self.require("uncount_commitment", !self.closed, "a day that is not closed")?;
        self.tally.remove_commitment(row);
        Ok(())
    }

    /// Stops taking runs, so that the root can be computed.
    pub fn close(&mut self) -> Result {
        self.require("close", self.takes_runs(), "a day that takes runs")?;
        let is_free = self.hold.is_none() || self.has_caught_up_with_chain();
        self.require("close", is_free, "no hold, or as many runs as the chain has sealed")?;
        self.closed = true;
        self.note = None;
        self.step()
    }

    /// Fixes the root for ever.
    ///
    /// A day without runs that began before `installed_at` may have had some in a database that was
    /// lost. It is left empty, unless a person or the chain has vouched for it.
    pub fn freeze(&mut self, frozen: Frozen, installed_at: Timestamp) -> Result {
        let Self { day, closed, on_chain, released, .. } = *self;
        let summary = frozen.summary;
        self.require("freeze", closed && self.frozen.is_none(), "a closed day without a root")?;
        let is_whole = summary.entries == self.tally.runs.count;
        self.require("freeze", is_whole, "a root of as many runs as were acknowledged")?;
        let fits_chain =
            on_chain.is_none_or(|theirs| theirs == summary) && !self.lacks_receipts(&frozen);
        self.require("freeze", fits_chain, "the record that the chain has sealed")?;

        let may_have_lost_runs = summary.entries == 0 && day.start() < installed_at;
        self.left_empty = may_have_lost_runs && !released && on_chain.is_none();
        self.note = self.left_empty.then(|| {
            Note::Waiting(format!(
                "it has no runs and began before `fairplay init`, so they may be lost; if it \
                 really was empty, run `fairplay seal {day}`"
            ))
        });
        let as_sealed = self.manifest_on_chain.take().and_then(|hash| frozen.as_sealed(hash));
        self.frozen = Some(as_sealed.unwrap_or(frozen));
        self.hold = None;
        self.on_chain = None;
        self.step()
    }

    /// Gives up sealing a day without runs, which a four-function board would refuse.
    pub fn leave_empty(&mut self) -> Result {
        let is_empty = self.is_due() && self.tally.runs.count == 0;
        self.require("leave_empty", is_empty, "a frozen day with no runs and no hold")?;
        self.left_empty = true;
        let why = "it has no runs, and this board cannot seal an empty day";
        self.note = Some(Note::Waiting(why.into()));
        self.step()
    }

    /// Records a signed transaction: the first at a new nonce, or a further version at the same.
    pub fn sign(&mut self, attempt: Attempt) -> Result {
        self.require("sign", self.is_due(), "a frozen day without a hold")?;
        // After a key rotation the old key's attempt can no longer seal, so it does not count.
        let under_way = self.attempt.as_ref().filter(|before| before.sender == attempt.sender);
        let keeps_track = under_way.is_none_or(|before| {
            before.shares_nonce_with(&attempt) && attempt.versions.starts_with(&before.versions)
        });
        self.require("sign", keeps_track, "the nonce and versions of the attempt under way")?;
        self.attempts_made += u32::from(under_way.is_none());
        self.attempt = Some(attempt);
        self.step()
    }

    /// Records what a node said to the newest transaction.
    pub fn record_reply(&mut self, reply: NodeReply, at: Timestamp) -> Result {
        self.require_attempt("record_reply")?;
        self.attempt.iter_mut().for_each(|attempt| attempt.reply = Some((reply, at)));
        self.step()
    }

    /// Forgets an attempt that can no longer seal the day, so that another nonce may be signed.
    pub fn abandon_attempt(&mut self) -> Result {
        self.require_attempt("abandon_attempt")?;
        self.attempt = None;
        self.step()
    }

    /// Takes the chain's `record` as the day's seal, as read when the chain stood at `seen`.
    ///
    /// That ends any hold. For a day that is sealed already, it follows a fork that moved the seal.
    /// A seal that had vanished, and is back in the same block, is again all that it was.
    pub fn mark_sealed(&mut self, record: &SealedDay, seen: Progress, nonce: OurNonce) -> Result {
        let has_root = self.frozen.is_some() && !self.left_empty;
        self.require("mark_sealed", has_root, "a frozen or sealed day")?;
        let is_ours = self.conflict(record).is_none();
        self.require("mark_sealed", is_ours, "the record that the day froze with")?;
        let sealed_at = record.sealed_at;
        let fresh = |mined| Seal { sealed_at, mined, seen, is_final: false };
        let returned = self.lost_seals.iter().rposition(|lost| lost.seal.sealed_at == sealed_at);
        self.seal = Some(match (nonce, returned) {
            (OurNonce::Spent { mined: Some(mined) }, _) => fresh(Some(mined)),
            (_, Some(position)) => {
                let LostSeal { seal, attempt } = self.lost_seals.remove(position);
                self.attempt = attempt;
                seal
            }
            (OurNonce::Spent { mined: None }, None) => fresh(None),
            (OurNonce::Unspent, None) => {
                self.attempt = None;
                fresh(None)
            }
        });
        self.hold = None;
        self.note = None;
        self.released = false;
        self.step()
    }

    /// Follows a fork that removed the seal. The attempt is sent again, so no second nonce is used.
    pub fn unseal(&mut self) -> Result {
        self.require("unseal", self.status() == Status::Sealed, "a seal that is not final")?;
        self.seal = None;
        self.attempt.iter_mut().for_each(|attempt| attempt.reply = None);
        self.step()
    }

    /// Takes the seal to be beyond any fork. `mined` is the version that made it, if that is known.
    pub fn finalize(&mut self, mined: Option<(Txid, Fee)>) -> Result {
        self.require("finalize", self.status() == Status::Sealed, "a seal that is not final")?;
        self.seal = self.seal.take().map(|seal| Seal { mined, is_final: true, ..seal });
        self.attempt = None;
        self.step()
    }

    /// Stops the day until a person releases it. A newer hold replaces an older one.
    pub fn hold(&mut self, hold: Hold) -> Result {
        let (is_allowed, needs) = match hold.kind {
            HoldKind::Vanished => (self.seal.is_some(), "a seal"),
            HoldKind::Aborted => (self.attempt.is_some() && self.is_due(), "an attempt under way"),
            _ => (self.is_unsealed(), "an open or frozen day"),
        };
        self.require("hold", is_allowed, needs)?;
        // If such a day is released it starts afresh, perhaps on a chain that was reset.
        if matches!(hold.kind, HoldKind::Aborted | HoldKind::Vanished | HoldKind::Conflict) {
            let attempt = self.attempt.take();
            self.lost_seals.extend(self.seal.take().map(|seal| LostSeal { seal, attempt }));
        }
        // A day that is held before it has a root takes runs again, since some may be missing.
        self.closed = self.frozen.is_some();
        self.hold = Some(hold);
        self.on_chain = None;
        self.released = false;
        self.note = None;
        self.step()
    }

    /// Records that the chain has sealed a day which is held here without a root. The day may then
    /// close by itself, once the game has sent all that was sealed again.
    pub fn expect_root(&mut self, sealed: &SealedDay) -> Result {
        let is_held_open = self.status() == Status::Open && self.hold.is_some();
        self.require("expect_root", is_held_open, "an open day with a hold")?;
        self.on_chain = Some(sealed.summary);
        self.manifest_on_chain = sealed.details.map(|details| details.manifest);
        self.step()
    }

    /// What `fairplay seal` does. A day that [is over](DayState::is_over) is sealed without delay,
    /// even if it is empty. Any other only loses its hold, and is sealed on schedule.
    pub fn release(&mut self, is_over: bool) -> Result {
        let can_be_sealed = self.opening.is_some() && self.seal.is_none();
        self.require("release", can_be_sealed, "a day with a seed and no seal")?;
        self.require("release", is_over || self.hold.is_some(), "a day that is over or held")?;
        self.hold = None;
        if is_over {
            self.released = true;
            self.left_empty = false;
            self.on_chain = None;
            self.note = None;
        }
        self.step()
    }

    /// Records that one of its runs has a new notice, and may have lost its text.
    pub fn flag(&mut self) -> Result {
        self.require("flag", self.opening.is_some(), "a day with a seed")?;
        self.flagged = true;
        self.step()
    }

    /// Says why the day waits. The note is about a day that was `status` and not held, so it is
    /// dropped if the day has moved on meanwhile.
    pub fn set_note(&mut self, note: Option<Note>, status: Status) {
        if self.status() == status && self.hold.is_none() {
            self.note = note;
        }
    }

    /// Records what Bitcoin's best chain now has at the anchor's height. The seed stays regardless.
    pub fn watch_anchor(&mut self, orphan: Option<Orphan>, is_buried: bool) -> Result {
        self.require("watch_anchor", self.opening.is_some(), "a day with a seed")?;
        self.orphan = orphan;
        self.buried = is_buried;
        Ok(())
    }

    fn require_attempt(&self, transition: &'static str) -> Result {
        self.require(transition, self.attempt.is_some() && self.is_due(), "an attempt under way")
    }

    fn require(&self, transition: &'static str, is_met: bool, needs: &'static str) -> Result {
        if is_met {
            return Ok(());
        }
        Err(Refused { day: self.day, status: self.status(), transition, needs })
    }

    fn step(&mut self) -> Result {
        self.version += 1;
        Ok(())
    }
}
