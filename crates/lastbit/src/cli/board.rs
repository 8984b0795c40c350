//! The shared memory in which a worker shows where it is, so that its supervisor can tell even after a crash.

use lastbit_float::Args;
use lastbit_sweep::Watch;
use memmap2::MmapRaw;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub(super) use lastbit_sweep::MAX_THREADS;

/// One thread's words, on cache lines of their own.
#[repr(C, align(128))]
pub(super) struct Cursor {
    /// Counts calls and returns, so that it is odd during a call.
    beat: AtomicU64,
    block: AtomicU64,
    args: [AtomicU64; 3],
    judged: AtomicU64,
}

impl Cursor {
    /// While the thread is in the target: a number for that call, its block, and the block's first input.
    pub fn call(&self) -> Option<(u64, u64, Args)> {
        let beat = self.beat.load(Relaxed);
        (beat % 2 == 1).then(|| (beat, self.block.load(Relaxed), self.args.each_ref().map(|arg| arg.load(Relaxed))))
    }
}

#[repr(C)]
pub(super) struct Board {
    cancelled: AtomicU64,
    /// How many sweeps have begun.
    sweeps: AtomicU64,
    /// The current one's extent; 0 if it has none.
    inputs: AtomicU64,
    milliseconds: AtomicU64,
    pub cursors: [Cursor; MAX_THREADS],
}

/// A board in a file.
pub(super) struct Shared(MmapRaw);

impl Shared {
    pub fn open(folder: &Path) -> std::io::Result<Shared> {
        let file =
            std::fs::File::options().read(true).write(true).create(true).truncate(false).open(folder.join("board"))?;
        file.set_len(size_of::<Board>() as u64)?;
        MmapRaw::map_raw(&file).map(Shared)
    }

    pub fn board(&self) -> &Board {
        // SAFETY: the mapping is page-aligned and large enough, and a board is only atomics, for which any bits do.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl Board {
    pub fn cancel(&self) {
        self.cancelled.store(1, Relaxed);
    }

    pub fn has_begun(&self) -> bool {
        self.sweeps.load(Relaxed) > 0
    }

    /// The inputs judged so far, and the sweep's extent in inputs and in milliseconds.
    pub fn progress(&self) -> (u64, u64, u64) {
        let judged = self.cursors.iter().map(|cursor| cursor.judged.load(Relaxed)).fold(0, u64::wrapping_add);
        (judged, self.inputs.load(Relaxed), self.milliseconds.load(Relaxed))
    }
}

impl Watch for Board {
    fn begin(&self, inputs: Option<u64>, time: Option<Duration>) {
        self.cursors.iter().for_each(|cursor| cursor.judged.store(0, Relaxed));
        self.inputs.store(inputs.unwrap_or(0), Relaxed);
        self.milliseconds.store(time.map_or(0, |time| time.as_millis() as u64), Relaxed);
        self.sweeps.fetch_add(1, Relaxed);
    }

    fn calling(&self, thread: usize, block: u64, first: &Args) {
        let cursor = &self.cursors[thread];
        cursor.block.store(block, Relaxed);
        cursor.args.iter().zip(first).for_each(|(arg, &bits)| arg.store(bits, Relaxed));
        cursor.beat.store((cursor.beat.load(Relaxed) + 1) | 1, Relaxed);
    }

    fn returned(&self, thread: usize) {
        let beat = &self.cursors[thread].beat;
        beat.store((beat.load(Relaxed) | 1) + 1, Relaxed);
    }

    fn judged(&self, thread: usize, inputs: u64) {
        self.cursors[thread].judged.store(inputs, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed) != 0
    }
}
