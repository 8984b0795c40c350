//! The rules of `lock` and `check`, on a function whose errors are made up.

mod fake;

use crate::files::with_suite_keys;
use crate::published::{LockedEntry, Method, Search};
use crate::*;
use fake::{FakeFunction, Transcript};
use lastbit_error::{Error, ErrorKind, Spelling, message};
use lastbit_schema::{DriftCause, Status};
use tempfile::TempDir;

/// A folder for a lock, and one entry named `f`.
struct Project {
    folder: TempDir,
    entry: [PytestEntry; 1],
}

impl Project {
    fn new() -> Project {
        let entry = [PytestEntry { name: "f".into(), target: "f".into(), ..PytestEntry::default() }];
        Project { folder: TempDir::new().unwrap(), entry }.with("budget", "1000")
    }

    /// Locked at an error of 3 ULP, which gives a limit of 3.5.
    fn locked() -> Project {
        let project = Project::new();
        project.lock(&FakeFunction::new(|_| 3.0), &LockOptions::default());
        project
    }

    fn with(mut self, key: &str, value: &str) -> Project {
        self.entry[0].options.insert(key.into(), vec![value.into()]);
        self
    }

    fn files(&self) -> SuiteFiles<'_> {
        SuiteFiles { folder: self.folder.path(), pytest: Some(&self.entry) }
    }

    fn published(&self) -> Option<LockedEntry> {
        self.files().lock().unwrap().entries.remove("f")
    }

    fn lock(&self, function: &FakeFunction, options: &LockOptions) -> Transcript {
        let mut transcript = Transcript::default();
        lock(self.files(), options, function, &mut transcript).unwrap();
        transcript
    }

    fn check(&self, function: &FakeFunction) -> Transcript {
        let mut transcript = Transcript::default();
        check(self.files(), &CheckOptions::default(), function, &mut transcript).unwrap();
        transcript
    }
}

fn statuses(transcript: &Transcript) -> Vec<Status> {
    transcript.reports.iter().map(|report| report.status).collect()
}

