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
            (Some((atol, rtol)), _) => write!(f, "atol {} + rtol {}", figure(atol), figure(rtol))?,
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
    pub(crate) fn headline(&self) -> String {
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

    pub(crate) fn rows(&self) -> Vec<Vec<String>> {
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
    pub(crate) fn row(&self) -> Vec<String> {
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

impl Display for DiffReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.verdict, self.headline())?;
        table(f, &self.rows(), 2)
    }
}

/// Many tensors, one line each, and the first that diverges in full.
#[allow(missing_docs)]
pub struct Summary<'a> {
    pub reports: &'a [DiffReport],
    /// How many could not be compared.
    pub failures: usize,
}

impl Summary<'_> {
    pub(crate) const HEADER: [&'static str; 7] =
        ["tensor", "verdict", "mismatched", "max abs", "max rel", "max steps", ""];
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
        let tolerances: std::collections::BTreeSet<String> =
            compared.map(|report| report.tolerance.to_string()).collect();
        tolerances.iter().try_for_each(|tolerance| writeln!(f, "Tolerance: {tolerance}"))?;
        if let Some(first) = self.reports.iter().find(|report| !report.agrees()) {
            write!(f, "\nThe first to diverge is {}.\n{first}", harmless(&first.name))?;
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
