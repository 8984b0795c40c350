//! Numbers as programs print them and people save them.

mod nested;
mod number;
mod table;

use crate::element::Element;
use crate::storage::{MAX_SPOOLED, Spool, Storage, cannot_spool, too_large};
use crate::tensor::Tensor;
use encoding_rs_io::DecodeReaderBytesBuilder;
use lastbit_float::Format;
use number::Number;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

/// What a text held.
pub(crate) struct Parsed {
    /// A flat list has one dimension.
    pub tensor: Tensor<'static>,
    /// The most significant digits in any decimal, unless there were hex floats.
    pub digits: Option<usize>,
    pub notes: Vec<String>,
    /// See [`crate::Side`].
    pub skipped: [Option<u64>; 2],
}

/// Takes the numbers that a parser finds.
struct Sink {
    element: Element,
    spool: Spool,
    count: usize,
    digits: usize,
    /// Whether some number is no value of the integer type that was asked for.
    misfit: bool,
    notes: Vec<String>,
    skipped: [Option<DefaultHasher>; 2],
}

impl Sink {
    /// Passes over words above the numbers. A whole number there may count runs, but a fraction may be a result.
    fn skip_title(&mut self, title: &str) -> bool {
        let words = title.split(|c: char| c.is_whitespace() || ",;:=|\"()[]{}".contains(c));
        let fractions = words.filter(|word| word.contains(['.', 'e', 'E']) && Number::read(word, '.').is_some());
        fractions.map(|word| word.hash(self.skipped[0].get_or_insert_default())).count() > 0
    }

    fn skip_label(&mut self, label: &str) {
        label.hash(self.skipped[1].get_or_insert_default());
    }

    fn push(&mut self, number: Number) -> Result<(), String> {
        let bits = match (number.bits(self.element), self.element) {
            (Some(bits), _) => bits,
            (None, Element::Float(format)) => {
                return Err(format!("{format} cannot hold {}; choose a wider --format", number.text));
            }
            (None, Element::Int { .. }) => {
                self.misfit = true;
                0
            }
        };
        self.count += 1;
        self.digits = self.digits.max(number.digits());
        self.spool.0.write_all(&bits.to_le_bytes()[..self.element.bytes()]).map_err(cannot_spool)
    }
}

/// Some of the user's text, short and harmless enough for a message.
fn quoted(text: &str) -> String {
    let shown: String = text.trim().chars().take(40).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if text.trim().chars().nth(40).is_some() { "…" } else { "" })
}

fn not_a_number(token: &str) -> String {
    match token.trim() {
        "..." | "…" | "⋮" => {
            "the array was printed with `...`, so most of it is missing; save it with numpy.save, or print \
                              it whole after set_printoptions(threshold=sys.maxsize)"
                .into()
        }
        "" => "a value is missing; write nan if that is what it is".into(),
        _ => format!("{} is not a number", quoted(token)),
    }
}

/// Each line with its number, whichever way lines end.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')))
}

/// `count` is how many numbers are due, if that is known. It settles whether `1,5` is one number or two.
pub(crate) fn parse(bytes: &[u8], element: Element, count: Option<usize>) -> Result<Parsed, String> {
    if bytes.len() as u64 > MAX_SPOOLED {
        return Err(too_large());
    }
    let decoder = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(bytes);
    let decoded = Storage::spool(decoder)?;
    let text = std::str::from_utf8(&decoded).map_err(|error| error.to_string())?;
    let mut sink = Sink {
        element,
        spool: Spool::default(),
        count: 0,
        digits: 0,
        misfit: false,
        notes: Vec::new(),
        skipped: Default::default(),
    };
    let shape =
        if nested::is_nested(text) { nested::parse(text, &mut sink)? } else { table::parse(text, count, &mut sink)? };
    if sink.count == 0 {
        return Err("it holds no numbers; check that the program that writes it succeeded".into());
    } else if sink.misfit {
        return parse(bytes, Element::Float(Format::F64), count);
    }
    let storage = sink.spool.finish()?;
    let tensor = Tensor::new(storage.clone(), 0..storage.len(), element, shape)?;
    Ok(Parsed {
        tensor,
        digits: Some(sink.digits).filter(|&digits| digits < usize::MAX),
        notes: sink.notes,
        skipped: sink.skipped.map(|digest| digest.map(|digest| digest.finish())),
    })
}
