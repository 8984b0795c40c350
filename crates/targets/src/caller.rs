//! Building and loading the shim for a function that Rust cannot call directly.

use crate::compile::Build;
use crate::cpu::Feature;
use crate::fenv::Environment;
use crate::library::Library;
use crate::link::is_system_symbol;
use crate::native::{Entry, Native};
use crate::needs::{ArrayNeeds, Needs};
use crate::options::TargetOptions;
use crate::shim::{self, CallForm, FunctionShim};
use crate::target::{Origin, Signature};
use crate::{constants, symbol};
use lastbit_error::{Error, Result, message};
use std::ffi::c_void;
use std::path::Path;

/// Where the function that a shim calls is.
#[derive(Clone, Copy)]
pub(crate) enum Callee<'a> {
    /// In this file, which is compiled with the shim.
    InSource(&'a Path),
    /// At this address in a loaded library.
    InLibrary(usize),
}

/// The x86 instruction set that the compiler needs in order to pass vectors of this size in registers.
fn vector_feature(bytes: usize) -> Result<Option<Feature>> {
    let feature = match bytes {
        ..=16 => return Ok(None),
        32 if Feature::Avx2.is_present() => Feature::Avx2,
        32 => Feature::Avx,
        64 => Feature::Avx512,
        _ => return Err(Error::usage(message!("no CPU passes vectors of {} bytes; check <abi> and <format>", bytes))),
    };
    let lacking =
        || format!("vectors of {bytes} bytes need {feature}, which this CPU lacks; choose a narrower variant");
    feature.is_present().then_some(Some(feature)).ok_or_else(|| Error::usage(lacking()))
}

/// Strips any leading `whole(N);` and `aligned(N);` from the user's line of C. Returns the needs that they declare, and
/// the call that remains.
fn split_declarations(form: &CallForm) -> Result<(ArrayNeeds, CallForm)> {
    let CallForm::UserLine(line) = form else { return Ok((ArrayNeeds::default(), form.clone())) };
    let (declared, line) = ArrayNeeds::declared(line)?;
    let form = CallForm::UserLine(line.into());
    if declared != ArrayNeeds::default() && !form.takes_buffers() {
        let cause = message!("whole() and aligned() describe buffers, but this <call> does not name `out`");
        return Err(Error::usage(cause));
    }
    // A line that names an input twice may work on it in place, and then pass it on.
    let may_change_inputs = shim::INPUT_BUFFERS.iter().any(|name| shim::times_named(line, name) > 1);
    Ok((ArrayNeeds { may_change_inputs, ..declared }, form))
}

/// The address of a loaded shim's `lastbit_run`.
pub(crate) fn entry_point(shim: &Library) -> Result<*mut c_void> {
    let hidden = || Error::build(message!("the flags hide the entry point `lastbit_run`; check <cflags>"));
    shim.address("lastbit_run").ok_or_else(hidden)
}

/// Refuses a source file that only declares the function. Such a file still links, to the system's `expf` for example,
/// which would then be tested in place of the user's.
fn check_is_defined(shim: &Library, symbol: &str) -> Result<()> {
    // SAFETY: the shim defines this symbol, if at all, as a pointer.
    let function = shim.address("lastbit_function").map(|pointer| unsafe { *pointer.cast::<usize>() });
    if function.is_some_and(|address| is_system_symbol(symbol, address)) {
        return Err(Error::build(format!(
            "the file only declares `{symbol}`, so this would sweep the system's; check its name, and any #if around it"
        )));
    }
    Ok(())
}

/// Builds and loads a shim that calls `symbol`. The origin is the compiler's, and is empty for a library's symbol.
pub(crate) fn through_shim(
    callee: Callee,
    symbol: &str,
    form: &CallForm,
    signature: &Signature,
    options: &TargetOptions,
) -> Result<(Native, Origin)> {
    let (array_needs, form) = split_declarations(form)?;
    let lanes = form.lanes();
    if !lanes.is_power_of_two() {
        return Err(Error::usage(format!("`{symbol}` has {lanes} lanes, which is not a power of two")));
    }
    let (source, address) = match callee {
        Callee::InSource(path) => (Some(path), None),
        Callee::InLibrary(address) => (None, Some(address)),
    };
    // The user's line of C must reach their own `fabsf`, and not the compiler's built-in.
    let has_standard_name = matches!(symbol::describe(symbol), Ok(Some(info)) if !info.outputs.is_empty());
    let cflags = match form {
        CallForm::UserLine(_) if has_standard_name => format!("-fno-builtin-{symbol} {}", options.cflags),
        _ => options.cflags.clone(),
    };
    let widest = signature.args.iter().map(|kind| kind.bytes()).fold(signature.result.bytes(), usize::max);
    let build = Build::new(source, &cflags, vector_feature(lanes * widest)?)?;
    let shims = FunctionShim { symbol, is_in_library: source.is_none(), form: &form, signature }.sources(options.half);
    let (library, environment) = Environment::left_by(options.rounding, || build.load(&shims));
    let library = library?;
    check_is_defined(&library, symbol)?;

    let mut literals = source.map(constants::in_file).unwrap_or_default();
    if let CallForm::UserLine(line) = &form {
        literals.extend(constants::in_text(line));
    }
    let entry = Entry::Shim { run: entry_point(&library)? as usize, symbol: address, literals };
    let needs =
        if form.takes_buffers() { array_needs.needs() } else { Needs { lanes, group: lanes, ..Needs::default() } };
    let origin = if source.is_some() { build.origin()? } else { Vec::new() };
    Ok((Native { shim_digest: library.digest, ..Native::new(entry, needs, environment) }, origin))
}
