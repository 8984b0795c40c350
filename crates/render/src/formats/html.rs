//! A page as one HTML file. It has no script, and its content security policy lets it load nothing.

use crate::block::{Block, Cell, Section, Tone};
use crate::draw::FIGURE_STYLE;
use crate::escape::escaped;

/// A table with more columns than this gets the compact `dense` style.
const MAX_ROOMY_COLUMNS: usize = 10;

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Doubtful => "doubtful",
        Tone::Bad => "bad",
    }
}

fn each_block(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect()
}

fn row(cells: &[Cell], tag: &str, left_columns: usize) -> String {
    let cell = |(column, Cell { text, note, tone }): (usize, &Cell)| {
        let note = if note.is_empty() { String::new() } else { format!("<small>{}</small>", escaped(note)) };
        let side = if column < left_columns { "" } else { " right" };
        format!("<{tag} class=\"{}{side}\">{}{note}</{tag}>", class(*tone), escaped(text))
    };
    format!("<tr>{}</tr>\n", cells.iter().enumerate().map(cell).collect::<String>())
}

fn block(block: &Block) -> String {
    match block {
        Block::Text(tone, text) => format!("<p class=\"{}\">{}</p>\n", class(*tone), escaped(text)),
        Block::Facts(rows) => {
            let fact = |row: &Vec<String>| {
                let [label, value, ..] = &row[..] else { unreachable!("a fact has a label and a value") };
                let label = if label.is_empty() { String::new() } else { format!("<dt>{}</dt>", escaped(label)) };
                format!("{label}<dd>{}</dd>\n", escaped(value))
            };
            format!("<dl>{}</dl>\n", rows.iter().map(fact).collect::<String>())
        }
        Block::Table { rows, left_columns } => {
            let class = if rows[0].len() > MAX_ROOMY_COLUMNS { "wide dense" } else { "wide" };
            let tags = std::iter::once("th").chain(std::iter::repeat("td"));
            let rows = rows.iter().zip(tags).map(|(cells, tag)| row(cells, tag, *left_columns));
            format!("<div class=\"{class}\"><table>\n{}</table></div>\n", rows.collect::<String>())
        }
        Block::Code(text) => format!("<pre class=\"wide\">\n{}</pre>\n", escaped(text.trim_end())),
        Block::Figure { svg, caption, .. } => {
            format!("<figure>{}<figcaption>{}</figcaption></figure>\n", svg.element(""), escaped(caption))
        }
        Block::Fold { title, tone, blocks, .. } => {
            format!(
                "<details><summary class=\"{}\">{}</summary>\n{}</details>\n",
                class(*tone),
                escaped(title),
                each_block(blocks)
            )
        }
    }
}

pub(crate) fn page(sections: &[Section]) -> String {
    let section = |Section { title, blocks, .. }: &Section| {
        format!("<section><h2>{}</h2>\n{}</section>\n", escaped(title), each_block(blocks))
    };
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>lastbit: {}</title>
<style>
{FIGURE_STYLE}{}</style>
</head>
<body>
<h1>lastbit</h1>
{}</body>
</html>
"#,
        sections.first().map(|first| escaped(&first.title)).unwrap_or_default(),
        include_str!("page.css"),
        sections.iter().map(section).collect::<String>()
    )
}
