//! All that a text holds beside its numbers. What is not compared must not differ.

use super::quoted;
use super::title::{self, Title};
use super::vocabulary::has_outcome;
use crate::storage::{Spool, Storage, cannot_spool};
use lastbit_error::{Error, Result};
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;

/// Any more lines above the numbers are kept as cells are, on disk.
pub(super) const MAX_TITLES: usize = 1000;

/// Where in a table some words are.
#[derive(Debug)]
#[expect(dead_code, reason = "the fields are written through `Debug`")]
pub(super) enum Spot {
    /// `column` counts only the columns of words.
    Cell { row: usize, column: usize },
    /// A line of its own above this row.
    Before(usize),
    /// A comment at the end of this row.
    After(usize),
}

#[derive(Default)]
pub(crate) struct Uncompared {
    titles: Vec<Title>,
    /// A line for each: its line number, its spot and its text, with tabs between.
    cells: Option<Storage<'static>>,
    /// The first words that are more than a row's name or a plain comment, such as `12.5 kg` or a status, with their line.
    first_data: Option<(usize, String)>,
    /// The first line of bare separators, whose cells were read as NaN, and how many there are.
    pub(super) empty_rows: Option<(usize, usize)>,
    /// How many columns of numbers it has, if they are whole.
    pub(super) width: Option<usize>,
    /// Whether an index counts the rows from 0 or from 1. Any other row number is a cell.
    index_start: Option<usize>,
    /// A digest of the bytes that are not UTF-8, if a cell has any. Decoding makes them all alike.
    undecoded: Option<u64>,
    /// The empty columns at the left and the right; and the blank lines above and below a single column.
    pub(super) margins: [[usize; 2]; 2],
    /// Whether a character separates the cells, so that a line with one for each column is surely no sentence.
    pub(super) is_delimited: bool,
}

#[derive(Default)]
pub(super) struct Recorder {
    pub found: Uncompared,
    cells: Option<Spool>,
}

/// Whether a cell starts as a number does, and is no date or time.
fn is_quantity(cell: &str) -> bool {
    let start = cell.trim_start_matches(['(', '[', '-', '+', '.', '<', '>', '~', '$', '€', '£', ' ']);
    let digits = start.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_date = digits.starts_with(':')
        || ['-', '/', '.'].into_iter().any(|mark| digits.starts_with(mark) && digits.matches(mark).count() > 1)
            && !cell.contains(['j', 'i']);
    digits.len() < start.len() && !is_date
}

impl Recorder {
    /// `names` has a name for each column, or is empty.
    pub fn title(&mut self, line: usize, text: &str, names: Vec<String>) -> Result<()> {
        match text.trim() {
            "" => {}
            text if self.found.titles.len() < MAX_TITLES => {
                self.found.titles.push(Title { line, text: text.into(), names })
            }
            text => self.cell(line, Spot::Before(0), text)?,
        }
        Ok(())
    }

    pub fn cell(&mut self, line: usize, spot: Spot, text: &str) -> Result<()> {
        if self.found.first_data.is_none() && (matches!(spot, Spot::Cell { .. }) || title::has_data(text)) {
            self.found.first_data = Some((line, text.into()));
        }
        self.write(line, format_args!("{spot:?}"), text)
    }

    /// The first cell of a row, which names it.
    pub fn label(&mut self, line: usize, row: usize, text: &str) -> Result<()> {
        let spot = Spot::Cell { row, column: 0 };
        match self.found.first_data.is_none() && (is_quantity(text) || has_outcome(text)) {
            true => self.cell(line, spot, text),
            false => self.write(line, format_args!("{spot:?}"), text),
        }
    }

    pub fn index(&mut self, line: usize, row: usize, text: &str) -> Result<()> {
        let start = *self.found.index_start.get_or_insert(usize::from(text == "1"));
        if text.parse() == Ok(start + row) { Ok(()) } else { self.write(line, format_args!("Index({row})"), text) }
    }

    fn write(&mut self, line: usize, spot: std::fmt::Arguments, text: &str) -> Result<()> {
        writeln!(self.cells.get_or_insert_default().0, "{line}\t{spot}\t{text}").map_err(cannot_spool)
    }

    pub fn finish(self) -> Result<Uncompared> {
        Ok(Uncompared { cells: self.cells.map(Spool::finish).transpose()?, ..self.found })
    }
}

/// What each side has where they first differ: a line's number and its text, or nothing.
pub(super) type Difference<'a> = [Option<(usize, &'a str)>; 2];

impl Uncompared {
    /// Each cell's line, spot and text.
    fn cells(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        let records = self.cells.as_deref().unwrap_or_default().split(|&byte| byte == b'\n');
        records.filter_map(|record| {
            let (line, rest) = std::str::from_utf8(record).ok()?.split_once('\t')?;
            let (spot, text) = rest.split_once('\t')?;
            Some((line.parse().ok()?, spot, text))
        })
    }

