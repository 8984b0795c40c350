//! Several sweeps in one table, with a row for each function and a column for each library or device.

use super::run::{SavedSweep, facts};
use crate::block::{Block, Cell, Section, Tone};
use lastbit_schema::text::{count, figure, round_up};
use lastbit_schema::{SweepReport, Verdict};
use lastbit_sweep::CommonLimit;
use std::collections::{HashMap, HashSet};

const EXPLANATION: &str = "The largest errors, in ULP and rounded up; ≥ marks a lower bound. The tightest limit is the \
                           least that the whole row passes, and cr is correct rounding.";

/// The heading of a row or a column.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Label {
    pub name: String,
    /// Shown in small print.
    pub note: String,
}

impl Label {
    fn cell(&self) -> Cell {
        Cell::new(&self.name, &self.note, Tone::Plain)
    }
}

/// What was computed: the function, with its formats, ranges and rounding.
pub(super) fn task(report: &SweepReport) -> Label {
    let criteria = &report.criteria;
    let format = &criteria.format;
    let mut details = vec![criteria.argument_format().map_or(format.clone(), |from| format!("{from} to {format}"))];
    details.extend(report.ranges.iter().cloned());
    details.extend((criteria.rounding != "nearest").then(|| format!("rounding {}", criteria.rounding)));
    details.extend(criteria.saturate.then(|| "saturating".into()));
    Label { name: criteria.function.clone(), note: details.join(", ") }
}

/// The key by which two sweeps count as runs of the same target.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Identity<'a> {
    task: Label,
    target: &'a str,
    device: Option<&'a String>,
}

pub(super) fn identity(report: &SweepReport) -> Identity<'_> {
    Identity { task: task(report), target: &report.target, device: report.origin.get("device") }
}

/// A sweep's column heading: the device, library, package or file that the target is from, and how it was built.
fn provider(report: &SweepReport) -> Label {
    let fact = |name: &str| report.origin.get(name).map(String::as_str);
    let (prefix, _) = report.target.split_once(':').unwrap_or((&report.target, ""));
    let library = fact("library").and_then(|path| path.rsplit('/').next());
    // Every external program has the prefix `exec`, so it is named by its whole command.
    let from_target = if prefix == "exec" { &report.target } else { prefix };
    let name = fact("device").or(library).or(fact("arrays")).unwrap_or(from_target);
    let back_end = fact("device").map(|_| prefix);
    let width = fact("vector").map(|width| format!("vectors of {width}"));
    let details: Vec<&str> = [back_end, fact("flags"), width.as_deref()].into_iter().flatten().collect();
    Label { name: name.into(), note: details.join(", ") }
}

/// The target without its file or back end.
fn symbol(report: &SweepReport) -> &str {
    report.target.split_once(':').map_or(&report.target, |(_, symbol)| symbol)
}

/// Where a sweep goes in the table.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Position {
    row: Label,
    column: Label,
}

/// Gives each sweep its own cell: the row is its task, and the column its provider.
///
/// A provider may have one function under two symbols. On a device, the second symbol, such as `native_exp`, gets
/// another row. For a library, the column is split by the symbols' pattern, such as `fast_*`. A repeated sweep gets
/// another column.
///
/// A provider may have a function under two symbols. A device's second one, such as `native_exp`, gets another row. A
/// library's columns are split by the pattern of the symbol, such as `fast_*`. A repeated sweep gets another column.
fn positions(sweeps: &[SavedSweep]) -> Vec<Position> {
    let reports = || sweeps.iter().map(|sweep| sweep.report);
    let mut positions: Vec<_> =
        reports().map(|report| Position { row: task(report), column: provider(report) }).collect();
    let mut first_symbols = HashMap::new();
    let mut split_columns = HashSet::new();
    for (position, report) in positions.iter_mut().zip(reports()) {
        if *first_symbols.entry(position.clone()).or_insert(symbol(report)) == symbol(report) {
            continue;
        } else if report.origin.contains_key("device") {
            position.row.name += &format!(", as {}", symbol(report));
        } else {
            split_columns.insert(position.column.clone());
        }
    }
    let mut times_seen = HashMap::new();
    for (position, report) in positions.iter_mut().zip(reports()) {
        if split_columns.contains(&position.column) {
            let pattern = symbol(report).replacen(&report.criteria.function, "*", 1);
            let separator = if position.column.note.is_empty() { "" } else { ", " };
            position.column.note += &format!("{separator}{pattern}");
        }
        let times = times_seen.entry(position.clone()).or_insert(0);
        *times += 1;
        if *times > 1 {
            position.column.name += &format!(", run {times}");
        }
    }
    positions
}

