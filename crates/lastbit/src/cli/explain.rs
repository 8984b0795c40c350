//! `lastbit explain`.

use super::Output;
use super::args::ExplainArgs;
use lastbit_float::{Args, Type};
use lastbit_oracle::Function;
use lastbit_schema::ExplainReport;
use lastbit_sweep::{Case, Judge, Read, explain, read_value};
use lastbit_targets::Signature;
use lastbit_targets::device::{Backend, Claims};

fn explained(options: &ExplainArgs) -> Result<ExplainReport, String> {
    let (judging, format) = (options.rule.judging(None)?, options.format);
    let function = Function::new(&options.function, format, judging.rounding(options.symbol.as_deref()))?;
    let (symbol, flags, claims) =
        (options.symbol.as_deref(), &options.cflags.join(" "), options.subnormals.then_some(Claims::ieee(format)));
    let rule = judging.rule(Case { function: &function, format, symbol, flags, is_unsafe: false, claims }, false)?;
    let from = options.from.or(symbol.and_then(|symbol| Backend::Cuda.argument_format(symbol)));
    let signature = Signature::of(&function, format, from);
    let texts: Vec<&String> = [&options.first].into_iter().chain(&options.second).chain(&options.third).collect();
    if let Some(option) = texts.iter().find(|text| text.starts_with("--")) {
        return Err(format!("unknown option `{option}`; `lastbit explain --help` shows them all"));
    } else if texts.len() != signature.args.len() {
        return Err(format!("{} takes {} argument(s), not {}", function.name(), signature.args.len(), texts.len()));
    } else if options.got.is_none() && rule.limit.is_some() {
        return Err("a limit needs a result to judge; add --got VALUE".into());
    }
    let mut notes = Vec::new();
    let mut read = |text: &str, kind: Type| match (read_value(text, kind)?, kind) {
        (Read::Bits(bits), Type::Int) if (bits as i32).unsigned_abs() > function.max_integer() => {
            Err(format!("the integer of {} is limited to ±{}", function.name(), function.max_integer()))
        }
        (Read::Bits(bits), _) => Ok(bits),
        (value, _) => {
            let held = kind.format().and_then(|format| value.nearest(format));
            let (bits, rounded) =
                held.ok_or_else(|| format!("{} cannot hold `{text}`; `lastbit list` shows its range", kind.name()))?;
            notes.extend(
                rounded.then(|| format!("{text} was rounded to the nearest {}, {}.", kind.name(), kind.pattern(bits))),
            );
            Ok(bits)
        }
    };
    let mut args = Args::default();
    for ((arg, text), &kind) in args.iter_mut().zip(texts).zip(&signature.args) {
        *arg = read(text, kind)?;
    }
    let got = options.got.as_ref().map(|text| read(text, Type::Float(format))).transpose()?;
    let judge = Judge { function: &function, signature: &signature, rule: &rule };
    Ok(ExplainReport::new(judge, &args, explain(judge, &args, got), notes))
}

pub(super) fn run(options: &ExplainArgs, mut output: Output<ExplainReport>) -> u8 {
    match explained(options) {
        Ok(report) => output.result(report.verdict.exit_status(), report),
        Err(message) => output.failure(None, message),
    }
    output.finish()
}
