//! An order of additions for any K: splits that cut the terms into pieces, and steps that sum each piece.
//!
//! The steps describe a vectorised loop. A [`Take`] deals terms to *lanes*, which are running sums; a fold adds lanes
//! together; and a last `Take` of one lane is the scalar tail.

use super::plan::{Plan, Sum, SumBuilder, TermRun, ZERO};
use lastbit_error::Error;
use lastbit_float::Format;
use std::ops::Range;

pub(crate) const MAX_LANES: usize = 1024;
/// The levels of partial sums in a cascade. The last has no limit on how many sums it takes.
pub(crate) const CASCADE_LEVELS: usize = 4;

/// A way to cut terms into pieces, each of which is summed apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Split {
    /// Blocks of this size, added in turn.
    Blocks(usize),
    /// Blocks of `size`, except that a short last block and the one before it share their terms evenly. The first of
    /// the two gets half, rounded up; or, given a `multiple`, the smaller half rounded up to that multiple.
    Balanced { size: usize, multiple: Option<usize> },
    /// At most this many blocks.
    Parts { count: usize, sizes: Sizes },
    /// Two halves, the first rounded down to a multiple, again and again until each has at most `size` terms.
    Halves { size: usize, multiple: usize },
}

/// How large each part of a split K is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sizes {
    /// Rounded up to this multiple, so that the last part is short.
    Up(usize),
    /// Rounded down, so that the last part is long.
    Down,
    /// Part t starts at K t / count.
    Even,
}

impl Split {
    /// The size of the next piece, when `left` of `all` terms remain.
    fn piece(self, left: usize, all: usize) -> usize {
        let size = match self {
            Split::Balanced { size, multiple } if size < left && left < 2 * size => {
                multiple.map_or(left.div_ceil(2), |multiple| (left / 2).next_multiple_of(multiple))
            }
            Split::Blocks(size) | Split::Balanced { size, .. } => size,
            Split::Parts { count, sizes: Sizes::Up(multiple) } => all.div_ceil(count).next_multiple_of(multiple),
            Split::Parts { count, sizes: Sizes::Down } if all - left < all / count * (count - 1) => all / count,
            Split::Parts { count, sizes: Sizes::Even } => {
                all * ((all - left + 1) * count).div_ceil(all) / count - (all - left)
            }
            Split::Halves { size, multiple } if left == all && all > size => all / 2 / multiple * multiple,
            Split::Halves { .. } | Split::Parts { .. } => left,
        };
        size.min(left)
    }
}

/// Deals terms in turn to the first `lanes` running sums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Take {
    pub lanes: usize,
    /// The number of terms taken is rounded down to a multiple of this, as in a loop that is unrolled.
    pub every: usize,
    /// After that rounding, this many fewer terms are taken, and left to later steps.
    pub less: usize,
    /// An upper limit on the number of terms taken.
    pub most: Option<usize>,
    /// If set, each lane sums its terms in groups of this size, then those sums in groups of this size, and so on.
    pub cascade: Option<usize>,
    /// Whether, in a last partial group, the lanes that get no term add a zero, as with a masked load.
    pub padded: bool,
    /// Whether each product is added without being rounded first.
    pub fused: bool,
    pub format: Format,
}

impl Take {
    pub fn new(lanes: usize, every: usize, fused: bool, format: Format) -> Take {
        Take { lanes, every, less: 0, most: None, cascade: None, padded: false, fused, format }
    }

    /// Whether it leaves no term for a later step.
    pub fn takes_all(self) -> bool {
        self.every == 1 && self.less == 0 && self.most.is_none()
    }

    /// Adds the terms of one lane to its sum so far.
    fn lane(self, builder: &mut impl SumBuilder, onto: Sum, run: TermRun) -> Sum {
        let Some(size) = self.cascade.filter(|&size| run.count >= size) else { return builder.run(onto, run) };
        // Like the digits of a counter: when a level is full, it is added to the level above and starts again.
        let mut levels = [ZERO; CASCADE_LEVELS];
        levels[0] = onto;
        for done in (0..run.count).step_by(size) {
            let count = size.min(run.count - done);
            levels[0] = builder.run(levels[0], TermRun { first: run.first + done * self.lanes, count, ..run });
            for level in (1..CASCADE_LEVELS).take_while(|&level| (done + count) % size.pow(level as u32) == 0) {
                let below = std::mem::replace(&mut levels[level - 1], ZERO);
                levels[level] = builder.add([levels[level], below], run.format);
            }
        }
        levels.into_iter().reduce(|sum, level| builder.add([sum, level], run.format)).unwrap_or(ZERO)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    Take(Take),
    /// Adds together, in turn, each group of `ways` lanes that are `distance` apart. The sums become the new lanes.
    Fold {
        distance: usize,
        ways: usize,
        format: Format,
    },
    /// Adds the one lane that is left to the running total, and starts with no lanes again. Every piece ends with this.
    Bank,
}

/// The sum of the pieces so far.
#[derive(Clone, Debug)]
pub(crate) struct RunningTotal {
    /// The index of the first term that it covers.
    pub base: usize,
    pub sum: Sum,
    pub format: Format,
    /// The sums that have been added to it.
    pub blocks: Vec<Sum>,
}

impl RunningTotal {
    pub fn new(base: usize, format: Format) -> RunningTotal {
        RunningTotal { base, sum: ZERO, format, blocks: Vec::new() }
    }

    fn add_block(&mut self, builder: &mut impl SumBuilder, block: Sum) {
        if block != ZERO {
            self.sum = if self.sum == ZERO { block } else { builder.add([self.sum, block], self.format) };
            self.blocks.push(block);
        }
    }
}

/// A piece that is partly summed.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// The terms that no step has taken yet.
    pub left: Range<usize>,
    pub lanes: Vec<Sum>,
}

