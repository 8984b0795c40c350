//! Working out what a language's built-in function computes, and how to write a call to it, from that language's tables.

use super::wrapper::ONE;
use crate::target::written_call;
use lastbit_float::{Format, Rounding};
use lastbit_oracle::Function;

/// The operators of every language, by their names in the catalogue. A reciprocal has its own entry, so that it is
/// never compiled as a division of two unknowns.
const OPERATORS: [(&str, &str); 5] =
    [("add", "x + y"), ("sub", "x - y"), ("mul", "x * y"), ("div", "x / y"), ("recip", "ONE / x")];

/// The suffixes that name a rounding, as in CUDA's `__fadd_rz`.
const ROUNDINGS: [(&str, Rounding); 4] =
    [("_rn", Rounding::Nearest), ("_rz", Rounding::Zero), ("_ru", Rounding::Up), ("_rd", Rounding::Down)];

/// How one language names its built-ins. A name's stem is what is left without its affixes: `exp` in `__expf`.
pub(super) struct Builtins {
    /// The affixes to try in turn.
    pub affixes: &'static [Affixes],
    /// Those to try instead on a name that ends with a rounding.
    pub affixes_with_rounding: &'static [Affixes],
    /// Each stem that the catalogue knows by another name, and that name.
    pub renamed: &'static [(&'static str, &'static str)],
    pub split_outputs: &'static [SplitOutput],
    pub casts: &'static [Cast],
    /// The function to call in a format, for a name that does not give one. In CUDA, `exp` in f32 is `expf`.
    pub symbol_in: fn(&str, Format) -> String,
    /// The names that a survey tries in a format, as lists of words.
    pub surveyed: fn(Format) -> &'static [&'static str],
}

/// What may stand around a stem, and the format that it implies.
pub(super) struct Affixes {
    pub prefix: &'static str,
    pub suffix: &'static str,
    pub format: Option<Format>,
}

impl Affixes {
    /// A bare stem, which can be in any format.
    pub const NONE: Affixes = Affixes { prefix: "", suffix: "", format: None };

    pub const fn of(format: Format, prefix: &'static str, suffix: &'static str) -> Affixes {
        Affixes { prefix, suffix, format: Some(format) }
    }
}

/// One result of a built-in that has several.
pub(super) struct SplitOutput {
    pub stem: &'static str,
    /// The result's name in the catalogue.
    pub function: &'static str,
    /// An expression for it. `F` stands for the built-in, and an unwanted result goes to `spare`, to `other` or to the
    /// integer `whole`.
    pub expression: &'static str,
}

/// A conversion between formats, whose name may be followed by a rounding.
pub(super) struct Cast {
    pub name: &'static str,
    pub from: Format,
    pub to: Format,
}

/// One result of a built-in, an operator or an expression.
pub(super) struct Output {
    /// What it computes: a name in the catalogue, or a formula.
    pub function: String,
    /// How to compute it from `x`, `y`, `z` and `n`.
    pub expression: String,
    /// The format that its name gives, if any.
    pub format: Option<Format>,
    /// The rounding that its name gives, if any.
    pub rounding: Option<Rounding>,
}

impl Output {
    /// One that has no name to give a format or a rounding.
    pub fn plain(function: &str, expression: &str) -> Output {
        Output { function: function.into(), expression: expression.into(), format: None, rounding: None }
    }
}

/// A name without its suffix for a rounding, and that rounding.
fn split_rounding(name: &str) -> (&str, Option<Rounding>) {
    let split = |&(suffix, rounding)| Some((name.strip_suffix::<&str>(suffix)?, Some(rounding)));
    ROUNDINGS.iter().find_map(split).unwrap_or((name, None))
}

/// A function of the catalogue.
struct Catalogued {
    name: &'static str,
    /// A letter for each argument.
    arguments: &'static str,
}

impl Builtins {
    pub fn cast(&self, name: &str) -> Option<&Cast> {
        let (name, _) = split_rounding(name);
        self.casts.iter().find(|cast| cast.name == name)
    }

    /// The function that a stem computes; or the first, if it has several results.
    fn catalogued(&self, stem: &str) -> Option<Catalogued> {
        let name = self.renamed.iter().find(|(renamed, _)| *renamed == stem).map_or(stem, |(_, name)| name);
        let name = self.split_outputs.iter().find(|output| output.stem == name).map_or(name, |output| output.function);
        let listing = Function::listings().find(|listing| listing.names.contains(&name))?;
        Some(Catalogued { name: listing.names[0], arguments: listing.arguments })
    }

    /// A built-in's stem, and the format that its affixes give. None if it is not a built-in.
    fn stem<'a>(&self, name: &'a str) -> Option<(&'a str, Option<Format>)> {
        if let Some(cast) = self.cast(name) {
            return Some(("convert", Some(cast.to)));
        }
        let (name, rounding) = split_rounding(name);
        let candidates = if rounding.is_some() { self.affixes_with_rounding } else { self.affixes };
        candidates.iter().find_map(|affixes| {
            let stem = name.strip_prefix(affixes.prefix)?.strip_suffix(affixes.suffix)?;
            self.catalogued(stem).map(|_| (stem, affixes.format))
        })
    }

    /// Each result of the built-in or the operator that `text` is, in `format` unless its name gives another. Empty if
    /// it is neither.
    pub fn outputs(&self, text: &str, format: Format) -> Vec<Output> {
        let normalised = |text: &str| text.replace(' ', "").replace(ONE, "1");
        let operator =
            OPERATORS.iter().find(|(name, expression)| *name == text || normalised(expression) == normalised(text));
        if let Some((name, expression)) = operator {
            return vec![Output::plain(name, expression)];
        }
        let Some((stem, named_format)) = self.stem(text) else { return Vec::new() };
        let symbol = if named_format.is_some() { text.into() } else { (self.symbol_in)(text, format) };
        let (_, rounding) = split_rounding(text);
        let output = |function: &str, expression: &str| Output {
            function: function.into(),
            expression: expression.replace('F', &symbol),
            format: named_format,
            rounding,
        };
        let split = self.split_outputs.iter().filter(|split| split.stem == stem);
        let mut outputs: Vec<Output> = split.map(|split| output(split.function, split.expression)).collect();
        if outputs.is_empty() {
            outputs.extend(self.catalogued(stem).map(|only| output(only.name, &written_call("F", only.arguments))));
        }
        outputs
    }
}
