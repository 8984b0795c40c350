//! Reading rows of numbers: one on each line, or with commas, semicolons, tabs, bars or spaces between them.

use super::layout::{ColumnKind, Layout};
use super::line::{Line, Separator, is_empty_row, is_number, not_a_number, numbered_lines, quoted};
use super::number::Number;
use super::sink::{Hints, Sink};
use super::uncompared::{Location, Margins};
use lastbit_error::{Error, Result};

/// Reads a table into `sink`, and gives its shape. A single row or column has one dimension.
pub(super) fn parse(text: &str, hints: &Hints, sink: &mut Sink) -> Result<Vec<usize>> {
    let layout = Layout::sniff(text, hints)?;
    let mut reader = TableReader::new(&layout, hints, sink);
    for (number, line) in numbered_lines(text.strip_suffix('\n').unwrap_or(text)) {
        reader.read_line(number, line)?;
    }
    let shape = reader.finish()?;
    match numbered_lines(text).find_map(|(_, line)| Line::classify(line, layout.separator).cells()) {
        Some(first) if sink.count() == 0 || !layout.has_rows => {
            Err(Error::input(format!("it holds no numbers, and starts with {}", quoted(first))))
        }
        _ => Ok(shape),
    }
}

fn at_line(number: usize) -> impl Fn(Error) -> Error {
    move |cause| cause.about(format!("line {number}"))
}

/// A row with fewer numbers than those above it.
#[derive(Clone, Copy)]
struct ShortRow {
    line: usize,
    length: usize,
}

struct TableReader<'a> {
    layout: &'a Layout,
    hints: &'a Hints<'a>,
    sink: &'a mut Sink,
    empty_columns: Margins,
    /// The columns in the order in which they are read, unless that is from left to right.
    reordered_columns: Option<Vec<usize>>,
    /// How many rows have been read.
    height: usize,
    /// How many numbers the first row had.
    width: usize,
    /// The latest row, if it was short. That is allowed only at the end of a flat list wrapped over several lines.
    short_row: Option<ShortRow>,
    /// The line number and name of a first row such as `C = 1 2`. The name is taken as the table's title, unless a
    /// later row has a name too.
    first_row_name: Option<(usize, &'a str)>,
    /// The blank lines since the latest row. They are counted only in a single column, where they may be empty cells.
    pending_blanks: usize,
    /// The blank lines between the titles and the first row, likewise.
    leading_blanks: usize,
}

