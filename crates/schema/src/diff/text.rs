//! A comparison's report for a terminal.

use super::{Agreement, Allowance, DiffReport, Nearness, Place, Sufficient};
use crate::text::{count, figure, harmless, round_up, share, table};
use std::fmt::{self, Display, Formatter};

/// Three digits, never less than the value.
fn size(value: f64) -> String {
    if value >= super::CAP { "infinite".into() } else { figure(round_up(value.abs(), 3).copysign(value)) }
}

/// Three digits, to nearest.
fn mean(value: f64) -> String {
    figure(format!("{value:.2e}").parse().unwrap_or(value))
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{:?}: {} ({}), expected {} ({})",
            self.index, self.actual_value, self.actual, self.expected_value, self.expected
        )
    }
}

impl Display for Allowance {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.atol.zip(self.rtol), self.steps) {
            (Some((atol, rtol)), _) => {
                let atol = if self.source.is_some() { mean(atol) } else { figure(atol) };
                write!(f, "atol {atol} + rtol {}", figure(rtol))?
            }
            (_, Some(steps)) => write!(f, "{} step{}", count(steps), if steps == 1 { "" } else { "s" })?,
            _ => f.write_str("exact")?,
        }
        self.source.iter().try_for_each(|source| write!(f, " ({source})"))
    }
}

impl Display for Agreement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl DiffReport {
    pub fn headline(&self) -> String {
        let of_all = |part: u64| {
            format!("{} of {} elements ({})", count(part), count(self.elements), share(part, self.elements))
        };
        match (&self.missing_from, self.verdict) {
            (Some(side), _) => format!("it is missing from {side}"),
            (_, Agreement::Identical) if self.elements == 0 => "both are empty".into(),
            (_, Agreement::Identical) => format!("all {} elements", count(self.elements)),
            (_, Agreement::Equivalent) => {
                format!("{} differ, all within the tolerance", of_all(self.elements - self.identical))
            }
            (_, Agreement::Divergent) => format!("{} outside the tolerance", of_all(self.mismatched)),
        }
    }

    fn passing_options(&self, Sufficient { atol, rtol, steps, atol_with_rtol }: &Sufficient) -> String {
        let both = atol_with_rtol.zip(self.tolerance.rtol).filter(|(own, _)| Some(*own) < *atol && *own > 0.0);
        let options = [
            both.map(|(atol, rtol)| format!("--atol {} --rtol {}", figure(atol), figure(rtol))),
            atol.map(|atol| format!("--atol {}", figure(atol))),
            rtol.map(|rtol| format!("--rtol {}", figure(rtol))),
            steps.map(|steps| format!("--steps {steps}")),
        ];
        options.into_iter().flatten().collect::<Vec<_>>().join(", or ")
    }

    /// The histogram on one line.
    fn steps_line(&self) -> String {
        let bins = self.histogram.iter().filter(|bin| bin.count > 0).map(|bin| {
            let label = bin
                .up_to_steps
                .map_or("more".into(), |edge| if edge <= 2 { edge.to_string() } else { format!("≤{edge}") });
            format!("{label}: {}", share(bin.count, self.elements))
        });
        bins.collect::<Vec<_>>().join("   ")
    }

    fn differences(&self, add: &mut impl FnMut(&str, String)) {
        self.mismatches
            .iter()
            .enumerate()
            .for_each(|(index, place)| add(if index == 0 { "mismatches" } else { "" }, place.to_string()));
        if let Some(first) = &self.first_special {
            add("NaN or inf", format!("{} unmatched, the first at {first}", count(self.special)));
        }
        add("identical", format!("{} ({})", count(self.identical), share(self.identical, self.elements)));
        let unit = self.step_format.as_ref().map(|format| format!(" of {format}")).unwrap_or_default();
        self.worst_abs.iter().for_each(|place| add("max abs", format!("{} at {place}", size(self.max_abs))));
        self.worst_rel.iter().for_each(|place| add("max rel", format!("{} at {place}", size(self.max_rel))));
        if let Some(near) = &self.near_zero {
            add(
                "",
                format!(
                    "that is only near zero: where |expected| is {} or more, it is at most {}",
                    size(near.below),
                    size(near.max_rel_elsewhere)
                ),
            );
        }
        self.worst_steps
            .iter()
            .for_each(|place| add("max steps", format!("{}{unit} at {place}", count(self.max_steps))));
        if self.worst_abs.is_some() {
            add("rms", mean(self.rms));
            add("bias", format!("{} ({} above, {} below)", mean(self.bias), count(self.above), count(self.below)));
            add("steps", self.steps_line());
        }
        let nothing = if self.special > 0 {
            "nothing: NaN and infinity only match their like"
        } else {
            "nothing: no tolerance applies to integers"
        };
        add(
            "passes with",
            self.smallest_tolerance.as_ref().map_or(nothing.into(), |least| self.passing_options(least)),
        );
        for cause in &self.causes {
            add("likely cause", cause.summary.clone());
            add("", cause.evidence.clone());
        }
    }

