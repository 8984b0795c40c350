//! The report on one input, as text.

use crate::common::{Bits, Verdict};
use crate::explain::ExplainReport;
use crate::text::{describe, figure, table};
use std::fmt::{self, Display, Formatter};

impl Display for ExplainReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let criteria = &self.criteria;
        let row = |label: &str, text: String| vec![label.to_owned(), text];
        let result = |bits: Bits| describe(&criteria.format, bits.get());
        let arguments = criteria.arguments.iter().zip(&self.args);
        let mut rows: Vec<_> =
            arguments.map(|(argument, bits)| row(&argument.name, describe(&argument.format, bits.get()))).collect();
        let side = self.exact_side.as_ref().map(|side| format!("{side} ")).unwrap_or_default();
        rows.push(row("exact", self.exact.as_ref().map_or("undecided".into(), |exact| format!("{side}{exact}"))));
        let none = if self.exact.as_deref() == Some("nan") { "NaN, which the format cannot hold" } else { "undecided" };
        rows.push(row("want", self.want.map_or(none.into(), result)));
        rows.extend(self.judged.iter().map(|judged| row("got", result(judged.got))));
        rows.extend(
            self.ulp_exponent.map(|exponent| row("ulp", format!("2^{exponent} ({})", criteria.ulp_definition))),
        );
        writeln!(f, "{}", criteria.heading())?;
        table(f, &rows, 2)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        if let Some(judged) = &self.judged {
            writeln!(f, "{}", judged.sentence)?;
            let others: Vec<_> =
                judged.other_ulp_definitions.iter().map(|(name, &ulp)| format!("{} ({name})", figure(ulp))).collect();
            if !others.is_empty() {
                writeln!(f, "By other definitions of ulp the error is {}.", others.join(", "))?;
            }
        }
        match self.verdict {
            Verdict::Pass => writeln!(f, "PASS: it meets {}.", criteria.limit_in_words()),
            Verdict::Fail => writeln!(f, "FAIL: it does not meet {}.", criteria.limit_in_words()),
            Verdict::Incomplete => writeln!(f, "INCOMPLETE: the highest precision cannot decide; rewrite the formula."),
            Verdict::Measured if criteria.limit.is_some() => {
                writeln!(f, "MEASURED: the rule sets no bound on this input.")
            }
            Verdict::Measured => Ok(()),
        }
    }
}
