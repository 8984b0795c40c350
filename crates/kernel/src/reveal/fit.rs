//! Finding rules that make the trees that a kernel showed at several K.
//!
//! The splits are guessed from where the trees join blocks. The steps are then found one at a time, depth first: a
//! step stands only if every addition that it makes, in every piece of every tree, is in that tree.

use super::trace::{Map, Tracer};
use crate::recipe::plan::ZERO;
use crate::recipe::rule::{MAX_LANES, Piece, Rule, Sizes, Split, Step, Take, Total, cut};
use lastbit_float::Format;
use std::cmp::Reverse;

const MAX_STEPS: usize = 24;
/// The lists of steps that are extended, for one choice of splits.
const MAX_TRIES: usize = 150;
const MULTIPLES: [usize; 7] = [16, 8, 4, 32, 64, 2, 1];

/// A piece of one tree, and how far the steps have got with it.
#[derive(Clone)]
struct Progress<'a> {
    map: &'a Map,
    piece: Piece,
    total: Total,
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        kept.extend((!kept.contains(&item)).then_some(item));
        kept
    })
}

fn guesses(maps: &[&Map]) -> Vec<Vec<Split>> {
    // A block may be as large as a tree that has none.
    let ends = maps.iter().flat_map(|map| {
        let ends: Vec<(usize, usize)> = map.boundaries().collect();
        let grows = ends.windows(2).filter(|pair| pair[1].1 > pair[0].1).map(|pair| pair[1].0);
        ends.iter()
            .take(1)
            .map(|end| end.0)
            .chain(grows.take(6))
            .chain(ends.is_empty().then_some(map.k))
            .collect::<Vec<_>>()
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

/// One piece of each length from each tree, if the trees are cut so.
fn pieces<'a>(splits: &[Split], joins: Format, maps: &[&'a Map]) -> Option<Vec<Progress<'a>>> {
    let mut pieces: Vec<Progress> = Vec::new();
    for &map in maps {
        let (mut tracer, start) = (Tracer { map, matched: Some(0) }, pieces.len());
        cut(splits, 0..map.k, &mut tracer, &mut Total::new(0, joins), &mut |left, tracer, total| {
            let after = tracer.matched.and_then(|_| map.sum_of(total.base..left.end));
            let is_like =
                |other: &Progress| (other.piece.left.len(), other.total.sum == ZERO) == (left.len(), total.sum == ZERO);
            if after.is_some() && !pieces[start..].iter().any(is_like) {
                pieces.push(Progress {
                    map,
                    piece: Piece { left, lanes: Vec::new() },
                    total: Total { blocks: Vec::new(), ..*total },
                });
            }
            (tracer.matched, total.sum) = (after.and(tracer.matched), after.unwrap_or(ZERO));
        });
        tracer.matched?;
    }
    Some(pieces)
}

struct Search<'a> {
    maps: &'a [&'a Map],
    formats: &'a [Format],
    rule: Rule,
    tries: usize,
}

impl Search<'_> {
    /// The simplest first.
    fn candidates(&self, pieces: &[Progress]) -> Vec<Step> {
        let live = pieces[0].piece.lanes.len();
        let strides = pieces
            .iter()
            .filter(|own| !own.piece.left.is_empty())
            .filter_map(|own| own.map.stride(own.piece.left.start));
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

    /// The pieces after a step, and the additions that it made. None if it is wrong, or does nothing.
    fn after<'a>(pieces: &[Progress<'a>], step: Step) -> Option<(usize, Vec<Progress<'a>>)> {
        let (mut additions, mut moves, mut next) = (0, false, Vec::with_capacity(pieces.len()));
        for before in pieces {
            let (mut own, mut tracer) = (before.clone(), Tracer { map: before.map, matched: Some(0) });
            own.piece.apply(step, &mut tracer, &mut own.total);
            additions += tracer.matched?;
            moves |= own.piece.left != before.piece.left || (step == Step::Bank && !own.piece.left.is_empty());
            next.push(own);
        }
        (moves || additions > 0).then_some((additions, next))
    }

    /// The rule so far, with a tail for the K that were not seen, if it makes every tree whole.
    fn finished(&self) -> Option<Rule> {
        let (mut rule, last) = (self.rule.clone(), self.rule.takes().next_back()?);
        let tail = Step::Take(Take::new(1, 1, last.fused, last.format));
        rule.steps.extend((!self.rule.takes().any(Take::takes_all)).then_some(tail));
        if rule.splits.is_empty() && !rule.steps.contains(&Step::Bank) {
            rule.joins = self.formats[0];
        }
        let makes = |&map: &&Map| {
            let mut tracer = Tracer { map, matched: Some(0) };
            rule.build(&mut tracer, map.k);
            tracer.matched == Some(map.k - 1)
        };
        (rule.check().is_ok() && self.maps.iter().all(makes)).then_some(rule)
    }

    fn extend(&mut self, pieces: &[Progress]) -> Option<Rule> {
        if pieces.iter().all(|own| own.piece.left.is_empty() && own.piece.lanes.len() <= 1) {
            return self.finished();
        } else if self.tries == 0 || self.rule.steps.len() == MAX_STEPS {
            return None;
        }
        self.tries -= 1;
        let mut next: Vec<_> =
            self.candidates(pieces).into_iter().filter_map(|step| Some((step, Self::after(pieces, step)?))).collect();
        next.sort_by_key(|(_, (additions, _))| Reverse(*additions));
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

/// Rules that make every tree, the plainest first. Give the largest tree first.
pub(super) fn rules<'a>(maps: &'a [&'a Map], sums: Format) -> impl Iterator<Item = Rule> {
    let formats = distinct([sums].into_iter().chain(maps.iter().flat_map(|map| map.formats())));
    // Where only the last addition joins pieces, it is taken to be as wide as what it adds.
    let mut widest_first = formats.clone();
    widest_first.sort_by_key(|format| Reverse(format.precision()));
    let choices: Vec<(Vec<Split>, Format)> = guesses(maps)
        .into_iter()
        .flat_map(|splits| widest_first.iter().map(move |&joins| (splits.clone(), joins)))
        .collect();
    // Splits that cut every tree alike need the same steps.
    let mut known: Vec<(Vec<_>, Option<Vec<Step>>)> = Vec::new();
    choices
        .into_iter()
        .filter_map(move |(splits, joins)| {
            let pieces = pieces(&splits, joins, maps)?;
            let key: Vec<_> = pieces.iter().map(|own| (own.piece.left.clone(), own.total.base, joins)).collect();
            let mut search =
                Search { maps, formats: &formats, rule: Rule { splits, steps: Vec::new(), joins }, tries: MAX_TRIES };
            if let Some((_, steps)) = known.iter().find(|(own, _)| *own == key) {
                search.rule.steps = steps.clone()?;
                return search.finished();
            }
            let found = search.extend(&pieces);
            known.push((key, found.as_ref().map(|rule| rule.steps.clone())));
            found
        })
        .flat_map(|rule| {
            // No tree shows the zeros that pad a last group.
            let pad = |step: &Step| match *step {
                Step::Take(take) if take.every < take.lanes => Step::Take(Take { padded: true, ..take }),
                other => other,
            };
            distinct([Rule { steps: rule.steps.iter().map(pad).collect(), ..rule.clone() }, rule].into_iter())
        })
}
