//! Finding a kernel's recipe by calling it, and proving that on fresh data.

mod classes;
mod order;
mod verify;

pub use verify::{Difference, follows};

use crate::recipe::arithmetic::{Arithmetic, Seed};
use crate::recipe::{MAX_TERMS, Order, Recipe};
use crate::rig::Rig;
use lastbit_float::{Format, Random, Rounding};
use lastbit_targets::{KernelSubject, Shape, fenv};

/// Why there is no recipe.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// The kernel does something that no recipe describes.
    Refused(String),
    /// It could not be run.
    Failed(String),
}

impl From<String> for Stop {
    fn from(cause: String) -> Stop {
        Stop::Failed(cause)
    }
}

/// A verified recipe.
#[allow(missing_docs)]
pub struct Revealed {
    pub recipe: Recipe,

    /// How many results the recipe reproduced, on data that played no part in finding its trees.
    pub verified: u64,
}

/// What the probes of the trees cannot see, the likeliest first.
fn variants(plain: Arithmetic) -> impl Iterator<Item = Arithmetic> {
    let narrower = [Format::TF32, Format::BF16, Format::F16]
        .into_iter()
        .filter(move |format| format.precision() < plain.inputs.precision());
    let narrowings =
        narrower.flat_map(|format| [Rounding::Nearest, Rounding::Zero].map(|rounding| Some((format, rounding))));
    let ends = [(false, Rounding::Nearest), (true, Rounding::Nearest), (false, Rounding::Zero), (true, Rounding::Zero)];
    [None].into_iter().chain(narrowings).flat_map(move |narrowing| {
        ends.map(|(flush, output_rounding)| Arithmetic { narrowing, flush, output_rounding, ..plain })
    })
}

/// Reveals a kernel at one shape. `watch` is told before and after each call, and may stop the work with an error.
pub fn reveal(
    subject: &mut KernelSubject,
    shape: Shape,
    seed: u64,
    watch: &dyn Fn(bool) -> Result<(), String>,
) -> Result<Revealed, Stop> {
    if shape.k > MAX_TERMS {
        return Err(Stop::Failed(format!("K is limited to {MAX_TERMS}")));
    }
    let (inputs, output) = (subject.input, subject.output);
    let mut source =
        vec![("kernel".to_owned(), subject.name.clone()), ("layout".to_owned(), subject.layout.to_string())];
    source.extend(subject.origin.iter().map(|(name, value)| (name.to_string(), value.clone())));
    fenv::standard(|| {
        let (rig, random) = (&mut Rig::new(subject, shape, watch)?, &mut Random::new(seed, 0));
        let classes = classes::find(rig, random)?;
        let trees = order::find(rig, &classes, random)?;
        let commonest = |format: &Format| {
            trees.iter().flat_map(|tree| &tree.additions).filter(|addition| addition.format == *format).count()
        };
        // Products are rarely wider than f32 unless the inputs are, whatever the additions.
        let widest = if inputs == Format::F64 { Format::F64 } else { Format::F32 };
        let sums = [output, Format::BF16, Format::F16, Format::F32, widest]
            .into_iter()
            .filter(|format| format.precision() <= widest.precision())
            .rev()
            .max_by_key(commonest)
            .unwrap_or(widest);
        let plain =
            Arithmetic { inputs, narrowing: None, sums, flush: false, output, output_rounding: Rounding::Nearest };
        let trials = verify::Trials::run(rig, &classes.samples(random), random)?;
        let seed_for = |arithmetic: &Arithmetic, class: usize| {
            let holds = |seed: &Seed| {
                trials
                    .first_difference(Some(class), arithmetic, |_, a, b, scratch| {
                        arithmetic.sum(&trees[class], *seed, a, b, scratch)
                    })
                    .is_none()
            };
            [Seed::Output, Seed::Chains, Seed::First].into_iter().find(holds)
        };
        let found = variants(plain).find_map(|arithmetic| {
            Some((
                arithmetic,
                (0..trees.len()).map(|class| seed_for(&arithmetic, class)).collect::<Option<Vec<Seed>>>()?,
            ))
        });
        let Some((arithmetic, seeds)) = found else {
            let class = (0..trees.len()).find(|&class| seed_for(&plain, class).is_none()).unwrap_or(0);
            let difference = trials.first_difference(Some(class), &plain, |_, a, b, scratch| {
                plain.sum(&trees[class], Seed::Output, a, b, scratch)
            });
            return Err(Stop::Refused(format!(
                "the order that it shows to simple probes does not give its bits{}; it may compensate, or depend on the data",
                difference.map(|difference| format!(" ({difference})")).unwrap_or_default()
            )));
        };
        let orders = trees.into_iter().zip(seeds).map(|(tree, seed)| Order::Tree(tree, seed)).collect();
        let recipe = Recipe { arithmetic, orders, patches: classes.patches(), shape: Some(shape), source };
        Ok(Revealed { recipe, verified: trials.results() })
    })
}
