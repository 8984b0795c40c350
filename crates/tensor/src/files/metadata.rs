//! Checking that the metadata of two archives agrees.

use super::content::Metadata;
use super::text::{has_data, quoted};
use crate::side::BothSides;
use lastbit_error::{Error, message};
use std::collections::HashMap;

/// For each block of metadata that differs between the sides, its name and the error that says so.
///
/// Where only one side has a block, as when the other is a kind of file that has none, plain words are allowed, as they
/// are in the title of a text. Numbers and outcomes are not.
pub(super) fn differences(metadata: BothSides<&[Metadata]>, labels: BothSides<&str>) -> Vec<(String, Error)> {
    fn by_name(blocks: &[Metadata]) -> HashMap<&String, &[String]> {
        blocks.iter().map(|block| (&block.name, &block.items[..])).collect()
    }
    let actual = by_name(metadata.actual);
    let expected = by_name(metadata.expected);
    let only_expected = metadata.expected.iter().filter(|block| !actual.contains_key(&block.name));
    let difference = |Metadata { name, items }: &Metadata| {
        let item = match actual.get(name).zip(expected.get(name)) {
            Some((&actual, &expected)) => (actual.iter().chain(expected))
                .find(|item| actual.binary_search(item).is_ok() != expected.binary_search(item).is_ok()),
            None => items.iter().find(|item| has_data(item)),
        }?;
        let error = Error::input(message!(
            "only one of {} and {} has {} in its {}; what is not compared must not differ, so make them agree, or \
             choose the tensors with <name>",
            labels.actual,
            labels.expected,
            quoted(item),
            name
        ));
        Some((name.clone(), error))
    };
    metadata.actual.iter().chain(only_expected).filter_map(difference).collect()
}