impl<'a> TableReader<'a> {
    fn new(layout: &'a Layout, hints: &'a Hints<'a>, sink: &'a mut Sink) -> TableReader<'a> {
        let reordered_columns = hints.column_order.map(|order| {
            let index = layout.columns.iter().position(|&kind| kind == ColumnKind::Index);
            index.into_iter().chain(layout.named_columns(Some(order))).collect()
        });
        TableReader {
            layout,
            hints,
            sink,
            empty_columns: layout.empty_columns(),
            reordered_columns,
            height: 0,
            width: 0,
            short_row: None,
            first_row_name: None,
            pending_blanks: 0,
            leading_blanks: 0,
        }
    }

    fn is_one_column(&self) -> bool {
        self.layout.columns.len() == 1
    }

    fn read_line(&mut self, number: usize, line: &'a str) -> Result<()> {
        let layout = self.layout;
        let order = self.hints.column_order;
        let is_one_column = self.is_one_column();
        let uncompared = &mut self.sink.uncompared;
        match Line::classify(line, layout.separator) {
            Line::Blank => self.pending_blanks += usize::from(is_one_column && number > layout.last_title),
            // Among the rows, `--` or `--,--` may stand for missing values.
            Line::Rule(rule)
                if self.height > 0 && !rule.contains('`') && (is_one_column || rule.contains([',', ';'])) =>
            {
                uncompared.add_words(number, Location::AboveRow(self.height), rule.trim())?;
            }
            Line::Rule(_) => {}
            Line::Comment(comment) if self.height > 0 => {
                uncompared.add_words(number, Location::AboveRow(self.height), comment)?;
            }
            Line::Comment(title) => {
                let names = if is_one_column { Vec::new() } else { layout.column_names(title, order) };
                uncompared.add_title(number, title, names)?;
            }
            Line::Cells { text: title, comment } if number <= layout.last_title => {
                let only_numbers_columns = layout.last_title_numbers_columns && number == layout.last_title;
                if !is_empty_row(title) && !only_numbers_columns {
                    uncompared.add_title(number, title, layout.column_names(title, order))?;
                }
                if let Some(comment) = comment {
                    uncompared.add_title(number, comment, Vec::new())?;
                }
            }
            Line::Cells { text, comment } => self.read_row(number, text, comment)?,
        }
        Ok(())
    }

    fn read_row(&mut self, number: usize, line: &'a str, comment: Option<&str>) -> Result<()> {
        self.take_blank_lines(number)?;
        let (name, row) = self.layout.split_row_name(line);
        if let Some(name) = name {
            self.take_row_name(number, name)?;
        }
        if is_empty_row(row) && !row.contains('"') {
            self.sink.uncompared.add_empty_row(number);
        }
        let count_before = self.sink.count();
        self.read_cells(number, row).map_err(at_line(number))?;
        if let Some(comment) = comment {
            self.sink.uncompared.add_words(number, Location::AfterRow(self.height), comment.trim())?;
        }
        let length = self.sink.count() - count_before;
        if self.height == 0 {
            self.width = length;
        }
        self.height += 1;
        self.check_length(number, row, length)
    }

    /// Accounts for the blank lines just before the row on line `number`. They become NaNs if the hints ask for that.
    /// Otherwise they are recorded, to be checked against the other side's.
    fn take_blank_lines(&mut self, number: usize) -> Result<()> {
        let blanks = std::mem::take(&mut self.pending_blanks);
        if blanks == 0 {
            return Ok(());
        }
        if self.hints.reads_blanks_as_nan {
            (0..blanks).try_for_each(|_| self.sink.push(Number::NAN)).map_err(at_line(number))?;
            self.height += blanks;
            self.width = 1;
        } else if self.height == 0 {
            self.leading_blanks = blanks;
        } else {
            for line in (number - blanks..number).rev() {
                self.sink.uncompared.add_words(line, Location::AboveRow(self.height), "")?;
            }
        }
        Ok(())
    }

    fn take_row_name(&mut self, number: usize, name: &'a str) -> Result<()> {
        if self.height == 0 {
            self.first_row_name = Some((number, name));
            return Ok(());
        }
        if let Some((first_number, first_name)) = self.first_row_name.take() {
            self.sink.uncompared.add_row_label(first_number, 0, first_name.trim())?;
        }
        self.sink.uncompared.add_row_label(number, self.height, name.trim())
    }

    fn read_cells(&mut self, number: usize, row: &str) -> Result<()> {
        let Layout { separator, ref columns, .. } = *self.layout;
        if let Some(reordered) = &self.reordered_columns {
            let cells: Vec<&str> = separator.cells(row).collect();
            let is_unnamed = |&column: &usize| columns.get(column).is_none_or(|&kind| kind == ColumnKind::Margin);
            let order = reordered.iter().copied().chain((0..cells.len()).filter(is_unnamed));
            let cells = order.filter_map(|column| Some((column, *cells.get(column)?)));
            return push_cells(self.layout, cells, number, self.height, self.sink);
        }
        // Where every row has a trailing separator, as `1,2,3,` does, the short row `4,` holds one value, not 4 and
        // NaN.
        let is_short = self.empty_columns.after > 0 && separator.cells(row).count() < columns.len();
        let row = match separator {
            Separator::Char(end) if is_short => row.trim_end_matches(' ').strip_suffix(end).unwrap_or(row),
            _ => row,
        };
        push_cells(self.layout, separator.cells(row).enumerate(), number, self.height, self.sink)
    }

    /// Every row must be as long as the first, except the last one of a wrapped list.
    fn check_length(&mut self, number: usize, row: &str, length: usize) -> Result<()> {
        // A short row is believed to end a wrapped list if spaces separate the numbers, if it ends with a comma, or if
        // there are no titles and it completes the expected count.
        let may_end_wrapped_list = (1..self.width).contains(&length)
            && (self.layout.separator == Separator::Spaces
                || row.trim_end().ends_with(',')
                || (self.layout.last_title == 0 && self.hints.count == Some(self.sink.count())));
        let this_row = ShortRow { line: number, length };
        let is_ragged = length != self.width && !may_end_wrapped_list;
        // Either this row is ragged, or an earlier short row has turned out not to be the last. Report the earlier.
        if let Some(ShortRow { line, length }) = self.short_row.or(is_ragged.then_some(this_row)) {
            let empty_rows = self.sink.uncompared.found.describe_empty_rows();
            let hint = empty_rows.map(|rows| format!("; the text has {rows}")).unwrap_or_default();
            let cause = format!("it has {length} values, but the rows above have {}{hint}", self.width);
            return Err(at_line(line)(Error::input(cause)));
        }
        self.short_row = may_end_wrapped_list.then_some(this_row);
        Ok(())
    }

    /// Records what could be known only after the last row, and gives the shape.
    fn finish(self) -> Result<Vec<usize>> {
        let is_delimited = self.layout.separator != Separator::Spaces || self.is_one_column();
        let sink = self.sink;
        if let Some((number, name)) = self.first_row_name {
            sink.uncompared.add_title(number, name, Vec::new())?;
        }
        // Blank lines at the end become NaNs, but only as many as the expected count calls for.
        if let Some(count) = self.hints.count.filter(|_| self.hints.reads_blanks_as_nan) {
            let lacking = count.saturating_sub(sink.count());
            (0..self.pending_blanks.min(lacking)).try_for_each(|_| sink.push(Number::NAN))?;
        }
        let found = &mut sink.uncompared.found;
        found.is_delimited = is_delimited;
        found.width = self.short_row.is_none().then_some(self.width);
        found.empty_columns = self.empty_columns;
        found.blank_lines = Margins { before: self.leading_blanks, after: self.pending_blanks };
        let is_list = self.height == 1 || self.width == 1 || self.short_row.is_some();
        Ok(if is_list { vec![sink.count()] } else { vec![self.height, self.width] })
    }
}

