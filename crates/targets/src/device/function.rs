//! A built-in, an expression or a user's function on a device, as a target.

use super::builtins::{self, Builtin};
use super::source::{ENTRY, LISTED, Spec, WORKGROUP};
use super::{Arg, Backend, Claims, Launch, Program, Queue};
use crate::constants::{self, Constant};
use crate::{Abi, Column, Consecutive, Instance, Named, Needs, Signature, Subject, Target, TargetOptions};
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Rounding};
use lastbit_oracle::Function;

/// Large enough to hide a launch, and small enough that its results are still in the cache when they are judged.
const BLOCK: usize = 1 << 18;

struct Prepared {
    function: Function,
    signature: Signature,
    source: String,
    width: usize,
    makes_inputs: bool,
    rounding: Option<Rounding>,
}

/// What a target's name says that it computes.
pub(crate) fn named(backend: Backend, what: &str) -> Option<Named> {
    let builtins = builtins::read(backend, what, Format::F32);
    let name =
        |builtin: &Builtin| Function::listings().map(|listing| listing.names[0]).find(|name| *name == builtin.function);
    Some(Named {
        format: builtins.first()?.format,
        functions: builtins.iter().filter_map(name).collect(),
        is_standard: false,
    })
}

/// Each output's kernel, and the flags to build them with.
fn prepare(
    backend: Backend,
    file: Option<&str>,
    what: &str,
    request: &TargetOptions,
) -> Result<(Vec<Prepared>, Vec<String>)> {
    let ((text, flags), is_name) =
        (super::read(backend, file, &request.cflags)?, what.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    let width = match request.abi {
        _ if what.is_empty() || file.is_some() && !is_name => {
            return Err(Error::device("name a function, as in opencl:exp or fast.cl:my_exp"));
        }
        Some(Abi::Array) => {
            return Err(Error::device("a function on a device takes values; use --abi scalar or vector:LANES"));
        }
        Some(Abi::Lanes(lanes)) => lanes,
        None => 1,
    };
    let mut outputs = builtins::read(backend, what, request.format.unwrap_or(Format::F32));
    let format = match (outputs.first().and_then(|builtin| builtin.format).filter(|_| file.is_none()), request.format) {
        (Some(named), Some(given)) if named.bytes() != given.bytes() => {
            return Err(Error::device(format!("by its name `{what}` is {named}, not {given}; drop the format")));
        }
        (named, given) => given.or(named).unwrap_or(Format::F32),
    };
    let read = |text: &str| Function::new(text, format, request.rounding);
    let call = |function: &Function| {
        format!("{what}({})", function.arguments().chars().map(String::from).collect::<Vec<_>>().join(", "))
    };
    if let Some(text) = &request.function {
        let function = read(text)?;
        let same = outputs
            .iter()
            .position(|builtin| builtin.function == function.name())
            .or((outputs.len() == 1).then_some(0));
        let own = same.map(|index| outputs.swap_remove(index));
        let written = if is_name && !["x", "y", "z"].contains(&what) { call(&function) } else { what.into() };
        outputs = vec![Builtin {
            function: text.clone(),
            ..own.unwrap_or(Builtin { function: String::new(), expression: written, format: None, rounding: None })
        }];
    } else if outputs.is_empty() {
        let formula = what.replace("native_", "").replace("half_", "");
        read(&formula).map_err(|cause| {
            Error::device(format!("it does not say what it computes ({cause}); add --fn NAME or --fn 'FORMULA'"))
        })?;
        outputs.push(Builtin { function: formula, expression: what.into(), format: None, rounding: None });
    }
    let each = |Builtin { function, expression, rounding, .. }: Builtin| {
        let function = Function::new(&function, format, rounding.unwrap_or(request.rounding))?;
        let expression = request.call.clone().or(file.map(|_| call(&function))).unwrap_or(expression);
        // CUDA's functions of two halves are named h2exp and so on.
        let expression = if (backend, width) == (Backend::Cuda, 2) && expression.starts_with('h') && file.is_none() {
            format!("h2{}", &expression[1..])
        } else {
            expression
        };
        let from = request.from.or(backend.argument_format(what).filter(|_| file.is_none()));
        let signature = Signature::of(&function, format, from);
        let spec = Spec {
            backend,
            file: &text,
            expression: &expression,
            letters: function.arguments(),
            signature: &signature,
            width,
        };
        Ok(Prepared { source: spec.text()?, makes_inputs: spec.makes_inputs(), function, signature, width, rounding })
    };
    Ok((outputs.into_iter().map(each).collect::<Result<_>>()?, flags))
}

/// The source of each kernel that a target on a device would run. It needs no device.
pub fn sources(target: &str, request: &TargetOptions) -> Result<Vec<String>> {
    let (backend, file, what) =
        Backend::of(target).ok_or_else(|| Error::device("only a target on a device has a source to show"))?;
    Ok(prepare(backend, file, what, request)?.0.into_iter().map(|prepared| prepared.source).collect())
}

struct OnDevice {
    program: Box<dyn Program>,
    source: String,
    /// The numbers in the user's file and expression.
    written: Vec<Constant>,
    needs: Needs,
    makes_inputs: bool,
    claims: Option<Claims>,
    rounding: Option<Rounding>,
}

pub(crate) fn open(
    target: &str,
    (backend, file, what): (Backend, Option<&str>, &str),
    request: &TargetOptions,
) -> Result<Vec<Subject<'static>>> {
    let (outputs, flags) = prepare(backend, file, what, request)?;
    let formats: Vec<Format> = request.from.into_iter().chain([outputs[0].signature.result]).collect();
    let device = backend.choose(request.device.as_deref(), &formats)?;
    let mut written = file.map(|file| constants::in_file(file.as_ref())).unwrap_or_default();
    written.extend(constants::in_text(request.call.as_deref().unwrap_or(what)));
    let subject = |Prepared { function, signature, source, width, makes_inputs, rounding }: Prepared| {
        let (lanes, info) = (width.next_power_of_two(), device.info());
        let needs = Needs {
            lanes,
            group: lanes * WORKGROUP,
            block: BLOCK,
            waits: !info.is_cpu,
            is_remote: true,
            ..Needs::default()
        };
        let claims = info.formats.iter().copied().find(|claims| claims.format == signature.result);
        let rounding = rounding.or(claims.filter(|claims| !claims.rounds_to_nearest).map(|_| Rounding::Zero));
        let own = OnDevice {
            program: crate::fenv::standard(|| device.build(&source, ENTRY, &flags))?,
            source,
            written: written.clone(),
            needs,
            makes_inputs,
            claims,
            rounding,
        };
        let mut origin = super::origin(info, &flags);
        origin.extend((width > 1).then(|| ("vector", width.to_string())));
        Ok(Subject { name: target.into(), function, signature, target: Box::new(own), origin })
    };
    outputs.into_iter().map(subject).collect()
}

