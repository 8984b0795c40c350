//! The plain interpreter: one output, by one rounding at a time, so that it is the same on every machine.

use super::plan::{Node, Plan, ZERO};
use super::unit::Unit;
use lastbit_float::{Format, Rounding, odd_sum};

/// Where a +0 enters the sum. That decides only the sign of a zero result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seed {
    /// Nowhere.
    First,
    /// Each running sum starts from it.
    Chains,
    /// It is added to the finished sum.
    Output,
}

impl Seed {
    pub const ALL: [(&str, Seed); 3] = [("none", Seed::First), ("chains", Seed::Chains), ("output", Seed::Output)];

    /// What a running sum starts from, and what the finished sum is added to. Adding -0 changes nothing.
    pub fn zeros(self) -> [f64; 2] {
        [Seed::Chains, Seed::Output].map(|place| if self == place { 0.0 } else { -0.0 })
    }
}

/// What alpha multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scaled {
    Sum,
    /// Each outermost block, which is then added to C.
    Blocks,
    /// Each element of A. The first running sum then starts from beta C.
    A,
    /// The same, for B.
    B,
}

/// Which product is fused in alpha S + beta C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fusing {
    Neither,
    Alpha,
    Beta,
}

/// How alpha and beta enter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Epilogue(pub Scaled, pub Fusing);

impl Epilogue {
    pub const ALL: [(&str, Epilogue); 8] = [
        ("sum, alpha fused", Epilogue(Scaled::Sum, Fusing::Alpha)),
        ("sum, beta fused", Epilogue(Scaled::Sum, Fusing::Beta)),
        ("sum, unfused", Epilogue(Scaled::Sum, Fusing::Neither)),
        ("blocks, alpha fused", Epilogue(Scaled::Blocks, Fusing::Alpha)),
        ("blocks, beta fused", Epilogue(Scaled::Blocks, Fusing::Beta)),
        ("blocks, unfused", Epilogue(Scaled::Blocks, Fusing::Neither)),
        ("a", Epilogue(Scaled::A, Fusing::Neither)),
        ("b", Epilogue(Scaled::B, Fusing::Neither)),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, own)| *own == self).map_or("", |(name, _)| name)
    }
}

/// Asks for alpha times the sum, plus beta times `start`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Scale {
    pub alpha: f64,
    pub beta: f64,
    pub start: f64,
}

/// What holds for every output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Arithmetic {
    pub inputs: Format,
    /// A format that the inputs pass through first.
    pub narrowing: Option<(Format, Rounding)>,
    /// That of products that are not fused, and of additions unless they say otherwise.
    pub sums: Format,
    /// A wider format that each addition is rounded to first, as when C promotes its operands.
    pub twice: Option<Format>,
    /// Whether subnormal inputs and results are taken as zero.
    pub flush: bool,
    /// What the finished sum is rounded to: the output's format, or a narrower one.
    pub result: (Format, Rounding),
    pub output: Format,
}

/// An order at one K.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Program {
    Plan(Plan, Seed, Option<Epilogue>),
    Unit(Unit),
}

impl Arithmetic {
    pub fn plain(inputs: Format, sums: Format, output: Format) -> Arithmetic {
        Arithmetic {
            inputs,
            narrowing: None,
            sums,
            twice: None,
            flush: false,
            result: (output, Rounding::Nearest),
            output,
        }
    }

    fn flushed(&self, format: Format, value: f64) -> f64 {
        if self.flush && value.abs() < format.min_normal() { 0.0f64.copysign(value) } else { value }
    }

    fn rounded(&self, format: Format, value: f64) -> f64 {
        self.flushed(format, format.through(value, Rounding::Nearest))
    }

    /// The format of the factors that are multiplied.
    pub fn factors(&self) -> Format {
        self.narrowing.map_or(self.inputs, |(format, _)| format)
    }

    /// An input as the products see it.
    pub fn input(&self, value: f64) -> f64 {
        self.narrowing
            .into_iter()
            .fold(self.flushed(self.inputs, value), |value, (format, rounding)| format.through(value, rounding))
    }

