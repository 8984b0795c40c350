//! The one JSON object that a command prints.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The version of the JSON. Fields may be added within it, but none is removed or changes its meaning.
const SCHEMA: u32 = 1;

/// Something that could not be run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    /// What it was, if it has a name.
    pub target: Option<String>,
    /// The cause.
    pub message: String,
}

/// The name of this machine's processor.
pub fn cpu() -> String {
    #[cfg(target_arch = "x86_64")]
    {
        let words =
            (0x8000_0002..=0x8000_0004).map(std::arch::x86_64::__cpuid).flat_map(|id| [id.eax, id.ebx, id.ecx, id.edx]);
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::env::consts::ARCH.to_owned()
}

/// `results` and `errors`, with the environment that produced them.
pub fn document(results: &[impl Serialize], summary: Option<&serde_json::Value>, errors: &[Failure]) -> String {
    #[derive(Serialize)]
    struct Document<'a, T> {
        schema: u32,
        results: &'a [T],
        #[serde(skip_serializing_if = "Option::is_none")]
        summary: Option<&'a serde_json::Value>,
        errors: &'a [Failure],
        environment: serde_json::Value,
    }
    let environment = json!({
        "lastbit": env!("CARGO_PKG_VERSION"),
        "mpfr": lastbit_oracle::mpfr_version(),
        "cpu": cpu(),
        "arch": std::env::consts::ARCH,
        "os": std::env::consts::OS,
    });
    serde_json::to_string_pretty(&Document { schema: SCHEMA, results, summary, errors, environment })
        .expect("reports are plain data")
}

/// The results and the errors in what [`document`] wrote.
pub fn read_document<T: DeserializeOwned>(text: &str) -> Result<(Vec<T>, Vec<Failure>), String> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u32,
    }
    #[derive(Deserialize)]
    struct Document<T> {
        results: Vec<T>,
        #[serde(default)]
        errors: Vec<Failure>,
    }
    let text = text.trim_start_matches('\u{feff}');
    let malformed = |error: serde_json::Error| format!("it is not what lastbit prints with --json ({error})");
    match serde_json::from_str(text).map_err(malformed)? {
        Versioned { schema: SCHEMA } => {
            serde_json::from_str(text).map(|Document { results, errors }| (results, errors)).map_err(malformed)
        }
        Versioned { schema } => Err(format!("this lastbit reads schema {SCHEMA} of results, not {schema}; upgrade it")),
    }
}
