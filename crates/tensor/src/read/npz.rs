//! NumPy's `.npz` archives.

use super::{Content, Entry, check_count, npy, pickled};
use crate::storage::{MAX_SPOOLED, Storage, too_large};
use lastbit_error::{Error, Result};
use std::collections::HashSet;
use std::io::{Cursor, Read};
use zip::{CompressionMethod, ZipArchive};

type Archive = ZipArchive<Cursor<Storage<'static>>>;

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::input(format!("the archive is truncated or damaged ({error})"))
}

pub(super) fn read(storage: Storage<'static>, label: &str) -> Result<Vec<Entry>> {
    let archive = ZipArchive::new(Cursor::new(storage.clone())).map_err(damaged)?;
    check_count(archive.len())?;
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for index in 0..archive.len() {
        let file = archive.name_for_index(index).transpose().map_err(damaged)?.unwrap_or_default();
        if file.ends_with(".pkl") {
            return Err(Error::input(pickled()));
        } else if file == "[Content_Types].xml" || file == "mimetype" {
            return Err(Error::input("it is a spreadsheet or a document; save the numbers as CSV"));
        } else if file.ends_with('/') || (file.starts_with("__MACOSX/") && file.contains("/._")) {
            continue;
        }
        let name = file.strip_suffix(".npy").unwrap_or(&file).to_owned();
        if !seen.insert(name.clone()) {
            return Err(Error::input(format!("it holds two tensors named {name:?}")));
        }
        let (archive, storage) = (archive.clone(), storage.clone());
        let place = format!("{label}: {name}");
        let own = archive.clone();
        let entry = Entry::tensor(name, place, move || member(archive.clone(), index, &storage));
        entries.push(Entry { bytes: Some(Box::new(move || strings(own.clone(), index))), ..entry });
    }
    Ok(entries)
}

/// The bytes of a member that holds strings, which cannot be compared as numbers.
fn strings(mut archive: Archive, index: usize) -> Result<Storage<'static>> {
    let (mut file, mut head) = (archive.by_index(index).map_err(damaged)?, Vec::new());
    file.by_ref().take(npy::MAX_PREAMBLE).read_to_end(&mut head).map_err(damaged)?;
    npy::holds_strings(&head).then_some(()).ok_or_else(|| Error::input("it holds no strings"))?;
    Storage::spool(head.as_slice().chain(file))
}

fn member(mut archive: Archive, index: usize, storage: &Storage<'static>) -> Result<Content> {
    let file = archive.by_index(index).map_err(damaged)?;
    let size = file.size();
    if let Some(start) = file.data_start().filter(|_| file.compression() == CompressionMethod::Stored) {
        let end = start
            .checked_add(size)
            .filter(|&end| end <= storage.len() as u64)
            .ok_or_else(|| damaged("a member runs past its end"))?;
        return npy::read(storage.clone(), start as usize..end as usize);
    } else if size > MAX_SPOOLED {
        return Err(Error::input(too_large()));
    }
    // The header says how much is due, so a member that inflates to more or to less is refused before it does.
    let (mut file, mut head) = (file.take(size + 1), Vec::new());
    file.by_ref().take(npy::MAX_PREAMBLE).read_to_end(&mut head).map_err(damaged)?;
    npy::check(&head, size as usize)?;
    let inflated = Storage::spool(head.as_slice().chain(file))?;
    npy::read(inflated.clone(), 0..inflated.len())
}
