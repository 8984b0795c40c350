//! What a shard's report, or a paused sweep's, must record to be merged exactly with the other parts.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt;

/// One shard of a sweep. It displays as `2/8`, and is `[2, 8]` in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[u64; 2]", into = "[u64; 2]")]
pub struct ShardId {
    /// Which shard it is, counting from 1.
    pub number: u64,
    /// How many shards there are.
    pub count: u64,
}

impl ShardId {
    /// The only shard of a sweep that is not split.
    pub const WHOLE: ShardId = ShardId { number: 1, count: 1 };
}

impl From<[u64; 2]> for ShardId {
    fn from([number, count]: [u64; 2]) -> ShardId {
        ShardId { number, count }
    }
}

impl From<ShardId> for [u64; 2] {
    fn from(shard: ShardId) -> [u64; 2] {
        [shard.number, shard.count]
    }
}

impl fmt::Display for ShardId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// Consecutive turns of one shard. A turn is the unit of work that a thread takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TurnRange {
    /// The shard that took them.
    pub shard: ShardId,
    /// The first, counting that shard's turns from 0.
    pub from: u64,
    /// One past the last, or None if they go to the end of the shard.
    pub to: Option<u64>,
}

/// Which of a sweep's work a report covers, and its findings in full.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepPart {
    /// The turns that were taken.
    #[serde(rename = "stretches")]
    pub turns: Vec<TurnRange>,
    /// Settings that all parts must share, apart from those that the report itself shows.
    pub settings: BTreeMap<String, String>,
    /// Whether any of the work was a search.
    pub is_searched: bool,
    /// Whether a budget ended a sweep that could have been exhaustive.
    pub cut_short: bool,
    /// The engine's findings for each clause of the limit. Only the engine reads them.
    pub findings: Value,
    /// The engine's findings for the ragged and mixed calls, which only the first part of the first shard makes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<Value>,
}

impl SweepPart {
    /// The turns that this part covers, if they are one unbroken range from the start of a single shard.
    pub fn progress(&self) -> Option<TurnRange> {
        let [turns @ TurnRange { from: 0, .. }] = self.turns[..] else { return None };
        Some(turns)
    }

    /// Describes the first gap or overlap among the shards. None if together they make the whole sweep.
    pub fn shortfall(&self) -> Option<String> {
        let count = self.turns.first().map_or(1, |first| first.shard.count);
        if self.turns.iter().any(|turns| turns.shard.count != count || !(1..=count).contains(&turns.shard.number)) {
            return Some("the shards are not all of the same number, so they may overlap".into());
        }
        (1..=count).map(|number| ShardId { number, count }).find_map(|shard| {
            let taken: Vec<&TurnRange> = self.turns.iter().filter(|turns| turns.shard == shard).collect();
            match taken[..] {
                [TurnRange { from: 0, to: None, .. }] => None,
                [] => Some(format!("shard {shard} is missing")),
                [_] => Some(format!("shard {shard} is unfinished")),
                _ => Some(format!("shard {shard} is given more than once")),
            }
        })
    }
}
