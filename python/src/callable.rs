//! Python callables as targets. A callable only ever sees copies, so it may keep them.

use crate::errors::{call_package, extract, from_exception};
use lastbit_error::{Error, Result, message};
use lastbit_float::{Format, Type};
use lastbit_oracle::Function;
use lastbit_targets::hosted::Scheme;
use lastbit_targets::{
    Arguments, ArrayNeeds, CallingConvention, Column, Instance, Kernel, KernelFormats, KernelSubject,
    KernelTargetOptions, Named, Needs, Origin, Shape, Signature, Subject, Target, TargetOptions, fenv,
};
use pyo3::buffer::PyBuffer;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyMemoryView, PySlice};
use std::sync::Mutex;

/// Opens the targets that start with `py:`.
pub struct PythonScheme;

/// Bytes on each side of a copy. They are 0xff, which is NaN in f16, bf16, f32 and f64, so that a stray read shows.
const MARGIN: usize = 4096;

/// A view of a copy that Python owns, `offset` bytes past a multiple of 64.
fn placed_copy<'py>(py: Python<'py>, bytes: &[u8], offset: usize) -> PyResult<Bound<'py, PyAny>> {
    // Aligning takes up to 63 bytes, and the offset up to 63 more.
    let size = bytes.len() + 2 * MARGIN + 128;
    // SAFETY: with no source, this allocates `size` new bytes. Each is written here: the margins, and the copy between.
    let (buffer, start) = unsafe {
        let buffer =
            Bound::from_owned_ptr_or_err(py, ffi::PyByteArray_FromStringAndSize(std::ptr::null(), size as isize))?;
        let data = ffi::PyByteArray_AsString(buffer.as_ptr()).cast::<u8>();
        let start = data.align_offset(64) + MARGIN + offset % 64;
        data.write_bytes(0xff, start);
        data.add(start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        data.add(start + bytes.len()).write_bytes(0xff, size - start - bytes.len());
        (buffer, start as isize)
    };
    PyMemoryView::from(&buffer)?.get_item(PySlice::new(py, start, start + bytes.len() as isize, 1))
}

/// One argument of a call.
struct Input<'a> {
    bytes: &'a mut [u8],
    /// How far past a multiple of 64 its copy starts.
    offset: usize,
}

/// One call of a callable, through its adapter in `lastbit._adapters`.
struct AdapterCall<'a> {
    inputs: Vec<Input<'a>>,
    /// Whether what the callable writes to its copies is copied back, so that an audit sees it.
    copies_back: bool,
    /// A function's number of inputs, or a kernel's M, N and K.
    sizes: &'a [usize],
    repeats: u32,
    result: &'a mut [u8],
}

impl AdapterCall<'_> {
    /// Fills in the result, and gives the seconds that one repeat took.
    fn run(mut self, adapter: &Py<PyAny>) -> Result<f64> {
        fenv::standard(|| Python::attach(|py| self.run_attached(py, adapter).map_err(|e| from_exception(py, &e))))
    }

    fn run_attached(&mut self, py: Python, adapter: &Py<PyAny>) -> PyResult<f64> {
        let copies = self.inputs.iter().map(|input| placed_copy(py, input.bytes, input.offset));
        let copies = copies.collect::<PyResult<Vec<_>>>()?;
        let (bytes, seconds): (PyBuffer<u8>, f64) =
            adapter.call1(py, (&copies, self.sizes, self.repeats))?.extract(py)?;
        for (copy, input) in copies.iter().zip(&mut self.inputs) {
            if self.copies_back && !input.bytes.is_empty() {
                PyBuffer::<u8>::get(copy)?.copy_to_slice(py, input.bytes)?;
            }
        }
        bytes.copy_to_slice(py, self.result).map(|()| seconds)
    }
}

fn attribute<'py, T: FromPyObjectOwned<'py>>(adapter: &Bound<'py, PyAny>, name: &str) -> Result<T> {
    extract(&adapter.getattr(name).map_err(|exception| from_exception(adapter.py(), &exception))?)
}

/// Which array library the callable is given, with its version and device.
fn origin(adapter: &Bound<PyAny>) -> Result<Origin> {
    Ok(vec![("arrays", attribute(adapter, "origin")?)])
}

/// The catalogue's own name for a function, if it has that function.
pub fn catalogue_name(name: &str) -> Option<&'static str> {
    Function::listings().find(|listing| listing.names.contains(&name)).map(|listing| listing.names[0])
}

/// What a callable computes, if it is one of an array library's own functions.
fn recognised_function(py: Python, name: &str) -> Result<Option<String>> {
    extract(&call_package(py, "_recognition", "function_of", (name,))?)
}

struct PythonFunction {
    adapter: Py<PyAny>,
    needs: Needs,
    /// A hash of its bytecode and of all that this refers to, by which resuming and merging notice a change.
    /// It is empty if some of that could not be read.
    code_digest: String,
    /// The numbers in its code, which a search tries as inputs.
    constants: Vec<f64>,
    /// Held around each call, unless the callable is known to be safe in threads.
    call_lock: Option<Mutex<()>>,
}

impl Target for PythonFunction {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn code(&self) -> String {
        self.code_digest.clone()
    }

    fn constants(&self, _: Format) -> Vec<f64> {
        self.constants.clone()
    }

    fn instance(&self) -> Result<Box<dyn Instance + '_>> {
        // SAFETY: the interpreter is running. The state is left detached, and only this thread's `drop` takes it up again.
        let (state, thread) = unsafe { (ffi::PyGILState_Ensure(), ffi::PyEval_SaveThread()) };
        Ok(Box::new(CallingThread { function: self, state, thread }))
    }
}

