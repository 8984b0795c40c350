//! An array in guarded memory, between margins that show a read or a write out of bounds.
//!
//! ```text
//! | guard page | slack | margin | elements | margin | slack | guard page |
//! ```
//!
//! The margins hold a signalling NaN, so reading one spoils a result and writing to one changes its bits. The array can
//! also be moved up against a guard page, where even a read whose value is unused traps.

use lastbit_array::{ArrayMut, nearest_bits};
use lastbit_error::Result;
use lastbit_float::Format;
use lastbit_targets::Guarded;
use std::ops::Range;

/// The bytes on each side of an array that a kernel must leave alone.
const MARGIN: usize = 4096;
/// What an aligned buffer's address is a multiple of.
pub(crate) const ALIGNMENT: usize = 64;
/// The most room on each side for a kernel to stray into without a trap.
const MAX_SLACK: usize = 16 << 20;

/// Where an array lies in its memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Position {
    /// Far from both guard pages, this many elements past an aligned address.
    Shifted(usize),
    /// Its first byte follows a guard page.
    AfterGuard,
    /// It ends as near to a guard page as a start at a multiple of `alignment` bytes allows.
    BeforeGuard { alignment: usize },
}

pub(crate) struct GuardedArray<const RANK: usize> {
    pub format: Format,
    pub(super) shape: [usize; RANK],
    /// In elements. They leave no gaps.
    pub(super) strides: [usize; RANK],
    memory: Guarded,
    /// Where the elements are in `memory`.
    span: Range<usize>,
    /// What each margin should hold.
    margin: Vec<u8>,
}

/// An aligned start for `bytes` near the middle of `memory`.
fn middle(memory: &Guarded, bytes: usize) -> usize {
    (memory.bytes().len() - bytes) / 2 / MARGIN * MARGIN
}

impl<const RANK: usize> GuardedArray<RANK> {
    /// Zeros, aligned, between margins of NaN.
    pub fn new(format: Format, shape: [usize; RANK], strides: [usize; RANK]) -> Result<Self> {
        let bytes = shape.iter().product::<usize>() * format.bytes();
        let memory = Guarded::new(bytes + 2 * (bytes.min(MAX_SLACK) + 16 * MARGIN))?;
        let start = middle(&memory, bytes);
        let mut array = GuardedArray { format, shape, strides, memory, span: start..start + bytes, margin: Vec::new() };
        array.poison_margins(true);
        Ok(array)
    }

    /// The elements, in the order that they are stored.
    pub fn bytes(&self) -> &[u8] {
        &self.memory.bytes()[self.span.clone()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory.bytes_mut()[self.span.clone()]
    }

    /// The array as a kernel's argument. Its storage includes the trailing margin, so that the margin is copied to a
    /// device and back too.
    #[inline]
    pub fn argument(&mut self) -> ArrayMut<'_> {
        let [_, after] = self.margins();
        let storage = &mut self.memory.bytes_mut()[self.span.start..after.end];
        let strides = self.strides.map(|stride| stride as isize);
        ArrayMut::strided(storage, self.format.into(), &self.shape, &strides).expect("the span holds every element")
    }

    /// The margin before the elements, and the one after them. A guard page cuts one short.
    fn margins(&self) -> [Range<usize>; 2] {
        let Range { start, end } = self.span;
        let size = self.margin.len();
        [start.saturating_sub(size)..start, end..(end + size).min(self.memory.bytes().len())]
    }

    fn write_margins(&mut self) {
        for range in self.margins() {
            self.memory.bytes_mut()[range.clone()].copy_from_slice(&self.margin[..range.len()]);
        }
    }

    /// Fills the margins with NaN, or else with zeros. The NaN is signalling, so that adding to it changes its bits.
    pub fn poison_margins(&mut self, poison: bool) {
        let payload = 0xa5a5_a5a5_a5a5_a5a5 & ((1 << (self.format.fraction_bits() - 1)) - 1);
        let bits = if poison { nearest_bits(self.format, f64::INFINITY) | payload } else { 0 };
        self.margin = bits.to_le_bytes()[..self.format.bytes()].repeat(MARGIN / self.format.bytes());
        self.write_margins();
    }

    /// Moves the array, with its values and its margins.
    pub fn move_to(&mut self, position: Position) {
        let bytes = self.span.len();
        let start = match position {
            Position::Shifted(elements) => middle(&self.memory, bytes) + elements * self.format.bytes(),
            Position::AfterGuard => 0,
            Position::BeforeGuard { alignment } => (self.memory.bytes().len() - bytes) / alignment * alignment,
        };
        if start != self.span.start {
            self.memory.bytes_mut().copy_within(self.span.clone(), start);
            self.span = start..start + bytes;
            self.write_margins();
        }
    }

    /// Whether a margin is unchanged. This is most of the cost of a small call. The pattern repeats in every cache
    /// line, so only the first line is compared with `self.margin`, and each later line with the one before it. That
    /// touches half as much memory.
    fn is_intact(&self, margin: &[u8]) -> bool {
        let (first_line, rest) = margin.split_at(margin.len().min(ALIGNMENT));
        self.margin.starts_with(first_line) && margin.starts_with(rest)
    }

    /// If a margin has been written to: how many elements before the start or past the end, in words.
    pub fn stray_write(&self) -> Option<String> {
        let [before, after] = self.margins().map(|range| &self.memory.bytes()[range]);
        if self.is_intact(before) && self.is_intact(after) {
            return None;
        }
        let differs = |(now, was): (&u8, &u8)| now != was;
        let in_words = |gap: usize, side: &str| format!("{} element(s) {side}", gap / self.format.bytes() + 1);
        let after = after.iter().zip(&self.margin).position(differs).map(|gap| in_words(gap, "past the end"));
        let before = before.iter().zip(&self.margin).rev().position(differs);
        after.or(before.map(|gap| in_words(gap, "before the start")))
    }
}
