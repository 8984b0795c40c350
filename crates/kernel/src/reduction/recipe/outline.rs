//! An order's additions as a tree that is small enough to draw.

use super::Recipe;
use super::arithmetic::Program;
use super::plan::{Node, Plan, Sum, TermRun, ZERO};
use super::words::MAX_ORDERS_SHOWN;
use lastbit_error::Result;
use lastbit_float::{Format, Random};
use lastbit_targets::Shape;

/// If a plan has more runs of terms than this, neighbouring sums with the same pattern are shown only once.
const MAX_WHOLE: usize = 40;
/// About the most leaves in an outline.
const MAX_LEAVES: usize = 56;

/// A sum, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub enum Outline {
    /// Parts that are added in turn, and their format if that is not the recipe's usual one.
    Sum(Vec<Outline>, Option<Format>),
    /// Some terms in words, with the lowest and the highest of their indexes.
    Terms(String, [usize; 2]),
    /// A description of sums that are left out, with the lowest and the highest index of their terms.
    Elided(String, [usize; 2]),
}

/// A summary of the terms in a sum.
#[derive(Clone, Copy, Default)]
struct Extent {
    terms: usize,
    /// The lowest term and the highest.
    span: [usize; 2],
    /// A hash that is equal for sums that differ only in where they start.
    pattern: u64,
}

impl Extent {
    fn of(run: TermRun) -> Extent {
        let last = run.first.wrapping_add_signed(run.step * (run.count as isize - 1));
        let facts = [run.step as u64, u64::from(run.fused), run.format.precision() as u64];
        let pattern = facts.into_iter().fold(run.count as u64, |hash, fact| Random::new(hash, fact).bits());
        Extent { terms: run.count, span: [run.first.min(last), run.first.max(last)], pattern }
    }

    /// The extent of the sum of `self` and `other`. `how` goes into the pattern, to tell formats of addition apart.
    fn and(self, other: Extent, how: u64) -> Extent {
        match (self.terms, other.terms) {
            (0, _) => other,
            (_, 0) => self,
            _ => Extent {
                terms: self.terms + other.terms,
                span: [self.span[0].min(other.span[0]), self.span[1].max(other.span[1])],
                pattern: Random::new(self.pattern ^ how, other.pattern).bits(),
            },
        }
    }
}

/// One operand in a chain of additions.
#[derive(Clone, Copy)]
enum Part {
    Whole(Sum),
    /// Terms that are each added to the sum so far.
    Onto(TermRun),
}

struct Outliner<'a> {
    nodes: &'a [Node],
    extents: Vec<Extent>,
    usual: Format,
    /// Whether sums that repeat are shown only once.
    is_brief: bool,
    leaves_left: usize,
}

