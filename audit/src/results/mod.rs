//! A day's list of results, added up in constant memory.
//!
//! **Unstable**, like the [facts](crate::facts) that it is part of.

mod agreement;
mod search;

use fairplay_protocol::results::{Leaderboard, Place, PlayerResult, ResultLine};
use fairplay_protocol::tree::{Builder, Root};
use fairplay_protocol::{Timestamp, json};

use crate::facts::Unknown;
use crate::report::grouped;
pub use agreement::{Agreement, Disagreement, Mention, PlayerHash};
use search::Search;
pub use search::Standing;

/// How many players an audit names.
const TOP: usize = 10;

/// Why a list of results or of commitments could not be read to its end.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ListFlaw {
    /// It did not arrive, or not whole.
    #[error(transparent)]
    Unavailable(#[from] Unknown),
    /// The line with this number of the list of these is not one of them.
    #[error("line {1} of the {0}: {2}")]
    BadLine(&'static str, u64, json::Error),
    /// A result claims another place than the one that it stands at.
    #[error("the result that stands at place {} says that it has place {}", grouped(.is.get()), grouped(.says.get()))]
    Misplaced {
        /// Its position in the list.
        is: Place,
        /// Its `place`.
        says: Place,
    },
    /// It goes on beyond the manifest's number of these, and may be endless.
    #[error("the list has more than the manifest's {} {}", grouped(*.1), .0)]
    TooMany(&'static str, u64),
}

/// What a list of results adds up to.
#[derive(Debug, Clone)]
pub struct ResultTotals {
    /// How many it has.
    pub count: u64,
    /// The root of their tree.
    pub root: Root,
    /// The first place whose result does not belong behind the one before it.
    pub disorder: Option<Place>,
    /// The best result of each of the first ten players. Results without a player all count.
    pub top: Vec<ResultLine>,
    /// The first and the last arrival, each with its place.
    pub arrivals: Option<[(Timestamp, Place); 2]>,
    /// The first place whose result has no player.
    pub first_nameless: Option<Place>,
    /// Where the result that was [sought](RunningResults::seeking) is, or would be.
    pub standing: Option<Standing>,
}

/// Takes a day's results as they are listed, and gives their [`ResultTotals`].
///
/// A result that is out of order does not stop it, since only the root shows whether the operator
/// sealed that order.
#[derive(Debug)]
pub struct RunningResults {
    leaderboard: Leaderboard,
    tree: Builder,
    last: Option<PlayerResult>,
    search: Option<Search>,
    totals: ResultTotals,
}

impl RunningResults {
    /// For a list that claims to be this leaderboard.
    pub fn new(leaderboard: Leaderboard) -> Self {
        let totals = ResultTotals {
            count: 0,
            root: Root::empty(),
            disorder: None,
            top: Vec::new(),
            arrivals: None,
            first_nameless: None,
            standing: None,
        };
        Self { leaderboard, tree: Builder::default(), last: None, search: None, totals }
    }

    /// Also finds the [`Standing`] of `target`.
    pub fn seeking(self, target: PlayerResult) -> Self {
        Self { search: Some(Search::new(target)), ..self }
    }

    /// How many results it has taken, and how many it expects.
    pub fn progress(&self) -> (u64, u64) {
        (self.totals.count, self.leaderboard.count)
    }

    /// Takes the next line, and gives its place.
    pub fn push(
        &mut self,
        ResultLine { place, result, .. }: &ResultLine,
    ) -> Result<Place, ListFlaw> {
        let Self { leaderboard, tree, last, search, totals } = self;
        let is = Place::at(totals.count);
        if totals.count == leaderboard.count {
            return Err(ListFlaw::TooMany("results", leaderboard.count));
        }
        if let Some(says) = place.filter(|says| *says != is) {
            return Err(ListFlaw::Misplaced { is, says });
        }
        if last.as_ref().is_some_and(|last| last >= result) {
            totals.disorder.get_or_insert(is);
        }
        totals.add(is, result);
        tree.append(result.item(&leaderboard.board, leaderboard.day));
        let tiles = tree.take_tiles();
        if let Some(search) = search {
            search.see(is, result, tiles);
        }
        *last = Some(result.clone());
        Ok(is)
    }

    /// The totals of the results that it has taken.
    pub fn finish(self) -> ResultTotals {
        let (root, tiles) = self.tree.finish();
        let standing = self.search.map(|search| search.finish(tiles, self.totals.count));
        ResultTotals { root, standing, ..self.totals }
    }
}

impl ResultTotals {
    /// Whether they are those of `leaderboard`.
    pub fn is_of(&self, leaderboard: &Leaderboard) -> bool {
        (self.count, self.root) == (leaderboard.count, leaderboard.root)
    }

    fn add(&mut self, place: Place, result: &PlayerResult) {
        self.count += 1;
        let arrival = (result.received_at, place);
        let [first, last] = self.arrivals.unwrap_or([arrival; 2]);
        self.arrivals = Some([first.min(arrival), last.max(arrival)]);
        if result.player.is_none() {
            self.first_nameless.get_or_insert(place);
        }
        let is_theirs =
            |it: &ResultLine| it.result.player.is_some() && it.result.player == result.player;
        if self.top.len() < TOP && !self.top.iter().any(is_theirs) {
            self.top.push(ResultLine::new(Some(place), result.clone()));
        }
    }
}
