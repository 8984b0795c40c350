//! The section that sets two runs of one target side by side, before and after.

use super::run::{SavedSweep, machine};
use super::survey::{identity, max_ulp_cell, task};
use super::sweeps::envelopes;
use crate::block::{Block, Cell, Section, Tone};
use lastbit_schema::text::{count, figure};
use lastbit_sweep::AccuracyChange;
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy)]
struct Pair<'a> {
    before: SavedSweep<'a>,
    after: SavedSweep<'a>,
}

/// Pairs each target's first sweep with its last, if they are from different runs. A run may sweep a target several
/// times, as with a suite's variants; then the nth sweep in one run is paired with the nth in another. Shards and
/// paused sweeps are skipped.
fn pairs<'a>(sweeps: &[SavedSweep<'a>]) -> Vec<Pair<'a>> {
    let mut pairs = Vec::new();
    let mut times_seen_in_run = HashMap::new();
    let mut index_of_pair = HashMap::new();
    for &sweep in sweeps.iter().filter(|sweep| sweep.report.part.is_none()) {
        let target = identity(sweep.report);
        let times = times_seen_in_run.entry((std::ptr::from_ref(sweep.run), target.clone())).or_insert(0);
        *times += 1;
        let index = *index_of_pair.entry((target, *times)).or_insert(pairs.len());
        if index == pairs.len() {
            pairs.push(Pair { before: sweep, after: sweep });
        }
        pairs[index].after = sweep;
    }
    pairs.retain(|pair| !pair.before.is_from_same_run(&pair.after));
    pairs
}

fn change_cell(pair: Pair) -> Cell {
    let (words, tone) = match AccuracyChange::between(pair.before.report, pair.after.report) {
        AccuracyChange::OtherRules => ("judged by other rules", Tone::Doubtful),
        AccuracyChange::WorseOnSample => ("worse, on a sample", Tone::Bad),
        AccuracyChange::NoWorseOnSample => ("no worse, on a sample", Tone::Plain),
        AccuracyChange::BetterAndWorse => ("better and worse", Tone::Doubtful),
        AccuracyChange::Worse => ("worse", Tone::Bad),
        AccuracyChange::MoreExcused => ("more are excused", Tone::Doubtful),
        AccuracyChange::Better => ("better", Tone::Good),
        AccuracyChange::OtherResults => ("other results", Tone::Doubtful),
        AccuracyChange::SameFigures => ("the same figures", Tone::Plain),
    };
    Cell::new(words, "", tone)
}

/// Both sweeps in one picture, and their figures in two columns.
fn details(Pair { before, after }: Pair) -> Vec<Block> {
    let row = |label: &str, value: &dyn Fn(SavedSweep) -> String| vec![label.to_owned(), value(before), value(after)];
    let worst_input =
        |sweep: SavedSweep| sweep.report.worst.as_ref().map(|worst| sweep.report.input(worst)).unwrap_or_default();
    let mut rows = vec![
        vec![String::new(), "before".into(), "after".into()],
        row("max ULP", &|sweep| sweep.report.at_least(figure(sweep.report.max_ulp))),
        row("at", &worst_input),
        row("inputs", &|sweep| count(sweep.report.inputs)),
        row("misrounded", &|sweep| count(sweep.report.misrounded)),
        row("special", &|sweep| count(sweep.report.special)),
        row("excused", &|sweep| count(sweep.report.excused)),
        row("ns per call", &|sweep| format!("{:.2}", sweep.report.ns_per_call)),
    ];
    for name in BTreeSet::from_iter(before.report.origin.keys().chain(after.report.origin.keys())) {
        rows.push(row(name, &|sweep| sweep.report.origin.get(name).cloned().unwrap_or_default()));
    }
    rows.push(row("machine", &|sweep| machine(sweep.run)));
    rows.push(row("command", &|sweep| sweep.run.command.clone().unwrap_or_default()));
    envelopes(after.report, Some(before.report)).into_iter().chain([Block::table(rows, 3)]).collect()
}

/// None if no target was swept in two runs.
pub(crate) fn section(sweeps: &[SavedSweep]) -> Option<Section> {
    let pairs = pairs(sweeps);
    let tone = pairs.iter().map(|&pair| change_cell(pair).tone).max()?;
    let mut rows = vec![["target", "change", "max ULP before", "after"].map(Cell::plain).to_vec()];
    let mut blocks = Vec::new();
    for &pair in &pairs {
        let target = &pair.after.report.target;
        let task = task(pair.after.report);
        let change = change_cell(pair);
        if pairs.len() == 1 {
            blocks = details(pair);
        } else {
            let title = format!("{target}: {}", change.text);
            blocks.push(Section { title, tone: change.tone, blocks: details(pair) }.folded());
        }
        let name = Cell::new(target, format!("{}, {}", task.name, task.note), Tone::Plain);
        rows.push(vec![name, change, max_ulp_cell(pair.before.report), max_ulp_cell(pair.after.report)]);
    }
    blocks.insert(0, Block::Table { rows, left_columns: 2 });
    Some(Section { title: "Before and after".into(), tone, blocks })
}
