//! A buffer of bit patterns whose type is known at run time.

use bytemuck::{Pod, Zeroable};
use lastbit_float::Type;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Room past the end, so that a vector loop that overshoots harms nothing.
const SPARE_LINES: usize = 8;

/// Values of one type, aligned for any vector.
#[derive(Clone)]
pub struct Column {
    kind: Type,
    lines: Vec<Line>,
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

impl Column {
    /// Room for `len` values.
    pub fn new(kind: Type, len: usize) -> Column {
        Column { kind, lines: vec![Line::zeroed(); (len * kind.bytes()).div_ceil(64) + SPARE_LINES] }
    }

    /// The type of its values.
    #[inline]
    pub fn kind(&self) -> Type {
        self.kind
    }

    /// Its values, and the spare room after them.
    #[inline(always)]
    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.lines)
    }

    /// The same, to write.
    #[inline(always)]
    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.lines)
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

    /// Gives a range of values the same bits.
    #[inline(always)]
    #[allow(clippy::unnecessary_cast)]
    pub fn fill(&mut self, range: std::ops::Range<usize>, bits: u64) {
        with_word!(self, Word => self.values_mut::<Word>()[range].fill(bits as Word))
    }
}