impl Target for OnDevice {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn instance(&self) -> Result<Box<dyn Instance + '_>> {
        Ok(Box::new(Running(self, self.program.queue()?)))
    }

    fn code(&self) -> String {
        lastbit_system::digest(self.source.as_bytes())
    }

    fn constants(&self, format: Format) -> Vec<f64> {
        constants::values(self.written.iter().copied(), format)
    }

    fn claims(&self) -> Option<Claims> {
        self.claims
    }

    fn rounding(&self) -> Option<Rounding> {
        self.rounding
    }
}

struct Running<'a>(&'a OnDevice, Box<dyn Queue>);

impl Running<'_> {
    fn launch(&mut self, plan: &[u32], lists: &[&[u8]], results: &mut Column, len: usize) -> Result<()> {
        let inputs = [bytemuck::cast_slice(plan)].into_iter().chain(lists.iter().copied()).map(Arg::In);
        let (args, items) = (inputs.chain([Arg::Out(results.bytes_mut(len))]).collect(), [len / self.0.needs.lanes, 1]);
        // A device that runs on our thread may leave its own floating-point state there.
        crate::fenv::standard(|| self.1.run(Launch { args, items, block: None, repeats: 1 })).map(drop)
    }
}

impl Instance for Running<'_> {
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()> {
        let lists: Vec<&[u8]> = args.iter_mut().map(|column| &*column.bytes_mut(len)).collect();
        self.launch(&[LISTED, 0, 0, 0, 0, 0, 0, 0, 0], &lists, results, len)
    }

    fn call_range(&mut self, range: &Consecutive, results: &mut Column, len: usize) -> Option<Result<()>> {
        let slots = [range.axis, range.slots.start, range.slots.end - 1].map(|word| word as u32);
        let plan: Vec<u32> =
            slots.into_iter().chain(range.first.iter().flat_map(|&bits| [bits as u32, (bits >> 32) as u32])).collect();
        self.0.makes_inputs.then(|| self.launch(&plan, &[&[][..]; 3][..range.arguments], results, len))
    }
}
