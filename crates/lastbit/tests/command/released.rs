//! What release 0.1.0 wrote still opens whole, and what its manual showed still runs. See `released/README.md`.

mod programs;

use crate::Project;
use crate::manual::{is_lastbit_command, run_all, shell};
use lastbit::{Document, Kind, Recipe};
use lastbit_suite::Lock;
use serde_json::Value;
use std::path::Path;

/// Each file in `released/saved`, the kind of its results, and a fact that its page must give.
const SAVED: [(&str, Kind, &str); 25] = [
    ("against", Kind::Against, "code.c:recip_by_thirds"),
    ("audit", Kind::Audit, "dropped-term"),
    ("bench", Kind::Bench, "code.c:two_lanes"),
    ("bench-commands", Kind::Bench, "10 pairs"),
    ("check", Kind::Check, "1.08575433"),
    ("check-1-of-2", Kind::Check, "check --shard 1/2"),
    ("check-2-of-2", Kind::Check, "1.08575433"),
    ("compile", Kind::Compile, "compiled.c"),
    ("diff", Kind::Diff, "2 of 8 elements"),
    ("errors", Kind::Sweep, "cannot read absent.c"),
    ("explain", Kind::Explain, "11.553080133396302 ULP"),
    ("list", Kind::List, "tgamma"),
    ("progress", Kind::Sweep, "0.587339256"),
    ("replay", Kind::Recipe, "2 lanes, unfused"),
    ("replay-against", Kind::Recipe, "0x3ed563c2"),
    ("reveal", Kind::Recipe, "2 lanes, unfused"),
    ("reveal-two", Kind::Recipe, "one chain"),
    ("search", Kind::Sweep, "404 results miss correct rounding"),
    ("source", Kind::Source, "@compute"),
    ("sweep", Kind::Sweep, "0.587339256"),
    ("sweep-1-of-2", Kind::Sweep, "shard 1/2"),
    ("sweep-2-of-2", Kind::Sweep, "shard 2/2"),
    ("tradeoff", Kind::Step, "pairwise"),
    ("vector", Kind::Sweep, "1 result misses correct rounding"),
    ("written", Kind::Written, "page.html"),
];

/// The sweep whose whole, shards and progress were saved.
const SWEEP: &str = "sweep code.c:small_exp --fn exp --range 0.0932..0.0943 --spec spec.toml";

/// The fields of a sweep that depend only on the code and the settings.
const FINDINGS: [&str; 8] =
    ["verdict", "inputs", "exhaustive", "max_ulp", "worst", "misrounded", "histogram", "clauses"];

const COMMANDS: &str = include_str!("released/commands.sh");

/// A folder with a copy of every fixture.
fn project() -> Project {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command/released");
    let files = ["project", "saved"].into_iter().flat_map(|folder| std::fs::read_dir(fixtures.join(folder)).unwrap());
    files.map(Result::unwrap).fold(Project::new(), |project, file| {
        project.file(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap())
    })
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The path of each value in `old` that `new` lacks or has changed. `new` may have more fields.
fn losses(path: &str, old: &Value, new: Option<&Value>) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Some(Value::Object(new))) => {
            old.iter().flat_map(|(name, old)| losses(&format!("{path}/{name}"), old, new.get(name))).collect()
        }
        (Value::Array(old), Some(Value::Array(new))) if old.len() == new.len() => {
            (0..old.len()).flat_map(|index| losses(&format!("{path}/{index}"), &old[index], new.get(index))).collect()
        }
        _ if Some(old) == new => Vec::new(),
        _ => vec![path.to_owned()],
    }
}

fn lost_by_rewriting(saved: &str) -> Vec<String> {
    losses("", &json(saved), Some(&json(&Document::read(saved).unwrap().to_string())))
}

#[track_caller]
fn assert_has_the_old_findings(project: &Project, sweep: &Value) {
    let old = &json(&project.read("sweep.json"))["results"][0];
    for field in FINDINGS {
        assert!(!old[field].is_null(), "{field}");
        assert_eq!(losses(field, &old[field], sweep.get(field)), [""; 0]);
    }
}

#[test]
fn every_value_of_a_result_survives_a_read_and_a_write() {
    let project = project();
    for (name, kind, _) in SAVED {
        let saved = project.read(&format!("{name}.json"));
        assert_eq!(Document::read(&saved).unwrap().kind, Some(kind), "{name}");
        // Only `--resume` reads the key that it files a sweep under.
        let expected: &[&str] = if name == "progress" { &["/results/0/key"] } else { &[] };
        assert_eq!(lost_by_rewriting(&saved), expected, "{name}");
    }
}

#[test]
fn a_dropped_field_is_noticed() {
    let mut saved = json(&project().read("sweep.json"));
    saved["results"][0]["regions"][3]["no_longer_read"] = Value::Null;
    assert_eq!(lost_by_rewriting(&saved.to_string()), ["/results/0/regions/3/no_longer_read"]);
}

