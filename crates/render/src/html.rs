//! A page as one HTML file. It has no script, and its policy lets it load nothing.

use crate::block::{Block, Cell, Section, Tone};
use crate::draw::FIGURE_STYLE;
use lastbit_schema::text::markup;

const MAX_ROOMY_COLUMNS: usize = 10;

fn class(tone: Tone) -> &'static str {
    ["plain", "good", "doubtful", "bad"][tone as usize]
}

fn all(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect()
}

fn row(cells: &[Cell], tag: &str, left: usize) -> String {
    let cell = |(column, Cell { text, note, tone }): (usize, &Cell)| {
        let note = if note.is_empty() { String::new() } else { format!("<small>{}</small>", markup(note)) };
        let side = if column < left { "" } else { " right" };
        format!("<{tag} class=\"{}{side}\">{}{note}</{tag}>", class(*tone), markup(text))
    };
    format!("<tr>{}</tr>\n", cells.iter().enumerate().map(cell).collect::<String>())
}

fn block(block: &Block) -> String {
    match block {
        Block::Text(tone, text) => format!("<p class=\"{}\">{}</p>\n", class(*tone), markup(text)),
        Block::Facts(rows) => {
            let fact = |row: &Vec<String>| {
                let label = if row[0].is_empty() { String::new() } else { format!("<dt>{}</dt>", markup(&row[0])) };
                format!("{label}<dd>{}</dd>\n", markup(&row[1]))
            };
            format!("<dl>{}</dl>\n", rows.iter().map(fact).collect::<String>())
        }
        Block::Table(rows, left) => {
            let class = if rows[0].len() > MAX_ROOMY_COLUMNS { "wide dense" } else { "wide" };
            let rows = rows.iter().enumerate().map(|(at, cells)| row(cells, if at == 0 { "th" } else { "td" }, *left));
            format!("<div class=\"{class}\"><table>\n{}</table></div>\n", rows.collect::<String>())
        }
        Block::Code(text) => format!("<pre class=\"wide\">\n{}</pre>\n", markup(text.trim_end())),
        Block::Figure { svg, caption, .. } => {
            format!("<figure>{}<figcaption>{}</figcaption></figure>\n", svg.element(""), markup(caption))
        }
        Block::Fold { title, tone, blocks, .. } => {
            format!(
                "<details><summary class=\"{}\">{}</summary>\n{}</details>\n",
                class(*tone),
                markup(title),
                all(blocks)
            )
        }
    }
}

pub(crate) fn page(sections: &[Section]) -> String {
    let section = |Section { title, blocks, .. }: &Section| {
        format!("<section><h2>{}</h2>\n{}</section>\n", markup(title), all(blocks))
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
        sections.first().map(|first| markup(&first.title)).unwrap_or_default(),
        include_str!("page.css"),
        sections.iter().map(section).collect::<String>()
    )
}
