//! Shapes as users write them.

use lastbit_error::{Error, Result};
use lastbit_targets::{Operation, Shape};
use std::str::FromStr;

/// CBLAS takes its sizes as `int`.
const MAX_SIZE: usize = i32::MAX as usize;
const MAX_SHAPES: usize = 10_000;

/// `MxNxK` or `K` alone, where each size may be a list: `1,8x4096x512,4096`.
#[derive(Clone, Debug)]
pub struct Grid(Vec<Vec<usize>>);

impl FromStr for Grid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Grid> {
        let size = |size: &str| size.trim().parse().ok().filter(|size| (1..=MAX_SIZE).contains(size));
        let lists: Option<Vec<Vec<usize>>> =
            text.split(['x', 'X', '×']).map(|list| list.split(',').map(size).collect()).collect();
        match lists.filter(|lists| matches!(lists.len(), 1 | 3)) {
            Some(lists) if lists.iter().map(Vec::len).product::<usize>() <= MAX_SHAPES => Ok(Grid(lists)),
            Some(_) => Err(Error::usage(format!("it has more than {MAX_SHAPES} shapes"))),
            None => Err(Error::usage(format!(
                "`{text}` is not MxNxK or K alone, with sizes from 1 to {MAX_SIZE}; commas make a grid"
            ))),
        }
    }
}

impl Grid {
    /// The shapes of several.
    pub fn all<'a>(grids: impl IntoIterator<Item = &'a Grid>, operation: Operation) -> Result<Vec<Shape>> {
        Ok(grids.into_iter().map(|grid| grid.shapes(operation)).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Every shape, each of which must suit `operation`.
    pub fn shapes(&self, operation: Operation) -> Result<Vec<Shape>> {
        let alone =
            |&k: &usize| if operation == Operation::Square { Shape { m: k, n: k, k } } else { Shape { m: 1, n: 1, k } };
        let shapes: Vec<Shape> = match self.0.as_slice() {
            [ms, ns, ks] => ms
                .iter()
                .flat_map(|&m| ns.iter().flat_map(move |&n| ks.iter().map(move |&k| Shape { m, n, k })))
                .collect(),
            lists => lists.iter().flatten().map(alone).collect(),
        };
        let unfit = shapes.iter().find_map(|shape @ &Shape { m, n, k }| match operation {
            Operation::Sum | Operation::Dot if m * n != 1 => Some((shape, "K alone")),
            Operation::Gemv if n != 1 => Some((shape, "Mx1xK")),
            Operation::Square if m != k || n != k => Some((shape, "one size")),
            _ => None,
        });
        match unfit {
            Some((shape, due)) => {
                Err(Error::usage(format!("a {} kernel cannot take the shape {shape}; give {due}", operation.name())))
            }
            None => Ok(shapes),
        }
    }
}
