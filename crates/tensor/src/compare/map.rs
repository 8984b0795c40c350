//! Where two tensors differ: the worst element in each cell of a coarse grid.

use super::gauge::Measure;
use super::walk::CHUNK;
use lastbit_float::simd::{Level, pick};
use lastbit_float::vectorised;

/// The most cells along each side.
const SIDE: usize = 64;
/// Longer rows have cells wide enough for a vector loop of their own.
const MAX_STACKED_WIDTH: usize = 1 << 14;

/// One element's distance. A worse one is greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u32);

impl Mark {
    const MISMATCHED: u32 = 1 << 31;
    const SPECIAL: u32 = 1 << 30;

    #[inline(always)]
    pub(super) fn new(Measure { special, mismatched, steps, .. }: Measure) -> Mark {
        let flags = pick(mismatched, Mark::MISMATCHED, 0) | pick(special, Mark::SPECIAL, 0);
        Mark(steps.min((Mark::SPECIAL - 1).into()) as u32 | flags)
    }

    /// Up to 2^30 - 1.
    #[inline(always)]
    pub fn steps(self) -> u32 {
        self.0 & (Mark::SPECIAL - 1)
    }

    /// Whether it is outside the tolerance.
    pub fn is_mismatched(self) -> bool {
        self.0 & Mark::MISMATCHED != 0
    }

    /// Whether that is by a NaN or an infinity.
    pub fn is_special(self) -> bool {
        self.0 & Mark::SPECIAL != 0
    }
}

/// A tensor as rows: those of its last dimension, or of a power of two if it has only one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    /// The elements in a row.
    pub width: usize,
    /// The rows and the columns in a cell.
    pub cell: [usize; 2],
    /// Each row of cells.
    pub worst: Vec<Vec<Mark>>,
}

pub(super) struct Mapper {
    grid: Grid,
    /// The row of cells in hand, and the worst so far at each place in a few of its rows.
    band: usize,
    stacked: Vec<Mark>,
}

impl Mapper {
    pub fn new(shape: &[usize], len: usize) -> Mapper {
        let width = match shape.iter().filter(|&&size| size > 1).collect::<Vec<_>>()[..] {
            [_, .., &last] => last,
            _ => len.isqrt().next_power_of_two().max(SIDE).min(len.max(1)),
        };
        let (rows, width) = (len.div_ceil(width), if len == 0 { 1 } else { width });
        let cell = [rows.max(1), width].map(|size| size.div_ceil(SIDE));
        let stacked = if width > MAX_STACKED_WIDTH { 0 } else { width * CHUNK.div_ceil(width).min(cell[0]) };
        let worst = vec![vec![Mark::default(); width.div_ceil(cell[1])]; rows.div_ceil(cell[0])];
        Mapper { grid: Grid { width, cell, worst }, band: 0, stacked: vec![Mark::default(); stacked] }
    }

    /// Takes the marks of the elements from `start` on, which is past all that it has had.
    pub fn add(&mut self, level: Level, mut start: usize, mut marks: &[Mark]) {
        let (width, [rows, columns]) = (self.grid.width, self.grid.cell);
        while !marks.is_empty() {
            let (band, within) = (start / (rows * width), start % (rows * width));
            if band != self.band {
                self.settle();
                self.band = band;
            }
            let len = if self.stacked.is_empty() {
                let (column, held) = (within % width, &mut self.grid.worst[band][within % width / columns]);
                let own = &marks[..marks.len().min(columns - column % columns).min(width - column)];
                *held = Mark(vectorised!(level, own.iter().fold(0, |worst, mark| mark.0.max(worst)))).max(*held);
                own.len()
            } else {
                let at = within % self.stacked.len();
                let len = marks.len().min(self.stacked.len() - at).min(rows * width - within);
                let (held, own) = (&mut self.stacked[at..at + len], &marks[..len]);
                vectorised!(level, held.iter_mut().zip(own).for_each(|(held, mark)| held.0 = held.0.max(mark.0)));
                len
            };
            (start, marks) = (start + len, &marks[len..]);
        }
    }

    fn settle(&mut self) {
        let Some(cells) = self.grid.worst.get_mut(self.band) else { return };
        for row in self.stacked.chunks_mut(self.grid.width) {
            for (cell, marks) in cells.iter_mut().zip(row.chunks_mut(self.grid.cell[1])) {
                *cell = marks.iter_mut().map(std::mem::take).fold(*cell, Mark::max);
            }
        }
    }

    pub fn finish(mut self) -> Grid {
        self.settle();
        self.grid
    }
}
