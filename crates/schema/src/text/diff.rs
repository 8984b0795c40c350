//! The text of a comparison's report, and the table that sums up many.

use super::{count, figure, harmless, round_up, share, table};
use crate::diff::{Agreement, Allowance, DiffReport, LARGEST_DIFFERENCE, Nearness, Place, StepBin, Sufficient};
use lastbit_error::Spelling;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// A maximum to three digits, rounded away from zero so that it never understates.
fn maximum(value: f64) -> String {
    if value >= LARGEST_DIFFERENCE { "infinite".into() } else { figure(round_up(value.abs(), 3).copysign(value)) }
}

/// To three digits, rounded to nearest.
fn three_digits(value: f64) -> String {
    figure(format!("{value:.2e}").parse().unwrap_or(value))
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Place { index, actual, expected, actual_value, expected_value } = self;
        write!(f, "{index:?}: {actual_value} ({actual}), expected {expected_value} ({expected})")
    }
}

impl Display for Allowance {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some((atol, rtol)) = self.atol.zip(self.rtol) {
            // The user's `atol` is shown as it was given. A default one was computed, and has many digits.
            let atol = if self.source.is_some() { three_digits(atol) } else { figure(atol) };
            write!(f, "atol {atol} + rtol {}", figure(rtol))?;
        } else if let Some(steps) = self.steps {
            write!(f, "{} step{}", count(steps), if steps == 1 { "" } else { "s" })?;
        } else {
            f.write_str("exact")?;
        }
        self.source.iter().try_for_each(|source| write!(f, " ({source})"))
    }
}

impl Display for Agreement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(match self {
            Agreement::Identical => "identical",
            Agreement::Equivalent => "equivalent",
            Agreement::Divergent => "divergent",
        })
    }
}

/// The rows of a report: a label, which is empty if the row continues the one above, and its text.
#[derive(Default)]
struct Rows(Vec<Vec<String>>);

impl Rows {
    fn add(&mut self, label: &str, text: impl Into<String>) {
        self.0.push(vec![label.into(), text.into()]);
    }
}

impl DiffReport {
    /// Its text, with any options spelled for the given front end.
    pub fn text(&self, spelling: Spelling) -> String {
        let rows = self.rows(spelling);
        format!("{}: {}\n{}", self.verdict, self.headline(), fmt::from_fn(|f| table(f, &rows, 2)))
    }

    /// What follows the verdict in the first line of its text.
    pub fn headline(&self) -> String {
        let of_all = |part: u64| {
            format!("{} of {} elements ({})", count(part), count(self.elements), share(part, self.elements))
        };
        match (&self.missing_from, self.verdict) {
            (Some(side), _) => format!("it is missing from {side}"),
            (None, Agreement::Identical) if self.elements == 0 => "both are empty".into(),
            (None, Agreement::Identical) => format!("all {} elements", count(self.elements)),
            (None, Agreement::Equivalent) => {
                format!("{} differ, all within the tolerance", of_all(self.elements - self.identical))
            }
            (None, Agreement::Divergent) => format!("{} outside the tolerance", of_all(self.mismatched)),
        }
    }

    /// The rest of its text, as rows of a label and a value.
    pub fn rows(&self, spelling: Spelling) -> Vec<Vec<String>> {
        let mut rows = Rows::default();
        for (label, operand) in [("actual", &self.actual), ("expected", &self.expected)] {
            if let Some(operand) = operand {
                rows.add(label, format!("{}: {} {:?}", operand.source, operand.format, self.shape));
            }
        }
        if self.verdict != Agreement::Identical && self.missing_from.is_none() {
            rows.add("tolerance", self.tolerance.to_string());
            self.add_differences(&mut rows);
            rows.add("passes with", self.passing_options(spelling));
            for cause in &self.causes {
                rows.add("likely cause", &cause.summary);
                rows.add("", &cause.evidence);
            }
        }
        if let Some(truth) = &self.truth {
            rows.add("truth", format!("{} is nearer", truth.nearer));
            rows.add("", format!("actual: {}", distance_from_truth(&truth.actual)));
            rows.add("", format!("expected: {}", distance_from_truth(&truth.expected)));
        }
        for note in &self.notes {
            rows.add("note", note);
        }
        rows.0
    }

