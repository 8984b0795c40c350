//! Running one variant of an entry, as the command that a user could type.

use crate::cli::args::{Cli, Command};
use crate::cli::retried::Retried;
use crate::cli::supervise::Supervisor;
use crate::cli::words::quoted;
use crate::cli::worker::{Message, Task};
use crate::cli::{Output, kernel, sweep};
use clap::Parser;
use lastbit_float::Type;
use lastbit_schema::{Baseline, CheckReport, Checked, Status, SweepReport, Verdict, Witness, cpu};
use lastbit_suite::{Entry, Locked, Measurement, Stored, Variant};
use lastbit_sweep::Budget;
use std::collections::BTreeMap;
use std::ffi::OsString;

/// Keeps the seeds of `lock`'s searches from those that a user would choose.
const SEED_STRIDE: u64 = 1_000_000;
/// Goes up whenever a search with the same seed and budget comes to try other inputs.
const SEARCH_VERSION: u32 = 2;

/// The command for an entry, with only some of its options.
fn arguments(entry: &Entry, options: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let options = options.into_iter().filter_map(|(key, value)| match (key.as_str(), value.as_str()) {
        ("saturate" | "aligned" | "zeroed-output", "false") => None,
        ("saturate" | "quick" | "aligned" | "zeroed-output", "true") => Some(format!("--{key}")),
        _ => Some(format!("--{key}={value}")),
    });
    let plain = |word: &String| if word.starts_with('-') { format!("./{word}") } else { word.clone() };
    let head = match &entry.recipe {
        Some(recipe) => vec!["replay".into(), plain(recipe), format!("--against={}", entry.target)],
        None => vec!["sweep".into(), plain(&entry.target)],
    };
    head.into_iter().chain(options).collect()
}

fn parse(arguments: &[String]) -> Result<Command, String> {
    let parsed = Cli::try_parse_from(["lastbit"].into_iter().chain(arguments.iter().map(String::as_str)));
    parsed
        .map(|cli| cli.command)
        .map_err(|error| error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into())
}

/// Finds the first of an entry's lines that its command would refuse.
pub(super) fn validate(entry: &Entry) -> Result<(), String> {
    let pairs = |count: usize| entry.settings[..count].iter().map(|own| (own.key.clone(), own.value.clone()));
    let refusal = |count: usize| match parse(&arguments(entry, pairs(count))) {
        Ok(Command::Sweep(sweep)) if matches!(sweep.budget, Some(Budget::Time(_))) => {
            Some("a budget here is a count of inputs, such as 1e8, so that a check is never flaky".into())
        }
        other => other.err(),
    };
    let Some(last) = refusal(entry.settings.len()) else { return Ok(()) };
    let first = (1..=entry.settings.len())
        .find_map(|count| Some(format!("line {}: {}", entry.settings[count - 1].line, refusal(count)?)));
    Err(first.unwrap_or(last))
}

/// How to run a function's sweep.
#[derive(Clone, Copy, Default)]
pub(super) struct Manner<'a> {
    /// In place of the entry's own.
    pub limit: Option<&'a str>,
    /// The inputs in a search.
    pub budget: Option<u64>,
    pub quick: bool,
    /// Which of `lock`'s searches it is. The first two are those of `check`, and each later one has a seed of its own.
    pub search: u64,
    /// Options that do not bear on the result of the whole.
    pub more: &'a [(String, String)],
}

pub(super) struct Trial<'a> {
    pub entry: &'a Entry,
    pub variant: &'a Variant,
    pub supervisor: &'a Supervisor<'a>,
}

