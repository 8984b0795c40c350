//! A request as a flat list of named options, which is how `lastbit.toml` and Python's keywords give one.
//!
//! The names are read off the struct's own serialised form, so an option is declared only once. In that form a group
//! of options, such as [`KernelOptions`](super::KernelOptions), is a nested object, and a repeatable option is a list.

use lastbit_error::{Error, Result, message};
use lastbit_float::names;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Each option's name, with where it is in the serialised form, as a JSON pointer.
pub(super) fn places(defaults: &Value) -> Vec<(&str, String)> {
    let mut places = Vec::new();
    for (name, value) in defaults.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(group) => places.extend(group.keys().map(|option| (option.as_str(), format!("/{name}/{option}")))),
            None => places.push((name.as_str(), format!("/{name}"))),
        }
    }
    places
}

pub(super) fn defaults_of<T: Default + Serialize>() -> Value {
    serde_json::to_value(T::default()).expect("a default request is plain data")
}

fn set(request: &mut Value, place: &str, value: Value) {
    match request.pointer_mut(place).expect("the place is one of the defaults'") {
        Value::Array(values) => values.push(value),
        slot => *slot = value,
    }
}

/// Builds a request from options by their names in the command. Name a repeatable one once for each value.
///
/// ```
/// use lastbit::request::{SweepRequest, from_options};
///
/// let options = [("targets", "expf".into()), ("range", "0..1".into()), ("limit", 1.into())];
/// let request: SweepRequest = from_options(options)?;
/// assert_eq!(request.ranges, ["0..1"]);
/// assert!(from_options::<SweepRequest>([("limt", 1.into())]).is_err());
/// # Ok::<(), lastbit::Error>(())
/// ```
pub fn from_options<'a, T: Default + Serialize + DeserializeOwned>(
    options: impl IntoIterator<Item = (&'a str, Value)>,
) -> Result<T> {
    let defaults = defaults_of::<T>();
    let (places, mut request, mut seen) = (places(&defaults), defaults.clone(), Vec::new());
    for (name, value) in options {
        let Some((_, place)) = places.iter().find(|(known, _)| *known == name) else {
            let known: Vec<&str> = places.iter().map(|(known, _)| *known).collect();
            return Err(names::unknown_choice("option", name, &known));
        };
        if !defaults.pointer(place).is_some_and(Value::is_array) {
            if seen.contains(&name) {
                return Err(Error::usage(message!("<{}> takes one value", name)));
            }
            seen.push(name);
        }
        // JSON has no infinity or NaN, and makes them null, which would read as an option that was not given.
        if value.is_null() {
            return Err(Error::usage(message!("<{}> takes a finite number or text", name)));
        }
        // Each is tried alone, so that an error names it.
        let tried = |value: Value| {
            let mut alone = defaults.clone();
            set(&mut alone, place, value.clone());
            serde_json::from_value::<T>(alone).map(|_| value)
        };
        // A number or a truth value may be written as text.
        let literal = value.as_str().and_then(|text| text.parse::<Value>().ok()).filter(|value| !value.is_null());
        let fitted = tried(value).or_else(|error| literal.map_or(Err(error), tried));
        set(&mut request, place, fitted.map_err(|cause| Error::usage(message!("<{}>: {}", name, cause)))?);
    }
    serde_json::from_value(request).map_err(|cause| Error::usage(cause.to_string()))
}
