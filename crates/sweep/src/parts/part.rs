//! Running one part of a sweep, and recording what a merge will need.

use super::identity::CodeIdentity;
use crate::job::Job;
use crate::reports::sweep::sweep_report;
use crate::running::accuracy::run;
use crate::watch::Watch;
use lastbit_error::Result;
use lastbit_schema::{SweepPart, SweepReport, TurnRange, Verdict};
use serde_json::json;
use std::collections::BTreeMap;

/// What stays the same from one leg of a sweep to the next.
pub(super) struct PartRunner<'a> {
    /// The input ranges, as the user wrote them.
    pub ranges: &'a [String],
    pub identity: &'a CodeIdentity,
    /// A digest of the target's results for a fixed sample.
    pub fingerprint: u64,
    pub watch: &'a dyn Watch,
}

impl PartRunner<'_> {
    /// Runs the turns that the job's share names.
    pub fn run(&self, job: &Job) -> Result<SweepReport> {
        let outcome = run(job, self.watch)?;
        let summary = &outcome.summary;
        let mut report = sweep_report(job, self.ranges, &outcome);
        report.part = Some(SweepPart {
            turns: vec![TurnRange { shard: job.share.shard, from: job.share.done.turns, to: summary.paused_at }],
            settings: self.settings(job),
            is_searched: summary.is_searched,
            cut_short: summary.cut_short,
            findings: json!(outcome.by_clause),
            calls: summary.calls.as_ref().map(|calls| json!(calls)),
        });
        // A shard of a small sweep may have nothing to do. That does not make it incomplete.
        let was_stopped = report.interrupted || (summary.cut_short && !summary.is_searched);
        if report.inputs == 0 && job.share.shard.count > 1 && !was_stopped && report.verdict != Verdict::Fail {
            report.verdict = Verdict::Measured;
        }
        self.identity.record_in(&mut report);
        Ok(report)
    }

    /// The settings that must match in every part, beyond those that a report already shows. Error messages quote these
    /// names.
    fn settings(&self, job: &Job) -> BTreeMap<String, String> {
        let needs = job.subject.target.needs();
        let array = needs.array.map(|array| format!(" {} {}", array.multiple, array.alignment)).unwrap_or_default();
        let budget = job.budget.map(|budget| budget.to_string()).unwrap_or_default();
        let settings = [
            ("version of lastbit", env!("CARGO_PKG_VERSION").into()),
            ("budget", budget + if job.quick { " quick" } else { "" }),
            ("way of calling", format!("{} {} {}{array}", needs.lanes, needs.group, needs.block)),
            ("code", job.subject.target.code()),
            ("results for a sample", format!("{:016x}", self.fingerprint)),
        ];
        settings.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}
