//! From the stock kernel's bits, one measured change at a time.

mod changes;
mod draws;
mod measure;

pub use measure::{Accuracy, Data, Distribution, Profile};

use crate::audit::{audit, audit_memory};
use crate::harness::{Fault, Harness, Stop};
use crate::recipe::{ANY_K, Recipe};
use crate::reveal::{Inquiry, Reach, follows, reveal};
use crate::rig::Rig;
use crate::timing::{Pace, Speedup, race};
use changes::MATH;
use draws::Draws;
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_targets::{Kernel, KernelSubject, Shape, fenv};
use measure::Yardstick;

/// A candidate is run this often, to see whether its results change.
const REPEATS: usize = 6;
/// The recipes of this many earlier shapes are tried before a shape is revealed.
const HINTS: usize = 3;

/// A user's own step.
pub enum Candidate {
    /// It is audited first.
    Kernel(KernelSubject<'static>),
    /// With its name.
    Recipe(String, Box<Recipe>),
}

/// What holds for every shape.
#[allow(missing_docs)]
pub struct Setup<'a> {
    pub data: Data,
    pub threads: usize,
    pub pace: Pace,
    pub seed: u64,
    /// Whether to go on if the stock kernel cannot be matched.
    pub unmatched: bool,
    /// The changes to make, by name. Empty is all.
    pub steps: &'a [String],
}

/// One step, measured.
#[allow(missing_docs)]
pub struct Rung {
    pub name: String,
    /// The place of the step that it comes from.
    pub from: usize,
    pub words: String,
    pub is_remedy: bool,
    pub recipe: Option<Recipe>,
    /// Over the stock kernel.
    pub speedup: Speedup,
    pub vs_previous: Profile,
    pub vs_stock: Profile,
    pub vs_baseline: Profile,
    pub vs_exact: Profile,
    /// The most that a later run differed from the first, if any did.
    pub spread: Option<Profile>,
    pub faults: Vec<Fault>,
}

/// The steps at one shape.
#[allow(missing_docs)]
pub struct Ladder {
    pub shape: Shape,
    /// Why the stock kernel has no recipe.
    pub unmatched: Option<String>,
    /// How many each error is measured over.
    pub outputs: usize,
    pub rungs: Vec<Rung>,
}

/// The stock kernel's recipe at `shape`. One of `known`, from other shapes, may well hold, and checking is quicker.
fn matched(
    stock: &mut KernelSubject,
    shape: Shape,
    known: &mut Vec<Recipe>,
    seed: u64,
    harness: Harness,
) -> Result<Recipe, Stop> {
    for hint in known.iter().rev().take(HINTS) {
        let mut recipe = Recipe { shape: Some(shape), ..hint.clone() };
        recipe.patches.iter_mut().for_each(|patch| patch.k = ANY_K);
        let has_same_sides = hint.shape.is_some_and(|own| (own.m, own.n) == (shape.m, shape.n));
        if (has_same_sides || recipe.patches.len() == 1)
            && recipe.check(shape).is_ok()
            && follows(&recipe, stock, shape, seed, harness)?.mismatch().is_none()
        {
            recipe.patches.iter_mut().for_each(|patch| patch.k = shape.k..=shape.k);
            return Ok(recipe);
        }
    }
    let inquiry = Inquiry { seed, reach: Reach::OneShape, aligned: true, venturing: None };
    let recipe = reveal(stock, shape, inquiry, harness)?.recipe;
    known.retain(|own| own.orders != recipe.orders);
    known.push(recipe.clone());
    Ok(recipe)
}

struct Climber<'a, 'b> {
    rig: Rig<'a, 'b>,
    draws: Draws,
    yardstick: Yardstick,
    pace: Pace,
    threads: usize,
    stock_seconds: f64,
    /// The stock kernel's results, and the better baseline's.
    references: [Vec<f64>; 2],
    results: Vec<Vec<f64>>,
    rungs: Vec<Rung>,
}

/// The results of every draw, and the seconds of the quickest call.
fn results(rig: &mut Rig, draws: &Draws, mut kernel: Option<&mut dyn Kernel>) -> Result<(Vec<f64>, f64)> {
    let mut seconds = f64::INFINITY;
    let results = draws.each(rig, |rig| {
        rig.c.fill(rig.dirt());
        seconds = seconds.min(rig.time(kernel.as_mut().map(|kernel| &mut **kernel as &mut dyn Kernel), 1)?);
        Ok::<_, Error>(rig.c.values())
    })?;
    Ok((results.concat(), seconds))
}

fn replayed(rig: &mut Rig, draws: &Draws, recipe: &Recipe, threads: usize) -> Result<Vec<f64>> {
    let mut kernel = rig.replay(recipe, threads)?;
    Ok(results(rig, draws, Some(&mut *kernel))?.0)
}

impl Climber<'_, '_> {
    fn replay(&mut self, name: &str, from: usize, words: &str, recipe: &Recipe) -> Result<&mut Rung> {
        let mut kernel = self.rig.replay(recipe, self.threads)?;
        let rung = self.measure(name, from, words, Some(&mut *kernel), 1)?;
        rung.recipe = Some(recipe.clone());
        Ok(rung)
    }

