//! Loading and calling a kernel, on the worker's side.

use crate::request::{DeclaredOptions, KernelOptions, Parsed};
use crate::worker::{KernelTask, Worker, WorkerMessage};
use lastbit_error::{Error, Result};
use lastbit_kernel::{CallId, Declared, HarnessOptions, RiskyPhase, prime_state};
use lastbit_targets::{KernelFormats, KernelSubject, KernelTargetOptions, Shape, open_kernel};

/// The variables that a BLAS, or OpenMP code, takes its number of threads from.
pub(super) const THREAD_SETTINGS: [&str; 4] =
    ["OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"];

/// What the user says that the kernel needs of its buffers: alignment, or an output of zeros.
pub(super) fn buffer_needs(options: &KernelOptions) -> Declared {
    Declared { aligned: options.aligned, zeroed_output: options.zeroed_output, ..Declared::default() }
}

/// The departures that the user tells an audit to accept, with the kernel's [`buffer_needs`].
pub(super) fn audit_allowances(options: &DeclaredOptions, kernel: &KernelOptions) -> Declared {
    Declared {
        inputs: Parsed::value_of(&options.narrowed_inputs),
        accumulator: Parsed::value_of(&options.accumulator),
        // The only excuse that `allow` takes for a kernel is flushing.
        flushes: options.allow.is_some(),
        skips_zeros: options.skips_zeros,
        ..buffer_needs(kernel)
    }
}

/// The options as `targets` takes them. `formats` are the defaults for the formats that the options leave out.
fn target_options(options: &KernelOptions, formats: Option<KernelFormats>) -> KernelTargetOptions {
    KernelTargetOptions {
        abi: Parsed::value_of(&options.abi),
        call: options.call.clone(),
        layout: Parsed::value_of(&options.layout).unwrap_or_default(),
        format: Parsed::value_of(&options.format).or(formats.map(|formats| formats.input)),
        out_format: Parsed::value_of(&options.out_format).or(formats.map(|formats| formats.output)),
        half: Parsed::value_of(&options.half),
        cflags: options.cflags.join(" "),
        device: options.device.clone(),
        grid: Parsed::value_of(&options.grid),
        block: Parsed::value_of(&options.block),
    }
}

/// Loads a candidate with the stock kernel's formats. If the `call` option starts with the stock's function name, the
/// candidate's name is put in its place.
pub(super) fn open_like(
    target: &str,
    options: &KernelOptions,
    stock: &KernelSubject,
) -> Result<KernelSubject<'static>> {
    let [stock_call, target_call] =
        [stock.name.as_str(), target].map(|name| format!("{}(", name.rsplit(':').next().unwrap_or(name)));
    let mut options = target_options(options, Some(stock.formats()));
    if let Some(arguments) = options.call.as_ref().and_then(|call| call.strip_prefix(&stock_call)) {
        options.call = Some(target_call + arguments);
    }
    // A candidate for a sum or a dot product takes the same arguments. One for a BLAS product has the plain signature.
    options.abi = options.abi.or(stock.convention.has_one_output().then_some(stock.convention));
    open_kernel(target, &options)
}

/// A worker, with the progress and the crashes of the workers that had its task before it.
pub(super) struct KernelWorker<'a> {
    pub task: &'a KernelTask,
    pub worker: &'a Worker<'a>,
}

impl KernelWorker<'_> {
    /// Loads the kernel, which has `formats` unless the options give others.
    pub fn open(
        &self,
        target: &str,
        options: &KernelOptions,
        formats: Option<KernelFormats>,
    ) -> Result<KernelSubject<'static>> {
        let subject = open_kernel(target, &target_options(options, formats));
        // This tells the supervisor that loading is over, so that only the time-out for single calls applies.
        self.worker.watch.begin(None, None);
        subject
    }

    /// Runs `work` with harness options that tell the supervisor of each call, and stop the work if it is cancelled.
    pub fn with_harness<T>(&self, declared: Declared, work: impl FnOnce(HarnessOptions) -> T) -> T {
        let watch = self.worker.watch;
        let on_call = |call: Option<CallId>| {
            match call {
                // A sweep's status is reused: thread 0, with the call's tag for its block and the sizes for its input.
                Some(CallId { tag, sizes }) => watch.calling(0, tag, &sizes),
                None => watch.returned(0),
            }
            if watch.is_cancelled() && call.is_none() { Err(Error::interrupted()) } else { Ok(()) }
        };
        let is_supervised = self.worker.is_isolated;
        work(HarnessOptions { declared, watch: &on_call, is_supervised, crashes: &self.task.crashes })
    }

    /// The shapes that earlier workers have not reported on, each with its index among all.
    pub fn shapes_left(&self, shapes: &[Shape]) -> Vec<(usize, Shape)> {
        shapes.iter().copied().enumerate().skip(self.task.shapes_done).collect()
    }

    pub fn has_died_in(&self, phase: RiskyPhase) -> bool {
        self.task.fatal_phases.contains(&phase)
    }

    /// Tells the supervisor that a risky phase has begun, or with None that it has ended.
    pub fn announce(&self, phase: Option<RiskyPhase>) {
        _ = self.worker.send(WorkerMessage::RiskyPhase(phase));
    }

    /// Calls the kernel at its smallest and largest shapes first, to expose scratch memory that it keeps between calls.
    /// This is left out once it has killed a worker.
    pub fn prime_state(&self, subject: &mut KernelSubject, shapes: &[Shape], declared: Declared) {
        if shapes.len() > 1 && !self.has_died_in(RiskyPhase::OtherK) {
            self.announce(Some(RiskyPhase::OtherK));
            self.with_harness(declared, |options| prime_state(subject, shapes, options));
            self.announce(None);
        }
    }
}
