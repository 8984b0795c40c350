//! Running a shard, and keeping its progress in a file so that an interrupted sweep can go on.
//!
//! The sweep runs in legs. After each, the report so far is saved. It is used again only if the code is unchanged.

use super::identity::{CodeIdentity, FileDigests, add_code_files, file_digest, without_identity};
use super::merge::{check_same_sweep, join_parts};
use super::part::PartRunner;
use crate::calling::retry::fingerprint;
use crate::job::{Job, WorkDone};
use crate::watch::Watch;
use lastbit_error::{Error, Message, Result, message};
use lastbit_schema::{Document, Kind, SweepPart, SweepReport};
use lastbit_system::files::{atomic, resolved};
use lastbit_system::read_text;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Each leg is twice as long as the last, from the first up to the longest.
const FIRST_LEG: Duration = Duration::from_millis(250);
const LONGEST_LEG: Duration = Duration::from_secs(30);
const MAX_FILE_BYTES: u64 = 2 << 30;
/// A count of turns that is past the end of any sweep.
const ALL_TURNS: u64 = u64::MAX / 2;

/// Where a sweep keeps its progress.
pub struct ResumeFile<'a> {
    /// One file may hold the progress of several targets, or of a whole suite.
    pub path: &'a Path,
    /// Tells this sweep from other sweeps of the same target in the file.
    pub label: &'a str,
    /// Tells the user whether saved progress is being used.
    pub note: &'a dyn Fn(Message) -> Result<()>,
}

/// One sweep's entry in the file.
#[derive(Serialize, Deserialize)]
struct SavedProgress {
    key: String,
    /// The digest of each file that the target has used, even one that it opened late.
    #[serde(default)]
    files: FileDigests,
    #[serde(flatten)]
    report: SweepReport,
}

impl SavedProgress {
    /// Whether the target's code and files are unchanged since this was saved. `files` are the digests that this run
    /// has already taken.
    fn is_current(&self, identity: &CodeIdentity, files: &FileDigests) -> bool {
        let is_unchanged = |(path, digest): (&String, &Option<String>)| {
            digest.is_some() && *digest == files.get(path).cloned().unwrap_or_else(|| file_digest(path))
        };
        identity.matches(&self.report) && self.files.iter().all(is_unchanged)
    }
}

fn read_progress(path: &Path) -> Result<Vec<SavedProgress>> {
    let document: Result<Document<SavedProgress>> = read_text(path, MAX_FILE_BYTES)?.parse();
    Ok(document.map_err(|cause| cause.about(path.display()))?.results)
}

/// Refuses a file that holds anything but progress, since a sweep would replace it and then remove it.
pub fn check_resume_file(path: &Path) -> Result<()> {
    let cause = match path.exists().then(|| read_progress(path)) {
        Some(Err(cause)) => cause,
        Some(Ok(saved)) if saved.is_empty() => Error::input(format!("{} holds no progress", path.display())),
        _ => return Ok(()),
    };
    Err(cause.reworded(|cause| message!("<resume> takes a new file, or one that it wrote; {}", cause)))
}

/// Runs the job's shard, and gives its report as a part. With a resume file, it continues from the progress saved
/// there.
pub fn run_part(job: &Job, ranges: &[String], file: Option<ResumeFile>, watch: &dyn Watch) -> Result<SweepReport> {
    let fingerprint = fingerprint(job, watch)?;
    // The code's digests are taken after the fingerprint's calls, which may load more code, but before the sweep,
    // during which someone may edit it.
    let identity = CodeIdentity::of(job.subject);
    let runner = PartRunner { ranges, identity: &identity, fingerprint, watch };
    let report = match file.filter(|_| !job.share.is_probing()) {
        Some(file) if identity.is_complete => resume(job, &runner, &file)?,
        Some(file) => {
            let name = &job.subject.name;
            (file.note)(message!(
                "{}: a change to its code could go unseen, so <resume> keeps none of its progress",
                name
            ))?;
            runner.run(job)?
        }
        None => runner.run(job)?,
    };
    Ok(if job.share.shard.count == 1 { without_identity(report) } else { report })
}

