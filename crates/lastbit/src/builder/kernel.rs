//! Rust closures as kernels, and their recipes.

use super::closure::Value;
use super::closure::sealed::Holds;
use lastbit_error::{Error, Result, Spelling, message};
use lastbit_float::{Format, Type};
use lastbit_kernel::{Declared, Execution, Factors, HarnessOptions, Reach, RevealOptions, Stop, report, verify_recipe};
use lastbit_schema::{AuditReport, RecipeReport};
use lastbit_targets::{Arguments, CallingConvention, KernelClosure, KernelFormats, KernelSubject, Scaling, Shape};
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
    /// What the closure's input type can hold, which settles or checks the format.
    input_type: Holds,
    output_type: Holds,
    format: Option<String>,
    out_format: Option<String>,
    layout: String,
    narrowed_inputs: Option<String>,
    accumulator: Option<String>,
    allow: Option<String>,
    declared: Declared,
    seed: u64,
    one_shape: bool,
}

/// How a kernel computes each output, to the bit. It is written and read as TOML, with `to_string` and `parse`.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe(lastbit_kernel::Recipe);

fn shape_of([m, n, k]: [usize; 3]) -> Result<Shape> {
    Shape::new(m, n, k)
}

/// Reads what an audit is to allow.
pub(crate) fn allows_flushing(excuse: &str) -> Result<bool> {
    lastbit_float::names::choose("excuse for a kernel", excuse, &[("ftz", true)])
}

/// The index of the first value that `format` does not hold, and the error to give for it.
pub(crate) fn first_unfit(values: &[f64], format: Format) -> Option<(usize, Error)> {
    let at = values.iter().position(|&value| format.through(value, Default::default()) != value && !value.is_nan())?;
    Some((at, Error::input(format!("{format} is due, which cannot hold {}; convert it first", values[at]))))
}

impl<'a> Kernel<'a> {
    /// All three matrices are row-major. With [`Kernel::format`], `u16` holds the bits of f16 or bf16.
    pub fn new<T: Value, U: Value>(mut multiply: impl FnMut(&[T], &[T], &mut [U], [usize; 3]) + 'a) -> Kernel<'a> {
        let closure = KernelClosure::new(move |arguments: &mut Arguments| {
            let Shape { m, n, k } = Shape::of(arguments);
            let [a, b] = [0, 1].map(|input| bytemuck::cast_slice(arguments.inputs[input].bytes()));
            multiply(a, b, bytemuck::cast_slice_mut(arguments.outputs[0].bytes_mut()), [m, n, k])
        });
        Kernel {
            closure,
            input_type: T::HOLDS,
            output_type: U::HOLDS,
            format: None,
            out_format: None,
            layout: "nn".into(),
            narrowed_inputs: None,
            accumulator: None,
            allow: None,
            declared: Declared::default(),
            seed: 0,
            one_shape: false,
        }
    }

    /// The format of the inputs, and of an output of the same type.
    pub fn format(self, format: impl Display) -> Self {
        Kernel { format: Some(format.to_string()), ..self }
    }

    /// The format of the output.
    pub fn out_format(self, format: impl Display) -> Self {
        Kernel { out_format: Some(format.to_string()), ..self }
    }

    /// `nn`, `nt`, `tn` or `tt`: whether A, and B, is stored transposed.
    pub fn layout(self, layout: impl Display) -> Self {
        Kernel { layout: layout.to_string(), ..self }
    }

    /// The seed for the probes' data.
    pub fn seed(self, seed: u64) -> Self {
        Kernel { seed, ..self }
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
        Kernel { declared: Declared { aligned, ..self.declared }, ..self }
    }

    /// Reveals it without calling it at any other K.
    pub fn one_shape(self, one_shape: bool) -> Self {
        Kernel { one_shape, ..self }
    }

    /// A crash would end the caller's process, so there are margins of NaN but no guard pages.
    fn harness_options(&self) -> HarnessOptions<'static> {
        HarnessOptions { declared: self.declared, ..HarnessOptions::default() }
    }

