//! `lastbit replay`.

use super::Output;
use super::board::Board;
use super::files::{atomic, load_recipe, read_tensor};
use super::kernel::{KernelArgs, carry_state, shapes_left, supervise, with_harness};
use super::reveal::show;
use super::supervise::Supervisor;
use super::worker::{Message, Order, send};
use clap::Args;
use lastbit_float::simd::Level;
use lastbit_kernel::{Grid, Recipe, exact_product, follows};
use lastbit_schema::{RecipeReport, Verdict};
use lastbit_targets::Shape;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

const MAX_OUTPUTS: usize = 1 << 31;

#[derive(Args)]
pub(super) struct ReplayArgs {
    /// A recipe's file; a matrix unit such as h100-f16; or `exact`, for the correctly rounded product in --format
    recipe: String,
    /// A, and B unless it is a sum; then a C to add to, if any
    #[arg(value_name = "TENSOR", num_args = 0..=3, required_unless_present = "against", conflicts_with = "against", requires = "output")]
    tensors: Vec<PathBuf>,
    /// Where to write the result, as .npy
    #[arg(short, long, value_name = "C.npy", conflicts_with = "against")]
    output: Option<PathBuf>,
    /// Take A and B both as M by K, and give the dot product of each pair of rows
    #[arg(long, conflicts_with = "against")]
    rowwise: bool,
    /// What multiplies A B; like beta, it is rounded to f32 unless the output is f64
    #[arg(long, conflicts_with = "against", allow_hyphen_values = true)]
    alpha: Option<f64>,
    /// What multiplies C [default: 1 if there is a C]
    #[arg(long, conflicts_with = "against", allow_hyphen_values = true)]
    beta: Option<f64>,
    /// Check that this kernel follows the recipe
    #[arg(long, value_name = "KERNEL")]
    against: Option<String>,
    /// The shape to check at; commas make a grid; repeatable [default: the recipe's]
    #[arg(long = "shape", value_name = "SHAPE", requires = "against")]
    grids: Vec<Grid>,
    /// The seed for the data to check on
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pub kernel: KernelArgs,
}

pub(super) fn run(options: &ReplayArgs, supervisor: &Supervisor, mut output: Output<RecipeReport>) -> u8 {
    if let Some(target) = &options.against {
        return supervise(target, supervisor, output, show);
    }
    let go_on =
        || if supervisor.interrupted.load(Relaxed) { Err("interrupted; nothing was written".into()) } else { Ok(()) };
    match replay(options, &go_on) {
        Ok(report) => show(Message::Recipe(report.into()), &mut output),
        Err(message) => output.failure(None, message),
    }
    output.finish()
}

/// The worker's part of `--against`.
pub(super) fn work(options: &ReplayArgs, order: &Order, board: &Board) -> Result<(), String> {
    let (recipe, target) = (load_recipe(&options.recipe)?, options.against.as_deref().unwrap_or_default());
    let mut subject = options.kernel.open(target, Some(recipe.formats()), board)?;
    let own = recipe.shape.and_then(|shape| shape.to_string().parse().ok()).filter(|_| options.grids.is_empty());
    let shapes = Grid::all(options.grids.iter().chain(&own), subject.operation)?;
    shapes.first().ok_or("the recipe holds for any shape; add --shape")?;
    carry_state(&mut subject, &shapes, options.kernel.declared(), order, board);
    for (index, shape) in shapes_left(shapes, order) {
        let checked = with_harness(order, board, options.kernel.declared(), |harness| {
            follows(&recipe, &mut subject, shape, options.seed, harness)
        });
        let report = RecipeReport::of_check(target, shape, checked?);
        let report = if index == 0 { report.with(&recipe) } else { report };
        send(&order.folder, &Message::Recipe(report.into()))?;
    }
    Ok(())
}

fn replay(options: &ReplayArgs, go_on: &(dyn Fn() -> Result<(), String> + Sync)) -> Result<RecipeReport, String> {
    let write = atomic(options.output.as_deref().ok_or("add -o FILE.npy")?)?;
    let recipe = (options.recipe != "exact").then(|| load_recipe(&options.recipe)).transpose()?;
    let ((inputs, format), threads) =
        (recipe.as_ref().map_or(options.kernel.formats(), Recipe::formats), crate::sweep::all_cores());
    let (a_shape, a) = read_tensor(&options.tensors[0], inputs)?;
    let k = a_shape.last().copied().unwrap_or(1);
    let (b_shape, b) = options.tensors.get(1).map_or(Ok((vec![k], vec![1.0; k])), |path| read_tensor(path, inputs))?;
    let (m, n) = (a.len() / k, if options.rowwise { 1 } else { b.len() / k });
    let fits = a_shape.len() <= 2
        && if options.rowwise { a_shape == b_shape } else { b_shape.len() <= 2 && b_shape.first() == Some(&k) };
    if !fits {
        return Err(format!(
            "A is {a_shape:?} and B is {b_shape:?}; they must be M by K and K by N, or alike with --rowwise"
        ));
    }
    let result_shape: Vec<usize> =
        a_shape.iter().rev().skip(1).chain(b_shape.iter().skip(if options.rowwise { 2 } else { 1 })).copied().collect();
    let shape = Shape { m: if options.rowwise { 1 } else { m }, n, k };
    let (warning, start) = (
        recipe.as_ref().map_or(Ok(None), |recipe| recipe.check(shape))?,
        options.tensors.get(2).map(|path| read_tensor(path, format)).transpose()?,
    );
    let scale = [options.alpha.unwrap_or(1.0), options.beta.unwrap_or(if start.is_some() { 1.0 } else { 0.0 })];
    let mut c = match start {
        Some((own, _)) if own != result_shape && own.iter().chain(&result_shape).any(|&size| size > 1) => {
            return Err(format!("C is {own:?}, but the result is {result_shape:?}"));
        }
        Some((_, start)) => start,
        None if scale[1] != 0.0 => return Err("--beta needs a third tensor, C".into()),
        None if m.saturating_mul(n) > MAX_OUTPUTS => {
            return Err(format!("the result would have {m} by {n} elements, and the limit is {MAX_OUTPUTS}"));
        }
        None => vec![0.0; m * n],
    };
    let scale = (scale != [1.0, 0.0]).then_some(scale);
    for ((a, b), c) in a.chunks(shape.m * k).zip(b.chunks(k * n)).zip(c.chunks_mut(shape.m * n)) {
        match (&recipe, scale) {
            (Some(recipe), _) => recipe.multiply(shape, [a, b], c, scale, threads, go_on)?,
            (None, None) => {
                c.copy_from_slice(&exact_product(shape, [inputs, format], [a, b], threads, Level::chosen()?)?.rounded)
            }
            (None, _) => return Err("the exact product takes no alpha, beta or C; leave them out".into()),
        }
    }
    let is_beyond = recipe.as_ref().is_some_and(|recipe| recipe.finite_only)
        && options.alpha != Some(0.0)
        && a.iter().chain(&b).any(|value| !value.is_finite());
    let warning = is_beyond.then(|| "the recipe holds for finite inputs only".into()).or(warning);
    let mut report = recipe.iter().fold(RecipeReport::new(&options.recipe, shape, None), RecipeReport::with);
    report.written = Some(write(&lastbit_tensor::npy_bytes(format, &result_shape, &c))?);
    (report.verdict, report.warning) = (Verdict::Measured, warning);
    Ok(report)
}
