//! The native part of the Python package: the command, run in this process, and tensors compared where they lie.

mod callable;
mod tensors;

use lastbit::cli::{Host, Session};
use lastbit_error::{Error, Result};
use pyo3::prelude::*;
use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Runs the command, printing as it does, and gives its exit status.
#[pyfunction]
fn main(py: Python, args: Vec<OsString>, worker: Vec<OsString>) -> u8 {
    py.detach(|| lastbit::cli::run(args, &Host::default().worker(worker)))
}

/// One run of the command whose output is kept, and which another thread may cancel.
#[pyclass(frozen)]
struct Run(Arc<Session>);

#[pymethods]
impl Run {
    #[new]
    fn new(in_process: bool) -> Run {
        Run(Arc::new(Session { in_process, ..Session::default() }))
    }

    /// Gives the exit status, the text and the JSON.
    fn run(&self, py: Python, args: Vec<OsString>, worker: Vec<OsString>) -> (u8, String, String) {
        let status = py.detach(|| lastbit::cli::run(args, &Host::default().worker(worker).session(self.0.clone())));
        let [text, json] = self.0.take();
        (status, text, json)
    }

    fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }
}

/// The catalogue's own name for a function, with a letter for each of its arguments.
#[pyfunction]
fn catalogued(name: &str) -> Option<(&'static str, &'static str)> {
    lastbit_oracle::Function::listings()
        .find(|listing| listing.names.contains(&name))
        .map(|listing| (listing.names[0], listing.arguments))
}

/// A format's own name, and its others.
#[pyfunction]
fn format_names(name: &str) -> Option<(&'static str, Vec<&'static str>)> {
    name.parse::<lastbit_float::Format>().ok().map(|format| (format.name(), format.aliases().to_vec()))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    let _ = lastbit_targets::hosted::PYTHON.set(&callable::Callables);
    let _ = lastbit_tensor::TORCH_READER.set(tensors::read_torch);
    module.add_class::<Run>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(catalogued, module)?)?;
    module.add_function(wrap_pyfunction!(format_names, module)?)?;
    module.add_function(wrap_pyfunction!(tensors::surely_close, module)?)?;
    module.add_function(wrap_pyfunction!(tensors::default_atol, module)?)?;
    module.add_function(wrap_pyfunction!(tensors::diff, module)?)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}

/// Calls a function of the package's `_bridge` module. An error is the exception's text.
fn bridge<'py>(py: Python<'py>, name: &str, args: impl pyo3::call::PyCallArgs<'py>) -> Result<Bound<'py, PyAny>> {
    py.import("lastbit._bridge").and_then(|module| module.call_method1(name, args)).map_err(|error| words(py, &error))
}

fn words(py: Python, error: &PyErr) -> String {
    let is_ours = error.get_type(py).name().is_ok_and(|name| name == "Error");
    if is_ours { error.value(py).to_string() } else { format!("raised {error}") }
}
