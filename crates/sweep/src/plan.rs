//! Dividing the inputs into numbered blocks, and choosing the order to visit them in.
//!
//! Blocks align to absolute codes, so a vector holds the same inputs in every run. They are visited in a scattered
//! order, in which even a steadily growing error sets a new record only a few times.

use crate::block::{Block, Source};
use crate::engine::Job;
use crate::inputs::Inputs;
use lastbit_error::{Error, Result};

use lastbit_float::{Args, Format, Random};
use lastbit_targets::Needs;
use std::str::FromStr;
use std::time::Duration;

const MAX_QUICKLY_EXHAUSTIVE: f64 = (1u64 << 17) as f64;
const DEFAULT_BUDGET: Duration = Duration::from_secs(10);
/// A thread takes about this many inputs at a time, or fewer where that would give a shard under `CHUNKS` turns.
const CHUNK_INPUTS: u64 = 1 << 22;
const CHUNKS: u64 = 128;

/// How long to go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// Wall-clock time.
    Time(Duration),
    /// A number of inputs, which gives the same result on every run.
    Inputs(u64),
}

impl FromStr for Budget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Budget> {
        let word = text.trim().replace('_', "");
        let number = |digits: &str| digits.trim().parse::<f64>().ok().filter(|number| *number > 0.0 && *number < 1e18);
        let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
        let seconds = units.into_iter().find_map(|(unit, seconds)| Some(number(word.strip_suffix(unit)?)? * seconds));
        match (seconds.filter(|&seconds| seconds < 1e9), number(&word)) {
            (Some(seconds), _) => Ok(Budget::Time(Duration::from_secs_f64(seconds))),
            // A small bare number is more likely to be seconds without their unit.
            (_, Some(count)) if count >= 1000.0 => Ok(Budget::Inputs(count as u64)),
            _ => Err(Error::usage(format!(
                "`{text}` is not a time (500ms, 10s, 2m, 1h) or a count of at least 1000 inputs (1e6)"
            ))),
        }
    }
}

impl std::fmt::Display for Budget {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Budget::Time(time) => write!(f, "{}s", time.as_secs_f64()),
            Budget::Inputs(count) => count.fmt(f),
        }
    }
}

impl Job<'_> {
    /// Whether it searches, rather than trying inputs one after another.
    pub fn is_searched(&self) -> bool {
        self.searches_by_choice() || self.is_short_of_inputs()
    }

    /// Whether a search is all that was asked for, so that it can pass.
    pub(crate) fn searches_by_choice(&self) -> bool {
        !self.inputs.are_few() || (self.quick && self.inputs.count() > MAX_QUICKLY_EXHAUSTIVE)
    }

    /// Inputs that fit in one call cost no more than fewer would, so any count covers them.
    fn is_short_of_inputs(&self) -> bool {
        let block = self.subject.target.needs().block as u64;
        matches!(self.budget, Some(Budget::Inputs(count)) if (count.max(block) as f64) < self.inputs.count())
    }

    /// How long it may take.
    pub fn time(&self) -> Option<Duration> {
        match self.budget {
            Some(Budget::Time(time)) => Some(time),
            budget => (budget.is_none() && self.is_searched() && !self.quick).then_some(DEFAULT_BUDGET),
        }
    }
}

/// A row of blocks for each combination of the other arguments.
pub(crate) struct Rows<'a> {
    inputs: &'a Inputs,
    /// Each span's first block within a row.
    starts: Vec<u64>,
    axis: (usize, Format),
    blocks_per_row: u64,
    block_len: u64,
    group: usize,
    blocks: u64,
    /// The base-2 logarithms of the blocks in a chunk, and of the chunks.
    shifts: (u32, u32),
    offset: u64,
    /// How many turns there are to take; some may be empty.
    pub turns: u64,
}

/// A permutation of the numbers below 2^`bits` in which neighbours land a golden section apart.
fn scatter(index: u64, bits: u32, offset: u64) -> u64 {
    let multiplier = 0x9e37_79b9_7f4a_7c15u64.checked_shr(64 - bits).unwrap_or(0) | 1;
    index.wrapping_mul(multiplier).wrapping_add(offset) & ((1 << bits) - 1)
}

impl<'a> Rows<'a> {
    pub fn new(&Job { inputs, seed, ref share, .. }: &Job<'a>, needs: Needs) -> Rows<'a> {
        let (block_len, total, axis) = (needs.block as u64, inputs.count(), inputs.main_axis().0);
        let (mut starts, mut blocks_per_row) = (Vec::new(), 0);
        for &(first, last) in &inputs.axes[axis].spans {
            starts.push(blocks_per_row);
            blocks_per_row += last / block_len - first / block_len + 1;
        }
        let blocks = blocks_per_row * (total as u64 / inputs.axes[axis].len() as u64);
        let chunk_shift = (blocks / share.shard[1] / CHUNKS).clamp(1, CHUNK_INPUTS.div_ceil(block_len)).ilog2();
        let turn_shift = blocks.div_ceil(1 << chunk_shift).next_power_of_two().ilog2();
        Rows {
            inputs,
            axis: inputs.main_axis(),
            starts,
            blocks_per_row,
            block_len,
            group: needs.group,
            blocks,
            shifts: (chunk_shift, turn_shift),
            offset: Random::new(seed, 0).bits(),
            turns: 1 << turn_shift,
        }
    }

    /// The numbers of the blocks in one turn.
    pub fn blocks_of(&self, turn: u64) -> impl Iterator<Item = u64> {
        let (chunk_shift, turn_shift) = self.shifts;
        let chunk = scatter(turn, turn_shift, self.offset);
        (0..1 << chunk_shift)
            .map(move |index| chunk << chunk_shift | scatter(index, chunk_shift, 0))
            .filter(|&block| block < self.blocks)
    }

    pub fn block(&self, number: u64) -> Block {
        let (Rows { starts, blocks_per_row, .. }, (axis, format)) = (self, self.axis);
        let (mut args, mut row, within) = (Args::default(), number / blocks_per_row, number % blocks_per_row);
        for (place, other) in self.inputs.axes.iter().enumerate().filter(|&(place, _)| place != axis) {
            args[place] = other.bits(row % other.len() as u64);
            row /= other.len() as u64;
        }
        let span = starts.partition_point(|&start| start <= within) - 1;
        let (first, last) = self.inputs.axes[axis].spans[span];
        let aligned = (first & !(self.block_len - 1)) + (within - starts[span]) * self.block_len;
        let (first, last) = (first.max(aligned), last.min(aligned + (self.block_len - 1)));
        let base = first & !(self.group as u64 - 1);
        let slots = (first - base) as usize..(last - base) as usize + 1;
        Block {
            source: Source::Consecutive { args, axis, format, base },
            len: slots.end.next_multiple_of(self.group),
            slots,
        }
    }
}
