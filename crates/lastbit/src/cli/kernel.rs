//! What the commands on kernels share.

use super::Output;
use super::board::Board;
use super::supervise::Supervisor;
use super::worker::Message;
use clap::Args;
use lastbit_float::Format;
use lastbit_sweep::Watch;
use lastbit_targets::{Half, KernelRequest, KernelSubject, Layout, Operation, Shape, open_kernel};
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

impl KernelArgs {
    /// Loads a kernel in the worker. `formats` are its inputs' and its output's, unless the user gave others.
    pub fn open(
        &self,
        target: &str,
        formats: Option<(Format, Format)>,
        board: &Board,
    ) -> Result<KernelSubject<'static>, String> {
        let &KernelArgs { abi, ref call, layout, format, out_format, half, ref cflags, .. } = self;
        let (format, out_format) =
            (format.or(formats.map(|formats| formats.0)), out_format.or(formats.map(|formats| formats.1)));
        let subject = open_kernel(
            target,
            &KernelRequest { abi, call: call.clone(), layout, format, out_format, half, cflags: cflags.join(" ") },
        );
        board.begin(None, None);
        subject
    }
}

/// Shows each call on the board, and stops the work after an interrupt.
pub(super) fn watching(board: &Board, shape: Shape) -> impl Fn(bool) -> Result<(), String> {
    move |is_calling| {
        match is_calling {
            true => board.calling(0, 0, &[shape.m, shape.n, shape.k].map(|size| size as u64)),
            false => board.returned(0),
        }
        if board.is_cancelled() && !is_calling { Err("interrupted".to_owned()) } else { Ok(()) }
    }
}

/// Runs the command in a worker, hands its messages to `take`, and gives the exit status.
pub(super) fn supervise<T: std::fmt::Display + serde::Serialize>(
    target: &str,
    supervisor: &Supervisor,
    mut output: Output<T>,
    take: impl Fn(Message, &mut Output<T>),
) -> u8 {
    let mut run = || {
        let ending =
            supervisor.run(target, 0, None, false).map_err(|error| format!("cannot run a worker process: {error}"))?;
        for message in ending.messages {
            match message {
                Message::Ended(result) => return result,
                message => take(message, &mut output),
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
    run().unwrap_or_else(|message| output.failure(Some(target), message));
    output.finish()
}
