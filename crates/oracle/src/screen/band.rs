//! Enclosing a function over a piece as x * slope + rest, with an interval for each.
//!
//! On a plateau this keeps the side of x, or of a constant, that the value is on: gelu(x) = x * (1 - tiny).

use super::jet::Derivable;
use crate::graph::Node;
use crate::interval::Interval;
use crate::shape::{Shape, selected};

#[derive(Clone)]
pub(super) struct Band {
    /// The range of the value itself.
    pub range: Interval,
    /// The slope and the rest, unless the slope is zero.
    pub line: Option<(Interval, Interval)>,
}

pub(super) fn enclose(of: &Derivable, args: &[Interval], axis: usize, precision: u32) -> Option<Band> {
    let mut bands: Vec<Option<Band>> = Vec::with_capacity(of.root + 1);
    for id in 0..=of.root {
        let range = of.graph.enclose(id, |id| bands[id].as_ref().map(|band| &band.range), args, precision, of.setting);
        let line = range
            .as_ref()
            .filter(|range| range.as_point().is_none())
            .and_then(|_| line(of, id, &bands, axis, precision));
        bands.push(range.map(|range| Band { range, line }));
    }
    bands.pop().flatten()
}

fn line(
    of: &Derivable,
    id: usize,
    bands: &[Option<Band>],
    axis: usize,
    precision: u32,
) -> Option<(Interval, Interval)> {
    let (shape, a, b) = match (&of.graph.nodes[id], of.shape(id)) {
        (Node::Argument(place), _) => {
            return (*place == axis).then(|| (Interval::exactly(1.0), Interval::exactly(0.0)));
        }
        (Node::Negate(inner), _) => {
            return bands[*inner].as_ref()?.line.clone().map(|(slope, rest)| (slope.negated(), rest.negated()));
        }
        (_, Some((shape, &[a, b]))) => (shape, bands[a].as_ref()?, bands[b].as_ref()?),
        _ => return None,
    };
    a.line.as_ref().or(b.line.as_ref())?;
    let parts = |band: &Band| band.line.clone().unwrap_or_else(|| (Interval::exactly(0.0), band.range.clone()));
    let each = |band: &Band, operation: &dyn Fn(&Interval) -> Option<Interval>| {
        let (slope, rest) = band.line.as_ref()?;
        operation(slope).zip(operation(rest))
    };
    match shape {
        Shape::Add | Shape::Sub => {
            let operation = if matches!(shape, Shape::Add) { Interval::add } else { Interval::sub };
            let (a, b) = (parts(a), parts(b));
            Some((operation(&a.0, &b.0, precision), operation(&a.1, &b.1, precision)))
        }
        Shape::Mul if a.line.is_some() => each(a, &|part| part.mul(&b.range, precision)),
        Shape::Mul => each(b, &|part| part.mul(&a.range, precision)),
        Shape::Div => each(a, &|part| part.div(&b.range, precision)),
        Shape::Select(larger) => [a, b][selected(larger, &a.range, &b.range)?].line.clone(),
        _ => None,
    }
}
