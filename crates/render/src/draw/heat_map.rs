//! A map of errors, over two arguments or over a tensor.
//!
//! A map of errors, over two arguments or over a tensor.
//!
//! A [`Map`] has a character for each cell. A letter gives the histogram bin of the cell's worst error, and is a
//! capital if the error is over the limit or tolerance.

use super::histogram::bin_label;
use super::scale::label;
use super::svg::{AXIS_HEIGHT, Anchor, Span, Svg, Tick, clipped, point};
use lastbit_schema::Map;
use lastbit_schema::map::{EXACT, EXCUSED, SPECIAL, UNDECIDED, UNTRIED};
use std::collections::BTreeMap;

const LEFT: f64 = 110.0;
const TOP: f64 = 34.0;
const MAP_WIDTH: f64 = 540.0;
const MAX_MAP_HEIGHT: f64 = 448.0;
const MAX_CELL_HEIGHT: f64 = 28.0;
const LEGEND_LEFT: f64 = LEFT + MAP_WIDTH + 20.0;
const LEGEND_LINE_HEIGHT: f64 = 19.0;
/// The most shades of each colour that the legend lists.
const MAX_LISTED_SHADES: usize = 9;
/// The bin of the letter `z`, which has no upper edge.
const LAST_BIN: i32 = 25;

/// The words for one kind of map.
pub(crate) struct Legend {
    unit: &'static str,
    exact: &'static str,
    over: &'static str,
    worst: &'static str,
    /// Whether the top row has the highest values, as in a graph, and not the lowest, as in a matrix.
    rises_upward: bool,
}

impl Legend {
    pub const SWEEP: Legend = Legend {
        unit: "ULP",
        exact: "correctly rounded",
        over: "over the limit",
        worst: "the largest error",
        rises_upward: true,
    };
    pub const DIFF: Legend = Legend {
        unit: "steps",
        exact: "no step apart",
        over: "mismatched",
        worst: "the largest difference",
        rises_upward: false,
    };

    fn meaning(&self, shade: Shade) -> String {
        let Some(bin) = shade.bin else {
            return match shade.symbol {
                EXACT => self.exact,
                EXCUSED => "excused",
                UNDECIDED => "undecided",
                SPECIAL => "a special mismatch",
                _ => "not tried",
            }
            .into();
        };
        let size = if bin == LAST_BIN { "> 2^23".into() } else { bin_label(2f64.powi(bin - 1)) };
        if shade.is_over { format!("{size} {}, {}", self.unit, self.over) } else { format!("{size} {}", self.unit) }
    }
}

/// A cell's character, decoded. The order of the fields matters: the derived `Ord` sorts shades for drawing and for the
/// legend.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shade {
    is_over: bool,
    /// The histogram bin: 0 for `a` or `A`, 1 for `b` or `B`, and so on. None if the character is not a letter.
    bin: Option<i32>,
    symbol: char,
}

impl Shade {
    fn of(symbol: char) -> Shade {
        let bin = symbol.is_ascii_alphabetic().then(|| symbol.to_ascii_lowercase() as i32 - 'a' as i32);
        Shade { is_over: symbol.is_uppercase(), bin, symbol }
    }

    /// The class of the style sheet that gives its colour.
    fn class(self) -> &'static str {
        match self.symbol {
            'a'..='z' => "mark",
            'A'..='Z' => "over",
            EXACT => "exact",
            EXCUSED => "faint",
            UNDECIDED => "undecided",
            SPECIAL => "special",
            _ => "paper",
        }
    }

    /// The largest error among `all` is opaque, and smaller ones fade in even steps.
    fn opacity(self, all: &[Shade]) -> f64 {
        let Some(bin) = self.bin else { return if self.symbol == EXCUSED { 0.5 } else { 1.0 } };
        let bins = all.iter().filter_map(|shade| shade.bin);
        let least = bins.clone().min().unwrap_or(0);
        let most = bins.max().unwrap_or(0);
        1.0 - 0.62 * f64::from(most - bin) / f64::from((most - least).max(2))
    }

    /// Whether the legend lists this shade. If a colour has too many, every nth is listed, starting from the darkest.
    fn is_listed(self, all: &[Shade]) -> bool {
        if self.bin.is_none() {
            return [EXACT, EXCUSED, UNDECIDED, SPECIAL, UNTRIED].contains(&self.symbol);
        }
        let same_colour = all.iter().filter(|shade| shade.bin.is_some() && shade.is_over == self.is_over);
        let step = same_colour.clone().count().div_ceil(MAX_LISTED_SHADES);
        same_colour.filter(|shade| **shade > self).count() % step == 0
    }
}

/// For each shade, one SVG path that covers its cells, in units of one cell. A shape for each cell would make the file
/// far larger.
fn paths(map: &Map, rows: usize, columns: usize) -> BTreeMap<Shade, String> {
    let mut paths: BTreeMap<Shade, String> = BTreeMap::new();
    for (y, row) in map.cells.iter().take(rows).enumerate() {
        let cells: Vec<char> = row.chars().take(columns).collect();
        let mut x = 0;
        for run in cells.chunk_by(char::eq) {
            *paths.entry(Shade::of(run[0])).or_default() += &format!("M{x} {y}h{0}v1h-{0}z", run.len());
            x += run.len();
        }
    }
    paths
}

