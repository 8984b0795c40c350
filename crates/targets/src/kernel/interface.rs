//! The one way in which every kernel is called.

use crate::device::backend::Backend;
use lastbit_array::ArrayMut;
use lastbit_error::{Error, Result};

/// What a kernel is given in one call. A transposed operand is an array with swapped strides.
///
/// An array's storage may go on past its last element, with a margin that the caller checks afterwards. A kernel that
/// works on copies must copy all of the storage in, and all of it back.
pub struct Arguments<'call, 'memory> {
    /// The arrays that the kernel reads. They are mutable because a faulty kernel may write to them, and the caller
    /// must be able to see that.
    pub inputs: &'call mut [ArrayMut<'memory>],
    /// The kernel fills these.
    pub outputs: &'call mut [ArrayMut<'memory>],
    /// One for each of [`Parameters::scalars`].
    pub scalars: &'call [f64],
}

/// Code that fills its output arrays. It leaves the floating-point environment as it found it.
pub trait Kernel {
    /// Runs it once.
    fn call(&mut self, arguments: &mut Arguments) -> Result<()>;

    /// Runs it `repeats` times, and returns the mean seconds of a run. A device leaves out the time to move the data.
    fn timed(&mut self, arguments: &mut Arguments, repeats: u32) -> Result<f64> {
        let start = std::time::Instant::now();
        (0..repeats).try_for_each(|_| self.call(arguments))?;
        Ok(start.elapsed().as_secs_f64() / f64::from(repeats))
    }

    /// Whether the scalar at this index is passed on to the code. If not, the caller must give its neutral value.
    fn takes_scalar(&self, _index: usize) -> bool {
        false
    }

    /// The back end of its device, if it runs on one.
    fn backend(&self) -> Option<Backend> {
        None
    }

    /// Builds the `lastbit_kernel` in `source`, which takes the same arrays and then their sizes.
    fn build_on_same_device(&self, _source: &str) -> Result<Box<dyn Kernel>> {
        Err(Error::internal("the kernel runs on no device"))
    }
}

/// One of a call's arrays, by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayId {
    /// In [`Arguments::inputs`].
    Input(usize),
    /// In [`Arguments::outputs`].
    Output(usize),
}

/// A size that compiled code takes beside its pointers: the length of one axis of one array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeParameter {
    /// What a line of C calls it.
    pub name: &'static str,
    /// The array that has this size.
    pub array: ArrayId,
    /// The axis of that array.
    pub axis: usize,
}

impl SizeParameter {
    /// Its value in a call.
    pub fn of(&self, arguments: &Arguments) -> usize {
        match self.array {
            ArrayId::Input(index) => arguments.inputs[index].shape()[self.axis],
            ArrayId::Output(index) => arguments.outputs[index].shape()[self.axis],
        }
    }
}

/// The names that a line of C, or a device kernel's list of arguments, may use.
#[derive(Debug)]
pub struct Parameters {
    /// The input arrays. A call may leave out the last ones, as a plain sum leaves out B.
    pub inputs: &'static [&'static str],
    /// The output arrays. If the line names none of them, its value is stored in the first.
    pub outputs: &'static [&'static str],
    /// The sizes, each a `long`.
    pub sizes: &'static [SizeParameter],
    /// The scalars, each a `float`, or a `double` if the output is f64.
    pub scalars: &'static [&'static str],
}
