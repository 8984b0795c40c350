//! Python callables as targets. A callable only ever sees copies, so it may keep them.

use crate::{bridge, words};
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Type};
use lastbit_oracle::Function;
use lastbit_targets::hosted::Scheme;
use lastbit_targets::{
    ArrayNeeds, Column, Instance, Kernel, KernelRequest, KernelSubject, Named, Needs, Operation, Origin, Request,
    Shape, Signature, Subject, Target, fenv, kernel_formats,
};
use pyo3::buffer::PyBuffer;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyMemoryView, PySlice};
use std::sync::Mutex;

pub struct Callables;

/// Bytes on each side of a copy. They are NaN in every format, so that a read out of bounds shows.
const MARGIN: usize = 4096;

/// A view of a copy that Python owns, `offset` bytes past a multiple of 64.
fn placed_copy<'py>(py: Python<'py>, bytes: &[u8], offset: usize) -> PyResult<Bound<'py, PyAny>> {
    let size = bytes.len() + 2 * MARGIN + 128;
    // SAFETY: with no source, this allocates `size` new bytes. Each is written here: the margins, and the copy between.
    let (room, start) = unsafe {
        let room =
            Bound::from_owned_ptr_or_err(py, ffi::PyByteArray_FromStringAndSize(std::ptr::null(), size as isize))?;
        let data = ffi::PyByteArray_AsString(room.as_ptr()).cast::<u8>();
        let start = data.align_offset(64) + MARGIN + offset % 64;
        data.write_bytes(0xff, start);
        data.add(start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        data.add(start + bytes.len()).write_bytes(0xff, size - start - bytes.len());
        (room, start as isize)
    };
    PyMemoryView::from(&room)?.get_item(PySlice::new(py, start, start + bytes.len() as isize, 1))
}

/// Calls `adapter` on copies of `inputs`, and stores the bytes that it returns. Gives the seconds that it reports.
///
/// Each input comes with its copy's offset from a multiple of 64. If `shows_writes`, it takes what is left in its copy.
fn call(
    adapter: &Py<PyAny>,
    inputs: &mut [(&mut [u8], usize)],
    shows_writes: bool,
    sizes: [usize; 4],
    results: &mut [u8],
) -> Result<f64> {
    let attached = |py: Python| {
        let copies = inputs.iter().map(|(bytes, offset)| placed_copy(py, bytes, *offset)).collect::<PyResult<Vec<_>>>();
        let stored = copies.and_then(|copies| {
            let (bytes, seconds): (PyBuffer<u8>, f64) = adapter.call1(py, (&copies, sizes))?.extract(py)?;
            for (copy, (input, _)) in
                copies.iter().zip(inputs).filter(|(_, (input, _))| shows_writes && !input.is_empty())
            {
                PyBuffer::<u8>::get(copy)?.copy_to_slice(py, input)?;
            }
            bytes.copy_to_slice(py, results).map(|()| seconds)
        });
        stored.map_err(|error| words(py, &error))
    };
    fenv::standard(|| Python::attach(attached))
}

fn attribute<T: for<'a, 'py> FromPyObject<'a, 'py>>(adapter: &Bound<PyAny>, name: &str) -> Result<T> {
    adapter
        .getattr(name)
        .ok()
        .and_then(|value| value.extract().ok())
        .ok_or_else(|| Error::usage(format!("internal error: its adapter has no {name}")))
}

fn origin(adapter: &Bound<PyAny>) -> Result<Origin> {
    Ok(vec![("arrays", attribute(adapter, "origin")?)])
}

struct Elementwise {
    adapter: Py<PyAny>,
    needs: Needs,
    code: String,
    constants: Vec<f64>,
    /// Held around each call, unless the callable is known to be safe in threads.
    turn: Option<Mutex<()>>,
}

impl Target for Elementwise {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn code(&self) -> String {
        self.code.clone()
    }

    fn constants(&self, _: Format) -> Vec<f64> {
        self.constants.clone()
    }

    fn instance(&self) -> Result<Box<dyn Instance + '_>> {
        // SAFETY: the interpreter is running. The state is left detached, and only this thread's `drop` takes it up again.
        let (state, thread) = unsafe { (ffi::PyGILState_Ensure(), ffi::PyEval_SaveThread()) };
        Ok(Box::new(Calling { target: self, state, thread }))
    }
}

/// Keeps Python's state for one thread, which would otherwise be made anew for each call.
struct Calling<'a> {
    target: &'a Elementwise,
    state: ffi::PyGILState_STATE,
    thread: *mut ffi::PyThreadState,
}

impl Drop for Calling<'_> {
    fn drop(&mut self) {
        // SAFETY: these undo the calls that made it, on the same thread, since its pointer keeps it from being sent.
        unsafe {
            ffi::PyEval_RestoreThread(self.thread);
            ffi::PyGILState_Release(self.state);
        }
    }
}

