//! A page as Markdown, for a pull request.

use crate::block::{Block, Cell, Section, Tone};
use lastbit_float::names::markdown;
use lastbit_schema::text::{harmless, markup};

fn all(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect()
}

/// Its fence is longer than any inside it.
fn code(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}{fence}\n\n", text.trim_end().lines().map(|line| harmless(line) + "\n").collect::<String>())
}

fn stressed(tone: Tone, text: &str) -> String {
    let text = markdown(text.trim());
    if tone > Tone::Good && !text.is_empty() { format!("**{text}**") } else { text }
}

fn row(cells: &[Cell]) -> String {
    let cell = |Cell { text, note, tone }: &Cell| {
        let note = if note.is_empty() { String::new() } else { format!(" ({})", markdown(note)) };
        format!(" {}{note} |", stressed(*tone, text))
    };
    format!("|{}\n", cells.iter().map(cell).collect::<String>())
}

fn block(block: &Block) -> String {
    match block {
        Block::Text(tone, text) => text.lines().map(|line| stressed(*tone, line) + "\n\n").collect(),
        Block::Facts(rows) => code(&std::fmt::from_fn(|f| lastbit_schema::text::table(f, rows, 2)).to_string()),
        Block::Table(rows, left) => {
            let rule: String = (0..rows[0].len()).map(|column| if column < *left { "---|" } else { "--:|" }).collect();
            format!("{}|{rule}\n{}\n", row(&rows[0]), rows[1..].iter().map(|cells| row(cells)).collect::<String>())
        }
        Block::Code(text) => code(text),
        Block::Figure { otherwise, .. } => all(otherwise),
        Block::Fold { is_minor: true, .. } => String::new(),
        Block::Fold { title, blocks, .. } => {
            format!("<details><summary>{}</summary>\n\n{}</details>\n\n", markup(&harmless(title)), all(blocks))
        }
    }
}

pub(crate) fn page(sections: &[Section]) -> String {
    let section = |Section { title, blocks, .. }: &Section| {
        Some(all(blocks)).filter(|body| !body.is_empty()).map(|body| format!("### {}\n\n{body}", markdown(title)))
    };
    sections.iter().filter_map(section).collect::<String>().trim_end().to_owned() + "\n"
}