    fn add_differences(&self, rows: &mut Rows) {
        for (nth, place) in self.mismatches.iter().enumerate() {
            rows.add(if nth == 0 { "mismatches" } else { "" }, place.to_string());
        }
        if let Some(first) = &self.first_special {
            rows.add("NaN or inf", format!("{} unmatched, the first at {first}", count(self.special)));
        }
        rows.add("identical", format!("{} ({})", count(self.identical), share(self.identical, self.elements)));
        if let Some(place) = &self.worst_abs {
            rows.add("max abs", format!("{} at {place}", maximum(self.max_abs)));
        }
        if let Some(place) = &self.worst_rel {
            rows.add("max rel", format!("{} at {place}", maximum(self.max_rel)));
        }
        if let Some(near_zero) = &self.near_zero {
            let from = maximum(near_zero.below);
            let most = maximum(near_zero.max_rel_elsewhere);
            rows.add("", format!("that is only near zero: where |expected| is {from} or more, it is at most {most}"));
        }
        if let Some(place) = &self.worst_steps {
            let unit = self.step_format.as_ref().map(|format| format!(" of {format}")).unwrap_or_default();
            rows.add("max steps", format!("{}{unit} at {place}", count(self.max_steps)));
        }
        if self.worst_abs.is_some() {
            rows.add("rms", three_digits(self.rms));
            let directions = format!("{} above, {} below", count(self.above), count(self.below));
            rows.add("bias", format!("{} ({directions})", three_digits(self.bias)));
            rows.add("steps", self.histogram_line());
        }
    }

    fn histogram_line(&self) -> String {
        let label = |bin: &StepBin| match bin.up_to_steps {
            Some(edge @ ..=2) => edge.to_string(),
            Some(edge) => format!("≤{edge}"),
            None => "more".into(),
        };
        let bins = self.histogram.iter().filter(|bin| bin.count > 0);
        bins.map(|bin| format!("{}: {}", label(bin), share(bin.count, self.elements))).collect::<Vec<_>>().join("   ")
    }

    /// The smallest tolerances that would pass, as options to give.
    fn passing_options(&self, spelling: Spelling) -> String {
        let Some(Sufficient { atol, rtol, steps, atol_with_rtol }) = self.smallest_tolerance else {
            let reason = if self.special > 0 {
                "NaN and infinity only match their like"
            } else {
                "no tolerance applies to integers"
            };
            return format!("nothing: {reason}");
        };
        let option = |name: &str, value: f64| {
            // Rust would take `2` for an integer.
            let needs_point = spelling == Spelling::Rust && value.fract() == 0.0;
            spelling.option(name, Some(&if needs_point { format!("{value:?}") } else { figure(value) }))
        };
        // Suggest `atol` and `rtol` together only if the `rtol` in use lowers the `atol` that is needed, but not to 0.
        let both = atol_with_rtol.filter(|&lower| lower > 0.0 && Some(lower) < atol).zip(self.tolerance.rtol);
        let and = if spelling == Spelling::Command { " " } else { " and " };
        let choices = [
            both.map(|(atol, rtol)| format!("{}{and}{}", option("atol", atol), option("rtol", rtol))),
            atol.map(|atol| option("atol", atol)),
            rtol.map(|rtol| option("rtol", rtol)),
            steps.map(|steps| spelling.option("steps", Some(&steps.to_string()))),
        ];
        choices.into_iter().flatten().collect::<Vec<_>>().join(", or ")
    }

    /// Its row in a [`Summary`]. Cells that would be empty at its end are left out.
    pub fn row(&self) -> Vec<String> {
        let mut row = vec![self.name.clone(), self.verdict.to_string()];
        if let Some(side) = &self.missing_from {
            row.push(format!("missing from {side}"));
            return row;
        }
        row.push(format!("{} of {}", count(self.mismatched), count(self.elements)));
        if self.verdict != Agreement::Identical {
            let remarks = [
                (self.special > 0).then(|| format!("{} NaN or inf", count(self.special))),
                self.causes.first().map(|cause| cause.summary.clone()),
                self.truth.as_ref().map(|truth| format!("{} is nearer the truth", truth.nearer)),
            ];
            let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join("; ");
            row.extend([maximum(self.max_abs), maximum(self.max_rel), count(self.max_steps), remarks]);
        }
        row
    }

    /// Panics, with this report as the message, unless the tensors agree.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.agrees(), "\n{self}");
    }
}

fn distance_from_truth(side: &Nearness) -> String {
    let special = if side.special > 0 { format!(", {} wrong by NaN or inf", count(side.special)) } else { "".into() };
    let nearer = count(side.nearer);
    format!("rms {}, max {}, nearer in {nearer} elements{special}", three_digits(side.rms), maximum(side.max_abs))
}

impl Display for DiffReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.text(Spelling::Rust))
    }
}

