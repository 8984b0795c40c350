//! Whether a table's numbers have decimal points or decimal commas.

use super::dialect::Separator;
use super::number::{Number, is_grouped};
use super::quoted;
use lastbit_error::{Error, Result};

/// The decimal mark that a field proves, if it does. `1,234` could be either.
fn proved_mark(field: &str) -> Option<char> {
    let at = field.rfind(['.', ','])?;
    let (mark, other) = if field[at..].starts_with('.') { ('.', ',') } else { (',', '.') };
    match is_grouped(field, |c| c == mark) {
        true => (field.matches(mark).count() > 1).then_some(other),
        false => Number::read(field, mark).map(|_| mark),
    }
}

pub(super) fn decimal_mark<'a>(
    separator: Separator,
    mut fields: impl Iterator<Item = &'a str> + Clone,
) -> Result<char> {
    match (fields.clone().find_map(proved_mark), fields.find(|field| field.contains(','))) {
        (Some(mark), _) => Ok(mark),
        (None, None) => Ok('.'),
        (None, Some(_)) if separator == Separator::Char(';') => Ok(','),
        (None, Some(field)) => Err(Error::input(format!(
            "{} may have a decimal comma or one between thousands; save it with decimal points",
            quoted(field)
        ))),
    }
}

/// Whether rows such as `1,5` are each one number with a decimal comma, and not two whole numbers.
pub(super) fn has_decimal_commas<'a>(
    rows: impl Iterator<Item = &'a str> + Clone,
    header: Option<&str>,
    total: impl Fn() -> usize,
    count: Option<usize>,
) -> Result<bool> {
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
        _ => Err(Error::input(format!("{example} may be one number with a decimal comma, or two; give the --shape"))),
    }
}
