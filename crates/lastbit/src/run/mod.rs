//! Running a request: checking it, handing it to its verb, and writing its page.

mod overwrites;

use crate::context::Context;
use crate::output::{COULD_NOT_RUN, Outcome, Output};
use crate::request::Request;
use crate::verbs;
use crate::worker::{self, Supervisor};
use lastbit_error::{Error, Result, message};
use lastbit_system::files::{self, Sink};
use lastbit_system::process::Cancellation;
use overwrites::RunFiles;
use std::path::Path;

#[cfg(feature = "cli")]
pub(crate) use overwrites::takes_standard_output;

/// Runs a request. It is an error if any part of it could not be run; a result that fails is not one.
///
/// ```
/// use lastbit::request::SweepRequest;
/// use lastbit::{Context, Report, Verdict};
///
/// let mut request = SweepRequest { targets: vec!["sqrtf".into()], ranges: vec!["1..4".into()], ..Default::default() };
/// request.rule.limit = Some("cr".parse()?);
/// let outcome = lastbit::run(&request.into(), &Context::in_process())?;
/// assert!(matches!(&outcome.document.results[..], [Report::Sweep(sqrt)] if sqrt.verdict == Verdict::Pass));
/// # Ok::<(), lastbit::Error>(())
/// ```
pub fn run(request: &Request, context: &Context) -> Result<Outcome> {
    let outcome = run_keeping_errors(request, context);
    match outcome.errors.first() {
        Some(error) => Err(error.clone()),
        None => Ok(outcome),
    }
}

/// Runs a request as the command does: the outcome has whatever could be run, beside the errors of the rest.
pub fn run_keeping_errors(request: &Request, context: &Context) -> Outcome {
    lastbit_targets::fenv::standard(|| {
        let mut output = Output::new(context, context.command.clone().or_else(|| request.command_line()));
        if let Err(error) = check(request, context) {
            output.failure(None, error);
            return output.outcome;
        }
        let supervisor = Supervisor::new(context, verbs::work);
        let result = Cancellation::scope(&context.cancelled, || verbs::run(request, &supervisor, &mut output));
        output.attempt(None, result);
        if let Some(path) = overwrites::junit_file(request) {
            output.attempt(None, output.write_junit(path));
        }
        if let Some(path) = &context.page {
            let written = output.outcome.page().and_then(|page| files::atomic(path)?(page.html().as_bytes()));
            output.attempt(None, written.map(|name| context.note(format!("Wrote {name}."))));
        }
        // Progress goes once its run is done, so that no result is ever replayed.
        if let Some(path) = overwrites::resume_file(request).filter(|_| output.status() != COULD_NOT_RUN) {
            _ = std::fs::remove_file(files::resolved(path));
        }
        output.outcome
    })
}

/// If this process was started as a worker of [`Context::isolated`], does that work and exits. Otherwise it returns.
pub fn serve_if_worker() {
    worker::serve_if_asked(verbs::work);
}

/// Everything that is refused before any work.
pub(crate) fn check(request: &Request, context: &Context) -> Result<()> {
    request.validate()?;
    context.page.iter().try_for_each(|path| check_page(request, path))?;
    RunFiles::of(request, context).check(context.prints_json)?;
    overwrites::resume_file(request).map_or(Ok(()), verbs::check_resume_file)
}

/// Refuses a page that the request has none of, or that would replace another sort of file.
fn check_page(request: &Request, path: &Path) -> Result<()> {
    let is_html = ["html", "htm"].contains(&files::extension(path).as_str());
    Err(Error::usage(match request {
        Request::Report(_) => message!("`report` writes its page with <output FILE.html>"),
        Request::Init(_) | Request::List => message!("this command has no page; drop <html>"),
        Request::Sweep(sweep) if sweep.show_source => message!("<show-source> has no page; drop <html>"),
        _ if matches!(Sink::of(path), Sink::File) && !is_html => {
            message!("{} must end in .html; `lastbit report` writes the other kinds of page", path.display())
        }
        _ => return Ok(()),
    }))
}
