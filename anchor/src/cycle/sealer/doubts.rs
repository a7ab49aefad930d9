//! Things that seem to be missing from the chain.
//!
//! Behind one address there may be several nodes, some of them lagging. So an absence is believed
//! only when several polls have shown it, and none between them has shown the thing itself.

use std::collections::BTreeMap;

use fairplay_protocol::Day;

/// How many polls must show an absence.
const POLLS_TO_BELIEVE: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Contract,
    /// That the contract has our receipt key as its newest.
    ReceiptKey,
    Seal(Day),
}

#[must_use]
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Absence {
    Suspected,
    Confirmed,
}

#[derive(Default)]
pub struct Doubts {
    open: BTreeMap<Doubt, Sightings>,
    /// Numbers the polls.
    poll: u64,
}

struct Sightings {
    count: u32,
    last_poll: u64,
}

impl Doubts {
    pub fn begin_poll(&mut self) {
        self.poll += 1;
    }

    /// Notes that this poll has not found the thing. A poll that tries several nodes counts once.
    /// Confirming an absence ends the doubt.
    pub fn count_absence(&mut self, doubt: Doubt) -> Absence {
        let seen = self.open.entry(doubt).or_insert(Sightings { count: 1, last_poll: self.poll });
        if seen.last_poll != self.poll {
            *seen = Sightings { count: seen.count + 1, last_poll: self.poll };
        }
        if seen.count < POLLS_TO_BELIEVE {
            return Absence::Suspected;
        }
        self.dismiss(doubt);
        Absence::Confirmed
    }

    pub fn dismiss(&mut self, doubt: Doubt) {
        self.open.remove(&doubt);
    }

    /// Dismisses the doubts about the seals of all other days.
    pub fn keep_seals_of(&mut self, is_kept: impl Fn(Day) -> bool) {
        self.open.retain(|doubt, _| !matches!(*doubt, Doubt::Seal(day) if !is_kept(day)));
    }

    pub fn has(&self, doubt: Doubt) -> bool {
        self.open.contains_key(&doubt)
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }
}

#[cfg(test)]
#[test]
fn an_absence_is_believed_after_three_polls_in_a_row() {
    let mut doubts = Doubts::default();
    let poll = |doubts: &mut Doubts| {
        doubts.begin_poll();
        doubts.count_absence(Doubt::Contract)
    };
    assert_eq!([poll(&mut doubts), poll(&mut doubts)], [Absence::Suspected; 2]);
    assert_eq!(doubts.count_absence(Doubt::Contract), Absence::Suspected, "the same poll again");
    doubts.dismiss(Doubt::Contract);
    assert_eq!([poll(&mut doubts), poll(&mut doubts)], [Absence::Suspected; 2]);
    assert_eq!(poll(&mut doubts), Absence::Confirmed);
    assert!(doubts.is_empty());
}
