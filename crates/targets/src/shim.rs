//! The source of a shim: a few lines of C that call a function of any signature on whole buffers.
//!
//! Every shim exports `lastbit_run(symbol, args, out, count)`. A source file is included in front of its shim, so the
//! compiler checks the call. A library's function is passed in as `symbol`, and is called through that pointer.

use crate::options::Half;
use crate::symbol::Returned;
use crate::target::Signature;
use lastbit_float::{Format, Type};

/// The names that the user's line of C, the `call` option, uses for the input buffers.
pub(crate) const INPUT_BUFFERS: [&str; 3] = ["in", "in2", "in3"];
/// The names that the line uses for float arguments passed by value. An integer argument is `n`.
const FLOAT_ARGUMENTS: [&str; 3] = ["x", "y", "z"];

/// The start of the definition of a shim's entry point.
pub(crate) const EXPORTED: &str =
    "#ifdef __cplusplus\nextern \"C\"\n#endif\n__attribute__((visibility(\"default\"))) void";

/// Pragmas for the top of a shim. C only warns of some mismatched types, which would give meaningless results, so those
/// warnings become errors. The shim's own unused names must not break a build with `-Werror`.
pub(crate) const PRELUDE: &str = r#"#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#ifndef __cplusplus
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"
#endif
"#;

/// How a function takes its arguments and returns its result.
#[derive(Clone, Debug)]
pub(crate) enum CallForm {
    /// It takes vectors of this many lanes, or scalars if that is 1.
    ByValue { lanes: usize, returned: Returned },
    /// `f(in, ..., out, count)`.
    Array,
    /// The user's line of C calls it.
    UserLine(String),
}

impl CallForm {
    /// Whether the function stores whole buffers of results itself.
    pub fn takes_buffers(&self) -> bool {
        match self {
            CallForm::ByValue { .. } => false,
            CallForm::Array => true,
            CallForm::UserLine(line) => mentions(line, "out"),
        }
    }

    /// The number of lanes in each vector that the shim passes, or 1 if it passes no vectors.
    pub fn lanes(&self) -> usize {
        if let CallForm::ByValue { lanes, .. } = self { *lanes } else { 1 }
    }
}

/// How often an identifier occurs in a line of C.
pub(crate) fn times_named(line: &str, name: &str) -> usize {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| *word == name).count()
}

/// Whether an identifier occurs in a line of C.
pub(crate) fn mentions(line: &str, name: &str) -> bool {
    times_named(line, name) > 0
}

/// The C type that holds a value. Where C has no such float, an integer holds its bits.
pub(crate) fn spelling(kind: Type, half: Half) -> &'static str {
    let Type::Float(format) = kind else { return "int" };
    match format.bytes() {
        1 => "unsigned char",
        2 if half == Half::Bits => "unsigned short",
        2 if format == Format::F16 => "_Float16",
        2 => "__bf16",
        4 => "float",
        _ => "double",
    }
}

/// The shim sources to try in turn, one for each way of passing 16-bit floats; the compiler rejects the wrong one.
/// There is just one source if the user chose the way, or if both ways give the same text.
pub(crate) fn each_way(formats: &[Format], half: Option<Half>, source: impl Fn(Half) -> String) -> Vec<String> {
    // If neither compiles, the first one's error is shown, so the likelier way goes first. For bf16 that is bits, since
    // few compilers have `__bf16`.
    let ways = if formats.contains(&Format::F16) { [Half::Float, Half::Bits] } else { [Half::Bits, Half::Float] };
    let mut sources: Vec<String> =
        ways.into_iter().filter(|&way| half.is_none_or(|half| half == way)).map(source).collect();
    sources.dedup();
    sources
}

/// The call that a function's shim makes.
pub(crate) struct FunctionShim<'a> {
    pub symbol: &'a str,
    /// Whether the function is in a library. If not, it is in the source file that is included before the shim.
    pub is_in_library: bool,
    pub form: &'a CallForm,
    pub signature: &'a Signature,
}

/// The parts of a shim that depend on whether the function takes buffers or values.
struct Caller {
    /// The definition of `lastbit_call`, which makes one call.
    definition: String,
    /// The body of `lastbit_run`, which uses it.
    run: String,
}

