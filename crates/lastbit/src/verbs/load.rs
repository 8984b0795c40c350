//! Reading the inputs that requests name.

use crate::request::Source;
use lastbit_array::{Array, Element};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_kernel::Recipe;
use lastbit_schema::{Document, Report};
use lastbit_system::read_text;
use lastbit_targets::Shape;
use std::path::Path;

const MAX_RESULT_BYTES: u64 = 2 << 30;
const MAX_RECIPE_BYTES: u64 = 64 << 20;

/// Loads a recipe from a file or from text. A bare name that is not an existing file is taken as a preset's.
pub(super) fn recipe(source: &Source<String>) -> Result<Recipe> {
    let name = source.to_string();
    let parsed = match source {
        Source::File(path) if !name.contains(['.', '/']) && !path.exists() => return Recipe::preset(&name),
        Source::File(path) => Recipe::parse(&read_text(path, MAX_RECIPE_BYTES)?),
        Source::Memory { value, .. } => Recipe::parse(value),
    };
    parsed.map_err(|cause| cause.about(name))
}

/// A tensor's shape, and its values in row-major order.
pub(super) struct Values {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

/// Reads a tensor. It is an error if the tensor is empty, or has a value that `format` cannot hold.
pub(super) fn tensor(source: &Source<Array<'static>>, format: Format) -> Result<Values> {
    let array = match source {
        Source::File(path) => lastbit_tensor::read_one(path, format)?,
        Source::Memory { value, .. } => value.clone(),
    };
    let values = array.values();
    match first_inexact_integer(&array, &values, format).or_else(|| crate::builder::first_unfit(&values, format)) {
        Some((flat, cause)) => Err(cause.about(format!("{source}, at {:?}", array.index(flat)))),
        None if values.is_empty() => Err(Error::input("it has no elements").about(source)),
        None => Ok(Values { shape: array.shape().to_vec(), values }),
    }
}

/// A 64-bit integer may have been rounded on its way into `values`, which would hide that no format holds it.
fn first_inexact_integer(array: &Array, values: &[f64], format: Format) -> Option<(usize, Error)> {
    let Element::Int { bytes: 8, signed } = array.element() else { return None };
    values.iter().enumerate().find_map(|(flat, &value)| {
        let bits = array.bits(flat);
        let integer = if signed { i128::from(bits.cast_signed()) } else { i128::from(bits) };
        let cause = || Error::input(format!("{format} is due, which cannot hold {integer}; convert it first"));
        (value as i128 != integer).then(|| (flat, cause()))
    })
}

/// A and B, which are the first two of `sources`. With only one, B is a vector of ones, which sums each row of A.
pub(super) fn factors(sources: &[Source<Array<'static>>], format: Format) -> Result<(Values, Values)> {
    let a = tensor(&sources[0], format)?;
    let k = a.shape.last().copied().unwrap_or(1);
    let ones = || Ok(Values { shape: vec![k], values: vec![1.0; k] });
    let b = sources.get(1).map_or_else(ones, |source| tensor(source, format))?;
    Ok((a, b))
}

/// The shape of A B, if A is M by K and B is K by N. Either may be a vector.
pub(super) fn product_shape(a: &Values, b: &Values) -> Option<Shape> {
    let k = a.shape.last().copied().unwrap_or(1);
    let fits = a.shape.len() <= 2 && b.shape.len() <= 2 && b.shape.first() == Some(&k);
    fits.then(|| Shape { m: a.values.len() / k, n: b.values.len() / k, k })
}

/// Reads a file of results, or standard input if the path is `-`.
pub(super) fn result_text(path: &Path) -> Result<String> {
    read_text(if path == "-" { "/dev/stdin".as_ref() } else { path }, MAX_RESULT_BYTES)
}

/// The results that a run saved as JSON.
pub(super) fn results(source: &Source<String>) -> Result<Document<Report>> {
    let read = match source {
        Source::File(path) => Document::read(&result_text(path)?),
        Source::Memory { value, .. } => Document::read(value),
    };
    read.map_err(|cause| cause.about(source))
}
