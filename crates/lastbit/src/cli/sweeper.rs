//! What a worker does for `sweep`: it runs the target, the screen and MPFR together.

use super::args::SweepArgs;
use super::board::{Board, MAX_THREADS};
use super::resume;
use super::retried::Retried;
use super::worker::{Message, Order, send};
use crate::judging::{Judging, case};
use crate::sweep::all_cores;
use lastbit_float::simd::Level;
use lastbit_schema::{AgainstReport, Criteria, SweepReport};
use lastbit_sweep::{Against, Inputs, Job, Share};
use lastbit_targets::device::Backend;
use lastbit_targets::{Request, Subject, named, open};

/// The back end of a target such as `opencl:all`.
pub(super) fn surveyed(target: &str) -> Option<Backend> {
    Backend::of(target)
        .filter(|(_, file, what)| file.is_none() && what.eq_ignore_ascii_case("all"))
        .map(|(backend, ..)| backend)
}

pub(super) fn request(options: &SweepArgs, judging: &Judging, target: &str) -> Request {
    let mut request = Request {
        function: options.function.clone(),
        format: options.format,
        from: options.from,
        abi: options.abi,
        call: options.call.clone(),
        half: options.half,
        cflags: options.cflags.join(" "),
        rounding: judging.given.mode.rounding,
        device: options.device.clone(),
    };
    judging.math.inspect(|&math| request.relax(target, math));
    request
}

pub(super) fn work(options: &SweepArgs, order: &Order, board: &Board) -> Result<(), String> {
    let (mut target, level) = (&options.targets[order.task.target], Level::chosen()?);
    let takes_device = |target: &String| Backend::of(target).is_some() || target.starts_with("py:");
    if options.device.is_some() && !options.targets.iter().chain(&options.against).any(takes_device) {
        return Err("it runs on no device; drop --device, or name a device's function, as in cuda:exp".into());
    }
    let survey = surveyed(target);
    let own_spec = survey.map(|backend| backend.specification(options.device.as_deref())).transpose()?;
    let mut judging = options.rule.judging(own_spec)?;
    let mut request = request(options, &judging, target);
    match (survey, &order.task.row) {
        (Some(_), _) if options.function.is_some() || options.call.is_some() || options.against.is_some() => {
            return Err("a survey sweeps every built-in as it is; drop --fn, --call and --against".into());
        }
        (Some(backend), None) => {
            let rows = backend.survey(options.device.as_deref(), options.format)?;
            return send(
                &order.folder,
                &Message::Rows(rows.into_iter().map(|(name, format)| (name, format.name().into())).collect()),
            );
        }
        (_, Some((name, format))) => (target, request.format) = (name, Some(format.parse()?)),
        (None, None) => {}
    }
    let Opened { mut subjects, stocks, knows_function } = match &options.against {
        Some(_) if judging.given.allow.ftz || judging.given.allow.non_finite => {
            return Err(
                "--allow ftz, --allow non-finite and --math need the exact value, so they cannot go with --against"
                    .into(),
            );
        }
        Some(stock) => open_both(target, stock, request.clone())?,
        None => Opened { subjects: open(target, &request)?, stocks: Vec::new(), knows_function: true },
    };
    // The sign of a sum of zero depends on the rounding, which a specification may read off the symbol.
    let rounding = judging.rounding(lastbit_targets::published_name(target));
    for subject in subjects.iter_mut().filter(|_| rounding != request.rounding) {
        subject.function = lastbit_oracle::Function::new(subject.function.name(), subject.signature.result, rounding)?;
    }
    for (output, subject) in subjects.iter().enumerate() {
        judging.given.mode.rounding = options.rule.rounding.or(subject.target.rounding()).unwrap_or_default();
        let rule = judging.rule(case(subject, &request.cflags), survey.is_some())?;
        let mut job = Job {
            subject,
            inputs: &Inputs::new(&subject.function, &subject.signature, &options.ranges)?,
            rule: &rule,
            budget: options.budget,
            quick: options.quick,
            share: Share { shard: options.shard.unwrap_or([0, 1]), ..Share::default() },
            seed: options.seed,
            threads: options.threads.map_or_else(all_cores, usize::from).min(MAX_THREADS),
            screen: options.screen,
            level,
        };
        let fatal = order.task.fatal_calls.iter().find(|call| call.output == output);
        job.share.fatal_call = fatal.map(|call| (call.number, call.fate.clone()));
        match &order.task.probe {
            Some((probed, blocks)) if *probed == output => job.share.suspects = blocks.clone(),
            Some(_) => continue,
            None => send(
                &order.folder,
                &Message::Began(Criteria::new(&subject.function, &subject.signature, &rule).into()),
            )?,
        }
        let message = match stocks.get(output) {
            Some(stock) => {
                let against = Against { stock, steps: options.steps, knows_function };
                let comparison = lastbit_sweep::compare(&job, &against, board)?;
                Message::Against(AgainstReport::new(&job, &against, &options.ranges, &comparison).into())
            }
            None if let Some(stored) = &order.task.retry => Message::Retried(Retried::new(&job, stored, board)?.into()),
            None if options.shard.is_some() || options.resume.is_some() => {
                let report =
                    resume::sweep(&mut job, &options.ranges, options.resume.as_deref(), &order.task.label, board)?;
                Message::Report(if options.shard.is_some() { report } else { report.conclude() }.into())
            }
            None => Message::Report(SweepReport::new(&job, &options.ranges, &lastbit_sweep::run(&job, board)?).into()),
        };
        send(&order.folder, &message)?;
    }
    Ok(())
}

/// A target's outputs, each with the stock's that it is held against, if there is one.
struct Opened {
    subjects: Vec<Subject<'static>>,
    stocks: Vec<Subject<'static>>,
    knows_function: bool,
}

/// Either name may say what both compute. The calling options hold for the stock too, unless its name settles them.
fn open_both(target: &str, stock: &str, request: Request) -> Result<Opened, String> {
    let (own, other) = (named(target), named(stock));
    let format = request.format.or(own.iter().chain(&other).find_map(|named| named.format));
    let functions: Vec<String> = match (&request.function, &own, &other) {
        (Some(function), ..) => vec![function.clone()],
        (_, Some(own), Some(other)) => {
            own.functions.iter().filter(|name| other.functions.contains(name)).map(|&name| name.into()).collect()
        }
        _ => own.iter().chain(&other).flat_map(|named| &named.functions).map(|&name| name.into()).collect(),
    };
    if functions.is_empty() && own.is_some() {
        return Err(format!(
            "by their names it and {stock} compute different functions; add --fn to compare them anyway"
        ));
    }
    let mut opened = Opened { subjects: Vec::new(), stocks: Vec::new(), knows_function: !functions.is_empty() };
    // Unnamed, they are taken to have one argument.
    for function in if functions.is_empty() { vec!["x".into()] } else { functions } {
        let request = Request { function: Some(function), format, ..request.clone() };
        opened.subjects.extend(open(target, &request)?);
        let abi = request.abi.filter(|_| other.as_ref().is_none_or(|named| !named.is_standard));
        opened.stocks.extend(
            open(stock, &Request { abi, call: None, ..request })
                .map_err(|cause| format!("against {stock}: {cause}"))?,
        );
    }
    Ok(opened)
}
