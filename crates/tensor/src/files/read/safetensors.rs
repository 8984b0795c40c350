//! `.safetensors` archives: the header's length in eight bytes, the header as JSON, and the tensors' data.

use crate::files::content::{Collection, Content, Entry, Metadata, Opened, check_tensor_count};
use lastbit_array::{Array, ByteOrder, Bytes, Element, little_endian_bits};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use std::collections::BTreeMap;

/// As in the format's reference reader.
const MAX_HEADER: u64 = 100_000_000;
const METADATA_KEY: &str = "__metadata__";

/// The format has no magic string, but a header's length is under 2^32, and the header is a JSON object.
pub(super) fn has_signature(head: &[u8]) -> bool {
    matches!(head, [_, _, _, _, 0, 0, 0, 0, b'{', b'"' | b'}', ..])
}

#[derive(Deserialize)]
struct TensorInfo {
    dtype: String,
    shape: Vec<usize>,
    /// Where its bytes start and end, counted from the end of the header.
    data_offsets: (usize, usize),
}

#[derive(Default)]
struct Header {
    tensors: BTreeMap<String, TensorInfo>,
    metadata: serde_json::Value,
}

/// Deserialising into a plain map would let the second of two tensors with one name hide the first.
struct HeaderVisitor;

impl<'de> Visitor<'de> for HeaderVisitor {
    type Value = Header;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a map from names to tensors")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Header, A::Error> {
        let mut header = Header::default();
        while let Some(name) = map.next_key::<String>()? {
            if name == METADATA_KEY {
                header.metadata = map.next_value()?;
            } else if header.tensors.insert(name.clone(), map.next_value()?).is_some() {
                return Err(de::Error::custom(format!("two tensors are named {name:?}")));
            }
            check_tensor_count(header.tensors.len()).map_err(de::Error::custom)?;
        }
        Ok(header)
    }
}

impl Header {
    fn parse(json: &[u8]) -> Result<Header> {
        let mut json = serde_json::Deserializer::from_slice(json);
        let header = json.deserialize_map(HeaderVisitor).and_then(|header| json.end().map(|()| header));
        header.map_err(|error| Error::input(format!("its header is damaged: {error}")))
    }

    /// The tensors must cover the `held` bytes of data exactly, so that no byte escapes the comparison.
    fn check_coverage(&self, held: usize) -> Result<()> {
        let mut ranges: Vec<(usize, usize)> = self.tensors.values().map(|tensor| tensor.data_offsets).collect();
        ranges.sort_unstable();
        let covered =
            ranges.into_iter().try_fold(0, |covered, (start, end)| (start == covered && end >= start).then_some(end));
        let covered = covered.ok_or_else(|| Error::input("its header is damaged: tensors overlap or leave gaps"))?;
        if covered != held {
            let fault = if covered > held { "truncated" } else { "damaged" };
            let cause = format!("its header promises {covered} bytes of data, but it holds {held}: it is {fault}");
            return Err(Error::input(cause));
        }
        Ok(())
    }

    /// The key `format` is left out, since it only names the library that saved the file.
    fn metadata(&self) -> Metadata {
        let pairs = self.metadata.as_object().into_iter().flatten().filter(|(key, _)| *key != "format");
        let mut items: Vec<String> = pairs.map(|(key, value)| format!("{key}: {value}")).collect();
        items.sort();
        Metadata { name: METADATA_KEY.into(), items }
    }
}

impl TensorInfo {
    /// The type of each element, or of each part of a complex one.
    fn element(&self) -> Result<Element> {
        let dtype = self.dtype.as_str();
        let unknown = || Error::input(format!("its dtype, {dtype:?}, is unknown"));
        match dtype {
            "BOOL" => Ok(Element::Int { bytes: 1, signed: false }),
            "C64" => Ok(Format::F32.into()),
            "I8" | "I16" | "I32" | "I64" | "U8" | "U16" | "U32" | "U64" | "F16" | "BF16" | "F32" | "F64" => {
                dtype.to_lowercase().parse()
            }
            "F4" | "F6_E2M3" | "F6_E3M2" => Err(Error::input(format!(
                "{dtype} is packed, in an order that the format does not state; save it unpacked"
            ))),
            _ if dtype.starts_with("F8_") => dtype.parse().map_err(|_| unknown()),
            _ => Err(unknown()),
        }
    }

    fn read(&self, bytes: Bytes<'static>, data_offset: usize) -> Result<Content> {
        let (start, end) = self.data_offsets;
        let is_complex = self.dtype == "C64";
        let shape: Vec<usize> = self.shape.iter().copied().chain(is_complex.then_some(2)).collect();
        let array = Array::within(bytes, data_offset + start..data_offset + end, self.element()?, &shape)?;
        let array = array.with_byte_order(ByteOrder::Little);
        Ok(if is_complex { Content::Complex(array) } else { Content::Typed(array) })
    }
}

pub(super) fn read(bytes: Bytes<'static>, label: &str) -> Result<Opened> {
    let length = little_endian_bits(bytes.get(..8).ok_or_else(|| Error::input("it is truncated within its header"))?);
    if length > MAX_HEADER {
        return Err(Error::input(format!(
            "its header claims {length} bytes, and the limit is {MAX_HEADER}; it may not be a safetensors file"
        )));
    }
    let data_offset = 8 + length as usize;
    let json = bytes.get(8..data_offset).ok_or_else(|| {
        Error::input(format!("it is truncated: its header claims {length} bytes, but it holds {}", bytes.len()))
    })?;
    let header = Header::parse(json)?;
    header.check_coverage(bytes.len() - data_offset)?;
    let metadata = vec![header.metadata()];
    let entry = |(name, tensor): (String, TensorInfo)| {
        let label = format!("{label}: {name}");
        let bytes = bytes.clone();
        Entry::tensor(name, label, move || tensor.read(bytes.clone(), data_offset))
    };
    let entries = header.tensors.into_iter().map(entry).collect();
    let mut collection = Collection { entries, is_in_saved_order: false, metadata };
    collection.sort_by_name();
    Ok(Opened::Many(collection))
}
