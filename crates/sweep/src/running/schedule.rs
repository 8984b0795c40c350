//! Divides all of a sweep's inputs into numbered blocks, and chooses the order in which to visit them.
//!
//! Blocks are aligned to absolute codes, so that a vector holds the same inputs in every run. They are visited in a
//! scattered order, so that even a steadily growing error sets a new maximum, which needs MPFR, only a few times.

use crate::inputs::axis::Span;
use crate::inputs::block::{Block, BlockInputs};
use crate::inputs::set::{FloatAxis, Inputs};
use crate::job::Job;
use lastbit_float::{Args, Random};
use lastbit_targets::Needs;

/// A turn has about this many inputs, or fewer if a shard would otherwise have under `MIN_TURNS` turns.
const TURN_INPUTS: u64 = 1 << 22;
const MIN_TURNS: u64 = 128;

/// The blocks of an exhaustive sweep. They run along the main argument,
/// in one *row* for each combination of the others.
pub(crate) struct BlockSchedule<'a> {
    inputs: &'a Inputs,
    /// For each span of the main argument, the number of its first block within a row.
    starts: Vec<u64>,
    axis: FloatAxis,
    blocks_per_row: u64,
    block_len: u64,
    /// Each block is padded to a multiple of this.
    group: usize,
    blocks: u64,
    /// The base-2 logarithm of the number of blocks in a turn.
    block_bits: u32,
    /// The base-2 logarithm of the number of turns.
    turn_bits: u32,
    /// Rotates the order of the turns, by the seed.
    offset: u64,
    /// How many turns there are to take; some may be empty.
    pub turns: u64,
}

/// A permutation of the numbers below 2^`bits`, in which consecutive indices land about 0.618 of the range apart.
fn scatter(index: u64, bits: u32, offset: u64) -> u64 {
    let multiplier = 0x9e37_79b9_7f4a_7c15u64.checked_shr(64 - bits).unwrap_or(0) | 1;
    index.wrapping_mul(multiplier).wrapping_add(offset) & ((1 << bits) - 1)
}

impl<'a> BlockSchedule<'a> {
    pub fn new(&Job { inputs, seed, ref share, .. }: &Job<'a>, needs: Needs) -> BlockSchedule<'a> {
        let block_len = needs.block as u64;
        let total = inputs.count();
        let axis = inputs.main_axis().index;
        let mut starts = Vec::new();
        let mut blocks_per_row = 0;
        for &Span { first, last } in &inputs.axes[axis].spans {
            starts.push(blocks_per_row);
            blocks_per_row += last / block_len - first / block_len + 1;
        }
        let blocks = blocks_per_row * (total as u64 / inputs.axes[axis].len() as u64);
        let block_bits = (blocks / share.shard.count / MIN_TURNS).clamp(1, TURN_INPUTS.div_ceil(block_len)).ilog2();
        let turn_bits = blocks.div_ceil(1 << block_bits).next_power_of_two().ilog2();
        BlockSchedule {
            inputs,
            axis: inputs.main_axis(),
            starts,
            blocks_per_row,
            block_len,
            group: needs.group,
            blocks,
            block_bits,
            turn_bits,
            offset: Random::new(seed, 0).bits(),
            turns: 1 << turn_bits,
        }
    }

    /// The numbers of the blocks in one turn.
    pub fn blocks_of(&self, turn: u64) -> impl Iterator<Item = u64> {
        let &BlockSchedule { block_bits, turn_bits, .. } = self;
        let chunk = scatter(turn, turn_bits, self.offset);
        (0..1 << block_bits)
            .map(move |index| chunk << block_bits | scatter(index, block_bits, 0))
            .filter(|&block| block < self.blocks)
    }

    /// The block with this number.
    pub fn block(&self, number: u64) -> Block {
        let BlockSchedule { starts, blocks_per_row, .. } = self;
        let FloatAxis { index: axis, format } = self.axis;
        let mut args = Args::default();
        let (mut row, within) = (number / blocks_per_row, number % blocks_per_row);
        for (place, other) in self.inputs.axes.iter().enumerate().filter(|&(place, _)| place != axis) {
            args[place] = other.bits(row % other.len() as u64);
            row /= other.len() as u64;
        }
        let span = starts.partition_point(|&start| start <= within) - 1;
        let Span { first, last } = self.inputs.axes[axis].spans[span];
        let aligned = (first & !(self.block_len - 1)) + (within - starts[span]) * self.block_len;
        let (first, last) = (first.max(aligned), last.min(aligned + (self.block_len - 1)));
        let base = first & !(self.group as u64 - 1);
        let slots = (first - base) as usize..(last - base) as usize + 1;
        Block {
            source: BlockInputs::Consecutive { args, axis, format, base },
            len: slots.end.next_multiple_of(self.group),
            slots,
        }
    }
}
