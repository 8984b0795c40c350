//! The interval of a paired timing, on simulated times whose true ratio is known.

use lastbit_float::Random;
use lastbit_kernel::{Side, Speedup, TimingPlan, time_pair};
use lastbit_schema::SpeedVerdict;
use std::time::Duration;

/// The machine slows steadily, wanders, and is now and then interrupted; each run has noise of its own too.
fn simulated(seed: u64, ratio: f64, pairs: usize) -> Speedup {
    let (random, mut level) = (&mut Random::new(seed, 0), 0.0);
    let plan = TimingPlan { warmups: 1, least_pairs: pairs, most_pairs: pairs, budget: Duration::ZERO };
    let mut run = |side: Side| {
        let mut normal = || (0..12).map(|_| random.unit()).sum::<f64>() - 6.0;
        level += 0.01 + 0.02 * normal();
        let time = (level + 0.03 * normal()).exp() * if side == Side::First { ratio } else { 1.0 };
        Ok(if random.below(20) == 0 { time * (1.0 + 2.0 * random.unit()) } else { time })
    };
    time_pair(plan, &mut run).unwrap()
}

#[test]
fn the_interval_covers_the_true_ratio_and_is_still_of_use() {
    for pairs in [4, 6, 10, 30] {
        let all: Vec<Speedup> = (0..400).map(|seed| simulated(seed, 1.3, pairs)).collect();
        let covering = |ratio: f64| all.iter().filter(|speedup| speedup.low <= ratio && ratio <= speedup.high).count();
        assert!(covering(1.3) >= 360, "{pairs} pairs: {} of 400", covering(1.3));
        assert!(pairs < 30 || covering(1.4) < 20, "{}", covering(1.4));
    }
    assert!((0..400).filter(|&seed| simulated(seed, 1.0, 10).verdict() == SpeedVerdict::Tie).count() >= 380);
}
