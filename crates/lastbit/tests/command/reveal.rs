//! `reveal` and `replay`, on stock libraries and on files.

use crate::{Project, Ran, has_avx2};

#[test]
fn stock_libraries_are_matched_on_fresh_data() {
    let project = Project::new();
    let cores: &[&str] = if has_avx2() { &["Haswell", "Sandybridge", "Nehalem"] } else { &[""] };
    let settings = cores.iter().flat_map(|&core| [("libopenblas.so.0", core, "1"), ("libopenblas.so.0", core, "2")]);
    for (library, core, threads) in settings.chain([("libblis.so.4", "", "1")]) {
        for (routine, shape) in
            [("sdot", "1001"), ("sgemv", "37x1x301"), ("sgemm", "37x21x701"), ("dgemm", "19x35x521")]
        {
            let kernel = format!("{library}:cblas_{routine}");
            for line in [
                format!("reveal {kernel} --shape {shape} -o r.toml"),
                format!("replay r.toml --against {kernel} --seed 7"),
            ] {
                let output =
                    project.command(&line).env("OPENBLAS_CORETYPE", core).env("OPENBLAS_NUM_THREADS", threads).output();
                let ran = Ran::from(output.unwrap());
                assert!(
                    ran.status == 0 && ran.stdout.contains("\nMATCH"),
                    "{line}, {core}, {threads}\n{}{}",
                    ran.stdout,
                    ran.stderr
                );
            }
        }
    }
}

#[test]
fn a_recipe_replays_on_tensors_and_a_refusal_writes_nothing() {
    let project = Project::with_c(
        "float up(const float *x, const float *y, long n) { float s = 0; for (long i = 0; i < n; i++) s += x[i] * y[i]; return s; }
         float down(const float *x, const float *y, long n) { float s = 0; while (n--) s += x[n] * y[n]; return s; }
         float fused(const float *x, const float *y, long n) { return fmaf(x[n - 1], y[n - 1], up(x, y, n - 1)); }
         float most(const float *x, const float *y, long n) { return up(x, y, n - 1); }",
    )
    .file("a.txt", "1 1e8 -1e8\n1e8 -1e8 1")
    .file("b.txt", "1 2\n1 2\n1 2")
    .file("c.txt", "0 0\n1 2");
    assert_eq!(project.result("reveal t.c:up --abi dot --shape 3 -o r.toml", 0)["verdict"], "pass");
    assert!(
        project.result("replay r.toml a.txt b.txt -o c.npy", 0)["warning"]
            .as_str()
            .unwrap()
            .contains("verified at 1x1x3")
    );
    project.result("diff c.npy c.txt --exact", 0);
    assert!(
        project.result("replay r.toml --against t.c:down --abi dot", 1)["mismatch"]
            .as_str()
            .unwrap()
            .contains("C[0, 0]")
    );
    let contrast = |other: &str, status| {
        project.results(&format!("reveal t.c:up t.c:{other} --abi dot --shape 9"), status)[1]["contrast"].to_string()
    };
    assert!(contrast("up", 0).contains("nowhere") && contrast("down", 1).contains("never makes that sum"));
    assert!(contrast("fused", 1).contains("only the second fuses term 8"));
    project.refuses("replay r.toml b.txt a.txt -o c.npy", &["1x1x3 alone"]);
    project.refuses("replay r.toml a.txt a.txt -o c.npy", &["[2, 3]"]);
    project.refuses("replay h100-f61 a.txt b.txt -o c.npy", &["did you mean `h100-f16`"]);
    project.result("reveal t.c:most --abi dot --shape 9 -o none.toml", 1);
    assert!(!project.0.path().join("none.toml").exists());
}
