//! Finding a kernel's recipe by calling it, and proving that on fresh data.

mod classes;
mod data;
mod fit;
mod generalise;
mod order;
mod sighting;
mod trace;
mod verify;

pub use verify::{Checked, Difference, follows};

use crate::audit::{memory, races, scalars};
use crate::harness::{ALIGNMENT_HINT, Crash, Harness, Stop};
use crate::recipe::{ALIGNMENT_KEY, MAX_TERMS, Recipe};
use crate::rig::Rig;
use generalise::{Learner, include};
use lastbit_error::Error;
use lastbit_float::Random;
use lastbit_targets::{KernelSubject, Shape, fenv};
use sighting::Sighting;
use verify::{Effort, hold, hold_unaligned};

/// How far a recipe should go.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    /// Explicit trees, for the one shape.
    Trees,
    /// Rules where they fit, for the one shape. The kernel is called at no other.
    OneShape,
    /// Rules for as many K as they hold at, up to 10,000 or twice the first.
    NearK,
    /// The same, and then on towards 2^17 for as long as they hold.
    #[default]
    FarK,
}

/// A part of the work that calls the kernel in a way that it may not allow.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Venture {
    /// Calling it at another K.
    OtherK,
    /// Calling it at a far larger one.
    FarK,
    /// One call, which is known only once it has killed a worker.
    Call(Crash),
}

/// How to reveal.
#[derive(Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct Inquiry<'a> {
    pub seed: u64,
    pub reach: Reach,
    /// Whether the recipe need only hold on buffers that are aligned to 64 bytes.
    pub aligned: bool,
    /// Told when a venture begins, and None when it has ended.
    pub venturing: Option<&'a dyn Fn(Option<Venture>)>,
}

/// A verified recipe.
#[allow(missing_docs)]
pub struct Revealed {
    pub recipe: Recipe,
    /// How many different sums it reproduced at the shape, on data that played no part in finding its trees.
    pub verified: u64,
    /// The K that no rule held at, if that is why it is for one K.
    pub defeated_at: Option<usize>,
    /// The K that its rules fail at, if that is why they end just before it.
    pub ends_before: Option<usize>,
}

impl Inquiry<'_> {
    fn venture<T>(&self, venture: Venture, work: impl FnOnce() -> T) -> T {
        self.venturing.inspect(|tell| tell(Some(venture.clone())));
        let outcome = work();
        self.venturing.inspect(|tell| tell(None));
        outcome
    }
}

/// Reveals a kernel at one shape, and at other K if asked.
pub fn reveal(subject: &mut KernelSubject, shape: Shape, inquiry: Inquiry, harness: Harness) -> Result<Revealed, Stop> {
    if shape.k > MAX_TERMS {
        return Err(Stop::Failed(Error::usage(format!("K is limited to {MAX_TERMS}"))));
    }
    let mut source = vec![
        ("kernel".to_owned(), subject.name.clone()),
        ("abi".to_owned(), subject.operation.name().to_owned()),
        ("layout".to_owned(), subject.layout.to_string()),
    ];
    source.extend(subject.origin.iter().map(|(name, value)| (name.to_string(), value.clone())));
    source.extend(inquiry.aligned.then(|| (ALIGNMENT_KEY.to_owned(), "64 bytes".to_owned())));
    fenv::standard(|| {
        let mut random = Random::new(inquiry.seed, 0);
        let (inputs, output, mut rig) = (subject.input, subject.output, Rig::new(subject, shape, harness)?);
        memory::check(&mut rig, &mut Random::new(inquiry.seed, 3))?;
        let first = races::after(&mut rig, inquiry.seed, |rig| Sighting::take(rig, Effort::FULL, &mut random))?;
        let (arithmetic, verified) = (first.arithmetic(inputs, output)?, first.trials.results);
        scalars::check(&mut rig, &mut Random::new(inquiry.seed, 5))?;
        let mut orders = first.orders(&arithmetic, rig.takes_scale()).unwrap_or_default();
        let (classes, mut recipe) = (first.classes.clone(), Recipe::new(arithmetic, Vec::new(), Vec::new()));
        if !inquiry.aligned {
            let mut trees = recipe.clone();
            include(&mut trees, &(shape.k..=shape.k), &classes, &orders);
            if let Some(difference) = hold_unaligned(&trees, &mut rig, &mut random)? {
                return Err(Stop::Refused(format!(
                    "its order depends on the alignment of its buffers ({difference}); {ALIGNMENT_HINT}"
                )));
            }
        }
        drop(rig);
        let mut learner = Learner::new(subject, harness, random, arithmetic, first);
        for (class, order) in orders.iter_mut().enumerate().filter(|_| inquiry.reach != Reach::Trees) {
            *order = learner.rule_for(learner.first(), &[class], Vec::new()).unwrap_or(order.clone());
        }
        include(&mut recipe, &(shape.k..=shape.k), &classes, &orders);
        let mut general = matches!(inquiry.reach, Reach::NearK | Reach::FarK)
            .then(|| inquiry.venture(Venture::OtherK, || learner.generalise()));
        let ends_before = match &mut general {
            Some(Ok(recipe)) if inquiry.reach == Reach::FarK => {
                inquiry.venture(Venture::FarK, || learner.extend(recipe))
            }
            _ => None,
        };
        // An error at another K only limits the recipe, unless it was an interrupt.
        (harness.watch)(None)?;
        let defeated_at = general.as_ref().and_then(|general| general.as_ref().err().copied());
        let recipe = Recipe { shape: Some(shape), source, ..general.and_then(Result::ok).unwrap_or(recipe) };
        let (_, difference) = hold(
            &recipe,
            &mut Rig::new(subject, shape, harness)?,
            Effort::NON_FINITE,
            &mut Random::new(inquiry.seed, 2),
        )?;
        Ok(Revealed {
            recipe: Recipe { finite_only: difference.is_some(), ..recipe },
            verified,
            defeated_at,
            ends_before,
        })
    })
}
