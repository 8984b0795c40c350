//! Whether one limit is at least as strict as another, so that a lock can tell a tightening from a loosening.
//!
//! The test is conservative: it says yes only where the text of the two limits proves it.

use super::amount::{Amount, Decimal, Measure};
use super::rule::{Clauses, Limit, LimitClause};

impl Limit {
    fn implies(&self, other: &Limit, is_nearest: bool) -> bool {
        let value =
            |amount: &Amount| amount.expression.to_string().parse::<Decimal>().ok().filter(|_| !amount.is_strict);
        let is_at_least = |amount: &Amount, least: Option<Decimal>| least.is_some() && value(amount) >= least;
        match (self, other) {
            _ if self.to_string() == other.to_string() => true,
            (Limit::Within(measure, less), Limit::Within(other_measure, more)) => {
                measure == other_measure && is_at_least(more, value(less))
            }
            (Limit::CorrectlyRounded, Limit::Within(Measure::Ulp, more)) => {
                is_at_least(more, if is_nearest { "0.5" } else { "1" }.parse().ok())
            }
            (Limit::CorrectlyRounded, Limit::Faithful | Limit::Within(Measure::Steps, _)) => true,
            _ => false,
        }
    }
}

/// Where a clause may excuse a wrong NaN, infinity or sign of zero, from the strictest to the loosest.
#[derive(PartialEq, PartialOrd)]
enum SpecialsExcused {
    Nowhere,
    AtFiniteArguments,
    Everywhere,
}

impl LimitClause {
    fn specials_excused(&self) -> SpecialsExcused {
        let names_results = self.limits.iter().any(|limit| matches!(limit, Limit::Nan | Limit::Between(_)));
        if self.allows_anything || names_results {
            SpecialsExcused::Everywhere
        } else if self.is_undefined {
            SpecialsExcused::AtFiniteArguments
        } else {
            SpecialsExcused::Nowhere
        }
    }

    fn implies(&self, other: &LimitClause, is_nearest: bool) -> bool {
        if other.limits.is_empty() {
            return other.specials_excused() >= self.specials_excused();
        }
        let implies_one = |limit: &Limit| other.limits.iter().any(|other| limit.implies(other, is_nearest));
        !self.limits.is_empty() && self.limits.iter().all(implies_one)
    }
}

impl Clauses {
    /// Whether every result that meets these clauses can be shown to meet `other`. `is_nearest` says whether the
    /// rounding is to nearest.
    pub fn implies(&self, other: &Clauses, is_nearest: bool) -> bool {
        // With the same domains, clauses are compared in pairs. Otherwise each must imply all of the other's.
        match self.0.iter().map(LimitClause::domain).eq(other.0.iter().map(LimitClause::domain)) {
            true => self.0.iter().zip(&other.0).all(|(clause, other)| clause.implies(other, is_nearest)),
            false => self.0.iter().all(|clause| other.0.iter().all(|other| clause.implies(other, is_nearest))),
        }
    }
}
