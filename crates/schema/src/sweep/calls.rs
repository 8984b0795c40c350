//! What a sweep's ragged, unaligned and mixed calls found.

use super::{SweepReport, Witness};
use crate::common::{Bits, Criteria};
use crate::text::{count, describe};
use lastbit_float::{MAX_ARGS, Type};
use lastbit_sweep::{CallKind, CallWitness, Guard};
use lastbit_targets::Signature;
use serde::{Deserialize, Serialize};

/// The most inputs of a call that the text shows. The JSON has them all.
const SHOWN: usize = 16;

/// How a witness's call was made. The witness's `vector` has that call's inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The result's place in the call, unless the fault is of the whole call.
    pub index: Option<usize>,
    /// For each array, the results last: how many values past a multiple of 64 bytes it starts. Empty for a vector.
    pub offsets: Vec<usize>,
    /// `before` or `after`, if a page that traps lay against each array on that side.
    pub guard: Option<String>,
}

/// The calls' results of one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallFinding {
    /// `over-limit`, `special`, `input-changed`, `out-of-bounds` or `crash`; or else `misrounded`, `differing` or `undecided`.
    pub kind: String,
    /// An input counts once for each different result that it gave.
    pub count: u64,
    /// What was wrong with the first.
    pub cause: String,
    /// The first.
    pub witness: Witness,
    /// With `--against`, the stock's result there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stock: Option<Bits>,
}

/// The calls that a vector or array target gets, beyond whole and aligned blocks of like inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    /// How many were made.
    pub count: u64,
    /// The most inputs in one.
    pub longest: usize,
    /// Whether some input gave different bits in two calls.
    pub varies: bool,
    /// Whether time ran out, or the sweep was interrupted, before the last.
    pub unfinished: bool,
    /// The worst kinds first.
    pub findings: Vec<CallFinding>,
}

/// Each kind's name, and the words that follow its count.
fn words(kind: CallKind) -> (&'static str, &'static str) {
    match kind {
        CallKind::Misrounded => ("misrounded", ""),
        CallKind::Differing => ("differing", "unlike the stock's"),
        CallKind::Undecided => ("undecided", "undecided"),
        CallKind::OverLimit => ("over-limit", "over the limit"),
        CallKind::Special => ("special", "special"),
        CallKind::InputChanged => ("input-changed", ""),
        CallKind::OutOfBounds => ("out-of-bounds", ""),
        CallKind::Crash => ("crash", ""),
    }
}

impl Witness {
    pub(super) fn of_call(signature: &Signature, CallWitness { witness, index, layout, .. }: &CallWitness) -> Witness {
        let buffers = (0..signature.args.len()).chain([MAX_ARGS]);
        let guard = layout.and_then(|layout| layout.guard);
        let call = Call {
            index: *index,
            offsets: buffers.filter_map(|buffer| Some(layout.as_ref()?.offsets[buffer])).collect(),
            guard: guard.map(|guard| if guard == Guard::Before { "before" } else { "after" }.into()),
        };
        Witness { call: Some(call), ..Witness::new(signature, witness) }
    }
}

impl Call {
    /// The lines that show the call, whose inputs are `vector`.
    pub(super) fn lines(&self, criteria: &Criteria, vector: &[Vec<Bits>]) -> Vec<String> {
        let place = self.index.map_or("in".into(), |index| format!("at index {index} of"));
        let offsets: Vec<String> = self.offsets.iter().map(usize::to_string).collect();
        let buffers = match &self.guard {
            Some(side) => format!(", with a guard page just {side} each array"),
            None if self.offsets.iter().all(|&offset| offset == 0) => String::new(),
            None => format!(", on arrays that start {} values past a 64-byte boundary", offsets.join(" and ")),
        };
        let whole = if self.offsets.is_empty() { "a vector of" } else { "a call of length" };
        let first = self.index.unwrap_or(0).saturating_sub(SHOWN / 2).min(vector.len().saturating_sub(SHOWN));
        let mut lines = vec![format!("  {place} {whole} {}{buffers}", count(vector.len() as u64))];
        for (place, argument) in criteria.arguments.iter().enumerate().filter(|_| !vector.is_empty()) {
            let values = vector.iter().skip(first).take(SHOWN).filter_map(|args| args.get(place));
            let described: Vec<String> = values.map(|bits| describe(&argument.format, bits.get())).collect();
            let decimals: Vec<&str> = described.iter().filter_map(|text| text.split(' ').next()).collect();
            let part = if vector.len() > SHOWN { format!("[{first}..{}]", first + SHOWN) } else { String::new() };
            lines.push(format!("    {}{part} = {}", argument.name, decimals.join(", ")));
        }
        lines
    }
}

impl CallFinding {
    fn is(&self, kinds: &[CallKind]) -> bool {
        kinds.iter().any(|&kind| words(kind).0 == self.kind)
    }

    fn is_of_whole_call(&self) -> bool {
        self.is(&CallKind::OF_WHOLE_CALLS)
    }

