//! A map of errors, over two arguments or over a tensor.

use super::histogram::edge;
use super::scale::label;
use super::{Anchor, Svg, clipped};
use lastbit_schema::map::{EXACT, EXCUSED, SPECIAL, UNDECIDED, UNTRIED};
use lastbit_schema::{Map, MapAxis};
use std::collections::BTreeMap;

const LEFT: f64 = 110.0;
const TOP: f64 = 34.0;
const SIZE: [f64; 2] = [540.0, 448.0];
const MAX_SHADES_KEYED: usize = 9;

/// What a map's characters mean.
pub(crate) struct Legend {
    unit: &'static str,
    exact: &'static str,
    over: &'static str,
    worst: &'static str,
    /// Whether the rows' values rise upward.
    rises: bool,
}

impl Legend {
    pub const SWEEP: Legend = Legend {
        unit: "ULP",
        exact: "correctly rounded",
        over: "over the limit",
        worst: "the largest error",
        rises: true,
    };
    pub const DIFF: Legend = Legend {
        unit: "steps",
        exact: "no step apart",
        over: "mismatched",
        worst: "the largest difference",
        rises: false,
    };

    /// A class and words for a character.
    fn look(&self, symbol: char) -> (&'static str, String) {
        let size = match bin(symbol) {
            Some(25) => "> 2^23".into(),
            bin => edge(2f64.powi(bin.unwrap_or(0) - 1)),
        };
        match symbol {
            'a'..='z' => ("mark", format!("{size} {}", self.unit)),
            'A'..='Z' => ("over", format!("{size} {}, {}", self.unit, self.over)),
            EXACT => ("exact", self.exact.into()),
            EXCUSED => ("faint", "excused".into()),
            UNDECIDED => ("undecided", "undecided".into()),
            SPECIAL => ("special", "a special mismatch".into()),
            _ => ("paper", "not tried".into()),
        }
    }
}

fn bin(symbol: char) -> Option<i32> {
    symbol.is_ascii_alphabetic().then(|| symbol.to_ascii_lowercase() as i32 - 'a' as i32)
}

/// Every few bands, with the lower end of each to three digits, or to as many as tell them apart.
fn ticks(axis: &MapAxis, most: usize) -> impl Iterator<Item = (f64, String)> {
    let shown = || axis.bands.iter().enumerate().step_by(axis.bands.len().div_ceil(most).max(1));
    let labels = |decimals: usize| -> Vec<String> {
        let lower_end = |(_, band): (usize, &String)| {
            let low = band.split_once("..").map_or(band.as_str(), |(low, _)| low);
            let value = low.parse::<f64>().ok().filter(|value| low.contains(['.', 'e']) && value.is_finite());
            let rounded = value.and_then(|value| format!("{value:.decimals$e}").parse().ok()).map(label);
            clipped(rounded.as_deref().unwrap_or(low), 14)
        };
        shown().map(lower_end).collect()
    };
    let distinct = (2..12).map(labels).find(|labels| labels.windows(2).all(|pair| pair[0] != pair[1]));
    shown().map(|(index, _)| index as f64).zip(distinct.unwrap_or_else(|| labels(2)))
}

pub(crate) fn heat_map(map: &Map, legend: &Legend) -> Svg {
    let (columns, rows) = (map.across.bands.len().max(1), map.down.bands.len().max(1));
    let [width, height] = [SIZE[0] / columns as f64, (SIZE[1] / rows as f64).min(28.0)];
    let mut paths: BTreeMap<(bool, Option<i32>, char), String> = BTreeMap::new();
    for (y, row) in map.cells.iter().take(rows).enumerate() {
        let (cells, mut x) = (row.chars().take(columns).collect::<Vec<_>>(), 0);
        for run in cells.chunk_by(char::eq) {
            let key = (run[0].is_uppercase(), bin(run[0]), run[0]);
            *paths.entry(key).or_default() += &format!("M{x} {y}h{0}v1h-{0}z", run.len());
            x += run.len();
        }
    }
    let bins = || paths.keys().filter_map(|key| key.1);
    let (least, most) = (bins().min().unwrap_or(0), bins().max().unwrap_or(0));
    let opacity = |symbol: char| match bin(symbol) {
        Some(bin) => 1.0 - 0.62 * f64::from(most - bin) / f64::from((most - least).max(2)),
        None => {
            if symbol == EXCUSED {
                0.5
            } else {
                1.0
            }
        }
    };
    let shades: Vec<char> = paths.keys().filter(|key| key.1.is_some()).map(|key| key.2).collect();
    let keyed = |symbol: &char| {
        let alike: Vec<&char> = shades.iter().filter(|own| own.is_uppercase() == symbol.is_uppercase()).collect();
        let place = alike.iter().rev().position(|own| *own == symbol);
        place.is_none_or(|place| place % alike.len().div_ceil(MAX_SHADES_KEYED) == 0)
    };
    let key: Vec<char> = paths
        .keys()
        .map(|key| key.2)
        .filter(|symbol| symbol.is_ascii_alphabetic() || [EXACT, EXCUSED, UNDECIDED, SPECIAL, UNTRIED].contains(symbol))
        .filter(keyed)
        .collect();
    let (bottom, key_left) = (TOP + height * rows as f64, LEFT + SIZE[0] + 20.0);
    let mut svg = Svg::new("Map", (bottom + 50.0).max(TOP + 19.0 * (key.len() + 2) as f64).ceil());
    for (&(.., symbol), path) in &paths {
        let ((class, words), opacity) = (legend.look(symbol), opacity(symbol));
        let transform = format!("matrix({width:.4} 0 0 {height:.4} {LEFT} {TOP})");
        svg.shape(
            "path",
            &format!("{class} cells"),
            format!("opacity=\"{opacity:.2}\" transform=\"{transform}\" d=\"{path}\""),
            &words,
        );
    }
    for (y, &symbol) in (0..).map(|line| TOP + 19.0 * f64::from(line)).zip(&key) {
        let (class, words) = legend.look(symbol);
        svg.shape("path", class, format!("opacity=\"{:.2}\" d=\"M{key_left} {y}h12v12h-12z\"", opacity(symbol)), "");
        svg.rect("grid", [key_left, y], [12.0; 2], "");
        svg.text("", [key_left + 18.0, y + 6.0], Anchor::Start, &words);
    }
    svg.rect("grid", [LEFT, TOP], [SIZE[0], bottom - TOP], "");
    if let Some([row, column]) = map.worst.filter(|&[row, column]| row < rows && column < columns) {
        let y = TOP + 19.0 * key.len() as f64 + 6.0;
        svg.circle(
            "bold",
            [LEFT + width * (column as f64 + 0.5), TOP + height * (row as f64 + 0.5)],
            7.0,
            legend.worst,
        );
        svg.circle("bold", [key_left + 6.0, y], 5.0, "");
        svg.text("", [key_left + 18.0, y], Anchor::Start, legend.worst);
    }
    svg.text("ink", [LEFT - 8.0, TOP - 22.0], Anchor::End, &clipped(&map.down.name, 14));
    let mut down = map.down.clone();
    legend.rises.then(|| down.bands.reverse());
    for (index, label) in ticks(&down, 16) {
        let y = if legend.rises { bottom - height * index } else { TOP + height * index };
        svg.line("line", &[[LEFT - 4.0, y], [LEFT, y]]);
        svg.text("", [LEFT - 8.0, y], Anchor::End, &label);
    }
    let across = ticks(&map.across, 8).map(|(index, label)| (LEFT + width * index, label));
    svg.places(&map.across.name, [LEFT, LEFT + SIZE[0], bottom], across.collect());
    svg
}