impl FunctionShim<'_> {
    /// The sources to try in turn.
    pub fn sources(&self, half: Option<Half>) -> Vec<String> {
        let Signature { args, result } = self.signature;
        let formats: Vec<Format> = args.iter().filter_map(|kind| kind.format()).chain([*result]).collect();
        each_way(&formats, half, |way| self.source(way))
    }

    fn source(&self, half: Half) -> String {
        let types = self.declarations(half);
        let Caller { definition, run } =
            if self.form.takes_buffers() { self.caller_on_buffers() } else { self.caller_on_values(half) };
        format!(
            "{PRELUDE}{types}{definition}{EXPORTED} lastbit_run(void *lastbit_symbol, void *const *lastbit_args, \
             void *lastbit_out, __SIZE_TYPE__ lastbit_count) {{\n{run}\n}}\n"
        )
    }

    /// Joins an item for each argument, made from its index, with commas.
    fn list<T: std::borrow::Borrow<str>>(&self, item: impl Fn(usize) -> T) -> String {
        (0..self.signature.args.len()).map(item).collect::<Vec<_>>().join(", ")
    }

    fn argument_name(&self, index: usize) -> &'static str {
        let args = &self.signature.args;
        let floats_before = args[..index].iter().filter(|&&kind| kind != Type::Int).count();
        if args[index] == Type::Int { "n" } else { FLOAT_ARGUMENTS[floats_before] }
    }

    /// The types `lastbit_result` and `lastbit_arg0` onwards, and a way to call a library's function.
    fn declarations(&self, half: Half) -> String {
        let typedef = |kind: Type, name: &str| {
            let scalar = spelling(kind, half);
            match self.form.lanes() {
                1 => format!("typedef {scalar} {name};\n"),
                lanes => format!("typedef {scalar} {name} __attribute__((vector_size({})));\n", lanes * kind.bytes()),
            }
        };
        let mut text = typedef(Type::Float(self.signature.result), "lastbit_result");
        for (index, &kind) in self.signature.args.iter().enumerate() {
            text += &typedef(kind, &format!("lastbit_arg{index}"));
        }
        text += "typedef struct { lastbit_result member[2]; } lastbit_pair;\n";
        if self.is_in_library {
            let returns = match self.form {
                form if form.takes_buffers() => "void",
                CallForm::ByValue { returned: Returned::AsMember(_), .. } => "lastbit_pair",
                _ => "lastbit_result",
            };
            text += &prototype(self.symbol, returns);
        }
        text
    }

    /// The caller for a function on buffers, where one call computes all the results.
    fn caller_on_buffers(&self) -> Caller {
        let line = match self.form {
            CallForm::UserLine(line) => line.clone(),
            _ => format!("{}({}, out, count)", self.symbol, self.list(|index| INPUT_BUFFERS[index])),
        };
        let parameters = self.list(|index| format!("lastbit_arg{index} *{}", INPUT_BUFFERS[index]));
        let buffers = self.list(|index| format!("(lastbit_arg{index} *)lastbit_args[{index}]"));
        Caller {
            definition: format!(
                "static void lastbit_call(void *lastbit_symbol, {parameters}, lastbit_result *out, \
                 __SIZE_TYPE__ count) {{\n#line 1 \"<call>\"\n{line};\n}}\n"
            ),
            run: format!("lastbit_call(lastbit_symbol, {buffers}, (lastbit_result *)lastbit_out, lastbit_count);"),
        }
    }

    /// The caller for a function on values, where a loop makes one call for each scalar or vector.
    fn caller_on_values(&self, half: Half) -> Caller {
        let FunctionShim { symbol, is_in_library, form, signature } = *self;
        let lanes = form.lanes();
        let arguments = self.list(|index| self.argument_name(index));
        let mut globals = String::new();
        let mut setup = String::new();
        let value = match form {
            CallForm::UserLine(line) | CallForm::ByValue { returned: Returned::ByLine(line), .. } => {
                line.trim_end_matches([';', ' ']).into()
            }
            CallForm::ByValue { returned: Returned::AsMember(member), .. } => {
                format!("{symbol}({arguments}).member[{member}]")
            }
            CallForm::ByValue { returned: Returned::ThroughPointers { list, vector_bytes }, .. } => {
                // The vector ABI's `sincos` takes vectors of pointers, one pointer for each lane of each output. They
                // are aimed at `spare`, and the wanted output is read back from there.
                let scalar = spelling(signature.args[0], half);
                let vectors = 2 * lanes * size_of::<usize>() / vector_bytes;
                setup = format!(
                    "typedef long long lastbit_pointers __attribute__((vector_size({vector_bytes})));\n\
                     union {{ {scalar} *each[2 * {lanes}]; lastbit_pointers vector[{vectors}]; }} to;\n\
                     for (int i = 0; i < 2 * {lanes}; i++) to.each[i] = ({scalar} *)spare + i;\n"
                );
                let pointers: String = (0..vectors).map(|vector| format!(", to.vector[{vector}]")).collect();
                format!("{symbol}(x{pointers}), spare[{list}]")
            }
            _ if is_in_library || lanes > 1 => format!("{symbol}({arguments})"),
            _ => {
                let parameters = self.list(|index| spelling(signature.args[index], half));
                globals = opaque_pointer(symbol, spelling(Type::Float(signature.result), half), &parameters);
                format!("lastbit_function({arguments})")
            }
        };
        // If the user's line were inlined into the loop, the compiler could swap a scalar function for a vector one.
        let is_inlinable = !is_in_library && matches!(form, CallForm::UserLine(_));
        let noinline = if is_inlinable { "__attribute__((noinline)) " } else { "" };
        let parameters = self.list(|index| format!("lastbit_arg{index} {}", self.argument_name(index)));
        let elements = self.list(|index| format!("((lastbit_arg{index} *)lastbit_args[{index}])[lastbit_i]"));
        Caller {
            definition: format!(
                "{globals}static {noinline}lastbit_result lastbit_call(void *lastbit_symbol, {parameters}) {{\n\
                 lastbit_result spare[2] = {{0}};\n{setup}#line 1 \"<call>\"\nreturn ({value});\n}}\n"
            ),
            run: format!(
                "for (__SIZE_TYPE__ lastbit_i = 0; lastbit_i < lastbit_count / {lanes}; lastbit_i++)\n\
                 ((lastbit_result *)lastbit_out)[lastbit_i] = lastbit_call(lastbit_symbol, {elements});"
            ),
        }
    }
}

