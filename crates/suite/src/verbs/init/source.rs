//! Finding the functions on scalar floats in a source file. Rough parsing is enough, as the user edits the result.

use lastbit_float::Format;

/// Words that make a `float`, a `double` or an `int` into another type.
const OTHER_TYPES: [&str; 9] =
    ["long", "short", "unsigned", "complex", "_Complex", "__complex__", "imaginary", "_Imaginary", "vector"];
const INTEGER_TYPES: [&str; 3] = ["int", "int32_t", "i32"];

/// The types in a function's definition.
pub(super) struct Prototype {
    /// The format of its result, and of each argument that is no integer.
    pub format: Format,
    /// For each argument, `x` if it is a float and `n` if it is an integer.
    pub arguments: String,
}

fn format_named(word: &str) -> Option<Format> {
    match word {
        "float" | "f32" => Some(Format::F32),
        "double" | "f64" => Some(Format::F64),
        "half" | "_Float16" | "__half" | "f16" => Some(Format::F16),
        "__bf16" | "__nv_bfloat16" => Some(Format::BF16),
        _ => None,
    }
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The code on one line, without its comments and preprocessor directives.
fn bare_code(source: &str) -> String {
    let mut pieces = source.split("/*");
    let mut code = pieces.next().unwrap_or_default().to_owned();
    code.extend(pieces.filter_map(|piece| piece.split_once("*/")).map(|(_, after_comment)| after_comment));
    let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.map(|line| line.split("//").next().unwrap_or_default()).collect::<Vec<_>>().join(" ")
}

/// Whether the text mentions an unsupported type, such as `long double`, `vec4<f32>` or `complex<double>`.
fn has_other_type(text: &str) -> bool {
    text.contains("<f") || text.contains("<double") || words(text).any(|word| OTHER_TYPES.contains(&word))
}

/// `x` for a float parameter in the result's format, `n` for an integer, and None for anything else.
fn argument_letter(parameter: &str, result: Format) -> Option<char> {
    if parameter.contains(['*', '[', '&']) {
        return None;
    }
    match words(parameter).find_map(format_named) {
        Some(format) => (format == result).then_some('x'),
        None => words(parameter).any(|word| INTEGER_TYPES.contains(&word)).then_some('n'),
    }
}

/// The name and types of the function whose body opens just after this text, if it is one on scalar floats.
fn definition(before_brace: &str) -> Option<(String, Prototype)> {
    let declaration = before_brace.rsplit([';', '}']).next()?;
    let (head, after_parameters) = declaration.rsplit_once(')')?;
    let (head, parameters) = head.rsplit_once('(')?;
    let name = words(head).next_back()?;
    let before_name = head.trim_end().trim_end_matches(name);
    let is_pointer_or_assignment = head.trim_end_matches(name).trim_end().ends_with(['*', '=']);
    if is_pointer_or_assignment || [before_name, parameters, after_parameters].into_iter().any(has_other_type) {
        return None;
    }
    // C has the result's type within a few words before the name, and WGSL has it after the parameters.
    let format = words(head).rev().skip(1).take(3).chain(words(after_parameters)).find_map(format_named)?;
    let arguments = parameters.split(',').map(|parameter| argument_letter(parameter, format)).collect::<Option<_>>()?;
    Some((name.to_owned(), Prototype { format, arguments }))
}

/// The functions on scalar floats that a source in C, C++, OpenCL, CUDA or WGSL defines, by name.
pub(super) fn defined_functions(source: &str) -> Vec<(String, Prototype)> {
    let code = bare_code(source);
    code.split_terminator('{').filter(|text| !text.trim_end().ends_with(';')).filter_map(definition).collect()
}
