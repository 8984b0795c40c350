//! What a symbol's name says about its signature, as data.

use crate::cpu::Feature;
use lastbit_float::Format;

/// How one result leaves a function.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Returned {
    /// As the function's return value.
    AsValue,
    /// As the value of this line of C, which makes the call.
    ByLine(String),
    /// As this member of a returned structure of two.
    AsMember(usize),
    /// Through one of two lists of pointers, one pointer for each lane.
    ThroughPointers {
        /// Which of the two lists.
        list: usize,
        /// The size of the vectors in which the pointers are passed.
        vector_bytes: usize,
    },
}

/// One result of a function.
#[derive(Debug)]
pub(crate) struct Output {
    /// Its name in the catalogue.
    pub function: &'static str,
    pub returned: Returned,
}

/// What a symbol's name says about it.
#[derive(Debug)]
pub(crate) struct SymbolInfo {
    /// Empty if the name does not say what it computes.
    pub outputs: Vec<Output>,
    /// The result's format, if the name gives it.
    pub format: Option<Format>,
    /// The arguments' format, if it is not the result's.
    pub from: Option<Format>,
    /// How many arguments it takes, if the name says that but not what it computes.
    pub arguments: Option<usize>,
    /// Whether it has too few lanes for f32 to fill its registers, so that the default of f32 is likely to be wrong.
    pub may_be_double: bool,
    pub lanes: usize,
    /// The instruction sets that it needs.
    pub features: &'static [Feature],
}

impl Default for SymbolInfo {
    /// A scalar function of which nothing is known.
    fn default() -> SymbolInfo {
        SymbolInfo {
            outputs: Vec::new(),
            format: None,
            from: None,
            arguments: None,
            may_be_double: false,
            lanes: 1,
            features: &[],
        }
    }
}
