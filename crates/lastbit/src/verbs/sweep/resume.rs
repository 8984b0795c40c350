//! Sweeping in parts: one shard of several, or in legs that a file keeps.

use crate::verbs::load;
use crate::worker::Worker;
use lastbit_error::{Error, Result, message};
use lastbit_schema::{Document, Kind, SweepReport};
use lastbit_sweep::{Job, fingerprint, run};
use lastbit_system::files::{atomic, resolved};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const FIRST_LEG: Duration = Duration::from_millis(250);
const LONGEST_LEG: Duration = Duration::from_secs(30);

/// The entries in a part's origin that tell its code from other code. They are of no use once it is whole.
pub(in crate::verbs) const IDENTITY: [&str; 2] = ["code", "dependencies"];

/// None for a file that cannot be read.
type Digests = BTreeMap<String, Option<String>>;

/// A sweep so far. One file may hold those of several targets, or of a whole suite.
#[derive(Serialize, Deserialize)]
struct Saved {
    key: String,
    /// The digest of each file of code that it has used, even one that the target opened late.
    #[serde(default)]
    files: Digests,
    #[serde(flatten)]
    report: SweepReport,
}

fn digest_of(path: impl AsRef<Path>) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| lastbit_system::digest(&bytes))
}

/// Adds the files that the target has come to use. False if it may have code that neither they nor its own digest show.
fn note_files(job: &Job, digests: &mut Digests) -> bool {
    let files = job.subject.code_files();
    for path in &files.paths {
        digests.entry(path.display().to_string()).or_insert_with(|| digest_of(path));
    }
    !files.is_partial && digests.values().all(Option::is_some)
}

/// For a part that will be merged with no other.
pub(in crate::verbs) fn without_identity(mut report: SweepReport) -> SweepReport {
    report.origin.retain(|name, _| !IDENTITY.contains(&name.as_str()));
    report
}

/// Refuses a file that holds anything but progress, since it would be replaced and then removed.
pub(crate) fn check_resume_file(path: &Path) -> Result<()> {
    let cause = match path.exists().then(|| read_progress(path)) {
        Some(Err(cause)) => cause,
        Some(Ok(saved)) if saved.is_empty() => Error::input(format!("{} holds no progress", path.display())),
        _ => return Ok(()),
    };
    Err(cause.reworded(|cause| message!("<resume> takes a new file, or one that it wrote; {}", cause)))
}

fn read_progress(path: &Path) -> Result<Vec<Saved>> {
    let document: Result<Document<Saved>> = load::result_text(path)?.parse();
    Ok(document.map_err(|cause| cause.about(path.display()))?.results)
}

/// Runs the job's shard. With a file, it starts where that left off, and adds to it as it goes.
pub(super) fn sweep(
    job: &mut Job,
    ranges: &[String],
    file: Option<&Path>,
    label: &str,
    worker: &Worker,
) -> Result<SweepReport> {
    // The code is read before the long work, in which it may be edited, but after some calls, in which it may load more.
    let (fingerprint, code, mut files) = (fingerprint(job, worker.watch)?, job.subject.target.code(), Digests::new());
    let is_seen_whole = note_files(job, &mut files) && !code.is_empty();
    // The same files may be in other places on another machine.
    let mut contents: Vec<&str> = files.values().map(|digest| digest.as_deref().unwrap_or("unread")).collect();
    contents.sort_unstable();
    let identity = [(IDENTITY[0], code), (IDENTITY[1], lastbit_system::digest(contents.concat().as_bytes()))];
    let leg = |job: &Job| {
        let outcome = run(job, worker.watch)?;
        let mut part = SweepReport::new(job, ranges, &outcome).into_part(job, &outcome, fingerprint);
        part.origin.extend(identity.clone().map(|(name, digest)| (name.to_owned(), digest)));
        Ok::<_, Error>(part)
    };
    let name = job.subject.name.clone();
    let report = match file.filter(|_| job.share.suspects.is_empty()) {
        Some(path) if is_seen_whole => {
            let is_table = |table: &PathBuf| {
                table.metadata().is_ok_and(|file| file.len() > 0) && resolved(table) != resolved(path)
            };
            let tables = job.subject.data_files().into_iter().filter(is_table);
            files.extend(tables.filter_map(|table| Some((table.display().to_string(), Some(digest_of(&table)?)))));
            let key = format!("{label} {name} {} {}", job.subject.function.name(), job.subject.signature.result);
            let mut all: Vec<Saved> = if path.exists() { read_progress(path)? } else { Vec::new() };
            let saved = all.iter().position(|saved| saved.key == key).map(|place| all.remove(place));
            let is_same_code = |saved: &Saved| {
                let is_unchanged = |(path, digest): (&String, &Option<String>)| {
                    digest.is_some() && *digest == files.get(path).cloned().unwrap_or_else(|| digest_of(path))
                };
                identity.iter().all(|(name, digest)| saved.report.origin.get(*name) == Some(digest))
                    && saved.files.iter().all(is_unchanged)
            };
            let so_far = match saved {
                Some(saved) if is_same_code(&saved) => {
                    worker.note(format!(
                        "{name}: going on after {} inputs, from {}",
                        saved.report.inputs,
                        path.display()
                    ))?;
                    files.extend(saved.files);
                    Some(saved.report)
                }
                Some(_) => {
                    worker
                        .note(format!("{name}: its code is not what {} records, so it starts again", path.display()))?;
                    None
                }
                None => None,
            };
            Progress { path, key, files, others: all }.sweep(job, so_far, leg)?
        }
        Some(_) => {
            worker.note(message!(
                "{}: a change to its code could go unseen, so <resume> keeps none of its progress",
                name
            ))?;
            leg(job)?
        }
        None => leg(job)?,
    };
    Ok(if job.share.shard[1] == 1 { without_identity(report) } else { report })
}

/// One sweep's place in a file.
struct Progress<'a> {
    path: &'a Path,
    key: String,
    files: Digests,
    others: Vec<Saved>,
}

impl Progress<'_> {
    /// Runs ever longer legs, and saves each.
    fn sweep(
        mut self,
        job: &mut Job,
        mut so_far: Option<SweepReport>,
        leg: impl Fn(&Job) -> Result<SweepReport>,
    ) -> Result<SweepReport> {
        let path = self.path;
        let stale = |cause: Error| {
            cause.reworded(|cause| {
                message!("{} is from another sweep: {}; delete it to start afresh", path.display(), cause)
            })
        };
        job.share.leg = Some(FIRST_LEG);
        loop {
            let progress = so_far.as_ref().map(|report| {
                report.progress().filter(|(shard, _)| *shard == [job.share.shard[0] + 1, job.share.shard[1]])
            });
            let next = progress.map_or(Ok(Some(0)), |progress| {
                progress.map(|(_, next)| next).ok_or_else(|| stale(Error::input("it has other shards")))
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
            note_files(job, &mut self.files);
            self.others.push(Saved { key: self.key.clone(), files: self.files.clone(), report });
            let mut document = Document::new(self.others.iter().collect());
            document.kind = Some(Kind::Sweep);
            write(document.to_string().as_bytes())?;
            so_far = self.others.pop().map(|saved| saved.report);
            job.share.leg = job.share.leg.map(|leg| (2 * leg).min(LONGEST_LEG));
        }
    }
}
