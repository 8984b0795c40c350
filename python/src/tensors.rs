//! Arrays as tensors, without a copy, and torch's files.

use crate::errors::{call_package, extract, to_exception};
use lastbit_array::{Array as Tensor, Element};
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_targets::fenv;
use lastbit_tensor::{Closeness, Member, Side, Tensors, Tolerance};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use std::path::Path;

/// A buffer, and the name of its elements' type.
type Given<'py> = (Bound<'py, PyAny>, String);

fn element(name: &str) -> Result<Element> {
    let bits = name.strip_prefix(['i', 'u']).and_then(|bits| bits.parse::<usize>().ok());
    bits.map_or_else(
        || name.parse().map(Element::Float),
        |bits| Ok(Element::Int { bytes: bits / 8, signed: name.starts_with('i') }),
    )
}

fn tensor<'a>(buffer: &'a PyUntypedBuffer, name: &str) -> Result<Tensor<'a>> {
    let (element, size, shape) = (element(name)?, buffer.item_size() as isize, buffer.shape());
    if buffer.item_count() == 0 || buffer.is_c_contiguous() {
        let start = if buffer.len_bytes() == 0 { std::ptr::dangling() } else { buffer.buf_ptr().cast_const().cast() };
        // SAFETY: the exporter keeps these bytes for as long as the buffer is held.
        return Tensor::new(unsafe { std::slice::from_raw_parts(start, buffer.len_bytes()) }, element, shape);
    }
    if size != element.bytes() as isize
        || buffer.suboffsets().is_some()
        || buffer.strides().iter().any(|stride| stride % size != 0)
    {
        return Err(Error::usage("its strides are not whole elements"));
    }
    let reaches = || shape.iter().zip(buffer.strides()).map(|(&len, &stride)| (len as isize - 1) * stride);
    let (back, forth) =
        (reaches().filter(|&reach| reach < 0).sum::<isize>(), reaches().filter(|&reach| reach > 0).sum::<isize>());
    // SAFETY: as above. The first and the last element in memory are in one allocation, and so is all between them.
    let bytes = unsafe {
        std::slice::from_raw_parts(buffer.buf_ptr().cast::<u8>().offset(back), (forth - back + size) as usize)
    };
    Tensor::strided(bytes, element, shape, &buffer.strides().iter().map(|stride| stride / size).collect::<Vec<_>>())
}

fn with_tensors<'py, T: Send>(
    py: Python,
    given: impl IntoIterator<Item = Given<'py>>,
    body: impl FnOnce(Vec<Tensor>, Level) -> Result<T> + Send,
) -> PyResult<T> {
    let buffers =
        given.into_iter().map(|(own, name)| Ok((PyUntypedBuffer::get(&own)?, name))).collect::<PyResult<Vec<_>>>()?;
    let tensors: Result<_, _> = buffers.iter().map(|(buffer, name)| tensor(buffer, name)).collect();
    py.detach(|| fenv::standard(|| body(tensors?, Level::chosen()?))).map_err(|error| to_exception(py, &error))
}

/// `shrinks_for` is the format whose default `atol` is, if none was given.
#[pyfunction]
pub fn surely_close<'py>(
    py: Python,
    actual: Given<'py>,
    expected: Given<'py>,
    atol: f64,
    rtol: f64,
    shrinks_for: Option<&str>,
    equal_nan: bool,
) -> PyResult<bool> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
    with_tensors(py, [actual, expected], |both, level| {
        let format = shrinks_for.map(str::parse).transpose()?;
        Ok(lastbit_tensor::surely_close(
            &both[0],
            &both[1],
            Closeness { atol, rtol, default_for: format, equal_nan },
            threads,
            level,
        ))
    })
}

/// What becomes of `atol`, the default for `format`, beside these expected values.
#[pyfunction]
pub fn default_atol(py: Python, expected: Given, atol: f64, format: &str) -> PyResult<f64> {
    with_tensors(py, [expected], |one, level| Ok(lastbit_tensor::default_atol(&one[0], atol, format.parse()?, level)))
}

/// The report as text and as JSON. `within` is `atol` and `rtol`.
#[pyfunction]
pub fn diff<'py>(
    py: Python,
    actual: Given<'py>,
    expected: Given<'py>,
    truth: Option<Given<'py>>,
    within: Option<(f64, f64)>,
    steps: Option<u64>,
    exact: bool,
) -> PyResult<(String, String)> {
    let tolerance = within
        .map(|(atol, rtol)| Tolerance::Within { atol, rtol })
        .or(steps.map(Tolerance::Steps))
        .or(exact.then_some(Tolerance::Exact));
    with_tensors(py, [actual, expected].into_iter().chain(truth), |tensors, _| {
        let sides: Vec<Side> =
            tensors.into_iter().zip(["actual", "expected", "truth"]).map(|(own, name)| Side::of(own, name)).collect();
        let report = lastbit_tensor::diff("", &sides[0], &sides[1], sides.get(2), tolerance)?;
        Ok((
            report.text(lastbit::Spelling::Python),
            lastbit_schema::Document::new(vec![lastbit::Report::from(report)]).to_string(),
        ))
    })
}

pub fn read_torch(path: &Path) -> Result<Tensors> {
    Python::attach(|py| {
        let found: Vec<(String, String, Vec<usize>, Bound<pyo3::types::PyBytes>)> =
            extract(&call_package(py, "_torch_files", "read", (path,))?)?;
        let members = found
            .into_iter()
            .map(|(name, kind, shape, bytes)| {
                let value = match kind.as_str() {
                    "repr" => Member::Other(String::from_utf8_lossy(bytes.as_bytes()).into()),
                    kind => Member::Array(Tensor::new(bytes.as_bytes().to_vec(), element(kind)?, &shape)?),
                };
                Ok((name, value))
            })
            .collect::<Result<Vec<_>>>()?;
        Ok(match &members[..] {
            [(name, Member::Array(array))] if name.is_empty() => Tensors::One(array.clone()),
            _ => Tensors::Named(members),
        })
    })
}
