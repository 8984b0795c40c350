//! `compile`.

use crate::output::{Output, Product};
use crate::request::{CompileRequest, Matching, Parsed};
use crate::verbs::load;
use lastbit_error::Result;
use lastbit_kernel::{Accuracy, Language};
use lastbit_schema::CompileReport;
use lastbit_system::files::atomic;

pub(in crate::verbs) fn run(request: &CompileRequest, output: &mut Output) -> Result<()> {
    let stock = load::recipe(&request.recipe)?;
    let recorded = |key: &str| stock.source.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str());
    let operation = Parsed::of(&request.abi).map_or_else(|| recorded("abi").unwrap_or("mnk").parse(), Ok)?;
    let layout = Parsed::of(&request.layout).map_or_else(|| recorded("layout").unwrap_or("nn").parse(), Ok)?;
    let (recipe, accuracy) = match Parsed::of(&request.matching).unwrap_or(Matching::Stock) {
        Matching::Stock => (stock.clone(), None),
        Matching::Math => (stock.math(), Some(Accuracy::of([&stock, &stock.math()], lastbit_system::all_cores())?)),
    };
    let mut report = CompileReport::new(&request.recipe.to_string(), &recipe, accuracy);
    let language = Parsed::of(&request.language).unwrap_or(Language::C);
    let source = recipe.compile(language, operation, layout, &report.notes)?;
    match &request.output {
        Some(path) => {
            report.written = Some(atomic(path)?(source.as_bytes())?);
            output.result(report);
        }
        None => {
            output.keep(report);
            output.outcome.product = Some(Product::Text(source));
        }
    }
    Ok(())
}
