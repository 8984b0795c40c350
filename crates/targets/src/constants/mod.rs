//! The numbers in a target's own source and machine code. Bugs cluster at thresholds and table boundaries, so a
//! search tries these numbers as inputs.
//!
//! A number that is wrongly taken for a constant costs only the time to try it.

mod constant;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod x86;

pub(crate) use constant::Constant;

use lastbit_float::{Format, parse_hex_float};
use std::path::{Path, PathBuf};

/// The most source that is read for one target.
const MAX_FILES: usize = 64;
const MAX_MEBIBYTES: u64 = 16;

/// The magnitudes that `constants` may stand for in a function of `format`, in their order.
pub(crate) fn values(constants: impl IntoIterator<Item = Constant>, format: Format) -> Vec<f64> {
    constants.into_iter().flat_map(|constant| constant.values(format)).collect()
}

/// The numbers in a formula or a rule.
pub fn in_formula(text: &str) -> Vec<f64> {
    values(in_text(text), Format::F64)
}

/// Parses a literal of C, OpenCL, CUDA or WGSL, whatever its suffix.
fn literal(word: &str) -> Option<Constant> {
    let word = word.to_lowercase().replace(['\'', '_'], "");
    let is_hex = word.starts_with("0x");
    if is_hex && !word.contains('p') {
        return u64::from_str_radix(word[2..].trim_end_matches(['u', 'l', 'i']), 16).ok().map(Constant::Integer);
    }
    // Take the longest prefix that parses as a number, which drops a suffix such as `f`, `ul` or `bf16`.
    (1..=word.len()).rev().take(6).find_map(|end| match &word[..end] {
        digits if is_hex => {
            let bits = Format::F64.round(parse_hex_float(digits)?.1?, Default::default());
            Some(Constant::Float(f64::from_bits(bits)))
        }
        digits => digits.parse().map(Constant::Integer).or(digits.parse().map(Constant::Float)).ok(),
    })
}

/// The literals in source text.
pub(crate) fn in_text(text: &str) -> Vec<Constant> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut at = 0;
    // Each turn takes one word, so that the digits in a name such as `x2` are not read as a number.
    while at < bytes.len() {
        let is_number = matches!(bytes[at..], [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]);
        let continues = |at: usize| match bytes[at] {
            b'+' | b'-' => is_number && b"eEpP".contains(&bytes[at - 1]),
            b'.' | b'\'' => is_number,
            other => other.is_ascii_alphanumeric() || other == b'_',
        };
        let end = (at..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len());
        found.extend(is_number.then(|| literal(&text[at..end])).flatten());
        at = end.max(at + 1);
    }
    found
}

/// The literals in a source file, and in the headers that it includes by a quoted path from its own folder.
pub(crate) fn in_file(path: &Path) -> Vec<Constant> {
    let mut files = vec![PathBuf::from(path)];
    let mut found = Vec::new();
    for index in 0..MAX_FILES {
        let Some(file) = files.get(index).cloned() else { break };
        let text = lastbit_system::read_text(&file, MAX_MEBIBYTES << 20).unwrap_or_default();
        let included = text.lines().filter_map(|line| {
            let name = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.split('"').nth(1)?;
            file.with_file_name(name).canonicalize().ok().filter(|path| path.is_file())
        });
        for path in included {
            if !files.contains(&path) {
                files.push(path);
            }
        }
        found.extend(in_text(&text));
    }
    found
}

/// The constants in the machine code of the function at `address` and its callees. Only x86-64 on Linux is read.
pub(crate) fn in_code(_address: usize) -> Vec<Constant> {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    return x86::constants(_address as u64);
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_literals_as_programmers_write_them() {
        let text = "é x2 = a[3]+.625f*1e-3L - 0x1.8p+1f; if (u > 0x42b17218u) y = 1'000ul + 2.5bf16 + 7.h; 9";
        let expected =
            [3.0, 0.625, 1e-3, 3.0, f64::from(f32::from_bits(0x42b1_7218)), 1118925336.0, 1e3, 2.5, 7.0, 9.0];
        assert_eq!(values(in_text(text), Format::F32), expected);
        assert_eq!(values(in_text("hx < 0x3fe40000"), Format::F64)[0], 0.625);
    }
}
