//! A format's values along an axis, each as far from the next, so that every binade is equally wide.

use super::scale::decimal;
use super::{LEFT, RIGHT};
use lastbit_float::Format;

const TICKS: i128 = 10;

#[derive(Clone, Copy)]
pub(super) struct NumberLine {
    format: Format,
    /// Magnitudes' codes under this are left out, and a gap stands for them.
    floor: u64,
    /// The first place, and the one after the last.
    ends: [i128; 2],
}

pub(super) fn magnitude(format: Format, bits: u64) -> u64 {
    format.code(bits) & (format.sign_code() - 1)
}

/// The roundest decimal from `low` to `high`, which have one sign. Of several, it is the one in the middle.
fn roundest(low: f64, high: f64) -> Option<(f64, String)> {
    let (sign, low, high) = if high < 0.0 { (-1, -high, -low) } else { (1, low, high) };
    let (first, last) = (low.log10().ceil() as i32, high.log10().floor() as i32);
    if first <= last {
        return Some(decimal(sign, if (first..=last).contains(&0) { 0 } else { first.midpoint(last) }));
    }
    (last - 17..=last).rev().find_map(|exponent| {
        let unit = decimal(1, exponent).0;
        let (least, most) = ((low / unit).ceil() as i64, (high / unit).floor() as i64);
        (least <= most).then(|| decimal(sign * least.midpoint(most), exponent))
    })
}

impl NumberLine {
    /// It spans these bit patterns. None if there are none.
    pub fn new(format: Format, floor: u64, all: impl Iterator<Item = u64>) -> Option<NumberLine> {
        let line = NumberLine { format, floor, ends: [0; 2] };
        let ends = all
            .map(|bits| line.place(bits))
            .map(|own| [own, own + 1])
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some(NumberLine { ends, ..line })
    }

    fn gap(&self) -> i128 {
        if self.floor > 0 { 1 << self.format.fraction_bits() } else { 0 }
    }

    /// Zero is at 0, and -0 at -1.
    fn place(&self, bits: u64) -> i128 {
        let place = i128::from(magnitude(self.format, bits).saturating_sub(self.floor)) + self.gap();
        if self.format.value(bits).is_sign_negative() { !place } else { place }
    }

    /// The nearest value that is finite, and not in the gap.
    fn value(&self, place: i128) -> f64 {
        let code =
            ((place.max(!place) - self.gap()).max(0) + i128::from(self.floor)).min(self.format.max_code().into());
        self.format.value(self.format.bits(code as u64)).copysign(place as f64)
    }

    fn x(&self, place: i128) -> f64 {
        let share = (place - self.ends[0]) as f64 / (self.ends[1] - self.ends[0]) as f64;
        LEFT + (RIGHT - LEFT) * share.clamp(0.0, 1.0)
    }

    /// Where the values from one bit pattern to another start and end.
    pub fn span(&self, ends: [u64; 2]) -> [f64; 2] {
        let [a, b] = ends.map(|bits| self.place(bits));
        [self.x(a.min(b)), self.x(a.max(b) + 1)]
    }

    pub fn ticks(&self) -> Vec<(f64, String)> {
        let [first, end] = self.ends;
        let tick = |index: i128| {
            let [from, to] = [2 * index - 1, 2 * index + 1].map(|half| first + (end - first) * half / (2 * TICKS));
            let (from, to) = (from.max(first), to.min(end - 1));
            match [from, to].map(|place| self.value(place)) {
                _ if from <= 0 && to >= -1 && self.format.is_signed() && (self.floor == 0 || from < 0) => {
                    Some((self.x(0), if self.floor > 0 { "⋯" } else { "0" }.into()))
                }
                [low, high] if low <= high && low != 0.0 && high != 0.0 => {
                    let (value, label) = roundest(low, high)?;
                    Some((self.span([self.format.encode(value, Default::default())?; 2])[0], label))
                }
                _ => None,
            }
        };
        (0..=TICKS).filter_map(tick).collect()
    }
}
