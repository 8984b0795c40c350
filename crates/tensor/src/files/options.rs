//! What the user says about the files to read.

use lastbit_array::{MAX_DIMENSIONS, element_count};
use lastbit_error::{Error, Result};
use lastbit_float::Format;

/// What the user says about the files to read.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The format of text, raw bytes, and .npy files that do not record theirs.
    pub format: Option<Format>,
    /// The shape of text, raw bytes and flat arrays.
    pub shape: Option<Vec<usize>>,
    /// Which of an archive's or a folder's tensors to read. Empty means all.
    pub names: Vec<String>,
}

/// Reads a shape such as `256x256`, `2,3,4` or `(2, 3)`.
pub fn parse_shape(text: &str) -> Result<Vec<usize>> {
    let sizes = text.trim().trim_start_matches(['(', '[']).trim_end_matches([')', ']']).trim_end_matches(',');
    let shape: Option<Vec<usize>> =
        sizes.split(['x', 'X', '×', ',', '*']).map(|size| size.trim().parse().ok()).collect();
    shape.filter(|shape| shape.len() <= MAX_DIMENSIONS && element_count(shape).is_some()).ok_or_else(|| {
        Error::usage(format!("`{text}` is not a shape such as 256x256, with at most {MAX_DIMENSIONS} dimensions"))
    })
}
