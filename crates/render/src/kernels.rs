//! The sections on recipes and on trade-offs.

use crate::block::{Block, Cell, Section, Tone};
use crate::draw;
use crate::source::Source;
use lastbit_error::{Error, Result};
use lastbit_kernel::{Grid, Outline, Recipe};
use lastbit_schema::Race;
use lastbit_schema::text::{count, short};
use lastbit_schema::{LADDER_KEY, LadderSummary, LadderText, RecipeReport, StepReport};
use lastbit_targets::Operation;

/// An order is laid out in full before it is outlined, so the sizes are limited.
const MAX_DRAWN_SIZE: usize = 1 << 22;
/// So many shapes of a grid are plotted unasked.
const MAX_OPEN: usize = 2;

fn listed(outline: &Outline, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    match outline {
        Outline::Terms(words, _) | Outline::Elided(words, _) => format!("{indent}{words}\n"),
        Outline::Sum(parts, format) => {
            let format = format.map(|format| format!(" in {format}")).unwrap_or_default();
            format!(
                "{indent}add in turn{format}:\n{}",
                parts.iter().map(|part| listed(part, depth + 1)).collect::<String>()
            )
        }
    }
}

fn trees(recipe: &Recipe, shape: &str) -> Result<Vec<Block>> {
    let shape = shape.parse::<Grid>()?.shapes(Operation::Mnk)?[0];
    if shape.m.max(shape.n).max(shape.k) > MAX_DRAWN_SIZE {
        return Err(Error::input(format!("sizes are limited to {MAX_DRAWN_SIZE}")));
    }
    let tree = |(words, outputs, outline): (String, usize, Outline)| {
        let share =
            if outputs == shape.m * shape.n { String::new() } else { format!(" ({} outputs)", count(outputs as u64)) };
        let caption = format!("At K = {}, {words}{share}.", shape.k);
        let otherwise = [Block::Text(Tone::Plain, caption.clone()), Block::Code(listed(&outline, 0))];
        Block::figure(draw::tree(&outline, shape.k), caption, otherwise)
    };
    Ok(recipe.outlines(shape)?.into_iter().map(tree).collect())
}

pub(crate) fn recipe(source: &Source, report: &RecipeReport) -> Section {
    let (tone, mut facts) = (report.verdict.into(), Vec::new());
    let mut blocks: Vec<Block> = report.conclusions().into_iter().map(|line| Block::Text(tone, line)).collect();
    blocks.extend(report.warning.iter().map(|warning| Block::Text(Tone::Doubtful, format!("Warning: {warning}."))));
    let lines = report.explanation.iter().chain(&report.reach).enumerate();
    facts.extend(lines.map(|(at, line)| vec![if at == 0 { "recipe" } else { "" }.to_owned(), line.clone()]));
    let drawn = report.recipe.iter().map(|text| {
        Recipe::parse(text).and_then(|recipe| {
            facts.extend(recipe.source.iter().map(|(name, value)| vec![name.clone(), value.clone()]));
            trees(&recipe, &report.shape)
        })
    });
    blocks.extend(drawn.flat_map(|drawn| {
        drawn.unwrap_or_else(|cause| vec![Block::Text(Tone::Doubtful, format!("No tree is drawn: {cause}."))])
    }));
    blocks.push(crate::source::facts(source, facts));
    Section { title: format!("{} at {}", report.target, report.shape), tone, blocks }
}

fn step_tone(step: &StepReport) -> Tone {
    match step.verdict {
        Race::Faster => Tone::Good,
        Race::Tie | Race::Slower => Tone::Plain,
        Race::Wrong => Tone::Bad,
    }
}

