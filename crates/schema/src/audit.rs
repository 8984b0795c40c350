//! The report of an audit.

use crate::common::{Verdict, origin};
use crate::text::{count, figure, round_up, table};
use lastbit_kernel::{Audit, Declared};
use lastbit_targets::{KernelSubject, Shape};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// One thing that an audit found wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// Its name, such as `dropped-term`.
    pub kind: String,
    /// What was seen, in a sentence.
    pub evidence: String,
    /// The row and column of an output that shows it.
    pub output: Option<(usize, usize)>,
    /// The term that shows it, from 0.
    pub term: Option<usize>,
}

/// What an audit found at one shape. It displays as the command prints it, and serialises as the command's JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditReport {
    /// The kernel.
    pub target: String,
    /// As `MxNxK`.
    pub shape: String,
    /// Its signature, such as `mnk`.
    pub abi: String,
    /// `nn`, `nt`, `tn` or `tt`.
    pub layout: String,
    /// The inputs' format.
    pub format: String,
    /// The output's.
    pub out_format: String,
    /// The format that the inputs were declared to pass through.
    pub narrowed_inputs: Option<String>,
    /// The format that the sums were declared to be in.
    pub accumulator: Option<String>,
    /// Whether the output was declared to start at zero.
    pub zeroed_output: bool,
    /// Whether products with zero were declared to be skipped.
    pub skips_zeros: bool,
    /// Whether subnormals were allowed to be flushed to zero.
    #[serde(default)]
    pub flushes: bool,
    /// Whether its buffers were declared to be aligned.
    #[serde(default)]
    pub aligned: bool,
    /// The outcome.
    pub verdict: Verdict,
    /// Empty if it passes.
    pub faults: Vec<Fault>,
    /// Its error on random data, as a share of what any order could plausibly have.
    pub error_share: Option<f64>,
    /// Admits any two right kernels at this shape, for inputs of magnitude up to 1. It is NaN, or null in JSON, where
    /// such a bound is too wide to be of use.
    #[serde(deserialize_with = "nan_if_null")]
    pub atol: f64,
    /// Goes with `atol`.
    #[serde(deserialize_with = "nan_if_null")]
    pub rtol: f64,
    /// How often it was called, but for `repeats`.
    pub calls: u64,
    /// How often it was called again to look for a race. That depends on its speed.
    #[serde(default)]
    pub repeats: u64,
    /// The seed for the probes' data.
    pub seed: u64,
    /// What its results depend on, such as its library or compiler.
    pub origin: BTreeMap<String, String>,
}

fn nan_if_null<'de, D: serde::Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(f64::NAN))
}

impl AuditReport {
    /// Of an audit that was run with `declared` and `seed`.
    #[doc(hidden)]
    pub fn new(subject: &KernelSubject, shape: Shape, declared: Declared, seed: u64, audit: Audit) -> AuditReport {
        let fault = |lastbit_kernel::Fault { kind, evidence, output, term }| Fault {
            kind: kind.into(),
            evidence,
            output,
            term,
        };
        AuditReport {
            target: subject.name.clone(),
            shape: shape.to_string(),
            abi: subject.operation.name().into(),
            layout: subject.layout.to_string(),
            format: subject.input.to_string(),
            out_format: subject.output.to_string(),
            narrowed_inputs: declared.inputs.map(|format| format.to_string()),
            accumulator: declared.accumulator.map(|format| format.to_string()),
            zeroed_output: declared.zeroed_output,
            skips_zeros: declared.skips_zeros,
            flushes: declared.flushes,
            aligned: declared.aligned,
            verdict: if audit.faults.is_empty() { Verdict::Pass } else { Verdict::Fail },
            faults: audit.faults.into_iter().map(fault).collect(),
            error_share: audit.error_share,
            atol: audit.tolerance.map_or(f64::NAN, |own| round_up(own.atol, 3)),
            rtol: audit.tolerance.map_or(f64::NAN, |own| round_up(own.rtol, 3)),
            calls: audit.calls,
            repeats: audit.repeats,
            seed,
            origin: origin(&subject.origin),
        }
    }

    /// Panics, with this report as the message, if there is a fault.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.verdict == Verdict::Pass, "\n{self}");
    }
}

impl AuditReport {
    /// Its text, with the options that it names as that front end writes them.
    pub fn text(&self, _spelling: lastbit_error::Spelling) -> String {
        self.to_string()
    }
}

impl Display for AuditReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let formats = if self.format == self.out_format {
            self.format.clone()
        } else {
            format!("{} to {}", self.format, self.out_format)
        };
        writeln!(f, "{}: {} {} in {formats}, layout {}", self.target, self.abi, self.shape, self.layout)?;
        let row = |label: &str, text: String| vec![label.to_owned(), text];
        let declared = [
            self.narrowed_inputs.as_ref().map(|format| format!("inputs narrowed to {format}")),
            self.accumulator.as_ref().map(|format| format!("sums in {format}")),
            self.zeroed_output.then(|| "an output that starts at zero".to_owned()),
            self.skips_zeros.then(|| "products with zero skipped".to_owned()),
            self.flushes.then(|| "subnormals flushed to zero".to_owned()),
            self.aligned.then(|| "buffers aligned to 64 bytes".to_owned()),
        ];
        let mut rows: Vec<_> = declared.into_iter().flatten().map(|words| row("declared", words)).collect();
        for fault in &self.faults {
            let at = fault.output.map(|(row, column)| format!("at C[{row}, {column}]: ")).unwrap_or_default();
            rows.push(row(&fault.kind, format!("{at}{}", fault.evidence)));
        }
        if let Some(share) = self.error_share.filter(|_| self.faults.is_empty()) {
            rows.push(row(
                "error",
                format!("on random data, at most {share:.3} of what any order could plausibly have"),
            ));
        }
        let tolerance = match self.atol.is_nan() {
            true => "none: one that admits every order at this K would hide wrong results".into(),
            false => format!(
                "--atol {} --rtol {}, where the largest input is 1; scale atol by max |A| max |B|",
                figure(self.atol),
                figure(self.rtol)
            ),
        };
        rows.extend(self.faults.is_empty().then(|| row("tolerance", tolerance)));
        table(f, &rows, 2)?;
        match self.verdict {
            Verdict::Pass => {
                let calls = count(self.calls + self.repeats);
                writeln!(f, "PASS: in {calls} calls it behaved as the exact terms would, summed in some order.")
            }
            _ => writeln!(f, "FAIL: this is not just another order of the sum."),
        }
    }
}
