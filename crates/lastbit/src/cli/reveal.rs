//! `lastbit reveal`.

use super::Output;
use super::board::Board;
use super::files::atomic;
use super::kernel::{KernelArgs, venturing, with_harness};
use super::worker::{Message, Order, send};
use clap::Args;
use lastbit_kernel::{Grid, Inquiry, Reach, Recipe, Revealed, Stop, Venture, reveal};
use lastbit_schema::{RecipeReport, Verdict};
use lastbit_targets::{Operation, Shape};
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub(super) struct RevealArgs {
    /// LIBRARY:SYMBOL, such as libopenblas.so.0:cblas_sgemm, or FILE.c:FUNCTION
    #[arg(value_name = "KERNEL")]
    pub target: String,
    /// A second kernel, called in the same way, to say where the two orders first differ
    #[arg(value_name = "OTHER", conflicts_with_all = ["output", "call"])]
    other: Option<String>,
    /// MxNxK, or K alone
    #[arg(long, value_name = "SHAPE")]
    shape: Grid,
    /// Where to write the recipe
    #[arg(short, long, value_name = "RECIPE")]
    output: Option<PathBuf>,
    /// Call it at no other K, and so make a recipe for this one alone
    #[arg(long)]
    one_shape: bool,
    /// Give explicit trees for this shape, and no rules
    #[arg(long)]
    trees: bool,
    /// The seed for the probes' data
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pub kernel: KernelArgs,
}

fn one_shape(grid: &Grid, operation: Operation) -> Result<Shape, String> {
    match grid.shapes(operation)?[..] {
        [shape] => Ok(shape),
        _ => Err("a recipe is for one shape; give --shape without commas".into()),
    }
}

pub(super) fn show(message: Message, output: &mut Output<RecipeReport>) {
    if let Message::Recipe(report) = message {
        report.warning.iter().for_each(|warning| _ = writeln!(std::io::stderr(), "warning: {warning}"));
        output.result(report.verdict.exit_status(), *report);
    }
}

/// This machine, and the settings that a BLAS chooses its kernel and its threads by.
pub(super) fn machine() -> impl Iterator<Item = (String, String)> {
    let settings = ["OPENBLAS_CORETYPE"].into_iter().chain(super::kernel::THREAD_SETTINGS);
    let hardware = [("cpu".into(), lastbit_schema::cpu()), ("cores".into(), crate::sweep::all_cores().to_string())];
    hardware.into_iter().chain(settings.filter_map(|name| Some((name.into(), std::env::var(name).ok()?))))
}

/// The worker's part.
pub(super) fn work(options: &RevealArgs, order: &Order, board: &Board) -> Result<(), String> {
    let (mut write, mut first) = (options.output.as_deref().map(atomic).transpose()?, None::<Recipe>);
    let reach = match options.one_shape || order.task.fatal.contains(&Venture::OtherK) {
        _ if options.trees || options.other.is_some() => Reach::Trees,
        true => Reach::OneShape,
        false if order.task.fatal.contains(&Venture::FarK) => Reach::NearK,
        false => Reach::FarK,
    };
    let declared = options.kernel.declared();
    let inquiry = Inquiry { seed: options.seed, reach, aligned: declared.aligned, venturing: Some(&venturing(order)) };
    let mut reports = Vec::new();
    for target in [&options.target].into_iter().chain(&options.other) {
        let mut subject = options.kernel.open(target, None, board)?;
        let shape = one_shape(&options.shape, subject.operation)?;
        let Revealed { mut recipe, verified, defeated_at, ends_before } =
            match with_harness(order, board, declared, |harness| reveal(&mut subject, shape, inquiry, harness)) {
                Ok(revealed) => revealed,
                Err(Stop::Failed(cause)) => return Err(cause),
                Err(reason) => {
                    reports.push(RecipeReport::new(target, shape, Some(reason.to_string())));
                    continue;
                }
            };
        recipe.source.extend(machine());
        let mut report = RecipeReport::new(target, shape, None).with(&recipe);
        let why = match defeated_at {
            Some(k) if k == shape.k => ", for no rule fits".into(),
            Some(k) => format!(", for no rule holds at K = {k} too"),
            None if order.task.fatal.contains(&Venture::OtherK) => {
                ", for the kernel crashed or hung at another K".into()
            }
            None if reach == Reach::NearK => "; the kernel crashed or hung at a larger K".into(),
            None => ends_before.map(|k| format!("; it fails at K = {k}, and so ends there")).unwrap_or_default(),
        };
        (report.compared, report.reach) = (verified, Some(recipe.reach() + &why));
        report.written = write.take().map(|write| write(recipe.to_toml().as_bytes())).transpose()?;
        if let Some(first) = &first {
            if let Some(own) = first.shape.filter(|&own| own != shape) {
                return Err(format!("the two kernels take that shape as {own} and as {shape}; write it as MxNxK"));
            }
            let contrast = first.contrast(&recipe);
            report.verdict = if contrast.is_some() { Verdict::Fail } else { Verdict::Pass };
            report.contrast = contrast.or(Some("nowhere, for they have the same recipe".into()));
        }
        first = Some(recipe);
        reports.push(report);
    }
    reports.into_iter().try_for_each(|report| send(&order.folder, &Message::Recipe(report.into())))
}
