//! Running one variant of an entry, as a request.

use crate::request::{Parsed, ReplayRequest, Request, Shard, SweepRequest, from_options, quoted};
use crate::verbs::kernel::KernelRun;
use crate::verbs::sweep::sweep_target;
use crate::worker::{Launch, Supervisor, SweepTask, WorkerMessage};
use lastbit_error::{Error, ErrorKind, Result, Spelling};
use lastbit_float::Type;
use lastbit_schema::{Baseline, CheckReport, Checked, Report, Status, SweepReport, Verdict, Witness, cpu};
use lastbit_suite::{Entry, Locked, Measurement, Retried, Stored, Variant};
use lastbit_sweep::Budget;
use std::collections::BTreeMap;
use std::path::Path;

/// Keeps the seeds of `lock`'s searches from those that a user would choose.
const SEED_STRIDE: u64 = 1_000_000;
/// Goes up whenever a search with the same seed and budget comes to try other inputs.
const SEARCH_VERSION: u32 = 2;

/// An entry's first `count` settings, then those of a variant.
fn options<'a>(
    entry: &'a Entry,
    count: usize,
    variant: &'a Variant,
) -> impl Iterator<Item = (&'a str, serde_json::Value)> {
    let settings = entry.settings[..count].iter().map(|setting| (setting.key.as_str(), Some(&setting.value)));
    let all = settings.chain([("cflags", variant.cflags.as_ref()), ("device", variant.device.as_ref())]);
    all.filter_map(|(key, value)| Some((key, value?.as_str().into())))
}

fn sweep_request(entry: &Entry, count: usize, variant: &Variant) -> Result<SweepRequest> {
    Ok(SweepRequest { targets: vec![entry.target.clone()], ..from_options(options(entry, count, variant))? })
}

fn replay_request(entry: &Entry, count: usize, variant: &Variant) -> Result<ReplayRequest> {
    let recipe = crate::request::Source::File(entry.recipe.clone().unwrap_or_default().into());
    Ok(ReplayRequest { recipe, against: Some(entry.target.clone()), ..from_options(options(entry, count, variant))? })
}

