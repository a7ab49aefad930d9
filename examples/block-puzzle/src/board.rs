//! The 8 by 8 board.

use fairplay_protocol::Mulberry32;

use crate::pieces::Piece;

pub const SIDE: u8 = 8;

const ROW: u64 = 0xff;
const COLUMN: u64 = 0x0101_0101_0101_0101;
const STARTING_BLOCKS: u32 = 6;

/// Bit `8 * row + column` is set where a cell is filled.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Board(pub u64);

impl Board {
    /// The day's starting position. It has too few blocks to fill a line.
    pub fn start(map: &mut Mulberry32) -> Self {
        let mut cells = 0u64;
        while cells.count_ones() < STARTING_BLOCKS {
            cells |= 1 << (map.next_u32() >> 26);
        }
        Self(cells)
    }

    /// The board after `piece` is put there and the full lines are cleared, and how many those
    /// were. `None` if it does not fit.
    pub fn place(self, piece: Piece, row: u8, column: u8) -> Option<(Self, u32)> {
        let filled = self.0 | piece.at(row, column).filter(|cells| cells & self.0 == 0)?;
        let lines = (0..SIDE).flat_map(|i| [ROW << (SIDE * i), COLUMN << i]);
        let full = lines.filter(|&line| filled & line == line);
        let (cleared, count) = full.fold((0, 0), |(cells, count), line| (cells | line, count + 1));
        Some((Self(filled & !cleared), count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_must_lie_on_free_cells_of_the_board() {
        let bar = Piece::drawn("###");
        assert_eq!(Board(0).place(bar, 1, 5), Some((Board(0xe000), 0)));
        assert_eq!(Board(0).place(bar, 1, 6), None);
        assert_eq!(Board(0).place(Piece::drawn("#/#"), 7, 0), None);
        assert_eq!(Board(0b100).place(bar, 0, 0), None);
    }

    #[test]
    fn crossing_lines_clear_together() {
        let other = 1 << 63;
        let board = Board((ROW | COLUMN | other) - 1);
        assert_eq!(board.place(Piece::drawn("#"), 0, 0), Some((Board(other), 2)));
    }
}