    fn headline(&self) -> String {
        let kinds = [CallKind::Differing, CallKind::Undecided, CallKind::OverLimit, CallKind::Special];
        match kinds.into_iter().map(words).find(|(name, _)| *name == self.kind) {
            Some((_, words)) => format!("{} {words}", count(self.count)),
            None => format!("it {}", self.cause),
        }
    }
}

impl Calls {
    pub fn new(signature: &Signature, calls: &lastbit_sweep::Calls) -> Calls {
        let mut all: Vec<_> = calls.findings.iter().collect();
        all.sort_by_key(|own| std::cmp::Reverse(own.kind));
        let finding = |own: &&lastbit_sweep::CallFinding| CallFinding {
            kind: words(own.kind).0.into(),
            count: calls.total(&[own.kind]),
            cause: own.cause.clone(),
            witness: Witness::of_call(signature, &own.first),
            stock: own.first.stock.map(|bits| Bits::new(Type::Float(signature.result), bits)),
        };
        all.dedup_by_key(|own| own.kind);
        let &lastbit_sweep::Calls { count, longest, varies, is_unfinished, .. } = calls;
        Calls { count, longest, varies, unfinished: is_unfinished, findings: all.iter().map(finding).collect() }
    }

    /// Those that fail a sweep, if it has a limit.
    pub fn faults(&self) -> impl Iterator<Item = &CallFinding> {
        self.findings.iter().filter(|own| own.is_of_whole_call() || own.is(&[CallKind::OverLimit, CallKind::Special]))
    }

    /// Its lines in a summary. Where the plain calls are wrong too, only the faults of whole calls are shown.
    pub fn lines(&self, criteria: &Criteria, is_wrong_anyway: bool) -> Vec<String> {
        let varies = if self.varies { "some inputs then give other bits" } else { "no result changed" };
        let mut lines = vec![format!("{} more, of other shapes and with unlike lanes: {varies}", count(self.count))];
        let is_shown =
            |own: &&CallFinding| own.is_of_whole_call() || !(is_wrong_anyway || own.is(&[CallKind::Misrounded]));
        for finding in self.findings.iter().filter(is_shown) {
            let cause = if finding.is(&[CallKind::Special]) { format!(", {}", finding.cause) } else { String::new() };
            lines.push(format!("{}{}{cause}:", finding.headline(), if finding.count > 1 { "; the first" } else { "" }));
            let mut evidence = finding.witness.lines(criteria);
            if let Some(stock) = finding.stock {
                evidence.insert(2, format!("  stock {}", describe(&criteria.format, stock.get())));
            }
            lines.extend(evidence);
        }
        lines
    }

    /// Why they fail a sweep, in words that follow `FAIL: `.
    pub fn failure(&self) -> Option<String> {
        let first = self.faults().next()?;
        let faults: Vec<String> = self.faults().map(CallFinding::headline).collect();
        let is_ragged = first.witness.call.as_ref().is_some_and(|call| {
            !call.offsets.is_empty()
                && (!first.witness.vector.len().is_multiple_of(64) || call.offsets.iter().any(|&offset| offset > 0))
        });
        Some(match is_ragged {
            true => format!(
                "in ragged or unaligned calls, {}. If it is only for whole or aligned blocks, declare whole(VALUES) or aligned(BYTES)",
                faults.join("; ")
            ),
            false => format!("in calls of other shapes or with unlike lanes, {}", faults.join("; ")),
        })
    }

    /// What a pass must not leave unsaid.
    pub fn caveat(&self) -> &'static str {
        if self.varies { " Its results depend on how it is called, and the other ways were only sampled." } else { "" }
    }
}

impl SweepReport {
    /// Raises the maxima to those of the calls, and gives each count that is 0 theirs.
    pub(super) fn count_calls(&mut self, signature: &Signature, calls: &lastbit_sweep::Calls) {
        let counts = [
            (&mut self.misrounded, &[CallKind::Misrounded, CallKind::OverLimit][..]),
            (&mut self.over_limit, &[CallKind::OverLimit]),
            (&mut self.special, &[CallKind::Special]),
            (&mut self.undecided, &[CallKind::Undecided]),
        ];
        counts.into_iter().filter(|(own, _)| **own == 0).for_each(|(own, kinds)| *own = calls.total(kinds));
        let over = calls.findings.iter().find(|own| own.kind == CallKind::OverLimit);
        self.first_over = over.map(|own| Witness::of_call(signature, &own.first));
        for clause in 0..self.clauses.len() {
            let own = [
                (&mut self.max_ulp, &mut self.worst),
                (&mut self.max_abs, &mut self.worst_abs),
                (&mut self.max_rel, &mut self.worst_rel),
            ];
            for ((maximum, worst), larger) in own.into_iter().zip(calls.maxima(clause)) {
                if let Some((error, witness)) = larger.filter(|(error, _)| error > maximum) {
                    (*maximum, *worst) = (error, Some(Witness::of_call(signature, witness)));
                }
            }
        }
    }

    /// Whether the pass over the inputs itself found a result over the limit or a special mismatch.
    pub(super) fn is_wrong_in_plain_calls(&self) -> bool {
        self.regions.iter().any(|region| region.over_limit + region.special > 0)
    }
}
