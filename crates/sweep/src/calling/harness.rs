//! Making one ragged call, checking its buffers, and deciding which of its results MPFR must judge.
//!
//! MPFR judges the result for each input of the pool once, and again only if a later call gives it other bits. The much
//! larger sample is compared with its own results in a plain call, so that MPFR sees only some of those that differ.

use super::buffers::{GuardedBuffers, TableEntry};
use super::call_id::FIRST_RAGGED_CALL;
use super::caller::Caller;
use super::findings::{CallFindings, CallJudgement, CallWitness, ResultPair};
use super::layout::BufferLayout;
use crate::job::Job;
use crate::judging::findings::RawWitness;
use lastbit_error::{Error, ErrorKind, Result, message};
use lastbit_float::Args;
use lastbit_schema::CallFindingKind;
use lastbit_targets::Needs;
use std::collections::HashSet;

/// Of the sampled results that differ from a plain call's, MPFR judges one in every this many inputs, and also the
/// first whose difference is of each size (see `is_due`).
const JUDGING_INTERVAL: u32 = 128;

/// What the ragged calls need from the sweep around them.
pub(crate) trait CallHost {
    /// Judges the target's result, and the stock's if there is one. `so_far` has the maxima to beat.
    fn judge_result(&self, args: &Args, results: ResultPair, so_far: &CallFindings) -> CallJudgement;
    /// A call is about to be made. False if the calls must stop.
    fn calling(&self, number: u64, first: &Args) -> bool;
    /// The target has returned, and the stock is about to be called.
    fn calling_stock(&self, number: u64, first: &Args);
    /// The call is over.
    fn returned(&self);
}

/// Why no more calls are made.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallsStopped {
    /// The target is not safe to call again.
    Fault,
    /// Time ran out, or the sweep was cancelled.
    Unfinished,
}

/// Makes calls on a table of inputs, and gathers what they show.
pub(super) struct CallHarness<'a, 'b> {
    job: &'a Job<'a>,
    callers: &'a mut [Caller<'b>],
    host: &'a dyn CallHost,
    /// The target's buffers, and then the stock's if there is one.
    buffers: Vec<GuardedBuffers>,
    /// The pool, and after it the current batch.
    table: Vec<TableEntry>,
    pool_len: usize,
    /// From this index on, the table's inputs are sampled: MPFR judges only some of their results.
    sampled_from: usize,
    /// The results that MPFR has judged.
    judged: HashSet<(Args, ResultPair)>,
    /// The index of the next sampled input that is judged if its result differs.
    next_due: u32,
    /// How far `next_due` then moves on. With 0, every result that differs is judged.
    interval: u32,
    /// A bit for each size of difference that has been judged in this pass over the batch.
    judged_sizes: u64,
    found: CallFindings,
}

