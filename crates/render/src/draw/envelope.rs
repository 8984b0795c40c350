//! The largest error along the input, with the limit and the witness.

use super::line::{NumberLine, magnitude};
use super::scale::{INFINITE, Scale};
use super::{Anchor, LEFT, Point, RIGHT, Svg, text_width};
use lastbit_float::Format;
use lastbit_schema::text::{count, figure, round_up};
use lastbit_schema::{Region, SweepReport, Witness};

const TOP: f64 = 48.0;
const BOTTOM: f64 = 270.0;
/// A closer look has so many binades of each sign, and is given only if the whole has twice as many.
const NEAR_BINADES: u64 = 24;
/// Neighbouring regions are joined until they are this wide.
const LEAST_BAR: f64 = 1.5;

struct Bar {
    span: [f64; 2],
    region: Region,
    /// Its ends along the number line.
    ends: [u64; 2],
}

impl Bar {
    fn join(&mut self, next: &Bar) {
        let (own, more) = (&mut self.region, &next.region);
        (self.span[1], self.ends[1]) = (next.span[1], next.ends[1]);
        own.inputs = own.inputs.saturating_add(more.inputs);
        own.special = own.special.saturating_add(more.special);
        own.over_limit = own.over_limit.saturating_add(more.over_limit);
        own.misrounded = own.misrounded.saturating_add(more.misrounded);
        own.max_ulp = own.max_ulp.max(more.max_ulp);
        own.limit_ulp = own.limit_ulp.into_iter().chain(more.limit_ulp).reduce(f64::min);
    }

    fn hint(&self, format: Format) -> String {
        let (Region { max_ulp, misrounded, special, inputs, .. }, [low, high]) =
            (&self.region, self.ends.map(|bits| format.decimal(bits)));
        let special = if *special > 0 { format!(", {} special", count(*special)) } else { String::new() };
        format!(
            "{low}..{high}: {} ULP; {} of {} misrounded{special}",
            figure(*max_ulp),
            count(*misrounded),
            count(*inputs)
        )
    }
}

fn bars(regions: &[&Region], line: &NumberLine, format: Format) -> Vec<Bar> {
    let bar = |&region: &&Region| {
        let [first, last] = [region.first, region.last].map(|bits| bits.get());
        let ends = if format.value(first).is_sign_negative() { [last, first] } else { [first, last] };
        Bar { span: line.span(ends), ends, region: Region { worst: None, ..region.clone() } }
    };
    let mut bars: Vec<Bar> = regions.iter().map(bar).collect();
    bars.sort_by(|a, b| a.span[0].total_cmp(&b.span[0]));
    bars.dedup_by(|next, kept| {
        let look =
            |Bar { region, .. }: &Bar| (region.max_ulp, region.limit_ulp, region.special > 0, region.over_limit > 0);
        let is_one =
            next.span[0] - kept.span[1] < 0.01 && (kept.span[1] - kept.span[0] < LEAST_BAR || look(kept) == look(next));
        is_one.then(|| kept.join(next)).is_some()
    });
    bars
}

/// Level stretches at the height of each bar that has one, joined where the bars touch.
fn steps(svg: &mut Svg, class: &str, bars: &[Bar], height: impl Fn(&Bar) -> Option<f64>) {
    let touch = |a: &Bar, b: &Bar| b.span[0] - a.span[1] < 0.01 && height(a).is_some() && height(b).is_some();
    for run in bars.chunk_by(touch) {
        let points: Vec<Point> =
            run.iter().filter_map(|bar| height(bar).map(|y| bar.span.map(|x| [x, y]))).flatten().collect();
        (!points.is_empty()).then(|| svg.line(class, &points));
    }
}

fn scale(bars: &[Bar], before: &[Bar], flat_limit: Option<f64>) -> Scale {
    let errors = bars.iter().chain(before).map(|bar| bar.region.max_ulp);
    let largest = errors.clone().filter(|&error| error < INFINITE).fold(0.5, f64::max);
    // A limit that varies is followed only so far above the errors.
    let limits = || bars.iter().filter_map(|bar| bar.region.limit_ulp).chain(flat_limit);
    let least = limits().reduce(f64::min).map_or(largest, |least| least.max(largest));
    match limits().fold(least, f64::max).min(4.0 * least) {
        top if top <= 20.0 && errors.clone().all(|error| error < INFINITE) => Scale::linear(1.15 * top, [BOTTOM, TOP]),
        top => Scale::logarithmic([0.1, top.max(100.0).powf(1.12)], [BOTTOM, TOP]),
    }
}

