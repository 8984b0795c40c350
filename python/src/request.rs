//! The library's requests as Python objects: building one from keywords, and running it.

use crate::arrays::{Buffer, Buffers, ValueOrPath};
use crate::cancellation::{CancelFlag, CtrlCListener};
use crate::errors::to_exception;
use lastbit::request::{self as requests, from_options};
use lastbit::{Context, Product, Spelling};
use lastbit_error::{Error, Result, message};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use serde_json::Value;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

type DiffSide<'py> = ValueOrPath<Buffers<'py>>;

/// One verb with its settings. It can be pickled, and so sent to an executor's workers.
#[pyclass(frozen, module = "lastbit._native")]
pub struct Request(pub lastbit::Request);

fn build(verb: &str, options: &str) -> Result<lastbit::Request> {
    let options: Vec<(String, Value)> = serde_json::from_str(options)
        .map_err(|cause| Error::usage(format!("an option holds text that is not valid Unicode ({cause})")))?;
    let options = options.iter().map(|(name, value)| (name.as_str(), value.clone()));
    Ok(match verb {
        "sweep" => from_options::<requests::SweepRequest>(options)?.into(),
        "diff" => from_options::<requests::DiffRequest>(options)?.into(),
        "audit" => from_options::<requests::AuditRequest>(options)?.into(),
        "reveal" => from_options::<requests::RevealRequest>(options)?.into(),
        "replay" => from_options::<requests::ReplayRequest>(options)?.into(),
        "tradeoff" => from_options::<requests::TradeoffRequest>(options)?.into(),
        "lock" => from_options::<requests::LockRequest>(options)?.into(),
        "check" => from_options::<requests::CheckRequest>(options)?.into(),
        "merge" => from_options::<requests::MergeRequest>(options)?.into(),
        "report" => from_options::<requests::ReportRequest>(options)?.into(),
        _ => return Err(Error::internal(format!("Python has no verb {verb}"))),
    })
}

pub fn shard_of(whole: &lastbit::Request, number: u64, count: u64) -> Result<lastbit::Request> {
    let shard = Some(format!("{number}/{count}").parse()?);
    let mut part = whole.clone();
    match &mut part {
        lastbit::Request::Sweep(sweep) if sweep.shard.is_none() && sweep.resume.is_none() => {
            sweep.shard = shard;
            // An executor runs a task on each core.
            sweep.threads.get_or_insert(1);
        }
        lastbit::Request::Check(check) if check.shard.is_none() && check.resume.is_none() => {
            check.shard = shard;
            // That file is for the merged results.
            check.junit = None;
        }
        _ => return Err(Error::usage(message!("a run on many machines takes no <shard> or <resume>"))),
    }
    part.validate().map(|()| part)
}

fn comparing(
    request: &lastbit::Request,
    actual: DiffSide,
    expected: DiffSide,
    truth: Option<DiffSide>,
) -> Result<lastbit::Request> {
    let lastbit::Request::Diff(mut diff) = request.clone() else {
        return Err(Error::internal("only `diff` has two sides"));
    };
    diff.actual = actual.source("actual", Buffers::tensors)?;
    diff.expected = expected.source("expected", Buffers::tensors)?;
    diff.truth = truth.map(|truth| truth.source("truth", Buffers::tensors)).transpose()?;
    Ok(lastbit::Request::Diff(diff))
}

fn with_tensors(request: &lastbit::Request, tensors: Vec<ValueOrPath<Buffer>>) -> Result<lastbit::Request> {
    // The library refuses any beyond the third.
    let names = ["A", "B", "C"].into_iter().chain(std::iter::repeat("a further tensor"));
    let sources = tensors
        .into_iter()
        .zip(names)
        .map(|(tensor, name)| tensor.source(name, Buffer::array))
        .collect::<Result<_>>()?;
    let mut request = request.clone();
    match &mut request {
        lastbit::Request::Replay(replay) => replay.tensors = sources,
        lastbit::Request::Tradeoff(tradeoff) => tradeoff.timing.tensors = sources,
        _ => return Err(Error::internal("this verb takes no tensors")),
    }
    Ok(request)
}

fn to_python(py: Python, request: Result<lastbit::Request>) -> PyResult<Request> {
    request.map(Request).map_err(|error| to_exception(py, &error))
}

