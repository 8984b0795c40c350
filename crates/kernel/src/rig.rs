//! A kernel with its buffers at one shape, addressed by row and column whatever their layout.

use crate::matrix::Matrix;
use crate::recipe::Recipe;
use lastbit_targets::{Kernel, KernelSubject, Operation, Shape};

/// Beside each element as stored, the probes keep about this many bytes.
const OVERHEAD: usize = 24;

/// Told the shape before each call, and None after it. It may stop the work with an error.
pub type Watch<'a> = &'a dyn Fn(Option<Shape>) -> Result<(), String>;

/// About what a call costs, in multiply-adds, with filling its inputs and reading its outputs.
pub(crate) fn work(Shape { m, n, k }: Shape) -> u64 {
    let [m, n, k] = [m, n, k].map(|size| size as u64);
    (m * n).saturating_mul(k + 128).saturating_add(32 * (m + n) * k)
}

pub(crate) struct Rig<'a, 'b> {
    subject: &'a mut KernelSubject<'b>,
    watch: Watch<'a>,
    pub shape: Shape,
    pub a: Matrix,
    /// A sum has none: it is all ones.
    pub b: Option<Matrix>,
    pub c: Matrix,
    pub calls: u64,
}

fn physical_memory() -> u128 {
    // SAFETY: `sysconf` has no preconditions.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.max(0) as u128 * size.max(0) as u128
}

impl<'a, 'b> Rig<'a, 'b> {
    /// With its buffers aligned to 64 bytes.
    pub fn new(subject: &'a mut KernelSubject<'b>, shape: Shape, watch: Watch<'a>) -> Result<Self, String> {
        Rig::shifted(subject, shape, watch, 0)
    }

    pub fn misaligned(subject: &'a mut KernelSubject<'b>, shape: Shape, watch: Watch<'a>) -> Result<Self, String> {
        Rig::shifted(subject, shape, watch, 1)
    }

    fn shifted(
        subject: &'a mut KernelSubject<'b>,
        shape: Shape,
        watch: Watch<'a>,
        shift: usize,
    ) -> Result<Self, String> {
        let (Shape { m, n, k }, KernelSubject { input, output, layout, .. }) = (shape, &*subject);
        let needed = [m * k, k * n, m * n].into_iter().map(|count| count as u128).sum::<u128>()
            * (input.bytes() + OVERHEAD) as u128;
        if needed > physical_memory() {
            return Err(format!(
                "the shape {shape} needs {} GiB, and this machine has {}; choose a smaller one",
                needed >> 30,
                physical_memory() >> 30
            ));
        }
        let b = (subject.operation != Operation::Sum).then(|| Matrix::new(*input, k, n, layout.0[1], shift));
        Ok(Rig {
            a: Matrix::new(*input, m, k, layout.0[0], shift),
            b,
            c: Matrix::new(*output, m, n, false, shift),
            subject,
            watch,
            shape,
            calls: 0,
        })
    }

    pub fn b_value(&self, k: usize, column: usize) -> f64 {
        self.b.as_ref().map_or(1.0, |b| b.get(k, column))
    }

    pub fn work(&self) -> u64 {
        work(self.shape)
    }

    pub fn takes_scale(&self) -> bool {
        self.subject.kernel.takes_scale()
    }

    /// Calls the kernel, with every output set to `start` first.
    pub fn run(&mut self, start: f64) -> Result<(), String> {
        self.c.fill(start);
        self.run_scaled(1.0, 0.0)
    }

    /// Calls the kernel on the output as it is.
    pub fn run_scaled(&mut self, alpha: f64, beta: f64) -> Result<(), String> {
        self.call(None, [alpha, beta], 1).map(drop)
    }

    /// Calls the kernel, or another of the same formats and layout, `repeats` times. Gives the seconds of each.
    pub fn call(&mut self, other: Option<&mut dyn Kernel>, scale: [f64; 2], repeats: u32) -> Result<f64, String> {
        let kernel: &mut dyn Kernel = match other {
            Some(other) => other,
            None => &mut *self.subject.kernel,
        };
        self.calls += u64::from(repeats);
        (self.watch)(Some(self.shape))?;
        let matrices = [self.a.room(), self.b.as_mut().map(Matrix::room).unwrap_or_default(), self.c.room()];
        let outcome = kernel.timed(self.shape, matrices, scale, repeats);
        (self.watch)(None).and(outcome)
    }

    /// A recipe as a kernel that runs where this one does.
    pub fn replay(&self, recipe: &Recipe, threads: usize) -> Result<Box<dyn Kernel>, String> {
        recipe.beside(self.subject, threads)
    }

    /// Every row and column of the output.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let Shape { m, n, .. } = self.shape;
        (0..m).flat_map(move |row| (0..n).map(move |column| (row, column)))
    }
}