    pub fn rows(&self) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        let mut add = |label: &str, text: String| rows.push(vec![label.to_owned(), text]);
        for (label, operand) in [("actual", &self.actual), ("expected", &self.expected)] {
            operand
                .iter()
                .for_each(|operand| add(label, format!("{}: {} {:?}", operand.source, operand.format, self.shape)));
        }
        if self.verdict != Agreement::Identical && self.missing_from.is_none() {
            add("tolerance", self.tolerance.to_string());
            self.differences(&mut add);
        }
        if let Some(truth) = &self.truth {
            let line = |name: &str, side: &Nearness| {
                let special = if side.special > 0 {
                    format!(", {} wrong by NaN or inf", count(side.special))
                } else {
                    String::new()
                };
                format!(
                    "{name}: rms {}, max {}, nearer in {} elements{special}",
                    mean(side.rms),
                    size(side.max_abs),
                    count(side.nearer)
                )
            };
            add("truth", format!("{} is nearer", truth.nearer));
            add("", line("actual", &truth.actual));
            add("", line("expected", &truth.expected));
        }
        self.notes.iter().for_each(|note| add("note", note.clone()));
        rows
    }

    /// Its line among many.
    pub fn row(&self) -> Vec<String> {
        let cause = self.causes.first().map(|cause| cause.summary.clone());
        let figures = match (&self.missing_from, self.verdict) {
            (Some(side), _) => vec![format!("missing from {side}")],
            (_, Agreement::Identical) => vec![format!("0 of {}", count(self.elements))],
            _ => {
                let mismatched = format!("{} of {}", count(self.mismatched), count(self.elements));
                let truth = self.truth.as_ref().map(|truth| format!("{} is nearer the truth", truth.nearer));
                let special = (self.special > 0).then(|| format!("{} NaN or inf", count(self.special)));
                let remarks: Vec<String> = [special, cause, truth].into_iter().flatten().collect();
                vec![mismatched, size(self.max_abs), size(self.max_rel), count(self.max_steps), remarks.join("; ")]
            }
        };
        [vec![self.name.clone(), self.verdict.to_string()], figures].concat()
    }
}

impl DiffReport {
    /// Its text, with the options that it names as that front end writes them.
    pub fn text(&self, _spelling: lastbit_error::Spelling) -> String {
        self.to_string()
    }
}

impl Display for DiffReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.verdict, self.headline())?;
        table(f, &self.rows(), 2)
    }
}

/// Many tensors, one line each, and one that diverges in full.
#[allow(missing_docs)]
pub struct Summary<'a> {
    pub reports: &'a [DiffReport],
    /// How many could not be compared.
    pub failures: usize,
    /// Whether the reports are in the order in which the tensors were saved.
    pub is_in_saved_order: bool,
}

impl Summary<'_> {
    pub const HEADER: [&'static str; 7] = ["tensor", "verdict", "mismatched", "max abs", "max rel", "max steps", ""];

    /// The divergent tensor to show, and a sentence that says why. Names in alphabetical order have no first.
    fn shown(&self) -> Option<(&DiffReport, String)> {
        let divergent: Vec<&DiffReport> = self.reports.iter().filter(|report| !report.agrees()).collect();
        let (first, count) = (*divergent.first()?, divergent.len());
        let name = |report: &DiffReport| harmless(&report.name).to_string();
        let parts = |name: &str| {
            name.as_bytes()
                .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
                .map(<[u8]>::to_vec)
                .collect::<Vec<_>>()
        };
        // As `layer2` and `layer10` are: alike but for one number, which is higher.
        let is_numbered_later = |report: &&DiffReport| {
            let (own, other) = (parts(&first.name), parts(&report.name));
            let unlike: Vec<_> = own.iter().zip(&other).filter(|(own, other)| own != other).collect();
            let number = |part: &[u8]| std::str::from_utf8(part).ok()?.parse::<u64>().ok();
            own.len() == other.len()
                && matches!(unlike[..], [(a, b)] if number(a).zip(number(b)).is_some_and(|(a, b)| a < b))
        };
        let share = |report: &&DiffReport| report.mismatched as f64 / report.elements.max(1) as f64;
        Some(match () {
            _ if count == 1 => (first, format!("{} diverges.", name(first))),
            _ if self.failures == 0 && self.is_in_saved_order => {
                (first, format!("In the order saved, the first to diverge is {}.", name(first)))
            }
            _ if self.failures == 0 && divergent[1..].iter().all(is_numbered_later) => {
                (first, format!("The first to diverge is {}.", name(first)))
            }
            _ => {
                let worst = divergent.into_iter().rev().max_by(|a, b| share(a).total_cmp(&share(b)))?;
                (
                    worst,
                    format!(
                        "{count} diverge, in no known order. None has a larger share of mismatches than {}.",
                        name(worst)
                    ),
                )
            }
        })
    }
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let header = Summary::HEADER.map(String::from).to_vec();
        table(
            f,
            &[header].into_iter().chain(self.reports.iter().map(DiffReport::row)).collect::<Vec<_>>(),
            usize::MAX,
        )?;
        let compared = self.reports.iter().filter(|report| report.missing_from.is_none());
        // A default atol is each tensor's own, so one line gives the largest for each source.
        let mut tolerances = std::collections::BTreeMap::new();
        for Allowance { atol, rtol, steps, source } in compared.map(|report| report.tolerance.clone()) {
            let (own, varies) =
                tolerances.entry(source.clone()).or_insert((Allowance { atol, rtol, steps, source }, false));
            *varies |= own.atol != atol;
            own.atol = own.atol.zip(atol).map(|(own, other)| own.max(other));
        }
        for (tolerance, varies) in tolerances.values() {
            writeln!(f, "Tolerance: {}{tolerance}", if *varies { "up to " } else { "" })?;
        }
        if let Some((report, sentence)) = self.shown() {
            write!(f, "\n{sentence}\n{report}")?;
        }
        let tally = |verdict: Agreement| {
            (self.reports.iter().filter(|report| report.verdict == verdict).count(), verdict.to_string())
        };
        let parts = [Agreement::Identical, Agreement::Equivalent, Agreement::Divergent]
            .map(tally)
            .into_iter()
            .chain([(self.failures, "not compared".into())]);
        let parts: Vec<String> =
            parts.filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")).collect();
        writeln!(f, "\nTensors: {}.", parts.join(", "))
    }
}
