//! What the commands on kernels share.

use super::Output;
use super::board::Board;
use super::supervise::{Ending, Supervisor};
use super::worker::{Message, Order, Task, send};
use clap::Args;
use lastbit_float::Format;
use lastbit_kernel::{Call, Crash, Declared, Harness, Venture, exercise};
use lastbit_sweep::Watch;
use lastbit_targets::device::Geometry;
use lastbit_targets::{Half, KernelRequest, KernelSubject, Layout, Operation, Shape, open_kernel};
use std::time::Duration;

/// The variables that a BLAS, or OpenMP code, takes its number of threads from.
pub(super) const THREAD_SETTINGS: [&str; 4] =
    ["OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"];

/// How to load and call a kernel.
#[derive(Args)]
#[command(next_help_heading = "Calling")]
pub(super) struct KernelArgs {
    /// mnk, square, gemv, dot or sum [default: read off a cblas name, or mnk]
    #[arg(long)]
    abi: Option<Operation>,
    /// A line of C that calls it, on a, b, c, m, n, k, alpha and beta; --abi then says which shapes it takes
    #[arg(long, value_name = "C", allow_hyphen_values = true)]
    call: Option<String>,
    /// nn, nt, tn or tt: whether A, and B, is stored transposed
    #[arg(long, default_value = "nn")]
    layout: Layout,
    /// The inputs' format [default: read off a cblas name, or f32]
    #[arg(long)]
    format: Option<Format>,
    /// The output's format, if it differs
    #[arg(long, value_name = "FORMAT")]
    out_format: Option<Format>,
    /// bits (uint16_t) or float (_Float16, __bf16): how it returns f16 or bf16
    #[arg(long, value_name = "bits|float")]
    half: Option<Half>,
    /// Flags for $CC or $CXX, after -O2; or for the device's compiler
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Vec<String>,
    /// A device's number in `lastbit list`, or part of its name [default: the first GPU, or the first device]
    #[arg(long, value_name = "N|NAME")]
    device: Option<String>,
    /// On a device: the work-items across and down, such as n/4,m [default: n,m]
    #[arg(long, value_name = "SIZES")]
    grid: Option<Geometry>,
    /// On a device: the work-items in each group [default: 16,4]
    #[arg(long, value_name = "SIZES")]
    block: Option<Geometry>,
    /// Its buffers are always aligned to 64 bytes, so try no others
    #[arg(long)]
    aligned: bool,
    /// Its output must start at zero
    #[arg(long)]
    zeroed_output: bool,
    /// Take it for hung if one call lasts this long
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = super::args::time)]
    pub timeout: Duration,
}

impl KernelArgs {
    /// What it needs of its buffers.
    pub fn declared(&self) -> Declared {
        Declared { aligned: self.aligned, zeroed_output: self.zeroed_output, ..Declared::default() }
    }

    /// The inputs' format and the output's, where nothing else says.
    pub fn formats(&self) -> (Format, Format) {
        let input = self.format.unwrap_or(Format::F32);
        (input, self.out_format.unwrap_or(input))
    }

    fn request(&self, formats: Option<(Format, Format)>) -> KernelRequest {
        let &KernelArgs { abi, ref call, layout, format, out_format, half, ref cflags, .. } = self;
        let (format, out_format) =
            (format.or(formats.map(|formats| formats.0)), out_format.or(formats.map(|formats| formats.1)));
        KernelRequest {
            abi,
            call: call.clone(),
            layout,
            format,
            out_format,
            half,
            cflags: cflags.join(" "),
            device: self.device.clone(),
            grid: self.grid.clone(),
            block: self.block.clone(),
        }
    }

    /// Loads a kernel in the worker. `formats` are its inputs' and its output's, unless the user gave others.
    pub fn open(
        &self,
        target: &str,
        formats: Option<(Format, Format)>,
        board: &Board,
    ) -> Result<KernelSubject<'static>, String> {
        let subject = open_kernel(target, &self.request(formats));
        board.begin(None, None);
        subject
    }

    /// Loads a kernel that is to do what `stock` does. A `--call` that names the stock kernel holds for this one too.
    pub fn open_beside(&self, target: &str, stock: &KernelSubject) -> Result<KernelSubject<'static>, String> {
        let [from, to] =
            [stock.name.as_str(), target].map(|name| format!("{}(", name.rsplit(':').next().unwrap_or(name)));
        let mut request = self.request(Some((stock.input, stock.output)));
        request.call = request.call.map(|call| call.strip_prefix(&from).map_or(call.clone(), |rest| to + rest));
        request.abi =
            request.abi.or(Some(stock.operation).filter(|own| matches!(own, Operation::Sum | Operation::Dot)));
        open_kernel(target, &request)
    }
}

