//! What `tradeoff` and `bench` share: the data, the threads and the candidates.

use super::calling::{THREAD_SETTINGS, open_like};
use super::supervise::KernelRun;
use crate::request::{KernelOptions, Parsed, Source, TimingOptions};
use crate::verbs::load;
use crate::worker::Supervisor;
use lastbit_error::{Error, Result, message};
use lastbit_kernel::{Candidate, Distribution, InputData, ShapeGrid};
use lastbit_targets::{CallingConvention, KernelSubject, Shape};

/// The threads that each side has.
pub(super) fn threads(options: &TimingOptions) -> usize {
    let from_variable = |name: &&str| std::env::var(name).ok()?.parse().ok().filter(|count| (1..=1024).contains(count));
    options.threads.or_else(|| THREAD_SETTINGS.iter().find_map(from_variable)).unwrap_or(1)
}

impl KernelRun {
    /// The same run, for timing `stock` against `rivals`. In its worker every library has the same threads, which
    /// sleep when idle, so as not to slow the other side.
    pub(super) fn for_timing(
        mut self,
        stock: &str,
        rivals: Vec<String>,
        timing: &TimingOptions,
        supervisor: &Supervisor,
    ) -> Result<KernelRun> {
        // A Python callable can run only where it lives, with the threads that its process has.
        let has_callable = rivals.iter().map(String::as_str).chain([stock]).any(|name| name.starts_with("py:"));
        if !supervisor.is_isolating() && !has_callable {
            return Err(Error::usage(
                "a library takes its threads from its process, so timing needs an isolated context",
            ));
        }
        let idle = [("OPENBLAS_THREAD_TIMEOUT", "4"), ("OMP_WAIT_POLICY", "passive"), ("KMP_BLOCKTIME", "0")];
        self.launch.environment.extend(THREAD_SETTINGS.map(|name| (name, threads(timing).to_string())));
        self.launch.environment.extend(idle.map(|(name, value)| (name, value.to_owned())));
        Ok(KernelRun { rivals, ..self })
    }
}

/// The shapes, which must suit the stock kernel and each of `candidates`, and their data.
pub(super) fn inputs(
    options: &TimingOptions,
    stock: &KernelSubject,
    candidates: &[Candidate],
) -> Result<(Vec<Shape>, InputData)> {
    let (shapes, data) = if !options.tensors.is_empty() {
        let (a, b) = load::factors(&options.tensors, stock.input)?;
        let has_b = options.tensors.len() > 1;
        let Some(shape) = load::product_shape(&a, &b).filter(|_| has_b == (stock.convention != CallingConvention::Sum))
        else {
            return Err(Error::input(format!(
                "A is {:?} and B is {:?}; give A of M by K and B of K by N, or A alone for a sum",
                a.shape, b.shape
            )));
        };
        let shape = Shape::new(shape.m, shape.n, shape.k)?;
        stock.convention.check(shape)?;
        (vec![shape], InputData::Given { a: a.values, b: b.values })
    } else if !options.shapes.is_empty() {
        let distribution = Parsed::value_of(&options.data).unwrap_or(Distribution::Uniform);
        let shapes = ShapeGrid::all(options.shapes.iter().map(|grid| &**grid), stock.convention)?;
        (shapes, InputData::Drawn { distribution, seed: options.seed })
    } else {
        return Err(Error::usage(message!("add <shape MxNxK>, or <tensors> with A and B")));
    };
    for &shape in &shapes {
        candidates.iter().try_for_each(|candidate| candidate.convention().check(shape))?;
    }
    Ok((shapes, data))
}

/// Loads a kernel or a recipe, which must have the stock kernel's formats.
pub(super) fn candidate(source: &Source<String>, stock: &KernelSubject, options: &KernelOptions) -> Result<Candidate> {
    let name = source.to_string();
    let is_recipe = source.path().is_none_or(|path| name.ends_with(".toml") || path.is_file() && !name.contains(':'));
    let (formats, candidate) = if is_recipe {
        let recipe = load::recipe(source)?;
        (recipe.formats(), Candidate::Recipe { name: name.clone(), recipe: recipe.into() })
    } else {
        let subject = open_like(&name, options, stock).map_err(|cause| cause.about(&name))?;
        if (subject.convention == CallingConvention::Sum) != (stock.convention == CallingConvention::Sum) {
            return Err(Error::usage(format!("only one of it and {name} is a plain sum")));
        }
        (subject.formats(), Candidate::Kernel(subject))
    };
    if formats != stock.formats() {
        return Err(Error::usage(format!("it is from {}, but {name} is from {formats}", stock.formats())));
    }
    Ok(candidate)
}
