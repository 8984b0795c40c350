//! How a target must be called: in what lengths, at what addresses, and on how many threads.

use lastbit_error::{Error, Result};
use lastbit_oracle::screen::TILE;

/// Every column is aligned to this many bytes, so a function cannot ask for more.
const MAX_ALIGNMENT: usize = 64;
/// A sweep calls a function on arrays with multiples of this many values, which fill any vector.
const ARRAY_GROUP: usize = 64;

/// How a target must be called.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// How many inputs share a vector, and so may affect each other's results. A power of two.
    pub lanes: usize,
    /// In a sweep's main pass, every call's length is a multiple of this power of two, which `lanes` divides.
    pub group: usize,
    /// The lengths and alignment that it requires, if it takes arrays and not single values or vectors.
    pub array: Option<ArrayNeeds>,
    /// How many inputs a full call has. A power of two.
    pub block: usize,
    /// The most instances that may run at once.
    pub threads: usize,
    /// Whether it writes the output buffer itself, and so might leave some results unwritten.
    pub may_skip: bool,
    /// Whether it runs on a device or in another program, where a call costs too much to locate a crash by trying
    /// inputs one at a time.
    pub is_remote: bool,
    /// Whether the calling thread sleeps during a call, so that it helps to have more threads than cores.
    pub waits: bool,
}

impl Default for Needs {
    /// The needs of a scalar function in this process.
    fn default() -> Self {
        Needs {
            lanes: 1,
            group: 1,
            array: None,
            block: TILE,
            threads: usize::MAX,
            may_skip: false,
            is_remote: false,
            waits: false,
        }
    }
}

/// The lengths and addresses that a function on arrays accepts. By default it must accept any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayNeeds {
    /// Each length is a multiple of this power of two.
    pub multiple: usize,
    /// Whether a length may be 0.
    pub may_be_empty: bool,
    /// Each array starts at a multiple of this many bytes, and of its element's size.
    pub alignment: usize,
    /// Whether it may overwrite its inputs.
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
    /// Declares that the function only takes lengths that are positive multiples of `values`.
    pub fn whole(self, values: usize) -> Result<ArrayNeeds> {
        if !values.is_power_of_two() || values > TILE {
            return Err(Error::usage(format!("whole() takes a number of values that is a power of two, up to {TILE}")));
        }
        Ok(ArrayNeeds { multiple: values, may_be_empty: false, ..self })
    }

    /// Declares that the function only takes arrays that start at a multiple of `bytes`.
    pub fn aligned(self, bytes: usize) -> Result<ArrayNeeds> {
        if !bytes.is_power_of_two() || bytes > MAX_ALIGNMENT {
            let cause = format!("aligned() takes a number of bytes that is a power of two, up to {MAX_ALIGNMENT}");
            return Err(Error::usage(cause));
        }
        Ok(ArrayNeeds { alignment: bytes, ..self })
    }

    /// Parses declarations such as `whole(8);` and `aligned(32);` from the start of the user's line of C. Returns them
    /// and the rest of the line.
    pub fn declared(line: &str) -> Result<(ArrayNeeds, &str)> {
        let mut needs = ArrayNeeds::default();
        let mut rest = line.trim_start();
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

    /// The [`Needs`] of a function with these array requirements. The main pass calls it on multiples of `group`
    /// values, so that a given input is in the same vector lane in every run.
    pub fn needs(self) -> Needs {
        Needs { group: self.multiple.max(ARRAY_GROUP), array: Some(self), may_skip: true, ..Needs::default() }
    }
}
