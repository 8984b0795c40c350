//! Bytes that may be far larger than memory.

use lastbit_error::{Error, Result};
use memmap2::{Mmap, UncheckedAdvice};
use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::ops::{Deref, Range};
use std::sync::Arc;
use tempfile::{SpooledData, SpooledTempFile};

/// The most that is taken from a pipe, a text or a compressed member, since it must be copied to a temporary file.
pub(crate) const MAX_SPOOLED: u64 = 16 << 30;
const IN_MEMORY: usize = 1 << 20;

#[derive(Clone)]
pub(crate) enum Storage<'a> {
    Borrowed(&'a [u8]),
    Owned(Arc<Vec<u8>>),
    Mapped(Arc<Mmap>),
}

impl Deref for Storage<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Storage::Borrowed(bytes) => bytes,
            Storage::Owned(bytes) => bytes,
            Storage::Mapped(map) => map,
        }
    }
}

impl AsRef<[u8]> for Storage<'_> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Storage<'_> {
    pub fn map(file: &File) -> io::Result<Storage<'static>> {
        // SAFETY: the manual says that a file must not change while it is being compared.
        unsafe { Mmap::map(file) }.map(|map| Storage::Mapped(map.into()))
    }

    /// Copies what `reader` has, up to the limit.
    pub fn spool(reader: impl Read) -> Result<Storage<'static>> {
        let mut spool = Spool::default();
        match io::copy(&mut reader.take(MAX_SPOOLED + 1), &mut spool.0)
            .map_err(|error| Error::input(format!("cannot read it: {error}")))?
        {
            ..=MAX_SPOOLED => spool.finish(),
            _ => Err(Error::input(too_large())),
        }
    }

    /// Says that a range will not be needed soon, which keeps a long scan's resident memory small.
    pub fn release(&self, range: Range<usize>) {
        if let Storage::Mapped(map) = self {
            // SAFETY: the mapping is shared and read-only, so its pages come back from the file as they were.
            let _ = unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, range.start, range.len()) };
        }
    }
}

pub(crate) fn too_large() -> String {
    format!(
        "it is over {} GiB, the limit for pipes, text and compressed data; save it as a plain .npy file",
        MAX_SPOOLED >> 30
    )
}

/// Bytes being written, which move to a nameless temporary file when they grow.
pub(crate) struct Spool(pub BufWriter<SpooledTempFile>);

impl Default for Spool {
    fn default() -> Spool {
        Spool(BufWriter::with_capacity(1 << 16, SpooledTempFile::new(IN_MEMORY)))
    }
}

pub(crate) fn cannot_spool(error: impl std::fmt::Display) -> Error {
    Error::system(format!("cannot write a temporary file: {error}; set TMPDIR to a folder with room"))
}

impl Spool {
    pub fn finish(self) -> Result<Storage<'static>> {
        match self.0.into_inner().map_err(cannot_spool)?.into_inner() {
            SpooledData::InMemory(cursor) => Ok(Storage::Owned(cursor.into_inner().into())),
            SpooledData::OnDisk(file) => Storage::map(&file).map_err(cannot_spool),
        }
    }
}
