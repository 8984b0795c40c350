//! The inputs of one call to a target.

use lastbit_float::simd::Level;
use lastbit_float::{Args, Format, MAX_ARGS, pow2, vectorised};
use lastbit_oracle::screen::{InputRun, TILE};
use lastbit_targets::{Column, Consecutive, with_word};
use std::ops::Range;

/// How a block's inputs are given. In the first two, only argument `axis` varies, and `args` has the others.
pub(crate) enum BlockInputs {
    /// Argument `axis` has code `base` in slot 0, and counts up.
    Consecutive { args: Args, axis: usize, format: Format, base: u64 },
    /// Argument `axis` takes each of the bit patterns in `values`. A search gives them in ascending order, within one
    /// binade.
    Along { args: Args, axis: usize, values: Vec<u64> },
    /// Each input in full.
    Listed(Vec<Args>),
}

/// The inputs of one call. A *slot* is a place in the call's arrays.
pub(crate) struct Block {
    pub source: BlockInputs,
    /// The slots to judge. The others repeat the nearest input, to pad the call to a length that the target takes.
    pub slots: Range<usize>,
    /// The length of the call, with its padding.
    pub len: usize,
}

impl Block {
    /// `inputs`, padded to a multiple of `group`.
    pub fn listed(inputs: Vec<Args>, group: usize) -> Block {
        Block { slots: 0..inputs.len(), len: inputs.len().next_multiple_of(group), source: BlockInputs::Listed(inputs) }
    }

    /// `args` with each of `values` for argument `axis`, padded to a multiple of `group`.
    pub fn along(args: Args, axis: usize, values: Vec<u64>, group: usize) -> Block {
        Block {
            slots: 0..values.len(),
            len: values.len().next_multiple_of(group),
            source: BlockInputs::Along { args, axis, values },
        }
    }

    /// The input in one slot.
    #[inline]
    pub fn args(&self, slot: usize) -> Args {
        let slot = slot.clamp(self.slots.start, self.slots.end - 1);
        match self.source {
            BlockInputs::Listed(ref inputs) => inputs[slot],
            BlockInputs::Along { args, axis, ref values } => {
                std::array::from_fn(|place| if place == axis { values[slot] } else { args[place] })
            }
            BlockInputs::Consecutive { args, axis, format, base } => {
                std::array::from_fn(|place| if place == axis { format.bits(base + slot as u64) } else { args[place] })
            }
        }
    }

    /// Its inputs as a range of bit patterns, if they are one. A device can generate those without being sent them.
    pub fn consecutive(&self, arguments: usize) -> Option<Consecutive> {
        let BlockInputs::Consecutive { args: mut first, axis, format, base } = self.source else { return None };
        first[axis] = base;
        (format.padding() == 0).then(|| Consecutive { arguments, axis, first, slots: self.slots.clone() })
    }

    /// Writes its inputs into `columns`, one for each argument.
    #[allow(clippy::unnecessary_cast)]
    pub fn fill(&self, level: Level, columns: &mut [Column]) {
        let len = self.len;
        for (place, column) in columns.iter_mut().enumerate() {
            match self.source {
                BlockInputs::Listed(_) => (0..len).for_each(|slot| column.fill(slot..slot + 1, self.args(slot)[place])),
                BlockInputs::Consecutive { args, axis, .. } | BlockInputs::Along { args, axis, .. }
                    if place != axis =>
                {
                    vectorised!(level, column.fill(0..len, args[place]))
                }
                BlockInputs::Along { ref values, .. } => {
                    with_word!(column, Word => column.values_mut::<Word>().iter_mut().zip(values).for_each(|(word, &bits)| *word = bits as Word));
                    column.fill(values.len()..len, values[values.len() - 1]);
                }
                BlockInputs::Consecutive { format, base, .. } => {
                    with_word!(column, Word => {
                        let (words, mut bits, step) = (&mut column.values_mut::<Word>()[..len], format.bits(base) as Word, format.bits(1) as Word);
                        vectorised!(level, {
                            for word in words {
                                *word = bits;
                                bits = bits.wrapping_add(step);
                            }
                        })
                    });
                    for padding in
                        [0..self.slots.start, self.slots.end..len].into_iter().filter(|slots| !slots.is_empty())
                    {
                        column.fill(padding.clone(), self.args(padding.start)[place]);
                    }
                }
            }
        }
    }

    /// The longest run of at most `most` evenly spaced inputs that starts at `args`, whose values are `values`. It
    /// stays within one binade or one sort of NaN, and a zero or an infinity is a run of its own. A screen judges one
    /// run at a time. None if the block's inputs are not consecutive.
    pub fn run(&self, args: &Args, values: [f64; MAX_ARGS], most: usize) -> Option<InputRun> {
        let BlockInputs::Consecutive { axis, format, .. } = self.source else { return None };
        let value = values[axis];
        let magnitude = format.code(args[axis]) & (format.sign_code() - 1);
        let binade = 1 << format.fraction_bits();
        let (end, step) = if magnitude == 0 || value.is_infinite() {
            (magnitude + 1, -0.0)
        } else if value.is_nan() {
            // Signalling NaNs fill the first half of their binade, and quiet ones the second.
            ((magnitude + 1).next_multiple_of(binade / 2), -0.0)
        } else {
            let field = (magnitude >> format.fraction_bits()) as i32;
            // A run ends with its binade. Among the subnormals, it ends at the next power of two.
            let end = if field == 0 { (magnitude + 1).next_power_of_two() } else { (magnitude | (binade - 1)) + 1 };
            let ulp = pow2(format.min_exponent() + (field - 1).max(0) - format.fraction_bits() as i32);
            (end.min(format.max_code() + 1), ulp.copysign(value))
        };
        Some(InputRun { args: values, axis, step, len: ((end - magnitude) as usize).min(most).min(TILE) })
    }
}
