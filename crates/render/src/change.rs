//! Two runs of one target, before and after.

use crate::block::{Block, Cell, Section, Tone};
use crate::source::SavedSweep;
use crate::survey::{cell, identity, task};
use crate::sweeps::envelopes;
use lastbit_schema::text::{count, figure};
use std::collections::{BTreeSet, HashMap};

/// The last run of each target, with its first in another file. A file that has it several times pairs them in order.
fn pairs<'a>(sweeps: &[SavedSweep<'a>]) -> Vec<[SavedSweep<'a>; 2]> {
    let (mut pairs, mut numbers, mut times) = (Vec::<[SavedSweep; 2]>::new(), HashMap::new(), HashMap::new());
    for &own in sweeps.iter().filter(|own| own.report.part.is_none()) {
        let key = identity(own.report);
        let time =
            *times.entry((std::ptr::from_ref(own.source), key.clone())).and_modify(|time| *time += 1).or_insert(0);
        let number = *numbers.entry((key, time)).or_insert_with(|| (pairs.len(), pairs.push([own; 2])).0);
        pairs[number][1] = own;
    }
    pairs.retain(|[before, after]| !std::ptr::eq(before.source, after.source));
    pairs
}

fn judgement([before, after]: [SavedSweep; 2]) -> (&'static str, Tone) {
    let [old, new] = [before, after].map(|own| (own.report.special, own.report.max_ulp, own.report.misrounded));
    let rule = |own: SavedSweep| {
        (
            own.report.criteria.allow.clone(),
            own.report.criteria.abs_limit.clone(),
            own.report.criteria.ulp_definition.clone(),
        )
    };
    let is_whole = |own: SavedSweep| own.report.exhaustive && own.report.undecided == 0;
    let worse = [new.0 > old.0, new.1 > old.1, new.2 > old.2].contains(&true);
    let better = [new.0 < old.0, new.1 < old.1, new.2 < old.2].contains(&true);
    let found = |own: SavedSweep| own.report.regions.iter().map(|region| region.worst.clone()).collect::<Vec<_>>();
    match () {
        _ if rule(before) != rule(after) => ("judged by other rules", Tone::Doubtful),
        // A search's counts are of the inputs that it chose.
        _ if !is_whole(before) || !is_whole(after) => match () {
            _ if new.1 > old.1 || (new.0 > 0 && old.0 == 0) => ("worse, on a sample", Tone::Bad),
            _ => ("no worse, on a sample", Tone::Plain),
        },
        _ if worse && better => ("better and worse", Tone::Doubtful),
        _ if worse => ("worse", Tone::Bad),
        _ if after.report.excused > before.report.excused => ("more are excused", Tone::Doubtful),
        _ if better => ("better", Tone::Good),
        _ if found(before) != found(after) => ("other results", Tone::Doubtful),
        _ => ("the same figures", Tone::Plain),
    }
}

fn details(pair @ [before, after]: [SavedSweep; 2]) -> Vec<Block> {
    let row = |label: &str, of: &dyn Fn(SavedSweep) -> String| vec![label.to_owned(), of(before), of(after)];
    let witness = |own: SavedSweep| own.report.worst.as_ref().map(|worst| own.report.input(worst)).unwrap_or_default();
    let mut rows = vec![
        vec![String::new(), "before".into(), "after".into()],
        row("max ULP", &|own| own.report.at_least(figure(own.report.max_ulp))),
        row("at", &witness),
        row("inputs", &|own| count(own.report.inputs)),
        row("misrounded", &|own| count(own.report.misrounded)),
        row("special", &|own| count(own.report.special)),
        row("excused", &|own| count(own.report.excused)),
        row("ns per call", &|own| format!("{:.2}", own.report.ns_per_call)),
    ];
    let names: BTreeSet<&String> = pair.iter().flat_map(|own| own.report.origin.keys()).collect();
    rows.extend(
        names.into_iter().map(|name| row(name, &|own| own.report.origin.get(name).cloned().unwrap_or_default())),
    );
    rows.push(row("machine", &|own| crate::source::machine(own.source)));
    rows.push(row("command", &|own| own.source.command.clone().unwrap_or_default()));
    envelopes(after.report, Some(before.report)).into_iter().chain([Block::table(rows, 3)]).collect()
}

pub(crate) fn section(sweeps: &[SavedSweep]) -> Option<Section> {
    let pairs = pairs(sweeps);
    let tone = pairs.iter().map(|&pair| judgement(pair).1).max()?;
    let mut rows = vec![["target", "change", "max ULP before", "after"].map(Cell::plain).to_vec()];
    let mut blocks = Vec::new();
    for &pair @ [before, after] in &pairs {
        let ((words, tone), (function, manner), target) = (judgement(pair), task(after.report), &after.report.target);
        let name = Cell::new(target, format!("{function}, {manner}"), Tone::Plain);
        rows.push(vec![name, Cell::new(words, "", tone), cell(before.report), cell(after.report)]);
        match pairs.len() {
            1 => blocks = details(pair),
            _ => blocks.push(Section { title: format!("{target}: {words}"), tone, blocks: details(pair) }.folded()),
        }
    }
    blocks.insert(0, Block::Table(rows, 2));
    Some(Section { title: "Before and after".into(), tone, blocks })
}
