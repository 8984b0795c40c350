//! Reading text files: recipes, specifications, suites, saved results and source code.

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use lastbit_error::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::io::Read;
use std::path::Path;
use toml::Spanned;

/// The byte offset of a mistake in a file, and what is wrong there.
pub type Mistake = (usize, Error);

/// Text as UTF-8, from UTF-8 with or without a byte-order mark, or from UTF-16 with one, which is what PowerShell
/// saves. The mark is dropped, and bytes that are not valid become U+FFFD. Every text file goes through this call.
pub fn decode_text(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(Some(UTF_8)).bom_override(true).strip_bom(true).build(bytes)
}

/// Reads a text file of at most `limit` bytes, a whole number of MiB. A file in a legacy encoding is refused, since
/// the paths and names in it would be misread.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let unreadable = |cause: std::io::Error| Error::input(format!("cannot read {}: {cause}", path.display()));
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(Error::input(format!("{}: such a file is limited to {} MiB", path.display(), limit >> 20)));
    }
    let is_utf16 = Encoding::for_bom(&bytes).is_some_and(|(encoding, _)| encoding != UTF_8);
    if !is_utf16 && str::from_utf8(&bytes).is_err() {
        let cause = "it is not valid UTF-8, nor UTF-16 with a byte-order mark; if it is text, save it as UTF-8";
        return Err(Error::input(format!("cannot read {}: {cause}", path.display())));
    }
    std::io::read_to_string(decode_text(bytes.as_slice())).map_err(unreadable)
}

/// The number of the line that holds the byte at this offset, counted from 1.
pub fn locate(source: &str, at: usize) -> usize {
    1 + source.bytes().take(at).filter(|&byte| byte == b'\n').count()
}

/// Parses TOML whose `version`, if it has one, is `known`. The version is checked first, because a newer file may have
/// keys that `T` would reject with a misleading error.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read_text(file.path(), 1 << 20)
    }

    #[test]
    fn reads_each_encoding_and_refuses_a_legacy_one() {
        let text = "name = \"é 𝑥 \u{fffd}\"\r\n";
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(read(bytes).unwrap(), text);
        }
        assert!(read(b"name = \"\xe9\"").unwrap_err().to_string().contains("save it as UTF-8"));
    }
}
