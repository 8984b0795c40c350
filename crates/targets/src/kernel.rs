//! Sums and matrix products under test. Each is seen as C = A B, with A of M by K and B of K by N.

mod blas;

use crate::Origin;
use crate::compile::{self, Build};
use crate::device::{self, Backend, Geometry};
use crate::fenv::Environment;
use crate::open::{link, split};
use crate::shim::{self, Half};
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Rounding, Type, names};
use std::ffi::c_void;
use std::path::Path;
use std::str::FromStr;

/// The sizes of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}x{}x{}", self.m, self.n, self.k)
    }
}

/// Which shapes a kernel takes, and its default signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `T f(x, n)`: M and N are 1, and B is all ones.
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

impl Operation {
    const ALL: [(&str, Operation); 5] = [
        ("sum", Operation::Sum),
        ("dot", Operation::Dot),
        ("gemv", Operation::Gemv),
        ("square", Operation::Square),
        ("mnk", Operation::Mnk),
    ];

    /// The name that `--abi` takes.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    fn arguments(self) -> &'static str {
        ["a, k", "a, b, k", "a, b, c, m, k", "a, b, c, k", "a, b, c, m, n, k"][self as usize]
    }
}

impl FromStr for Operation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Operation> {
        names::choose("kernel signature", text, &Operation::ALL)
    }
}

/// Whether A, and whether B, is stored transposed. All storage is row-major.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout(pub [bool; 2]);

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Layout> {
        names::choose(
            "layout",
            text,
            &[("nn", [false, false]), ("nt", [false, true]), ("tn", [true, false]), ("tt", [true, true])],
        )
        .map(Layout)
    }
}

impl std::fmt::Display for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.iter().try_for_each(|&transposed| f.write_str(if transposed { "t" } else { "n" }))
    }
}

/// Code that multiplies. It leaves the floating-point environment as it found it.
pub trait Kernel {
    /// C = alpha A B + beta C, given A, B and C, and alpha and beta. Each buffer may go on past its matrix.
    fn multiply(&mut self, shape: Shape, matrices: [&mut [u8]; 3], scale: [f64; 2]) -> Result<()>;

    /// Multiplies `repeats` times, and gives the seconds of each. A device leaves out the time to move the data.
    fn timed(&mut self, shape: Shape, [a, b, c]: [&mut [u8]; 3], scale: [f64; 2], repeats: u32) -> Result<f64> {
        let start = std::time::Instant::now();
        (0..repeats).try_for_each(|_| self.multiply(shape, [a, b, c], scale))?;
        Ok(start.elapsed().as_secs_f64() / f64::from(repeats))
    }

    /// That of its device, if it runs on one.
    fn backend(&self) -> Option<Backend> {
        None
    }

    /// Builds the `lastbit_kernel` in `source` for the same device.
    fn sibling(&self, _source: &str) -> Result<Box<dyn Kernel>> {
        Err(Error::usage("it runs on no device"))
    }

    /// Whether it is given alpha, and whether beta. One that it is not given is always 1 or 0.
    fn scalars(&self) -> [bool; 2] {
        [false; 2]
    }

    /// Whether it is given both.
    fn takes_scale(&self) -> bool {
        self.scalars() == [true; 2]
    }
}

/// A kernel with what it claims to do.
#[allow(missing_docs)]
pub struct KernelSubject<'a> {
    pub name: String,
    pub operation: Operation,
    pub layout: Layout,
    pub input: Format,
    pub output: Format,
    pub kernel: Box<dyn Kernel + 'a>,
    pub origin: Origin,
}

/// What the user said about a kernel, beside its name.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct KernelTargetOptions {
    pub abi: Option<Operation>,
    pub call: Option<String>,
    pub layout: Layout,
    pub format: Option<Format>,
    pub out_format: Option<Format>,
    pub half: Option<Half>,
    pub cflags: String,
    pub device: Option<String>,
    /// On a device: the work-items in all, and in each group.
    pub grid: Option<Geometry>,
    pub block: Option<Geometry>,
}

struct Native {
    run: extern "C" fn(usize, *mut c_void, *mut c_void, *mut c_void, i64, i64, i64, f64, f64),
    symbol: usize,
    scalars: [bool; 2],
    environment: Environment,
}

impl Kernel for Native {
    fn multiply(&mut self, Shape { m, n, k }: Shape, matrices: [&mut [u8]; 3], [alpha, beta]: [f64; 2]) -> Result<()> {
        let [a, b, c] = matrices.map(|buffer| buffer.as_mut_ptr().cast());
        self.environment.around(|| (self.run)(self.symbol, a, b, c, m as i64, n as i64, k as i64, alpha, beta));
        Ok(())
    }

    fn scalars(&self) -> [bool; 2] {
        self.scalars
    }
}

/// These, if a kernel may take and give them.
pub fn kernel_formats(formats: [Format; 2]) -> Result<[Format; 2]> {
    match formats.iter().find(|format| ![Format::F64, Format::F32, Format::F16, Format::BF16].contains(format)) {
        Some(format) => Err(Error::usage(format!("a kernel's formats are f64, f32, f16 and bf16, not {format}"))),
        None => Ok(formats),
    }
}

