//! Accuracy that is inherited from a formula: the results that it can reach if each operation errs as far as it may.
//!
//! Each operation is tried at the corners of what its operands can reach, so every number in the range is reachable.
//! The formula is taken as written, so a specification lists each rearrangement that it allows.

use super::reach::Reach;
use super::{Limit, Measure, Rule, Variables};
use lastbit_float::{Format, MAX_ARGS, Real, Rounding, pow2};
use lastbit_oracle::{Expression, Function, Part};

/// A formula, with the rule of each operation in it.
#[derive(Clone, Debug)]
pub struct Inherited {
    pub(super) formula: Expression,
    /// The outermost comes last.
    pub(super) operations: Vec<(Function, Rule)>,
    /// Whether an error that it can reach on one side of the exact value is allowed on the other too.
    pub(super) is_symmetric: bool,
}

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

    /// An error in ULP that it always allows: the least that its outermost operation may make.
    pub(crate) fn floor(&self) -> f64 {
        let Some((function, rule)) = self.operations.last() else { return 0.0 };
        let at_zero = Variables::at(function.arguments(), [0.0; MAX_ARGS]);
        let least = |limit: &Limit| match limit {
            Limit::Within(Measure::Ulp, amount) if amount.is_constant() => amount.bracket(&at_zero)[0],
            _ => 0.0,
        };
        let bounded = rule.clauses().iter().filter(|clause| !clause.limits.is_empty());
        bounded.map(|clause| clause.limits.iter().map(least).fold(0.0, f64::max)).reduce(f64::min).unwrap_or(0.0)
    }

    /// What the formula can give at one input, whose exact value is about `exact`. None if it can give anything.
    pub(crate) fn reach(&self, format: Format, at: &Variables, exact: f64) -> Option<Reach> {
        let reach = self.formula.fold(|part: Part<Reach>| match part {
            Part::Variable(letter) => Some(Reach::of(at.letters.find(letter).map_or(exact, |place| at.ends[0][place]))),
            Part::Constant(value) => Some(Reach::within(format, neighbours(format, value.outer()))),
            Part::Negation(operand) => Some(operand.negated()),
            Part::Call(name, operands) => {
                let (function, rule) = self.operations.iter().find(|(function, _)| function.name() == name)?;
                operation(function, rule, format, operands)
            }
        })?;
        // A result nearer to the exact value will do too, but an infinite argument leaves nothing in between.
        let has_finite_args = at.ends[0].iter().all(|arg| arg.is_finite());
        let Some([low, high]) = reach.numbers.filter(|_| has_finite_args && exact.is_finite()) else {
            return Some(reach);
        };
        let radius = if self.is_symmetric { (exact - low).max(high - exact) } else { 0.0 };
        Some(Reach { numbers: Some([low.min(exact - radius), high.max(exact + radius)]), ..reach })
    }
}

/// What one operation can give for any of these operands. None if it can give anything.
fn operation(function: &Function, rule: &Rule, format: Format, operands: &[Reach]) -> Option<Reach> {
    let mut corners = vec![[0.0; MAX_ARGS]];
    for (place, operand) in operands.iter().enumerate() {
        let with = |corner: [f64; MAX_ARGS]| {
            operand.points().map(move |point| std::array::from_fn(|at| if at == place { point } else { corner[at] }))
        };
        corners = corners.into_iter().flat_map(with).collect();
    }
    let (mut of_numbers, mut of_others) = (Reach::NONE, Reach::NONE);
    for corner in corners {
        let held = if corner.iter().all(|arg| arg.is_finite()) { &mut of_numbers } else { &mut of_others };
        *held = held.union(allowed(function, rule, format, corner)?);
    }
    let reach = of_numbers.up_to_its_infinities(format).union(of_others);
    let is_every_number = reach.numbers == Some([-format.max_finite(), format.max_finite()]);
    // Where infinity and NaN are taken never to occur, one within the formula leaves its result open.
    let is_open = rule.allow.non_finite && reach.has_non_finite();
    (!is_every_number && !is_open).then_some(reach)
}

/// The values so many steps below and above `value`, which the format holds. Past the largest is infinity.
fn stepped(format: Format, value: f64, steps: f64) -> [f64; 2] {
    let code = format.encode(value.abs(), Default::default()).map_or(0, |bits| format.code(bits));
    [-steps, steps].map(|steps| {
        let place = (code as f64).copysign(value) + steps;
        let is_beyond = place.abs() > format.max_code() as f64;
        if is_beyond { f64::INFINITY } else { format.value(format.bits(place.abs() as u64)) }.copysign(place)
    })
}

/// The results that one operation may give at one input. None if its rule allows anything there.
fn allowed(function: &Function, rule: &Rule, format: Format, args: [f64; MAX_ARGS]) -> Option<Reach> {
    let at = Variables::at(function.arguments(), args);
    let (exact, clause) = (
        function.enclose(&args[..at.letters.len()], 63)?,
        &rule.clauses()[rule.clause_at(&at).unwrap_or_else(|open| open)],
    );
    let has_finite_args = args.iter().all(|arg| arg.is_finite());
    if clause.allows_anything
        || (has_finite_args && clause.limits.is_empty() && (exact.is_real() || clause.is_undefined))
    {
        return None;
    }
    let (value, rounded) = (exact.outer().0, |value: f64| format.through(value, rule.mode.rounding));
    let ulp = pow2(rule.ulp.exponent(format, Real::new(value).filter(|_| value.is_finite())).min(1023) as i32);
    let reach = |limit: &Limit| {
        let ends = match limit {
            Limit::Nan => return Some(Reach::of(f64::NAN)),
            Limit::Inherited(inherited) => return inherited.reach(format, &at, value),
            Limit::Between(ends) => {
                [rounded(at.enclose(&ends[0], 63)?.outer().1), rounded(at.enclose(&ends[1], 63)?.outer().0)]
            }
            _ if !exact.is_real() => return Some(Reach::NONE),
            Limit::Within(Measure::Steps, amount) if rounded(value).is_finite() => {
                stepped(format, rounded(value), amount.bracket(&at)[0].max(0.0).floor())
            }
            Limit::Within(measure, amount) => {
                let unit = [ulp, 1.0, value.abs().min(f64::MAX), ulp, 0.0][*measure as usize];
                let radius = (amount.bracket(&at)[0].max(0.0) * unit).min(f64::MAX);
                [value - radius, value + radius]
            }
            Limit::CorrectlyRounded => [value.min(rounded(value)), value.max(rounded(value))],
            Limit::Faithful => neighbours(format, exact.outer()),
            Limit::Infinity => [value; 2],
        };
        Some(Reach::within(format, ends))
    };
    let due = if exact.is_real() && !clause.limits.is_empty() { Reach::NONE } else { Reach::of(value) };
    let reach = clause.limits.iter().try_fold(due, |all, limit| Some(all.union(reach(limit)?)))?;
    // A flushed argument is judged apart, and taking its magnitude does not flush it.
    let is_tiny = reach.numbers.is_some_and(|[low, high]| low < format.min_normal() && high > -format.min_normal());
    Some(if rule.allow.ftz && function.name() != "fabs" && is_tiny { reach.union(Reach::of(0.0)) } else { reach })
}
