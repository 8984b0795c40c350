//! `lastbit reveal` and `lastbit replay`.

use super::Output;
use super::board::Board;
use super::kernel::{KernelArgs, supervise, watching};
use super::supervise::Supervisor;
use super::worker::{Message, Order, send};
use clap::Args;
use lastbit_float::Format;
use lastbit_kernel::{Grid, Recipe, Revealed, Stop, follows, reveal};
use lastbit_report::{RecipeReport, Verdict};
use lastbit_targets::{Operation, Shape};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

const MAX_RECIPE_BYTES: u64 = 64 << 20;

#[derive(Args)]
pub(super) struct RevealArgs {
    /// LIBRARY:SYMBOL, such as libopenblas.so.0:cblas_sgemm, or FILE.c:FUNCTION
    #[arg(value_name = "KERNEL")]
    target: String,
    /// A second kernel, called in the same way, to say where the two orders first differ
    #[arg(value_name = "OTHER", conflicts_with_all = ["output", "call"])]
    other: Option<String>,
    /// MxNxK, or K alone
    #[arg(long, value_name = "SHAPE")]
    shape: Grid,
    /// Where to write the recipe
    #[arg(short, long, value_name = "RECIPE")]
    output: Option<PathBuf>,
    /// The seed for the probes' data
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pub kernel: KernelArgs,
}

#[derive(Args)]
pub(super) struct ReplayArgs {
    /// A recipe's file, or a matrix unit such as h100-f16
    recipe: String,
    /// A, and B unless it is a sum; for a matrix unit, then the C to add to
    #[arg(value_name = "TENSOR", num_args = 0..=3, required_unless_present = "against", conflicts_with = "against", requires = "output")]
    tensors: Vec<PathBuf>,
    /// Where to write the result, as .npy
    #[arg(short, long, value_name = "C.npy", conflicts_with = "against")]
    output: Option<PathBuf>,
    /// Take A and B both as M by K, and give the dot product of each pair of rows
    #[arg(long, conflicts_with = "against")]
    rowwise: bool,
    /// Check that this kernel follows the recipe
    #[arg(long, value_name = "KERNEL")]
    against: Option<String>,
    /// The shape to check at [default: the recipe's]
    #[arg(long, value_name = "SHAPE", requires = "against")]
    shape: Option<Grid>,
    /// The seed for the data to check on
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

/// A file that appears whole or not at all. It is made at once, so that a bad path shows before the long work.
fn atomic(path: &Path) -> Result<impl FnOnce(&[u8]) -> Result<String, String>, String> {
    use std::os::unix::fs::PermissionsExt;
    let failed = move |error: std::io::Error| format!("cannot write {}: {error}", path.display());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let create = move || {
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder).map_err(failed)
    };
    create()?;
    Ok(move |bytes: &[u8]| {
        let mut file = create()?;
        file.write_all(bytes).and_then(|()| file.as_file().sync_all()).map_err(failed)?;
        file.persist(path).map(|_| path.display().to_string()).map_err(|error| failed(error.error))
    })
}

fn load(name: &str) -> Result<Recipe, String> {
    let mut text = String::new();
    match std::fs::File::open(name).and_then(|file| file.take(MAX_RECIPE_BYTES + 1).read_to_string(&mut text)) {
        Ok(length) if length as u64 > MAX_RECIPE_BYTES => {
            Err(format!("{name}: a recipe is limited to {} MiB", MAX_RECIPE_BYTES >> 20))
        }
        Ok(_) => Recipe::parse(&text).map_err(|cause| format!("{name}: {cause}")),
        Err(_) if !name.contains(['.', '/']) && !Path::new(name).exists() => Recipe::preset(name),
        Err(error) => Err(format!("cannot read {name}: {error}")),
    }
}

fn report(target: &str, shape: Shape, mismatch: Option<String>) -> RecipeReport {
    let verdict = if mismatch.is_some() { Verdict::Fail } else { Verdict::Pass };
    RecipeReport {
        target: target.into(),
        shape: shape.to_string(),
        verdict,
        explanation: Vec::new(),
        mismatch,
        compared: 0,
        written: None,
        contrast: None,
        warning: None,
    }
}

fn show(report: RecipeReport, output: &mut Output<RecipeReport>) {
    report.warning.iter().for_each(|warning| _ = writeln!(std::io::stderr(), "warning: {warning}"));
    output.result(report.verdict.exit_status(), report);
}

fn run_in_worker(target: &str, supervisor: &Supervisor, output: Output<RecipeReport>) -> u8 {
    supervise(target, supervisor, output, |message, output| {
        if let Message::Recipe(report) = message {
            show(*report, output);
        }
    })
}

pub(super) fn run_reveal(options: &RevealArgs, supervisor: &Supervisor, output: Output<RecipeReport>) -> u8 {
    run_in_worker(&options.target, supervisor, output)
}

