//! Shapes as users write them.

use lastbit_error::{Error, Result};
use lastbit_targets::{CallingConvention, Shape};
use std::str::FromStr;

const MAX_SHAPES: usize = 10_000;

/// One shape or many: `MxNxK` or `K` alone, where each size may be a list, as in `1,8x4096x512,4096`.
#[derive(Clone, Debug)]
pub struct ShapeGrid {
    /// The values of M, and those of N. None if only K was given.
    sides: Option<(Vec<usize>, Vec<usize>)>,
    ks: Vec<usize>,
}

impl FromStr for ShapeGrid {
    type Err = Error;

    fn from_str(text: &str) -> Result<ShapeGrid> {
        let size = |size: &str| size.trim().parse().ok().filter(|size| (1..=Shape::MAX_SIZE).contains(size));
        let lists: Option<Vec<Vec<usize>>> =
            text.split(['x', 'X', '×']).map(|list| list.split(',').map(size).collect()).collect();
        let grid = match lists.as_deref() {
            Some([ks]) => ShapeGrid { sides: None, ks: ks.clone() },
            Some([ms, ns, ks]) => ShapeGrid { sides: Some((ms.clone(), ns.clone())), ks: ks.clone() },
            _ => {
                return Err(Error::usage(format!(
                    "`{text}` is not MxNxK or K alone, with sizes from 1 to {}; commas make a grid",
                    Shape::MAX_SIZE
                )));
            }
        };
        if lists.iter().flatten().map(Vec::len).fold(1, usize::saturating_mul) > MAX_SHAPES {
            return Err(Error::usage(format!("it has more than {MAX_SHAPES} shapes")));
        }
        Ok(grid)
    }
}

impl ShapeGrid {
    /// The shapes of several grids, one after another.
    pub fn all<'a>(
        grids: impl IntoIterator<Item = &'a ShapeGrid>,
        convention: CallingConvention,
    ) -> Result<Vec<Shape>> {
        Ok(grids.into_iter().map(|grid| grid.shapes(convention)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Every shape, each of which must suit `convention`.
    pub fn shapes(&self, convention: CallingConvention) -> Result<Vec<Shape>> {
        let mut shapes = Vec::new();
        match &self.sides {
            Some((ms, ns)) => {
                for &m in ms {
                    ns.iter().for_each(|&n| shapes.extend(self.ks.iter().map(|&k| Shape { m, n, k })));
                }
            }
            None if convention == CallingConvention::Square => {
                shapes.extend(self.ks.iter().map(|&k| Shape { m: k, n: k, k }))
            }
            None => shapes.extend(self.ks.iter().map(|&k| Shape { m: 1, n: 1, k })),
        }
        shapes.iter().try_for_each(|&shape| convention.check(shape))?;
        Ok(shapes)
    }
}
