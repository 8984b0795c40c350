//! Results as plain data, which is also their JSON. Each displays as the text that the command prints, since Rust keeps
//! `Display` in the crate of its type; `render` makes the pages.
//!
//! Internal to `lastbit`: only what that crate exports is a stable interface.

mod against;
mod audit;
mod bench;
mod check;
mod common;
mod compile;
mod diff;
mod document;
mod explain;
mod fault;
mod list;
pub mod map;
mod migrate;
mod recipe;
mod report;
mod sweep;
pub mod text;
mod tradeoff;

pub use against::*;
pub use audit::*;
pub use bench::*;
pub use check::*;
pub use common::*;
pub use compile::*;
pub use diff::*;
pub use document::*;
pub use explain::*;
pub use fault::*;
pub use list::*;
pub use map::{Map, MapAxis};
pub use recipe::*;
pub use report::*;
pub use sweep::*;
pub use text::{TRADEOFF_LEGEND, TradeoffTable};
pub use tradeoff::*;
