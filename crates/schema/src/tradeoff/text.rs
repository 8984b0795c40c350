//! A ladder for a terminal.

use super::{Conditions, StepReport};
use crate::bench::Race;
use crate::text::{count, duration, share, short, table};
use lastbit_kernel::Profile;
use std::fmt::{self, Display, Formatter};

/// How to read the tables.
pub const LADDER_KEY: &str = "* Nothing is both surely faster and as accurate. ~ A tie with the stock kernel.
Errors are in scaled ULP: the ulp of the exact value, or of the root of the sum of its squared products if that is larger.
";

fn identical(profile: &Profile) -> String {
    const PARTS: u64 = 1 << 40;
    share((profile.identical * PARTS as f64) as u64, PARTS)
}

fn cells(profile: &Profile) -> impl Iterator<Item = String> {
    [identical(profile)].into_iter().chain([profile.median, profile.p99, profile.max, profile.rms].map(short))
}

fn row(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.into()).collect()
}

/// The steps at one shape, as text.
pub struct LadderText<'a> {
    /// There is at least one.
    pub steps: &'a [&'a StepReport],
    /// Whether to give all four profiles in full.
    pub is_full: bool,
}

impl StepReport {
    pub fn marked_name(&self) -> String {
        format!("{}{}", self.step, if self.unbeaten { " *" } else { "" })
    }

    /// Its speed-up, and the interval of that.
    pub fn speed(&self) -> [String; 2] {
        let [low, high] = self.speedup_ci.map(short);
        match self.verdict {
            Race::Wrong => ["WRONG".into(), String::new()],
            verdict => [
                format!("{}{}", if verdict == Race::Tie { "~" } else { "" }, short(self.speedup)),
                format!("{low}..{high}"),
            ],
        }
    }

    pub fn same_as_stock(&self) -> String {
        identical(&self.vs_stock)
    }
}

impl LadderText<'_> {
    pub fn heading(&self) -> String {
        let StepReport { shape, stock_seconds, outputs, conditions: Conditions { target, data, threads, .. }, .. } =
            self.steps[0];
        let judged = if *outputs > 0 { format!(", over {} output(s)", count(*outputs as u64)) } else { String::new() };
        format!("{target} at {shape}: {} on {threads} thread(s), with {data} data{judged}", duration(*stock_seconds))
    }

    /// Where the stock kernel loses accuracy, or why it is not matched.
    pub fn opening(&self) -> Vec<String> {
        let (stock, math) = (self.steps[0], self.steps.iter().find(|step| step.step == "match-math"));
        if let Some(reason) = &stock.unmatched {
            return vec![
                format!("UNMATCHED: {reason}."),
                "So every figure is unmatched: no step is one change from the stock kernel.".into(),
            ];
        }
        let best = math.map(|math| format!(", and match-math's is {}", short(math.vs_exact.rms))).unwrap_or_default();
        let losses = self.steps.iter().filter(|step| step.remedy && step.error_ratio < 0.99).map(|step| {
            let (before, after) = (short(step.vs_exact.rms / step.error_ratio.max(1e-308)), short(step.vs_exact.rms));
            format!("  It falls from {before} to {after} if {}.", step.change)
        });
        [format!("The stock kernel's RMS error is {}{best}.", short(stock.vs_exact.rms))]
            .into_iter()
            .chain(losses)
            .collect()
    }

    /// The steps that are wrong, or that vary.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        self.steps.iter().flat_map(|StepReport { step, faults, spread, .. }| {
            let varies = spread.map(|spread| {
                let (most, same) = (short(spread.max), identical(&spread));
                format!("{step} changes from run to run, by up to {most}; {same} of its outputs stay the same.")
            });
            faults.iter().map(move |fault| format!("{step} is WRONG: {fault}.")).chain(varies)
        })
    }
}

impl Display for LadderText<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", self.heading())?;
        self.opening().iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        let mut rows = vec![
            row(&["", "", "", "", "vs exact:", "", "", "", "", "RMS vs:", "", "", "same as"]),
            row(&[
                "step",
                "from",
                "speed-up",
                "95% interval",
                "same",
                "median",
                "99%",
                "max",
                "RMS",
                "previous",
                "stock",
                "baseline",
                "stock",
            ]),
        ];
        for step in self.steps {
            let others = [&step.vs_previous, &step.vs_stock, &step.vs_baseline].map(|profile| short(profile.rms));
            let start = [step.marked_name(), step.previous.clone().unwrap_or_default()].into_iter().chain(step.speed());
            rows.push(start.chain(cells(&step.vs_exact)).chain(others).chain([step.same_as_stock()]).collect());
        }
        writeln!(f)?;
        table(f, &rows, 2)?;
        if self.is_full {
            let mut rows = vec![row(&["step", "against", "same", "median", "99%", "max", "RMS"])];
            for step in self.steps {
                let each =
                    [("previous", &step.vs_previous), ("stock", &step.vs_stock), ("baseline", &step.vs_baseline)];
                rows.extend(
                    each.map(|(name, profile)| row(&[&step.step, name]).into_iter().chain(cells(profile)).collect()),
                );
            }
            writeln!(f)?;
            table(f, &rows, 2)?;
        }
        self.remarks().try_for_each(|line| writeln!(f, "  {line}"))
    }
}

/// One line. [`LadderText`] sets the steps of a shape side by side.
impl Display for StepReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [speedup, _] = self.speed();
        writeln!(f, "{} at {}: speed-up {speedup}, RMS error {}", self.step, self.shape, short(self.vs_exact.rms))
    }
}
