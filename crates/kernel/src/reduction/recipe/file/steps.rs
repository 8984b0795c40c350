//! A rule as a list of inline tables.

use super::Mistake;
use crate::reduction::recipe::read_format;
use crate::reduction::recipe::rule::{MAX_LANES, Sizes, Split, Step, SumRule, Take};
use lastbit_error::{Error, Result};
use lastbit_float::{Format, names};
use serde::{Deserialize, Serialize};
use toml::Spanned;

const MAX_SPLITS: usize = 4;
const MAX_STEPS: usize = 64;
const MAX_NUMBER: usize = 1 << 30;
const MAX_CASCADE: usize = 1 << 16;
const SIZES: [(&str, Sizes); 2] = [("down", Sizes::Down), ("even", Sizes::Even)];

/// One table of `steps`. Its first key that is set says which kind of split or step it is.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    blocks: Option<usize>,
    balanced: Option<bool>,
    parts: Option<usize>,
    sizes: Option<String>,
    halves: Option<usize>,
    multiple: Option<usize>,
    lanes: Option<usize>,
    every: Option<usize>,
    less: Option<usize>,
    most: Option<usize>,
    cascade: Option<usize>,
    padded: Option<bool>,
    fused: Option<bool>,
    fold: Option<Vec<usize>>,
    ways: Option<usize>,
    bank: Option<bool>,
    format: Option<String>,
}

impl Entry {
    /// Appends this entry to `rule`. Each key is cleared as it is used, so that an error can name any that is left
    /// over.
    fn add_to(mut self, rule: &mut SumRule, sums: Format) -> Result<()> {
        let numbers = [
            self.blocks,
            self.parts,
            self.halves,
            self.multiple,
            self.lanes,
            self.every,
            self.less,
            self.most,
            self.ways,
        ];
        if numbers.iter().flatten().chain(self.fold.iter().flatten()).any(|number| !(1..=MAX_NUMBER).contains(number)) {
            return Err(Error::input(format!("each number in a step is from 1 to {MAX_NUMBER}")));
        }
        let mut format = || self.format.take().map_or(Ok(sums), |name| read_format(&name));
        let splits = rule.splits.len();
        if let Some(size) = self.blocks.take() {
            let is_balanced = self.balanced.take() == Some(true);
            rule.splits.push(if is_balanced {
                Split::Balanced { size, multiple: self.multiple.take() }
            } else {
                Split::Blocks(size)
            });
        } else if let Some(count) = self.parts.take() {
            let named = self.sizes.take().map(|name| names::choose("way to size parts", &name, &SIZES)).transpose()?;
            rule.splits.push(Split::Parts {
                count,
                sizes: named.unwrap_or_else(|| Sizes::Up(self.multiple.take().unwrap_or(1))),
            });
        } else if let Some(size) = self.halves.take() {
            let multiple = self.multiple.take().unwrap_or(1);
            if size + 1 < 2 * multiple {
                return Err(Error::input(format!(
                    "halves of {} terms cannot be cut at a multiple of {multiple}",
                    size + 1
                )));
            }
            rule.splits.push(Split::Halves { size, multiple });
        } else if let Some(lanes) = self.lanes.take() {
            if lanes > MAX_LANES || self.cascade.is_some_and(|size| !(2..=MAX_CASCADE).contains(&size)) {
                return Err(Error::input(format!(
                    "a step has up to {MAX_LANES} lanes, and a cascade of 2 to {MAX_CASCADE}"
                )));
            }
            let take = Take::new(lanes, self.every.take().unwrap_or(lanes), self.fused.take() == Some(true), format()?);
            rule.steps.push(Step::Take(Take {
                less: self.less.take().unwrap_or(0),
                most: self.most.take(),
                cascade: self.cascade.take(),
                padded: self.padded.take() == Some(true),
                ..take
            }));
        } else if let Some(distances) = self.fold.take() {
            let format = format()?;
            let ways = self.ways.take().unwrap_or(2);
            rule.steps.extend(distances.into_iter().map(|distance| Step::Fold { distance, ways, format }));
        } else if self.bank.take() == Some(true) {
            rule.steps.push(Step::Bank);
        } else {
            return Err(Error::input("a step has one of blocks, parts, halves, lanes, fold and bank = true"));
        }
        if self != Entry::default() {
            Err(Error::input(format!("{} does not go with the rest of this step", inline(&self))))
        } else if rule.splits.len() > splits && !rule.steps.is_empty() {
            Err(Error::input("blocks, parts and halves come before the other steps"))
        } else if rule.splits.len() > MAX_SPLITS || rule.steps.len() > MAX_STEPS {
            Err(Error::input(format!("an order has up to {MAX_SPLITS} splits and {MAX_STEPS} other steps")))
        } else {
            Ok(())
        }
    }
}

