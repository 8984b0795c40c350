//! `lastbit report`.

use super::Output;
use super::files::{Sink, atomic, extension, load_recipe, read_result_text};
use super::words::command_line;
use clap::Args;
use lastbit_schema::{Document, Page, RecipeReport, Saved};
use lastbit_targets::Shape;
use std::path::{Path, PathBuf};

/// Where a recipe that was not revealed at any shape is drawn.
const ANY_SHAPE: Shape = Shape { m: 1, n: 1, k: 100 };

#[derive(Args)]
pub(super) struct ReportArgs {
    /// What commands printed with --json, with - for standard input; or a recipe's file
    #[arg(required = true, value_name = "RESULT.json")]
    files: Vec<PathBuf>,
    /// FILE.html; FILE.md; or FILE.svg, for the first picture alone [default: Markdown, to standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(serde::Serialize)]
pub(super) struct Written {
    written: String,
}

fn source(path: &Path) -> Result<Document<Saved>, String> {
    let name = path.display().to_string();
    if extension(path) != "toml" {
        return Saved::read(&read_result_text(path)?).map_err(|cause| format!("{name}: {cause}"));
    }
    let recipe = load_recipe(&name)?;
    let title = path.file_name().unwrap_or_default().to_string_lossy();
    let report = RecipeReport::of_recipe(&title, &recipe, recipe.shape.unwrap_or(ANY_SHAPE));
    let mut document = Document::new(vec![Saved::Recipe(report.into())]);
    // The recipe says where it was revealed.
    document.environment.clear();
    document.command = Some(command_line(["report", &name]));
    Ok(document)
}

fn report(options: &ReportArgs, output: &mut Output<Written>) -> Result<(), String> {
    let page =
        || options.files.iter().map(|path| source(path)).collect::<Result<Vec<_>, _>>().map(|all| Page::new(&all));
    let Some(path) = &options.output else {
        return if output.json {
            Err("--json needs -o FILE for the page".into())
        } else {
            page().map(|page| output.print(&page.markdown()))
        };
    };
    let text = match extension(path).as_str() {
        "html" | "htm" => page()?.html(),
        "md" | "markdown" => page()?.markdown(),
        "svg" => page()?.svg().ok_or("these results have no picture; write FILE.html or FILE.md")?,
        _ if !matches!(Sink::of(path), Sink::File) => page()?.markdown(),
        _ => return Err(format!("{} must end in .html, .md or .svg, to say what to write", path.display())),
    };
    let written = atomic(path)?(text.as_bytes())?;
    output.text(&format!("Wrote {written}.\n"));
    output.keep(0, Written { written });
    Ok(())
}

pub(super) fn run(options: &ReportArgs, mut output: Output<Written>) -> u8 {
    report(options, &mut output).unwrap_or_else(|message| output.failure(None, message));
    output.finish()
}