/// The text for many tensors: one line for each, and the full report of one that diverges.
pub struct Summary<'a> {
    /// The tensors that were compared.
    pub reports: &'a [DiffReport],
    /// How many could not be compared.
    pub failures: usize,
    /// Whether the reports are in the order in which the tensors were saved.
    pub is_in_saved_order: bool,
    /// How to write the options that it names.
    pub spelling: Spelling,
}

/// Whether two names differ only in one number, which is higher in the second, as with `layer2` and `layer10`.
fn is_numbered_later(first: &str, second: &str) -> bool {
    fn runs(name: &str) -> Vec<&[u8]> {
        name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect()
    }
    let number = |run: &[u8]| str::from_utf8(run).ok()?.parse::<u64>().ok();
    let first = runs(first);
    let second = runs(second);
    let differing: Vec<_> = first.iter().zip(&second).filter(|(a, b)| a != b).collect();
    first.len() == second.len()
        && matches!(differing[..], [(a, b)] if number(a).zip(number(b)).is_some_and(|(a, b)| a < b))
}

impl Summary<'_> {
    /// The headings over each [`DiffReport::row`].
    pub const HEADER: [&'static str; 7] = ["tensor", "verdict", "mismatched", "max abs", "max rel", "max steps", ""];

    /// The divergent tensor to show in full, and a sentence that says why that one.
    ///
    /// A tensor is called the first to diverge only if the order is known, and all were compared. Alphabetical order
    /// says nothing about which was computed first.
    fn highlighted(&self) -> Option<(&DiffReport, String)> {
        let divergent: Vec<&DiffReport> = self.reports.iter().filter(|report| !report.agrees()).collect();
        let (&first, later) = divergent.split_first()?;
        let name = harmless(&first.name);
        if later.is_empty() {
            return Some((first, format!("{name} diverges.")));
        }
        if self.failures == 0 && self.is_in_saved_order {
            return Some((first, format!("In the order saved, the first to diverge is {name}.")));
        }
        if self.failures == 0 && later.iter().all(|report| is_numbered_later(&first.name, &report.name)) {
            return Some((first, format!("The first to diverge is {name}.")));
        }
        let mismatched_share = |report: &DiffReport| report.mismatched as f64 / report.elements.max(1) as f64;
        // `max_by` keeps the last of equals, so reversing keeps the first.
        let &worst = divergent.iter().rev().max_by(|a, b| mismatched_share(a).total_cmp(&mismatched_share(b)))?;
        let sentence = format!(
            "{} diverge, in no known order. None has a larger share of mismatches than {}.",
            divergent.len(),
            harmless(&worst.name)
        );
        Some((worst, sentence))
    }

    /// One line for each source of a tolerance. A default `atol` varies from tensor to tensor, so it gives the largest.
    fn write_tolerances(&self, f: &mut Formatter) -> fmt::Result {
        let mut by_source: BTreeMap<&Option<String>, Vec<&Allowance>> = BTreeMap::new();
        for report in self.reports.iter().filter(|report| report.missing_from.is_none()) {
            by_source.entry(&report.tolerance.source).or_default().push(&report.tolerance);
        }
        for tolerances in by_source.values() {
            let first = tolerances[0];
            let varies = tolerances.iter().any(|tolerance| tolerance.atol != first.atol);
            let atol = tolerances.iter().filter_map(|tolerance| tolerance.atol).reduce(f64::max);
            writeln!(f, "Tolerance: {}{}", if varies { "up to " } else { "" }, Allowance { atol, ..first.clone() })?;
        }
        Ok(())
    }

    /// Such as `3 identical, 1 divergent`.
    fn totals(&self) -> String {
        let mut totals = Vec::new();
        for verdict in [Agreement::Identical, Agreement::Equivalent, Agreement::Divergent] {
            let tensors = self.reports.iter().filter(|report| report.verdict == verdict).count();
            totals.extend((tensors > 0).then(|| format!("{tensors} {verdict}")));
        }
        totals.extend((self.failures > 0).then(|| format!("{} not compared", self.failures)));
        totals.join(", ")
    }
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut rows = vec![Summary::HEADER.map(String::from).to_vec()];
        rows.extend(self.reports.iter().map(DiffReport::row));
        table(f, &rows, usize::MAX)?;
        self.write_tolerances(f)?;
        if let Some((report, sentence)) = self.highlighted() {
            write!(f, "\n{sentence}\n{}", report.text(self.spelling))?;
        }
        writeln!(f, "\nTensors: {}.", self.totals())
    }
}