#[test]
fn lock_runs_five_searches_and_then_confirms_the_limit_that_it_chose() {
    let project = Project::new();
    let function = FakeFunction::new(|search| if search == 3 { 3.0 } else { 2.9 });
    project.lock(&function, &LockOptions::default());
    let expected = [
        (Effort::Search(1000), 0),
        (Effort::Quick, 0),
        (Effort::Search(2000), 2_000_000),
        (Effort::Search(4000), 3_000_000),
        (Effort::Search(8000), 4_000_000),
        (Effort::Search(1000), 0),
    ];
    assert_eq!(*function.sweeps.borrow(), expected);
    let published = project.published().unwrap();
    assert_eq!((published.promise.limit.as_str(), published.headroom.as_deref()), ("3.5", Some("20%")));
    let text = project.files().lock().unwrap().text();
    for line in ["all; the worst of 5 searches", "all; search 2 of 1000 with seed 0 and limit 3.5", "inputs = 500"] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn lock_tries_every_input_if_the_searches_would_cost_as_much() {
    let project = Project::new().with("range", "1..1.00000000001");
    project.lock(&FakeFunction::new(|_| 3.0), &LockOptions::default());
    let published = project.published().unwrap();
    assert!(published.measured[0].exhaustive && published.promise.limit == "3" && published.headroom.is_none());
}

#[test]
fn nothing_is_published_for_a_climbing_error_or_a_special_mismatch() {
    let climbing = FakeFunction::new(|search| f64::from(2 << search));
    let special = FakeFunction { special: 1, ..FakeFunction::new(|_| 1.0) };
    for (function, status) in [(climbing, Status::Incomplete), (special, Status::Broken)] {
        let project = Project::new();
        assert_eq!(statuses(&project.lock(&function, &LockOptions::default())), [status]);
        assert!(project.published().is_none());
    }
}

#[test]
fn check_says_how_a_function_has_moved() {
    let changed = |max_ulp| FakeFunction { fingerprint: "second", ..FakeFunction::new(max_ulp) };
    let results_changed = Some(DriftCause::ResultsChanged);
    for (function, status, cause) in [
        (FakeFunction::new(|_| 3.0), Status::Holds, None),
        (changed(|_| 3.0), Status::Drifted, results_changed),
        (changed(|_| 2.0), Status::Improved, results_changed),
        (FakeFunction::new(|_| 3.2), Status::Drifted, results_changed),
        (FakeFunction::new(|_| 3.6), Status::Broken, results_changed),
    ] {
        let transcript = Project::locked().check(&function);
        assert_eq!((transcript.reports[0].status, transcript.reports[0].cause), (status, cause));
        assert_eq!(transcript.text.contains("PASS"), status != Status::Broken);
    }
    // A longer search may find a worse input in the same code.
    let transcript = Project::locked().with("budget", "5000").check(&FakeFunction::new(|_| 3.2));
    assert_eq!(transcript.reports[0].cause, Some(DriftCause::NewInput));
}

#[test]
fn a_stored_witness_fails_a_check_whose_search_passes() {
    let transcript = Project::locked().check(&FakeFunction { witness_ulp: 9.0, ..FakeFunction::new(|_| 3.0) });
    // The witness has the result that was stored, so the lock's own maximum is wrong too.
    assert_eq!(statuses(&transcript), [Status::Stale, Status::Broken]);
    assert_eq!(transcript.reports[1].reproduce.as_deref(), Some("sweep x=0x3ff0000000000000..0x3ff0000000000000"));
    assert_eq!(transcript.text.trim(), "FAIL");
}

#[test]
fn a_looser_limit_needs_a_recorded_raise() {
    let project = Project::locked().with("limit", "9");
    let worse = FakeFunction::new(|_| 8.0);
    // The lock's limit is the one that is checked.
    assert_eq!(statuses(&project.check(&worse)), [Status::Raised, Status::Broken]);
    let refused = project.lock(&worse, &LockOptions::default());
    assert_eq!(refused.reports[0].notes, ["the limit goes from 3.5 to 9.", "Undo that, or run: Raise(Some(\"f\"))"]);

    let before = project.files().lock().unwrap();
    project.lock(&worse, &LockOptions { raise: &["f".into()], reason: "faster", ..LockOptions::default() });
    let mut after = project.files().lock().unwrap();
    assert_eq!(after.raised_since(&before)[0].reason.as_deref(), Some("faster"));
    after.entries.get_mut("f").unwrap().promise.limit = "10".into();
    assert_eq!(after.raised_since(&before)[0].reason, None);
}

#[test]
fn an_entry_that_cannot_run_keeps_its_kind_of_error_and_is_no_pass() {
    let transcript = Project::locked().check(&FakeFunction { fails_to_build: true, ..FakeFunction::new(|_| 3.0) });
    assert!(transcript.errors[0].kind() == ErrorKind::Build && transcript.text.is_empty());
    assert_eq!(transcript.errors[0].message().spelled(Spelling::Python), "add format=\"f64\"");

    let of_toml = with_suite_keys(&Entry::default(), Error::build(message!("add <format f64>")));
    assert_eq!(of_toml.kind(), ErrorKind::Build);
    assert_eq!(of_toml.message().spelled(Spelling::Command), "add `format = \"f64\"`");
}

#[test]
fn another_releases_method_is_kept_and_equals_none_of_ours() {
    let stored = "all; a search of 1000 with seed 0 by lastbit 0.1.0";
    let theirs = Method::from(stored.to_owned());
    let ours = Method::over(&[]).searched(Search::Budgeted { budget: 1000, seed: 0, limit: None });
    assert!(theirs != ours && theirs.has_same_ranges(&ours));
    assert_eq!(String::from(theirs), stored);
}
