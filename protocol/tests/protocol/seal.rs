use std::time::Duration;

use fairplay_protocol::Timestamp;
use fairplay_protocol::seal::{Closing, Progress, StillOpen, Uptime};

const fn at(seconds: u64) -> Timestamp {
    Timestamp::new(seconds)
}

#[test]
fn a_day_freezes_only_when_all_three_conditions_hold() {
    let grace = Duration::from_secs(600);
    let ready =
        Closing { due: at(1000), next_published: true, opened_at: at(0), up_since: at(399), grace };
    let now = at(1000);
    assert_eq!(ready.check(now), Ok(()));
    assert_eq!(ready.check(at(999)), Err(StillOpen::Schedule(now)));
    assert_eq!(Closing { next_published: false, ..ready }.check(now), Err(StillOpen::NextAnchor));
    assert_eq!(Closing { up_since: at(400), ..ready }.check(now), Err(StillOpen::Grace(at(1001))));
    assert_eq!(Closing { opened_at: at(900), ..ready }.check(now), Err(StillOpen::Grace(at(1501))));
    assert_eq!(Closing { opened_at: at(9_999_999), ..ready }.check(now), Ok(()));
}

#[test]
fn a_gap_of_a_minute_in_either_direction_is_an_outage() {
    let before = Some(Uptime::extend(None, at(100)));
    for (now, since) in [(159, 100), (160, 160), (41, 100), (40, 40)] {
        assert_eq!(Uptime::extend(before, at(now)).since(), at(since));
    }
}

#[test]
fn finality_takes_three_tenures_and_six_blocks() {
    let seen = Progress { tenure: 10, burn: 100 };
    for (tenure, burn, expected) in
        [(13, 106, true), (12, 200, false), (50, 105, false), (0, 0, false)]
    {
        assert_eq!(Progress { tenure, burn }.finalizes(seen), expected);
    }
}
