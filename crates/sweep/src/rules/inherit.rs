//! Limits that are inherited from a formula, as in `from exp2(x * 1.44)`: a result passes if the formula could give it
//! when each operation errs as far as its own limit allows.
//!
//! Each operation is tried at the extremes of what its operands can be. The formula is taken as written, so a
//! specification must list each rearrangement that it allows.

use super::amount::Measure;
use super::domain::ArgumentRange;
use super::reachable::ReachableSet;
use super::rule::{Inherited, Limit, Rule};
use lastbit_float::{Format, MAX_ARGS, Real, Rounding, pow2};
use lastbit_oracle::{Expression, Function, Part};

/// The values of the format just outside a range.
fn neighbours(format: Format, (low, high): (f64, f64)) -> [f64; 2] {
    [format.through(low, Rounding::Down), format.through(high, Rounding::Up)]
}

impl Inherited {
    pub(super) fn new(formula: Expression) -> Inherited {
        Inherited { formula, operations: Vec::new(), is_symmetric: false }
    }

    /// The names of its operations, the outermost last.
    pub(super) fn names(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        self.formula.fold(|part| {
            names.extend(if let Part::Call(name, _) = part { Some(name) } else { None });
            Some(())
        });
        names
    }

    /// A ULP error that this limit allows at every input: the least that the formula's outermost operation is allowed.
    pub(crate) fn least_allowed_ulp(&self) -> f64 {
        let Some((function, rule)) = self.operations.last() else { return 0.0 };
        let at_zero = ArgumentRange::at(function.arguments(), [0.0; MAX_ARGS]);
        let least = |limit: &Limit| match limit {
            Limit::Within(Measure::Ulp, amount) if amount.is_constant() => amount.bracket(&at_zero).low,
            _ => 0.0,
        };
        let bounded = rule.clauses().iter().filter(|clause| !clause.limits.is_empty());
        bounded.map(|clause| clause.limits.iter().map(least).fold(0.0, f64::max)).reduce(f64::min).unwrap_or(0.0)
    }

    /// What the formula can give at one input, whose exact value is about `exact`. None if it can give anything.
    pub(crate) fn reach(&self, format: Format, at: &ArgumentRange, exact: f64) -> Option<ReachableSet> {
        let reach = self.formula.fold(|part: Part<ReachableSet>| match part {
            Part::Variable(letter) => {
                Some(ReachableSet::of(at.letters.find(letter).map_or(exact, |place| at.first[place])))
            }
            Part::Constant(value) => Some(ReachableSet::within(format, neighbours(format, value.outer()))),
            Part::Negation(operand) => Some(operand.negated()),
            Part::Call(name, operands) => {
                let (function, rule) = self.operations.iter().find(|(function, _)| function.name() == name)?;
                operation(function, rule, format, operands)
            }
        })?;
        // Any result nearer to the exact value passes too, unless an argument or that value is not finite.
        let has_finite_args = at.first.iter().all(|arg| arg.is_finite());
        let Some([low, high]) = reach.numbers.filter(|_| has_finite_args && exact.is_finite()) else {
            return Some(reach);
        };
        let radius = if self.is_symmetric { (exact - low).max(high - exact) } else { 0.0 };
        Some(ReachableSet { numbers: Some([low.min(exact - radius), high.max(exact + radius)]), ..reach })
    }
}

/// What one operation can give for any of these operands. None if it can give anything.
fn operation(function: &Function, rule: &Rule, format: Format, operands: &[ReachableSet]) -> Option<ReachableSet> {
    // Every combination of the operands' extreme values.
    let mut corners = vec![[0.0; MAX_ARGS]];
    for (place, operand) in operands.iter().enumerate() {
        let with = |corner: [f64; MAX_ARGS]| {
            operand.points().map(move |point| std::array::from_fn(|at| if at == place { point } else { corner[at] }))
        };
        corners = corners.into_iter().flat_map(with).collect();
    }
    // Results at finite operands are kept apart, since only they join up into a continuous range.
    let (mut of_numbers, mut of_others) = (ReachableSet::NONE, ReachableSet::NONE);
    for corner in corners {
        let reached = if corner.iter().all(|arg| arg.is_finite()) { &mut of_numbers } else { &mut of_others };
        *reached = reached.union(allowed(function, rule, format, corner)?);
    }
    let reach = of_numbers.up_to_its_infinities(format).union(of_others);
    let is_every_number = reach.numbers == Some([-format.max_finite(), format.max_finite()]);
    // If the rule assumes that infinity and NaN never occur, then one inside the formula makes any result possible.
    let is_open = rule.allow.non_finite && reach.has_non_finite();
    (!is_every_number && !is_open).then_some(reach)
}

