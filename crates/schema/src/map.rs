//! Where the errors are in two dimensions, as a character for each cell.

use lastbit_float::Type;
use lastbit_sweep::{Bands, Cell, Class};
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

fn letter(bin: usize, is_over: bool) -> char {
    char::from(if is_over { b'A' } else { b'a' } + bin.min(25) as u8)
}

/// The bands' numbers and ends, along the number line.
fn in_order(bands: &Bands, kind: Type) -> Vec<(usize, [u64; 2])> {
    let turned = |[first, last]: [u64; 2]| {
        if kind.value(last).total_cmp(&kind.value(first)).is_lt() { [last, first] } else { [first, last] }
    };
    let mut all: Vec<_> = bands.bounds().map(turned).enumerate().collect();
    all.sort_by(|a, b| kind.value(a.1[0]).total_cmp(&kind.value(b.1[0])));
    all
}

impl Map {
    /// The first argument rises from left to right, and the second from the last row to the first.
    pub fn of_sweep(bands: &[Bands; 2], letters: &str, kinds: &[Type], cells: &[Cell], worst: Option<&[u64]>) -> Map {
        let mut sides = [0, 1].map(|side| in_order(&bands[side], kinds[side]));
        sides[1].reverse();
        let [across, down] = [0, 1].map(|side| {
            let value =
                |bits: u64| kinds[side].format().map_or((bits as i32).to_string(), |format| format.decimal(bits));
            let bands = sides[side].iter().map(|(_, [low, high])| format!("{}..{}", value(*low), value(*high)));
            MapAxis { name: letters[side..=side].into(), bands: bands.collect() }
        });
        let symbol = |cell: Option<&Cell>| match cell.and_then(|cell| cell.worst()) {
            None => UNTRIED,
            Some((Class::Excused, ..)) => EXCUSED,
            Some((Class::Correct, ..)) => EXACT,
            Some((Class::Misrounded, is_over, bin)) => letter(bin, is_over),
            Some((Class::Undecided, ..)) => UNDECIDED,
            Some((Class::Special, ..)) => SPECIAL,
        };
        let row = |(row, _): &(usize, _)| {
            sides[0].iter().map(|(column, _)| symbol(cells.get(row * sides[0].len() + column))).collect()
        };
        let place = |side: usize| {
            let bits = worst?[side];
            sides[side].iter().position(|(_, [a, b])| (*a.min(b)..=*a.max(b)).contains(&bits))
        };
        Map { across, down, cells: sides[1].iter().map(row).collect(), worst: place(1).zip(place(0)).map(Into::into) }
    }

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
