//! What a page is made of. Every string here is plain text until it is written as HTML or Markdown.

use crate::draw::Svg;
use lastbit_schema::Verdict;

/// Whether something is good or bad news, which sets its colour. Ordered so that `max` gives the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Doubtful,
    Bad,
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Tone {
        match verdict {
            Verdict::Measured => Tone::Plain,
            Verdict::Pass => Tone::Good,
            Verdict::Fail => Tone::Bad,
            Verdict::Incomplete => Tone::Doubtful,
        }
    }
}

/// One cell of a table.
#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub text: String,
    /// Shown after the text, in small print.
    pub note: String,
    pub tone: Tone,
}

impl Cell {
    pub fn new(text: impl Into<String>, note: impl Into<String>, tone: Tone) -> Cell {
        Cell { text: text.into(), note: note.into(), tone }
    }

    pub fn plain(text: impl Into<String>) -> Cell {
        Cell::new(text, "", Tone::Plain)
    }
}

/// One part of a section.
pub(crate) enum Block {
    /// A paragraph.
    Text(Tone, String),
    /// Rows of a label and a value. A row whose label is empty continues the one before.
    Facts(Vec<Vec<String>>),
    Table {
        /// The first is the header.
        rows: Vec<Vec<Cell>>,
        /// How many columns are aligned left. The rest hold figures, and are aligned right.
        left_columns: usize,
    },
    /// Text that keeps its spacing.
    Code(String),
    Figure {
        svg: Svg,
        caption: String,
        /// What Markdown, which has no pictures, shows in its place.
        fallback: Vec<Block>,
    },
    /// Blocks that are hidden until their title is clicked.
    Fold {
        title: String,
        tone: Tone,
        blocks: Vec<Block>,
        /// Whether Markdown, which must stay short, leaves it out.
        is_minor: bool,
    },
}

impl Block {
    pub fn table(rows: Vec<Vec<String>>, left_columns: usize) -> Block {
        let rows = rows.into_iter().map(|row| row.into_iter().map(Cell::plain).collect()).collect();
        Block::Table { rows, left_columns }
    }

    pub fn figure(svg: Svg, caption: impl Into<String>, fallback: impl IntoIterator<Item = Block>) -> Block {
        Block::Figure { svg, caption: caption.into(), fallback: fallback.into_iter().collect() }
    }

    pub fn first_figure(&self) -> Option<&Svg> {
        match self {
            Block::Figure { svg, .. } => Some(svg),
            Block::Fold { blocks, .. } => blocks.iter().find_map(Block::first_figure),
            _ => None,
        }
    }
}

/// Blocks under a heading.
pub(crate) struct Section {
    pub title: String,
    pub tone: Tone,
    pub blocks: Vec<Block>,
}

impl Section {
    /// The section as a fold, for a page that has many like it. Markdown keeps only the folds that need attention.
    pub fn folded(self) -> Block {
        Block::Fold { title: self.title, tone: self.tone, blocks: self.blocks, is_minor: self.tone <= Tone::Good }
    }
}
