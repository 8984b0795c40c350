//! What a function on whole arrays may ask of them.

use crate::Needs;
use lastbit_error::{Error, Result};
use lastbit_oracle::screen::TILE;

/// A column is aligned to this many bytes, and a pass over the inputs calls with multiples of this many values.
const BLOCK: usize = 64;

/// The lengths and addresses that a function on arrays must cope with. By default that is any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayNeeds {
    /// Each length is a multiple of this power of two.
    pub multiple: usize,
    /// Whether a length may be 0.
    pub may_be_empty: bool,
    /// Each array starts at a multiple of this many bytes, and of its element's size.
    pub alignment: usize,
    /// Whether it may use its inputs as room to work in.
    pub may_change_inputs: bool,
    /// Whether even a short call takes microseconds, so that fewer are made.
    pub is_slow_to_call: bool,
}

impl Default for ArrayNeeds {
    fn default() -> ArrayNeeds {
        ArrayNeeds { multiple: 1, may_be_empty: true, alignment: 1, may_change_inputs: false, is_slow_to_call: false }
    }
}

impl ArrayNeeds {
    /// It takes one or more whole blocks of `values`.
    pub fn whole(self, values: usize) -> Result<ArrayNeeds> {
        match values.is_power_of_two() && values <= TILE {
            true => Ok(ArrayNeeds { multiple: values, may_be_empty: false, ..self }),
            false => {
                Err(Error::usage(format!("whole() takes a number of values that is a power of two, up to {TILE}")))
            }
        }
    }

    /// It takes arrays that start at a multiple of `bytes`.
    pub fn aligned(self, bytes: usize) -> Result<ArrayNeeds> {
        match bytes.is_power_of_two() && bytes <= BLOCK {
            true => Ok(ArrayNeeds { alignment: bytes, ..self }),
            false => {
                Err(Error::usage(format!("aligned() takes a number of bytes that is a power of two, up to {BLOCK}")))
            }
        }
    }

    /// Reads the `whole(8);` and `aligned(32);` that open a calling line. Gives the rest of the line too.
    pub fn declared(line: &str) -> Result<(ArrayNeeds, &str)> {
        let (mut needs, mut rest) = (ArrayNeeds::default(), line.trim_start());
        loop {
            let (first, after) = rest.split_once(';').unwrap_or((rest, ""));
            let Some((name, number)) = first.trim_end().strip_suffix(')').and_then(|call| call.split_once('(')) else {
                return Ok((needs, rest));
            };
            needs = match (name.trim(), number.trim().parse()) {
                ("whole", Ok(values)) => needs.whole(values)?,
                ("aligned", Ok(bytes)) => needs.aligned(bytes)?,
                _ => return Ok((needs, rest)),
            };
            rest = after.trim_start();
        }
    }

    /// Those of a function that stores its own results. Whole groups put each input in the same lane in every run.
    pub fn needs(self) -> Needs {
        Needs { group: self.multiple.max(BLOCK), array: Some(self), may_skip: true, ..Needs::default() }
    }
}
