//! Stopping a run early: from another thread, or on Ctrl-C.

use pyo3::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// A flag that stops the runs that were given it.
#[pyclass(frozen, module = "lastbit._native")]
#[derive(Default)]
pub struct CancelFlag(pub Arc<AtomicBool>);

#[pymethods]
impl CancelFlag {
    #[new]
    fn new() -> CancelFlag {
        CancelFlag::default()
    }

    fn cancel(&self) {
        self.0.store(true, Relaxed);
    }
}

static CTRL_C: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

extern "C" fn on_ctrl_c(signal: libc::c_int) {
    CTRL_C.store(true, Relaxed);
    // SAFETY: Python documents this as safe in a signal handler. It does what Python's own handler would have done.
    unsafe { pyo3::ffi::PyErr_SetInterruptEx(signal) };
}

/// While this lives, Ctrl-C sets its flag, and then reaches Python as usual. Only the main thread may make one.
///
/// Python acts on a signal only when its main thread runs Python code, which it may not do for long if it runs the engine.
pub struct CtrlCListener {
    previous: libc::sigaction,
}

impl CtrlCListener {
    pub fn install() -> CtrlCListener {
        // This also initialises the flag, which a signal handler must not do.
        CTRL_C.store(false, Relaxed);
        // SAFETY: all zeros is a valid `sigaction`, and the handler makes only calls that are safe in one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            let mut previous = action;
            action.sa_sigaction = on_ctrl_c as *const () as libc::sighandler_t;
            libc::sigaction(libc::SIGINT, &action, &mut previous);
            CtrlCListener { previous }
        }
    }

    pub fn flag(&self) -> Arc<AtomicBool> {
        CTRL_C.clone()
    }
}

impl Drop for CtrlCListener {
    fn drop(&mut self) {
        // SAFETY: it puts back what `sigaction` gave.
        unsafe { libc::sigaction(libc::SIGINT, &self.previous, std::ptr::null_mut()) };
    }
}
