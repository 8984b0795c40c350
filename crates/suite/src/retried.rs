//! What is found by trying a lock's witnesses again.

use crate::Stored;
use lastbit_error::Result;
use lastbit_float::{Args, Type};
use lastbit_schema::{Criteria, ResultClass, Verdict};
use lastbit_schema::text::round_up;
use lastbit_sweep::{Job, Judge, Watch, explain, fingerprint, retry};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct RetriedWitness {
    /// With the result that it has now.
    pub now: Stored,
    pub ulp: f64,
    pub fails: bool,
}

#[derive(Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Retried {
    pub criteria: Criteria,
    pub fingerprint: String,
    /// A digest of the numbers in its code, which a search tries.
    pub constants: String,
    /// Those that are among the job's inputs.
    pub witnesses: Vec<RetriedWitness>,
}

impl Retried {
    /// Calls the target on the stored witnesses.
    pub fn new(job: &Job, stored: &[Stored], watch: &dyn Watch) -> Result<Retried> {
        let judge = Judge { function: &job.subject.function, signature: &job.subject.signature, rule: job.rule };
        let read = |words: &Vec<String>| {
            let bits = |place: usize| words.get(place).and_then(|word| u64::from_str_radix(&word[2..], 16).ok());
            let args: Args = std::array::from_fn(|place| bits(place).unwrap_or(0));
            (words.len() == judge.signature.args.len() && job.inputs.contains(&args)).then_some(args)
        };
        let call = |own: &Stored| {
            let (args, lanes) =
                (read(&own.args)?, own.vector.iter().map(read).collect::<Option<Vec<Args>>>().unwrap_or_default());
            Some(lanes.iter().position(|lane| *lane == args).map_or((0, vec![args]), |slot| (slot, lanes)))
        };
        let (kept, calls): (Vec<(&Stored, usize)>, Vec<Vec<Args>>) =
            stored.iter().filter_map(|own| call(own).map(|(slot, lanes)| ((own, slot), lanes))).unzip();
        let results = retry(job, &calls, watch)?;
        let witness = |index: usize| {
            let ((own, slot), lanes, results) = (kept[index], &calls[index], &results[index]);
            let explanation = explain(judge, &lanes[slot], results[slot]);
            let scored =
                explanation.scored.filter(|scored| matches!(scored.kind.class(), ResultClass::Correct | ResultClass::Misrounded));
            RetriedWitness {
                now: Stored {
                    got: Type::Float(judge.signature.result).pattern(results[slot].unwrap_or(0)),
                    ..own.clone()
                },
                ulp: scored.and_then(|scored| scored.ulp).map_or(0.0, |ulp| round_up(ulp, 9)),
                fails: explanation.verdict == Verdict::Fail || results[slot].is_none(),
            }
        };
        let witnesses = (0..kept.len()).map(witness).collect();
        Ok(Retried {
            criteria: lastbit_sweep::criteria(judge),
            fingerprint: format!("{:016x}", fingerprint(job, watch)?),
            constants: lastbit_system::digest(bytemuck::cast_slice(
                &job.subject.target.constants(job.inputs.main_axis().format),
            )),
            witnesses,
        })
    }

    /// The witness with the largest error now.
    pub fn worst(&self) -> Option<&RetriedWitness> {
        self.witnesses.iter().max_by(|a, b| a.ulp.total_cmp(&b.ulp))
    }
}
