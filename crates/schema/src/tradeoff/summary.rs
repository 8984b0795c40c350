//! Each step of a ladder, over many shapes.

use super::StepReport;
use crate::bench::Race;
use crate::text::{short, table};
use serde::Serialize;
use std::fmt::{self, Display, Formatter};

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
    pub fn new(all: &[&StepReport]) -> LadderSummary {
        let tally = |first: &&StepReport| {
            let own: Vec<&StepReport> = all.iter().copied().filter(|step| step.step == first.step).collect();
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
        rows
    }
}

impl Display for LadderSummary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Over all shapes, with geometric means:")?;
        table(f, &self.rows(), 1)?;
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
