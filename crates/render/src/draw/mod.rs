//! The pictures, as SVG that takes its colours from a style sheet.

mod envelope;
mod frontier;
mod heat_map;
mod histogram;
mod line;
mod scale;
mod tree;

pub(super) use envelope::envelope;
pub(super) use frontier::frontier;
pub(super) use heat_map::{Legend, heat_map};
pub(super) use histogram::histogram;
pub(super) use tree::tree;

use lastbit_schema::text::markup;

pub(super) const FIGURE_STYLE: &str = include_str!("figure.css");
const WIDTH: f64 = 900.0;
/// Where a plot's area starts and ends.
const LEFT: f64 = 70.0;
const RIGHT: f64 = WIDTH - 20.0;
/// No letter of a label is much wider than this.
const LETTER: f64 = 7.0;

type Point = [f64; 2];

#[derive(Clone, Copy)]
enum Anchor {
    Start,
    Middle,
    End,
}

/// A picture. Text enters it only through [`markup`].
pub(super) struct Svg {
    height: f64,
    body: String,
}

fn text_width(text: &str) -> f64 {
    LETTER * text.chars().count() as f64
}

/// The end of a name that is too long for a picture.
fn clipped(text: &str, most: usize) -> String {
    let spare = text.chars().count().saturating_sub(most);
    if spare == 0 { text.into() } else { ['…'].into_iter().chain(text.chars().skip(spare + 1)).collect() }
}

impl Svg {
    fn new(title: &str, height: f64) -> Svg {
        let mut svg = Svg { height, body: format!("<title>{}</title>", markup(title)) };
        svg.rect("paper", [0.0, 0.0], [WIDTH, height], "");
        svg
    }

    /// `style` is for a picture that stands alone.
    pub fn element(&self, style: &str) -> String {
        let style = if style.is_empty() { String::new() } else { format!("<style>{style}</style>") };
        let Svg { height, body } = self;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" viewBox=\"0 0 {WIDTH} {height}\">{style}{body}</svg>"
        )
    }

    /// `hint` shows when it is pointed at.
    fn shape(&mut self, tag: &str, class: &str, attributes: String, hint: &str) {
        let end = if hint.is_empty() { "/>".into() } else { format!("><title>{}</title></{tag}>", markup(hint)) };
        self.body += &format!("<{tag} class=\"{class}\" {attributes}{end}\n");
    }

    fn rect(&mut self, class: &str, [x, y]: Point, [width, height]: Point, hint: &str) {
        self.shape(
            "rect",
            class,
            format!("x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\""),
            hint,
        );
    }

    fn circle(&mut self, class: &str, [x, y]: Point, radius: f64, hint: &str) {
        self.shape("circle", class, format!("cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\""), hint);
    }

    fn line(&mut self, class: &str, points: &[Point]) {
        // Points in the middle of a level stretch add nothing.
        let is_corner = |at: &usize| {
            let level = |other: usize| points.get(other).is_some_and(|own| (own[1] - points[*at][1]).abs() < 1e-6);
            !(level(at.wrapping_sub(1)) && level(at + 1))
        };
        let corners =
            (0..points.len()).filter(is_corner).map(|at| format!("{:.1},{:.1}", points[at][0], points[at][1]));
        self.shape("polyline", class, format!("points=\"{}\"", corners.collect::<Vec<_>>().join(" ")), "");
    }

    /// It is centred on `y`.
    fn text(&mut self, class: &str, [x, y]: Point, anchor: Anchor, text: &str) {
        let (anchor, y) = (["start", "middle", "end"][anchor as usize], y + 4.0);
        self.body += &format!(
            "<text class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n",
            markup(text)
        );
    }

    /// A rule and a label at each height, under the axis's name.
    fn levels(&mut self, name: &str, top: f64, ticks: Vec<(f64, String)>) {
        self.text("ink", [4.0, top - 22.0], Anchor::Start, name);
        for (y, label) in ticks {
            self.line("grid", &[[LEFT, y], [RIGHT, y]]);
            self.text("", [LEFT - 8.0, y], Anchor::End, &label);
        }
    }

    /// A tick and a label at each place along the bottom, over the axis's name.
    fn places(&mut self, name: &str, [left, right, bottom]: [f64; 3], ticks: Vec<(f64, String)>) {
        self.line("line", &[[left, bottom], [right, bottom]]);
        self.text("ink", [left.midpoint(right), bottom + 36.0], Anchor::Middle, &clipped(name, 80));
        let mut free = f64::MIN;
        for (x, label) in ticks {
            let half = text_width(&label) / 2.0;
            let middle = x.min(WIDTH - half).max(half);
            if middle - half > free {
                self.line("line", &[[x, bottom], [x, bottom + 4.0]]);
                self.text("", [middle, bottom + 15.0], Anchor::Middle, &label);
                free = middle + half + LETTER;
            }
        }
    }

    /// What each class of mark means, from the top right corner leftward.
    fn key(&mut self, entries: &[(&str, &str)]) {
        let mut x = RIGHT;
        for &(class, words) in entries.iter().rev() {
            x -= text_width(words);
            self.text("", [x, 12.0], Anchor::Start, words);
            match class {
                "limit" | "before" => self.line(class, &[[x - 22.0, 12.0], [x - 5.0, 12.0]]),
                _ => self.rect(class, [x - 15.0, 7.0], [10.0, 10.0], ""),
            }
            x -= 32.0;
        }
    }
}
