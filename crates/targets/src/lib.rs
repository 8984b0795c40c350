//! Code under test, behind one narrow trait on whole buffers. All calls into such code are here.
//!
//! [`open`] turns a target as the user wrote it into a [`Subject`], whose [`Target`] is called on [`Column`]s.
//! [`open_kernel`] does the same for a sum or a matrix product.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod caller;
mod claims;
mod closure;
mod code_files;
mod column;
mod compile;
pub mod constants;
mod cpu;
pub mod device;
mod exec;
pub mod fenv;
mod guarded;
pub mod hosted;
mod kernel;
mod library;
mod link;
mod math;
mod native;
mod needs;
mod open;
mod options;
mod shim;
mod symbol;
mod target;

pub use closure::{Closure, KernelClosure};
pub use column::Column;
pub use compile::is_source;
pub use guarded::{Guarded, Placement};
pub use kernel::{
    Arguments, ArrayId, CallingConvention, Geometry, Kernel, KernelFormats, KernelSubject, KernelTargetOptions, Layout,
    PRODUCT, Parameters, Scaling, Shape, SizeParameter, open_kernel,
};
pub use math::Math;
pub use needs::{ArrayNeeds, Needs};
pub use open::{named, open, published_name};
pub use options::{Abi, Half, TargetOptions};
pub use target::{Consecutive, Instance, Named, Origin, Signature, Subject, Target};