    /// `bytes` are the whole text's.
    pub(super) fn keep_undecoded(&mut self, bytes: &[u8]) {
        let titles = self.titles.iter().map(|title| title.text.as_str()).filter(|text| title::has_number(text));
        if titles.chain(self.cells().map(|(_, _, text)| text)).any(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
            let mut digest = DefaultHasher::new();
            bytes.utf8_chunks().for_each(|chunk| digest.write(chunk.invalid()));
            self.undecoded = Some(digest.finish());
        }
    }

    /// Whether it has empty cells or lines that were not read as NaN.
    pub(super) fn has_empties(&self) -> bool {
        self.margins != [[0; 2]; 2] || self.cells().any(|(_, _, text)| text.is_empty())
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let (count, plural) = (self.titles.len(), if self.titles.len() == 1 { "" } else { "s" });
        let titles = self
            .titles
            .first()
            .map(|title| format!("Skipped {count} line{plural} above the numbers, from {}.", quoted(&title.text)));
        let cells = self.cells().find(|(_, _, text)| !text.is_empty());
        let cells = cells.map(|(_, _, text)| format!("Skipped the words beside the numbers, from {}.", quoted(text)));
        titles.into_iter().chain(cells).chain(self.empty_rows().map(|rows| format!("It has {rows}."))).collect()
    }

    /// Says where it has rows such as `,,`. A data frame saves NaN so, but a spreadsheet may mean nothing by them.
    pub fn empty_rows(&self) -> Option<String> {
        self.empty_rows.map(|(line, count)| match count {
            1 => format!("a row of bare separators on line {line}, which is read as NaN"),
            _ => format!("{count} rows of bare separators from line {line}, which are read as NaN"),
        })
    }

    /// How many columns of numbers it has, if there are several and a header names them.
    pub fn named_columns(&self) -> Option<usize> {
        self.width.filter(|&width| width > 1 && self.titles.iter().any(|title| title.names.len() > 1))
    }

    /// The order in which to read its columns, if its headers are the other's in another order.
    pub fn column_order(&self, other: &Uncompared) -> Option<Vec<usize>> {
        title::column_order(&self.titles, &other.titles)
    }

    fn first_other_cell<'a>(&'a self, other: &'a Uncompared) -> Option<Difference<'a>> {
        let [mut own, mut others] = [self, other].map(Uncompared::cells);
        let pairs = std::iter::repeat_with(|| [own.next(), others.next()]);
        let content = |cell: Option<(usize, &'a str, &'a str)>| cell.map(|(_, spot, text)| (spot, text));
        let pair = pairs.take_while(|pair| *pair != [None, None]).find(|&[a, b]| content(a) != content(b))?;
        Some(pair.map(|cell| cell.map(|(line, _, text)| (line, text))))
    }

    /// Refuses two texts that differ in anything but their numbers and their titles of plain words.
    pub fn check(&self, other: &Uncompared, places: [&str; 2], shape: &[usize]) -> Result<()> {
        let titles =
            || title::difference([&self.titles, &other.titles], [self.is_delimited, other.is_delimited], shape);
        if let Some(difference) = self.first_other_cell(other).or_else(titles) {
            let [first, second] = [0, 1].map(|side| match difference[side] {
                Some((line, "")) => format!("{} has a blank line {line}, which may be an empty cell,", places[side]),
                Some((line, text)) => format!("{} has {} on line {line}", places[side], quoted(text)),
                None => format!("{} has nothing like it", places[side]),
            });
            let [first, second] = if difference[0].is_some() { [first, second] } else { [second, first] };
            return Err(Error::input(format!(
                "{first} where {}; what is not compared must not differ, so make them agree, or remove that",
                second.trim_end_matches(',')
            )));
        }
        let is_moved = |(own, other): ([usize; 2], [usize; 2])| own != other && own[0] + own[1] == other[0] + other[1];
        let [first, second] = places;
        if self.margins.into_iter().zip(other.margins).any(is_moved) {
            Err(Error::input(format!(
                "{first} and {second} have empty cells at opposite edges; write nan in them, or remove them"
            )))
        } else if self.undecoded != other.undecoded {
            Err(Error::input(format!("{first} and {second} differ in bytes that are not UTF-8; save both as UTF-8")))
        } else if self.index_start.zip(other.index_start).is_some_and(|(own, other)| own != other) {
            Err(Error::input(format!(
                "{first} and {second} number their rows differently; make them agree, or remove the index"
            )))
        } else {
            Ok(())
        }
    }

    /// A binary file has no names for its rows and columns, so those cannot differ. Anything else is on one side only.
    pub fn check_beside_binary(&self, [own, other]: [&str; 2], shape: &[usize]) -> Result<()> {
        let title = || title::difference([&self.titles, &[]], [self.is_delimited, false], shape)?[0];
        let found = self.first_data.as_ref().map(|(line, text)| (*line, text.as_str())).or_else(title);
        found.map_or(Ok(()), |(line, text)| {
            Err(Error::input(format!(
                "{own} has {} on line {line}, which is not a plain number, where {other} has nothing like it; what is \
                 not compared must not differ, so remove that",
                quoted(text)
            )))
        })
    }
}
