//! The section on comparisons of tensors.

use super::run::{SavedRun, facts};
use crate::block::{Block, Cell, Section, Tone};
use crate::draw::{self, Legend};
use lastbit_error::{Spelling, message};
use lastbit_schema::DiffReport;
use lastbit_schema::text::Summary;

/// The most tensors whose maps are drawn. Those that disagree come first.
const MAX_DRAWN: usize = 100;
/// Where the verdict is in a tensor's row of the summary.
const VERDICT_COLUMN: usize = 1;

fn tone(report: &DiffReport) -> Tone {
    if report.agrees() { Tone::Good } else { Tone::Bad }
}

fn one_tensor(run: &SavedRun, report: &DiffReport) -> Section {
    let mut blocks = vec![Block::Text(tone(report), format!("{}: {}", report.verdict, report.headline()))];
    if let Some(map) = &report.map {
        let caption = "The worst element in each cell, in representable values.";
        blocks.push(Block::figure(draw::heat_map(map, &Legend::DIFF), caption, []));
    }
    blocks.push(facts(run, report.rows(Spelling::Command)));
    let name = if report.name.is_empty() { "two tensors" } else { &report.name };
    Section { title: format!("Comparison of {name}"), tone: tone(report), blocks }
}

fn summary_row(report: &DiffReport) -> Vec<Cell> {
    let mut cells: Vec<Cell> = report.row().into_iter().map(Cell::plain).collect();
    cells.resize(Summary::HEADER.len(), Cell::default());
    cells[VERDICT_COLUMN].tone = tone(report);
    cells
}

/// One tensor in full; or a table of several, with a fold for each that has a map. None if there are none.
pub(crate) fn section(run: &SavedRun, reports: &[&DiffReport]) -> Option<Section> {
    let worst = reports.iter().map(|report| tone(report)).max()?;
    if let [only] = reports {
        return Some(one_tensor(run, only));
    }
    let mut rows = vec![Summary::HEADER.map(Cell::plain).to_vec()];
    rows.extend(reports.iter().map(|report| summary_row(report)));
    let mut blocks = vec![Block::Table { rows, left_columns: Summary::HEADER.len() }, facts(run, Vec::new())];

    let mut drawable: Vec<&DiffReport> = reports.iter().copied().filter(|report| report.map.is_some()).collect();
    drawable.sort_by_key(|report| report.agrees());
    blocks.extend(drawable.iter().take(MAX_DRAWN).map(|report| one_tensor(run, report).folded()));
    if drawable.len() > MAX_DRAWN {
        let advice = message!("Only {} are drawn; `diff <name>` chooses others.", MAX_DRAWN);
        blocks.push(Block::Text(Tone::Plain, advice.spelled(Spelling::Command)));
    }
    Some(Section { title: format!("Comparison of {} tensors", reports.len()), tone: worst, blocks })
}
