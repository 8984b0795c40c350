//! The pieces that several reports share.

use crate::calling::findings::CallWitness;
use crate::inputs::value::named_arguments;
use crate::job::Job;
use crate::judging::findings::RawWitness;
use crate::judging::judge::Judge;
use crate::running::summary::RunSummary;
use lastbit_float::{Args, MAX_ARGS, Type};
use lastbit_schema::{Bits, Call, Criteria, Run, Witness};
use lastbit_targets::Signature;

/// The function and the rule that `judge` judges by, as a report states them.
pub fn criteria(Judge { function, signature, rule }: Judge) -> Criteria {
    Criteria {
        function: function.name().into(),
        format: signature.result.name().into(),
        arguments: named_arguments(function, signature),
        rounding: rule.mode.rounding.name().into(),
        saturate: rule.mode.saturate,
        ulp_definition: rule.ulp.name().into(),
        limit: rule.limit.as_ref().map(ToString::to_string),
        abs_limit: rule.abs_limit.as_ref().map(ToString::to_string),
        allow: rule.excuses().map(String::from).collect(),
        spec: rule.citation.as_ref().map(|citation| citation.spec.clone()),
        inherits: rule.inherited().into_iter().collect(),
        source: rule.citation.as_ref().map(|citation| citation.source.clone()),
    }
}

pub(super) fn run_details(job: &Job, summary: &RunSummary) -> Run {
    Run {
        seed: job.seed,
        seconds: summary.elapsed.as_millis() as f64 / 1000.0,
        threads: summary.threads,
        oracle: if summary.screened { "screen" } else { "mpfr" }.into(),
        simd: job.level.name().into(),
        mpfr_calls: summary.mpfr_calls,
    }
}

/// The mean time of one input in target number `target`, in nanoseconds to three places.
pub(super) fn ns_per_call(summary: &RunSummary, target: usize) -> f64 {
    (summary.nanoseconds_per_call[target] * 1000.0).round() / 1000.0
}

pub(super) fn argument_bits(signature: &Signature, args: &Args) -> Vec<Bits> {
    signature.args.iter().zip(args).map(|(&kind, &bits)| Bits::new(kind, bits)).collect()
}

pub(super) fn result_bits(signature: &Signature, bits: u64) -> Bits {
    Bits::new(Type::Float(signature.result), bits)
}

pub(super) fn witness(signature: &Signature, raw: &RawWitness) -> Witness {
    Witness {
        args: argument_bits(signature, &raw.args),
        got: raw.got.map(|bits| result_bits(signature, bits)),
        want: raw.want.map(|bits| result_bits(signature, bits)),
        vector: raw.vector.iter().map(|args| argument_bits(signature, args)).collect(),
        call: None,
    }
}

/// A witness from one of the ragged, unaligned and mixed calls, with how that call was made.
pub(super) fn call_witness(signature: &Signature, raw: &CallWitness) -> Witness {
    let buffers = (0..signature.args.len()).chain([MAX_ARGS]);
    let call = Call {
        index: raw.index,
        offsets: buffers.filter_map(|buffer| Some(raw.layout?.offsets[buffer])).collect(),
        guard: raw.layout.and_then(|layout| layout.guard).map(|guard| guard.name().into()),
    };
    Witness { call: Some(call), ..witness(signature, &raw.witness) }
}
