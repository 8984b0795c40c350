//! How the code that starts a sweep follows its progress, and cancels it.

use lastbit_float::Args;
use std::time::{Duration, Instant};

/// An observer of a running sweep. Every thread calls it.
pub trait Watch: Sync {
    /// The sweep starts. It will end after this many inputs or this much time, whichever comes first.
    fn begin(&self, _inputs: Option<u64>, _time: Option<Duration>) {}
    /// A thread is about to call the target on the block with this number, which starts with this input.
    fn calling(&self, _thread: usize, _block: u64, _first: &Args) {}
    /// The call has returned.
    fn returned(&self, _thread: usize) {}
    /// A thread has judged this many inputs in all.
    fn judged(&self, _thread: usize, _inputs: u64) {}
    /// The time since `start`, less any time spent in the observer itself.
    fn working(&self, start: Instant) -> Duration {
        start.elapsed()
    }
    /// Whether to stop now, and report what has been found.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// For a sweep that nobody watches.
pub struct Unwatched;

impl Watch for Unwatched {}
