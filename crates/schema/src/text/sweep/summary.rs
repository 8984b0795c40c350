//! The table at the top of a sweep's report: its inputs, its largest errors and its counts.

use crate::sweep::{ResultClass, SweepReport};
use crate::text::{count, figure, share, within};

impl SweepReport {
    /// Rows of a label and a line. The later lines of one topic have an empty label.
    pub fn summary(&self) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        let mut add = |label: &str, lines: Vec<String>| {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            rows.extend(labels.zip(lines).map(|(label, line)| vec![label.to_owned(), line]));
        };
        add("inputs", vec![self.inputs_line()]);
        let at_least = if self.exhaustive { "" } else { "at least " };
        match &self.worst {
            Some(worst) => {
                let line = format!("{at_least}{} ULP ({})", figure(self.max_ulp), self.criteria.ulp_definition);
                add("max error", [vec![line], self.evidence(worst)].concat());
            }
            None => add("max error", vec!["no result had an error to measure".into()]),
        }
        for (label, value, worst) in
            [("absolute", self.max_abs, &self.worst_abs), ("relative", self.max_rel, &self.worst_rel)]
        {
            add(
                label,
                worst.iter().map(|worst| format!("{at_least}{} at {}", figure(value), self.input(worst))).collect(),
            );
        }
        add("misrounded", vec![self.total_line(self.misrounded)]);
        add("special", self.class_lines(ResultClass::Special, self.special));
        for (class, total) in [(ResultClass::Excused, self.excused), (ResultClass::Undecided, self.undecided)] {
            if total > 0 {
                add(class.name(), self.class_lines(class, total));
            }
        }
        if let Some(first) = self.first_over.as_ref().filter(|first| !self.worst_is_over() && first.call.is_none()) {
            add("over limit", [vec![format!("{}, the first:", count(self.over_limit))], self.evidence(first)].concat());
        }
        add(
            "calls",
            self.calls.iter().flat_map(|calls| calls.lines(&self.criteria, self.is_wrong_in_plain_calls())).collect(),
        );
        add("rule", self.criteria.source.iter().cloned().collect());
        add("allowed", (!self.criteria.allow.is_empty()).then(|| self.criteria.allow.join(", ")).into_iter().collect());
        let threads = if self.run.threads == 1 { "1 thread".into() } else { format!("{} threads", self.run.threads) };
        add(
            "time",
            vec![format!("{:.2} ns per call; the sweep took {:.1} s on {threads}", self.ns_per_call, self.run.seconds)],
        );
        self.origin.iter().for_each(|(name, value)| add(name, vec![value.clone()]));
        rows
    }

    fn inputs_line(&self) -> String {
        let inputs = count(self.inputs);
        let within = within(&self.ranges);
        if self.exhaustive {
            return format!("{inputs}: every one{within}");
        }
        format!(
            "{inputs} of {:.2e}{within}, with seed {}: maxima are lower bounds",
            self.inputs_in_range, self.run.seed
        )
    }

    fn total_line(&self, total: u64) -> String {
        if total == 0 { "0".into() } else { format!("{} ({})", count(total), share(total, self.inputs)) }
    }

    /// A class's total, and then each of its kinds with a witness. Only a special mismatch's witness is shown in full.
    fn class_lines(&self, class: ResultClass, total: u64) -> Vec<String> {
        let mut lines = vec![self.total_line(total)];
        let shown = if class == ResultClass::Special { usize::MAX } else { 1 };
        for category in self.categories.iter().filter(|category| category.is_in(class)) {
            let words = category.result_kind().map_or(category.kind.as_str(), |kind| kind.words());
            lines.push(format!("{}: {words}", count(category.count)));
            lines.extend(category.witness.iter().flat_map(|witness| self.evidence(witness)).take(shown));
        }
        lines
    }

    /// Marks a maximum as a lower bound, if it is one.
    pub fn at_least(&self, maximum: String) -> String {
        if self.exhaustive { maximum } else { format!("≥ {maximum}") }
    }
}
