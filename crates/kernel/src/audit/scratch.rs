//! Filling the stack and the heap with chosen bytes, to expose a kernel that reads uninitialised memory. Such a kernel
//! would usually find zeros there, or its own old values, and seem to work.

/// More than the tiles that kernels pack on the stack, and far less than any thread has.
const STACK_BYTES: usize = 256 << 10;
/// A run of these is NaN in every format.
pub(super) const NAN_BYTE: u8 = 0xff;

#[inline(never)]
fn fill_stack(byte: u8) {
    std::hint::black_box(&mut [byte; STACK_BYTES]);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn fill_heap(byte: Option<u8>) {
    // Any nonzero `M_PERTURB` makes malloc fill new memory with the complement of the value's lowest byte.
    // SAFETY: it sets one parameter of the allocator, under the allocator's lock.
    unsafe { libc::mallopt(libc::M_PERTURB, byte.map_or(0, |byte| 0x100 | i32::from(!byte))) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn fill_heap(_: Option<u8>) {}

/// Runs `call` with the unused stack filled with `byte`, and new heap memory too where the C library supports it. The
/// heap setting affects the whole process, so use this only in a worker.
pub(super) fn filled<T>(byte: u8, call: impl FnOnce() -> T) -> T {
    fill_heap(Some(byte));
    fill_stack(byte);
    let outcome = call();
    fill_heap(None);
    outcome
}
