//! The report of a sweep against another target, as text.

use crate::against::{AgainstReport, AgainstWitness};
use crate::common::{Bits, Verdict};
use crate::sweep::Calls;
use crate::text::{count, describe, describe_input, share, table, within};
use lastbit_error::{Spelling, message};
use std::fmt::{self, Display, Formatter};

impl AgainstReport {
    /// Names both targets.
    pub fn title(&self) -> String {
        format!("{} against {}", self.target, self.against)
    }

    /// Its text, with any options spelled for the given front end.
    pub fn text(&self, spelling: Spelling) -> String {
        let text = fmt::from_fn(|f| {
            writeln!(f, "{}: {}", self.title(), self.criteria.heading())?;
            table(f, &self.rows(spelling), 2)?;
            self.conclusion(spelling).map_or(Ok(()), |conclusion| writeln!(f, "\n{conclusion}"))
        });
        text.to_string()
    }

    /// The rows that show a witness in full.
    fn evidence(&self, witness: &AgainstWitness) -> impl Iterator<Item = Vec<String>> {
        let value =
            |bits: Option<Bits>| bits.map_or("not written".into(), |bits| describe(&self.criteria.format, bits.get()));
        let lines = [
            Some(format!(
                "  at    {}",
                describe_input(&self.criteria.arguments, witness.args.iter().map(|bits| bits.get()))
            )),
            Some(format!("  got   {}", value(witness.got))),
            Some(format!("  stock {}", value(witness.stock))),
            witness.want.map(|want| format!("  want  {}", value(Some(want)))),
        ];
        lines.into_iter().flatten().map(|line| vec![String::new(), line])
    }

    /// Whether there is a difference to report even without the ragged and mixed calls.
    fn differs_in_plain_calls(&self) -> bool {
        self.special > 0 || if self.steps_limit.is_some() { self.over_limit > 0 } else { self.differing > 0 }
    }

    fn nearer_line(&self, spelling: Spelling) -> String {
        let Some(nearer) = &self.nearer else {
            return message!("add <fn> to learn which is nearer the exact value").spelled(spelling);
        };
        let targets = [(self.target.as_str(), nearer.target), (&self.against, nearer.stock)];
        let others = [("neither", nearer.neither), ("undecided", nearer.undecided)];
        let shown = targets.into_iter().chain(others.into_iter().filter(|&(_, number)| number > 0));
        shown.map(|(name, number)| format!("{name} at {}", count(number))).collect::<Vec<_>>().join("; ")
    }

    fn rows(&self, spelling: Spelling) -> Vec<Vec<String>> {
        let row = |label: &str, text: String| vec![label.to_owned(), text];
        let within = within(&self.ranges);
        let (extent, at_least) = if self.exhaustive { ("every one", "") } else { ("only some", "at least ") };
        let mut rows = vec![
            row("inputs", format!("{}: {extent}{within}", count(self.inputs))),
            row("differing", format!("{} ({})", count(self.differing), share(self.differing, self.inputs))),
        ];
        if let Some(worst) = &self.worst {
            rows.push(row("max steps", format!("{at_least}{}", count(self.max_steps))));
            rows.extend(self.evidence(worst));
        }
        if let Some(special) = &self.first_special {
            rows.push(row("special", format!("{}: by a NaN, a zero's sign or a missing result", count(self.special))));
            rows.extend(self.evidence(special));
        }
        rows.extend((self.excused > 0).then(|| row("excused", format!("{}: by a zero's sign", count(self.excused)))));
        rows.extend((self.differing > 0).then(|| row("nearer", self.nearer_line(spelling))));
        let calls = self.calls.iter().flat_map(|calls| calls.lines(&self.criteria, self.differs_in_plain_calls()));
        rows.extend(calls.enumerate().map(|(index, line)| row(if index == 0 { "calls" } else { "" }, line)));
        rows.push(row("time", format!("{:.2} ns per call, against {:.2}", self.ns_per_call, self.stock_ns_per_call)));
        rows
    }

    fn conclusion(&self, spelling: Spelling) -> Option<String> {
        let limit = message!("<steps {}>", self.steps_limit.unwrap_or(0)).spelled(spelling);
        Some(match self.verdict {
            Verdict::Measured => return None,
            Verdict::Pass => format!(
                "PASS{}: every result is within {limit}.{}",
                if self.exhaustive { "" } else { " on this sample" },
                self.calls.as_ref().map_or("", Calls::caveat)
            ),
            Verdict::Fail
                if let Some(failure) = self.calls.as_ref().and_then(Calls::failure)
                    && (!self.differs_in_plain_calls() || self.steps_limit.is_none()) =>
            {
                format!("FAIL: {failure}.")
            }
            Verdict::Fail => {
                format!("FAIL: {} over {limit}, and {} special.", count(self.over_limit), count(self.special))
            }
            Verdict::Incomplete => "INCOMPLETE: it was stopped before every input was tried.".into(),
        })
    }
}

impl Display for AgainstReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.text(Spelling::Rust))
    }
}
