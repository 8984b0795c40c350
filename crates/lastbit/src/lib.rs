//! lastbit says exactly how wrong numerical code is.
//!
//! A [`Sweep`] tries a closure on every input, against the exact value:
//!
//! ```
//! let sweep = lastbit::Sweep::of("sqrt").range("1..4").limit("cr");
//! sweep.run(|x: f32| x.sqrt())?.assert_pass();
//! # Ok::<(), lastbit::Error>(())
//! ```
//!
//! A [`Diff`], or [`assert_close!`], says whether two results agree, and what kind of difference they have.
//!
//! A [`Kernel`] audits a sum or a matrix product, and reveals the [`Recipe`] that gives its bits.
//!
//! Everything that the command does is a [`Request`], which [`run`] runs in this process or in a worker.

#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

mod builder;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "requests")]
mod context;
mod judging;
#[cfg(feature = "requests")]
mod output;
#[cfg(feature = "requests")]
pub mod request;
#[cfg(feature = "requests")]
mod run;
#[cfg(feature = "requests")]
mod verbs;
#[cfg(feature = "requests")]
mod worker;

pub use builder::{Diff, Element, Function, Kernel, Recipe, Sweep, Value};
pub use lastbit_error::{Error, ErrorKind, Message, Spelling};
pub use lastbit_schema::{
    Agreement, Allowance, Cause, DiffReport, NearZero, Nearness, Operand, Place, StepBin, Sufficient, Truth,
};
pub use lastbit_schema::{Argument, Bin, Bits, Category, Clause, Criteria, Region, Run, SweepReport, Verdict, Witness};
pub use lastbit_schema::{AuditReport, Fault, FaultKind, Map, MapAxis, RecipeReport};
pub use lastbit_schema::{Call, CallFinding, Calls};

#[cfg(feature = "requests")]
pub use {
    context::{Context, Event},
    lastbit_render::Page,
    lastbit_schema::{
        AgainstReport, Baseline, BenchReport, Catalogue, CheckReport, CheckSubject, CompileReport, Document,
        DriftCause, ErrorProfile, ExplainReport, Failure, Gate, Kind, Report, SourceReport, SpeedVerdict, Status,
        StepReport, WrittenReport,
    },
    output::{Outcome, Product},
    request::Request,
    run::{run, run_keeping_errors, serve_if_worker},
};
