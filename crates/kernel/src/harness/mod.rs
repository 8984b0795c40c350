//! Calling a kernel. Every verb does so through a [`KernelHarness`], which fills the output with junk before a call and
//! surrounds each buffer with margins of NaN.

mod crash;
mod fault;
mod guarded;
mod matrix;
mod options;
mod placement;

pub use crash::{CallId, Crash};
pub use fault::{Fault, Stop};
pub use options::{Declared, HarnessOptions};

pub(crate) use fault::{alignment_hint, catch_fault};
pub(crate) use guarded::ALIGNMENT;
pub(crate) use matrix::{Axis, GuardedMatrix};
pub(crate) use placement::{Buffer, Placement};

use crash::Stage;
use lastbit_error::{Error, Result};
use lastbit_float::Random;
use lastbit_schema::FaultKind;
use lastbit_targets::{Arguments, CallingConvention, Kernel, KernelSubject, Scaling, Shape};

/// For each element of a matrix, the probes keep about this many bytes of their own.
const PROBE_BYTES_PER_ELEMENT: usize = 24;
/// The junk that an output is filled with before a call. Both are needed to catch a kernel that reads it: a NaN
/// survives multiplication by zero, and a number survives `fmax`.
pub(crate) const DIRTY_VALUES: [f64; 2] = [64.0, f64::NAN];

/// About what a call costs, in multiply-adds, with filling its inputs and reading its outputs.
pub(crate) fn call_cost(Shape { m, n, k }: Shape) -> u64 {
    let [m, n, k] = [m, n, k].map(|size| size as u64);
    (m * n).saturating_mul(k + 128).saturating_add(32 * (m + n) * k)
}

fn check_fits_in_memory(subject: &KernelSubject, shape @ Shape { m, n, k }: Shape) -> Result<()> {
    // SAFETY: `sysconf` has no preconditions.
    let [pages, page_bytes] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    let available = pages.max(0) as u128 * page_bytes.max(0) as u128;
    let elements: u128 = [m * k, k * n, m * n].into_iter().map(|count| count as u128).sum();
    let needed = elements * (subject.input.bytes() + PROBE_BYTES_PER_ELEMENT) as u128;
    if needed > available {
        return Err(Error::usage(format!(
            "the shape {shape} needs {} GiB, and this machine has {}; choose a smaller one",
            needed >> 30,
            available >> 30
        )));
    }
    Ok(())
}

/// A set of buffers that can be swapped for a harness's.
pub(crate) struct Buffers {
    a: GuardedMatrix,
    b: Option<GuardedMatrix>,
    c: GuardedMatrix,
}

impl Buffers {
    fn new(subject: &KernelSubject, Shape { m, n, k }: Shape) -> Result<Buffers> {
        let &KernelSubject { input, output, layout, convention, .. } = subject;
        let has_b = convention != CallingConvention::Sum;
        Ok(Buffers {
            b: has_b.then(|| GuardedMatrix::matrix(input, k, n, layout.b_transposed)).transpose()?,
            a: GuardedMatrix::matrix(input, m, k, layout.a_transposed)?,
            c: GuardedMatrix::matrix(output, m, n, false)?,
        })
    }
}

/// A kernel for C = A B, with its buffers at one shape.
pub(crate) struct KernelHarness<'a, 'b> {
    subject: &'a mut KernelSubject<'b>,
    pub options: HarnessOptions<'a>,
    call_id: CallId,
    placement: Placement,
    pub shape: Shape,
    pub a: GuardedMatrix,
    /// None for a plain sum, which is treated as if B were all ones.
    pub b: Option<GuardedMatrix>,
    pub c: GuardedMatrix,
    /// How often a kernel has been called on these buffers.
    pub calls: u64,
    quickest_seconds: f64,
}

