//! `lastbit init`.

use crate::cli::Output;
use crate::cli::files::atomic;
use clap::Args;
use lastbit_suite::{MAX_BYTES, SUITE, library_functions, source_functions, starting_suite};
use lastbit_targets::device::Backend;
use lastbit_targets::{is_source, read_text};
use serde_json::{Value, json};

#[derive(Args)]
pub(in crate::cli) struct InitArgs {
    /// A shared library, or a source file in C, C++, OpenCL, CUDA or WGSL
    file: String,
}

fn init(file: &str) -> Result<usize, String> {
    if std::path::Path::new(SUITE).exists() {
        return Err(format!("{SUITE} is here already; add to it by hand, or move it away first"));
    }
    let is_text = is_source(file) || Backend::of(&format!("{file}:f")).is_some();
    let found =
        if is_text { source_functions(&read_text(file.as_ref(), MAX_BYTES)?) } else { library_functions(file)? };
    if found.is_empty() {
        return Err(format!("{file} has no function on scalar floats; write {SUITE} by hand, with `abi` or `call`"));
    }
    let (text, recognised) = starting_suite(file, found);
    atomic(SUITE.as_ref())?(text.as_bytes()).map(|_| recognised)
}

pub(in crate::cli) fn run(options: &InitArgs, mut output: Output<Value>) -> u8 {
    match init(&options.file) {
        Ok(count) => {
            output.text(&format!(
                "Wrote {SUITE}, with {count} function(s) recognised by name. Read it over, then run `lastbit lock`.\n"
            ));
            output.keep(0, json!({"written": SUITE, "functions": count}));
        }
        Err(cause) => output.failure(None, cause),
    }
    output.finish()
}
