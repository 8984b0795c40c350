//! Reading tensor files, and comparing tensors.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod compare;
mod element;
mod integers;
mod loose;
mod pair;
mod read;
mod storage;
mod tensor;
mod write;

pub use compare::{
    Cause, Comparison, Extreme, Grid, Mark, Nearness, STEP_EDGES, Tolerance, Truth, compare, default_atol, surely_close,
};
pub use element::Element;
pub use loose::read_one;
pub use pair::{Files, Options, Paired, Side};
pub use read::{TORCH_READER, TorchValue, parse_shape};
pub use tensor::Tensor;
pub use write::npy_bytes;
