//! Working out a table's layout before it is read: where its titles end, and what each column holds.

use super::decimal_mark::{decimal_mark, is_one_column_with_decimal_commas};
use super::dialect::{Dialect, SNIFFED_ROWS};
use super::line::{Line, SNIFFED_FIELDS, Separator, is_number, is_words, numbered_lines};
use super::sink::Hints;
use super::uncompared::{MAX_TITLES, Margins};
use lastbit_error::Result;

/// What a column holds. If its cells are of several kinds, the one declared last here wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ColumnKind {
    /// Empty, unnamed, and to the left or the right of all the others.
    Margin,
    /// Neither words nor numbers, such as `NA`. The column is read as numbers, so that the error names the bad cell.
    Unreadable,
    Words,
    Numbers,
    /// A data frame's row numbers.
    Index,
}

/// How a table is to be read.
pub(super) struct Layout {
    pub separator: Separator,
    pub decimal_mark: char,
    /// As [`Dialect::has_rows`].
    pub has_rows: bool,
    pub columns: Vec<ColumnKind>,
    /// The line number of the last title or header, or 0.
    pub last_title: usize,
    /// Whether the last title is just the column numbers `0 1 2`, as a data frame writes them.
    pub last_title_numbers_columns: bool,
    /// A row may start with a name, as in `C = 1 2` above `3 4`, if exactly this many numbers follow the name. `None`
    /// if this table's rows cannot have such names.
    named_row_width: Option<usize>,
}

/// The name before a row, if it has one, and the row itself.
fn split_row_name(line: &str, separator: Separator, width: Option<usize>) -> (Option<&str>, &str) {
    let is_row = |rest: &str| Some(separator.fields(rest).count()) == width && separator.fields(rest).all(is_number);
    let named = line.rsplit_once([':', '=']).filter(|(_, rest)| is_row(rest));
    named.map_or((None, line), |(name, row)| (Some(name), row))
}

/// The lines above a table's rows.
struct Heading<'a> {
    /// How many titles there are, not counting blank lines, rules and comments.
    len: usize,
    /// The line number of the last title, or 0.
    last_line: usize,
    /// The text of the last title, which may name the columns.
    header: Option<&'a str>,
    numbers_columns: bool,
    /// Whether the rows below it start with a data frame's index.
    has_index: bool,
}

