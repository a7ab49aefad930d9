//! What game servers send, many requests to a commit.

use std::sync::atomic::Ordering;

use super::commitments::{self, Committed, DuelStep};
use super::results::{self, Added, Offered};
use super::{Result, Store};

/// What became of each write, in the order that they were offered.
#[derive(Debug)]
pub struct Written {
    pub runs: Vec<Added>,
    pub duels: Vec<Committed>,
}

impl Store {
    /// Adds the results that are new and whose day is open, and takes the steps of duels.
    /// `first_run_only` is the setting, which holds for days without announced terms.
    ///
    /// The rows and their days' tallies commit together, and closing a day is a write too, so each
    /// is sealed or refused. A crash before the reply leaves rows that a retry finds.
    pub fn add(
        &self,
        runs: &[&Offered],
        duels: &[&DuelStep],
        first_run_only: bool,
    ) -> Result<Written> {
        let written = results::prepare(self, runs, first_run_only).and_then(|()| {
            self.write(|sql| {
                let runs = results::add(self, sql, runs, first_run_only)?;
                Ok(Written { runs, duels: commitments::take_steps(sql, duels)? })
            })
        });
        if written.is_err() {
            self.0.refusing.store(true, Ordering::Relaxed);
        } else if duels.iter().any(|step| step.awaits_block()) {
            self.notify_workers();
        }
        written
    }
}
