//! An explicit order of additions, and its text: `(0 + f8..24/8) + (1 + f9..25/8)`.
//!
//! There `f` marks fused terms, and `8..24/8` is the terms 8, 16 and 24. Additions go from left to right.

use super::spans::{parse_span, write_span};
use lastbit_error::Error;
use lastbit_float::Format;

const MAX_DEPTH: usize = 10_000;

/// What one addition takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    /// A product, which is rounded first unless it is fused.
    Term { index: usize, fused: bool },
    /// An earlier addition, by its index.
    Sum(usize),
}

/// Which terms a sum holds.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    /// The lowest of their indexes.
    pub lowest: usize,
    /// The number of terms.
    pub terms: usize,
}

impl Operand {
    pub fn is_fused(self) -> bool {
        matches!(self, Operand::Term { fused: true, .. })
    }

    /// Which terms this operand holds. `extents` comes from `Tree::extents`.
    pub fn extent(self, extents: &[Extent]) -> Extent {
        match self {
            Operand::Term { index, .. } => Extent { lowest: index, terms: 1 },
            Operand::Sum(at) => extents[at],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Addition {
    pub operands: [Operand; 2],
    pub format: Format,
}

/// A sum of every term, each taken once. Each addition comes after its operands, so the last is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tree {
    pub additions: Vec<Addition>,
}

impl Tree {
    pub fn terms(&self) -> usize {
        self.additions.len() + 1
    }

    pub fn root(&self) -> Operand {
        self.additions.len().checked_sub(1).map_or(Operand::Term { index: 0, fused: false }, Operand::Sum)
    }

    pub fn push(&mut self, operands: [Operand; 2], format: Format) -> Operand {
        self.additions.push(Addition { operands, format });
        Operand::Sum(self.additions.len() - 1)
    }

    /// The extent of each addition.
    pub fn extents(&self) -> Vec<Extent> {
        let mut extents = Vec::with_capacity(self.additions.len());
        for addition in &self.additions {
            let [a, b] = addition.operands.map(|operand| operand.extent(&extents));
            extents.push(Extent { lowest: a.lowest.min(b.lowest), terms: a.terms + b.terms });
        }
        extents
    }

    /// Flattens the addition `top` into operands that are added left to right in one format: `(a + b) + c` gives a, b,
    /// c.
    pub fn chain(&self, top: usize, extents: &[Extent]) -> Vec<Operand> {
        let mut items = Vec::new();
        let mut rest = Operand::Sum(top);
        while let Operand::Sum(at) = rest
            && self.additions[at].format == self.additions[top].format
        {
            let mut operands = self.additions[at].operands;
            // The longer side continues the chain. Between two terms, a fused one is added to the other.
            operands.sort_by_key(|operand| {
                let Extent { lowest, terms } = operand.extent(extents);
                (std::cmp::Reverse(terms), operand.is_fused(), lowest)
            });
            items.push(operands[1]);
            rest = operands[0];
        }
        items.push(rest);
        items.reverse();
        items
    }

    /// The tree as text. Additions in `format` are unmarked, and others name their format, as in `(0 + 1):f64`.
    pub fn text(&self, format: Format) -> String {
        let mut text = String::new();
        let extents = self.extents();
        match self.root() {
            Operand::Sum(top) => self.write_group(top, &extents, format, true, &mut text),
            Operand::Term { .. } => text.push('0'),
        }
        text
    }

    fn write_group(&self, top: usize, extents: &[Extent], usual: Format, is_root: bool, text: &mut String) {
        let items = self.chain(top, extents);
        let format = self.additions[top].format;
        let is_bracketed = !is_root || format != usual;
        text.extend(is_bracketed.then_some('('));
        let mut rest = items.as_slice();
        while let Some(&item) = rest.first() {
            text.extend((rest.len() < items.len()).then_some(" + "));
            let used = match item {
                Operand::Sum(inner) => {
                    self.write_group(inner, extents, usual, false, text);
                    1
                }
                Operand::Term { fused, .. } => {
                    text.extend(fused.then_some('f'));
                    let alike = |item: &Operand| match *item {
                        Operand::Term { index, .. } if item.is_fused() == fused => Some(index),
                        _ => None,
                    };
                    write_span(rest.iter().map_while(alike), text)
                }
            };
            rest = &rest[used..];
        }
        text.extend(is_bracketed.then_some(')'));
        text.extend((format != usual).then(|| format!(":{format}")));
    }

    /// Reads a tree over `terms` terms. An error comes with the byte of `text` that it is about.
    pub fn parse(text: &str, terms: usize, usual: Format) -> Result<Tree, (usize, Error)> {
        let mut tree = Tree::default();
        let mut seen = vec![false; terms];
        // The operands so far in each open bracket.
        let mut open = vec![Vec::<Operand>::new()];
        let mut rest = text.trim_start();
        let mut wants_operand = true;
        let fold = |tree: &mut Tree, items: Vec<Operand>, format: Format| {
            items.into_iter().reduce(|sum, item| tree.push([sum, item], format))
        };
        let word_length =
            |rest: &str| rest.find(|c: char| !c.is_ascii_alphanumeric() && !"./".contains(c)).unwrap_or(rest.len());
        while let Some(next) = rest.chars().next() {
            let at = text.len() - rest.len();
            let mistake = |cause: Error| (at, cause);
            let length = match (next, wants_operand) {
                ('(', true) if open.len() > MAX_DEPTH => {
                    return Err(mistake(Error::input(format!("it is nested more than {MAX_DEPTH} deep"))));
                }
                ('(', true) => {
                    open.push(Vec::new());
                    1
                }
                ('+', false) => {
                    wants_operand = true;
                    1
                }
                (')', false) if open.len() > 1 => {
                    let name = rest[1..].strip_prefix(':').map(|name| &name[..word_length(name)]);
                    let format = name.map_or(Ok(usual), super::read_format).map_err(mistake)?;
                    let sum = fold(&mut tree, open.pop().unwrap_or_default(), format);
                    open.last_mut().into_iter().for_each(|items| items.extend(sum));
                    1 + name.map_or(0, |name| 1 + name.len())
                }
                ('f' | '0'..='9', true) => {
                    let span = &rest[..word_length(rest)];
                    let fused = next == 'f';
                    for index in parse_span(&span[usize::from(fused)..], terms).map_err(mistake)? {
                        if std::mem::replace(&mut seen[index], true) {
                            return Err(mistake(Error::input(format!("term {index} is added twice"))));
                        }
                        open.last_mut().into_iter().for_each(|items| items.push(Operand::Term { index, fused }));
                    }
                    wants_operand = false;
                    span.len()
                }
                (_, true) => return Err(mistake(Error::input(format!("expected a term or `(`, not `{next}`")))),
                (_, false) => return Err(mistake(Error::input(format!("expected `+`, not `{next}`")))),
            };
            rest = rest[length..].trim_start();
        }
        if open.len() > 1 || wants_operand {
            return Err((text.trim_end().len(), Error::input("it ends too soon: a term or a `)` is missing")));
        } else if let Some(dropped) = seen.iter().position(|seen| !seen) {
            return Err((0, Error::input(format!("term {dropped} is never added"))));
        }
        fold(&mut tree, open.pop().unwrap_or_default(), usual);
        Ok(tree)
    }
}
