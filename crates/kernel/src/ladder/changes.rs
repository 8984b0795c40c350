//! The steps of a ladder: each is an earlier one with one thing changed.

use crate::recipe::arithmetic::{Arithmetic, Seed};
use crate::recipe::rule::{Rule, Sizes, Split, Step, Take};
use crate::recipe::tree::Operand;
use crate::recipe::{ANY_K, Order, Recipe, Way};
use lastbit_float::{Format, Rounding};

pub(super) const MATH: &str = "match-math";

pub(super) struct Change {
    pub name: String,
    /// The step that it comes from. None is the first.
    pub from: Option<String>,
    pub words: String,
    /// Whether it removes a loss that the stock kernel need not have.
    pub is_remedy: bool,
    pub recipe: Recipe,
}

fn lanes(count: usize, fused: bool, format: Format) -> Vec<Step> {
    let folds = (0..count.ilog2()).rev().map(|power| Step::Fold { distance: 1 << power, ways: 2, format });
    [Step::Take(Take::new(count, 1, fused, format))].into_iter().chain(folds).collect()
}

impl Recipe {
    fn of_rule(arithmetic: Arithmetic, rule: Rule) -> Recipe {
        Recipe::uniform(arithmetic, Order { way: Way::Rule(rule), seed: Seed::Output, epilogue: None })
    }

    /// An ordinary kernel, for when there is none to match.
    pub(super) fn plain(inputs: Format, output: Format, is_narrow: bool) -> Recipe {
        let sums = if [inputs, output].contains(&Format::F64) { Format::F64 } else { Format::F32 };
        let (splits, steps) = (vec![Split::Blocks(256)], lanes(if is_narrow { 32 } else { 1 }, true, sums));
        Recipe::of_rule(Arithmetic::plain(inputs, sums, output), Rule { splits, steps, joins: sums })
    }

    /// A more accurate recipe for the same formats: whole inputs, sums in f64, and one rounding to nearest at the end.
    /// With f64 inputs nothing is wider, so it sums pairwise.
    pub fn math(&self) -> Recipe {
        let ((inputs, output), is_narrow) = (self.formats(), self.shape.is_some_and(|shape| shape.n == 1));
        let count = if is_narrow { 32 } else { 1 };
        let splits =
            if inputs == Format::F64 { vec![Split::Halves { size: 8 * count, multiple: count }] } else { Vec::new() };
        let rule = Rule { splits, steps: lanes(count, true, Format::F64), joins: Format::F64 };
        Recipe { source: self.source.clone(), ..Recipe::of_rule(Arithmetic::plain(inputs, Format::F64, output), rule) }
    }

    /// A copy that claims nothing of any kernel.
    fn changed(&self, change: impl FnOnce(&mut Recipe)) -> Recipe {
        let mut recipe = Recipe { verified: Vec::new(), finite_only: false, ..self.clone() };
        recipe.orders.iter_mut().for_each(|order| order.epilogue = None);
        if recipe.rules().count() == recipe.orders.len() {
            recipe.patches.iter_mut().for_each(|patch| patch.k = ANY_K);
            recipe.shape = recipe.shape.filter(|_| self.patches.len() > 1);
        }
        change(&mut recipe);
        recipe
    }

    fn rules(&mut self) -> impl Iterator<Item = &mut Rule> {
        self.orders.iter_mut().filter_map(|order| if let Way::Rule(rule) = &mut order.way { Some(rule) } else { None })
    }

    /// Visits the format of every addition, with whether it fuses a product if it takes one.
    fn visit(&mut self, mut each: impl FnMut(&mut Format, Option<&mut bool>)) {
        for order in &mut self.orders {
            match &mut order.way {
                Way::Tree(tree) => tree.additions.iter_mut().for_each(|addition| {
                    let fused = addition.operands.iter_mut().rev().filter_map(|operand| match operand {
                        Operand::Term { index, fused } => Some((*index, fused)),
                        Operand::Sum(_) => None,
                    });
                    each(
                        &mut addition.format,
                        fused.max_by_key(|(index, fused)| (**fused, *index)).map(|(_, fused)| fused),
                    )
                }),
                Way::Rule(rule) => {
                    each(&mut rule.joins, None);
                    rule.steps.iter_mut().for_each(|step| match step {
                        Step::Take(take) => each(&mut take.format, Some(&mut take.fused)),
                        Step::Fold { format, .. } => each(format, None),
                        Step::Bank => {}
                    })
                }
                Way::Unit(_) => {}
            }
        }
    }
}

