//! A check as JUnit XML.

use lastbit_schema::text::markup;
use lastbit_schema::{CheckReport, Failure};

/// A test case for each report, and for each thing that could not be run.
pub fn junit(reports: &[CheckReport], errors: &[Failure]) -> String {
    let case = |name: &str, tag: &str, message: &str, body: &str| {
        let message = if tag == "system-out" { String::new() } else { format!(" message=\"{}\"", markup(message)) };
        format!(
            "  <testcase classname=\"lastbit\" name=\"{}\"><{tag}{message}>{}</{tag}></testcase>\n",
            markup(name),
            markup(body)
        )
    };
    let status = |report: &CheckReport| usize::from(report.verdict().exit_status());
    let own = reports.iter().map(|report| {
        case(
            &report.title(),
            ["system-out", "failure", "error"][status(report)],
            &format!("{:?}", report.status),
            &report.to_string(),
        )
    });
    let cases: String = own
        .chain(errors.iter().map(|error| {
            case(error.target.as_deref().unwrap_or("lastbit"), "error", "It could not be run", &error.message)
        }))
        .collect();
    let with = |wanted: usize| reports.iter().filter(|report| status(report) == wanted).count();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"lastbit\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n{cases}</testsuite>\n",
        reports.len() + errors.len(),
        with(1),
        with(2) + errors.len()
    )
}
