//! The shapes, axes and legends that every picture is made of. Coordinates are in pixels, with y growing downward.

use crate::escape::escaped;

const WIDTH: f64 = 900.0;
/// The edges of a plot's area.
pub(super) const LEFT: f64 = 70.0;
pub(super) const RIGHT: f64 = WIDTH - 20.0;
pub(super) const PLOT_WIDTH: Span = Span { from: LEFT, to: RIGHT };
/// The room under a plot for its horizontal axis.
pub(super) const AXIS_HEIGHT: f64 = 50.0;
/// No letter of a label is much wider than this.
const LETTER_WIDTH: f64 = 7.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

pub(super) fn point(x: f64, y: f64) -> Point {
    Point { x, y }
}

/// A stretch of one axis, in pixels.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub from: f64,
    pub to: f64,
}

impl Span {
    pub fn length(self) -> f64 {
        self.to - self.from
    }

    pub fn middle(self) -> f64 {
        self.from.midpoint(self.to)
    }
}

/// A labelled mark on an axis.
pub(super) struct Tick {
    /// Its coordinate along that axis.
    pub at: f64,
    pub label: String,
}

/// Which part of a text is placed at the given point, as in SVG's `text-anchor`.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

/// One item of a legend: a sample line or square, drawn in a CSS class, and its meaning.
#[derive(Clone, Copy)]
pub(super) enum LegendItem {
    Line { class: &'static str, meaning: &'static str },
    Square { class: &'static str, meaning: &'static str },
}

/// A picture. All text that enters it is escaped.
pub(crate) struct Svg {
    height: f64,
    body: String,
}

/// Estimates a label's width in pixels, since there is no font to measure it with.
pub(super) fn text_width(text: &str) -> f64 {
    LETTER_WIDTH * text.chars().count() as f64
}

/// Shortens text to `most` characters by replacing its start with `…`. Paths and numbered names differ at the end.
pub(super) fn clipped(text: &str, most: usize) -> String {
    let excess = text.chars().count().saturating_sub(most);
    if excess == 0 { text.into() } else { ['…'].into_iter().chain(text.chars().skip(excess + 1)).collect() }
}

impl Svg {
    pub(super) fn new(title: &str, height: f64) -> Svg {
        let mut svg = Svg { height, body: format!("<title>{}</title>", escaped(title)) };
        svg.rect("paper", point(0.0, 0.0), WIDTH, height, "");
        svg
    }

    /// The `<svg>` element. For a standalone file, pass the style sheet as `style`; within a page, pass an empty
    /// string.
    pub fn element(&self, style: &str) -> String {
        let style = if style.is_empty() { String::new() } else { format!("<style>{style}</style>") };
        let Svg { height, body } = self;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" viewBox=\"0 0 {WIDTH} {height}\">{style}{body}</svg>"
        )
    }

    /// Adds any SVG element, with a hover tooltip unless `tooltip` is empty.
    pub(super) fn shape(&mut self, tag: &str, class: &str, attributes: String, tooltip: &str) {
        let end =
            if tooltip.is_empty() { "/>".into() } else { format!("><title>{}</title></{tag}>", escaped(tooltip)) };
        self.body += &format!("<{tag} class=\"{class}\" {attributes}{end}\n");
    }

    pub(super) fn rect(&mut self, class: &str, top_left: Point, width: f64, height: f64, tooltip: &str) {
        let Point { x, y } = top_left;
        let attributes = format!("x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\"");
        self.shape("rect", class, attributes, tooltip);
    }

    pub(super) fn circle(&mut self, class: &str, Point { x, y }: Point, radius: f64, tooltip: &str) {
        self.shape("circle", class, format!("cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\""), tooltip);
    }

    /// A line through the points. Points inside a horizontal stretch are left out, to keep the file small.
    pub(super) fn line(&mut self, class: &str, points: &[Point]) {
        let is_corner = |&(index, point): &(usize, &Point)| {
            let is_level = |other: usize| points.get(other).is_some_and(|other| (other.y - point.y).abs() < 1e-6);
            !(index > 0 && is_level(index - 1) && is_level(index + 1))
        };
        let corners = points.iter().enumerate().filter(is_corner).map(|(_, Point { x, y })| format!("{x:.1},{y:.1}"));
        self.shape("polyline", class, format!("points=\"{}\"", corners.collect::<Vec<_>>().join(" ")), "");
    }

    /// One line of text, centred vertically on its point.
    pub(super) fn text(&mut self, class: &str, Point { x, y }: Point, anchor: Anchor, text: &str) {
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let baseline = y + 4.0;
        self.body += &format!(
            "<text class=\"{class}\" x=\"{x:.1}\" y=\"{baseline:.1}\" text-anchor=\"{anchor}\">{}</text>\n",
            escaped(text)
        );
    }

    /// The axis's name above `top`, and a grid line with a label at each tick.
    pub(super) fn vertical_axis(&mut self, name: &str, top: f64, ticks: Vec<Tick>) {
        self.text("ink", point(4.0, top - 22.0), Anchor::Start, name);
        for Tick { at: y, label } in ticks {
            self.line("grid", &[point(LEFT, y), point(RIGHT, y)]);
            self.text("", point(LEFT - 8.0, y), Anchor::End, &label);
        }
    }

    /// An axis at height `y`, with its name under it. A tick whose label would touch the one before is left out.
    pub(super) fn horizontal_axis(&mut self, name: &str, span: Span, y: f64, ticks: Vec<Tick>) {
        self.line("line", &[point(span.from, y), point(span.to, y)]);
        self.text("ink", point(span.middle(), y + 36.0), Anchor::Middle, &clipped(name, 80));
        let mut free_from = f64::MIN;
        for Tick { at: x, label } in ticks {
            let half_width = text_width(&label) / 2.0;
            let middle = x.min(WIDTH - half_width).max(half_width);
            if middle - half_width > free_from {
                self.line("line", &[point(x, y), point(x, y + 4.0)]);
                self.text("", point(middle, y + 15.0), Anchor::Middle, &label);
                free_from = middle + half_width + LETTER_WIDTH;
            }
        }
    }

    /// A legend in one line, which ends at the top right corner.
    pub(super) fn legend(&mut self, items: &[LegendItem]) {
        let mut x = RIGHT;
        for &item in items.iter().rev() {
            let (LegendItem::Line { class, meaning } | LegendItem::Square { class, meaning }) = item;
            x -= text_width(meaning);
            self.text("", point(x, 12.0), Anchor::Start, meaning);
            match item {
                LegendItem::Line { .. } => self.line(class, &[point(x - 22.0, 12.0), point(x - 5.0, 12.0)]),
                LegendItem::Square { .. } => self.rect(class, point(x - 15.0, 7.0), 10.0, 10.0, ""),
            }
            x -= 32.0;
        }
    }
}
