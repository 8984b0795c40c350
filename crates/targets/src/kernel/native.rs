//! A kernel in this process, called through a few generated lines of C.

use super::interface::{Arguments, Kernel, Parameters};
use super::product::KernelFormats;
use crate::fenv::Environment;
use crate::options::Half;
use crate::shim;
use lastbit_error::Result;
use lastbit_float::{Format, Type};
use std::ffi::{c_long, c_void};
use std::ptr::null_mut;

/// The name of the generated function.
const ENTRY_NAME: &str = "lastbit_run";
/// The most inputs, the most outputs, and the most sizes. They are gathered on the stack.
const MAX_PARAMETERS: usize = 8;

pub(super) type Entry = extern "C" fn(
    symbol: usize,
    inputs: *const *mut c_void,
    outputs: *const *mut c_void,
    sizes: *const c_long,
    scalars: *const f64,
);

/// A line of C that calls a kernel, with all that is needed to write the function around it.
pub(super) struct CallLine<'a> {
    pub text: &'a str,
    pub parameters: &'static Parameters,
    pub formats: KernelFormats,
    /// The kernel's symbol, if it is in a library and so must be declared.
    pub linked_symbol: Option<&'a str>,
}

impl CallLine<'_> {
    /// Whether the line's own value is the result, as in `dot(a, b, k)`. That is so if it names no output array.
    pub fn is_result(&self) -> bool {
        !self.parameters.outputs.iter().any(|name| shim::mentions(self.text, name))
    }

    /// The source of an [`Entry`], which gives each parameter its name and then runs the line.
    pub fn source(&self, half: Half) -> String {
        let Parameters { inputs, outputs, sizes, scalars } = *self.parameters;
        let sizes: Vec<&str> = sizes.iter().map(|size| size.name).collect();
        let scalar_type = if self.formats.output == Format::F64 { "double" } else { "float" };
        let groups = [
            ("lastbit_in *", "inputs", inputs),
            ("lastbit_out *", "outputs", outputs),
            ("long", "sizes", &sizes[..]),
            (scalar_type, "scalars", scalars),
        ];
        let mut declarations = String::new();
        let mut uses = String::new();
        for (c_type, group, names) in groups {
            for (index, name) in names.iter().enumerate() {
                declarations += &format!("{c_type} {name} = ({c_type})lastbit_{group}[{index}];\n");
                uses += &format!("(void){name}; ");
            }
        }
        let c_type = |format: Format| shim::spelling(Type::Float(format), half);
        let (returned, store) =
            if self.is_result() { ("lastbit_out", format!("{}[0] = ", outputs[0])) } else { ("void", String::new()) };
        format!(
            "{}typedef {} lastbit_in;\ntypedef {} lastbit_out;\n{}{} {ENTRY_NAME}(void *lastbit_symbol, \
             void *const *lastbit_inputs, void *const *lastbit_outputs, const long *lastbit_sizes, \
             const double *lastbit_scalars) {{\n{declarations}{uses}\n#line 1 \"<call>\"\n{store}{};\n}}\n",
            shim::PRELUDE,
            c_type(self.formats.input),
            c_type(self.formats.output),
            self.linked_symbol.map(|symbol| shim::prototype(symbol, returned)).unwrap_or_default(),
            shim::EXPORTED,
            self.text,
        )
    }
}

pub(super) struct NativeKernel {
    entry: Entry,
    /// The kernel's address, if it is in a library.
    symbol: usize,
    parameters: &'static Parameters,
    /// For each scalar, whether the line names it.
    takes_scalars: Vec<bool>,
    /// The floating-point environment to call it in: the one in force after it loaded.
    environment: Environment,
}

impl NativeKernel {
    /// `entry` must have been built from the source of `line`.
    pub fn new(line: &CallLine, entry: Entry, symbol: usize, environment: Environment) -> NativeKernel {
        let parameters @ Parameters { inputs, outputs, sizes, scalars } = line.parameters;
        assert!(inputs.len().max(outputs.len()).max(sizes.len()) <= MAX_PARAMETERS);
        let takes_scalars = scalars.iter().map(|name| shim::mentions(line.text, name)).collect();
        NativeKernel { entry, symbol, parameters, takes_scalars, environment }
    }
}

impl Kernel for NativeKernel {
    fn call(&mut self, arguments: &mut Arguments) -> Result<()> {
        self.timed(arguments, 1).map(drop)
    }

    fn takes_scalar(&self, index: usize) -> bool {
        self.takes_scalars[index]
    }

    /// The arguments are gathered before the clock starts, so that a timing is of the kernel alone.
    fn timed(&mut self, arguments: &mut Arguments, repeats: u32) -> Result<f64> {
        assert_eq!(arguments.scalars.len(), self.parameters.scalars.len());
        let mut sizes = [0; MAX_PARAMETERS];
        sizes.iter_mut().zip(self.parameters.sizes).for_each(|(value, size)| *value = size.of(arguments) as c_long);
        let [inputs, outputs] = [&mut *arguments.inputs, &mut *arguments.outputs].map(|arrays| {
            let mut pointers = [null_mut(); MAX_PARAMETERS];
            pointers
                .iter_mut()
                .zip(arrays)
                .for_each(|(pointer, array)| *pointer = array.memory_mut().as_mut_ptr().cast());
            pointers
        });
        let scalars = arguments.scalars.as_ptr();
        let start = std::time::Instant::now();
        for _ in 0..repeats {
            self.environment
                .around(|| (self.entry)(self.symbol, inputs.as_ptr(), outputs.as_ptr(), sizes.as_ptr(), scalars));
        }
        Ok(start.elapsed().as_secs_f64() / f64::from(repeats))
    }
}