/// The values `steps` steps below and above `value`, which the format holds. One step past the largest is infinity.
fn stepped(format: Format, value: f64, steps: f64) -> [f64; 2] {
    let code = format.encode(value.abs(), Default::default()).map_or(0, |bits| format.code(bits));
    [-steps, steps].map(|steps| {
        let place = (code as f64).copysign(value) + steps;
        let is_beyond = place.abs() > format.max_code() as f64;
        if is_beyond { f64::INFINITY } else { format.value(format.bits(place.abs() as u64)) }.copysign(place)
    })
}

/// The results that one operation may give at one input. None if its rule allows anything there.
fn allowed(function: &Function, rule: &Rule, format: Format, args: [f64; MAX_ARGS]) -> Option<ReachableSet> {
    let at = ArgumentRange::at(function.arguments(), args);
    let exact = function.enclose(&args[..at.letters.len()], 63)?;
    let clause = &rule.clauses()[rule.clause_at(&at).unwrap_or_else(|undecided| undecided)];
    let has_finite_args = args.iter().all(|arg| arg.is_finite());
    if clause.allows_anything
        || (has_finite_args && clause.limits.is_empty() && (exact.is_real() || clause.is_undefined))
    {
        return None;
    }
    let value = exact.outer().0;
    let rounded = |value: f64| format.through(value, rule.mode.rounding);
    let ulp = pow2(rule.ulp.exponent(format, Real::new(value).filter(|_| value.is_finite())).min(1023) as i32);
    let reach = |limit: &Limit| {
        let ends = match limit {
            Limit::Nan => return Some(ReachableSet::of(f64::NAN)),
            Limit::Inherited(inherited) => return inherited.reach(format, &at, value),
            Limit::Between(ends) => {
                [rounded(at.enclose(&ends[0], 63)?.outer().1), rounded(at.enclose(&ends[1], 63)?.outer().0)]
            }
            _ if !exact.is_real() => return Some(ReachableSet::NONE),
            Limit::Within(Measure::Steps, amount) if rounded(value).is_finite() => {
                stepped(format, rounded(value), amount.bracket(&at).low.max(0.0).floor())
            }
            Limit::Within(measure, amount) => {
                let unit = match measure {
                    Measure::Ulp | Measure::Steps => ulp,
                    Measure::Absolute => 1.0,
                    Measure::Relative => value.abs().min(f64::MAX),
                    Measure::Magnitude => 0.0,
                };
                let radius = (amount.bracket(&at).low.max(0.0) * unit).min(f64::MAX);
                [value - radius, value + radius]
            }
            Limit::CorrectlyRounded => [value.min(rounded(value)), value.max(rounded(value))],
            Limit::Faithful => neighbours(format, exact.outer()),
            Limit::Infinity => [value; 2],
        };
        Some(ReachableSet::within(format, ends))
    };
    // An infinite or NaN exact value is always a possible result, as is any exact value that has no limit.
    let required =
        if exact.is_real() && !clause.limits.is_empty() { ReachableSet::NONE } else { ReachableSet::of(value) };
    let reach = clause.limits.iter().try_fold(required, |all, limit| Some(all.union(reach(limit)?)))?;
    // A subnormal result may be flushed to zero, but not by `fabs`. The flushing of arguments is judged elsewhere.
    let is_tiny = reach.numbers.is_some_and(|[low, high]| low < format.min_normal() && high > -format.min_normal());
    Some(if rule.allow.ftz && function.name() != "fabs" && is_tiny {
        reach.union(ReachableSet::of(0.0))
    } else {
        reach
    })
}
