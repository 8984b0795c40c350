//! The report of a sweep against another target.

use crate::common::{Bits, Criteria, Verdict};
use crate::sweep::{Calls, Run};
use crate::text::{count, describe, describe_input, share, table, within};
use lastbit_float::Type;
use lastbit_sweep::{Against, Comparison, Disagreement, Job};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Witness {
    args: Vec<Bits>,
    got: Option<Bits>,
    stock: Option<Bits>,
    want: Option<Bits>,
}

/// Of the inputs whose results differ, how often the exact value is nearer to each.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Nearer {
    target: u64,
    stock: u64,
    neither: u64,
    undecided: u64,
}

/// What `sweep --against` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgainstReport {
    target: String,
    against: String,
    #[serde(flatten)]
    criteria: Criteria,
    ranges: Vec<String>,
    steps_limit: Option<u64>,
    /// The outcome.
    pub verdict: Verdict,
    inputs: u64,
    exhaustive: bool,
    interrupted: bool,
    differing: u64,
    special: u64,
    excused: u64,
    over_limit: u64,
    max_steps: u64,
    worst: Option<Witness>,
    first: Option<Witness>,
    first_special: Option<Witness>,
    nearer: Option<Nearer>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    calls: Option<Calls>,
    ns_per_call: f64,
    stock_ns_per_call: f64,
    origin: BTreeMap<String, String>,
    stock_origin: BTreeMap<String, String>,
    run: Run,
}

impl AgainstReport {
    /// `ranges` are as the user wrote them.
    pub fn new(job: &Job, against: &Against, ranges: &[String], comparison: &Comparison) -> AgainstReport {
        let (Comparison { found, wants, verdict, course }, signature) = (comparison, &job.subject.signature);
        let result = |bits: Option<u64>| bits.map(|bits| Bits::new(Type::Float(signature.result), bits));
        let witness = |witness: Option<Disagreement>, want: Option<u64>| {
            let Disagreement { args, results: [got, stock] } = witness?;
            let args = signature.args.iter().zip(args).map(|(&kind, bits)| Bits::new(kind, bits)).collect();
            Some(Witness { args, got: result(got), stock: result(stock), want: result(want) })
        };
        let [target, neither, stock, undecided] = found.nearer;
        let mut criteria = Criteria::new(&job.subject.function, signature, job.rule);
        if !against.knows_function {
            criteria.function = "f".into();
        }
        let [origin, stock_origin] = [job.subject, against.stock].map(|subject| crate::common::origin(&subject.origin));
        AgainstReport {
            target: job.subject.name.clone(),
            against: against.stock.name.clone(),
            criteria,
            ranges: ranges.to_vec(),
            steps_limit: against.steps,
            verdict: Verdict::of(*verdict),
            inputs: found.inputs,
            exhaustive: course.exhaustive,
            interrupted: course.interrupted,
            differing: found.differing,
            special: found.special,
            excused: found.excused,
            over_limit: found.over_limit,
            max_steps: found.worst.map_or(0, |(steps, _)| steps),
            worst: witness(found.worst.map(|(_, witness)| witness), wants[2]),
            first: witness(found.first[0], wants[0]),
            first_special: witness(found.first[1], wants[1]),
            nearer: against.knows_function.then_some(Nearer { target, stock, neither, undecided }),
            calls: course.calls.as_ref().map(|calls| Calls::new(signature, calls)),
            ns_per_call: crate::sweep::nanoseconds(course, 0),
            stock_ns_per_call: crate::sweep::nanoseconds(course, 1),
            origin,
            stock_origin,
            run: Run::new(job, course),
        }
    }

    pub fn title(&self) -> String {
        format!("{} against {}", self.target, self.against)
    }

    fn evidence(&self, witness: &Witness) -> impl Iterator<Item = Vec<String>> {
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
}

impl AgainstReport {
    /// Its text, with the options that it names as that front end writes them.
    pub fn text(&self, _spelling: lastbit_error::Spelling) -> String {
        self.to_string()
    }
}

impl Display for AgainstReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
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
        let nearer =
            self.nearer.as_ref().map_or("add --fn to learn which is nearer the exact value".into(), |nearer| {
                let counts = [
                    (self.target.as_str(), nearer.target),
                    (&self.against, nearer.stock),
                    ("neither", nearer.neither),
                    ("undecided", nearer.undecided),
                ];
                let shown = counts.iter().enumerate().filter(|(place, (_, number))| *place < 2 || *number > 0);
                shown.map(|(_, (name, number))| format!("{name} at {}", count(*number))).collect::<Vec<_>>().join("; ")
            });
        rows.extend((self.differing > 0).then(|| row("nearer", nearer)));
        let is_wrong_anyway =
            self.special + if self.steps_limit.is_some() { self.over_limit } else { self.differing } > 0;
        let calls = self.calls.iter().flat_map(|calls| calls.lines(&self.criteria, is_wrong_anyway));
        rows.extend(calls.enumerate().map(|(index, line)| row(if index == 0 { "calls" } else { "" }, line)));
        rows.push(row("time", format!("{:.2} ns per call, against {:.2}", self.ns_per_call, self.stock_ns_per_call)));
        writeln!(f, "{}: {}", self.title(), self.criteria.heading())?;
        table(f, &rows, 2)?;
        let limit = format!("--steps {}", self.steps_limit.unwrap_or(0));
        match self.verdict {
            Verdict::Measured => Ok(()),
            Verdict::Pass => writeln!(
                f,
                "\nPASS{}: every result is within {limit}.{}",
                if self.exhaustive { "" } else { " on this sample" },
                self.calls.as_ref().map_or("", Calls::caveat)
            ),
            Verdict::Fail
                if let Some(failure) = self.calls.as_ref().and_then(Calls::failure)
                    && (!is_wrong_anyway || self.steps_limit.is_none()) =>
            {
                writeln!(f, "\nFAIL: {failure}.")
            }
            Verdict::Fail => {
                writeln!(f, "\nFAIL: {} over {limit}, and {} special.", count(self.over_limit), count(self.special))
            }
            Verdict::Incomplete => writeln!(f, "\nINCOMPLETE: it was stopped before every input was tried."),
        }
    }
}
