//! Opening one file or pipe, and finding out from its first bytes and its name what it holds.

use super::formats::{self, FORMATS, FileFormat};
use super::{host, unsupported};
use crate::files::content::{Content, Opened};
use crate::files::paths::{has_extension, is_standard_input, label};
use crate::files::storage::{self, unreadable};
use lastbit_array::Bytes;
use lastbit_error::{Error, Result, message};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// How many bytes of a file show what kind it is.
const HEAD: usize = 4096;
pub(super) const RAW_EXTENSIONS: &[&str] = &["bin", "raw"];

enum FileKind {
    Binary(&'static FileFormat),
    Text,
    Raw,
}

/// It has a UTF-16 byte-order mark, or none of the control characters that text never has.
fn looks_like_text(head: &[u8]) -> bool {
    let is_binary = |byte: &u8| *byte < b' ' && !b"\t\n\r\x0b\x0c\x1a\x1b".contains(byte);
    matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) || !head.iter().any(is_binary)
}

fn identify(path: &Path, bytes: &[u8], allows_raw: bool) -> Result<FileKind> {
    let head = &bytes[..bytes.len().min(HEAD)];
    if head.is_empty() {
        return Err(Error::input("it is empty; check that the program that writes it succeeded"));
    }
    if let Some(format) = FORMATS.iter().find(|format| (format.has_signature)(head)) {
        return Ok(FileKind::Binary(format));
    }
    if unsupported::is_pickle(path, head) {
        return Err(unsupported::pickle());
    }
    if let Some(format) = formats::by_extension(path) {
        return format.wrong_signature.map_or(Ok(FileKind::Binary(format)), |error| Err(error(head)));
    }
    let is_text = looks_like_text(head);
    unsupported::refuse_known_format(path, bytes, is_text)?;
    if allows_raw && (!is_text || has_extension(path, RAW_EXTENSIONS)) {
        Ok(FileKind::Raw)
    } else if is_text {
        Ok(FileKind::Text)
    } else if unsupported::may_be_pickle(head) {
        Err(unsupported::pickle())
    } else {
        Err(Error::input(message!(
            "it is not {} or text; if it is raw binary, add <format> and <shape>",
            super::formats::extensions(false)
        )))
    }
}

/// Maps a plain file, and copies anything else.
fn load(path: &Path, allows_raw: bool) -> Result<Bytes<'static>> {
    let mut stream: Box<dyn Read> = if is_standard_input(path) {
        Box::new(std::io::stdin())
    } else {
        let file = File::open(path).map_err(unreadable)?;
        // Files such as those under /proc have a size of 0, and yet have contents.
        if file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
            return storage::map(&file).map_err(unreadable);
        }
        Box::new(file)
    };
    let mut head = Vec::new();
    stream.by_ref().take(HEAD as u64).read_to_end(&mut head).map_err(unreadable)?;
    // This refuses an endless stream of the wrong kind at once. Some formats can be told only from the whole file, so
    // the caller identifies it again.
    identify(path, &head, allows_raw)?;
    storage::spool(head.as_slice().chain(stream))
}

/// Its errors do not name the file.
pub(super) fn open(path: &Path, allows_raw: bool) -> Result<Opened> {
    if let Some(read) = host::reader_for(path) {
        return read(path)?.open(&label(path));
    }
    let bytes = load(path, allows_raw)?;
    match identify(path, &bytes, allows_raw)? {
        FileKind::Binary(format) => (format.read)(bytes, &label(path)),
        FileKind::Text => Ok(Opened::One(Content::Text(bytes))),
        FileKind::Raw => Ok(Opened::One(Content::Raw(bytes))),
    }
}
