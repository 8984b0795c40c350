//! `replay`: computing a recipe on tensors, or checking that a kernel follows it.

use super::calling::{KernelWorker, buffer_needs};
use super::reveal::show;
use super::supervise::KernelRun;
use crate::context::Context;
use crate::output::{Output, Product};
use crate::request::{Parsed, ReplayRequest};
use crate::verbs::load::{self, Values};
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_array::Array;
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;
use lastbit_kernel::{Execution, Factors, Recipe, ShapeGrid, exact_product, report, verify_recipe};
use lastbit_schema::{RecipeReport, Report};
use lastbit_system::files::atomic;
use lastbit_targets::{KernelFormats, Scaling, Shape};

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
    let (mut report, result) = compute(request, supervisor.context)?;
    match &request.output {
        Some(path) => report.written = Some(atomic(path)?(&lastbit_tensor::npy_bytes(&result))?),
        None => output.outcome.product = Some(Product::Array(result)),
    }
    show(report, output);
    Ok(())
}

/// Checks that a kernel follows the recipe.
pub(super) fn work(request: &ReplayRequest, kernel_worker: &KernelWorker) -> Result<()> {
    let recipe = load::recipe(&request.recipe)?;
    let target = request.against.as_deref().unwrap_or_default();
    let mut subject = kernel_worker.open(target, &request.kernel, Some(recipe.formats()))?;
    let shapes = if request.shapes.is_empty() {
        let shape =
            recipe.shape.ok_or_else(|| Error::usage(message!("the recipe holds for any shape; add <shape>")))?;
        subject.convention.check(shape)?;
        vec![shape]
    } else {
        ShapeGrid::all(request.shapes.iter().map(|grid| &**grid), subject.convention)?
    };
    let declared = buffer_needs(&request.kernel);
    kernel_worker.prime_state(&mut subject, &shapes, declared);
    for (index, shape) in kernel_worker.shapes_left(&shapes) {
        let check = kernel_worker
            .with_harness(declared, |options| verify_recipe(&recipe, &mut subject, shape, request.seed, options))?;
        // The recipe is described once, at the first shape.
        let shown = (index == 0).then_some(&recipe);
        kernel_worker.worker.report(report::recipe_check(target, shape, shown, check, kernel_worker.task.spelling))?;
    }
    Ok(())
}

/// The shape of each product that makes the result, and the shape of that result.
///
/// There is one product, unless it is `rowwise`: then each pair of rows is one dot product.
fn shapes_of(a: &Values, b: &Values, rowwise: bool) -> Result<(Shape, Vec<usize>)> {
    let (&k, rows) = a.shape.split_last().unwrap_or((&1, &[]));
    let shapes = if rowwise {
        (a.shape.len() <= 2 && a.shape == b.shape).then(|| (Shape { m: 1, n: 1, k }, rows.to_vec()))
    } else {
        load::product_shape(a, b).map(|shape| (shape, [rows, &b.shape[1..]].concat()))
    };
    shapes.ok_or_else(|| {
        let given = format!("A is {:?} and B is {:?}", a.shape, b.shape);
        Error::input(message!("{}; they must be M by K and K by N, or alike with <rowwise>", given))
    })
}

/// What C holds before the product: the request's third tensor, or else zeros.
fn initial_c(request: &ReplayRequest, result_shape: &[usize], format: Format, [m, n]: [usize; 2]) -> Result<Vec<f64>> {
    match request.tensors.get(2).map(|source| load::tensor(source, format)).transpose()? {
        // A single value may have any number of dimensions.
        Some(c) if c.shape != result_shape && c.shape.iter().chain(result_shape).any(|&size| size > 1) => {
            Err(Error::input(format!("C is {:?}, but the result is {result_shape:?}", c.shape)))
        }
        Some(c) => Ok(c.values),
        None if request.beta.is_some_and(|beta| beta != 0.0) => {
            Err(Error::usage(message!("<beta> needs a third tensor, C")))
        }
        None if m.saturating_mul(n) > MAX_OUTPUTS => {
            Err(Error::input(format!("the result would have {m} by {n} elements, and the limit is {MAX_OUTPUTS}")))
        }
        None => Ok(vec![0.0; m * n]),
    }
}

/// Computes the recipe, or the exact product, on the request's tensors.
fn compute(request: &ReplayRequest, context: &Context) -> Result<(RecipeReport, Array<'static>)> {
    let is_exact = request.recipe.path().is_some_and(|name| name == "exact");
    let recipe = (!is_exact).then(|| load::recipe(&request.recipe)).transpose()?;
    let input = Parsed::value_of(&request.kernel.format).unwrap_or(Format::F32);
    let output = Parsed::value_of(&request.kernel.out_format).unwrap_or(input);
    let formats = recipe.as_ref().map_or(KernelFormats { input, output }, Recipe::formats);

    let (a, b) = load::factors(&request.tensors, formats.input)?;
    let (shape @ Shape { m, n, k }, result_shape) = shapes_of(&a, &b, request.rowwise)?;
    let mut warning = recipe.as_ref().map_or(Ok(None), |recipe| recipe.check(shape))?;
    let mut c = initial_c(request, &result_shape, formats.output, [a.values.len() / k, n])?;
    let default_beta = if request.tensors.len() > 2 { 1.0 } else { 0.0 };
    let scaling = Scaling { alpha: request.alpha.unwrap_or(1.0), beta: request.beta.unwrap_or(default_beta) };
    if is_exact && scaling != Scaling::NONE {
        return Err(Error::usage("the exact product takes no alpha, beta or C; leave them out"));
    }

    let go_on = || context.go_on().map_err(|error| error.reworded(|cause| message!("{}; nothing was written", cause)));
    let execution = Execution::new(lastbit_system::all_cores(), &go_on)?;
    for ((a, b), c) in a.values.chunks(m * k).zip(b.values.chunks(k * n)).zip(c.chunks_mut(m * n)) {
        let factors = Factors { shape, a, b };
        match &recipe {
            Some(recipe) => recipe.multiply(factors, c, scaling, execution)?,
            None => c.copy_from_slice(&exact_product(factors, formats, execution)?.rounded),
        }
    }

    // With an alpha of zero, A and B are not read.
    let reads_non_finite = || scaling.alpha != 0.0 && a.values.iter().chain(&b.values).any(|value| !value.is_finite());
    if recipe.as_ref().is_some_and(|recipe| recipe.finite_only) && reads_non_finite() {
        warning = Some("the recipe holds for finite inputs only".into());
    }
    let report = RecipeReport { warning, ..report::recipe(&request.recipe.to_string(), shape, recipe.as_ref()) };
    Ok((report, Array::from_values(formats.output, &result_shape, &c)?))
}