/// Every step after the first, which is `first`. Each comes after the one that it is from.
pub(super) fn changes(first: &Recipe) -> Vec<Change> {
    let words = if first.arithmetic.inputs == Format::F64 {
        "pairwise fused sums"
    } else {
        "exact products, summed in f64 and rounded once"
    };
    let mut all =
        vec![Change { name: MATH.into(), from: None, words: words.into(), is_remedy: false, recipe: first.math() }];
    let (mut base, mut from) = (first.changed(|_| ()), None);
    // Gives the new step's name and recipe.
    let mut step = |name: &str,
                    words: &str,
                    is_remedy: bool,
                    (base, from): (&Recipe, &Option<String>),
                    change: &dyn Fn(&mut Recipe)| {
        let recipe = base.changed(change);
        all.push(Change {
            name: name.into(),
            from: from.clone(),
            words: words.into(),
            is_remedy,
            recipe: recipe.clone(),
        });
        (recipe, Some(name.to_owned()))
    };
    // A loss as large as these would hide every other change, so those start from the kernel without it.
    let Arithmetic { inputs, narrowing, sums, flush, result, output, .. } = first.arithmetic;
    if let Some((format, _)) = narrowing {
        let words = format!("inputs are not narrowed to {format}");
        (base, from) = step("whole-inputs", &words, true, (&base, &from), &|own| own.arithmetic.narrowing = None);
    }
    if result != (output, Rounding::Nearest) {
        let words = format!(
            "results are rounded to the nearest {output}, not {} to {}",
            if result.1 == Rounding::Zero { "truncated" } else { "rounded" },
            result.0
        );
        (base, from) = step("whole-results", &words, true, (&base, &from), &|own| {
            own.arithmetic.result = (output, Rounding::Nearest)
        });
    }
    if flush {
        (base, from) =
            step("subnormals", "subnormals are kept", true, (&base, &from), &|own| own.arithmetic.flush = false);
    }
    let mut is_fused = true;
    base.clone().visit(|_, fused| is_fused &= fused.is_none_or(|fused| *fused));
    let (name, words) =
        if is_fused { ("unfused", "each product is rounded") } else { ("fused", "each product is fused") };
    step(name, words, !is_fused, (&base, &from), &|own| {
        own.visit(|_, fused| fused.into_iter().for_each(|fused| *fused = !is_fused))
    });
    let (wider, narrower) = match sums.precision() {
        53 => (None, Some(Format::F32)),
        24 => (Some(Format::F64), Some(Format::BF16)),
        _ => (Some(Format::F32), None),
    };
    for format in wider.into_iter().chain(narrower) {
        step(
            &format!("sums-{format}"),
            &format!("sums are in {format}"),
            Some(format) == wider,
            (&base, &from),
            &|own| {
                (own.arithmetic.sums, own.arithmetic.twice) = (format, None);
                own.visit(|each, _| *each = format)
            },
        );
    }
    for format in [Format::TF32, Format::BF16].into_iter().filter(|format| format.precision() < inputs.precision()) {
        let narrow = |own: &mut Recipe| own.arithmetic.narrowing = Some((format, Rounding::Nearest));
        step(&format!("inputs-{format}"), &format!("inputs are rounded to {format}"), false, (&base, &from), &narrow);
    }
    if base.clone().rules().count() < base.orders.len() {
        let is_narrow = first.shape.is_some_and(|shape| shape.n == 1);
        let rule =
            Rule { splits: Vec::new(), steps: lanes(if is_narrow { 8 } else { 1 }, is_fused, sums), joins: sums };
        let regular = |own: &mut Recipe| *own = Recipe::of_rule(own.arithmetic, rule.clone());
        (base, from) =
            step("one-rule", "one regular order replaces the explicit trees", false, (&base, &from), &regular);
    }
    let mut reorder = |name: &str, words: &str, change: &dyn Fn(&mut Rule)| {
        step(name, words, false, (&base, &from), &|own| own.rules().for_each(change))
    };
    let main = base
        .clone()
        .rules()
        .next()
        .and_then(|rule| rule.takes().max_by_key(|take| take.lanes))
        .map_or(1, |take| take.lanes);
    let more = if main == 1 { 4 } else { (main + 1).next_power_of_two().min(crate::recipe::rule::MAX_LANES) };
    reorder(&format!("lanes-{more}"), &format!("{more} lanes, folded in halves"), &|rule| {
        rule.steps = lanes(more, is_fused, sums)
    });
    for size in [64, 128].map(|size| size * main.next_power_of_two()) {
        reorder(&format!("blocks-{size}"), &format!("blocks of {size} terms"), &|rule| {
            rule.splits = vec![Split::Blocks(size)]
        });
    }
    for count in [2, 4, 8] {
        reorder(&format!("split-k-{count}"), &format!("K is split in {count} parts"), &|rule| {
            rule.splits.insert(0, Split::Parts { count, sizes: Sizes::Up(1) })
        });
    }
    let size = 32 * main;
    reorder("pairwise", &format!("halves, down to {size} terms"), &|rule| {
        rule.splits = vec![Split::Halves { size, multiple: main }]
    });
    all
}
