//! Publishing limits, and holding code to them.

mod limits;
mod specs;

use crate::{Project, number};
use serde_json::Value;
use std::process::Command;

const SOURCE: &str = "#include <math.h>\nfloat my_expf(float x) { return expf(x); }\n";
const SUITE: &str = "[[function]]\nname = 'exp'\ntarget = 't.c:my_expf'\nfn = 'exp'\nrange = ['1..2']\n";

impl Project {
    #[track_caller]
    fn edit(self, name: &str, from: &str, to: &str) -> Project {
        let text = self.read(name);
        assert!(text.contains(from), "{from} is not in {text}");
        self.file(name, text.replace(from, to))
    }

    fn committed(self) -> Project {
        for line in ["init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm a"] {
            assert!(Command::new("git").args(line.split(' ')).current_dir(self.0.path()).status().unwrap().success());
        }
        self
    }

    #[track_caller]
    fn statuses(&self, line: &str, status: i32) -> Vec<String> {
        self.results(line, status).iter().map(|result| result["status"].as_str().unwrap().into()).collect()
    }
}

fn locked(suite: &str) -> Project {
    let project = Project::new().file("t.c", SOURCE).file("lastbit.toml", suite);
    project.results("lock", 0);
    project
}

fn example() -> Project {
    let read =
        |name: &str| std::fs::read(format!("{}/../../examples/powers/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    ["powers.c", "lastbit.toml", "lastbit.lock", "README.md"]
        .into_iter()
        .fold(Project::new(), |project, name| project.file(name, read(name)))
}

fn named<'a>(results: &'a [Value], name: &str) -> &'a Value {
    results.iter().find(|result| result["name"] == name).unwrap()
}

#[test]
#[ignore = "full tier: slow"]
fn the_example_holds_and_its_regressions_fail() {
    assert!(example().statuses("check", 0).len() == 10);
    let project =
        example().edit("powers.c", "float result = 1;", "float result = x == 1.2345678f && n == 3 ? 1.000001f : 1;");
    let broken = named(&project.results("check pown_fast", 1), "pown_fast").clone();
    assert!(broken["over_limit"] == 1 && broken["exhaustive"] == true && broken["cause"] == "results-changed");
    let again = project.run(broken["reproduce"].as_str().unwrap().strip_prefix("lastbit ").unwrap());
    assert!(again.status == 1 && again.stdout.contains("x = 1.2345678"));

    let project =
        example().edit("powers.c", "return pow(x, y); }", "return pow(x, y) * (x > 40 && x < 44 ? 1 + 0x1p-13 : 1); }");
    let broken = named(&project.results("check pow --quick --junit out.xml", 1), "pow").clone();
    assert!(number(&broken["max_ulp"]) > 1000.0 && broken["exhaustive"] == false);
    assert!(project.read("out.xml").contains("failures=\"1\""));
    assert!(example().run("check rootn_fast --quick").stdout.contains("on a sample"));
    assert_eq!(example().edit("README.md", "0.51 ULP", "0.5 ULP").statuses("check pown_fast", 1)[0], "stale");
}

#[test]
#[ignore = "full tier: slow"]
fn each_quiet_raise_fails() {
    let base = format!("{SUITE}cflags = ['-O1', '-O2']\nbudget = 2e5\n");
    for (from, to) in [
        ("fn =", "limit = 2\nfn ="),
        ("fn =", "limit = 'unbounded'\nfn ="),
        ("fn =", "spec = 'opencl'\nfn ="),
        ("'1..2'", "'1..1.5', '1.6..2'"),
        ("fn =", "allow = 'ftz'\nfn ="),
        ("fn =", "math = 'finite-only'\nfn ="),
        ("fn =", "abs_limit = 1\nfn ="),
        ("fn =", "rounding = 'up'\nfn ="),
        ("fn = 'exp'", "fn = 'exp(x)*1.00000001'"),
        ("name = 'exp'", "name = 'other'"),
        ("2e5", "1e5"),
        ("t.c:my_expf", "expf"),
        ("'-O1', ", ""),
    ] {
        let project = locked(&base).committed().edit("lastbit.toml", from, to);
        let before = project.read("lastbit.lock");
        assert!(project.statuses("lock", 1).contains(&"raised".into()), "{to}");
        assert_eq!(project.read("lastbit.lock"), before);
        assert!(project.run("check").stdout.contains("RAISED"), "{to}");
        std::fs::remove_file(project.0.path().join("lastbit.lock")).unwrap();
        project.results("lock", 0);
        project.results("check", 0);
        project.results("check --base HEAD --allow-raise", 1);
    }
}

