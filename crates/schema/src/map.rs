//! Where the errors are in two dimensions, as a character for each cell.

use serde::{Deserialize, Serialize};

/// A cell in which nothing was tried.
pub const UNTRIED: char = '.';
/// A cell whose results were all excused.
pub const EXCUSED: char = '-';
/// A cell whose results are all correctly rounded, or no step apart.
pub const EXACT: char = '0';
/// A cell with a result that could not be judged.
pub const UNDECIDED: char = '?';
/// A cell with a wrong NaN or infinity, or another special mismatch.
pub const SPECIAL: char = '!';

/// One side of a map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MapAxis {
    /// An argument's name, or `row`, `column` or `element`.
    pub name: String,
    /// What each cell along it spans, as `LO..HI`.
    pub bands: Vec<String>,
}

/// The worst result in each cell of a grid over two arguments, or over a tensor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// The cells of one row.
    pub across: MapAxis,
    /// The rows.
    pub down: MapAxis,
    /// For each row, a character for each cell. `0` is correctly rounded, or no step apart. `a` is up to 0.5 ULP or
    /// steps, `b` up to 1, `c` up to 2 and so on, and `z` is more than 2^23; a capital is over the limit or the
    /// tolerance. `!` is a special mismatch, `?` undecided, `-` excused and `.` not tried.
    pub cells: Vec<String>,
    /// The row and the column of the cell with the largest error.
    pub worst: Option<[usize; 2]>,
}

/// The letter of a cell whose worst error is in this bin of the histogram: a capital if it is over the limit.
pub fn letter(bin: usize, is_over: bool) -> char {
    char::from(if is_over { b'A' } else { b'a' } + bin.min(25) as u8)
}
