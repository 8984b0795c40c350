//! The report of a ladder, and the summary of several.

use crate::bench::{Race, duration, short};
use crate::text::{share, table};
use lastbit_kernel::{Ladder, Profile, Rung};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// What every step of one run shares.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Conditions {
    pub target: String,
    pub data: String,
    pub seed: u64,
    pub threads: usize,
    pub origin: BTreeMap<String, String>,
}

/// One step at one shape.
#[derive(Debug, Serialize, Deserialize)]
pub struct StepReport {
    shape: String,
    step: String,
    /// The step that it comes from.
    previous: Option<String>,
    change: String,
    /// Whether it removes a loss that the stock kernel need not have.
    remedy: bool,
    matched: bool,
    unmatched: Option<String>,
    verdict: Race,
    faults: Vec<String>,
    speedup: f64,
    speedup_ci: [f64; 2],
    seconds: f64,
    stock_seconds: f64,
    speedup_vs_previous: f64,
    verdict_vs_previous: Race,
    unbeaten: bool,
    vs_previous: Profile,
    vs_stock: Profile,
    vs_baseline: Profile,
    vs_exact: Profile,
    /// Its RMS error over that of the step that it comes from.
    error_ratio: f64,
    spread: Option<Profile>,
    #[serde(flatten)]
    conditions: Conditions,
}

impl StepReport {
    /// Each step of a ladder.
    pub fn all(Ladder { shape, unmatched, rungs }: &Ladder, conditions: &Conditions) -> Vec<StepReport> {
        let beats = |other: &Rung, own: &Rung| {
            other.faults.is_empty() && other.speedup.ratio > own.speedup.ratio && other.vs_exact.rms <= own.vs_exact.rms
        };
        let report = |(place, rung): (usize, &Rung)| {
            let (previous, is_wrong) = (&rungs[rung.from], !rung.faults.is_empty());
            let gain = rung.speedup.over(previous.speedup);
            let error_ratio = if rung.vs_exact.rms == previous.vs_exact.rms {
                1.0
            } else {
                (rung.vs_exact.rms / previous.vs_exact.rms).min(1e308)
            };
            StepReport {
                shape: shape.to_string(),
                step: rung.name.clone(),
                previous: (place > 0).then(|| previous.name.clone()),
                change: rung.words.clone(),
                remedy: rung.is_remedy,
                matched: unmatched.is_none(),
                unmatched: unmatched.clone(),
                verdict: Race::of(rung.speedup, is_wrong),
                faults: rung.faults.iter().map(|fault| format!("{}: {}", fault.kind, fault.evidence)).collect(),
                speedup: rung.speedup.ratio,
                speedup_ci: rung.speedup.interval,
                seconds: rung.speedup.seconds[1],
                stock_seconds: rung.speedup.seconds[0],
                speedup_vs_previous: gain.ratio,
                verdict_vs_previous: Race::of(gain, is_wrong),
                unbeaten: !is_wrong && !rungs.iter().any(|other| beats(other, rung)),
                vs_previous: rung.vs_previous,
                vs_stock: rung.vs_stock,
                vs_baseline: rung.vs_baseline,
                vs_exact: rung.vs_exact,
                error_ratio,
                spread: rung.spread,
                conditions: conditions.clone(),
            }
        };
        rungs.iter().enumerate().map(report).collect()
    }

    /// The command's exit status for it.
    pub fn exit_status(&self) -> u8 {
        u8::from(self.verdict == Race::Wrong)
    }
}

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
    #[allow(missing_docs)]
    pub steps: &'a [StepReport],
    /// Whether to give all four profiles in full.
    pub is_full: bool,
}

impl LadderText<'_> {
    fn losses(&self, f: &mut Formatter) -> fmt::Result {
        let (stock, math) = (&self.steps[0], self.steps.iter().find(|step| step.step == "match-math"));
        let best = math.map(|math| format!(", and match-math's is {}", short(math.vs_exact.rms))).unwrap_or_default();
        writeln!(f, "  The stock kernel's RMS error is {}{best}.", short(stock.vs_exact.rms))?;
        self.steps.iter().filter(|step| step.remedy && step.error_ratio < 0.99).try_for_each(|step| {
            let (before, after) = (short(step.vs_exact.rms / step.error_ratio.max(1e-308)), short(step.vs_exact.rms));
            writeln!(f, "    It falls from {before} to {after} if {}.", step.change)
        })
    }
}

