//! What a table's lines and fields are, and what separates them.

use super::number::Number;

/// How many rows are looked at to settle the separator and the decimal mark. All must then agree with those.
pub(super) const SNIFFED_ROWS: usize = 10_000;
pub(super) const SNIFFED_FIELDS: usize = 1000;
/// How spreadsheets and data frames show a cell with no value. A row with one is data, never a title.
const MISSING: &[&str] = &[
    "na", "n/a", "#n/a", "null", "none", "#div/0!", "#num!", "#value!", "#ref!", "#name?", "#null!", "...", "…", "-",
    "?",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Char(char),
    Spaces,
}

impl Separator {
    fn parts(self, c: char) -> bool {
        if let Separator::Char(own) = self { c == own } else { c == ' ' || c == '\t' || c == '=' }
    }

    /// Every cell, without its quotes.
    pub fn cells(self, line: &str) -> impl Iterator<Item = &str> + Clone {
        let mut is_quoted = false;
        let cells = line.split(move |c: char| {
            is_quoted ^= c == '"';
            !is_quoted && self.parts(c)
        });
        cells
            .filter(move |cell| self != Separator::Spaces || !cell.trim().is_empty())
            .map(|cell| cell.trim().trim_matches('"').trim())
    }

    /// The cells up to the last that is written.
    pub fn fields(self, line: &str) -> impl Iterator<Item = &str> + Clone {
        self.cells(line.trim_end_matches(|c: char| self.parts(c) || c.is_whitespace()))
    }

    /// The likeliest for one line of numbers.
    fn of(line: &str) -> Separator {
        // A tab after several numbers is only white space.
        let end = if line.trim().contains(' ') { line.trim_end() } else { line.trim_end_matches(' ') };
        let splits = |c: char| Separator::Char(c).fields(line).nth(1).is_some() || end.ends_with(c);
        // In `1,5 2,5` the spaces part numbers, and in `1, 5` or `1 234,5` they do not.
        let mut words = Separator::Spaces.fields(line).take(SNIFFED_FIELDS);
        let has_spaced_numbers = words.clone().nth(1).is_some()
            && words.all(|word| !word.starts_with(',') && !word.ends_with(',') && is_number(word));
        [';', '\t', '|']
            .into_iter()
            .chain((!has_spaced_numbers).then_some(','))
            .find(|&c| splits(c))
            .map_or(Separator::Spaces, Separator::Char)
    }
}

pub(super) fn is_number(field: &str) -> bool {
    Number::read(field, '.').or_else(|| Number::read(field, ',')).is_some()
}

/// Whether a field is text or a date, and not a number, a damaged one or a missing one.
pub(super) fn is_words(field: &str) -> bool {
    let starts_as_number = field.starts_with(|c: char| c.is_ascii_digit() || "-+.".contains(c));
    let is_more = !field.starts_with("0x")
        && (field.contains([' ', ':'])
            || field.matches(['-', '/']).count() == 2
            || field.matches(char::is_alphabetic).count() > 2);
    // Fortran prints stars for a number that does not fit.
    (!field.starts_with("***") || field.contains(char::is_alphabetic))
        && !is_number(field)
        && !MISSING.contains(&field.to_lowercase().as_str())
        && (!starts_as_number || is_more)
}

fn is_filler(c: char) -> bool {
    c.is_whitespace() || ",;|\"".contains(c)
}

/// Whether a line has nothing but separators and quotes.
pub(super) fn is_empty_row(line: &str) -> bool {
    line.chars().all(is_filler)
}

