//! The section on a trade-off. At each shape it has a ladder: a list of steps, of which the first is the stock order.

use super::run::{SavedRun, facts};
use crate::block::{Block, Cell, Section, Tone};
use crate::draw;
use lastbit_schema::text::short;
use lastbit_schema::{SpeedVerdict, StepReport, TRADEOFF_LEGEND, TradeoffTable};
use std::collections::HashSet;
use std::ops::Range;

/// With more shapes than this, each is folded away.
const MAX_UNFOLDED: usize = 2;
/// The zoomed picture shows the steps whose error and speed, as ratios to the first step's, are in these ranges.
const NEAR_ERROR: Range<f64> = 0.2..5.0;
const NEAR_SPEED: Range<f64> = 0.6..1.7;
/// The zoomed picture is drawn only if it has at least this many steps, and leaves some out.
const LEAST_NEAR_STEPS: usize = 4;

fn step_tone(step: &StepReport) -> Tone {
    match step.verdict {
        SpeedVerdict::Faster => Tone::Good,
        SpeedVerdict::Tie | SpeedVerdict::Slower => Tone::Plain,
        SpeedVerdict::Wrong => Tone::Bad,
    }
}

fn step_row(step: &StepReport) -> Vec<Cell> {
    let [speed, interval] = step.speed();
    let from = step.previous.as_ref().map(|previous| format!("from {previous}")).unwrap_or_default();
    vec![
        Cell::new(step.marked_name(), from, Tone::Plain),
        Cell::plain(&step.change),
        Cell::new(speed, "", step_tone(step)),
        Cell::plain(interval),
        Cell::plain(short(step.vs_exact.rms)),
        Cell::plain(short(step.vs_exact.max)),
        Cell::plain(step.same_as_stock()),
    ]
}

/// A second picture, of the steps that crowd around the first.
fn closer_picture(steps: &[&StepReport]) -> Option<Block> {
    let first = steps[0];
    let is_near = |step: &&StepReport| {
        NEAR_ERROR.contains(&(step.vs_exact.rms / first.vs_exact.rms))
            && NEAR_SPEED.contains(&(step.speedup / first.speedup))
    };
    let near: Vec<&StepReport> = steps.iter().copied().filter(is_near).collect();
    let shows_more = (LEAST_NEAR_STEPS..steps.len()).contains(&near.len());
    shows_more.then(|| Block::figure(draw::frontier(&near), "The same, near the stock kernel's order.", []))
}

/// The steps at one shape.
fn ladder(steps: &[&StepReport]) -> Section {
    let tone = if steps.iter().any(|step| step_tone(step) == Tone::Bad) {
        Tone::Bad
    } else if steps[0].unmatched.is_some() {
        Tone::Doubtful
    } else {
        Tone::Plain
    };
    let text = TradeoffTable { steps, is_full: false };
    let remarks = text.opening().into_iter().chain(text.remarks()).map(|line| line.trim().to_owned());
    let caption = "Speed against error. Green steps are unbeaten, and the bars are 95% intervals.";
    let mut blocks = vec![
        Block::Text(tone, remarks.collect::<Vec<_>>().join("\n")),
        Block::figure(draw::frontier(steps), caption, []),
    ];
    blocks.extend(closer_picture(steps));
    let header = ["step", "change", "speed-up", "95% interval", "RMS error", "max error", "same as stock"];
    let mut rows = vec![header.map(Cell::plain).to_vec()];
    rows.extend(steps.iter().map(|step| step_row(step)));
    blocks.push(Block::Table { rows, left_columns: 2 });
    Section { title: text.heading(), tone, blocks }
}

/// Each step's speed-up and RMS error, with a row for each shape and a column for each step.
fn overview(ladders: &[&[&StepReport]]) -> Block {
    let mut seen = HashSet::new();
    let all_names = ladders.iter().copied().flatten().map(|step| step.step.as_str());
    let names: Vec<&str> = all_names.filter(|name| seen.insert(*name)).collect();
    let cell = |step: &&StepReport| {
        let [speed, _interval] = step.speed();
        Cell::new(speed + if step.unbeaten { " *" } else { "" }, short(step.vs_exact.rms), step_tone(step))
    };
    let mut rows = vec![["shape"].iter().chain(&names).copied().map(Cell::plain).collect()];
    for steps in ladders {
        let mut cells = vec![Cell::new(&steps[0].shape, if steps[0].matched { "" } else { "unmatched" }, Tone::Plain)];
        cells.extend(
            names.iter().map(|name| steps.iter().find(|step| step.step == *name).map(cell).unwrap_or_default()),
        );
        rows.push(cells);
    }
    Block::Table { rows, left_columns: 1 }
}

/// None if there are no steps.
pub(crate) fn section(run: &SavedRun, steps: &[&StepReport]) -> Option<Section> {
    let conditions = &steps.first()?.conditions;
    // A step with no `previous` starts the ladder of the next shape.
    let ladders: Vec<&[&StepReport]> = steps.chunk_by(|_, next| next.previous.is_some()).collect();
    let mut blocks = Vec::new();
    if ladders.len() > 1 {
        let explanation = "Each step's speed-up over the stock kernel, with its RMS error; then each over all shapes, \
                           in geometric means.";
        blocks.push(Block::Text(Tone::Plain, explanation.into()));
        blocks.push(overview(&ladders));
        blocks.push(Block::table(lastbit_kernel::report::tradeoff_summary(steps).rows(), 1));
    }
    for section in ladders.iter().map(|steps| ladder(steps)) {
        if ladders.len() > MAX_UNFOLDED {
            blocks.push(section.folded());
        } else {
            blocks.push(Block::Text(Tone::Plain, section.title));
            blocks.extend(section.blocks);
        }
    }
    blocks.push(Block::Text(Tone::Plain, TRADEOFF_LEGEND.trim().into()));
    blocks.push(facts(run, conditions.origin.iter().map(|(name, value)| vec![name.clone(), value.clone()]).collect()));
    Some(Section { title: format!("Trade-off for {}", conditions.target), tone: Tone::Plain, blocks })
}
