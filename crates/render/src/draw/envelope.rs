//! A bar chart of the largest error along one argument, with the limit as a line and the worst input marked.

use super::number_line::{NumberLine, magnitude};
use super::scale::{INFINITE, Scale};
use super::svg::{AXIS_HEIGHT, Anchor, LegendItem, PLOT_WIDTH, Point, RIGHT, Span, Svg, point, text_width};
use lastbit_float::Format;
use lastbit_schema::text::{count, figure, round_up};
use lastbit_schema::{Region, SweepReport};
use std::ops::Range;

const TOP: f64 = 48.0;
const BOTTOM: f64 = 270.0;
/// How many binades of each sign the zoomed picture shows. It is drawn only if the sweep spans at least twice as many.
const NEAR_BINADES: u64 = 24;
/// Neighbouring regions are joined until their bar is this wide.
const LEAST_BAR_WIDTH: f64 = 1.5;
/// The worst input is left out of its label if that would be this long.
const MAX_LABEL_BYTES: usize = 110;

/// How much of the argument's range a picture shows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Zoom {
    Whole,
    /// Only the binades near that of the worst input.
    NearWorst,
}

/// One region, or several neighbours that were joined.
struct Bar {
    span: Span,
    /// The figures of all its regions together.
    region: Region,
    /// The bit patterns of its lowest and highest values.
    lowest: u64,
    highest: u64,
}

impl Bar {
    fn new(region: &Region, line: &NumberLine, format: Format) -> Bar {
        // A region is ordered by its bit patterns, which run backward among negative values.
        let [first, last] = [region.first, region.last].map(|bits| bits.get());
        let [lowest, highest] = if format.value(first).is_sign_negative() { [last, first] } else { [first, last] };
        Bar { span: line.span(lowest, highest), lowest, highest, region: Region { worst: None, ..region.clone() } }
    }

    fn touches(&self, next: &Bar) -> bool {
        next.span.from - self.span.to < 0.01
    }

    fn has_same_colours(&self, other: &Bar) -> bool {
        (self.region.special > 0) == (other.region.special > 0)
            && (self.region.over_limit > 0) == (other.region.over_limit > 0)
    }

    /// Whether two bars have the same colours, height and limit, so that joining them changes nothing visible.
    fn looks_like(&self, other: &Bar) -> bool {
        self.has_same_colours(other)
            && self.region.max_ulp == other.region.max_ulp
            && self.region.limit_ulp == other.region.limit_ulp
    }

    fn join(&mut self, next: &Bar) {
        self.span.to = next.span.to;
        self.highest = next.highest;
        let region = &mut self.region;
        region.inputs = region.inputs.saturating_add(next.region.inputs);
        region.special = region.special.saturating_add(next.region.special);
        region.over_limit = region.over_limit.saturating_add(next.region.over_limit);
        region.misrounded = region.misrounded.saturating_add(next.region.misrounded);
        region.max_ulp = region.max_ulp.max(next.region.max_ulp);
        region.limit_ulp = region.limit_ulp.into_iter().chain(next.region.limit_ulp).reduce(f64::min);
    }

    fn tooltip(&self, format: Format) -> String {
        let region = &self.region;
        let [low, high] = [self.lowest, self.highest].map(|bits| format.decimal(bits));
        let [misrounded, inputs] = [region.misrounded, region.inputs].map(count);
        let special = if region.special > 0 { format!(", {} special", count(region.special)) } else { String::new() };
        format!("{low}..{high}: {} ULP; {misrounded} of {inputs} misrounded{special}", figure(region.max_ulp))
    }

    /// The bar, and a mark above the plot if it has special mismatches, which have no error to draw.
    fn draw(&self, svg: &mut Svg, scale: &Scale, format: Format) {
        let top = scale.at(self.region.max_ulp).min(BOTTOM - 0.5);
        // Bars overlap a little, so that no seam shows between them.
        let width = (self.span.length() + 0.2).max(1.2);
        let tooltip = self.tooltip(format);
        let class = if self.region.over_limit > 0 { "over bars" } else { "mark bars" };
        svg.rect(class, point(self.span.from, top), width, BOTTOM - top, &tooltip);
        if self.region.special > 0 {
            svg.rect("special", point(self.span.from, TOP - 24.0), width.max(3.0), 6.0, &tooltip);
        }
    }
}

