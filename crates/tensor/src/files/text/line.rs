//! Splitting a text into lines and a line into cells, and telling what kind each is.

use super::number::Number;
use lastbit_error::Error;

/// The most fields of one row that are sampled to guess a table's layout.
pub(super) const SNIFFED_FIELDS: usize = 1000;
/// How spreadsheets and data frames show a cell with no value. A row with one is data, never a title.
const MISSING_VALUES: &[&str] = &[
    "na", "n/a", "#n/a", "null", "none", "#div/0!", "#num!", "#value!", "#ref!", "#name?", "#null!", "...", "…", "-",
    "?",
];

/// Each line with its number, counted from 1. Lines may end in `\n`, `\r\n` or `\r`.
pub(super) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')))
}

/// Some of the user's text in backticks, shortened and without control characters, for a message.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 40;
    let shown: String = text.trim().chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if text.trim().chars().nth(SHOWN).is_some() { "…" } else { "" })
}

/// The error for a token that stands where a number should.
pub(super) fn not_a_number(token: &str) -> Error {
    match token.trim() {
        "..." | "…" | "⋮" => Error::input(
            "the array was printed with `...`, so most of it is missing; save it with numpy.save, or print it whole \
             after set_printoptions(threshold=sys.maxsize)",
        ),
        "" => Error::input("a value is missing; write nan if that is what it is"),
        _ => Error::input(format!("{} is not a number", quoted(token))),
    }
}

/// What separates the cells of a table.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Char(char),
    /// Any run of spaces, tabs and equals signs.
    Spaces,
}

impl Separator {
    fn matches(self, c: char) -> bool {
        match self {
            Separator::Char(separator) => c == separator,
            Separator::Spaces => c == ' ' || c == '\t' || c == '=',
        }
    }

    /// Splits a line at each separator that is outside double quotes. The cells are trimmed, and lose their quotes.
    pub fn cells(self, line: &str) -> impl Iterator<Item = &str> + Clone {
        let mut is_in_quotes = false;
        let cells = line.split(move |c: char| {
            is_in_quotes ^= c == '"';
            !is_in_quotes && self.matches(c)
        });
        cells
            .filter(move |cell| self != Separator::Spaces || !cell.trim().is_empty())
            .map(|cell| cell.trim().trim_matches('"').trim())
    }

    /// A line's *fields* are its cells without the empty ones at the end.
    pub fn fields(self, line: &str) -> impl Iterator<Item = &str> + Clone {
        self.cells(line.trim_end_matches(|c: char| self.matches(c) || c.is_whitespace()))
    }

    /// The likeliest separator in one line of numbers.
    pub fn guess(line: &str) -> Separator {
        // A trailing tab counts as a separator after one number. After `1 2 3` it is only white space.
        let trimmed = if line.trim().contains(' ') { line.trim_end() } else { line.trim_end_matches(' ') };
        let splits = |c: char| Separator::Char(c).fields(line).nth(1).is_some() || trimmed.ends_with(c);
        // In `1,5 2,5` the spaces separate numbers that have decimal commas. In `1, 5` or `1 234,5` they do not.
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

/// Whether a field is a number, with either a decimal point or a decimal comma.
pub(super) fn is_number(field: &str) -> bool {
    Number::read(field, '.').or_else(|| Number::read(field, ',')).is_some()
}

/// Whether a field is text or a date, as opposed to a number, a damaged number or a missing one.
pub(super) fn is_words(field: &str) -> bool {
    let starts_as_number = field.starts_with(|c: char| c.is_ascii_digit() || "-+.".contains(c));
    // `12 kg`, `10:30`, `2024-01-31` and `3rd_try` start like numbers, but are words. `1.5x` is a damaged number.
    let is_more_than_a_typo = !field.starts_with("0x")
        && (field.contains([' ', ':'])
            || field.matches(['-', '/']).count() == 2
            || field.matches(char::is_alphabetic).count() > 2);
    // Fortran prints stars for a number that does not fit its field.
    let is_fortran_overflow = field.starts_with("***") && !field.contains(char::is_alphabetic);
    !is_fortran_overflow
        && !is_number(field)
        && !MISSING_VALUES.contains(&field.to_lowercase().as_str())
        && (!starts_as_number || is_more_than_a_typo)
}

fn is_filler(c: char) -> bool {
    c.is_whitespace() || ",;|\"".contains(c)
}

/// Whether a line has nothing but separators and quotes.
pub(super) fn is_empty_row(line: &str) -> bool {
    line.chars().all(is_filler)
}

/// A line of a table.
#[derive(Clone, Copy)]
pub(super) enum Line<'a> {
    Blank,
    /// Dashes across a table, or a Markdown fence.
    Rule(&'a str),
    /// The text of a line that is all comment.
    Comment(&'a str),
    /// A title or a row, with the comment that follows it.
    Cells {
        text: &'a str,
        comment: Option<&'a str>,
    },
}

impl<'a> Line<'a> {
    pub fn classify(line: &'a str, separator: Separator) -> Line<'a> {
        // DOS ends a text file with Ctrl-Z.
        let line = line.trim_end_matches('\x1a');
        let start = line.trim_start();
        let starts_with = |word: &&str| start.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let is_drawing = |c: char| is_filler(c) || "-=+:".contains(c);
        // Where tabs separate the cells, a line of tabs is a row of empty ones.
        if start.is_empty() && !(separator == Separator::Char('\t') && line.contains('\t')) {
            Line::Blank
        } else if start.strip_prefix("```").is_some_and(|language| language.trim().chars().all(char::is_alphabetic))
            || line.chars().all(is_drawing) && (line.contains("--") || line.contains("=="))
        {
            Line::Rule(line)
        } else if ["#", "//", "%", "```"].iter().any(starts_with) && !MISSING_VALUES.iter().any(starts_with) {
            Line::Comment(start.trim_start_matches(['#', '/', '%', '`']).trim())
        } else if let Some((text, comment)) = line.split_once(" # ") {
            Line::Cells { text, comment: Some(comment) }
        } else {
            Line::Cells { text: line, comment: None }
        }
    }

    /// Its text, if it is a title or a row.
    pub fn cells(self) -> Option<&'a str> {
        if let Line::Cells { text, .. } = self { Some(text) } else { None }
    }
}
