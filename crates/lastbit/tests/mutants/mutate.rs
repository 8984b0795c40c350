//! The slips that a mutant makes, each at one place in sound C.

use std::ops::Range;

/// Text, and what a slip may turn it into. The subjects put spaces around their operators.
const SLIPS: &[(&str, &[&str])] = &[
    (" < ", &[" <= ", " > "]),
    (" <= ", &[" < "]),
    (" > ", &[" >= ", " < "]),
    (" >= ", &[" > "]),
    (" == ", &[" != "]),
    (" != ", &[" == "]),
    (" + ", &[" - "]),
    (" - ", &[" + "]),
    (" * ", &[" + "]),
    (" / ", &[" * "]),
    (" += ", &[" = ", " -= "]),
    (" -= ", &[" += "]),
    (" && ", &[" || "]),
    (" || ", &[" && "]),
    (" & ", &[" | "]),
    (" | ", &[" & "]),
    (" << ", &[" >> "]),
    (" >> ", &[" << "]),
    ("if (", &["NEVER(", "ALWAYS("]),
    ("(int32_t)", &["(int16_t)"]),
    ("(int64_t)", &["(int32_t)"]),
    ("(double)", &["(float)"]),
    (
        "VALUE(",
        &[
            "AS_F32(",
            "AS_F16(",
            "AS_BF16(",
            "AS_TF32(",
            "CLAMP_LOW(",
            "CLAMP_HIGH(",
            "CLAMP_FINITE(",
            "SKIP_SMALL(",
            "FLUSH(",
            "NAN_TO_ZERO(",
        ],
    ),
];

pub struct Mutant {
    pub source: String,
    /// The line that was changed, as it now stands.
    pub change: String,
}

/// Where each number in a line is. The `p-` of a hex float's exponent does not end it.
fn literals(line: &str) -> impl Iterator<Item = Range<usize>> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let starts =
        line.match_indices(|c: char| c.is_ascii_digit()).filter(move |(at, _)| !line[..*at].ends_with(is_word));
    starts.filter(|(at, _)| !line[..*at].ends_with("p-")).map(move |(at, _)| {
        let ends = |&(end, c): &(usize, char)| !is_word(c) && !line[at..=at + end].ends_with("p-");
        at..at + line[at..].char_indices().find(ends).unwrap().0
    })
}

/// Each way to change the line by one slip.
fn slips(line: &str) -> Vec<String> {
    let with = |start: usize, end: usize, text: &str| format!("{}{text}{}", &line[..start], &line[end..]);
    let mut all = Vec::new();
    for (old, replacements) in SLIPS {
        for (at, _) in line.match_indices(old) {
            all.extend(replacements.iter().map(|new| with(at, at + old.len(), new)));
        }
    }
    for Range { start, end } in literals(line) {
        let literal = &line[start..end];
        let changes = if literal.contains(['.', 'p']) { ["* 2", "/ 2"] } else { ["+ 1", "- 1"] };
        all.extend(changes.map(|change| with(start, end, &format!("({literal} {change})"))));
    }
    // A dropped statement.
    all.extend((line.ends_with(';') && line.starts_with("        ")).then(|| ";".into()));
    all
}

/// Every source that differs from this one by one slip. Some may not compile.
pub fn mutants(source: &str) -> Vec<Mutant> {
    let lines: Vec<&str> = source.lines().collect();
    let of_line = |(number, line): (usize, &&str)| {
        let lines = &lines;
        slips(line).into_iter().map(move |changed| Mutant {
            source: [&lines[..number], &[changed.as_str()], &lines[number + 1..]].concat().join("\n"),
            change: format!("line {}: {}", number + 1, changed.trim()),
        })
    };
    lines.iter().enumerate().flat_map(of_line).collect()
}
