//! The entry points of the package's two programs: the `lastbit` script, and the worker.

use crate::errors::{call_package, extract};
use crate::request::{Request, shard_of};
use lastbit::cli::Host;
use lastbit_error::Result;
use pyo3::prelude::*;
use std::ffi::OsString;

/// Runs the command, printing as it does, and gives its exit status.
#[pyfunction]
pub fn run_command(py: Python, args: Vec<OsString>, worker: Vec<OsString>) -> u8 {
    py.detach(|| lastbit::cli::run(args, &Host::default().worker(worker).cluster(run_on_dask)))
}

fn run_on_dask(address: &str, request: &lastbit::Request) -> Result<Vec<String>> {
    // A request that cannot be shared is refused here, where the error can still name its options as flags.
    shard_of(request, 1, 1)?;
    Python::attach(|py| extract(&call_package(py, "_dask", "run_shards", (address, Request(request.clone())))?))
}

/// If this process was started as a worker, does that work and exits.
#[pyfunction]
pub fn serve_if_worker(py: Python) {
    py.detach(lastbit::serve_if_worker);
}
