//! An order of additions: its terms down the left, and their sums growing to the right.

use super::{Anchor, Point, RIGHT, Svg, clipped};
use lastbit_kernel::Outline;

const TOP: f64 = 40.0;
const ROW: f64 = 20.0;
/// Where the strip that shows each leaf's terms starts and ends.
const STRIP: [f64; 2] = [370.0, 510.0];

/// How many leaves it has, and how many additions deep it is.
fn size(outline: &Outline) -> (usize, usize) {
    let Outline::Sum(parts, _) = outline else { return (1, 0) };
    parts.iter().map(size).reduce(|sum, part| (sum.0 + part.0, sum.1.max(part.1) + 1)).unwrap_or_default()
}

struct Painter {
    svg: Svg,
    terms: usize,
    level: f64,
    next_row: f64,
}

impl Painter {
    /// Gives the point where its sum is ready.
    fn paint(&mut self, outline: &Outline) -> Point {
        match outline {
            Outline::Terms(words, [first, last]) | Outline::Elided(words, [first, last]) => {
                let (y, is_shown) = (self.next_row, matches!(outline, Outline::Terms(..)));
                let [from, to] =
                    [*first, last + 1].map(|term| STRIP[0] + (STRIP[1] - STRIP[0]) * term as f64 / self.terms as f64);
                self.svg.text(
                    if is_shown { "ink" } else { "" },
                    [STRIP[0] - 10.0, y],
                    Anchor::End,
                    &clipped(words, 58),
                );
                self.svg.rect("exact", [STRIP[0], y - 4.0], [STRIP[1] - STRIP[0], 8.0], "");
                self.svg.rect(
                    if is_shown { "mark" } else { "faint" },
                    [from, y - 4.0],
                    [(to - from).max(1.5), 8.0],
                    words,
                );
                self.next_row += ROW;
                [STRIP[1] + 6.0, y]
            }
            Outline::Sum(parts, format) => {
                let ends: Vec<Point> = parts.iter().map(|part| self.paint(part)).collect();
                let sum = ends.into_iter().reduce(|sum, part| {
                    let joint = [sum[0].max(part[0]) + self.level, sum[1].midpoint(part[1])];
                    self.svg.line("line", &[sum, [joint[0], sum[1]], [joint[0], part[1]], part]);
                    self.svg.circle(if format.is_some() { "special" } else { "mark" }, joint, 3.5, "");
                    joint
                });
                let sum = sum.unwrap_or_default();
                format.inspect(|format| {
                    self.svg.text("special", [sum[0] + 5.0, sum[1] - 9.0], Anchor::Start, format.name())
                });
                sum
            }
        }
    }
}

pub(crate) fn tree(outline: &Outline, terms: usize) -> Svg {
    let (leaves, depth) = size(outline);
    let mut svg = Svg::new("The order of additions", TOP + ROW * leaves as f64);
    svg.text("", [STRIP[0] - 10.0, 12.0], Anchor::End, "terms, added one after another");
    svg.text("", [STRIP[0], 12.0], Anchor::Start, "0");
    svg.text("", [STRIP[1], 12.0], Anchor::End, &(terms - 1).to_string());
    let level = ((RIGHT - STRIP[1] - 70.0) / depth.max(1) as f64).min(48.0);
    let mut painter = Painter { svg, terms, level, next_row: TOP };
    let [x, y] = painter.paint(outline);
    painter.svg.line("line", &[[x, y], [x + 26.0, y]]);
    painter.svg.text("ink", [x + 30.0, y], Anchor::Start, "sum");
    painter.svg
}
