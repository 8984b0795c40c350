//! A sweep's report as text.

mod calls;
mod conclusion;
mod regions;
mod summary;
mod survey;
mod tables;
mod witness;

use crate::common::Verdict;
use crate::sweep::SweepReport;
use crate::text::table;
use std::fmt::{self, Display, Formatter};

impl Display for SweepReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.target, self.criteria.heading())?;
        table(f, &self.summary(), 2)?;
        let tables = [(self.histogram_rows(), 1), (self.region_rows(), 1), (self.clause_rows().unwrap_or_default(), 2)];
        for (rows, left_aligned) in tables.into_iter().filter(|(rows, _)| rows.len() > 1) {
            writeln!(f)?;
            table(f, &rows, left_aligned)?;
        }
        self.conclusion().map_or(Ok(()), |conclusion| writeln!(f, "\n{conclusion}"))
    }
}

impl SweepReport {
    /// Panics, with this report as the message, unless there was a limit and it was met.
    #[track_caller]
    pub fn assert_pass(&self) {
        let hint =
            if self.verdict == Verdict::Measured { "No limit was set, so there is nothing to pass.\n" } else { "" };
        assert!(self.verdict == Verdict::Pass, "\n{self}{hint}");
    }
}