impl Piece {
    /// Carries out one step, and reports its additions to `builder`.
    pub fn apply(&mut self, step: Step, builder: &mut impl SumBuilder, total: &mut RunningTotal) {
        match step {
            Step::Take(take @ Take { lanes, every, less, most, fused, format, .. }) => {
                let taken = (self.left.len().min(most.unwrap_or(usize::MAX)) / every * every).saturating_sub(less);
                self.lanes.resize(self.lanes.len().max(lanes), ZERO);
                for (lane, sum) in self.lanes.iter_mut().enumerate().take(lanes.min(taken)) {
                    let first = self.left.start + lane;
                    let count = (taken - lane).div_ceil(lanes);
                    *sum = take.lane(builder, *sum, TermRun { first, step: lanes as isize, count, fused, format });
                }
                for sum in self.lanes[taken % lanes..lanes].iter_mut().filter(|_| take.padded && taken % lanes > 0) {
                    *sum = builder.add([*sum, ZERO], format);
                }
                self.left.start += taken;
            }
            Step::Fold { distance, ways, format } => {
                let lanes = std::mem::take(&mut self.lanes);
                for (group, place) in
                    lanes.chunks(distance * ways).flat_map(|group| (0..distance).map(move |place| (group, place)))
                {
                    let sums = group[place..].iter().step_by(distance).copied();
                    self.lanes.extend(sums.reduce(|sum, lane| builder.add([sum, lane], format)));
                }
            }
            Step::Bank => total.add_block(builder, self.lanes.pop().unwrap_or(ZERO)),
        }
    }
}

/// Cuts `terms` by each split in turn, outermost first. Calls `piece` for each innermost piece, with the running total
/// that the piece must be added to.
pub(crate) fn cut<B: SumBuilder>(
    splits: &[Split],
    terms: Range<usize>,
    builder: &mut B,
    total: &mut RunningTotal,
    piece: &mut impl FnMut(Range<usize>, &mut B, &mut RunningTotal),
) {
    let Some((&split, inner)) = splits.split_first() else { return piece(terms, builder, total) };
    let mut start = terms.start;
    while start < terms.end {
        let end = start + split.piece(terms.end - start, terms.len());
        // A half is halved again, until the split leaves it whole.
        let within = if matches!(split, Split::Halves { .. }) && end - start < terms.len() { splits } else { inner };
        if within.is_empty() {
            piece(start..end, builder, total);
        } else {
            let mut subtotal = RunningTotal::new(start, total.format);
            cut(within, start..end, builder, &mut subtotal, piece);
            total.add_block(builder, subtotal.sum);
        }
        start = end;
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SumRule {
    /// The outermost first.
    pub splits: Vec<Split>,
    pub steps: Vec<Step>,
    /// The format in which pieces are added.
    pub joins: Format,
}

impl SumRule {
    /// The plain sequential sum, from the first term to the last.
    pub fn chain(fused: bool, format: Format) -> SumRule {
        SumRule { splits: Vec::new(), steps: vec![Step::Take(Take::new(1, 1, fused, format))], joins: format }
    }

    /// Tells `builder` of each addition at this K.
    pub fn build(&self, builder: &mut impl SumBuilder, k: usize) -> RunningTotal {
        let mut total = RunningTotal::new(0, self.joins);
        cut(&self.splits, 0..k, builder, &mut total, &mut |left, builder, total| {
            let mut piece = Piece { left, lanes: Vec::new() };
            self.steps.iter().chain([&Step::Bank]).for_each(|&step| piece.apply(step, builder, total));
        });
        total
    }

    pub fn plan(&self, k: usize) -> Plan {
        let mut plan = Plan::default();
        plan.blocks = self.build(&mut plan, k).blocks;
        plan
    }

    pub fn takes(&self) -> impl DoubleEndedIterator<Item = Take> {
        self.steps.iter().filter_map(|step| if let Step::Take(take) = step { Some(*take) } else { None })
    }

    /// Each format that it may round to. `sums` is that of products that are not fused.
    pub fn formats(&self, sums: Format) -> Vec<Format> {
        let joins = (!self.splits.is_empty() || self.steps.contains(&Step::Bank)).then_some(self.joins);
        let of_step = |step: &Step| match *step {
            Step::Take(Take { fused: false, format, .. }) => vec![format, sums],
            Step::Take(Take { format, .. }) | Step::Fold { format, .. } => vec![format],
            Step::Bank => Vec::new(),
        };
        self.steps.iter().flat_map(of_step).chain(joins).collect()
    }

    /// Checks that the steps add every term once, at any K. An error comes with the index of the step at fault.
    pub fn check(&self) -> Result<(), (usize, Error)> {
        // How many lanes hold a sum.
        let mut live = 0;
        for (index, step) in self.steps.iter().chain([&Step::Bank]).enumerate() {
            live = match *step {
                Step::Take(take) => take.lanes.max(live),
                Step::Fold { distance, ways, .. } if live > 0 && live % (distance * ways) == 0 => live / ways,
                Step::Fold { distance, ways, .. } => {
                    return Err((
                        index,
                        Error::input(format!(
                            "this fold needs a multiple of {} lanes, and there are {live}",
                            distance * ways
                        )),
                    ));
                }
                Step::Bank if live <= 1 => 0,
                Step::Bank => {
                    return Err((
                        index,
                        Error::input(format!("{live} lanes are left, so terms are dropped; fold them to one")),
                    ));
                }
            };
        }
        if !self.takes().any(Take::takes_all) {
            let cause = Error::input("at some K the last terms are never added; end with { lanes = 1 }");
            return Err((self.steps.len(), cause));
        }
        Ok(())
    }
}
