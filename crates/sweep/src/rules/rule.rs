//! A rule, its clauses and their limits. The types are recursive, since a limit may be inherited from other rules.

use super::amount::{Amount, Decimal, Measure};
use super::domain::{ArgumentRange, Domain};
use super::waivers::Waivers;
use lastbit_error::{Error, Result};
use lastbit_float::{Mode, Ulp};
use lastbit_oracle::{Expression, Function, PRECISIONS};
use std::collections::BTreeSet;

/// One way for a result to be accurate enough.
#[derive(Clone, Debug)]
pub enum Limit {
    /// At most this amount of a measure.
    Within(Measure, Amount),
    /// Equal in bits to the exact value rounded once.
    CorrectlyRounded,
    /// Either float beside the exact value, or that value if the format holds it.
    Faithful,
    /// An infinity of the exact value's sign.
    Infinity,
    /// NaN, even where a number is due.
    Nan,
    /// From one formula's value to another's, each rounded once. A zero may have either sign.
    Between(Box<[Expression; 2]>),
    /// No worse than a formula would be, if each of its operations erred as far as its own rule allows.
    Inherited(Inherited),
}

/// The formula of a `from` limit, with the rule of each operation in it.
#[derive(Clone, Debug)]
pub struct Inherited {
    pub(super) formula: Expression,
    /// Each operation with its rule, the outermost last. It is empty until a specification fills it in.
    pub(super) operations: Vec<(Function, Rule)>,
    /// Whether an error that the formula can make on one side of the exact value is allowed on the other side too.
    pub(super) is_symmetric: bool,
}

/// The limits on the inputs in one domain.
#[derive(Clone, Debug)]
pub struct LimitClause {
    /// None for the last clause, which takes all the inputs that are left.
    pub(crate) domain: Option<Domain>,
    /// A result passes if it meets any one of them. With none, errors are only measured.
    pub limits: Vec<Limit>,
    /// Whether even a special mismatch is excused, where the arguments are finite.
    pub(crate) is_undefined: bool,
    /// Whether a special mismatch is also excused where an argument is infinite or NaN.
    pub(crate) allows_anything: bool,
}

impl LimitClause {
    /// The text of its `where` condition. None for the last clause, which has none.
    pub fn domain(&self) -> Option<&str> {
        self.domain.as_ref().map(|domain| domain.text.as_str())
    }

    /// Whether its limits are the same for every input.
    pub(crate) fn is_flat(&self) -> bool {
        self.expressions().all(|expression| expression.variables().is_empty()) && self.inherited().next().is_none()
    }

    /// The formulas of its amounts, and of the ends of its ranges.
    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.limits.iter().flat_map(|limit| match limit {
            Limit::Within(_, amount) => std::slice::from_ref(&amount.expression),
            Limit::Between(ends) => ends.as_slice(),
            _ => &[],
        })
    }

    /// Whether it bounds the result's magnitude, which a zero of either sign meets.
    pub(crate) fn bounds_magnitude(&self) -> bool {
        self.amounts().any(|(measure, _)| measure == Measure::Magnitude)
    }

    pub(crate) fn amounts(&self) -> impl Iterator<Item = (Measure, &Amount)> {
        self.limits.iter().filter_map(|limit| {
            if let Limit::Within(measure, amount) = limit { Some((*measure, amount)) } else { None }
        })
    }

    pub(crate) fn inherited(&self) -> impl Iterator<Item = &Inherited> {
        self.limits
            .iter()
            .filter_map(|limit| if let Limit::Inherited(inherited) = limit { Some(inherited) } else { None })
    }

    /// The letters of the arguments that it mentions. In a `from` formula, `f` is the exact value and no argument.
    pub(crate) fn variables(&self) -> impl Iterator<Item = char> {
        let direct = self.expressions().chain(self.domain.iter().flat_map(Domain::expressions));
        let inherited = self.inherited().flat_map(|inherited| inherited.formula.variables().chars());
        direct.flat_map(|expression| expression.variables().chars()).chain(inherited.filter(|&letter| letter != 'f'))
    }
}

/// A limit as the user writes it: clauses with `;` between them. The first whose domain holds an input judges it.
#[derive(Clone, Debug)]
pub struct Clauses(pub(crate) Vec<LimitClause>);

/// Where a rule is from.
#[derive(Clone, Debug)]
pub struct Citation {
    /// The specification's name.
    pub spec: String,
    /// The section or table in it.
    pub source: String,
}

