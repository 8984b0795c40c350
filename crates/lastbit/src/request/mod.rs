//! What to run, as data. The command, `lastbit.toml`, Python and the worker process all hold these same structs.
//!
//! A field is the command's option of the same name, and its comment is that option's help. Start from `default()`.

mod command_line;
mod diff;
mod kernel;
mod options;
mod results;
mod rules;
mod suite;
mod sweep;
mod values;

pub use diff::DiffRequest;
pub use kernel::{
    AuditRequest, BenchRequest, CompileRequest, DeclaredOptions, KernelOptions, ReplayRequest, RevealRequest,
    TimingOptions, TradeoffRequest,
};
pub use lastbit_array::Array;
pub use lastbit_suite::PytestEntry;
pub use lastbit_tensor::{Member, Tensors};
pub use options::from_options;
pub use results::{MergeRequest, ReportRequest};
pub use suite::{CheckRequest, InitRequest, LockRequest, SuitePlace};
pub use sweep::{ExplainRequest, RuleOptions, SweepRequest};
pub use values::{Flushing, Matching, Oracle, Parsed, SavedStep, Shard, Source, TensorShape, Time};

pub(crate) use command_line::{quoted, shell_line, without_options};

use lastbit_error::Result;
use serde::{Deserialize, Serialize};

/// Declares `Request`, with a variant for each verb. Each type needs a `validate` method, and a constant `POSITIONAL`
/// that names the fields which the command takes without a flag.
macro_rules! requests {
    ($($verb:literal: $variant:ident($type:ty)),*) => {
        /// One verb, with its settings. [`run`](crate::run) runs it.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum Request {
            $(#[doc = concat!("`lastbit ", $verb, "`")] $variant(Box<$type>),)*
            /// `lastbit list`
            List,
        }

        $(impl From<$type> for Request {
            fn from(request: $type) -> Request {
                Request::$variant(Box::new(request))
            }
        })*

        impl Request {
            /// Refuses settings that are missing, or do not go together. [`run`](crate::run) does this first.
            pub fn validate(&self) -> Result<()> {
                match self {
                    $(Request::$variant(request) => request.validate(),)*
                    Request::List => Ok(()),
                }
            }

            /// The equivalent shell command, for a person to run. None if some input is in memory.
            pub fn command_line(&self) -> Option<String> {
                match self {
                    $(Request::$variant(request) => command_line::for_request($verb, &**request, <$type>::POSITIONAL),)*
                    Request::List => Some(shell_line(["list"])),
                }
            }
        }
    };
}

requests! {
    "sweep": Sweep(SweepRequest), "explain": Explain(ExplainRequest), "diff": Diff(DiffRequest),
    "audit": Audit(AuditRequest), "reveal": Reveal(RevealRequest), "replay": Replay(ReplayRequest),
    "compile": Compile(CompileRequest), "tradeoff": Tradeoff(TradeoffRequest), "bench": Bench(BenchRequest),
    "init": Init(InitRequest), "lock": Lock(LockRequest), "check": Check(CheckRequest),
    "merge": Merge(MergeRequest), "report": Report(ReportRequest)
}
