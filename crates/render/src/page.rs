//! Laying out any results as a page: HTML with pictures, or Markdown.

use crate::block::{Block, Section, Tone};
use crate::draw::FIGURE_STYLE;
use crate::formats::{html, markdown};
use crate::sections::run::{self, SavedRun, SavedSweep};
use crate::sections::{change, checks, recipe, survey, sweeps, tensors, tradeoff};
use lastbit_error::Spelling;
use lastbit_schema::{Document, Report};

/// The sections for one run's results, except its sweeps, which are shown beside the sweeps of the other runs.
fn sections_of(run: &SavedRun) -> Vec<Section> {
    // All checks share one section, as do all diffs and all steps. Any other result gets a section of its own.
    let mut checks = Vec::new();
    let mut diffs = Vec::new();
    let mut steps = Vec::new();
    let mut singles = Vec::new();
    for result in &run.results {
        // A result that has no picture is shown as the command prints it.
        let printed = |title: String, tone: Tone| Section {
            title,
            tone,
            blocks: vec![Block::Code(result.text(Spelling::Command)), run::facts(run, Vec::new())],
        };
        match result {
            Report::Sweep(_) => {}
            Report::Check(check) => checks.push(&**check),
            Report::Diff(diff) => diffs.push(&**diff),
            Report::Step(step) => steps.push(&**step),
            Report::Recipe(report) => singles.push(recipe::section(run, report)),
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
    let shared = [checks::section(run, &checks), tensors::section(run, &diffs), tradeoff::section(run, &steps)];
    shared.into_iter().flatten().chain(singles).collect()
}

/// Any results, laid out.
pub struct Page(Vec<Section>);

impl Page {
    /// Lays out the results of these runs.
    pub fn new(runs: &[Document<Report>]) -> Page {
        // A check's sweeps are shown in the check's own section, but they too are compared before and after.
        let mut plain_sweeps = Vec::new();
        let mut all_sweeps = Vec::new();
        for run in runs {
            for result in &run.results {
                match result {
                    Report::Sweep(report) => {
                        plain_sweeps.push(SavedSweep { run, report });
                        all_sweeps.push(SavedSweep { run, report });
                    }
                    Report::Check(check) => all_sweeps.extend(check.sweep().map(|report| SavedSweep { run, report })),
                    _ => {}
                }
            }
        }
        let mut sections: Vec<Section> = runs.iter().filter_map(run::errors).collect();
        sections.extend(change::section(&all_sweeps));
        sections.extend(survey::section(&plain_sweeps));
        sections.extend(sweeps::sections(&plain_sweeps));
        sections.extend(runs.iter().flat_map(sections_of));
        Page(sections)
    }

    /// The page as one self-contained HTML file.
    pub fn html(&self) -> String {
        html::page(&self.0)
    }

    /// The page as Markdown, with tables and text in place of pictures.
    pub fn markdown(&self) -> String {
        markdown::page(&self.0)
    }

    /// Its first picture, if it has any.
    pub fn svg(&self) -> Option<String> {
        let first = self.0.iter().flat_map(|section| &section.blocks).find_map(Block::first_figure)?;
        Some(first.element(FIGURE_STYLE) + "\n")
    }
}
