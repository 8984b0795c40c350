//! Opening a function of C or C++, in a library or a source file: working out what it computes and how to call it.

use crate::caller::{self, Callee};
use crate::fenv::Environment;
use crate::link::{Linked, SymbolTarget, is_system_symbol, link};
use crate::native::{Entry, Native};
use crate::needs::Needs;
use crate::options::{Abi, TargetOptions};
use crate::shim::{self, CallForm};
use crate::symbol::{self, Output, Returned, SymbolInfo};
use crate::target::{Signature, Subject, written_call};
use lastbit_error::{Error, Message, Result, message};
use lastbit_float::{Format, Type};
use lastbit_oracle::Function;

/// A symbol that has been found, with what is known of it.
struct Found<'a> {
    target: SymbolTarget<'a>,
    options: &'a TargetOptions,
    /// None for a function in a source file, which is compiled later.
    linked: Option<Linked>,
    /// The floating-point environment that loading the library left.
    environment: Environment,
    info: SymbolInfo,
    /// The format of its results.
    format: Format,
    /// Whether its parameter types are taken from its name alone. If not, the compiler checks them, or the user has
    /// stated them.
    is_typed_by_name: bool,
}

/// One function that a symbol computes, and how that result is returned.
struct Computed {
    function: Function,
    returned: Returned,
}

pub(super) fn open(name: &str, options: &TargetOptions) -> Result<Vec<Subject<'static>>> {
    let found = Found::new(SymbolTarget::parse(name)?, options)?;
    found.computed()?.into_iter().map(|computed| found.subject(name, computed)).collect()
}

