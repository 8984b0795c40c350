//! The lines that show one input, its results, and the call that it was in.

use crate::common::{Bits, Criteria};
use crate::sweep::{Call, SweepReport, Witness};
use crate::text::{count, describe, describe_input};

/// The most inputs of a call that the text shows. The JSON has them all.
const SHOWN: usize = 16;

impl Witness {
    fn input(&self, criteria: &Criteria) -> String {
        describe_input(&criteria.arguments, self.args.iter().map(|bits| bits.get()))
    }

    /// The lines that show it in full.
    pub(super) fn lines(&self, criteria: &Criteria) -> Vec<String> {
        let result = |label: &str, bits: Option<Bits>| {
            bits.map(|bits| format!("  {label} {}", describe(&criteria.format, bits.get())))
        };
        let is_of_one_input = self.call.as_ref().is_none_or(|call| call.index.is_some());
        let mut lines = Vec::from_iter(is_of_one_input.then(|| format!("  at   {}", self.input(criteria))));
        lines.extend(result("got ", self.got).into_iter().chain(result("want", self.want)));
        if let Some(call) = &self.call {
            lines.extend(call.lines(criteria, &self.vector));
        } else if let (Some(first), Some(last)) = (self.vector.first(), self.vector.last()) {
            let bits = |args: &[Bits]| args.iter().map(Bits::to_string).collect::<Vec<_>>().join(",");
            lines.push(format!("  in a vector of {}, from {} to {}", self.vector.len(), bits(first), bits(last)));
        }
        lines
    }
}

impl Call {
    /// The lines that show the call, whose inputs are `vector`.
    fn lines(&self, criteria: &Criteria, vector: &[Vec<Bits>]) -> Vec<String> {
        let place = self.index.map_or("in".into(), |index| format!("at index {index} of"));
        let offsets: Vec<String> = self.offsets.iter().map(usize::to_string).collect();
        let buffers = match &self.guard {
            Some(side) => format!(", with a guard page just {side} each array"),
            None if self.offsets.iter().all(|&offset| offset == 0) => String::new(),
            None => format!(", on arrays that start {} values past a 64-byte boundary", offsets.join(" and ")),
        };
        let whole = if self.offsets.is_empty() { "a vector of" } else { "a call of length" };
        // A long call is cut to the inputs around the result in question.
        let first = self.index.unwrap_or(0).saturating_sub(SHOWN / 2).min(vector.len().saturating_sub(SHOWN));
        let mut lines = vec![format!("  {place} {whole} {}{buffers}", count(vector.len() as u64))];
        for (place, argument) in criteria.arguments.iter().enumerate().filter(|_| !vector.is_empty()) {
            let values = vector.iter().skip(first).take(SHOWN).filter_map(|args| args.get(place));
            let described: Vec<String> = values.map(|bits| describe(&argument.format, bits.get())).collect();
            let decimals: Vec<&str> = described.iter().filter_map(|text| text.split(' ').next()).collect();
            let part = if vector.len() > SHOWN { format!("[{first}..{}]", first + SHOWN) } else { String::new() };
            lines.push(format!("    {}{part} = {}", argument.name, decimals.join(", ")));
        }
        lines
    }
}

impl SweepReport {
    /// A witness's arguments, each with its name and its bits.
    pub fn input(&self, witness: &Witness) -> String {
        witness.input(&self.criteria)
    }

    /// The lines that show a witness in full.
    pub fn evidence(&self, witness: &Witness) -> Vec<String> {
        witness.lines(&self.criteria)
    }
}
