//! The functions, formats and specifications that lastbit knows, and the devices that it finds.

use serde::{Deserialize, Serialize};

/// What `list` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Catalogue {
    /// The functions whose exact values lastbit can compute.
    pub functions: Vec<FunctionRow>,
    /// The floating-point formats.
    pub formats: Vec<FormatRow>,
    /// The specifications that come with lastbit.
    pub specifications: Vec<SpecRow>,
    /// Each back end, with the devices that it finds on this machine.
    pub back_ends: Vec<BackendRow>,
}

/// A mathematical function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionRow {
    /// The name that results use.
    pub name: String,
    /// Other names that are accepted for it.
    pub aliases: Vec<String>,
    /// Its arguments, in order: `x`, `y` and `z` are floats, and `n` is an integer.
    pub arguments: Vec<String>,
}

/// A floating-point format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FormatRow {
    /// The name that results use.
    pub name: String,
    /// Other names that are accepted for it.
    pub aliases: Vec<String>,
    /// The width of its exponent.
    pub exponent_bits: u32,
    /// The width of its stored fraction, without the leading bit.
    pub fraction_bits: u32,
    /// Its largest finite value.
    pub max_finite: f64,
    /// Its least positive normal value.
    pub min_normal: f64,
    /// Its least positive value.
    pub min_positive: f64,
    /// Whether it has infinities.
    pub infinity: bool,
    /// Whether it has a NaN.
    pub nan: bool,
}

/// A specification of accuracy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpecRow {
    /// The name to choose it by.
    pub name: String,
    /// The document that it follows.
    pub title: String,
}

/// A back end's devices, or why it has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BackendRow {
    /// Its prefix in a target, such as `opencl`.
    pub name: String,
    /// Its devices, in the order that numbers them.
    pub devices: Vec<DeviceRow>,
    /// If it has none, the cause and how to get one.
    pub missing: Option<String>,
}

/// A device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceRow {
    /// The name that its driver gives it.
    pub name: String,
    /// Its driver and that driver's version.
    pub driver: String,
    /// Each format that it has.
    pub formats: Vec<ClaimsRow>,
}

/// What a device says of its arithmetic in one format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClaimsRow {
    /// The format's name.
    pub format: String,
    /// Whether it keeps subnormals, or flushes them to zero. None if it makes no promise.
    pub subnormals: Option<bool>,
    /// Whether it rounds to nearest. If not, it rounds toward zero.
    pub rounds_to_nearest: bool,
    /// Whether it supports infinity and NaN.
    pub infinity_and_nan: bool,
    /// Whether it can be asked for correctly rounded division and square roots.
    pub correct_division: bool,
}
