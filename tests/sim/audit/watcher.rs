//! `fairplay audit watch`, catching up through servers that limit it.

use std::time::Duration;

use fairplay_anchor::internals::admin::watch::{Options, Watcher};
use fairplay_anchor::internals::sys::Clock;
use fairplay_audit::Verdict;
use fairplay_protocol::Digest;

use super::liar::honest_history;
use super::on_virtual_clock;
use super::stage::Stage;
use crate::faults::Place;

#[test]
fn two_months_are_caught_up_within_the_budgets_and_no_day_is_read_twice() {
    let history = honest_history(1, 60);
    let (stage, now) = (Stage::new(history.scene.clone()), history.scene.board.time);
    let folder = tempfile::tempdir().unwrap();
    let state = folder.path().join("watch.json");
    let options =
        Options { state, standards: Digest::of(b""), from: None, archive: None, receiver: None };
    let count = || stage.requests.lock().unwrap().len();
    on_virtual_clock(async {
        let mut watcher =
            Watcher::new(stage.auditor_with_budgets(48, 200), Clock::new(move || now), options)
                .unwrap();
        assert_eq!(watcher.round(Duration::MAX).await.unwrap(), None);
        let is_sealed = |day: &_| history.scene.board.seals.contains_key(day);
        let verdicts: Vec<_> = watcher
            .findings()
            .filter(|(day, _)| is_sealed(day))
            .map(|(_, it)| (it.verdict, &it.reason))
            .collect();
        assert!(
            verdicts.len() >= 59 && verdicts.iter().all(|(verdict, _)| *verdict == Verdict::Pass),
            "{verdicts:?}"
        );

        let before = count();
        watcher.round(Duration::MAX).await.unwrap();
        assert!(count() - before < 50, "{} requests", count() - before);
    });

    for (place, most, seconds) in [(Place::Node, 48, 60), (Place::Source, 200, 3600)] {
        let requests = stage.requests.lock().unwrap();
        let times: Vec<_> =
            requests.iter().filter(|(to, _)| *to == place).map(|(_, at)| *at).collect();
        // `docs/watching.md` gives these figures.
        let per_day = if place == Place::Node { 11..14 } else { 5..8 };
        assert!(per_day.contains(&(times.len() / 60)), "{place:?} got {} requests", times.len());
        assert!(times.len() > most, "{place:?} got only {} requests", times.len());
        assert!(times.windows(most + 1).all(|it| it[most] - it[0] > Duration::from_secs(seconds)));
    }
}
