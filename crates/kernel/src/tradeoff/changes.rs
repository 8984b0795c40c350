//! The changes that a trade-off tries. Each is an earlier recipe with one thing changed.

use crate::reduction::recipe::arithmetic::{Arithmetic, Conversion, ZeroSeed};
use crate::reduction::recipe::rule::{MAX_LANES, Sizes, Split, Step, SumRule, Take};
use crate::reduction::recipe::tree::Operand;
use crate::reduction::recipe::{ANY_K, Recipe, Scheme, SumOrder};
use lastbit_float::Format;
use lastbit_schema::{MATCH_MATH_STEP, SPLIT_K_STEP};
use lastbit_targets::{KernelFormats, Shape};

pub(super) struct Change {
    pub name: String,
    /// The name of the step that it modifies. None means the trade-off's first step.
    pub from: Option<String>,
    pub words: String,
    /// Whether it removes an avoidable loss of accuracy in the stock kernel.
    pub is_remedy: bool,
    pub recipe: Recipe,
}

/// Steps that deal the terms to `count` lanes, and then fold those in halves.
fn lanes(count: usize, fused: bool, format: Format) -> Vec<Step> {
    let folds = (0..count.ilog2()).rev().map(|power| Step::Fold { distance: 1 << power, ways: 2, format });
    [Step::Take(Take::new(count, 1, fused, format))].into_iter().chain(folds).collect()
}

impl Recipe {
    fn of_rule(arithmetic: Arithmetic, rule: SumRule) -> Recipe {
        Recipe::uniform(arithmetic, SumOrder { scheme: Scheme::Rule(rule), seed: ZeroSeed::Output, epilogue: None })
    }

    /// With one column of outputs there are too few to fill a vector, so a fast kernel needs lanes along K.
    fn is_for_one_column(&self) -> bool {
        self.shape.is_some_and(|shape| shape.n == 1)
    }

    /// An ordinary kernel, for when there is none to match.
    pub(super) fn ordinary(KernelFormats { input, output }: KernelFormats, shape: Shape) -> Recipe {
        let sums = if [input, output].contains(&Format::F64) { Format::F64 } else { Format::F32 };
        let steps = lanes(if shape.n == 1 { 32 } else { 1 }, true, sums);
        let rule = SumRule { splits: vec![Split::Blocks(256)], steps, joins: sums };
        Recipe { shape: Some(shape), ..Recipe::of_rule(Arithmetic::plain(input, sums, output), rule) }
    }

    /// A more accurate recipe for the same formats: whole inputs, sums in f64, and one rounding to nearest at the end.
    /// With f64 inputs nothing is wider, so it sums pairwise.
    pub fn most_accurate(&self) -> Recipe {
        let KernelFormats { input, output } = self.formats();
        let count = if self.is_for_one_column() { 32 } else { 1 };
        let splits =
            if input == Format::F64 { vec![Split::Halves { size: 8 * count, multiple: count }] } else { Vec::new() };
        let rule = SumRule { splits, steps: lanes(count, true, Format::F64), joins: Format::F64 };
        Recipe { source: self.source.clone(), ..Recipe::of_rule(Arithmetic::plain(input, Format::F64, output), rule) }
    }

    /// A copy with `change` applied. It no longer describes a real kernel, so its verified K and epilogues are dropped,
    /// and if it has only rules they apply at any K.
    fn changed(&self, change: impl FnOnce(&mut Recipe)) -> Recipe {
        let mut recipe = Recipe { verified: Vec::new(), finite_only: false, ..self.clone() };
        recipe.orders.iter_mut().for_each(|order| order.epilogue = None);
        if recipe.has_only_rules() {
            recipe.patches.iter_mut().for_each(|patch| patch.k = ANY_K);
            recipe.shape = recipe.shape.filter(|_| self.patches.len() > 1);
        }
        change(&mut recipe);
        recipe
    }

    fn has_only_rules(&self) -> bool {
        self.orders.iter().all(|order| order.rule().is_some())
    }

    /// Calls `visit` with the format of every addition, and with its `fused` flag if it adds a product.
    fn visit_additions(&mut self, mut visit: impl FnMut(&mut Format, Option<&mut bool>)) {
        for order in &mut self.orders {
            match &mut order.scheme {
                Scheme::Tree(tree) => tree.additions.iter_mut().for_each(|addition| {
                    let terms = addition.operands.iter_mut().rev().filter_map(|operand| match operand {
                        Operand::Term { index, fused } => Some((*index, fused)),
                        Operand::Sum(_) => None,
                    });
                    // Of two products only one can be fused: the one that is already, or else the later.
                    let fusable = terms.max_by_key(|(index, fused)| (**fused, *index));
                    visit(&mut addition.format, fusable.map(|(_, fused)| fused))
                }),
                Scheme::Rule(rule) => {
                    visit(&mut rule.joins, None);
                    rule.steps.iter_mut().for_each(|step| match step {
                        Step::Take(take) => visit(&mut take.format, Some(&mut take.fused)),
                        Step::Fold { format, .. } => visit(format, None),
                        Step::Bank => {}
                    })
                }
                Scheme::Unit(_) => {}
            }
        }
    }
}

/// The changes so far, and the recipe that the next ones start from.
struct ChangeList {
    changes: Vec<Change>,
    base: Recipe,
    /// The name of the step whose recipe is `base`. None means the trade-off's first step.
    base_name: Option<String>,
}

impl ChangeList {
    fn add(&mut self, name: &str, words: &str, is_remedy: bool, change: impl FnOnce(&mut Recipe)) {
        let recipe = self.base.changed(change);
        let from = self.base_name.clone();
        self.changes.push(Change { name: name.into(), from, words: words.into(), is_remedy, recipe });
    }

