//! The few lines of C that call a target of any signature on whole buffers.

use crate::Signature;
use crate::known::Output;
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Type};

/// How a target takes its arguments and gives its result.
#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// This many lanes at a time; 1 is a scalar.
    Values(usize, Output),
    /// `f(in, ..., out, count)`.
    Array,
    /// The user's line of C.
    Call(String),
}

impl Form {
    /// Whether the target stores whole buffers of results itself.
    pub fn takes_buffers(&self) -> bool {
        match self {
            Form::Values(..) => false,
            Form::Array => true,
            Form::Call(line) => mentions(line, "out"),
        }
    }
}

pub(crate) fn times_named(line: &str, name: &str) -> usize {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| *word == name).count()
}

pub(crate) fn mentions(line: &str, name: &str) -> bool {
    times_named(line, name) > 0
}

/// The C type that holds a value. Where C has no such float, an integer holds its bits.
pub(crate) fn spelling(kind: Type, half: Half) -> &'static str {
    match (kind, kind.bytes(), half) {
        (Type::Int, ..) => "int",
        (_, 2, Half::Bits) => "unsigned short",
        (Type::Float(format), 2, _) => {
            if format == Format::F16 {
                "_Float16"
            } else {
                "__bf16"
            }
        }
        (_, bytes, _) => ["unsigned char", "float", "double"][bytes / 4],
    }
}

/// How a 16-bit float is passed by value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// As `_Float16` or `__bf16`.
    Float,
    /// As its bits, in a `uint16_t`.
    Bits,
}

impl std::str::FromStr for Half {
    type Err = Error;

    fn from_str(text: &str) -> Result<Half> {
        lastbit_float::names::choose("way of passing a half", text, &[("float", Half::Float), ("bits", Half::Bits)])
    }
}

/// The source of a shim for each way of passing a half that it may have. `linked` says that `symbol` is in a library.
pub(crate) fn sources(
    symbol: &str,
    linked: bool,
    form: &Form,
    signature: &Signature,
    half: Option<Half>,
) -> Vec<String> {
    let formats: Vec<Format> =
        signature.args.iter().filter_map(|kind| kind.format()).chain([signature.result]).collect();
    each_way(&formats, half, |way| source(symbol, linked, form, signature, way))
}

/// The different sources that come of each way of passing halves, unless the way is given.
pub(crate) fn each_way(formats: &[Format], half: Option<Half>, source: impl Fn(Half) -> String) -> Vec<String> {
    // The usual way goes first, since its error is the one shown. Few compilers have `__bf16`.
    let ways = if formats.contains(&Format::F16) { [Half::Float, Half::Bits] } else { [Half::Bits, Half::Float] };
    let mut sources: Vec<String> =
        ways.into_iter().filter(|&way| half.is_none_or(|half| half == way)).map(source).collect();
    sources.dedup();
    sources
}

fn source(symbol: &str, linked: bool, form: &Form, signature: &Signature, half: Half) -> String {
    let lanes = if let Form::Values(lanes, _) = form { *lanes } else { 1 };
    let scalar = |kind: Type| spelling(kind, half);
    let declare = |kind: Type, name: &str| match lanes {
        1 => format!("typedef {} {name};\n", scalar(kind)),
        _ => format!("typedef {} {name} __attribute__((vector_size({})));\n", scalar(kind), lanes * kind.bytes()),
    };
    let list = |item: &dyn Fn(usize) -> String| (0..signature.args.len()).map(item).collect::<Vec<_>>().join(", ");
    let floats_before = |place: usize| signature.args[..place].iter().filter(|&&kind| kind != Type::Int).count();
    let name =
        |place: usize| if signature.args[place] == Type::Int { "n" } else { ["x", "y", "z"][floats_before(place)] };
    let buffer = |place: usize| ["in", "in2", "in3"][place];

    let mut text = declare(Type::Float(signature.result), "lastbit_result");
    text.extend(signature.args.iter().enumerate().map(|(place, &kind)| declare(kind, &format!("lastbit_arg{place}"))));
    text += "typedef struct { lastbit_result member[2]; } lastbit_pair;\n";
    if linked {
        let returns =
            if matches!(form, Form::Values(_, Output::Member(_))) { "lastbit_pair" } else { "lastbit_result" };
        text += &prototype(symbol, if form.takes_buffers() { "void" } else { returns });
    }
    let pointers = list(&|place| format!("(lastbit_arg{place} *)lastbit_args[{place}]"));
    let run = if form.takes_buffers() {
        let line = match form {
            Form::Call(line) => line.clone(),
            _ => format!("{symbol}({}, out, count)", list(&|place| buffer(place).into())),
        };
        let parameters = list(&|place| format!("lastbit_arg{place} *{}", buffer(place)));
        text += &format!(
            "static void lastbit_call(void *lastbit_symbol, {parameters}, lastbit_result *out, __SIZE_TYPE__ count) {{\n\
             #line 1 \"<call>\"\n{line};\n}}\n"
        );
        format!("lastbit_call(lastbit_symbol, {pointers}, (lastbit_result *)lastbit_out, lastbit_count);")
    } else {
        let plain = format!("{symbol}({})", list(&|place| name(place).into()));
        let (setup, value) = match form {
            Form::Call(line) | Form::Values(_, Output::Line(line)) => {
                (String::new(), line.trim_end_matches([';', ' ']).into())
            }
            Form::Values(_, Output::Member(index)) => (String::new(), format!("{plain}.member[{index}]")),
            Form::Values(_, Output::Pointers(index, bytes)) => {
                scattered(symbol, scalar(signature.args[0]), lanes, *index, *bytes)
            }
            _ if linked || lanes > 1 => (String::new(), plain),
            _ => {
                let parameters = list(&|place| scalar(signature.args[place]).into());
                text += &pointer_to(symbol, scalar(Type::Float(signature.result)), &parameters);
                (String::new(), plain.replacen(symbol, "lastbit_function", 1))
            }
        };
        // Inlined into the loop, a scalar function could be swapped for a vector one.
        let apart = if linked || !matches!(form, Form::Call(_)) { "" } else { "__attribute__((noinline)) " };
        let parameters = list(&|place| format!("lastbit_arg{place} {}", name(place)));
        text += &format!(
            "static {apart}lastbit_result lastbit_call(void *lastbit_symbol, {parameters}) {{\n\
             lastbit_result spare[2] = {{0}};\n{setup}#line 1 \"<call>\"\nreturn ({value});\n}}\n"
        );
        format!(
            "for (__SIZE_TYPE__ lastbit_i = 0; lastbit_i < lastbit_count / {lanes}; lastbit_i++)\n\
             ((lastbit_result *)lastbit_out)[lastbit_i] = lastbit_call(lastbit_symbol, {});",
            list(&|place| format!("((lastbit_arg{place} *)lastbit_args[{place}])[lastbit_i]"))
        )
    };
    format!(
        "{PRELUDE}{text}{EXPORTED} \
         lastbit_run(void *lastbit_symbol, void *const *lastbit_args, void *lastbit_out, __SIZE_TYPE__ lastbit_count) {{\n{run}\n}}\n"
    )
}

