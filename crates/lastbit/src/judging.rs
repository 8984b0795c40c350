//! From the user's options to the rule for one function.

use lastbit_error::{Error, Result, message};
use lastbit_float::Rounding;
use lastbit_sweep::{Case, Rule, Spec};
use lastbit_targets::{Math, Subject, published_name};

/// How the user asked for results to be judged: by a limit or a specification, and with which excuses.
#[derive(Clone)]
pub(crate) struct Judging {
    /// The rule that the options give by themselves. A specification adds its limit and excuses to this.
    pub given: Rule,
    pub spec: Option<Spec>,
    /// The mode of unsafe math: the user's, or else the one that the specification is about.
    pub math: Option<Math>,
}

impl Judging {
    pub fn new(mut given: Rule, allow: &[String], spec: Option<&str>, math: Option<Math>) -> Result<Judging> {
        if spec.is_some() && given.limit.is_some() {
            return Err(Error::usage("a specification has its own limits; give it or a limit, not both"));
        }
        let spec = spec.map(Spec::open).transpose()?;
        let math = math.or(spec.as_ref().and_then(|spec| spec.math));
        allow.iter().try_for_each(|names| given.allow.add(names))?;
        // A mode of math implies some excuses, unless the specification lists its own for unsafe math.
        if is_unsafe(math) && !spec.as_ref().is_some_and(Spec::knows_unsafe_math) {
            given.allow.ftz = true;
            given.allow.zero_sign = true;
        }
        given.allow.non_finite |= math.is_some_and(|math| math != Math::Unsafe);
        Ok(Judging { given, spec, math })
    }

    /// The direction that a symbol rounds in: the one that the specification reads from its name, or else the user's.
    #[cfg_attr(not(feature = "requests"), allow(dead_code))]
    pub fn rounding(&self, symbol: Option<&str>) -> Rounding {
        self.spec.as_ref().and_then(|spec| spec.rounding(symbol)).unwrap_or(self.given.mode.rounding)
    }

    /// The rule for one case. If the specification has no limit for it, that is an error, unless `or_measure`.
    pub fn rule(&self, mut case: Case, or_measure: bool) -> Result<Rule> {
        case.is_unsafe = is_unsafe(self.math) || is_unsafe(self.spec.as_ref().and_then(|spec| spec.math));
        let rule = self.spec.as_ref().map_or(Ok(self.given.clone()), |spec| spec.rule(&case, &self.given))?;
        match &self.spec {
            Some(Spec { name, .. }) if rule.limit.is_none() && !or_measure => Err(Error::usage(message!(
                "{} has no rule for {} in {}; measure it with no <spec>, or give a <limit>",
                name,
                case.function.name(),
                case.format
            ))),
            _ => rule.suits(case.function).map(|()| rule),
        }
    }
}

/// Whether a mode allows less accurate results, and does not merely assume that all values are finite.
fn is_unsafe(math: Option<Math>) -> bool {
    math.is_some_and(|math| math != Math::FiniteOnly)
}

/// Describes a loaded target, built with `flags`, for looking up its rule in a specification.
pub(crate) fn case<'a>(subject: &'a Subject, flags: &'a str) -> Case<'a> {
    Case {
        function: &subject.function,
        format: subject.signature.result,
        symbol: published_name(&subject.name),
        flags,
        is_unsafe: false,
        claims: subject.target.claims(),
    }
}
