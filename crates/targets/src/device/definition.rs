//! What a back end must define.

use super::builtins::Builtins;
use super::interface::Devices;
use super::wrapper::Language;
use crate::math::Math;
use lastbit_error::Result;

/// Everything that differs from one back end to another. Only `find_devices` needs a driver, so that a kernel's source
/// can be shown on any machine.
pub(super) struct Definition {
    /// Its prefix in a target such as `opencl:exp`, and the name of its Cargo feature and of its specification.
    pub name: &'static str,
    /// Those of its source files.
    pub extensions: &'static [&'static str],
    /// Whether its compiler takes `-I`.
    pub has_includes: bool,
    /// Whether its driver can launch a user's matrix kernel, and not only the generated wrapper of a function.
    pub runs_matrix_kernels: bool,
    /// Its compiler's flag for a mode of relaxed math, which is empty if it has none.
    pub math_flag: fn(Math) -> &'static str,
    pub language: Language,
    pub builtins: Builtins,
    /// Loads its driver and lists the devices. None if its feature is off.
    pub find_devices: Option<fn() -> Result<Devices>>,
    /// What to tell a user who has no device.
    pub how_to_install: &'static str,
}
