//! The set of inputs that a sweep is over.

use crate::atlas::Atlas;
use crate::value::{Read, read_value};
use lastbit_error::{Error, Result};
use lastbit_float::{Args, Format, Real, Type};
use lastbit_oracle::Function;
use lastbit_targets::Signature;
use std::cmp::Ordering;

/// The values that one argument takes.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub kind: Type,
    /// First and last codes, in order and apart.
    pub spans: Vec<(u64, u64)>,
}

impl Axis {
    pub fn len(&self) -> u128 {
        self.spans.iter().map(|&(first, last)| u128::from(last - first) + 1).sum()
    }

    /// The bits of value number `index`.
    pub fn bits(&self, mut index: u64) -> u64 {
        for &(first, last) in &self.spans {
            if index <= last - first {
                return (first + index) << self.kind.padding();
            }
            index -= last - first + 1;
        }
        unreachable!("the index is below the axis's length")
    }

    /// The first and the last of its codes that can be reached from one of them without a gap, a change of sign or a NaN.
    pub fn stretch(&self, code: u64) -> [u64; 2] {
        let (first, last) = self.span_from(code).unwrap_or((code, code));
        let (sign, top) = match self.kind.format() {
            Some(format) => (
                code & if format.is_signed() { format.sign_code() } else { 0 },
                format.max_code() + u64::from(format.has_infinity()),
            ),
            None => (code & 1 << 31, i32::MAX as u64),
        };
        if code > sign + top { [code; 2] } else { [first.max(sign), last.min(sign + top)] }
    }

    /// The first span that does not end before `code`.
    fn span_from(&self, code: u64) -> Option<(u64, u64)> {
        self.spans.get(self.spans.partition_point(|&(_, last)| last < code)).copied()
    }

    pub fn contains(&self, bits: u64) -> bool {
        let code = bits >> self.kind.padding();
        self.span_from(code).is_some_and(|(first, _)| first <= code)
    }

    /// The bits of the value nearest to `value`, if it has that.
    pub fn encode(&self, value: f64) -> Option<u64> {
        let bits = match self.kind {
            Type::Float(format) => format.encode(value, Default::default()),
            Type::Int => Some(u64::from(value.round() as i32 as u32)),
        };
        bits.filter(|&bits| self.contains(bits))
    }

    /// The bits at each end of each span.
    pub fn ends(&self) -> impl Iterator<Item = u64> {
        self.spans.iter().flat_map(|&(first, last)| [first, last]).map(|code| code << self.kind.padding())
    }
}

/// Every combination of the values of each argument.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub(crate) axes: Vec<Axis>,
}

impl Inputs {
    /// From ranges such as `-1..1` and `y=0..inf`. One with no name holds for each float argument that has none of
    /// its own. Several for one argument add up, and none means every bit pattern.
    pub fn new(function: &Function, signature: &Signature, ranges: &[String]) -> Result<Inputs> {
        let letters = function.arguments();
        let mut named = Vec::new();
        for range in ranges {
            let (name, ends) = range.split_once('=').map_or((None, range.as_str()), |(name, ends)| (Some(name), ends));
            let place = name.map(|name| {
                let name = name.trim().to_lowercase();
                letters.find(&name).filter(|_| name.len() == 1).ok_or_else(|| {
                    let all: Vec<String> = letters.chars().map(String::from).collect();
                    format!(
                        "the range `{range}` names no argument of {}, which takes {}",
                        function.name(),
                        all.join(", ")
                    )
                })
            });
            named.push((place.transpose().map_err(Error::usage)?, ends, range));
        }
        let axis = |(place, &kind): (usize, &Type)| {
            let has_own = named.iter().any(|(name, ..)| *name == Some(place)) || kind == Type::Int;
            let mut spans = Vec::new();
            for (_, ends, range) in named.iter().filter(|(name, ..)| *name == has_own.then_some(place)) {
                spans.extend(
                    read_range(ends, kind, function.max_integer())
                        .map_err(|cause| cause.about(format!("in the range `{range}`")))?,
                );
            }
            if spans.is_empty() {
                let most = i64::from(function.max_integer());
                spans =
                    kind.format().map_or_else(|| integer_spans(-most, most), |format| vec![(0, format.last_code())]);
            }
            Ok(Axis { kind, spans: joined(spans) })
        };
        Ok(Inputs { axes: signature.args.iter().enumerate().map(axis).collect::<Result<_>>()? })
    }

    /// Whether they are few enough to try them all.
    pub fn are_few(&self) -> bool {
        self.count() <= (1u64 << 32) as f64
    }

    /// Whether it has this input.
    pub fn contains(&self, args: &Args) -> bool {
        self.axes.iter().zip(args).all(|(axis, &bits)| axis.contains(bits))
    }

