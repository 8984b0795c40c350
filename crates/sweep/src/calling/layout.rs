//! Where the arrays of one call lie in memory: how they are aligned, and whether they touch a page that traps.

use lastbit_float::MAX_ARGS;
use lastbit_targets::Placement;
use serde::{Deserialize, Serialize};

/// An array that touches no guard page starts this many bytes into its memory,
/// which leaves room for a margin before it.
pub(super) const MARGIN_ROOM: usize = 1024;

/// Which end of an array directly touches a guard page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Guard {
    /// Reading or writing just before its start traps.
    Before,
    /// Reading or writing just past its end traps.
    After,
}

impl Guard {
    /// Its name in a report.
    pub fn name(self) -> &'static str {
        match self {
            Guard::Before => "before",
            Guard::After => "after",
        }
    }
}

/// Where a call's arrays lie.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BufferLayout {
    /// For each argument, and last for the results: how many values past a multiple of 64 bytes it starts.
    pub offsets: [usize; MAX_ARGS + 1],
    /// The end at which the arrays touch a guard page, if any. It overrides `offsets`.
    pub guard: Option<Guard>,
    /// Whether the margins around each array are filled beforehand, and checked afterwards for stray writes.
    #[serde(skip)]
    pub(super) checks_margins: bool,
    /// Whether the results' array is pre-filled with NaN. That exposes a target that reads the old contents, even if it
    /// multiplies them by zero.
    #[serde(skip)]
    pub(super) starts_as_nan: bool,
}

impl BufferLayout {
    pub(super) fn offset(offsets: [usize; MAX_ARGS + 1]) -> BufferLayout {
        BufferLayout { offsets, guard: None, checks_margins: true, starts_as_nan: false }
    }

    pub(super) fn aligned() -> BufferLayout {
        BufferLayout::offset(Default::default())
    }

    pub(super) fn guarded(guard: Guard) -> BufferLayout {
        BufferLayout { guard: Some(guard), ..BufferLayout::aligned() }
    }

    pub(super) fn over_nan(self) -> BufferLayout {
        BufferLayout { starts_as_nan: true, ..self }
    }

    /// For the many short calls that test only values. Checking their margins would cost more than the calls do.
    pub(super) fn unchecked(offset: usize) -> BufferLayout {
        BufferLayout { checks_margins: false, ..BufferLayout::offset([offset; MAX_ARGS + 1]) }
    }

    /// Places array number `buffer`, of `len` values of `size` bytes, as near to its offset as the target's `alignment`
    /// allows. The offset is updated to the one that it got.
    pub(super) fn place(&mut self, buffer: usize, size: usize, len: usize, alignment: usize) -> Placement {
        let bytes = match self.guard {
            Some(Guard::After) => (size * len).wrapping_neg() % 64,
            Some(Guard::Before) => 0,
            None => self.offsets[buffer] * size % 64,
        };
        let allowed = bytes.next_multiple_of(alignment) % 64;
        self.offsets[buffer] = allowed / size;
        match self.guard {
            Some(Guard::After) if allowed == bytes => Placement::AtEnd,
            Some(Guard::Before) => Placement::FromStart(0),
            _ => Placement::FromStart(MARGIN_ROOM + allowed),
        }
    }
}