pub(super) fn read(entries: &Spanned<Vec<Spanned<Entry>>>, sums: Format, joins: Format) -> Result<SumRule, Mistake> {
    let mut rule = SumRule { splits: Vec::new(), steps: Vec::new(), joins };
    // For each step, where its entry is in the file.
    let mut places = Vec::new();
    for entry in entries.get_ref() {
        entry.get_ref().clone().add_to(&mut rule, sums).map_err(|cause| (entry.span().start, cause))?;
        places.resize(rule.steps.len(), entry.span().start);
    }
    let place = |step: usize| places.get(step).or(places.last()).copied().unwrap_or(entries.span().start);
    rule.check().map_err(|(step, cause)| (place(step), cause))?;
    Ok(rule)
}

pub(super) fn inline(table: &impl Serialize) -> String {
    let mut text = String::new();
    table.serialize(toml::ser::ValueSerializer::new(&mut text)).expect("numbers and strings can be written");
    text
}

pub(super) fn write(rule: &SumRule, sums: Format) -> Vec<String> {
    let none = Entry::default;
    let unless = |value: usize, usual: usize| (value != usual).then_some(value);
    let named = |format: Format| (format != sums).then(|| format.to_string());
    let split = |split: &Split| match *split {
        Split::Blocks(size) => Entry { blocks: Some(size), ..none() },
        Split::Balanced { size, multiple } => Entry { blocks: Some(size), balanced: Some(true), multiple, ..none() },
        Split::Parts { count, sizes: Sizes::Up(multiple) } => {
            Entry { parts: Some(count), multiple: unless(multiple, 1), ..none() }
        }
        Split::Parts { count, sizes } => {
            let name = SIZES.iter().find(|&&(_, known)| known == sizes).map(|&(name, _)| name.into());
            Entry { parts: Some(count), sizes: name, ..none() }
        }
        Split::Halves { size, multiple } => Entry { halves: Some(size), multiple: unless(multiple, 1), ..none() },
    };
    let mut entries: Vec<Entry> = rule.splits.iter().map(split).collect();
    for step in &rule.steps {
        let entry = match *step {
            Step::Take(Take { lanes, every, less, most, cascade, padded, fused, format }) => Entry {
                lanes: Some(lanes),
                every: unless(every, lanes),
                less: unless(less, 0),
                padded: padded.then_some(true),
                most,
                cascade,
                fused: fused.then_some(true),
                format: named(format),
                ..none()
            },
            Step::Fold { distance, ways, format } => {
                Entry { fold: Some(vec![distance]), ways: unless(ways, 2), format: named(format), ..none() }
            }
            Step::Bank => Entry { bank: Some(true), ..none() },
        };
        // Folds that follow one another share an entry.
        match (entries.last_mut(), &entry.fold) {
            (Some(Entry { fold: Some(earlier), ways, format, .. }), Some(distance))
                if (&*ways, &*format) == (&entry.ways, &entry.format) =>
            {
                earlier.extend(distance)
            }
            _ => entries.push(entry),
        }
    }
    entries.iter().map(inline).collect()
}