    /// Whether it has every input of `other`.
    pub fn covers(&self, other: &Inputs) -> bool {
        let holds = |axis: &Axis, span: &(u64, u64)| axis.spans.iter().any(|own| own.0 <= span.0 && span.1 <= own.1);
        self.axes.len() == other.axes.len()
            && self
                .axes
                .iter()
                .zip(&other.axes)
                .all(|(own, other)| own.kind == other.kind && other.spans.iter().all(|span| holds(own, span)))
    }

    /// How many there are, as a float since there may be 2^192.
    pub fn count(&self) -> f64 {
        self.axes.iter().map(|axis| axis.len() as f64).product()
    }

    /// The float argument with the most values, or the first of those, and its format. Blocks run along it.
    pub fn main_axis(&self) -> (usize, Format) {
        let floats = self.axes.iter().enumerate().filter_map(|(place, axis)| Some((place, axis.kind.format()?)));
        floats.rev().max_by_key(|&(place, _)| self.axes[place].len()).expect("every function has a float argument")
    }

    /// Its regions and its map.
    pub fn atlas(&self) -> Atlas {
        Atlas::new(&self.axes, self.main_axis().0)
    }
}

fn joined(mut spans: Vec<(u64, u64)>) -> Vec<(u64, u64)> {
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
        touches
    });
    spans
}

fn integer_spans(low: i64, high: i64) -> Vec<(u64, u64)> {
    let sides = [(low.max(0), high.min(i32::MAX.into())), (low.max(i32::MIN.into()), high.min(-1))];
    sides
        .into_iter()
        .filter(|(low, high)| low <= high)
        .map(|(low, high)| (low as u32 as u64, high as u32 as u64))
        .collect()
}

/// A key that orders numbers, with the two zeros as one.
fn order(value: Read, kind: Type) -> Option<(i8, i128)> {
    let value = match value {
        Read::Number(real) => {
            let (sign, size) =
                (if real.negative { -1 } else { 1 }, (i128::from(real.exponent) << 64) + i128::from(real.significand));
            return Some((sign, i128::from(sign) * size));
        }
        Read::Bits(bits) => kind.value(bits),
        Read::Special(value) => value,
    };
    match Real::new(value) {
        Some(real) => order(Read::Number(real), kind),
        None => value.partial_cmp(&0.0).map(|side| (2 * side as i8, 0)),
    }
}

fn read_range(text: &str, kind: Type, max_integer: u32) -> Result<Vec<(u64, u64)>> {
    let (low, high) = text
        .split_once("..")
        .filter(|(_, high)| !high.starts_with('.'))
        .ok_or_else(|| Error::usage("write it as LO..HI, such as -1..0.5"))?;
    let (low, high) = (read_value(low, kind)?, read_value(high, kind)?);
    let (Some(from), Some(to)) = (order(low, kind), order(high, kind)) else {
        return Err(Error::usage("NaN cannot be an end; with no range, NaNs are swept too"));
    };
    if from > to {
        return Err(Error::usage("it is empty; put the lower end first"));
    }
    let Some(format) = kind.format() else {
        let [low, high] = [low, high].map(|end| if let Read::Bits(bits) = end { i64::from(bits as i32) } else { 0 });
        return match low.abs().max(high.abs()) <= i64::from(max_integer) {
            true => Ok(integer_spans(low, high)),
            false => Err(Error::usage(format!("this function's integer is limited to ±{max_integer}"))),
        };
    };
    let mut spans = Vec::new();
    for negative in [false, true].into_iter().filter(|&negative| !negative || format.is_signed()) {
        let sign = if negative { format.sign_code() } else { 0 };
        let (first, end) = (
            sign + u64::from(negative && !format.has_negative_zero()),
            sign + format.max_code() + u64::from(format.has_infinity()) + 1,
        );
        // The first code that lies past `bound`, or at it too, going away from zero.
        let search = |bound: (i8, i128), at_it: bool| {
            let (mut low, mut high) = (first, end);
            while low < high {
                let middle = low + (high - low) / 2;
                let side = order(Read::Bits(format.bits(middle)), kind).cmp(&Some(bound));
                let is_past =
                    side == (if negative { Ordering::Less } else { Ordering::Greater }) || (at_it && side.is_eq());
                (low, high) = if is_past { (low, middle) } else { (middle + 1, high) };
            }
            low
        };
        let (inner, outer) = if negative { (to, from) } else { (from, to) };
        let (start, stop) = (search(inner, true), search(outer, false));
        spans.extend((start < stop).then(|| (start, stop - 1)));
    }
    if spans.is_empty() {
        Err(Error::usage(format!("it is empty: no {format} value lies in it; widen it")))
    } else {
        Ok(spans)
    }
}
