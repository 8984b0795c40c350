//! The traits behind which all functions under test are called, and the data that goes with them.

use crate::claims::Claims;
use crate::column::Column;
use crate::needs::Needs;
use lastbit_error::Result;
use lastbit_float::{Args, Format, Rounding, Type};
use lastbit_oracle::Function;

/// The types of a function's arguments and of its result.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// The arguments' types, in order.
    pub args: Vec<Type>,
    /// The result's format.
    pub result: Format,
}

impl Signature {
    /// The signature of `function` with results in `format`. Its float arguments are in `from`, or else in `format`.
    pub fn of(function: &Function, format: Format, from: Option<Format>) -> Signature {
        let of_letter = |letter: char| if letter == 'n' { Type::Int } else { Type::Float(from.unwrap_or(format)) };
        Signature { args: function.arguments().chars().map(of_letter).collect(), result: format }
    }
}

/// Writes a call such as `pow(x, y)`, from a name and one letter for each argument.
pub(crate) fn written_call(name: &str, letters: &str) -> String {
    format!("{name}({})", letters.chars().map(String::from).collect::<Vec<_>>().join(", "))
}

/// A function under test. Each thread calls it through an [`Instance`] of its own.
pub trait Target: Sync {
    /// How to call it.
    fn needs(&self) -> Needs;

    /// An instance for the calling thread.
    fn instance(&self) -> Result<Box<dyn Instance + '_>>;

    /// A digest of its code, or nothing if the code cannot be read.
    fn code(&self) -> String {
        String::new()
    }

    /// The numbers in its machine code or source, which a search tries as inputs. Those most likely to be thresholds
    /// come first. `format` is that of its arguments, and decides how an integer is read as the bits of a float.
    fn constants(&self, _format: Format) -> Vec<f64> {
        Vec::new()
    }

    /// What its device reports about its own arithmetic, such as whether it keeps subnormals.
    fn claims(&self) -> Option<Claims> {
        None
    }

    /// The rounding that its name or its device prescribes.
    fn rounding(&self) -> Option<Rounding> {
        None
    }
}

/// A block of inputs in which one argument's bits count up by one from slot to slot, and the others stay fixed.
pub struct Consecutive {
    /// How many arguments there are.
    pub arguments: usize,
    /// The index of the argument that counts up.
    pub axis: usize,
    /// Each argument's bits in slot 0.
    pub first: Args,
    /// The slots over which the argument counts up. Any other slot is padding, and repeats the nearest of these.
    pub slots: std::ops::Range<usize>,
}

/// One thread's handle on a target. A call leaves the floating-point environment as it found it.
pub trait Instance {
    /// Computes the first `len` results.
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()>;

    /// Computes the first `len` results on inputs that the target generates itself, which saves sending them to a
    /// device. None if it cannot, in which case the caller lists them and uses [`call`](Self::call).
    fn call_range(&mut self, _range: &Consecutive, _results: &mut Column, _len: usize) -> Option<Result<()>> {
        None
    }
}

/// What a target's results depend on, as names and values, such as `("glibc", "2.36")`.
pub type Origin = Vec<(&'static str, String)>;

/// A target, together with what it claims to compute.
pub struct Subject<'a> {
    /// The target as the user wrote it.
    pub name: String,
    /// The mathematical function that it is judged against.
    pub function: Function,
    /// The types that it takes and returns.
    pub signature: Signature,
    /// The code to call.
    pub target: Box<dyn Target + 'a>,
    /// The library, compiler or device that it came from.
    pub origin: Origin,
}

/// What can be told from a target's name alone.
pub struct Named {
    /// The function that each of its outputs computes.
    pub functions: Vec<&'static str>,
    /// The format of its results, if the name gives one.
    pub format: Option<Format>,
    /// Whether the name also says how to call it, as that of a standard function in a library does.
    pub is_standard: bool,
}
