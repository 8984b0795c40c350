//! A check as JUnit XML.

use crate::escape::escaped;
use lastbit_schema::{CheckReport, Failure, Verdict};

/// A test case that holds one element with this tag.
fn test_case(name: &str, tag: &str, message: Option<&str>, body: &str) -> String {
    let message = message.map(|message| format!(" message=\"{}\"", escaped(message))).unwrap_or_default();
    format!(
        "  <testcase classname=\"lastbit\" name=\"{}\"><{tag}{message}>{}</{tag}></testcase>\n",
        escaped(name),
        escaped(body)
    )
}

fn report_case(report: &CheckReport) -> String {
    let status = format!("{:?}", report.status);
    let (tag, message) = match report.verdict() {
        Verdict::Pass | Verdict::Measured => ("system-out", None),
        Verdict::Fail => ("failure", Some(status.as_str())),
        Verdict::Incomplete => ("error", Some(status.as_str())),
    };
    test_case(&report.title(), tag, message, &report.to_string())
}

fn error_case(error: &Failure) -> String {
    test_case(error.target.as_deref().unwrap_or("lastbit"), "error", Some("It could not be run"), &error.message)
}

/// A test case for each report, and for each thing that could not be run.
pub fn junit(reports: &[CheckReport], errors: &[Failure]) -> String {
    let cases: String = reports.iter().map(report_case).chain(errors.iter().map(error_case)).collect();
    let count = |verdict: Verdict| reports.iter().filter(|report| report.verdict() == verdict).count();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuite name=\"lastbit\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n{cases}</testsuite>\n",
        reports.len() + errors.len(),
        count(Verdict::Fail),
        count(Verdict::Incomplete) + errors.len()
    )
}