impl Instance for Calling<'_> {
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()> {
        // A column may be unaligned on purpose.
        let columns = args.iter_mut().map(|column| column.bytes_mut(len));
        let placed = columns.map(|bytes| (bytes.as_ptr().addr() % 64, bytes));
        let mut inputs: Vec<_> = placed.map(|(offset, bytes)| (bytes, offset)).collect();
        let _turn = self.target.turn.as_ref().map(Mutex::lock);
        call(&self.target.adapter, &mut inputs, false, [len, 0, 0, 0], results.bytes_mut(len)).map(drop)
    }
}

struct Product {
    adapter: Py<PyAny>,
    formats: [Format; 2],
    is_sum: bool,
}

impl Kernel for Product {
    fn multiply(&mut self, shape: Shape, matrices: [&mut [u8]; 3], scale: [f64; 2]) -> Result<()> {
        self.timed(shape, matrices, scale, 1).map(drop)
    }

    fn timed(&mut self, Shape { m, n, k }: Shape, [a, b, c]: [&mut [u8]; 3], _: [f64; 2], repeats: u32) -> Result<f64> {
        let [input, output] = self.formats.map(Format::bytes);
        let inputs = [&mut a[..m * k * input], &mut b[..if self.is_sum { 0 } else { k * n * input }]];
        // A BLAS may sum in another order at another alignment, so that is always the same.
        call(
            &self.adapter,
            &mut inputs.map(|bytes| (bytes, 0)),
            true,
            [m, n, k, repeats as usize],
            &mut c[..m * n * output],
        )
        .map_err(|cause| Error::usage(format!("it {cause} at the shape {m}x{n}x{k}")))
    }
}

impl Scheme for Callables {
    fn named(&self, what: &str) -> Option<Named> {
        let name: String = Python::attach(|py| bridge(py, "recognise", (what,)).ok()?.extract().ok())?;
        Some(Named { functions: vec![crate::catalogued(&name)?.0], format: None, is_standard: false })
    }

    fn open(&self, what: &str, request: &Request) -> Result<Subject<'static>> {
        let (declared, call) = ArrayNeeds::declared(request.call.as_deref().unwrap_or_default())?;
        if !call.trim().is_empty() || request.abi.is_some() || !request.cflags.trim().is_empty() {
            return Err(Error::usage(
                "a Python callable takes whole arrays; drop --abi and --cflags, and keep only whole() and aligned() in --call",
            ));
        }
        Python::attach(|py| {
            let known: Option<String> = bridge(py, "recognise", (what,))?.extract().ok();
            let text =
                request.function.clone().or(known).ok_or_else(|| {
                    Error::usage("its name does not say what it computes; add --fn, or fn= in Python")
                })?;
            let format = request.format.unwrap_or(Format::F32);
            let function = Function::new(&text, format, request.rounding)?;
            let signature = Signature::of(&function, format, request.from);
            let kinds: Vec<&str> = signature.args.iter().copied().map(Type::name).collect();
            let adapter = bridge(py, "Elementwise", (what, kinds, format.name(), request.device.as_deref()))?;
            adapter.setattr("multiple", declared.multiple).map_err(|error| words(py, &error))?;
            let array = ArrayNeeds { may_be_empty: false, is_slow_to_call: true, ..declared };
            let needs = Needs {
                group: array.needs().group.max(attribute(&adapter, "group")?),
                array: Some(array),
                block: attribute(&adapter, "block")?,
                ..Needs::default()
            };
            let turn = (!attribute::<bool>(&adapter, "is_thread_safe")?).then(Mutex::default);
            // It has no digest if some of its code could not be seen.
            let code = Some(attribute::<Vec<u8>>(&adapter, "code")?).filter(|code| !code.is_empty());
            let (origin, code) =
                (origin(&adapter)?, code.map(|code| lastbit_system::digest(&code)).unwrap_or_default());
            let constants = attribute(&adapter, "constants")?;
            Ok(Subject {
                name: format!("py:{what}"),
                function,
                signature,
                target: Box::new(Elementwise { adapter: adapter.unbind(), needs, code, constants, turn }),
                origin,
            })
        })
    }

    fn open_kernel(&self, what: &str, request: &KernelRequest) -> Result<KernelSubject<'static>> {
        let input = request.format.unwrap_or(Format::F32);
        let formats @ [input, output] = kernel_formats([input, request.out_format.unwrap_or(input)])?;
        Python::attach(|py| {
            let (abi, layout) = (request.abi.map(Operation::name), request.layout);
            let adapter =
                bridge(py, "Product", (what, input.name(), output.name(), request.device.as_deref(), abi, layout.0))?;
            let (operation, origin): (Operation, _) =
                (attribute::<String>(&adapter, "abi")?.parse()?, origin(&adapter)?);
            let kernel = Box::new(Product { adapter: adapter.unbind(), formats, is_sum: operation == Operation::Sum });
            Ok(KernelSubject { name: format!("py:{what}"), operation, layout, input, output, kernel, origin })
        })
    }
}