#[derive(Clone, Copy)]
pub(super) enum Line<'a> {
    Blank,
    /// Dashes across a table, or a Markdown fence.
    Rule(&'a str),
    Comment(&'a str),
    /// A title or a row, and the comment after it.
    Cells(&'a str, Option<&'a str>),
}

impl<'a> Line<'a> {
    /// A line of white space is a row of empty cells only if it has the separator.
    pub fn of(line: &'a str, separator: Separator) -> Line<'a> {
        let line = line.trim_end_matches('\x1a');
        let start = line.trim_start();
        let starts_with = |word: &&str| start.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let is_drawn = |c: char| is_filler(c) || "-=+:".contains(c);
        if start.is_empty() && !(separator == Separator::Char('\t') && line.contains('\t')) {
            Line::Blank
        } else if start.strip_prefix("```").is_some_and(|language| language.trim().chars().all(char::is_alphabetic))
            || line.chars().all(is_drawn) && (line.contains("--") || line.contains("=="))
        {
            Line::Rule(line)
        } else if ["#", "//", "%", "```"].iter().any(starts_with) && !MISSING.iter().any(starts_with) {
            Line::Comment(start.trim_start_matches(['#', '/', '%', '`']).trim())
        } else {
            line.split_once(" # ").map_or(Line::Cells(line, None), |(row, comment)| Line::Cells(row, Some(comment)))
        }
    }

    pub fn cells(self) -> Option<&'a str> {
        if let Line::Cells(line, _) = self { Some(line) } else { None }
    }
}

/// What the later rows of a table show, which is enough to tell its titles from its rows.
pub(super) struct Dialect {
    pub separator: Separator,
    /// Whether any row has a number, or all are empty.
    pub has_rows: bool,
    /// How many fields a row has.
    pub width: usize,
    /// Which columns have no numbers: those of words, and empty ones at the left.
    is_label: Vec<bool>,
}

impl Dialect {
    pub fn of<'a>(rows: impl Iterator<Item = &'a str> + Clone) -> Dialect {
        let has_number = |line: &&str| Separator::of(line).fields(line).take(SNIFFED_FIELDS).any(is_number);
        let mut sample: Vec<&str> = rows.clone().take(SNIFFED_ROWS).filter(has_number).collect();
        if sample.is_empty() {
            // Every cell may be empty, under one header.
            sample.extend(rows.take(2).find(|line| is_empty_row(line)));
        }
        // The later rows are surely past the titles. Of those, one that has a separator shows the most.
        let sample = sample.split_off(sample.len() / 2);
        let mut separators = sample.iter().rev().map(|line| Separator::of(line));
        let separator = separators.find(|&own| own != Separator::Spaces).unwrap_or(Separator::Spaces);
        let mut widths = sample.iter().map(|line| separator.fields(line).count());
        let width = if separator == Separator::Spaces { widths.next_back() } else { widths.max() }.unwrap_or(0);
        let (mut is_label, mut is_empty) = (vec![true; width], vec![true; width]);
        for line in &sample {
            for (place, field) in separator.fields(line).take(width).enumerate().filter(|(_, field)| !field.is_empty())
            {
                (is_label[place], is_empty[place]) = (is_label[place] && is_words(field), false);
            }
        }
        let margin = is_empty.iter().position(|is_empty| !is_empty).unwrap_or(0);
        (margin..width).for_each(|place| is_label[place] &= !is_empty[place]);
        Dialect { separator, has_rows: !sample.is_empty(), width, is_label }
    }

    pub fn has_labels(&self) -> bool {
        self.is_label.contains(&true)
    }

    /// The place of the first column of numbers.
    pub fn first_column(&self) -> usize {
        self.is_label.iter().take_while(|&&is_label| is_label).count()
    }

    /// The fields where numbers are due. Remarks at the end of a row may run on.
    pub fn data<'a>(&self, line: &'a str) -> impl Iterator<Item = &'a str> + Clone {
        let is_label = |place: usize| self.is_label.get(place).or(self.is_label.last()) == Some(&true);
        self.separator.fields(line).enumerate().filter(move |(place, _)| !is_label(*place)).map(|(_, field)| field)
    }

    /// Whether a line above the numbers may be words about them. A row with one bad cell must not pass for that.
    pub fn may_be_title(&self, line: &str) -> bool {
        let fields = || self.data(line).take(SNIFFED_FIELDS).filter(|field| !field.is_empty());
        let (words, numbers) =
            (fields().filter(|field| is_words(field)).count(), fields().filter(|field| is_number(field)).count());
        let is_row = numbers > words && self.separator.fields(line).count() == self.width;
        // A row of units has dashes for those that have none.
        fields().all(|field| field == "-" || is_words(field))
            || fields().next().is_some_and(|first| (is_words(first) && !is_row) || words > numbers)
    }

    /// Whether a line has every cell, and none is filled where a number is due. Under the titles, that is a row.
    pub fn has_only_empty_numbers(&self, line: &str) -> bool {
        self.separator.cells(line).count() >= self.width && self.data(line).all(str::is_empty)
    }
}
