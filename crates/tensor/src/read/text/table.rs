//! Rows of numbers: one on each line, or with commas, semicolons, tabs, bars or spaces between.

use super::decimal_mark::{decimal_mark, has_decimal_commas};
use super::dialect::{Dialect, Line, SNIFFED_FIELDS, SNIFFED_ROWS, Separator, is_empty_row, is_number, is_words};
use super::number::Number;
use super::uncompared::{MAX_TITLES, Spot};
use super::{Reading, Sink, lines, not_a_number, quoted};
use lastbit_error::{Error, Result};

/// What a column holds. One with cells of two kinds is of the later kind.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Column {
    /// Empty, unnamed, and outside the others.
    Margin,
    /// Neither words nor numbers, such as `NA`. It is read as numbers, for the error that this gives.
    Unreadable,
    Words,
    Numbers,
    /// A data frame's row numbers.
    Index,
}

/// How each row is read.
struct Layout {
    separator: Separator,
    mark: char,
    /// Whether any row has a number, or all are empty.
    has_rows: bool,
    columns: Vec<Column>,
    /// The number of the last line of the titles and headers, or 0.
    last_title: usize,
    /// Whether that line only numbers the columns, as a data frame does.
    numbers_columns: bool,
    /// How many numbers must follow a name, as in `C = 1 2` above `3 4`, for the line to be a row.
    named_width: Option<usize>,
}

/// The name before a row, if it has one, and the row.
fn split_name(line: &str, separator: Separator, width: Option<usize>) -> (Option<&str>, &str) {
    let is_row = |rest: &str| Some(separator.fields(rest).count()) == width && separator.fields(rest).all(is_number);
    let named = line.rsplit_once([':', '=']).filter(|(_, rest)| is_row(rest));
    named.map_or((None, line), |(name, rest)| (Some(name), rest))
}

fn columns<'a>(rows: impl Iterator<Item = &'a str>, separator: Separator) -> Vec<Column> {
    let mut columns = Vec::new();
    for (place, cell) in rows.flat_map(|row| separator.cells(row).enumerate()) {
        if place == columns.len() {
            columns.push(Column::Margin);
        }
        if columns[place] < Column::Numbers && !cell.is_empty() {
            let other = if is_words(cell) { Column::Words } else { Column::Unreadable };
            let own = if is_number(cell) { Column::Numbers } else { other };
            columns[place] = if own > columns[place] { own } else { columns[place] };
        }
    }
    columns
}

impl Layout {
    fn of(text: &str, reading: &Reading) -> Result<Layout> {
        let filled = |separator: Separator| {
            lines(text).filter_map(move |(number, line)| Some((number, Line::of(line, separator).cells()?)))
        };
        let dialect = Dialect::of(filled(Separator::Spaces).map(|(_, line)| line));
        let separator = dialect.separator;
        let named_width = (!dialect.has_labels() && dialect.width > 1).then_some(dialect.width);
        let all = filled(separator).map(move |(number, line)| (number, split_name(line, separator, named_width).1));

        let mut above: Vec<(usize, &str)> =
            all.clone().take(MAX_TITLES).take_while(|(_, line)| dialect.may_be_title(line)).collect();
        let row = |row: usize| all.clone().nth(row).map(|(_, line)| line);
        let first_field = |place: usize| row(place).and_then(|line| dialect.data(line).next());
        let is_row_number = |place: usize| first_field(place).is_some_and(|field| field.parse::<u64>().is_ok());
        // A data frame leaves the cell above its index empty, or prints none, and may number its columns too.
        let counts_up = |skipped: usize| {
            row(above.len()).is_some_and(|line| {
                dialect.data(line).count() + 1 == dialect.data(row(above.len() + 1).unwrap_or("")).count() + skipped
                    && dialect.data(line).skip(skipped).zip(0..).all(|(field, column)| field.parse() == Ok(column))
            })
        };
        let is_printed_frame =
            separator == Separator::Spaces && counts_up(0) && first_field(above.len() + 1) == Some("0");
        let numbers_columns = is_printed_frame
            || (first_field(above.len()) == Some("") && counts_up(1) && is_row_number(above.len() + 1));
        above.extend(all.clone().nth(above.len()).filter(|_| numbers_columns));
        while above.pop_if(|(_, line)| dialect.has_only_empty_numbers(line)).is_some() {}
        let (last_title, header) = above.last().map_or((0, None), |&(number, line)| (number, Some(line)));
        let is_indexed = is_printed_frame
            || header.is_some_and(|header| dialect.data(header).next() == Some("")) && is_row_number(above.len());

        let rows = all.clone().skip(above.len()).map(|(_, line)| line);
        let sniffed = rows.clone().take(SNIFFED_ROWS);
        let written = sniffed.clone().filter(|row| row.trim() != "\"\"");
        let is_one_column = separator == Separator::Char(',')
            && !dialect.has_labels()
            && !is_indexed
            && has_decimal_commas(written, header, || rows.clone().count(), reading.count)?;
        let (separator, mark) = match is_one_column {
            true => (Separator::Spaces, ','),
            false => {
                let fields = sniffed.clone().flat_map(|line| dialect.data(line).take(SNIFFED_FIELDS));
                (separator, decimal_mark(separator, fields)?)
            }
        };

        let mut columns = columns(sniffed, separator);
        let names = || header.into_iter().flat_map(|header| separator.cells(header));
        let named = names().enumerate().filter(|(_, name)| !name.is_empty()).map(|(place, _)| place);
        let used = (0..columns.len()).filter(|&place| columns[place] != Column::Margin);
        let used = used.chain(named.filter(|&place| place < columns.len() && names().count() >= columns.len()));
        let (first, end) = used.fold((usize::MAX, 0), |(first, end), place| (first.min(place), end.max(place + 1)));
        for (place, column) in columns.iter_mut().enumerate() {
            let is_inside = reading.keeps_empties || (first..end).contains(&place);
            if is_indexed && place == dialect.first_column() {
                *column = Column::Index;
            } else if *column == Column::Unreadable || (*column == Column::Margin && is_inside) {
                *column = Column::Numbers;
            }
        }
        Ok(Layout { separator, mark, has_rows: dialect.has_rows, columns, last_title, numbers_columns, named_width })
    }

