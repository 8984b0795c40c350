//! Finding rules that make the trees that a kernel showed at several K.
//!
//! The splits are guessed from where the trees join blocks. The steps are then found one at a time, depth first. A step
//! is kept only if, in every piece of every tree, each addition that it makes is one that the tree has.

use super::matcher::{IndexedTree, TreeMatcher};
use crate::reduction::recipe::plan::ZERO;
use crate::reduction::recipe::rule::{MAX_LANES, Piece, RunningTotal, Sizes, Split, Step, SumRule, Take, cut};
use lastbit_float::Format;
use std::cmp::Reverse;

const MAX_STEPS: usize = 24;
/// For one choice of splits, the most lists of steps that the search tries to extend.
const MAX_TRIES: usize = 150;
/// What the size of a block may be rounded to, the likeliest first.
const MULTIPLES: [usize; 7] = [16, 8, 4, 32, 64, 2, 1];

/// A piece of one tree, and how far the steps have got with it.
#[derive(Clone)]
struct Progress<'a> {
    tree: &'a IndexedTree,
    piece: Piece,
    total: RunningTotal,
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        kept.extend((!kept.contains(&item)).then_some(item));
        kept
    })
}

/// The lists of splits to try, the simplest first.
fn split_guesses(trees: &[&IndexedTree]) -> Vec<Vec<Split>> {
    // Likely block sizes are the index where the first block ends, and any index where a block starts that is larger
    // than the one before. A tree with no blocks may be exactly one block, so its K is tried.
    let ends = trees.iter().flat_map(|tree| {
        let blocks: Vec<_> = tree.later_blocks().collect();
        let first_end = blocks.first().map_or(tree.k, |block| block.start);
        let grows = blocks.windows(2).filter(|pair| pair[1].len() > pair[0].len()).map(|pair| pair[1].start);
        [first_end].into_iter().chain(grows.take(6)).collect::<Vec<_>>()
    });
    let sizes = distinct(ends);
    let balanced = |&size: &usize| {
        MULTIPLES.map(Some).into_iter().chain([None]).map(move |multiple| Split::Balanced { size, multiple })
    };
    let blocks: Vec<Split> =
        sizes.iter().map(|&size| Split::Blocks(size)).chain(sizes.iter().flat_map(balanced)).collect();
    let parts: Vec<Split> = [2, 3, 4, 6, 8, 16]
        .into_iter()
        .flat_map(|count| {
            MULTIPLES
                .into_iter()
                .rev()
                .map(Sizes::Up)
                .chain([Sizes::Even, Sizes::Down])
                .map(move |sizes| Split::Parts { count, sizes })
        })
        .collect();
    let halves = (0..14).rev().flat_map(|power| {
        MULTIPLES
            .into_iter()
            .rev()
            .filter(move |multiple| 2 * multiple <= (1 << power) + 1)
            .map(move |multiple| Split::Halves { size: 1 << power, multiple })
    });
    let singles = blocks.iter().chain(&parts).copied().chain(halves).map(|split| vec![split]);
    let inner = &sizes;
    let pairs =
        blocks.iter().chain(&parts).flat_map(|&outer| inner.iter().map(move |&size| vec![outer, Split::Blocks(size)]));
    [Vec::new()].into_iter().chain(singles).chain(pairs).collect()
}

/// Cuts each tree by `splits`, and returns the pieces that steps must be found for. None unless every tree joins its
/// pieces as these splits would.
///
/// Pieces of equal length are summed alike, so each tree gives at most two per length: one that starts a running total,
/// and one that is added to it.
fn pieces<'a>(splits: &[Split], joins: Format, trees: &[&'a IndexedTree]) -> Option<Vec<Progress<'a>>> {
    let mut pieces: Vec<Progress> = Vec::new();
    for &tree in trees {
        let mut matcher = TreeMatcher { tree, matched: Some(0) };
        let start = pieces.len();
        cut(splits, 0..tree.k, &mut matcher, &mut RunningTotal::new(0, joins), &mut |left, matcher, total| {
            // The tree's node for the running total once this piece has been added, if the tree has one.
            let after = matcher.matched.and_then(|_| tree.sum_of(total.base..left.end));
            let is_like =
                |other: &Progress| (other.piece.left.len(), other.total.sum == ZERO) == (left.len(), total.sum == ZERO);
            if after.is_some() && !pieces[start..].iter().any(is_like) {
                pieces.push(Progress {
                    tree,
                    piece: Piece { left, lanes: Vec::new() },
                    total: RunningTotal { blocks: Vec::new(), ..*total },
                });
            }
            matcher.matched = after.and(matcher.matched);
            total.sum = after.unwrap_or(ZERO);
        });
        matcher.matched?;
    }
    Some(pieces)
}

