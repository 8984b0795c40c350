//! Showing a run's events: text on standard output; errors, notes and progress on standard error.

use crate::Event;
use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::AnsiColor;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use lastbit_system::files::write_standard_output;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// The words that start a verdict's line.
const COLOURS: [(AnsiColor, &str); 3] = [
    (AnsiColor::Green, "PASS MATCH FASTER identical equivalent"),
    (AnsiColor::Red, "FAIL NO WRONG BROKEN RAISED STALE divergent"),
    (AnsiColor::Yellow, "INCOMPLETE SLOWER"),
];
const BAR_STEPS: u64 = 1000;

/// Where the text for people goes.
#[derive(Clone, Copy)]
pub(super) enum TextSink {
    StandardOutput,
    /// A file goes to standard output.
    StandardError,
    /// JSON is printed in its place.
    Nowhere,
}

pub(super) struct Terminal {
    text_sink: TextSink,
    bar: Mutex<Option<ProgressBar>>,
    has_lost_output: AtomicBool,
}

/// Only for a terminal, and not under `NO_COLOR`.
fn coloured(text: &str) -> String {
    let line = |line: &str| {
        let (word, rest) = line.split_at(line.find([' ', ':', '\n']).unwrap_or(0));
        let style = COLOURS.iter().find(|(_, words)| words.split(' ').any(|verdict| verdict == word));
        style
            .map(|(colour, _)| colour.on_default().bold())
            .map_or(line.into(), |style| format!("{style}{word}{style:#}{rest}"))
    };
    match AutoStream::choice(&std::io::stdout()) {
        ColorChoice::Never => text.into(),
        _ => text.split_inclusive('\n').map(line).collect(),
    }
}

/// It is drawn only on a terminal.
fn progress_bar(name: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}%  {msg} inputs, {eta} left");
    ProgressBar::new(BAR_STEPS).with_prefix(name.to_owned()).with_style(style.expect("the template is well formed"))
}

pub(super) fn aside(line: &str) {
    _ = writeln!(anstream::stderr(), "{line}");
}

impl Terminal {
    pub fn new(text_sink: TextSink) -> Terminal {
        Terminal { text_sink, bar: Mutex::default(), has_lost_output: AtomicBool::new(false) }
    }

    pub fn show(&self, event: Event) {
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        match (event, self.text_sink) {
            (Event::Text(text), TextSink::StandardOutput) => self.print(&coloured(text)),
            (Event::Text(text), TextSink::StandardError) => aside(text.strip_suffix('\n').unwrap_or(text)),
            (Event::Text(_), TextSink::Nowhere) | (Event::Report(_), _) => {}
            (Event::Note(line), _) => aside(line),
            (Event::Failure(failure), _) => {
                let lead = failure.target.as_ref().map(|target| format!("{target}: ")).unwrap_or_default();
                aside(&format!("error: {lead}{}", failure.message));
            }
            (Event::Progress { name, share, inputs }, _) => {
                let bar = bar.get_or_insert_with(|| progress_bar(name));
                bar.set_position((share * BAR_STEPS as f64) as u64);
                bar.set_message(HumanCount(inputs).to_string());
            }
            (Event::ProgressEnded, _) => bar.take().iter().for_each(ProgressBar::finish_and_clear),
        }
    }

    /// Writes to standard output, as it is.
    pub fn print(&self, text: &str) {
        if let Err(error) = write_standard_output(text.as_bytes())
            && !self.has_lost_output.swap(true, Relaxed)
        {
            aside(&format!("error: cannot write the results: {error}"));
        }
    }

    pub fn has_lost_output(&self) -> bool {
        self.has_lost_output.load(Relaxed)
    }
}
