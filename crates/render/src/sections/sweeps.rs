//! The section on one sweep.

use super::run::{SavedSweep, facts};
use crate::block::{Block, Section, Tone};
use crate::draw::{self, Legend, Zoom};
use lastbit_schema::SweepReport;

/// On a page with more sweeps than this, each is folded away.
const MAX_UNFOLDED: usize = 2;

/// A picture of the error over every binade, and one of the binades near the worst input if that shows more.
pub(super) fn envelopes(report: &SweepReport, before: Option<&SweepReport>) -> Vec<Block> {
    let whole = draw::envelope(report, before, Zoom::Whole).map(|svg| {
        let found = if report.exhaustive { "" } else { " that was found" };
        let argument = &report.region_argument;
        let caption = format!("The largest error{found} along {argument}. Every binade is equally wide.");
        let rows = Some(report.region_rows()).filter(|rows| rows.len() > 1 && before.is_none());
        Block::figure(svg, caption, rows.map(|rows| Block::table(rows, 1)))
    });
    let near = draw::envelope(report, before, Zoom::NearWorst)
        .map(|svg| Block::figure(svg, "The same, near the witness's magnitude.", []));
    whole.into_iter().chain(near).collect()
}

/// A sweep's pictures and figures, without its verdict.
pub(super) fn details(SavedSweep { run, report }: SavedSweep) -> Vec<Block> {
    let mut blocks = envelopes(report, None);
    if let Some(map) = &report.map {
        let tried = if report.exhaustive { "" } else { ", among those that were tried" };
        let caption = format!("The worst result in each cell{tried}.");
        blocks.push(Block::figure(draw::heat_map(map, &Legend::SWEEP), caption, []));
    }
    blocks.push(facts(run, report.summary()));
    blocks.extend(report.clause_rows().map(|rows| Block::table(rows, 2)));
    if !report.histogram.is_empty() {
        let chosen = if report.exhaustive { "" } else { " They are the inputs that were chosen, not a fair sample." };
        let caption = format!("How many results have each error, on a logarithmic scale.{chosen}");
        let table = Block::table(report.histogram_rows(), 1);
        blocks.push(Block::figure(draw::histogram(&report.histogram), caption, [table]));
    }
    blocks
}

fn section(sweep: SavedSweep) -> Section {
    let report = sweep.report;
    let tone = report.verdict.into();
    let mut blocks = vec![Block::Text(tone, report.conclusion().unwrap_or_else(|| report.measured()))];
    blocks.extend(details(sweep));
    Section { title: format!("{}: {}", report.target, report.criteria.heading()), tone, blocks }
}

/// A section for each of a few sweeps, or one with a fold for each of many.
pub(crate) fn sections(sweeps: &[SavedSweep]) -> Vec<Section> {
    let sections = sweeps.iter().copied().map(section);
    if sweeps.len() <= MAX_UNFOLDED {
        return sections.collect();
    }
    vec![Section { title: "Each sweep".into(), tone: Tone::Plain, blocks: sections.map(Section::folded).collect() }]
}
