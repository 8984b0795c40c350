//! Running a suite's entries, by building a request for each.

use crate::request::{Parsed, ReplayRequest, Request, Shard, Source, SweepRequest, from_options, quoted};
use crate::verbs::kernel::KernelRun;
use crate::verbs::load;
use crate::verbs::sweep::sweep_target;
use crate::worker::{Launch, Supervisor, SweepTask, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_kernel::ShapeGrid;
use lastbit_schema::{Report, SweepReport};
use lastbit_suite::{Effort, Entry, EntryVariant, Replayed, Retried, Runner, StoredWitness, SweepPlan, Variant};
use lastbit_sweep::Budget;
use std::path::Path;

/// The request options that an entry and its variant set. `cc` is not an option: it is passed in the environment.
fn options<'a>(
    EntryVariant { entry, variant }: EntryVariant<'a>,
) -> impl Iterator<Item = (&'a str, serde_json::Value)> {
    let settings = entry.settings.iter().map(|setting| (setting.key, Some(&setting.value)));
    let all = settings.chain([("cflags", variant.cflags.as_ref()), ("device", variant.device.as_ref())]);
    all.filter_map(|(key, value)| Some((key, value?.as_str().into())))
}

fn sweep_request(function: EntryVariant) -> Result<SweepRequest> {
    Ok(SweepRequest { targets: vec![function.entry.target.clone()], ..from_options(options(function))? })
}

fn recipe_file<T>(kernel: &Entry) -> Source<T> {
    Source::File(kernel.recipe.clone().unwrap_or_default().into())
}

fn replay_request(kernel: EntryVariant) -> Result<ReplayRequest> {
    let against = Some(kernel.entry.target.clone());
    Ok(ReplayRequest { recipe: recipe_file(kernel.entry), against, ..from_options(options(kernel))? })
}

/// A request as the command that a user could type, with the variant's compiler.
fn command(variant: &Variant, request: impl Into<Request>) -> String {
    let compiler = variant.cc.iter().map(|cc| format!("CC={0} CXX={0}", quoted(cc)));
    compiler.chain(request.into().command_line()).collect::<Vec<_>>().join(" ")
}

fn no_answer() -> Error {
    Error::internal("the worker gave no answer")
}

pub(super) struct RequestRunner<'a> {
    pub supervisor: &'a Supervisor<'a>,
    /// The part of each sweep to run.
    pub shard: Option<&'a Parsed<Shard>>,
    /// The file that keeps the sweeps' progress.
    pub resume: Option<&'a Path>,
}

impl RequestRunner<'_> {
    fn planned_request(&self, function: EntryVariant, plan: SweepPlan) -> Result<SweepRequest> {
        let mut request = sweep_request(function)?;
        request.seed = request.seed.wrapping_add(plan.seed_offset());
        if let Some(limit) = plan.limit {
            request.rule.limit = Some(limit.parse()?);
        }
        request.budget = match plan.effort {
            Effort::Search(inputs) => Some(inputs.to_string().parse()?),
            Effort::Exhaustive | Effort::Quick => None,
        };
        // `quick` is set for a budgeted search too: it forces a search, even where every input could be tried.
        request.quick = plan.effort != Effort::Exhaustive;
        if plan.may_shard_or_resume {
            request.shard = self.shard.cloned();
            request.resume = self.resume.map(Into::into);
        }
        Request::from(request.clone()).validate().map(|()| request)
    }

    /// The environment variables, `CC` and `CXX`, that give a worker the variant's compiler.
    fn compiler_environment(&self, variant: &Variant) -> Result<Vec<(&'static str, String)>> {
        if variant.cc.is_some() && !self.supervisor.is_isolating() {
            return Err(Error::usage("an entry with `cc` needs an isolated context"));
        }
        Ok(variant.cc.iter().flat_map(|cc| [("CC", cc.clone()), ("CXX", cc.clone())]).collect())
    }

    /// Has a worker sweep the function, or only call it on the witnesses in `retry` if given. Returns the worker's one
    /// answer; a target with several outputs, or a survey, is an error.
    fn ask_worker(
        &self,
        function: EntryVariant,
        plan: SweepPlan,
        retry: Option<Vec<StoredWitness>>,
    ) -> Result<WorkerMessage> {
        let request = self.planned_request(function, plan)?;
        // The label is shown as progress, and also keeps each search's state apart in the `--resume` file.
        let label = match plan.search {
            0 => function.title(),
            search => format!("{}, search {}", function.title(), search + 1),
        };
        let environment = self.compiler_environment(function.variant)?;
        let launch = Launch { timeout: request.timeout(), environment, progress: Some(label.clone()) };
        let task = SweepTask { request, target: function.entry.target.clone(), label, retry, ..SweepTask::default() };
        let mut messages = Vec::new();
        sweep_target(self.supervisor, task, &launch, &mut |message| messages.push(message))?;
        messages
            .pop()
            .filter(|last| messages.is_empty() && !matches!(last, WorkerMessage::Survey(_)))
            .ok_or_else(|| Error::usage(message!("an entry is one function; add <fn> to choose among its outputs")))
    }
}

