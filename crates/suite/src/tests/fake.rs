//! A runner that sweeps nothing, and a reporter that keeps all that it is told.

use crate::retried::RetriedWitness;
use crate::*;
use lastbit_error::{Error, Message, Result, message};
use lastbit_schema::{CheckReport, Criteria, SweepReport, Verdict};
use serde_json::json;
use std::cell::RefCell;

/// `exp` in f64, with whatever errors a test gives it.
pub struct FakeFunction {
    /// The largest error that the search with this index finds.
    pub max_ulp: fn(search: u64) -> f64,
    /// The error at each stored witness.
    pub witness_ulp: f64,
    pub fingerprint: &'static str,
    pub special: u64,
    pub fails_to_build: bool,
    /// The effort and the seed's offset of each sweep so far.
    pub sweeps: RefCell<Vec<(Effort, u64)>>,
}

impl FakeFunction {
    pub fn new(max_ulp: fn(u64) -> f64) -> FakeFunction {
        let sweeps = RefCell::default();
        FakeFunction { max_ulp, witness_ulp: 0.0, fingerprint: "first", special: 0, fails_to_build: false, sweeps }
    }
}

fn criteria(entry: &Entry, limit: Option<&str>) -> Criteria {
    let fields = json!({
        "function": "exp", "format": "f64", "arguments": [{"name": "x", "format": "f64"}], "rounding": "nearest",
        "saturate": false, "ulp_definition": "classic-capped", "limit": limit.or(entry.get("limit")), "allow": [],
    });
    serde_json::from_value(fields).unwrap()
}

fn verdict(criteria: &Criteria, ulp: f64) -> Verdict {
    match &criteria.limit {
        None => Verdict::Measured,
        Some(limit) if ulp > limit.parse::<f64>().unwrap() => Verdict::Fail,
        Some(_) => Verdict::Pass,
    }
}

impl Runner for FakeFunction {
    fn validate(&self, _: &Entry) -> Result<()> {
        Ok(())
    }

    fn retry(&self, function: EntryVariant, limit: Option<&str>, witnesses: Vec<StoredWitness>) -> Result<Retried> {
        if self.fails_to_build {
            return Err(Error::build(message!("add <format f64>")));
        }
        let criteria = criteria(function.entry, limit);
        let fails = verdict(&criteria, self.witness_ulp) == Verdict::Fail;
        let witnesses = witnesses.into_iter().map(|now| RetriedWitness { now, ulp: self.witness_ulp, fails }).collect();
        Ok(Retried { criteria, fingerprint: self.fingerprint.into(), constants: String::new(), witnesses })
    }

    fn sweep(&self, function: EntryVariant, plan: SweepPlan) -> Result<SweepReport> {
        self.sweeps.borrow_mut().push((plan.effort, plan.seed_offset()));
        let criteria = criteria(function.entry, plan.limit);
        let max_ulp = (self.max_ulp)(plan.search);
        let mut fields = json!({
            "target": "f", "ranges": Vec::from_iter(function.entry.values("range")),
            "verdict": verdict(&criteria, max_ulp), "exhaustive": plan.effort == Effort::Exhaustive,
            "interrupted": false, "inputs": 100, "inputs_in_range": 1e19, "misrounded": 10, "special": self.special,
            "excused": 0, "undecided": 0, "over_limit": 0, "unbounded": 0,
            "max_ulp": max_ulp, "max_abs": 0.0, "max_rel": 0.0,
            "worst": {"args": ["0x3ff0000000000000"], "got": "0x4005bf0a8b145769"},
            "clauses": [], "categories": [], "histogram": [], "regions": [], "region_argument": "x",
            "ns_per_call": 1.0, "origin": {},
            "run": {"seed": 0, "seconds": 0.0, "threads": 1, "oracle": "mpfr", "simd": "none", "mpfr_calls": 0},
        });
        fields.as_object_mut().unwrap().extend(json!(criteria).as_object().unwrap().clone());
        Ok(serde_json::from_value(fields).unwrap())
    }

    fn sweep_command(&self, _: EntryVariant, _: SweepPlan, ranges: Option<Vec<String>>) -> Result<String> {
        Ok(format!("sweep {}", ranges.unwrap_or_default().join(" ")))
    }

    fn shapes(&self, _: &Entry) -> Result<Vec<String>> {
        unreachable!("it is no kernel")
    }

    fn replay(&self, _: EntryVariant) -> Result<Replayed> {
        unreachable!("it is no kernel")
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Transcript {
    pub reports: Vec<CheckReport>,
    pub errors: Vec<Error>,
    pub text: String,
}

impl Reporter for Transcript {
    fn report(&mut self, report: CheckReport) {
        self.reports.push(report);
    }

    fn failure(&mut self, _: &str, error: Error) {
        self.errors.push(error);
    }

    fn text(&mut self, text: Message) {
        self.text += &text.spelled(Default::default());
    }

    fn note(&mut self, _: Message) {}

    fn words_for(&self, advice: Advice) -> String {
        format!("{advice:?}")
    }
}
