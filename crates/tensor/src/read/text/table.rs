//! Rows of numbers: one on each line, or with commas, semicolons, tabs, bars or spaces between.

use super::number::{Number, is_grouped};
use super::{Sink, lines, not_a_number, quoted};

/// How many rows are looked at to settle the separator and the decimal mark. All must then agree with those.
const SNIFFED_ROWS: usize = 10_000;
const SNIFFED_FIELDS: usize = 1000;
const MAX_TITLE_LINES: usize = 1000;
/// How spreadsheets and data frames show a cell with no value. A row with one is data, never a title.
const MISSING: &[&str] =
    &["na", "n/a", "#n/a", "null", "none", "#div/0!", "#num!", "#value!", "#ref!", "...", "…", "-", "?"];

#[derive(Clone, Copy, PartialEq)]
enum Separator {
    Char(char),
    Spaces,
}

impl Separator {
    /// The fields, without their quotes, and with no empty ones at the end.
    fn fields(self, line: &str) -> impl Iterator<Item = &str> + Clone {
        let parts =
            move |c: char| if let Separator::Char(own) = self { c == own } else { c == ' ' || c == '\t' || c == '=' };
        let mut is_quoted = false;
        let fields = line.trim_end_matches(|c: char| parts(c) || c.is_whitespace()).split(move |c: char| {
            is_quoted ^= c == '"';
            !is_quoted && parts(c)
        });
        fields
            .filter(move |field| self != Separator::Spaces || !field.is_empty())
            .map(|field| field.trim().trim_matches('"').trim())
    }

    /// The likeliest for one line of numbers.
    fn of(line: &str) -> Separator {
        let splits = |c: char| Separator::Char(c).fields(line).nth(1).is_some() || line.trim_end().ends_with(c);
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

fn is_number(field: &str) -> bool {
    Number::read(field, '.').or_else(|| Number::read(field, ',')).is_some()
}

/// Whether a field is text or a date, and not a number, a damaged one or a missing one.
fn is_words(field: &str) -> bool {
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

/// A line without its comment, unless nothing is left but separators and rules.
fn content(line: &str) -> Option<&str> {
    let start = line.trim_start();
    let is_comment = ["#", "//", "%", "```"].iter().any(|mark| start.starts_with(mark))
        && !MISSING
            .iter()
            .any(|missing| start.get(..missing.len()).is_some_and(|start| start.eq_ignore_ascii_case(missing)));
    let line = line.split_once(" # ").map_or(line, |(before, _)| before).trim_end_matches('\x1a');
    let is_filler = |c: char| c.is_whitespace() || ",;|\"".contains(c);
    let is_blank = line.chars().all(is_filler)
        || (line.contains("--") || line.contains("==")) && line.chars().all(|c| is_filler(c) || "-=+:".contains(c));
    (!is_comment && !is_blank).then_some(line)
}

struct Dialect {
    separator: Separator,
    /// How many fields at the start of each row are not data: an empty margin, a label or an index.
    skipped: usize,
    /// How many fields a row of numbers has in all.
    width: usize,
    /// Where remarks or units start, after the numbers.
    end: usize,
    has_labels: bool,
}

impl Dialect {
    fn of<'a>(rows: impl Iterator<Item = &'a str>) -> Dialect {
        let has_number = |line: &&str| Separator::of(line).fields(line).take(SNIFFED_FIELDS).any(is_number);
        // The later rows are surely past the titles. Of those, one that has a separator shows the most.
        let mut sample: Vec<&str> = rows.take(SNIFFED_ROWS).filter(has_number).collect();
        let sample = sample.split_off(sample.len() / 2);
        let mut separators = sample.iter().rev().map(|line| Separator::of(line));
        let separator = separators.find(|&own| own != Separator::Spaces).unwrap_or(Separator::Spaces);
        let (last, width) = sample.last().map_or(("", 0), |line| (*line, separator.fields(line).count()));
        let is_label = |place: &usize| {
            sample
                .iter()
                .all(|line| separator.fields(line).nth(*place).is_some_and(|field| field.is_empty() || is_words(field)))
        };
        let skipped = (0..width.min(SNIFFED_FIELDS)).take_while(is_label).count();
        let remarks = (skipped..width).rev().take(SNIFFED_FIELDS).take_while(is_label).count();
        let has_labels = remarks > 0 || separator.fields(last).take(skipped).any(|label| !label.is_empty());
        Dialect { separator, skipped, width, end: if remarks > 0 { width - remarks } else { usize::MAX }, has_labels }
    }

    fn data<'a>(&self, line: &'a str) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.separator.fields(line).take(self.end).skip(self.skipped)
    }

