//! The terms that the owner announces, and the sixth invariant: a day opens with its announced terms.

use std::time::Duration;

use fairplay_anchor::internals::day::{DayState, Offer, Opening};
use fairplay_protocol::terms::Terms;
use fairplay_protocol::{Day, Timestamp};

use crate::engine;
use crate::faults::{Episode, Fault, Place};
use crate::scenario::Scenario;
use crate::world::{HOUR, World};

/// The longest that a node is left alone after a fault, in polls, and a little more.
const NODE_MEMORY: u64 = 14;

/// What `deploy` announces.
pub fn initial(scenario: &Scenario) -> Terms {
    scenario.settings.terms(scenario.has_engine.then(engine::hash))
}

/// What an episode tries to announce. The next day's cut-off may be near, or have passed.
pub fn offer(episode: &Episode, scenario: &Scenario) -> Offer {
    let Episode { from, roll, .. } = *episode;
    let mut terms = initial(scenario);
    terms.game.id = format!("announced/{roll}").parse().unwrap();
    terms.game.salts.seed_salt = roll as u32;
    terms.first_run_only = roll % 5 < 2;
    terms.closes_after = (roll % 7 < 3).then(|| Duration::from_secs(roll % 7 * 2 * HOUR));
    let first_day = Timestamp::new(from).day().offset(if roll % 11 < 2 { 3 } else { 1 });
    Offer { first_day, terms }
}

/// What a wallet announces in an episode. Now and then that leaves one day without play.
pub fn from_wallet(episode: &Episode, scenario: &Scenario) -> Vec<(Day, String)> {
    let Offer { first_day, terms } = offer(episode, scenario);
    let unplayable = match episode.roll % 13 {
        0 | 1 => "fairplay-terms/v2\n".into(),
        2 | 3 => format!("{terms}ended=true\n"),
        _ => return vec![(first_day, terms.to_string())],
    };
    vec![(first_day, unplayable), (first_day.next(), terms.to_string())]
}

impl World {
    pub fn judge_terms(&mut self, day: Day, opening: &Opening) {
        let Self { env, stacks, checker, .. } = self;
        let opened = opening.terms.as_ref().filter(|_| opening.announced).map(Terms::to_string);
        let text_as_of = |time| stacks.announcement(day, time).map(|it| it.text);
        let is_whole = opening.terms.as_ref().is_some_and(|terms| terms.game == opening.game);
        env.require(is_whole, || format!("6: the game of {day} is not that of its terms"));
        let on_chain = text_as_of(env.now);
        if opened == on_chain {
            checker.days_with_terms += u64::from(opened.is_some());
            return;
        }
        // Only the limits in `docs/reliability.md` excuse it: no node could be heard, and what
        // changed since was none of our own doing.
        let poll = env.scenario.settings.stacks.poll_interval.as_secs();
        let lately = env.now - NODE_MEMORY * poll - HOUR..=env.now;
        let is_blind = env.weather.has_struck(&[Fault::Reset])
            || (0..env.scenario.nodes)
                .all(|i| !env.weather.is_calm(Place::Node, Some(i), lately.clone()));
        let known_as_of =
            checker.store.known_terms().unwrap().timeline().map(|it| it.as_of().get());
        let is_last_known = opened == known_as_of.and_then(text_as_of);
        let is_excused =
            stacks.has_lost_terms || is_last_known && !stacks.is_announced_by_command(day);
        env.require(is_blind && is_excused, || {
            format!("6: {day} opens with {opened:?}, and the chain has {on_chain:?}")
        });
    }

    pub fn judge_skip(&mut self, state: &DayState) {
        let (Self { env, stacks, .. }, day) = (self, state.day());
        let terms = stacks.announcement(day, env.now).map(|it| it.terms());
        let is_unplayable = terms.is_some_and(|terms| terms.map_or(true, |terms| terms.ended));
        env.require(is_unplayable || env.weather.has_struck(&[Fault::Reset]), || {
            format!("6: {day} is skipped, and its terms allow play")
        });
        env.require(state.note().is_some(), || format!("5: {day} is skipped without a reason"));
    }
}
