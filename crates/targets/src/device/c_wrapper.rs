//! The wrapper kernel in a dialect of C. `wrapper.rs` describes its buffers.

use super::wrapper::{BodySyntax, ENTRY, LISTED, Parameter, Wrapper, plan_index};
use lastbit_float::{Format, Type};

/// What differs between OpenCL C and CUDA C++.
pub(super) struct Dialect {
    /// The line that each format needs at the top of the source.
    pub headings: &'static [(Format, &'static str)],
    /// What precedes a function that the kernel calls.
    pub function: &'static str,
    /// What precedes the kernel's name.
    pub kernel: &'static str,
    /// What precedes the type that a buffer's pointer points to.
    pub global: &'static str,
    /// What follows the `*` of a pointer that aliases no other.
    pub restrict: &'static str,
    /// The unsigned integer of 64 bits.
    pub u64: &'static str,
    /// The work-item's index.
    pub item_index: &'static str,
    /// Statements that return `bits` as this scalar type, without the last semicolon.
    pub return_from_bits: fn(&str) -> String,
    /// A 1 of this vector type, which has this many lanes.
    pub one: fn(&str, usize) -> String,
    /// The type of an integer result that goes with this many lanes.
    pub integer: fn(usize) -> String,
    /// As in [`BodySyntax`].
    pub construct: fn(&str, &str) -> String,
    /// As in [`BodySyntax`].
    pub member: fn(usize) -> String,
}

impl Dialect {
    /// The unsigned integer that holds the bits of a value.
    fn word(&self, kind: Type) -> &'static str {
        match kind.bytes() {
            2 => "unsigned short",
            4 => "unsigned int",
            _ => self.u64,
        }
    }

    /// A function that gives one argument in a slot, from its list or from the plan.
    fn reader(&self, index: usize, Parameter { letter, names }: &Parameter) -> String {
        let Dialect { function, global, .. } = self;
        let scalar = names.scalar;
        let word = self.word(names.kind);
        let low = plan_index(index);
        let first = match names.kind.bytes() {
            8 => format!("(({word})plan[{}] << 32 | plan[{low}])", low + 1),
            _ => format!("plan[{low}]"),
        };
        format!(
            "{function} {scalar} lastbit_{letter}({global}const unsigned int *plan, {global}const {word} *list, \
             unsigned int slot) {{\n    {word} bits = plan[0] == {LISTED} ? list[slot] : {first} + \
             (plan[0] == {index} ? min(max(slot, plan[1]), plan[2]) : 0);\n    {};\n}}\n\n",
            (self.return_from_bits)(scalar)
        )
    }

    /// A function that computes the expression, with a variable for each unwanted result that it writes.
    fn wrapped_function(&self, wrapper: &Wrapper) -> String {
        let result = &wrapper.result.vector;
        let expression = wrapper.expression_with(|vector| (self.one)(vector, wrapper.lanes));
        let integer = (self.integer)(wrapper.lanes);
        let variables: String = [("spare", result), ("other", result), ("whole", &integer)]
            .iter()
            .filter(|(name, _)| expression.contains(&format!("&{name}")))
            .map(|(name, kind)| format!("    {kind} {name};\n"))
            .collect();
        let parameters = wrapper.list(|Parameter { letter, names }| format!("{} {letter}", names.vector));
        format!(
            "{} {result} lastbit_function({parameters}) {{\n{variables}    return {expression};\n}}\n\n",
            self.function
        )
    }

    pub fn source(&self, wrapper: &Wrapper) -> String {
        let Dialect { kernel, global, restrict, item_index, .. } = self;
        let headings: String = self.headings.iter().map(|&(format, line)| wrapper.enabling(format, line)).collect();
        let function = self.wrapped_function(wrapper);
        let readers: String =
            wrapper.parameters.iter().enumerate().map(|(index, parameter)| self.reader(index, parameter)).collect();
        let lists = wrapper
            .list(|Parameter { letter, names }| format!("{global}const {} *list_{letter}", self.word(names.kind)));
        let body = wrapper.body(&BodySyntax {
            declare_result: &wrapper.result.vector,
            unsigned_suffix: "",
            read: |letter, slot| format!("lastbit_{letter}(plan, list_{letter}, {slot})"),
            construct: self.construct,
            member: self.member,
        });
        let file = wrapper.file;
        let result = wrapper.result.scalar;
        let slots = wrapper.slots_per_item();
        format!(
            "{headings}{file}\n{function}{readers}{kernel} {ENTRY}({global}const unsigned int *{restrict}plan, {lists}, \
             {global}{result} *{restrict}results) {{\n    unsigned int slot = {item_index} * {slots};\n{body}}}\n"
        )
    }
}
