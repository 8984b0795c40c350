//! Where the errors are in two dimensions, as a character for each cell.

use lastbit_tensor::{Grid, Mark, Tensor};
use serde::{Deserialize, Serialize};

pub const UNTRIED: char = '.';
pub const EXCUSED: char = '-';
pub const EXACT: char = '0';
pub const UNDECIDED: char = '?';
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
    /// For each row, a character for each cell. `0` is correctly rounded, or no step apart. `a` is up to 0.5 ULP or steps,
    /// `b` up to 1, `c` up to 2 and so on, and `z` is more than 2^23; a capital is over the limit or the tolerance. `!` is a
    /// special mismatch, `?` undecided, `-` excused and `.` not tried.
    pub cells: Vec<String>,
    /// The row and the column of the cell with the largest error.
    pub worst: Option<[usize; 2]>,
}

/// The character of a cell whose worst error is in this bin of the histogram.
pub fn letter(bin: usize, is_over: bool) -> char {
    char::from(if is_over { b'A' } else { b'a' } + bin.min(25) as u8)
}

impl Map {
    /// `worst` is an element's flat index.
    pub fn of_tensor(tensor: &Tensor, Grid { width, cell, worst: marks }: &Grid, worst: Option<usize>) -> Map {
        let (len, dimensions) =
            (tensor.shape().iter().product::<usize>(), tensor.shape().iter().filter(|&&size| size > 1).count());
        let bands = |total: usize, step: usize, label: &dyn Fn(usize) -> String| {
            (0..total)
                .step_by(step)
                .map(|first| format!("{}..{}", label(first), label((first + step).min(total) - 1)))
                .collect()
        };
        let kept = tensor.shape().iter().rposition(|&size| size > 1).unwrap_or(0);
        let leading = |row: usize| format!("{:?}", &tensor.index(row * width)[..kept]);
        let (rows, number) = (len.div_ceil(*width), &|index: usize| index.to_string());
        let (name, down) = match dimensions {
            ..=1 => ("element", bands(len, cell[0] * width, number)),
            2 => ("row", bands(rows, cell[0], number)),
            _ => ("row", bands(rows, cell[0], &leading)),
        };
        let symbol = |mark: &Mark| match mark.steps() {
            _ if mark.is_special() => SPECIAL,
            0 if mark.is_mismatched() => letter(0, true),
            0 => EXACT,
            steps => letter(steps.next_power_of_two().ilog2() as usize + 1, mark.is_mismatched()),
        };
        let across = if dimensions > 1 { "column".into() } else { format!("element, modulo {width}") };
        Map {
            across: MapAxis { name: across, bands: bands(*width, cell[1], number) },
            down: MapAxis { name: name.into(), bands: down },
            cells: marks.iter().map(|row| row.iter().map(symbol).collect()).collect(),
            worst: worst.map(|flat| [flat / width / cell[0], flat % width / cell[1]]),
        }
    }
}