/// Keeps Python's state for one thread, which would otherwise be made anew for each call.
struct CallingThread<'a> {
    function: &'a PythonFunction,
    state: ffi::PyGILState_STATE,
    thread: *mut ffi::PyThreadState,
}

impl Drop for CallingThread<'_> {
    fn drop(&mut self) {
        // SAFETY: these undo the calls that made it, on the same thread, since the raw pointer makes it `!Send`.
        unsafe {
            ffi::PyEval_RestoreThread(self.thread);
            ffi::PyGILState_Release(self.state);
        }
    }
}

impl Instance for CallingThread<'_> {
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()> {
        // A column may be unaligned on purpose, so its copy is too.
        let columns = args.iter_mut().map(|column| column.bytes_mut(len));
        let inputs = columns.map(|bytes| Input { offset: bytes.as_ptr().addr() % 64, bytes }).collect();
        let _guard = self.function.call_lock.as_ref().map(Mutex::lock);
        let call =
            AdapterCall { inputs, copies_back: false, sizes: &[len], repeats: 1, result: results.bytes_mut(len) };
        call.run(&self.function.adapter).map(drop)
    }
}

struct PythonKernel {
    adapter: Py<PyAny>,
}

impl Kernel for PythonKernel {
    fn call(&mut self, arguments: &mut Arguments) -> Result<()> {
        self.timed(arguments, 1).map(drop)
    }

    fn timed(&mut self, arguments: &mut Arguments, repeats: u32) -> Result<f64> {
        let shape = Shape::of(arguments);
        // A BLAS may sum in another order at another alignment, so the copies are always 64-byte aligned.
        let inputs = arguments.inputs.iter_mut().map(|array| Input { bytes: array.bytes_mut(), offset: 0 }).collect();
        let result = arguments.outputs[0].bytes_mut();
        let call = AdapterCall { inputs, copies_back: true, sizes: &[shape.m, shape.n, shape.k], repeats, result };
        // The cause is a verb phrase, such as "raised ValueError".
        call.run(&self.adapter).map_err(|error| error.reworded(|cause| message!("it {} at the shape {}", cause, shape)))
    }
}

impl Scheme for PythonScheme {
    fn named(&self, name: &str) -> Option<Named> {
        let function = Python::attach(|py| recognised_function(py, name)).ok()??;
        Some(Named { functions: vec![catalogue_name(&function)?], format: None, is_standard: false })
    }

    fn open(&self, name: &str, options: &TargetOptions) -> Result<Subject<'static>> {
        let (array_needs, call) = ArrayNeeds::declared(options.call.as_deref().unwrap_or_default())?;
        if !call.trim().is_empty() || options.abi.is_some() || !options.cflags.trim().is_empty() {
            return Err(Error::usage(message!(
                "a Python callable takes whole arrays; drop <abi> and <cflags>, and keep only whole() and aligned() in <call>"
            )));
        }
        Python::attach(|py| {
            let formula = options.function.clone().or(recognised_function(py, name)?);
            let formula =
                formula.ok_or_else(|| Error::usage(message!("its name does not say what it computes; add <fn>")))?;
            let format = options.format.unwrap_or(Format::F32);
            let function = Function::new(&formula, format, options.rounding)?;
            let signature = Signature::of(&function, format, options.from);
            let input_formats: Vec<&str> = signature.args.iter().copied().map(Type::name).collect();
            let arguments = (name, input_formats, format.name(), options.device.as_deref(), array_needs.multiple);
            let adapter = call_package(py, "_adapters", "FunctionAdapter", arguments)?;
            let array = ArrayNeeds { may_be_empty: false, is_slow_to_call: true, ..array_needs };
            let needs = Needs {
                // Each call of the main pass has a multiple of this many inputs.
                group: array.needs().group.max(attribute(&adapter, "group")?),
                array: Some(array),
                block: attribute(&adapter, "block")?,
                ..Needs::default()
            };
            let code: Vec<u8> = attribute(&adapter, "code_digest")?;
            let origin = origin(&adapter)?;
            let target = Box::new(PythonFunction {
                needs,
                code_digest: if code.is_empty() { String::new() } else { lastbit_system::digest(&code) },
                constants: attribute(&adapter, "constants")?,
                call_lock: (!attribute::<bool>(&adapter, "is_thread_safe")?).then(Mutex::default),
                adapter: adapter.unbind(),
            });
            Ok(Subject { name: format!("py:{name}"), function, signature, target, origin })
        })
    }

    fn open_kernel(&self, name: &str, options: &KernelTargetOptions) -> Result<KernelSubject<'static>> {
        let input = options.format.unwrap_or(Format::F32);
        let output = options.out_format.unwrap_or(input);
        KernelFormats { input, output }.check()?;
        let layout = options.layout;
        Python::attach(|py| {
            let abi = options.abi.map(CallingConvention::name);
            let is_transposed = [layout.a_transposed, layout.b_transposed];
            let arguments = (name, input.name(), output.name(), options.device.as_deref(), abi, is_transposed);
            let adapter = call_package(py, "_adapters", "KernelAdapter", arguments)?;
            let convention: CallingConvention = attribute::<String>(&adapter, "abi")?.parse()?;
            let origin = origin(&adapter)?;
            let kernel = Box::new(PythonKernel { adapter: adapter.unbind() });
            Ok(KernelSubject { name: format!("py:{name}"), convention, layout, input, output, kernel, origin })
        })
    }
}
