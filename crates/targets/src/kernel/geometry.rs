//! How many work-items a kernel is launched with, as a formula in its sizes.

use super::product::PRODUCT;
use lastbit_error::{Error, Result};

/// One or two sizes, each made of `m`, `n`, `k` and whole numbers with `*` and `/`. Division rounds up.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry(String);

impl Geometry {
    /// The work-items across and down, given the value of each named size. None if it is malformed, or overflows.
    pub(crate) fn evaluate(&self, size_named: impl Fn(&str) -> Option<usize>) -> Option<[usize; 2]> {
        let value = |word: &str| size_named(word.trim()).or(word.trim().parse().ok()).filter(|&value| value > 0);
        let size = |formula: &str| {
            let operators = ["*"].into_iter().chain(formula.matches(['*', '/']));
            operators.zip(formula.split(['*', '/'])).try_fold(1usize, |size, (operator, word)| {
                if operator == "*" { size.checked_mul(value(word)?) } else { Some(size.div_ceil(value(word)?)) }
            })
        };
        let (across, down) = self.0.split_once(',').unwrap_or((&self.0, "1"));
        Some([size(across)?, size(down)?])
    }
}

impl std::str::FromStr for Geometry {
    type Err = Error;

    fn from_str(text: &str) -> Result<Geometry> {
        let geometry = Geometry(text.to_lowercase());
        match geometry.evaluate(|name| PRODUCT.sizes.iter().any(|size| size.name == name).then_some(1)) {
            Some(_) => Ok(geometry),
            None => Err(Error::usage("write one or two sizes in m, n, k, * and /, such as n/4,m or 16,16")),
        }
    }
}