/// Defines `lastbit_function`, a pointer that the compiler cannot see through, so that it calls the user's `fabsf` and
/// not its own built-in.
///
/// The assertion refuses a function that C would call through silent conversions. In C++ the pointer's type picks among
/// overloads. Declaring a C function `extern` gives an `inline` one a body to point to.
fn opaque_pointer(symbol: &str, result: &str, parameters: &str) -> String {
    format!(
        "#ifndef __cplusplus\n\
         _Static_assert(__builtin_types_compatible_p(__typeof__({symbol}), {result}({parameters})),\n\
         \"{symbol} is not {result} {symbol}({parameters})\");\nextern __typeof__({symbol}) {symbol};\n#endif\n\
         __attribute__((visibility(\"default\"))) {result} (*volatile lastbit_function)({parameters}) = {symbol};\n"
    )
}

/// Defines `symbol` as a macro that calls through `lastbit_symbol`. A library comes with no header, so the macro takes
/// the parameters' types from the arguments that it is given.
pub(crate) fn prototype(symbol: &str, returns: &str) -> String {
    const MAX_ARGUMENTS: usize = 16;
    // `LASTBIT_3(a, b, c)` lists the types of three arguments, and `LASTBIT_PICK` chooses the macro by their count.
    let mut text = String::from("#define LASTBIT_1(a) __typeof__(a)\n");
    for count in 2..=MAX_ARGUMENTS {
        text += &format!("#define LASTBIT_{count}(a, ...) __typeof__(a), LASTBIT_{}(__VA_ARGS__)\n", count - 1);
    }
    let skipped: String = (0..MAX_ARGUMENTS).map(|index| format!("a{index}, ")).collect();
    let choices: String = (1..=MAX_ARGUMENTS).rev().map(|count| format!("LASTBIT_{count}, ")).collect();
    format!(
        "#include <stddef.h>\n#include <stdint.h>\n{text}#define LASTBIT_PICK({skipped}types, ...) types\n\
         #define {symbol}(...) \
         (({returns} (*)(LASTBIT_PICK(__VA_ARGS__, {choices}0)(__VA_ARGS__)))lastbit_symbol)(__VA_ARGS__)\n"
    )
}
