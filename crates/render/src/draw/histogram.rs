//! How many results have each error.

use super::scale::{INFINITE, Scale};
use super::{Anchor, LEFT, RIGHT, Svg, text_width};
use lastbit_schema::Bin;
use lastbit_schema::text::count;

const TOP: f64 = 34.0;
const BOTTOM: f64 = 190.0;
/// A few bins are no wider than this many would be.
const LEAST_BINS: usize = 7;

pub(super) fn edge(up_to: f64) -> String {
    match up_to {
        ..1e4 => format!("≤ {up_to}"),
        INFINITE.. => "more".into(),
        _ => format!("≤ 2^{}", up_to.log2()),
    }
}

pub(crate) fn histogram(bins: &[Bin]) -> Svg {
    let most = bins.iter().map(|bin| bin.count).max().unwrap_or(0) as f64;
    let scale = Scale::logarithmic([0.5, most.max(200.0).powf(1.12)], [BOTTOM, TOP]);
    let (mut svg, width) = (Svg::new("Histogram", BOTTOM + 50.0), (RIGHT - LEFT) / bins.len().max(LEAST_BINS) as f64);
    svg.levels("results", TOP, scale.ticks());
    let middle = |index: usize| LEFT + width * (index as f64 + 0.5);
    for (index, bin) in bins.iter().enumerate().filter(|(_, bin)| bin.count > 0) {
        let (y, number) = (scale.at(bin.count as f64), count(bin.count));
        let hint = format!("{} ULP: {number}", edge(bin.up_to_ulp));
        svg.rect("mark", [middle(index) - 0.42 * width, y], [0.84 * width, BOTTOM - y], &hint);
        (text_width(&number) < width).then(|| svg.text("ink", [middle(index), y - 9.0], Anchor::Middle, &number));
    }
    let ticks = bins.iter().enumerate().map(|(index, bin)| (middle(index), edge(bin.up_to_ulp)));
    svg.places("error, ULP", [LEFT, RIGHT, BOTTOM], ticks.collect());
    svg
}
