//! A horizontal axis that spaces a format's values evenly, so that every binade is equally wide.
//!
//! Each value has a rank, which is its place in increasing order: +0 has rank 0, and -0 has rank -1.

use super::scale::{decimal, label};
use super::svg::{PLOT_WIDTH, Span, Tick};
use lastbit_float::Format;

/// The axis is cut into this many equal intervals, with a tick near each cut.
const INTERVALS: i128 = 10;

#[derive(Clone, Copy)]
pub(super) struct NumberLine {
    format: Format,
    /// Values whose [`magnitude`] is below this are left out. A gap one binade wide on each side of zero replaces them.
    least_magnitude: u64,
    first_rank: i128,
    /// The rank after the last.
    end_rank: i128,
}

/// A value's exponent and fraction as one integer, which grows with its absolute value.
pub(super) fn magnitude(format: Format, bits: u64) -> u64 {
    format.code(bits) & (format.sign_code() - 1)
}

/// The decimal with the fewest digits between `low` and `high`, which have the same sign. Among several it picks 1 or
/// -1 if that is in range, and otherwise the middle one.
fn roundest(low: f64, high: f64) -> Option<f64> {
    let (sign, low, high) = if high < 0.0 { (-1, -high, -low) } else { (1, low, high) };
    let first_power = low.log10().ceil() as i32;
    let last_power = high.log10().floor() as i32;
    if first_power <= last_power {
        let holds_one = (first_power..=last_power).contains(&0);
        return Some(decimal(sign, if holds_one { 0 } else { first_power.midpoint(last_power) }));
    }
    // Seventeen digits tell any two doubles apart.
    (last_power - 17..=last_power).rev().find_map(|exponent| {
        let unit = decimal(1, exponent);
        let least = (low / unit).ceil() as i64;
        let most = (high / unit).floor() as i64;
        (least <= most).then(|| decimal(sign * least.midpoint(most), exponent))
    })
}

impl NumberLine {
    /// The shortest line that holds these bit patterns. None if there are none.
    pub fn new(format: Format, least_magnitude: u64, patterns: impl Iterator<Item = u64>) -> Option<NumberLine> {
        let line = NumberLine { format, least_magnitude, first_rank: 0, end_rank: 0 };
        let ranks: Vec<i128> = patterns.map(|bits| line.rank(bits)).collect();
        Some(NumberLine { first_rank: *ranks.iter().min()?, end_rank: ranks.iter().max()? + 1, ..line })
    }

    fn has_gap(&self) -> bool {
        self.least_magnitude > 0
    }

    /// How many ranks the gap takes on each side of zero.
    fn gap(&self) -> i128 {
        if self.has_gap() { 1 << self.format.fraction_bits() } else { 0 }
    }

    fn rank(&self, bits: u64) -> i128 {
        let rank = i128::from(magnitude(self.format, bits).saturating_sub(self.least_magnitude)) + self.gap();
        if self.format.value(bits).is_sign_negative() { -1 - rank } else { rank }
    }

    /// The value at a rank. A rank in the gap, or beyond the finite values, gives the nearest finite value on the line.
    fn value(&self, rank: i128) -> f64 {
        let from_zero = if rank < 0 { -1 - rank } else { rank };
        let magnitude = (from_zero - self.gap()).max(0) + i128::from(self.least_magnitude);
        let finite = magnitude.min(self.format.max_code().into());
        self.format.value(self.format.bits(finite as u64)).copysign(rank as f64)
    }

    fn x(&self, rank: i128) -> f64 {
        let share = (rank - self.first_rank) as f64 / (self.end_rank - self.first_rank) as f64;
        PLOT_WIDTH.from + PLOT_WIDTH.length() * share.clamp(0.0, 1.0)
    }

    /// The stretch that holds two bit patterns and all the values between them.
    pub fn span(&self, one: u64, other: u64) -> Span {
        let [one, other] = [one, other].map(|bits| self.rank(bits));
        Span { from: self.x(one.min(other)), to: self.x(one.max(other) + 1) }
    }

    /// The tick for cut number `index`: the roundest value within half an interval of the cut. If zero is that near,
    /// the tick is `0`, or `⋯` if a gap replaces zero.
    fn tick(&self, index: i128) -> Option<Tick> {
        let length = self.end_rank - self.first_rank;
        let rank_at = |half_intervals: i128| self.first_rank + length * half_intervals / (2 * INTERVALS);
        let from = rank_at(2 * index - 1).max(self.first_rank);
        let to = rank_at(2 * index + 1).min(self.end_rank - 1);
        if from <= 0 && to >= -1 && self.format.is_signed() && (!self.has_gap() || from < 0) {
            return Some(Tick { at: self.x(0), label: if self.has_gap() { "⋯" } else { "0" }.into() });
        }
        let [low, high] = [from, to].map(|rank| self.value(rank));
        let value = if low <= high && low != 0.0 && high != 0.0 { roundest(low, high)? } else { return None };
        let bits = self.format.encode(value, Default::default())?;
        Some(Tick { at: self.x(self.rank(bits)), label: label(value) })
    }

    pub fn ticks(&self) -> Vec<Tick> {
        (0..=INTERVALS).filter_map(|index| self.tick(index)).collect()
    }
}
