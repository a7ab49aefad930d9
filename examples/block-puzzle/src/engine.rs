//! Replay, and the engine protocol around it.

use std::io::{self, BufRead, Write};

use fairplay_protocol::Seeds;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::game::Game;

/// The only `path`.
pub const PATH: &str = "classic";

/// What follows from a run's taps.
#[derive(Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub steps: u64,
    pub end: &'static str,
    pub score: u64,
    pub state: String,
}

/// Plays `taps`, or says why they are no game.
pub fn replay(seeds: Seeds, path: &str, taps: &str) -> Result<Verdict, String> {
    if path != PATH {
        return Err(format!("the only path is `{PATH}`"));
    }
    let (mut game, mut steps) = (Game::new(seeds), 0);
    for tap in taps.split(',').filter(|_| !taps.is_empty()) {
        steps += 1;
        tap.parse()
            .and_then(|step| game.play(step))
            .map_err(|why| format!("tap {steps}: {why}"))?;
    }
    let end = if game.options().next().is_some() { "quit" } else { "stuck" };
    Ok(Verdict { steps, end, score: game.score, state: format!("{:016x}", game.board.0) })
}

#[derive(Deserialize)]
struct Request {
    id: u64,
    #[serde(flatten)]
    seeds: Seeds,
    path: String,
    taps: String,
}

/// Answers each line of `input` until it ends. A line that is no request is an error and not a
/// refusal, because it says nothing about a run.
pub fn serve(input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    for line in input.lines() {
        let Request { id, seeds, path, taps } = serde_json::from_str(&line?)?;
        let mut answer = match replay(seeds, &path, &taps) {
            Ok(verdict) => json!(verdict),
            Err(why) => json!({"refused": why}),
        };
        answer["id"] = id.into();
        writeln!(output, "{answer}")?;
        output.flush()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bot;

    const SEEDS: Seeds = Seeds { map_number: 1, seed: 2, dice_seed: 3 };

    #[test]
    fn refuses_what_is_no_game() {
        let taps = bot::taps(SEEDS, 1);
        let first = &taps[..3];
        for (taps, expected) in [
            (format!("{first},U"), "tap 2: an undo was used"),
            (format!("{first},{first}"), "tap 2: that slot is empty"),
            (format!("{first},"), "tap 2: expected three digits"),
            ("300".into(), "tap 1: expected three digits"),
            ("0é".into(), "tap 1: expected three digits"),
            (format!("{taps},000"), "tap "),
        ] {
            let why = replay(SEEDS, PATH, &taps).unwrap_err();
            assert!(why.starts_with(expected), "{why}");
        }
        assert!(replay(SEEDS, "easy", "").is_err());
    }

    #[test]
    fn a_game_ends_stuck_or_quit() {
        let taps = bot::taps(SEEDS, 1);
        let whole = replay(SEEDS, PATH, &taps).unwrap();
        let short = replay(SEEDS, PATH, &taps[..taps.len() - 4]).unwrap();
        assert_eq!((whole.end, short.end), ("stuck", "quit"));
        assert!(whole.steps == short.steps + 1 && whole.score > short.score);
        assert_ne!(replay(Seeds { dice_seed: 4, ..SEEDS }, PATH, &taps), Ok(whole));
    }

    #[test]
    fn answers_line_by_line() {
        let request = |id, taps| json!({"id": id, "day": "2026-10-24", "map_number": 1, "seed": 2, "dice_seed": 3, "path": PATH, "taps": taps});
        let (input, mut output) =
            (format!("{}\n{}\n", request(7, ""), request(8, "U")), Vec::new());
        serve(input.as_bytes(), &mut output).unwrap();
        let answers = serde_json::Deserializer::from_slice(&output).into_iter();
        let answers: Vec<serde_json::Value> = answers.map(Result::unwrap).collect();
        let state = format!("{:016x}", Game::new(SEEDS).board.0);
        let untouched = json!({"id": 7, "steps": 0, "end": "quit", "score": 0, "state": state});
        assert_eq!(answers, [untouched, json!({"id": 8, "refused": "tap 1: an undo was used"})]);
        assert!(serve(&b"{}\n"[..], io::sink()).is_err());
    }
}
