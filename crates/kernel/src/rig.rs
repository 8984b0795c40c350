//! A kernel with its buffers at one shape, addressed by row and column whatever their layout.
//!
//! Every command calls kernels through this, so all give them dirty outputs and margins of NaN.

use crate::harness::{Call, Fault, Harness, OPERANDS, Placement, Stage, Stop};
use crate::matrix::{ALIGNMENT, Matrix};
use crate::recipe::Recipe;
use lastbit_error::{Error, Result};
use lastbit_float::Random;
use lastbit_targets::{Kernel, KernelSubject, Operation, Shape};

/// Beside each element as stored, the probes keep about this many bytes.
const OVERHEAD: usize = 24;
/// What an output holds before a call, in turn. A NaN survives a product with zero, and a number survives `fmax`.
pub(crate) const DIRT: [f64; 2] = [64.0, f64::NAN];

/// About what a call costs, in multiply-adds, with filling its inputs and reading its outputs.
pub(crate) fn work(Shape { m, n, k }: Shape) -> u64 {
    let [m, n, k] = [m, n, k].map(|size| size as u64);
    (m * n).saturating_mul(k + 128).saturating_add(32 * (m + n) * k)
}

pub(crate) struct Rig<'a, 'b> {
    subject: &'a mut KernelSubject<'b>,
    pub harness: Harness<'a>,
    call: Call,
    placement: Placement,
    pub shape: Shape,
    pub a: Matrix,
    /// A sum has none: it is all ones.
    pub b: Option<Matrix>,
    pub c: Matrix,
    pub calls: u64,
    /// The seconds of its quickest call.
    quickest: f64,
}

fn physical_memory() -> u128 {
    // SAFETY: `sysconf` has no preconditions.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.max(0) as u128 * size.max(0) as u128
}

/// A, B and C.
pub(crate) type Operands = (Matrix, Option<Matrix>, Matrix);

fn operands(subject: &KernelSubject, Shape { m, n, k }: Shape) -> Result<Operands> {
    let &KernelSubject { input, output, layout, operation, .. } = subject;
    let b = (operation != Operation::Sum).then(|| Matrix::guarded(input, k, n, layout.0[1])).transpose()?;
    Ok((Matrix::guarded(input, m, k, layout.0[0])?, b, Matrix::guarded(output, m, n, false)?))
}

impl<'a, 'b> Rig<'a, 'b> {
    /// With its buffers aligned to 64 bytes.
    pub fn new(subject: &'a mut KernelSubject<'b>, shape: Shape, harness: Harness<'a>) -> Result<Self, Stop> {
        let (Shape { m, n, k }, call) = (shape, Call::new(&subject.name, shape));
        let needed = [m * k, k * n, m * n].into_iter().map(|count| count as u128).sum::<u128>()
            * (subject.input.bytes() + OVERHEAD) as u128;
        if needed > physical_memory() {
            return Err(Stop::Failed(Error::usage(format!(
                "the shape {shape} needs {} GiB, and this machine has {}; choose a smaller one",
                needed >> 30,
                physical_memory() >> 30
            ))));
        } else if let Some(fault) = harness.known_fault(call) {
            return Err(fault.into());
        }
        let (a, b, c) = operands(subject, shape)?;
        Ok(Rig { a, b, c, subject, harness, call, placement: Placement::ALIGNED, shape, calls: 0, quickest: f64::MAX })
    }

    /// Another set of buffers like its own.
    pub fn spare_operands(&self) -> Result<Operands> {
        operands(self.subject, self.shape)
    }

    /// Both sets must be aligned.
    pub fn swap_operands(&mut self, (a, b, c): &mut Operands) {
        std::mem::swap(&mut self.a, a);
        std::mem::swap(&mut self.b, b);
        std::mem::swap(&mut self.c, c);
    }

    pub fn kernel(&self) -> &dyn Kernel {
        &*self.subject.kernel
    }

    /// Moves the buffers, with their values.
    pub fn place(&mut self, placement: Placement) {
        for (operand, matrix) in [Some(&mut self.a), self.b.as_mut(), Some(&mut self.c)].into_iter().enumerate() {
            matrix.into_iter().for_each(|matrix| matrix.move_to(placement.position(operand)));
        }
        self.placement = placement;
    }

