//! Several sweeps in one table: functions against libraries or devices.

use crate::block::{Block, Cell, Section, Tone};
use crate::source::SavedSweep;
use lastbit_schema::text::{count, figure, round_up};
use lastbit_schema::{SweepReport, Verdict};
use std::collections::{BTreeSet, HashMap};

/// A name, and its small print.
type Label = (String, String);

/// What was measured, whoever computed it.
pub(crate) fn task(report: &SweepReport) -> Label {
    let own = &report.criteria;
    let formats = own.argument_format().map_or(own.format.clone(), |from| format!("{from} to {}", own.format));
    let manner = [
        (own.rounding != "nearest").then(|| format!("rounding {}", own.rounding)),
        own.saturate.then(|| "saturating".into()),
    ];
    let rest: Vec<String> =
        [formats].into_iter().chain(report.ranges.iter().cloned()).chain(manner.into_iter().flatten()).collect();
    (own.function.clone(), rest.join(", "))
}

/// What two runs of one target share.
pub(crate) fn identity(report: &SweepReport) -> (Label, &String, Option<&String>) {
    (task(report), &report.target, report.origin.get("device"))
}

/// The device, library, file or package that a target is from, and how it was built.
fn provider(report: &SweepReport) -> Label {
    let fact = |name: &str| report.origin.get(name).map(String::as_str);
    let (place, _) = report.target.split_once(':').unwrap_or((&report.target, ""));
    let library = fact("library").and_then(|path| path.rsplit('/').next());
    let name =
        fact("device").or(library).or(fact("arrays")).unwrap_or(if place == "exec" { &report.target } else { place });
    let width = fact("vector").map(|width| format!("vectors of {width}"));
    let manner = [fact("device").map(|_| place), fact("flags"), width.as_deref()];
    (name.into(), manner.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

fn symbol(report: &SweepReport) -> &str {
    report.target.split_once(':').map_or(&report.target, |(_, symbol)| symbol)
}

/// Each sweep's row and column. Where one provider has a function twice, a device's gets a row and a library's a column.
fn places(sweeps: &[SavedSweep]) -> Vec<[Label; 2]> {
    let mut places: Vec<[Label; 2]> = sweeps.iter().map(|own| [task(own.report), provider(own.report)]).collect();
    let (mut firsts, mut crowded) = (HashMap::new(), BTreeSet::new());
    for (place, own) in places.iter_mut().zip(sweeps) {
        match *firsts.entry(place.clone()).or_insert(symbol(own.report)) == symbol(own.report) {
            true => {}
            false if own.report.origin.contains_key("device") => place[0].0 += &format!(", as {}", symbol(own.report)),
            false => _ = crowded.insert(place[1].clone()),
        }
    }
    let mut seen = HashMap::new();
    for (place, own) in places.iter_mut().zip(sweeps) {
        let is_crowded = crowded.contains(&place[1]);
        let mut add =
            |words: String| place[1].1 += &format!("{}{words}", if place[1].1.is_empty() { "" } else { ", " });
        if is_crowded {
            add(symbol(own.report).replacen(&own.report.criteria.function, "*", 1));
        }
        let times = *seen.entry(place.clone()).and_modify(|times| *times += 1).or_insert(1);
        place[1].0.extend((times > 1).then(|| format!(", run {times}")));
    }
    places
}

pub(crate) fn cell(report: &SweepReport) -> Cell {
    let counts = [(report.special, "special"), (report.undecided, "undecided"), (report.excused, "excused")];
    let counts =
        counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{} {what}", count(number)));
    let limit = report.criteria.limit.as_ref().map(|limit| match report.clauses.len() {
        1 => limit.as_str(),
        _ => report.criteria.spec.as_deref().unwrap_or("its limit"),
    });
    let verdict = match (report.verdict, limit) {
        (Verdict::Incomplete, _) => Some("incomplete".into()),
        (Verdict::Pass, Some(limit)) => Some(format!("meets {limit}")),
        (Verdict::Fail, Some(limit)) => Some(format!("fails {limit}")),
        _ => None,
    };
    let maximum =
        report.worst.as_ref().map_or("no figure".into(), |_| report.at_least(figure(round_up(report.max_ulp, 4))));
    Cell::new(maximum, verdict.into_iter().chain(counts).collect::<Vec<_>>().join("; "), report.verdict.into())
}

/// The tightest flat limit that all of them pass.
fn tightest(all: &[&SweepReport]) -> Cell {
    let any = |test: fn(&SweepReport) -> bool| all.iter().any(|own| test(own));
    let largest = figure(round_up(all.iter().map(|own| own.max_ulp).fold(0.0, f64::max), 4));
    let limit = if any(|own| own.misrounded > 0) { largest } else { "cr".into() };
    let is_mixed = all.iter().any(|own| own.criteria.ulp_definition != all[0].criteria.ulp_definition);
    let caveats = [
        (any(|own| !own.exhaustive), "on a sample"),
        (any(|own| own.excused > 0), "with excuses"),
        (is_mixed, "ulp differs"),
    ];
    let caveats: Vec<&str> = caveats.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words).collect();
    match () {
        _ if any(|own| own.special > 0) => Cell::new("none", "special mismatches", Tone::Plain),
        _ if any(|own| own.undecided > 0 || own.inputs == own.excused) => Cell::new("unknown", "", Tone::Plain),
        _ if limit != "cr" && any(|own| !own.exhaustive) => {
            Cell::new(format!("≥ {limit}"), caveats.join("; "), Tone::Plain)
        }
        _ => Cell::new(limit, caveats.join("; "), Tone::Plain),
    }
}

/// Numbers some labels in the order that they first come in.
fn numbered<'a>(labels: impl Iterator<Item = &'a Label>) -> (Vec<&'a Label>, Vec<usize>) {
    let (mut distinct, mut numbers) = (Vec::new(), HashMap::new());
    let mut number =
        |label: &'a Label| *numbers.entry(label).or_insert_with(|| (distinct.len(), distinct.push(label)).0);
    let each = labels.map(&mut number).collect();
    (distinct, each)
}

