//! Repeated calls on data that is exact in any order, which show a race among a kernel's own threads.

use super::memory::fill_exact;
use crate::harness::{Fault, Stop};
use crate::rig::{Operands, Rig};
use lastbit_float::Random;
use std::time::{Duration, Instant};

/// A race is met at some rate in time, whatever the shape, so the calls are limited by the clock.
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

/// Two sets of data take turns, so that a value left over from the call before is a wrong one.
fn in_turn(rig: &mut Rig, spare: &mut Operands, results: &[Vec<u8>; 2]) -> Result<(), Stop> {
    let (start, calls) = (Instant::now(), rig.calls);
    let (mut slice, mut others, mut is_threaded) = (start, other_threads_seconds(), false);
    loop {
        for result in results {
            rig.run()?;
            if let Some(output) = rig.first_change(result) {
                let evidence = format!(
                    "on data that is exact in any order, its result changed at repeat {}, as in a race between its threads",
                    rig.calls - calls
                );
                return Err(Fault::new("not-deterministic", evidence).at(output, None).into());
            }
            rig.swap_operands(spare);
        }
        if slice.elapsed() >= SLICE {
            let before = std::mem::replace(&mut others, other_threads_seconds());
            // On a busy machine its threads may get no time in a later slice. Outside a worker they may not be its own.
            is_threaded = others - before >= BUSY_SECONDS || is_threaded && rig.harness.is_supervised;
            if !is_threaded || start.elapsed() >= THREADED_TIME {
                return Ok(());
            }
            slice = Instant::now();
        }
    }
}

/// A second set of buffers, and the kernel's results on fresh data in its own and in those.
fn two_sets(rig: &mut Rig, random: &mut Random) -> Result<(Operands, [Vec<u8>; 2]), Stop> {
    let (mut spare, mut results) = (rig.spare_operands()?, [Vec::new(), Vec::new()]);
    for result in &mut results {
        fill_exact(rig, random);
        rig.run()?;
        *result = rig.c.bytes().to_vec();
        rig.swap_operands(&mut spare);
    }
    Ok((spare, results))
}

pub(super) fn probe(rig: &mut Rig, random: &mut Random) -> Result<(), Stop> {
    let (spare, results) = &mut two_sets(rig, random)?;
    in_turn(rig, spare, results)
}

/// Does `work`, and then looks for a race if other threads were busy meanwhile. In a worker, those are the kernel's.
pub(crate) fn after<T>(rig: &mut Rig, seed: u64, work: impl FnOnce(&mut Rig) -> Result<T, Stop>) -> Result<T, Stop> {
    let (before, outcome) = (other_threads_seconds(), work(rig)?);
    if rig.harness.is_supervised && other_threads_seconds() - before >= BUSY_SECONDS {
        probe(rig, &mut Random::new(seed, 4))?;
    }
    Ok(outcome)
}
