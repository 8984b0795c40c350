//! Dividing the inputs into numbered blocks, and choosing the order to visit them in.
//!
//! Blocks align to absolute codes, so a vector holds the same inputs in every run. They are visited in a scattered
//! order, in which even a steadily growing error sets a new record only a few times.

use crate::block::{Block, Source};
use crate::engine::Job;
use crate::inputs::Inputs;
use crate::sample::Sampler;
use lastbit_float::{Args, Format, Random};
use lastbit_targets::Needs;
use std::str::FromStr;
use std::time::Duration;

const MAX_EXHAUSTIVE: f64 = (1u64 << 32) as f64;
const QUICK_INPUTS: u64 = 1 << 17;
/// Listed inputs are slow to judge, so a large block would keep the other threads waiting.
const MAX_LISTED: u64 = 1 << 13;
const DEFAULT_BUDGET: Duration = Duration::from_secs(10);
/// A thread takes about this many inputs at a time, or fewer where that would make under `CHUNKS` shares.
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
    type Err = String;

    fn from_str(text: &str) -> Result<Budget, String> {
        let word = text.trim().replace('_', "");
        let number = |digits: &str| digits.trim().parse::<f64>().ok().filter(|number| *number > 0.0 && *number < 1e18);
        let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
        let seconds = units.into_iter().find_map(|(unit, seconds)| Some(number(word.strip_suffix(unit)?)? * seconds));
        match (seconds.filter(|&seconds| seconds < 1e9), number(&word)) {
            (Some(seconds), _) => Ok(Budget::Time(Duration::from_secs_f64(seconds))),
            // A small bare number is more likely to be seconds without their unit.
            (_, Some(count)) if count >= 1000.0 => Ok(Budget::Inputs(count as u64)),
            _ => Err(format!("`{text}` is not a time (500ms, 10s, 2m, 1h) or a count of at least 1000 inputs (1e6)")),
        }
    }
}

enum Layout<'a> {
    /// A row for each combination of the other arguments. `starts` has each span's first block within a row.
    Rows {
        axis: usize,
        format: Format,
        starts: Vec<u64>,
        blocks_per_row: u64,
    },
    Sampled(Sampler<'a>, u64),
}

pub(crate) struct Plan<'a> {
    inputs: &'a Inputs,
    layout: Layout<'a>,
    block_len: u64,
    group: usize,
    blocks: u64,
    /// The base-2 logarithms of the blocks in a chunk, and of the chunks.
    shifts: (u32, u32),
    offset: u64,
    /// How many turns there are to take; some may be empty.
    pub turns: u64,
    /// The first turns, which no time limit cuts.
    pub required_turns: u64,
    pub time: Option<Duration>,
    /// About how many inputs will be tried, unless time decides.
    pub expected: Option<u64>,
}

/// A permutation of the numbers below 2^`bits` in which neighbours land a golden section apart.
fn scatter(index: u64, bits: u32, offset: u64) -> u64 {
    let multiplier = 0x9e37_79b9_7f4a_7c15u64.checked_shr(64 - bits).unwrap_or(0) | 1;
    index.wrapping_mul(multiplier).wrapping_add(offset) & ((1 << bits) - 1)
}

impl<'a> Plan<'a> {
    pub fn new(&Job { inputs, budget, seed, quick, .. }: &Job<'a>, needs: Needs) -> Plan<'a> {
        let (block_len, group, total) = (needs.block as u64, needs.group, inputs.count());
        let (time, count) = match budget.or(quick.then_some(Budget::Inputs(QUICK_INPUTS))) {
            Some(Budget::Time(time)) => (Some(time), None),
            Some(Budget::Inputs(count)) => (None, Some(count)),
            None => ((total > MAX_EXHAUSTIVE).then_some(DEFAULT_BUDGET), None),
        };
        if total > if quick { QUICK_INPUTS as f64 } else { MAX_EXHAUSTIVE } {
            let block_len = block_len.min(MAX_LISTED).max(group as u64);
            let sampler = Sampler::new(inputs, seed);
            let (specials, expected) = (sampler.special_count(), count.map(|count| count.max(sampler.special_count())));
            let count = expected.unwrap_or(1 << 62);
            let (blocks, required_turns) = (count.div_ceil(block_len), specials.div_ceil(block_len));
            let layout = Layout::Sampled(sampler, count);
            return Plan {
                inputs,
                layout,
                block_len,
                group,
                blocks,
                shifts: (0, 0),
                offset: 0,
                turns: blocks,
                required_turns,
                time,
                expected,
            };
        }
        let ((axis, format), mut starts, mut blocks_per_row) = (inputs.main_axis(), Vec::new(), 0);
        for &(first, last) in &inputs.axes[axis].spans {
            starts.push(blocks_per_row);
            blocks_per_row += last / block_len - first / block_len + 1;
        }
        let blocks = blocks_per_row * (total as u64 / inputs.axes[axis].len() as u64);
        let share = count.map_or(1.0, |count| (count as f64 / total).min(1.0));
        let chunk_shift = ((blocks as f64 * share) as u64 / CHUNKS).clamp(1, CHUNK_INPUTS.div_ceil(block_len)).ilog2();
        let turn_shift = blocks.div_ceil(1 << chunk_shift).next_power_of_two().ilog2();
        let mut plan = Plan {
            inputs,
            layout: Layout::Rows { axis, format, starts, blocks_per_row },
            block_len,
            group,
            blocks,
            shifts: (chunk_shift, turn_shift),
            offset: Random::new(seed, 0).bits(),
            turns: ((1u64 << turn_shift) as f64 * share).ceil() as u64,
            required_turns: 0,
            time,
            expected: Some((total * share) as u64),
        };
        while (0..plan.turns).all(|turn| plan.blocks_of(turn).next().is_none()) {
            plan.turns += 1;
        }
        plan
    }

    /// Whether it could try every input.
    pub fn is_enumerable(&self) -> bool {
        matches!(self.layout, Layout::Rows { .. })
    }

    /// The numbers of the blocks in one turn.
    pub fn blocks_of(&self, turn: u64) -> impl Iterator<Item = u64> {
        let (chunk_shift, turn_shift) = self.shifts;
        let chunk = if self.is_enumerable() { scatter(turn, turn_shift, self.offset) } else { turn };
        (0..1 << chunk_shift)
            .map(move |index| chunk << chunk_shift | scatter(index, chunk_shift, 0))
            .filter(|&block| block < self.blocks)
    }

    pub fn block(&self, number: u64) -> Block {
        let (axis, format, starts, blocks_per_row) = match &self.layout {
            Layout::Rows { axis, format, starts, blocks_per_row } => (*axis, *format, starts, *blocks_per_row),
            Layout::Sampled(sampler, count) => {
                let indexes = number * self.block_len..((number + 1) * self.block_len).min(*count);
                return Block::listed(indexes.map(|index| sampler.input(index)).collect(), self.group);
            }
        };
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
