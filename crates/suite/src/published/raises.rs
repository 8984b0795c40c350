//! Finding the raises between two promises or two locks, and whether each was recorded.

use super::corrected::with_corrections;
use super::lock::{Lock, LockedEntry, RecordedRaise};
use super::promise::Promise;

/// An entry that promises less than it did.
pub(crate) struct RaisedEntry {
    pub name: String,
    /// A description of each loosening, such as `the limit goes from 3.5 to 9`.
    pub changes: Vec<String>,
    /// The reason that `lock` recorded, if its records account for the whole change.
    pub reason: Option<String>,
}

impl LockedEntry {
    /// Describes each way in which `new` promises less than this entry. `new` is None if the entry is dropped.
    pub fn raises_to(&self, new: Option<&Promise>) -> Vec<String> {
        self.raises_between(&self.promise, new)
    }

    /// Like `raises_to`, but from `old`, which this entry promised at some time. The result is empty if corrections of
    /// a built-in specification explain every loosening.
    fn raises_between(&self, old: &Promise, new: Option<&Promise>) -> Vec<String> {
        let changes = old.loosenings(new);
        let Some(new) = new.filter(|_| !changes.is_empty()) else { return changes };
        // Flags can select a specification's rule. A variant's label has the flags from `lastbit.toml`, and its
        // environment has the flags that the compiler was really given.
        let flags = self.measured.iter().flat_map(|one| [Some(&one.variant), one.environment.get("flags")]);
        let build_flags: Vec<&str> = flags.flatten().map(String::as_str).collect();
        match with_corrections(old, new, &build_flags) {
            Some(corrected) if corrected.loosenings(Some(new)).is_empty() => Vec::new(),
            _ => changes,
        }
    }

    /// Follows the recorded raises as a chain from this entry's promise. Returns the reason of the chain's last record,
    /// or None if there is no chain or `now` is looser than its end.
    fn recorded_reason<'a>(
        &self,
        records: impl Iterator<Item = &'a RecordedRaise>,
        now: Option<&Promise>,
    ) -> Option<String> {
        let mut promised = Some(&self.promise);
        let mut reason = None;
        for record in records {
            // A record extends the chain only if its `from` is at least as strict as the promise reached so far.
            // Otherwise an unrecorded edit could hide between two records. A record that drops the entry gives up
            // everything, so its `from` does not matter.
            let follows_on = |promised: &Promise| {
                record.to.is_none() || self.raises_between(promised, Some(&record.from)).is_empty()
            };
            if promised.is_some_and(follows_on) {
                promised = record.to.as_ref();
                reason = Some(record.reason.clone());
            }
        }
        let reaches_now = promised.map_or(now.is_none(), |promised| self.raises_between(promised, now).is_empty());
        reason.filter(|_| reaches_now)
    }
}

impl Lock {
    /// The raises that were recorded since `base`. None if one of `base`'s own records was changed or removed.
    pub(crate) fn records_since(&self, base: &Lock) -> Option<&[RecordedRaise]> {
        self.raises.strip_prefix(base.raises.as_slice())
    }

    /// Each entry that promises less than it did in `base`.
    pub(crate) fn raised_since(&self, base: &Lock) -> Vec<RaisedEntry> {
        let records = self.records_since(base).unwrap_or_default();
        let raised = |(name, old): (&String, &LockedEntry)| {
            let now = self.entries.get(name).map(|entry| &entry.promise);
            let changes = old.raises_to(now);
            (!changes.is_empty()).then(|| {
                let reason = old.recorded_reason(records.iter().filter(|record| record.name == *name), now);
                RaisedEntry { name: name.clone(), changes, reason }
            })
        };
        base.entries.iter().filter_map(raised).collect()
    }
}
