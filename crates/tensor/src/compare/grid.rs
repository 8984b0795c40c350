//! Where two tensors differ: the worst element in each cell of a coarse grid.

use super::chunks::CHUNK;
use super::tolerance::ElementDiff;
use lastbit_float::simd::{Level, pick};
use lastbit_float::vectorised;

/// The most cells along each side of the grid.
const MAX_CELLS: usize = 64;
/// In rows longer than this, each cell is wide enough to be reduced by a vector loop of its own.
const MAX_BUFFERED_WIDTH: usize = 1 << 14;

/// How badly one element differs, packed so that a worse one is greater: two flags above a count of steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Severity(u32);

impl Severity {
    const MISMATCHED: u32 = 1 << 31;
    const SPECIAL: u32 = 1 << 30;
    const MAX_STEPS: u32 = Severity::SPECIAL - 1;

    #[inline(always)]
    pub(super) fn new(ElementDiff { special, mismatched, steps, .. }: ElementDiff) -> Severity {
        let flags = pick(mismatched, Severity::MISMATCHED, 0) | pick(special, Severity::SPECIAL, 0);
        Severity(steps.min(Severity::MAX_STEPS.into()) as u32 | flags)
    }

    /// The distance in representable values, up to 2^30 - 1.
    #[inline(always)]
    pub fn steps(self) -> u32 {
        self.0 & Severity::MAX_STEPS
    }

    /// Whether it is outside the tolerance.
    pub fn is_mismatched(self) -> bool {
        self.0 & Severity::MISMATCHED != 0
    }

    /// Whether it is a NaN or an infinity that the other side does not have.
    pub fn is_special(self) -> bool {
        self.0 & Severity::SPECIAL != 0
    }
}

/// A tensor seen as a matrix and divided into cells. The matrix is as wide as the tensor's last dimension that is
/// longer than 1. A tensor with only one such dimension is wrapped into rows whose length is a power of two.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    /// The elements in a row of the matrix.
    pub width: usize,
    /// The rows of the matrix in one cell.
    pub cell_rows: usize,
    /// The columns of the matrix in one cell.
    pub cell_columns: usize,
    /// The worst element in each cell, row by row.
    pub worst: Vec<Vec<Severity>>,
}

/// Fills a [`Grid`] as a scan goes.
///
/// Narrow cells are too short for a vector loop. So the matrix rows within one row of cells are first merged into a
/// buffer a few rows long, which keeps the worst severity at each position. The buffer is reduced to cells only when
/// the scan moves on to the next row of cells.
pub(super) struct GridBuilder {
    grid: Grid,
    /// The row of cells that the buffer belongs to.
    current_row: usize,
    /// Empty if the rows are over [`MAX_BUFFERED_WIDTH`].
    buffer: Vec<Severity>,
}

impl GridBuilder {
    pub fn new(shape: &[usize]) -> GridBuilder {
        let len: usize = shape.iter().product();
        let width = match shape.iter().filter(|&&size| size > 1).collect::<Vec<_>>()[..] {
            _ if len == 0 => 1,
            [_, .., &last] => last,
            _ => len.isqrt().next_power_of_two().max(MAX_CELLS).min(len),
        };
        let rows = len.div_ceil(width);
        let cell_rows = rows.max(1).div_ceil(MAX_CELLS);
        let cell_columns = width.div_ceil(MAX_CELLS);
        let buffered_rows = if width > MAX_BUFFERED_WIDTH { 0 } else { CHUNK.div_ceil(width).min(cell_rows) };
        let worst = vec![vec![Severity::default(); width.div_ceil(cell_columns)]; rows.div_ceil(cell_rows)];
        GridBuilder {
            grid: Grid { width, cell_rows, cell_columns, worst },
            current_row: 0,
            buffer: vec![Severity::default(); buffered_rows * width],
        }
    }

    /// Adds the severities of consecutive elements, from the flat index `start` on. Calls must go in order of index.
    pub fn add(&mut self, level: Level, mut start: usize, mut elements: &[Severity]) {
        let Grid { width, cell_rows, cell_columns, .. } = self.grid;
        let per_row_of_cells = cell_rows * width;
        while !elements.is_empty() {
            let row_of_cells = start / per_row_of_cells;
            let offset = start % per_row_of_cells;
            if row_of_cells != self.current_row {
                self.flush();
                self.current_row = row_of_cells;
            }
            let taken = if self.buffer.is_empty() {
                let column = offset % width;
                let len = elements.len().min(cell_columns - column % cell_columns).min(width - column);
                let in_cell = &elements[..len];
                let worst = vectorised!(level, in_cell.iter().fold(0, |worst, element| element.0.max(worst)));
                let cell = &mut self.grid.worst[row_of_cells][column / cell_columns];
                *cell = Severity(worst).max(*cell);
                len
            } else {
                let at = offset % self.buffer.len();
                let len = elements.len().min(self.buffer.len() - at).min(per_row_of_cells - offset);
                let buffered = &mut self.buffer[at..at + len];
                let new = &elements[..len];
                vectorised!(level, buffered.iter_mut().zip(new).for_each(|(worst, new)| worst.0 = worst.0.max(new.0)));
                len
            };
            start += taken;
            elements = &elements[taken..];
        }
    }

    /// Reduces the buffer into the current row of cells, and clears it.
    fn flush(&mut self) {
        let Some(cells) = self.grid.worst.get_mut(self.current_row) else { return };
        for row in self.buffer.chunks_mut(self.grid.width) {
            for (cell, in_cell) in cells.iter_mut().zip(row.chunks_mut(self.grid.cell_columns)) {
                *cell = in_cell.iter_mut().map(std::mem::take).fold(*cell, Severity::max);
            }
        }
    }

    pub fn finish(mut self) -> Grid {
        self.flush();
        self.grid
    }
}