/// The label for the lower end of a band such as `1.5..2`. A float is rounded to `decimals + 1` significant digits.
fn lower_end(band: &str, decimals: usize) -> String {
    let low = band.split_once("..").map_or(band, |(low, _)| low);
    let value = low.parse::<f64>().ok().filter(|value| low.contains(['.', 'e']) && value.is_finite());
    let rounded = value.and_then(|value| format!("{value:.decimals$e}").parse().ok()).map(label);
    clipped(rounded.as_deref().unwrap_or(low), 14)
}

/// At most `most` ticks, each at the start of a band. `start` maps a band's index to its coordinate. Labels have three
/// significant digits, or more if neighbours would otherwise read the same.
fn ticks(bands: &[String], most: usize, start: impl Fn(f64) -> f64) -> Vec<Tick> {
    let indices = (0..bands.len()).step_by(bands.len().div_ceil(most).max(1));
    let labels = |decimals| indices.clone().map(|index| lower_end(&bands[index], decimals)).collect::<Vec<_>>();
    let distinct = (2..12).map(labels).find(|labels| labels.windows(2).all(|pair| pair[0] != pair[1]));
    let labels = distinct.unwrap_or_else(|| labels(2));
    indices.zip(labels).map(|(index, label)| Tick { at: start(index as f64), label }).collect()
}

pub(crate) fn heat_map(map: &Map, legend: &Legend) -> Svg {
    let columns = map.across.bands.len().max(1);
    let rows = map.down.bands.len().max(1);
    let cell_width = MAP_WIDTH / columns as f64;
    let cell_height = (MAX_MAP_HEIGHT / rows as f64).min(MAX_CELL_HEIGHT);
    let bottom = TOP + cell_height * rows as f64;
    let paths = paths(map, rows, columns);
    let shades: Vec<Shade> = paths.keys().copied().collect();
    let listed: Vec<Shade> = shades.iter().copied().filter(|shade| shade.is_listed(&shades)).collect();
    let legend_line = |line: usize| TOP + LEGEND_LINE_HEIGHT * line as f64;
    let mut svg = Svg::new("Map", (bottom + AXIS_HEIGHT).max(legend_line(listed.len() + 2)).ceil());

    let transform = format!("matrix({cell_width:.4} 0 0 {cell_height:.4} {LEFT} {TOP})");
    for (&shade, path) in &paths {
        let attributes = format!("opacity=\"{:.2}\" transform=\"{transform}\" d=\"{path}\"", shade.opacity(&shades));
        svg.shape("path", &format!("{} cells", shade.class()), attributes, &legend.meaning(shade));
    }
    for (line, &shade) in listed.iter().enumerate() {
        let y = legend_line(line);
        let attributes = format!("opacity=\"{:.2}\" d=\"M{LEGEND_LEFT} {y}h12v12h-12z\"", shade.opacity(&shades));
        svg.shape("path", shade.class(), attributes, "");
        svg.rect("grid", point(LEGEND_LEFT, y), 12.0, 12.0, "");
        svg.text("", point(LEGEND_LEFT + 18.0, y + 6.0), Anchor::Start, &legend.meaning(shade));
    }
    svg.rect("grid", point(LEFT, TOP), MAP_WIDTH, bottom - TOP, "");
    if let Some([row, column]) = map.worst.filter(|&[row, column]| row < rows && column < columns) {
        let centre = point(LEFT + cell_width * (column as f64 + 0.5), TOP + cell_height * (row as f64 + 0.5));
        svg.circle("bold", centre, 7.0, legend.worst);
        let y = legend_line(listed.len()) + 6.0;
        svg.circle("bold", point(LEGEND_LEFT + 6.0, y), 5.0, "");
        svg.text("", point(LEGEND_LEFT + 18.0, y), Anchor::Start, legend.worst);
    }

    svg.text("ink", point(LEFT - 8.0, TOP - 22.0), Anchor::End, &clipped(&map.down.name, 14));
    let row_ticks = if legend.rises_upward {
        let from_bottom: Vec<String> = map.down.bands.iter().rev().cloned().collect();
        ticks(&from_bottom, 16, |index| bottom - cell_height * index)
    } else {
        ticks(&map.down.bands, 16, |index| TOP + cell_height * index)
    };
    for Tick { at: y, label } in row_ticks {
        svg.line("line", &[point(LEFT - 4.0, y), point(LEFT, y)]);
        svg.text("", point(LEFT - 8.0, y), Anchor::End, &label);
    }
    let column_ticks = ticks(&map.across.bands, 8, |index| LEFT + cell_width * index);
    svg.horizontal_axis(&map.across.name, Span { from: LEFT, to: LEFT + MAP_WIDTH }, bottom, column_ticks);
    svg
}