/// Runs `work` with a harness that shows each call on the board, and stops after an interrupt.
pub(super) fn with_harness<T>(order: &Order, board: &Board, declared: Declared, work: impl FnOnce(Harness) -> T) -> T {
    let watch = |call: Option<Call>| {
        match call {
            Some(Call { tag, sizes }) => board.calling(0, tag, &sizes),
            None => board.returned(0),
        }
        if board.is_cancelled() && call.is_none() { Err("interrupted".to_owned()) } else { Ok(()) }
    };
    let crash = |venture: &Venture| if let Venture::Call(crash) = venture { Some(crash.clone()) } else { None };
    let crashes: Vec<Crash> = order.task.fatal.iter().filter_map(crash).collect();
    work(Harness { declared, watch: &watch, is_supervised: order.supervisor != std::process::id(), crashes: &crashes })
}

/// The shapes, less those that earlier workers have reported on, each with its place.
pub(super) fn shapes_left(shapes: Vec<Shape>, order: &Order) -> impl Iterator<Item = (usize, Shape)> {
    shapes.into_iter().enumerate().skip(order.task.target)
}

/// Leaves in a kernel whatever it keeps from calls at its other shapes, unless that has killed a worker.
pub(super) fn carry_state(
    subject: &mut KernelSubject,
    shapes: &[Shape],
    declared: Declared,
    order: &Order,
    board: &Board,
) {
    if shapes.len() > 1 && !order.task.fatal.contains(&Venture::OtherK) {
        venturing(order)(Some(Venture::OtherK));
        with_harness(order, board, declared, |harness| exercise(subject, shapes, harness));
        venturing(order)(None);
    }
}

/// Tells the supervisor of each venture, so that it can try again without one that kills the worker.
pub(super) fn venturing(order: &Order) -> impl Fn(Option<Venture>) {
    |venture| _ = send(&order.folder, &Message::Venturing(venture))
}

/// Runs the command in a worker, hands its messages to `take`, and gives the exit status.
pub(super) fn supervise<T: std::fmt::Display + serde::Serialize>(
    target: &str,
    supervisor: &Supervisor,
    mut output: Output<T>,
    take: impl Fn(Message, &mut Output<T>),
) -> u8 {
    supervised_run(target, supervisor, &mut output, take);
    output.finish()
}

/// What killed a worker, if another can go on without it: a venture, or a call whose crash is the kernel's fault.
fn fatal_venture(ending: &Ending) -> Option<Venture> {
    if let Some(Message::Venturing(Some(venture))) = ending.messages.last() {
        return Some(venture.clone());
    }
    let call = ending.calls.first().map(|&(tag, sizes)| Call { tag, sizes }).filter(|call| call.is_judged())?;
    Some(Venture::Call(Crash { call, fate: ending.fate.clone() }))
}

/// The same, leaving the output open. After a crash, a new worker goes on from that shape and reports it.
pub(super) fn supervised_run<T: serde::Serialize>(
    target: &str,
    supervisor: &Supervisor,
    output: &mut Output<T>,
    take: impl FnMut(Message, &mut Output<T>),
) {
    supervised_race(target, &[], supervisor, output, take);
}

/// The same, where the worker also calls `rivals`.
pub(super) fn supervised_race<T: serde::Serialize>(
    target: &str,
    rivals: &[String],
    supervisor: &Supervisor,
    output: &mut Output<T>,
    mut take: impl FnMut(Message, &mut Output<T>),
) {
    let mut task = Task::default();
    let outcome = loop {
        let ending = match supervisor.run(target, task.clone(), false) {
            Ok(ending) => ending,
            Err(error) => break Err(format!("cannot run a worker process: {error}")),
        };
        let is_interrupted = supervisor.interrupted.load(std::sync::atomic::Ordering::Relaxed);
        let fatal = fatal_venture(&ending).filter(|venture| !is_interrupted && !task.fatal.contains(venture));
        let mut outcome = Err(match ending.calls.first() {
            _ if is_interrupted => "interrupted".into(),
            Some(&(tag, sizes @ [m, n, k])) => format!(
                "{} {} at the shape {m}x{n}x{k}; if it works elsewhere, check --abi, --call and --format",
                rivals
                    .iter()
                    .find(|name| Call { tag, sizes }.is_of(name))
                    .map_or("it".into(), |name| format!("its rival {name}")),
                ending.fate
            ),
            None => format!(
                "the worker {} outside any call: while loading, or after the kernel overwrote memory",
                ending.fate
            ),
        });
        for message in ending.messages {
            match message {
                Message::Ended(result) => outcome = result,
                Message::Venturing(_) => {}
                // Every other message is the result at one shape.
                message => {
                    take(message, output);
                    task.target += 1;
                }
            }
        }
        match fatal {
            Some(venture) => task.fatal.push(venture),
            None => break outcome,
        }
    };
    outcome.unwrap_or_else(|message| output.failure(Some(target), message));
}
