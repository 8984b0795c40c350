//! NumPy's `.npy` files: a magic string, a version, the header's length, the header as a Python dict, and the data.

use super::unsupported;
use crate::files::content::{Content, Opened};
use lastbit_array::{Array, ByteOrder, Bytes, Element, check_data_size, little_endian_bits};
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;
use std::ops::Range;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a header of over 10,000 bytes.
const MAX_HEADER: usize = 1 << 16;
/// The most bytes that come before the data.
pub(super) const MAX_DATA_OFFSET: u64 = 12 + MAX_HEADER as u64;

pub(super) fn has_signature(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

/// The error for a file that is named as NumPy's are, but does not start as they do.
pub(super) fn wrong_signature(head: &[u8]) -> Error {
    if unsupported::may_be_pickle(head) {
        return unsupported::pickle();
    }
    Error::input("it does not start as NumPy's files do: it is truncated, or of another kind")
}

pub(super) fn read(bytes: Bytes<'static>, _label: &str) -> Result<Opened> {
    read_range(bytes.clone(), 0..bytes.len()).map(Opened::One)
}

/// Reads the `.npy` file that fills this range of `bytes`.
pub(super) fn read_range(bytes: Bytes<'static>, range: Range<usize>) -> Result<Content> {
    let (header, data_offset) = Header::read(&bytes[range.clone()])?;
    let data = range.start + data_offset..range.end;
    let byte_order = if header.descr.starts_with('>') { ByteOrder::Big } else { ByteOrder::Little };
    let mut array = Array::within(bytes, data, header.element()?, &header.stored_shape())?.with_byte_order(byte_order);
    if header.fortran_order {
        // The dimension of a complex number's two parts stays last.
        let rank = header.shape.len();
        array = array.permuted((0..rank).rev().chain(header.is_complex().then_some(rank)));
    }
    Ok(if header.is_complex() {
        Content::Complex(array)
    } else if header.type_code().starts_with('V') {
        Content::Untyped(array)
    } else {
        Content::Typed(array)
    })
}

/// Checks the header in `head`, the start of a file, against the size of the whole file.
pub(super) fn check_size(head: &[u8], size: usize) -> Result<()> {
    let (header, data_offset) = Header::read(head)?;
    check_data_size(header.element()?, &header.stored_shape(), size.max(head.len()) - data_offset)
}

/// Whether the start of a file says that it holds strings.
pub(super) fn holds_strings(head: &[u8]) -> bool {
    Header::read(head).is_ok_and(|(header, _)| header.type_code().starts_with(['U', 'S']))
}

struct Header {
    /// The dtype, such as `<f4`: a byte order, a kind and a size.
    descr: String,
    fortran_order: bool,
    shape: Vec<usize>,
}

/// Takes a Python string, in either kind of quotes, off the front of `rest`.
fn take_string<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let quote = rest.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
    let (text, after) = rest[1..].split_once(quote)?;
    *rest = after;
    Some(text)
}

impl Header {
    /// The header at the start of a file, and the offset of the data that follows it.
    fn read(bytes: &[u8]) -> Result<(Header, usize)> {
        let truncated = || Error::input("it is truncated within its header");
        let after_magic = bytes.strip_prefix(MAGIC).ok_or_else(|| Error::input("it is not a .npy file"))?;
        // The length takes two bytes in version 1, and four in the later ones.
        let start = match after_magic.first().ok_or_else(truncated)? {
            1 => 10,
            2 | 3 => 12,
            version => {
                let cause = format!("it is in version {version} of the .npy format, and only 1 to 3 are known");
                return Err(Error::input(cause));
            }
        };
        let length = little_endian_bits(bytes.get(8..start).ok_or_else(truncated)?) as usize;
        if length > MAX_HEADER {
            return Err(Error::input(format!("its header claims {length} bytes, and the limit is {MAX_HEADER}")));
        }
        let text = String::from_utf8_lossy(bytes.get(start..start + length).ok_or_else(truncated)?);
        let header = Header::parse(&text);
        Ok((
            header.ok_or_else(|| Error::input("its header is damaged; save it again with numpy.save"))?,
            start + length,
        ))
    }

    /// Parses a Python dict with exactly the three keys, in any order.
    fn parse(text: &str) -> Option<Header> {
        let mut rest = text.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
        let mut descr = None;
        let mut fortran_order = None;
        let mut shape = None;
        while !rest.is_empty() {
            let key = take_string(&mut rest)?;
            rest = rest.trim_start().strip_prefix(':')?.trim_start();
            let is_repeated = match key {
                // A list of fields. It is refused later for its dtype, so the rest need not be parsed.
                "descr" if rest.starts_with('[') => {
                    return Some(Header { descr: "structured".into(), fortran_order: false, shape: Vec::new() });
                }
                "descr" => descr.replace(take_string(&mut rest)?).is_some(),
                "fortran_order" => {
                    let is_true = rest.starts_with("True");
                    rest = rest.strip_prefix(if is_true { "True" } else { "False" })?;
                    fortran_order.replace(is_true).is_some()
                }
                "shape" => {
                    let (sizes, after) = rest.strip_prefix('(')?.split_once(')')?;
                    rest = after;
                    // Python 2 wrote long integers with an L.
                    let sizes =
                        sizes.trim().split_terminator(',').map(|size| size.trim().trim_end_matches('L').parse().ok());
                    shape.replace(sizes.collect::<Option<Vec<usize>>>()?).is_some()
                }
                _ => return None,
            };
            if is_repeated {
                return None;
            }
            rest = rest.trim_start();
            if !rest.is_empty() {
                rest = rest.strip_prefix(',')?.trim_start();
            }
        }
        Some(Header { descr: descr?.into(), fortran_order: fortran_order?, shape: shape? })
    }

    /// The dtype without its byte order.
    fn type_code(&self) -> &str {
        self.descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(&self.descr)
    }

    fn is_complex(&self) -> bool {
        self.type_code().starts_with('c')
    }

    /// The type of each element, or of each part of a complex one.
    fn element(&self) -> Result<Element> {
        let code = self.type_code();
        let integer = |signed: bool| Element::Int { bytes: usize::from(code.as_bytes()[1] - b'0'), signed };
        match code {
            // ml_dtypes saves e5m2 so. It saves its other formats as opaque bytes, `V1` and `V2`.
            "f1" => Ok(Format::E5M2.into()),
            "f2" => Ok(Format::F16.into()),
            "f4" | "c8" => Ok(Format::F32.into()),
            "f8" | "c16" => Ok(Format::F64.into()),
            "i1" | "i2" | "i4" | "i8" => Ok(integer(true)),
            "u1" | "u2" | "u4" | "u8" | "b1" | "V1" | "V2" => Ok(integer(false)),
            "O" | "O4" | "O8" => {
                Err(unsupported::pickle().reworded(|cause| message!("it holds Python objects, so {}", cause)))
            }
            _ => Err(Error::input(format!(
                "its dtype, {:?}, is not a float of up to 64 bits or an integer; convert it with astype",
                self.descr
            ))),
        }
    }

    /// The shape of the data, when that is read in row-major order.
    fn stored_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if self.fortran_order {
            shape.reverse();
        }
        shape.extend(self.is_complex().then_some(2));
        shape
    }
}
