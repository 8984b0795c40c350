//! Reading the text files that people write: recipes, specifications and suites.

use lastbit_error::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::io::Read;
use std::path::Path;
use toml::Spanned;

/// A mistake, and the byte that it is at.
pub type Mistake = (usize, Error);

/// A text file of at most `limit` bytes, a whole number of MiB.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut text = String::new();
    match std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_string(&mut text)) {
        Ok(length) if length as u64 > limit => {
            Err(Error::input(format!("{}: such a file is limited to {} MiB", path.display(), limit >> 20)))
        }
        Ok(_) => Ok(text),
        Err(error) => Err(Error::input(format!("cannot read {}: {error}", path.display()))),
    }
}

/// The line that holds a byte, from 1.
pub fn locate(source: &str, at: usize) -> usize {
    1 + source.bytes().take(at).filter(|&byte| byte == b'\n').count()
}

/// Reads TOML, unless its `version` is another than `known`. That is looked at first, since a later one may have any keys.
pub fn from_toml<T: DeserializeOwned>(source: &str, known: u32) -> Result<T, Mistake> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<Spanned<u32>>,
    }
    let malformed = |error: toml::de::Error| (error.span().unwrap_or_default().start, Error::input(error.message()));
    match toml::from_str::<Versioned>(source).map_err(malformed)?.version {
        Some(version) if *version.get_ref() != known => Err((
            version.span().start,
            Error::input(format!(
                "this lastbit reads version {known} of such a file, not {}; upgrade it",
                version.get_ref()
            )),
        )),
        _ => toml::from_str(source).map_err(malformed),
    }
}

/// Sixteen hexadecimal digits that tell accidental changes apart. It is the same in every release.
pub fn digest(bytes: &[u8]) -> String {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    format!(
        "{:016x}",
        bytes
            .chunks(8)
            .fold(bytes.len() as u64, |digest, chunk| lastbit_float::Random::new(digest, word(chunk)).bits())
    )
}
