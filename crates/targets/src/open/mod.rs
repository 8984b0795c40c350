//! From a target as the user wrote it to something that can be called. Each kind of target has its own module; this
//! one chooses among them.

mod symbol;

use crate::device::{self, DeviceTarget};
use crate::link::SymbolTarget;
use crate::math::Math;
use crate::options::TargetOptions;
use crate::target::{Named, Subject};
use crate::{exec, hosted};
use lastbit_error::Result;

/// Loads a function. Each of its outputs is one subject, so `sincos` gives two.
pub fn open(target: &str, options: &TargetOptions) -> Result<Vec<Subject<'static>>> {
    if let Some(line) = target.strip_prefix(exec::PREFIX) {
        Ok(vec![exec::open(target, line, options)?])
    } else if let Some(hosted) = hosted::of(target) {
        let (scheme, what) = hosted?;
        Ok(vec![scheme.open(what, options)?])
    } else if let Some(on_device) = DeviceTarget::parse(target) {
        device::open(target, on_device, options)
    } else {
        symbol::open(target, options)
    }
}

/// What a target's name says about it. Nothing is loaded.
pub fn named(target: &str) -> Option<Named> {
    if let Some(hosted) = hosted::of(target) {
        return hosted.ok().and_then(|(scheme, what)| scheme.named(what));
    } else if let Some(on_device) = DeviceTarget::parse(target) {
        return device::named(on_device);
    }
    let target = SymbolTarget::parse(target).ok()?;
    let info = crate::symbol::describe(target.symbol).ok()?.filter(|info| !info.outputs.is_empty())?;
    Some(Named {
        functions: info.outputs.iter().map(|output| output.function).collect(),
        format: info.format,
        is_standard: info.format.is_some() && target.source().is_none(),
    })
}

/// The name by which a specification may know a target: that of its built-in, its symbol or its function.
pub fn published_name(target: &str) -> Option<&str> {
    if let Some(DeviceTarget { what, .. }) = DeviceTarget::parse(target) {
        return what.split('(').next().map(str::trim);
    }
    let SymbolTarget { place, symbol } = SymbolTarget::parse(target).ok()?;
    (!matches!(place, Some("exec" | "py"))).then_some(symbol)
}

impl Named {
    /// Whether C's conventions say that a library's symbol of this name is not a function from floats to floats.
    pub fn is_ruled_out(symbol: &str) -> bool {
        crate::symbol::why_not_on_floats(symbol).is_some()
    }
}

impl TargetOptions {
    /// Adds the compiler's flag for a mode of relaxed math, if the target is built from source.
    pub fn relax(&mut self, target: &str, math: Math) {
        let flag = match DeviceTarget::parse(target) {
            Some(on_device) => on_device.backend.math_flag(math),
            None if SymbolTarget::parse(target).is_ok_and(|target| target.source().is_some()) => math.c_flag(),
            None => return,
        };
        self.cflags = format!("{flag} {}", self.cflags);
    }
}
