//! `lastbit audit`.

use super::Output;
use super::board::Board;
use super::supervise::Supervisor;
use super::worker::{Message, Order, send};
use clap::Args;
use lastbit_float::Format;
use lastbit_kernel::{Declared, Grid, audit};
use lastbit_report::AuditReport;
use lastbit_sweep::Watch;
use lastbit_targets::{Half, KernelRequest, Layout, Operation, open_kernel};
use std::time::Duration;

/// How to load and call a kernel.
#[derive(Args)]
#[command(next_help_heading = "Calling")]
pub(super) struct KernelArgs {
    /// mnk, square, gemv, dot or sum [default: read off a cblas name, or mnk]
    #[arg(long)]
    abi: Option<Operation>,
    /// A line of C that calls it, on a, b, c, m, n and k; --abi then says which shapes it takes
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
    /// Flags for $CC or $CXX, after -O2
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Vec<String>,
    /// Take it for hung if one call lasts this long
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = super::args::time)]
    pub timeout: Duration,
}

#[derive(Args)]
pub(super) struct AuditArgs {
    /// LIBRARY:SYMBOL, such as libopenblas.so.0:cblas_sgemm, or FILE.c:FUNCTION
    #[arg(value_name = "KERNEL")]
    target: String,
    /// MxNxK, or K alone; commas make a grid, as in 1,8x4096x512,4096; repeatable
    #[arg(long = "shape", value_name = "SHAPE", required = true)]
    grids: Vec<Grid>,
    /// The seed for the probes' data
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Accept inputs that are first rounded or truncated to this format
    #[arg(long, value_name = "FORMAT", help_heading = "Declaring")]
    narrowed_inputs: Option<Format>,
    /// Accept products and partial sums in this format [default: the output's]
    #[arg(long, value_name = "FORMAT", help_heading = "Declaring")]
    accumulator: Option<Format>,
    /// Accept an output that must start at zero
    #[arg(long, help_heading = "Declaring")]
    zeroed_output: bool,
    /// Accept a NaN that is lost in a product with zero
    #[arg(long, help_heading = "Declaring")]
    skips_zeros: bool,
    #[command(flatten)]
    pub kernel: KernelArgs,
}

pub(super) fn run(options: &AuditArgs, supervisor: &Supervisor, mut output: Output<AuditReport>) -> u8 {
    let mut audit = || {
        let ending = supervisor
            .run(&options.target, 0, None, false)
            .map_err(|error| format!("cannot run a worker process: {error}"))?;
        for message in ending.messages {
            match message {
                Message::Audit(report) => output.result(report.verdict.exit_status(), *report),
                Message::Ended(result) => return result,
                _ => {}
            }
        }
        Err(match ending.calls.first() {
            Some((_, [m, n, k])) => format!(
                "it {} at the shape {m}x{n}x{k}; if it works elsewhere, check --abi, --call and --format",
                ending.fate
            ),
            None => format!(
                "the worker {} outside any call: while loading, or after the kernel overwrote memory",
                ending.fate
            ),
        })
    };
    audit().unwrap_or_else(|message| output.failure(Some(&options.target), message));
    output.finish()
}

/// The worker's part.
pub(super) fn work(options: &AuditArgs, order: &Order, board: &Board) -> Result<(), String> {
    let &KernelArgs { abi, ref call, layout, format, out_format, half, ref cflags, .. } = &options.kernel;
    let request = KernelRequest { abi, call: call.clone(), layout, format, out_format, half, cflags: cflags.join(" ") };
    let declared = Declared {
        inputs: options.narrowed_inputs,
        accumulator: options.accumulator,
        zeroed_output: options.zeroed_output,
        skips_zeros: options.skips_zeros,
    };
    let mut subject = open_kernel(&options.target, &request)?;
    let shapes = options.grids.iter().map(|grid| grid.shapes(subject.operation)).collect::<Result<Vec<_>, _>>()?;
    board.begin(None, None);
    for shape in shapes.into_iter().flatten() {
        let watch = |is_calling: bool| {
            match is_calling {
                true => board.calling(0, 0, &[shape.m, shape.n, shape.k].map(|size| size as u64)),
                false => board.returned(0),
            }
            if board.is_cancelled() && !is_calling { Err("interrupted".to_owned()) } else { Ok(()) }
        };
        let found = audit(&mut subject, shape, declared, options.seed, &watch)?;
        send(&order.folder, &Message::Audit(AuditReport::new(&subject, shape, declared, options.seed, found).into()))?;
    }
    Ok(())
}
