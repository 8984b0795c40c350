//! Running a recipe on slices of f64: by the fast replay where that applies, and otherwise by the plain interpreter.

use super::Replay;
use crate::reduction::product::{Execution, Factors};
use crate::reduction::recipe::arithmetic::ScaledOutput;
use crate::reduction::recipe::{OutputGroup, Recipe};
use lastbit_array::{ArrayBase, nearest_bits};
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Rounding, Type};
use lastbit_targets::{Arguments, Column, Kernel, KernelFormats, Scaling, Shape, fenv, with_word};

/// About as many multiply-adds as are done between two chances to cancel.
const BAND_WORK: usize = 1 << 32;

/// The values, rounded to `format`, in memory that is aligned for vectors.
#[allow(clippy::unnecessary_cast)]
fn stored(format: Format, values: &[f64]) -> Column {
    let mut column = Column::new(Type::Float(format), values.len());
    with_word!(column, Word => {
        let words = column.values_mut::<Word>().iter_mut();
        words.zip(values).for_each(|(word, &value)| *word = nearest_bits(format, value) as Word)
    });
    column
}

impl Recipe {
    /// Stores alpha A B + beta C in `c`, row by row.
    pub fn multiply(&self, factors: Factors, c: &mut [f64], scaling: Scaling, execution: Execution) -> Result<()> {
        // A kernel is given alpha and beta in f32, unless its output is f64.
        let format = if self.arithmetic.output == Format::F64 { Format::F64 } else { Format::F32 };
        let [alpha, beta] = scaling.scalars().map(|value| format.through(value, Rounding::Nearest));
        let scaling = Some(Scaling { alpha, beta }).filter(|&scaling| scaling != Scaling::NONE);
        match Replay::new(self, execution.threads, execution.level) {
            Ok(mut replay) if scaling.is_none() => self.replay_in_bands(&mut replay, factors, c, execution),
            _ => self.interpret(factors, c, scaling, execution.go_on),
        }
    }

    fn replay_in_bands(
        &self,
        replay: &mut Replay,
        factors: Factors,
        c: &mut [f64],
        execution: Execution,
    ) -> Result<()> {
        let KernelFormats { input, output } = self.formats();
        let Shape { n, k, .. } = factors.shape;
        // The replay numbers each band's rows from 0, so bands would break a patch that names particular rows.
        let are_rows_alike = self.patches.iter().all(|patch| patch.rows.is_none());
        let mut b = stored(input, factors.b);
        let mut done = 0;
        for band in factors.bands(if are_rows_alike { BAND_WORK } else { usize::MAX }) {
            let m = band.shape.m;
            let mut a = stored(input, band.a);
            let mut results = Column::new(Type::Float(output), m * n);
            let matrix = |column, format: Format, rows: usize, columns: usize| {
                ArrayBase::strided(
                    Column::values_mut::<u8>(column),
                    format.into(),
                    &[rows, columns],
                    &[columns as isize, 1],
                )
            };
            let inputs = &mut [matrix(&mut a, input, m, k)?, matrix(&mut b, input, k, n)?];
            let outputs = &mut [matrix(&mut results, output, m, n)?];
            replay.call(&mut Arguments { inputs, outputs, scalars: &Scaling::NONE.scalars() })?;
            outputs[0].element().decode(execution.level, outputs[0].bytes(), &mut c[done..][..m * n]);
            done += m * n;
            (execution.go_on)()?;
        }
        Ok(())
    }

    /// Stores A B in `c` by the plain interpreter, or alpha A B + beta C if there is a `scaling`. Unlike `multiply`, it
    /// does not round alpha and beta first.
    ///
    /// `go_on` is called after each output, and cancels the work by returning an error.
    pub fn interpret(
        &self,
        Factors { shape, a, b }: Factors,
        c: &mut [f64],
        scaling: Option<Scaling>,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        self.check(shape)?;
        let Shape { n, k, .. } = shape;
        let arithmetic = &self.arithmetic;
        let programs = self.programs(k);
        let no_epilogue = || {
            Error::usage(
                "the recipe does not say how this alpha, beta and C enter; leave them out, or give each order an `epilogue`",
            )
        };
        fenv::standard(|| {
            let a: Vec<f64> = a.iter().map(|&value| arithmetic.input(value)).collect();
            let b_by_columns: Vec<f64> = (0..b.len()).map(|at| arithmetic.input(b[at % k * n + at / k])).collect();
            for OutputGroup { rows, columns, order } in self.groups(shape) {
                for (row, &column) in rows.into_iter().flat_map(|row| columns.iter().map(move |column| (row, column))) {
                    let output = &mut c[row * n + column];
                    let scaled = scaling.map(|Scaling { alpha, beta }| ScaledOutput { alpha, beta, start: *output });
                    let result = arithmetic.output(
                        &programs[&order],
                        &a[row * k..][..k],
                        &b_by_columns[column * k..][..k],
                        scaled,
                    );
                    *output = result.ok_or_else(no_epilogue)?;
                    go_on()?;
                }
            }
            Ok(())
        })
    }
}