impl<'a, 'b> KernelHarness<'a, 'b> {
    /// Allocates buffers aligned to 64 bytes. If the kernel has crashed at this shape before, returns that as a fault.
    pub fn new(subject: &'a mut KernelSubject<'b>, shape: Shape, options: HarnessOptions<'a>) -> Result<Self, Stop> {
        check_fits_in_memory(subject, shape)?;
        if let Some(fault) = options.known_fault(&subject.name, shape) {
            return Err(fault.into());
        }
        let Buffers { a, b, c } = Buffers::new(subject, shape)?;
        Ok(KernelHarness {
            call_id: CallId::new(&subject.name, shape),
            subject,
            options,
            placement: Placement::ALIGNED,
            shape,
            a,
            b,
            c,
            calls: 0,
            quickest_seconds: f64::MAX,
        })
    }

    pub fn subject(&self) -> &KernelSubject<'b> {
        self.subject
    }

    /// A device works on copies of the buffers, so their alignment and their guard pages mean nothing to it.
    pub fn is_on_device(&self) -> bool {
        self.subject.kernel.backend().is_some()
    }

    /// Whether the kernel is given both alpha and beta.
    pub fn takes_scaling(&self) -> bool {
        self.subject.takes_alpha() && self.subject.takes_beta()
    }

    /// None for the B of a plain sum.
    pub fn buffer(&self, buffer: Buffer) -> Option<&GuardedMatrix> {
        match buffer {
            Buffer::A => Some(&self.a),
            Buffer::B => self.b.as_ref(),
            Buffer::Output => Some(&self.c),
        }
    }

    pub fn buffer_mut(&mut self, buffer: Buffer) -> Option<&mut GuardedMatrix> {
        match buffer {
            Buffer::A => Some(&mut self.a),
            Buffer::B => self.b.as_mut(),
            Buffer::Output => Some(&mut self.c),
        }
    }

    /// A, and B if there is one.
    pub fn inputs(&self) -> impl Iterator<Item = &GuardedMatrix> {
        [&self.a].into_iter().chain(&self.b)
    }

    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut GuardedMatrix> {
        [&mut self.a].into_iter().chain(&mut self.b)
    }

    pub fn b_value(&self, term: usize, column: usize) -> f64 {
        self.b.as_ref().map_or(1.0, |b| b.get(term, column))
    }

    /// It does nothing for a plain sum.
    pub fn set_b(&mut self, term: usize, column: usize, value: f64) {
        self.b.iter_mut().for_each(|b| b.set(term, column, value));
    }

    /// Makes row `i` of A a copy of `lines[choices[i]]`.
    pub fn fill_rows_of_a(&mut self, lines: &[Vec<f64>], choices: &[usize]) {
        self.a.fill_lines(Axis::Rows, lines, choices);
    }

    /// Makes column `j` of B a copy of `lines[choices[j]]`. It does nothing for a plain sum.
    pub fn fill_columns_of_b(&mut self, lines: &[Vec<f64>], choices: &[usize]) {
        self.b.iter_mut().for_each(|b| b.fill_lines(Axis::Columns, lines, choices));
    }

    /// Another set of buffers of the same shape.
    pub fn spare_buffers(&self) -> Result<Buffers> {
        Buffers::new(self.subject, self.shape)
    }

    /// Both sets must be at aligned addresses.
    pub fn swap_buffers(&mut self, spare: &mut Buffers) {
        std::mem::swap(&mut self.a, &mut spare.a);
        std::mem::swap(&mut self.b, &mut spare.b);
        std::mem::swap(&mut self.c, &mut spare.c);
    }

    /// Moves the buffers, with their values.
    pub fn place(&mut self, placement: Placement) {
        for buffer in Buffer::ALL {
            if let Some(matrix) = self.buffer_mut(buffer) {
                matrix.move_to(placement.position_of(buffer));
            }
        }
        self.placement = placement;
    }

    /// Whether the kernel may be given buffers that are not aligned, and could tell.
    pub fn may_shift(&self) -> bool {
        !self.options.declared.aligned && !self.is_on_device()
    }

    /// A placement that starts each buffer at a random element of a cache line.
    pub fn random_shifts(&self, random: &mut Random) -> Placement {
        let mut shift = |like: &GuardedMatrix| random.below((ALIGNMENT / like.format.bytes()) as u64) as usize;
        Placement::Shifted { a: shift(&self.a), b: shift(&self.a), c: shift(&self.c) }
    }

    /// About what one call costs, in multiply-adds.
    pub fn call_cost(&self) -> u64 {
        call_cost(self.shape)
    }

    /// The number of calls times the quickest call's seconds. Unlike the total time, this barely grows on a busy
    /// machine.
    pub fn seconds(&self) -> f64 {
        self.quickest_seconds * self.calls as f64
    }

    /// The value to fill the output with before the next call. It is picked by the parity of the set bits in the call
    /// count. That sequence has no period, so no loop of probes always gets the same value.
    pub fn dirty_value(&self) -> f64 {
        if self.options.declared.zeroed_output { 0.0 } else { DIRTY_VALUES[self.calls.count_ones() as usize % 2] }
    }

    /// Calls the kernel on a dirty output.
    pub fn run(&mut self) -> Result<(), Stop> {
        self.run_from(self.dirty_value())
    }

    /// Calls the kernel, with every output set to `start` first.
    pub fn run_from(&mut self, start: f64) -> Result<(), Stop> {
        self.c.fill(start);
        self.run_scaled(Scaling::NONE)
    }

    /// Calls the kernel on the output as it is, and then checks the margins.
    pub fn run_scaled(&mut self, scaling: Scaling) -> Result<(), Stop> {
        let stage = if self.calls == 0 { Stage::Unjudged } else { Stage::of(self.placement) };
        let seconds = self.call(None, stage, scaling, 1)?;
        self.quickest_seconds = self.quickest_seconds.min(seconds);
        for buffer in Buffer::ALL {
            if let Some(place) = self.buffer(buffer).and_then(GuardedMatrix::stray_write) {
                return Err(Fault::new(FaultKind::OutOfBounds, format!("it writes {place} of {buffer}")).into());
            }
        }
        Ok(())
    }

    /// Calls the kernel, or another of the same formats and layout, `repeats` times with no checks.
    /// Returns the mean seconds of a call.
    pub fn time(&mut self, other: Option<&mut (dyn Kernel + '_)>, repeats: u32) -> Result<f64> {
        self.call(other, Stage::Unjudged, Scaling::NONE, repeats)
    }

    fn call(
        &mut self,
        other: Option<&mut (dyn Kernel + '_)>,
        stage: Stage,
        scaling: Scaling,
        repeats: u32,
    ) -> Result<f64> {
        (self.options.watch)(Some(self.call_id.with_stage(stage)))?;
        let kernel: &mut dyn Kernel = match other {
            Some(other) => other,
            None => &mut *self.subject.kernel,
        };
        self.calls += u64::from(repeats);
        let inputs: &mut [_] = match &mut self.b {
            Some(b) => &mut [self.a.argument(), b.argument()],
            None => &mut [self.a.argument()],
        };
        let arguments = &mut Arguments { inputs, outputs: &mut [self.c.argument()], scalars: &scaling.scalars() };
        let outcome = kernel.timed(arguments, repeats);
        (self.options.watch)(None).and(outcome)
    }

    /// Every row and column of the output.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let Shape { m, n, .. } = self.shape;
        (0..m).flat_map(move |row| (0..n).map(move |column| (row, column)))
    }

    /// The row and column of the first output whose bits are not those in `earlier`.
    pub fn first_change(&self, earlier: &[u8]) -> Option<(usize, usize)> {
        let now = Some(self.c.bytes()).filter(|&now| now != earlier)?;
        let byte = now.iter().zip(earlier).position(|(now, was)| now != was)?;
        Some(self.shape.row_and_column(byte / self.c.format.bytes()))
    }
}