/// How results are judged.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// How the exact value is rounded.
    pub mode: Mode,
    /// The definition of ulp.
    pub ulp: Ulp,
    /// The accuracy limit. If None, errors are only measured.
    pub limit: Option<Clauses>,
    /// Excuses a result that misses the limit, if its absolute error is no more than this.
    pub abs_limit: Option<Decimal>,
    /// What else is excused.
    pub allow: Waivers,
    /// Whether a zero may stand for any subnormal within the limit, and a flushed argument may have either sign.
    pub flushes_loosely: bool,
    /// Whether a result that the format holds must be exact, if it is zero or an argument is zero or infinite.
    pub exact_specials: bool,
    /// Relaxes `exact_specials`: a nonzero result need not be exact just because an argument is zero.
    pub inexact_at_zero: bool,
    /// Whether an argument of zero may be taken to have the other sign.
    pub ignores_zero_argument_sign: bool,
    /// Whether infinity passes wherever a limit in ULP reaches past the largest finite value.
    pub overflows_early: bool,
    /// The specification that it is from.
    pub citation: Option<Citation>,
}

/// The one clause of a rule that has no limit.
static MEASURED: [LimitClause; 1] =
    [LimitClause { domain: None, limits: Vec::new(), is_undefined: false, allows_anything: false }];

impl Rule {
    /// A rule with no waivers. Given only `abs_limit`, every result must be correctly rounded or within that error.
    pub fn new(mode: Mode, limit: Option<Clauses>, abs_limit: Option<Decimal>) -> Rule {
        let limit = limit.or_else(|| abs_limit.as_ref().and("cr".parse().ok()));
        Rule { mode, limit, abs_limit, ..Rule::default() }
    }

    /// The clauses in order. An input is judged by the first whose domain holds it, and the last holds every input.
    pub fn clauses(&self) -> &[LimitClause] {
        self.limit.as_ref().map_or(&MEASURED, |clauses| &clauses.0)
    }

    /// The names of the waivers and of the specification's excuses that are in force.
    pub fn excuses(&self) -> impl Iterator<Item = &'static str> {
        let of_specs = [
            ("inexact-specials", self.citation.is_some() && !self.exact_specials),
            ("inexact-at-zero", self.inexact_at_zero && self.exact_specials),
            ("zero-argument-sign", self.ignores_zero_argument_sign),
            ("early-overflow", self.overflows_early),
        ];
        self.allow.names().chain(of_specs.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name))
    }

    /// The limit of each operation in its `from` formulas, such as `rsqrt: 2`.
    pub fn inherited(&self) -> BTreeSet<String> {
        let all = || self.clauses().iter().flat_map(LimitClause::inherited);
        let describe = |(function, rule): &(Function, Rule)| {
            let limit = rule
                .limit
                .iter()
                .map(|limit| format!("{}: {limit}{}", function.name(), if rule.allow.ftz { ", with ftz" } else { "" }));
            limit.chain(rule.inherited()).collect::<Vec<_>>()
        };
        let symmetry = all().any(|inherited| inherited.is_symmetric).then(|| "symmetric".into());
        all().flat_map(|inherited| &inherited.operations).flat_map(describe).chain(symmetry).collect()
    }

    /// Refuses a limit in terms of an argument that the function lacks.
    pub fn suits(&self, function: &Function) -> Result<()> {
        let mut letters = self.clauses().iter().flat_map(LimitClause::variables);
        letters.find(|&letter| !function.arguments().contains(letter)).map_or(Ok(()), |letter| {
            Err(Error::usage(format!("the limit speaks of {letter}, which is no argument of {}", function.name())))
        })
    }

    /// The number of the clause that holds for all of these inputs, if one surely does.
    pub(crate) fn clause_over(&self, variables: &ArgumentRange, precision: u32) -> Option<usize> {
        for (index, clause) in self.clauses().iter().enumerate() {
            if clause.domain.as_ref().map_or(Some(true), |domain| domain.holds(variables, precision))? {
                return Some(index);
            }
        }
        None
    }

    /// The number of one input's clause. `Err` has the number of a clause whose condition no precision can decide.
    pub(crate) fn clause_at(&self, variables: &ArgumentRange) -> Result<usize, usize> {
        for (index, clause) in self.clauses().iter().enumerate() {
            let Some(domain) = &clause.domain else { return Ok(index) };
            if PRECISIONS.into_iter().find_map(|precision| domain.holds(variables, precision)).ok_or(index)? {
                return Ok(index);
            }
        }
        unreachable!("the last clause has no domain")
    }
}
