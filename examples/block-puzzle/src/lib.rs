//! A daily block puzzle whose scores can be proved by replay. The README has the rules.

mod board;
pub mod bot;
pub mod engine;
mod game;
mod pieces;
