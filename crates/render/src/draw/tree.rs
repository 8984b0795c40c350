//! An order of additions as a tree: its terms go down the left, and their sums join toward the right.

use super::svg::{Anchor, Point, RIGHT, Span, Svg, clipped, point};
use lastbit_kernel::Outline;

const TOP: f64 = 40.0;
const ROW_HEIGHT: f64 = 20.0;
/// Beside each leaf is a strip that spans all the terms, with the leaf's own range of terms highlighted.
const STRIP: Span = Span { from: 370.0, to: 510.0 };

#[derive(Default)]
struct TreeSize {
    leaves: usize,
    /// The most additions between a leaf and the root.
    depth: usize,
}

fn size(outline: &Outline) -> TreeSize {
    let Outline::Sum(parts, _) = outline else { return TreeSize { leaves: 1, depth: 0 } };
    let add = |sum: TreeSize, part: TreeSize| TreeSize {
        leaves: sum.leaves + part.leaves,
        depth: sum.depth.max(part.depth) + 1,
    };
    parts.iter().map(size).reduce(add).unwrap_or_default()
}

struct Painter {
    svg: Svg,
    /// How many terms the whole sum has.
    terms: usize,
    /// How far each addition is to the right of its operands.
    addition_width: f64,
    next_row: f64,
}

impl Painter {
    /// Draws a subtree. Returns the point at which its parent's line should attach.
    fn paint(&mut self, outline: &Outline) -> Point {
        match outline {
            Outline::Terms(words, [first, last]) => self.leaf(words, *first, *last, false),
            Outline::Elided(words, [first, last]) => self.leaf(words, *first, *last, true),
            Outline::Sum(parts, format) => {
                let operands: Vec<Point> = parts.iter().map(|part| self.paint(part)).collect();
                // Additions in a format other than the recipe's usual one are highlighted, and labelled with it.
                let class = if format.is_some() { "special" } else { "mark" };
                let sum = operands.into_iter().reduce(|sum, part| self.addition(class, sum, part)).unwrap_or_default();
                if let Some(format) = format {
                    self.svg.text("special", point(sum.x + 5.0, sum.y - 9.0), Anchor::Start, format.name());
                }
                sum
            }
        }
    }

    /// Draws a row for terms `first..=last`, and returns the point at its right end. An elided row stands for sums that
    /// are not shown, and is drawn faint.
    fn leaf(&mut self, words: &str, first: usize, last: usize, is_elided: bool) -> Point {
        let y = self.next_row;
        self.next_row += ROW_HEIGHT;
        let [from, to] = [first, last + 1].map(|term| STRIP.from + STRIP.length() * term as f64 / self.terms as f64);
        let (text_class, mark_class) = if is_elided { ("", "faint") } else { ("ink", "mark") };
        self.svg.text(text_class, point(STRIP.from - 10.0, y), Anchor::End, &clipped(words, 58));
        self.svg.rect("exact", point(STRIP.from, y - 4.0), STRIP.length(), 8.0, "");
        self.svg.rect(mark_class, point(from, y - 4.0), (to - from).max(1.5), 8.0, words);
        point(STRIP.to + 6.0, y)
    }

    /// Draws a bracket that joins two operands at a dot, and returns the dot's position.
    fn addition(&mut self, class: &str, upper: Point, lower: Point) -> Point {
        let joint = point(upper.x.max(lower.x) + self.addition_width, upper.y.midpoint(lower.y));
        self.svg.line("line", &[upper, point(joint.x, upper.y), point(joint.x, lower.y), lower]);
        self.svg.circle(class, joint, 3.5, "");
        joint
    }
}

pub(crate) fn tree(outline: &Outline, terms: usize) -> Svg {
    let TreeSize { leaves, depth } = size(outline);
    let mut svg = Svg::new("The order of additions", TOP + ROW_HEIGHT * leaves as f64);
    svg.text("", point(STRIP.from - 10.0, 12.0), Anchor::End, "terms, added one after another");
    svg.text("", point(STRIP.from, 12.0), Anchor::Start, "0");
    svg.text("", point(STRIP.to, 12.0), Anchor::End, &(terms - 1).to_string());
    let addition_width = ((RIGHT - STRIP.to - 70.0) / depth.max(1) as f64).min(48.0);
    let mut painter = Painter { svg, terms, addition_width, next_row: TOP };
    let root = painter.paint(outline);
    painter.svg.line("line", &[root, point(root.x + 26.0, root.y)]);
    painter.svg.text("ink", point(root.x + 30.0, root.y), Anchor::Start, "sum");
    painter.svg
}
