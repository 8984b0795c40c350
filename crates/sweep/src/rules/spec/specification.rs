//! Looking up the rule for a case in a specification.

use super::case::{Case, matches_glob};
use super::excuses::named_excuse;
use super::row::{FormatLimit, Row};
use crate::rules::rule::{Citation, Clauses, Limit, Rule};
use crate::rules::waivers::Waivers;
use lastbit_error::{Error, Result};
use lastbit_float::{Mode, Rounding, Ulp};
use lastbit_oracle::Function;
use lastbit_targets::Math;

/// How deep files may extend each other, and formulas inherit from each other.
pub(super) const MAX_DEPTH: usize = 8;

/// A specification of accuracy, such as OpenCL's, with everything that it extends.
#[derive(Clone, Default)]
pub struct Spec {
    /// The name or path that it was asked for by.
    pub name: String,
    /// What it is, for people.
    pub title: String,
    /// The mode of unsafe math that it is about, if any.
    pub math: Option<Math>,
    /// The built-in specifications that it is or extends.
    pub(super) built_ins: Vec<&'static str>,
    pub(super) ulp: Ulp,
    /// Whether an inherited limit allows the same error on both sides of the exact value.
    pub(super) is_symmetric: bool,
    /// The `[unsafe]` table: any one of its flags or symbols means unsafe math.
    pub(super) unsafe_when: Row,
    /// Patterns of symbols, each with the direction that such a symbol rounds in.
    pub(super) roundings: Vec<(String, Rounding)>,
    /// The `[[excuse]]` tables. All of those that apply are used.
    pub(super) excuses: Vec<Row>,
    /// The `[[rule]]` tables, of which the first that applies is used. The file's own come before those that it
    /// extends.
    pub(super) rules: Vec<Row>,
}

impl Spec {
    /// Whether the specification names flags for unsafe math, and so has its own account of what that excuses.
    pub fn knows_unsafe_math(&self) -> bool {
        !self.unsafe_when.flags.is_empty()
    }

    /// The direction that a symbol rounds in, if its name says so.
    pub fn rounding(&self, symbol: Option<&str>) -> Option<Rounding> {
        let symbol = symbol?;
        self.roundings.iter().find(|(pattern, _)| matches_glob(pattern, symbol)).map(|&(_, rounding)| rounding)
    }

    /// The rule `given`, with this specification's limit and excuses for the case. The result has no limit if none of
    /// the specification's rules applies.
    pub fn rule(&self, case: &Case, given: &Rule) -> Result<Rule> {
        let is_unsafe = case.is_unsafe || case.has_flag(&self.unsafe_when.flags) || self.unsafe_when.has_symbol(case);
        // Asking for unsafe math counts as giving its flag, for the rules that are chosen by flag.
        let implied = self.unsafe_when.flags.first().filter(|_| case.is_unsafe).cloned().unwrap_or_default();
        let rounding = self.rounding(case.symbol).unwrap_or(given.mode.rounding);
        let given = &Rule { mode: Mode { rounding, ..given.mode }, ..given.clone() };
        self.rule_within(&Case { is_unsafe, flags: &format!("{} {implied}", case.flags), ..*case }, given, 0)
    }

    /// `depth` counts the `from` formulas that led to this lookup.
    fn rule_within(&self, case: &Case, given: &Rule, depth: usize) -> Result<Rule> {
        let mut rule =
            Rule { ulp: self.ulp, flushes_loosely: true, exact_specials: true, limit: None, ..given.clone() };
        for word in self.excuses.iter().filter(|row| row.holds(case)).flat_map(|row| &row.allow) {
            match named_excuse(word) {
                Some(excuse) => excuse(&mut rule, case),
                None => rule.allow.add(word)?,
            }
        }
        rule.allow.non_finite |= case.claims.is_some_and(|claims| !claims.infinity_and_nan);
        let Some((row, clauses)) = self.find_limit(case, rule.allow) else { return Ok(rule) };
        let mut clauses = clauses.clone();
        self.fill_in_inherited(&mut clauses, case, given, depth)?;
        let citation = Citation { spec: self.name.clone(), source: row.source.clone().unwrap_or_default() };
        Ok(Rule { limit: Some(clauses), citation: Some(citation), ..rule })
    }

    /// The first rule that applies and has a limit for the case's format, and that limit.
    fn find_limit(&self, case: &Case, excused: Waivers) -> Option<(&Row, &Clauses)> {
        // Once a rule has said `base`, the later rules of its file are skipped.
        let mut deferred = None;
        self.rules.iter().filter(|row| row.holds(case) && row.is_excused(excused)).find_map(|row| {
            let fits = |limit: &&FormatLimit| limit.format.is_none_or(|format| format == case.format);
            let limit = row.limits.iter().find(fits).filter(|_| deferred != Some(row.depth))?;
            deferred = Some(row.depth);
            Some((row, limit.clauses.as_ref()?))
        })
    }

    /// Looks up the rule of each operation in the `from` formulas of `clauses`.
    fn fill_in_inherited(&self, clauses: &mut Clauses, case: &Case, given: &Rule, depth: usize) -> Result<()> {
        for limit in clauses.0.iter_mut().flat_map(|clause| &mut clause.limits) {
            let Limit::Inherited(inherited) = limit else { continue };
            if depth == MAX_DEPTH || !case.format.fits_f32() {
                return Err(Error::input(format!(
                    "in {}, `{limit}` inherits from itself, or is for a format wider than f32",
                    self.name
                )));
            }
            inherited.is_symmetric = self.is_symmetric;
            for name in inherited.names() {
                let function = Function::new(name, case.format, given.mode.rounding)?;
                let rule = self.rule_within(&Case { function: &function, symbol: None, ..*case }, given, depth + 1)?;
                rule.limit.as_ref().ok_or_else(|| {
                    Error::input(format!(
                        "{} has no rule for {name} in {}, which `from {}` needs",
                        self.name, case.format, inherited.formula
                    ))
                })?;
                inherited.operations.push((function, rule));
            }
        }
        Ok(())
    }
}