impl Runner for RequestRunner<'_> {
    fn validate(&self, entry: &Entry) -> Result<()> {
        let plain = EntryVariant { entry, variant: &Variant::default() };
        if entry.recipe.is_some() {
            return Request::from(replay_request(plain)?).validate();
        }
        let request = sweep_request(plain)?;
        if matches!(request.budget.as_deref(), Some(Budget::Time(_))) {
            return Err(Error::usage(
                "a budget here is a count of inputs, such as 1e8, so that a check is never flaky",
            ));
        }
        Request::from(request).validate()
    }

    fn retry(&self, function: EntryVariant, limit: Option<&str>, witnesses: Vec<StoredWitness>) -> Result<Retried> {
        match self.ask_worker(function, SweepPlan { limit, ..SweepPlan::default() }, Some(witnesses))? {
            WorkerMessage::Retried(retried) => Ok(*retried),
            _ => Err(no_answer()),
        }
    }

    fn sweep(&self, function: EntryVariant, plan: SweepPlan) -> Result<SweepReport> {
        let WorkerMessage::Reports(mut reports) = self.ask_worker(function, plan, None)? else {
            return Err(no_answer());
        };
        match reports.pop() {
            Some(Report::Sweep(sweep)) => Ok(*sweep),
            _ => Err(no_answer()),
        }
    }

    fn sweep_command(&self, function: EntryVariant, plan: SweepPlan, ranges: Option<Vec<String>>) -> Result<String> {
        let mut request = self.planned_request(function, plan)?;
        request.ranges = ranges.unwrap_or(request.ranges);
        Ok(command(function.variant, request))
    }

    fn shapes(&self, kernel: &Entry) -> Result<Vec<String>> {
        let recipe = load::recipe(&recipe_file(kernel))?;
        let grid = kernel.get("shape").map(String::from).or(recipe.shape.map(|shape| shape.to_string()));
        let grid = grid.ok_or_else(|| Error::usage(message!("its recipe holds for any shape; add <shape>")))?;
        Ok(grid
            .parse::<ShapeGrid>()?
            .shapes(lastbit_targets::CallingConvention::Mnk)?
            .iter()
            .map(ToString::to_string)
            .collect())
    }

    fn replay(&self, kernel: EntryVariant) -> Result<Replayed> {
        let request = replay_request(kernel)?;
        let mut run = KernelRun::new(request.clone(), &request.kernel);
        run.launch.environment = self.compiler_environment(kernel.variant)?;
        let mut reports = Vec::new();
        run.supervise(self.supervisor, &mut |message| {
            let WorkerMessage::Reports(found) = message else { return };
            for report in found {
                if let Report::Recipe(report) = report {
                    reports.push(*report);
                }
            }
        })?;
        Ok(Replayed { reports, command: command(kernel.variant, request) })
    }

    fn is_cancelled(&self) -> bool {
        self.supervisor.context.is_cancelled()
    }
}
