//! From a target as the user wrote it to something that can be called.

mod files;

use crate::caller::through_shim;
use crate::compile;
use crate::device::{self, Backend};
use crate::fenv::Environment;
use crate::known::{self, Known, Output};
use crate::library::{self, Loaded};
use crate::native::{Entry, Native};
use crate::shim::{self, Form, Half};
use crate::{Math, Needs, Origin, Signature, Subject};
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Rounding, Type};
use lastbit_oracle::Function;
use std::path::Path;
use std::str::FromStr;

pub(crate) const MAX_LANES: usize = 64;

/// How a function takes its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// By value, this many lanes at a time; 1 is a scalar.
    Lanes(usize),
    /// `void f(const T *x, T *y, size_t n)`.
    Array,
}

impl FromStr for Abi {
    type Err = Error;

    fn from_str(text: &str) -> Result<Abi> {
        let lower = text.trim().to_lowercase();
        let lanes = lower.strip_prefix("vector:").and_then(|lanes| lanes.parse::<usize>().ok());
        match (lower.as_str(), lanes) {
            ("scalar", _) => Ok(Abi::Lanes(1)),
            ("array", _) => Ok(Abi::Array),
            (_, Some(lanes)) if (lanes.is_power_of_two() || lanes == 3) && lanes <= MAX_LANES => Ok(Abi::Lanes(lanes)),
            _ => Err(Error::usage(format!(
                "`{text}` is not scalar, array or vector:LANES, with a power of two up to {MAX_LANES}"
            ))),
        }
    }
}

/// What the user said about a target, beside its name.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct TargetOptions {
    pub function: Option<String>,
    pub format: Option<Format>,
    /// The arguments' format, if it is not the result's.
    pub from: Option<Format>,
    pub abi: Option<Abi>,
    /// A line of C that calls it.
    pub call: Option<String>,
    pub half: Option<Half>,
    pub cflags: String,
    pub rounding: Rounding,
    /// A device's number, or part of its name.
    pub device: Option<String>,
}

impl TargetOptions {
    /// Adds the flag for a mode, if the target is built from source.
    pub fn relax(&mut self, target: &str, math: Math) {
        let backend = Backend::of(target).map(|(backend, ..)| backend);
        if backend.is_some() || split(target).is_ok_and(|(place, _)| place.is_some_and(compile::is_source)) {
            self.cflags = format!("{} {}", math.flag(backend), self.cflags);
        }
    }
}

/// The name by which a specification may know a target: that of its built-in, its symbol or its function.
pub fn published_name(target: &str) -> Option<&str> {
    let name = Backend::of(target).map(|(.., what)| what.split('(').next().unwrap_or(what).trim());
    name.or_else(|| {
        split(target).ok().filter(|(place, _)| !matches!(place, Some("exec" | "py"))).map(|(_, symbol)| symbol)
    })
}

