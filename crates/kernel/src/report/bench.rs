//! The report of a paired timing.

use crate::harness::Fault;
use crate::timing::Speedup;
use lastbit_error::{Message, Spelling, message};
use lastbit_schema::{BenchReport, Gate, SpeedVerdict};
use lastbit_targets::Shape;

/// What was timed.
pub struct BenchSubjects<'a> {
    /// The baseline.
    pub a: &'a str,
    /// What is compared with it.
    pub b: &'a str,
    /// None for commands.
    pub shape: Option<Shape>,
}

/// What decides whether B's speed counts.
#[derive(Default)]
pub struct BenchChecks {
    /// Whether the user's check succeeded, if there is one.
    pub check_passed: Option<bool>,
    /// What B's audit found, if it is a kernel.
    pub audit_faults: Option<Vec<Fault>>,
    /// What A does wrong to memory, if it is a kernel.
    pub baseline_fault: Option<Fault>,
}

/// The report of a timing, in which B is wrong unless all of `checks` passed.
pub fn bench(
    subjects: BenchSubjects,
    speedup: Speedup,
    checks: BenchChecks,
    min_speedup: Option<f64>,
    spelling: Spelling,
) -> BenchReport {
    let mut faults: Vec<Message> = Vec::new();
    let mut passed = Vec::new();
    match checks.check_passed {
        Some(true) => passed.push(Gate::Check),
        Some(false) => faults.push("B's check failed".into()),
        None => {}
    }
    match checks.audit_faults.as_deref() {
        Some([]) => passed.push(Gate::Audit),
        Some([first, ..]) => faults.push(message!("B fails its audit ({})", first.summary())),
        None => {}
    }
    faults.extend(checks.baseline_fault.map(|fault| message!("A is no sound baseline ({})", fault.summary())));
    BenchReport {
        a: subjects.a.into(),
        b: subjects.b.into(),
        shape: subjects.shape.map(|shape| shape.to_string()),
        seconds: [speedup.first_seconds, speedup.second_seconds],
        pairs: speedup.pairs,
        speedup: speedup.ratio,
        speedup_ci: [speedup.low, speedup.high],
        verdict: if faults.is_empty() { speedup.verdict() } else { SpeedVerdict::Wrong },
        faults: faults.iter().map(|fault| fault.spelled(spelling)).collect(),
        passed,
        min_speedup,
    }
}
