//! Bytes that may be far larger than memory: a mapped file, or a stream that is copied to a temporary one.

use lastbit_array::{Bytes, SharedMemory};
use lastbit_error::{Error, Result};
use lastbit_system::temp;
use memmap2::{Mmap, UncheckedAdvice};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use tempfile::{SpooledData, SpooledTempFile};

/// The most bytes that are taken from a pipe, a text or a compressed member, all of which must be copied.
pub(super) const MAX_SPOOLED: u64 = 16 << 30;
/// A spool moves from memory to a temporary file at this size.
const MAX_IN_MEMORY: usize = 1 << 20;
const BUFFER_SIZE: usize = 1 << 16;

struct MappedFile(Mmap);

impl SharedMemory for MappedFile {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn release(&self, range: Range<usize>) {
        if self.0.get(range.clone()).is_some() {
            // SAFETY: the range is within the mapping, which is shared and read-only, so its pages come back from the
            // file as they were.
            let _ = unsafe { self.0.unchecked_advise_range(UncheckedAdvice::DontNeed, range.start, range.len()) };
        }
    }
}

pub(super) fn map(file: &File) -> io::Result<Bytes<'static>> {
    // SAFETY: the manual says that a file must not change while it is being compared.
    unsafe { Mmap::map(file) }.map(|map| Bytes::shared(MappedFile(map)))
}

/// Copies all that `reader` gives, up to [`MAX_SPOOLED`].
pub(super) fn spool(reader: impl Read) -> Result<Bytes<'static>> {
    let mut reader = BufReader::with_capacity(BUFFER_SIZE, reader.take(MAX_SPOOLED + 1));
    let mut spool = Spool::default();
    // Not `io::copy`, whose error would not say whether the input or the temporary folder is at fault.
    loop {
        match reader.fill_buf() {
            Ok([]) => break,
            Ok(bytes) => spool.write(bytes)?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::input(format!("cannot read it: {error}"))),
        }
        reader.consume(reader.buffer().len());
    }
    if reader.get_ref().limit() == 0 { Err(too_large_to_spool()) } else { spool.finish() }
}

pub(super) fn too_large_to_spool() -> Error {
    Error::input(format!(
        "it is over {} GiB, the limit for pipes, text and compressed data; save it as a plain .npy file",
        MAX_SPOOLED >> 30
    ))
}

/// The error for a file or a folder that the system refuses to open or read.
pub(super) fn unreadable(error: io::Error) -> Error {
    Error::input(format!("cannot read it: {error}"))
}

/// Bytes being written, which move to a nameless temporary file when they grow large.
pub(super) struct Spool(BufWriter<SpooledTempFile>);

impl Default for Spool {
    fn default() -> Spool {
        Spool(BufWriter::with_capacity(BUFFER_SIZE, SpooledTempFile::new(MAX_IN_MEMORY)))
    }
}

impl Spool {
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(temp::unusable)
    }

    /// Makes `write!` and `writeln!` work on a spool.
    pub fn write_fmt(&mut self, text: std::fmt::Arguments) -> Result<()> {
        self.0.write_fmt(text).map_err(temp::unusable)
    }

    pub fn finish(self) -> Result<Bytes<'static>> {
        match self.0.into_inner().map_err(temp::unusable)?.into_inner() {
            SpooledData::InMemory(cursor) => Ok(cursor.into_inner().into()),
            SpooledData::OnDisk(file) => map(&file).map_err(temp::unusable),
        }
    }
}
