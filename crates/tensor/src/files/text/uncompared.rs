//! All that a text holds beside its numbers: titles, labels, comments and blanks.
//!
//! The comparison never sees these, so two texts that differ in them are refused. Only titles of plain words may differ.

use super::line::quoted;
use super::title::{self, Difference, Excerpt, Title, Titles};
use super::vocabulary::{has_data, has_number, has_outcome, is_quantity};
use crate::files::storage::Spool;
use lastbit_array::Bytes;
use lastbit_error::{Error, Result};
use std::fmt;
use std::hash::{DefaultHasher, Hasher};

/// The most titles that are kept in memory. Further lines above the numbers are stored as [`Words`], and so must be
/// equal on both sides.
pub(super) const MAX_TITLES: usize = 1000;

/// Where in a table some words are. Rows count from 0.
#[derive(Clone, Copy)]
pub(super) enum Location {
    /// `word_column` counts only the columns of words.
    Cell { row: usize, word_column: usize },
    /// In the column of a data frame's row numbers.
    Index(usize),
    /// On a line of their own, above this row.
    AboveRow(usize),
    /// In a comment at the end of this row.
    AfterRow(usize),
}

/// The form in which locations are stored and compared.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Location::Cell { row, word_column } => write!(f, "cell {row} {word_column}"),
            Location::Index(row) => write!(f, "index {row}"),
            Location::AboveRow(row) => write!(f, "above {row}"),
            Location::AfterRow(row) => write!(f, "after {row}"),
        }
    }
}

/// How many empty columns, or blank lines, come before the numbers and after them.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Margins {
    pub before: usize,
    pub after: usize,
}

impl Margins {
    /// Whether `other` has the same total, split differently between the two edges. The blanks may then be missing
    /// values in different places.
    fn is_moved_in(self, other: Margins) -> bool {
        self != other && self.before + self.after == other.before + other.after
    }
}

/// Lines of bare separators, such as `,,`, whose cells were read as NaN.
#[derive(Clone, Copy)]
struct EmptyRows {
    first_line: usize,
    count: usize,
}

/// One piece of text among the numbers.
#[derive(Clone, Copy)]
struct Words<'a> {
    line: usize,
    location: &'a str,
    text: &'a str,
}

/// All that a text holds beside its numbers.
#[derive(Default)]
pub(crate) struct Uncompared {
    titles: Vec<Title>,
    /// The [`Words`], each as a line with tabs between its fields. There may be too many for memory.
    words: Option<Bytes<'static>>,
    /// The line number and text of the first words that count as data, such as `12.5 kg` or a status. A row's name or a
    /// plain comment does not count.
    first_data: Option<(usize, String)>,
    empty_rows: Option<EmptyRows>,
    /// The first row number of a data frame's index: 0 or 1. A row number that breaks the sequence is kept as words.
    index_start: Option<usize>,
    /// A hash of the bytes that are not valid UTF-8, if any is in text that must not differ. Decoding turns all such
    /// bytes into U+FFFD, which would hide a difference.
    invalid_bytes: Option<u64>,
    /// How many columns of numbers it has, if it is a table whose rows are all full.
    pub(super) width: Option<usize>,
    pub(super) empty_columns: Margins,
    /// The blank lines above and below the numbers. They are counted only in a table of one column.
    pub(super) blank_lines: Margins,
    /// As [`Titles::is_delimited`].
    pub(super) is_delimited: bool,
}

/// Builds an [`Uncompared`] as a text is parsed.
#[derive(Default)]
pub(super) struct Recorder {
    pub found: Uncompared,
    words: Option<Spool>,
}

impl Recorder {
    /// `names` has a name for each column, or is empty.
    pub fn add_title(&mut self, line: usize, text: &str, names: Vec<String>) -> Result<()> {
        match text.trim() {
            "" => {}
            text if self.found.titles.len() < MAX_TITLES => {
                self.found.titles.push(Title { line, text: text.into(), names })
            }
            text => self.add_words(line, Location::AboveRow(0), text)?,
        }
        Ok(())
    }

