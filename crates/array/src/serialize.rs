//! An array as serde data: its element type's name, its shape, and its row-major, little-endian bytes.

use crate::array::{Array, ArrayBase, ByteOrder};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use std::borrow::Cow;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SerializedArray<'a> {
    element: String,
    shape: Vec<usize>,
    #[serde(borrow, with = "serde_bytes")]
    bytes: Cow<'a, [u8]>,
}

impl<M: AsRef<[u8]>> Serialize for ArrayBase<M> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // As JSON, every byte would become a number. This fails at once instead, without reading the elements.
        if serializer.is_human_readable() {
            return Err(ser::Error::custom("an array can be serialised only in a binary format"));
        }
        let mut buffer = Vec::new();
        let bytes = self.little_endian_bytes(0..self.len(), &mut buffer).into();
        SerializedArray { element: self.element().name(), shape: self.shape().to_vec(), bytes }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Array<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let SerializedArray { element, shape, bytes } = SerializedArray::deserialize(deserializer)?;
        let array = element.parse().and_then(|element| Array::new(bytes.into_owned(), element, &shape));
        Ok(array.map_err(de::Error::custom)?.with_byte_order(ByteOrder::Little))
    }
}
