//! Enclosing a function over a piece as `x * slope + rest`, with an interval for each of the two.
//!
//! Where a function is nearly x, a plain interval cannot tell which side of x it is on, and this form can. For large x,
//! gelu(x) = x * (1 - tiny).

use super::taylor::Differentiable;
use crate::graph::{Id, Node};
use crate::interval::Interval;
use crate::shape::{Shape, selected};

/// `x * slope + rest`.
#[derive(Clone)]
pub(super) struct Linear {
    pub slope: Interval,
    pub rest: Interval,
}

impl Linear {
    fn try_map(&self, operation: impl Fn(&Interval) -> Option<Interval>) -> Option<Linear> {
        Some(Linear { slope: operation(&self.slope)?, rest: operation(&self.rest)? })
    }
}

/// Two enclosures of one value.
#[derive(Clone)]
pub(super) struct Band {
    /// The range of the value itself.
    pub range: Interval,
    /// The value as `x * slope + rest`. `None` if it is constant, or if no such form is known.
    pub line: Option<Linear>,
}

impl Band {
    fn as_linear(&self) -> Linear {
        self.line.clone().unwrap_or_else(|| Linear { slope: Interval::exactly(0.0), rest: self.range.clone() })
    }
}

/// Encloses the function over `args` in both forms, where x is the argument at `axis`.
pub(super) fn enclose(function: &Differentiable, args: &[Interval], axis: usize, precision: u32) -> Option<Band> {
    let mut bands: Vec<Option<Band>> = Vec::with_capacity(function.root + 1);
    for id in 0..=function.root {
        let earlier = |id: Id| bands[id].as_ref().map(|band| &band.range);
        let range = function.graph.enclose(id, earlier, args, precision, function.setting);
        let varies = range.as_ref().is_some_and(|range| range.as_point().is_none());
        let line = if varies { linear_form(function, id, &bands, axis, precision) } else { None };
        bands.push(range.map(|range| Band { range, line }));
    }
    bands.pop().flatten()
}

/// The linear form of node `id`, given the bands of the earlier nodes.
fn linear_form(
    function: &Differentiable,
    id: Id,
    bands: &[Option<Band>],
    axis: usize,
    precision: u32,
) -> Option<Linear> {
    let (shape, a, b) = match (&function.graph.nodes[id], function.shape(id)) {
        (Node::Argument(position), _) => {
            return (*position == axis).then(|| Linear { slope: Interval::exactly(1.0), rest: Interval::exactly(0.0) });
        }
        (Node::Negate(inner), _) => {
            return bands[*inner].as_ref()?.line.as_ref()?.try_map(|part| Some(part.clone().negated()));
        }
        (_, Some((shape, &[a, b]))) => (shape, bands[a].as_ref()?, bands[b].as_ref()?),
        _ => return None,
    };
    if a.line.is_none() && b.line.is_none() {
        return None;
    }
    match shape {
        Shape::Add | Shape::Sub => {
            let operation = if matches!(shape, Shape::Add) { Interval::add } else { Interval::sub };
            let (a, b) = (a.as_linear(), b.as_linear());
            Some(Linear {
                slope: operation(&a.slope, &b.slope, precision),
                rest: operation(&a.rest, &b.rest, precision),
            })
        }
        Shape::Mul if a.line.is_some() => a.line.as_ref()?.try_map(|part| part.mul(&b.range, precision)),
        Shape::Mul => b.line.as_ref()?.try_map(|part| part.mul(&a.range, precision)),
        Shape::Div => a.line.as_ref()?.try_map(|part| part.div(&b.range, precision)),
        Shape::Select(larger) => [a, b][selected(larger, &a.range, &b.range)?].line.clone(),
        _ => None,
    }
}
