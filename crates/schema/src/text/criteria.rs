//! The function and the rule of a report, in words.

use crate::common::Criteria;

impl Criteria {
    /// The arguments' format, if it is not the results'.
    pub fn argument_format(&self) -> Option<&str> {
        self.arguments
            .iter()
            .map(|argument| argument.format.as_str())
            .find(|format| ![&self.format, "i32"].contains(format))
    }

    /// Such as `exp(x) in f32, rounding to nearest`.
    pub fn heading(&self) -> String {
        let names: Vec<&str> = self.arguments.iter().map(|argument| argument.name.as_str()).collect();
        let is_name = !["x", "y", "z"].contains(&self.function.as_str())
            && self.function.chars().all(|c| c.is_alphanumeric() || c == '_');
        let call = if is_name { format!("{}({})", self.function, names.join(", ")) } else { self.function.clone() };
        let formats = self
            .argument_format()
            .map_or(format!("in {}", self.format), |from| format!("from {from} to {}", self.format));
        let toward = match self.rounding.as_str() {
            "nearest" => "to nearest",
            "zero" => "toward zero",
            other => other,
        };
        format!("{call} {formats}, rounding {toward}{}", if self.saturate { ", saturating" } else { "" })
    }

    /// Such as `the limit of 1 ULP`.
    pub fn limit_in_words(&self) -> String {
        let limit = match self.limit.as_deref() {
            Some("cr") | None => "correct rounding".to_owned(),
            Some(limit) if limit.parse::<f64>().is_ok() => format!("the limit of {limit} ULP"),
            Some(limit) => format!("the limit `{limit}`"),
        };
        let limit = self.spec.as_ref().map_or(limit.clone(), |spec| format!("{limit} ({spec})"));
        self.abs_limit.as_ref().map_or(limit.clone(), |absolute| format!("{limit} or an absolute error of {absolute}"))
    }
}