/// A search for the steps that go with one choice of splits.
struct StepSearch<'a> {
    trees: &'a [&'a IndexedTree],
    formats: &'a [Format],
    rule: SumRule,
    tries_left: usize,
}

impl StepSearch<'_> {
    /// The steps that could come next, the simplest first.
    fn candidates(&self, pieces: &[Progress]) -> Vec<Step> {
        // Lane counts to try: those that the trees suggest, then those that suit the lanes in use, then powers of two.
        let live = pieces[0].piece.lanes.len();
        let strides = pieces
            .iter()
            .filter(|progress| !progress.piece.left.is_empty())
            .filter_map(|progress| progress.tree.stride(progress.piece.left.start));
        let widths = strides
            .chain((1..=live).rev().filter(|lanes| live.is_multiple_of(*lanes) || lanes % 4 == 0))
            .chain((0..8).map(|power| 1 << power));
        let mut steps = Vec::new();
        for (&format, lanes) in distinct(widths.filter(|&lanes| lanes <= MAX_LANES))
            .into_iter()
            .flat_map(|lanes| self.formats.iter().map(move |format| (format, lanes)))
        {
            for fused in [true, false] {
                let take = Take::new(lanes, lanes, fused, format);
                steps.extend(
                    distinct([1, 0, 2, 4, 8, 16, 32].into_iter().map(|groups| (groups * lanes).max(1)))
                        .into_iter()
                        .map(|every| Take { every, ..take }),
                );
                // A pipelined loop may finish its last term after the fold.
                steps.extend([1, 2, 4, 8].map(|groups| Take {
                    every: groups * lanes,
                    less: usize::from(lanes > 1),
                    ..take
                }));
                steps.extend([16, 32].map(|size| Take { cascade: Some(size), ..take }));
                steps.extend(
                    (1..=3)
                        .filter(|_| lanes == 1 && self.rule.steps.is_empty())
                        .map(|most| Take { most: Some(most), ..take }),
                );
            }
        }
        let folds = (2..=live).flat_map(|ways| {
            (1..=live / ways)
                .filter(move |distance| live.is_multiple_of(distance * ways))
                .map(move |distance| (distance, ways))
        });
        let folds = folds
            .flat_map(|(distance, ways)| self.formats.iter().map(move |&format| Step::Fold { distance, ways, format }));
        steps.into_iter().map(Step::Take).chain(folds).chain((live == 1).then_some(Step::Bank)).collect()
    }

    /// How many additions a step makes, and the pieces after it. None if it is wrong, or does nothing.
    fn after<'a>(pieces: &[Progress<'a>], step: Step) -> Option<(usize, Vec<Progress<'a>>)> {
        let mut additions = 0;
        let mut advances = false;
        let mut next = Vec::with_capacity(pieces.len());
        for before in pieces {
            let mut progress = before.clone();
            let mut matcher = TreeMatcher { tree: before.tree, matched: Some(0) };
            progress.piece.apply(step, &mut matcher, &mut progress.total);
            additions += matcher.matched?;
            advances |=
                progress.piece.left != before.piece.left || (step == Step::Bank && !progress.piece.left.is_empty());
            next.push(progress);
        }
        (advances || additions > 0).then_some((additions, next))
    }

    /// Returns the rule so far if it makes every tree in full. If it would leave terms over at some other K, a scalar
    /// tail is added first.
    fn finished(&self) -> Option<SumRule> {
        let mut rule = self.rule.clone();
        let last = self.rule.takes().next_back()?;
        let tail = Step::Take(Take::new(1, 1, last.fused, last.format));
        rule.steps.extend((!self.rule.takes().any(Take::takes_all)).then_some(tail));
        if rule.splits.is_empty() && !rule.steps.contains(&Step::Bank) {
            rule.joins = self.formats[0];
        }
        let makes = |&tree: &&IndexedTree| {
            let mut matcher = TreeMatcher { tree, matched: Some(0) };
            rule.build(&mut matcher, tree.k);
            matcher.matched == Some(tree.k - 1)
        };
        (rule.check().is_ok() && self.trees.iter().all(makes)).then_some(rule)
    }

    /// Adds steps to the rule until it finishes every piece. It tries first the step that explains the most additions.
    fn extend(&mut self, pieces: &[Progress]) -> Option<SumRule> {
        if pieces.iter().all(|progress| progress.piece.left.is_empty() && progress.piece.lanes.len() <= 1) {
            return self.finished();
        } else if self.tries_left == 0 || self.rule.steps.len() == MAX_STEPS {
            return None;
        }
        self.tries_left -= 1;
        let mut next: Vec<_> =
            self.candidates(pieces).into_iter().filter_map(|step| Some((step, Self::after(pieces, step)?))).collect();
        next.sort_by_key(|(_, (additions, _))| Reverse(*additions));
        // Several steps may lead to the same state. Only the first of them is explored.
        let mut tried: Vec<&[Progress]> = Vec::new();
        for (step, (_, pieces)) in &next {
            let is_like = |other: &&[Progress]| {
                other
                    .iter()
                    .zip(pieces)
                    .all(|(a, b)| (&a.piece.left, &a.piece.lanes) == (&b.piece.left, &b.piece.lanes))
            };
            if !tried.iter().any(is_like) {
                tried.push(pieces);
                self.rule.steps.push(*step);
                let found = self.extend(pieces);
                self.rule.steps.pop();
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }
}

/// Rules that make every tree, the simplest first. `trees` must have the largest K first.
pub(super) fn rules<'a>(trees: &'a [&'a IndexedTree], sums: Format) -> impl Iterator<Item = SumRule> {
    let formats = distinct([sums].into_iter().chain(trees.iter().flat_map(|tree| tree.formats())));
    // If the root is the only addition that joins pieces, no probe shows its format. So try the widest first.
    let mut widest_first = formats.clone();
    widest_first.sort_by_key(|format| Reverse(format.precision()));
    let choices: Vec<(Vec<Split>, Format)> = split_guesses(trees)
        .into_iter()
        .flat_map(|splits| widest_first.iter().map(move |&joins| (splits.clone(), joins)))
        .collect();
    // Splits that cut every tree into the same pieces need the same steps, so cache each search by its pieces.
    let mut known: Vec<(Vec<_>, Option<Vec<Step>>)> = Vec::new();
    choices
        .into_iter()
        .filter_map(move |(splits, joins)| {
            let pieces = pieces(&splits, joins, trees)?;
            let key: Vec<_> =
                pieces.iter().map(|progress| (progress.piece.left.clone(), progress.total.base, joins)).collect();
            let mut search = StepSearch {
                trees,
                formats: &formats,
                rule: SumRule { splits, steps: Vec::new(), joins },
                tries_left: MAX_TRIES,
            };
            if let Some((_, steps)) = known.iter().find(|(known, _)| *known == key) {
                search.rule.steps = steps.clone()?;
                return search.finished();
            }
            let found = search.extend(&pieces);
            known.push((key, found.as_ref().map(|rule| rule.steps.clone())));
            found
        })
        .flat_map(|rule| {
            // No tree shows the zeros that pad a last group, so each rule is offered both with and without them.
            let pad = |step: &Step| match *step {
                Step::Take(take) if take.every < take.lanes => Step::Take(Take { padded: true, ..take }),
                other => other,
            };
            distinct([SumRule { steps: rule.steps.iter().map(pad).collect(), ..rule.clone() }, rule].into_iter())
        })
}
