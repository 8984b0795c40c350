//! How code that starts a child process learns that the run has been cancelled.

use lastbit_error::{Error, Result};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

/// The flag is set by a signal handler, which can wake nobody, so it has to be polled.
const POLL: Duration = Duration::from_millis(50);

thread_local! {
    static CURRENT: RefCell<Cancellation> = RefCell::default();
}

/// The flag that cancels a run. The default is never set.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Option<Arc<AtomicBool>>);

impl Cancellation {
    /// Runs `body` with `flag` as this thread's current cancellation, so that the engines need not pass it down to
    /// each place that runs a compiler or a tool.
    pub fn scope<T>(flag: &Arc<AtomicBool>, body: impl FnOnce() -> T) -> T {
        struct Restore(Cancellation);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.clone());
            }
        }

        let _restore = Restore(CURRENT.replace(Cancellation(Some(flag.clone()))));
        body()
    }

    /// That of the innermost [`scope`](Self::scope) on this thread.
    pub fn current() -> Cancellation {
        CURRENT.with_borrow(Cancellation::clone)
    }

    /// An error once the run is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.as_ref().is_some_and(|flag| flag.load(Relaxed)) { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Calls `action` on another thread, `grace` after the run is cancelled, unless the monitor is dropped first.
    pub(super) fn monitor(&self, grace: Duration, action: impl FnOnce() + Send + 'static) -> Option<Monitor> {
        let flag = self.0.clone()?;
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            let outlasts = move |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            while !flag.load(Relaxed) {
                if !outlasts(POLL) {
                    return;
                }
            }
            if outlasts(grace) {
                action();
            }
        });
        Some(Monitor { stop, thread: Some(thread) })
    }
}

/// A thread that waits for a cancellation until this is dropped.
pub(super) struct Monitor {
    stop: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Monitor {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.thread.take().map(JoinHandle::join);
    }
}
