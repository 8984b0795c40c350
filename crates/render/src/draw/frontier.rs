//! A scatter plot of each step's speed against its error, with a line through the steps that no other beats on both.

use super::scale::{INFINITE, Scale};
use super::svg::{
    AXIS_HEIGHT, Anchor, LEFT, LegendItem, PLOT_WIDTH, Point, RIGHT, Span, Svg, clipped, point, text_width,
};
use lastbit_schema::text::short;
use lastbit_schema::{SpeedVerdict, StepReport};

const TOP: f64 = 34.0;
const BOTTOM: f64 = 430.0;
const LINE_HEIGHT: f64 = 15.0;
/// The most lines that a label may move up or down from its dot: about the height of the plot.
const MAX_LINES_AWAY: i32 = 25;

/// The rectangle that a dot or a label covers.
#[derive(Clone, Copy)]
struct Area {
    centre: Point,
    half_width: f64,
    half_height: f64,
}

impl Area {
    fn is_clear_of(&self, other: &Area) -> bool {
        (self.centre.x - other.centre.x).abs() >= self.half_width + other.half_width
            || (self.centre.y - other.centre.y).abs() >= self.half_height + other.half_height
    }

    fn is_inside_plot(&self) -> bool {
        (LEFT + self.half_width..RIGHT + 15.0 - self.half_width).contains(&self.centre.x)
            && (TOP..BOTTOM - 6.0).contains(&self.centre.y)
    }
}

/// The nearest place beside a dot where its label overlaps nothing in `taken`. Falls back to just right of the dot.
fn area_for(label: &str, dot: Point, taken: &[Area]) -> Area {
    let half_width = text_width(label) / 2.0;
    // `side` is 1 for the right, and -1 for the left. A label moves outward as it moves up or down.
    let beside = |lines_down: i32, side: f64| {
        let x = dot.x + side * (half_width + 9.0 + 4.0 * f64::from(lines_down.abs()));
        let centre = point(x, dot.y + LINE_HEIGHT * f64::from(lines_down));
        Area { centre, half_width, half_height: LINE_HEIGHT / 2.0 }
    };
    let offsets = (0..=MAX_LINES_AWAY).flat_map(|lines| [-lines, lines]);
    let mut candidates = offsets.flat_map(|lines_down| [beside(lines_down, 1.0), beside(lines_down, -1.0)]);
    let is_free = |area: &Area| area.is_inside_plot() && taken.iter().all(|other| area.is_clear_of(other));
    candidates.find(is_free).unwrap_or(beside(0, 1.0))
}

/// A logarithmic scale that covers the values, with a margin. Zero and infinite values are ignored.
fn scale_holding(values: impl Iterator<Item = f64> + Clone, pixels: Span) -> Scale {
    let values = values.filter(|&value| value > 0.0 && value < INFINITE);
    let low = values.clone().reduce(f64::min).unwrap_or(1.0);
    let high = values.reduce(f64::max).unwrap_or(1.0);
    let margin = (high / low).powf(0.12).clamp(1.04, 1e10);
    Scale::logarithmic(low / margin, high * margin, pixels)
}

/// A step's dot, and where its label goes.
struct PlacedStep<'a> {
    step: &'a StepReport,
    dot: Point,
    label: String,
    /// The end of the label that is nearer to the dot.
    label_at: Point,
    anchor: Anchor,
}

impl PlacedStep<'_> {
    fn draw(&self, svg: &mut Svg) {
        let step = self.step;
        let [speedup, error] = [step.speedup, step.vs_exact.rms].map(short);
        let tooltip = format!("{}: {speedup} times the speed, with an RMS error of {error}", step.step);
        let (dot_class, radius, text_class) = if step.unbeaten { ("won", 5.5, "ink") } else { ("mark", 3.5, "") };
        svg.circle(dot_class, self.dot, radius, &tooltip);
        svg.text(text_class, self.label_at, self.anchor, &self.label);
    }
}

/// Finds room for each step's label. Earlier steps get the better places.
fn place_labels<'a>(steps: &[&'a StepReport], dots: &[Point]) -> Vec<PlacedStep<'a>> {
    let mut taken: Vec<Area> = dots.iter().map(|&centre| Area { centre, half_width: 5.0, half_height: 5.0 }).collect();
    let place = |(&step, &dot): (&&'a StepReport, &Point)| {
        let label = clipped(&step.step, 32);
        let area = area_for(&label, dot, &taken);
        taken.push(area);
        let (x, anchor) = match area.centre.x > dot.x {
            true => (area.centre.x - area.half_width, Anchor::Start),
            false => (area.centre.x + area.half_width, Anchor::End),
        };
        PlacedStep { step, dot, label, label_at: point(x, area.centre.y), anchor }
    };
    steps.iter().zip(dots).map(place).collect()
}

/// Plots the steps of a trade-off at one shape, each with a vertical bar for its speed-up's confidence interval.
pub(crate) fn frontier(steps: &[&StepReport]) -> Svg {
    // A wrong kernel's speed does not count, so it is not drawn.
    let mut steps: Vec<&StepReport> =
        steps.iter().copied().filter(|step| step.verdict != SpeedVerdict::Wrong).collect();
    // Unbeaten steps first, by increasing error: the frontier line joins them in this order.
    steps.sort_by(|a, b| b.unbeaten.cmp(&a.unbeaten).then(a.vs_exact.rms.total_cmp(&b.vs_exact.rms)));
    let error_scale = scale_holding(steps.iter().map(|step| step.vs_exact.rms), PLOT_WIDTH);
    let speed_scale = scale_holding(steps.iter().map(|step| step.speedup), Span { from: BOTTOM, to: TOP });
    let mut svg = Svg::new("Speed against error", BOTTOM + AXIS_HEIGHT);
    svg.vertical_axis("speed-up over the stock kernel", TOP, speed_scale.ticks());
    svg.horizontal_axis("RMS error against the exact product, in scaled ULP", PLOT_WIDTH, BOTTOM, error_scale.ticks());
    let stock_speed = speed_scale.at(1.0);
    if (TOP + 1.0..BOTTOM).contains(&stock_speed) {
        svg.line("line", &[point(LEFT, stock_speed), point(RIGHT, stock_speed)]);
    }

    let dot = |step: &&StepReport| point(error_scale.at(step.vs_exact.rms), speed_scale.at(step.speedup));
    let dots: Vec<Point> = steps.iter().map(dot).collect();
    let unbeaten = &dots[..steps.iter().filter(|step| step.unbeaten).count()];
    for (&from, &to) in unbeaten.iter().zip(unbeaten.iter().skip(1)) {
        svg.line("frontier", &[from, point(to.x, from.y), to]);
    }
    let placed = place_labels(&steps, &dots);
    for PlacedStep { step, dot, label_at, .. } in &placed {
        // A label that moved up or down gets a leader line to its dot.
        if label_at.y != dot.y {
            svg.line("grid", &[*dot, *label_at]);
        }
        svg.line("line", &step.speedup_ci.map(|end| point(dot.x, speed_scale.at(end))));
    }
    // In reverse, so that the unbeaten steps are on top.
    placed.iter().rev().for_each(|step| step.draw(&mut svg));
    svg.legend(&[
        LegendItem::Square { class: "won", meaning: "unbeaten" },
        LegendItem::Square { class: "mark", meaning: "beaten" },
    ]);
    svg
}