impl<'a> Found<'a> {
    fn new(target: SymbolTarget<'a>, options: &'a TargetOptions) -> Result<Found<'a>> {
        let SymbolTarget { place, symbol } = target;
        let info = symbol::describe(symbol)?;
        if let Some(feature) = info.iter().flat_map(|info| info.features).find(|feature| !feature.is_present()) {
            return Err(Error::usage(format!(
                "`{symbol}` needs {feature}, which this CPU lacks; choose a variant for another instruction set"
            )));
        }
        target.check_readable()?;
        let is_in_library = target.source().is_none();
        let (linked, environment) =
            Environment::left_by(options.rounding, || is_in_library.then(|| link(place, symbol)));
        let linked = linked.transpose()?;
        let is_system = linked.as_ref().is_some_and(|linked| is_system_symbol(symbol, linked.address));
        let info = if is_in_library {
            symbol::check_signature(symbol, info, is_system, options)?
        } else {
            info.unwrap_or_default()
        };
        let format = options.format.or(info.format).unwrap_or(Format::F32);
        let is_typed_by_name = is_in_library && options.call.is_none() && (options.abi.is_none() || is_system);
        Ok(Found { target, options, linked, environment, info, format, is_typed_by_name })
    }

    /// The function that the user asked for, or else each one that the name implies.
    fn computed(&self) -> Result<Vec<Computed>> {
        let symbol = self.target.symbol;
        let parse = |text: &str| Function::new(text, self.format, self.options.rounding);
        let of_output = |Output { function, returned }: &Output| {
            Ok(Computed { function: parse(function)?, returned: returned.clone() })
        };
        let by_name = self.info.outputs.iter().map(of_output).collect::<Result<Vec<_>>>()?;
        match (&self.options.function, by_name.len()) {
            (Some(text), _) => {
                let function = parse(text)?;
                Ok(vec![Computed { returned: self.how_returned(text, &function, &by_name)?, function }])
            }
            (None, 0) => {
                let is_guessed =
                    self.is_typed_by_name && self.info.format.or(self.options.format).is_none() && self.info.lanes == 1;
                let about_types = match is_guessed {
                    true => message!(". Unless it takes and returns float, also add <format>, <abi> or <call>"),
                    false => Message::default(),
                };
                Err(Error::usage(message!(
                    "the name `{}` does not say what it computes; add <fn NAME> or <fn FORMULA>{}",
                    symbol,
                    about_types
                )))
            }
            (None, 2..) if self.options.call.is_some() => {
                Err(Error::usage(message!("`{}` has several outputs; add <fn> to say which <call> gives", symbol)))
            }
            (None, _) => Ok(by_name),
        }
    }

    /// How the symbol returns `function`, which the user wrote as `text`. `by_name` is what the symbol's name says that
    /// it computes. It is an error if the name implies arguments or outputs that do not fit `function`.
    fn how_returned(&self, text: &str, function: &Function, by_name: &[Computed]) -> Result<Returned> {
        let symbol = self.target.symbol;
        if let Some(same) = by_name.iter().find(|computed| computed.function.name() == function.name()) {
            return Ok(same.returned.clone());
        }
        // A vector function's name counts its parameters, but does not tell an integer from a float.
        let takes_floats = |count: usize| {
            function.arguments().len() == count && (self.info.lanes > 1 || !function.arguments().contains('n'))
        };
        match (by_name, self.info.arguments) {
            ([only], _) if only.function.arguments() == function.arguments() => Ok(only.returned.clone()),
            ([_, ..], _) if self.is_typed_by_name => {
                let call = |Computed { function, .. }: &Computed| written_call(function.name(), function.arguments());
                let calls = by_name.iter().map(call).collect::<Vec<_>>().join(" and ");
                Err(Error::usage(format!(
                    "`{symbol}` computes {calls}, whose arguments or outputs do not fit `{text}`"
                )))
            }
            ([], Some(count)) if self.is_typed_by_name && !takes_floats(count) => {
                Err(Error::usage(format!("by its name `{symbol}` takes {count} float(s), which do not fit `{text}`")))
            }
            _ => Ok(Returned::AsValue),
        }
    }

    fn call_form(&self, returned: Returned) -> Result<CallForm> {
        let symbol = self.target.symbol;
        match (&self.options.call, self.options.abi.unwrap_or(Abi::Lanes(self.info.lanes))) {
            (Some(line), _) if self.linked.is_some() && !shim::mentions(line, symbol) => {
                Err(Error::usage(message!("<call> must call `{}`, as in <call {}(count, out, in)>", symbol, symbol)))
            }
            (Some(line), _) => Ok(CallForm::UserLine(line.clone())),
            (None, Abi::Array) => Ok(CallForm::Array),
            (None, Abi::Lanes(lanes)) => Ok(CallForm::ByValue { lanes, returned }),
        }
    }

    /// Refuses to guess how 16-bit floats are passed where no compiler would catch a wrong guess. A wrong guess would
    /// read a register that the function never set, which may by chance hold the right answer.
    fn check_half_is_known(&self, form: &CallForm) -> Result<()> {
        let is_unchecked = match form {
            CallForm::ByValue { lanes, .. } => {
                self.linked.is_some() && *lanes == 1 && self.info.format != Some(Format::F16)
            }
            other => !other.takes_buffers(),
        };
        let has_halves = self.options.from.into_iter().chain([self.format]).any(|format| format.bytes() == 2);
        if is_unchecked && has_halves && self.options.half.is_none() {
            return Err(Error::usage(message!(
                "nothing shows how it passes 16-bit floats; add <half bits> for uint16_t, or <half float> for _Float16 \
                 and __bf16"
            )));
        }
        Ok(())
    }

    fn subject(&self, name: &str, Computed { function, returned }: Computed) -> Result<Subject<'static>> {
        let signature = Signature::of(&function, self.format, self.options.from.or(self.info.from));
        let form = self.call_form(returned)?;
        self.check_half_is_known(&form)?;
        let through_shim = |callee| caller::through_shim(callee, self.target.symbol, &form, &signature, self.options);
        let (native, mut origin) = match &self.linked {
            Some(linked) => {
                let native = if needs_no_shim(&form, &signature) {
                    Native::new(Entry::Scalar(linked.address), Needs::default(), self.environment)
                } else {
                    through_shim(Callee::InLibrary(linked.address))?.0
                };
                let library = Some(linked.file.clone());
                (Native { environment: self.environment, library, ..native }, linked.origin.clone())
            }
            None => through_shim(Callee::InSource(self.target.place.unwrap_or_default().as_ref()))?,
        };
        if native.environment.flushes() {
            origin.push(("subnormals", "flushed to zero by loading it".to_owned()));
        }
        Ok(Subject { name: name.to_owned(), function, signature, target: Box::new(native), origin })
    }
}

/// A scalar function on `float` or on `double` is called directly, so that it can be swept with no compiler installed.
fn needs_no_shim(form: &CallForm, signature: &Signature) -> bool {
    matches!(form, CallForm::ByValue { lanes: 1, returned: Returned::AsValue })
        && [Format::F32, Format::F64].contains(&signature.result)
        && signature.args.iter().all(|&kind| kind == Type::Float(signature.result))
}
