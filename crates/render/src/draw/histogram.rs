//! A bar chart of how many results have each error.

use super::scale::{INFINITE, Scale};
use super::svg::{AXIS_HEIGHT, Anchor, LEFT, PLOT_WIDTH, Span, Svg, Tick, point, text_width};
use lastbit_schema::Bin;
use lastbit_schema::text::count;

const TOP: f64 = 34.0;
const BOTTOM: f64 = 190.0;
/// The axis always has room for this many bins, so that a chart with few bins does not get very wide bars.
const LEAST_BINS: usize = 7;

/// The label of the bin whose upper edge is `up_to`.
pub(super) fn bin_label(up_to: f64) -> String {
    match up_to {
        ..1e4 => format!("≤ {up_to}"),
        INFINITE.. => "more".into(),
        _ => format!("≤ 2^{}", up_to.log2()),
    }
}

pub(crate) fn histogram(bins: &[Bin]) -> Svg {
    let most = bins.iter().map(|bin| bin.count).max().unwrap_or(0) as f64;
    // The axis starts below 1 so that a count of 1 has a bar, and ends above the tallest bar to fit its label.
    let scale = Scale::logarithmic(0.5, most.max(200.0).powf(1.12), Span { from: BOTTOM, to: TOP });
    let mut svg = Svg::new("Histogram", BOTTOM + AXIS_HEIGHT);
    svg.vertical_axis("results", TOP, scale.ticks());
    let width = PLOT_WIDTH.length() / bins.len().max(LEAST_BINS) as f64;
    let middle = |index: usize| LEFT + width * (index as f64 + 0.5);
    for (index, bin) in bins.iter().enumerate().filter(|(_, bin)| bin.count > 0) {
        let top = scale.at(bin.count as f64);
        let number = count(bin.count);
        let tooltip = format!("{} ULP: {number}", bin_label(bin.up_to_ulp));
        svg.rect("mark", point(middle(index) - 0.42 * width, top), 0.84 * width, BOTTOM - top, &tooltip);
        if text_width(&number) < width {
            svg.text("ink", point(middle(index), top - 9.0), Anchor::Middle, &number);
        }
    }
    let ticks = bins.iter().enumerate().map(|(index, bin)| Tick { at: middle(index), label: bin_label(bin.up_to_ulp) });
    svg.horizontal_axis("error, ULP", PLOT_WIDTH, BOTTOM, ticks.collect());
    svg
}
