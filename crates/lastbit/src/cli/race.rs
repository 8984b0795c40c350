//! What `tradeoff` and `bench` share: the data, the threads and the candidates.

use super::files::{load_recipe, read_tensor};
use super::kernel::{KernelArgs, THREAD_SETTINGS};
use clap::Args;
use lastbit_kernel::{Candidate, Data, Distribution, Grid};
use lastbit_targets::{KernelSubject, Operation, Shape};
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Measuring kernels")]
pub(super) struct RaceArgs {
    /// MxNxK, or K alone; commas make a grid, as in 1,8x4096x512,4096; repeatable
    #[arg(long = "shape", value_name = "SHAPE")]
    grids: Vec<Grid>,
    /// uniform, positive, normal or scattered
    #[arg(long, value_name = "NAME", default_value = "uniform")]
    data: Distribution,
    /// Your own A of M by K, and B of K by N unless it is a sum, in place of --shape and --data
    #[arg(long, value_name = "TENSOR", num_args = 1..=2, conflicts_with_all = ["grids", "data"])]
    tensors: Vec<PathBuf>,
    /// The seed for the data
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// For both sides [default: OPENBLAS_NUM_THREADS or its like if set, or 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl RaceArgs {
    pub fn has_shapes(&self) -> bool {
        !self.grids.is_empty() || !self.tensors.is_empty()
    }

    pub fn threads(&self) -> usize {
        let set = THREAD_SETTINGS
            .iter()
            .find_map(|name| std::env::var(name).ok()?.parse().ok().filter(|count| (1..=1024).contains(count)));
        self.threads.or(set).unwrap_or(1).into()
    }

    /// For the worker: every library gets the same threads, and those sleep when idle, so as not to slow the other side.
    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let idle = [("OPENBLAS_THREAD_TIMEOUT", "4"), ("OMP_WAIT_POLICY", "passive"), ("KMP_BLOCKTIME", "0")]
            .map(|(name, value)| (name, value.to_owned()));
        THREAD_SETTINGS.map(|name| (name, self.threads().to_string())).into_iter().chain(idle).collect()
    }

    pub fn data_name(&self) -> &'static str {
        if self.tensors.is_empty() { self.data.name() } else { "given" }
    }

    /// The shapes, which must suit each of `operations`, and their data.
    pub fn inputs(&self, stock: &KernelSubject, operations: &[Operation]) -> Result<(Vec<Shape>, Data), String> {
        let (grids, data) = match &self.tensors[..] {
            [] if self.grids.is_empty() => return Err("add --shape MxNxK, or --tensors A B".into()),
            [] => (self.grids.clone(), Data::Drawn(self.data, self.seed)),
            [a, rest @ ..] => {
                let (a_shape, a) = read_tensor(a, stock.input)?;
                let k = a_shape.last().copied().unwrap_or(1);
                let (b_shape, b) =
                    rest.first().map_or(Ok((vec![k], vec![1.0; k])), |path| read_tensor(path, stock.input))?;
                if a_shape.len() > 2
                    || b_shape.len() > 2
                    || b_shape.first() != Some(&k)
                    || rest.is_empty() != (stock.operation == Operation::Sum)
                {
                    return Err(format!(
                        "A is {a_shape:?} and B is {b_shape:?}; give A of M by K and B of K by N, or A alone for a sum"
                    ));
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
}

/// A kernel, or a recipe's file, with the stock kernel's formats.
pub(super) fn candidate(name: &str, stock: &KernelSubject, kernel: &KernelArgs) -> Result<Candidate, String> {
    let due = (stock.input, stock.output);
    let (own, candidate) = if name.ends_with(".toml") || std::path::Path::new(name).is_file() && !name.contains(':') {
        let recipe = load_recipe(name)?;
        (recipe.formats(), Candidate::Recipe(name.into(), recipe.into()))
    } else {
        let subject = kernel.open_beside(name, stock).map_err(|cause| format!("{name}: {cause}"))?;
        if (subject.operation == Operation::Sum) != (stock.operation == Operation::Sum) {
            return Err(format!("only one of it and {name} is a plain sum"));
        }
        ((subject.input, subject.output), Candidate::Kernel(subject))
    };
    match own == due {
        true => Ok(candidate),
        false => Err(format!("it is from {} to {}, but {name} is from {} to {}", due.0, due.1, own.0, own.1)),
    }
}

pub(super) fn operation(candidate: &Candidate) -> Operation {
    if let Candidate::Kernel(subject) = candidate { subject.operation } else { Operation::Mnk }
}
