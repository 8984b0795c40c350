//! The native part of the Python package: it runs the library's requests, and makes Python callables into targets.

mod arrays;
mod callable;
mod cancellation;
mod closeness;
mod command;
mod errors;
mod request;

use pyo3::prelude::*;

/// The catalogue's own name for a function, if it has that function.
#[pyfunction]
fn catalogue_name(name: &str) -> Option<&'static str> {
    callable::catalogue_name(name)
}

/// A format's own name, and its aliases.
#[pyfunction]
fn format_names(name: &str) -> Option<(&'static str, Vec<&'static str>)> {
    name.parse::<lastbit_float::Format>().ok().map(|format| (format.name(), format.aliases().to_vec()))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    let _ = lastbit_targets::hosted::PYTHON.set(&callable::PythonScheme);
    lastbit_tensor::add_reader(&["pt", "pth", "ckpt"], arrays::read_torch_file);
    module.add_class::<cancellation::CancelFlag>()?;
    module.add_class::<request::Request>()?;
    module.add_class::<request::Outcome>()?;
    module.add_function(wrap_pyfunction!(catalogue_name, module)?)?;
    module.add_function(wrap_pyfunction!(format_names, module)?)?;
    module.add_function(wrap_pyfunction!(command::run_command, module)?)?;
    module.add_function(wrap_pyfunction!(command::serve_if_worker, module)?)?;
    module.add_function(wrap_pyfunction!(closeness::surely_close, module)?)?;
    module.add_function(wrap_pyfunction!(closeness::default_atol, module)?)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}