impl<'a> Trial<'a> {
    pub fn all(entry: &'a Entry, supervisor: &'a Supervisor) -> impl Iterator<Item = Trial<'a>> {
        entry.variants.iter().map(move |variant| Trial { entry, variant, supervisor })
    }

    pub fn title(&self) -> String {
        [self.entry.name.clone(), self.variant.label()].join(" ").trim().into()
    }

    fn options(&self, manner: Manner) -> Vec<(String, String)> {
        let first_seed = self.entry.get("seed").and_then(|seed| seed.parse::<u64>().ok()).unwrap_or(0);
        let seed = (manner.search > 1).then(|| first_seed.wrapping_add(manner.search * SEED_STRIDE).to_string());
        let is_replaced = |key: &str| {
            key == "budget" || (key == "limit" && manner.limit.is_some()) || (key == "seed" && manner.search > 1)
        };
        let own = self
            .entry
            .settings
            .iter()
            .filter(|own| !is_replaced(&own.key))
            .map(|own| (own.key.clone(), own.value.clone()));
        let others = [
            ("seed", seed),
            ("cflags", self.variant.cflags.clone()),
            ("device", self.variant.device.clone()),
            ("limit", manner.limit.map(String::from)),
            ("budget", manner.budget.filter(|_| !manner.quick).map(|budget| budget.to_string())),
            // A count of inputs is to be searched with, even where all could be tried.
            ("quick", (manner.quick || manner.budget.is_some()).then(|| "true".into())),
        ];
        own.chain(others.into_iter().filter_map(|(key, value)| Some((key.into(), value?)))).collect()
    }

    fn command(&self, options: Vec<(String, String)>) -> String {
        let compiler = self.variant.cc.iter().map(|cc| format!("CC={0} CXX={0}", quoted(cc)));
        compiler
            .chain(["lastbit".into()])
            .chain(arguments(self.entry, options).iter().map(|word| quoted(word)))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn supervised<T>(&self, manner: Manner, body: impl FnOnce(&Supervisor) -> T) -> Result<T, String> {
        let words = arguments(self.entry, self.options(manner).into_iter().chain(manner.more.iter().cloned()));
        let timeout = match parse(&words)? {
            Command::Sweep(sweep) => sweep.timeout,
            Command::Replay(replay) => replay.kernel.timeout,
            _ => unreachable!("an entry is one of those"),
        };
        let settings = self.variant.cc.iter().flat_map(|cc| [("CC", cc.clone()), ("CXX", cc.clone())]).collect();
        Ok(body(&Supervisor {
            args: &words.iter().map(OsString::from).collect::<Vec<_>>(),
            timeout,
            settings,
            ..*self.supervisor
        }))
    }

    /// The one message that a sweep of one function gives.
    fn one(&self, manner: Manner, task: Task) -> Result<Message, String> {
        let number = if manner.search > 0 { format!(", search {}", manner.search + 1) } else { String::new() };
        let task = Task { label: self.title() + &number, ..task };
        let (mut messages, ending) = self.supervised(manner, |own| sweep::sweep(own, &task.label, &task, true))?;
        ending?;
        messages
            .pop()
            .filter(|last| messages.is_empty() && !matches!(last, Message::Rows(_)))
            .ok_or("an entry is one function; add `fn` to choose among its outputs".into())
    }

    /// Loads the function, and tries the lock's witnesses from every platform.
    pub fn retry(&self, locked: Option<&Locked>, limit: Option<&str>) -> Result<Retried, String> {
        let mut stored: Vec<Stored> = Vec::new();
        for witness in locked.iter().flat_map(|locked| &locked.measured).flat_map(|own| &own.witnesses) {
            stored.extend(
                (!stored.iter().any(|own| (&own.args, &own.vector) == (&witness.args, &witness.vector)))
                    .then(|| witness.clone()),
            );
        }
        match self.one(Manner { limit, ..Manner::default() }, Task { retry: Some(stored), ..Task::default() })? {
            Message::Retried(retried) => Ok(*retried),
            _ => Err("the worker gave no answer".into()),
        }
    }

    /// The command that tries one input alone, or else the whole sweep.
    pub fn reproduction(&self, manner: Manner, retried: &Retried, witness: Option<&Stored>) -> String {
        let range = |(argument, bits): (&lastbit_schema::Argument, &String)| {
            let value =
                argument.format.parse::<Type>().ok()?.value(u64::from_str_radix(bits.strip_prefix("0x")?, 16).ok()?);
            (!value.is_nan()).then(|| ("range".into(), format!("{}={bits}..{bits}", argument.name)))
        };
        let ranges: Option<Vec<_>> = witness
            .filter(|own| own.vector.is_empty())
            .and_then(|own| retried.criteria.arguments.iter().zip(&own.args).map(range).collect());
        let mut options =
            self.options(if ranges.is_some() { Manner { limit: manner.limit, ..Manner::default() } } else { manner });
        options.retain(|(key, _)| key != "range" || ranges.is_none());
        self.command(options.into_iter().chain(ranges.into_iter().flatten()).collect())
    }

    /// Sweeps the function, and holds it against the lock.
    pub fn sweep(
        &self,
        manner: Manner,
        retried: &Retried,
        locked: Option<&Locked>,
    ) -> Result<(CheckReport, Measurement), String> {
        let Message::Report(sweep) = self.one(manner, Task::default())? else {
            return Err("the worker gave no answer".into());
        };
        let measured = self.measurement(&sweep, manner, retried);
        let failed = retried.witnesses.iter().find(|own| own.fails).map(|own| own.now.clone());
        let reproduce =
            self.reproduction(manner, retried, sweep.culprit().and_then(stored).or(failed.clone()).as_ref());
        let notes = failed
            .iter()
            .map(|own| format!("A stored witness breaks the limit: {}.", String::from(own.clone())))
            .collect();
        let worst = sweep
            .worst
            .as_ref()
            .filter(|worst| worst.call.is_none())
            .map(|worst| std::array::from_fn(|place| worst.args.get(place).map_or(0, |bits| bits.get())));
        let was_tried =
            locked.and_then(|locked| Some(locked.promise.inputs().ok()?.contains(&worst?))).unwrap_or(false);
        let mut report =
            CheckReport::new(&self.entry.name, &self.variant.label(), Checked::Function(sweep), Status::Broken, notes);
        let likeness = |old: &&Measurement| {
            (
                old.variant == measured.variant,
                old.environment.iter().filter(|(name, value)| measured.environment.get(*name) == Some(value)).count(),
            )
        };
        report.baseline = locked.and_then(|locked| locked.measured.iter().max_by_key(likeness)).map(|old| {
            let has_same_ranges = old.method.split(';').next() == measured.method.split(';').next();
            let has_moved = |witness: &Stored| {
                retried.witnesses.iter().any(|own| {
                    (&own.now.args, &own.now.vector) == (&witness.args, &witness.vector) && own.now.got != witness.got
                })
            };
            let has_changed =
                old.witnesses.iter().any(has_moved) || (has_same_ranges && old.results != measured.results);
            // The very same search is the best guide to what has moved. One from other constants proves no change.
            let same = old.check_search.as_ref().filter(|search| {
                search.method == measured.method && (has_changed || search.constants == retried.constants)
            });
            Baseline {
                max_ulp: old.max_ulp,
                searched_max_ulp: same.map(|search| search.max_ulp),
                misrounded: same.map_or(old.misrounded, |search| search.misrounded),
                is_same_method: same.is_some() || old.method == measured.method,
                covers_inputs: old.exhaustive && was_tried,
                is_same_platform: old.environment == measured.environment,
                has_changed,
            }
        });
        let is_new = locked.is_some_and(|locked| locked.measured.iter().all(|old| old.variant != measured.variant));
        report.notes.extend(
            is_new.then(|| "The lock has no measurement with this compiler, these flags and this device.".into()),
        );
        report.witness_max_ulp = retried.worst().map_or(0.0, |own| own.ulp);
        (report.witness_fails, report.reproduce) = (failed.is_some(), Some(reproduce));
        report.classify();
        Ok((report, measured))
    }

    fn measurement(&self, sweep: &SweepReport, manner: Manner, retried: &Retried) -> Measurement {
        // No search forgets a worse input that an earlier one found.
        let kept = retried.worst().filter(|own| own.ulp > sweep.max_ulp);
        let found = [&sweep.worst, &sweep.worst_abs, &sweep.worst_rel]
            .into_iter()
            .chain(sweep.clauses.iter().map(|clause| &clause.worst));
        let mut witnesses: Vec<Stored> = Vec::new();
        for witness in kept.map(|own| own.now.clone()).into_iter().chain(found.flatten().filter_map(stored)) {
            witnesses.extend((!witnesses.contains(&witness)).then_some(witness));
        }
        let search = match manner.budget {
            _ if manner.quick => "; quick".into(),
            Some(budget) => {
                // A search steers by its limit.
                let limit = sweep.criteria.limit.as_deref().unwrap_or("none");
                format!("; search {SEARCH_VERSION} of {budget} with seed {} and limit {limit}", sweep.run.seed)
            }
            None => String::new(),
        };
        Measurement {
            variant: self.variant.label(),
            max_ulp: kept.map_or(sweep.max_ulp, |own| own.ulp),
            exhaustive: is_proof(sweep),
            inputs: sweep.inputs,
            misrounded: sweep.misrounded,
            method: if sweep.ranges.is_empty() { "all".into() } else { sweep.ranges.join(", ") } + &search,
            results: retried.fingerprint.clone(),
            witnesses,
            environment: environment(sweep.origin.clone()),
            check_search: None,
        }
    }

    /// Checks that a kernel follows its recipe at each shape.
    pub fn follow(&self, output: &mut Output<CheckReport>) -> Result<Option<CheckReport>, String> {
        let (mut reports, errors) = (Vec::new(), output.document.errors.len());
        let take = |message: Message, _: &mut _| {
            reports.extend(if let Message::Recipe(report) = message { Some(report) } else { None })
        };
        self.supervised(Manner::default(), |own| kernel::supervised_run(&self.title(), own, output, take))?;
        let mismatches: Vec<String> =
            reports.iter().filter_map(|own| Some(format!("at {}, {}.", own.shape, own.mismatch.as_ref()?))).collect();
        let (verdict, notes) = if mismatches.is_empty() {
            (Verdict::Pass, vec![format!("the bits of its recipe at {} shape(s)", reports.len())])
        } else {
            (Verdict::Fail, mismatches)
        };
        let mut report = CheckReport::new(
            &self.entry.name,
            &self.variant.label(),
            Checked::Kernel { verdict },
            Status::Broken,
            notes,
        );
        report.reproduce = Some(self.command(self.options(Manner::default())));
        Ok((output.document.errors.len() == errors).then_some(report))
    }
}

