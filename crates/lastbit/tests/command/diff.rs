//! `diff`: statuses, pipes, folders the truth, and arrays in memory.

use crate::{Project, Ran};
use lastbit::request::{Array, DiffRequest, Member, Source, Tensors};
use lastbit::{Context, Outcome, Request, Spelling};
use lastbit_float::Format;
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
        .map(|values| lastbit_tensor::npy_bytes(&Array::from_values(Format::F32, &[1000], &values).unwrap()));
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

fn floats(values: &[f64]) -> Array<'static> {
    Array::from_values(Format::F32, &[values.len()], values).unwrap()
}

fn in_memory(value: Tensors) -> Source<Tensors> {
    Source::Memory { name: "given".into(), value }
}

/// Each tensor has one element.
fn dictionary(members: &[(&str, f64)]) -> Source<Tensors> {
    let member = |&(name, value): &(&str, f64)| (name.to_owned(), Member::Array(floats(&[value])));
    in_memory(Tensors::Named(members.iter().map(member).collect()))
}

fn run_diff(actual: Source<Tensors>, expected: Source<Tensors>, spelling: Spelling) -> Outcome {
    let request = DiffRequest { actual, expected, ..DiffRequest::default() };
    lastbit::run_keeping_errors(&request.into(), &Context::in_process().spelling(spelling))
}

#[test]
fn dictionaries_are_compared_as_archives_are() {
    let cases: [(&[_], u8, &str); 6] = [
        (&[("b", 2.0), ("a", 1.0)], 0, "2 identical"),
        (&[("a", 1.0), ("b", 3.0)], 1, "b diverges"),
        (&[("a", 1.0)], 1, "missing from actual"),
        (&[("a", 1.0), ("b", 2.0), ("c", 0.0)], 1, "missing from expected"),
        (&[("a", 9.0), ("a", 1.0), ("b", 2.0)], 2, "two tensors named"),
        (&[], 2, "no tensors"),
    ];
    for (actual, status, words) in cases {
        let outcome = run_diff(dictionary(actual), dictionary(&[("a", 1.0), ("b", 2.0)]), Spelling::Rust);
        let text = format!("{outcome}{:?}", outcome.errors);
        assert!(outcome.exit_status == status && text.contains(words), "{actual:?}: {text}");
    }
    let setting = |text: &str| in_memory(Tensors::Named(vec![("mode".into(), Member::Other(text.into()))]));
    assert_eq!(run_diff(setting("train"), setting("train"), Spelling::Rust).exit_status, 0);
    assert_eq!(run_diff(setting("train"), setting("eval"), Spelling::Rust).exit_status, 2);
}

#[test]
fn an_array_in_memory_gives_a_text_its_format_and_has_no_command_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "0.1 0.2").unwrap();
    let text = || Source::File(file.path().into());
    let array = |second: f64| in_memory(Tensors::One(floats(&[0.1, second])));
    assert!(run_diff(text(), array(0.2), Spelling::Rust).to_string().starts_with("identical"));
    assert_eq!(run_diff(text(), array(0.3), Spelling::Rust).exit_status, 1);
    let command_line =
        |expected| Request::from(DiffRequest { actual: text(), expected, ..DiffRequest::default() }).command_line();
    assert!(command_line(text()).is_some() && command_line(array(0.2)).is_none());
}

#[test]
fn each_front_end_is_told_what_would_pass_in_its_own_spelling() {
    let spellings = [
        (Spelling::Command, "--atol 2, or --rtol 1.01, or --steps 8388608"),
        (Spelling::Python, "atol=2, or rtol=1.01, or steps=8388608"),
        (Spelling::Rust, "`.atol(2.0)`, or `.rtol(1.01)`, or `.steps(8388608)`"),
    ];
    // One tensor gets a report, and two get a table.
    for others in [&[][..], &[("b", 1.0)]] {
        for (spelling, advice) in spellings {
            let side = |value: f64| dictionary(&[&[("a", value)], others].concat());
            let text = run_diff(side(4.0), side(2.0), spelling).to_string();
            assert!(text.contains(advice), "{text}");
        }
    }
}
