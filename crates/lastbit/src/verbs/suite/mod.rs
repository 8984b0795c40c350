//! `init`, `lock` and `check`. The suite crate has their rules; this module supplies its `Runner` and `Reporter`.

mod reporter;
mod runner;

use crate::output::Output;
use crate::request::{CheckRequest, InitRequest, LockRequest};
use crate::worker::Supervisor;
use lastbit_error::Result;
use lastbit_schema::WrittenReport;
use lastbit_suite::{CheckOptions, InitOptions, LockOptions, SUITE};
use reporter::SuiteOutput;
use runner::RequestRunner;

pub(super) fn init(request: &InitRequest, output: &mut Output) -> Result<()> {
    let options = InitOptions { file: &request.file, ranges: &request.ranges, allow: &request.allow };
    let recognised = lastbit_suite::init(&options)?;
    output.result(WrittenReport { written: SUITE.into(), functions: Some(recognised) });
    Ok(())
}

pub(super) fn lock(request: &LockRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    let options = LockOptions {
        names: &request.names,
        tighten: request.tighten,
        raise: &request.raise,
        reason: request.reason.as_deref().unwrap_or_default(),
        forget: request.forget,
    };
    let runner = RequestRunner { supervisor, shard: None, resume: request.resume.as_deref() };
    let mut reporter = SuiteOutput { output, is_pytest: request.place.pytest.is_some() };
    lastbit_suite::lock(request.place.files(), &options, &runner, &mut reporter)
}

pub(super) fn check(request: &CheckRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    let shard = request.shard.as_ref().map(ToString::to_string);
    let options = CheckOptions {
        names: &request.names,
        quick: request.quick,
        base: request.base.as_deref(),
        allow_raise: request.allow_raise,
        shard: shard.as_deref(),
    };
    let runner = RequestRunner { supervisor, shard: request.shard.as_ref(), resume: request.resume.as_deref() };
    let mut reporter = SuiteOutput { output, is_pytest: request.place.pytest.is_some() };
    lastbit_suite::check(request.place.files(), &options, &runner, &mut reporter)
}