/// Gives `sink` the cells of row number `row`, which is on line `line`. Each cell comes with its column.
fn push_cells<'a>(
    layout: &Layout,
    cells: impl Iterator<Item = (usize, &'a str)>,
    line: usize,
    row: usize,
    sink: &mut Sink,
) -> Result<()> {
    let count_before = sink.count();
    // How many cells of words have come so far.
    let mut word_column = 0;
    for (column, cell) in cells {
        match layout.kind_of(column) {
            ColumnKind::Index => sink.uncompared.add_index(line, row, cell)?,
            ColumnKind::Margin | ColumnKind::Words if is_number(cell) => {
                return Err(Error::input(format!(
                    "{} is in a column that otherwise holds no numbers; remove that column, or fill it",
                    quoted(cell)
                )));
            }
            ColumnKind::Margin if cell.is_empty() => {}
            ColumnKind::Words if cell.is_empty() => word_column += 1,
            ColumnKind::Margin | ColumnKind::Words => {
                if word_column == 0 && sink.count() == count_before {
                    sink.uncompared.add_row_label(line, row, cell)?;
                } else {
                    sink.uncompared.add_words(line, Location::Cell { row, word_column }, cell)?;
                }
                word_column += 1;
            }
            ColumnKind::Numbers | ColumnKind::Unreadable if cell.is_empty() => sink.push(Number::NAN)?,
            ColumnKind::Numbers | ColumnKind::Unreadable => {
                sink.push(Number::read(cell, layout.decimal_mark).ok_or_else(|| unreadable_number(cell))?)?;
            }
        }
    }
    Ok(())
}

fn unreadable_number(cell: &str) -> Error {
    if !is_number(cell) {
        return not_a_number(cell);
    }
    Error::input(format!("{} has another decimal mark than the numbers above it; use one throughout", quoted(cell)))
}
