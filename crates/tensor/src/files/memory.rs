//! Tensors that are in memory already, and stand in for a file.

use super::content::{Collection, Content, Entry, Opened, check_tensor_count, not_a_tensor, repeated_name};
use lastbit_array::{Array, Bytes};
use lastbit_error::Result;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// What a file of tensors holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tensors {
    /// One array, as in a `.npy` file.
    One(Array<'static>),
    /// Values with their names, in the order in which they were made. They are compared as an archive's members are.
    Named(Vec<(String, Member)>),
}

/// One value among [`Tensors::Named`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Member {
    /// A tensor or a number.
    Array(Array<'static>),
    /// Anything else, as text. It must be equal on both sides.
    Other(String),
}

impl Tensors {
    /// `label` is what messages call the whole.
    pub(super) fn open(self, label: &str) -> Result<Opened> {
        let members = match self {
            Tensors::One(array) => return Ok(Opened::One(Content::Typed(array))),
            Tensors::Named(members) => members,
        };
        check_tensor_count(members.len())?;
        let mut seen = HashSet::new();
        if let Some((name, _)) = members.iter().find(|(name, _)| !seen.insert(name)) {
            return Err(repeated_name(name));
        }
        let entry = |(name, member): (String, Member)| {
            let label = format!("{label}: {name}");
            match member {
                Member::Array(array) => Entry::tensor(name, label, move || Ok(Content::Typed(array.clone()))),
                Member::Other(text) => {
                    let bytes = Bytes::from(text.into_bytes());
                    Entry::tensor(name, label, || Err(not_a_tensor())).or_else_bytes(move || Ok(bytes.clone()))
                }
            }
        };
        Ok(Opened::Many(Collection::in_saved_order(members.into_iter().map(entry).collect())))
    }
}