    /// Adds a change that all later ones start from.
    fn add_as_base(&mut self, name: &str, words: &str, is_remedy: bool, change: impl FnOnce(&mut Recipe)) {
        self.add(name, words, is_remedy, change);
        self.base = self.changes[self.changes.len() - 1].recipe.clone();
        self.base_name = Some(name.into());
    }

    /// Adds a change to every rule.
    fn add_reordering(&mut self, name: &str, words: &str, change: impl Fn(&mut SumRule)) {
        self.add(name, words, false, |recipe| {
            for order in &mut recipe.orders {
                if let Scheme::Rule(rule) = &mut order.scheme {
                    change(rule);
                }
            }
        });
    }

    /// Adds steps that undo narrowed inputs, a narrowed or truncated result, and flushing. Such losses would hide the
    /// effect of every other change, so later steps start from the recipe without them.
    fn remove_large_losses(&mut self) {
        let Arithmetic { narrowing, flush, result, output, .. } = self.base.arithmetic;
        if let Some(narrowing) = narrowing {
            let words = format!("inputs are not narrowed to {}", narrowing.format);
            self.add_as_base("whole-inputs", &words, true, |recipe| recipe.arithmetic.narrowing = None);
        }
        if result != Conversion::nearest(output) {
            let words =
                format!("results are rounded to the nearest {output}, not {} to {}", result.verb(), result.format);
            self.add_as_base("whole-results", &words, true, |recipe| {
                recipe.arithmetic.result = Conversion::nearest(output)
            });
        }
        if flush {
            self.add_as_base("subnormals", "subnormals are kept", true, |recipe| recipe.arithmetic.flush = false);
        }
    }

    fn change_arithmetic(&mut self, is_fused: bool) {
        let Arithmetic { inputs, sums, .. } = self.base.arithmetic;
        let (name, words) =
            if is_fused { ("unfused", "each product is rounded") } else { ("fused", "each product is fused") };
        self.add(name, words, !is_fused, |recipe| {
            recipe.visit_additions(|_, fused| fused.into_iter().for_each(|fused| *fused = !is_fused))
        });
        let (wider, narrower) = match sums.precision() {
            53 => (None, Some(Format::F32)),
            24 => (Some(Format::F64), Some(Format::BF16)),
            _ => (Some(Format::F32), None),
        };
        for format in wider.into_iter().chain(narrower) {
            self.add(&format!("sums-{format}"), &format!("sums are in {format}"), Some(format) == wider, |recipe| {
                recipe.arithmetic.sums = format;
                recipe.arithmetic.double_rounding = None;
                recipe.visit_additions(|addition, _| *addition = format)
            });
        }
        for format in [Format::TF32, Format::BF16].into_iter().filter(|format| format.precision() < inputs.precision())
        {
            self.add(&format!("inputs-{format}"), &format!("inputs are rounded to {format}"), false, |recipe| {
                recipe.arithmetic.narrowing = Some(Conversion::nearest(format))
            });
        }
    }

    fn change_order(&mut self, is_fused: bool, is_for_one_column: bool) {
        let sums = self.base.arithmetic.sums;
        if !self.base.has_only_rules() {
            let steps = lanes(if is_for_one_column { 8 } else { 1 }, is_fused, sums);
            self.add_as_base("one-rule", "one regular order replaces the explicit trees", false, |recipe| {
                *recipe = Recipe::of_rule(recipe.arithmetic, SumRule { splits: Vec::new(), steps, joins: sums })
            });
        }
        let first_rule = self.base.orders.iter().find_map(SumOrder::rule);
        let width = first_rule.and_then(|rule| rule.takes().map(|take| take.lanes).max()).unwrap_or(1);
        let more = if width == 1 { 4 } else { (width + 1).next_power_of_two().min(MAX_LANES) };
        self.add_reordering(&format!("lanes-{more}"), &format!("{more} lanes, folded in halves"), |rule| {
            rule.steps = lanes(more, is_fused, sums)
        });
        for size in [64, 128].map(|terms_per_lane| terms_per_lane * width.next_power_of_two()) {
            self.add_reordering(&format!("blocks-{size}"), &format!("blocks of {size} terms"), |rule| {
                rule.splits = vec![Split::Blocks(size)]
            });
        }
        for count in [2, 4, 8] {
            self.add_reordering(&format!("{SPLIT_K_STEP}-{count}"), &format!("K is split in {count} parts"), |rule| {
                rule.splits.insert(0, Split::Parts { count, sizes: Sizes::Up(1) })
            });
        }
        let size = 32 * width;
        self.add_reordering("pairwise", &format!("halves, down to {size} terms"), |rule| {
            rule.splits = vec![Split::Halves { size, multiple: width }]
        });
    }
}

/// Every change to try, starting from the recipe `first`. Each comes after the step that it modifies.
pub(super) fn changes(first: &Recipe) -> Vec<Change> {
    let words = if first.arithmetic.inputs == Format::F64 {
        "pairwise fused sums"
    } else {
        "exact products, summed in f64 and rounded once"
    };
    let recipe = first.most_accurate();
    let most_accurate =
        Change { name: MATCH_MATH_STEP.into(), from: None, words: words.into(), is_remedy: false, recipe };
    let mut list = ChangeList { changes: vec![most_accurate], base: first.changed(|_| ()), base_name: None };
    list.remove_large_losses();
    let mut is_fused = true;
    list.base.visit_additions(|_, fused| is_fused &= fused.is_none_or(|fused| *fused));
    list.change_arithmetic(is_fused);
    list.change_order(is_fused, first.is_for_one_column());
    list.changes
}
