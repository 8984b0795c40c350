//! Sweeping in parts: one shard of several, or in legs that a file keeps.

use super::board::Board;
use super::files::{atomic, read_results};
use lastbit_report::{Document, SweepReport};
use lastbit_sweep::{Job, fingerprint, run};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Duration;

const FIRST_LEG: Duration = Duration::from_millis(250);
const LONGEST_LEG: Duration = Duration::from_secs(30);

/// A sweep so far. One file may hold those of several targets, or of a whole suite.
#[derive(Serialize, Deserialize)]
struct Saved {
    key: String,
    #[serde(flatten)]
    report: SweepReport,
}

/// Reads `I/N` as a shard from 0, and their number.
pub(super) fn shard(text: &str) -> Result<[u64; 2], String> {
    match text.split_once('/').map(|(shard, of)| (shard.trim().parse::<u64>(), of.trim().parse())) {
        Some((Ok(shard @ 1..), Ok(of @ ..=65536))) if shard <= of => Ok([shard - 1, of]),
        _ => Err("write it as I/N, counting from 1, with N up to 65536".into()),
    }
}

/// Runs the job's shard. With a file, it starts where that left off, and adds to it as it goes.
pub(super) fn sweep(
    job: &mut Job,
    ranges: &[String],
    file: Option<&Path>,
    label: &str,
    board: &Board,
) -> Result<SweepReport, String> {
    let fingerprint = fingerprint(job, board)?;
    let leg = |job: &Job| {
        run(job, board).map(|outcome| SweepReport::new(job, ranges, &outcome).into_part(job, &outcome, fingerprint))
    };
    let Some(path) = file.filter(|_| job.share.suspects.is_empty()) else { return leg(job) };
    let stale = |cause: String| format!("{} is from another sweep: {cause}; delete it to start afresh", path.display());
    let mut all: Vec<Saved> = if path.exists() { read_results(path)?.results } else { Vec::new() };
    let key = format!("{label} {} {} {}", job.subject.name, job.subject.function.name(), job.subject.signature.result);
    let mut so_far = all.iter().position(|saved| saved.key == key).map(|place| all.remove(place).report);
    so_far.iter().for_each(|report| {
        eprintln!("{}: going on after {} inputs, from {}", job.subject.name, report.inputs, path.display())
    });
    job.share.leg = Some(FIRST_LEG);
    loop {
        let progress = so_far.as_ref().map(|report| {
            report.progress().filter(|(shard, _)| *shard == [job.share.shard[0] + 1, job.share.shard[1]])
        });
        let next = progress.map_or(Ok(Some(0)), |progress| {
            progress.map(|(_, next)| next).ok_or_else(|| stale("it has other shards".into()))
        })?;
        // A leg past the last turn does nothing, but shows whether the settings are still the same.
        job.share.done = (
            next.unwrap_or(u64::MAX / 2),
            Duration::from_secs_f64(so_far.as_ref().map_or(0.0, |report| report.run.seconds.clamp(0.0, 1e9))),
        );
        let (write, part) = (atomic(path)?, leg(job)?);
        let report = match so_far {
            Some(report) if next.is_none() => return report.is_like(&part).map(|()| report).map_err(stale),
            Some(report) => report.merge(part).map_err(stale)?,
            None => part,
        };
        if report.interrupted {
            return Ok(report);
        }
        all.push(Saved { key: key.clone(), report });
        write(Document::new(all.iter().collect()).to_string().as_bytes())?;
        so_far = all.pop().map(|saved| saved.report);
        job.share.leg = job.share.leg.map(|leg| (2 * leg).min(LONGEST_LEG));
    }
}

/// Removes the file once its command is done. Not every change to a target can be seen, so no result is ever replayed.
pub(super) fn finish(file: Option<impl AsRef<Path>>, status: u8) -> u8 {
    file.filter(|_| status != super::COULD_NOT_RUN).map(std::fs::remove_file);
    status
}
