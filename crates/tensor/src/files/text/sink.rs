//! What a parser is told about a text, and where it puts what it finds.

use super::number::Number;
use super::uncompared::{Recorder, Uncompared};
use crate::files::storage::Spool;
use crate::integers::{LargeIntegers, MODULUS};
use lastbit_array::{Array, ByteOrder, Element};
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;

/// Integers of this magnitude or more are also kept exactly. Smaller ones need not be, since f64's default tolerance is
/// too tight to let two of them pass as equal.
const LARGE_INTEGER: f64 = (1 << 20) as f64;

/// What the options and the other side say about a text.
#[derive(Clone, Copy)]
pub(crate) struct Hints<'a> {
    /// The type to round its numbers to.
    pub element: Element,
    /// How many numbers it should hold, if that is known. It settles whether `1,5` is one number or two.
    pub count: Option<usize>,
    /// The order in which to read the named columns.
    pub column_order: Option<&'a [usize]>,
    /// Whether empty columns at the edges, and blank lines in a single column, are NaN as other empty cells are.
    pub reads_blanks_as_nan: bool,
}

/// What a text held.
pub(crate) struct Parsed {
    /// A flat list has one dimension.
    pub array: Array<'static>,
    /// The largest count of significant digits in any of its numbers. `None` if there were hex floats, which are exact.
    pub digits: Option<usize>,
    pub large_integers: Option<LargeIntegers>,
    pub uncompared: Uncompared,
}

/// Collects the numbers that a parser finds, and everything else beside them.
pub(super) struct Sink {
    element: Element,
    numbers: Spool,
    count: usize,
    digits: usize,
    needs_floats: bool,
    /// The records of [`LargeIntegers`], once there is one.
    large_integers: Option<Spool>,
    keeps_large_integers: bool,
    pub uncompared: Recorder,
}

impl Sink {
    pub fn new(element: Element) -> Sink {
        Sink {
            element,
            numbers: Spool::default(),
            count: 0,
            digits: 0,
            needs_floats: false,
            large_integers: None,
            // With any other type, the user or the other side has asked for the rounding.
            keeps_large_integers: element == Element::Float(Format::F64),
            uncompared: Recorder::default(),
        }
    }

    /// How many numbers it has been given.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether the element type is an integer and some number did not fit it. The text must then be read again as f64.
    pub fn needs_floats(&self) -> bool {
        self.needs_floats
    }

    pub fn push(&mut self, number: Number) -> Result<()> {
        let bits = match (number.bits(self.element), self.element.format()) {
            (Some(bits), _) => bits,
            (None, Some(format)) => {
                return Err(Error::input(message!("{} cannot hold {}; choose a wider <format>", format, number.text)));
            }
            (None, None) => {
                self.needs_floats = true;
                0
            }
        };
        if self.keeps_large_integers
            && number.value.abs() >= LARGE_INTEGER
            && let Some(remainder) = integer_remainder(&number.text)
        {
            let record = [(self.count as u64).to_le_bytes(), remainder.to_le_bytes()];
            self.large_integers.get_or_insert_default().write(record.as_flattened())?;
        }
        self.count += 1;
        self.digits = self.digits.max(number.digits());
        self.numbers.write(&bits.to_le_bytes()[..self.element.bytes()])
    }

    pub fn finish(self, shape: &[usize]) -> Result<Parsed> {
        Ok(Parsed {
            array: Array::new(self.numbers.finish()?, self.element, shape)?.with_byte_order(ByteOrder::Little),
            digits: Some(self.digits).filter(|&digits| digits < usize::MAX),
            large_integers: self
                .large_integers
                .map(Spool::finish)
                .transpose()?
                .map(|records| LargeIntegers { records }),
            uncompared: self.uncompared.finish()?,
        })
    }
}

/// The remainder of `text` by [`MODULUS`], with its sign, if it is nothing but a sign and digits.
fn integer_remainder(text: &str) -> Option<i64> {
    let mut digits = text.trim_start_matches(['-', '+']).chars().map(|digit| digit.to_digit(10));
    let magnitude = digits.try_fold(0, |remainder, digit| Some((remainder * 10 + i128::from(digit?)) % MODULUS))?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude } as i64)
}