#[pymethods]
impl Request {
    /// `options` is the JSON of a list of names with their values, as `from_options` takes them.
    #[staticmethod]
    fn from_options(py: Python, verb: &str, options: &str) -> PyResult<Request> {
        to_python(py, build(verb, options))
    }

    /// Reads what `to_json` wrote.
    #[new]
    fn new(py: Python, json: &str) -> PyResult<Request> {
        to_python(py, serde_json::from_str(json).map_err(|cause| Error::internal(cause.to_string())))
    }

    fn to_json(&self, py: Python) -> PyResult<String> {
        serde_json::to_string(&self.0).map_err(|cause| to_exception(py, &Error::usage(cause.to_string())))
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<(String,)> {
        Ok((self.to_json(py)?,))
    }

    /// This `diff`, of these sides.
    fn comparing(
        &self,
        py: Python,
        actual: DiffSide,
        expected: DiffSide,
        truth: Option<DiffSide>,
    ) -> PyResult<Request> {
        to_python(py, comparing(&self.0, actual, expected, truth))
    }

    /// This `replay` or `tradeoff`, on these operands.
    fn with_tensors(&self, py: Python, tensors: Vec<ValueOrPath<Buffer>>) -> PyResult<Request> {
        to_python(py, with_tensors(&self.0, tensors))
    }

    /// One of `count` shards of a sweep or a check, counting from 1.
    fn shard(&self, py: Python, number: u64, count: u64) -> PyResult<Request> {
        to_python(py, shard_of(&self.0, number, count))
    }

    /// Runs it, with its targets in the program `worker`, or with none in this process.
    ///
    /// It is stopped by `cancellation`; or with none, which is only for the main thread, by Ctrl-C.
    #[pyo3(signature = (*, worker, cancellation, html=None, for_command=false))]
    fn run(
        &self,
        py: Python,
        worker: Option<Vec<OsString>>,
        cancellation: Option<PyRef<CancelFlag>>,
        html: Option<PathBuf>,
        for_command: bool,
    ) -> PyResult<Outcome> {
        let listener = cancellation.is_none().then(CtrlCListener::install);
        py.check_signals()?;
        let flag = cancellation.map(|given| given.0.clone()).or(listener.as_ref().map(CtrlCListener::flag));
        let flag: Arc<_> = flag.unwrap_or_default();
        let spelling = if for_command { Spelling::Command } else { Spelling::Python };
        let context = worker.map_or_else(Context::in_process, Context::isolated_in);
        let context = html.into_iter().fold(context.spelling(spelling).cancelled_by(flag.clone()), Context::html);
        let outcome = py.detach(|| lastbit::run_keeping_errors(&self.0, &context));
        py.check_signals()?;
        // A callable may have swallowed Python's own exception.
        if flag.load(Relaxed) {
            return Err(PyKeyboardInterrupt::new_err(()));
        }
        Ok(Outcome::new(py, outcome, spelling))
    }
}

/// All that a run gave.
#[pyclass(frozen, get_all, module = "lastbit._native")]
pub struct Outcome {
    exit_status: u8,
    /// What the command would print with `--json`.
    json: String,
    /// What it would print without.
    text: String,
    /// The text of each result on its own.
    result_texts: Vec<String>,
    /// An exception for each thing that could not be run.
    errors: Vec<Py<PyAny>>,
    /// What `report` made, if it had no file to write.
    markdown: Option<String>,
    /// What `replay` computed: its bytes in row-major order, the name of its format, and its shape.
    array: Option<(Py<PyByteArray>, String, Vec<usize>)>,
}

impl Outcome {
    fn new(py: Python, outcome: lastbit::Outcome, spelling: Spelling) -> Outcome {
        Outcome {
            exit_status: outcome.exit_status,
            json: outcome.document.to_string(),
            text: outcome.to_string(),
            result_texts: outcome.document.results.iter().map(|report| report.text(spelling)).collect(),
            errors: outcome.errors.iter().map(|error| to_exception(py, error).into_value(py).into_any()).collect(),
            markdown: match &outcome.product {
                Some(Product::Text(text)) => Some(text.clone()),
                _ => None,
            },
            array: match &outcome.product {
                Some(Product::Array(array)) => {
                    let bytes = PyByteArray::new(py, array.to_row_major().bytes());
                    Some((bytes.unbind(), array.element().name(), array.shape().to_vec()))
                }
                _ => None,
            },
        }
    }
}
