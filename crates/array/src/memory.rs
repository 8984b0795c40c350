//! Read-only bytes, which are borrowed or are kept alive by a shared owner.

use std::ops::{Deref, Range};
use std::sync::Arc;

/// An owner of bytes, such as a vector, a mapped file or a Python buffer.
pub trait SharedMemory: Send + Sync + 'static {
    /// The bytes, which must be the same at every call.
    fn bytes(&self) -> &[u8];

    /// A hint that this range will not be read again soon. A mapped file can then drop those pages.
    fn release(&self, _range: Range<usize>) {}
}

impl SharedMemory for Vec<u8> {
    fn bytes(&self) -> &[u8] {
        self
    }
}

/// The memory of an [`Array`](crate::Array). Cloning it never copies the bytes.
#[derive(Clone)]
pub enum Bytes<'a> {
    /// The caller's slice.
    Borrowed(&'a [u8]),
    /// Bytes that live as long as any clone does.
    Shared(Arc<dyn SharedMemory>),
}

impl Bytes<'_> {
    /// Takes over `owner`, without copying its bytes.
    pub fn shared(owner: impl SharedMemory) -> Bytes<'static> {
        Bytes::Shared(Arc::new(owner))
    }

    /// Passes on [`SharedMemory::release`].
    pub fn release(&self, range: Range<usize>) {
        if let Bytes::Shared(owner) = self {
            owner.release(range);
        }
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Shared(owner) => owner.bytes(),
        }
    }
}

impl AsRef<[u8]> for Bytes<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl<'a> From<&'a [u8]> for Bytes<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Bytes<'a> {
        Bytes::Borrowed(bytes)
    }
}

impl From<Vec<u8>> for Bytes<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::shared(bytes)
    }
}
