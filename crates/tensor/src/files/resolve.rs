//! Giving text and raw bytes the format and the shape that their files do not record, from the options or from the
//! other side.

use super::content::{Content, Entry, Opened};
use super::options::Options;
use super::text::{self, Hints, Uncompared};
use super::{paths, read};
use crate::side::{BothSides, Side, TextFacts};
use lastbit_array::{Array, ByteOrder, Bytes, Element, element_count};
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;
use std::path::Path;

const COMPLEX_NOTE: &str = "Complex numbers are compared part by part, in a last dimension of 2.";

/// The one tensor in a file. `format` is that of text, and of bits whose file does not record their format.
pub fn read_one(path: &Path, format: Format) -> Result<Array<'static>> {
    let label = paths::label(path);
    let Opened::One(content) = read::open(path, false)? else {
        return Err(Error::input("it is an archive or a folder; save the tensor alone, as .npy").about(label));
    };
    let unresolved = Unresolved { content, label: &label, keeps_integers: false };
    let Resolved { side, .. } = unresolved.resolve(&Options { format: Some(format), ..Options::default() }, None)?;
    match side.text.empty_rows {
        // With no other side to count them against, such rows might be NaNs or only gaps.
        Some(rows) => Err(Error::input(format!("it has {rows}")).about(label)),
        None => Ok(side.array),
    }
}

/// Reads two tensors, letting each supply the format or shape that the other's file lacks. `is_among_many` says that
/// they are members of archives or folders.
pub(super) fn pair(entries: BothSides<&Entry>, options: &Options, is_among_many: bool) -> Result<BothSides<Resolved>> {
    let unresolved = BothSides {
        actual: Unresolved::read(entries.actual, is_among_many)?,
        expected: Unresolved::read(entries.expected, is_among_many)?,
    };
    let BothSides { mut actual, mut expected } = resolve_both(&unresolved, options)?;
    unresolved.actual.align(&mut actual, &expected, options)?;
    unresolved.expected.adopt_shape(&mut expected, &actual.side.array);
    // Shapes that differ are refused by the comparison, with a message that says more.
    if actual.side.array.shape() == expected.side.array.shape() {
        actual.check_uncompared(&expected)?;
    }
    if let Some(format) = options.format.filter(|_| !is_among_many)
        && [&actual, &expected].iter().all(|resolved| resolved.side.array.element() != Element::Float(format))
    {
        return Err(Error::usage(message!(
            "{} records its format, {}, so <format {}> has nothing to apply to; drop it",
            actual.side.label,
            actual.side.array.element().name(),
            format
        )));
    }
    Ok(BothSides { actual, expected })
}

/// Resolves first the side whose file says more about it, and then the other with its help.
fn resolve_both(sides: &BothSides<Unresolved>, options: &Options) -> Result<BothSides<Resolved>> {
    let actual_first = || -> Result<_> {
        let actual = sides.actual.resolve(options, None)?;
        Ok(BothSides { expected: sides.expected.resolve(options, Some(&actual.side.array))?, actual })
    };
    let expected_first = || -> Result<_> {
        let expected = sides.expected.resolve(options, None)?;
        Ok(BothSides { actual: sides.actual.resolve(options, Some(&expected.side.array))?, expected })
    };
    match (&sides.actual.content, &sides.expected.content) {
        // Either text may be the one that settles how many numbers the other holds.
        (Content::Text(_), Content::Text(_)) => {
            let counts_agree =
                |both: &BothSides<Resolved>| both.actual.side.array.len() == both.expected.side.array.len();
            match actual_first() {
                Ok(both) if counts_agree(&both) => Ok(both),
                Ok(both) => Ok(expected_first().ok().filter(counts_agree).unwrap_or(both)),
                Err(error) => expected_first().map_err(|_| error),
            }
        }
        (Content::Text(_), _) | (Content::Raw(_), Content::Typed(_) | Content::Complex(_) | Content::Untyped(_)) => {
            expected_first()
        }
        _ => actual_first(),
    }
}

