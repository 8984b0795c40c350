//! Enough sets of inputs that a step is judged on thousands of outputs, however few one call gives.

use crate::harness::{GuardedMatrix, KernelHarness};
use crate::timing::{Distribution, InputData};
use lastbit_array::nearest_bits;
use lastbit_error::Result;
use lastbit_float::Random;
use lastbit_targets::Shape;

/// With this many outputs, an RMS error is steady to about 2%.
const OUTPUTS: usize = 2048;
/// Short sums on a CPU are cheap, so up to this K they get four times as many.
const SHORT_K: usize = 2048;
/// A pool holds fresh draws until it has both this many values and this many draws. Each further draw is a window at a
/// random offset into the pool, which saves memory.
const POOL_VALUES: usize = 1 << 22;
const POOL_DRAWS: usize = 32;

/// All the draws of one input.
struct Pool {
    /// Values as the kernel stores them.
    bytes: Vec<u8>,
    /// The byte at which each draw starts.
    starts: Vec<usize>,
}

impl Pool {
    /// `count` draws, of which the first is what `matrix` holds.
    fn drawn(matrix: &GuardedMatrix, count: usize, distribution: Distribution, random: &mut Random) -> Pool {
        let size = matrix.format.bytes();
        let mut bytes = matrix.bytes().to_vec();
        let len = bytes.len() / size;
        let disjoint = count.min((POOL_VALUES / len).max(POOL_DRAWS));
        for _ in len..disjoint * len {
            bytes.extend(&nearest_bits(matrix.format, distribution.draw(random)).to_le_bytes()[..size]);
        }
        let start = |draw: usize| {
            if draw < disjoint { draw * len } else { random.below(((disjoint - 1) * len + 1) as u64) as usize }
        };
        Pool { bytes, starts: (0..count).map(start).map(|start| start * size).collect() }
    }
}

pub(super) struct Draws {
    /// For A, and for B if there is one.
    pools: Vec<Pool>,
}

impl Draws {
    /// The user's own tensors are one draw.
    pub fn new(data: &InputData, harness: &mut KernelHarness) -> Draws {
        data.fill(harness);
        let Shape { m, n, k } = harness.shape;
        let outputs = if k <= SHORT_K && !harness.is_on_device() { 4 * OUTPUTS } else { OUTPUTS };
        let pool = |(matrix, stream): (&GuardedMatrix, u64)| match *data {
            InputData::Given { .. } => Pool { bytes: matrix.bytes().to_vec(), starts: vec![0] },
            InputData::Drawn { distribution, seed } => {
                Pool::drawn(matrix, outputs.div_ceil(m * n), distribution, &mut Random::new(seed, stream))
            }
        };
        // The first draw took streams 0 and 1.
        Draws { pools: harness.inputs().zip(2..).map(pool).collect() }
    }

    /// Puts each draw in the harness's inputs in turn, and calls `visit`.
    pub fn for_each(
        &self,
        harness: &mut KernelHarness,
        mut visit: impl FnMut(&mut KernelHarness) -> Result<()>,
    ) -> Result<()> {
        for draw in 0..self.pools[0].starts.len() {
            for (matrix, pool) in harness.inputs_mut().zip(&self.pools) {
                let bytes = matrix.bytes_mut();
                bytes.copy_from_slice(&pool.bytes[pool.starts[draw]..][..bytes.len()]);
            }
            visit(harness)?;
        }
        Ok(())
    }
}
