//! Comparing two results.

use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_float::simd::Level;
use lastbit_schema::DiffReport;
use lastbit_targets::fenv;
use lastbit_tensor::{Files, Options, Paired, Side, Tensor, Tolerance, compare};
use std::fmt::Display;
use std::path::{Path, PathBuf};

mod sealed {
    pub trait Element: bytemuck::Pod {
        const ELEMENT: lastbit_tensor::Element;
    }
}

/// What a slice to compare may hold: `f32`, `f64` or an integer. With [`Diff::format`], `u8` and `u16` hold the bits
/// of a small format.
pub trait Element: sealed::Element {}

macro_rules! elements {
    ($($($type:ty),* => $element:expr;)*) => {$($(
        impl sealed::Element for $type {
            const ELEMENT: lastbit_tensor::Element = $element;
        }
        impl Element for $type {}
    )*)*};
}

elements! {
    f32 => lastbit_tensor::Element::Float(Format::F32);
    f64 => lastbit_tensor::Element::Float(Format::F64);
    i8, i16, i32, i64 => lastbit_tensor::Element::Int { bytes: size_of::<Self>(), signed: true };
    u8, u16, u32, u64 => lastbit_tensor::Element::Int { bytes: size_of::<Self>(), signed: false };
}

/// The settings of a comparison. Each takes what the command's option of the same name does.
///
/// ```
/// use lastbit::{Agreement, Diff};
///
/// let report = Diff::new().steps(1).run(&[1.0f32, 2.0], &[1.0f32, 2.0000002])?;
/// assert_eq!((report.verdict, report.max_steps), (Agreement::Equivalent, 1));
/// # Ok::<(), lastbit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Diff {
    pub(crate) atol: Option<f64>,
    pub(crate) rtol: Option<f64>,
    pub(crate) steps: Option<u64>,
    pub(crate) exact: bool,
    pub(crate) format: Option<String>,
    pub(crate) shape: Option<Vec<usize>>,
    pub(crate) names: Vec<String>,
    pub(crate) truth: Option<PathBuf>,
}

impl Diff {
    /// With the default tolerance of `torch.testing.assert_close` for the format. Its `atol` is multiplied by the
    /// expected values' RMS, if that is under 1.
    pub fn new() -> Diff {
        Diff::default()
    }

    /// The absolute part of the tolerance. The relative part is then 0 unless it is set too.
    pub fn atol(self, atol: f64) -> Diff {
        Diff { atol: Some(atol), ..self }
    }

    /// The part of the tolerance that is relative to the expected value.
    pub fn rtol(self, rtol: f64) -> Diff {
        Diff { rtol: Some(rtol), ..self }
    }

    /// A tolerance in representable values.
    pub fn steps(self, steps: u64) -> Diff {
        Diff { steps: Some(steps), ..self }
    }

    /// Whether only identical elements agree.
    pub fn exact(self, exact: bool) -> Diff {
        Diff { exact, ..self }
    }

    /// The format of `u8` or `u16` bits, and of files that do not record theirs.
    pub fn format(self, format: impl Display) -> Diff {
        Diff { format: Some(format.to_string()), ..self }
    }

    /// The shape of slices and flat files, row-major. With it, edges, tiles and transposes can be recognised.
    pub fn shape(self, shape: impl AsRef<[usize]>) -> Diff {
        Diff { shape: Some(shape.as_ref().to_vec()), ..self }
    }

    /// Adds a tensor to compare in [`Diff::files`]. With none, all are compared.
    pub fn name(mut self, name: impl Display) -> Diff {
        self.names.push(name.to_string());
        self
    }

    /// A file with a more precise result, for [`Diff::files`].
    pub fn truth(self, truth: impl Into<PathBuf>) -> Diff {
        Diff { truth: Some(truth.into()), ..self }
    }

    /// Compares two slices.
    pub fn run<A: Element, E: Element>(&self, actual: &[A], expected: &[E]) -> Result<DiffReport> {
        self.run_sides(self.side("actual", actual), self.side("expected", expected), None)
    }

    /// Compares two slices, and says which is nearer to a more precise one.
    pub fn run_with_truth<A: Element, E: Element, T: Element>(
        &self,
        actual: &[A],
        expected: &[E],
        truth: &[T],
    ) -> Result<DiffReport> {
        self.run_sides(self.side("actual", actual), self.side("expected", expected), Some(self.side("truth", truth)))
    }