/// Reads the more precise result that goes with `expected`.
pub(super) fn truth(entry: &Entry, options: &Options, expected: &Resolved) -> Result<Side<'static>> {
    let unresolved = Unresolved::read(entry, true)?;
    // The truth should be more precise than either side, so it is read as f64. The exceptions are untyped bits, and raw
    // bytes that are not 8 for each element.
    let format = match &unresolved.content {
        Content::Raw(bytes) if bytes.len() != 8 * expected.side.array.len() => options.format,
        Content::Untyped(_) => options.format,
        _ => Some(Format::F64),
    };
    let options = Options { format, ..options.clone() };
    let mut truth = unresolved.resolve(&options, Some(&expected.side.array))?;
    unresolved.align(&mut truth, expected, &options)?;
    Ok(truth.side)
}

/// A tensor with its format and its shape.
pub(super) struct Resolved {
    pub side: Side<'static>,
    /// If it was read from text, all that the text holds beside its numbers.
    uncompared: Option<Uncompared>,
}

impl Resolved {
    /// Refuses two tensors whose files differ in something that the comparison will not see.
    fn check_uncompared(&self, other: &Resolved) -> Result<()> {
        let label = &self.side.label;
        let other_label = &other.side.label;
        let shape = self.side.array.shape();
        match (&self.uncompared, &other.uncompared) {
            (Some(first), Some(second)) => first.check_against_text(second, label, other_label, shape),
            (Some(text), None) => text.check_against_binary(label, other_label, shape),
            (None, Some(text)) => text.check_against_binary(other_label, label, shape),
            (None, None) => Ok(()),
        }
    }
}

/// A tensor whose format or shape may not be known yet.
struct Unresolved<'a> {
    content: Content,
    label: &'a str,
    /// Whether to keep 8- and 16-bit integers as integers, and not read their bits in the options' format. It is set
    /// among many tensors, where that format may be meant for a different tensor.
    keeps_integers: bool,
}

