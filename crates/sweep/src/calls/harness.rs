//! Making one call on guarded buffers, and checking what comes back.

use super::{CallKind, CallWitness, Calls, FIRST_CALL, Host, Results};
use crate::caller::{Caller, POISONS};
use crate::engine::Job;
use crate::findings::Witness;
use lastbit_error::{Error, Result};
use lastbit_float::{Args, MAX_ARGS, Type};
use lastbit_targets::{Column, Needs, Placement, with_word};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// What fills the margins of each argument and of the results. They differ, so that a copy from one to another shows.
const FILLERS: [u8; MAX_ARGS + 1] = [0x3d, 0x3e, 0x41, 0xa5];
/// An offset is from this far into guarded memory, which leaves room for a margin.
const LEAD: usize = 1024;
/// Of the sampled results that differ from those in a whole block, MPFR judges one in so many, and the first of each size.
const PACE: u32 = 128;
/// A driver may compile its kernel again for each size of launch.
const LAUNCH: usize = 2048;

/// The end of a buffer that touches a page that traps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Guard {
    Before,
    After,
}

/// Where a call's buffers lie.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// For each argument, and last for the results: how many values past a multiple of 64 bytes it starts.
    pub offsets: [usize; MAX_ARGS + 1],
    /// If there is one, it settles the offsets.
    pub guard: Option<Guard>,
    #[serde(skip)]
    watches_margins: bool,
    /// Whether the results hold NaN beforehand, which shows even a read that is multiplied by zero.
    #[serde(skip)]
    starts_as_nan: bool,
}

impl Layout {
    pub(super) fn offset(offsets: [usize; MAX_ARGS + 1]) -> Layout {
        Layout { offsets, guard: None, watches_margins: true, starts_as_nan: false }
    }

    pub(super) fn aligned() -> Layout {
        Layout::offset(Default::default())
    }

    pub(super) fn against(guard: Guard) -> Layout {
        Layout { guard: Some(guard), ..Layout::aligned() }
    }

    pub(super) fn over_nan(self) -> Layout {
        Layout { starts_as_nan: true, ..self }
    }

    /// For the many short calls that are about values alone: their margins would cost more than they do.
    pub(super) fn unwatched(offset: usize) -> Layout {
        Layout { watches_margins: false, ..Layout::offset([offset; MAX_ARGS + 1]) }
    }

    /// Where buffer number `buffer` goes, as near as `alignment` lets it. Its offset becomes the one that it then has.
    fn place(&mut self, buffer: usize, size: usize, len: usize, alignment: usize) -> Placement {
        let bytes = match self.guard {
            Some(Guard::After) => (size * len).wrapping_neg() % 64,
            Some(Guard::Before) => 0,
            None => self.offsets[buffer] * size % 64,
        };
        let allowed = bytes.next_multiple_of(alignment) % 64;
        self.offsets[buffer] = allowed / size;
        match self.guard {
            Some(Guard::After) if allowed == bytes => Placement::AtEnd,
            Some(Guard::Before) => Placement::FromStart(0),
            _ => Placement::FromStart(LEAD + allowed),
        }
    }
}

/// Why no more calls are made.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    /// The target is not safe to call again.
    Fault,
    Unfinished,
}

/// One target's buffers.
struct Buffers {
    needs: Needs,
    args: Vec<Column>,
    results: Column,
    /// What its last call gave.
    got: Vec<Option<u64>>,
}

