//! NumPy's `.npy` files.

use super::{COMPLEX, Content, pickled};
use crate::element::{Element, word};
use crate::storage::Storage;
use crate::tensor::Tensor;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::ops::Range;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a header past 10,000 bytes.
const MAX_HEADER: usize = 1 << 16;
pub(super) const MAX_PREAMBLE: u64 = 12 + MAX_HEADER as u64;

struct Header<'a> {
    descr: &'a str,
    fortran_order: bool,
    shape: Vec<usize>,
}

/// Reads a Python dict with exactly the three keys, in any order.
fn parse_header(text: &str) -> Option<Header<'_>> {
    fn string<'a>(rest: &mut &'a str) -> Option<&'a str> {
        let quote = rest.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
        let text;
        (text, *rest) = rest[1..].split_once(quote)?;
        Some(text)
    }
    let mut rest = text.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
    let (mut descr, mut fortran_order, mut shape) = (None, None, None);
    while !rest.is_empty() {
        let key = string(&mut rest)?;
        rest = rest.trim_start().strip_prefix(':')?.trim_start();
        let is_repeated = match key {
            "descr" if rest.starts_with('[') => {
                return Some(Header { descr: "structured", fortran_order: false, shape: Vec::new() });
            }
            "descr" => descr.replace(string(&mut rest)?).is_some(),
            "fortran_order" => {
                let is_true = rest.starts_with("True");
                rest = rest.strip_prefix(if is_true { "True" } else { "False" })?;
                fortran_order.replace(is_true).is_some()
            }
            "shape" => {
                let sizes;
                (sizes, rest) = rest.strip_prefix('(')?.split_once(')')?;
                // Python 2 wrote long integers with an L.
                let sizes =
                    sizes.trim().split_terminator(',').map(|size| size.trim().trim_end_matches('L').parse().ok());
                shape.replace(sizes.collect::<Option<Vec<usize>>>()?).is_some()
            }
            _ => return None,
        };
        rest = rest.trim_start();
        rest = rest.strip_prefix(',').or(rest.is_empty().then_some(""))?.trim_start();
        (!is_repeated).then_some(())?;
    }
    Some(Header { descr: descr?, fortran_order: fortran_order?, shape: shape? })
}

/// Checks the start of a file against its whole length.
pub(super) fn check(head: &[u8], len: usize) -> Result<()> {
    describe(head, Storage::Borrowed(&[]), 0..len.max(head.len())).map(drop)
}

/// Whether the start of a file says that it holds strings.
pub(super) fn holds_strings(head: &[u8]) -> bool {
    let text = head.splitn(2, |&byte| byte == b'{').nth(1).and_then(|rest| rest.split(|&byte| byte == b'\n').next());
    let text = format!("{{{}", String::from_utf8_lossy(text.unwrap_or_default()));
    head.starts_with(MAGIC)
        && parse_header(&text).is_some_and(|own| matches!(own.descr.as_bytes(), [_, b'U' | b'S', ..]))
}

/// Reads the file that lies in `range`.
pub(super) fn read(storage: Storage<'static>, range: Range<usize>) -> Result<Content> {
    describe(&storage[range.clone()], storage.clone(), range)
}

fn describe(bytes: &[u8], storage: Storage<'static>, range: Range<usize>) -> Result<Content> {
    let truncated = || Error::input("it is truncated within its header");
    let start = match bytes
        .strip_prefix(MAGIC)
        .ok_or_else(|| Error::input("it is not a .npy file"))?
        .first()
        .ok_or_else(truncated)?
    {
        1 => 10,
        2 | 3 => 12,
        version => {
            return Err(Error::input(format!(
                "it is in version {version} of the .npy format, and only 1 to 3 are known"
            )));
        }
    };
    let length = word(bytes.get(8..start).ok_or_else(truncated)?) as usize;
    if length > MAX_HEADER {
        return Err(Error::input(format!("its header claims {length} bytes, and the limit is {MAX_HEADER}")));
    }
    let text = String::from_utf8_lossy(bytes.get(start..start + length).ok_or_else(truncated)?);
    let Header { descr, fortran_order, mut shape } =
        parse_header(&text).ok_or_else(|| Error::input("its header is damaged; save it again with numpy.save"))?;
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    let integer = |signed: bool| Element::Int { bytes: usize::from(code.as_bytes()[1] - b'0'), signed };
    let element = match code {
        // ml_dtypes writes e5m2 so, and its other formats as plain bytes.
        "f1" => Element::Float(Format::E5M2),
        "f2" => Element::Float(Format::F16),
        "f4" | "c8" => Element::Float(Format::F32),
        "f8" | "c16" => Element::Float(Format::F64),
        "i1" | "i2" | "i4" | "i8" => integer(true),
        "u1" | "u2" | "u4" | "u8" | "b1" | "V1" | "V2" => integer(false),
        "O" | "O4" | "O8" => return Err(Error::input(format!("it holds Python objects, so {}", pickled()))),
        _ => {
            return Err(Error::input(format!(
                "its dtype, {descr:?}, is not a float of up to 64 bits or an integer; convert it with astype"
            )));
        }
    };
    let (is_complex, dimensions) = (code.starts_with('c'), shape.len());
    if fortran_order {
        shape.reverse();
    }
    shape.extend(is_complex.then_some(2));
    let (data, parts) = (range.start + start + length..range.end, dimensions..shape.len());
    let mut tensor = Tensor::new(storage, data, element, shape)?;
    tensor.big_endian = descr.starts_with('>');
    if fortran_order {
        tensor = tensor.permuted((0..dimensions).rev().chain(parts));
    }
    Ok(if code.starts_with('V') {
        Content::Untyped(tensor)
    } else {
        Content::Typed(tensor, is_complex.then_some(COMPLEX))
    })
}
