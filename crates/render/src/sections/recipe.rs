//! The section on a recipe, with its order of additions drawn as a tree.

use super::run::{SavedRun, facts};
use crate::block::{Block, Section, Tone};
use crate::draw;
use lastbit_error::{Error, Result, Spelling};
use lastbit_kernel::{Outline, Recipe, ShapeGrid};
use lastbit_schema::RecipeReport;
use lastbit_schema::text::count;
use lastbit_targets::CallingConvention;

/// The largest M, N or K at which a tree is drawn, since outlining an order first lists all of its terms.
const MAX_DRAWN_SIZE: usize = 1 << 22;

/// The tree as indented text.
fn indented(outline: &Outline, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    match outline {
        Outline::Terms(words, _) | Outline::Elided(words, _) => format!("{indent}{words}\n"),
        Outline::Sum(parts, format) => {
            let format = format.map(|format| format!(" in {format}")).unwrap_or_default();
            let parts: String = parts.iter().map(|part| indented(part, depth + 1)).collect();
            format!("{indent}add in turn{format}:\n{parts}")
        }
    }
}

/// A picture for each order that the recipe uses at this shape. Different outputs may be summed in different orders.
fn trees(recipe: &Recipe, shape: &str) -> Result<Vec<Block>> {
    let shape = shape.parse::<ShapeGrid>()?.shapes(CallingConvention::Mnk)?[0];
    if shape.m.max(shape.n).max(shape.k) > MAX_DRAWN_SIZE {
        return Err(Error::input(format!("sizes are limited to {MAX_DRAWN_SIZE}")));
    }
    let tree = |(words, outputs, outline): (String, usize, Outline)| {
        let is_every_output = outputs == shape.m * shape.n;
        let share = if is_every_output { String::new() } else { format!(" ({} outputs)", count(outputs as u64)) };
        let caption = format!("At K = {}, {words}{share}.", shape.k);
        let fallback = [Block::Text(Tone::Plain, caption.clone()), Block::Code(indented(&outline, 0))];
        Block::figure(draw::tree(&outline, shape.k), caption, fallback)
    };
    Ok(recipe.outlines(shape)?.into_iter().map(tree).collect())
}

pub(crate) fn section(run: &SavedRun, report: &RecipeReport) -> Section {
    let tone = report.verdict.into();
    let mut blocks: Vec<Block> = report.conclusions().into_iter().map(|line| Block::Text(tone, line)).collect();
    blocks.extend(report.warning.iter().map(|warning| Block::Text(Tone::Doubtful, format!("Warning: {warning}."))));

    let labels = std::iter::once("recipe").chain(std::iter::repeat(""));
    let lines = report.explanation.iter().chain(&report.reach);
    let mut rows: Vec<_> = labels.zip(lines).map(|(label, line)| vec![label.to_owned(), line.clone()]).collect();
    if let Some(text) = &report.recipe {
        let drawn = Recipe::parse(text).and_then(|recipe| {
            rows.extend(recipe.source.iter().map(|(name, value)| vec![name.clone(), value.clone()]));
            trees(&recipe, &report.shape)
        });
        blocks.extend(drawn.unwrap_or_else(|error| {
            let cause = error.message().spelled(Spelling::Command);
            vec![Block::Text(Tone::Doubtful, format!("No tree is drawn: {cause}."))]
        }));
    }
    blocks.push(facts(run, rows));
    Section { title: format!("{} at {}", report.target, report.shape), tone, blocks }
}
