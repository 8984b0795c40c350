//! Loading and calling a kernel, on the worker's side.

use crate::request::{DeclaredOptions, KernelOptions, Parsed};
use crate::worker::{KernelTask, Worker, WorkerMessage};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_kernel::{Call, Crash, Declared, Harness, Venture, exercise};
use lastbit_targets::{KernelSubject, KernelTargetOptions, Operation, Shape, open_kernel};

/// The variables that a BLAS, or OpenMP code, takes its number of threads from.
pub(super) const THREAD_SETTINGS: [&str; 4] =
    ["OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"];

/// What a kernel needs of its buffers.
pub(super) fn declared_needs(options: &KernelOptions) -> Declared {
    Declared { aligned: options.aligned, zeroed_output: options.zeroed_output, ..Declared::default() }
}

/// Those needs, and what an audit is to accept.
pub(super) fn declared(options: &DeclaredOptions, kernel: &KernelOptions) -> Declared {
    Declared {
        inputs: Parsed::of(&options.narrowed_inputs),
        accumulator: Parsed::of(&options.accumulator),
        flushes: options.allow.is_some(),
        skips_zeros: options.skips_zeros,
        ..declared_needs(kernel)
    }
}

/// `formats` are its inputs' and its output's, unless the options give others.
fn loading(options: &KernelOptions, formats: Option<(Format, Format)>) -> KernelTargetOptions {
    let (input, output) = formats.unzip();
    KernelTargetOptions {
        abi: Parsed::of(&options.abi),
        call: options.call.clone(),
        layout: Parsed::of(&options.layout).unwrap_or_default(),
        format: Parsed::of(&options.format).or(input),
        out_format: Parsed::of(&options.out_format).or(output),
        half: Parsed::of(&options.half),
        cflags: options.cflags.join(" "),
        device: options.device.clone(),
        grid: Parsed::of(&options.grid),
        block: Parsed::of(&options.block),
    }
}

/// Loads a kernel that is to do what `stock` does. A line of C that calls the stock kernel calls this one too.
pub(super) fn open_beside(
    target: &str,
    options: &KernelOptions,
    stock: &KernelSubject,
) -> Result<KernelSubject<'static>> {
    let [from, to] = [stock.name.as_str(), target].map(|name| format!("{}(", name.rsplit(':').next().unwrap_or(name)));
    let mut request = loading(options, Some((stock.input, stock.output)));
    request.call = request.call.map(|call| call.strip_prefix(&from).map_or(call.clone(), |rest| to + rest));
    request.abi = request.abi.or(Some(stock.operation).filter(|abi| matches!(abi, Operation::Sum | Operation::Dot)));
    open_kernel(target, &request)
}

/// A worker, with what earlier ones did of its task.
pub(super) struct KernelWorker<'a> {
    pub task: &'a KernelTask,
    pub worker: &'a Worker<'a>,
}

impl KernelWorker<'_> {
    /// Loads the kernel. `formats` are its inputs' and its output's, unless the options give others.
    pub fn open(
        &self,
        target: &str,
        options: &KernelOptions,
        formats: Option<(Format, Format)>,
    ) -> Result<KernelSubject<'static>> {
        let subject = open_kernel(target, &loading(options, formats));
        self.worker.watch.begin(None, None);
        subject
    }

    /// Runs `work` with a harness that tells the supervisor of each call, and stops after an interrupt.
    pub fn with_harness<T>(&self, declared: Declared, work: impl FnOnce(Harness) -> T) -> T {
        let watch = self.worker.watch;
        let on_call = |call: Option<Call>| {
            match call {
                Some(Call { tag, sizes }) => watch.calling(0, tag, &sizes),
                None => watch.returned(0),
            }
            if watch.is_cancelled() && call.is_none() { Err(Error::interrupted()) } else { Ok(()) }
        };
        let crash = |venture: &Venture| if let Venture::Call(crash) = venture { Some(crash.clone()) } else { None };
        let crashes: Vec<Crash> = self.task.fatal.iter().filter_map(crash).collect();
        work(Harness { declared, watch: &on_call, is_supervised: self.worker.is_isolated, crashes: &crashes })
    }

    /// The shapes that earlier workers have not reported on, each with its place among all.
    pub fn shapes_left(&self, shapes: &[Shape]) -> Vec<(usize, Shape)> {
        shapes.iter().copied().enumerate().skip(self.task.shapes_done).collect()
    }

    pub fn has_died_of(&self, venture: &Venture) -> bool {
        self.task.fatal.contains(venture)
    }

    /// Tells the supervisor of a venture, so that it can try again without one that kills the worker.
    pub fn venturing(&self, venture: Option<Venture>) {
        _ = self.worker.send(WorkerMessage::Venturing(venture));
    }

    /// Leaves in a kernel whatever it keeps from calls at its other shapes, unless that has killed a worker.
    pub fn carry_state(&self, subject: &mut KernelSubject, shapes: &[Shape], declared: Declared) {
        if shapes.len() > 1 && !self.has_died_of(&Venture::OtherK) {
            self.venturing(Some(Venture::OtherK));
            self.with_harness(declared, |harness| exercise(subject, shapes, harness));
            self.venturing(None);
        }
    }
}
