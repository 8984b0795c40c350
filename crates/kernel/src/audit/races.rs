//! Repeated calls, from one thread and then from two, on data that is exact in any order.

use super::memory::fill_exact;
use crate::harness::{Fault, REENTRANCY_HINT, Stage, Stop};
use crate::matrix::Matrix;
use crate::rig::{Operands, Rig};
use lastbit_float::Random;
use lastbit_targets::{Kernel, Shape};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A race is met at some rate in time, whatever the shape, so the calls are limited by the clock.
const SLICE: Duration = Duration::from_millis(20);
/// A kernel that keeps other threads busy gets more slices, up to this.
const THREADED_TIME: Duration = Duration::from_secs(1);
/// Other threads are busy if they use this much CPU time. A worker's own watchdog uses far less.
const BUSY_SECONDS: f64 = 5e-4;
/// Ample for kernels that pack into arrays on the stack.
const STACK_BYTES: usize = 256 << 20;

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
    let (mut slice, mut others) = (start, other_threads_seconds());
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
            if others - before < BUSY_SECONDS || start.elapsed() >= THREADED_TIME {
                return Ok(());
            }
            slice = Instant::now();
        }
    }
}

/// One of two threads that call the kernel at once.
struct Caller<'a> {
    kernel: Box<dyn Kernel + Send>,
    matrices: (&'a mut Matrix, Option<&'a mut Matrix>, &'a mut Matrix),
    result: &'a [u8],
}

impl Caller<'_> {
    /// Calls until both threads have had a slice. Gives the calls made, or None after a wrong result.
    fn run(self, shape: Shape, dirt: f64, unfinished: &AtomicUsize) -> Option<u64> {
        let Caller { mut kernel, matrices: (a, mut b, c), result } = self;
        let (start, mut calls, mut is_counted) = (Instant::now(), 0, false);
        loop {
            c.fill(dirt);
            let matrices = [a.room(), b.as_deref_mut().map(Matrix::room).unwrap_or_default(), c.room()];
            let is_right = kernel.multiply(shape, matrices, [1.0, 0.0]).is_ok() && c.bytes() == result;
            calls += 1;
            if !is_counted && (!is_right || start.elapsed() >= SLICE) {
                unfinished.fetch_sub(1, Relaxed);
                is_counted = true;
            }
            if !is_right || unfinished.load(Relaxed) == 0 {
                return is_right.then_some(calls);
            }
        }
    }
}

/// Scratch memory that is static shows when two threads call at once, each on its own buffers.
fn at_once(rig: &mut Rig, spare: &mut Operands, results: &[Vec<u8>; 2]) -> Result<(), Stop> {
    let (Some(first), Some(second)) = (rig.kernel().for_another_thread(), rig.kernel().for_another_thread()) else {
        return Ok(());
    };
    let (shape, dirt, unfinished) = (rig.shape, rig.dirt(), &AtomicUsize::new(2));
    rig.begin(Stage::Concurrent)?;
    let own = Caller { kernel: first, matrices: (&mut rig.a, rig.b.as_mut(), &mut rig.c), result: &results[0] };
    let other =
        Caller { kernel: second, matrices: (&mut spare.0, spare.1.as_mut(), &mut spare.2), result: &results[1] };
    let calls = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let other = thread.spawn_scoped(scope, || other.run(shape, dirt, unfinished))?;
        Ok::<_, std::io::Error>(own.run(shape, dirt, unfinished).zip(other.join().ok().flatten()))
    });
    (rig.harness.watch)(None)?;
    let evidence =
        format!("its result changes when two threads call it at once, each on its own buffers; {REENTRANCY_HINT}");
    let calls = calls.map_err(|error| format!("cannot start a thread: {error}"))?;
    let (own, other) = calls.ok_or(Fault::new("not-reentrant", evidence))?;
    rig.calls += own + other;
    Ok(())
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
    in_turn(rig, spare, results)?;
    if rig.harness.is_supervised && !rig.harness.declared.not_reentrant {
        at_once(rig, spare, results)?;
    }
    Ok(())
}

/// Does `work`, and then looks for a race if other threads were busy meanwhile. In a worker, those are the kernel's.
pub(crate) fn after<T>(rig: &mut Rig, seed: u64, work: impl FnOnce(&mut Rig) -> Result<T, Stop>) -> Result<T, Stop> {
    let (before, outcome) = (other_threads_seconds(), work(rig)?);
    if rig.harness.is_supervised && other_threads_seconds() - before >= BUSY_SECONDS {
        let (spare, results) = &mut two_sets(rig, &mut Random::new(seed, 4))?;
        in_turn(rig, spare, results)?;
    }
    Ok(outcome)
}
