//! Which limit `lock` publishes, and what `check` claims of it.

use crate::{Project, lacks};

fn limit_of(project: &Project) -> String {
    let lock = project.read("lastbit.lock");
    lock.split_once("\nlimit = \"").unwrap().1.split('"').next().unwrap().into()
}

fn with_entry(source: &str, settings: &str) -> Project {
    Project::with_c(source).file("lastbit.toml", format!("[[function]]\nname = 'f'\ntarget = 't.c:f'\n{settings}\n"))
}

#[test]
#[ignore = "full tier: slow"]
fn a_correctly_rounded_square_root_may_not_start_to_misround() {
    if lacks(cfg!(target_arch = "x86_64"), "an 80-bit long double") {
        return;
    }
    let project = Project::new().file("s.c", "#include <math.h>\ndouble my_sqrt(double x) { return sqrt(x); }\n");
    project.results("init s.c", 0);
    let project = project.edit("lastbit.toml", "\nformat =", "\nbudget = 2e5\nformat =");
    project.results("lock", 0);
    assert_eq!(limit_of(&project), "cr");
    assert_eq!(project.statuses("check", 0), ["holds"]);
    assert_eq!(project.edit("s.c", "return sqrt(x)", "return (double)sqrtl(x)").statuses("check", 1), ["broken"]);
}

#[test]
#[ignore = "full tier: slow"]
fn no_headroom_lets_correct_rounding_go() {
    let unary = |body: &str| format!("float f(float x) {{ return {body}; }}");
    let binary = |body: &str| format!("float f(float x, float y) {{ return {body}; }}");
    let wide = "range = ['x=1..1e9', 'y=1..1e9']\nbudget = 2e4";
    for (good, bad, settings, limit) in [
        // Proved, whether or not `check` will try every input.
        (unary("exp(x)"), unary("exp(x) * (1 + 1e-9)"), "fn = 'exp'\nrange = '1..1.01'".to_owned(), "cr"),
        (unary("exp(x)"), unary("exp(x) * (1 + 1e-9)"), "fn = 'exp'\nrange = '1..1.1'\nbudget = 2e4".into(), "cr"),
        (unary("x / 2"), unary("x * 0.501f"), "fn = 'x/2'\nrange = '0..1e-42'\nallow = 'ftz'".into(), "cr"),
        // Required, under any spelling.
        (binary("x / y"), binary("x / (double)y * (1 + 1e-9)"), format!("fn = 'x / y'\n{wide}"), "cr"),
        // Neither.
        (binary("(double)x * y * 3"), binary("(double)x * y * 3.000000001"), format!("fn = '3*x*y'\n{wide}"), "0.5"),
        (
            binary("(double)x * y * 3"),
            binary("(double)x * y * 2.999999999"),
            format!("fn = '3*x*y'\nrounding = 'up'\n{wide}"),
            "0 steps",
        ),
    ] {
        let project = with_entry(&good, &settings);
        project.results("lock", 0);
        assert_eq!(limit_of(&project), limit, "{settings}");
        assert_eq!(project.statuses("check", 0), ["holds"], "{settings}");
        let project = project.edit("t.c", &good, &bad);
        assert_eq!(project.statuses("check", 1), ["broken"], "{settings}");
    }
    // IEEE 754 requires nothing of an approximation.
    let project = with_entry(&binary("x * (1 / y)"), &format!("fn = 'div'\n{wide}"));
    project.results("lock", 0);
    assert!(limit_of(&project).parse::<f64>().unwrap() > 1.0);
}

#[test]
#[ignore = "full tier: slow"]
fn lock_searches_much_harder_than_check() {
    let project = with_entry("double f(double x) { return cbrt(x); }", "fn = 'cbrt'\nformat = 'f64'\nbudget = 1e5");
    project.results("lock", 0);
    let lock = project.read("lastbit.lock");
    let tried: u64 = lock.lines().find_map(|line| line.strip_prefix("inputs = ")).unwrap().parse().unwrap();
    let checked = project.result("check", 0);
    assert!(tried >= 15 * checked["inputs"].as_u64().unwrap() && checked["status"] == "holds", "{lock}");
    assert_eq!(project.statuses("check --quick", 0), ["holds"]);
    assert_eq!(project.edit("t.c", "cbrt(x)", "cbrtl(x)").result("check", 0)["cause"], "results-changed");
}

