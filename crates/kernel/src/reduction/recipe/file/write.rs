//! Writing a recipe.

use super::{VERSION, steps};
use crate::reduction::recipe::arithmetic::{Arithmetic, Conversion, ZeroSeed};
use crate::reduction::recipe::spans::write_list;
use crate::reduction::recipe::{ANY_K, Patch, Recipe, Scheme, SumOrder};
use lastbit_float::{Format, Rounding};
use std::fmt::Display;

const WIDTH: usize = 110;

fn entry(key: &str, value: impl Display) -> String {
    let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !key.is_empty();
    let key = if is_bare { key.into() } else { toml::Value::from(key).to_string() };
    format!("{key} = {}", toml::Value::from(value.to_string()))
}

/// Packs the parts into lines of up to [`WIDTH`] characters.
fn lines<'a>(parts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut lines = vec![String::new()];
    for part in parts {
        match lines.last_mut() {
            Some(line) if line.is_empty() || line.len() + part.len() <= WIDTH => line.push_str(part),
            _ => lines.push(part.into()),
        }
    }
    lines.iter().map(|line| line.trim_end().into()).collect()
}

/// An entry for a tree's text. If that is long, it becomes a multi-line string that breaks after a `+`.
fn wrapped(key: &str, text: &str) -> String {
    match &lines(text.split_inclusive(" + "))[..] {
        [line] => entry(key, line),
        lines => format!("{key} = \"\"\"\n{}\"\"\"", lines.join("\n")),
    }
}

fn array(key: &str, items: &[String]) -> String {
    match &lines(items.iter().map(|item| format!("{item}, ")).collect::<Vec<_>>().iter().map(String::as_str))[..] {
        [line] => format!("{key} = [{}]", line.trim_end_matches(',')),
        lines => format!("{key} = [\n  {}\n]", lines.join("\n  ")),
    }
}

fn order_lines(SumOrder { scheme, seed, epilogue }: &SumOrder, sums: Format) -> Vec<String> {
    let mut lines = match scheme {
        Scheme::Unit(unit) => return vec![format!("unit = {}", steps::inline(unit))],
        Scheme::Tree(tree) => vec![wrapped("tree", &tree.text(sums))],
        Scheme::Rule(rule) => {
            let joins = (rule.joins != sums).then(|| entry("joins", rule.joins));
            [array("steps", &steps::write(rule, sums))].into_iter().chain(joins).collect()
        }
    };
    lines.extend((*seed != ZeroSeed::Nowhere).then(|| entry("seed", seed.name())));
    lines.extend(epilogue.map(|epilogue| entry("epilogue", epilogue.name())));
    lines
}

impl Recipe {
    /// The recipe as a file.
    pub fn to_toml(&self) -> String {
        let Arithmetic { inputs, narrowing, sums, double_rounding, flush, result, output } = self.arithmetic;
        // Orders are read back sorted by name, so the names are padded with zeros to one width.
        let name = |order: usize| format!("{:0width$}", order + 1, width = self.orders.len().to_string().len());
        let mut lines = vec![format!("version = {VERSION}"), entry("inputs", inputs)];
        if let Some(Conversion { format, rounding }) = narrowing {
            lines.extend([entry("narrow_to", format), entry("narrow_rounding", rounding.name())]);
        }
        lines.extend((sums != output).then(|| entry("sums", sums)));
        lines.extend((result.format != output).then(|| entry("result", result.format)));
        lines.extend((result.rounding != Rounding::Nearest).then(|| entry("result_rounding", result.rounding.name())));
        lines.extend((output != inputs).then(|| entry("output", output)));
        lines.extend(double_rounding.map(|format| entry("double_rounding", format)));
        lines.extend(self.finite_only.then(|| "finite_only = true".into()));
        lines.extend(flush.then(|| "flush_subnormals = true".into()));
        let patch = |Patch { k, rows, columns, order }: &Patch| {
            let range = match (*k.start(), *k.end()) {
                (first, usize::MAX) => format!("{first}.."),
                (first, last) if first == last => first.to_string(),
                (first, last) => format!("{first}..{last}"),
            };
            let listed = |key: &str, indexes: &Option<Vec<usize>>| {
                indexes.as_ref().map(|indexes| entry(key, write_list(indexes)))
            };
            let entries = [
                (*k != ANY_K).then(|| entry("k", range)),
                listed("rows", rows),
                listed("columns", columns),
                Some(entry("order", name(*order))),
            ];
            format!("{{ {} }}", entries.into_iter().flatten().collect::<Vec<_>>().join(", "))
        };
        if self.orders.len() > 1 || self.patches != [Patch::all(ANY_K, 0)] {
            lines.push(array("outputs", &self.patches.iter().map(patch).collect::<Vec<_>>()));
        }
        lines.extend(self.shape.map(|shape| entry("shape", shape)));
        let key = if self.is_square { "verified_squares" } else { "verified_k" };
        lines.extend((!self.verified.is_empty()).then(|| entry(key, write_list(&self.verified))));
        for (index, order) in self.orders.iter().enumerate() {
            lines.push(format!("\n[order.{}] # {}", name(index), order.explanation(sums)));
            lines.extend(order_lines(order, sums));
        }
        lines.extend((!self.source.is_empty()).then(|| "\n[source]".into()));
        lines.extend(self.source.iter().map(|(key, value)| entry(key, value)));
        lines.join("\n") + "\n"
    }
}
