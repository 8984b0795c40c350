//! Code under test, behind one narrow trait on whole buffers. All calls into such code are here.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod array;
mod caller;
mod closure;
mod column;
mod compile;
pub mod constants;
pub mod device;
mod exec;
pub mod fenv;
mod guarded;
pub mod hosted;
mod kernel;
mod known;
mod library;
mod math;
mod native;
mod open;
mod shim;

pub use array::ArrayNeeds;
pub use closure::{Closure, KernelClosure};
pub use column::Column;
pub use compile::is_source;
pub use guarded::{Guarded, Placement};
pub use kernel::{
    Arguments, ArrayId, CallingConvention, Geometry, Kernel, KernelFormats, KernelSubject, KernelTargetOptions, Layout,
    PRODUCT, Parameters, Scaling, Shape, SizeParameter, open_kernel,
};
pub use math::Math;
pub use open::{Abi, Named, TargetOptions, named, open, published_name};
pub use shim::Half;

use device::Claims;
use lastbit_error::Result;
use lastbit_float::{Args, Format, Rounding, Type};
use lastbit_oracle::Function;

/// The types of a function's arguments and of its result.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Signature {
    pub args: Vec<Type>,
    pub result: Format,
}

impl Signature {
    /// That of `function` with results in `format`, and arguments in `from` if that is given.
    pub fn of(function: &Function, format: Format, from: Option<Format>) -> Signature {
        let of_letter = |letter: char| if letter == 'n' { Type::Int } else { Type::Float(from.unwrap_or(format)) };
        Signature { args: function.arguments().chars().map(of_letter).collect(), result: format }
    }
}

/// How a target wants to be called.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// How many inputs share a vector, and so may affect each other's results. A power of two.
    pub lanes: usize,
    /// In the pass over the inputs, every call's length is a multiple of this power of two, which `lanes` divides.
    pub group: usize,
    /// What it asks of its arrays, if it takes whole ones.
    pub array: Option<ArrayNeeds>,
    /// The inputs in a full call, a power of two.
    pub block: usize,
    /// The most instances that may run at once.
    pub threads: usize,
    /// Whether it stores its own results, and so might leave some out.
    pub may_skip: bool,
    /// Whether a call is so dear that inputs are not tried one by one to find a fault.
    pub is_remote: bool,
    /// Whether a call leaves its core idle, so that more threads than cores are of use.
    pub waits: bool,
}

impl Default for Needs {
    fn default() -> Self {
        Needs {
            lanes: 1,
            group: 1,
            array: None,
            block: lastbit_oracle::screen::TILE,
            threads: usize::MAX,
            may_skip: false,
            is_remote: false,
            waits: false,
        }
    }
}

/// A function under test: a maker of instances, one for each thread.
pub trait Target: Sync {
    /// How to call it.
    fn needs(&self) -> Needs;
    /// An instance for the calling thread.
    fn instance(&self) -> Result<Box<dyn Instance + '_>>;

    /// A digest of its code, where that can be had.
    fn code(&self) -> String {
        String::new()
    }

    /// The numbers that its code or source holds, likeliest first, if its arguments are in this format.
    /// A search tries them as inputs.
    fn constants(&self, _format: Format) -> Vec<f64> {
        Vec::new()
    }

    /// What its device says of its arithmetic.
    fn claims(&self) -> Option<Claims> {
        None
    }

    /// The rounding that its name or its device prescribes.
    fn rounding(&self) -> Option<Rounding> {
        None
    }
}

/// Inputs in which the bits of one argument count up from slot to slot.
#[allow(missing_docs)]
pub struct Consecutive {
    pub arguments: usize,
    pub axis: usize,
    /// Each argument's bits in slot 0.
    pub first: Args,
    /// A slot outside these repeats the nearest that is inside.
    pub slots: std::ops::Range<usize>,
}

/// One thread's way into a target. It leaves the floating-point environment as it found it.
pub trait Instance {
    /// Computes the first `len` results.
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()>;

    /// The same, making the inputs itself. None if it needs them listed.
    fn call_range(&mut self, _range: &Consecutive, _results: &mut Column, _len: usize) -> Option<Result<()>> {
        None
    }
}

/// What a target's results depend on, such as the library or the compiler, by name.
pub type Origin = Vec<(&'static str, String)>;

/// A target with what it claims to compute.
#[allow(missing_docs)]
pub struct Subject<'a> {
    pub name: String,
    pub function: Function,
    pub signature: Signature,
    pub target: Box<dyn Target + 'a>,
    pub origin: Origin,
}
