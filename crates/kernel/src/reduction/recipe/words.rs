//! A recipe in a few plain lines.

use super::arithmetic::{Arithmetic, Epilogue, Fusing, Scaled};
use super::rule::{Split, Step, SumRule, Take};
use super::tree::{Addition, Operand, Tree};
use super::{ANY_K, Recipe, Scheme, SumOrder};
use lastbit_float::Format;

pub(super) const MAX_ORDERS_SHOWN: usize = 8;

/// The tree's chains, each as its terms in order. A chain starts with the sum of two terms, and adds one more at a time.
fn chains(tree: &Tree) -> Vec<Vec<usize>> {
    let mut chains: Vec<Vec<usize>> = Vec::new();
    // For each addition, the chain that it extends.
    let mut chain_of: Vec<Option<usize>> = Vec::new();
    for addition in &tree.additions {
        chain_of.push(match addition.operands {
            [Operand::Term { index: a, .. }, Operand::Term { index: b, .. }] => {
                chains.push(vec![a.min(b), a.max(b)]);
                Some(chains.len() - 1)
            }
            [Operand::Term { index, .. }, Operand::Sum(at)] | [Operand::Sum(at), Operand::Term { index, .. }] => {
                chain_of[at].inspect(|&chain| chains[chain].push(index))
            }
            _ => None,
        });
    }
    chains.sort();
    chains
}

/// Describes an explicit tree by the look of its chains, since it has no named steps. The words are only a guide.
fn tree_words(tree: &Tree, sum_format: Format) -> String {
    let chains = chains(tree);
    let extents = tree.extents();
    let Some(longest) = chains.iter().max_by_key(|chain| chain.len()) else { return "one product".into() };
    let operands = tree.additions.iter().flat_map(|addition| addition.operands);
    let fusion = match operands.filter(|operand| operand.is_fused()).count() {
        0 => "unfused".into(),
        // The first product of a chain has nothing to be fused with.
        fused if fused + chains.len() >= tree.terms() => "fused".into(),
        fused => format!("{fused} of {} terms fused", tree.terms()),
    };
    let lengths = || chains.iter().map(|chain| chain.len().to_string()).collect::<Vec<_>>().join(", ");
    let stride = longest[1] - longest[0];
    // It adds one term, or two sums of which neither has twice as many terms as the other.
    let is_balanced = |addition: &Addition| {
        let [a, b] = addition.operands.map(|operand| operand.extent(&extents).terms);
        a.min(b) == 1 || 2 * a.min(b) > a.max(b)
    };
    let joined = if tree.additions.iter().all(is_balanced) { "folded pairwise" } else { "added in turn or unevenly" };
    let mut words = match chains.len() {
        1 if longest.last() < longest.first() => format!("one chain, backward, {fusion}"),
        1 => format!("one chain, {fusion}"),
        // Chains of two or three terms are just the leaves of a pairwise tree.
        _ if longest.len() <= 3 => format!("a tree, {fusion}, {joined}"),
        count if stride == count => format!("{count} lanes, {fusion}, {joined}"),
        count if stride > 1 => format!("{count} chains, the longest taking every {stride} terms, {fusion}, {joined}"),
        // A few blocks can be listed.
        ..=6 => format!("blocks of {}, {fusion}", lengths()),
        count => format!("{count} blocks of up to {}, {fusion}", longest.len()),
    };
    let tail = tree.terms() - chains.iter().map(Vec::len).sum::<usize>();
    words.extend((tail > 0).then(|| format!("; {tail} other term(s) added one by one")));
    for &format in Format::ALL.iter().filter(|&&format| format != sum_format) {
        let count = tree.additions.iter().filter(|addition| addition.format == format).count();
        words.extend((count > 0).then(|| format!("; {count} addition(s) in {format}")));
    }
    words
}

impl Split {
    pub(crate) fn explanation(&self) -> String {
        match self {
            Split::Blocks(size) => format!("blocks of {size}"),
            Split::Balanced { size, .. } => format!("blocks of {size}, the last two balanced"),
            Split::Parts { count, .. } => format!("{count} parts"),
            Split::Halves { size, .. } => format!("halves down to {size}"),
        }
    }
}

