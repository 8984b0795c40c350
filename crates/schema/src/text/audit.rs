//! An audit for a terminal.

use super::{count, figure, table};
use crate::audit::AuditReport;
use crate::common::Verdict;
use lastbit_error::{Spelling, message};
use std::fmt::{self, Display, Formatter};

impl AuditReport {
    /// Its text, with the `atol` and `rtol` options spelled for the given front end.
    pub fn text(&self, spelling: Spelling) -> String {
        fmt::from_fn(|f| self.write(f, spelling)).to_string()
    }

    /// What the user declared, and the audit therefore accepted.
    fn declarations(&self) -> impl Iterator<Item = String> {
        let declarations = [
            self.narrowed_inputs.as_ref().map(|format| format!("inputs narrowed to {format}")),
            self.accumulator.as_ref().map(|format| format!("sums in {format}")),
            self.zeroed_output.then(|| "an output that starts at zero".to_owned()),
            self.skips_zeros.then(|| "products with zero skipped".to_owned()),
            self.flushes.then(|| "subnormals flushed to zero".to_owned()),
            self.aligned.then(|| "buffers aligned to 64 bytes".to_owned()),
        ];
        declarations.into_iter().flatten()
    }

    fn tolerance(&self, spelling: Spelling) -> String {
        if self.atol.is_nan() {
            return "none: one that admits every order at this K would hide wrong results".into();
        }
        let advice = message!(
            "<atol {}> <rtol {}>, where the largest input is 1; scale atol by max |A| max |B|",
            figure(self.atol),
            figure(self.rtol)
        );
        advice.spelled(spelling)
    }

    fn write(&self, f: &mut Formatter, spelling: Spelling) -> fmt::Result {
        let formats = if self.format == self.out_format {
            self.format.clone()
        } else {
            format!("{} to {}", self.format, self.out_format)
        };
        writeln!(f, "{}: {} {} in {formats}, layout {}", self.target, self.abi, self.shape, self.layout)?;
        let row = |label: &str, text: String| vec![label.to_owned(), text];
        let mut rows: Vec<_> = self.declarations().map(|words| row("declared", words)).collect();
        for fault in &self.faults {
            let at = fault.output.map(|(row, column)| format!("at C[{row}, {column}]: ")).unwrap_or_default();
            rows.push(row(fault.kind.as_str(), format!("{at}{}", fault.evidence)));
        }
        if self.faults.is_empty() {
            if let Some(share) = self.error_share {
                let words = format!("on random data, at most {share:.3} of what any order could plausibly have");
                rows.push(row("error", words));
            }
            rows.push(row("tolerance", self.tolerance(spelling)));
        }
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

impl Display for AuditReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write(f, Spelling::Rust)
    }
}
