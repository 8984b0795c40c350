//! NumPy's `.npz` archives, which are zip files of `.npy` files.

use super::{npy, unsupported};
use crate::files::content::{Collection, Content, Entry, Opened, check_tensor_count, repeated_name};
use crate::files::storage::{self, MAX_SPOOLED, too_large_to_spool};
use lastbit_array::Bytes;
use lastbit_error::{Error, Result};
use std::collections::HashSet;
use std::io::{Cursor, Read};
use zip::{CompressionMethod, ZipArchive};

/// A zip file starts with its first member, or with its directory's end if it has none.
pub(super) fn has_signature(head: &[u8]) -> bool {
    matches!(head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::input(format!("the archive is truncated or damaged ({error})"))
}

pub(super) fn read(bytes: Bytes<'static>, label: &str) -> Result<Opened> {
    let archive = ZipArchive::new(Cursor::new(bytes.clone())).map_err(damaged)?;
    check_tensor_count(archive.len())?;
    let mut entries = Vec::new();
    let mut seen = HashSet::new();
    for index in 0..archive.len() {
        let path = archive.name_for_index(index).transpose().map_err(damaged)?.unwrap_or_default();
        if path.ends_with(".pkl") {
            return Err(unsupported::pickle());
        }
        if path == "[Content_Types].xml" || path == "mimetype" {
            return Err(Error::input("it is a spreadsheet or a document; save the numbers as CSV"));
        }
        let is_macos_attributes = path.starts_with("__MACOSX/") && path.contains("/._");
        if path.ends_with('/') || is_macos_attributes {
            continue;
        }
        let name = path.strip_suffix(".npy").unwrap_or(&path).to_owned();
        if !seen.insert(name.clone()) {
            return Err(repeated_name(&name));
        }
        let label = format!("{label}: {name}");
        let member = ZipMember { archive: archive.clone(), whole_file: bytes.clone(), index };
        let same_member = member.clone();
        let entry = Entry::tensor(name, label, move || member.read_tensor());
        entries.push(entry.or_else_bytes(move || same_member.read_strings()));
    }
    Ok(Opened::Many(Collection::in_saved_order(entries)))
}

#[derive(Clone)]
struct ZipMember {
    /// Its clones share the directory, so they are cheap.
    archive: ZipArchive<Cursor<Bytes<'static>>>,
    whole_file: Bytes<'static>,
    index: usize,
}

/// Enough of the start of a `.npy` file to hold its header.
fn read_head(file: &mut impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    file.take(npy::MAX_DATA_OFFSET).read_to_end(&mut head).map_err(damaged)?;
    Ok(head)
}

impl ZipMember {
    /// A member that is not compressed is read in place.
    fn read_tensor(&self) -> Result<Content> {
        let mut archive = self.archive.clone();
        let file = archive.by_index(self.index).map_err(damaged)?;
        let size = file.size();
        if let Some(start) = file.data_start().filter(|_| file.compression() == CompressionMethod::Stored) {
            let end = start.checked_add(size).filter(|&end| end <= self.whole_file.len() as u64);
            let end = end.ok_or_else(|| damaged("a member runs past its end"))?;
            return npy::read_range(self.whole_file.clone(), start as usize..end as usize);
        }
        if size > MAX_SPOOLED {
            return Err(too_large_to_spool());
        }
        // The header gives the size of the data, so a member of another size is refused before it is inflated.
        let mut file = file.take(size + 1);
        let head = read_head(&mut file)?;
        npy::check_size(&head, size as usize)?;
        let inflated = storage::spool(head.as_slice().chain(file))?;
        npy::read_range(inflated.clone(), 0..inflated.len())
    }

    /// The bytes of a member that holds strings, which cannot be compared as numbers.
    fn read_strings(&self) -> Result<Bytes<'static>> {
        let mut archive = self.archive.clone();
        let mut file = archive.by_index(self.index).map_err(damaged)?;
        let head = read_head(&mut file)?;
        if !npy::holds_strings(&head) {
            return Err(Error::input("it holds no strings"));
        }
        storage::spool(head.as_slice().chain(file))
    }
}
