//! Enough sets of inputs that a step is judged on thousands of outputs, however few one call gives.

use super::measure::Data;
use crate::matrix::Matrix;
use crate::rig::Rig;
use lastbit_float::Random;
use lastbit_targets::Shape;

/// With this many, an RMS error is steady to about 2%.
const OUTPUTS: usize = 2048;
/// Short sums on a CPU are cheap, so up to this K they get four times as many.
const SHORT_K: usize = 2048;
/// Past this many values, and this many draws, the draws of a matrix are windows at random into one pool.
const POOL_VALUES: usize = 1 << 22;
const POOL_DRAWS: usize = 32;

pub(super) struct Draws {
    /// For A and B: values as they are stored, and the byte at which each draw starts.
    pools: [(Vec<u8>, Vec<usize>); 2],
}

impl Draws {
    /// The user's own tensors are one draw.
    pub fn new(data: &Data, rig: &mut Rig) -> Draws {
        data.fill(rig);
        let (Shape { m, n, k }, format) = (rig.shape, rig.a.format);
        let outputs = if k <= SHORT_K && rig.kernel().backend().is_none() { 4 * OUTPUTS } else { OUTPUTS };
        let pool = |(first, stream): (Option<&Matrix>, u64)| {
            let mut pool = first.map_or(&[][..], Matrix::bytes).to_vec();
            let &Data::Drawn(distribution, seed) = data else { return (pool, vec![0]) };
            let (count, len) = (outputs.div_ceil(m * n), pool.len() / format.bytes());
            let (apart, random) =
                (count.min((POOL_VALUES / len.max(1)).max(POOL_DRAWS)), &mut Random::new(seed, stream));
            for _ in (1..apart).filter(|_| len > 0) {
                let values: Vec<f64> = (0..len).map(|_| distribution.draw(random)).collect();
                pool.extend(Matrix::of(format, len, &values).bytes());
            }
            let start = |draw: usize| {
                if draw < apart { draw * len } else { random.below(((apart - 1) * len + 1) as u64) as usize }
            };
            (pool, (0..count).map(start).map(|start| start * format.bytes()).collect())
        };
        Draws { pools: [(Some(&rig.a), 2), (rig.b.as_ref(), 3)].map(pool) }
    }

    /// Gives the rig each draw in turn, and joins what `each` makes of them.
    pub fn each<T, E>(&self, rig: &mut Rig, mut each: impl FnMut(&mut Rig) -> Result<T, E>) -> Result<Vec<T>, E> {
        let one = |draw: usize| {
            for (matrix, (pool, starts)) in [Some(&mut rig.a), rig.b.as_mut()].into_iter().flatten().zip(&self.pools) {
                let bytes = matrix.bytes_mut();
                bytes.copy_from_slice(&pool[starts[draw]..][..bytes.len()]);
            }
            each(rig)
        };
        (0..self.pools[0].1.len()).map(one).collect()
    }
}
