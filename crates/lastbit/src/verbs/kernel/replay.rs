//! `replay`.

use super::calling::{KernelWorker, declared_needs};
use super::reveal::show;
use super::supervise::KernelRun;
use crate::context::Context;
use crate::output::{Output, Product};
use crate::request::{Parsed, ReplayRequest};
use crate::verbs::load;
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;
use lastbit_float::simd::Level;
use lastbit_kernel::{Grid, Recipe, exact_product, follows};
use lastbit_schema::{RecipeReport, Report, Verdict};
use lastbit_system::files::atomic;
use lastbit_targets::Shape;

const MAX_OUTPUTS: usize = 1 << 31;

pub(in crate::verbs) fn run(request: &ReplayRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    if let Some(target) = &request.against {
        let result = KernelRun::new(request.clone(), &request.kernel).supervise(supervisor, &mut |message| {
            let WorkerMessage::Reports(reports) = message else { return };
            for report in reports {
                if let Report::Recipe(report) = report {
                    show(*report, output);
                }
            }
        });
        output.attempt(Some(target), result);
        return Ok(());
    }
    let (mut report, npy) = replay(request, supervisor.context)?;
    match &request.output {
        Some(path) => report.written = Some(atomic(path)?(&npy)?),
        None => output.outcome.product = Some(Product::Npy(npy)),
    }
    show(report, output);
    Ok(())
}

/// Checks that a kernel follows the recipe.
pub(super) fn work(request: &ReplayRequest, calling: &KernelWorker) -> Result<()> {
    let (recipe, target) = (load::recipe(&request.recipe)?, request.against.as_deref().unwrap_or_default());
    let mut subject = calling.open(target, &request.kernel, Some(recipe.formats()))?;
    let revealed_at =
        recipe.shape.and_then(|shape| shape.to_string().parse().ok()).filter(|_| request.shapes.is_empty());
    let shapes = Grid::all(request.shapes.iter().map(|grid| &**grid).chain(&revealed_at), subject.operation)?;
    if shapes.is_empty() {
        return Err(Error::usage(message!("the recipe holds for any shape; add <shape>")));
    }
    let declared = declared_needs(&request.kernel);
    calling.carry_state(&mut subject, &shapes, declared);
    for (index, shape) in calling.shapes_left(&shapes) {
        let checked =
            calling.with_harness(declared, |harness| follows(&recipe, &mut subject, shape, request.seed, harness))?;
        let report = RecipeReport::of_check(target, shape, checked);
        calling.worker.report(if index == 0 { report.with(&recipe) } else { report })?;
    }
    Ok(())
}

/// Computes the recipe on the request's tensors. Gives the result as a `.npy` file.
fn replay(request: &ReplayRequest, context: &Context) -> Result<(RecipeReport, Vec<u8>)> {
    let go_on = &|| context.go_on().map_err(|error| error.reworded(|cause| message!("{}; nothing was written", cause)));
    let is_exact = request.recipe.path().is_some_and(|name| name == "exact");
    let recipe = (!is_exact).then(|| load::recipe(&request.recipe)).transpose()?;
    let given = Parsed::of(&request.kernel.format).unwrap_or(Format::F32);
    let given = (given, Parsed::of(&request.kernel.out_format).unwrap_or(given));
    let ((inputs, format), threads) = (recipe.as_ref().map_or(given, Recipe::formats), lastbit_system::all_cores());
    let (a_shape, a) = load::tensor(&request.tensors[0], inputs)?;
    let k = a_shape.last().copied().unwrap_or(1);
    let (b_shape, b) = request.tensors.get(1).map_or(Ok((vec![k], vec![1.0; k])), |path| load::tensor(path, inputs))?;
    let (m, n) = (a.len() / k, if request.rowwise { 1 } else { b.len() / k });
    let fits = a_shape.len() <= 2
        && if request.rowwise { a_shape == b_shape } else { b_shape.len() <= 2 && b_shape.first() == Some(&k) };
    if !fits {
        return Err(Error::input(message!(
            "{}; they must be M by K and K by N, or alike with <rowwise>",
            format!("A is {a_shape:?} and B is {b_shape:?}")
        )));
    }
    let result_shape: Vec<usize> =
        a_shape.iter().rev().skip(1).chain(b_shape.iter().skip(if request.rowwise { 2 } else { 1 })).copied().collect();
    let shape = Shape { m: if request.rowwise { 1 } else { m }, n, k };
    let (warning, start) = (
        recipe.as_ref().map_or(Ok(None), |recipe| recipe.check(shape))?,
        request.tensors.get(2).map(|path| load::tensor(path, format)).transpose()?,
    );
    let scale = [request.alpha.unwrap_or(1.0), request.beta.unwrap_or(if start.is_some() { 1.0 } else { 0.0 })];
    let mut c = match start {
        Some((given, _)) if given != result_shape && given.iter().chain(&result_shape).any(|&size| size > 1) => {
            return Err(Error::input(format!("C is {given:?}, but the result is {result_shape:?}")));
        }
        Some((_, start)) => start,
        None if scale[1] != 0.0 => return Err(Error::input(message!("<beta> needs a third tensor, C"))),
        None if m.saturating_mul(n) > MAX_OUTPUTS => {
            return Err(Error::input(format!(
                "the result would have {m} by {n} elements, and the limit is {MAX_OUTPUTS}"
            )));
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
            (None, _) => return Err(Error::input("the exact product takes no alpha, beta or C; leave them out")),
        }
    }
    let is_beyond = recipe.as_ref().is_some_and(|recipe| recipe.finite_only)
        && request.alpha != Some(0.0)
        && a.iter().chain(&b).any(|value| !value.is_finite());
    let warning = is_beyond.then(|| "the recipe holds for finite inputs only".into()).or(warning);
    let mut report =
        recipe.iter().fold(RecipeReport::new(&request.recipe.to_string(), shape, None), RecipeReport::with);
    (report.verdict, report.warning) = (Verdict::Measured, warning);
    Ok((report, lastbit_tensor::npy_bytes(format, &result_shape, &c)))
}