    /// Whether the kernel may be given buffers that are not aligned, and could tell.
    pub fn may_shift(&self) -> bool {
        !self.harness.declared.aligned && self.kernel().backend().is_none()
    }

    /// Each buffer at any element of a cache line.
    pub fn random_shifts(&self, random: &mut Random) -> Placement {
        let formats = [self.a.format, self.a.format, self.c.format];
        Placement::Shifted(formats.map(|format| random.below((ALIGNMENT / format.bytes()) as u64) as usize))
    }

    pub fn b_value(&self, k: usize, column: usize) -> f64 {
        self.b.as_ref().map_or(1.0, |b| b.get(k, column))
    }

    pub fn work(&self) -> u64 {
        work(self.shape)
    }

    /// The time in the kernel so far, had every call been as quick as the quickest. A busy machine adds little to it.
    pub fn seconds(&self) -> f64 {
        self.quickest * self.calls as f64
    }

    pub fn takes_scale(&self) -> bool {
        self.subject.kernel.takes_scale()
    }

    /// What the output is to hold before the next call.
    pub fn dirt(&self) -> f64 {
        if self.harness.declared.zeroed_output { 0.0 } else { DIRT[self.calls.count_ones() as usize % 2] }
    }

    /// Calls the kernel on a dirty output.
    pub fn run(&mut self) -> Result<(), Stop> {
        self.run_from(self.dirt())
    }

    /// Calls the kernel, with every output set to `start` first.
    pub fn run_from(&mut self, start: f64) -> Result<(), Stop> {
        self.c.fill(start);
        self.run_scaled(1.0, 0.0)
    }

    /// Calls the kernel on the output as it is, and then looks at the margins.
    pub fn run_scaled(&mut self, alpha: f64, beta: f64) -> Result<(), Stop> {
        let stage = if self.calls == 0 { Stage::Unjudged } else { self.placement.stage() };
        let seconds = self.call(None, stage, [alpha, beta], 1)?;
        self.quickest = self.quickest.min(seconds);
        for (name, matrix) in OPERANDS.into_iter().zip([Some(&self.a), self.b.as_ref(), Some(&self.c)]) {
            if let Some(place) = matrix.and_then(Matrix::stray_write) {
                return Err(Fault::new("out-of-bounds", format!("it writes {place} of {name}")).into());
            }
        }
        Ok(())
    }

    /// Calls the kernel, or another of the same formats and layout, `repeats` times with no checks.
    /// Gives the seconds of each.
    pub fn time(&mut self, other: Option<&mut dyn Kernel>, repeats: u32) -> Result<f64> {
        self.call(other, Stage::Unjudged, [1.0, 0.0], repeats)
    }

    fn call(&mut self, other: Option<&mut dyn Kernel>, stage: Stage, scale: [f64; 2], repeats: u32) -> Result<f64> {
        (self.harness.watch)(Some(self.call.at(stage)))?;
        let kernel: &mut dyn Kernel = match other {
            Some(other) => other,
            None => &mut *self.subject.kernel,
        };
        self.calls += u64::from(repeats);
        let matrices = [self.a.room(), self.b.as_mut().map(Matrix::room).unwrap_or_default(), self.c.room()];
        let outcome = kernel.timed(self.shape, matrices, scale, repeats);
        (self.harness.watch)(None).and(outcome)
    }

    /// A recipe as a kernel that runs where this one does.
    pub fn replay(&self, recipe: &Recipe, threads: usize) -> Result<Box<dyn Kernel>> {
        recipe.beside(self.subject, threads)
    }

    /// Every row and column of the output.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let Shape { m, n, .. } = self.shape;
        (0..m).flat_map(move |row| (0..n).map(move |column| (row, column)))
    }

    /// The first output whose bits are not those in `earlier`.
    pub fn first_change(&self, earlier: &[u8]) -> Option<(usize, usize)> {
        let now = Some(self.c.bytes()).filter(|&now| now != earlier)?;
        let flat = now.iter().zip(earlier).position(|(now, was)| now != was)? / self.c.format.bytes();
        Some((flat / self.shape.n, flat % self.shape.n))
    }
}