#[test]
fn a_raise_is_recorded_and_needs_a_reviewer() {
    let worse = |project: Project| project.edit("t.c", "return expf(x)", "return expf(x) * 1.0000002f");
    let project = worse(locked(SUITE).committed());
    assert!(project.run("check").stderr.contains("a stored witness breaks the limit"));
    assert_eq!(project.statuses("lock", 1), ["broken"]);
    project.results("lock --raise exp --reason 'it is \"faster\"'", 0);
    assert!(project.read("lastbit.lock").contains("faster"));
    assert_eq!(project.statuses("check --base HEAD", 1), ["raised", "holds"]);
    project.results("check --base HEAD --allow-raise", 0);
    // The record covers that raise, and no further one.
    let text = project.read("lastbit.lock").replacen("limit = \"", "limit = \"1", 1);
    project.file("lastbit.lock", text).results("check --base HEAD --allow-raise", 1);

    let project = worse(locked(SUITE).committed().edit("lastbit.lock", "limit = \"0.502\"", "limit = 9"));
    assert_eq!(project.statuses("check", 0), ["drifted"]);
    project.results("check --base HEAD", 1);
    project.refuses("check --base nowhere", &["no commit `nowhere`"]);
    let project = project.file("lastbit.toml", "");
    assert_eq!(project.statuses("lock", 1), ["raised"]);
    project.results("lock --raise exp --reason gone", 0);
    project.results("check --base HEAD --allow-raise", 0);
}

#[test]
fn a_limit_tightens_only_when_asked() {
    let project = locked(SUITE);
    let first = project.read("lastbit.lock");
    project.results("lock", 0);
    assert_eq!(project.read("lastbit.lock"), first);
    let project = project.edit("t.c", "return expf(x)", "return exp(x)");
    assert_eq!(project.statuses("check", 0), ["improved"]);
    // Another platform's measurement stays, and holds the limit up.
    let project = project.edit("lastbit.lock", "cpu = \"", "cpu = \"another ");
    for (options, limit, platforms) in
        [("", "0.502", 2), ("--tighten", "0.502", 2), ("--forget", "0.502", 1), ("--tighten", "cr", 1)]
    {
        project.results(&format!("lock {options}"), 0);
        let lock = project.read("lastbit.lock");
        assert!(
            lock.contains(&format!("limit = \"{limit}\"")) && lock.matches("cpu =").count() == platforms,
            "{options}: {lock}"
        );
    }
}

#[test]
fn a_searched_limit_has_headroom_and_a_new_input_is_no_change() {
    let project = locked("[[function]]\nname = 'cbrt'\ntarget = 'cbrt'\nrange = '1..1.0000001'\nbudget = 1e4\n");
    assert!(project.read("lastbit.lock").contains("headroom = \"20%\""));
    assert_eq!(project.statuses("check", 0), ["holds"]);
    let result = project.edit("lastbit.toml", "1..1.0000001", "0..1e9").run("check --json").results().remove(0);
    assert_eq!(result["cause"], "new-input");
}

