//! A product that lastbit computes itself: its inputs, and how the work is run.

use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_targets::Shape;
use std::sync::Mutex;

/// The values of A and B.
#[derive(Clone, Copy)]
pub struct Factors<'a> {
    /// The sizes of both.
    pub shape: Shape,
    /// M rows of K values.
    pub a: &'a [f64],
    /// K rows of N values.
    pub b: &'a [f64],
}

impl<'a> Factors<'a> {
    /// The same product in bands of rows, each of about `work` multiply-adds, so that it can be cancelled between them.
    /// A band has at least 64 rows, since B is read again for each.
    pub(crate) fn bands(self, work: usize) -> impl Iterator<Item = Factors<'a>> {
        let Shape { m, n, k } = self.shape;
        let rows = (work / (n * k)).clamp(64.min(m), m);
        self.a.chunks(rows * k).map(move |a| Factors { shape: Shape { m: a.len() / k, n, k }, a, b: self.b })
    }
}

/// How to run a long computation.
#[derive(Clone, Copy)]
pub struct Execution<'a> {
    /// The most threads to use.
    pub threads: usize,
    /// The vector instructions to use.
    pub level: Level,
    /// Is called now and then, and cancels the work by returning an error.
    pub go_on: &'a dyn Fn() -> Result<()>,
}

impl<'a> Execution<'a> {
    /// With the best vector instructions that this CPU has, unless the environment names others.
    pub fn new(threads: usize, go_on: &'a dyn Fn() -> Result<()>) -> Result<Execution<'a>> {
        Ok(Execution { threads, level: Level::chosen()?, go_on })
    }
}

/// Runs the jobs on up to one thread per element of `scratches`. Each thread has one scratch to itself.
pub(crate) fn run_on_threads<Job: Send, Scratch: Send>(
    jobs: Vec<Job>,
    scratches: &mut [Scratch],
    work: impl Fn(Job, &mut Scratch) + Sync,
) {
    let extra_threads = jobs.len().saturating_sub(1);
    let queue = Mutex::new(jobs.into_iter());
    let serve =
        |scratch: &mut Scratch| std::iter::from_fn(|| queue.lock().ok()?.next()).for_each(|job| work(job, scratch));
    let Some((for_this_thread, others)) = scratches.split_first_mut() else { return };
    std::thread::scope(|scope| {
        others.iter_mut().take(extra_threads).for_each(|scratch| _ = scope.spawn(|| serve(scratch)));
        serve(for_this_thread)
    })
}
