//! Which of two tensors is nearer to a more precise one.

use super::walk::{Pair, Reader};
use crate::tensor::Tensor;

/// One side's distance from the truth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Nearness {
    /// In how many elements it is the nearer one.
    pub nearer: u64,
    /// How many of its elements miss a NaN or an infinity, or are one wrongly. They add to no distance.
    pub special: u64,
    /// The largest distance.
    pub max_abs: f64,
    /// The root of the mean square distance.
    pub rms: f64,
}

/// Both sides' distances from the truth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Truth {
    pub actual: Nearness,
    pub expected: Nearness,
}

pub(super) fn weigh(pair: &Pair, truth: &Tensor) -> Truth {
    // The squares are in units of the largest distance so far.
    let (mut sides, mut squares, mut reader) = ([Nearness::default(); 2], [0.0; 2], Reader::new(truth, pair.level));
    pair.all_chunks(|chunk| {
        for (index, &truth) in reader.chunk(chunk.start, chunk.actual.len()).0.iter().enumerate() {
            let distances = [chunk.actual[index], chunk.expected[index]].map(|value| match (value - truth).abs() {
                _ if value == truth || (value.is_nan() && truth.is_nan()) => 0.0,
                distance => distance.min(f64::INFINITY),
            });
            for (which, (side, squares)) in sides.iter_mut().zip(&mut squares).enumerate() {
                let distance = distances[which];
                side.nearer += u64::from(distance < distances[1 - which]);
                if distance == f64::INFINITY {
                    side.special += 1;
                } else if distance > side.max_abs {
                    (*squares, side.max_abs) = (*squares * (side.max_abs / distance).powi(2) + 1.0, distance);
                } else if distance > 0.0 {
                    *squares += (distance / side.max_abs).powi(2);
                }
            }
        }
        true
    });
    for (side, squares) in sides.iter_mut().zip(squares) {
        side.rms = side.max_abs * (squares / (truth.len() as u64 - side.special).max(1) as f64).sqrt();
    }
    Truth { actual: sides[0], expected: sides[1] }
}
