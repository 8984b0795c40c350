//! Comparing two results.

use lastbit_array::Array;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_schema::DiffReport;
use lastbit_targets::fenv;
use lastbit_tensor::{Side, Tolerance};
use std::fmt::Display;
#[cfg(feature = "files")]
use {
    lastbit_tensor::{Input, Options, Paired, Pairing},
    std::path::{Path, PathBuf},
};

mod sealed {
    pub trait Element: bytemuck::Pod {
        const ELEMENT: lastbit_array::Element;
    }
}

/// What a slice to compare may hold: `f32`, `f64` or an integer. With [`Diff::format`], `u8` and `u16` hold the bits
/// of a small format.
pub trait Element: sealed::Element {}

macro_rules! elements {
    ($($($type:ty),* => $element:expr;)*) => {$($(
        impl sealed::Element for $type {
            const ELEMENT: lastbit_array::Element = $element;
        }
        impl Element for $type {}
    )*)*};
}

elements! {
    f32 => lastbit_array::Element::Float(Format::F32);
    f64 => lastbit_array::Element::Float(Format::F64);
    i8, i16, i32, i64 => lastbit_array::Element::Int { bytes: size_of::<Self>(), signed: true };
    u8, u16, u32, u64 => lastbit_array::Element::Int { bytes: size_of::<Self>(), signed: false };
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
    #[cfg(feature = "files")]
    pub(crate) names: Vec<String>,
    #[cfg(feature = "files")]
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

    /// Compares two slices.
    pub fn run<A: Element, E: Element>(&self, actual: &[A], expected: &[E]) -> Result<DiffReport> {
        self.compare("", &self.side("actual", actual)?, &self.side("expected", expected)?, None)
    }

    /// Compares two slices, and says which is nearer to a more precise one.
    pub fn run_with_truth<A: Element, E: Element, T: Element>(
        &self,
        actual: &[A],
        expected: &[E],
        truth: &[T],
    ) -> Result<DiffReport> {
        let actual = self.side("actual", actual)?;
        let expected = self.side("expected", expected)?;
        self.compare("", &actual, &expected, Some(&self.side("truth", truth)?))
    }

    /// `None` asks for the default.
    fn tolerance(&self) -> Result<Option<Tolerance>> {
        let mut parts = [self.atol, self.rtol].into_iter().flatten();
        if let Some(bad) = parts.find(|part| !(0.0..f64::INFINITY).contains(part)) {
            let cause = format!("a tolerance must be a finite number that is not negative, unlike {bad}");
            return Err(Error::usage(cause));
        }
        let within = Tolerance::Within { atol: self.atol.unwrap_or(0.0), rtol: self.rtol.unwrap_or(0.0) };
        match (self.atol.is_some() || self.rtol.is_some(), self.steps, self.exact) {
            (false, None, false) => Ok(None),
            (true, None, false) => Ok(Some(within)),
            (false, Some(steps), false) => Ok(Some(Tolerance::Steps(steps))),
            (false, None, true) => Ok(Some(Tolerance::Exact)),
            _ => Err(Error::usage("give one kind of tolerance: atol and rtol, or steps, or exact")),
        }
    }

    fn parsed_format(&self) -> Result<Option<Format>> {
        self.format.as_deref().map(str::parse).transpose()
    }

    fn side<'a, T: Element>(&self, label: &str, values: &'a [T]) -> Result<Side<'a>> {
        let holds_bits_of = |format: &Format| T::ELEMENT.format().is_none() && format.bytes() == size_of::<T>();
        let element = self.parsed_format()?.filter(holds_bits_of).map_or(T::ELEMENT, Into::into);
        let flat = [values.len()];
        let array = Array::new(bytemuck::cast_slice(values), element, self.shape.as_deref().unwrap_or(&flat));
        Ok(Side::of(array.map_err(|cause| cause.about(label))?, label))
    }

    /// Every comparison goes through here. The caller's thread may flush subnormals, which would hide differences.
    fn compare(&self, name: &str, actual: &Side, expected: &Side, truth: Option<&Side>) -> Result<DiffReport> {
        fenv::standard(|| lastbit_tensor::diff(name, actual, expected, truth, self.tolerance()?))
    }
}

/// These need the feature `files`, which is on by default.
#[cfg(feature = "files")]
impl Diff {
    /// Adds a tensor to compare in [`Diff::files`]. With none, all are compared.
    pub fn name(mut self, name: impl Display) -> Diff {
        self.names.push(name.to_string());
        self
    }

    /// A file with a more precise result, for [`Diff::files`].
    pub fn truth(self, truth: impl Into<PathBuf>) -> Diff {
        Diff { truth: Some(truth.into()), ..self }
    }

    /// Compares two files or folders, and gives a report for each tensor.
    pub fn files(&self, actual: impl AsRef<Path>, expected: impl AsRef<Path>) -> Result<Vec<DiffReport>> {
        let truth = self.truth.as_deref().map(Input::Path);
        let pairing = self.open(Input::Path(actual.as_ref()), Input::Path(expected.as_ref()), truth)?;
        pairing.names.iter().map(|name| self.compare_named(&pairing, name)).collect()
    }

    /// Checks the settings, and lists the inputs' tensors. [`Diff::files`] and the `diff` request both start here.
    pub(crate) fn open(&self, actual: Input, expected: Input, truth: Option<Input>) -> Result<Pairing> {
        self.tolerance()?;
        let options = Options { format: self.parsed_format()?, shape: self.shape.clone(), names: self.names.clone() };
        fenv::standard(|| Pairing::open(actual, expected, truth, &options))
    }

    pub(crate) fn compare_named(&self, pairing: &Pairing, name: &str) -> Result<DiffReport> {
        // Text is rounded as it is read, so reading needs the standard environment too.
        match fenv::standard(|| pairing.read(name))? {
            Paired::Both { actual, expected, truth } => self.compare(name, &actual, &expected, truth.as_ref()),
            Paired::Missing(side) => Ok(lastbit_tensor::missing(name, side)),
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
