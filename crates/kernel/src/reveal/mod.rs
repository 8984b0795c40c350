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

use crate::recipe::{MAX_TERMS, Recipe};
use crate::rig::{Rig, Watch};
use generalise::{Learner, include};
use lastbit_float::Random;
use lastbit_targets::{KernelSubject, Shape, fenv};
use sighting::Sighting;
use verify::{Effort, hold};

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

/// How far a recipe should go.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    /// Explicit trees, for the one shape.
    Trees,
    /// Rules where they fit, for the one shape. The kernel is called at no other.
    OneShape,
    /// Rules for any K, where they hold.
    #[default]
    AnyK,
}

/// A part of the work that calls the kernel in a way that it may not allow.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum Venture {
    Misaligned,
    OtherK,
}

/// How to reveal.
#[derive(Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct Inquiry<'a> {
    pub seed: u64,
    pub reach: Reach,
    /// Whether the kernel is only ever given buffers that are aligned to 64 bytes.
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
}

impl Inquiry<'_> {
    fn venture<T>(&self, venture: Venture, work: impl FnOnce() -> T) -> T {
        self.venturing.inspect(|tell| tell(Some(venture)));
        let outcome = work();
        self.venturing.inspect(|tell| tell(None));
        outcome
    }
}

/// Reveals a kernel at one shape, and at other K if asked.
pub fn reveal(subject: &mut KernelSubject, shape: Shape, inquiry: Inquiry, watch: Watch) -> Result<Revealed, Stop> {
    if shape.k > MAX_TERMS {
        return Err(Stop::Failed(format!("K is limited to {MAX_TERMS}")));
    }
    let mut source = vec![
        ("kernel".to_owned(), subject.name.clone()),
        ("abi".to_owned(), subject.operation.name().to_owned()),
        ("layout".to_owned(), subject.layout.to_string()),
    ];
    source.extend(subject.origin.iter().map(|(name, value)| (name.to_string(), value.clone())));
    source.extend(inquiry.aligned.then(|| ("alignment".to_owned(), "64 bytes".to_owned())));
    fenv::standard(|| {
        let mut random = Random::new(inquiry.seed, 0);
        let first = Sighting::take(&mut Rig::new(subject, shape, watch)?, Effort::FULL, &mut random)?;
        let (arithmetic, verified) = (first.arithmetic(subject.input, subject.output)?, first.trials.results);
        let mut orders = first.orders(&arithmetic, subject.kernel.takes_scale()).unwrap_or_default();
        let (classes, mut recipe) = (first.classes.clone(), Recipe::new(arithmetic, Vec::new(), Vec::new()));
        if !inquiry.aligned {
            let mut trees = recipe.clone();
            include(&mut trees, &(shape.k..=shape.k), &classes, &orders);
            let rig = &mut Rig::misaligned(subject, shape, watch)?;
            // A kernel that fails on such buffers needs them aligned, and has no other order.
            if let Ok((_, Some(difference))) =
                inquiry.venture(Venture::Misaligned, || hold(&trees, rig, Effort::BRIEF, &mut random))
            {
                return Err(Stop::Refused(format!(
                    "its order depends on the alignment of its buffers (off by one element, {difference}); \
                     if yours are always aligned to 64 bytes, add --aligned"
                )));
            }
        }
        let mut learner = Learner::new(subject, watch, random, arithmetic, first);
        for (class, order) in orders.iter_mut().enumerate().filter(|_| inquiry.reach != Reach::Trees) {
            *order = learner.rule_for(learner.first(), &[class], Vec::new()).unwrap_or(order.clone());
        }
        include(&mut recipe, &(shape.k..=shape.k), &classes, &orders);
        let general = (inquiry.reach == Reach::AnyK).then(|| inquiry.venture(Venture::OtherK, || learner.generalise()));
        // A venture's errors are the kernel's refusals, but for an interrupt.
        watch(None)?;
        let defeated_at = general.as_ref().and_then(|general| general.as_ref().err().copied());
        let recipe = Recipe { shape: Some(shape), source, ..general.and_then(Result::ok).unwrap_or(recipe) };
        let (_, difference) = hold(
            &recipe,
            &mut Rig::new(subject, shape, watch)?,
            Effort::NON_FINITE,
            &mut Random::new(inquiry.seed, 2),
        )?;
        Ok(Revealed { recipe: Recipe { finite_only: difference.is_some(), ..recipe }, verified, defeated_at })
    })
}
