//! A buffer of bit patterns whose type is known at run time.

use crate::guarded::{Guarded, Placement};
use bytemuck::{Pod, Zeroable};
use lastbit_error::Result;
use lastbit_float::Type;
use std::ops::Range;

/// 64 bytes, aligned for any vector.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

// SAFETY: it is 64 bytes with no padding, and any bits are valid.
unsafe impl Zeroable for Line {}
// SAFETY: as above.
unsafe impl Pod for Line {}

/// Room past the end, so that a vector loop that overshoots harms nothing.
const SPARE_LINES: usize = 8;

/// How much of the memory on each side of a guarded column is watched for stray writes.
const MARGIN_BYTES: usize = 512;

enum Memory {
    /// Ordinary memory, for a sweep's main pass.
    Lines(Vec<Line>),
    /// Memory between pages that trap, and the range of its bytes that the column now occupies.
    Guarded(Guarded, Range<usize>),
}

/// A buffer of values of one type, such as one argument of many calls, or their results.
pub struct Column {
    kind: Type,
    memory: Memory,
}

/// Evaluates an expression with `$word` as the unsigned type that stores a column's values.
#[macro_export]
macro_rules! with_word {
    ($column:expr, $word:ident => $body:expr) => {
        match $column.kind().bytes() {
            1 => {
                type $word = u8;
                $body
            }
            2 => {
                type $word = u16;
                $body
            }
            4 => {
                type $word = u32;
                $body
            }
            _ => {
                type $word = u64;
                $body
            }
        }
    };
}

impl Clone for Column {
    /// The copy is aligned, and has no guards.
    fn clone(&self) -> Column {
        let bytes = self.values::<u8>();
        let mut lines = vec![Line::zeroed(); bytes.len().div_ceil(64)];
        bytemuck::cast_slice_mut(&mut lines)[..bytes.len()].copy_from_slice(bytes);
        Column { kind: self.kind, memory: Memory::Lines(lines) }
    }
}

/// The ranges just before and just after `span` that are checked for stray writes. Next to a guard page, the range is
/// empty.
fn margins(memory: &Guarded, span: &Range<usize>) -> [Range<usize>; 2] {
    [span.start.saturating_sub(MARGIN_BYTES)..span.start, span.end..(span.end + MARGIN_BYTES).min(memory.bytes().len())]
}

impl Column {
    /// Room for `len` values.
    pub fn new(kind: Type, len: usize) -> Column {
        let lines = vec![Line::zeroed(); (len * kind.bytes()).div_ceil(64) + SPARE_LINES];
        Column { kind, memory: Memory::Lines(lines) }
    }

    /// Room for up to `len` values between pages that trap. It is empty until it is placed.
    pub fn guarded(kind: Type, len: usize) -> Result<Column> {
        Ok(Column { kind, memory: Memory::Guarded(Guarded::new(len * kind.bytes() + 4 * MARGIN_BYTES)?, 0..0) })
    }

    /// Makes a guarded column exactly `len` values long, at `placement`.
    #[inline]
    pub fn place(&mut self, placement: Placement, len: usize) {
        if let Memory::Guarded(memory, span) = &mut self.memory {
            *span = memory.span(placement, len * self.kind.bytes());
        }
    }

    /// Fills the memory on each side of a guarded column, for [`stray_write`](Self::stray_write) to check after a call.
    pub fn fill_margins(&mut self, filler: u8) {
        if let Memory::Guarded(memory, span) = &mut self.memory {
            margins(memory, span).into_iter().for_each(|margin| memory.bytes_mut()[margin].fill(filler));
        }
    }

    /// Finds a write outside a guarded column, where the margins no longer hold `filler`. Returns the index of the
    /// first overwritten element past the end, or else the negative index of the nearest one before the start.
    pub fn stray_write(&self, filler: u8) -> Option<isize> {
        let Memory::Guarded(memory, span) = &self.memory else { return None };
        let [before, after] = margins(memory, span);
        let bytes = memory.bytes();
        // The margins are usually clean, so test that first, with a loop that has no early exit and so vectorises.
        let is_clean =
            |margin: &Range<usize>| bytes[margin.clone()].iter().fold(0, |any, byte| any | (byte ^ filler)) == 0;
        if is_clean(&before) && is_clean(&after) {
            return None;
        }
        let at = after.chain(before.rev()).find(|&at| bytes[at] != filler)?;
        Some((at as isize - span.start as isize).div_euclid(self.kind.bytes() as isize))
    }

    /// The type of its values.
    #[inline]
    pub fn kind(&self) -> Type {
        self.kind
    }

    /// Its values, and any spare room after them.
    #[inline(always)]
    pub fn values<T: Pod>(&self) -> &[T] {
        match &self.memory {
            Memory::Lines(lines) => bytemuck::cast_slice(lines),
            Memory::Guarded(memory, span) => bytemuck::cast_slice(&memory.bytes()[span.clone()]),
        }
    }

    /// Its values and any spare room, to write to.
    #[inline(always)]
    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        match &mut self.memory {
            Memory::Lines(lines) => bytemuck::cast_slice_mut(lines),
            Memory::Guarded(memory, span) => bytemuck::cast_slice_mut(&mut memory.bytes_mut()[span.clone()]),
        }
    }

    /// The bytes of its first `len` values.
    pub fn bytes_mut(&mut self, len: usize) -> &mut [u8] {
        let size = self.kind.bytes();
        &mut self.values_mut()[..len * size]
    }

    /// One value's bits.
    #[inline]
    #[allow(clippy::useless_conversion)]
    pub fn get(&self, index: usize) -> u64 {
        with_word!(self, Word => u64::from(self.values::<Word>()[index]))
    }

    /// Sets a range of values to these bits.
    #[inline(always)]
    #[allow(clippy::unnecessary_cast)]
    pub fn fill(&mut self, range: Range<usize>, bits: u64) {
        with_word!(self, Word => self.values_mut::<Word>()[range].fill(bits as Word))
    }
}