    /// Whether a line above the numbers is words about them. A row with one bad cell must not pass for that.
    fn is_title(&self, line: &str) -> bool {
        let fields = || self.data(line).take(SNIFFED_FIELDS).filter(|field| !field.is_empty());
        let (words, numbers) =
            (fields().filter(|field| is_words(field)).count(), fields().filter(|field| is_number(field)).count());
        let is_row = numbers > words && self.separator.fields(line).count() == self.width;
        // A row of units has dashes for those that have none.
        fields().all(|field| field == "-" || is_words(field))
            || fields().next().is_some_and(|first| (is_words(first) && !is_row) || words > numbers)
    }
}

/// The decimal mark that a field proves, if it does. `1,234` could be either.
fn proved_mark(field: &str) -> Option<char> {
    let at = field.rfind(['.', ','])?;
    let (mark, other) = if field[at..].starts_with('.') { ('.', ',') } else { (',', '.') };
    match is_grouped(field, |c| c == mark) {
        true => (field.matches(mark).count() > 1).then_some(other),
        false => Number::read(field, mark).map(|_| mark),
    }
}

fn decimal_mark<'a>(separator: Separator, mut fields: impl Iterator<Item = &'a str> + Clone) -> Result<char, String> {
    match (fields.clone().find_map(proved_mark), fields.find(|field| field.contains(','))) {
        (Some(mark), _) => Ok(mark),
        (None, None) => Ok('.'),
        (None, Some(_)) if separator == Separator::Char(';') => Ok(','),
        (None, Some(field)) => Err(format!(
            "{} may have a decimal comma or one between thousands; save it with decimal points",
            quoted(field)
        )),
    }
}

/// Whether rows such as `1,5` are each one number with a decimal comma, and not two whole numbers.
fn has_decimal_commas<'a>(
    rows: impl Iterator<Item = &'a str> + Clone,
    header: Option<&str>,
    total: impl Fn() -> usize,
    count: Option<usize>,
) -> Result<bool, String> {
    let is_single = |row: &str| !row.contains([' ', '"']) && Number::read(row, ',').is_some();
    let fraction = |row: &'a str| row.split_once(',').map(|(_, fraction)| fraction);
    let is_no_pair = |row: &'a str| {
        row.starts_with("-0,")
            || row.contains('.')
            || fraction(row)
                .is_none_or(|digits| (digits.len() > 1 && digits.starts_with('0')) || digits.contains(['e', 'E']))
    };
    let (example, mut rows) = (quoted(rows.clone().next().unwrap_or_default()), rows.map(str::trim));
    // With points alone, `1.234,5` is likelier to be two numbers.
    if !rows.clone().all(is_single) || rows.clone().all(|row| row.contains('.') || row.ends_with(',')) {
        return Ok(false);
    }
    match (header.map(|header| Separator::Char(',').fields(header).count()), count) {
        _ if rows.any(is_no_pair) => Ok(true),
        (_, Some(count)) => Ok(count == total()),
        (Some(2), _) => Ok(false),
        _ => Err(format!("{example} may be one number with a decimal comma, or two; give the --shape")),
    }
}

fn unreadable(field: &str) -> String {
    match is_number(field) {
        true => format!("{} has another decimal mark than the numbers above it; use one throughout", quoted(field)),
        false => not_a_number(field),
    }
}

