//! What a result must meet, and the verdict on a sweep.

mod domain;
mod inherit;
mod limit;
mod reach;
mod spec;

pub(crate) use domain::Variables;
pub use limit::{Clause, Clauses, Decimal, Limit, Measure};
pub use spec::{Case, Correction, Spec};

use crate::engine::Course;
use lastbit_error::{Error, Result};
use lastbit_float::{Mode, Ulp, names};
use lastbit_oracle::rug::Float;
use lastbit_oracle::rug::float::Round;
use lastbit_oracle::rug::ops::AssignRound;
use lastbit_oracle::{Function, PRECISIONS};
use std::cmp::Ordering;

/// The nearest f64 on one side whose last bit is 0. A number rounded to odd compares with that as the number does.
pub(crate) fn even_bound<T>(exact: T, round: Round) -> f64
where
    Float: AssignRound<T, Round = Round, Ordering = Ordering>,
{
    Float::with_val_round(52, exact, round).0.to_f64_round(round)
}

/// What is excused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waivers {
    /// Subnormal results and inputs that are taken as zero.
    pub ftz: bool,
    /// A zero of the wrong sign.
    pub zero_sign: bool,
    /// Any result where an argument, or the result that is due, is infinite or NaN.
    pub non_finite: bool,
}

impl Waivers {
    const NAMES: [(&str, usize); 3] = [("ftz", 0), ("zero-sign", 1), ("non-finite", 2)];

    /// Adds those in a list such as `ftz,zero-sign`.
    pub fn add(&mut self, list: &str) -> Result<()> {
        for name in list.split(',') {
            let which = names::choose("waiver", name, &Waivers::NAMES)?;
            *[&mut self.ftz, &mut self.zero_sign, &mut self.non_finite][which] = true;
        }
        Ok(())
    }

    /// The names of those that hold.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let each = Waivers::NAMES.into_iter().zip([self.ftz, self.zero_sign, self.non_finite]);
        each.filter(|(_, holds)| *holds).map(|((name, _), _)| name)
    }
}

/// Where a rule is from.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Citation {
    pub spec: String,
    pub source: String,
}

/// How results are judged.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// How the exact value is rounded.
    pub mode: Mode,
    /// The definition of ulp.
    pub ulp: Ulp,
    /// None only measures.
    pub limit: Option<Clauses>,
    /// Excuses a result that misses the limit by no more than this in absolute terms.
    pub abs_limit: Option<Decimal>,
    /// What else is excused.
    pub allow: Waivers,
    /// Whether a zero may stand for any subnormal that is within the limit, and a flushed argument may have either sign.
    pub flushes_loosely: bool,
    /// Whether a result that the format holds must be exact, if it is zero or an argument is zero or infinite.
    pub exact_specials: bool,
    /// Whether that leaves out a result other than zero, where no argument is infinite.
    pub inexact_at_zero: bool,
    /// Whether an argument of zero may be taken to have the other sign.
    pub ignores_zero_argument_sign: bool,
    /// Whether infinity will do wherever a limit in ULP reaches past the largest finite value.
    pub overflows_early: bool,
    /// The specification that it is from.
    pub citation: Option<Citation>,
}

static MEASURED: [Clause; 1] =
    [Clause { domain: None, limits: Vec::new(), is_undefined: false, allows_anything: false }];

impl Rule {
    /// An absolute limit alone holds every result that is not correctly rounded.
    pub fn new(mode: Mode, limit: Option<Clauses>, abs_limit: Option<Decimal>) -> Rule {
        let limit = limit.or_else(|| abs_limit.as_ref().and("cr".parse().ok()));
        Rule { mode, limit, abs_limit, ..Rule::default() }
    }

    /// The first whose domain holds an input judges it. The last holds every input.
    pub fn clauses(&self) -> &[Clause] {
        self.limit.as_ref().map_or(&MEASURED, |clauses| &clauses.0)
    }

    /// The names of all that it excuses.
    pub fn excuses(&self) -> impl Iterator<Item = &'static str> {
        let of_specs = [
            ("inexact-specials", self.citation.is_some() && !self.exact_specials),
            ("inexact-at-zero", self.inexact_at_zero && self.exact_specials),
            ("zero-argument-sign", self.ignores_zero_argument_sign),
            ("early-overflow", self.overflows_early),
        ];
        self.allow.names().chain(of_specs.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name))
    }

    /// What its `from` limits rest on: each operation's own limit, as `rsqrt: 2`.
    pub fn inherited(&self) -> std::collections::BTreeSet<String> {
        let all = || self.clauses().iter().flat_map(Clause::inherited);
        let own = |(function, rule): &(Function, Rule)| {
            let limit = rule
                .limit
                .iter()
                .map(|limit| format!("{}: {limit}{}", function.name(), if rule.allow.ftz { ", with ftz" } else { "" }));
            limit.chain(rule.inherited()).collect::<Vec<_>>()
        };
        let symmetry = all().any(|inherited| inherited.is_symmetric).then(|| "symmetric".into());
        all().flat_map(|inherited| &inherited.operations).flat_map(own).chain(symmetry).collect()
    }

    /// Refuses a limit in terms of an argument that the function lacks.
    pub fn suits(&self, function: &Function) -> Result<()> {
        let mut letters = self.clauses().iter().flat_map(Clause::variables);
        letters.find(|&letter| !function.arguments().contains(letter)).map_or(Ok(()), |letter| {
            Err(Error::usage(format!("the limit speaks of {letter}, which is no argument of {}", function.name())))
        })
    }

    /// The number of the clause that holds for all of these inputs, if one surely does.
    pub(crate) fn clause_over(&self, variables: &Variables, precision: u32) -> Option<usize> {
        for (index, clause) in self.clauses().iter().enumerate() {
            if clause.domain.as_ref().map_or(Some(true), |domain| domain.holds(variables, precision))? {
                return Some(index);
            }
        }
        None
    }

    /// The number of one input's clause. An error is that of a clause whose condition no precision decides.
    pub(crate) fn clause_at(&self, variables: &Variables) -> Result<usize, usize> {
        for (index, clause) in self.clauses().iter().enumerate() {
            let Some(domain) = &clause.domain else { return Ok(index) };
            if PRECISIONS.into_iter().find_map(|precision| domain.holds(variables, precision)).ok_or(index)? {
                return Ok(index);
            }
        }
        unreachable!("the last clause has no domain")
    }
}

/// The outcome of a sweep in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// There was no limit.
    Measured,
    /// Every input that was to be tried met the limit.
    Pass,
    /// Some input did not.
    Fail,
    /// Nothing failed, but some inputs were left untried or undecided.
    Incomplete,
}

impl Verdict {
    /// `failures` is None if there is no limit.
    pub(crate) fn of(failures: Option<u64>, inputs: u64, undecided: u64, course: &Course) -> Verdict {
        match failures {
            Some(1..) => Verdict::Fail,
            _ if course.interrupted || inputs == 0 => Verdict::Incomplete,
            Some(0) if course.cut_short || undecided > 0 => Verdict::Incomplete,
            Some(0) => Verdict::Pass,
            None => Verdict::Measured,
        }
    }
}
