//! The shared memory in which a worker shows where it is, so that its supervisor can tell even after a crash.

use lastbit_error::Result;
use lastbit_float::Args;
use lastbit_sweep::{MAX_THREADS, Watch};
use lastbit_system::temp;
use memmap2::MmapRaw;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const FILE: &str = "status";

/// A call into the target that has not returned.
#[derive(Clone, Copy)]
pub(crate) struct OpenCall {
    pub thread: usize,
    /// Tells it from the thread's other calls.
    pub serial: u64,
    /// For a function, the number of its block of inputs. For a kernel, the call's tag.
    pub block: u64,
    /// The block's first input, or the kernel's sizes.
    pub args: Args,
}

/// One thread's words, on cache lines of their own.
#[repr(C, align(128))]
struct ThreadStatus {
    /// Counts calls and returns, so that it is odd during a call.
    serial: AtomicU64,
    block: AtomicU64,
    args: [AtomicU64; 3],
    judged: AtomicU64,
}

#[repr(C)]
pub(super) struct WorkerStatus {
    /// Set once the worker has read its order.
    started: AtomicU64,
    cancelled: AtomicU64,
    /// How many sweeps have begun.
    sweeps: AtomicU64,
    /// The current one's extent; 0 if it has none.
    inputs: AtomicU64,
    milliseconds: AtomicU64,
    threads: [ThreadStatus; MAX_THREADS],
}

/// A status in a file that both processes map.
pub(super) struct SharedStatus(MmapRaw);

impl SharedStatus {
    pub fn create(folder: &Path) -> Result<SharedStatus> {
        // The zeros are really written: on a full disk, touching a hole in a mapping is a bus error.
        std::fs::write(folder.join(FILE), vec![0; size_of::<WorkerStatus>()]).map_err(temp::unusable)?;
        SharedStatus::open(folder)
    }

    pub fn open(folder: &Path) -> Result<SharedStatus> {
        let file = std::fs::File::options().read(true).write(true).open(folder.join(FILE));
        file.and_then(|file| MmapRaw::map_raw(&file)).map(SharedStatus).map_err(temp::unusable)
    }
}

impl std::ops::Deref for SharedStatus {
    type Target = WorkerStatus;

    fn deref(&self) -> &WorkerStatus {
        // SAFETY: the mapping is page-aligned, `create` made it large enough, and any bits are valid atomics.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl WorkerStatus {
    pub fn note_started(&self) {
        self.started.store(1, Relaxed);
    }

    pub fn has_started(&self) -> bool {
        self.started.load(Relaxed) != 0
    }

    pub fn cancel(&self) {
        self.cancelled.store(1, Relaxed);
    }

    /// Whether the target has been built and loaded.
    pub fn has_begun(&self) -> bool {
        self.sweeps.load(Relaxed) > 0
    }

    pub fn open_calls(&self) -> impl Iterator<Item = OpenCall> {
        self.threads.iter().enumerate().filter_map(|(thread, status)| {
            let (serial, block) = (status.serial.load(Relaxed), status.block.load(Relaxed));
            let args = || status.args.each_ref().map(|arg| arg.load(Relaxed));
            (serial % 2 == 1).then(|| OpenCall { thread, serial, block, args: args() })
        })
    }

    /// How many inputs have been judged.
    pub fn inputs_judged(&self) -> u64 {
        self.threads.iter().map(|status| status.judged.load(Relaxed)).fold(0, u64::wrapping_add)
    }

    /// How much of the sweep is done, by its inputs or by its time, whichever ends it first.
    pub fn share_done(&self, elapsed: Duration) -> f64 {
        let part = |done: u64, whole: &AtomicU64| match whole.load(Relaxed) {
            0 => 0.0,
            whole => done as f64 / whole as f64,
        };
        part(self.inputs_judged(), &self.inputs).max(part(elapsed.as_millis() as u64, &self.milliseconds)).min(1.0)
    }
}

impl Watch for WorkerStatus {
    fn begin(&self, inputs: Option<u64>, time: Option<Duration>) {
        self.threads.iter().for_each(|status| status.judged.store(0, Relaxed));
        self.inputs.store(inputs.unwrap_or(0), Relaxed);
        self.milliseconds.store(time.map_or(0, |time| time.as_millis() as u64), Relaxed);
        self.sweeps.fetch_add(1, Relaxed);
    }

    fn calling(&self, thread: usize, block: u64, first: &Args) {
        let status = &self.threads[thread];
        status.block.store(block, Relaxed);
        status.args.iter().zip(first).for_each(|(arg, &bits)| arg.store(bits, Relaxed));
        status.serial.store((status.serial.load(Relaxed) + 1) | 1, Relaxed);
    }

    fn returned(&self, thread: usize) {
        let serial = &self.threads[thread].serial;
        serial.store((serial.load(Relaxed) | 1) + 1, Relaxed);
    }

    fn judged(&self, thread: usize, inputs: u64) {
        self.threads[thread].judged.store(inputs, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed) != 0
    }
}
