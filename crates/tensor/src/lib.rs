//! Reading tensor files, and comparing tensors.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod compare;
mod element;
mod pair;
mod read;
mod storage;
mod tensor;
mod write;

pub use compare::{
    Cause, Comparison, Extreme, Grid, Mark, Nearness, STEP_EDGES, Tolerance, Truth, compare, surely_close,
};
pub use element::Element;
pub use pair::{Files, Options, Paired, Side, read_one};
pub use read::{TORCH_READER, parse_shape};
pub use tensor::Tensor;
pub use write::npy_bytes;