impl<'a, 'b> CallHarness<'a, 'b> {
    /// `longest` is the most inputs in any call.
    pub fn new(
        job: &'a Job,
        callers: &'a mut [Caller<'b>],
        host: &'a dyn CallHost,
        pool: &[Args],
        longest: usize,
    ) -> Result<Self> {
        let buffers =
            |caller: &Caller| GuardedBuffers::new(&job.subject.signature, caller.subject.target.needs(), longest);
        Ok(CallHarness {
            job,
            buffers: callers.iter().map(buffers).collect::<Result<_>>()?,
            callers,
            host,
            table: pool.iter().map(|&args| TableEntry { args, known: None }).collect(),
            pool_len: pool.len(),
            sampled_from: usize::MAX,
            judged: HashSet::new(),
            next_due: 0,
            interval: 0,
            judged_sizes: 0,
            found: CallFindings::new(job.rule.clauses().len()),
        })
    }

    pub fn finish(self) -> CallFindings {
        self.found
    }

    /// Replaces the batch with inputs whose every result MPFR is to judge. Gives their indices in the table.
    pub fn batch(&mut self, inputs: impl IntoIterator<Item = Args>) -> Vec<u32> {
        self.table.truncate(self.pool_len);
        self.table.extend(inputs.into_iter().map(|args| TableEntry { args, known: None }));
        self.sampled_from = usize::MAX;
        (self.pool_len as u32..self.table.len() as u32).collect()
    }

    /// Replaces the batch with sampled inputs, and makes a plain call on them, whose results then need no judging.
    /// With `judges_all`, MPFR judges every result that later differs from those.
    pub fn sample(&mut self, inputs: &[Args], judges_all: bool) -> Result<Vec<u32>, CallsStopped> {
        let mut call = self.batch(inputs.iter().copied());
        self.sampled_from = self.pool_len;
        call.resize(inputs.len().next_multiple_of(self.buffers[0].needs.group), self.table.len() as u32 - 1);
        self.compute(&call, BufferLayout::aligned())?;
        for slot in 0..inputs.len() {
            self.table[self.pool_len + slot].known = Some(self.results(slot));
        }
        self.interval = if judges_all { 0 } else { JUDGING_INTERVAL };
        call.truncate(inputs.len());
        Ok(call)
    }

    /// Resets the choice of sampled results to judge, before another pass over the batch.
    pub fn start_over(&mut self) {
        (self.next_due, self.judged_sizes) = (0, 0);
    }

    #[inline]
    fn results(&self, slot: usize) -> ResultPair {
        ResultPair { target: self.buffers[0].got[slot], stock: self.buffers.get(1).and_then(|stock| stock.got[slot]) }
    }

    /// Makes a call, and records any crash or stray write. Gives the layout that the target's arrays really had.
    fn compute(&mut self, call: &[u32], mut layout: BufferLayout) -> Result<BufferLayout, CallsStopped> {
        let number = FIRST_RAGGED_CALL + self.found.count;
        let first = self.table[call.first().map_or(0, |&at| at as usize)].args;
        if !self.host.calling(number, &first) {
            return Err(CallsStopped::Unfinished);
        }
        self.found.count += 1;
        self.found.longest = self.found.longest.max(call.len());
        let table = &self.table;
        let target = &mut self.buffers[0];
        let computed = match &self.job.share.fatal_call {
            Some(fatal) if fatal.number == number => {
                target.resolve(&mut layout, call.len());
                Err(Error::target(fatal.fate.clone()))
            }
            _ => target.compute(&mut self.callers[0], table, call, &mut layout).and_then(|()| {
                let stocks = self.buffers.iter_mut().zip(self.callers.iter_mut()).skip(1);
                // An empty call has nothing to compare.
                stocks.filter(|_| !call.is_empty()).try_for_each(|(stock, caller)| {
                    self.host.calling_stock(number, &first);
                    stock
                        .compute(caller, table, call, &mut BufferLayout::unchecked(0))
                        .map_err(|cause| cause.reworded(|cause| message!("has a stock target that {}", cause)))
                })
            }),
        };
        self.host.returned();
        let (kind, cause) = match computed {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => return Err(CallsStopped::Unfinished),
            // Any other failure is no error of the run. It is a finding, whose text goes into the report.
            Err(cause) => (CallFindingKind::Crash, cause.to_string()),
            Ok(())
                if layout.checks_margins
                    && let Some(fault) = self.buffers[0].stray_write(&self.table, call) =>
            {
                fault
            }
            Ok(()) => return Ok(layout),
        };
        let witness = self.witness(call, layout, None, None);
        self.found.add(kind, 0, &cause, || witness);
        Err(CallsStopped::Fault)
    }

    /// The witness for the result in `slot`, or for the whole call if `slot` is None. For a vector target, it records
    /// only the vector that holds `slot`.
    fn witness(&self, call: &[u32], layout: BufferLayout, slot: Option<usize>, want: Option<u64>) -> CallWitness {
        let Needs { lanes, array, .. } = self.buffers[0].needs;
        let first = slot.filter(|_| array.is_none()).map(|slot| slot - slot % lanes);
        let shown = first.map_or(call, |first| &call[first..(first + lanes).min(call.len())]);
        let vector: Vec<Args> = shown.iter().map(|&input| self.table[input as usize].args).collect();
        let index = slot.map(|slot| slot - first.unwrap_or(0));
        let ResultPair { target: got, stock } = slot.map(|slot| self.results(slot)).unwrap_or_default();
        let args = vector.get(index.unwrap_or(0)).copied().unwrap_or_default();
        CallWitness { witness: RawWitness { args, got, want, vector }, index, stock, layout: array.map(|_| layout) }
    }

    /// Whether MPFR is to judge a sampled input's results, which differ from the `known` ones of the plain call.
    fn is_due(&mut self, input: u32, known: ResultPair, results: ResultPair) -> bool {
        let format = self.job.subject.signature.result;
        let steps = known.target.zip(results.target).and_then(|(known, got)| format.steps(known, got));
        // A difference's size is the log2 of its steps. NaNs, signs of zero and missing results share size 63.
        let size = 1 << steps.and_then(u64::checked_ilog2).map_or(63, |bits| bits.min(62));
        let is_due = input >= self.next_due || self.judged_sizes & size == 0;
        if is_due {
            (self.next_due, self.judged_sizes) = (input + self.interval, self.judged_sizes | size);
        }
        is_due
    }

    /// Makes a call on these indices in the table, and judges each result that is new.
    pub fn call(&mut self, call: &[u32], layout: BufferLayout) -> Result<(), CallsStopped> {
        let layout = self.compute(call, layout)?;
        let format = self.job.subject.signature.result;
        for (slot, &input) in call.iter().enumerate() {
            let results = self.results(slot);
            let TableEntry { args, known } = self.table[input as usize];
            if known == Some(results) {
                continue;
            } else if let Some(known) = known {
                let is_same = |known: Option<u64>, got: Option<u64>| match (known, got) {
                    (Some(known), Some(got)) => format.same(known, got),
                    (known, got) => known == got,
                };
                let varies = !is_same(known.target, results.target);
                if !varies && is_same(known.stock, results.stock) {
                    continue;
                }
                self.found.varies |= varies;
                if input as usize >= self.sampled_from && !self.is_due(input, known, results) {
                    continue;
                }
            }
            if (input as usize) < self.sampled_from {
                self.table[input as usize].known = Some(results);
            }
            if self.judged.insert((args, results)) {
                let judgement = self.host.judge_result(&args, results, &self.found);
                let mut found = std::mem::take(&mut self.found);
                found.record(&judgement, || self.witness(call, layout, Some(slot), judgement.want));
                self.found = found;
            }
        }
        Ok(())
    }
}