fn mark(svg: &mut Svg, [x, y]: Point, words: &str) {
    svg.circle("bold", [x, y], 5.0, words);
    let width = text_width(words);
    let (x, anchor) =
        if x + 9.0 + width < RIGHT { (x + 9.0, Anchor::Start) } else { ((x - 9.0).max(width), Anchor::End) };
    svg.text("ink", [x, y - 11.0], anchor, words);
}

/// With `is_near`, only the binades near the witness's; and None if that shows no more. `before` is drawn as a line.
pub(crate) fn envelope(report: &SweepReport, before: Option<&SweepReport>, is_near: bool) -> Option<Svg> {
    let (axis, format) = report.region_axis()?;
    let own = |witness: &Witness| witness.args.get(axis).map(|bits| bits.get());
    let binade = |bits: u64| magnitude(format, bits) >> format.fraction_bits();
    let binades = || report.regions.iter().map(|region| binade(region.first.get()));
    let (lowest, highest) = (binades().min()?, binades().max()?);
    let shown = match is_near {
        true if highest - lowest < 2 * NEAR_BINADES => return None,
        true => {
            let first = binade(own(report.worst.as_ref()?)?)
                .saturating_sub(NEAR_BINADES / 2)
                .clamp(lowest, highest + 1 - NEAR_BINADES);
            first..first + NEAR_BINADES
        }
        false => 0..u64::MAX,
    };
    let [regions, earlier] = [Some(report), before].map(|own| {
        own.iter()
            .flat_map(|own| &own.regions)
            .filter(|region| shown.contains(&binade(region.first.get())))
            .collect::<Vec<_>>()
    });
    let ends = regions.iter().flat_map(|region| [region.first.get(), region.last.get()]);
    let line = NumberLine::new(format, shown.start << format.fraction_bits(), ends)?;
    let [bars, earlier] = [regions, earlier].map(|regions| bars(&regions, &line, format));

    let look = |bar: &Bar| ((bar.region.max_ulp * 50.0).round(), bar.region.over_limit > 0, bar.region.special > 0);
    if is_near && bars.iter().chain(&earlier).all(|bar| look(bar) == look(&bars[0])) {
        return None;
    }

    // A flat limit holds where there was no error to measure, too.
    let flat =
        report.criteria.limit.as_ref().and_then(|limit| limit.parse::<f64>().ok()).filter(|limit| limit.is_finite());
    let (mut svg, scale) =
        (Svg::new(&format!("The error of {}", report.target), BOTTOM + 50.0), scale(&bars, &earlier, flat));
    svg.levels("error, ULP", TOP - 14.0, scale.ticks());
    for bar @ Bar { span: [from, to], region, .. } in &bars {
        let (y, width, hint) =
            (scale.at(region.max_ulp).min(BOTTOM - 0.5), (to - from + 0.2).max(1.2), bar.hint(format));
        svg.rect(if region.over_limit > 0 { "over bars" } else { "mark bars" }, [*from, y], [width, BOTTOM - y], &hint);
        (region.special > 0).then(|| svg.rect("special", [*from, TOP - 24.0], [width.max(3.0), 6.0], &hint));
    }
    steps(&mut svg, "before", &earlier, |bar| Some(scale.at(bar.region.max_ulp)));
    steps(&mut svg, "limit", &bars, |bar| {
        flat.or(bar.region.limit_ulp).map(|limit| scale.at(limit)).filter(|&y| y > TOP)
    });
    svg.places(&report.region_argument, [LEFT, RIGHT, BOTTOM], line.ticks());
    match &report.worst {
        Some(worst) => {
            let [from, to] = line.span([own(worst)?; 2]);
            let size = if report.max_ulp < INFINITE {
                report.at_least(figure(round_up(report.max_ulp, 4)))
            } else {
                "over 1e308".into()
            };
            let words = format!("{size} ULP at {}", report.input(worst));
            mark(
                &mut svg,
                [from.midpoint(to), scale.at(report.max_ulp)],
                if words.len() < 110 { &words } else { &size },
            );
        }
        None => svg.text(
            "ink",
            [LEFT.midpoint(RIGHT), TOP.midpoint(BOTTOM)],
            Anchor::Middle,
            "No result had an error to measure.",
        ),
    }
    let any = |test: fn(&Region) -> bool| bars.iter().any(|bar| test(&bar.region));
    let key = [
        (before.is_some(), "before", "before"),
        (before.is_some(), "mark", "after"),
        (any(|own| own.over_limit > 0), "over", "over the limit"),
        (any(|own| own.special > 0), "special", "special mismatches"),
        (flat.is_some() || any(|own| own.limit_ulp.is_some()), "limit", "limit"),
    ];
    svg.key(&key.into_iter().filter(|entry| entry.0).map(|(_, class, words)| (class, words)).collect::<Vec<_>>());
    Some(svg)
}
