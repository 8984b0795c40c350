//! Calling a target.
//!
//! `caller` makes the plain calls: whole, aligned blocks of neighbouring inputs. A vector or array target may be right
//! in those and still wrong in real use, so it also gets *ragged calls*: at short and odd lengths, on unaligned buffers
//! between guard pages, and with very different inputs side by side. `patterns` chooses those from a `pool` of inputs,
//! and `harness` makes and checks each.

mod buffers;
pub(crate) mod call_id;
pub(crate) mod caller;
pub(crate) mod findings;
pub(crate) mod harness;
mod layout;
pub(crate) mod patterns;
mod pool;
pub(crate) mod retry;
