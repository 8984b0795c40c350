//! The set of inputs that a sweep is over.

use super::axis::{Axis, Span};
use super::ranges::{integer_spans, read_range};
use super::regions::InputRegions;
use lastbit_error::{Error, Result};
use lastbit_float::{Args, Format, Type};
use lastbit_oracle::Function;
use lastbit_targets::Signature;

/// One of a function's float arguments.
#[derive(Clone, Copy, Debug)]
pub struct FloatAxis {
    /// Its place among the arguments.
    pub index: usize,
    /// Its format.
    pub format: Format,
}

/// A range as the user wrote it, such as `y=0..inf`.
struct WrittenRange<'a> {
    text: &'a str,
    /// The place of the argument that it names, if it names one.
    argument: Option<usize>,
    /// The text after any name.
    ends: &'a str,
}

impl<'a> WrittenRange<'a> {
    fn new(text: &'a str, function: &Function) -> Result<WrittenRange<'a>> {
        let Some((name, ends)) = text.split_once('=') else {
            return Ok(WrittenRange { text, argument: None, ends: text });
        };
        let name = name.trim().to_lowercase();
        let argument = function.arguments().find(&name).filter(|_| name.len() == 1).ok_or_else(|| {
            let all: Vec<String> = function.arguments().chars().map(String::from).collect();
            Error::usage(format!(
                "the range `{text}` names no argument of {}, which takes {}",
                function.name(),
                all.join(", ")
            ))
        })?;
        Ok(WrittenRange { text, argument: Some(argument), ends })
    }
}

/// Every combination of the values of each argument.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub(crate) axes: Vec<Axis>,
}

impl Inputs {
    /// From ranges such as `-1..1` and `y=0..inf`. A range with no name holds for each float argument that no range
    /// names. Several ranges for one argument add up, and with none it takes every bit pattern.
    pub fn new(function: &Function, signature: &Signature, ranges: &[String]) -> Result<Inputs> {
        let ranges = ranges.iter().map(|text| WrittenRange::new(text, function)).collect::<Result<Vec<_>>>()?;
        let axis = |(index, &kind): (usize, &Type)| {
            let needs_name = kind == Type::Int || ranges.iter().any(|range| range.argument == Some(index));
            let mut spans = Vec::new();
            for range in ranges.iter().filter(|range| range.argument == needs_name.then_some(index)) {
                let read = read_range(range.ends, kind, function.max_integer());
                spans.extend(read.map_err(|cause| cause.about(format!("in the range `{}`", range.text)))?);
            }
            if spans.is_empty() {
                let most = i64::from(function.max_integer());
                spans = match kind.format() {
                    Some(format) => vec![Span { first: 0, last: format.last_code() }],
                    None => integer_spans(-most, most),
                };
            }
            Ok(Axis::new(kind, spans))
        };
        Ok(Inputs { axes: signature.args.iter().enumerate().map(axis).collect::<Result<_>>()? })
    }

    /// Whether there are few enough inputs to try them all: at most 2^32.
    pub fn are_few(&self) -> bool {
        self.count() <= (1u64 << 32) as f64
    }

    /// Whether it has this input.
    pub fn contains(&self, args: &Args) -> bool {
        self.axes.iter().zip(args).all(|(axis, &bits)| axis.contains(bits))
    }

    /// Whether it has every input of `other`.
    pub fn covers(&self, other: &Inputs) -> bool {
        let covers_span = |axis: &Axis, inner: &Span| {
            axis.spans.iter().any(|span| span.contains(inner.first) && span.contains(inner.last))
        };
        let covers_axis = |(axis, inner): (&Axis, &Axis)| {
            axis.kind == inner.kind && inner.spans.iter().all(|span| covers_span(axis, span))
        };
        self.axes.len() == other.axes.len() && self.axes.iter().zip(&other.axes).all(covers_axis)
    }

    /// The number of inputs, as a float since it may be 2^192.
    pub fn count(&self) -> f64 {
        self.axes.iter().map(|axis| axis.len() as f64).product()
    }

    pub(crate) fn float_axes(&self) -> impl DoubleEndedIterator<Item = FloatAxis> {
        self.axes.iter().enumerate().filter_map(|(index, axis)| Some(FloatAxis { index, format: axis.kind.format()? }))
    }

    /// The float argument with the most values, or the first of those if there is a tie. Blocks run along it.
    pub fn main_axis(&self) -> FloatAxis {
        let longest = self.float_axes().rev().max_by_key(|axis| self.axes[axis.index].len());
        longest.expect("every function has a float argument")
    }

    pub(crate) fn regions(&self) -> InputRegions {
        InputRegions::new(&self.axes, self.main_axis().index)
    }
}
