//! Kernels under test: code that reads some arrays and fills others.
//!
//! A [`Kernel`] knows no mathematics. What its arrays and scalars are called is given by its [`Parameters`], and what
//! they mean is up to whoever calls it. `product` has the parameters and calling conventions of C = A B.

mod blas;
pub(crate) mod geometry;
pub(crate) mod interface;
mod native;
mod open;
pub(crate) mod product;
pub(crate) mod subject;

pub use geometry::Geometry;
pub use interface::{Arguments, ArrayId, Kernel, Parameters, SizeParameter};
pub use open::open_kernel;
pub use product::{CallingConvention, KernelFormats, Layout, PRODUCT, Scaling, Shape};
pub use subject::{KernelSubject, KernelTargetOptions};
