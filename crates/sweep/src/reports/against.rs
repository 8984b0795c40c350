//! The report of a sweep against another target.

use super::calls::calls_section;
use super::common::{argument_bits, criteria, ns_per_call, result_bits, run_details};
use crate::job::Job;
use crate::running::against::{Against, AgainstOutcome};
use crate::running::differences::Difference;
use lastbit_schema::{AgainstReport, AgainstWitness, origin};
use lastbit_targets::fenv;

/// The report on a comparison that has run. `ranges` are as the user wrote them.
pub fn against_report(job: &Job, against: &Against, ranges: &[String], outcome: &AgainstOutcome) -> AgainstReport {
    let AgainstOutcome { found, verdict, summary } = outcome;
    let signature = &job.subject.signature;
    let result = |bits: Option<u64>| bits.map(|bits| result_bits(signature, bits));
    let witness = |Difference { args, results }: Difference| AgainstWitness {
        args: argument_bits(signature, &args),
        got: result(results.target),
        stock: result(results.stock),
        want: result(against.knows_function.then(|| fenv::standard(|| job.judge().correct_result(&args))).flatten()),
    };
    let mut criteria = criteria(job.judge());
    if !against.knows_function {
        criteria.function = "f".into();
    }
    AgainstReport {
        target: job.subject.name.clone(),
        against: against.stock.name.clone(),
        criteria,
        ranges: ranges.to_vec(),
        steps_limit: against.steps,
        verdict: *verdict,
        inputs: found.inputs,
        exhaustive: summary.exhaustive,
        interrupted: summary.interrupted,
        differing: found.differing,
        special: found.special,
        excused: found.excused,
        over_limit: found.over_limit,
        max_steps: found.worst.map_or(0, |worst| worst.steps),
        worst: found.worst.map(|worst| witness(worst.difference)),
        first: found.first.map(witness),
        first_special: found.first_special.map(witness),
        nearer: against.knows_function.then_some(found.nearer),
        calls: summary.calls.as_ref().map(|calls| calls_section(signature, calls)),
        ns_per_call: ns_per_call(summary, 0),
        stock_ns_per_call: ns_per_call(summary, 1),
        origin: origin(&job.subject.origin),
        stock_origin: origin(&against.stock.origin),
        run: run_details(job, summary),
    }
}
