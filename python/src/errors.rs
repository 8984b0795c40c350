//! The library's errors as Python's exceptions, and the other way round.

use lastbit_error::{Error, ErrorKind, Result, Spelling};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

/// The exception of the class that `lastbit._errors` has for this kind, with options spelled as keywords.
pub fn to_exception(py: Python, error: &Error) -> PyErr {
    let kind = serde_json::to_value(error.kind()).unwrap_or_default();
    let arguments = (kind.as_str(), error.message().spelled(Spelling::Python));
    let exception = py.import("lastbit._errors").and_then(|errors| errors.call_method1("exception_of", arguments));
    exception.map_or_else(|failure| failure, PyErr::from_value)
}

/// One of lastbit's own exceptions keeps its kind. Any other was raised by the code under test.
pub fn from_exception(py: Python, exception: &PyErr) -> Error {
    if exception.is_instance_of::<PyKeyboardInterrupt>(py) {
        return Error::interrupted();
    }
    match kind_of(exception.value(py)) {
        Some(kind) => Error::new(kind, exception.value(py).to_string()),
        None => Error::target(format!("raised {exception}")),
    }
}

fn kind_of(exception: &Bound<PyAny>) -> Option<ErrorKind> {
    let base = exception.py().import("lastbit._errors").ok()?.getattr("Error").ok()?;
    exception.is_instance(&base).ok().filter(|&is_lastbit_error| is_lastbit_error)?;
    serde_json::from_value(exception.getattr("kind").ok()?.extract::<String>().ok()?.into()).ok()
}

/// Calls a function of one of the package's modules.
pub fn call_package<'py>(
    py: Python<'py>,
    module: &str,
    function: &str,
    arguments: impl PyCallArgs<'py>,
) -> Result<Bound<'py, PyAny>> {
    let returned = py.import(format!("lastbit.{module}")).and_then(|module| module.call_method1(function, arguments));
    returned.map_err(|exception| from_exception(py, &exception))
}

/// Converts what the package's own Python code returned, so a failure is a bug in lastbit.
pub fn extract<'py, T: FromPyObjectOwned<'py>>(value: &Bound<'py, PyAny>) -> Result<T> {
    value.extract().map_err(|cause| {
        let cause: PyErr = Into::into(cause);
        Error::internal(format!("the package's Python and native parts disagree ({cause}); install it again"))
    })
}
