//! `lastbit init`.

use crate::output::Output;
use crate::request::InitRequest;
use lastbit_error::{Error, Result};
use lastbit_float::names;
use lastbit_oracle::Function;
use lastbit_schema::WrittenReport;
use lastbit_suite::{MAX_BYTES, SUITE, Suite, library_functions, source_functions, starting_suite};
use lastbit_sweep::{Inputs, Waivers};
use lastbit_system::files::atomic;
use lastbit_system::read_text;
use lastbit_targets::device::Backend;
use lastbit_targets::{Signature, is_source};
use std::path::Path;

/// Refuses a range that `lock` would, before anything is written.
fn check_ranges(text: &str, ranges: &[String]) -> Result<()> {
    Suite::parse(text)?.entries.iter().try_for_each(|entry| {
        let format = entry.get("format").unwrap_or("f64").parse()?;
        let function = Function::new(entry.get("fn").unwrap_or_default(), format, Default::default())?;
        Inputs::new(&function, &Signature::of(&function, format, None), ranges).map(drop)
    })
}

fn init(InitRequest { file, ranges, allow }: &InitRequest) -> Result<usize> {
    if Path::new(SUITE).exists() {
        return Err(Error::usage(format!("{SUITE} is here already; add to it by hand, or move it away first")));
    }
    let (file, wanted) = file.rsplit_once(':').filter(|_| !Path::new(file).exists()).unwrap_or((file, ""));
    let is_text = is_source(file) || Backend::of(&format!("{file}:f")).is_some();
    let found =
        if is_text { source_functions(&read_text(file.as_ref(), MAX_BYTES)?) } else { library_functions(file)? };
    if !wanted.is_empty() {
        let near = names::nearest(wanted, found.iter().map(|(name, _)| name.as_str()));
        let hint = near.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        let is_there = found.iter().any(|(name, _)| name == wanted);
        is_there
            .then_some(())
            .ok_or_else(|| Error::usage(format!("{file} has no function `{wanted}` on scalar floats{hint}")))?;
    } else if found.is_empty() {
        return Err(Error::usage(format!(
            "{file} has no function on scalar floats; write {SUITE} by hand, with `abi` or `call`"
        )));
    }
    allow.iter().try_for_each(|list| Waivers::default().add(list))?;
    let (text, recognised) = starting_suite(
        file,
        found,
        Some(wanted).filter(|name| !name.is_empty()),
        &[("range", ranges), ("allow", allow)],
    );
    if !wanted.is_empty() && !text.contains("[[function]]") {
        return Err(Error::usage(format!(
            "by its name `{wanted}` is no known function from floats to floats; write {SUITE} by hand"
        )));
    }
    check_ranges(&text, ranges)?;
    atomic(SUITE.as_ref())?(text.as_bytes()).map(|_| recognised)
}

pub(in crate::verbs) fn run(request: &InitRequest, output: &mut Output) -> Result<()> {
    init(request).map(|count| output.result(WrittenReport { written: SUITE.into(), functions: Some(count) }))
}
