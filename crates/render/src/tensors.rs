//! The section on comparisons of tensors.

use crate::block::{Block, Cell, Section, Tone};
use crate::draw::{self, Legend};
use crate::source::Source;
use lastbit_schema::{DiffReport, Summary};

/// Of many tensors, so many are drawn: those that diverge first.
const MAX_DRAWN: usize = 100;

fn tone(report: &DiffReport) -> Tone {
    if report.agrees() { Tone::Good } else { Tone::Bad }
}

fn section(source: &Source, report: &DiffReport) -> Section {
    let map = report.map.iter().map(|map| {
        Block::figure(
            draw::heat_map(map, &Legend::DIFF),
            "The worst element in each cell, in representable values.",
            [],
        )
    });
    let verdict = Block::Text(tone(report), format!("{}: {}", report.verdict, report.headline()));
    let blocks = [verdict].into_iter().chain(map).chain([crate::source::facts(source, report.rows())]).collect();
    Section {
        title: format!("Comparison of {}", if report.name.is_empty() { "two tensors" } else { &report.name }),
        tone: tone(report),
        blocks,
    }
}

pub(crate) fn diffs(source: &Source, reports: &[&DiffReport]) -> Option<Section> {
    let worst = reports.iter().map(|report| tone(report)).max()?;
    if let [only] = reports {
        return Some(section(source, only));
    }
    let mut rows = vec![Summary::HEADER.map(Cell::plain).to_vec()];
    rows.extend(reports.iter().map(|report| {
        let mut cells: Vec<Cell> = report.row().into_iter().map(Cell::plain).collect();
        cells.resize(Summary::HEADER.len(), Cell::default());
        cells[1].tone = tone(report);
        cells
    }));
    let mut differing: Vec<&&DiffReport> = reports.iter().filter(|report| report.map.is_some()).collect();
    differing.sort_by_key(|report| report.agrees());
    let mut blocks = vec![Block::Table(rows, usize::MAX), crate::source::facts(source, Vec::new())];
    blocks.extend(differing.iter().take(MAX_DRAWN).map(|report| section(source, report).folded()));
    blocks.extend(
        (differing.len() > MAX_DRAWN)
            .then(|| Block::Text(Tone::Plain, format!("Only {MAX_DRAWN} are drawn; `diff --name` chooses others."))),
    );
    Some(Section { title: format!("Comparison of {} tensors", reports.len()), tone: worst, blocks })
}