    /// A row may run on past the columns that were sniffed, as remarks do.
    fn column(&self, place: usize) -> Column {
        self.columns.get(place).or(self.columns.last()).copied().unwrap_or(Column::Numbers)
    }

    /// The places of the columns that a header names, in the order in which they are read.
    fn places(&self, order: Option<&[usize]>) -> Vec<usize> {
        let is_named = |&place: &usize| matches!(self.columns[place], Column::Words | Column::Numbers);
        let places: Vec<usize> = (0..self.columns.len()).filter(is_named).collect();
        order.map(|order| order.iter().filter_map(|&own| places.get(own).copied()).collect()).unwrap_or(places)
    }

    /// A title's cell for each column, if it has that many. A header may lack the cell above the rows' labels.
    fn names(&self, line: &str, order: Option<&[usize]>) -> Vec<String> {
        let mut cells: Vec<&str> = self.separator.cells(line).collect();
        let width = self.columns.iter().rposition(|&column| column != Column::Margin).map_or(0, |last| last + 1);
        if cells.len() + 1 == width {
            cells.insert(0, "");
        }
        if width == 1 && self.separator == Separator::Spaces {
            return vec![line.trim().trim_matches('"').into()];
        }
        let is_full = self.separator.fields(line).count() <= width && cells.len() >= width;
        if is_full { self.places(order).into_iter().map(|place| cells[place].into()).collect() } else { Vec::new() }
    }

    fn read_row<'a>(
        &self,
        cells: impl Iterator<Item = (usize, &'a str)>,
        (line, row): (usize, usize),
        sink: &mut Sink,
    ) -> Result<()> {
        let (mut words, start) = (0, sink.count);
        for (place, cell) in cells {
            match self.column(place) {
                Column::Index => sink.uncompared.index(line, row, cell)?,
                Column::Margin | Column::Words if is_number(cell) => {
                    return Err(Error::input(format!(
                        "{} is in a column that otherwise holds no numbers; remove that column, or fill it",
                        quoted(cell)
                    )));
                }
                Column::Margin | Column::Words if cell.is_empty() => {
                    words += usize::from(self.column(place) == Column::Words)
                }
                Column::Margin | Column::Words => {
                    match words == 0 && sink.count == start {
                        true => sink.uncompared.label(line, row, cell)?,
                        false => sink.uncompared.cell(line, Spot::Cell { row, column: words }, cell)?,
                    }
                    words += 1;
                }
                _ if cell.is_empty() => sink.push(Number::NAN)?,
                _ => sink.push(Number::read(cell, self.mark).ok_or_else(|| Error::input(unreadable(cell)))?)?,
            }
        }
        Ok(())
    }
}

fn unreadable(field: &str) -> String {
    match is_number(field) {
        true => format!("{} has another decimal mark than the numbers above it; use one throughout", quoted(field)),
        false => not_a_number(field),
    }
}

