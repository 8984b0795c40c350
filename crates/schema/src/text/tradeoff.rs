//! A trade-off for a terminal.

use super::{count, duration, share, short, table};
use crate::bench::SpeedVerdict;
use crate::tradeoff::{Conditions, ErrorProfile, MATCH_MATH_STEP, SPLIT_K_STEP, StepReport, TradeoffSummary};
use std::fmt::{self, Display, Formatter};

/// How to read the tables.
pub const TRADEOFF_LEGEND: &str = "* Nothing is both surely faster and as accurate. ~ A tie with the stock kernel.
Errors are in scaled ULP: the ulp of the exact value, or of the root of the sum of its squared products if that is larger.
";

/// The share of outputs with the same bits, as a percentage.
fn identical(profile: &ErrorProfile) -> String {
    // `share` takes counts, so express the fraction as a count out of 2^40.
    const PARTS: u64 = 1 << 40;
    share((profile.identical * PARTS as f64) as u64, PARTS)
}

fn cells(profile: &ErrorProfile) -> impl Iterator<Item = String> {
    [identical(profile)].into_iter().chain([profile.median, profile.p99, profile.max, profile.rms].map(short))
}

fn row(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.into()).collect()
}

/// The steps at one shape, as text.
pub struct TradeoffTable<'a> {
    /// The steps, starting with the stock kernel's order. There is at least one.
    pub steps: &'a [&'a StepReport],
    /// Whether to add a table of the full profiles against the previous step, the stock kernel and the baseline.
    pub is_full: bool,
}

impl StepReport {
    /// Its name, with a star if it is unbeaten.
    pub fn marked_name(&self) -> String {
        format!("{}{}", self.step, if self.unbeaten { " *" } else { "" })
    }

    /// Two cells of a table: the speed-up, marked `~` for a tie, and its confidence interval.
    pub fn speed(&self) -> [String; 2] {
        let [low, high] = self.speedup_ci.map(short);
        match self.verdict {
            SpeedVerdict::Wrong => ["WRONG".into(), String::new()],
            verdict => [
                format!("{}{}", if verdict == SpeedVerdict::Tie { "~" } else { "" }, short(self.speedup)),
                format!("{low}..{high}"),
            ],
        }
    }

    /// The share of its outputs that have the stock kernel's bits.
    pub fn same_as_stock(&self) -> String {
        identical(&self.vs_stock)
    }
}

impl TradeoffTable<'_> {
    /// The kernel, the shape and the conditions, in a line.
    pub fn heading(&self) -> String {
        let StepReport { shape, stock_seconds, outputs, conditions: Conditions { target, data, threads, .. }, .. } =
            self.steps[0];
        let judged = if *outputs > 0 { format!(", over {} output(s)", count(*outputs as u64)) } else { String::new() };
        format!("{target} at {shape}: {} on {threads} thread(s), with {data} data{judged}", duration(*stock_seconds))
    }

    /// The lines above the table: the stock kernel's error and each remedy that cuts it by over 1%, or else why no
    /// recipe matches the stock kernel.
    pub fn opening(&self) -> Vec<String> {
        let stock = self.steps[0];
        let math = self.steps.iter().find(|step| step.step == MATCH_MATH_STEP);
        if let Some(reason) = &stock.unmatched {
            return vec![
                format!("UNMATCHED: {reason}."),
                "So every figure is unmatched: no step is one change from the stock kernel.".into(),
            ];
        }
        let best = math.map(|math| format!(", and match-math's is {}", short(math.vs_exact.rms))).unwrap_or_default();
        let losses = self.steps.iter().filter(|step| step.remedy && step.error_ratio < 0.99).map(|step| {
            let before = short(step.vs_exact.rms / step.error_ratio.max(1e-308));
            let after = short(step.vs_exact.rms);
            format!("  It falls from {before} to {after} if {}.", step.change)
        });
        [format!("The stock kernel's RMS error is {}{best}.", short(stock.vs_exact.rms))]
            .into_iter()
            .chain(losses)
            .collect()
    }

    /// A line for each fault of a step, and for each step whose results change from run to run.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        self.steps.iter().flat_map(|StepReport { step, faults, spread, .. }| {
            let varies = spread.map(|spread| {
                let most = short(spread.max);
                let same = identical(&spread);
                format!("{step} changes from run to run, by up to {most}; {same} of its outputs stay the same.")
            });
            faults.iter().map(move |fault| format!("{step} is WRONG: {fault}.")).chain(varies)
        })
    }
}

impl Display for TradeoffTable<'_> {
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
                let profiles =
                    [("previous", &step.vs_previous), ("stock", &step.vs_stock), ("baseline", &step.vs_baseline)];
                rows.extend(
                    profiles
                        .map(|(name, profile)| row(&[&step.step, name]).into_iter().chain(cells(profile)).collect()),
                );
            }
            writeln!(f)?;
            table(f, &rows, 2)?;
        }
        self.remarks().try_for_each(|line| writeln!(f, "  {line}"))
    }
}

/// One line. [`TradeoffTable`] sets the steps of a shape side by side.
impl Display for StepReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [speedup, _] = self.speed();
        writeln!(f, "{} at {}: speed-up {speedup}, RMS error {}", self.step, self.shape, short(self.vs_exact.rms))
    }
}

impl TradeoffSummary {
    /// Its table, led by the headings.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let header = [
            "step",
            "shapes",
            "wins vs stock",
            "speed-up",
            "wins vs previous",
            "speed-up",
            "RMS ratio",
            "where it wins",
            "max error there",
            "unbeaten",
        ];
        let mut rows = vec![header.map(String::from).to_vec()];
        let cell = |value: Option<f64>| value.map_or("-".into(), short);
        rows.extend(self.steps.iter().map(|summary| {
            vec![
                if summary.wrong > 0 {
                    format!("{} (WRONG in {})", summary.step, summary.wrong)
                } else {
                    summary.step.clone()
                },
                summary.shapes.to_string(),
                summary.wins.to_string(),
                cell(summary.speedup),
                summary.wins_over_previous.len().to_string(),
                cell(summary.speedup_vs_previous),
                cell(summary.error_ratio),
                cell(summary.error_ratio_where_it_wins),
                cell(summary.max_error_where_it_wins),
                summary.unbeaten.to_string(),
            ]
        }));
        rows
    }
}

impl Display for TradeoffSummary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Over all shapes, with geometric means:")?;
        table(f, &self.rows(), 1)?;
        let mut splits = self
            .steps
            .iter()
            .filter(|summary| summary.step.starts_with(SPLIT_K_STEP) && !summary.wins_over_previous.is_empty());
        splits.try_for_each(|summary| {
            writeln!(
                f,
                "  {} beats the order that it comes from at {}.",
                summary.step,
                summary.wins_over_previous.join(", ")
            )
        })
    }
}
