//! Laying out any results as a page: HTML with pictures, or Markdown.

use crate::block::{Block, Section, Tone};
use crate::source::{SavedSweep, Source, facts};
use crate::{change, draw, html, kernels, markdown, survey, sweeps, tensors};
use lastbit_error::Spelling;
use lastbit_schema::{Checked, Document, Failure, Report};

/// What could not be run, or that there are no results.
fn errors(source: &Source) -> Option<Section> {
    let error = |error: &Failure| {
        let (cause, log) = error.message.split_once('\n').unwrap_or((&error.message, ""));
        let headline = Block::Text(Tone::Bad, format!("{}: {cause}", error.target.as_deref().unwrap_or("Error")));
        [headline].into_iter().chain((!log.is_empty()).then(|| Block::Code(log.into())))
    };
    let Document { errors, results, .. } = source;
    let title = if errors.is_empty() { "No results" } else { "What could not be run" };
    let blocks = errors.iter().flat_map(error).chain([facts(source, Vec::new())]).collect();
    (!errors.is_empty() || results.is_empty()).then(|| Section { title: title.into(), tone: Tone::Bad, blocks })
}

/// All of a run but its sweeps, which are shown beside those of the other runs.
fn sections(source: &Source) -> Vec<Section> {
    let (mut checks, mut diffs, mut steps, mut singles) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for result in &source.results {
        // A result that has no picture is shown as the command prints it.
        let printed = |title: String, tone: Tone| Section {
            title,
            tone,
            blocks: vec![Block::Code(result.text(Spelling::Command)), facts(source, Vec::new())],
        };
        match result {
            Report::Sweep(_) => {}
            Report::Check(check) => checks.push(&**check),
            Report::Diff(diff) => diffs.push(&**diff),
            Report::Step(step) => steps.push(&**step),
            Report::Recipe(recipe) => singles.push(kernels::recipe(source, recipe)),
            Report::Against(against) => singles.push(printed(against.title(), against.verdict.into())),
            Report::Explain(explained) => singles.push(printed("One result".into(), explained.verdict.into())),
            Report::Audit(audit) => {
                singles.push(printed(format!("Audit of {} at {}", audit.target, audit.shape), audit.verdict.into()))
            }
            Report::Compile(_) => singles.push(printed("A compiled recipe".into(), Tone::Plain)),
            Report::Bench(_) => singles.push(printed("Paired timing".into(), Tone::Plain)),
            _ => singles.push(printed("A result".into(), Tone::Plain)),
        }
    }
    let groups = [sweeps::checks(source, &checks), tensors::diffs(source, &diffs), kernels::tradeoff(source, &steps)];
    groups.into_iter().flatten().chain(singles).collect()
}

/// Any results, laid out.
pub struct Page(Vec<Section>);

impl Page {
    /// Lays out the results of these runs.
    pub fn new(sources: &[Document<Report>]) -> Page {
        let (mut alone, mut all) = (Vec::new(), Vec::new());
        for (source, result) in
            sources.iter().flat_map(|source| source.results.iter().map(move |result| (source, result)))
        {
            match result {
                Report::Sweep(report) => {
                    [&mut alone, &mut all].into_iter().for_each(|list| list.push(SavedSweep { source, report }))
                }
                Report::Check(check) if let Checked::Function(report) = &check.checked => {
                    all.push(SavedSweep { source, report })
                }
                _ => {}
            }
        }
        let errors = sources.iter().filter_map(errors);
        let sweeps = change::section(&all).into_iter().chain(survey::section(&alone)).chain(sweeps::each(&alone));
        Page(errors.chain(sweeps).chain(sources.iter().flat_map(sections)).collect())
    }

    /// One file that needs nothing else.
    pub fn html(&self) -> String {
        html::page(&self.0)
    }

    /// With tables and text in place of pictures.
    pub fn markdown(&self) -> String {
        markdown::page(&self.0)
    }

    /// Its first picture, if it has any.
    pub fn svg(&self) -> Option<String> {
        let first = self.0.iter().flat_map(|section| &section.blocks).find_map(Block::first_figure)?;
        Some(first.element(draw::FIGURE_STYLE) + "\n")
    }
}
