//! Finding boundaries, such as where a function starts to overflow. Code changes its path there, and is often wrong.

use super::{RoundEnd, SMALL_STEP, SearchRound};
use crate::inputs::axis::Span;
use crate::inputs::set::FloatAxis;
use crate::search::feedback::Feedback;
use lastbit_float::Args;
use std::collections::HashMap;

/// The most boundaries that one scan of every binade bisects.
const MAX_BOUNDARIES: usize = 48;

/// Two codes along an axis whose results are of different classes.
struct Boundary {
    low: u64,
    high: u64,
    /// The class at `low`.
    low_class: u8,
}

impl Boundary {
    /// Whether there are codes between `low` and `high`, so that it can be bisected further.
    fn is_wide(&self) -> bool {
        self.high - self.low > 1
    }

    fn middle(&self) -> u64 {
        self.low.midpoint(self.high)
    }
}

impl SearchRound<'_> {
    /// Tries a line of inputs along one axis, finds where the class of the result changes, and explores there.
    /// With `is_whole` the line goes through every binade; otherwise it is a few inputs at random.
    pub(super) fn scan(&mut self, axis: FloatAxis, is_whole: bool) -> Result<(), RoundEnd> {
        let FloatAxis { index, format } = axis;
        let base = self.sampler.moderate(&mut self.random);
        let at = |code: u64| std::array::from_fn(|place| if place == index { format.bits(code) } else { base[place] });
        let codes = self.scan_codes(axis, is_whole);
        let feedback = self.try_list(codes.iter().map(|&code| at(code)).collect())?;
        let mut boundaries = self.choose_boundaries(axis, &codes, &feedback, is_whole);
        self.bisect(&mut boundaries, at)?;
        let range = &self.job.inputs.axes[index];
        let beside = |&Boundary { low, high, .. }: &Boundary| {
            (1..=4).flat_map(move |step| [low.saturating_sub(step), high + step])
        };
        self.try_list(boundaries.iter().flat_map(beside).map(at).filter(|args| range.contains(args[index])).collect())?;
        for Boundary { low, high, .. } in boundaries {
            self.remember(at(low));
            [low, high].into_iter().try_for_each(|code| self.try_around(at(code), axis, format.fraction_bits()))?;
        }
        Ok(())
    }

    /// The codes of a scan, in ascending order. A whole scan takes 32 from each binade between 1/16 and 1024, and 2
    /// from each of the others.
    fn scan_codes(&mut self, FloatAxis { index: axis, format }: FloatAxis, is_whole: bool) -> Vec<u64> {
        let mut codes = Vec::new();
        for &Span { first, last } in self.job.inputs.axes[axis].spans.iter().filter(|_| is_whole) {
            for binade in first >> format.fraction_bits()..=last >> format.fraction_bits() {
                let start = first.max(binade << format.fraction_bits());
                let len = last.min(start | ((1 << format.fraction_bits()) - 1)) - start + 1;
                let parts = if (1.0 / 16.0..1024.0).contains(&format.value(format.bits(start)).abs()) { 32 } else { 2 };
                codes.extend((0..parts).map(|part| start + len / parts * part + self.random.below(len / parts)));
            }
        }
        codes.extend((0..4 * SMALL_STEP).map(|_| format.code(self.sampler.draw(&mut self.random)[axis])));
        codes.sort_unstable();
        codes.dedup();
        codes
    }

    /// Which changes of class between neighbours in a scan to bisect.
    fn choose_boundaries(
        &mut self,
        axis: FloatAxis,
        codes: &[u64],
        feedback: &[Feedback],
        is_whole: bool,
    ) -> Vec<Boundary> {
        let format = axis.format;
        let range = &self.job.inputs.axes[axis.index];
        let is_joined = |index: &usize| codes[*index] <= range.contiguous_with(codes[index - 1]).last;
        let mut edges: Vec<usize> = (1..codes.len())
            .filter(|&index| feedback[index].class != feedback[index - 1].class)
            .filter(is_joined)
            .collect();
        // A whole scan prefers boundaries whose pair of classes is rarest, and then those nearest to ±1. Other scans
        // pick at random.
        let mut census = HashMap::new();
        let sort = |index: usize| (feedback[index - 1].class, feedback[index].class);
        edges.iter().for_each(|&index| *census.entry(sort(index)).or_insert(0usize) += 1);
        let one = format.encode(1.0, Default::default()).map_or(0, |bits| format.code(bits));
        edges.sort_by_cached_key(|&index| match is_whole {
            true => (census[&sort(index)].min(8), (codes[index] & (format.sign_code() - 1)).abs_diff(one)),
            false => (0, self.random.bits()),
        });
        edges.truncate(if is_whole { MAX_BOUNDARIES } else { 2 });
        let boundary =
            |index: usize| Boundary { low: codes[index - 1], high: codes[index], low_class: feedback[index - 1].class };
        edges.into_iter().map(boundary).collect()
    }

    /// Narrows each boundary to two adjacent codes. All are bisected together, a step of each in one call, since a call
    /// may be slow.
    fn bisect(&mut self, boundaries: &mut [Boundary], at: impl Fn(u64) -> Args) -> Result<(), RoundEnd> {
        while boundaries.iter().any(Boundary::is_wide) {
            let middles = boundaries.iter().filter(|boundary| boundary.is_wide()).map(|boundary| at(boundary.middle()));
            let feedback = self.try_list(middles.collect())?;
            for (boundary, result) in boundaries.iter_mut().filter(|boundary| boundary.is_wide()).zip(feedback) {
                if result.class == boundary.low_class {
                    boundary.low = boundary.middle();
                } else {
                    boundary.high = boundary.middle();
                }
            }
        }
        Ok(())
    }
}