    /// Records text found among the numbers. A cell of words always counts as data, and a comment only if it has a
    /// number or an outcome.
    pub fn add_words(&mut self, line: usize, location: Location, text: &str) -> Result<()> {
        if self.found.first_data.is_none() && (matches!(location, Location::Cell { .. }) || has_data(text)) {
            self.found.first_data = Some((line, text.into()));
        }
        self.write(line, location, text)
    }

    /// Records the words that start a row. They count as data only if they are a quantity or an outcome.
    pub fn add_row_label(&mut self, line: usize, row: usize, text: &str) -> Result<()> {
        if self.found.first_data.is_none() && (is_quantity(text) || has_outcome(text)) {
            self.found.first_data = Some((line, text.into()));
        }
        self.write(line, Location::Cell { row, word_column: 0 }, text)
    }

    /// Records a cell of a data frame's index, unless it is just the next row number.
    pub fn add_index(&mut self, line: usize, row: usize, text: &str) -> Result<()> {
        let start = *self.found.index_start.get_or_insert(usize::from(text == "1"));
        if text.parse() == Ok(start + row) { Ok(()) } else { self.write(line, Location::Index(row), text) }
    }

    pub fn add_empty_row(&mut self, line: usize) {
        self.found.empty_rows.get_or_insert(EmptyRows { first_line: line, count: 0 }).count += 1;
    }

    fn write(&mut self, line: usize, location: Location, text: &str) -> Result<()> {
        writeln!(self.words.get_or_insert_default(), "{line}\t{location}\t{text}")
    }

    pub fn finish(self) -> Result<Uncompared> {
        Ok(Uncompared { words: self.words.map(Spool::finish).transpose()?, ..self.found })
    }
}

