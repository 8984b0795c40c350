//! The command line, for programs that embed it. It turns arguments into a request, and shows what that gives.

mod args;
mod terminal;

use crate::output::COULD_NOT_RUN;
use crate::request::{MergeRequest, Source, shell_line, without_options};
use crate::{Context, Event, Product, Request, Spelling};
use args::{Cli, Command};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use terminal::{Terminal, TextSink};

/// What the embedding program provides.
#[derive(Clone, Debug, Default)]
pub struct Host {
    worker: Vec<OsString>,
    cluster: Option<Cluster>,
}

/// Runs a sweep or a check in shards, on the workers of the scheduler at an address. It gives each shard's JSON.
pub type Cluster = fn(&str, &Request) -> lastbit_error::Result<Vec<String>>;

impl Host {
    /// Sets the program, with its first arguments, that passes the rest of its arguments to [`run`]. Targets run in
    /// such a process, so that a crash is survived. The default is the running executable.
    pub fn worker(mut self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Host {
        self.worker = command.into_iter().map(Into::into).collect();
        self
    }

    /// Sets what runs the shards of `--dask`, which is otherwise refused.
    pub fn cluster(mut self, cluster: Cluster) -> Host {
        self.cluster = Some(cluster);
        self
    }

    /// Runs a request's shards on the cluster, and gives the request that merges them.
    fn share(&self, address: &str, request: &Request) -> lastbit_error::Result<Request> {
        let missing = "--dask needs the command that the Python package installs, with its `dask` extra";
        let shards = self.cluster.ok_or_else(|| crate::Error::usage(missing))?(address, request)?;
        let files = shards.into_iter().zip(1..).map(|(value, i)| Source::Memory { name: format!("shard {i}"), value });
        let junit = if let Request::Check(check) = request { check.junit.clone() } else { None };
        Ok(MergeRequest { files: files.collect(), junit }.into())
    }
}

/// Runs the command with `args`, which leave out the program's name, and gives its exit status.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>, host: &Host) -> u8 {
    crate::serve_if_worker();
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let Cli { command, json, html } = match parse(&args) {
        Ok(cli) => cli,
        Err(error) => {
            _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let scheduler = command.dask_scheduler();
    let request = match command.into_request() {
        Ok(request) => request,
        Err(shell) => return print_completions(shell),
    };
    let mut context = Context::isolated_in(&host.worker).spelling(Spelling::Command);
    let typed = args.iter().map(|arg| arg.to_string_lossy().into_owned());
    context.command = Some(shell_line(without_options(&["html", "junit", "resume"], typed)));
    (context.page, context.prints_json) = (html, json);
    let request = match scheduler {
        Some(address) => crate::run::check(&request, &context).and_then(|()| host.share(&address, &request)),
        None => Ok(request),
    };
    let request = match request {
        Ok(request) => request,
        Err(error) => {
            terminal::aside(&format!("error: {}", error.message().spelled(Spelling::Command)));
            return COULD_NOT_RUN;
        }
    };
    let terminal = Terminal::new(match crate::run::takes_standard_output(&request, &context) {
        _ if json => TextSink::Nowhere,
        true => TextSink::StandardError,
        false => TextSink::StandardOutput,
    });
    let observer = |event: Event| terminal.show(event);
    let outcome = hearing_signals(&request, |interrupted| {
        crate::run_keeping_errors(&request, &context.cancelled_by(interrupted).observed_by(&observer))
    });
    match &outcome.product {
        _ if json => terminal.print(&outcome.document.to_string()),
        Some(Product::Text(text)) => terminal.print(text),
        _ => {}
    }
    if terminal.has_lost_output() { COULD_NOT_RUN } else { outcome.exit_status }
}

/// With the few rules that are the command's alone.
fn parse(args: &[OsString]) -> Result<Cli, clap::Error> {
    let cli = Cli::try_parse_from([OsString::from("lastbit")].iter().chain(args))?;
    let refusal = match &cli.command {
        Command::Compile(compile) if cli.json && compile.output.is_none() => {
            "--json needs -o FILE for the source".into()
        }
        Command::Report(report) if cli.json && report.output.is_none() => "--json needs -o FILE for the page".into(),
        Command::Completions { .. } if cli.html.is_some() => "this command has no page; drop --html".into(),
        // Its values may be negative, so the parser takes a mistyped option for one.
        Command::Explain(explain)
            if let Some(option) = [&explain.first]
                .into_iter()
                .chain(&explain.second)
                .chain(&explain.third)
                .find(|text| text.starts_with("--")) =>
        {
            format!("unknown option `{option}`; `lastbit explain --help` shows them all")
        }
        _ => return Ok(cli),
    };
    Err(clap::Error::raw(ErrorKind::ArgumentConflict, refusal + "\n"))
}

/// Runs `body` with a flag that Ctrl-C, or a request to terminate, sets.
fn hearing_signals<T>(request: &Request, body: impl FnOnce(Arc<AtomicBool>) -> T) -> T {
    // These have no process to stop and nothing to report early, so a signal may simply end them.
    let is_plain = matches!(
        request,
        Request::Explain(_)
            | Request::Diff(_)
            | Request::Compile(_)
            | Request::Init(_)
            | Request::Merge(_)
            | Request::Report(_)
    );
    let interrupted = Arc::new(AtomicBool::new(false));
    let signals = [libc::SIGINT, libc::SIGTERM].into_iter().filter(|_| !is_plain);
    let handlers: Vec<_> =
        signals.flat_map(|signal| signal_hook::flag::register(signal, interrupted.clone())).collect();
    let result = body(interrupted);
    handlers.into_iter().for_each(|handler| _ = signal_hook::low_level::unregister(handler));
    result
}

fn print_completions(shell: clap_complete::Shell) -> u8 {
    let (mut script, terminal) = (Vec::new(), Terminal::new(TextSink::StandardOutput));
    clap_complete::generate(shell, &mut Cli::command(), "lastbit", &mut script);
    terminal.print(&String::from_utf8_lossy(&script));
    if terminal.has_lost_output() { COULD_NOT_RUN } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    fn request(line: &str) -> Value {
        let args: Vec<OsString> = shlex::split(line).unwrap().into_iter().skip(1).map(Into::into).collect();
        serde_json::to_value(parse(&args).unwrap().command.into_request().unwrap()).unwrap()
    }

    /// A value that the option takes.
    fn example(name: &str) -> &'static str {
        match name {
            "format" | "from" | "out-format" | "narrowed-inputs" | "accumulator" => "f16",
            "timeout" | "budget" => "5s",
            "shape" | "grid" | "block" => "8",
            "allow" => "ftz",
            "half" => "bits",
            "layout" => "nt",
            "shard" => "1/2",
            "oracle" => "mpfr",
            "math" => "unsafe",
            "rounding" => "up",
            "data" => "normal",
            "to" => "cuda",
            "match" => "math",
            "save" => "a=b c",
            "range" | "cflags" | "call" | "fn" => "-x 'y'",
            _ => "7",
        }
    }

    /// The names of a request's stored form are those of its flags, so a report's command gives the same request.
    #[test]
    fn every_option_comes_back_from_its_requests_command_line() {
        for verb in Cli::command().get_subcommands().filter(|verb| verb.get_name() != "completions") {
            let mut words = vec![verb.get_name().to_owned()];
            words.extend(verb.get_positionals().map(|_| "a b".into()));
            for option in verb.get_arguments() {
                match option.get_long() {
                    None | Some("dask" | "junit" | "resume") => {}
                    Some("abi") => words.push(format!("--abi={}", if words[0] == "sweep" { "array" } else { "dot" })),
                    Some(name) if option.get_action().takes_values() => {
                        words.push(format!("--{name}={}", example(name)))
                    }
                    Some(name) => words.push(format!("--{name}")),
                }
            }
            let typed = request(&shell_line(&words));
            let written = serde_json::from_value::<Request>(typed.clone()).unwrap().command_line().unwrap();
            assert_eq!(request(&written), typed, "{written}");
            assert_eq!(shlex::split(&written).unwrap().len(), words.len() + 1, "{written}");
        }
    }
}
