//! The pieces and their odds.

use fairplay_protocol::Mulberry32;

use crate::board::SIDE;

/// Each shape, row by row, and its chance in 100 in sets 1 to 10, 11 to 20, and later ones.
const ODDS: [(&str, [u32; 3]); 13] = [
    ("#", [12, 6, 2]),
    ("##", [12, 8, 4]),
    ("#/#", [12, 8, 4]),
    ("###", [10, 9, 7]),
    ("#/#/#", [10, 9, 7]),
    ("##/#.", [9, 8, 7]),
    (".#/##", [9, 8, 7]),
    ("##/##", [10, 10, 10]),
    ("###/.#.", [6, 8, 10]),
    (".##/##.", [4, 8, 10]),
    ("#####", [3, 7, 10]),
    ("#/#/#/#/#", [3, 7, 10]),
    ("###/###/###", [0, 4, 12]),
];

/// Deals the next set. It is given neither the board nor the score, so it cannot favour or
/// punish a player: everyone gets the same sets in the same order.
pub fn deal(dice: &mut Mulberry32, sets_dealt: u32) -> [Piece; 3] {
    let stage = (sets_dealt / 10).min(2) as usize;
    std::array::from_fn(|_| {
        let roll = ((u64::from(dice.next_u32()) * 100) >> 32) as u32;
        let mut bound = 0;
        let chosen = ODDS.iter().find(|(_, odds)| {
            bound += odds[stage];
            roll < bound
        });
        Piece::drawn(chosen.expect("each stage's odds add up to 100").0)
    })
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Piece {
    /// As on a board, in its top left corner.
    cells: u64,
    rows: u8,
    columns: u8,
}

impl Piece {
    pub fn drawn(picture: &str) -> Self {
        let mut piece = Self { cells: 0, rows: 0, columns: 0 };
        for line in picture.split('/') {
            for (column, _) in line.match_indices('#') {
                piece.cells |= 1 << (SIDE * piece.rows) << column;
            }
            (piece.rows, piece.columns) = (piece.rows + 1, line.len() as u8);
        }
        piece
    }

    pub fn size(self) -> u32 {
        self.cells.count_ones()
    }

    /// Its cells when its top left corner is there, unless it would stick out.
    pub fn at(self, row: u8, column: u8) -> Option<u64> {
        let inside = row <= SIDE - self.rows && column <= SIDE - self.columns;
        inside.then(|| self.cells << (SIDE * row + column))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_readme_publishes_the_odds() {
        let rows = ODDS.map(|(shape, [a, b, c])| format!("| `{shape}` | {a} | {b} | {c} |\n"));
        assert!(include_str!("../README.md").contains(&rows.concat()));
    }

    #[test]
    fn pieces_come_as_often_as_the_table_says() {
        for (stage, sets_dealt) in [(0, 0), (0, 9), (1, 10), (1, 19), (2, 20), (2, u32::MAX)] {
            assert_eq!(ODDS.iter().map(|(_, odds)| odds[stage]).sum::<u32>(), 100);
            let mut dice = Mulberry32::new(sets_dealt);
            let dealt: Vec<_> = (0..10_000).flat_map(|_| deal(&mut dice, sets_dealt)).collect();
            for (shape, odds) in ODDS {
                let piece = Piece::drawn(shape);
                let count = dealt.iter().filter(|&&dealt| dealt == piece).count() as u32;
                assert!(count.abs_diff(300 * odds[stage]) < 200, "{shape}: {count} of 30,000");
            }
        }
    }
}
