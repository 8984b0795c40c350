//! Results as HTML, SVG, Markdown and JUnit. Nothing here decides a verdict.
//!
//! Internal to `lastbit`: only what that crate exports is a stable interface.

mod block;
mod change;
mod draw;
mod html;
mod junit;
mod kernels;
mod markdown;
mod page;
mod source;
mod survey;
mod sweeps;
mod tensors;

pub use junit::junit;
pub use page::Page;