fn rule_words(rule: &SumRule, sum_format: Format) -> String {
    let mut words: String = rule.splits.iter().map(|split| split.explanation() + "; in each, ").collect();
    let in_format = |format: Format| if format == sum_format { String::new() } else { format!(" in {format}") };
    let is_fold = |step: &Step| matches!(step, Step::Fold { .. });
    for (index, steps) in rule.steps.chunk_by(|a, b| is_fold(a) && is_fold(b)).enumerate() {
        words += &match steps[0] {
            Step::Take(Take { lanes, every, most, cascade, fused, format, .. }) => {
                let what = match (lanes, most) {
                    (1, Some(most)) => format!("a head of {most}"),
                    (1, _) if index == 0 => "one chain".into(),
                    (1, _) => "a sequential tail".into(),
                    _ => format!("{lanes} lanes"),
                };
                let groups = if every > lanes { format!(" over groups of {every}") } else { String::new() };
                let cascade = cascade.map(|size| format!(", cascading every {size}")).unwrap_or_default();
                let then = if index > 0 { "; then " } else { "" };
                let fusion = if fused { "fused" } else { "unfused" };
                format!("{then}{what}{groups}{}{cascade}, {fusion}", in_format(format))
            }
            Step::Fold { format, .. } => {
                let in_pairs = steps.iter().filter(|step| matches!(step, Step::Fold { ways: 2, .. })).count();
                let how = if in_pairs == steps.len() {
                    "pairwise"
                } else if in_pairs == 0 {
                    "in turn"
                } else {
                    "in turn and in pairs"
                };
                format!(", folded {how}{}", in_format(format))
            }
            // The sum so far joins a running total, and the later steps start a new one.
            Step::Bank => ", set aside".into(),
        };
    }
    words + &if rule.joins == sum_format { String::new() } else { format!("; joined{}", in_format(rule.joins)) }
}

impl Epilogue {
    fn explanation(self) -> String {
        let fusion = match self.fusing {
            Fusing::Neither => "unfused",
            Fusing::Alpha => "with alpha's product fused",
            Fusing::Beta => "with beta's product fused",
        };
        match self.scaled {
            Scaled::Sum => format!("alpha times the sum is added to beta C, {fusion}"),
            Scaled::Blocks => format!("alpha times each block is added to beta C, {fusion}"),
            Scaled::A => "alpha scales A, and the sum starts from beta C".into(),
            Scaled::B => "alpha scales B, and the sum starts from beta C".into(),
        }
    }
}

impl SumOrder {
    pub(crate) fn explanation(&self, sum_format: Format) -> String {
        match &self.scheme {
            Scheme::Tree(tree) => tree_words(tree, sum_format),
            Scheme::Rule(rule) => rule_words(rule, sum_format),
            Scheme::Unit(unit) => {
                format!("fused blocks of {} products, aligned and truncated at {} bits", unit.terms, unit.fraction_bits)
            }
        }
    }
}

impl Recipe {
    pub(super) fn order_explanation(&self, index: usize) -> String {
        let label = if self.orders.len() == 1 { "every output".into() } else { format!("order {}", index + 1) };
        format!("{label}: {}", self.orders[index].explanation(self.arithmetic.sums))
    }

    /// What it does, in a few lines.
    pub fn explanation(&self) -> Vec<String> {
        let Arithmetic { narrowing, sums, double_rounding, flush, result, .. } = self.arithmetic;
        let orders = (0..self.orders.len().min(MAX_ORDERS_SHOWN)).map(|index| self.order_explanation(index));
        let epilogue =
            self.orders[0].epilogue.filter(|&first| self.orders.iter().all(|order| order.epilogue == Some(first)));
        let rest = [
            (self.orders.len() > MAX_ORDERS_SHOWN)
                .then(|| format!("and {} more orders", self.orders.len() - MAX_ORDERS_SHOWN)),
            narrowing.map(|narrowing| format!("inputs are {} to {}", narrowing.verb(), narrowing.format)),
            double_rounding.map(|format| format!("each addition is rounded to {format} first")),
            (sums.precision() > result.format.precision())
                .then(|| format!("sums are in {sums}, then {} to {}", result.verb(), result.format)),
            (sums.precision() < result.format.precision())
                .then(|| format!("where no format is named, it rounds to {sums}")),
            self.finite_only.then(|| "on infinite or NaN inputs, the kernel departs from this".into()),
            flush.then(|| "subnormals are flushed to zero".into()),
            epilogue.map(Epilogue::explanation),
        ];
        orders.chain(rest.into_iter().flatten()).collect()
    }

    /// A sentence on which K the recipe covers, and at how many it was verified.
    pub fn reach(&self) -> String {
        let is_explicit = self.orders.iter().any(|order| matches!(order.scheme, Scheme::Tree(_)));
        // A patch with no rows or columns gives the default order for a range of K, so there is one for each range.
        let ranges = self.patches.iter().filter(|patch| patch.is_whole()).map(|patch| &patch.k);
        let is_rule = ranges.clone().any(|k| k.start() < k.end()) && !is_explicit;
        let changes: Vec<String> =
            ranges.filter(|k| k.start() > ANY_K.start()).map(|k| k.start().to_string()).collect();
        let changes = if changes.is_empty() {
            String::new()
        } else {
            format!(", with other orders from K = {}", changes.join(" and "))
        };
        let tried: Vec<usize> = self.verified.iter().copied().chain(self.shape.map(|shape| shape.k)).collect();
        match (self.shape, tried.iter().min().zip(tried.iter().max())) {
            (Some(shape), _) if !is_rule => format!("it holds for K = {} alone", shape.k),
            (_, Some((first, last))) if !self.verified.is_empty() => {
                format!(
                    "it is a rule that held at all {} K that were tried, from {first} to {last}{changes}",
                    tried.len()
                )
            }
            _ => format!("it is a rule that records no check against a kernel at other K{changes}"),
        }
    }
}
