//! Reading numbers as programs print them and people save them: as a table (`table`), or in brackets (`nested`).
//!
//! Everything in a text that is not one of its numbers is kept too (`uncompared`), so that two texts that differ only
//! in a label or a status cannot pass as equal.

mod decimal_mark;
mod dialect;
mod layout;
mod line;
mod nested;
mod number;
mod sink;
mod table;
mod title;
mod uncompared;
mod vocabulary;

pub(super) use line::quoted;
pub(super) use sink::{Hints, Parsed};
pub(super) use uncompared::Uncompared;
pub(super) use vocabulary::has_data;

use super::storage::{self, MAX_SPOOLED, too_large_to_spool};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_system::decode_text;
use sink::Sink;

pub(super) fn parse(bytes: &[u8], hints: Hints) -> Result<Parsed> {
    if bytes.len() as u64 > MAX_SPOOLED {
        return Err(too_large_to_spool());
    }
    let decoded = storage::spool(decode_text(bytes))?;
    let text = str::from_utf8(&decoded).map_err(|error| Error::internal(format!("decoding gave bad text: {error}")))?;
    let mut parsed = parse_decoded(text, hints)?;
    // Too few numbers may mean that blank lines or empty edge columns were missing values. Read them as NaN, and keep
    // that reading if it gives exactly the expected count.
    if hints.count.is_some_and(|count| count > parsed.array.len())
        && parsed.uncompared.has_blanks()
        && let Ok(with_blanks) = parse_decoded(text, Hints { reads_blanks_as_nan: true, ..hints })
        && Some(with_blanks.array.len()) == hints.count
    {
        parsed = with_blanks;
    }
    parsed.uncompared.record_invalid_bytes(bytes);
    Ok(parsed)
}

fn parse_decoded(text: &str, hints: Hints) -> Result<Parsed> {
    let mut sink = Sink::new(hints.element);
    let shape =
        if nested::is_nested(text) { nested::parse(text, &mut sink)? } else { table::parse(text, &hints, &mut sink)? };
    if sink.count() == 0 {
        return Err(Error::input("it holds no numbers; check that the program that writes it succeeded"));
    }
    if sink.needs_floats() {
        return parse_decoded(text, Hints { element: Format::F64.into(), ..hints });
    }
    sink.finish(&shape)
}
