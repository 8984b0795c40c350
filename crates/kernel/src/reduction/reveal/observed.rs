//! All that a kernel shows at one shape, and the arithmetic that explains it.

use super::classes::Classes;
use super::data::Aspect;
use super::probe::find_trees;
use super::results::{Effort, RecordedResults};
use crate::harness::{KernelHarness, Stop};
use crate::reduction::recipe::arithmetic::{Arithmetic, Conversion, Epilogue, Program, ZeroSeed};
use crate::reduction::recipe::plan::Plan;
use crate::reduction::recipe::tree::Tree;
use crate::reduction::recipe::{Scheme, SumOrder};
use lastbit_float::{Format, Random, Rounding};
use lastbit_targets::KernelFormats;

pub(super) struct ObservedTrees {
    pub classes: Classes,
    /// One for each class.
    pub trees: Vec<Tree>,
    /// The kernel's results on fresh data, which the trees must reproduce.
    pub results: RecordedResults,
}

/// The results that one order must give.
pub(super) struct Evidence<'a> {
    pub results: &'a RecordedResults,
    /// Whether the output with this flat index uses the order in question.
    pub includes: Box<dyn Fn(usize) -> bool + 'a>,
}

/// Makes `scheme` into a full order, by finding the `ZeroSeed` with which it reproduces all the evidence. None if no
/// seed does. With `has_scaling`, it also looks for an epilogue (how alpha and beta enter), but may find none.
pub(super) fn complete_order(
    scheme: Scheme,
    arithmetic: &Arithmetic,
    evidence: &[Evidence],
    has_scaling: bool,
) -> Option<SumOrder> {
    let order = SumOrder { scheme, seed: ZeroSeed::Nowhere, epilogue: None };
    let plan = |evidence: &Evidence| match order.program(evidence.results.shape.k, arithmetic.sums) {
        Program::Plan { plan, .. } => plan,
        Program::Unit(_) => Plan::default(),
    };
    let plans: Vec<Plan> = evidence.iter().map(plan).collect();
    let holds = |aspect: Aspect, seed: ZeroSeed, epilogue: Option<Epilogue>| {
        evidence.iter().zip(&plans).all(|(Evidence { results, includes }, plan)| {
            let program = Program::Plan { plan: plan.clone(), seed, epilogue };
            results.first_difference(&[aspect], arithmetic, |flat| includes(flat).then_some(&program)).is_none()
        })
    };
    let seed = [ZeroSeed::Chains, ZeroSeed::Output, ZeroSeed::Nowhere]
        .into_iter()
        .find(|&seed| holds(Aspect::SignOfZero, seed, None) && holds(Aspect::Sum, seed, None))?;
    let mut epilogues = Epilogue::ALL.into_iter().map(|(_, epilogue)| epilogue);
    let epilogue = epilogues.find(|&epilogue| has_scaling && holds(Aspect::Scaling, seed, Some(epilogue)));
    Some(SumOrder { seed, epilogue, ..order })
}

/// Each combination of what the probes of a tree cannot see, the likeliest first: narrowed inputs, a narrowed or
/// truncated result, and flushing or double rounding.
fn variants(plain: Arithmetic) -> impl Iterator<Item = Arithmetic> {
    let narrower_than = |wide: Format| {
        [Format::TF32, Format::BF16, Format::F16]
            .into_iter()
            .filter(move |format| format.precision() < wide.precision())
    };
    let wider = if plain.sums.precision() < 24 { Format::F32 } else { Format::F64 };
    let each_way = |format: Format| [Rounding::Nearest, Rounding::Zero].map(|rounding| Conversion { format, rounding });
    let narrowings = [None].into_iter().chain(narrower_than(plain.inputs).flat_map(each_way).map(Some));
    narrowings.flat_map(move |narrowing| {
        [plain.output].into_iter().chain(narrower_than(plain.output)).flat_map(each_way).flat_map(move |result| {
            let variant = Arithmetic { narrowing, result, ..plain };
            [variant, Arithmetic { flush: true, ..variant }, Arithmetic { double_rounding: Some(wider), ..variant }]
        })
    })
}

impl ObservedTrees {
    /// Finds the classes and their trees, then records results on fresh data.
    pub fn observe(harness: &mut KernelHarness, effort: Effort, random: &mut Random) -> Result<ObservedTrees, Stop> {
        let classes = Classes::find(harness, random)?;
        let trees = find_trees(harness, &classes, random)?;
        let results = RecordedResults::record(harness, &classes.of_output, effort, harness.takes_scaling(), random)?;
        Ok(ObservedTrees { classes, trees, results })
    }

    pub fn k(&self) -> usize {
        self.results.shape.k
    }

    pub fn class_of(&self, flat: usize) -> usize {
        self.classes.of_output[flat].into()
    }

    pub fn evidence(&self, class: usize) -> Evidence<'_> {
        Evidence { results: &self.results, includes: Box::new(move |flat| self.class_of(flat) == class) }
    }

    /// Each class's tree as an order, if they give the kernel's bits in this arithmetic.
    pub fn orders(&self, arithmetic: &Arithmetic, has_scaling: bool) -> Option<Vec<SumOrder>> {
        let order = |(class, tree): (usize, &Tree)| {
            complete_order(Scheme::Tree(tree.clone()), arithmetic, &[self.evidence(class)], has_scaling)
        };
        self.trees.iter().enumerate().map(order).collect()
    }

    /// The arithmetic in which the trees give the kernel's bits.
    pub fn find_arithmetic(&self, KernelFormats { input, output }: KernelFormats) -> Result<Arithmetic, Stop> {
        // Guess that products are rounded to the format that most additions use.
        let additions_in = |format: &Format| {
            self.trees.iter().flat_map(|tree| &tree.additions).filter(|addition| addition.format == *format).count()
        };
        // Products are rarely wider than f32 unless the inputs are, whatever the additions.
        let widest = if input == Format::F64 { Format::F64 } else { Format::F32 };
        let formats = [output, Format::BF16, Format::F16, Format::F32, widest];
        let sums =
            formats.into_iter().filter(|format| format.precision() <= widest.precision()).max_by_key(additions_in);
        let plain = Arithmetic::plain(input, sums.unwrap_or(widest), output);
        variants(plain).find(|arithmetic| self.orders(arithmetic, false).is_some()).ok_or_else(|| self.mismatch(plain))
    }

    /// Says where the trees first fail to give the kernel's bits in the plainest arithmetic.
    fn mismatch(&self, plain: Arithmetic) -> Stop {
        let program = |tree: &Tree| Program::Plan {
            plan: Plan::of_tree(tree, plain.sums),
            seed: ZeroSeed::Chains,
            epilogue: None,
        };
        let programs: Vec<Program> = self.trees.iter().map(program).collect();
        let difference = self.results.first_difference(Aspect::ALL, &plain, |flat| programs.get(self.class_of(flat)));
        let reason = format!(
            "the order that it shows to simple probes does not give its bits{}; it may compensate, depend on the data, \
             or flush or round as no recipe does",
            difference.map(|difference| format!(" ({difference})")).unwrap_or_default()
        );
        Stop::Unmatched(reason.into())
    }
}
