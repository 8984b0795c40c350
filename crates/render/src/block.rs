//! What a page is made of. Every string here is plain text until it is written as HTML or Markdown.

use crate::draw::Svg;
use lastbit_schema::Verdict;

/// How something is to be taken.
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

#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub text: String,
    /// In small print.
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

pub(crate) enum Block {
    Text(Tone, String),
    /// Labels and their values. A value with no label goes on from the one before.
    Facts(Vec<Vec<String>>),
    /// The first row is the header, and so many columns are aligned left.
    Table(Vec<Vec<Cell>>, usize),
    Code(String),
    Figure {
        svg: Svg,
        caption: String,
        /// What stands for it where there are no pictures.
        otherwise: Vec<Block>,
    },
    /// Closed until it is asked for.
    Fold {
        title: String,
        tone: Tone,
        blocks: Vec<Block>,
        /// Whether Markdown, which must stay short, leaves it out.
        is_minor: bool,
    },
}

impl Block {
    pub fn table(rows: Vec<Vec<String>>, left: usize) -> Block {
        Block::Table(rows.into_iter().map(|row| row.into_iter().map(Cell::plain).collect()).collect(), left)
    }

    pub fn figure(svg: Svg, caption: impl Into<String>, otherwise: impl IntoIterator<Item = Block>) -> Block {
        Block::Figure { svg, caption: caption.into(), otherwise: otherwise.into_iter().collect() }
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
    /// As one of many. Markdown keeps only those that need attention.
    pub fn folded(self) -> Block {
        Block::Fold { title: self.title, tone: self.tone, blocks: self.blocks, is_minor: self.tone <= Tone::Good }
    }
}
