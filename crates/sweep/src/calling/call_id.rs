//! The ids that identify calls to a `Watch`. If a worker dies, a probe repeats the call from its id.
//!
//! The top two bits say whether the call is in the main pass, in a fallback search, or ragged. For a block, the next 30
//! are its turn and the low 32 its index in that turn.

/// Marks the blocks of a sweep's first pass over its inputs, or of its only search.
pub(crate) const MAIN_PASS: u64 = 0;
/// Marks the blocks of a search that takes over from a pass that would not have finished in time.
pub(crate) const FALLBACK_SEARCH: u64 = 1 << 62;
/// The ragged calls are numbered from here.
pub(crate) const FIRST_RAGGED_CALL: u64 = 1 << 63;
/// The number of every call on stored witnesses, or for a fingerprint.
pub(crate) const RETRY_CALL: u64 = u64::MAX;

/// The number of block `index` in turn `turn` of the pass with this mark.
pub(crate) fn block_id(pass: u64, turn: u64, index: u64) -> u64 {
    pass | turn << 32 | index
}

/// The turn of a block, if the block is in the pass with this mark.
pub(crate) fn turn_in(pass: u64, id: u64) -> Option<u64> {
    (id & (FIRST_RAGGED_CALL | FALLBACK_SEARCH) == pass).then_some((id ^ pass) >> 32)
}

/// Whether an id is that of a ragged, unaligned or mixed call.
pub fn is_ragged_call(id: u64) -> bool {
    (FIRST_RAGGED_CALL..RETRY_CALL).contains(&id)
}
