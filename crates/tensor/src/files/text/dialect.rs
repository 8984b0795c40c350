//! Guessing a table's separator, its width and its columns of labels from a sample of its rows.
//!
//! That is enough to tell the rows from the *titles*: the lines above them, such as `Results of run 3` or the header
//! `time,mass`. A line's *cells* are the pieces between its separators, and its *fields* are its cells without the
//! empty ones at the end. So `1,,3,,` has five cells and three fields.

use super::line::{SNIFFED_FIELDS, Separator, is_empty_row, is_number, is_words};

/// The most rows that are sampled to guess a table's layout, here and in `layout`. Later rows must fit the guess.
pub(super) const SNIFFED_ROWS: usize = 10_000;

/// What a sample of a table's later rows shows.
pub(super) struct Dialect {
    pub separator: Separator,
    /// Whether any row was found: one with a number, or else one whose cells are all empty.
    pub has_rows: bool,
    /// How many fields a row has.
    pub width: usize,
    /// For each column, whether it holds labels and not numbers. That is so if all its non-empty cells are words, or if
    /// it is a blank column before the first non-blank one.
    is_label: Vec<bool>,
}

impl Dialect {
    /// `lines` are the titles and the rows, without blank lines, rules or comments.
    pub fn sniff<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Dialect {
        let has_number = |line: &&str| Separator::guess(line).fields(line).take(SNIFFED_FIELDS).any(is_number);
        let mut sample: Vec<&str> = lines.clone().take(SNIFFED_ROWS).filter(has_number).collect();
        if sample.is_empty() {
            // No line has a number, but the rows may be all missing values, such as `,,`. The first such row would be
            // the first line, or the second if there is a header.
            sample.extend(lines.take(2).find(|line| is_empty_row(line)));
        }
        // A title may hold numbers too, but the later half of the sample is past the titles.
        let sample = sample.split_off(sample.len() / 2);
        // A row with a single number shows no separator, so any row that does show one decides.
        let mut guesses = sample.iter().rev().map(|line| Separator::guess(line));
        let separator = guesses.find(|&guess| guess != Separator::Spaces).unwrap_or(Separator::Spaces);
        // With a separator such as a comma, a row whose last values are missing has fewer fields, so take the widest
        // row. With spaces no cell can be empty, and the widest line may be a wordy title, so take the last row.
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
        // A blank column after the first non-blank one holds missing numbers, not labels.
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

    /// A line's fields, without those in the columns of labels. Extra fields at the end are treated like the last
    /// column, since a remark that ends a row may have any number of words.
    pub fn number_fields<'a>(&self, line: &'a str) -> impl Iterator<Item = &'a str> + Clone {
        let is_label = |column: usize| self.is_label.get(column).or(self.is_label.last()) == Some(&true);
        self.separator.fields(line).enumerate().filter(move |(column, _)| !is_label(*column)).map(|(_, field)| field)
    }

    /// Whether a line at the top of the table may be a title, as opposed to the first row. A row with one bad cell,
    /// such as `oops,2,3` above `4,5,6`, must not be skipped as a title.
    pub fn may_be_title(&self, line: &str) -> bool {
        let fields = || self.number_fields(line).take(SNIFFED_FIELDS).filter(|field| !field.is_empty());
        let words = fields().filter(|field| is_words(field)).count();
        let numbers = fields().filter(|field| is_number(field)).count();
        let looks_like_row = numbers > words && self.separator.fields(line).count() == self.width;
        // Judging by its non-empty fields in the columns of numbers, a title is one of these:
        // - all words or dashes, as in the row of units `s,-,kg`;
        // - a line that starts with a word and does not look like a row, as in `run 3`;
        // - a line with more words than numbers, as in `3 runs completed`.
        fields().all(|field| field == "-" || is_words(field))
            || fields().next().is_some_and(|first| (is_words(first) && !looks_like_row) || words > numbers)
    }

    /// Whether a line is as wide as a row but is empty wherever a number belongs, as `,,` is. Below the last title,
    /// such a line is a row of NaNs.
    pub fn is_row_of_missing_numbers(&self, line: &str) -> bool {
        self.separator.cells(line).count() >= self.width && self.number_fields(line).all(str::is_empty)
    }
}
