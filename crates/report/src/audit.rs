//! The report of an audit.

use crate::common::{Verdict, origin};
use crate::text::{figure, round_up, table};
use lastbit_kernel::{Audit, Declared};
use lastbit_targets::{KernelSubject, Shape};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// One thing that an audit found wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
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
#[non_exhaustive]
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
    /// The outcome.
    pub verdict: Verdict,
    /// Empty if it passes.
    pub faults: Vec<Fault>,
    /// Its error on random data, as a share of what any order could plausibly have.
    pub error_share: Option<f64>,
    /// Admits any two right kernels at this shape, for inputs of magnitude up to 1.
    pub atol: f64,
    /// Goes with `atol`.
    pub rtol: f64,
    /// How often it was called.
    pub calls: u64,
    /// The seed for the probes' data.
    pub seed: u64,
    /// What its results depend on, such as its library or compiler.
    pub origin: BTreeMap<String, String>,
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
            verdict: if audit.faults.is_empty() { Verdict::Pass } else { Verdict::Fail },
            faults: audit.faults.into_iter().map(fault).collect(),
            error_share: audit.error_share,
            atol: round_up(audit.atol, 3),
            rtol: round_up(audit.rtol, 3),
            calls: audit.calls,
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
        rows.push(row(
            "tolerance",
            format!("--atol {} --rtol {}, for inputs up to 1 in magnitude", figure(self.atol), figure(self.rtol)),
        ));
        table(f, &rows, 2)?;
        match self.verdict {
            Verdict::Pass => {
                writeln!(f, "PASS: in {} calls it behaved as the exact terms would, summed in some order.", self.calls)
            }
            _ => writeln!(f, "FAIL: this is not just another order of the sum."),
        }
    }
}