#[test]
#[ignore = "full tier: it needs clang"]
fn a_suite_is_shared_out_and_merged() {
    let kernel = "float dot(const float *x, const float *y, long n) { float s = 0; for (long i = 0; i < n; i++) s += x[i] * y[i]; return s; }";
    let project = Project::new().file("t.c", format!("{SOURCE}{kernel}"));
    project.results("reveal t.c:dot --abi dot --shape 20 -o r.toml", 0);
    let project = project.file("lastbit.toml", format!("{SUITE}cc = ['gcc', 'clang']\n[[kernel]]\nname = '<dot>'\ntarget = 't.c:dot'\nabi = 'dot'\nrecipe = 'r.toml'\nshape = '20,33'"));
    project.results("lock", 0);
    assert!(project.read("lastbit.lock").contains("clang version"));
    let merged = |project: Project, status: i32| {
        let project = (1..=2).fold(project, |project, shard| {
            let text = project.run(&format!("check --shard {shard}/2 --json")).stdout;
            project.file(&format!("{shard}.json"), text)
        });
        (project.statuses("merge 1.json 2.json --junit out.xml", status), project)
    };
    let (statuses, project) = merged(project, 0);
    assert_eq!(statuses, ["holds"; 3]);
    assert!(project.read("out.xml").contains("&#60;dot&#62;"));
    assert_eq!(project.statuses("merge 1.json", 2)[0], "incomplete");
    let project = project.edit("lastbit.toml", "abi =", "aligned = true\nabi =");
    assert_eq!(project.statuses("check '<dot>'", 1), ["raised", "holds"]);
    let project = project.edit("lastbit.toml", "aligned = true", "aligned = false");
    let project = project.edit("t.c", "s += x[i] * y[i]", "s = fmaf(x[i], y[i], s)").edit(
        "t.c",
        "return expf(x)",
        "return x == 1.5f ? 4 : expf(x)",
    );
    let (statuses, project) = merged(project, 1);
    assert_eq!(statuses, ["broken"; 3]);
    project.results("reveal t.c:dot --abi dot --shape 20 -o r.toml", 0);
    assert_eq!(project.statuses("lock", 1), ["raised"]);
}

#[test]
#[ignore = "full tier: slow"]
fn init_recognises_functions() {
    let source = "#include <math.h>\n/* float no(float x) { */\nstatic inline double fastLog2(double x)\n{ if (x) { return log2(x); } return -INFINITY; }
        float __pown_fast(float x, int n) { return pow(x, n); } float my_expf(float x) { return expf(x); }
        float mystery(float x) { return x; } float declared_exp(float x); void sum(float *x) {}";
    let project = Project::new().file("t.c", source).built("");
    assert_eq!(project.result("init t.c", 0)["functions"], 3);
    let suite = project.read("lastbit.toml");
    assert!(
        suite.contains("fn = \"log2\"\nformat = \"f64\"")
            && suite.contains("fn = \"pown\"")
            && suite.contains("# name = \"mystery\""),
        "{suite}"
    );
    project.refuses("init t.c", &["already"]);
    std::fs::remove_file(project.0.path().join("lastbit.toml")).unwrap();
    assert_eq!(project.result("init libt.so", 0)["functions"], 2);
    project.results("lock __pown_fast", 0);
    std::fs::remove_file(project.0.path().join("lastbit.toml")).unwrap();
    project.refuses("init t.c:my_exp", &["`my_expf`"]);
    project.refuses("init t.c:my_expf --range y=1..2", &["no argument"]);
    assert_eq!(project.result("init t.c:my_expf --range -2..-1 --allow ftz", 0)["functions"], 1);
    assert!(project.read("lastbit.toml").ends_with("range = [\"-2..-1\"]\nallow = [\"ftz\"]\n"));
}

#[test]
fn bad_files_are_refused_with_their_line() {
    for (line, phrases) in [
        ("limt = 1", ["line 6", "`limit`"]),
        ("limit = 'one'", ["line 6", "`one`"]),
        ("budget = '10s'", ["line 6", "count"]),
        ("limit = [1, 2]", ["line 6", "one value"]),
        ("[[functions]]", ["line 6", "functions"]),
        (SUITE, ["line 6", "named `exp`"]),
    ] {
        Project::new().file("lastbit.toml", format!("{SUITE}{line}")).refuses("lock", &phrases);
    }
    locked(SUITE).edit("lastbit.lock", "version = 1", "version = 2").refuses("check", &["line 2", "upgrade"]);
    locked(SUITE).edit("lastbit.lock", "\nfn =", "\n<<<<<<< HEAD\nfn =").refuses("lock", &["line 7", "merge conflict"]);
    locked(SUITE)
        .edit("lastbit.toml", "t.c:my_expf'", "opencl:exp'\ndevice = 'absent'")
        .refuses("check", &["no opencl device"]);
    Project::new().file("lastbit.toml", SUITE).refuses("check", &["lastbit lock"]);
}

