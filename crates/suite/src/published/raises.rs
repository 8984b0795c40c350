//! Finding the raises between two promises or two locks, and whether each was recorded.

use super::corrected::with_corrections;
use super::lock::{Lock, LockedEntry, RecordedRaise};
use super::promise::Promise;

/// An entry that promises less than it did.
pub(crate) struct RaisedEntry {
    pub name: String,
    /// Each way in which it does, in words.
    pub changes: Vec<String>,
    /// The reason that `lock` recorded, if its records account for the whole change.
    pub reason: Option<String>,
}

impl LockedEntry {
    /// Each way in which `new` promises less than this entry, in words. None stands for dropping the entry.
    pub fn raises_to(&self, new: Option<&Promise>) -> Vec<String> {
        self.raises_between(&self.promise, new)
    }

    /// The same, from something that the entry promised at another time.
    fn raises_between(&self, old: &Promise, new: Option<&Promise>) -> Vec<String> {
        let changes = old.loosenings(new);
        let Some(new) = new.filter(|_| !changes.is_empty()) else { return changes };
        // A variant's label holds the suite's flags, and the environment those that the compiler was given.
        let flags = self.measured.iter().flat_map(|one| [Some(&one.variant), one.environment.get("flags")]);
        let build_flags: Vec<&str> = flags.flatten().map(String::as_str).collect();
        match with_corrections(old, new, &build_flags) {
            Some(corrected) if corrected.loosenings(Some(new)).is_empty() => Vec::new(),
            _ => changes,
        }
    }

    /// The reason of the last of these records, if they lead from this entry's promise to `now` with no gap.
    fn recorded_reason<'a>(
        &self,
        records: impl Iterator<Item = &'a RecordedRaise>,
        now: Option<&Promise>,
    ) -> Option<String> {
        let mut promised = Some(&self.promise);
        let mut reason = None;
        for record in records {
            // A record must start from no less than the one before it left, or a quiet edit could hide between them.
            // Dropping the entry gives up everything, wherever it starts.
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