/// Gives the shape: that of the table, or one dimension for a single row or column.
pub(super) fn parse(text: &str, reading: &Reading, sink: &mut Sink) -> Result<Vec<usize>> {
    let layout = Layout::of(text, reading)?;
    let Layout { separator, ref columns, last_title, named_width, .. } = layout;
    let is_margin = |column: &&Column| **column == Column::Margin;
    let sides = [columns.iter().take_while(is_margin).count(), columns.iter().rev().take_while(is_margin).count()];
    let is_one_column = columns.len() == 1;
    let reordered = reading.order.map(|order| {
        let index = columns.iter().position(|&column| column == Column::Index);
        index.into_iter().chain(layout.places(Some(order))).collect::<Vec<_>>()
    });
    sink.uncompared.found.is_delimited = separator != Separator::Spaces || is_one_column;

    let (mut height, mut width, mut short_row, mut first_name) = (0, 0, None, None);
    // In a single column, a blank line may be an empty cell.
    let (mut blanks, mut top) = (0, 0);
    for (number, line) in lines(text.strip_suffix('\n').unwrap_or(text)) {
        let at_line = |cause: Error| cause.about(format!("line {number}"));
        let (line, comment) = match Line::of(line, separator) {
            Line::Blank => {
                blanks += usize::from(is_one_column && number > last_title);
                continue;
            }
            Line::Rule(rule) if height > 0 && !rule.contains('`') && (is_one_column || rule.contains([',', ';'])) => {
                sink.uncompared.cell(number, Spot::Before(height), rule.trim())?;
                continue;
            }
            Line::Rule(_) => continue,
            Line::Comment(comment) if height > 0 => {
                sink.uncompared.cell(number, Spot::Before(height), comment)?;
                continue;
            }
            Line::Comment(title) => {
                let names = if is_one_column { Vec::new() } else { layout.names(title, reading.order) };
                sink.uncompared.title(number, title, names)?;
                continue;
            }
            Line::Cells(title, comment) if number <= last_title => {
                if !(is_empty_row(title) || layout.numbers_columns && number == last_title) {
                    sink.uncompared.title(number, title, layout.names(title, reading.order))?;
                }
                comment.map(|comment| sink.uncompared.title(number, comment, Vec::new())).transpose()?;
                continue;
            }
            Line::Cells(line, comment) => (line, comment),
        };
        match std::mem::take(&mut blanks) {
            0 => {}
            blanks if reading.keeps_empties => {
                (0..blanks).try_for_each(|_| sink.push(Number::NAN)).map_err(at_line)?;
                (height, width) = (height + blanks, 1);
            }
            blanks if height == 0 => top = blanks,
            blanks => {
                (1..=blanks).try_for_each(|back| sink.uncompared.cell(number - back, Spot::Before(height), ""))?
            }
        }
        // A name before the first row alone is the table's title.
        let (name, line) = split_name(line, separator, named_width);
        match name {
            Some(name) if height == 0 => first_name = Some((number, name)),
            Some(name) => {
                let first = first_name.take().map(|(number, name)| (number, 0, name));
                for (number, row, name) in first.into_iter().chain([(number, height, name)]) {
                    sink.uncompared.label(number, row, name.trim())?;
                }
            }
            None => {}
        }
        if is_empty_row(line) && !line.contains('"') {
            sink.uncompared.found.empty_rows.get_or_insert((number, 0)).1 += 1;
        }
        let before = sink.count;
        if let Some(places) = &reordered {
            let cells: Vec<&str> = separator.cells(line).collect();
            let rest = (0..cells.len()).filter(|&place| place >= columns.len() || columns[place] == Column::Margin);
            let cells = places.iter().copied().chain(rest).filter_map(|place| Some((place, *cells.get(place)?)));
            layout.read_row(cells, (number, height), sink)
        } else {
            // Where a separator ends each row, the one that ends a short row starts no cell.
            let is_short = sides[1] > 0 && separator.cells(line).count() < columns.len();
            let ended = match separator {
                Separator::Char(end) if is_short => line.trim_end_matches(' ').strip_suffix(end),
                _ => None,
            };
            layout.read_row(separator.cells(ended.unwrap_or(line)).enumerate(), (number, height), sink)
        }
        .map_err(at_line)?;
        comment.map(|comment| sink.uncompared.cell(number, Spot::After(height), comment.trim())).transpose()?;

        let length = sink.count - before;
        (height, width) = (height + 1, if height == 0 { length } else { width });
        // A list that is wrapped at so many numbers to a line may end with fewer.
        let is_wrapped = length > 0
            && length < width
            && (separator == Separator::Spaces
                || line.trim_end().ends_with(',')
                || last_title == 0 && reading.count == Some(sink.count));
        if let Some((number, length)) = short_row.or((length != width && !is_wrapped).then_some((number, length))) {
            let rows =
                sink.uncompared.found.empty_rows().map(|rows| format!("; the text has {rows}")).unwrap_or_default();
            return Err(Error::input(format!(
                "line {number}: it has {length} values, but the rows above have {width}{rows}"
            )));
        }
        short_row = is_wrapped.then_some((number, length));
    }
    first_name.map(|(number, name)| sink.uncompared.title(number, name, Vec::new())).transpose()?;
    let lacking = reading.count.filter(|_| reading.keeps_empties).map_or(0, |count| count.saturating_sub(sink.count));
    (0..blanks.min(lacking)).try_for_each(|_| sink.push(Number::NAN))?;
    sink.uncompared.found.width = short_row.is_none().then_some(width);
    sink.uncompared.found.margins = [sides, [top, blanks]];
    match lines(text).find_map(|(_, line)| Line::of(line, separator).cells()) {
        Some(first) if sink.count == 0 || !layout.has_rows => {
            Err(Error::input(format!("it holds no numbers, and starts with {}", quoted(first))))
        }
        _ => Ok(if height == 1 || width == 1 || short_row.is_some() { vec![sink.count] } else { vec![height, width] }),
    }
}
