//! All that a kernel shows at one shape.

use super::classes::{self, Classes};
use super::data::{ALL_PARTS, Part};
use super::order;
use super::verify::{Effort, Trials};
use crate::harness::Stop;
use crate::recipe::arithmetic::{Arithmetic, Epilogue, Program, Seed};
use crate::recipe::plan::Plan;
use crate::recipe::tree::Tree;
use crate::recipe::{Order, Way};
use crate::rig::Rig;
use lastbit_float::{Format, Random, Rounding};

pub(super) struct Sighting {
    pub classes: Classes,
    /// One for each class.
    pub trees: Vec<Tree>,
    pub trials: Trials,
}

/// Results, and which of them are about the outputs in question.
pub(super) type Evidence<'a> = (&'a Trials, Box<dyn Fn(usize) -> bool + 'a>);

/// The order that sums in this way and gives all the evidence, with a seed and if possible an epilogue.
pub(super) fn explain(way: Way, arithmetic: &Arithmetic, evidence: &[Evidence], scales: bool) -> Option<Order> {
    let mut order = Order { way, seed: Seed::First, epilogue: None };
    let plan = |trials: &Trials| match order.program(trials.shape.k, arithmetic.sums) {
        Program::Plan(plan, ..) => plan,
        Program::Unit(_) => Plan::default(),
    };
    let plans: Vec<Plan> = evidence.iter().map(|(trials, _)| plan(trials)).collect();
    let holds = |part: Part, seed: Seed, epilogue: Option<Epilogue>| {
        evidence.iter().zip(&plans).all(|((trials, is_ours), plan)| {
            let program = Program::Plan(plan.clone(), seed, epilogue);
            trials.first_difference(&[part], arithmetic, |flat| is_ours(flat).then_some(&program)).is_none()
        })
    };
    let seed = [Seed::Chains, Seed::Output, Seed::First]
        .into_iter()
        .find(|&seed| holds(Part::Zeros, seed, None) && holds(Part::Sums, seed, None))?;
    let mut epilogues = Epilogue::ALL.into_iter().map(|(_, epilogue)| epilogue).filter(|_| scales);
    (order.seed, order.epilogue) = (seed, epilogues.find(|&epilogue| holds(Part::Scaled, seed, Some(epilogue))));
    Some(order)
}

/// What the probes of the trees cannot see, the likeliest first.
fn variants(plain: Arithmetic) -> impl Iterator<Item = Arithmetic> {
    let narrower = |than: Format| {
        [Format::TF32, Format::BF16, Format::F16]
            .into_iter()
            .filter(move |format| format.precision() < than.precision())
    };
    let wider = if plain.sums.precision() < 24 { Format::F32 } else { Format::F64 };
    let each_way = |format: Format| [Rounding::Nearest, Rounding::Zero].map(|rounding| (format, rounding));
    let narrowings = [None].into_iter().chain(narrower(plain.inputs).flat_map(each_way).map(Some));
    narrowings.flat_map(move |narrowing| {
        let results = [plain.output].into_iter().chain(narrower(plain.output)).flat_map(each_way);
        results.flat_map(move |result| {
            [(false, None), (true, None), (false, Some(wider))].map(|(flush, twice)| Arithmetic {
                narrowing,
                twice,
                flush,
                result,
                ..plain
            })
        })
    })
}

impl Sighting {
    pub fn take(rig: &mut Rig, effort: Effort, random: &mut Random) -> Result<Sighting, Stop> {
        let classes = classes::find(rig, random)?;
        let trees = order::find(rig, &classes, random)?;
        let trials = Trials::run(rig, &classes.of, effort, rig.takes_scale(), random)?;
        Ok(Sighting { classes, trees, trials })
    }

    pub fn k(&self) -> usize {
        self.trials.shape.k
    }

    pub fn evidence(&self, class: usize) -> Evidence<'_> {
        (&self.trials, Box::new(move |flat| usize::from(self.classes.of[flat]) == class))
    }

    /// Each class's tree as an order, if they give the kernel's bits in this arithmetic.
    pub fn orders(&self, arithmetic: &Arithmetic, scales: bool) -> Option<Vec<Order>> {
        let order = |(class, tree): (usize, &Tree)| {
            explain(Way::Tree(tree.clone()), arithmetic, &[self.evidence(class)], scales)
        };
        self.trees.iter().enumerate().map(order).collect()
    }

    /// The arithmetic in which the trees give the kernel's bits.
    pub fn arithmetic(&self, inputs: Format, output: Format) -> Result<Arithmetic, Stop> {
        let commonest = |format: &Format| {
            self.trees.iter().flat_map(|tree| &tree.additions).filter(|addition| addition.format == *format).count()
        };
        // Products are rarely wider than f32 unless the inputs are, whatever the additions.
        let widest = if inputs == Format::F64 { Format::F64 } else { Format::F32 };
        let formats = [output, Format::BF16, Format::F16, Format::F32, widest];
        let sums = formats.into_iter().filter(|format| format.precision() <= widest.precision()).max_by_key(commonest);
        let plain = Arithmetic::plain(inputs, sums.unwrap_or(widest), output);
        variants(plain).find(|arithmetic| self.orders(arithmetic, false).is_some()).ok_or_else(|| {
            let programs: Vec<Program> = self.trees.iter().map(|tree| Program::Plan(Plan::of_tree(tree, plain.sums), Seed::Chains, None)).collect();
            let difference = self.trials.first_difference(ALL_PARTS, &plain, |flat| programs.get(usize::from(self.classes.of[flat])));
            Stop::Refused(format!(
                "the order that it shows to simple probes does not give its bits{}; it may compensate, depend on the data, or flush or round as no recipe does",
                difference.map(|difference| format!(" ({difference})")).unwrap_or_default()
            ))
        })
    }
}
