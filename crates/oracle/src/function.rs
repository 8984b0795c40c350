//! The function that results are judged against: an entry of the catalogue or a formula.

use crate::catalogue::{self, CATALOGUE, Definition, Entry};
use crate::formula;
use crate::graph::{Graph, Id, Node};
use crate::interval::{Enclosure, Interval};
use crate::primitive::Setting;
use lastbit_error::Result;
use lastbit_float::{Format, Rounding};

/// The precisions that are tried in turn, in bits. An input that even the last cannot settle is reported as undecided.
pub const PRECISIONS: [u32; 5] = [63, 127, 255, 1023, 4096];

const VARIABLES: [&str; 3] = ["x", "y", "z"];

/// A real function of up to three arguments, with the special values of C and IEEE 754.
#[derive(Clone)]
pub struct Function {
    name: String,
    arguments: &'static str,
    pub(crate) entry: Option<&'static Entry>,
    pub(crate) graph: Graph,
    pub(crate) root: Id,
    pub(crate) setting: Setting,
}

/// A function of the catalogue, for people to read.
#[derive(Clone, Copy, Debug)]
pub struct Listing {
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    /// A letter for each argument; `n` is an integer.
    pub arguments: &'static str,
}

impl Function {
    /// Every named function.
    pub fn listings() -> impl Iterator<Item = Listing> {
        catalogue::public().map(|entry| Listing { names: entry.names, arguments: entry.arguments })
    }

    /// Reads a name or a formula. A few functions (`rint`, `nextafter`) depend on the results' format and rounding.
    pub fn new(text: &str, format: Format, rounding: Rounding) -> Result<Function> {
        let text = text.trim();
        let word = text.to_lowercase();
        let mut graph = Graph::default();
        let is_word = word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || c == '_');
        let (name, arguments, entry, root) = if is_word && !VARIABLES.contains(&word.as_str()) {
            let index = catalogue::find(&word).ok_or_else(|| formula::unknown_function(text))?;
            let entry = &CATALOGUE[index];
            let args: Vec<Id> = (0..entry.arguments.len()).map(|place| graph.add(Node::Argument(place))).collect();
            (entry.names[0], entry.arguments, Some(entry), graph.call(index, &args))
        } else {
            let words = || word.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let count = VARIABLES.iter().rposition(|&variable| words().any(|word| word == variable)).unwrap_or(0) + 1;
            let variables: Vec<_> =
                (0..count).map(|place| (VARIABLES[place], graph.add(Node::Argument(place)))).collect();
            let root = formula::parse(text, &mut graph, &variables, false)?;
            // A formula that is one plain call, such as `x/y` or `sin(x)`, gets that entry's screen.
            let entry = graph.entry(root).filter(|(_, args)| args.iter().copied().eq(0..count)).map(|(entry, _)| entry);
            (text, &"xyz"[..count], entry, root)
        };
        Ok(Function { name: name.to_owned(), arguments, entry, graph, root, setting: Setting { format, rounding } })
    }

    /// Its name in the catalogue, or the formula as written.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name in the catalogue, even if it was written as `x/y` or `1/x`.
    pub fn catalogued(&self) -> Option<&'static str> {
        self.entry.map(|entry| entry.names[0]).or((self.name.replace(' ', "") == "1/x").then_some("recip"))
    }

    /// A letter for each argument; `n` is an integer.
    pub fn arguments(&self) -> &'static str {
        self.arguments
    }

    /// The largest magnitude that an integer argument may have.
    pub fn max_integer(&self) -> u32 {
        self.entry.map_or(u32::MAX, |entry| entry.max_integer)
    }

    /// Whether the standards allow a zero result of either sign here.
    pub fn zero_sign_is_open(&self, args: &[f64]) -> bool {
        self.entry.is_some_and(|entry| (entry.zero_sign_is_open)(args))
    }

    /// `x` modulo 2, for a function with that period. `None` for any other function, or if `x` is under 2 already.
    pub fn reduced(&self, x: f64) -> Option<f64> {
        (self.entry?.has_period_two && x.is_finite() && x.abs() >= 2.0).then(|| x % 2.0)
    }

    /// Encloses the exact value, working at `precision` bits.
    pub fn enclose(&self, args: &[f64], precision: u32) -> Enclosure {
        let args: Vec<Interval> = args.iter().map(|&arg| Interval::exactly(arg)).collect();
        if let Some(entry @ Entry { definition: Definition::Primitive(..), .. }) = self.entry {
            return entry.enclose(&args.iter().collect::<Vec<_>>(), precision, self.setting);
        }
        self.graph.enclose_all(self.root + 1, &args, precision, self.setting).pop().flatten()
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
