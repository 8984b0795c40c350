//! How a table's rows are written, which is enough to tell its titles from its rows.

use super::line::{SNIFFED_FIELDS, Separator, is_empty_row, is_number, is_words};

/// At most so many rows are looked at to find the separator and the decimal mark. The rest must then agree with those.
pub(super) const SNIFFED_ROWS: usize = 10_000;

/// What a sample of a table's later rows shows.
pub(super) struct Dialect {
    pub separator: Separator,
    /// Whether any row was found: one with a number, or else one whose cells are all empty.
    pub has_rows: bool,
    /// How many fields a row has.
    pub width: usize,
    /// For each column, whether it is one of labels: it holds only words, or is empty and left of all that is written.
    is_label: Vec<bool>,
}

impl Dialect {
    /// `lines` are the titles and the rows.
    pub fn sniff<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Dialect {
        let has_number = |line: &&str| Separator::guess(line).fields(line).take(SNIFFED_FIELDS).any(is_number);
        let mut sample: Vec<&str> = lines.clone().take(SNIFFED_ROWS).filter(has_number).collect();
        if sample.is_empty() {
            // There may be one header, above rows whose cells are all empty.
            sample.extend(lines.take(2).find(|line| is_empty_row(line)));
        }
        // A title may hold numbers too, but the later half of the sample is past the titles.
        let sample = sample.split_off(sample.len() / 2);
        // A row with a single number shows no separator, so any row that does show one decides.
        let mut guesses = sample.iter().rev().map(|line| Separator::guess(line));
        let separator = guesses.find(|&guess| guess != Separator::Spaces).unwrap_or(Separator::Spaces);
        let mut widths = sample.iter().map(|line| separator.fields(line).count());
        let width = if separator == Separator::Spaces { widths.next_back() } else { widths.max() }.unwrap_or(0);

        let mut is_label = vec![true; width];
        let mut is_empty = vec![true; width];
        for line in &sample {
            for (column, field) in separator.fields(line).take(width).enumerate().filter(|(_, field)| !field.is_empty())
            {
                is_label[column] = is_label[column] && is_words(field);
                is_empty[column] = false;
            }
        }
        // An empty column to the right of a written one holds missing numbers.
        let first_written = is_empty.iter().position(|is_empty| !is_empty).unwrap_or(0);
        for column in first_written..width {
            is_label[column] &= !is_empty[column];
        }
        Dialect { separator, has_rows: !sample.is_empty(), width, is_label }
    }

    pub fn has_labels(&self) -> bool {
        self.is_label.contains(&true)
    }

    pub fn first_number_column(&self) -> usize {
        self.is_label.iter().take_while(|&&is_label| is_label).count()
    }

    /// A line's fields in the columns of numbers. Fields past the last column are of its kind, since a remark at the end
    /// of a row may have any number of words.
    pub fn number_fields<'a>(&self, line: &'a str) -> impl Iterator<Item = &'a str> + Clone {
        let is_label = |column: usize| self.is_label.get(column).or(self.is_label.last()) == Some(&true);
        self.separator.fields(line).enumerate().filter(move |(column, _)| !is_label(*column)).map(|(_, field)| field)
    }

    /// Whether a line above the numbers may be words about them. A row with one bad cell must not pass for a title.
    pub fn may_be_title(&self, line: &str) -> bool {
        let fields = || self.number_fields(line).take(SNIFFED_FIELDS).filter(|field| !field.is_empty());
        let words = fields().filter(|field| is_words(field)).count();
        let numbers = fields().filter(|field| is_number(field)).count();
        let looks_like_row = numbers > words && self.separator.fields(line).count() == self.width;
        // A row of units has dashes for the columns that have none.
        fields().all(|field| field == "-" || is_words(field))
            || fields().next().is_some_and(|first| (is_words(first) && !looks_like_row) || words > numbers)
    }

    /// Whether a line has all its cells, and those where numbers belong are empty. Below the titles, that is a row.
    pub fn is_row_of_missing_numbers(&self, line: &str) -> bool {
        self.separator.cells(line).count() >= self.width && self.number_fields(line).all(str::is_empty)
    }
}
