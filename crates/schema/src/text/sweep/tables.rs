//! The tables below a sweep's summary: errors by size, by region and by clause. Each starts with its header.

use super::regions;
use crate::sweep::{Clause, SweepReport};
use crate::text::{count, figure, share};
use lastbit_float::Format;

impl SweepReport {
    /// The histogram of ULP errors. The first six bins get a row each, and later ones are grouped in fours.
    pub fn histogram_rows(&self) -> Vec<Vec<String>> {
        let total = self.histogram.iter().map(|bin| bin.count).fold(0, u64::saturating_add);
        let mut pending = 0;
        let mut rows = vec![["ULP error", "results", "share"].map(String::from).to_vec()];
        for (index, bin) in self.histogram.iter().enumerate() {
            pending = bin.count.saturating_add(pending);
            if pending > 0 && (index < 5 || index % 4 == 1 || index + 1 == self.histogram.len()) {
                let label = if bin.up_to_ulp < 1e308 { format!("up to {}", bin.up_to_ulp) } else { "more".into() };
                rows.push(vec![label, count(pending), share(std::mem::take(&mut pending), total)]);
            }
        }
        rows
    }

    /// The index and the format of the argument that the regions divide.
    pub fn region_axis(&self) -> Option<(usize, Format)> {
        let axis = self.criteria.arguments.iter().position(|argument| argument.name == self.region_argument)?;
        Some((axis, self.criteria.arguments[axis].format.parse().ok()?))
    }

    /// The regions, joined into a few rows along the number line.
    pub fn region_rows(&self) -> Vec<Vec<String>> {
        self.region_axis()
            .map(|(_, format)| regions::rows(&self.regions, &self.region_argument, format))
            .unwrap_or_default()
    }

    /// The clauses that judged any input. None if the limit is a single clause of the user's.
    pub fn clause_rows(&self) -> Option<Vec<Vec<String>>> {
        if self.criteria.spec.is_none() && self.clauses.len() <= 1 {
            return None;
        }
        let header = ["where", "limit", "inputs", "max ULP", "over", "margin", "tightest"].map(String::from).to_vec();
        let rest = if self.clauses.len() == 1 { "everywhere" } else { "elsewhere" };
        let row = |clause: &Clause| {
            vec![
                clause.domain.clone().unwrap_or(rest.into()),
                clause.limit.clone(),
                count(clause.inputs),
                figure(clause.max_ulp),
                count(clause.over_limit.saturating_add(clause.special)),
                clause.margin.map_or("-".into(), figure),
                clause.tightest.clone().unwrap_or("none".into()),
            ]
        };
        Some([header].into_iter().chain(self.clauses.iter().filter(|clause| clause.inputs > 0).map(row)).collect())
    }
}
