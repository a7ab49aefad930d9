//! A whole system, ready to play days.

use fairplay_protocol::tree::{Proof, Root, Tree};
use fairplay_protocol::{Day, Fingerprint, Timestamp};
use serde_json::{Value, json};

use crate::{Daemon, Installation, Localnet, now, parse, whole_run};

/// A daemon on a funded board, whose days lie in the past and so go as fast as blocks are mined.
pub struct World {
    // In the order in which they must end.
    pub daemon: Daemon,
    pub site: Installation,
    pub net: Localnet,
    /// The first day. It is pending at the start.
    pub first: Day,
}

impl World {
    /// The default first day: a week ago.
    pub fn first_day() -> Day {
        now().day().offset(-7)
    }

    pub fn start() -> Self {
        Self::with(|_, _| ())
    }

    /// `adjust` may change the settings, the clock or the network before `init`.
    pub fn with(adjust: impl FnOnce(&mut Installation, &Localnet)) -> Self {
        let first = Self::first_day();
        Self::on(Localnet::before(first, &[]), first, Some("full"), adjust)
    }

    /// As [`World::with`], with the Stacks nodes down. It starts sooner, as no Clarity VM boots.
    pub fn without_stacks(first: Day, adjust: impl FnOnce(&mut Installation, &Localnet)) -> Self {
        let net = Localnet::before(first, &[]);
        net.fault("stacks", Some("down"));
        Self::on(net, first, None, adjust)
    }

    /// `board` is as for [`Installation::install_board`]. Without one the Stacks side is left empty,
    /// which is enough for days that are never sealed.
    pub fn on(
        net: Localnet,
        first: Day,
        board: Option<&str>,
        adjust: impl FnOnce(&mut Installation, &Localnet),
    ) -> Self {
        let mut site = Installation::new(&net, first);
        adjust(&mut site, &net);
        site.init();
        if let Some(board) = board {
            site.install_board(&net, board);
        }
        Self { daemon: site.start(), site, net, first }
    }

    /// Kills the daemon if it runs, and starts another, on a new port.
    #[track_caller]
    pub fn restart(&mut self) {
        self.daemon.kill();
        self.daemon = self.site.start();
    }

    /// Moves Stacks' clock and then the installation's on to `time`.
    pub fn set_time(&self, time: Timestamp) {
        self.net.control("/stacks/time", json!({"time": time}));
        self.site.set_clock(time);
    }

    /// Mines `day`'s anchor, and gives the record once it is open. That lets the day before close.
    #[track_caller]
    pub fn open(&self, day: Day) -> Value {
        self.net.reach(day);
        self.daemon.wait_for_status(day, "open")
    }

    /// Posts runs, which must be accepted, and gives their fingerprints.
    #[track_caller]
    pub fn post_runs(&self, runs: impl IntoIterator<Item = Value>) -> Vec<Fingerprint> {
        let runs: Vec<_> = runs.into_iter().collect();
        let mut fingerprints = Vec::new();
        for batch in runs.chunks(1000) {
            for result in
                parse::<Vec<Value>>(&self.daemon.post("/v1/runs", &json!(batch)).expect(200))
            {
                assert!(result["receipt"].is_object(), "{result}");
                fingerprints.push(parse(&result["fingerprint"]));
            }
        }
        fingerprints
    }

    /// Posts a run or a commitment, and gives it with its receipt, as a game keeps it for a restore.
    #[track_caller]
    pub fn keep(&self, route: &str, mut body: Value) -> Value {
        let reply = self.daemon.post(route, &body);
        assert!(reply.json["receipt"].is_object(), "{reply:?}");
        body["receipt"] = reply.json["receipt"].clone();
        body
    }

    /// Opens `day` and posts its [whole runs](whole_run) 1 to `count`.
    #[track_caller]
    pub fn play(&self, day: Day, count: u64) -> Vec<Fingerprint> {
        let record = self.open(day);
        self.post_runs((1..=count).map(|n| whole_run(&record, n)))
    }

    /// Mines the next day's anchor, and gives `day`'s record once it is frozen.
    #[track_caller]
    pub fn freeze(&self, day: Day) -> Value {
        self.net.reach(day.next());
        self.daemon.wait_for_status(day, "frozen")
    }

    /// Mines the next day's anchor, and gives `day`'s record once it is sealed.
    #[track_caller]
    pub fn seal(&self, day: Day) -> Value {
        self.net.reach(day.next());
        self.daemon.wait_for_status(day, "sealed")
    }

    /// What `get-week` returns for `day`, as Clarity writes it.
    #[track_caller]
    pub fn get_week(&self, day: Day) -> String {
        self.net.get_week(&self.site.contract, day)
    }

    /// Waits for `day`'s seal, and asserts that the chain and the API hold exactly these runs.
    #[track_caller]
    pub fn assert_sealed(&self, day: Day, runs: &[Fingerprint]) -> Value {
        let record = self.daemon.wait_for_status(day, "sealed");
        let tree: Tree = runs.iter().copied().collect();
        let (root, entries) = (tree.root(), tree.leaves().len() as u64);
        assert_eq!((parse::<Root>(&record["root"]), parse(&record["entries"])), (root, entries));
        let week = self.get_week(day);
        let words: Vec<_> = week.split([' ', ',', '(', ')', '{', '}']).collect();
        let holds = |word: String| words.contains(&word.as_str());
        assert!(
            holds(format!("0x{root}")) && holds(format!("u{entries}")),
            "{root} is not in {week}"
        );
        for &run in runs.iter().step_by(runs.len() / 4 + 1) {
            let proof: Proof =
                parse(&self.daemon.get(&format!("/v1/runs/{run}/proof")).expect(200));
            assert!(proof.verify(run, root, entries), "the proof of {run} is wrong");
        }
        record
    }
}
