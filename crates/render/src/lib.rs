//! Results as HTML, SVG, Markdown and JUnit. Nothing here decides a verdict.
//!
//! `page` gathers the `sections` for some results. A section is a list of `block`s, such as tables and the pictures
//! that `draw` makes. `formats` writes those blocks as HTML or Markdown.
//!
//! Internal to `lastbit`: only what that crate exports is a stable interface.

mod block;
mod draw;
mod escape;
mod formats;
mod page;
mod sections;

pub use formats::junit::junit;
pub use page::Page;
