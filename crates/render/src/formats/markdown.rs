//! A page as Markdown, for a pull request.

use crate::block::{Block, Cell, Section, Tone};
use crate::escape::escaped;
use lastbit_float::names::markdown;
use lastbit_schema::text::harmless;

fn each_block(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect()
}

/// A code block. Its fence is longer than any run of backticks in the text, which therefore cannot close it.
fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}{fence}\n\n", text.trim_end().lines().map(|line| harmless(line) + "\n").collect::<String>())
}

/// Escaped text, in bold if it needs attention.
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
        Block::Table { rows, left_columns } => {
            let (header, body) = rows.split_first().expect("a table has a header");
            let alignment = |column: usize| if column < *left_columns { "---|" } else { "--:|" };
            let rule: String = (0..header.len()).map(alignment).collect();
            format!("{}|{rule}\n{}\n", row(header), body.iter().map(|cells| row(cells)).collect::<String>())
        }
        Block::Code(text) => code(text),
        Block::Figure { fallback, .. } => each_block(fallback),
        Block::Fold { is_minor: true, .. } => String::new(),
        Block::Fold { title, blocks, .. } => {
            format!("<details><summary>{}</summary>\n\n{}</details>\n\n", escaped(&harmless(title)), each_block(blocks))
        }
    }
}

pub(crate) fn page(sections: &[Section]) -> String {
    let section = |Section { title, blocks, .. }: &Section| {
        Some(each_block(blocks))
            .filter(|body| !body.is_empty())
            .map(|body| format!("### {}\n\n{body}", markdown(title)))
    };
    sections.iter().filter_map(section).collect::<String>().trim_end().to_owned() + "\n"
}
