//! The map of a function of two arguments: the worst result in each cell of a grid over them.

use crate::inputs::regions::{Bands, MapBands};
use crate::judging::findings::{Cell, WorstResult};
use crate::judging::judge::Judge;
use lastbit_float::{Args, Type};
use lastbit_schema::map::{EXACT, EXCUSED, SPECIAL, UNDECIDED, UNTRIED, letter};
use lastbit_schema::{Map, MapAxis, ResultClass};

/// A row or a column of the map.
struct Band {
    /// Its place among the bands in the order of their bit patterns, which is how cells are stored.
    index: usize,
    /// The bits of its least value.
    low: u64,
    /// The bits of its greatest value.
    high: u64,
}

/// The bands sorted by value, from the most negative up.
fn along_number_line(bands: &Bands, kind: Type) -> Vec<Band> {
    let compare = |a: u64, b: u64| kind.value(a).total_cmp(&kind.value(b));
    let band = |(index, [first, last]): (usize, [u64; 2])| match compare(last, first).is_lt() {
        true => Band { index, low: last, high: first },
        false => Band { index, low: first, high: last },
    };
    let mut all: Vec<Band> = bands.bounds().enumerate().map(band).collect();
    all.sort_by(|a, b| compare(a.low, b.low));
    all
}

/// Which of `bands` holds the value with these bits.
fn position(bands: &[Band], bits: u64) -> Option<usize> {
    bands.iter().position(|band| (band.low.min(band.high)..=band.low.max(band.high)).contains(&bits))
}

fn symbol(cell: Option<&Cell>) -> char {
    let Some(WorstResult { class, is_over, bin }) = cell.and_then(|cell| cell.worst()) else { return UNTRIED };
    match class {
        ResultClass::Excused => EXCUSED,
        ResultClass::Correct => EXACT,
        ResultClass::Misrounded => letter(bin, is_over),
        ResultClass::Undecided => UNDECIDED,
        ResultClass::Special => SPECIAL,
    }
}

/// Builds the map, in which the first argument rises from left to right, and the second from bottom to top. `worst` is
/// the input with the largest error.
pub(super) fn error_map(judge: Judge, bands: &MapBands, cells: &[Cell], worst: Option<&Args>) -> Map {
    let kinds = &judge.signature.args;
    let columns = along_number_line(&bands.across, kinds[0]);
    let mut rows = along_number_line(&bands.down, kinds[1]);
    rows.reverse();
    let axis = |argument: usize, bands: &[Band]| {
        let decimal =
            |bits: u64| kinds[argument].format().map_or((bits as i32).to_string(), |format| format.decimal(bits));
        MapAxis {
            name: judge.function.arguments()[argument..=argument].into(),
            bands: bands.iter().map(|band| format!("{}..{}", decimal(band.low), decimal(band.high))).collect(),
        }
    };
    let symbols = |row: &Band| -> String {
        columns.iter().map(|column| symbol(cells.get(row.index * columns.len() + column.index))).collect()
    };
    Map {
        across: axis(0, &columns),
        down: axis(1, &rows),
        cells: rows.iter().map(symbols).collect(),
        worst: worst.and_then(|args| Some([position(&rows, args[1])?, position(&columns, args[0])?])),
    }
}
