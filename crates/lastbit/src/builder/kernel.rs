//! Rust closures as kernels, and their recipes.

use super::closure::Value;
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Type};
use lastbit_kernel::{Declared, Harness, Inquiry, Reach, Stop};
use lastbit_schema::{AuditReport, RecipeReport};
use lastbit_targets::{KernelClosure, KernelSubject, Operation, Shape};
use std::fmt::Display;
use std::str::FromStr;

/// A matrix product to audit or to reveal. Each setting takes what the command's option of the same name does.
///
/// The closure is given A, B, C and `[m, n, k]`, and stores A B in C. A dot product has M and N of 1.
///
/// ```
/// let mut dot = lastbit::Kernel::new(|a: &[f32], b: &[f32], c: &mut [f32], _| {
///     c[0] = a.iter().zip(b).fold(0.0, |sum, (a, b)| a.mul_add(*b, sum));
/// });
/// assert!(dot.audit([1, 1, 100])?.faults.is_empty());
/// assert_eq!(dot.reveal([1, 1, 100])?.explanation(), ["every output: one chain, fused"]);
/// # Ok::<(), lastbit::Error>(())
/// ```
#[must_use]
pub struct Kernel<'a> {
    closure: KernelClosure<'a>,
    /// For the inputs and the output: the format that was named, and how the closure's type settles or checks it.
    formats: [(Option<String>, super::closure::sealed::Holds); 2],
    layout: String,
    narrowed_inputs: Option<String>,
    accumulator: Option<String>,
    allow: Option<String>,
    declared: Declared,
    inquiry: Inquiry<'static>,
}

/// How a kernel computes each output, to the bit. It is written and read as TOML, with `to_string` and `parse`.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe(lastbit_kernel::Recipe);

fn shape_of([m, n, k]: [usize; 3]) -> Result<Shape> {
    let grid: lastbit_kernel::Grid = Shape { m, n, k }.to_string().parse()?;
    Ok(grid.shapes(Operation::Mnk)?[0])
}

/// Reads what an audit is to allow.
pub(crate) fn allows_flushing(excuse: &str) -> Result<bool> {
    lastbit_float::names::choose("excuse for a kernel", excuse, &[("ftz", true)])
}

/// The first value that `format` does not hold, and what to say of it.
pub(crate) fn first_unfit(values: &[f64], format: Format) -> Option<(usize, Error)> {
    let at = values.iter().position(|&value| format.through(value, Default::default()) != value && !value.is_nan())?;
    Some((at, Error::input(format!("{format} is due, which cannot hold {}; convert it first", values[at]))))
}

impl<'a> Kernel<'a> {
    /// All three matrices are row-major. With [`Kernel::format`], `u16` holds the bits of f16 or bf16.
    pub fn new<T: Value, U: Value>(mut multiply: impl FnMut(&[T], &[T], &mut [U], [usize; 3]) + 'a) -> Kernel<'a> {
        let closure = KernelClosure::new(move |Shape { m, n, k }, [a, b, c]| {
            let (a, b) = (&bytemuck::cast_slice(a)[..m * k], &bytemuck::cast_slice(b)[..k * n]);
            multiply(a, b, &mut bytemuck::cast_slice_mut(c)[..m * n], [m, n, k])
        });
        let (formats, declared, inquiry) =
            ([(None, T::HOLDS), (None, U::HOLDS)], Declared::default(), Inquiry::default());
        Kernel {
            closure,
            formats,
            layout: "nn".into(),
            narrowed_inputs: None,
            accumulator: None,
            allow: None,
            declared,
            inquiry,
        }
    }

    /// The format of the inputs, and of an output of the same type.
    pub fn format(mut self, format: impl Display) -> Self {
        self.formats[0].0 = Some(format.to_string());
        self
    }

    /// The format of the output.
    pub fn out_format(mut self, format: impl Display) -> Self {
        self.formats[1].0 = Some(format.to_string());
        self
    }

    /// `nn`, `nt`, `tn` or `tt`: whether A, and B, is stored transposed.
    pub fn layout(self, layout: impl Display) -> Self {
        Kernel { layout: layout.to_string(), ..self }
    }

    /// The seed for the probes' data.
    pub fn seed(self, seed: u64) -> Self {
        Kernel { inquiry: Inquiry { seed, ..self.inquiry }, ..self }
    }

    /// Has an audit accept inputs that are first rounded or truncated to this format.
    pub fn narrowed_inputs(self, format: impl Display) -> Self {
        Kernel { narrowed_inputs: Some(format.to_string()), ..self }
    }

    /// Has an audit accept products and partial sums in this format.
    pub fn accumulator(self, format: impl Display) -> Self {
        Kernel { accumulator: Some(format.to_string()), ..self }
    }

    /// Accepts an output that must start at zero.
    pub fn zeroed_output(self, zeroed_output: bool) -> Self {
        Kernel { declared: Declared { zeroed_output, ..self.declared }, ..self }
    }

    /// Has an audit accept a NaN that is lost in a product with zero.
    pub fn skips_zeros(self, skips_zeros: bool) -> Self {
        Kernel { declared: Declared { skips_zeros, ..self.declared }, ..self }
    }

    /// With `ftz`, has an audit accept subnormals that are flushed to zero.
    pub fn allow(self, excuse: impl Display) -> Self {
        Kernel { allow: Some(excuse.to_string()), ..self }
    }

    /// Gives it only buffers that are aligned to 64 bytes.
    pub fn aligned(self, aligned: bool) -> Self {
        let (declared, inquiry) = (Declared { aligned, ..self.declared }, Inquiry { aligned, ..self.inquiry });
        Kernel { declared, inquiry, ..self }
    }

    /// Reveals it without calling it at any other K.
    pub fn one_shape(self, one_shape: bool) -> Self {
        let reach = if one_shape { Reach::OneShape } else { Reach::FarK };
        Kernel { inquiry: Inquiry { reach, ..self.inquiry }, ..self }
    }

    /// A crash would end the caller's process, so there are margins of NaN but no guard pages.
    fn harness(&self) -> Harness<'static> {
        Harness { declared: self.declared, ..Harness::default() }
    }

