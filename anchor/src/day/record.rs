//! A day as the public sees it.

use fairplay_chain_clients::stacks::Network;
use fairplay_protocol::Board;
use fairplay_protocol::record::{DayRecord, OpenFields, Orphaned, TransactionId};
use fairplay_protocol::seal::Status;

use super::{DayState, Note};

impl DayState {
    pub fn record(&self, board: &Board) -> DayRecord {
        let mut record = DayRecord::new(self.day(), self.status());
        if let Some(opening) = self.opening() {
            let mut open =
                OpenFields::new(opening.anchor, opening.game.clone(), opening.published_at);
            open.terms = opening.terms.as_ref().map(ToString::to_string);
            open.announced = opening.announced;
            open.closes_at = self.closes_at();
            open.sources = opening.sources.clone();
            open.entries = self.tally().runs.count;
            open.results = Some(self.tally().results());
            open.top_score = self.tally().top_score();
            open.best = self.tally().best().map(|best| best.fingerprint);
            record.open = Some(open);
        }
        if let Some(frozen) = self.frozen() {
            record.root = Some(frozen.summary.root);
            record.manifest = Some(frozen.manifest.clone());
        }
        if let Some(seal) = self.seal() {
            record.sealed_at = Some(seal.sealed_at);
            record.txid = seal.mined.map(|(txid, _)| TransactionId::from_bytes(*txid.as_bytes()));
            record.url = Some(explorer_url(board, record.txid));
        }
        match self.public_note() {
            Some(Note::Waiting(why)) => record.waiting = Some(why),
            Some(Note::Problem(why)) => record.problem = Some(why),
            None => {}
        }
        record.hold = self.held().map(|hold| hold.kind);
        record.orphaned =
            self.orphan().map(|orphan| Orphaned::new(orphan.header, orphan.replacement));
        record
    }

    /// A day that has stopped short always says why, even before a worker has looked at it.
    fn public_note(&self) -> Option<Note> {
        let waiting = |why: &str| Some(Note::Waiting(why.into()));
        match (self.held(), self.note(), self.status()) {
            (Some(_), ..) if self.has_caught_up_with_chain() => Some(Note::Problem(
                "the chain has sealed it, and the database was restored since. It settles by \
                 itself once the game has sent every run and commitment again with its receipt"
                    .into(),
            )),
            (Some(hold), ..) => Some(Note::Problem(hold.reason.clone())),
            (_, Some(note), _) => Some(note.clone()),
            (.., Status::Pending) => waiting("its first Bitcoin block is not confirmed yet"),
            (.., Status::Open) if self.is_closed() => {
                waiting("it takes no more runs, and its root is not stored yet")
            }
            (.., Status::Frozen) => waiting("it is in line to be sealed"),
            _ => None,
        }
    }
}

/// The explorer's page for a transaction, or without one for the contract.
pub fn explorer_url(board: &Board, txid: Option<TransactionId>) -> String {
    let is_mainnet = board.chain_id == Network::Mainnet.chain_id();
    let chain = if is_mainnet { Network::Mainnet } else { Network::Testnet };
    let page = txid.map_or_else(|| board.contract.to_string(), |txid| format!("0x{txid}"));
    format!("https://explorer.hiro.so/txid/{page}?chain={chain}")
}
