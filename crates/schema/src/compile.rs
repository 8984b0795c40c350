//! The report of writing a recipe as a kernel.

use crate::tradeoff::ErrorProfile;
use serde::{Deserialize, Serialize};

/// What `compile` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompileReport {
    /// The name of the recipe that was given.
    pub recipe: String,
    /// `stock` if the kernel has the recipe's bits, or `math` if it is a more accurate one.
    #[serde(rename = "match")]
    pub matching: String,
    /// What the kernel is, and how accurate. Its source opens with these lines.
    pub notes: Vec<String>,
    /// How the kernel sums, in words.
    pub explanation: Vec<String>,
    /// The values of K, the length of the sum, that the kernel holds for, in words.
    pub reach: String,
    /// With `math`: the error of the recipe that was given.
    pub stock_vs_exact: Option<ErrorProfile>,
    /// With `math`: the error of the kernel that was written, on the same data.
    pub vs_exact: Option<ErrorProfile>,
    /// The file that was written.
    pub written: Option<String>,
}
