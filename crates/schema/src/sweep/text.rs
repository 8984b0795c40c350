//! A sweep's report for a terminal.

use super::{Calls, Clause, SweepReport, Witness, regions};
use crate::common::{Bits, Criteria, Verdict};
use crate::text::{count, describe, describe_input, figure, share, table, within};
use lastbit_float::Format;
use lastbit_sweep::Kind;
use std::fmt::{self, Display, Formatter};

impl Witness {
    fn input(&self, criteria: &Criteria) -> String {
        describe_input(&criteria.arguments, self.args.iter().map(|bits| bits.get()))
    }

    /// The lines that show it in full.
    pub(super) fn lines(&self, criteria: &Criteria) -> Vec<String> {
        let result = |label: &str, bits: Option<Bits>| {
            bits.map(|bits| format!("  {label} {}", describe(&criteria.format, bits.get())))
        };
        let is_of_one_input = self.call.as_ref().is_none_or(|call| call.index.is_some());
        let mut lines = Vec::from_iter(is_of_one_input.then(|| format!("  at   {}", self.input(criteria))));
        lines.extend(result("got ", self.got).into_iter().chain(result("want", self.want)));
        if let Some(call) = &self.call {
            lines.extend(call.lines(criteria, &self.vector));
        } else if let (Some(first), Some(last)) = (self.vector.first(), self.vector.last()) {
            let bits = |args: &[Bits]| args.iter().map(Bits::to_string).collect::<Vec<_>>().join(",");
            lines.push(format!("  in a vector of {}, from {} to {}", self.vector.len(), bits(first), bits(last)));
        }
        lines
    }
}

impl SweepReport {
    pub fn input(&self, witness: &Witness) -> String {
        witness.input(&self.criteria)
    }

    pub fn evidence(&self, witness: &Witness) -> Vec<String> {
        witness.lines(&self.criteria)
    }