impl Buffers {
    /// Calls the target on `call`, which are places in `table`. It is padded to a length that the target takes.
    #[allow(clippy::unnecessary_cast)]
    fn call(
        &mut self,
        caller: &mut Caller,
        table: &[Entry],
        call: &[u32],
        layout: &mut Layout,
        poison: u64,
    ) -> Result<()> {
        let Needs { array, group, is_remote, .. } = self.needs;
        let multiple = array.map_or(if is_remote { group.max(LAUNCH) } else { group }, |array| array.multiple);
        let (len, alignment) = (call.len().next_multiple_of(multiple), array.map_or(64, |array| array.alignment));
        let columns = self.args.iter_mut().enumerate().chain([(MAX_ARGS, &mut self.results)]);
        for (buffer, column) in columns {
            column.place(layout.place(buffer, column.kind().bytes(), len, alignment), len);
            if layout.watches_margins {
                column.fill_margins(FILLERS[buffer]);
            }
            with_word!(column, Word => {
                let words = column.values_mut::<Word>();
                if buffer == MAX_ARGS {
                    words.fill(poison as Word);
                } else if let Some(&last) = call.last() {
                    words.iter_mut().zip(call).for_each(|(word, &input)| *word = table[input as usize].args[buffer] as Word);
                    words[call.len()..].fill(table[last as usize].args[buffer] as Word);
                }
            })
        }
        caller.instance.call(&mut self.args, &mut self.results, len)
    }

    /// Fills in `got`. A result that really is a poison comes back when the other poison was there.
    #[allow(clippy::useless_conversion)]
    fn compute(&mut self, caller: &mut Caller, table: &[Entry], call: &[u32], layout: &mut Layout) -> Result<()> {
        self.call(caller, table, call, layout, if layout.starts_as_nan { u64::MAX } else { POISONS[0] })?;
        let poisons = POISONS.map(|poison| poison & u64::MAX >> (64 - 8 * self.results.kind().bytes()));
        self.got.clear();
        with_word!(self.results, Word => {
            self.got.extend(self.results.values::<Word>()[..call.len()].iter().map(|&word| Some(u64::from(word))))
        });
        if self.needs.may_skip && !layout.starts_as_nan && self.got.contains(&Some(poisons[0])) {
            self.call(caller, table, call, layout, POISONS[1])?;
            for (slot, got) in self.got.iter_mut().enumerate() {
                got.take_if(|bits| [*bits, self.results.get(slot)] == poisons);
            }
        }
        Ok(())
    }

    /// Where its last call wrote but should not have, in words that follow "it".
    #[allow(clippy::unnecessary_cast)]
    fn stray_write(&self, table: &[Entry], call: &[u32]) -> Option<(CallKind, String)> {
        let names = ["the first argument's", "the second argument's", "the third argument's", "the results'"];
        let words = |buffer: usize, index: isize| format!("wrote at index {index} of {} array", names[buffer]);
        let mut columns = self.args.iter().enumerate().chain([(MAX_ARGS, &self.results)]);
        let outside = columns.find_map(|(buffer, column)| Some(words(buffer, column.stray_write(FILLERS[buffer])?)));
        let mut kept =
            self.args.iter().enumerate().filter(|_| self.needs.array.is_some_and(|own| !own.may_change_inputs));
        let changed = kept.find_map(|(buffer, column)| {
            let changed = with_word!(column, Word => {
                let is_changed = |(&word, &input): (&Word, &u32)| word != table[input as usize].args[buffer] as Word;
                column.values::<Word>().iter().zip(call).position(is_changed)
            });
            Some(words(buffer, changed? as isize))
        });
        outside.map(|cause| (CallKind::OutOfBounds, cause)).or(changed.map(|cause| (CallKind::InputChanged, cause)))
    }
}

struct Entry {
    args: Args,
    /// Results that need no judging: the last ones judged, or for a sampled input those of a whole block.
    known: Option<Results>,
}

pub(super) struct Harness<'a, 'b> {
    job: &'a Job<'a>,
    callers: &'a mut [Caller<'b>],
    host: &'a dyn Host,
    /// The target's, and the stock's if there is one.
    buffers: Vec<Buffers>,
    /// The pool, and after it the batch in hand.
    table: Vec<Entry>,
    pool_len: usize,
    /// From here on the table's inputs are sampled: MPFR judges only some of their results.
    sampled_from: usize,
    judged: HashSet<(Args, Results)>,
    /// In the batch: the next input that is due to be judged if it differs, the gap to the one after, and a bit
    /// for each sort of difference that has been judged.
    due: u32,
    pace: u32,
    sorts: u64,
    found: Calls,
}