/// A sweep's largest error, with its verdict and any results that the figure leaves out.
pub(super) fn max_ulp_cell(report: &SweepReport) -> Cell {
    let limit = report.criteria.limit.as_ref().map(|limit| match report.clauses.len() {
        1 => limit.as_str(),
        _ => report.criteria.spec.as_deref().unwrap_or("its limit"),
    });
    let mut notes = Vec::from_iter(match (report.verdict, limit) {
        (Verdict::Incomplete, _) => Some("incomplete".into()),
        (Verdict::Pass, Some(limit)) => Some(format!("meets {limit}")),
        (Verdict::Fail, Some(limit)) => Some(format!("fails {limit}")),
        _ => None,
    });
    for (number, class) in [(report.special, "special"), (report.undecided, "undecided"), (report.excused, "excused")] {
        notes.extend((number > 0).then(|| format!("{} {class}", count(number))));
    }
    let maximum = match report.worst {
        Some(_) => report.at_least(figure(round_up(report.max_ulp, 4))),
        None => "no figure".into(),
    };
    Cell::new(maximum, notes.join("; "), report.verdict.into())
}

/// The tightest limit that a whole row passes, with any caveats, such as `on a sample`.
fn common_limit_cell(row: &[&SweepReport]) -> Cell {
    let is_sampled = row.iter().any(|report| !report.exhaustive);
    let limit = match CommonLimit::of(row) {
        CommonLimit::Impossible => return Cell::new("none", "special mismatches", Tone::Plain),
        CommonLimit::Unknown => return Cell::plain("unknown"),
        CommonLimit::CorrectlyRounded => "cr".into(),
        CommonLimit::Ulp(ulp) => format!("{}{}", if is_sampled { "≥ " } else { "" }, figure(round_up(ulp, 4))),
    };
    let has_excuses = row.iter().any(|report| report.excused > 0);
    let mixes_ulps = row.iter().any(|report| report.criteria.ulp_definition != row[0].criteria.ulp_definition);
    let caveats = [
        is_sampled.then_some("on a sample"),
        has_excuses.then_some("with excuses"),
        mixes_ulps.then_some("ulp differs"),
    ];
    Cell::new(limit, caveats.into_iter().flatten().collect::<Vec<_>>().join("; "), Tone::Plain)
}

/// Each label once, in the order in which they first come.
fn distinct<'a>(labels: impl Iterator<Item = &'a Label>) -> Vec<&'a Label> {
    let mut seen = HashSet::new();
    labels.filter(|label| seen.insert(*label)).collect()
}

/// The survey table. None for a single sweep, or for two of one target, which are shown as before and after instead.
pub(crate) fn section(sweeps: &[SavedSweep]) -> Option<Section> {
    if sweeps.len() <= 2 && sweeps.iter().all(|sweep| identity(sweep.report) == identity(sweeps[0].report)) {
        return None;
    }
    let positions = positions(sweeps);
    let columns = distinct(positions.iter().map(|position| &position.column));
    let report_at: HashMap<(&Label, &Label), &SweepReport> =
        positions.iter().zip(sweeps).map(|(Position { row, column }, sweep)| ((row, column), sweep.report)).collect();

    let mut header = vec![Cell::plain("function")];
    header.extend(columns.iter().map(|column| column.cell()));
    header.push(Cell::plain("tightest limit"));
    let mut rows = vec![header];
    for row in distinct(positions.iter().map(|position| &position.row)) {
        let reports = columns.iter().map(|&column| report_at.get(&(row, column)).copied());
        let mut cells = vec![row.cell()];
        cells.extend(reports.clone().map(|report| report.map(max_ulp_cell).unwrap_or_default()));
        cells.push(common_limit_cell(&reports.flatten().collect::<Vec<_>>()));
        rows.push(cells);
    }
    let mut blocks = vec![Block::Table { rows, left_columns: 1 }, Block::Text(Tone::Plain, EXPLANATION.into())];
    blocks.extend(sweeps.chunk_by(SavedSweep::is_from_same_run).map(|of_run| facts(of_run[0].run, Vec::new())));
    Some(Section { title: "Survey".into(), tone: Tone::Plain, blocks })
}
