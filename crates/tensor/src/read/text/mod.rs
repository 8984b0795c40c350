//! Numbers as programs print them and people save them.

mod decimal_mark;
mod dialect;
mod nested;
mod number;
mod table;
mod title;
mod uncompared;
mod vocabulary;

pub(crate) use title::has_data;
pub(crate) use uncompared::Uncompared;

use crate::element::Element;
use crate::integers::{IntegerRecorder, Integers, LARGE};
use crate::storage::{MAX_SPOOLED, Spool, Storage, cannot_spool, too_large};
use crate::tensor::Tensor;
use encoding_rs_io::DecodeReaderBytesBuilder;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use number::Number;
use std::io::Write;
use uncompared::Recorder;

/// What a text held.
pub(crate) struct Parsed {
    /// A flat list has one dimension.
    pub tensor: Tensor<'static>,
    /// The most significant digits in any decimal, unless there were hex floats.
    pub digits: Option<usize>,
    pub notes: Vec<String>,
    pub uncompared: Uncompared,
    pub integers: Option<Integers>,
}

/// What the options and the other side say of a text.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub element: Element,
    /// How many numbers are due, if that is known. It settles whether `1,5` is one number or two.
    pub count: Option<usize>,
    /// The order in which to read the named columns.
    pub order: Option<&'a [usize]>,
    /// Whether empty margins, and blank lines in a single column, are NaN too.
    pub keeps_empties: bool,
}

/// Takes the numbers that a parser finds.
struct Sink {
    element: Element,
    spool: Spool,
    count: usize,
    digits: usize,
    /// Whether some number is no value of the integer type that was asked for.
    misfit: bool,
    uncompared: Recorder,
    integers: Option<IntegerRecorder>,
}

impl Sink {
    fn push(&mut self, number: Number) -> Result<()> {
        let bits = match (number.bits(self.element), self.element) {
            (Some(bits), _) => bits,
            (None, Element::Float(format)) => {
                return Err(Error::input(format!("{format} cannot hold {}; choose a wider --format", number.text)));
            }
            (None, Element::Int { .. }) => {
                self.misfit = true;
                0
            }
        };
        if let Some(integers) = self.integers.as_mut().filter(|_| number.value.abs() >= LARGE) {
            integers.offer(self.count, &number.text)?;
        }
        self.count += 1;
        self.digits = self.digits.max(number.digits());
        self.spool.0.write_all(&bits.to_le_bytes()[..self.element.bytes()]).map_err(cannot_spool)
    }
}

/// Some of the user's text, short and harmless enough for a message.
pub(crate) fn quoted(text: &str) -> String {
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

pub(crate) fn parse(bytes: &[u8], reading: Reading) -> Result<Parsed> {
    if bytes.len() as u64 > MAX_SPOOLED {
        return Err(Error::input(too_large()));
    }
    let decoder = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(bytes);
    let decoded = Storage::spool(decoder)?;
    let text = std::str::from_utf8(&decoded).map_err(|error| Error::input(error.to_string()))?;
    let parsed = parse_decoded(text, reading)?;
    // Where the other side has that many more, the empty places were cells.
    let may_lack = reading.count.is_some_and(|count| count > parsed.tensor.len()) && parsed.uncompared.has_empties();
    let fuller = may_lack.then(|| parse_decoded(text, Reading { keeps_empties: true, ..reading }).ok()).flatten();
    let mut parsed = fuller.filter(|fuller| Some(fuller.tensor.len()) == reading.count).unwrap_or(parsed);
    parsed.uncompared.keep_undecoded(bytes);
    Ok(parsed)
}

fn parse_decoded(text: &str, reading: Reading) -> Result<Parsed> {
    let (element, f64) = (reading.element, Element::Float(Format::F64));
    let mut sink = Sink {
        element,
        spool: Spool::default(),
        count: 0,
        digits: 0,
        misfit: false,
        uncompared: Recorder::default(),
        integers: (element == f64).then(IntegerRecorder::default),
    };
    let shape = if nested::is_nested(text) {
        nested::parse(text, &mut sink)?
    } else {
        table::parse(text, &reading, &mut sink)?
    };
    if sink.count == 0 {
        return Err(Error::input("it holds no numbers; check that the program that writes it succeeded"));
    } else if sink.misfit {
        return parse_decoded(text, Reading { element: f64, ..reading });
    }
    let (storage, uncompared) = (sink.spool.finish()?, sink.uncompared.finish()?);
    Ok(Parsed {
        tensor: Tensor::new(storage.clone(), 0..storage.len(), element, shape)?,
        digits: Some(sink.digits).filter(|&digits| digits < usize::MAX),
        notes: uncompared.notes(),
        uncompared,
        integers: sink.integers.map_or(Ok(None), IntegerRecorder::finish)?,
    })
}
