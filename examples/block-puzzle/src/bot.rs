//! A player that looks one move ahead.

use fairplay_protocol::{BlockHash, Day, Height, Mulberry32, Seeds};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::board::Board;
use crate::engine::{PATH, replay};
use crate::game::Game;

/// A lucky game could go on for ever.
const MOST_MOVES: usize = 600;

/// What a game needs from an open day's record.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct OpenDay {
    day: Day,
    height: Height,
    hash: BlockHash,
    #[serde(flatten)]
    seeds: Seeds,
}

/// Plays a game, and gives the run to post. Each `bot` has whims of its own.
pub fn run(day: OpenDay, bot: u32) -> Value {
    let taps = taps(day.seeds, bot);
    let verdict = replay(day.seeds, PATH, &taps).expect("the bot makes only legal moves");
    json!({
        "day": day.day, "block": day.height, "hash": day.hash, "player": format!("bot-{bot}"),
        "path": PATH, "steps": verdict.steps, "end": verdict.end, "score": verdict.score,
        "state": verdict.state, "taps": taps,
    })
}

pub(crate) fn taps(seeds: Seeds, bot: u32) -> String {
    let (mut game, mut whim, mut taps) = (Game::new(seeds), Mulberry32::new(bot), Vec::new());
    while taps.len() < MOST_MOVES {
        let best = game.options().min_by_key(|(_, next)| clutter(next.board) + whim.next_u32() % 4);
        let Some((step, next)) = best else { break };
        taps.push(step.to_string());
        game = next;
    }
    taps.join(",")
}

/// The filled cells, plus the edges between a filled cell and a free one.
fn clutter(Board(cells): Board) -> u32 {
    let sideways = (cells ^ (cells >> 1)) & 0x7f7f_7f7f_7f7f_7f7f;
    let downwards = (cells ^ (cells >> 8)) & (u64::MAX >> 8);
    cells.count_ones() + sideways.count_ones() + downwards.count_ones()
}
