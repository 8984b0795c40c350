//! The report of writing a recipe as a kernel.

use crate::text::short;
use lastbit_kernel::{Accuracy, Profile, Recipe};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

/// What `compile` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompileReport {
    recipe: String,
    #[serde(rename = "match")]
    matching: String,
    /// What the kernel is, and how accurate; its source opens with these lines.
    pub notes: Vec<String>,
    explanation: Vec<String>,
    reach: String,
    stock_vs_exact: Option<Profile>,
    vs_exact: Option<Profile>,
    #[allow(missing_docs)]
    pub written: Option<String>,
}

impl CompileReport {
    /// With an `accuracy`, the kernel is the more accurate one, and not the stock one.
    pub fn new(name: &str, recipe: &Recipe, accuracy: Option<Accuracy>) -> CompileReport {
        let notes = match &accuracy {
            None => vec![format!("A kernel with the bits of the recipe {name}, written by lastbit.")],
            Some(Accuracy { shape, errors }) => {
                let [stock, own] = errors.map(|own| format!("{} RMS and {} at most", short(own.rms), short(own.max)));
                let roundings = if recipe.formats().0.fits_f32() { "K" } else { "(log2 K + 16)" };
                vec![
                    format!("A more accurate kernel in place of the recipe {name}, written by lastbit."),
                    format!(
                        "It errs by at most 0.5 ULP, plus {roundings} 2^-53 times the sum of the products' magnitudes."
                    ),
                    format!("On uniform data at {shape}, its error in scaled ULP is {own}."),
                    format!("The recipe's is {stock}."),
                ]
            }
        };
        let [stock_vs_exact, vs_exact] = [0, 1].map(|side| accuracy.as_ref().map(|own| own.errors[side]));
        let matching = if accuracy.is_some() { "math" } else { "stock" }.into();
        CompileReport {
            recipe: name.into(),
            matching,
            notes,
            explanation: recipe.words(),
            reach: recipe.reach(),
            stock_vs_exact,
            vs_exact,
            written: None,
        }
    }
}

impl Display for CompileReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.notes.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.explanation.iter().chain([&self.reach]).try_for_each(|line| writeln!(f, "  {line}"))?;
        self.written.iter().try_for_each(|file| writeln!(f, "Wrote {file}."))
    }
}
