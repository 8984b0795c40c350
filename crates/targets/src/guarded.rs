//! Memory between pages that cannot be touched, so that a stray read or write traps.

use lastbit_error::{Error, Result};
use std::ops::Range;

/// The size of the guard on each side. It is a multiple of any page size, and wide enough that an access a whole
/// matrix row out of bounds still lands in it.
const GUARD_BYTES: usize = 1 << 20;
const LARGEST_PAGE: usize = 64 << 10;

/// Where a buffer lies in guarded memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// This many bytes after the start, which is aligned to a page. At 0, the byte before it traps.
    FromStart(usize),
    /// At the very end, so that the byte after it traps.
    AtEnd,
}

/// Zeroed bytes with a guard on each side.
pub struct Guarded {
    /// The start of the first guard.
    mapping: *mut u8,
    /// The bytes between the guards.
    len: usize,
}

// SAFETY: it owns its mapping, as a `Vec` owns its allocation.
unsafe impl Send for Guarded {}

impl Guarded {
    /// Room for at least `bytes`.
    pub fn new(bytes: usize) -> Result<Guarded> {
        let len = bytes.max(1).next_multiple_of(LARGEST_PAGE);
        let failed = || format!("cannot allocate {bytes} bytes: {}", std::io::Error::last_os_error());
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new and anonymous, and only the part between its guards is made accessible.
        unsafe {
            let mapping = libc::mmap(std::ptr::null_mut(), len + 2 * GUARD_BYTES, libc::PROT_NONE, flags, -1, 0);
            if mapping == libc::MAP_FAILED {
                return Err(Error::system(failed()));
            }
            let guarded = Guarded { mapping: mapping.cast(), len };
            match libc::mprotect(mapping.byte_add(GUARD_BYTES), len, libc::PROT_READ | libc::PROT_WRITE) {
                0 => Ok(guarded),
                _ => Err(Error::system(failed())),
            }
        }
    }

    /// Everything between the guards.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these bytes stay mapped, readable and writable, until the drop.
        unsafe { std::slice::from_raw_parts(self.mapping.add(GUARD_BYTES), self.len) }
    }

    /// Everything between the guards, to write to.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `bytes`.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.add(GUARD_BYTES), self.len) }
    }

    /// The range of [`Guarded::bytes`] that a buffer of this size and placement occupies.
    #[inline]
    pub fn span(&self, placement: Placement, bytes: usize) -> Range<usize> {
        match placement {
            Placement::FromStart(offset) => offset..offset + bytes,
            Placement::AtEnd => self.len - bytes..self.len,
        }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: it is the whole of our own mapping, and no borrow of it is left.
        unsafe { libc::munmap(self.mapping.cast(), self.len + 2 * GUARD_BYTES) };
    }
}
