//! The one array type: elements of a float format or an integer type, with a shape and strides. No I/O.
//!
//! [`ArrayBase`] is generic over the memory that it lies in. [`Array`] reads borrowed or shared memory, and
//! [`ArrayMut`] writes borrowed memory. Making, viewing or transposing an array of up to four dimensions allocates
//! nothing.
//!
//! Internal to `lastbit`: only what that crate exports is a stable interface.

mod array;
mod element;
mod layout;
mod memory;
mod read;
#[cfg(feature = "serde")]
mod serialize;
mod write;

pub use array::{Array, ArrayBase, ArrayMut, ByteOrder, check_data_size};
pub use element::{Element, little_endian_bits, nearest_bits};
pub use layout::{MAX_DIMENSIONS, element_count};
pub use memory::{Bytes, SharedMemory};
