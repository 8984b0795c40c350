//! Condenses hundreds of regions into a few rows along the number line, by joining neighbours whose errors are alike.

use crate::sweep::Region;
use crate::text::{count, figure};
use lastbit_float::Format;

const MAX_ROWS: usize = 14;

#[derive(Clone, Copy)]
struct Row {
    /// The bits at the lower and upper ends. None for the binades of infinity and NaN.
    ends: Option<(u64, u64)>,
    inputs: u64,
    misrounded: u64,
    special: u64,
    max_ulp: f64,
}

impl Row {
    fn join(&mut self, next: Row) {
        self.ends = self.ends.zip(next.ends).map(|((low, _), (_, high))| (low, high));
        // The counts may come from a damaged file.
        self.inputs = self.inputs.saturating_add(next.inputs);
        self.misrounded = self.misrounded.saturating_add(next.misrounded);
        self.special = self.special.saturating_add(next.special);
        self.max_ulp = self.max_ulp.max(next.max_ulp);
    }

    /// How different two rows are: the number of powers of two between their largest errors. If only one has special
    /// mismatches, the contrast exceeds any such number, so those rows are joined last.
    fn contrast(&self, other: &Row) -> f64 {
        let level = |row: &Row| row.max_ulp.clamp(0.5, 1e7).log2().ceil() + if row.special > 0 { 100.0 } else { 0.0 };
        (level(self) - level(other)).abs()
    }
}

/// The table, for regions of the argument `name` in `format`. Neighbours with no contrast are always joined, and then
/// the pairs with the least, until `MAX_ROWS` are left. Infinity and NaN share one extra row.
pub(super) fn rows(regions: &[Region], name: &str, format: Format) -> Vec<Vec<String>> {
    let row = |region: &Region| {
        let (first, last) = (region.first.get(), region.last.get());
        // In some small formats NaN shares a binade with numbers. The row then ends at the number beside it.
        let numeric = |bits: u64, beside: u64| if format.value(bits).is_nan() && first != last { beside } else { bits };
        let (first, last) =
            (numeric(first, first.wrapping_add(format.bits(1))), numeric(last, last.wrapping_sub(format.bits(1))));
        let ends = if format.value(last).is_sign_negative() { (last, first) } else { (first, last) };
        let &Region { inputs, misrounded, special, max_ulp, .. } = region;
        Row { ends: format.value(first).is_finite().then_some(ends), inputs, misrounded, special, max_ulp }
    };
    let (mut finite, others): (Vec<Row>, Vec<Row>) = regions.iter().map(row).partition(|row| row.ends.is_some());
    let place = |row: &Row| row.ends.map_or(0.0, |(low, _)| format.value(low));
    finite.sort_by(|a, b| place(a).total_cmp(&place(b)));
    finite.dedup_by(|next, kept| (kept.contrast(next) == 0.0).then(|| kept.join(*next)).is_some());
    while finite.len() > MAX_ROWS {
        let cost = |index: usize| {
            (finite[index - 1].contrast(&finite[index]), finite[index - 1].inputs.saturating_add(finite[index].inputs))
        };
        let cheapest = (1..finite.len())
            .min_by(|&a, &b| cost(a).0.total_cmp(&cost(b).0).then(cost(a).1.cmp(&cost(b).1)))
            .unwrap_or(1);
        let next = finite.remove(cheapest);
        finite[cheapest - 1].join(next);
    }
    finite.extend(others.into_iter().reduce(|mut all, next| {
        all.join(next);
        all
    }));
    let cells = |row: Row| {
        let range = row
            .ends
            .map_or("inf, nan".into(), |(low, high)| format!("{} .. {}", format.decimal(low), format.decimal(high)));
        vec![range, count(row.inputs), figure(row.max_ulp), count(row.misrounded), count(row.special)]
    };
    let header = [name, "inputs", "max ULP", "misrounded", "special"].map(String::from).to_vec();
    [header].into_iter().chain(finite.into_iter().map(cells)).collect()
}
