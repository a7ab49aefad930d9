//! The facts of a game as a whole.

use fairplay_protocol::Day;

use super::Auditor;
use crate::facts::GameFacts;
use crate::{Report, check};

impl Auditor {
    /// Names the game, its first day and its site, and shows the terms of `today` and of the day
    /// after. It checks no seal and no run.
    pub async fn game(&self, today: Day) -> Report {
        let (nodes, contract) = self.inspect().await;
        let profile = nodes.profile(&contract).await;
        let mut terms = Vec::new();
        for day in [today, today.next()] {
            terms.push((day, nodes.terms(&contract, day).await));
        }
        self.conclude(check::game(&GameFacts { contract, profile, terms }))
    }
}
