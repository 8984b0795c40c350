//! The section on what `check` or `lock` found.

use super::run::{SavedRun, SavedSweep, facts};
use super::sweeps;
use crate::block::{Block, Cell, Section, Tone};
use lastbit_schema::CheckReport;
use lastbit_schema::text::figure;

fn row(check: &CheckReport) -> Vec<Cell> {
    let limit = check.sweep().and_then(|sweep| sweep.criteria.limit.clone());
    let max_ulp = check.sweep().zip(check.max_ulp()).map(|(sweep, ulp)| sweep.at_least(figure(ulp)));
    let locked_max_ulp = check.baseline.as_ref().map(|baseline| figure(baseline.max_ulp));
    let mut cells = vec![Cell::plain(check.title()), Cell::new(check.status_word(), "", check.verdict().into())];
    cells.extend([limit, max_ulp, locked_max_ulp].map(|text| Cell::plain(text.unwrap_or_default())));
    cells
}

fn fold(run: &SavedRun, check: &CheckReport) -> Block {
    // A stored witness may fail where the sweep did not, so the check's text takes the place of the sweep's verdict.
    let mut blocks = vec![Block::Code(check.to_string())];
    blocks.extend(check.sweep().into_iter().flat_map(|report| sweeps::details(SavedSweep { run, report })));
    Section { title: check.title(), tone: check.verdict().into(), blocks }.folded()
}

/// A table of the entries, and a fold for each. None if there are none.
pub(crate) fn section(run: &SavedRun, checks: &[&CheckReport]) -> Option<Section> {
    let tone = checks.iter().map(|check| Tone::from(check.verdict())).max()?;
    let mut rows = vec![["entry", "status", "limit", "max ULP", "in the lock"].map(Cell::plain).to_vec()];
    rows.extend(checks.iter().map(|check| row(check)));
    let mut blocks = vec![Block::Table { rows, left_columns: 3 }, facts(run, Vec::new())];
    blocks.extend(checks.iter().map(|check| fold(run, check)));
    Some(Section { title: "Published limits".into(), tone, blocks })
}
