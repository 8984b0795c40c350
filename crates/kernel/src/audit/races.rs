//! Repeated calls on data that is exact in any order, which show a race among a kernel's own threads.

use super::memory::fill_exact;
use crate::harness::KernelHarness;
use crate::harness::{Fault, Stop};
use lastbit_float::Random;
use lastbit_schema::FaultKind;
use std::time::{Duration, Instant};

/// How long to repeat calls for. The chance of seeing a race grows with time whatever the shape, so this is a time.
const SLICE: Duration = Duration::from_millis(20);
/// A kernel that keeps other threads busy gets more slices, up to this.
const THREADED_TIME: Duration = Duration::from_secs(1);
/// Other threads are busy if they use this much CPU time. A worker's own watchdog uses far less.
const BUSY_SECONDS: f64 = 5e-4;

/// The CPU seconds that the process's other threads have used, with those that have ended.
fn other_threads_seconds() -> f64 {
    let [process, thread] = [libc::CLOCK_PROCESS_CPUTIME_ID, libc::CLOCK_THREAD_CPUTIME_ID].map(|clock| {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it writes one `timespec`.
        unsafe { libc::clock_gettime(clock, &mut time) };
        time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
    });
    process - thread
}

/// Calls the kernel repeatedly, and fails if a result changes. It alternates between two sets of buffers with different
/// data, so that a stale value from the previous call is a wrong one.
pub(super) fn check(harness: &mut KernelHarness, random: &mut Random) -> Result<(), Stop> {
    let mut spare = harness.spare_buffers()?;
    let mut results = Vec::new();
    for _ in 0..2 {
        fill_exact(harness, random);
        harness.run()?;
        results.push(harness.c.bytes().to_vec());
        harness.swap_buffers(&mut spare);
    }
    let start = Instant::now();
    let earlier_calls = harness.calls;
    let mut slice = start;
    let mut others = other_threads_seconds();
    let mut is_threaded = false;
    loop {
        for result in &results {
            harness.run()?;
            if let Some(output) = harness.first_change(result) {
                let evidence = format!(
                    "on data that is exact in any order, its result changed at repeat {}, as in a race between its threads",
                    harness.calls - earlier_calls
                );
                return Err(Fault::new(FaultKind::NotDeterministic, evidence).at(output, None).into());
            }
            harness.swap_buffers(&mut spare);
        }
        if slice.elapsed() >= SLICE {
            let before = std::mem::replace(&mut others, other_threads_seconds());
            // Go on only while other threads are busy. In a worker they must be the kernel's, so one busy slice is
            // enough: on a loaded machine they may get no time in a later one. Elsewhere, check each slice.
            is_threaded = others - before >= BUSY_SECONDS || is_threaded && harness.options.is_supervised;
            if !is_threaded || start.elapsed() >= THREADED_TIME {
                return Ok(());
            }
            slice = Instant::now();
        }
    }
}

/// Does `work`, and then looks for a race if other threads were busy meanwhile. It looks only in a worker, where those
/// threads must be the kernel's.
pub(crate) fn check_after<T>(
    harness: &mut KernelHarness,
    seed: u64,
    work: impl FnOnce(&mut KernelHarness) -> Result<T, Stop>,
) -> Result<T, Stop> {
    let before = other_threads_seconds();
    let outcome = work(harness)?;
    if harness.options.is_supervised && other_threads_seconds() - before >= BUSY_SECONDS {
        check(harness, &mut Random::new(seed, 4))?;
    }
    Ok(outcome)
}
