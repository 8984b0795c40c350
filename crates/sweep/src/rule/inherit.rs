//! Accuracy that is inherited from a formula: the results that it can reach if each operation errs as far as it may.
//!
//! Each operation is tried at the corners of what its operands can reach, so every number in the range is reachable.
//! The formula is taken as written: what only a rearrangement of it could reach is refused.

use super::{Limit, Measure, Rule, Variables};
use lastbit_float::{Format, MAX_ARGS, Real, Rounding, pow2};
use lastbit_oracle::{Expression, Function, Part};

/// The least and the greatest of some numbers.
type Reach = [f64; 2];

/// A formula, with the rule of each operation in it.
#[derive(Clone, Debug)]
pub struct Inherited {
    pub(super) formula: Expression,
    /// The outermost comes last.
    pub(super) operations: Vec<(Function, Rule)>,
    /// Whether an error that it can reach on one side of the exact value is allowed on the other too.
    pub(super) is_symmetric: bool,
}

fn hull(a: Reach, b: Reach) -> Reach {
    [a[0].min(b[0]), a[1].max(b[1])]
}

fn neighbours(format: Format, (low, high): (f64, f64)) -> Reach {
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
        let [low, high] = self.formula.fold(|part: Part<Reach>| match part {
            Part::Variable(letter) => Some([at.letters.find(letter).map_or(exact, |place| at.ends[0][place]); 2]),
            Part::Constant(value) => Some(neighbours(format, value.outer())),
            Part::Negation([low, high]) => Some([-high, -low]),
            Part::Call(name, operands) => {
                let (function, rule) = self.operations.iter().find(|(function, _)| function.name() == name)?;
                // Between its ends, an operand matters only at zero, where a pole or a flush may be.
                let points = |&[low, high]: &Reach| {
                    let middle = (low < 0.0 && high > 0.0).then_some(0.0);
                    [Some(low), middle, (high != low).then_some(high)].into_iter().flatten()
                };
                let mut corners = vec![[0.0; MAX_ARGS]];
                for (place, operand) in operands.iter().enumerate() {
                    let with = |corner: [f64; MAX_ARGS]| {
                        points(operand)
                            .map(move |point| std::array::from_fn(|at| if at == place { point } else { corner[at] }))
                    };
                    corners = corners.into_iter().flat_map(with).collect();
                }
                corners
                    .into_iter()
                    .map(|corner| allowed(function, rule, format, corner))
                    .reduce(|a, b| Some(hull(a?, b?)))?
            }
        })?;
        let radius = (exact - low).max(high - exact);
        Some(if self.is_symmetric {
            hull([low, high], [exact - radius, exact + radius])
        } else {
            hull([low, high], [exact; 2])
        })
    }
}

/// The results that one operation may give. None if its rule allows anything here, or it may overflow.
fn allowed(function: &Function, rule: &Rule, format: Format, args: [f64; MAX_ARGS]) -> Option<Reach> {
    let at = Variables::at(function.arguments(), args);
    let exact = function.enclose(&args[..at.letters.len()], 63).filter(|exact| exact.is_real())?.outer();
    let (value, clause) = (exact.0, &rule.clauses()[rule.clause_at(&at).unwrap_or_else(|open| open)]);
    let ulp = pow2(rule.ulp.exponent(format, Real::new(value).filter(|_| value.is_finite())).min(1023) as i32);
    let reach = |limit: &Limit| {
        Some(match limit {
            Limit::Within(measure, amount) => {
                // Steps below a power of two are half as wide.
                let unit = [ulp, 1.0, value.abs(), ulp / 2.0, 0.0][*measure as usize];
                let radius = amount.bracket(&at)[0].max(0.0) * unit;
                [value - radius, value + radius]
            }
            Limit::CorrectlyRounded => hull([value; 2], [format.through(value, rule.mode.rounding); 2]),
            Limit::Faithful => neighbours(format, exact),
            Limit::Infinity => [value; 2],
            Limit::Inherited(inherited) => inherited.reach(format, &at, value)?,
        })
    };
    let [low, high] = clause.limits.iter().map(reach).reduce(|a, b| Some(hull(a?, b?)))??;
    // A flushed argument is judged apart, and taking its magnitude does not flush it.
    let may_flush =
        rule.allow.ftz && function.name() != "fabs" && low < format.min_normal() && high > -format.min_normal();
    (low.abs().max(high.abs()) <= format.max_finite())
        .then(|| if may_flush { hull([low, high], [0.0; 2]) } else { [low, high] })
}
