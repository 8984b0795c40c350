//! Saved results as a page: HTML with pictures, or Markdown.

mod block;
mod change;
mod draw;
mod html;
mod kernels;
mod markdown;
mod survey;
mod sweeps;
mod tensors;

use crate::{Checked, Document, Saved, SweepReport};
use block::{Block, Section, Tone};
use std::fmt::Display;

/// What one command gave.
type Source = Document<Saved>;

impl Source {
    fn machine(&self) -> String {
        let fact = |name: &str| self.environment.get(name).map_or("?", String::as_str);
        let [cpu, os, arch, lastbit, mpfr] = ["cpu", "os", "arch", "lastbit", "mpfr"].map(fact);
        format!("{cpu}, {os} on {arch}; lastbit {lastbit}, MPFR {mpfr}")
    }

    /// Some facts, then the environment and the command that reproduces them.
    fn facts(&self, mut rows: Vec<Vec<String>>) -> Block {
        rows.extend((!self.environment.is_empty()).then(|| vec!["machine".into(), self.machine()]));
        rows.extend(self.command.iter().map(|command| vec!["command".into(), command.clone()]));
        Block::Facts(rows)
    }

    fn all<'a, T>(&'a self, pick: impl Fn(&'a Saved) -> Option<&'a T>) -> Vec<&'a T> {
        self.results.iter().filter_map(pick).collect()
    }

    /// A result that has no picture, as the command prints it.
    fn printed(&self, title: String, tone: Tone, result: &dyn Display) -> Section {
        Section { title, tone, blocks: vec![Block::Code(result.to_string()), self.facts(Vec::new())] }
    }

    fn errors(&self) -> Option<Section> {
        let error = |error: &crate::Failure| {
            let (cause, log) = error.message.split_once('\n').unwrap_or((&error.message, ""));
            let headline = Block::Text(Tone::Bad, format!("{}: {cause}", error.target.as_deref().unwrap_or("Error")));
            [headline].into_iter().chain((!log.is_empty()).then(|| Block::Code(log.into())))
        };
        let Document { errors, results, .. } = self;
        let title = if errors.is_empty() { "No results" } else { "What could not be run" };
        let blocks = errors.iter().flat_map(error).chain([self.facts(Vec::new())]).collect();
        (!errors.is_empty() || results.is_empty()).then(|| Section { title: title.into(), tone: Tone::Bad, blocks })
    }

    /// All but its sweeps, which are shown beside those of the other sources.
    fn sections(&self) -> Vec<Section> {
        let single = |result: &Saved| {
            Some(match result {
                Saved::Against(own) => self.printed(own.title(), own.verdict.into(), own),
                Saved::Explain(own) => self.printed("One result".into(), own.verdict.into(), own),
                Saved::Audit(own) => {
                    self.printed(format!("Audit of {} at {}", own.target, own.shape), own.verdict.into(), own)
                }
                Saved::Compile(own) => self.printed("A compiled recipe".into(), Tone::Plain, own),
                Saved::Bench(own) => self.printed("Paired timing".into(), Tone::Plain, own),
                Saved::Recipe(own) => kernels::recipe(self, own),
                Saved::Sweep(_) | Saved::Check(_) | Saved::Diff(_) | Saved::Step(_) => return None,
            })
        };
        let checks = self.all(|result| if let Saved::Check(own) = result { Some(&**own) } else { None });
        let diffs = self.all(|result| if let Saved::Diff(own) = result { Some(&**own) } else { None });
        let steps = self.all(|result| if let Saved::Step(own) = result { Some(&**own) } else { None });
        let groups = [sweeps::checks(self, &checks), tensors::diffs(self, &diffs), kernels::tradeoff(self, &steps)];
        groups.into_iter().flatten().chain(self.results.iter().filter_map(single)).collect()
    }
}

/// A sweep, and where it was saved.
#[derive(Clone, Copy)]
struct Swept<'a> {
    source: &'a Source,
    report: &'a SweepReport,
}

/// Any results, laid out.
pub struct Page(Vec<Section>);

impl Page {
    #[allow(missing_docs)]
    pub fn new(sources: &[Document<Saved>]) -> Page {
        let (mut alone, mut all) = (Vec::new(), Vec::new());
        for (source, result) in sources.iter().flat_map(|source| source.results.iter().map(move |own| (source, own))) {
            match result {
                Saved::Sweep(report) => {
                    [&mut alone, &mut all].into_iter().for_each(|list| list.push(Swept { source, report }))
                }
                Saved::Check(check) if let Checked::Function(report) = &check.checked => {
                    all.push(Swept { source, report })
                }
                _ => {}
            }
        }
        let errors = sources.iter().filter_map(Source::errors);
        let sweeps = change::section(&all).into_iter().chain(survey::section(&alone)).chain(sweeps::each(&alone));
        Page(errors.chain(sweeps).chain(sources.iter().flat_map(Source::sections)).collect())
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