/// Gives the shape: that of the table, or one dimension for a single row or column.
pub(super) fn parse(text: &str, count: Option<usize>, sink: &mut Sink) -> Result<Vec<usize>, String> {
    let all = lines(text).filter_map(|(number, line)| Some((number, content(line)?)));
    let mut dialect = Dialect::of(all.clone().map(|(_, line)| line));
    let (separator, has_labels) = (dialect.separator, dialect.has_labels);

    // In `C = 1 2`, above `3 4`, the name is no part of the row, and the row is no title.
    let width = if dialect.skipped == 0 && dialect.width > 1 { dialect.width } else { usize::MAX };
    let all = all.map(move |(number, line)| {
        let is_row = |rest: &&str| separator.fields(rest).count() == width && separator.fields(rest).all(is_number);
        (number, line.rsplit_once([':', '=']).map(|(_, rest)| rest).filter(is_row).unwrap_or(line))
    });
    let mut titles = all.clone().take(MAX_TITLE_LINES).take_while(|(_, line)| dialect.is_title(line)).count();
    let first_field = |row: usize| all.clone().nth(row).and_then(|(_, line)| dialect.data(line).next());
    let header_row = |row: usize| all.clone().nth(row).map(|(_, line)| line);
    // A data frame leaves the cell above its index empty, and may number its columns too.
    let counts_up = |row: usize| {
        header_row(row)
            .is_some_and(|line| dialect.data(line).skip(1).zip(0..).all(|(field, column)| field.parse() == Ok(column)))
    };
    let is_printed_frame = header_row(titles).is_some_and(|line| {
        let columns = dialect.data(line).zip(0..).take_while(|(field, column)| field.parse() == Ok(*column)).count();
        columns + 1 == dialect.width && columns == dialect.data(line).count() && first_field(titles + 1) == Some("0")
    });
    titles += usize::from(is_printed_frame || (first_field(titles) == Some("") && counts_up(titles)));
    let rows = all.clone().skip(titles);
    let header = titles.checked_sub(1).and_then(header_row);
    let is_indexed = header.is_some_and(|header| dialect.data(header).next() == Some(""))
        && first_field(titles).is_some_and(|field| field.parse::<u64>().is_ok());
    let is_indexed = is_indexed || is_printed_frame;
    dialect.skipped += usize::from(is_indexed);
    all.clone().take(titles).for_each(|(_, title)| _ = sink.skip_title(title));

    let sniffed = rows.clone().take(SNIFFED_ROWS).map(|(_, line)| line);
    let is_one_column = separator == Separator::Char(',')
        && dialect.skipped == 0
        && has_decimal_commas(sniffed.clone(), header, || rows.clone().count(), count)?;
    dialect.separator = if is_one_column { Separator::Spaces } else { separator };
    let mark = if is_one_column {
        ','
    } else {
        decimal_mark(separator, sniffed.flat_map(|line| dialect.data(line).take(SNIFFED_FIELDS)))?
    };

    let (mut height, mut width, mut short_row) = (0, 0, None);
    for (number, line) in rows {
        let (before, at_line) = (sink.count, |cause: String| format!("line {number}: {cause}"));
        dialect
            .data(line)
            .try_for_each(|field| sink.push(Number::read(field, mark).ok_or_else(|| unreadable(field))?))
            .map_err(at_line)?;
        let fields = || dialect.separator.fields(line);
        let mut labels = fields()
            .take(dialect.skipped - usize::from(is_indexed))
            .chain((dialect.end < usize::MAX).then(|| fields().skip(dialect.end)).into_iter().flatten());
        if let Some(label) = labels.find(|label| is_number(label)) {
            return Err(at_line(format!(
                "{} is in a column that otherwise holds labels; remove that column, or fill it",
                quoted(label)
            )));
        }
        fields().take(dialect.skipped).filter(|label| !label.is_empty()).for_each(|label| sink.skip_label(label));
        let length = sink.count - before;
        (height, width) = (height + 1, if height == 0 { length } else { width });
        // A list that is wrapped at so many numbers to a line may end with fewer.
        let is_wrapped = length > 0
            && length < width
            && (separator == Separator::Spaces
                || line.trim_end().ends_with(',')
                || header.is_none() && count == Some(sink.count));
        if let Some((number, length)) = short_row.or((length != width && !is_wrapped).then_some((number, length))) {
            return Err(format!("line {number}: it has {length} values, but the rows above have {width}"));
        }
        short_row = is_wrapped.then_some((number, length));
    }
    if let Some((_, title)) = all.clone().next().filter(|_| titles > 0 && sink.count > 0) {
        sink.notes.push(format!(
            "Skipped {titles} line{} above the numbers, from {}.",
            if titles == 1 { "" } else { "s" },
            quoted(title)
        ));
    }
    sink.notes.extend(has_labels.then(|| "Skipped the columns of words beside the numbers.".into()));
    match all.clone().next() {
        Some((_, first)) if sink.count == 0 => Err(format!("it holds no numbers, and starts with {}", quoted(first))),
        _ => Ok(if height == 1 || width == 1 || short_row.is_some() { vec![sink.count] } else { vec![height, width] }),
    }
}