/// Loads `WHERE:WHAT`, or a bare symbol of the system's libraries. Each of its outputs is one subject.
pub fn open(target: &str, request: &TargetOptions) -> Result<Vec<Subject<'static>>> {
    if let Some(line) = target.strip_prefix("exec:") {
        return Ok(vec![crate::exec::open(target, line, request)?]);
    } else if let Some(hosted) = crate::hosted::of(target) {
        return Ok(vec![hosted.and_then(|(scheme, what)| scheme.open(what, request))?]);
    } else if let Some(parts) = Backend::of(target) {
        return device::open(target, parts, request);
    }
    let (place, symbol) = split(target)?;
    let known = known::read(symbol)?;
    if let Some(feature) = known.iter().flat_map(|known| known.features).find(|feature| !known::cpu_has(feature)) {
        return Err(Error::usage(format!(
            "`{symbol}` needs {feature}, which this CPU lacks; choose a variant for another instruction set"
        )));
    }
    let source = place.filter(|place| compile::is_source(place)).map(Path::new);
    if let Some(Err(error)) = source.map(std::fs::File::open) {
        return Err(Error::usage(format!("cannot read {}: {error}", place.unwrap_or_default())));
    }
    let (linked, environment) =
        Environment::left_by(request.rounding, || source.is_none().then(|| link(place, symbol)));
    let linked = linked.transpose()?;

    // The compiler checks a source file's types, and a line of C is the user's own.
    let is_system = linked.as_ref().is_some_and(|linked| is_of_system(symbol, linked.address));
    let name_binds = source.is_none() && request.call.is_none() && (request.abi.is_none() || is_system);
    let known = match source {
        Some(_) => known.unwrap_or_default(),
        None => known::settle(symbol, known, is_system, request)?,
    };
    let format = request.format.or(known.format).unwrap_or(Format::F32);
    let subject = |(function, output): (Function, Output)| {
        let signature = Signature::of(&function, format, request.from.or(known.from));
        let form = match (&request.call, request.abi.unwrap_or(Abi::Lanes(known.lanes))) {
            (Some(line), _) if linked.is_some() && !shim::mentions(line, symbol) => {
                return Err(Error::usage(format!(
                    "--call must call `{symbol}`, as in --call '{symbol}(count, out, in)'"
                )));
            }
            (Some(line), _) => Form::Call(line.clone()),
            (None, Abi::Array) => Form::Array,
            (None, Abi::Lanes(lanes)) => Form::Values(lanes, output),
        };
        // A wrong guess would read a register that the function never set, which may still hold the right answer.
        let is_unchecked = match &form {
            Form::Values(lanes, _) => linked.is_some() && *lanes == 1 && known.format != Some(Format::F16),
            other => !other.takes_buffers(),
        };
        if is_unchecked
            && request.half.is_none()
            && [Some(format), request.from].into_iter().flatten().any(|format| format.bytes() == 2)
        {
            return Err(Error::usage(
                "nothing shows how it passes 16-bit floats; add --half bits for uint16_t, or --half float for _Float16 and __bf16",
            ));
        }
        let (mut native, mut origin) = match &linked {
            Some(linked) if is_plain(&form, &signature) => (
                Native {
                    entry: Entry::Scalar(linked.address),
                    needs: Needs::default(),
                    environment,
                    code: Default::default(),
                },
                linked.origin.clone(),
            ),
            Some(linked) => {
                let (native, _) = through_shim(None, symbol, linked.address, &form, &signature, request)?;
                (Native { environment, ..native }, linked.origin.clone())
            }
            None => through_shim(source, symbol, 0, &form, &signature, request)?,
        };
        native.code.1 = origin.iter().find(|(name, _)| *name == "library").map(|(_, path)| path.into());
        if native.environment.flushes() {
            origin.push(("subnormals", "flushed to zero by loading it".to_owned()));
        }
        Ok(Subject { name: target.to_owned(), function, signature, target: Box::new(native), origin })
    };
    outputs(symbol, &known, request, format, name_binds)?.into_iter().map(subject).collect()
}

/// What a target's name says of it.
#[allow(missing_docs)]
pub struct Named {
    pub functions: Vec<&'static str>,
    pub format: Option<Format>,
    /// Whether it says how to call it too, as a known symbol of a library does.
    pub is_standard: bool,
}

/// Reads a target's name, without loading it.
pub fn named(target: &str) -> Option<Named> {
    if let Some(hosted) = crate::hosted::of(target) {
        return hosted.ok().and_then(|(scheme, what)| scheme.named(what));
    } else if let Some((backend, _, what)) = Backend::of(target) {
        return device::named(backend, what);
    }
    let (place, symbol) = split(target).ok()?;
    let known = known::read(symbol).ok()?.filter(|known| !known.outputs.is_empty())?;
    let is_standard = known.format.is_some() && !place.is_some_and(compile::is_source);
    Some(Named { functions: known.outputs.iter().map(|(name, _)| *name).collect(), format: known.format, is_standard })
}

impl Named {
    /// Whether a library's symbol of this name is, by C's conventions, no function from floats to floats.
    pub fn is_ruled_out(symbol: &str) -> bool {
        known::obstacle(symbol).is_some()
    }
}

pub(crate) fn split(target: &str) -> Result<(Option<&str>, &str)> {
    // A C++ name has colons of its own, in pairs.
    let lone = |&(at, _): &(usize, &str)| !target[..at].ends_with(':') && !target[at + 1..].starts_with(':');
    let (place, symbol) = match target.rmatch_indices(':').find(lone) {
        Some((at, _)) => (Some(&target[..at]), &target[at + 1..]),
        None => (None, target),
    };
    let in_source = place.is_some_and(compile::is_source);
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || (in_source && ":<>, ".contains(c));
    if symbol.is_empty() || !symbol.chars().all(allowed) || place == Some("") {
        return Err(Error::usage(
            "a target is a symbol (expf), LIBRARY:SYMBOL (./libfast.so:my_exp), FILE:FUNCTION (fast.c:my_exp), opencl:exp or its like, or exec:COMMAND",
        ));
    }
    Ok((place, symbol))
}