/// The digests of the data files that the target has read, such as tables of coefficients.
fn data_files(job: &Job, progress_file: &Path) -> impl Iterator<Item = (String, Option<String>)> {
    let is_data = move |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.len() > 0) && resolved(path) != resolved(progress_file)
    };
    let paths = job.subject.data_files().into_iter().filter(is_data);
    paths.filter_map(|path| Some((path.display().to_string(), Some(file_digest(&path)?))))
}

/// Finds this sweep's entry in the file, and goes on from it if the code has not changed.
fn resume(job: &Job, runner: &PartRunner, &ResumeFile { path, label, note }: &ResumeFile) -> Result<SweepReport> {
    let name = &job.subject.name;
    let mut files = runner.identity.files.clone();
    files.extend(data_files(job, path));
    let key = format!("{label} {name} {} {}", job.subject.function.name(), job.subject.signature.result);
    let mut entries = if path.exists() { read_progress(path)? } else { Vec::new() };
    let saved = entries.iter().position(|saved| saved.key == key).map(|index| entries.remove(index));
    let so_far = match saved {
        Some(saved) if saved.is_current(runner.identity, &files) => {
            note(message!("{}: going on after {} inputs, from {}", name, saved.report.inputs, path.display()))?;
            files.extend(saved.files);
            Some(saved.report)
        }
        Some(_) => {
            note(message!("{}: its code is not what {} records, so it starts again", name, path.display()))?;
            None
        }
        None => None,
    };
    ProgressWriter { path, key, files, entries }.run_legs(job.clone(), runner, so_far)
}

/// Keeps one sweep's entry in the file up to date.
struct ProgressWriter<'a> {
    path: &'a Path,
    key: String,
    files: FileDigests,
    /// The entries of other sweeps, which are written back as they are.
    entries: Vec<SavedProgress>,
}

impl ProgressWriter<'_> {
    /// Runs ever longer legs, and saves the report after each.
    fn run_legs(mut self, mut job: Job, runner: &PartRunner, mut so_far: Option<SweepReport>) -> Result<SweepReport> {
        let path = self.path;
        let stale = |cause: Error| {
            cause.reworded(|cause| {
                message!("{} is from another sweep: {}; delete it to start afresh", path.display(), cause)
            })
        };
        job.share.leg = Some(FIRST_LEG);
        loop {
            let next = so_far.as_ref().map_or(Ok(Some(0)), |report| next_turn(&job, report)).map_err(stale)?;
            let seconds = so_far.as_ref().map_or(0.0, |report| report.run.seconds.clamp(0.0, 1e9));
            // A leg past the last turn does nothing, but shows whether the settings are still the same.
            job.share.done = WorkDone { turns: next.unwrap_or(ALL_TURNS), time: Duration::from_secs_f64(seconds) };
            // The file is opened first, so that a path that cannot be written wastes no work.
            let write = atomic(path)?;
            let leg = runner.run(&job)?;
            let report = match so_far {
                Some(report) if next.is_none() => {
                    return check_same_sweep(&report, &leg).map(|()| report).map_err(stale);
                }
                Some(report) => join_parts(report, leg).map_err(stale)?,
                None => leg,
            };
            if report.interrupted {
                return Ok(report);
            }
            add_code_files(job.subject, &mut self.files);
            self.entries.push(SavedProgress { key: self.key.clone(), files: self.files.clone(), report });
            let mut document = Document::new(self.entries.iter().collect());
            document.kind = Some(Kind::Sweep);
            write(document.to_string().as_bytes())?;
            so_far = self.entries.pop().map(|saved| saved.report);
            job.share.leg = job.share.leg.map(|leg| (2 * leg).min(LONGEST_LEG));
        }
    }
}

/// The first of the job's shard's turns that `report` does not cover. None if it covers them all.
fn next_turn(job: &Job, report: &SweepReport) -> Result<Option<u64>> {
    let turns = report.part.as_ref().and_then(SweepPart::progress).filter(|turns| turns.shard == job.share.shard);
    Ok(turns.ok_or_else(|| Error::input("it has other shards"))?.to)
}
