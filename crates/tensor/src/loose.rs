//! Giving text and raw bytes their format and shape, from the options or from the other side.

use crate::element::Element;
use crate::pair::{Options, Side};
use crate::read::text::{self, Reading};
use crate::read::{self, Content, Entry, Source};
use crate::tensor::{Tensor, count};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::path::Path;
use std::sync::Arc;

/// The one tensor in a file. `format` is that of text and of bits that do not record theirs.
pub fn read_one(path: &Path, format: Format) -> Result<Tensor<'static>> {
    let (place, options) = (read::label(path), Options { format: Some(format), ..Options::default() });
    match read::open(path, false)? {
        Source::One(content) => {
            let side = Loose { content, place: &place, keeps_integers: false, order: None }.settle(&options, None)?;
            side.empty_rows().map_or(Ok(side.tensor), |rows| Err(Error::input(format!("{place}: it has {rows}"))))
        }
        Source::Many(..) => {
            Err(Error::input(format!("{place}: it is an archive or a folder; save the tensor alone, as .npy")))
        }
    }
}

/// A tensor whose format or shape may still be open.
pub(crate) struct Loose<'a> {
    pub content: Content,
    place: &'a str,
    /// Among many tensors `--format` may be meant for another, so integers stay integers.
    keeps_integers: bool,
    /// The order in which to read a table's named columns.
    order: Option<Vec<usize>>,
}

impl Loose<'_> {
    pub fn read(entry: &Entry, keeps_integers: bool) -> Result<Loose<'_>> {
        Ok(Loose {
            content: (entry.read)().map_err(|cause| cause.about(&entry.place))?,
            place: &entry.place,
            keeps_integers,
            order: None,
        })
    }

    pub fn adopt_shape(&self, side: &mut Side, other: &Tensor) {
        let is_flat_list = matches!(self.content, Content::Text(_) | Content::Raw(_)) && side.tensor.shape().len() == 1;
        if let Some(reshaped) = side.tensor.reshaped(other.shape()).filter(|_| is_flat_list) {
            side.tensor = reshaped;
        }
    }

    /// Reads `side` again if its table has the other's headers in another order.
    pub fn match_columns(&mut self, side: &mut Side<'static>, options: &Options, other: &Side) -> Result<()> {
        self.order =
            side.uncompared.as_ref().zip(other.uncompared.as_ref()).and_then(|(own, other)| own.column_order(other));
        if self.order.is_some() {
            *side = self.settle(options, Some(&side.tensor))?;
            side.notes
                .push(format!("The columns of {} are matched by name, in the order of {}.", self.place, other.place));
        }
        Ok(())
    }

    pub fn settle(&self, options: &Options, other: Option<&Tensor>) -> Result<Side<'static>> {
        let settled = self.typed(options, other).and_then(|mut side| {
            if let Some(shape) = options.shape.as_ref().filter(|shape| *shape != side.tensor.shape()) {
                let is_free = side.tensor.shape().len() == 1 || matches!(self.content, Content::Text(_));
                let own = format!(
                    "it holds {} elements in the shape {:?}, which --shape {shape:?} does not fit{}",
                    side.tensor.len(),
                    side.tensor.shape(),
                    side.empty_rows().map(|rows| format!("; it has {rows}")).unwrap_or_default()
                );
                side.tensor = side.tensor.reshaped(shape).filter(|_| is_free).ok_or(Error::input(own))?;
            }
            Ok(side)
        });
        settled.map_err(|cause| cause.about(self.place))
    }

    fn typed(&self, options: &Options, other: Option<&Tensor>) -> Result<Side<'static>> {
        let side = |tensor: Tensor<'static>, notes: Vec<String>| Side { notes, ..Side::of(tensor, self.place) };
        let as_format = |tensor: &Tensor<'static>, format: Format| {
            let mut tensor = tensor.clone();
            tensor.element = Element::Float(format);
            side(tensor, vec![format!("The bits in {} are read as {format}.", self.place)])
        };
        let given = |tensor: &Tensor| options.format.filter(|format| format.bytes() == tensor.element.bytes());
        let due = options.shape.as_deref().and_then(count).or(other.map(Tensor::len));
        let raw = |bytes: &crate::storage::Storage<'static>, format: Format| {
            let shape = options.shape.clone().unwrap_or(vec![bytes.len().div_ceil(format.bytes())]);
            Tensor::new(bytes.clone(), 0..bytes.len(), Element::Float(format), shape)
                .map(|tensor| side(tensor, Vec::new()))
        };
        match &self.content {
            // Small formats are often saved as the integers that hold their bits.
            Content::Typed(tensor, note) => Ok(
                match given(tensor)
                    .filter(|format| !self.keeps_integers && format.bytes() <= 2 && tensor.element.format().is_none())
                {
                    Some(format) => as_format(tensor, format),
                    None => side(tensor.clone(), note.iter().map(|&note| note.into()).collect()),
                },
            ),
            Content::Untyped(tensor) => {
                let format = given(tensor).or((tensor.element.bytes() == 2).then_some(Format::BF16));
                Ok(as_format(
                    tensor,
                    format.ok_or_else(|| {
                        Error::input(
                            "a .npy file does not record which 8-bit format it holds; add --format, such as e4m3",
                        )
                    })?,
                ))
            }
            Content::Raw(bytes) => raw(bytes, options.format.ok_or_else(|| Error::input("raw binary needs --format"))?),
            Content::Text(bytes) => {
                let element = options
                    .format
                    .map(Element::Float)
                    .or(other.map(Tensor::element))
                    .unwrap_or(Element::Float(Format::F64));
                // Raw bytes can happen to look like text. Their exact size tells.
                let raw_format = options.format.filter(|format| {
                    options.shape.is_some() && due.and_then(|due| due.checked_mul(format.bytes())) == Some(bytes.len())
                });
                let reading = Reading { element, count: due, order: self.order.as_deref(), keeps_empties: false };
                match (text::parse(bytes, reading), raw_format) {
                    (parsed, Some(format))
                        if !parsed.as_ref().is_ok_and(|parsed| Some(parsed.tensor.len()) == due)
                            && (!bytes.is_ascii() || !bytes.contains(&b'\n')) =>
                    {
                        raw(bytes, format)
                    }
                    (parsed, _) => {
                        let text::Parsed { tensor, digits, notes, uncompared, integers } = parsed?;
                        let notes = notes.into_iter().map(|note| format!("{}: {note}", self.place)).collect();
                        Ok(Side { digits, uncompared: Some(Arc::new(uncompared)), integers, ..side(tensor, notes) })
                    }
                }
            }
        }
    }
}