/// Loads `LIBRARY:SYMBOL` or `FILE:FUNCTION`. A bare BLAS symbol is the system's.
pub fn open_kernel(target: &str, request: &KernelTargetOptions) -> Result<KernelSubject<'static>> {
    if let Some(hosted) = crate::hosted::of(target) {
        return hosted.and_then(|(scheme, what)| scheme.open_kernel(what, request));
    } else if let Some(parts) = Backend::of(target) {
        return device::open_kernel(target, parts, request);
    }
    let (place, symbol) = split(target)?;
    let source = place.filter(|place| compile::is_source(place)).map(Path::new);
    // Options that are meant for another kernel of the same command do not unsettle a standard name.
    let is_adapted = request.call.as_ref().is_some_and(|line| shim::mentions(line, symbol));
    // Loading a library may change the floating-point environment, and does so only once.
    let loaded_in = std::cell::Cell::new(None);
    let name = blas::Name::read(symbol, source.is_some(), |other| {
        let (is_found, environment) =
            Environment::left_by(Rounding::Nearest, || place.is_some() && link(place, other).is_ok());
        loaded_in.set(Some(environment).filter(|own| own.flushes()));
        is_found
    });
    // The compiler checks a call into a source file.
    let is_described = is_adapted || source.is_some() && (request.abi.is_some() || request.call.is_some());
    let standard = match name.as_ref().filter(|_| !is_adapted).map(|name| name.call(request.layout)) {
        Some(Err(_)) if is_described => None,
        standard => standard.transpose()?,
    };
    let (operation, input, output, line) = match standard {
        Some((_, input, output, _))
            if request.format.is_some_and(|given| given != input)
                || request.out_format.is_some_and(|given| given != output) =>
        {
            return Err(Error::usage(format!(
                "by its name `{symbol}` takes {input} and gives {output}; drop the format"
            )));
        }
        Some((Operation::Mnk, input, output, line)) if request.abi == Some(Operation::Square) => {
            (Operation::Square, input, output, line)
        }
        Some(standard) => standard,
        None => {
            let (operation, input) = (request.abi.unwrap_or(Operation::Mnk), request.format.unwrap_or(Format::F32));
            let line = request.call.clone().unwrap_or_else(|| format!("{symbol}({})", operation.arguments()));
            (operation, input, request.out_format.unwrap_or(input), line)
        }
    };
    kernel_formats([input, output])?;
    if source.is_none() && !shim::mentions(&line, symbol) {
        return Err(Error::usage(format!("--call must call `{symbol}`, as in --call '{symbol}(m, n, k, a, b, c)'")));
    }
    let returns = !shim::mentions(&line, "c");
    if returns && !matches!(operation, Operation::Sum | Operation::Dot) {
        return Err(Error::usage(
            "--call must name the output, `c`; or add --abi dot or --abi sum if the line's value is the result",
        ));
    } else if returns && output.bytes() == 2 && request.half.is_none() {
        return Err(Error::usage(
            "nothing shows how it returns a 16-bit float; add --half bits for uint16_t, or --half float",
        ));
    }
    if let Some(Err(error)) = source.map(std::fs::File::open) {
        return Err(Error::usage(format!("cannot read {}: {error}", place.unwrap_or_default())));
    }
    let place = place.or(name.and(Some("libblas.so.3")));
    let build = Build::new(source, &request.cflags, None)?;
    let scalar = if output == Format::F64 { "double" } else { "float" };
    let shims = shim::each_way(&[input, output], request.half, |half| {
        let [input, output] = [input, output].map(|format| shim::spelling(Type::Float(format), half));
        let prototype = source
            .map_or_else(|| shim::prototype(symbol, if returns { "lastbit_out" } else { "void" }), |_| String::new());
        format!(
            "{}typedef {input} lastbit_in;\ntypedef {output} lastbit_out;\n{prototype}{} lastbit_run(void *lastbit_symbol, \
             lastbit_in *a, lastbit_in *b, lastbit_out *c, long m, long n, long k, \
             double lastbit_alpha, double lastbit_beta) {{\n{scalar} alpha = lastbit_alpha, beta = lastbit_beta;\n(void)alpha, (void)beta;\n#line 1 \"<call>\"\n{}{line};\n}}\n",
            shim::PRELUDE,
            shim::EXPORTED,
            if returns { "c[0] = " } else { "" }
        )
    });
    let (loaded, environment) = Environment::left_by(Rounding::Nearest, || {
        Ok::<_, Error>((source.is_none().then(|| link(place, symbol)).transpose()?, build.load(&shims)?))
    });
    let ((linked, library), environment) = (loaded?, loaded_in.get().unwrap_or(environment));
    let run = library
        .address("lastbit_run")
        .ok_or_else(|| Error::usage("the flags hide the entry point `lastbit_run`; check --cflags"))?;
    let (symbol, origin) =
        linked.map_or_else(|| (0, build.origin().to_vec()), |linked| (linked.address, linked.origin));
    let scalars = ["alpha", "beta"].map(|name| shim::mentions(&line, name));
    // SAFETY: the shim defines it with this signature.
    let kernel = Box::new(Native { run: unsafe { std::mem::transmute_copy(&run) }, symbol, scalars, environment });
    Ok(KernelSubject { name: target.into(), operation, layout: request.layout, input, output, kernel, origin })
}
