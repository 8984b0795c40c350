//! `report`: saved results, or a recipe, as HTML, Markdown or SVG.

use super::load;
use crate::output::{Output, Product};
use crate::request::{ReportRequest, Request, Source};
use lastbit_error::{Error, Result};
use lastbit_render::Page;
use lastbit_schema::{Document, Report, WrittenReport};
use lastbit_system::files::{Sink, atomic, extension};
use lastbit_targets::Shape;
use std::path::PathBuf;

/// The shape at which to draw a recipe that records no shape of its own.
const ANY_SHAPE: Shape = Shape { m: 1, n: 1, k: 100 };

/// Reads saved results. A name that ends in `.toml` is read as a recipe instead, and wrapped as one result.
fn document(source: &Source<String>) -> Result<Document<Report>> {
    let name = PathBuf::from(source.to_string());
    if extension(&name) != "toml" {
        return load::results(source);
    }
    let recipe = load::recipe(source)?;
    let title = name.file_name().unwrap_or_default().to_string_lossy();
    let report = lastbit_kernel::report::recipe(&title, recipe.shape.unwrap_or(ANY_SHAPE), Some(&recipe));
    let mut document = Document::new(vec![report.into()]);
    // The document gets no environment, since the recipe itself says where it was revealed.
    document.command = Request::from(ReportRequest { files: vec![source.clone()], output: None }).command_line();
    Ok(document)
}

pub(super) fn run(request: &ReportRequest, output: &mut Output) -> Result<()> {
    let page = || request.files.iter().map(document).collect::<Result<Vec<_>>>().map(|all| Page::new(&all));
    let Some(path) = &request.output else {
        output.outcome.product = Some(Product::Text(page()?.markdown()));
        return Ok(());
    };
    let text = match extension(path).as_str() {
        "html" | "htm" => page()?.html(),
        "md" | "markdown" => page()?.markdown(),
        "svg" => {
            page()?.svg().ok_or_else(|| Error::usage("these results have no picture; write FILE.html or FILE.md"))?
        }
        _ if !matches!(Sink::of(path), Sink::File) => page()?.markdown(),
        _ => {
            let cause = format!("{} must end in .html, .md or .svg, to say what to write", path.display());
            return Err(Error::usage(cause));
        }
    };
    output.result(WrittenReport { written: atomic(path)?(text.as_bytes())?, functions: None });
    Ok(())
}