    fn subject(&mut self) -> Result<KernelSubject<'_>> {
        let [input, output] = [0, 1].map(|side| {
            let ((named, holds), inputs) = (&self.formats[side], &self.formats[0]);
            let named = named.as_ref().or(inputs.0.as_ref().filter(|_| inputs.1 == *holds));
            let format = named.map(|name| name.parse::<Format>()).transpose()?.or(holds.format());
            let format = format.filter(|&format| holds.suits(Type::Float(format)));
            format.ok_or_else(|| {
                Error::usage("the closure's types do not settle or suit its formats; set `format` or `out_format`")
            })
        });
        let [input, output] = lastbit_targets::kernel_formats([input?, output?])?;
        let (layout, kernel) = (self.layout.parse()?, Box::new(&mut self.closure));
        Ok(KernelSubject {
            name: "closure".into(),
            operation: Operation::Mnk,
            layout,
            input,
            output,
            kernel,
            origin: Vec::new(),
        })
    }

    /// Tells a legitimate reordering from a wrong kernel, at the shape `[m, n, k]`.
    pub fn audit(&mut self, shape: [usize; 3]) -> Result<AuditReport> {
        let [inputs, accumulator] =
            [&self.narrowed_inputs, &self.accumulator].map(|name| name.as_deref().map(str::parse).transpose());
        let flushes = self.allow.as_deref().map_or(Ok(false), allows_flushing)?;
        let (declared, seed) =
            (Declared { inputs: inputs?, accumulator: accumulator?, flushes, ..self.declared }, self.inquiry.seed);
        let (shape, mut subject) = (shape_of(shape)?, self.subject()?);
        let found = lastbit_kernel::audit(&mut subject, shape, seed, Harness { declared, ..Harness::default() })?;
        Ok(AuditReport::new(&subject, shape, declared, seed, found))
    }

    /// Its verified recipe. If no recipe gives every bit, the error says why.
    pub fn reveal(&mut self, shape: [usize; 3]) -> Result<Recipe> {
        let (inquiry, harness) = (self.inquiry, self.harness());
        match lastbit_kernel::reveal(&mut self.subject()?, shape_of(shape)?, inquiry, harness) {
            Ok(revealed) => Ok(Recipe(revealed.recipe)),
            Err(Stop::Failed(cause)) => Err(cause),
            Err(reason) => Err(Error::unmatched(format!("no recipe matches: {reason}"))),
        }
    }

    /// Checks on fresh data whether it has the recipe's bits.
    pub fn follows(&mut self, recipe: &Recipe, shape: [usize; 3]) -> Result<RecipeReport> {
        let (shape, seed, harness) = (shape_of(shape)?, self.inquiry.seed, self.harness());
        let checked = lastbit_kernel::follows(&recipe.0, &mut self.subject()?, shape, seed, harness);
        Ok(RecipeReport::of_check("closure", shape, checked?))
    }
}

impl Recipe {
    /// A matrix unit, such as `h100-f16`.
    pub fn preset(name: &str) -> Result<Recipe> {
        lastbit_kernel::Recipe::preset(name).map(Recipe)
    }

    /// What it does, in a few lines.
    pub fn explanation(&self) -> Vec<String> {
        self.0.words()
    }

    /// The values of A B, row by row, for the shape `[m, n, k]`. Each input must be exact in the recipe's format.
    pub fn replay<T: Copy + Into<f64>>(&self, a: &[T], b: &[T], shape: [usize; 3]) -> Result<Vec<f64>> {
        let shape @ Shape { m, n, k } = shape_of(shape)?;
        if (a.len(), b.len()) != (m * k, k * n) {
            return Err(Error::usage(format!(
                "the shape {shape} takes {} and {} values, not {} and {}",
                m * k,
                k * n,
                a.len(),
                b.len()
            )));
        }
        let [a, b] = [a, b].map(|values| values.iter().map(|&value| value.into()).collect::<Vec<f64>>());
        if let Some((_, cause)) = [&a, &b].into_iter().find_map(|values| first_unfit(values, self.0.formats().0)) {
            return Err(cause);
        }
        let mut c = vec![0.0; m * n];
        self.0.multiply(shape, [&a, &b], &mut c, None, lastbit_system::all_cores(), &|| Ok(()))?;
        Ok(c)
    }
}

impl Display for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0.to_toml())
    }
}

impl FromStr for Recipe {
    type Err = Error;

    fn from_str(text: &str) -> Result<Recipe> {
        lastbit_kernel::Recipe::parse(text).map(Recipe)
    }
}