pub(crate) struct Linked {
    pub address: usize,
    pub origin: Origin,
}

/// Whether a symbol is that of the system's C library, libmvec or SLEEF, whose signatures are certain.
fn is_of_system(symbol: &str, address: usize) -> bool {
    Loaded::open(known::home(symbol)).is_ok_and(|home| home.address(symbol) == Some(address as *mut _))
}

pub(crate) fn link(place: Option<&str>, symbol: &str) -> Result<Linked> {
    let name = place.unwrap_or(known::home(symbol));
    let library = Loaded::open(name)
        .map_err(|error| Error::usage(format!("cannot load the library: {error}; check its path")))?;
    let address = library.address(symbol).ok_or_else(|| {
        Error::build(match known::nearest(symbol).filter(|near| library.address(near).is_some()) {
            Some(near) => format!("{name} has no symbol `{symbol}`; did you mean `{near}`?"),
            None if place.is_none() => {
                format!("{name} has no symbol `{symbol}`; name its library or file, as in fast.c:{symbol}")
            }
            None => format!("{name} has no symbol `{symbol}`; `nm -D` lists a library's symbols"),
        })
    })?;
    let file = library::file_of(address).unwrap_or(name.into());
    if place.is_some() && !library.is(&file) {
        return Err(Error::usage(format!(
            "{name} has no symbol `{symbol}` of its own; it takes that from {}",
            file.display()
        )));
    }
    let mut origin = vec![("library", file.canonicalize().unwrap_or(file).display().to_string())];
    origin.extend(library::glibc_version().map(|version| ("glibc", version)));
    Ok(Linked { address: address as usize, origin })
}

/// Each function that the symbol computes, with the way that its result comes out.
fn outputs(
    symbol: &str,
    known: &Known,
    request: &TargetOptions,
    format: Format,
    name_binds: bool,
) -> Result<Vec<(Function, Output)>> {
    let read = |text: &str| Function::new(text, format, request.rounding);
    let named = known.outputs.iter().map(|(name, output)| Ok((read(name)?, output.clone())));
    let mut named = named.collect::<Result<Vec<_>>>()?;
    let Some(text) = &request.function else {
        return match named.len() {
            0 => {
                let is_guessed = name_binds && known.format.or(request.format).is_none() && known.lanes == 1;
                let signature = if is_guessed {
                    ". Unless it takes and returns float, also add --format, --abi or --call"
                } else {
                    ""
                };
                Err(Error::usage(format!(
                    "the name `{symbol}` does not say what it computes; add --fn NAME or --fn 'FORMULA'{signature}"
                )))
            }
            2.. if request.call.is_some() => {
                Err(Error::usage(format!("`{symbol}` has several outputs; add --fn to say which --call gives")))
            }
            _ => Ok(named),
        };
    };
    let function = read(text)?;
    let same = named.iter().position(|(known, _)| known.name() == function.name());
    // A vector function's name does not tell an integer from a float.
    let fits =
        |count: usize| function.arguments().len() == count && (known.lanes > 1 || !function.arguments().contains('n'));
    let output = match (same, named.as_slice()) {
        (Some(index), _) => named.swap_remove(index).1,
        (None, [(only, output)]) if only.arguments() == function.arguments() => output.clone(),
        (None, [_, ..]) if name_binds => {
            let call = |known: &Function| {
                format!(
                    "{}({})",
                    known.name(),
                    known.arguments().chars().map(String::from).collect::<Vec<_>>().join(", ")
                )
            };
            let all: Vec<String> = named.iter().map(|(known, _)| call(known)).collect();
            return Err(Error::usage(format!(
                "`{symbol}` computes {}, whose arguments or outputs do not fit `{text}`",
                all.join(" and ")
            )));
        }
        (None, []) if name_binds && known.arguments.is_some_and(|count| !fits(count)) => {
            let count = known.arguments.unwrap_or_default();
            return Err(Error::usage(format!(
                "by its name `{symbol}` takes {count} float(s), which do not fit `{text}`"
            )));
        }
        _ => Output::Returned,
    };
    Ok(vec![(function, output)])
}

/// Whether it can be called with no compiler.
fn is_plain(form: &Form, signature: &Signature) -> bool {
    matches!(form, Form::Values(1, Output::Returned))
        && [Format::F32, Format::F64].contains(&signature.result)
        && signature.args.iter().all(|&kind| kind == Type::Float(signature.result))
}
