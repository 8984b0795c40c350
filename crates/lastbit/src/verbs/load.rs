//! Reading the inputs that requests name.

use crate::request::Source;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_kernel::Recipe;
use lastbit_schema::{Document, Report};
use lastbit_system::read_text;
use std::path::Path;

const MAX_RESULT_BYTES: u64 = 2 << 30;
const MAX_RECIPE_BYTES: u64 = 64 << 20;

/// A recipe's file or text, or the name of a preset.
pub(super) fn recipe(source: &Source<String>) -> Result<Recipe> {
    let name = source.to_string();
    let parsed = match source {
        Source::File(path) if !name.contains(['.', '/']) && !path.exists() => return Recipe::preset(&name),
        Source::File(path) => Recipe::parse(&read_text(path, MAX_RECIPE_BYTES)?),
        Source::Memory { value, .. } => Recipe::parse(value),
    };
    parsed.map_err(|cause| cause.about(name))
}

/// A tensor's shape and values, each of which `format` must hold.
pub(super) fn tensor(path: &Path, format: Format) -> Result<(Vec<usize>, Vec<f64>)> {
    let tensor = lastbit_tensor::read_one(path, format)?;
    let values = tensor.values();
    match crate::builder::first_unfit(&values, format) {
        Some((at, cause)) => Err(cause.about(format!("{}, at {:?}", path.display(), tensor.index(at)))),
        None if values.is_empty() => Err(Error::input("it has no elements").about(path.display())),
        None => Ok((tensor.shape().to_vec(), values)),
    }
}

/// A file of results, or with `-` standard input.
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
