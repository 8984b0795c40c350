//! `compile`: writing a recipe as source.

use crate::output::{Output, Product};
use crate::request::{CompileRequest, Matching, Parsed};
use crate::verbs::load;
use lastbit_error::Result;
use lastbit_kernel::{Accuracy, Execution, Language, report};
use lastbit_system::files::atomic;

pub(in crate::verbs) fn run(request: &CompileRequest, output: &mut Output) -> Result<()> {
    let stock = load::recipe(&request.recipe)?;
    // By default the kernel is called as the one that the recipe was revealed from.
    let recorded = |key: &str| stock.source.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str());
    let convention = Parsed::value_of(&request.abi).map_or_else(|| recorded("abi").unwrap_or("mnk").parse(), Ok)?;
    let layout = Parsed::value_of(&request.layout).map_or_else(|| recorded("layout").unwrap_or("nn").parse(), Ok)?;
    let (recipe, accuracy) = match Parsed::value_of(&request.matching).unwrap_or(Matching::Stock) {
        Matching::Stock => (stock.clone(), None),
        Matching::Math => {
            let accurate = stock.most_accurate();
            let go_on = || output.context.go_on();
            let accuracy = Accuracy::measure(&stock, &accurate, Execution::new(lastbit_system::all_cores(), &go_on)?)?;
            (accurate, Some(accuracy))
        }
    };
    let mut report = report::compiled(&request.recipe.to_string(), &recipe, accuracy);
    let language = Parsed::value_of(&request.language).unwrap_or(Language::C);
    let source = recipe.compile(language, convention, layout, &report.notes)?;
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
