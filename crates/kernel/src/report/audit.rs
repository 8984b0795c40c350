//! The report of an audit.

use crate::audit::Audit;
use crate::harness::Fault;
use lastbit_error::Spelling;
use lastbit_schema::text::round_up;
use lastbit_schema::{AuditReport, Verdict};
use lastbit_targets::KernelSubject;

/// The report of what an audit of `subject` found.
pub fn audit(subject: &KernelSubject, audit: Audit, spelling: Spelling) -> AuditReport {
    let Audit { shape, declared, seed, faults, error_share, tolerance, calls, repeats } = audit;
    let spelled = |Fault { kind, evidence, output, term }| lastbit_schema::Fault {
        kind,
        evidence: evidence.spelled(spelling),
        output,
        term,
    };
    AuditReport {
        target: subject.name.clone(),
        shape: shape.to_string(),
        abi: subject.convention.name().into(),
        layout: subject.layout.to_string(),
        format: subject.input.to_string(),
        out_format: subject.output.to_string(),
        narrowed_inputs: declared.inputs.map(|format| format.to_string()),
        accumulator: declared.accumulator.map(|format| format.to_string()),
        zeroed_output: declared.zeroed_output,
        skips_zeros: declared.skips_zeros,
        flushes: declared.flushes,
        aligned: declared.aligned,
        verdict: if faults.is_empty() { Verdict::Pass } else { Verdict::Fail },
        faults: faults.into_iter().map(spelled).collect(),
        error_share,
        // Rounded up, so that the figures that are shown still admit every right kernel.
        atol: tolerance.map_or(f64::NAN, |tolerance| round_up(tolerance.atol, 3)),
        rtol: tolerance.map_or(f64::NAN, |tolerance| round_up(tolerance.rtol, 3)),
        calls,
        repeats,
        seed,
        origin: subject.named_origin().collect(),
    }
}