    /// With no kernel, the step is the stock kernel itself.
    fn measure(
        &mut self,
        name: &str,
        from: usize,
        words: &str,
        mut kernel: Option<&mut dyn Kernel>,
        repeats: usize,
    ) -> Result<&mut Rung> {
        let mut run =
            |rig: &mut Rig| results(rig, &self.draws, kernel.as_mut().map(|kernel| &mut **kernel as &mut dyn Kernel));
        let (own, seconds) = run(&mut self.rig)?;
        let again = (1..repeats)
            .map(|_| Ok(self.yardstick.between(&run(&mut self.rig)?.0, &own)))
            .collect::<Result<Vec<_>>>()?;
        let speedup = match kernel {
            Some(kernel) => race(&mut self.rig, kernel, self.pace, Some([self.stock_seconds, seconds]))?,
            None => Speedup { ratio: 1.0, interval: [1.0; 2], seconds: [seconds; 2], pairs: 0 },
        };
        let [vs_previous, vs_stock, vs_baseline] =
            [self.results.get(from).unwrap_or(&self.references[0]), &self.references[0], &self.references[1]]
                .map(|others| self.yardstick.between(&own, others));
        let spread = again.into_iter().filter(|own| own.identical < 1.0).max_by(|a, b| a.max.total_cmp(&b.max));
        let (name, words, vs_exact) = (name.into(), words.into(), self.yardstick.error(&own));
        self.results.push(own);
        Ok(self.rungs.push_mut(Rung {
            name,
            from,
            words,
            is_remedy: false,
            recipe: None,
            speedup,
            vs_previous,
            vs_stock,
            vs_baseline,
            vs_exact,
            spread,
            faults: Vec::new(),
        }))
    }
}

/// Measures every step at one shape. `known` keeps the stock kernel's recipes from shape to shape.
pub fn climb(
    stock: &mut KernelSubject,
    candidates: &mut [Candidate],
    shape: Shape,
    setup: &Setup,
    known: &mut Vec<Recipe>,
    harness: Harness,
) -> Result<Ladder, Stop> {
    let (formats, level) = ([stock.input, stock.output], Level::chosen()?);
    if let Some(fault) = audit_memory(stock, shape, setup.seed, harness)? {
        return Err(fault.into());
    }
    let mut recipe = matched(stock, shape, known, setup.seed, harness);
    let audit = |candidate: &mut Candidate| match candidate {
        Candidate::Kernel(subject) => Ok(audit(subject, shape, setup.seed, harness)?.faults),
        Candidate::Recipe(name, recipe) => recipe.check(shape).map(|_| Vec::new()).map_err(|cause| cause.about(name)),
    };
    if let (Err(Stop::Failed(_) | Stop::Faulty(_)), _) | (Err(_), false) = (&recipe, setup.unmatched) {
        return Err(recipe.unwrap_err());
    }
    let faults = candidates.iter_mut().map(audit).collect::<Result<Vec<_>>>()?;
    fenv::standard(|| {
        let mut rig = Rig::new(stock, shape, harness)?;
        let draws = Draws::new(&setup.data, &mut rig);
        let yardstick = Yardstick::joined(draws.each(&mut rig, |rig| Yardstick::of(rig, setup.threads, level))?);
        let (stock_results, stock_seconds) = results(&mut rig, &draws, None)?;
        if let Ok(own) = &recipe
            && yardstick.between(&replayed(&mut rig, &draws, own, setup.threads)?, &stock_results).identical < 1.0
        {
            recipe = Err(Stop::Refused("its recipe holds on the probes, but not on this data".into()));
        }
        let (first, unmatched) = match recipe {
            Ok(recipe) => (recipe, None),
            Err(Stop::Refused(reason)) if setup.unmatched => {
                (Recipe { shape: Some(shape), ..Recipe::plain(formats[0], formats[1], shape.n == 1) }, Some(reason))
            }
            Err(stop) => return Err(stop),
        };
        let references = [stock_results, replayed(&mut rig, &draws, &first.math(), setup.threads)?];
        let climber = &mut Climber {
            rig,
            draws,
            yardstick,
            pace: setup.pace,
            threads: setup.threads,
            stock_seconds,
            references,
            results: Vec::new(),
            rungs: Vec::new(),
        };
        let (name, words) = if unmatched.is_some() {
            ("plain", "an ordinary order, which is not the stock kernel's")
        } else {
            ("match-stock", "the stock kernel's own order")
        };
        if unmatched.is_some() {
            climber.measure("unmatched-stock", 0, "the stock kernel itself", None, REPEATS)?;
        }
        let root = climber.rungs.len();
        climber.replay(name, 0, words, &first)?;
        let mut all = changes::changes(&first);
        if let Some(unknown) =
            setup.steps.iter().find(|name| all.iter().all(|change| change.name != **name) && *name != "match-stock")
        {
            let names: Vec<&str> = all.iter().map(|change| change.name.as_str()).collect();
            return Err(Stop::Failed(Error::usage(format!(
                "there is no step `{unknown}` at {shape}; choose from {}",
                names.join(", ")
            ))));
        }
        let parents: Vec<String> = all.iter().filter_map(|change| change.from.clone()).chain([MATH.into()]).collect();
        all.retain(|change| {
            setup.steps.is_empty() || setup.steps.contains(&change.name) || parents.contains(&change.name)
        });
        for change in all {
            let from = climber.rungs.iter().position(|rung| Some(&rung.name) == change.from.as_ref()).unwrap_or(root);
            climber.replay(&change.name, from, &change.words, &change.recipe)?.is_remedy = change.is_remedy;
        }
        for (candidate, faults) in candidates.iter_mut().zip(faults) {
            match candidate {
                Candidate::Kernel(own) => {
                    climber.measure(&own.name, 0, "a candidate", Some(&mut *own.kernel), REPEATS)?.faults = faults
                }
                Candidate::Recipe(name, own) => _ = climber.replay(name, 0, "a candidate", own)?,
            }
        }
        Ok(Ladder { shape, unmatched, outputs: climber.references[0].len(), rungs: std::mem::take(&mut climber.rungs) })
    })
}