    pub fn summary(&self) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        let mut add = |label: &str, lines: Vec<String>| {
            rows.extend(
                lines
                    .into_iter()
                    .enumerate()
                    .map(|(index, line)| vec![if index == 0 { label } else { "" }.to_owned(), line]),
            );
        };
        let within = within(&self.ranges);
        let (extent, at_least) = match self.exhaustive {
            true => (format!(": every one{within}"), ""),
            false => (
                format!(
                    " of {:.2e}{within}, with seed {}: maxima are lower bounds",
                    self.inputs_in_range, self.run.seed
                ),
                "at least ",
            ),
        };
        add("inputs", vec![format!("{}{extent}", count(self.inputs))]);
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
        let classes = [
            ("misrounded", self.misrounded),
            ("special", self.special),
            ("excused", self.excused),
            ("undecided", self.undecided),
        ];
        for (class, total) in classes
            .into_iter()
            .enumerate()
            .filter(|&(index, (_, total))| index < 2 || total > 0)
            .map(|(_, class)| class)
        {
            let mut lines =
                vec![if total == 0 { "0".into() } else { format!("{} ({})", count(total), share(total, self.inputs)) }];
            for category in self.categories.iter().filter(|category| category.class == class && class != "misrounded") {
                let words = Kind::ALL
                    .iter()
                    .find(|kind| kind.name() == category.kind)
                    .map_or(category.kind.as_str(), |kind| kind.words());
                lines.push(format!("{}: {words}", count(category.count)));
                let shown = if class == "special" { usize::MAX } else { 1 };
                lines.extend(category.witness.iter().flat_map(|witness| self.evidence(witness)).take(shown));
            }
            add(class, lines);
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

    /// Whether the limit is a number of ULP that the worst result breaks.
    pub(super) fn worst_is_over(&self) -> bool {
        self.criteria.limit.as_ref().is_some_and(|limit| limit.parse::<f64>().is_ok_and(|limit| self.max_ulp > limit))
    }

    /// A long tail is shown in wider steps.
    pub fn histogram_rows(&self) -> Vec<Vec<String>> {
        let (total, mut pending) = (self.histogram.iter().map(|bin| bin.count).sum(), 0);
        let mut rows = vec![["ULP error", "results", "share"].map(String::from).to_vec()];
        for (index, bin) in self.histogram.iter().enumerate() {
            pending += bin.count;
            if pending > 0 && (index < 5 || index % 4 == 1 || index + 1 == self.histogram.len()) {
                let label = if bin.up_to_ulp < 1e308 { format!("up to {}", bin.up_to_ulp) } else { "more".into() };
                rows.push(vec![label, count(pending), share(std::mem::take(&mut pending), total)]);
            }
        }
        rows
    }

    /// The number and the format of the argument that the regions divide.
    pub fn region_axis(&self) -> Option<(usize, Format)> {
        let axis = self.criteria.arguments.iter().position(|argument| argument.name == self.region_argument)?;
        Some((axis, self.criteria.arguments[axis].format.parse().ok()?))
    }

    pub fn region_rows(&self) -> Vec<Vec<String>> {
        self.region_axis()
            .map(|(_, format)| regions::rows(&self.regions, &self.region_argument, format))
            .unwrap_or_default()
    }

    /// None if there is only the user's one clause.
    pub fn clause_rows(&self) -> Option<Vec<Vec<String>>> {
        let rows =
            self.clauses.iter().filter(|clause| clause.inputs > 0).map(|clause| clause.row(self.clauses.len() == 1));
        let is_telling = self.criteria.spec.is_some() || self.clauses.len() > 1;
        is_telling.then(|| [Clause::HEADER.map(String::from).to_vec()].into_iter().chain(rows).collect())
    }

    /// Marks a maximum as a lower bound, if it is one.
    pub fn at_least(&self, maximum: String) -> String {
        if self.exhaustive { maximum } else { format!("≥ {maximum}") }
    }

    /// What stands for a conclusion where there is no limit.
    pub fn measured(&self) -> String {
        let (least, extent) = if self.exhaustive { ("", "all") } else { ("at least ", "a sample of") };
        let largest = self
            .worst
            .as_ref()
            .map_or("no error to measure".into(), |_| format!("{least}{} ULP", figure(self.max_ulp)));
        let special = if self.special > 0 { format!(", and {} special", count(self.special)) } else { String::new() };
        format!("MEASURED: {largest} over {extent} {} inputs{special}.", count(self.inputs))
    }

    pub fn conclusion(&self) -> Option<String> {
        let limit = self.criteria.limit_in_words();
        let spared = [(self.excused, "excused"), (self.unbounded, "with no bound")]
            .into_iter()
            .filter(|(number, _)| *number > 0);
        let spared: Vec<String> = spared.map(|(number, why)| format!("{} {why}", count(number))).collect();
        let excused = if spared.is_empty() { String::new() } else { format!(", apart from {}", spared.join(" and ")) };
        let stopped = if self.interrupted { " (interrupted, so there may be more)" } else { "" };
        let caveat = self.calls.as_ref().map_or("", Calls::caveat);
        let in_calls = self.calls.as_ref().and_then(Calls::failure);
        Some(match self.verdict {
            Verdict::Measured if self.inputs == 0 => "This shard has no inputs.".into(),
            Verdict::Measured if self.criteria.limit.is_some() => {
                "MEASURED: the rule sets no bound on these inputs.".into()
            }
            Verdict::Measured => return None,
            Verdict::Pass if let Some(([shard, of], _)) = self.progress().filter(|_| !self.exhaustive) => {
                format!(
                    "PASS on shard {shard}/{of}: its results meet {limit}{excused}; `lastbit merge` judges the whole."
                )
            }
            Verdict::Pass if self.exhaustive => format!("PASS: every result meets {limit}{excused}.{caveat}"),
            Verdict::Pass => format!("PASS on this sample: every result that was tried meets {limit}{excused}."),
            Verdict::Fail
                if let Some(failure) =
                    in_calls.filter(|_| !self.is_wrong_in_plain_calls() || self.criteria.limit.is_none()) =>
            {
                format!("FAIL: {failure}.")
            }
            Verdict::Fail => {
                let counted = |number: u64, one: &str, many: &str| {
                    (number > 0).then(|| format!("{} {}", count(number), if number == 1 { one } else { many }))
                };
                let over =
                    counted(self.over_limit, "result misses", "results miss").map(|over| format!("{over} {limit}"));
                let faults: Vec<String> =
                    over.into_iter().chain(counted(self.special, "special mismatch", "special mismatches")).collect();
                let is_prescribed = self
                    .clauses
                    .iter()
                    .any(|clause| clause.over_limit > 0 && clause.margin.is_some_and(|margin| margin > 0.0));
                format!(
                    "FAIL: {}{stopped}.{}",
                    faults.join("; "),
                    if is_prescribed { " A value that the specification prescribes must be exact." } else { "" }
                )
            }
            Verdict::Incomplete if self.interrupted => "INCOMPLETE: the sweep was interrupted.".into(),
            Verdict::Incomplete if let Some(shortfall) = self.shortfall().filter(|_| self.undecided == 0) => {
                format!("INCOMPLETE: {shortfall}.")
            }
            Verdict::Incomplete if self.undecided > 0 => {
                format!(
                    "INCOMPLETE: {} undecided; rewrite the formula, or leave those inputs out of the range.",
                    count(self.undecided)
                )
            }
            Verdict::Incomplete if self.calls.as_ref().is_some_and(|calls| calls.unfinished) => {
                "INCOMPLETE: the budget ran out before the ragged and mixed calls were all made; raise it.".into()
            }
            Verdict::Incomplete => {
                "INCOMPLETE: the budget does not cover every input, and a search found no failure; raise it or drop it."
                    .into()
            }
        })
    }
}

impl Display for SweepReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.target, self.criteria.heading())?;
        table(f, &self.summary(), 2)?;
        let tables = [(self.histogram_rows(), 1), (self.region_rows(), 1), (self.clause_rows().unwrap_or_default(), 2)];
        for (rows, left) in tables.into_iter().filter(|(rows, _)| rows.len() > 1) {
            writeln!(f)?;
            table(f, &rows, left)?;
        }
        self.conclusion().map_or(Ok(()), |conclusion| writeln!(f, "\n{conclusion}"))
    }
}
