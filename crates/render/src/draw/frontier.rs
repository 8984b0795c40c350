//! Each step's speed against its error.

use super::scale::{INFINITE, Scale};
use super::{Anchor, LEFT, Point, RIGHT, Svg, clipped, text_width};
use lastbit_schema::Race;
use lastbit_schema::StepReport;
use lastbit_schema::text::short;

const TOP: f64 = 34.0;
const BOTTOM: f64 = 430.0;

/// A box by its middle, and half its size.
type Room = [Point; 2];

/// The nearest place to `point` where a label covers nothing else.
fn room_for(label: &str, [x, y]: Point, taken: &[Room]) -> Room {
    let half = [text_width(label) / 2.0, 7.5];
    let beside = |rise: i32, side: f64| {
        [[x + side * (half[0] + 9.0 + 4.0 * f64::from(rise.abs())), y + 15.0 * f64::from(rise)], half]
    };
    let is_free = |[middle, half]: &Room| {
        let is_inside =
            (LEFT + half[0]..RIGHT + 15.0 - half[0]).contains(&middle[0]) && (TOP..BOTTOM - 6.0).contains(&middle[1]);
        is_inside
            && taken
                .iter()
                .all(|[other, reach]| (0..2).any(|axis| (middle[axis] - other[axis]).abs() >= half[axis] + reach[axis]))
    };
    let mut tries = (0..26).flat_map(|rise| [-rise, rise]).flat_map(|rise| [beside(rise, 1.0), beside(rise, -1.0)]);
    tries.find(is_free).unwrap_or(beside(0, 1.0))
}

/// It holds all of these that are neither zero nor infinite, with a margin.
fn holding(values: impl Iterator<Item = f64>, places: [f64; 2]) -> Scale {
    let values = values.filter(|&value| value > 0.0 && value < INFINITE);
    let [low, high] =
        values.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([1.0; 2]);
    let margin = (high / low).powf(0.12).clamp(1.04, 1e10);
    Scale::logarithmic([low / margin, high * margin], places)
}

pub(crate) fn frontier(steps: &[&StepReport]) -> Svg {
    // A wrong kernel's speed does not count, so it has no place.
    let mut steps: Vec<&StepReport> = steps.iter().copied().filter(|step| step.verdict != Race::Wrong).collect();
    steps.sort_by(|a, b| b.unbeaten.cmp(&a.unbeaten).then(a.vs_exact.rms.total_cmp(&b.vs_exact.rms)));
    let across = holding(steps.iter().map(|step| step.vs_exact.rms), [LEFT, RIGHT]);
    let up = holding(steps.iter().map(|step| step.speedup), [BOTTOM, TOP]);
    let mut svg = Svg::new("Speed against error", BOTTOM + 50.0);
    svg.levels("speed-up over the stock kernel", TOP, up.ticks());
    svg.places("RMS error against the exact product, in scaled ULP", [LEFT, RIGHT, BOTTOM], across.ticks());
    (TOP + 1.0..BOTTOM).contains(&up.at(1.0)).then(|| svg.line("line", &[[LEFT, up.at(1.0)], [RIGHT, up.at(1.0)]]));
    let points: Vec<Point> = steps.iter().map(|step| [across.at(step.vs_exact.rms), up.at(step.speedup)]).collect();
    let best = &points[..steps.iter().filter(|step| step.unbeaten).count()];
    best.windows(2).for_each(|two| svg.line("frontier", &[two[0], [two[1][0], two[0][1]], two[1]]));
    let mut taken: Vec<Room> = points.iter().map(|&point| [point, [5.0; 2]]).collect();
    let mut labels = Vec::new();
    for (step, &point) in steps.iter().zip(&points) {
        let label = clipped(&step.step, 32);
        let room @ [middle, half] = room_for(&label, point, &taken);
        let (edge, anchor) = if middle[0] > point[0] {
            (middle[0] - half[0], Anchor::Start)
        } else {
            (middle[0] + half[0], Anchor::End)
        };
        (middle[1] != point[1]).then(|| svg.line("grid", &[point, [edge, middle[1]]]));
        svg.line("line", &step.speedup_ci.map(|end| [point[0], up.at(end)]));
        labels.push(([edge, middle[1]], anchor, label));
        taken.push(room);
    }
    for ((step, point), (place, anchor, label)) in steps.iter().zip(points).zip(labels).rev() {
        let hint = format!(
            "{}: {} times the speed, with an RMS error of {}",
            step.step,
            short(step.speedup),
            short(step.vs_exact.rms)
        );
        svg.circle(if step.unbeaten { "won" } else { "mark" }, point, if step.unbeaten { 5.5 } else { 3.5 }, &hint);
        svg.text(if step.unbeaten { "ink" } else { "" }, place, anchor, &label);
    }
    svg.key(&[("won", "unbeaten"), ("mark", "beaten")]);
    svg
}
