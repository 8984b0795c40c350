//! The reports of revealing, checking, replaying and compiling a recipe.

use crate::reduction::recipe::Recipe;
use crate::reduction::reveal::RecipeCheck;
use crate::tradeoff::Accuracy;
use lastbit_error::{Message, Spelling};
use lastbit_schema::text::short;
use lastbit_schema::{CompileReport, ErrorProfile, RecipeReport, Verdict};
use lastbit_targets::Shape;

/// A report that only describes a recipe, if there is one, and judges no kernel.
pub fn recipe(name: &str, shape: Shape, recipe: Option<&Recipe>) -> RecipeReport {
    RecipeReport {
        target: name.into(),
        shape: shape.to_string(),
        verdict: Verdict::Measured,
        explanation: recipe.map(Recipe::explanation).unwrap_or_default(),
        reach: None,
        mismatch: None,
        compared: 0,
        written: None,
        contrast: None,
        warning: None,
        recipe: recipe.map(Recipe::to_toml),
    }
}

/// The report on a kernel that no recipe was found for.
pub fn unmatched(target: &str, shape: Shape, reason: &Message, spelling: Spelling) -> RecipeReport {
    RecipeReport { verdict: Verdict::Fail, mismatch: Some(reason.spelled(spelling)), ..recipe(target, shape, None) }
}

/// The report of checking that a kernel follows a recipe. It describes that recipe if it is `shown`.
pub fn recipe_check(
    target: &str,
    shape: Shape,
    shown: Option<&Recipe>,
    check: RecipeCheck,
    spelling: Spelling,
) -> RecipeReport {
    let mismatch = check.mismatch().map(|mismatch| mismatch.spelled(spelling));
    RecipeReport {
        verdict: if mismatch.is_some() { Verdict::Fail } else { Verdict::Pass },
        mismatch,
        compared: check.compared,
        warning: check.warning,
        ..recipe(target, shape, shown)
    }
}

/// The report of writing `recipe` as a kernel. With an `accuracy`, it is the more accurate replacement for `name`.
pub fn compiled(name: &str, recipe: &Recipe, accuracy: Option<Accuracy>) -> CompileReport {
    let notes = match &accuracy {
        None => vec![format!("A kernel with the bits of the recipe {name}, written by lastbit.")],
        Some(Accuracy { shape, stock, accurate }) => {
            let figures = |error: &ErrorProfile| format!("{} RMS and {} at most", short(error.rms), short(error.max));
            let roundings = if recipe.formats().input.fits_f32() { "K" } else { "(log2 K + 16)" };
            vec![
                format!("A more accurate kernel in place of the recipe {name}, written by lastbit."),
                format!(
                    "It errs by at most 0.5 ULP, plus {roundings} 2^-53 times the sum of the products' magnitudes."
                ),
                format!("On uniform data at {shape}, its error in scaled ULP is {}.", figures(accurate)),
                format!("The recipe's is {}.", figures(stock)),
            ]
        }
    };
    CompileReport {
        recipe: name.into(),
        matching: if accuracy.is_some() { "math" } else { "stock" }.into(),
        notes,
        explanation: recipe.explanation(),
        reach: recipe.reach(),
        stock_vs_exact: accuracy.as_ref().map(|accuracy| accuracy.stock),
        vs_exact: accuracy.map(|accuracy| accuracy.accurate),
        written: None,
    }
}
