//! Opens the target of a sweep, and the stock target that it is compared with.

use crate::judging::Judging;
use crate::request::{Parsed, SweepRequest};
use lastbit_error::{Error, Result, message};
use lastbit_targets::{Subject, TargetOptions, named, open};

/// How to open one of the request's targets.
pub(super) fn target_options(request: &SweepRequest, judging: &Judging, target: &str) -> TargetOptions {
    let mut options = TargetOptions {
        function: request.function.clone(),
        format: Parsed::value_of(&request.format),
        from: Parsed::value_of(&request.from),
        abi: Parsed::value_of(&request.abi),
        call: request.call.clone(),
        half: Parsed::value_of(&request.half),
        cflags: request.cflags.join(" "),
        rounding: judging.given.mode.rounding,
        device: request.device.clone(),
    };
    judging.math.inspect(|&math| options.relax(target, math));
    options
}

/// A target's outputs. Most have one, but `sincos` has two, and each is swept by itself.
pub(super) struct Opened {
    pub subjects: Vec<Subject<'static>>,
    /// The stock target's matching output for each subject. Empty if there is no stock.
    pub stocks: Vec<Subject<'static>>,
    /// False if there is a stock, and neither `--fn` nor either target's name says which function they compute.
    pub knows_function: bool,
}

/// Opens a target, and the stock too if there is one.
pub(super) fn open_outputs(target: &str, stock: Option<&str>, options: &TargetOptions) -> Result<Opened> {
    match stock {
        Some(stock) => open_both(target, stock, options),
        None => Ok(Opened { subjects: open(target, options)?, stocks: Vec::new(), knows_function: true }),
    }
}

/// Opens a target and its stock as the same function, which comes from `--fn` or else from their names. `--abi` applies
/// to the stock too, unless the stock has a standard name, which fixes how it is called. `--call` never does.
fn open_both(target: &str, stock: &str, options: &TargetOptions) -> Result<Opened> {
    let (target_name, stock_name) = (named(target), named(stock));
    let format = options.format.or(target_name.iter().chain(&stock_name).find_map(|named| named.format));
    let functions: Vec<String> = match (&options.function, &target_name, &stock_name) {
        (Some(function), ..) => vec![function.clone()],
        (_, Some(target_name), Some(stock_name)) => target_name
            .functions
            .iter()
            .filter(|name| stock_name.functions.contains(name))
            .map(|&name| name.into())
            .collect(),
        _ => {
            target_name.iter().chain(&stock_name).flat_map(|named| &named.functions).map(|&name| name.into()).collect()
        }
    };
    if functions.is_empty() && target_name.is_some() {
        return Err(Error::usage(message!(
            "by their names it and {} compute different functions; add <fn> to compare them anyway",
            stock
        )));
    }
    let mut opened = Opened { subjects: Vec::new(), stocks: Vec::new(), knows_function: !functions.is_empty() };
    // If nothing says what they compute, they are opened as functions of one argument.
    for function in if functions.is_empty() { vec!["x".into()] } else { functions } {
        let options = TargetOptions { function: Some(function), format, ..options.clone() };
        opened.subjects.extend(open(target, &options)?);
        let abi = options.abi.filter(|_| stock_name.as_ref().is_none_or(|named| !named.is_standard));
        opened.stocks.extend(
            open(stock, &TargetOptions { abi, call: None, ..options })
                .map_err(|cause| cause.about(format!("against {stock}")))?,
        );
    }
    Ok(opened)
}