/// Whether it leaves nothing untried. Where results depend on the call, only one way of calling has met every input.
pub(super) fn is_proof(sweep: &SweepReport) -> bool {
    sweep.exhaustive && sweep.calls.as_ref().is_none_or(|calls| !calls.varies)
}

/// A ragged or mixed call cannot be tried again from its inputs alone; every sweep makes those calls anyway.
fn stored(witness: &Witness) -> Option<Stored> {
    let words = |bits: &Vec<lastbit_schema::Bits>| bits.iter().map(ToString::to_string).collect();
    Some(Stored {
        args: words(&witness.args),
        got: witness.got.filter(|_| witness.call.is_none())?.to_string(),
        vector: witness.vector.iter().map(words).collect(),
    })
}

/// A library goes by its file's name, so that the lock is the same in every checkout.
fn environment(mut origin: BTreeMap<String, String>) -> BTreeMap<String, String> {
    origin.retain(|name, _| !crate::cli::resume::IDENTITY.contains(&name.as_str()));
    origin.entry("library".into()).and_modify(|path| *path = path.rsplit('/').next().unwrap_or_default().into());
    origin.extend([
        ("cpu".into(), cpu()),
        ("platform".into(), format!("{} {}", std::env::consts::ARCH, std::env::consts::OS)),
    ]);
    origin
}