    /// Compares two files or folders, and gives a report for each tensor.
    pub fn files(&self, actual: impl AsRef<Path>, expected: impl AsRef<Path>) -> Result<Vec<DiffReport>> {
        let run = || {
            let files = self.open(actual.as_ref(), expected.as_ref())?;
            files.names.iter().map(|name| self.compare_named(&files, name)).collect::<Result<_>>()
        };
        fenv::standard(run)
    }

    fn tolerance(&self) -> Result<Option<Tolerance>> {
        if let Some(bad) =
            [self.atol, self.rtol].into_iter().flatten().find(|part| !(0.0..f64::INFINITY).contains(part))
        {
            return Err(Error::usage(format!(
                "a tolerance must be a finite number that is not negative, unlike {bad}"
            )));
        }
        let within = self
            .atol
            .or(self.rtol)
            .map(|_| Tolerance::Within { atol: self.atol.unwrap_or(0.0), rtol: self.rtol.unwrap_or(0.0) });
        let mut given =
            [within, self.steps.map(Tolerance::Steps), self.exact.then_some(Tolerance::Exact)].into_iter().flatten();
        match (given.next(), given.next()) {
            (tolerance, None) => Ok(tolerance),
            _ => Err(Error::usage("give one kind of tolerance: atol and rtol, or steps, or exact")),
        }
    }

    fn parsed_format(&self) -> Result<Option<Format>> {
        self.format.as_deref().map(str::parse).transpose()
    }

    fn side<'a, T: Element>(&self, place: &str, values: &'a [T]) -> Result<Side<'a>> {
        let holds_bits = |format: &Format| T::ELEMENT.format().is_none() && format.bytes() == size_of::<T>();
        let element = self.parsed_format()?.filter(holds_bits).map_or(T::ELEMENT, lastbit_tensor::Element::Float);
        let tensor =
            Tensor::borrowed(bytemuck::cast_slice(values), element, self.shape.clone().unwrap_or(vec![values.len()]));
        Ok(Side::of(tensor.map_err(|cause| cause.about(place))?, place))
    }

    fn run_sides(
        &self,
        actual: Result<Side>,
        expected: Result<Side>,
        truth: Option<Result<Side>>,
    ) -> Result<DiffReport> {
        fenv::standard(|| self.compare("", [&actual?, &expected?], truth.transpose()?.as_ref()))
    }

    fn compare(&self, name: &str, sides: [&Side; 2], truth: Option<&Side>) -> Result<DiffReport> {
        Ok(DiffReport::new(name, sides, compare(sides[0], sides[1], truth, self.tolerance()?, Level::chosen()?)?))
    }

    pub(crate) fn open(&self, actual: &Path, expected: &Path) -> Result<Files> {
        self.tolerance()?;
        let options = Options { format: self.parsed_format()?, shape: self.shape.clone(), names: self.names.clone() };
        Files::open(actual, expected, self.truth.as_deref(), &options)
    }

    pub(crate) fn compare_named(&self, files: &Files, name: &str) -> Result<DiffReport> {
        match files.read(name)? {
            Paired::Both { actual, expected, truth } => self.compare(name, [&actual, &expected], truth.as_ref()),
            Paired::Missing(side) => Ok(DiffReport::missing(name, side)),
        }
    }
}

/// Asserts that two slices, arrays or vectors agree. If they do not, the message is the whole report.
///
/// Any setting of [`Diff`] may follow as `name = value`.
///
/// ```
/// use lastbit::assert_close;
///
/// let sums = vec![0.1f32 + 0.2, 1.0];
/// assert_close!(sums, [0.3f32, 1.0]);
/// assert_close!(sums, [0.3f64, 1.0], atol = 1e-7, rtol = 0.0);
/// ```
#[macro_export]
macro_rules! assert_close {
    ($actual:expr, $expected:expr $(, $setting:ident = $value:expr)* $(,)?) => {
        match $crate::Diff::new()$(.$setting($value))*.run(&$actual[..], &$expected[..]) {
            Ok(report) => report.assert_pass(),
            Err(error) => panic!("{error}"),
        }
    };
}