/// This machine, and the settings that a BLAS chooses its kernel and its threads by.
fn machine() -> impl Iterator<Item = (String, String)> {
    let settings =
        ["OPENBLAS_CORETYPE", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"];
    let hardware = [("cpu".into(), lastbit_report::cpu()), ("cores".into(), crate::sweep::all_cores().to_string())];
    hardware.into_iter().chain(settings.into_iter().filter_map(|name| Some((name.into(), std::env::var(name).ok()?))))
}

/// The worker's part of `reveal`.
pub(super) fn work_reveal(options: &RevealArgs, order: &Order, board: &Board) -> Result<(), String> {
    let (mut write, mut recipes) = (options.output.as_deref().map(atomic).transpose()?, Vec::<Recipe>::new());
    for target in [&options.target].into_iter().chain(&options.other) {
        let mut subject = options.kernel.open(target, None, board)?;
        let shape = one_shape(&options.shape, subject.operation)?;
        let report = match reveal(&mut subject, shape, options.seed, &watching(board, shape)) {
            Ok(Revealed { mut recipe, verified, .. }) => {
                if let Some(first) = recipes.first().filter(|first| first.shape != recipe.shape) {
                    let own = first.shape.unwrap_or(shape);
                    return Err(format!("the two kernels take that shape as {own} and as {shape}; write it as MxNxK"));
                }
                recipe.source.extend(machine());
                let written = write.take().map(|write| write(recipe.to_toml().as_bytes())).transpose()?;
                let contrast = recipes.first().map(|first| first.contrast(&recipe));
                let verdict = if matches!(contrast, Some(Some(_))) { Verdict::Fail } else { Verdict::Pass };
                let contrast =
                    contrast.map(|contrast| contrast.unwrap_or("nowhere, for they have the same recipe".into()));
                let explanation = recipe.words();
                recipes.push(recipe);
                RecipeReport {
                    verdict,
                    explanation,
                    compared: verified,
                    contrast,
                    written,
                    ..report(target, shape, None)
                }
            }
            Err(Stop::Refused(reason)) => report(target, shape, Some(reason)),
            Err(Stop::Failed(cause)) => return Err(cause),
        };
        send(&order.folder, &Message::Recipe(report.into()))?;
    }
    Ok(())
}

pub(super) fn run_replay(options: &ReplayArgs, supervisor: &Supervisor, mut output: Output<RecipeReport>) -> u8 {
    if let Some(target) = &options.against {
        return run_in_worker(target, supervisor, output);
    }
    match replay(options, &|| supervisor.interrupted.load(std::sync::atomic::Ordering::Relaxed)) {
        Ok(report) => show(report, &mut output),
        Err(message) => output.failure(None, message),
    }
    output.finish()
}

/// The worker's part of `replay --against`.
pub(super) fn work_replay(options: &ReplayArgs, order: &Order, board: &Board) -> Result<(), String> {
    let (recipe, target) = (load(&options.recipe)?, options.against.as_deref().unwrap_or_default());
    let mut subject = options.kernel.open(target, Some(recipe.formats()), board)?;
    let grid = options.shape.clone().or(recipe.shape.and_then(|shape| shape.to_string().parse().ok()));
    let shape = one_shape(&grid.ok_or("the recipe holds for any shape; add --shape")?, subject.operation)?;
    let warning = recipe.check(shape)?;
    let (compared, difference) = follows(&recipe, &mut subject, shape, options.seed, &watching(board, shape))?;
    let report = RecipeReport {
        compared,
        warning,
        ..report(target, shape, difference.map(|difference| difference.to_string()))
    };
    send(&order.folder, &Message::Recipe(report.into()))
}

/// A tensor's shape and values, each of which `format` must hold.
fn read(path: &Path, format: Format) -> Result<(Vec<usize>, Vec<f64>), String> {
    let tensor = lastbit_tensor::read_one(path, format)?;
    let values = tensor.values();
    let is_held = |value: f64| {
        format.encode(value, Default::default()).is_some_and(|bits| format.value(bits) == value) || value.is_nan()
    };
    match values.iter().position(|&value| !is_held(value)) {
        Some(at) => Err(format!(
            "{}: the recipe takes {format}, which cannot hold the {} at {:?}; convert it first",
            path.display(),
            values[at],
            tensor.index(at)
        )),
        None if values.is_empty() => Err(format!("{}: it has no elements", path.display())),
        None => Ok((tensor.shape().to_vec(), values)),
    }
}

fn replay(options: &ReplayArgs, is_interrupted: &dyn Fn() -> bool) -> Result<RecipeReport, String> {
    let (recipe, write) = (load(&options.recipe)?, atomic(options.output.as_deref().ok_or("add -o FILE.npy")?)?);
    let (inputs, format) = recipe.formats();
    let (a_shape, a) = read(&options.tensors[0], inputs)?;
    let k = a_shape.last().copied().unwrap_or(1);
    let (b_shape, b) = options.tensors.get(1).map_or(Ok((vec![k], vec![1.0; k])), |path| read(path, inputs))?;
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
    let warning = recipe.check(shape)?;
    let mut results = match options.tensors.get(2).map(|path| read(path, format)).transpose()? {
        Some(_) if !recipe.takes_start() => return Err("only a matrix unit takes a C to add to; leave it out".into()),
        Some((own, _)) if own != result_shape => {
            return Err(format!("C is {own:?}, but the result is {result_shape:?}"));
        }
        Some((_, start)) => start,
        None if m.saturating_mul(n) > 1 << 31 => {
            return Err(format!("the result would have {m} by {n} elements, and the limit is 2^31"));
        }
        None => vec![0.0; m * n],
    };
    let a: Vec<f64> = a.into_iter().map(|value| recipe.input(value)).collect();
    let by_columns: Vec<f64> = (0..b.len())
        .map(|place| recipe.input(b[if options.rowwise { place } else { place % k * n + place / k }]))
        .collect();
    let mut scratch = Vec::new();
    for (flat, result) in results.iter_mut().enumerate() {
        let (row, column) = (flat / n, flat % n);
        let (place, line) = if options.rowwise { ((0, 0), row) } else { ((row, column), column) };
        *result = recipe.output(place, *result, &a[row * k..][..k], &by_columns[line * k..][..k], &mut scratch);
        if is_interrupted() {
            return Err("interrupted; nothing was written".into());
        }
    }
    let written = Some(write(&lastbit_tensor::npy_bytes(format, &result_shape, &results))?);
    Ok(RecipeReport {
        verdict: Verdict::Measured,
        explanation: recipe.words(),
        written,
        warning,
        ..report(&options.recipe, shape, None)
    })
}
