//! A recipe on values: by the plain interpreter, which is the fast replay's twin, or by whichever applies.

use super::Replay;
use crate::matrix::Matrix;
use crate::recipe::arithmetic::Scale;
use crate::recipe::{Cell, Recipe};
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Format, Rounding};
use lastbit_targets::{Kernel, Layout, Shape, fenv};

/// About as many multiply-adds as are done between two chances to stop.
const SLICE_WORK: usize = 1 << 32;

impl Recipe {
    /// Alpha and beta as a kernel is given them: in f32, unless its output is f64. None if they change nothing.
    fn as_passed(&self, scale: Option<[f64; 2]>) -> Option<[f64; 2]> {
        let format = if self.arithmetic.output == Format::F64 { Format::F64 } else { Format::F32 };
        scale.map(|scale| scale.map(|value| format.through(value, Rounding::Nearest))).filter(|&own| own != [1.0, 0.0])
    }

    /// As [`Recipe::interpret`], but by the fast replay wherever that applies.
    pub fn multiply(
        &self,
        shape: Shape,
        [a, b]: [&[f64]; 2],
        c: &mut [f64],
        scale: Option<[f64; 2]>,
        threads: usize,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let (Shape { m, n, k }, (inputs, output)) = (shape, self.formats());
        let scale = self.as_passed(scale);
        let Some(mut replay) =
            Replay::new(self, Layout::default(), threads, Level::chosen()?).ok().filter(|_| scale.is_none())
        else {
            return self.interpret(shape, [a, b], c, scale, go_on);
        };
        // Rows that are all summed alike can be taken a slice at a time.
        let rows = if self.patches.iter().all(|patch| patch.rows.is_none()) {
            (SLICE_WORK / (n * k)).clamp(64.min(m), m)
        } else {
            m
        };
        let mut b = Matrix::of(inputs, n, b);
        for (a, c) in a.chunks(rows * k).zip(c.chunks_mut(rows * n)) {
            let (mut a, mut results) = (Matrix::of(inputs, k, a), Matrix::of(output, n, c));
            replay.multiply(Shape { m: c.len() / n, n, k }, [a.room(), b.room(), results.room()], [1.0, 0.0])?;
            c.copy_from_slice(&results.values());
            go_on()?;
        }
        Ok(())
    }

    /// C = A B by the plain interpreter, or alpha A B + beta C given a `scale`. All are row-major.
    ///
    /// Alpha and beta are taken as they are. `go_on` is asked after each output.
    pub fn interpret(
        &self,
        shape: Shape,
        [a, b]: [&[f64]; 2],
        c: &mut [f64],
        scale: Option<[f64; 2]>,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        self.check(shape)?;
        let (Shape { n, k, .. }, arithmetic, programs) = (shape, &self.arithmetic, self.programs(shape.k));
        fenv::standard(|| {
            let a: Vec<f64> = a.iter().map(|&value| arithmetic.input(value)).collect();
            let b: Vec<f64> = (0..b.len()).map(|place| arithmetic.input(b[place % k * n + place / k])).collect();
            for Cell { rows, columns, order } in self.cells(shape) {
                for (row, &column) in rows.into_iter().flat_map(|row| columns.iter().map(move |column| (row, column))) {
                    let scale = scale.map(|[alpha, beta]| Scale { alpha, beta, start: c[row * n + column] });
                    let result = arithmetic.output(&programs[&order], &a[row * k..][..k], &b[column * k..][..k], scale);
                    c[row * n + column] = result.ok_or_else(|| Error::usage("the recipe does not say how this alpha, beta and C enter; leave them out, or give each order an `epilogue`"))?;
                    go_on()?;
                }
            }
            Ok(())
        })
    }
}