/// Its error is drawn from a hash of the input, and exceeds N ULP at about one input in sqrt(N).
const HEAVY_TAIL: &str = "double f(double x) {
    uint64_t u; memcpy(&u, &x, 8);
    for (int i = 0; i < 3; i++) u = (u ^ u >> 31) * 0x9e3779b97f4a7c15u + 1;
    return x + 0x1p-52 * floor(pow(0x1p64 / (u + 0x1p24), 2));
}";

#[test]
fn nothing_is_published_while_the_maximum_climbs() {
    let project = with_entry(HEAVY_TAIL, "fn = 'convert'\nformat = 'f64'\nrange = '1..1.9'\nbudget = 1e4");
    let ran = project.run("lock");
    assert!(ran.status == 2 && ran.stdout.contains("still climbing"), "{}", ran.stdout);
    assert!(!project.0.path().join("lastbit.lock").exists());
}

const OF_PYTEST: &str =
    "[entry.'test_a.py::test_exp']\ntarget = 'py:m.f'\npytest = true\nlimit = 'cr'\nfn = 'exp'\nformat = 'f32'\n";

#[test]
fn check_says_what_it_ran() {
    let project = Project::new().file("lastbit.lock", format!("version = 1\n{OF_PYTEST}")).committed();
    project.refuses("check", &["no limit was run", "pytest"]);
    let ran = project.run("check --base HEAD");
    assert!(ran.status == 0 && ran.stdout.contains("No limit was run") && !ran.stdout.contains("holds"));

    let suite = "[[function]]\nname = 'whole'\ntarget = 'sqrtf'\nrange = '1..1.01'\n\
                 [[function]]\nname = 'searched'\ntarget = 'sqrt'\nbudget = 1e4\n";
    let project = Project::new().file("lastbit.toml", suite);
    project.results("lock", 0);
    let last = |project: &Project, line: &str| project.run(line).stdout.lines().last().unwrap().to_owned();
    assert_eq!(last(&project, "check"), "PASS: every limit holds: 1 over every input, 1 only searched.");
    assert_eq!(
        last(&project, "check searched"),
        "PASS: 1 of 2 limits was run, and holds: 0 over every input, 1 only searched."
    );
    let lock = project.read("lastbit.lock") + OF_PYTEST;
    let line = last(&project.file("lastbit.lock", lock), "check");
    assert!(line.starts_with("PASS: 2 of 3 limits were run") && line.contains("pytest"), "{line}");
}

#[test]
fn a_released_lock_still_checks() {
    let project = Project::new()
        .file("lastbit.toml", "[[function]]\nname = 'sqrt'\ntarget = 'sqrt'\nbudget = 1e5\n")
        .file("lastbit.lock", include_str!("released.lock"));
    let result = project.result("check", 0);
    assert!(result["limit"] == "0.6" && result["cause"] != "results-changed", "{}", result["cause"]);
    project.results("lock --tighten", 0);
    assert_eq!(limit_of(&project), "cr");
}

#[test]
fn a_limit_with_no_bound_on_its_range_is_not_said_to_hold() {
    let project = with_entry("float f(float x) { return 7; }", "fn = 'sin'\nrange = '10..10.001'\nspec = 'vulkan'");
    project.results("lock", 0);
    let shard = project.run("check --json").stdout;
    let project = project.file("1.json", shard);
    for line in ["check", "merge 1.json"] {
        let text = project.run(line).stdout;
        let last = text.lines().last().unwrap();
        assert!(last.ends_with("0 over every input, 0 only searched, 1 with no bound on any input that was tried."));
        assert!(!last.contains("hold"), "{last}");
    }
}

#[test]
fn a_proof_needs_results_that_do_not_depend_on_the_call() {
    let source = "void f(const float *x, float *r, size_t n) {
        for (size_t i = 0; i < n; i++) r[i] = i < n / 8 * 8 ? x[i] / 3 : x[i] * (1 / 3.f);
    }";
    let project = with_entry(source, "fn = 'x/3'\nabi = 'array'\nrange = '1..1.001'\nlimit = 2");
    project.results("lock", 0);
    assert!(project.run("check").stdout.ends_with("0 over every input, 1 only searched.\n"));
}