#[test]
fn report_draws_every_result_and_recipe() {
    let project = project();
    let results = SAVED.map(|(name, _, fact)| (format!("{name}.json"), fact));
    let recipes = ["rule.toml", "trees.toml"].map(|name| (name.to_owned(), "2 lanes, unfused"));
    for (file, fact) in results.into_iter().chain(recipes) {
        for page in ["page.html", "page.md"] {
            project.result(&format!("report {file} -o {page}"), 0);
            let text = project.read(page).replace('\\', "");
            assert!(text.contains(fact), "{file}: `{fact}` is not in {page}\n{text:.3000}");
        }
    }
    for file in ["sweep.json", "search.json", "diff.json", "tradeoff.json", "trees.toml"] {
        project.result(&format!("report {file} -o picture.svg"), 0);
        assert!(project.read("picture.svg").contains("</svg>"), "{file}");
    }
}

#[test]
fn shards_merge_into_the_whole() {
    let project = project();
    assert_has_the_old_findings(&project, &project.result("merge sweep-1-of-2.json sweep-2-of-2.json", 0));

    let merged = project.results("merge check-1-of-2.json check-2-of-2.json", 0);
    let whole = json(&project.read("check.json"));
    let figures =
        |result: &Value| ["name", "variant", "status", "inputs", "max_ulp"].map(|field| result[field].clone());
    let expected: Vec<_> = whole["results"].as_array().unwrap().iter().map(figures).collect();
    assert_eq!(merged.iter().map(figures).collect::<Vec<_>>(), expected);
}

/// The file does not record which code it is of, so none of its progress may be trusted.
#[test]
fn a_progress_file_is_accepted_and_its_specification_judges_as_before() {
    let project = project();
    let ran = project.run(&format!("{SWEEP} --resume progress.json --json"));
    assert!(ran.status == 0 && ran.stderr.contains("starts again"), "{}", ran.stderr);
    assert_has_the_old_findings(&project, &ran.results()[0]);
}

#[test]
fn the_lock_is_written_back_to_the_byte() {
    let stored = project().read("lastbit.lock");
    assert!(stored.contains("[[raise]]"));
    assert_eq!(Lock::parse(&stored).unwrap().text(), stored);
}

#[test]
fn the_lock_holds_and_still_catches_a_fault() {
    let project = project();
    let statuses = |project: &Project, status| -> Vec<String> {
        let word = |value: &Value| value.as_str().unwrap().to_owned();
        let results = project.results("check", status);
        results.iter().map(|result| format!("{} {}", word(&result["name"]), word(&result["status"]))).collect()
    };
    // Today's search finds a worse input for `cube`, within its limit.
    let expected = ["limits.md holds", "exp holds", "recip holds", "recip holds", "cube drifted", "gemm holds"];
    assert_eq!(statuses(&project, 0), expected);

    let faulty = project.read("code.c").replace("x * x * x", "x * x * (float)x").replace("t % 2", "t / 2 % 2");
    let found = statuses(&project.file("code.c", faulty), 1);
    assert!(["cube broken", "gemm broken"].iter().all(|broken| found.iter().any(|entry| entry == broken)), "{found:?}");
}

#[test]
fn recipes_replay_the_same_bits() {
    let project = project();
    let bytes = |name: &str| std::fs::read(project.0.path().join(name)).unwrap();
    for name in ["rule.toml", "trees.toml"] {
        let stored = project.read(name);
        let rewritten = stored.parse::<Recipe>().unwrap().to_string();
        let [old, new] = [&stored, &rewritten].map(|text| toml::from_str::<Value>(text).unwrap());
        assert_eq!(losses(name, &old, Some(&new)), [""; 0]);

        project.result(&format!("replay {name} a.txt b.txt -o replayed.npy"), 0);
        assert_eq!(bytes("replayed.npy"), bytes("c.npy"), "{name}");
        project.result(&format!("replay {name} --against code.c:two_lanes"), 0);
        project.result(&format!("replay {name} --against code.c:plain"), 1);
    }
}

/// Arguments are parsed in order, so `--help` at the end is reached only if each option and value is accepted.
#[test]
fn the_manuals_commands_parse() {
    let project = Project::new();
    let parse_only = r#"lastbit() { command lastbit "$@" --help >/dev/null 2>>refusals; }; : >refusals"#;
    let refusals = |line: &str| {
        shell(&project, &format!("{parse_only}\n{line}"));
        project.read("refusals")
    };
    assert!(refusals("lastbit sweep expf --removed 1").contains("--removed"));
    assert!(refusals("lastbit sweep expf --shard 3/2").contains("3/2"));
    for line in COMMANDS.lines().filter(|line| is_lastbit_command(line)) {
        assert_eq!(refusals(line), "", "{line}");
    }
}

#[test]
#[ignore = "full tier: the manual"]
fn the_manuals_commands_run() {
    let counts = COMMANDS.split("\n\n").map(|page| run_all(page.lines().next().unwrap(), page.lines()));
    assert!(counts.sum::<usize>() > 80);
}
