//! The fast path of `assert_close` and `assert_allclose`.

use crate::arrays::Buffer;
use crate::errors::to_exception;
use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_targets::fenv;
use lastbit_tensor::Closeness;
use pyo3::prelude::*;
use std::sync::LazyLock;

/// Counting the cores takes longer than comparing small arrays, so it is done once.
static THREADS: LazyLock<usize> = LazyLock::new(|| lastbit_system::all_cores().min(8));

/// Runs `work` in standard arithmetic, while other Python threads go on.
fn compute<T: Send>(py: Python, work: impl FnOnce(Level) -> Result<T> + Send) -> PyResult<T> {
    py.detach(|| fenv::standard(|| work(Level::chosen()?))).map_err(|error| to_exception(py, &error))
}

/// Whether the two can be proved close. If `atol` is a format's default, and so shrinks, `default_format` names that.
#[pyfunction]
pub fn surely_close(
    py: Python,
    actual: Buffer,
    expected: Buffer,
    atol: f64,
    rtol: f64,
    default_format: Option<&str>,
    equal_nan: bool,
) -> PyResult<bool> {
    let actual = actual.array_or_raise()?;
    let expected = expected.array_or_raise()?;
    compute(py, |level| {
        let closeness = Closeness { atol, rtol, default_for: default_format.map(str::parse).transpose()?, equal_nan };
        Ok(lastbit_tensor::surely_close(&actual, &expected, closeness, *THREADS, level))
    })
}

/// What `atol`, the default for `format`, shrinks to beside these expected values.
#[pyfunction]
pub fn default_atol(py: Python, expected: Buffer, atol: f64, format: &str) -> PyResult<f64> {
    let expected = expected.array_or_raise()?;
    compute(py, |level| Ok(lastbit_tensor::default_atol(&expected, atol, format.parse()?, level)))
}
