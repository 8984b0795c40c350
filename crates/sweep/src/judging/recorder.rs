//! The plain path: judging single results with MPFR, and recording them.

use super::findings::{Findings, RawWitness};
use super::grade::Grade;
use super::judge::{Judge, Judgement};
use super::rounded_error::Candidates;
use crate::inputs::block::Block;
use crate::inputs::regions::{InputRegions, Location};
use lastbit_float::Args;
use lastbit_schema::ResultKind;
use lastbit_targets::Column;
use std::collections::HashMap;

/// One thread's findings, and the judge that adds to them.
pub(crate) struct Recorder<'a> {
    pub judge: Judge<'a>,
    pub regions: &'a InputRegions,
    /// How many inputs the target takes in one vector. A witness records the whole of its vector.
    lanes: usize,
    /// The findings under each clause of the rule.
    pub by_clause: Vec<Findings>,
    /// The number of the clause that judges the current inputs.
    pub clause: usize,
    /// How many results MPFR has judged.
    pub mpfr_calls: u64,
    /// A cache of MPFR's judgements for a periodic function, each with the lowest input that had it. Such a function
    /// has exactly the same error at many inputs, which no screen can tell from a slightly larger error, so each would
    /// otherwise need MPFR.
    repeats: HashMap<RepeatKey, (Args, Judgement)>,
}

/// Results with equal keys have equal errors.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RepeatKey {
    region: usize,
    /// The bits of the argument, reduced to one period.
    reduced: u64,
    got: u64,
}

/// How many judgements are kept for repeats, before they are all dropped.
const MAX_REPEATS: usize = 10_000;

/// A block with the target's results for it.
#[derive(Clone, Copy)]
pub(crate) struct BlockResults<'a> {
    pub block: &'a Block,
    pub column: &'a Column,
}

impl<'a> Recorder<'a> {
    pub fn new(judge: Judge<'a>, regions: &'a InputRegions, lanes: usize) -> Recorder<'a> {
        let by_clause = vec![Findings::new(regions); judge.rule.clauses().len()];
        Recorder { judge, regions, lanes, by_clause, clause: 0, mpfr_calls: 0, repeats: HashMap::new() }
    }

    /// The findings under the current clause.
    pub fn findings(&self) -> &Findings {
        &self.by_clause[self.clause]
    }

    /// Counts results under the current clause.
    pub fn tally(&mut self, location: Location, grade: Grade, count: u64) {
        self.by_clause[self.clause].tally(location, grade, count);
    }

    fn witness(&self, block: &Block, slot: usize, got: Option<u64>, want: Option<u64>) -> RawWitness {
        let first = slot - slot % self.lanes;
        let vector = (first..first + self.lanes).filter(|_| self.lanes > 1).map(|slot| block.args(slot)).collect();
        RawWitness { args: block.args(slot), got, want, vector }
    }

    /// Judges one result under the current clause and offers it as a witness, but does not count it.
    pub fn confirm(&mut self, BlockResults { block, column }: BlockResults, slot: usize) -> Judgement {
        let args = block.args(slot);
        let got = column.get(slot);
        let region = self.regions.locate(&args).region;
        let reduced = self.judge.function.reduced(self.judge.signature.args[0].value(args[0]));
        let key = reduced.filter(|_| self.clause == 0 && self.judge.rule.clauses()[0].is_flat()).map(|x| RepeatKey {
            region,
            reduced: x.to_bits(),
            got,
        });
        if let Some(&(_, judgement)) = key.and_then(|key| self.repeats.get(&key)).filter(|(lowest, _)| *lowest <= args)
        {
            return judgement;
        }
        let judgement = self.judge.judge(self.clause, &args, got, self.findings().thresholds(region, &args));
        let witness = self.witness(block, slot, Some(got), judgement.want);
        self.by_clause[self.clause].offer(region, judgement.grade, judgement.candidates, &args, || witness.clone());
        self.mpfr_calls += 1;
        if self.repeats.len() >= MAX_REPEATS {
            self.repeats.clear();
        }
        self.repeats.extend(key.map(|key| (key, (args, judgement))));
        judgement
    }

    /// Finds a result's clause, judges the result, and counts it.
    pub fn judge_one(&mut self, results: BlockResults, slot: usize) -> Judgement {
        let args = results.block.args(slot);
        let is_sure;
        (self.clause, is_sure) = self.judge.clause(&args);
        if !is_sure {
            self.unjudged(results.block, slot, Some(results.column.get(slot)));
            return Judgement::unmeasured(ResultKind::Undecided, None);
        }
        let judgement = self.confirm(results, slot);
        self.tally(self.regions.locate(&args), judgement.grade, 1);
        judgement
    }

    /// Counts a result that cannot be judged: as undecided if its clause could not be decided, or as not written if
    /// `got` is None.
    pub fn unjudged(&mut self, block: &Block, slot: usize, got: Option<u64>) {
        let args = block.args(slot);
        let location = self.regions.locate(&args);
        let grade = Grade::of(if got.is_some() { ResultKind::Undecided } else { ResultKind::NotWritten });
        self.clause = self.judge.clause(&args).0;
        if self.findings().wants_witness(grade, &args) {
            let witness = self.witness(block, slot, got, self.judge.correct_result(&args));
            self.by_clause[self.clause].offer(location.region, grade, Candidates::NONE, &args, || witness.clone());
        }
        self.tally(location, grade, 1);
    }
}