fn ladder(steps: &[&StepReport]) -> Section {
    let header = ["step", "change", "speed-up", "95% interval", "RMS error", "max error", "same as stock"];
    let mut rows = vec![header.map(Cell::plain).to_vec()];
    rows.extend(steps.iter().map(|step| {
        let [speed, interval] = step.speed();
        let errors = [short(step.vs_exact.rms), short(step.vs_exact.max), step.same_as_stock()].map(Cell::plain);
        let from = step.previous.as_ref().map(|previous| format!("from {previous}")).unwrap_or_default();
        let start = [
            Cell::new(step.marked_name(), from, Tone::Plain),
            Cell::plain(&step.change),
            Cell::new(speed, "", step_tone(step)),
            Cell::plain(interval),
        ];
        start.into_iter().chain(errors).collect()
    }));
    let (text, tone) = (
        LadderText { steps, is_full: false },
        steps.iter().map(|step| step_tone(step)).max().filter(|&tone| tone == Tone::Bad),
    );
    let tone = tone.or(steps[0].unmatched.as_ref().map(|_| Tone::Doubtful)).unwrap_or_default();
    let remarks = text.opening().into_iter().chain(text.remarks()).map(|line| line.trim().to_owned());
    let caption = "Speed against error. Green steps are unbeaten, and the bars are 95% intervals.";
    let mut blocks = vec![
        Block::Text(tone, remarks.collect::<Vec<_>>().join("\n")),
        Block::figure(draw::frontier(steps), caption, []),
    ];
    let is_near = |step: &&StepReport| {
        (0.2..5.0).contains(&(step.vs_exact.rms / steps[0].vs_exact.rms))
            && (0.6..1.7).contains(&(step.speedup / steps[0].speedup))
    };
    let near: Vec<&StepReport> = steps.iter().copied().filter(is_near).collect();
    let is_closer = (4..steps.len()).contains(&near.len());
    blocks.extend(
        is_closer.then(|| Block::figure(draw::frontier(&near), "The same, near the stock kernel's order.", [])),
    );
    blocks.push(Block::Table(rows, 2));
    Section { title: text.heading(), tone, blocks }
}

/// Each step's speed-up and RMS error at each shape.
fn grid(ladders: &[&[&StepReport]]) -> Block {
    let mut seen = std::collections::HashSet::new();
    let names: Vec<&String> = ladders
        .iter()
        .flat_map(|steps| steps.iter().map(|step| &step.step))
        .filter(|name| seen.insert(*name))
        .collect();
    let mut rows =
        vec![[Cell::plain("shape")].into_iter().chain(names.iter().map(|name| Cell::plain(*name))).collect()];
    rows.extend(ladders.iter().map(|steps| {
        let cell = |step: &&StepReport| {
            let [speed, _] = step.speed();
            Cell::new(speed + if step.unbeaten { " *" } else { "" }, short(step.vs_exact.rms), step_tone(step))
        };
        let cells =
            names.iter().map(|name| steps.iter().find(|step| step.step == **name).map(cell).unwrap_or_default());
        let shape = Cell::new(&steps[0].shape, if steps[0].matched { "" } else { "unmatched" }, Tone::Plain);
        [shape].into_iter().chain(cells).collect()
    }));
    Block::Table(rows, 1)
}

pub(crate) fn tradeoff(source: &Source, steps: &[&StepReport]) -> Option<Section> {
    let conditions = &steps.first()?.conditions;
    let ladders: Vec<&[&StepReport]> = steps.chunk_by(|_, next| next.previous.is_some()).collect();
    let mut blocks = Vec::new();
    if ladders.len() > 1 {
        let key = "Each step's speed-up over the stock kernel, with its RMS error; then each over all shapes, in geometric means.";
        blocks.extend([
            Block::Text(Tone::Plain, key.into()),
            grid(&ladders),
            Block::table(LadderSummary::new(steps).rows(), 1),
        ]);
    }
    for section in ladders.iter().map(|steps| ladder(steps)) {
        match ladders.len() {
            ..=MAX_OPEN => blocks.extend([Block::Text(Tone::Plain, section.title)].into_iter().chain(section.blocks)),
            _ => blocks.push(section.folded()),
        }
    }
    let facts = conditions.origin.iter().map(|(name, value)| vec![name.clone(), value.clone()]).collect();
    blocks.extend([Block::Text(Tone::Plain, LADDER_KEY.trim().into()), crate::source::facts(source, facts)]);
    Some(Section { title: format!("Trade-off for {}", conditions.target), tone: Tone::Plain, blocks })
}
