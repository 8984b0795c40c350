//! The plain path: judging single results with MPFR, and recording them.

use crate::atlas::{Atlas, Place};
use crate::block::Block;
use crate::facts::{Facts, Kind};
use crate::findings::{Findings, MAXIMA, Witness};
use crate::judge::{Judge, Sizes};
use lastbit_float::Args;
use lastbit_targets::Column;
use std::collections::HashMap;

/// One thread's findings, and the judge that adds to them.
pub(crate) struct Recorder<'a> {
    pub judge: Judge<'a>,
    pub atlas: &'a Atlas,
    pub lanes: usize,
    /// For each clause of the rule.
    pub by_clause: Vec<Findings>,
    /// That of the inputs in hand.
    pub clause: usize,
    /// How many results MPFR has judged.
    pub confirmed: u64,
    /// For a periodic function, by the region, the reduced argument and the result: the lowest input judged.
    /// Its repeats have the very same error, which no screen can tell from a slightly larger one.
    pub repeats: HashMap<(usize, u64, u64), (Args, Judged)>,
}

/// What MPFR made of a result, with the one that was due.
pub(crate) type Judged = (Facts, Sizes, Option<u64>);

const MAX_REPEATS: usize = 10_000;

/// A block with its results.
#[derive(Clone, Copy)]
pub(crate) struct Results<'a> {
    pub block: &'a Block,
    pub column: &'a Column,
}

impl<'a> Recorder<'a> {
    pub fn new(judge: Judge<'a>, atlas: &'a Atlas, lanes: usize) -> Recorder<'a> {
        let by_clause = vec![Findings::new(atlas); judge.rule.clauses().len()];
        Recorder { judge, atlas, lanes, by_clause, clause: 0, confirmed: 0, repeats: HashMap::new() }
    }

    pub fn findings(&self) -> &Findings {
        &self.by_clause[self.clause]
    }

    pub fn tally(&mut self, place: Place, facts: Facts, count: u64) {
        self.by_clause[self.clause].tally(place, facts, count);
    }

    fn witness(&self, block: &Block, slot: usize, got: Option<u64>, want: Option<u64>) -> Witness {
        let first = slot - slot % self.lanes;
        let vector = (first..first + self.lanes).filter(|_| self.lanes > 1).map(|slot| block.args(slot)).collect();
        Witness { args: block.args(slot), got, want, vector }
    }

    /// Judges one result of the clause in hand with MPFR and offers it as a witness, but does not count it.
    pub fn confirm(&mut self, Results { block, column }: Results, slot: usize) -> Judged {
        let (args, got) = (block.args(slot), column.get(slot));
        let region = self.atlas.place(&args).region;
        let reduced = self.judge.function.reduced(self.judge.signature.args[0].value(args[0]));
        let key = reduced
            .filter(|_| self.clause == 0 && self.judge.rule.clauses()[0].is_flat())
            .map(|x| (region, x.to_bits(), got));
        if let Some(&(_, judged)) = key.and_then(|key| self.repeats.get(&key)).filter(|(lowest, _)| *lowest <= args) {
            return judged;
        }
        let judgement = self.judge.judge(self.clause, &args, got, self.findings().bars(region, &args));
        let witness = self.witness(block, slot, Some(got), judgement.want);
        self.by_clause[self.clause].offer(region, judgement.facts, judgement.figures, &args, || witness.clone());
        self.confirmed += 1;
        if self.repeats.len() >= MAX_REPEATS {
            self.repeats.clear();
        }
        let judged = (judgement.facts, judgement.sizes, judgement.want);
        self.repeats.extend(key.map(|key| (key, (args, judged))));
        judged
    }

    /// The plain path: judges one result with MPFR, and counts it.
    pub fn judge_one(&mut self, results: Results, slot: usize) -> Judged {
        let args = results.block.args(slot);
        let is_sure;
        (self.clause, is_sure) = self.judge.clause(&args);
        if !is_sure {
            self.unjudged(results.block, slot, Some(results.column.get(slot)));
            return (Facts::UNDECIDED, [0.0; 3], None);
        }
        let judged = self.confirm(results, slot);
        self.tally(self.atlas.place(&args), judged.0, 1);
        judged
    }

    /// Counts a result that is undecided, or that was not written.
    pub fn unjudged(&mut self, block: &Block, slot: usize, got: Option<u64>) {
        let args = block.args(slot);
        let (place, facts) =
            (self.atlas.place(&args), Facts::of(if got.is_some() { Kind::Undecided } else { Kind::NotWritten }));
        self.clause = self.judge.clause(&args).0;
        if self.findings().wants_witness(facts, &args) {
            let witness = self.witness(block, slot, got, self.judge.classify(&args, 0).1);
            self.by_clause[self.clause].offer(place.region, facts, [None; MAXIMA], &args, || witness.clone());
        }
        self.tally(place, facts, 1);
    }
}
