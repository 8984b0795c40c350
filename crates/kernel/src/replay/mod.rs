//! Computing a recipe on whole matrices.

use crate::recipe::arithmetic::Scale;
use crate::recipe::{Cell, Recipe};
use lastbit_targets::{Shape, fenv};

impl Recipe {
    /// C = A B by the plain interpreter, or alpha A B + beta C given a `scale`. All are row-major.
    ///
    /// `go_on` is asked after each output.
    pub fn interpret(
        &self,
        shape: Shape,
        [a, b]: [&[f64]; 2],
        c: &mut [f64],
        scale: Option<[f64; 2]>,
        go_on: &dyn Fn() -> Result<(), String>,
    ) -> Result<(), String> {
        self.check(shape)?;
        let (Shape { n, k, .. }, arithmetic, programs) = (shape, &self.arithmetic, self.programs(shape.k));
        fenv::standard(|| {
            let a: Vec<f64> = a.iter().map(|&value| arithmetic.input(value)).collect();
            let b: Vec<f64> = (0..b.len()).map(|place| arithmetic.input(b[place % k * n + place / k])).collect();
            for Cell { rows, columns, order } in self.cells(shape) {
                for (row, &column) in rows.into_iter().flat_map(|row| columns.iter().map(move |column| (row, column))) {
                    let scale = scale.map(|[alpha, beta]| Scale { alpha, beta, start: c[row * n + column] });
                    let result = arithmetic.output(&programs[&order], &a[row * k..][..k], &b[column * k..][..k], scale);
                    c[row * n + column] = result.ok_or("the recipe does not say how this alpha, beta and C enter; leave them out, or give each order an `epilogue`")?;
                    go_on()?;
                }
            }
            Ok(())
        })
    }
}
