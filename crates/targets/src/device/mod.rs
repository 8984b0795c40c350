//! Code on a GPU or the like. Each back end's driver is loaded when it is first used, so that none need be installed.
//!
//! A back end is a module with a `DEFINITION`, and one row in the table in `backend.rs`.

// With a back end left out of the build, some of what they share goes unused.
#![cfg_attr(not(all(feature = "cuda", feature = "opencl", feature = "wgsl")), allow(dead_code))]

pub(crate) mod backend;
mod builtins;
mod c_wrapper;
pub mod cuda;
mod definition;
mod function;
mod interface;
mod matrix;
mod opencl;
mod target;
mod wgsl;
mod wrapper;

pub use crate::claims::Claims;
pub use backend::Backend;
pub use function::sources;
pub(crate) use function::{named, open};
pub use interface::DeviceInfo;
pub(crate) use matrix::open_kernel;
pub use target::DeviceTarget;
