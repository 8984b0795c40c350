//! A recipe in a few plain lines.

use super::arithmetic::Arithmetic;
use super::tree::{Operand, Tree, extent};
use super::{Order, Recipe};
use lastbit_float::{Format, Rounding};

const MAX_ORDERS_SHOWN: usize = 8;

/// The terms that are added one after another, from the bottom of each chain.
fn chains(tree: &Tree) -> Vec<Vec<usize>> {
    let (mut chains, mut chain_of): (Vec<Vec<usize>>, Vec<Option<usize>>) = Default::default();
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

fn tree_words(tree: &Tree, sums: Format) -> String {
    let (chains, extents) = (chains(tree), tree.extents());
    let Some(longest) = chains.iter().max_by_key(|chain| chain.len()) else { return "one product".into() };
    let is_fused = |operand: &&Operand| matches!(operand, Operand::Term { fused: true, .. });
    let fusion = match tree.additions.iter().flat_map(|addition| &addition.operands).filter(is_fused).count() {
        0 => "unfused".into(),
        fused if fused + chains.len() >= tree.terms() => "fused".into(),
        fused => format!("{fused} of {} terms fused", tree.terms()),
    };
    let lengths = || chains.iter().map(|chain| chain.len().to_string()).collect::<Vec<_>>().join(", ");
    let stride = longest[1] - longest[0];
    let is_balanced = |addition: &super::tree::Addition| {
        let [a, b] = addition.operands.map(|operand| extent(&extents, operand).1);
        a.min(b) == 1 || 2 * a.min(b) > a.max(b)
    };
    let joined = if tree.additions.iter().all(is_balanced) { "folded pairwise" } else { "added in turn or unevenly" };
    let mut words = match chains.len() {
        1 => format!("one chain, {fusion}"),
        _ if longest.len() <= 3 => format!("a tree, {fusion}, {joined}"),
        count if stride == count => format!("{count} lanes, {fusion}, {joined}"),
        count if stride > 1 => format!("{count} chains, the longest taking every {stride} terms, {fusion}, {joined}"),
        ..=6 => format!("blocks of {}, {fusion}", lengths()),
        count => format!("{count} blocks of up to {}, {fusion}", longest.len()),
    };
    let tail = tree.terms() - chains.iter().map(Vec::len).sum::<usize>();
    words.extend((tail > 0).then(|| format!("; then {tail} term(s) added one by one")));
    let others: Vec<Format> =
        tree.additions.iter().map(|addition| addition.format).filter(|&format| format != sums).collect();
    words.extend(others.first().map(|format| format!("; {} addition(s) in {format}", others.len())));
    words
}

impl Order {
    pub(super) fn words(&self, sums: Format) -> String {
        match self {
            Order::Tree(tree, _) => tree_words(tree, sums),
            Order::Unit(unit) => {
                format!("fused blocks of {} products, aligned and truncated at {} bits", unit.terms, unit.fraction_bits)
            }
        }
    }
}

impl Recipe {
    /// What it does, in a few lines.
    pub fn words(&self) -> Vec<String> {
        let Arithmetic { narrowing, sums, flush, output, output_rounding, .. } = self.arithmetic;
        let verb = |rounding: Rounding| if rounding == Rounding::Zero { "truncated" } else { "rounded" };
        let label =
            |index: usize| if self.orders.len() == 1 { "every output".into() } else { format!("order {}", index + 1) };
        let orders = self
            .orders
            .iter()
            .enumerate()
            .take(MAX_ORDERS_SHOWN)
            .map(|(index, order)| format!("{}: {}", label(index), order.words(sums)));
        let rest = [
            (self.orders.len() > MAX_ORDERS_SHOWN)
                .then(|| format!("and {} more orders", self.orders.len() - MAX_ORDERS_SHOWN)),
            narrowing.map(|(format, rounding)| format!("inputs are {} to {format}", verb(rounding))),
            (sums != output).then(|| format!("sums are in {sums}, then {} to {output}", verb(output_rounding))),
            flush.then(|| "subnormals are flushed to zero".into()),
        ];
        orders.chain(rest.into_iter().flatten()).collect()
    }
}
