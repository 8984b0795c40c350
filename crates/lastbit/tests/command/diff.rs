//! `diff`: statuses, pipes, folders and the truth.

use crate::{Project, Ran};
use std::process::Command;

#[test]
fn the_three_verdicts_and_their_statuses() {
    let project = Project::new()
        .file("a.txt", "1\n2\n")
        .file("b.csv", "1.0,2.00\n")
        .file("c.txt", "1\n2.000001\n")
        .file("d.txt", "1\nnan\n");
    let cases = [
        ("a.txt b.csv --exact", 0, "identical"),
        ("a.txt c.txt", 1, "divergent"),
        ("a.txt c.txt --format f32", 0, "equivalent"),
        ("a.txt c.txt --format f32 --steps 4", 0, "equivalent"),
        ("a.txt c.txt --format f32 --steps 3", 1, "divergent"),
        ("d.txt a.txt --atol 1e30", 1, "divergent"),
    ];
    for (line, status, verdict) in cases {
        assert_eq!(project.result(&format!("diff {line}"), status)["verdict"], verdict, "{line}");
    }
    assert!(project.run("diff a.txt c.txt").stdout.contains("atol 1e-7 + rtol 1e-7 (torch.testing's default for f64)"));
}

#[test]
fn pipes_and_standard_input() {
    let line = format!(
        "seq 300000 | {} diff - <(seq 300000 | sed 's/^299999$/7/') --shape 300x1000 --json",
        env!("CARGO_BIN_EXE_lastbit")
    );
    let ran = Ran::from(Command::new("bash").args(["-c", &line]).output().unwrap());
    assert_eq!((ran.status, &ran.results()[0]["mismatches"][0]["index"]), (1, &serde_json::json!([299, 998])));
}

#[test]
fn folders_are_matched_by_name() {
    let files = [
        ("a/layer2.txt", "1 2"),
        ("b/layer2.csv", "1,3"),
        ("a/layer10.txt", "5"),
        ("b/layer10.txt", "6"),
        ("a/in/x.txt", "1"),
        ("b/in/x.txt", "1"),
    ];
    let project = files
        .into_iter()
        .fold(Project::new(), |project, (name, text)| project.file(name, text))
        .file("a/README.md", "words");
    let ran = project.run("diff a b");
    assert!(
        ran.status == 1 && ran.stdout.contains("The first to diverge is layer2.") && ran.stderr.contains("README.md"),
        "{}",
        ran.stdout
    );
    project.result("diff a b --atol 1", 0);
    project.result("diff a b --name in/x --exact", 0);
    let project = project.file("a/extra.txt", "1");
    let results = project.results("diff a b --atol 1", 1);
    assert_eq!((&results[3]["name"], &results[3]["missing_from"]), (&"extra".into(), &"expected".into()));
    assert_eq!(project.file("b/extra.txt", "1 2").results("diff a b --atol 1", 2).len(), 3);
}

#[test]
fn the_truth_is_not_rounded_to_the_format() {
    let project = Project::new().file("a", "1.0009765625").file("b", "1").file("t", "1.0007");
    let truth = project.result("diff a b --format f16 --truth t", 0)["truth"].clone();
    assert!(truth["nearer"] == "actual" && (crate::number(&truth["expected"]["rms"]) - 7e-4).abs() < 1e-12, "{truth}");
}

#[test]
fn mistakes_name_their_cause() {
    let project = Project::new()
        .file("wide", "1 2 3\n4 5 6")
        .file("tall", "1 2\n3 4\n5 6")
        .file("one", "1")
        .file("empty", "")
        .file("d/x", "1")
        .file("d/y", "1");
    let cases: &[(&str, &[&str])] = &[
        ("wide tall", &["wide is [2, 3]", "tall is [3, 2]"]),
        ("wide one", &["[2, 3]", "[1]", "broadcast"]),
        ("wide absent", &["absent: cannot read"]),
        ("empty empty", &["empty: it is empty"]),
        ("/dev/zero one", &["/dev/zero: it is not"]),
        ("- -", &["only one side"]),
        ("d one", &["--name"]),
        ("d d --name z", &["\"z\""]),
        ("one one --atol nan", &["finite"]),
        ("one one --rtol -1", &["not negative"]),
        ("one one --exact --steps 1", &["cannot be used with"]),
        ("wide wide --shape 5", &["does not fit"]),
        ("wide wide --truth tall", &["tall is [3, 2]"]),
    ];
    cases.iter().for_each(|(line, phrases)| project.refuses(&format!("diff {line}"), phrases));
}
