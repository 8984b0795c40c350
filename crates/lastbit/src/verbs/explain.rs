//! `explain`: the exact value at one input, and the judgement of a result there.

use crate::output::Output;
use crate::request::{ExplainRequest, Parsed};
use lastbit_error::{Error, Result, message};
use lastbit_float::{Args, Format, Type};
use lastbit_oracle::Function;
use lastbit_schema::ExplainReport;
use lastbit_sweep::{Case, Judge, ParsedValue, explain, explain_report, read_value};
use lastbit_targets::Signature;
use lastbit_targets::device::{Backend, Claims};

pub(super) fn run(request: &ExplainRequest, output: &mut Output) -> Result<()> {
    explained(request).map(|report| output.result(report))
}

fn explained(request: &ExplainRequest) -> Result<ExplainReport> {
    let judging = request.rule.judging(None)?;
    let format = Parsed::value_of(&request.format).unwrap_or(Format::F32);
    let symbol = request.symbol.as_deref();
    let function = Function::new(&request.function, format, judging.rounding(symbol))?;
    let flags = &request.cflags.join(" ");
    let claims = request.subnormals.then_some(Claims::ieee(format));
    let rule = judging.rule(Case { function: &function, format, symbol, flags, is_unsafe: false, claims }, false)?;
    let from = Parsed::value_of(&request.from).or(symbol.and_then(|symbol| Backend::Cuda.argument_format(symbol)));
    let signature = Signature::of(&function, format, from);
    let texts: Vec<&String> = [&request.first].into_iter().chain(&request.second).chain(&request.third).collect();
    if texts.len() != signature.args.len() {
        return Err(Error::usage(format!(
            "{} takes {} argument(s), not {}",
            function.name(),
            signature.args.len(),
            texts.len()
        )));
    } else if request.got.is_none() && rule.limit.is_some() {
        return Err(Error::usage(message!("a limit needs a result to judge; add <got VALUE>")));
    }
    let mut notes = Vec::new();
    let mut read = |text: &str, kind: Type| read_bits(text, kind, &function, &mut notes);
    let mut args = Args::default();
    for ((arg, text), &kind) in args.iter_mut().zip(texts).zip(&signature.args) {
        *arg = read(text, kind)?;
    }
    let got = request.got.as_ref().map(|text| read(text, Type::Float(format))).transpose()?;
    let judge = Judge { function: &function, signature: &signature, rule: &rule };
    Ok(explain_report(judge, &args, explain(judge, &args, got), notes))
}

/// The bits of an argument or a result of `function`. If the value has to be rounded, that is added to `notes`.
fn read_bits(text: &str, kind: Type, function: &Function, notes: &mut Vec<String>) -> Result<u64> {
    match (read_value(text, kind)?, kind) {
        (ParsedValue::Bits(bits), Type::Int) if (bits as i32).unsigned_abs() > function.max_integer() => {
            Err(Error::usage(format!("the integer of {} is limited to ±{}", function.name(), function.max_integer())))
        }
        (ParsedValue::Bits(bits), _) => Ok(bits),
        (value, _) => {
            let held = kind.format().and_then(|format| value.nearest(format));
            let (bits, rounded) = held.ok_or_else(|| {
                Error::usage(format!("{} cannot hold `{text}`; `lastbit list` shows its range", kind.name()))
            })?;
            notes.extend(
                rounded.then(|| format!("{text} was rounded to the nearest {}, {}.", kind.name(), kind.pattern(bits))),
            );
            Ok(bits)
        }
    }
}