pub(crate) const EXPORTED: &str =
    "#ifdef __cplusplus\nextern \"C\"\n#endif\n__attribute__((visibility(\"default\"))) void";

/// A mismatch that C only warns of would be a silent misread; our own unused names must not break `-Werror`.
pub(crate) const PRELUDE: &str = r#"#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#ifndef __cplusplus
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"
#endif
"#;

/// A pointer that the compiler cannot see through, so that it calls the user's `fabsf` and not its own.
///
/// It refuses a function that C would call through silent conversions, and in C++ it picks among overloads.
/// Declaring a C function `extern` gives an `inline` one a body to point to.
fn pointer_to(symbol: &str, result: &str, parameters: &str) -> String {
    format!(
        "#ifndef __cplusplus\n\
         _Static_assert(__builtin_types_compatible_p(__typeof__({symbol}), {result}({parameters})),\n\
         \"{symbol} is not {result} {symbol}({parameters})\");\nextern __typeof__({symbol}) {symbol};\n#endif\n\
         __attribute__((visibility(\"default\"))) {result} (*volatile lastbit_function)({parameters}) = {symbol};\n"
    )
}

/// A library has no header, so a call to `symbol` takes its parameters' types from its arguments.
pub(crate) fn prototype(symbol: &str, returns: &str) -> String {
    const MOST: usize = 16;
    let mut text = String::from("#define LASTBIT_1(a) __typeof__(a)\n");
    for count in 2..=MOST {
        text += &format!("#define LASTBIT_{count}(a, ...) __typeof__(a), LASTBIT_{}(__VA_ARGS__)\n", count - 1);
    }
    let skipped: String = (0..MOST).map(|index| format!("a{index}, ")).collect();
    let choices: String = (1..=MOST).rev().map(|count| format!("LASTBIT_{count}, ")).collect();
    format!(
        "#include <stddef.h>\n#include <stdint.h>\n{text}#define LASTBIT_PICK({skipped}types, ...) types\n#define {symbol}(...) \
         (({returns} (*)(LASTBIT_PICK(__VA_ARGS__, {choices}0)(__VA_ARGS__)))lastbit_symbol)(__VA_ARGS__)\n"
    )
}

/// The vector ABI's sincos, which stores each lane of each output through a pointer of its own.
fn scattered(symbol: &str, scalar: &str, lanes: usize, index: usize, bytes: usize) -> (String, String) {
    let vectors = 2 * lanes * size_of::<usize>() / bytes;
    let setup = format!(
        "typedef long long lastbit_pointers __attribute__((vector_size({bytes})));\n\
         union {{ {scalar} *each[2 * {lanes}]; lastbit_pointers vector[{vectors}]; }} to;\n\
         for (int i = 0; i < 2 * {lanes}; i++) to.each[i] = ({scalar} *)spare + i;\n"
    );
    let pointers: String = (0..vectors).map(|vector| format!(", to.vector[{vector}]")).collect();
    (setup, format!("{symbol}(x{pointers}), spare[{index}]"))
}
