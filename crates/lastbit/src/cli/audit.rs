//! `lastbit audit`.

use super::Output;
use super::board::Board;
use super::kernel::{KernelArgs, carry_state, shapes_left, supervise, with_harness};
use super::supervise::Supervisor;
use super::worker::{Message, Order, send};
use clap::Args;
use lastbit_float::Format;
use lastbit_kernel::{Declared, Grid, audit};
use lastbit_schema::AuditReport;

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
    #[command(flatten)]
    declared: DeclaredArgs,
    #[command(flatten)]
    pub kernel: KernelArgs,
}

/// What an audit is to accept.
#[derive(Args)]
#[command(next_help_heading = "Declaring")]
pub(super) struct DeclaredArgs {
    /// Accept inputs that are first rounded or truncated to this format
    #[arg(long, value_name = "FORMAT")]
    narrowed_inputs: Option<Format>,
    /// Accept products and partial sums in this format [default: f32, or f64 for an f64 output]
    #[arg(long, value_name = "FORMAT")]
    accumulator: Option<Format>,
    /// Accept subnormal inputs, products and sums that are flushed to zero
    #[arg(long = "allow", value_name = "ftz", value_parser = crate::kernel::allows_flushing)]
    flushes: Option<bool>,
    /// Accept a NaN that is lost in a product with zero
    #[arg(long)]
    skips_zeros: bool,
}

impl DeclaredArgs {
    pub fn declared(&self, kernel: &KernelArgs) -> Declared {
        let &DeclaredArgs { narrowed_inputs: inputs, accumulator, flushes, skips_zeros } = self;
        Declared { inputs, accumulator, flushes: flushes.is_some(), skips_zeros, ..kernel.declared() }
    }
}

pub(super) fn run(options: &AuditArgs, supervisor: &Supervisor, output: Output<AuditReport>) -> u8 {
    supervise(&options.target, supervisor, output, |message, output| {
        if let Message::Audit(report) = message {
            output.result(report.verdict.exit_status(), *report);
        }
    })
}

/// The worker's part.
pub(super) fn work(options: &AuditArgs, order: &Order, board: &Board) -> Result<(), String> {
    let (declared, seed) = (options.declared.declared(&options.kernel), options.seed);
    let mut subject = options.kernel.open(&options.target, None, board)?;
    let shapes = Grid::all(&options.grids, subject.operation)?;
    carry_state(&mut subject, &shapes, declared, order, board);
    for (_, shape) in shapes_left(shapes, order) {
        let found = with_harness(order, board, declared, |harness| audit(&mut subject, shape, seed, harness))?;
        send(&order.folder, &Message::Audit(AuditReport::new(&subject, shape, declared, seed, found).into()))?;
    }
    Ok(())
}