/// Finds the first of an entry's lines that its request would refuse.
pub(super) fn validate(entry: &Entry) -> Result<()> {
    let check = |count: usize| {
        if entry.recipe.is_some() {
            return Request::from(replay_request(entry, count, &Variant::default())?).validate();
        }
        let request = sweep_request(entry, count, &Variant::default())?;
        if matches!(request.budget.as_deref(), Some(Budget::Time(_))) {
            return Err(Error::input(
                "a budget here is a count of inputs, such as 1e8, so that a check is never flaky",
            ));
        }
        Request::from(request).validate()
    };
    let Err(last) = check(entry.settings.len()) else { return Ok(()) };
    let at_line = |count: usize| Some(check(count).err()?.about(format!("line {}", entry.settings[count - 1].line)));
    let first = (1..=entry.settings.len()).find_map(at_line).unwrap_or(last);
    Err(Error::new(ErrorKind::Input, first.message().spelled(Spelling::Suite)))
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
    /// These two do not bear on the result of the whole.
    pub shard: Option<&'a Parsed<Shard>>,
    pub resume: Option<&'a Path>,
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

    fn request(&self, manner: Manner) -> Result<SweepRequest> {
        let mut request = sweep_request(self.entry, self.entry.settings.len(), self.variant)?;
        if manner.search > 1 {
            request.seed = request.seed.wrapping_add(manner.search * SEED_STRIDE);
        }
        if let Some(limit) = manner.limit {
            request.rule.limit = Some(limit.parse()?);
        }
        request.budget = manner.budget.filter(|_| !manner.quick).map(|count| count.to_string().parse()).transpose()?;
        // A count of inputs is to be searched with, even where all could be tried.
        request.quick = manner.quick || manner.budget.is_some();
        (request.shard, request.resume) = (manner.shard.cloned(), manner.resume.map(Into::into));
        Request::from(request.clone()).validate().map(|()| request)
    }

    /// The request as a command that a user could type.
    fn command(&self, request: impl Into<Request>) -> String {
        let compiler = self.variant.cc.iter().map(|cc| format!("CC={0} CXX={0}", quoted(cc)));
        compiler.chain(request.into().command_line()).collect::<Vec<_>>().join(" ")
    }

    /// The variant's compiler, which a worker finds in its environment.
    fn environment(&self) -> Result<Vec<(&'static str, String)>> {
        if self.variant.cc.is_some() && !self.supervisor.is_isolating() {
            return Err(Error::usage("an entry with `cc` needs an isolated context"));
        }
        Ok(self.variant.cc.iter().flat_map(|cc| [("CC", cc.clone()), ("CXX", cc.clone())]).collect())
    }

    /// The one message that a sweep of one function gives.
    fn one(&self, manner: Manner, retry: Option<Vec<Stored>>) -> Result<WorkerMessage> {
        let number = if manner.search > 0 { format!(", search {}", manner.search + 1) } else { String::new() };
        let (request, label) = (self.request(manner)?, self.title() + &number);
        let launch =
            Launch { timeout: request.timeout(), environment: self.environment()?, progress: Some(label.clone()) };
        let task = SweepTask { request, target: self.entry.target.clone(), label, retry, ..SweepTask::default() };
        let mut messages = Vec::new();
        sweep_target(self.supervisor, task, &launch, &mut |message| messages.push(message))?;
        messages
            .pop()
            .filter(|last| messages.is_empty() && !matches!(last, WorkerMessage::Survey(_)))
            .ok_or_else(|| Error::usage("an entry is one function; add `fn` to choose among its outputs"))
    }

    /// Loads the function, and tries the lock's witnesses from every platform.
    pub fn retry(&self, locked: Option<&Locked>, limit: Option<&str>) -> Result<Retried> {
        let mut stored: Vec<Stored> = Vec::new();
        for witness in locked.iter().flat_map(|locked| &locked.measured).flat_map(|own| &own.witnesses) {
            stored.extend(
                (!stored.iter().any(|own| (&own.args, &own.vector) == (&witness.args, &witness.vector)))
                    .then(|| witness.clone()),
            );
        }
        match self.one(Manner { limit, ..Manner::default() }, Some(stored))? {
            WorkerMessage::Retried(retried) => Ok(*retried),
            _ => Err(Error::internal("the worker gave no answer")),
        }
    }

    /// The command that tries one input alone, or else the whole sweep.
    pub fn reproduction(&self, manner: Manner, retried: &Retried, witness: Option<&Stored>) -> Result<String> {
        let range = |(argument, bits): (&lastbit_schema::Argument, &String)| {
            let value =
                argument.format.parse::<Type>().ok()?.value(u64::from_str_radix(bits.strip_prefix("0x")?, 16).ok()?);
            (!value.is_nan()).then(|| format!("{}={bits}..{bits}", argument.name))
        };
        let ranges: Option<Vec<_>> = witness
            .filter(|own| own.vector.is_empty())
            .and_then(|own| retried.criteria.arguments.iter().zip(&own.args).map(range).collect());
        let whole = Manner { shard: None, resume: None, ..manner };
        let alone = Manner { limit: manner.limit, ..Manner::default() };
        let request = self.request(if ranges.is_some() { alone } else { whole })?;
        Ok(self.command(SweepRequest { ranges: ranges.unwrap_or(request.ranges.clone()), ..request }))
    }

    /// Sweeps the function, and holds it against the lock.
    pub fn sweep(
        &self,
        manner: Manner,
        retried: &Retried,
        locked: Option<&Locked>,
    ) -> Result<(CheckReport, Measurement)> {
        let report =
            if let WorkerMessage::Reports(mut reports) = self.one(manner, None)? { reports.pop() } else { None };
        let Some(Report::Sweep(sweep)) = report else {
            return Err(Error::internal("the worker gave no answer"));
        };
        let measured = self.measurement(&sweep, manner, retried);
        let failed = retried.witnesses.iter().find(|own| own.fails).map(|own| own.now.clone());
        let reproduce =
            self.reproduction(manner, retried, sweep.culprit().and_then(stored).or(failed.clone()).as_ref())?;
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
    pub fn follow(&self) -> Result<CheckReport> {
        let request = replay_request(self.entry, self.entry.settings.len(), self.variant)?;
        let (mut run, mut reports) = (KernelRun::new(request.clone(), &request.kernel), Vec::new());
        run.launch.environment = self.environment()?;
        run.supervise(self.supervisor, &mut |message| {
            let WorkerMessage::Reports(found) = message else { return };
            reports.extend(
                found
                    .into_iter()
                    .filter_map(|report| if let Report::Recipe(report) = report { Some(report) } else { None }),
            );
        })?;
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
        report.reproduce = Some(self.command(request));
        Ok(report)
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
    origin.retain(|name, _| !lastbit_sweep::IDENTITY.contains(&name.as_str()));
    origin.entry("library".into()).and_modify(|path| *path = path.rsplit('/').next().unwrap_or_default().into());
    origin.extend([
        ("cpu".into(), cpu()),
        ("platform".into(), format!("{} {}", std::env::consts::ARCH, std::env::consts::OS)),
    ]);
    origin
}
