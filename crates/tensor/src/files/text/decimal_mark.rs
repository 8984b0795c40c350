//! Whether a table's numbers have decimal points or decimal commas.

use super::line::{Separator, quoted};
use super::number::{Number, is_grouped};
use lastbit_error::{Error, Result, message};

/// The decimal mark that a field proves, if it proves one. `1,234` does not, since its comma may separate thousands.
fn proved_mark(field: &str) -> Option<char> {
    let last_mark = field.chars().rfind(|c| ['.', ','].contains(c))?;
    if is_grouped(field, |c| c == last_mark) {
        // A mark that appears twice separates thousands, so the decimal mark is the other one.
        (field.matches(last_mark).count() > 1).then_some(if last_mark == '.' { ',' } else { '.' })
    } else {
        Number::read(field, last_mark).map(|_| last_mark)
    }
}

/// The decimal mark of a table with these fields.
pub(super) fn decimal_mark<'a>(
    separator: Separator,
    mut fields: impl Iterator<Item = &'a str> + Clone,
) -> Result<char> {
    if let Some(mark) = fields.clone().find_map(proved_mark) {
        return Ok(mark);
    }
    match fields.find(|field| field.contains(',')) {
        None => Ok('.'),
        // Spreadsheets use semicolons between cells in the locales that have a decimal comma.
        Some(_) if separator == Separator::Char(';') => Ok(','),
        Some(field) => Err(Error::input(format!(
            "{} may have a decimal comma or one between thousands; save it with decimal points",
            quoted(field)
        ))),
    }
}

/// Whether a row such as `-0,5`, `1,05` or `1.234,5` cannot be two whole numbers, as a program would write them.
fn cannot_be_two_integers(row: &str) -> bool {
    let is_no_integer = |digits: &str| (digits.len() > 1 && digits.starts_with('0')) || digits.contains(['e', 'E']);
    row.starts_with("-0,") || row.contains('.') || row.split_once(',').is_none_or(|(_, after)| is_no_integer(after))
}

/// Whether rows such as `1,5` are each one number with a decimal comma, and not two whole numbers.
///
/// The sampled `rows` decide if they can. Otherwise the `expected` number of values decides, or else a header with two
/// names. If nothing does, it is an error.
pub(super) fn is_one_column_with_decimal_commas<'a>(
    rows: impl Iterator<Item = &'a str> + Clone,
    header: Option<&str>,
    count_all_rows: impl Fn() -> usize,
    expected: Option<usize>,
) -> Result<bool> {
    let mut rows = rows.map(str::trim);
    let example = quoted(rows.clone().next().unwrap_or_default());
    let may_be_one_number = |row: &str| !row.contains([' ', '"']) && Number::read(row, ',').is_some();
    // If every row has a point, as in `1.234,5`, two numbers are likelier than a separator of thousands.
    if !rows.clone().all(may_be_one_number) || rows.clone().all(|row| row.contains('.') || row.ends_with(',')) {
        return Ok(false);
    }
    if rows.any(cannot_be_two_integers) {
        Ok(true)
    } else if let Some(expected) = expected {
        Ok(expected == count_all_rows())
    } else if header.is_some_and(|header| Separator::Char(',').fields(header).count() == 2) {
        Ok(false)
    } else {
        Err(Error::input(message!("{} may be one number with a decimal comma, or two; give the <shape>", example)))
    }
}