impl Unresolved<'_> {
    fn read(entry: &Entry, keeps_integers: bool) -> Result<Unresolved<'_>> {
        let content = (entry.read)().map_err(|cause| cause.about(&entry.label))?;
        Ok(Unresolved { content, label: &entry.label, keeps_integers })
    }

    /// `other` is the tensor that this one will be compared with, if that is resolved already.
    fn resolve(&self, options: &Options, other: Option<&Array>) -> Result<Resolved> {
        self.resolve_with_column_order(options, other, None)
    }

    fn resolve_with_column_order(
        &self,
        options: &Options,
        other: Option<&Array>,
        column_order: Option<&[usize]>,
    ) -> Result<Resolved> {
        let resolved = match &self.content {
            Content::Text(bytes) => self.parse_text(bytes, options, other, column_order),
            Content::Typed(array) => Ok(self.typed(array, options)),
            Content::Complex(array) => Ok(self.binary(array.clone(), Some(COMPLEX_NOTE.into()))),
            Content::Untyped(array) => self.untyped(array, options),
            Content::Raw(bytes) => self.raw(bytes, options),
        };
        resolved.and_then(|resolved| self.apply_shape(resolved, options)).map_err(|cause| cause.about(self.label))
    }

    /// Makes `resolved` line up with `other`. A table with the same column names in another order is read again in
    /// `other`'s order, and a flat list takes `other`'s shape.
    fn align(&self, resolved: &mut Resolved, other: &Resolved, options: &Options) -> Result<()> {
        let texts = resolved.uncompared.as_ref().zip(other.uncompared.as_ref());
        if let Some(order) = texts.and_then(|(text, other_text)| text.column_order(other_text)) {
            *resolved = self.resolve_with_column_order(options, Some(&resolved.side.array), Some(&order))?;
            let note =
                format!("The columns of {} are matched by name, in the order of {}.", self.label, other.side.label);
            resolved.side.notes.push(note);
        }
        self.adopt_shape(resolved, &other.side.array);
        Ok(())
    }

    /// A flat list of numbers or of raw bytes takes the other side's shape, if that has as many elements.
    fn adopt_shape(&self, resolved: &mut Resolved, other: &Array) {
        let array = &mut resolved.side.array;
        let is_flat_list = matches!(self.content, Content::Text(_) | Content::Raw(_)) && array.shape().len() == 1;
        if is_flat_list && let Some(reshaped) = array.clone().reshaped(other.shape()) {
            *array = reshaped;
        }
    }

    /// Gives text and flat arrays the shape in the options. Any other array must have that shape already.
    fn apply_shape(&self, mut resolved: Resolved, options: &Options) -> Result<Resolved> {
        let Side { array, text, .. } = &mut resolved.side;
        if let Some(shape) = options.shape.as_deref().filter(|&shape| shape != array.shape()) {
            let may_reshape = array.shape().len() == 1 || matches!(self.content, Content::Text(_));
            *array = array.clone().reshaped(shape).filter(|_| may_reshape).ok_or_else(|| {
                Error::input(message!(
                    "it holds {} elements in the shape {}, which <shape> {} does not fit{}",
                    array.len(),
                    format!("{:?}", array.shape()),
                    format!("{shape:?}"),
                    text.empty_rows.as_ref().map(|rows| format!("; it has {rows}")).unwrap_or_default()
                ))
            })?;
        }
        Ok(resolved)
    }

    fn binary(&self, array: Array<'static>, note: Option<String>) -> Resolved {
        Resolved { side: Side { notes: note.into_iter().collect(), ..Side::of(array, self.label) }, uncompared: None }
    }

    /// The array's bits, read as `format`. `None` if that has another size.
    fn reinterpreted(&self, array: &Array<'static>, format: Format) -> Option<Resolved> {
        let note = format!("The bits in {} are read as {format}.", self.label);
        Some(self.binary(array.clone().reinterpreted(format.into())?, Some(note)))
    }

    fn typed(&self, array: &Array<'static>, options: &Options) -> Resolved {
        // Small formats are often saved as the integers that hold their bits.
        let may_hold_bits = !self.keeps_integers && array.element().format().is_none() && array.element().bytes() <= 2;
        let as_floats = options.format.filter(|_| may_hold_bits).and_then(|format| self.reinterpreted(array, format));
        as_floats.unwrap_or_else(|| self.binary(array.clone(), None))
    }

    /// Reads untyped bits in the options' format if its size fits, or else as bf16. That is the only 16-bit format that
    /// NumPy saves with no type, but there are many of 8 bits, so those need the option.
    fn untyped(&self, array: &Array<'static>, options: &Options) -> Result<Resolved> {
        let mut candidates = options.format.into_iter().chain([Format::BF16]);
        candidates.find_map(|format| self.reinterpreted(array, format)).ok_or_else(|| {
            Error::usage(message!(
                "a .npy file does not record which 8-bit format it holds; add <format>, such as e4m3"
            ))
        })
    }

    fn raw(&self, bytes: &Bytes<'static>, options: &Options) -> Result<Resolved> {
        let format = options.format.ok_or_else(|| Error::usage(message!("raw binary needs <format>")))?;
        let flat = [bytes.len().div_ceil(format.bytes())];
        let array = Array::new(bytes.clone(), format.into(), options.shape.as_deref().unwrap_or(&flat))?;
        Ok(self.binary(array.with_byte_order(ByteOrder::Little), None))
    }

    fn parse_text(
        &self,
        bytes: &Bytes<'static>,
        options: &Options,
        other: Option<&Array>,
        column_order: Option<&[usize]>,
    ) -> Result<Resolved> {
        let element = options.format.map(Element::Float).or(other.map(Array::element)).unwrap_or(Format::F64.into());
        let count = options.shape.as_deref().and_then(element_count).or(other.map(Array::len));
        let parsed = text::parse(bytes, Hints { element, count, column_order, reads_blanks_as_nan: false });

        // Raw bytes can happen to look like text. They are taken as raw if their size is exactly what the options
        // call for, they do not parse to that many numbers, and they are not lines of ASCII.
        let raw_size = options.format.zip(count).and_then(|(format, count)| count.checked_mul(format.bytes()));
        if options.shape.is_some()
            && raw_size == Some(bytes.len())
            && !parsed.as_ref().is_ok_and(|parsed| Some(parsed.array.len()) == count)
            && !(bytes.is_ascii() && bytes.contains(&b'\n'))
        {
            return self.raw(bytes, options);
        }

        let text::Parsed { array, digits, large_integers, uncompared } = parsed?;
        let advice = "delete any that only leave a gap, and write nan in the others";
        let empty_rows = uncompared.describe_empty_rows().map(|rows| format!("{rows}; {advice}"));
        let side = Side {
            notes: uncompared.notes().into_iter().map(|note| format!("{}: {note}", self.label)).collect(),
            text: TextFacts { digits, large_integers, named_columns: uncompared.named_columns(), empty_rows },
            ..Side::of(array, self.label)
        };
        Ok(Resolved { side, uncompared: Some(uncompared) })
    }
}
