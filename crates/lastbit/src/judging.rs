//! From what the user asked for to the rule for one function.

use lastbit_error::{Error, Result, message};
use lastbit_float::Rounding;
use lastbit_sweep::{Case, Rule, Spec};
use lastbit_targets::{Math, Subject, published_name};

/// A limit or a specification, with what is excused.
#[derive(Clone)]
pub(crate) struct Judging {
    pub given: Rule,
    pub spec: Option<Spec>,
    pub math: Option<Math>,
}

impl Judging {
    pub fn new(mut given: Rule, allow: &[String], spec: Option<&str>, math: Option<Math>) -> Result<Judging> {
        if spec.is_some() && given.limit.is_some() {
            return Err(Error::usage("a specification has its own limits; give it or a limit, not both"));
        }
        let spec = spec.map(Spec::open).transpose()?;
        let math = math.or(spec.as_ref().and_then(|spec| spec.math));
        let is_loose =
            math.is_some_and(|math| math != Math::FiniteOnly) && !spec.as_ref().is_some_and(Spec::knows_unsafe_math);
        let implied = is_loose
            .then_some("ftz,zero-sign")
            .into_iter()
            .chain(math.filter(|&math| math != Math::Unsafe).and(Some("non-finite")));
        allow.iter().map(String::as_str).chain(implied).try_for_each(|names| given.allow.add(names))?;
        Ok(Judging { given, spec, math })
    }

    /// The direction that a symbol rounds in: as the specification says of its name, or else as was given.
    #[cfg_attr(not(feature = "requests"), allow(dead_code))]
    pub fn rounding(&self, symbol: Option<&str>) -> Rounding {
        self.spec.as_ref().and_then(|spec| spec.rounding(symbol)).unwrap_or(self.given.mode.rounding)
    }

    /// With `or_measure`, a function that the specification has no rule for is no error.
    pub fn rule(&self, mut case: Case, or_measure: bool) -> Result<Rule> {
        case.is_unsafe = [self.math, self.spec.as_ref().and_then(|spec| spec.math)]
            .iter()
            .flatten()
            .any(|&math| math != Math::FiniteOnly);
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

/// A loaded target as a specification sees it.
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