impl Outliner<'_> {
    fn new(plan: &Plan, usual: Format) -> Outliner<'_> {
        let mut extents: Vec<Extent> = Vec::new();
        for node in &plan.nodes {
            extents.push(match *node {
                Node::Zero => Extent::default(),
                Node::Run(onto, run) => extents[onto].and(Extent::of(run), 0),
                Node::Add([a, b], format) => extents[a].and(extents[b], format.precision() as u64),
            });
        }
        let is_brief = plan.nodes.iter().filter(|node| matches!(node, Node::Run(..))).count() > MAX_WHOLE;
        Outliner { nodes: &plan.nodes, extents, usual, is_brief, leaves_left: MAX_LEAVES }
    }

    fn extent(&self, part: Part) -> Extent {
        match part {
            Part::Whole(sum) => self.extents[sum],
            Part::Onto(run) => Extent::of(run),
        }
    }

    fn terms(&self, run: TermRun, lead: &str) -> Outline {
        let nth = |place: usize| run.first.wrapping_add_signed(run.step * place as isize);
        let list = match run.count {
            ..=3 => run.terms().map(|term| term.to_string()).collect::<Vec<_>>().join(", "),
            _ => format!("{}, {} … {} ({} terms)", nth(0), nth(1), nth(run.count - 1), run.count),
        };
        let format = if run.format == self.usual { String::new() } else { format!(" in {}", run.format) };
        Outline::Terms(format!("{lead}{list}{}{format}", if run.fused { ", fused" } else { "" }), Extent::of(run).span)
    }

    /// Flattens `top` into the parts that are added left to right in `format`. It stops at an addition of two sums with
    /// the same pattern, so that they are drawn as a pair.
    fn chain(&self, mut top: Sum, format: Format) -> Vec<Part> {
        let mut parts = Vec::new();
        loop {
            match self.nodes[top] {
                Node::Run(onto, run) if onto != ZERO && run.format == format => {
                    parts.push(Part::Onto(run));
                    top = onto;
                }
                Node::Add(mut both, added_in) if added_in == format => {
                    both.sort_by_key(|&sum| std::cmp::Reverse(self.extents[sum].terms));
                    parts.extend((both[1] != ZERO).then_some(Part::Whole(both[1])));
                    top = both[0];
                    if self.extents[top].pattern == self.extents[both[1]].pattern {
                        break;
                    }
                }
                _ => break,
            }
        }
        parts.push(Part::Whole(top));
        parts.reverse();
        parts
    }

    fn elided(&self, parts: &[Part], words: impl Fn(usize, usize) -> String) -> Outline {
        let all = parts.iter().fold(Extent::default(), |all, &part| all.and(self.extent(part), 0));
        Outline::Elided(words(parts.len(), all.terms), all.span)
    }

    fn outline(&mut self, part: Part) -> Outline {
        let (top, format) = match part {
            Part::Onto(run) => return self.terms(run, "then one by one: "),
            Part::Whole(top) => match self.nodes[top] {
                Node::Run(ZERO, run) => return self.terms(run, ""),
                Node::Run(_, TermRun { format, .. }) | Node::Add(_, format) if self.leaves_left > 0 => (top, format),
                _ => return self.elided(&[part], |_, terms| format!("a sum of {terms} terms")),
            },
        };
        let chain = self.chain(top, format);
        let mut parts = Vec::new();
        let mut rest = chain.as_slice();
        while let Some((&first, later)) = rest.split_first() {
            if self.leaves_left == 0 && !later.is_empty() {
                parts.push(self.elided(rest, |count, terms| format!("{count} more parts, with {terms} terms")));
                break;
            }
            // Charge each part to the budget of leaves before descending into it, which also bounds the depth.
            self.leaves_left = self.leaves_left.saturating_sub(usize::from(!later.is_empty()));
            parts.push(self.outline(first));
            let is_alike = |other: &&Part| {
                std::mem::discriminant(*other) == std::mem::discriminant(&first)
                    && self.extent(**other).pattern == self.extent(first).pattern
            };
            let alike = if self.is_brief { later.iter().take_while(is_alike).count() } else { 0 };
            let words = |count: usize, terms: usize| format!("{count} more like it, of {} terms", terms / count);
            parts.extend((alike > 0).then(|| self.elided(&later[..alike], words)));
            rest = &later[alike..];
        }
        Outline::Sum(parts, (format != self.usual).then_some(format))
    }
}

/// The outline for a matrix unit: its first four blocks, and a count of the rest.
fn unit_outline(block: usize, k: usize) -> Outline {
    let shown = (0..k).step_by(block).take(4).map(|first| {
        let last = (first + block).min(k) - 1;
        Outline::Terms(format!("{first} … {last} at once, aligned and truncated"), [first, last])
    });
    let rest =
        (k > 4 * block).then(|| Outline::Elided(format!("{} more blocks", k.div_ceil(block) - 4), [4 * block, k - 1]));
    Outline::Sum(shown.chain(rest).collect(), None)
}

impl Recipe {
    /// The commonest orders at a shape, each as its description, the number of outputs that use it, and its outline.
    pub fn outlines(&self, shape: Shape) -> Result<Vec<(String, usize, Outline)>> {
        self.check(shape)?;
        let mut outputs = vec![0; self.orders.len()];
        self.groups(shape).iter().for_each(|group| outputs[group.order] += group.rows.len() * group.columns.len());
        let mut used: Vec<(usize, usize)> = outputs.into_iter().enumerate().collect();
        used.sort_by_key(|&(_, outputs)| std::cmp::Reverse(outputs));
        let outline = |(order, outputs): (usize, usize)| {
            let outline = match self.orders[order].program(shape.k, self.arithmetic.sums) {
                Program::Plan { plan, .. } => {
                    Outliner::new(&plan, self.arithmetic.sums).outline(Part::Whole(plan.root()))
                }
                Program::Unit(unit) => unit_outline(unit.terms, shape.k),
            };
            (self.order_explanation(order), outputs, outline)
        };
        Ok(used.into_iter().filter(|&(_, outputs)| outputs > 0).take(MAX_ORDERS_SHOWN).map(outline).collect())
    }
}
