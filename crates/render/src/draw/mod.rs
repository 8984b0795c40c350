//! The pictures, as SVG that takes its colours from the classes in `figure.css`.

mod envelope;
mod frontier;
mod heat_map;
mod histogram;
mod number_line;
mod scale;
mod svg;
mod tree;

pub(crate) use envelope::{Zoom, envelope};
pub(crate) use frontier::frontier;
pub(crate) use heat_map::{Legend, heat_map};
pub(crate) use histogram::histogram;
pub(crate) use svg::Svg;
pub(crate) use tree::tree;

pub(crate) const FIGURE_STYLE: &str = include_str!("figure.css");
