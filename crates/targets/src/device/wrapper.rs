//! The kernel that wraps one expression, in order to run it on many inputs: the parts that all languages share.
//!
//! Its buffers are a plan, a list for each argument, and the results. A slot is the index of one input and its result.
//! The plan lets the kernel generate consecutive inputs itself, so that they need not be sent. It has nine 32-bit words:
//!
//! | Word | Holds |
//! |---|---|
//! | 0 | the index of the argument that counts up, or [`LISTED`] if the inputs are in the lists |
//! | 1, 2 | the first and the last slot that count |
//! | 3 to 8 | each argument's bits in slot 0, in two words, low word first |

use crate::target::{Consecutive, Signature};
use lastbit_error::{Error, Result, message};
use lastbit_float::{Format, Type};

/// The kernel's name.
pub(super) const ENTRY: &str = "lastbit_sweep";
/// In the plan's first word, this says that the inputs are in the lists.
pub(super) const LISTED: u32 = 3;
/// Every launch has a multiple of this many work-items.
pub(super) const WORKGROUP: usize = 256;
/// In an expression, this stands for a 1 of the arguments' type.
pub(super) const ONE: &str = "ONE";

/// The plan for inputs that are listed.
pub(super) const LISTED_PLAN: [u32; 9] = [LISTED, 0, 0, 0, 0, 0, 0, 0, 0];

/// The plan for consecutive inputs.
pub(super) fn plan_for(range: &Consecutive) -> Vec<u32> {
    let counting = [range.axis, range.slots.start, range.slots.end - 1].map(|word| word as u32);
    counting.into_iter().chain(range.first.iter().flat_map(|&bits| [bits as u32, (bits >> 32) as u32])).collect()
}

/// The index in the plan of the low word of an argument's first bits.
pub(super) fn plan_index(argument: usize) -> usize {
    3 + 2 * argument
}

/// How one language writes the wrapper.
pub(super) struct Language {
    /// Each type that it has, with its name.
    pub scalars: &'static [(Type, &'static str)],
    /// The name of the vector of a scalar, given by its type and name, if there is one with that many lanes.
    pub vector: fn(Type, &str, usize) -> Option<String>,
    /// Rewrites a call of a built-in for vectors of this many lanes, where those need another name.
    pub widen_builtin: fn(String, usize) -> String,
    /// Whether the kernel can generate inputs for this signature from a plan.
    pub can_generate: fn(&Signature) -> bool,
    /// The whole source.
    pub source: fn(&Wrapper) -> String,
}

/// A type with its names in the language.
pub(super) struct TypeNames {
    pub kind: Type,
    pub scalar: &'static str,
    /// As wide as the wrapper's calls. For one lane it is the scalar's name.
    pub vector: String,
}

impl Language {
    /// `backend` is the name to give in an error.
    pub fn type_names(&self, backend: &str, kind: Type, lanes: usize) -> Result<TypeNames> {
        let Some(&(_, scalar)) = self.scalars.iter().find(|(known, _)| *known == kind) else {
            return Err(Error::usage(message!("{} has no {}; choose another <format>", backend, kind.name())));
        };
        let vector = if lanes == 1 { Some(scalar.into()) } else { (self.vector)(kind, scalar, lanes) };
        let lacking = || Error::usage(format!("{backend} has no vectors of {lanes} {}", kind.name()));
        Ok(TypeNames { kind, scalar, vector: vector.ok_or_else(lacking)? })
    }
}

/// A variable of the expression.
pub(super) struct Parameter {
    /// `x`, `y`, `z` or `n`.
    pub letter: char,
    pub names: TypeNames,
}

/// What to wrap.
pub(super) struct Wrapper<'a> {
    /// The text of the user's file, which goes first.
    pub file: &'a str,
    pub expression: &'a str,
    pub parameters: Vec<Parameter>,
    pub result: TypeNames,
    /// How many lanes the expression's vectors have.
    pub lanes: usize,
    pub generates_inputs: bool,
}

impl Wrapper<'_> {
    /// How many slots one work-item computes. Three lanes are padded to four.
    pub fn slots_per_item(&self) -> usize {
        self.lanes.next_power_of_two()
    }

    /// The calls that a work-item makes: for each, the slot of each lane, counted from the work-item's first. With
    /// three lanes it takes two calls to cover four slots, and where they overlap the later call's results are kept.
    pub fn calls(&self) -> Vec<Vec<usize>> {
        if self.lanes == 3 { vec![vec![1, 2, 3], vec![0, 1, 2]] } else { vec![(0..self.lanes).collect()] }
    }

    /// The expression, with [`ONE`] spelled out by `one`, which is given the name of the vector type.
    pub fn expression_with(&self, one: impl Fn(&str) -> String) -> String {
        let first_float =
            self.parameters.iter().map(|parameter| &parameter.names).find(|names| names.kind != Type::Int);
        let one = one(&first_float.unwrap_or(&self.result).vector);
        self.expression.replace(&format!("{ONE} / "), &format!("{one} / "))
    }

    /// The line that enables a format, if the wrapper uses that format and the user's file lacks the line.
    pub fn enabling(&self, format: Format, line: &'static str) -> &'static str {
        let mut types = self.parameters.iter().map(|parameter| &parameter.names).chain([&self.result]);
        let is_used = types.any(|names| names.kind == Type::Float(format));
        if is_used && !self.file.contains(line.trim()) { line } else { "" }
    }

    /// Joins an item for each parameter with commas.
    pub fn list(&self, item: impl Fn(&Parameter) -> String) -> String {
        self.parameters.iter().map(item).collect::<Vec<_>>().join(", ")
    }

    /// The kernel's statements, which read the arguments, call `lastbit_function`, and store each lane of its result.
    pub fn body(&self, syntax: &BodySyntax) -> String {
        let mut body = String::new();
        for (call, slots) in self.calls().iter().enumerate() {
            let slot_at = |offset: usize| format!("slot + {offset}{}", syntax.unsigned_suffix);
            let arguments = self.list(|Parameter { letter, names }| {
                let lanes: Vec<String> = slots.iter().map(|&offset| (syntax.read)(*letter, &slot_at(offset))).collect();
                if self.lanes == 1 { lanes.concat() } else { (syntax.construct)(&names.vector, &lanes.join(", ")) }
            });
            body += &format!("    {} got{call} = lastbit_function({arguments});\n", syntax.declare_result);
            for (lane, &offset) in slots.iter().enumerate() {
                let member = if self.lanes == 1 { String::new() } else { (syntax.member)(lane) };
                body += &format!("    results[{}] = got{call}{member};\n", slot_at(offset));
            }
        }
        body
    }
}

/// What differs between languages in the kernel's statements.
pub(super) struct BodySyntax<'a> {
    /// What precedes the name of a new variable that holds a result.
    pub declare_result: &'a str,
    /// What follows an unsigned literal.
    pub unsigned_suffix: &'static str,
    /// Reads the argument with this letter in this slot.
    pub read: fn(char, &str) -> String,
    /// Makes a vector, from its type and a list of its lanes.
    pub construct: fn(&str, &str) -> String,
    /// What follows a vector to select a lane.
    pub member: fn(usize) -> String,
}

/// Makes a vector as `TYPE(LANES)`.
pub(super) fn construct_by_call(vector: &str, lanes: &str) -> String {
    format!("{vector}({lanes})")
}

/// Selects a lane as `.x`, `.y`, `.z` or `.w`.
pub(super) fn member_by_letter(lane: usize) -> String {
    format!(".{}", &"xyzw"[lane..=lane])
}
