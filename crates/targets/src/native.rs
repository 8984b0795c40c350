//! Calling machine code in this process.

use crate::column::Column;
use crate::constants::{self, Constant};
use crate::fenv::Environment;
use crate::needs::Needs;
use crate::target::{Instance, Target};
use bytemuck::Pod;
use lastbit_error::Result;
use lastbit_float::{Format, MAX_ARGS};
use std::ffi::c_void;
use std::mem::transmute_copy;
use std::path::PathBuf;

/// The code that is called.
pub(crate) enum Entry {
    /// The address of a C function whose arguments and result are all `float` or all `double`.
    Scalar(usize),
    Shim {
        /// The address of its `lastbit_run`.
        run: usize,
        /// The address of the library function for it to call, unless it was compiled with the function's source.
        symbol: Option<usize>,
        /// The numbers written in that source and in the user's line of C.
        literals: Vec<Constant>,
    },
}

/// A function in a library or a shim that has been loaded.
pub(crate) struct Native {
    pub entry: Entry,
    pub needs: Needs,
    /// The floating-point environment to call it in: the one in force after it loaded, since loading fast-math code may
    /// turn on flushing.
    pub environment: Environment,
    /// The digest of the compiled shim. Empty if it has no shim.
    pub shim_digest: String,
    /// The file of the library that it is in, unless it was compiled from source.
    pub library: Option<PathBuf>,
}

impl Native {
    pub fn new(entry: Entry, needs: Needs, environment: Environment) -> Native {
        Native { entry, needs, environment, shim_digest: String::new(), library: None }
    }
}

impl Target for Native {
    fn code(&self) -> String {
        self.shim_digest.clone() + &self.library.as_deref().map(crate::library::digest_of).unwrap_or_default()
    }

    fn constants(&self, format: Format) -> Vec<f64> {
        let found = match &self.entry {
            Entry::Scalar(address) => constants::in_code(*address),
            Entry::Shim { run, symbol, literals } => {
                [constants::in_code(symbol.unwrap_or(*run)), literals.clone()].concat()
            }
        };
        constants::values(found, format)
    }

    fn needs(&self) -> Needs {
        self.needs
    }

    fn instance(&self) -> Result<Box<dyn Instance + '_>> {
        Ok(Box::new(self))
    }
}

/// Stores each slot's result. A loop around a single call is a tenth slower whenever its code happens to span two
/// cache lines, so this one is unrolled to make four calls.
#[inline(always)]
fn store_each<T>(results: &mut [T], result: impl Fn(usize) -> T) {
    let (fours, rest) = results.as_chunks_mut::<4>();
    for (first, four) in (0..).step_by(4).zip(fours.iter_mut()) {
        four[0] = result(first);
        four[1] = result(first + 1);
        four[2] = result(first + 2);
        four[3] = result(first + 3);
    }
    (4 * fours.len()..).zip(rest).for_each(|(slot, stored)| *stored = result(slot));
}

/// Calls a scalar function once for each slot.
///
/// # Safety
/// `address` is a C function from `args.len()` values of `T` to one.
unsafe fn call_each<T: Pod>(address: usize, args: &[Column], results: &mut [T]) {
    // All three are cut to length here, so that the loops need no bounds checks. Where the function has fewer
    // arguments, the unused slices just repeat its last.
    let [x, y, z] = [0, 1, 2].map(|place| &args[place.min(args.len() - 1)].values::<T>()[..results.len()]);
    // SAFETY: the caller vouches for the signature.
    unsafe {
        match args.len() {
            1 => {
                let function: extern "C" fn(T) -> T = transmute_copy(&address);
                store_each(results, |slot| function(x[slot]));
            }
            2 => {
                let function: extern "C" fn(T, T) -> T = transmute_copy(&address);
                store_each(results, |slot| function(x[slot], y[slot]));
            }
            _ => {
                let function: extern "C" fn(T, T, T) -> T = transmute_copy(&address);
                store_each(results, |slot| function(x[slot], y[slot], z[slot]));
            }
        }
    }
}

impl Instance for &Native {
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()> {
        type Run = extern "C" fn(usize, *const *mut c_void, *mut c_void, usize);
        // SAFETY: the signature is the user's claim about their code, which runs in a worker that may crash.
        self.environment.around(|| unsafe {
            match self.entry {
                Entry::Scalar(address) if results.kind().format() == Some(Format::F32) => {
                    call_each(address, args, &mut results.values_mut::<f32>()[..len]);
                }
                Entry::Scalar(address) => call_each(address, args, &mut results.values_mut::<f64>()[..len]),
                Entry::Shim { run, symbol, .. } => {
                    let mut pointers = [std::ptr::null_mut(); MAX_ARGS];
                    for (pointer, column) in pointers.iter_mut().zip(args) {
                        *pointer = column.values_mut::<u8>().as_mut_ptr().cast();
                    }
                    let run: Run = transmute_copy(&run);
                    run(symbol.unwrap_or(0), pointers.as_ptr(), results.values_mut::<u8>().as_mut_ptr().cast(), len);
                }
            }
        });
        Ok(())
    }
}
