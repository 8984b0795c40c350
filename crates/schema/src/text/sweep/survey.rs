//! A survey, which sweeps every built-in of a device and gives each a row in one table.

use crate::common::Verdict;
use crate::sweep::{Clause, SweepReport};
use crate::text::{count, figure, round_up};

fn survey_line([target, format, maximum, margin, tightest, verdict, limit]: [&str; 7]) -> String {
    format!("{target:<22} {format:<6} {maximum:>13} {margin:>11} {tightest:>19}  {verdict:<10} {limit}\n")
}

impl SweepReport {
    /// The line above the rows of a survey.
    pub fn survey_header() -> String {
        survey_line(["function", "format", "max ULP", "margin", "tightest", "verdict", "limit"])
    }

    /// This sweep's rows in a survey: one for each clause that has a bound or a fault, or all if none has a bound.
    pub fn survey_rows(&self) -> String {
        let name = self.target.split_once(':').map_or(self.target.as_str(), |(_, name)| name);
        // Each output of `sincos` is a sweep of its own.
        let name = if name.contains("sincos") { format!("{name} ({})", self.criteria.function) } else { name.into() };
        let judged = || self.clauses.iter().filter(|clause| clause.inputs > 0);
        let has_bound = judged().any(Clause::is_bounded);
        let row = |clause: &Clause| {
            // In a failed sweep, only the clauses at fault say FAIL. If no result is at fault, they all do.
            let verdict = match self.verdict {
                Verdict::Fail
                    if clause.over_limit.max(clause.special) > 0 || self.over_limit.max(self.special) == 0 =>
                {
                    "FAIL"
                }
                Verdict::Fail | Verdict::Pass => "pass",
                Verdict::Measured => "measured",
                Verdict::Incomplete => "INCOMPLETE",
            };
            let maximum =
                format!("{}{}", if self.exhaustive { "" } else { ">= " }, figure(round_up(clause.max_ulp, 4)));
            let tightest = clause.tightest.clone().unwrap_or(format!("{} special", count(clause.special)));
            let limit = clause.limit.clone()
                + &clause.domain.as_ref().map(|domain| format!(" where {domain}")).unwrap_or_default();
            survey_line([
                &name,
                &self.criteria.format,
                &maximum,
                &clause.margin.map_or("-".into(), figure),
                &tightest,
                verdict,
                &limit,
            ])
        };
        judged().filter(|clause| clause.is_bounded() || clause.special > 0 || !has_bound).map(row).collect()
    }
}
