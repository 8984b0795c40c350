//! A paired timing for a terminal.

use super::{duration, short, table};
use crate::bench::{BenchReport, Gate};
use std::fmt::{self, Display, Formatter};

impl Display for BenchReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.shape.iter().try_for_each(|shape| writeln!(f, "At {shape}"))?;
        let [a_time, b_time] = self.seconds.map(duration);
        table(f, &[vec!["A".into(), self.a.clone(), a_time], vec!["B".into(), self.b.clone(), b_time]], 2)?;
        if let Some(fault) = self.faults.first() {
            return writeln!(f, "WRONG: {fault}, so its speed does not count.");
        }
        let [low, high] = self.speedup_ci.map(short);
        writeln!(
            f,
            "{}: B runs at {} times A's speed ({low} to {high} at 95%, from {} pairs).",
            format!("{:?}", self.verdict).to_uppercase(),
            short(self.speedup),
            self.pairs
        )?;
        if !self.passed.is_empty() {
            let name = |gate: &Gate| match gate {
                Gate::Audit => "audit",
                Gate::Check => "check",
            };
            writeln!(f, "B passes its {}.", self.passed.iter().map(name).collect::<Vec<_>>().join(" and its "))?;
        }
        self.min_speedup.iter().try_for_each(|least| match self.exit_status() {
            0 => writeln!(f, "PASS: the whole interval is above {least}."),
            _ => writeln!(f, "FAIL: the interval is not wholly above {least}."),
        })
    }
}
