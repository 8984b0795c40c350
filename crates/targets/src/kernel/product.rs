//! How sums and matrix products are called. Each is seen as C = alpha A B + beta C, with A of M by K and B of K by N.

use super::interface::{Arguments, ArrayId, Parameters, SizeParameter};
use lastbit_error::{Error, Result};
use lastbit_float::{Format, names};
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

const M: SizeParameter = SizeParameter { name: "m", array: ArrayId::Output(0), axis: 0 };
const N: SizeParameter = SizeParameter { name: "n", array: ArrayId::Output(0), axis: 1 };
const K: SizeParameter = SizeParameter { name: "k", array: ArrayId::Input(0), axis: 1 };

/// The parameters of a product. Every array has two dimensions, even for a dot product. A plain sum has no B.
pub const PRODUCT: Parameters =
    Parameters { inputs: &["a", "b"], outputs: &["c"], sizes: &[M, N, K], scalars: &["alpha", "beta"] };

/// The scalars of a product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    /// What multiplies A B.
    pub alpha: f64,
    /// What multiplies the output's earlier value.
    pub beta: f64,
}

impl Scaling {
    /// Plain C = A B.
    pub const NONE: Scaling = Scaling { alpha: 1.0, beta: 0.0 };
    pub(super) const ALPHA_INDEX: usize = 0;
    pub(super) const BETA_INDEX: usize = 1;

    /// In the order of [`PRODUCT`].
    pub fn scalars(self) -> [f64; 2] {
        [self.alpha, self.beta]
    }
}

/// The sizes of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The rows of A and of C.
    pub m: usize,
    /// The columns of B and of C.
    pub n: usize,
    /// The terms in each output.
    pub k: usize,
}

impl Shape {
    /// CBLAS takes its sizes as `int`.
    pub const MAX_SIZE: usize = i32::MAX as usize;

    /// It fails if a size is zero or too large.
    pub fn new(m: usize, n: usize, k: usize) -> Result<Shape> {
        let shape = Shape { m, n, k };
        if [m, n, k].iter().all(|size| (1..=Shape::MAX_SIZE).contains(size)) {
            Ok(shape)
        } else {
            Err(Error::usage(format!("the shape {shape} must have sizes from 1 to {}", Shape::MAX_SIZE)))
        }
    }

    /// The shape of a call of a product.
    pub fn of(arguments: &Arguments) -> Shape {
        Shape { m: M.of(arguments), n: N.of(arguments), k: K.of(arguments) }
    }

    /// Where an output is, given its index when they are counted row by row.
    pub fn row_and_column(self, flat: usize) -> (usize, usize) {
        (flat / self.n, flat % self.n)
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}x{}x{}", self.m, self.n, self.k)
    }
}

/// The signature of the code that computes a product. It limits the shapes that the code can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallingConvention {
    /// `T f(x, n)`: M and N are 1, and there is no B.
    Sum,
    /// `T f(x, y, n)`: M and N are 1.
    Dot,
    /// `f(a, x, y, m, k)`: N is 1.
    Gemv,
    /// `f(a, b, c, n)`: all three sizes are equal.
    Square,
    /// `f(a, b, c, m, n, k)`.
    Mnk,
}

impl CallingConvention {
    const ALL: [CallingConvention; 5] = [Self::Sum, Self::Dot, Self::Gemv, Self::Square, Self::Mnk];

    /// Its name as the value of the option `abi`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Dot => "dot",
            Self::Gemv => "gemv",
            Self::Square => "square",
            Self::Mnk => "mnk",
        }
    }

    /// Whether there is just one output, which a C function returns.
    pub fn has_one_output(self) -> bool {
        matches!(self, Self::Sum | Self::Dot)
    }

    /// What the code is passed unless the user says otherwise. On a device, nothing can be returned.
    pub(crate) fn default_arguments(self, is_on_device: bool) -> &'static str {
        match self {
            Self::Sum if is_on_device => "a, c, k",
            Self::Sum => "a, k",
            Self::Dot if !is_on_device => "a, b, k",
            Self::Dot | Self::Square => "a, b, c, k",
            Self::Gemv => "a, b, c, m, k",
            Self::Mnk => "a, b, c, m, n, k",
        }
    }

    /// Fails unless code with this signature can be given `shape`.
    pub fn check(self, shape @ Shape { m, n, k }: Shape) -> Result<()> {
        let wanted = match self {
            Self::Sum | Self::Dot if m * n != 1 => "K alone",
            Self::Gemv if n != 1 => "Mx1xK",
            Self::Square if m != k || n != k => "one size",
            _ => return Ok(()),
        };
        Err(Error::usage(format!("a {} kernel cannot take the shape {shape}; give {wanted}", self.name())))
    }
}

impl FromStr for CallingConvention {
    type Err = Error;

    fn from_str(text: &str) -> Result<CallingConvention> {
        names::choose("kernel signature", text, &Self::ALL.map(|convention| (convention.name(), convention)))
    }
}

/// How the code expects A and B to be stored. It is given arrays with the strides to match. C is always row-major.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// Whether A is stored as K rows of M, and not as M rows of K.
    pub a_transposed: bool,
    /// Whether B is stored as N rows of K, and not as K rows of N.
    pub b_transposed: bool,
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Layout> {
        let named = |name: &'static str| {
            (name, Layout { a_transposed: name.starts_with('t'), b_transposed: name.ends_with('t') })
        };
        names::choose("layout", text, &["nn", "nt", "tn", "tt"].map(named))
    }
}

impl Display for Layout {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let letter = |is_transposed: bool| if is_transposed { 't' } else { 'n' };
        write!(f, "{}{}", letter(self.a_transposed), letter(self.b_transposed))
    }
}

/// The formats of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelFormats {
    /// That of A and B.
    pub input: Format,
    /// That of C.
    pub output: Format,
}

impl KernelFormats {
    /// Fails unless code under test can take and give these formats.
    pub fn check(self) -> Result<()> {
        let callable = [Format::F64, Format::F32, Format::F16, Format::BF16];
        match [self.input, self.output].into_iter().find(|format| !callable.contains(format)) {
            Some(format) => Err(Error::usage(format!("a kernel's formats are f64, f32, f16 and bf16, not {format}"))),
            None => Ok(()),
        }
    }
}

/// As in "f16 to f32".
impl Display for KernelFormats {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} to {}", self.input, self.output)
    }
}
