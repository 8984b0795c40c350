//! What the threads share during one pass over the inputs, or one search: whose turn is next, and when to stop.

use super::schedule::BlockSchedule;
use crate::job::{Job, Share};
use crate::search::plan::Search;
use crate::watch::Watch;
use lastbit_targets::{Needs, Subject};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Where the blocks come from.
pub(super) enum Plan<'a> {
    Exhaustive(BlockSchedule<'a>),
    Search(Search<'a>),
}

pub(super) struct Pass<'a> {
    pub job: &'a Job<'a>,
    /// The target, and then the stock if there is one.
    pub subjects: &'a [&'a Subject<'a>],
    /// The block size and padding that suit all of `subjects`.
    pub needs: Needs,
    pub plan: Plan<'a>,
    /// How many turns the plan has, in all shards together.
    pub turns: u64,
    /// `MAIN_PASS` or `FALLBACK_SEARCH`, which is put into the ids of this pass's blocks.
    pub mark: u64,
    pub watch: &'a dyn Watch,
    pub start: Instant,
    /// How many of this shard's turns have been taken.
    pub taken: AtomicU64,
    /// Whether some thread has met an error.
    pub failed: AtomicBool,
    /// Whether a thread stopped early, so that some of the plan's inputs were not tried.
    pub stopped: AtomicBool,
}

impl Pass<'_> {
    /// Whether a budget of `time` ends the pass now.
    fn is_late(&self, turn: u64, time: Duration) -> bool {
        let spent = (self.start.elapsed() + self.job.share.done.time).div_duration_f64(time);
        match self.plan {
            // The first turn has the special values, which no time limit cuts short.
            Plan::Search(_) => turn > 0 && spent >= 1.0,
            // An exhaustive pass that will not finish in time gives way to a search. `spent` is the fraction of the
            // time used, and `begun` the fraction of the turns. Early on the speed is poorly known, so the pass must be
            // further behind before it gives up.
            Plan::Exhaustive(_) => {
                let begun = (self.taken.load(Relaxed) * self.job.share.shard.count) as f64 / self.turns as f64;
                spent >= 1.0 || (spent >= 0.125 && spent > begun * (2.0 - spent))
            }
        }
    }

    /// Whether a thread that is in turn `turn` must stop.
    pub fn must_stop(&self, turn: u64) -> bool {
        let is_late = |time: Duration| self.is_late(turn, time);
        let stop = self.watch.is_cancelled() || self.failed.load(Relaxed) || self.job.time().is_some_and(is_late);
        if stop {
            self.stopped.store(true, Relaxed);
        }
        stop
    }

    /// The number of the turn that this shard takes after `taken` others, or None if it has no more.
    pub fn turn(&self, taken: u64) -> Option<u64> {
        let shard = self.job.share.shard;
        Some(taken.saturating_mul(shard.count).saturating_add(shard.number - 1)).filter(|&turn| turn < self.turns)
    }

    /// Claims the next turn for one thread, or None if the pass or the leg is over. However short a leg is, it runs at
    /// least one turn.
    pub fn next_turn(&self) -> Option<u64> {
        let Share { leg, done, .. } = self.job.share;
        let is_over = leg.is_some_and(|leg| self.start.elapsed() > leg && self.taken.load(Relaxed) > done.turns);
        (!is_over && !self.stopped.load(Relaxed)).then(|| self.turn(self.taken.fetch_add(1, Relaxed)))?
    }
}
