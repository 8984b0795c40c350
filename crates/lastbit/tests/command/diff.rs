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
    let project = files.into_iter().fold(Project::new(), |project, (name, text)| project.file(name, text));
    let ran = project.run("diff a b");
    assert!(ran.status == 1 && ran.stdout.contains("The first to diverge is layer2."), "{}", ran.stdout);
    project.result("diff a b --atol 1", 0);
    project.result("diff a b --name in/x --exact", 0);
    let project = project.file("a/extra.txt", "1");
    let results = project.results("diff a b --atol 1", 1);
    assert_eq!((&results[3]["name"], &results[3]["missing_from"]), (&"extra".into(), &"expected".into()));
    assert_eq!(project.file("b/extra.txt", "1 2").results("diff a b --atol 1", 2).len(), 3);
}

#[test]
fn every_file_in_a_folder_counts() {
    let both = |name: &str, [first, second]: [&str; 2]| {
        let project = Project::new().file("x/w.txt", "1.5").file("y/w.txt", "1.5");
        project.file(&format!("x/{name}"), first).file(&format!("y/{name}"), second)
    };
    let cases = [
        ("logits.json", ["[1.0, 2.0]", "[9.0, 7.0]"], 1),
        ("logits.json", ["[1.0, 2.0]", "[1.0, 2.00000001]"], 0),
        (".cache/w.txt", ["1", "2"], 1),
        (".hidden", ["1", "2"], 1),
        ("config.json", [r#"{"a": {"b": true}}"#, r#"{"a": {"b": false}}"#], 2),
        ("run.log", ["passed\n1.5", "FAILED\n1.5"], 2),
        ("README", ["", "words"], 2),
        ("model.onnx", ["\0a", "\0b"], 2),
    ];
    for (name, [first, second], status) in cases {
        assert_eq!(both(name, [first, first]).results("diff x y", 0).len(), 2, "{name}");
        let project = both(name, [first, second]);
        project.results("diff x y", status);
        project.results("diff x y --name w", 0);
    }
    both("v.txt", ["1", "1"]).file("x/notes.md", "words").results("diff x y", 1);
    both("v.txt", ["Aborted", "Aborted"]).refuses("diff x y", &["no numbers"]);
}

#[test]
fn only_a_real_order_has_a_first() {
    let project = Project::new().file("a/embed.txt", "1 2").file("b/embed.txt", "5 6");
    let printed = project.file("a/attention.txt", "1 2").file("b/attention.txt", "1 3").run("diff a b").stdout;
    assert!(!printed.contains("first") && printed.contains("mismatches than embed."), "{printed}");
}

#[test]
fn empty_cells_large_integers_and_small_data_diverge() {
    let gradients: Vec<f64> = (1..=1000).map(|at| f64::from(at).sin() * 1e-6).collect();
    let [gradients, zeros] = [gradients, vec![0.0; 1000]]
        .map(|values| lastbit_tensor::npy_bytes(&lastbit_array::Array::from_values(lastbit_float::Format::F32, &[1000], &values).unwrap()));
    let cases: [(&[u8], &[u8], &str); 3] = [
        (b"y\n1.5\n\"\"\n2.5\n", b"y\n1.5\n2.5\n\"\"\n", "2 unmatched"),
        (b"9007199254740993", b"9007199254740992", "9007199254740993 ("),
        (&zeros, &gradients, "atol 7.07e-12"),
    ];
    for (actual, expected, words) in cases {
        let ran = Project::new().file("a", actual).file("b", expected).run("diff a b");
        assert!(ran.status == 1 && ran.stdout.contains(words), "{}{}", ran.stdout, ran.stderr);
    }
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
