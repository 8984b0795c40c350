//! Loading a kernel by its name.

use super::blas::{BlasName, KernelCall};
use super::native::{CallLine, Entry, NativeKernel};
use super::product::{CallingConvention, KernelFormats, PRODUCT};
use super::subject::{KernelSubject, KernelTargetOptions};
use crate::caller::entry_point;
use crate::compile::Build;
use crate::device::{self, DeviceTarget};
use crate::fenv::Environment;
use crate::link::{SymbolTarget, link};
use crate::shim;
use lastbit_error::{Error, Result, message};
use lastbit_float::{Format, Rounding};
use std::cell::Cell;

/// Loads `LIBRARY:SYMBOL` or `FILE:FUNCTION`. A bare BLAS symbol is the system's.
pub fn open_kernel(target: &str, options: &KernelTargetOptions) -> Result<KernelSubject<'static>> {
    if let Some(hosted) = crate::hosted::of(target) {
        hosted.and_then(|(scheme, what)| scheme.open_kernel(what, options))
    } else if let Some(on_device) = DeviceTarget::parse(target) {
        device::open_kernel(target, on_device, options)
    } else {
        open_native(target, options)
    }
}

/// How to call `symbol`: as its BLAS name says if it has one, and otherwise as the options say.
fn choose_call(
    symbol: &str,
    blas_name: Option<&BlasName>,
    is_source: bool,
    options: &KernelTargetOptions,
) -> Result<KernelCall> {
    // A line that does not name this symbol is meant for another kernel of the same command.
    let has_own_line = options.call.as_ref().is_some_and(|line| shim::mentions(line, symbol));
    // In a source file, a BLAS-like name that we cannot call is no error if the user gave `abi` or `call`, since the
    // compiler checks the call.
    let is_described = is_source && (options.abi.is_some() || options.call.is_some());
    let standard = match blas_name.filter(|_| !has_own_line).map(|name| name.call(options.layout)) {
        Some(Err(_)) if is_described => None,
        standard => standard.transpose()?,
    };
    let Some(mut call) = standard else {
        let convention = options.abi.unwrap_or(CallingConvention::Mnk);
        let input = options.format.unwrap_or(Format::F32);
        let formats = KernelFormats { input, output: options.out_format.unwrap_or(input) };
        let line = options.call.clone().unwrap_or_else(|| format!("{symbol}({})", convention.default_arguments(false)));
        return Ok(KernelCall { convention, formats, line });
    };
    let KernelFormats { input, output } = call.formats;
    if options.format.is_some_and(|given| given != input) || options.out_format.is_some_and(|given| given != output) {
        return Err(Error::usage(format!("by its name `{symbol}` takes {input} and gives {output}; drop the format")));
    }
    if call.convention == CallingConvention::Mnk && options.abi == Some(CallingConvention::Square) {
        call.convention = CallingConvention::Square;
    }
    Ok(call)
}

/// Refuses a line that would compile, but could not give the kernel's result.
fn check_line(line: &CallLine, convention: CallingConvention, options: &KernelTargetOptions) -> Result<()> {
    if let Some(symbol) = line.linked_symbol.filter(|symbol| !shim::mentions(line.text, symbol)) {
        Err(Error::usage(message!("<call> must call `{}`, as in <call {}(m, n, k, a, b, c)>", symbol, symbol)))
    } else if line.is_result() && !convention.has_one_output() {
        Err(Error::usage(message!(
            "<call> must name the output, `c`; or add <abi dot> or <abi sum> if the line's value is the result"
        )))
    } else if line.is_result() && line.formats.output.bytes() == 2 && options.half.is_none() {
        Err(Error::usage(message!(
            "nothing shows how it returns a 16-bit float; add <half bits> for uint16_t, or <half float>"
        )))
    } else {
        Ok(())
    }
}

fn open_native(target: &str, options: &KernelTargetOptions) -> Result<KernelSubject<'static>> {
    let parsed = SymbolTarget::parse(target)?;
    let SymbolTarget { place, symbol } = parsed;
    let source = parsed.source();
    // A library that turns on flushing does so only on its first load. That may be the lookup in this closure, so the
    // environment that it leaves is kept.
    let first_environment = Cell::new(None);
    let blas_name = BlasName::read(symbol, source.is_some(), |other| {
        let (is_found, environment) =
            Environment::left_by(Rounding::Nearest, || place.is_some() && link(place, other).is_ok());
        first_environment.set(environment.flushes().then_some(environment));
        is_found
    });
    let KernelCall { convention, formats, line } = choose_call(symbol, blas_name.as_ref(), source.is_some(), options)?;
    formats.check()?;
    let linked_symbol = source.is_none().then_some(symbol);
    let line = CallLine { text: &line, parameters: &PRODUCT, formats, linked_symbol };
    check_line(&line, convention, options)?;
    parsed.check_readable()?;

    let place = place.or(blas_name.and(Some("libblas.so.3")));
    let build = Build::new(source, &options.cflags, None)?;
    let shims = shim::each_way(&[formats.input, formats.output], options.half, |half| line.source(half));
    let (loaded, environment) = Environment::left_by(Rounding::Nearest, || {
        Ok::<_, Error>((linked_symbol.map(|symbol| link(place, symbol)).transpose()?, build.load(&shims)?))
    });
    let (linked, library) = loaded?;
    let entry = entry_point(&library)?;
    // SAFETY: `CallLine::source` defines it with this signature.
    let entry: Entry = unsafe { std::mem::transmute_copy(&entry) };
    let (address, origin) = match linked {
        Some(linked) => (linked.address, linked.origin),
        None => (0, build.origin()?),
    };
    let kernel = Box::new(NativeKernel::new(&line, entry, address, first_environment.get().unwrap_or(environment)));
    let KernelFormats { input, output } = formats;
    Ok(KernelSubject { name: target.into(), convention, layout: options.layout, input, output, kernel, origin })
}
