//! A built-in, an expression or a user's function on a device, as a target.

use super::builtins::Output;
use super::interface::{Arg, Launch, Program, Queue};
use super::target::{DeviceTarget, Source};
use super::wrapper::{ENTRY, LISTED_PLAN, Parameter, WORKGROUP, Wrapper, plan_for};
use crate::claims::Claims;
use crate::column::Column;
use crate::constants::{self, Constant};
use crate::needs::Needs;
use crate::options::{Abi, TargetOptions};
use crate::target::{Consecutive, Instance, Named, Signature, Subject, Target, written_call};
use lastbit_error::{Error, Message, Result, message};
use lastbit_float::{Format, MAX_ARGS, Rounding, Type};
use lastbit_oracle::Function;

/// The inputs in one launch: enough to hide its cost, and few enough that the results are still in the cache when they
/// are judged.
const BLOCK: usize = 1 << 18;

/// The kernel for one of a target's outputs, before it is compiled.
struct Generated {
    function: Function,
    signature: Signature,
    source: String,
    lanes: usize,
    generates_inputs: bool,
    /// The rounding that the built-in's name gives, if any.
    rounding: Option<Rounding>,
}

/// What a target's name says that it computes.
pub(crate) fn named(target: DeviceTarget) -> Option<Named> {
    let outputs = target.backend.definition().builtins.outputs(target.what, Format::F32);
    let catalogued =
        |output: &Output| Function::listings().map(|listing| listing.names[0]).find(|name| *name == output.function);
    let functions = outputs.iter().filter_map(catalogued).collect();
    Some(Named { format: outputs.first()?.format, functions, is_standard: false })
}

fn is_identifier(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The outputs to sweep, and their format. That is the one function that the user named, or else all that the target's
/// name implies, or else the target read as a formula.
fn choose_outputs(target: DeviceTarget, options: &TargetOptions) -> Result<(Vec<Output>, Format)> {
    let DeviceTarget { backend, file, what } = target;
    let mut by_name = backend.definition().builtins.outputs(what, options.format.unwrap_or(Format::F32));
    let named_format = by_name.first().and_then(|output| output.format).filter(|_| file.is_none());
    let format = match (named_format, options.format) {
        // CUDA's `hexp` is overloaded for f16 and bf16, so only the size must agree.
        (Some(named), Some(given)) if named.bytes() != given.bytes() => {
            return Err(Error::usage(format!("by its name `{what}` is {named}, not {given}; drop the format")));
        }
        (named, given) => given.or(named).unwrap_or(Format::F32),
    };
    let parse = |text: &str| Function::new(text, format, options.rounding);
    let chosen = if let Some(text) = &options.function {
        let function = parse(text)?;
        let same = by_name.iter().position(|output| output.function == function.name());
        match same.or((by_name.len() == 1).then_some(0)) {
            Some(index) => Output { function: text.clone(), ..by_name.swap_remove(index) },
            None if is_identifier(what) && !["x", "y", "z"].contains(&what) => {
                Output::plain(text, &written_call(what, function.arguments()))
            }
            None => Output::plain(text, what),
        }
    } else if by_name.is_empty() {
        // OpenCL's `native_exp(x)` is meant to compute `exp(x)`.
        let formula = what.replace("native_", "").replace("half_", "");
        let advise =
            |cause: Message| message!("it does not say what it computes ({}); add <fn NAME> or <fn FORMULA>", cause);
        parse(&formula).map_err(|cause| cause.reworded(advise))?;
        Output::plain(&formula, what)
    } else {
        return Ok((by_name, format));
    };
    Ok((vec![chosen], format))
}

/// Writes the kernel for each output. `file_text` is that of the target's file.
fn generate(target: DeviceTarget, file_text: &str, options: &TargetOptions) -> Result<Vec<Generated>> {
    let DeviceTarget { backend, file, what } = target;
    if what.is_empty() || file.is_some() && !is_identifier(what) {
        return Err(Error::usage("name a function, as in opencl:exp or fast.cl:my_exp"));
    }
    let Abi::Lanes(lanes) = options.abi.unwrap_or(Abi::Lanes(1)) else {
        return Err(Error::usage(message!("a function on a device takes values; use <abi scalar> or vector:LANES")));
    };
    let (outputs, format) = choose_outputs(target, options)?;
    let language = &backend.definition().language;
    let type_names = |kind: Type| language.type_names(backend.name(), kind, lanes);
    let from = options.from.or(backend.argument_format(what).filter(|_| file.is_none()));
    let generate_one = |Output { function, expression, rounding, .. }: Output| {
        let function = Function::new(&function, format, rounding.unwrap_or(options.rounding))?;
        let expression = match (options.call.clone(), file) {
            (line, Some(_)) => line.unwrap_or_else(|| written_call(what, function.arguments())),
            (line, None) => (language.widen_builtin)(line.unwrap_or(expression), lanes),
        };
        let signature = Signature::of(&function, format, from);
        let result = type_names(Type::Float(format))?;
        let parameter = |(letter, &kind)| Ok(Parameter { letter, names: type_names(kind)? });
        let parameters = function.arguments().chars().zip(&signature.args).map(parameter).collect::<Result<_>>()?;
        let generates_inputs = (language.can_generate)(&signature);
        let wrapper = Wrapper { file: file_text, expression: &expression, parameters, result, lanes, generates_inputs };
        Ok(Generated { source: (language.source)(&wrapper), function, signature, lanes, generates_inputs, rounding })
    };
    outputs.into_iter().map(generate_one).collect()
}

/// The source of each kernel that a target on a device would run. It needs no device.
pub fn sources(target: &str, options: &TargetOptions) -> Result<Vec<String>> {
    let target =
        DeviceTarget::parse(target).ok_or_else(|| Error::usage("only a target on a device has a source to show"))?;
    let kernels = generate(target, &target.read_source(&options.cflags)?.text, options)?;
    Ok(kernels.into_iter().map(|kernel| kernel.source).collect())
}

/// A compiled wrapper kernel.
struct DeviceFunction {
    program: Box<dyn Program>,
    source: String,
    /// The numbers in the user's file and expression.
    literals: Vec<Constant>,
    needs: Needs,
    generates_inputs: bool,
    claims: Option<Claims>,
    rounding: Option<Rounding>,
}

/// Compiles a target for its device. `name` is the target as the user wrote it.
pub(crate) fn open(name: &str, target: DeviceTarget, options: &TargetOptions) -> Result<Vec<Subject<'static>>> {
    let Source { text, flags } = target.read_source(&options.cflags)?;
    let kernels = generate(target, &text, options)?;
    let formats: Vec<Format> = options.from.into_iter().chain([kernels[0].signature.result]).collect();
    let device = target.backend.choose(options.device.as_deref(), &formats)?;
    let info = device.info();
    let mut literals = target.file.map(|file| constants::in_file(file.as_ref())).unwrap_or_default();
    literals.extend(constants::in_text(options.call.as_deref().unwrap_or(target.what)));

    let subject = |Generated { function, signature, source, lanes, generates_inputs, rounding }: Generated| {
        let slots_per_item = lanes.next_power_of_two();
        let needs = Needs {
            lanes: slots_per_item,
            group: slots_per_item * WORKGROUP,
            block: BLOCK,
            waits: !info.is_cpu,
            is_remote: true,
            ..Needs::default()
        };
        let claims = info.claims(signature.result);
        let rounding = rounding.or(claims.filter(|claims| !claims.rounds_to_nearest).map(|_| Rounding::Zero));
        let program = crate::fenv::standard(|| device.build(&source, ENTRY, &flags))?;
        let literals = literals.clone();
        let compiled = DeviceFunction { program, source, literals, needs, generates_inputs, claims, rounding };
        let mut origin = info.origin(&flags);
        origin.extend((lanes > 1).then(|| ("vector", lanes.to_string())));
        Ok(Subject { name: name.into(), function, signature, target: Box::new(compiled), origin })
    };
    kernels.into_iter().map(subject).collect()
}

