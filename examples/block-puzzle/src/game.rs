//! One game, move by move.

use std::fmt;
use std::str::FromStr;

use fairplay_protocol::{Mulberry32, Seeds};

use crate::board::{Board, SIDE};
use crate::pieces::{Piece, deal};

/// Puts the piece in `slot` with its top left corner on a cell. Written as those three digits.
#[derive(Debug, Clone, Copy)]
pub struct Move {
    slot: u8,
    row: u8,
    column: u8,
}

impl FromStr for Move {
    type Err = &'static str;

    fn from_str(tap: &str) -> Result<Self, Self::Err> {
        match *tap.as_bytes() {
            [slot @ b'0'..=b'2', row @ b'0'..=b'7', column @ b'0'..=b'7'] => {
                Ok(Self { slot: slot - b'0', row: row - b'0', column: column - b'0' })
            }
            [b'U'] => Err("an undo was used"),
            _ => Err("expected three digits: a slot from 0 to 2, a row and a column from 0 to 7"),
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.slot, self.row, self.column)
    }
}

#[derive(Debug, Clone)]
pub struct Game {
    pub board: Board,
    pub score: u64,
    tray: [Option<Piece>; 3],
    dice: Mulberry32,
    sets_dealt: u32,
}

impl Game {
    pub fn new(seeds: Seeds) -> Self {
        let board = Board::start(&mut Mulberry32::new(seeds.seed));
        let mut dice = Mulberry32::new(seeds.dice_seed);
        Self { board, score: 0, tray: deal(&mut dice, 0).map(Some), dice, sets_dealt: 1 }
    }

    pub fn play(&mut self, step: Move) -> Result<(), &'static str> {
        let slot = &mut self.tray[usize::from(step.slot)];
        let piece = slot.ok_or("that slot is empty")?;
        let placed = self.board.place(piece, step.row, step.column);
        let (board, lines) = placed.ok_or("the piece does not fit there")?;
        (self.board, *slot) = (board, None);
        self.score += u64::from(piece.size() + 10 * lines * lines);
        if self.tray == [None; 3] {
            self.tray = deal(&mut self.dice, self.sets_dealt).map(Some);
            self.sets_dealt += 1;
        }
        Ok(())
    }

    /// Every move that can be played, with the game after it.
    pub fn options(&self) -> impl Iterator<Item = (Move, Self)> {
        let cells = (0..SIDE).flat_map(|row| (0..SIDE).map(move |column| (row, column)));
        let moves =
            cells.flat_map(|(row, column)| (0..3).map(move |slot| Move { slot, row, column }));
        moves.filter_map(|step| {
            let mut next = self.clone();
            next.play(step).ok().map(|()| (step, next))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_cells_and_the_square_of_lines() {
        let tray = [Some(Piece::drawn("##/##")); 3];
        let mut game = Game { board: Board(0xfcfc), tray, ..Game::new(SEEDS) };
        game.play("100".parse().unwrap()).unwrap();
        assert_eq!((game.score, game.board), (4 + 40, Board(0)));
        assert_eq!(game.play("100".parse().unwrap()), Err("that slot is empty"));
    }

    #[test]
    fn everyone_gets_the_same_sets_however_they_play() {
        let (mut one, mut other) = (Game::new(SEEDS), Game::new(SEEDS));
        for _ in 0..3 {
            for _ in 0..3 {
                let (first, last) = (one.options().next(), other.options().last());
                (one, other) = (first.unwrap().1, last.unwrap().1);
            }
            assert_ne!(one.board, other.board);
            assert_eq!(one.tray, other.tray);
        }
    }

    const SEEDS: Seeds = Seeds { map_number: 1, seed: 2, dice_seed: 3 };
}
