//! Judging results against the exact value.
//!
//! `judge`, with `excuses` and `limits`, judges one result with MPFR. That is the definition. `fast` judges whole runs
//! of results from a *screen*, which is a quick oracle with a proven error bound, and leaves to MPFR whatever the
//! screen cannot decide. Both add to the `findings` through a `recorder`.

mod excuses;
pub(crate) mod explain;
pub(crate) mod fast;
pub(crate) mod findings;
pub(crate) mod grade;
pub(crate) mod judge;
mod limits;
pub(crate) mod recorder;
pub(crate) mod rounded_error;
pub(crate) mod spot_check;