impl Uncompared {
    fn words(&self) -> impl Iterator<Item = Words<'_>> {
        let records = self.words.as_deref().unwrap_or_default().split(|&byte| byte == b'\n');
        records.filter_map(|record| {
            let (line, rest) = str::from_utf8(record).ok()?.split_once('\t')?;
            let (location, text) = rest.split_once('\t')?;
            Some(Words { line: line.parse().ok()?, location, text })
        })
    }

    fn titles(&self) -> Titles<'_> {
        Titles { lines: &self.titles, is_delimited: self.is_delimited }
    }

    /// Hashes all the file's bytes that are not UTF-8, if any is among the words, or in a title that has a number.
    pub(super) fn record_invalid_bytes(&mut self, file: &[u8]) {
        let titles = self.titles.iter().map(|title| title.text.as_str()).filter(|text| has_number(text));
        if titles.chain(self.words().map(|words| words.text)).any(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
            let mut digest = DefaultHasher::new();
            file.utf8_chunks().for_each(|chunk| digest.write(chunk.invalid()));
            self.invalid_bytes = Some(digest.finish());
        }
    }

    /// Whether it has empty cells or blank lines that were not read as NaN.
    pub(super) fn has_blanks(&self) -> bool {
        self.empty_columns != Margins::default()
            || self.blank_lines != Margins::default()
            || self.words().any(|words| words.text.is_empty())
    }

    /// Sentences for the report, which say what was skipped.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(first) = self.titles.first() {
            let count = self.titles.len();
            let plural = if count == 1 { "" } else { "s" };
            notes.push(format!("Skipped {count} line{plural} above the numbers, from {}.", quoted(&first.text)));
        }
        if let Some(first) = self.words().find(|words| !words.text.is_empty()) {
            notes.push(format!("Skipped the words beside the numbers, from {}.", quoted(first.text)));
        }
        notes.extend(self.describe_empty_rows().map(|rows| format!("It has {rows}.")));
        notes
    }

    /// Says where it has rows such as `,,`. A data frame saves NaN that way, but a spreadsheet may mean only a gap.
    pub fn describe_empty_rows(&self) -> Option<String> {
        self.empty_rows.map(|EmptyRows { first_line, count }| match count {
            1 => format!("a row of bare separators on line {first_line}, which is read as NaN"),
            _ => format!("{count} rows of bare separators from line {first_line}, which are read as NaN"),
        })
    }

    /// How many columns of numbers it has, if there are several and a header names them.
    pub fn named_columns(&self) -> Option<usize> {
        self.width.filter(|&width| width > 1 && self.titles.iter().any(|title| title.names.len() > 1))
    }

    /// The order in which to read this text's columns so that they match `other`'s, if only their order differs.
    pub fn column_order(&self, other: &Uncompared) -> Option<Vec<usize>> {
        title::column_order(&self.titles, &other.titles)
    }

    /// The first words that differ in their text or their location. Line numbers may differ.
    fn first_differing_words<'a>(&'a self, other: &'a Uncompared) -> Option<Difference<'a>> {
        let mut first_words = self.words();
        let mut second_words = other.words();
        let excerpt = |Words { line, text, .. }| Excerpt { line, text };
        loop {
            match (first_words.next(), second_words.next()) {
                (None, None) => return None,
                (Some(first), Some(second)) if first.location == second.location && first.text == second.text => {}
                (first, second) => return Some(Difference { first: first.map(excerpt), second: second.map(excerpt) }),
            }
        }
    }

    /// Refuses two texts that differ in anything but their numbers and their titles of plain words.
    pub fn check_against_text(
        &self,
        other: &Uncompared,
        label: &str,
        other_label: &str,
        shape: &[usize],
    ) -> Result<()> {
        let in_titles = || title::difference(self.titles(), other.titles(), shape);
        if let Some(difference) = self.first_differing_words(other).or_else(in_titles) {
            return Err(differing_text(difference, label, other_label));
        }
        let fault =
            if self.empty_columns.is_moved_in(other.empty_columns) || self.blank_lines.is_moved_in(other.blank_lines) {
                "have empty cells at opposite edges; write nan in them, or remove them"
            } else if self.invalid_bytes != other.invalid_bytes {
                "differ in bytes that are not UTF-8; save both as UTF-8"
            } else if self.index_start.zip(other.index_start).is_some_and(|(first, second)| first != second) {
                "number their rows differently; make them agree, or remove the index"
            } else {
                return Ok(());
            };
        Err(Error::input(format!("{label} and {other_label} {fault}")))
    }

    /// Refuses a text that holds data beside its numbers, which a binary file cannot match. Names of rows and columns
    /// are allowed, since a binary file has none to contradict them.
    pub fn check_against_binary(&self, label: &str, binary_label: &str, shape: &[usize]) -> Result<()> {
        let no_titles = Titles { lines: &[], is_delimited: false };
        let in_titles = || title::difference(self.titles(), no_titles, shape)?.first;
        let in_words = self.first_data.as_ref().map(|(line, text)| Excerpt { line: *line, text });
        match in_words.or_else(in_titles) {
            None => Ok(()),
            Some(Excerpt { line, text }) => Err(Error::input(format!(
                "{label} has {} on line {line}, which is not a plain number, where {binary_label} has nothing like it; \
                 what is not compared must not differ, so remove that",
                quoted(text)
            ))),
        }
    }
}

/// The error for a difference outside the numbers. If only one side has text there, that side is named first.
fn differing_text(difference: Difference, first_label: &str, second_label: &str) -> Error {
    let describe = |label: &str, excerpt: Option<Excerpt>| match excerpt {
        Some(Excerpt { line, text: "" }) => format!("{label} has a blank line {line}, which may be an empty cell,"),
        Some(Excerpt { line, text }) => format!("{label} has {} on line {line}", quoted(text)),
        None => format!("{label} has nothing like it"),
    };
    let mut leading = describe(first_label, difference.first);
    let mut following = describe(second_label, difference.second);
    if difference.first.is_none() {
        std::mem::swap(&mut leading, &mut following);
    }
    Error::input(format!(
        "{leading} where {}; what is not compared must not differ, so make them agree, or remove that",
        following.trim_end_matches(',')
    ))
}