impl Target for DeviceFunction {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn instance(&self) -> Result<Box<dyn Instance + '_>> {
        Ok(Box::new(DeviceInstance { function: self, queue: self.program.queue()? }))
    }

    fn code(&self) -> String {
        lastbit_system::digest(self.source.as_bytes())
    }

    fn constants(&self, format: Format) -> Vec<f64> {
        constants::values(self.literals.iter().copied(), format)
    }

    fn claims(&self) -> Option<Claims> {
        self.claims
    }

    fn rounding(&self) -> Option<Rounding> {
        self.rounding
    }
}

struct DeviceInstance<'a> {
    function: &'a DeviceFunction,
    queue: Box<dyn Queue>,
}

impl DeviceInstance<'_> {
    fn launch(&mut self, plan: &[u32], lists: &[&[u8]], results: &mut Column, len: usize) -> Result<()> {
        let inputs = [bytemuck::cast_slice(plan)].into_iter().chain(lists.iter().copied()).map(Arg::In);
        let args = inputs.chain([Arg::Out(results.bytes_mut(len))]).collect();
        let launch = Launch { args, items: [len / self.function.needs.lanes, 1], block: None, repeats: 1 };
        // A device that runs on our thread may leave its own floating-point state there.
        crate::fenv::standard(|| self.queue.run(launch)).map(drop)
    }
}

impl Instance for DeviceInstance<'_> {
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()> {
        let lists: Vec<&[u8]> = args.iter_mut().map(|column| &*column.bytes_mut(len)).collect();
        self.launch(&LISTED_PLAN, &lists, results, len)
    }

    fn call_range(&mut self, range: &Consecutive, results: &mut Column, len: usize) -> Option<Result<()>> {
        let empty_lists: [&[u8]; MAX_ARGS] = Default::default();
        let lists = &empty_lists[..range.arguments];
        self.function.generates_inputs.then(|| self.launch(&plan_for(range), lists, results, len))
    }
}
