//! The report of a paired timing.

use crate::text::{duration, short};
use lastbit_kernel::Speedup;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

/// How one thing's speed compares with another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Race {
    Faster,
    Slower,
    Tie,
    /// It failed its check, so its speed does not count.
    Wrong,
}

impl Race {
    pub fn of(speedup: Speedup, is_wrong: bool) -> Race {
        if is_wrong {
            Race::Wrong
        } else {
            [Race::Slower, Race::Tie, Race::Faster][(speedup.outcome() as i8 + 1) as usize]
        }
    }
}

/// What `bench` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BenchReport {
    a: String,
    b: String,
    shape: Option<String>,
    seconds: [f64; 2],
    pairs: usize,
    speedup: f64,
    speedup_ci: [f64; 2],
    verdict: Race,
    /// Why B is wrong.
    faults: Vec<String>,
    /// What B passed: `audit`, `check`, both or neither.
    passed: Vec<String>,
    min_speedup: Option<f64>,
}

impl BenchReport {
    /// `gates` has the name of each that B went through, and why B is wrong if it failed there.
    pub fn new(
        [a, b]: [&str; 2],
        shape: Option<String>,
        found: Speedup,
        gates: &[(&str, Option<String>)],
        min_speedup: Option<f64>,
    ) -> BenchReport {
        let faults: Vec<String> = gates.iter().filter_map(|(_, fault)| fault.clone()).collect();
        let (Speedup { ratio: speedup, interval: speedup_ci, seconds, pairs }, verdict) =
            (found, Race::of(found, !faults.is_empty()));
        BenchReport {
            a: a.into(),
            b: b.into(),
            shape,
            seconds,
            pairs,
            speedup,
            speedup_ci,
            verdict,
            faults,
            passed: gates.iter().filter(|(_, fault)| fault.is_none()).map(|&(name, _)| name.into()).collect(),
            min_speedup,
        }
    }

    /// The command's exit status for it.
    pub fn exit_status(&self) -> u8 {
        u8::from(self.verdict == Race::Wrong || self.min_speedup.is_some_and(|least| !(self.speedup_ci[0] > least)))
    }
}

impl Display for BenchReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.shape.iter().try_for_each(|shape| writeln!(f, "At {shape}"))?;
        let rows = [("A", &self.a, 0), ("B", &self.b, 1)]
            .map(|(label, name, side)| vec![label.into(), name.clone(), duration(self.seconds[side])]);
        crate::text::table(f, &rows, 2)?;
        let [low, high] = self.speedup_ci.map(short);
        let figures = format!(
            "B runs at {} times A's speed ({low} to {high} at 95%, from {} pairs)",
            short(self.speedup),
            self.pairs
        );
        match self.faults.first() {
            Some(fault) => return writeln!(f, "WRONG: {fault}, so its speed does not count."),
            None => writeln!(f, "{}: {figures}.", format!("{:?}", self.verdict).to_uppercase())?,
        }
        if !self.passed.is_empty() {
            writeln!(f, "B passes its {}.", self.passed.join(" and its "))?;
        }
        self.min_speedup.iter().try_for_each(|least| match self.exit_status() {
            0 => writeln!(f, "PASS: the whole interval is above {least}."),
            _ => writeln!(f, "FAIL: the interval is not wholly above {least}."),
        })
    }
}
