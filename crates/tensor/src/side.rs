//! One side of a comparison: an array, and what is known of where it came from.

use crate::integers::LargeIntegers;
use lastbit_array::Array;

/// Which side of a comparison something is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The result under test.
    Actual,
    /// The result that it should agree with.
    Expected,
}

impl Role {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Role::Actual => "actual",
            Role::Expected => "expected",
        }
    }
}

/// One thing for each side of a comparison.
#[derive(Clone, Copy)]
pub(crate) struct BothSides<T> {
    pub actual: T,
    pub expected: T,
}

/// An array to compare.
#[derive(Clone)]
pub struct Side<'a> {
    /// Its elements.
    pub array: Array<'a>,
    /// What messages and reports call it, such as its file's path.
    pub label: String,
    /// Notes for the report on how it was read, such as which lines were skipped.
    pub(crate) notes: Vec<String>,
    pub(crate) text: TextFacts,
}

/// What a comparison needs to know of an array that was read from text. For any other array, all are `None`.
#[derive(Clone, Default)]
pub(crate) struct TextFacts {
    /// The largest count of significant digits in any of its numbers: 4 for `1.5 2.125`. `None` if there were hex
    /// floats, which are exact.
    pub digits: Option<usize>,
    /// The exact values of the integers that f64 might round, or that its tolerance might let pass as equal.
    pub large_integers: Option<LargeIntegers>,
    /// How many columns of numbers the table has, if there are several and a header names them. Each column then gets
    /// its own default `atol`.
    pub named_columns: Option<usize>,
    /// Part of an error message, if the text has rows of bare separators such as `,,`. It says where they are, that
    /// they were read as NaN, and how to fix them.
    pub empty_rows: Option<String>,
}

impl<'a> Side<'a> {
    /// An array that needs no remark on how it was read.
    pub fn of(array: Array<'a>, label: &str) -> Side<'a> {
        Side { array, label: label.into(), notes: Vec::new(), text: TextFacts::default() }
    }

    /// Element number `flat` in decimal. A large integer from a text is given as it was written, not as rounded.
    pub(crate) fn decimal(&self, flat: usize) -> String {
        let integers = self.text.large_integers.as_ref();
        match integers.and_then(|integers| integers.exact(flat, self.array.value(flat))) {
            Some(written) => written.to_string(),
            None => self.array.element().decimal(self.array.bits(flat)),
        }
    }
}