/// The bars for these regions, from left to right.
fn bars_of(regions: &[&Region], line: &NumberLine, format: Format) -> Vec<Bar> {
    let mut bars: Vec<Bar> = regions.iter().map(|region| Bar::new(region, line, format)).collect();
    bars.sort_by(|a, b| a.span.from.total_cmp(&b.span.from));
    bars.dedup_by(|next, kept| {
        let is_joined = kept.touches(next) && (kept.span.length() < LEAST_BAR_WIDTH || kept.looks_like(next));
        if is_joined {
            kept.join(next);
        }
        is_joined
    });
    bars
}

/// Draws a stepped line at each bar's `height`. The line breaks between bars that do not touch, and where it is None.
fn draw_steps(svg: &mut Svg, class: &str, bars: &[Bar], height: impl Fn(&Bar) -> Option<f64>) {
    for stretch in bars.chunk_by(|a, b| a.touches(b) && height(a).is_some() && height(b).is_some()) {
        let ends = |bar: &Bar| height(bar).map(|y| [point(bar.span.from, y), point(bar.span.to, y)]);
        let points: Vec<Point> = stretch.iter().filter_map(ends).flatten().collect();
        if !points.is_empty() {
            svg.line(class, &points);
        }
    }
}

/// A scale that holds the errors and the tightest limit. It is linear if those are small, and otherwise logarithmic.
fn error_scale(bars: &[Bar], bars_before: &[Bar], flat_limit: Option<f64>) -> Scale {
    let mut errors = bars.iter().chain(bars_before).map(|bar| bar.region.max_ulp);
    let largest_error = errors.clone().filter(|&error| error < INFINITE).fold(0.5, f64::max);
    let limits = bars.iter().filter_map(|bar| bar.region.limit_ulp).chain(flat_limit);
    let needed = limits.clone().reduce(f64::min).map_or(largest_error, |tightest| tightest.max(largest_error));
    // Show a varying limit only up to four times `needed`, or a very loose part of it would flatten the bars.
    let top = limits.fold(needed, f64::max).min(4.0 * needed);
    let pixels = Span { from: BOTTOM, to: TOP };
    if top <= 20.0 && errors.all(|error| error < INFINITE) {
        Scale::linear(1.15 * top, pixels)
    } else {
        Scale::logarithmic(0.1, top.max(100.0).powf(1.12), pixels)
    }
}

fn binade(format: Format, bits: u64) -> u64 {
    magnitude(format, bits) >> format.fraction_bits()
}

/// The binades around that of the worst input. None if the whole sweep has too few for a closer look.
fn binades_near(worst: u64, regions: &[Region], format: Format) -> Option<Range<u64>> {
    let binades = regions.iter().map(|region| binade(format, region.first.get()));
    let lowest = binades.clone().min()?;
    let highest = binades.max()?;
    (highest - lowest >= 2 * NEAR_BINADES).then(|| {
        let first = binade(format, worst).saturating_sub(NEAR_BINADES / 2).clamp(lowest, highest + 1 - NEAR_BINADES);
        first..first + NEAR_BINADES
    })
}

/// Whether all the bars have the same colours, and the same error to 0.02 ULP.
fn is_featureless(bars: &[Bar], bars_before: &[Bar]) -> bool {
    let height = |bar: &Bar| (bar.region.max_ulp * 50.0).round();
    bars.iter().chain(bars_before).all(|bar| bar.has_same_colours(&bars[0]) && height(bar) == height(&bars[0]))
}

/// A ring at the worst input, with its error and its arguments on whichever side has room.
fn mark_worst(svg: &mut Svg, ring: Point, report: &SweepReport, input: &str) {
    let error = match report.max_ulp < INFINITE {
        true => report.at_least(figure(round_up(report.max_ulp, 4))),
        false => "over 1e308".into(),
    };
    let label = Some(format!("{error} ULP at {input}")).filter(|label| label.len() < MAX_LABEL_BYTES).unwrap_or(error);
    svg.circle("bold", ring, 5.0, &label);
    let width = text_width(&label);
    let fits_right = ring.x + 9.0 + width < RIGHT;
    let (x, anchor) = if fits_right { (ring.x + 9.0, Anchor::Start) } else { ((ring.x - 9.0).max(width), Anchor::End) };
    svg.text("ink", point(x, ring.y - 11.0), anchor, &label);
}