impl<'a, 'b> Harness<'a, 'b> {
    pub fn new(
        job: &'a Job,
        callers: &'a mut [Caller<'b>],
        host: &'a dyn Host,
        pool: &[Args],
        longest: usize,
    ) -> Result<Self> {
        let signature = &job.subject.signature;
        let buffers = |caller: &Caller| {
            let needs = caller.subject.target.needs();
            let column = |&kind: &Type| Column::guarded(kind, longest + LAUNCH + needs.group + LEAD);
            let args = signature.args.iter().map(column).collect::<Result<_>>()?;
            Ok(Buffers { needs, args, results: column(&Type::Float(signature.result))?, got: Vec::new() })
        };
        Ok(Harness {
            job,
            buffers: callers.iter().map(buffers).collect::<Result<_>>()?,
            callers,
            host,
            table: pool.iter().map(|&args| Entry { args, known: None }).collect(),
            pool_len: pool.len(),
            sampled_from: usize::MAX,
            judged: HashSet::new(),
            due: 0,
            pace: 0,
            sorts: 0,
            found: Calls::new(job.rule.clauses().len()),
        })
    }

    pub fn finish(self) -> Calls {
        self.found
    }

    /// Takes a new batch of inputs, whose every result MPFR is to judge. Gives its places in the table.
    pub fn batch(&mut self, inputs: impl IntoIterator<Item = Args>) -> Vec<u32> {
        self.table.truncate(self.pool_len);
        self.table.extend(inputs.into_iter().map(|args| Entry { args, known: None }));
        self.sampled_from = usize::MAX;
        (self.pool_len as u32..self.table.len() as u32).collect()
    }

    /// The same for a batch of the sample, whose results in one whole block are taken as right.
    pub fn sample(&mut self, inputs: &[Args], judges_all: bool) -> Result<Vec<u32>, Stop> {
        let mut call = self.batch(inputs.iter().copied());
        self.sampled_from = self.pool_len;
        call.resize(inputs.len().next_multiple_of(self.buffers[0].needs.group), self.table.len() as u32 - 1);
        self.compute(&call, Layout::aligned())?;
        for slot in 0..inputs.len() {
            self.table[self.pool_len + slot].known = Some(self.results(slot));
        }
        self.pace = if judges_all { 0 } else { PACE };
        call.truncate(inputs.len());
        Ok(call)
    }

    /// The next calls go through the batch from its start.
    pub fn start_over(&mut self) {
        (self.due, self.sorts) = (0, 0);
    }

    #[inline]
    fn results(&self, slot: usize) -> Results {
        [self.buffers[0].got[slot], self.buffers.get(1).and_then(|stock| stock.got[slot])]
    }

    /// Makes a call, and records a fault in it. Gives the layout that the target had.
    fn compute(&mut self, call: &[u32], mut layout: Layout) -> Result<Layout, Stop> {
        let (number, first) =
            (FIRST_CALL + self.found.count, self.table[call.first().map_or(0, |&at| at as usize)].args);
        if !self.host.calling(number, &first) {
            return Err(Stop::Unfinished);
        }
        self.found.count += 1;
        self.found.longest = self.found.longest.max(call.len());
        let (table, own) = (&self.table, &mut self.buffers[0]);
        let computed = match &self.job.share.fatal_call {
            Some((fatal, fate)) if *fatal == number => {
                let alignment = own.needs.array.map_or(64, |array| array.alignment);
                for (buffer, column) in own.args.iter().enumerate().chain([(MAX_ARGS, &own.results)]) {
                    layout.place(buffer, column.kind().bytes(), call.len(), alignment);
                }
                Err(Error::target(fate.clone()))
            }
            _ => own.compute(&mut self.callers[0], table, call, &mut layout).and_then(|()| {
                let stocks = self.buffers.iter_mut().zip(self.callers.iter_mut()).skip(1);
                // An empty call has nothing to compare.
                stocks.filter(|_| !call.is_empty()).try_for_each(|(stock, caller)| {
                    self.host.calling_stock(number, &first);
                    stock
                        .compute(caller, table, call, &mut Layout::unwatched(0))
                        .map_err(|cause| Error::usage(format!("has a stock target that {cause}")))
                })
            }),
        };
        self.host.returned();
        let (kind, cause) = match computed {
            Err(cause) => (CallKind::Crash, cause.to_string()),
            Ok(())
                if layout.watches_margins
                    && let Some(fault) = self.buffers[0].stray_write(&self.table, call) =>
            {
                fault
            }
            Ok(()) => return Ok(layout),
        };
        let witness = self.witness(call, layout, None, None);
        self.found.add(kind, 0, &cause, || witness);
        Err(Stop::Fault)
    }

    /// For a vector target it has only the vector that holds `slot`.
    fn witness(&self, call: &[u32], layout: Layout, slot: Option<usize>, want: Option<u64>) -> CallWitness {
        let Needs { lanes, array, .. } = self.buffers[0].needs;
        let first = slot.filter(|_| array.is_none()).map(|slot| slot - slot % lanes);
        let shown = first.map_or(call, |first| &call[first..(first + lanes).min(call.len())]);
        let vector: Vec<Args> = shown.iter().map(|&input| self.table[input as usize].args).collect();
        let (index, [got, stock]) =
            (slot.map(|slot| slot - first.unwrap_or(0)), slot.map_or([None; 2], |slot| self.results(slot)));
        let args = vector.get(index.unwrap_or(0)).copied().unwrap_or_default();
        CallWitness { witness: Witness { args, got, want, vector }, index, stock, layout: array.map(|_| layout) }
    }

    /// Whether MPFR is to judge results of a sampled input that are not those of the whole block.
    fn is_due(&mut self, input: u32, known: Results, results: Results) -> bool {
        let format = self.job.subject.signature.result;
        let steps = known[0].zip(results[0]).and_then(|(known, got)| format.steps(known, got));
        // Each power of two is one sort of difference. NaNs, zeros' signs and missing results are another.
        let sort = 1 << steps.and_then(u64::checked_ilog2).map_or(63, |bits| bits.min(62));
        let is_due = input >= self.due || self.sorts & sort == 0;
        if is_due {
            (self.due, self.sorts) = (input + self.pace, self.sorts | sort);
        }
        is_due
    }

    /// Makes a call on these places in the table, and judges each result that is new.
    pub fn call(&mut self, call: &[u32], layout: Layout) -> Result<(), Stop> {
        let (layout, format) = (self.compute(call, layout)?, self.job.subject.signature.result);
        for (slot, &input) in call.iter().enumerate() {
            let (results, &Entry { args, known }) = (self.results(slot), &self.table[input as usize]);
            if known == Some(results) {
                continue;
            } else if let Some(known) = known {
                let is_same = |side: usize| match (known[side], results[side]) {
                    (Some(known), Some(got)) => format.same(known, got),
                    (known, got) => known == got,
                };
                if is_same(0) && is_same(1) {
                    continue;
                }
                self.found.varies |= !is_same(0);
                if input as usize >= self.sampled_from && !self.is_due(input, known, results) {
                    continue;
                }
            }
            if (input as usize) < self.sampled_from {
                self.table[input as usize].known = Some(results);
            }
            if self.judged.insert((args, results)) {
                let (ruling, mut found) =
                    (self.host.rule_on(&args, results, &self.found), std::mem::take(&mut self.found));
                found.record(&ruling, || self.witness(call, layout, Some(slot), ruling.want));
                self.found = found;
            }
        }
        Ok(())
    }
}