#[test]
fn an_entrys_error_names_its_keys_and_keeps_its_kind() {
    let project = Project::with_c("float mystery(float x) { return x; }")
        .file("lastbit.toml", "[[function]]\nname = 'a'\ntarget = 't.c:mystery'\n");
    let document: Value = serde_json::from_str(&project.run("lock --json").stdout).unwrap();
    let error = &document["errors"][0];
    let message = error["message"].as_str().unwrap();
    assert!(error["kind"] == "usage" && message.contains("add `fn = ") && !message.contains("--fn"), "{error}");
}

#[test]
fn two_locks_at_once_leave_a_whole_file_with_both() {
    let project = Project::new()
        .file("t.c", SOURCE)
        .file("lastbit.toml", format!("{SUITE}{}", SUITE.replace("name = 'exp'", "name = 'twin'")));
    let children = ["lock exp", "lock twin"]
        .map(|line| project.command(line).stdout(std::process::Stdio::null()).spawn().unwrap());
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert_eq!(project.statuses("check", 0), ["holds"; 2]);
}

#[test]
#[ignore = "full tier: slow"]
fn a_base_sees_through_subtler_raises() {
    let spec = "version = 1\nextends = 'vulkan'\n";
    let project = Project::new()
        .file("own.toml", spec)
        .file("lastbit.toml", "[[function]]\nname = 'a'\ntarget = 'sqrtf'\nrange = '1..1.001'\nspec = 'own.toml'");
    project.results("lock", 0);
    assert_eq!(
        project.file("own.toml", format!("{spec}[[rule]]\nfunctions = 'rsqrt'\nf32 = '99'")).statuses("check", 1)[0],
        "raised"
    );

    // An edit of the limit hides behind a recorded raise of the range.
    let project = locked(SUITE).committed().edit("lastbit.lock", "limit = \"0.502\"", "limit = 99").edit(
        "lastbit.toml",
        "1..2",
        "1..1.5",
    );
    project.results("lock --raise exp --reason range", 0);
    project.results("check --base HEAD --allow-raise", 1);

    // A new lock has forgotten an input that the old one knows.
    let project = locked(&format!("{SUITE}budget = 1e4\nlimit = 1\n"));
    let (lock, witness) = (project.read("lastbit.lock"), "witnesses = [\"0x3f9e0651 -> 0x405bf58e\", ");
    let project = project.edit("lastbit.lock", "witnesses = [", witness).committed().file("lastbit.lock", lock);
    let project = project.edit("t.c", "return expf(x)", "return x == 1.2345678f ? 9 : expf(x)");
    assert_eq!(project.run("check --json").results()[0]["witness_fails"], false);
    assert_eq!(project.result("check --base HEAD", 1)["witness_fails"], true);

    let project =
        locked(SUITE).committed().file("sub/t.c", SOURCE).file("sub/lastbit.toml", format!("{SUITE}limit = 9"));
    std::fs::remove_file(project.0.path().join("lastbit.lock")).unwrap();
    let status =
        |line: &str| project.command(line).current_dir(project.0.path().join("sub")).output().unwrap().status.code();
    assert_eq!([status("lock"), status("check --base HEAD")], [Some(0), Some(1)]);

    assert_eq!(locked(SUITE).edit("lastbit.lock", "max_ulp = 0.5", "max_ulp = 0.1").statuses("check", 1)[0], "stale");
    locked(SUITE).edit("lastbit.lock", "terms =", "trems =").refuses("check", &["line 10", "trems"]);
    let clauses = |limit: &str| format!("{SUITE}limit = '{limit}'");
    for (limit, status) in [("2 where x < 1.5; 4", 0), ("1", 0), ("3.5", 1), ("3 where x < 1.4; 4", 1)] {
        locked(&clauses("3 where x < 1.5; 4")).file("lastbit.toml", clauses(limit)).results("lock", status);
    }
}
