//! Building and loading the caller of a function that cannot be called directly.

use crate::compile::Build;
use crate::constants;
use crate::fenv::Environment;
use crate::known;
use crate::library::Loaded;
use crate::native::{Entry, Native};
use crate::open::named;
use crate::shim::{self, Form};
use crate::{ArrayNeeds, Needs, Origin, Signature, TargetOptions};
use lastbit_error::{Error, Result};
use std::path::Path;

/// The x86 instruction set that passes vectors of this size in registers.
fn vector_feature(bytes: usize) -> Result<Option<&'static str>> {
    let feature = match bytes {
        ..=16 => return Ok(None),
        32 if known::cpu_has("avx2") => "avx2",
        32 => "avx",
        64 => "avx512f",
        _ => return Err(Error::usage(format!("no CPU passes vectors of {bytes} bytes; check --abi and --format"))),
    };
    let lacking =
        || format!("vectors of {bytes} bytes need {feature}, which this CPU lacks; choose a narrower variant");
    known::cpu_has(feature).then_some(Some(feature)).ok_or_else(|| Error::usage(lacking()))
}

pub(crate) fn through_shim(
    source: Option<&Path>,
    symbol: &str,
    address: usize,
    form: &Form,
    signature: &Signature,
    request: &TargetOptions,
) -> Result<(Native, Origin)> {
    let (declared, form) = match form {
        Form::Call(line) => ArrayNeeds::declared(line).map(|(needs, rest)| (needs, Form::Call(rest.into())))?,
        other => (ArrayNeeds::default(), other.clone()),
    };
    let form = &form;
    if declared != ArrayNeeds::default() && !form.takes_buffers() {
        return Err(Error::usage("whole() and aligned() describe buffers, but this --call does not name `out`"));
    }
    // A line that names an input twice may work on it in place, and then pass it on.
    let is_reused = |line: &str| ["in", "in2", "in3"].iter().any(|name| shim::times_named(line, name) > 1);
    let declared = ArrayNeeds { may_change_inputs: matches!(form, Form::Call(line) if is_reused(line)), ..declared };
    let lanes = if let Form::Values(lanes, _) = form { *lanes } else { 1 };
    if !lanes.is_power_of_two() {
        return Err(Error::usage(format!("`{symbol}` has {lanes} lanes, which is not a power of two")));
    }
    let widest = signature.args.iter().map(|kind| kind.bytes()).fold(signature.result.bytes(), usize::max);
    // A line of C must reach the user's `fabsf` too, and not the compiler's.
    let own = matches!(form, Form::Call(_)) && named(symbol).is_some();
    let cflags = if own { format!("-fno-builtin-{symbol} {}", request.cflags) } else { request.cflags.clone() };
    let build = Build::new(source, &cflags, vector_feature(lanes * widest)?)?;
    let shims = shim::sources(symbol, source.is_none(), form, signature, request.half);
    let (library, environment) = Environment::left_by(request.rounding, || build.load(&shims));
    let library = library?;
    // SAFETY: the shim defines this symbol, if at all, as a pointer.
    let function =
        library.address("lastbit_function").map(|pointer| unsafe { *pointer.cast::<*mut std::ffi::c_void>() });
    if function.is_some()
        && function == Loaded::open(known::home(symbol)).ok().and_then(|system| system.address(symbol))
    {
        return Err(Error::usage(format!(
            "the file only declares `{symbol}`, so this would sweep the system's; check its name, and any #if around it"
        )));
    }
    let run = library
        .address("lastbit_run")
        .ok_or_else(|| Error::usage("the flags hide the entry point `lastbit_run`; check --cflags"))?;
    let needs = if form.takes_buffers() { declared.needs() } else { Needs { lanes, group: lanes, ..Needs::default() } };
    let origin = if source.is_some() { build.origin().to_vec() } else { Vec::new() };
    let mut written = source.map(constants::in_file).unwrap_or_default();
    if let Form::Call(line) = form {
        written.extend(constants::in_text(line));
    }
    let entry = Entry::Shim { run: run as usize, symbol: address, written };
    Ok((Native { entry, needs, environment, code: (library.digest, None) }, origin))
}
