//! The sections on single sweeps, and on a suite's.

use crate::block::{Block, Cell, Section, Tone};
use crate::draw::{self, Legend};
use crate::source::{SavedSweep, Source};
use lastbit_schema::text::figure;
use lastbit_schema::{CheckReport, Checked, SweepReport};

/// With more sweeps than this, each is folded away.
const MAX_OPEN: usize = 2;

/// The error over every binade, and over those near the witness if that is closer.
pub(crate) fn envelopes(report: &SweepReport, before: Option<&SweepReport>) -> Vec<Block> {
    let (name, least) = (&report.region_argument, if report.exhaustive { "" } else { " that was found" });
    let rows = Some(report.region_rows()).filter(|rows| rows.len() > 1 && before.is_none());
    let whole = draw::envelope(report, before, false).map(|svg| {
        let caption = format!("The largest error{least} along {name}. Every binade is equally wide.");
        Block::figure(svg, caption, rows.map(|rows| Block::table(rows, 1)))
    });
    let near = draw::envelope(report, before, true)
        .map(|svg| Block::figure(svg, "The same, near the witness's magnitude.", []));
    whole.into_iter().chain(near).collect()
}

fn section(SavedSweep { source, report }: SavedSweep) -> Section {
    let tone = report.verdict.into();
    let mut blocks = vec![Block::Text(tone, report.conclusion().unwrap_or_else(|| report.measured()))];
    blocks.extend(envelopes(report, None));

    blocks.extend(report.map.iter().map(|map| {
        let tried = if report.exhaustive { "" } else { ", among those that were tried" };
        Block::figure(draw::heat_map(map, &Legend::SWEEP), format!("The worst result in each cell{tried}."), [])
    }));
    blocks.push(crate::source::facts(source, report.summary()));
    blocks.extend(report.clause_rows().map(|rows| Block::table(rows, 2)));
    blocks.extend((!report.histogram.is_empty()).then(|| {
        let chosen = if report.exhaustive { "" } else { " They are the inputs that were chosen, not a fair sample." };
        let caption = format!("How many results have each error, on a logarithmic scale.{chosen}");
        Block::figure(draw::histogram(&report.histogram), caption, [Block::table(report.histogram_rows(), 1)])
    }));
    Section { title: format!("{}: {}", report.target, report.criteria.heading()), tone, blocks }
}

pub(crate) fn each(sweeps: &[SavedSweep]) -> Vec<Section> {
    let sections = sweeps.iter().copied().map(section);
    if sweeps.len() <= MAX_OPEN {
        return sections.collect();
    }
    vec![Section { title: "Each sweep".into(), tone: Tone::Plain, blocks: sections.map(Section::folded).collect() }]
}

/// What `check` or `lock` found.
pub(crate) fn checks(source: &Source, checks: &[&CheckReport]) -> Option<Section> {
    let tone = checks.iter().map(|check| Tone::from(check.verdict())).max()?;
    let mut rows = vec![["entry", "status", "limit", "max ULP", "in the lock"].map(Cell::plain).to_vec()];
    let mut folds = Vec::new();
    for check in checks {
        let (sweep, tone) =
            (if let Checked::Function(sweep) = &check.checked { Some(&**sweep) } else { None }, check.verdict().into());
        let largest = |sweep: &SweepReport| sweep.at_least(figure(sweep.max_ulp.max(check.witness_max_ulp)));
        rows.push(vec![
            Cell::plain(check.title()),
            Cell::new(check.status_word(), "", tone),
            Cell::plain(sweep.and_then(|sweep| sweep.criteria.limit.clone()).unwrap_or_default()),
            Cell::plain(sweep.map(largest).unwrap_or_default()),
            Cell::plain(check.baseline.as_ref().map(|baseline| figure(baseline.max_ulp)).unwrap_or_default()),
        ]);
        // A stored witness may fail where the sweep did not, so the check's words stand for the sweep's verdict.
        let rest =
            sweep.into_iter().flat_map(|report| section(SavedSweep { source, report }).blocks.into_iter().skip(1));
        let blocks = [Block::Code(check.to_string())].into_iter().chain(rest).collect();
        folds.push(Section { title: check.title(), tone, blocks }.folded());
    }
    let blocks = [Block::Table(rows, 3), crate::source::facts(source, Vec::new())].into_iter().chain(folds).collect();
    Some(Section { title: "Published limits".into(), tone, blocks })
}