impl<'a> Heading<'a> {
    /// `lines` are the titles and the rows, with their line numbers.
    fn find(lines: impl Iterator<Item = (usize, &'a str)> + Clone, dialect: &Dialect) -> Heading<'a> {
        let mut titles: Vec<(usize, &str)> =
            lines.clone().take(MAX_TITLES).take_while(|(_, line)| dialect.may_be_title(line)).collect();
        let nth_line = |nth: usize| lines.clone().nth(nth).map(|(_, line)| line);
        let first_field = |nth: usize| nth_line(nth).and_then(|line| dialect.number_fields(line).next());
        let starts_with_row_number = |nth: usize| first_field(nth).is_some_and(|field| field.parse::<u64>().is_ok());

        // A data frame with unnamed columns has the header `0 1 2`, which looks like a row. The corner cell, above the
        // index, is empty in a CSV file (`,0,1,2`), and is left out when the frame is printed. `counts_columns` tests
        // whether the line after the titles is such a header, with one corner cell or none.
        let next = titles.len();
        let counts_columns = |corner_cells: usize| {
            nth_line(next).is_some_and(|line| {
                let row_width = dialect.number_fields(nth_line(next + 1).unwrap_or("")).count();
                let fields = dialect.number_fields(line);
                fields.clone().count() + 1 == row_width + corner_cells
                    && fields.skip(corner_cells).zip(0..).all(|(field, column)| field.parse() == Ok(column))
            })
        };
        let is_printed_frame =
            dialect.separator == Separator::Spaces && counts_columns(0) && first_field(next + 1) == Some("0");
        let numbers_columns = is_printed_frame
            || (first_field(next) == Some("") && counts_columns(1) && starts_with_row_number(next + 1));
        if numbers_columns {
            titles.extend(lines.clone().nth(next));
        }
        // Lines such as `,,` pass for titles, but those after the last real title are rows of missing values.
        while titles.pop_if(|(_, line)| dialect.is_row_of_missing_numbers(line)).is_some() {}

        let header = titles.last().map(|&(_, line)| line);
        let has_empty_corner = header.is_some_and(|header| dialect.number_fields(header).next() == Some(""));
        Heading {
            len: titles.len(),
            last_line: titles.last().map_or(0, |&(number, _)| number),
            header,
            numbers_columns,
            has_index: is_printed_frame || (has_empty_corner && starts_with_row_number(titles.len())),
        }
    }
}

/// What each column holds in these rows. For now every empty column is a [`ColumnKind::Margin`], even an inner one.
fn column_kinds<'a>(rows: impl Iterator<Item = &'a str>, separator: Separator) -> Vec<ColumnKind> {
    let mut columns = Vec::new();
    for (column, cell) in rows.flat_map(|row| separator.cells(row).enumerate()) {
        if column == columns.len() {
            columns.push(ColumnKind::Margin);
        }
        if columns[column] < ColumnKind::Numbers && !cell.is_empty() {
            let kind = if is_number(cell) {
                ColumnKind::Numbers
            } else if is_words(cell) {
                ColumnKind::Words
            } else {
                ColumnKind::Unreadable
            };
            columns[column] = columns[column].max(kind);
        }
    }
    columns
}

/// The columns between the margins: from the first to the last that has a non-empty cell, or a name in the header.
/// Names count only if the header is as wide as the table.
fn used_columns(columns: &[ColumnKind], header_cells: &[&str]) -> std::ops::Range<usize> {
    let is_named = |column: usize| header_cells.len() >= columns.len() && !header_cells[column].is_empty();
    let is_used = |&column: &usize| columns[column] != ColumnKind::Margin || is_named(column);
    let first = (0..columns.len()).find(is_used);
    let last = (0..columns.len()).rfind(is_used);
    first.zip(last).map_or(0..0, |(first, last)| first..last + 1)
}

impl Layout {
    pub fn sniff(text: &str, hints: &Hints) -> Result<Layout> {
        let lines_of_cells = |separator: Separator| {
            numbered_lines(text)
                .filter_map(move |(number, line)| Some((number, Line::classify(line, separator).cells()?)))
        };
        let dialect = Dialect::sniff(lines_of_cells(Separator::Spaces).map(|(_, line)| line));
        let named_row_width = (!dialect.has_labels() && dialect.width > 1).then_some(dialect.width);
        let lines = lines_of_cells(dialect.separator).map(|(number, line)| {
            let (_, row) = split_row_name(line, dialect.separator, named_row_width);
            (number, row)
        });
        let heading = Heading::find(lines.clone(), &dialect);
        let rows = lines.skip(heading.len).map(|(_, line)| line);
        let sample = rows.clone().take(SNIFFED_ROWS);

        // In a single column, `""` is a missing value, which says nothing about the commas.
        let written_rows = sample.clone().filter(|row| row.trim() != "\"\"");
        let commas_are_decimal = dialect.separator == Separator::Char(',')
            && !dialect.has_labels()
            && !heading.has_index
            && is_one_column_with_decimal_commas(written_rows, heading.header, || rows.clone().count(), hints.count)?;
        let separator = if commas_are_decimal { Separator::Spaces } else { dialect.separator };
        let fields = sample.clone().flat_map(|row| dialect.number_fields(row).take(SNIFFED_FIELDS));
        let decimal_mark = if commas_are_decimal { ',' } else { decimal_mark(separator, fields)? };

        let mut columns = column_kinds(sample, separator);
        let header_cells: Vec<&str> = heading.header.into_iter().flat_map(|header| separator.cells(header)).collect();
        let used = used_columns(&columns, &header_cells);
        for (column, kind) in columns.iter_mut().enumerate() {
            let holds_nans = *kind == ColumnKind::Margin && (hints.reads_blanks_as_nan || used.contains(&column));
            if heading.has_index && column == dialect.first_number_column() {
                *kind = ColumnKind::Index;
            } else if *kind == ColumnKind::Unreadable || holds_nans {
                *kind = ColumnKind::Numbers;
            }
        }
        Ok(Layout {
            separator,
            decimal_mark,
            has_rows: dialect.has_rows,
            columns,
            last_title: heading.last_line,
            last_title_numbers_columns: heading.numbers_columns,
            named_row_width,
        })
    }

    /// The name before a row, as in `C = 1 2`, if it has one, and the row itself.
    pub fn split_row_name<'a>(&self, line: &'a str) -> (Option<&'a str>, &'a str) {
        split_row_name(line, self.separator, self.named_row_width)
    }

    /// What a column holds. Extra cells at the end of a row are treated like the last column, since a remark may have
    /// any number of words.
    pub fn kind_of(&self, column: usize) -> ColumnKind {
        self.columns.get(column).or(self.columns.last()).copied().unwrap_or(ColumnKind::Numbers)
    }

    /// How many empty columns are at the left and at the right.
    pub fn empty_columns(&self) -> Margins {
        let is_margin = |kind: &&ColumnKind| **kind == ColumnKind::Margin;
        Margins {
            before: self.columns.iter().take_while(is_margin).count(),
            after: self.columns.iter().rev().take_while(is_margin).count(),
        }
    }

    /// The indexes of the columns that a header would name, which are all but the margins and the index. They go from
    /// left to right, unless `order` gives a permutation of that list.
    pub fn named_columns(&self, order: Option<&[usize]>) -> Vec<usize> {
        let is_named = |&column: &usize| matches!(self.columns[column], ColumnKind::Words | ColumnKind::Numbers);
        let named: Vec<usize> = (0..self.columns.len()).filter(is_named).collect();
        match order {
            Some(order) => order.iter().filter_map(|&nth| named.get(nth).copied()).collect(),
            None => named,
        }
    }

    /// A title's cell for each of the [named columns](Self::named_columns), or nothing if its cells do not line up.
    pub fn column_names(&self, title: &str, order: Option<&[usize]>) -> Vec<String> {
        let width = self.columns.iter().rposition(|&kind| kind != ColumnKind::Margin).map_or(0, |last| last + 1);
        if width == 1 && self.separator == Separator::Spaces {
            return vec![title.trim().trim_matches('"').into()];
        }
        let mut cells: Vec<&str> = self.separator.cells(title).collect();
        // A header may lack the cell above the rows' labels.
        if cells.len() + 1 == width {
            cells.insert(0, "");
        }
        if cells.len() < width || self.separator.fields(title).count() > width {
            return Vec::new();
        }
        self.named_columns(order).into_iter().map(|column| cells[column].into()).collect()
    }
}
