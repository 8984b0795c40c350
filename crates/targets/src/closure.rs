//! Rust code as a target.

use crate::column::Column;
use crate::constants;
use crate::fenv::Environment;
use crate::kernel::{Arguments, Kernel};
use crate::needs::Needs;
use crate::target::{Instance, Target};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::panic::{AssertUnwindSafe, catch_unwind};

type Body<'a> = dyn Fn(&[Column], &mut Column, usize) + Sync + 'a;

/// A closure over whole columns. It runs in the floating-point environment of the thread that created it, and its
/// panics are caught.
pub struct Closure<'a> {
    body: Box<Body<'a>>,
    needs: Needs,
    environment: Environment,
    /// The address of a function that calls the body. A search looks in the machine code there for constants.
    entry: usize,
}

impl<'a> Closure<'a> {
    /// `body` takes the arguments, the results and how many there are.
    pub fn new<B: Fn(&[Column], &mut Column, usize) + Sync + 'a>(needs: Needs, body: B) -> Closure<'a> {
        let entry: fn(&B, &[Column], &mut Column, usize) = |body, args, results, len| body(args, results, len);
        Closure { body: Box::new(body), needs, environment: Environment::of_this_thread(), entry: entry as usize }
    }
}

impl Target for Closure<'_> {
    fn constants(&self, format: Format) -> Vec<f64> {
        constants::values(constants::in_code(self.entry), format)
    }

    fn needs(&self) -> Needs {
        self.needs
    }

    fn instance(&self) -> Result<Box<dyn Instance + '_>> {
        Ok(Box::new(self))
    }
}

impl Instance for &Closure<'_> {
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()> {
        call_catching_panics(self.environment, || (self.body)(args, results, len))
    }
}

fn call_catching_panics(environment: Environment, body: impl FnOnce()) -> Result<()> {
    environment.around(|| catch_unwind(AssertUnwindSafe(body))).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Error::target(format!("panicked ({})", text.unwrap_or("with no message")))
    })
}

type KernelBody<'a> = dyn FnMut(&mut Arguments) + 'a;

/// A closure as a kernel. Like a [`Closure`], it runs in the floating-point environment of the thread that created it,
/// and its panics are caught.
pub struct KernelClosure<'a> {
    body: Box<KernelBody<'a>>,
    environment: Environment,
}

impl<'a> KernelClosure<'a> {
    /// `body` fills the outputs. It takes no scalars.
    pub fn new(body: impl FnMut(&mut Arguments) + 'a) -> KernelClosure<'a> {
        KernelClosure { body: Box::new(body), environment: Environment::of_this_thread() }
    }
}

impl Kernel for &mut KernelClosure<'_> {
    fn call(&mut self, arguments: &mut Arguments) -> Result<()> {
        call_catching_panics(self.environment, || (self.body)(arguments))
    }
}
