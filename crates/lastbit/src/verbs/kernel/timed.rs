//! What `tradeoff` and `bench` share: the data, the threads and the candidates.

use super::calling::{THREAD_SETTINGS, open_beside};
use super::supervise::KernelRun;
use crate::request::{KernelOptions, Parsed, Request, Source, TimingOptions};
use crate::verbs::load;
use crate::worker::Supervisor;
use lastbit_error::{Error, Result, message};
use lastbit_kernel::{Candidate, Data, Distribution, Grid};
use lastbit_targets::{KernelSubject, Operation, Shape};

/// For both sides.
pub(super) fn threads(options: &TimingOptions) -> usize {
    let set = |name: &&str| std::env::var(name).ok()?.parse().ok().filter(|count| (1..=1024).contains(count));
    options.threads.or_else(|| THREAD_SETTINGS.iter().find_map(set)).unwrap_or(1)
}

/// A run in whose worker every library has the same threads, which sleep when idle, so as not to slow the other side.
pub(super) fn timed_run<'a>(
    request: impl Into<Request>,
    (kernel, timing): (&KernelOptions, &TimingOptions),
    (stock, rivals): (&String, &'a [String]),
    supervisor: &Supervisor,
) -> Result<KernelRun<'a>> {
    // A Python callable can run only where it lives, with the threads that its process has.
    if !supervisor.is_isolating() && !rivals.iter().chain([stock]).any(|name| name.starts_with("py:")) {
        return Err(Error::usage("a library takes its threads from its process, so timing needs an isolated context"));
    }
    let idle = [("OPENBLAS_THREAD_TIMEOUT", "4"), ("OMP_WAIT_POLICY", "passive"), ("KMP_BLOCKTIME", "0")];
    let mut run = KernelRun { rivals, ..KernelRun::new(request, kernel) };
    run.launch.environment.extend(THREAD_SETTINGS.map(|name| (name, threads(timing).to_string())));
    run.launch.environment.extend(idle.map(|(name, value)| (name, value.to_owned())));
    Ok(run)
}

fn distribution(options: &TimingOptions) -> Distribution {
    Parsed::of(&options.data).unwrap_or(Distribution::Uniform)
}

pub(super) fn data_name(options: &TimingOptions) -> &'static str {
    if options.tensors.is_empty() { distribution(options).name() } else { "given" }
}

/// The shapes, which must suit each of `operations`, and their data.
pub(super) fn inputs(
    options: &TimingOptions,
    stock: &KernelSubject,
    operations: &[Operation],
) -> Result<(Vec<Shape>, Data)> {
    let (grids, data): (Vec<Grid>, _) = match &options.tensors[..] {
        [] if options.shapes.is_empty() => {
            return Err(Error::usage(message!("add <shape MxNxK>, or <tensors> with A and B")));
        }
        [] => (
            options.shapes.iter().map(|grid| (**grid).clone()).collect(),
            Data::Drawn(distribution(options), options.seed),
        ),
        [a, rest @ ..] => {
            let (a_shape, a) = load::tensor(a, stock.input)?;
            let k = a_shape.last().copied().unwrap_or(1);
            let (b_shape, b) =
                rest.first().map_or(Ok((vec![k], vec![1.0; k])), |path| load::tensor(path, stock.input))?;
            if a_shape.len() > 2
                || b_shape.len() > 2
                || b_shape.first() != Some(&k)
                || rest.is_empty() != (stock.operation == Operation::Sum)
            {
                return Err(Error::input(format!(
                    "A is {a_shape:?} and B is {b_shape:?}; give A of M by K and B of K by N, or A alone for a sum"
                )));
            }
            (vec![Shape { m: a.len() / k, n: b.len() / k, k }.to_string().parse()?], Data::Given([a, b]))
        }
    };
    let shapes = Grid::all(&grids, stock.operation)?;
    for (shape, &operation) in
        shapes.iter().flat_map(|shape| operations.iter().map(move |operation| (shape, operation)))
    {
        shape.to_string().parse::<Grid>()?.shapes(operation)?;
    }
    Ok((shapes, data))
}

/// A kernel, or a recipe's file, with the stock kernel's formats.
pub(super) fn candidate(name: &str, stock: &KernelSubject, kernel: &KernelOptions) -> Result<Candidate> {
    let due = (stock.input, stock.output);
    let (formats, candidate) = if name.ends_with(".toml") || std::path::Path::new(name).is_file() && !name.contains(':')
    {
        let recipe = load::recipe(&Source::File(name.into()))?;
        (recipe.formats(), Candidate::Recipe(name.into(), recipe.into()))
    } else {
        let subject = open_beside(name, kernel, stock).map_err(|cause| cause.about(name))?;
        if (subject.operation == Operation::Sum) != (stock.operation == Operation::Sum) {
            return Err(Error::input(format!("only one of it and {name} is a plain sum")));
        }
        ((subject.input, subject.output), Candidate::Kernel(subject))
    };
    match formats == due {
        true => Ok(candidate),
        false => Err(Error::input(format!(
            "it is from {} to {}, but {name} is from {} to {}",
            due.0, due.1, formats.0, formats.1
        ))),
    }
}

pub(super) fn operation(candidate: &Candidate) -> Operation {
    if let Candidate::Kernel(subject) = candidate { subject.operation } else { Operation::Mnk }
}