pub(crate) fn section(sweeps: &[SavedSweep]) -> Option<Section> {
    let places = places(sweeps);
    let [(tasks, rows), (providers, columns)] = [0, 1].map(|side| numbered(places.iter().map(|place| &place[side])));
    // Two runs of one target are shown as a change instead.
    let is_one = sweeps.iter().all(|own| identity(own.report) == identity(sweeps[0].report));
    (!is_one || sweeps.len() > 2).then_some(())?;
    let mut grid = vec![vec![None; providers.len()]; tasks.len()];
    sweeps.iter().enumerate().for_each(|(at, own)| grid[rows[at]][columns[at]] = Some(own.report));
    let label = |(text, note): &Label| Cell::new(text, note, Tone::Plain);
    let header = [Cell::plain("function")].into_iter().chain(providers.into_iter().map(label));
    let mut table = vec![header.chain([Cell::plain("tightest limit")]).collect()];
    table.extend(tasks.into_iter().zip(grid).map(|(task, row)| {
        let all = tightest(&row.iter().copied().flatten().collect::<Vec<_>>());
        [label(task)]
            .into_iter()
            .chain(row.into_iter().map(|own| own.map(cell).unwrap_or_default()))
            .chain([all])
            .collect()
    }));
    let key = "The largest errors, in ULP and rounded up; ≥ marks a lower bound. The tightest limit is the least that the whole row passes, and cr is correct rounding.";
    let sources = sweeps
        .chunk_by(|a, b| std::ptr::eq(a.source, b.source))
        .map(|own| crate::source::facts(own[0].source, Vec::new()));
    let blocks = [Block::Table(table, 1), Block::Text(Tone::Plain, key.into())].into_iter().chain(sources).collect();
    Some(Section { title: "Survey".into(), tone: Tone::Plain, blocks })
}
