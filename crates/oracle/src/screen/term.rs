//! The interval arithmetic in which Taylor coefficients are computed: in f64 where that is enough, and else in MPFR.

use crate::interval::Interval;
use lastbit_float::pow2;

/// An enclosure of one coefficient.
#[derive(Clone)]
pub(super) enum Term {
    /// Exactly zero. Most coefficients are, and skipping them saves most of the work.
    Zero,
    /// A finite low and high end in f64. This is fifty times quicker than MPFR, and is enough unless something cancels
    /// or overflows.
    Quick(f64, f64),
    Precise(Interval),
    /// It might be anything.
    Unknown,
}

/// Widens `low` and `high` enough to cover one rounding, or an underflow, in each.
fn outward(low: f64, high: f64) -> Term {
    let margin = |end: f64| end.abs() * pow2(-52) + pow2(-1000);
    let (low, high) = (low - margin(low), high + margin(high));
    if low.is_finite() && high.is_finite() { Term::Quick(low, high) } else { Term::Unknown }
}

fn hull(corners: [f64; 4]) -> Term {
    outward(corners.into_iter().fold(f64::INFINITY, f64::min), corners.into_iter().fold(f64::NEG_INFINITY, f64::max))
}

impl Term {
    /// Encloses `value`, in f64 if `quick` and else in MPFR.
    pub fn new(value: Option<&Interval>, quick: bool) -> Term {
        match value.filter(|value| value.is_real()) {
            None => Term::Unknown,
            Some(value) if quick => outward(value.outer().0, value.outer().1),
            Some(value) => Term::Precise(value.clone()),
        }
    }

    pub fn between(low: f64, high: f64, quick: bool) -> Term {
        if quick { Term::Quick(low, high) } else { Term::Precise(Interval::between(low, high)) }
    }

    /// Its ends in f64, rounded outward, after subtracting `offset` and dividing by 2^`scale_bits`.
    pub fn outer(&self, offset: f64, scale_bits: i32, precision: u32) -> Option<(f64, f64)> {
        match self {
            Term::Zero => Some((-offset, -offset)),
            Term::Quick(low, high) => (offset == 0.0 && scale_bits == 0).then_some((*low, *high)),
            Term::Precise(value) if offset == 0.0 && scale_bits == 0 => Some(value.outer()),
            Term::Precise(value) => Some(value.sub(&Interval::exactly(offset), precision).scaled(-scale_bits).outer()),
            Term::Unknown => None,
        }
    }

    /// The intersection of two enclosures of the same number.
    pub fn meet(self, other: &Term) -> Term {
        match (self, other) {
            (Term::Precise(value), Term::Precise(other)) => Term::Precise(value.meet(other.clone())),
            (Term::Quick(low, high), Term::Quick(from, to)) => Term::Quick(low.max(*from), high.min(*to)),
            (term, _) => term,
        }
    }

    pub fn negated(self) -> Term {
        match self {
            Term::Quick(low, high) => Term::Quick(-high, -low),
            Term::Precise(value) => Term::Precise(value.negated()),
            other => other,
        }
    }

    pub fn plus(self, other: Term, precision: u32) -> Term {
        match (self, other) {
            (Term::Zero, term) | (term, Term::Zero) => term,
            (Term::Quick(a, b), Term::Quick(c, d)) => outward(a + c, b + d),
            (Term::Precise(a), Term::Precise(b)) => Term::Precise(a.add(&b, precision)),
            _ => Term::Unknown,
        }
    }

    pub fn times(&self, other: &Term, precision: u32) -> Term {
        match (self, other) {
            (Term::Zero, _) | (_, Term::Zero) => Term::Zero,
            (Term::Quick(a, b), Term::Quick(c, d)) => hull([a * c, a * d, b * c, b * d]),
            (Term::Precise(a), Term::Precise(b)) => a.mul(b, precision).map_or(Term::Unknown, Term::Precise),
            _ => Term::Unknown,
        }
    }

    pub fn divided_by(&self, other: &Term, precision: u32) -> Term {
        match (self, other) {
            (Term::Zero, _) => Term::Zero,
            (Term::Quick(a, b), Term::Quick(c, d)) if *c > 0.0 || *d < 0.0 => hull([a / c, a / d, b / c, b / d]),
            (Term::Precise(a), Term::Precise(b)) => {
                a.div(b, precision).filter(Interval::is_real).map_or(Term::Unknown, Term::Precise)
            }
            _ => Term::Unknown,
        }
    }
}
