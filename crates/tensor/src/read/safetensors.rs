//! `.safetensors` archives.

use super::{COMPLEX, Collection, Content, Entry, check_count, sort_naturally};
use crate::element::{Element, word};
use crate::storage::Storage;
use crate::tensor::Tensor;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use std::collections::BTreeMap;

/// As in the format's reference reader.
const MAX_HEADER: u64 = 100_000_000;

#[derive(Deserialize)]
struct Description {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (usize, usize),
}

/// A plain map would let the second of two tensors with one name hide the first.
struct Header;

impl<'de> Visitor<'de> for Header {
    /// The tensors and the metadata.
    type Value = (BTreeMap<String, Description>, serde_json::Value);

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a map from names to tensors")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut tensors, mut metadata) = (BTreeMap::new(), serde_json::Value::Null);
        while let Some(name) = map.next_key::<String>()? {
            if name == "__metadata__" {
                metadata = map.next_value()?;
            } else if tensors.insert(name.clone(), map.next_value()?).is_some() {
                return Err(de::Error::custom(format!("two tensors are named {name:?}")));
            }
            check_count(tensors.len()).map_err(de::Error::custom)?;
        }
        Ok((tensors, metadata))
    }
}

fn element(dtype: &str) -> Result<Element> {
    let integer = |bits: &str, signed: bool| Element::Int { bytes: bits.parse().unwrap_or(8) / 8, signed };
    match dtype {
        "BOOL" => Ok(integer("8", false)),
        "I8" | "I16" | "I32" | "I64" | "U8" | "U16" | "U32" | "U64" => Ok(integer(&dtype[1..], dtype.starts_with('I'))),
        "C64" => Ok(Element::Float(Format::F32)),
        "F4" | "F6_E2M3" | "F6_E3M2" => Err(Error::input(format!(
            "{dtype} is packed, in an order that the format does not state; save it unpacked"
        ))),
        "F16" | "BF16" | "F32" | "F64" => dtype.parse().map(Element::Float),
        _ => dtype
            .parse()
            .ok()
            .filter(|_| dtype.starts_with("F8_"))
            .map(Element::Float)
            .ok_or_else(|| Error::input(format!("its dtype, {dtype:?}, is unknown"))),
    }
}

pub(super) fn read(storage: Storage<'static>, label: &str) -> Result<Collection> {
    let length = word(storage.get(..8).ok_or_else(|| Error::input("it is truncated within its header"))?);
    if length > MAX_HEADER {
        return Err(Error::input(format!(
            "its header claims {length} bytes, and the limit is {MAX_HEADER}; it may not be a safetensors file"
        )));
    }
    let start = 8 + length as usize;
    let header = storage.get(8..start).ok_or_else(|| {
        Error::input(format!("it is truncated: its header claims {length} bytes, but it holds {}", storage.len()))
    })?;
    let mut json = serde_json::Deserializer::from_slice(header);
    let tensors = json.deserialize_map(Header).and_then(|tensors| json.end().map(|()| tensors));
    let (tensors, metadata) = tensors.map_err(|error| Error::input(format!("its header is damaged: {error}")))?;

    let mut spans: Vec<(usize, usize)> = tensors.values().map(|tensor| tensor.data_offsets).collect();
    spans.sort_unstable();
    let end = spans.into_iter().try_fold(0, |end, (from, to)| (from == end && to >= from).then_some(to));
    let (end, held) = (
        end.ok_or_else(|| Error::input("its header is damaged: tensors overlap or leave gaps"))?,
        storage.len() - start,
    );
    if end != held {
        return Err(Error::input(format!(
            "its header promises {end} bytes of data, but it holds {held}: it is {}",
            if end > held { "truncated" } else { "damaged" }
        )));
    }
    let entry = |(name, Description { dtype, mut shape, data_offsets: (from, to) }): (String, Description)| {
        let (storage, is_complex) = (storage.clone(), dtype == "C64");
        shape.extend(is_complex.then_some(2));
        let read = move || {
            let tensor = Tensor::new(storage.clone(), start + from..start + to, element(&dtype)?, shape.clone())?;
            Ok(Content::Typed(tensor, is_complex.then_some(COMPLEX)))
        };
        let place = format!("{label}: {name}");
        Entry::tensor(name, place, read)
    };
    let mut entries: Vec<Entry> = tensors.into_iter().map(entry).collect();
    sort_naturally(&mut entries);
    // `format` only names the library that saved the file.
    let items = metadata.as_object().into_iter().flatten().filter(|(key, _)| *key != "format");
    let mut items: Vec<String> = items.map(|(key, value)| format!("{key}: {value}")).collect();
    items.sort();
    Ok(Collection { entries, is_in_saved_order: false, metadata: vec![("__metadata__".into(), items)] })
}