    /// `a * b + c`. Unless the factors are f64, their product is exact in f64.
    pub fn step(&self, format: Format, fused: bool, (a, b): (f64, f64), c: f64) -> f64 {
        let singles = [a, b, c].map(|value| value as f32);
        if format == Format::F32
            && self.sums == format
            && !self.flush
            && self.twice.is_none()
            && singles.map(f64::from) == [a, b, c]
        {
            return f64::from(if fused {
                singles[0].mul_add(singles[1], singles[2])
            } else {
                singles[0] * singles[1] + singles[2]
            });
        }
        let product = if fused { a * b } else { self.rounded(self.sums, a * b) };
        let first = self.first_rounding(format);
        let sum = match first == Format::F64 {
            true if fused => a.mul_add(b, c),
            false if (product + c).is_finite() => odd_sum(product, c, 0.0),
            _ => product + c,
        };
        self.rounded(format, first.through(sum, Rounding::Nearest))
    }

    /// What an addition in `format` is rounded to first.
    pub fn first_rounding(&self, format: Format) -> Format {
        self.twice.filter(|wider| wider.precision() > format.precision()).unwrap_or(format)
    }

    pub fn finish(&self, sum: f64) -> f64 {
        self.flushed(self.output, self.result.0.through(sum, self.result.1))
    }

    /// One output, from a row of A and a column of B that have been through [`Arithmetic::input`].
    ///
    /// None if there is a scale, and the program does not say how that enters.
    pub fn output(&self, program: &Program, a: &[f64], b: &[f64], scale: Option<Scale>) -> Option<f64> {
        // As in the BLAS, an alpha of zero means that A and B are not read.
        if let Some(Scale { alpha: 0.0, beta, start }) = scale {
            let scaled = self.rounded(self.sums, beta * self.flushed(self.output, start));
            return Some(if beta == 0.0 { 0.0 } else { self.finish(scaled) });
        }
        let (plan, [zero, last_zero], epilogue) = match program {
            Program::Plan(plan, seed, epilogue) => (plan, seed.zeros(), *epilogue),
            Program::Unit(unit) => {
                let start =
                    scale.map_or(Some(0.0), |scale| ([scale.alpha, scale.beta] == [1.0; 2]).then_some(scale.start));
                return Some(self.finish(unit.sum(self.factors(), self.output, start?, a, b)));
            }
        };
        let Some(Scale { alpha, beta, start }) = scale else {
            return Some(self.finish(self.nodes(plan, zero, zero, |term| (a[term], b[term]))[plan.root()] + last_zero));
        };
        // As in the BLAS, a beta of zero means that C is not read.
        let (start, Epilogue(scaled, fusing)) =
            (if beta == 0.0 { 0.0 } else { self.flushed(self.output, start) }, epilogue?);
        let times = |factor: f64, value: f64| self.rounded(self.sums, factor * value);
        let sums = match scaled {
            Scaled::A => self.nodes(plan, zero, times(beta, start), |term| (times(alpha, a[term]), b[term])),
            Scaled::B => self.nodes(plan, zero, times(beta, start), |term| (a[term], times(alpha, b[term]))),
            Scaled::Sum | Scaled::Blocks => self.nodes(plan, zero, zero, |term| (a[term], b[term])),
        };
        let join = |(beta, c): (f64, f64), &block: &usize| match fusing {
            Fusing::Beta => (1.0, self.step(self.sums, true, (beta, c), times(alpha, sums[block]))),
            _ => (1.0, self.step(self.sums, fusing == Fusing::Alpha, (alpha, sums[block]), times(beta, c))),
        };
        Some(self.finish(match scaled {
            Scaled::A | Scaled::B => sums[plan.root()],
            Scaled::Sum => join((beta, start), &plan.root()).1,
            Scaled::Blocks => plan.blocks.iter().fold((beta, start), join).1,
        }))
    }

    /// Each node's value. The run that begins with term 0 starts from `start`, and the others from `zero`.
    fn nodes(&self, plan: &Plan, zero: f64, start: f64, factors: impl Fn(usize) -> (f64, f64)) -> Vec<f64> {
        let mut sums: Vec<f64> = Vec::with_capacity(plan.nodes.len());
        for node in &plan.nodes {
            sums.push(match *node {
                Node::Zero => zero,
                Node::Run(onto, run) => {
                    run.terms().fold(if (onto, run.first) == (ZERO, 0) { start } else { sums[onto] }, |sum, term| {
                        self.step(run.format, run.fused, factors(term), sum)
                    })
                }
                Node::Add([a, b], format) => self.step(format, true, (sums[a], 1.0), sums[b]),
            });
        }
        sums
    }
}
