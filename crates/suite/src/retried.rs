//! Calling a function on the witnesses that the lock stores. This runs in the process that has loaded the function.

use crate::published::StoredWitness;
use lastbit_error::Result;
use lastbit_float::{Args, Type};
use lastbit_schema::text::round_up;
use lastbit_schema::{Bits, Criteria, ResultClass, Verdict};
use lastbit_sweep::{Job, Judge, Watch, criteria, explain, fingerprint, retry};
use serde::{Deserialize, Serialize};

/// A stored witness that has been tried again.
#[derive(Serialize, Deserialize)]
pub(crate) struct RetriedWitness {
    /// The witness, with the result that it has now.
    pub now: StoredWitness,
    /// Its error in ULP. A special mismatch or an excused result counts as 0.
    pub ulp: f64,
    /// Whether it breaks the limit.
    pub fails: bool,
}

/// What is learnt of a function by loading it and calling it on a few inputs.
#[derive(Serialize, Deserialize)]
pub struct Retried {
    /// The function and the rule that the entry's settings resolve to.
    pub(crate) criteria: Criteria,
    /// A digest of its results for a fixed sample of inputs.
    pub(crate) fingerprint: String,
    /// A digest of the constants found in the function's code, which a search tries as inputs.
    pub(crate) constants: String,
    /// The stored witnesses that lie within its ranges.
    pub(crate) witnesses: Vec<RetriedWitness>,
}

/// The call that tries one witness again.
struct WitnessCall<'a> {
    stored: &'a StoredWitness,
    /// The arguments in each lane. A scalar call has one.
    lanes: Vec<Args>,
    /// The lane that holds the witness.
    lane: usize,
}

impl<'a> WitnessCall<'a> {
    /// None if the witness is outside the job's ranges. If only another lane of its stored vector is outside them, the
    /// witness is called without the other lanes.
    fn new(job: &Job, stored: &'a StoredWitness) -> Option<WitnessCall<'a>> {
        let input = |bits: &Vec<Bits>| {
            let args = args_of(bits);
            (bits.len() == job.subject.signature.args.len() && job.inputs.contains(&args)).then_some(args)
        };
        let args = input(&stored.args)?;
        let lanes: Vec<Args> = stored.vector.iter().map(input).collect::<Option<_>>().unwrap_or_default();
        Some(match lanes.iter().position(|lane| *lane == args) {
            Some(lane) => WitnessCall { stored, lanes, lane },
            None => WitnessCall { stored, lanes: vec![args], lane: 0 },
        })
    }

    /// Judges the witness's new result. `result` is None if the function wrote nothing, which fails.
    fn judged(&self, judge: Judge, result: Option<u64>) -> RetriedWitness {
        let explanation = explain(judge, &self.lanes[self.lane], result);
        let scored = explanation
            .scored
            .filter(|scored| matches!(scored.kind.class(), ResultClass::Correct | ResultClass::Misrounded));
        let got = Bits::new(Type::Float(judge.signature.result), result.unwrap_or(0));
        RetriedWitness {
            now: StoredWitness { got, ..self.stored.clone() },
            ulp: scored.and_then(|scored| scored.ulp).map_or(0.0, |ulp| round_up(ulp, 9)),
            fails: explanation.verdict == Verdict::Fail || result.is_none(),
        }
    }
}

/// A witness's arguments, padded with zeros.
pub(crate) fn args_of(bits: &[Bits]) -> Args {
    std::array::from_fn(|place| bits.get(place).map_or(0, |bits| bits.get()))
}

impl Retried {
    /// Calls the job's target on the stored witnesses, and on the fixed sample.
    pub fn new(job: &Job, stored: &[StoredWitness], watch: &dyn Watch) -> Result<Retried> {
        let judge = job.judge();
        let calls: Vec<WitnessCall> = stored.iter().filter_map(|witness| WitnessCall::new(job, witness)).collect();
        let lanes: Vec<Vec<Args>> = calls.iter().map(|call| call.lanes.clone()).collect();
        let results = retry(job, &lanes, watch)?;
        let witnesses = calls.iter().zip(&results).map(|(call, results)| call.judged(judge, results[call.lane]));
        Ok(Retried {
            witnesses: witnesses.collect(),
            criteria: criteria(judge),
            fingerprint: format!("{:016x}", fingerprint(job, watch)?),
            constants: lastbit_system::digest(bytemuck::cast_slice(
                &job.subject.target.constants(job.inputs.main_axis().format),
            )),
        })
    }

    /// The witness with the largest error now.
    pub(crate) fn worst(&self) -> Option<&RetriedWitness> {
        self.witnesses.iter().max_by(|a, b| a.ulp.total_cmp(&b.ulp))
    }

    /// The first witness that breaks the limit.
    pub(crate) fn first_failure(&self) -> Option<&StoredWitness> {
        self.witnesses.iter().find(|witness| witness.fails).map(|witness| &witness.now)
    }
}