    fn formats(&self) -> Result<KernelFormats> {
        let resolve = |named: Option<&String>, holds: Holds| {
            let format = named.map(|name| name.parse::<Format>()).transpose()?.or(holds.format());
            format.filter(|&format| holds.suits(Type::Float(format))).ok_or_else(|| {
                Error::usage(message!(
                    "the closure's types do not settle or suit its formats; set <format> or <out-format>"
                ))
            })
        };
        let like_inputs = self.format.as_ref().filter(|_| self.input_type == self.output_type);
        Ok(KernelFormats {
            input: resolve(self.format.as_ref(), self.input_type)?,
            output: resolve(self.out_format.as_ref().or(like_inputs), self.output_type)?,
        })
    }

    fn subject(&mut self) -> Result<KernelSubject<'_>> {
        let formats = self.formats()?;
        formats.check()?;
        Ok(KernelSubject {
            name: "closure".into(),
            convention: CallingConvention::Mnk,
            layout: self.layout.parse()?,
            input: formats.input,
            output: formats.output,
            kernel: Box::new(&mut self.closure),
            origin: Vec::new(),
        })
    }

    /// Tells a legitimate reordering from a wrong kernel, at the shape `[m, n, k]`.
    pub fn audit(&mut self, shape: [usize; 3]) -> Result<AuditReport> {
        let mut options = self.harness_options();
        options.declared.inputs = self.narrowed_inputs.as_deref().map(str::parse).transpose()?;
        options.declared.accumulator = self.accumulator.as_deref().map(str::parse).transpose()?;
        options.declared.flushes = self.allow.as_deref().map_or(Ok(false), allows_flushing)?;
        let seed = self.seed;
        let mut subject = self.subject()?;
        let audit = lastbit_kernel::audit(&mut subject, shape_of(shape)?, seed, options)?;
        Ok(report::audit(&subject, audit, Spelling::Rust))
    }

    /// Its verified recipe. If no recipe gives every bit, the error says why.
    pub fn reveal(&mut self, shape: [usize; 3]) -> Result<Recipe> {
        let reach = if self.one_shape { Reach::OneShape } else { Reach::FarK };
        let settings = RevealOptions { seed: self.seed, reach, aligned: self.declared.aligned, on_risky_phase: None };
        let options = self.harness_options();
        match lastbit_kernel::reveal(&mut self.subject()?, shape_of(shape)?, settings, options) {
            Ok(revealed) => Ok(Recipe(revealed.recipe)),
            Err(Stop::Failed(cause)) => Err(cause),
            Err(stop) => Err(Error::unmatched(message!("no recipe matches: {}", stop.reason()))),
        }
    }

    /// Checks on fresh data whether it has the recipe's bits.
    pub fn follows(&mut self, recipe: &Recipe, shape: [usize; 3]) -> Result<RecipeReport> {
        let shape = shape_of(shape)?;
        let seed = self.seed;
        let options = self.harness_options();
        let check = verify_recipe(&recipe.0, &mut self.subject()?, shape, seed, options)?;
        Ok(report::recipe_check("closure", shape, None, check, Spelling::Rust))
    }
}

impl Recipe {
    /// A matrix unit, such as `h100-f16`.
    pub fn preset(name: &str) -> Result<Recipe> {
        lastbit_kernel::Recipe::preset(name).map(Recipe)
    }

    /// What it does, in a few lines.
    pub fn explanation(&self) -> Vec<String> {
        self.0.explanation()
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
        if let Some((_, cause)) = [&a, &b].into_iter().find_map(|values| first_unfit(values, self.0.formats().input)) {
            return Err(cause);
        }
        let mut c = vec![0.0; m * n];
        let execution = Execution::new(lastbit_system::all_cores(), &|| Ok(()))?;
        self.0.multiply(Factors { shape, a: &a, b: &b }, &mut c, Scaling::NONE, execution)?;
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