impl Display for LadderText<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Some(first @ StepReport { conditions: Conditions { target, data, threads, .. }, .. }) = self.steps.first()
        else {
            return Ok(());
        };
        writeln!(
            f,
            "{target} at {}: {} on {threads} thread(s), with {data} data",
            first.shape,
            duration(first.stock_seconds)
        )?;
        match &first.unmatched {
            Some(reason) => writeln!(
                f,
                "  UNMATCHED: {reason}.\n  So every figure is unmatched: no step is one change from the stock kernel."
            )?,
            None => self.losses(f)?,
        }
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
            let (name, [low, high]) =
                (format!("{}{}", step.step, if step.unbeaten { " *" } else { "" }), step.speedup_ci.map(short));
            let speed = match step.verdict {
                Race::Wrong => ["WRONG".into(), String::new()],
                verdict => [
                    format!("{}{}", if verdict == Race::Tie { "~" } else { "" }, short(step.speedup)),
                    format!("{low}..{high}"),
                ],
            };
            let others = [&step.vs_previous, &step.vs_stock, &step.vs_baseline].map(|profile| short(profile.rms));
            let start = [name, step.previous.clone().unwrap_or_default()].into_iter().chain(speed);
            rows.push(start.chain(cells(&step.vs_exact)).chain(others).chain([identical(&step.vs_stock)]).collect());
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
        for step in self.steps {
            step.faults.iter().try_for_each(|fault| writeln!(f, "  {} is WRONG: {fault}.", step.step))?;
            step.spread.iter().try_for_each(|spread| {
                writeln!(
                    f,
                    "  {} changes from run to run, by up to {}; {} of its outputs stay the same.",
                    step.step,
                    short(spread.max),
                    identical(spread)
                )
            })?;
        }
        Ok(())
    }
}

/// One step over every shape.
#[derive(Debug, Serialize)]
struct Tally {
    step: String,
    shapes: usize,
    /// Where it is surely faster than the stock kernel, and than the step that it comes from.
    wins: usize,
    wins_over_previous: Vec<String>,
    unbeaten: usize,
    wrong: usize,
    /// Geometric means over the shapes where it is right.
    speedup: Option<f64>,
    speedup_vs_previous: Option<f64>,
    error_ratio: Option<f64>,
    /// Over the shapes where it wins either way: the mean of its error ratio, and its largest error.
    error_ratio_where_it_wins: Option<f64>,
    max_error_where_it_wins: Option<f64>,
}

/// Each step over every shape.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct LadderSummary(Vec<Tally>);

impl LadderSummary {
    /// Of the steps of all shapes.
    pub fn new(all: &[StepReport]) -> LadderSummary {
        let tally = |first: &StepReport| {
            let own: Vec<&StepReport> = all.iter().filter(|step| step.step == first.step).collect();
            let right: Vec<&StepReport> = own.iter().copied().filter(|step| step.verdict != Race::Wrong).collect();
            let won: Vec<&StepReport> = right
                .iter()
                .copied()
                .filter(|step| [step.verdict, step.verdict_vs_previous].contains(&Race::Faster))
                .collect();
            let mean = |steps: &[&StepReport], of: fn(&StepReport) -> f64| {
                (!steps.is_empty()).then(|| {
                    (steps.iter().map(|step| of(step).ln()).sum::<f64>() / steps.len() as f64).exp().min(1e308)
                })
            };
            Tally {
                step: first.step.clone(),
                shapes: own.len(),
                wins: right.iter().filter(|step| step.verdict == Race::Faster).count(),
                wins_over_previous: right
                    .iter()
                    .filter(|step| step.verdict_vs_previous == Race::Faster)
                    .map(|step| step.shape.clone())
                    .collect(),
                unbeaten: right.iter().filter(|step| step.unbeaten).count(),
                wrong: own.len() - right.len(),
                speedup: mean(&right, |step| step.speedup),
                speedup_vs_previous: mean(&right, |step| step.speedup_vs_previous),
                error_ratio: mean(&right, |step| step.error_ratio),
                error_ratio_where_it_wins: mean(&won, |step| step.error_ratio),
                max_error_where_it_wins: won.iter().map(|step| step.vs_exact.max).reduce(f64::max),
            }
        };
        let mut seen = std::collections::HashSet::new();
        LadderSummary(all.iter().filter(|step| seen.insert(&step.step)).map(tally).collect())
    }
}

impl Display for LadderSummary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut rows = vec![
            row(&["", "", "vs stock:", "", "vs previous:", "", "", "where it wins:", "", ""]),
            row(&[
                "step",
                "shapes",
                "wins",
                "speed-up",
                "wins",
                "speed-up",
                "RMS ratio",
                "RMS ratio",
                "max error",
                "unbeaten",
            ]),
        ];
        let figure = |value: Option<f64>| value.map_or("-".into(), short);
        rows.extend(self.0.iter().map(|tally| {
            vec![
                if tally.wrong > 0 { format!("{} (WRONG in {})", tally.step, tally.wrong) } else { tally.step.clone() },
                tally.shapes.to_string(),
                tally.wins.to_string(),
                figure(tally.speedup),
                tally.wins_over_previous.len().to_string(),
                figure(tally.speedup_vs_previous),
                figure(tally.error_ratio),
                figure(tally.error_ratio_where_it_wins),
                figure(tally.max_error_where_it_wins),
                tally.unbeaten.to_string(),
            ]
        }));
        writeln!(f, "Over all shapes, with geometric means:")?;
        table(f, &rows, 1)?;
        let splits =
            self.0.iter().filter(|tally| tally.step.starts_with("split-k") && !tally.wins_over_previous.is_empty());
        splits.into_iter().try_for_each(|tally| {
            writeln!(
                f,
                "  {} beats the order that it comes from at {}.",
                tally.step,
                tally.wins_over_previous.join(", ")
            )
        })
    }
}

/// How to read the tables.
pub const LADDER_KEY: &str = "* Nothing is both faster and as accurate. ~ A tie with the stock kernel.
Errors are in scaled ULP: the ulp of the exact value, or of the root of the sum of its squared products if that is larger.
";