fn legend(bars: &[Bar], has_before: bool, has_flat_limit: bool) -> Vec<LegendItem> {
    let mut items = Vec::new();
    if has_before {
        items.push(LegendItem::Line { class: "before", meaning: "before" });
        items.push(LegendItem::Square { class: "mark", meaning: "after" });
    }
    if bars.iter().any(|bar| bar.region.over_limit > 0) {
        items.push(LegendItem::Square { class: "over", meaning: "over the limit" });
    }
    if bars.iter().any(|bar| bar.region.special > 0) {
        items.push(LegendItem::Square { class: "special", meaning: "special mismatches" });
    }
    if has_flat_limit || bars.iter().any(|bar| bar.region.limit_ulp.is_some()) {
        items.push(LegendItem::Line { class: "limit", meaning: "limit" });
    }
    items
}

/// Draws the chart of `report`, with the errors of an earlier sweep, `before`, as a line over it. None if there is
/// nothing to draw, or the zoom would show nothing new.
pub(crate) fn envelope(report: &SweepReport, before: Option<&SweepReport>, zoom: Zoom) -> Option<Svg> {
    let (argument, format) = report.region_axis()?;
    let worst_argument = || Some(report.worst.as_ref()?.args.get(argument)?.get());
    let binades = match zoom {
        Zoom::Whole => 0..u64::MAX,
        Zoom::NearWorst => binades_near(worst_argument()?, &report.regions, format)?,
    };
    let is_shown = |region: &&Region| binades.contains(&binade(format, region.first.get()));
    let regions: Vec<&Region> = report.regions.iter().filter(is_shown).collect();
    let regions_before: Vec<&Region> = before.iter().flat_map(|before| &before.regions).filter(is_shown).collect();
    let ends = regions.iter().flat_map(|region| [region.first.get(), region.last.get()]);
    let line = NumberLine::new(format, binades.start << format.fraction_bits(), ends)?;
    let bars = bars_of(&regions, &line, format);
    let bars_before = bars_of(&regions_before, &line, format);
    if zoom == Zoom::NearWorst && is_featureless(&bars, &bars_before) {
        return None;
    }

    // A region records its limit only if it had an error to measure, so a constant limit is taken from the criteria
    // instead, and drawn over every bar.
    let limit = report.criteria.limit.as_ref();
    let flat_limit = limit.and_then(|limit| limit.parse::<f64>().ok()).filter(|limit| limit.is_finite());
    let scale = error_scale(&bars, &bars_before, flat_limit);
    let mut svg = Svg::new(&format!("The error of {}", report.target), BOTTOM + AXIS_HEIGHT);
    svg.vertical_axis("error, ULP", TOP - 14.0, scale.ticks());
    bars.iter().for_each(|bar| bar.draw(&mut svg, &scale, format));
    draw_steps(&mut svg, "before", &bars_before, |bar| Some(scale.at(bar.region.max_ulp)));
    draw_steps(&mut svg, "limit", &bars, |bar| {
        flat_limit.or(bar.region.limit_ulp).map(|limit| scale.at(limit)).filter(|&y| y > TOP)
    });
    svg.horizontal_axis(&report.region_argument, PLOT_WIDTH, BOTTOM, line.ticks());
    if let Some(worst) = &report.worst {
        let bits = worst_argument()?;
        let ring = point(line.span(bits, bits).middle(), scale.at(report.max_ulp));
        mark_worst(&mut svg, ring, report, &report.input(worst));
    } else {
        let centre = point(PLOT_WIDTH.middle(), TOP.midpoint(BOTTOM));
        svg.text("ink", centre, Anchor::Middle, "No result had an error to measure.");
    }
    svg.legend(&legend(&bars, before.is_some(), flat_limit.is_some()));
    Some(svg)
}
