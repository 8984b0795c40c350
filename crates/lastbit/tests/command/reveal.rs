//! `reveal` and `replay`, on stock libraries and on files.

use crate::{Project, Ran, has_avx2};

#[test]
#[ignore = "full tier: it needs BLIS"]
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
                format!("reveal {kernel} --shape {shape} --one-shape -o r.toml"),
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
    project.result("reveal t.c:up --abi dot --shape 3 --one-shape -o one.toml", 0);
    project.refuses("replay one.toml b.txt a.txt -o c.npy", &["no order for K = 2"]);
    project.refuses("replay r.toml a.txt a.txt -o c.npy", &["[2, 3]"]);
    project.refuses("replay h100-f166 a.txt b.txt -o c.npy", &["did you mean `h100-f16`"]);
    project.result("reveal t.c:most --abi dot --shape 9 -o none.toml", 1);
    assert!(!project.0.path().join("none.toml").exists());
}

#[test]
#[ignore = "full tier: slow"]
fn openblas_gets_short_rules_that_hold_at_200_other_k() {
    let project = Project::new();
    let mut random = lastbit_float::Random::new(4, 0);
    let sizes = (0..200).map(|_| (1 + random.below(3000)).to_string()).collect::<Vec<_>>().join(",");
    for (routine, sides) in [("sdot", ""), ("sgemm", "37x21x")] {
        let run = |line: String| Ran::from(project.command(&line).env("OPENBLAS_NUM_THREADS", "1").output().unwrap());
        let kernel = format!("libopenblas.so.0:cblas_{routine}");
        assert!(
            run(format!("reveal {kernel} --shape {sides}1001 -o r.toml")).stdout.contains("a rule that held at all")
        );
        assert!(std::fs::read_to_string(project.0.path().join("r.toml")).unwrap().lines().count() <= 60);
        let ran = run(format!("replay r.toml --against {kernel} --shape {sides}{sizes} --seed 9"));
        assert_eq!((ran.status, ran.stdout.matches("\nMATCH").count()), (0, 200), "{}", ran.stdout);
        assert!(ran.stderr.contains("warning: the recipe was verified at"));
    }
}

#[test]
#[ignore = "full tier: slow"]
fn alignment_and_other_k_are_tried_without_risk() {
    let project = Project::with_c(
        "float up(const float *x, long n) { float s = 0; for (long i = 0; i < n; i++) s += x[i]; return s; }
         float peels(const float *x, long n) { long h = (uintptr_t)x % 16 && n > 3 ? 3 : 0; return up(x, h) + up(x + h, n - h); }
         float picky(const float *x, long n) { if ((uintptr_t)x % 16 || n != 64) abort(); return up(x, n); }
         float bounded(const float *x, long n) { if (n > 16384) abort(); return up(x, n); }
         float splits(const float *x, long n) { return n > 40000 ? up(x, n / 2) + up(x + n / 2, n - n / 2) : up(x, n); }",
    );
    let reveal = |rest: &str, status| project.result(&format!("reveal --abi sum --shape 64 t.c:{rest}"), status);
    assert!(reveal("peels", 1)["mismatch"].to_string().contains("depends on the alignment"));
    assert!(reveal("picky", 1)["mismatch"].to_string().contains("not aligned"));
    let reaches = [
        ("peels --aligned", "from 1 to 131073"),
        ("picky --aligned", "K = 64 alone"),
        ("bounded", "from 1 to 9983; the kernel crashed"),
        ("splits -o r.toml", "from 1 to 40000; it fails at K = 40001"),
    ];
    for (rest, reach) in reaches {
        let found = reveal(rest, 0)["reach"].to_string();
        assert!(found.contains(reach), "{rest}: {found}");
    }
    project.result("replay r.toml --against t.c:splits --abi sum --shape 40000", 0);
    project.refuses("replay r.toml --against t.c:splits --abi sum --shape 40001", &["no order for K = 40001"]);
    assert!(project.run("compile r.toml").stdout.contains("from 1 to 40000"));
    project.result("reveal t.c:up --abi sum --shape 64 --one-shape -o up.toml", 0);
    assert!(
        project.result("replay up.toml --against t.c:peels --abi sum", 1)["mismatch"].to_string().contains("unaligned")
    );
}

#[test]
fn a_rule_ends_where_openblas_turns_to_threads() {
    let project = Project::new();
    let run = |line: &str| Ran::from(project.command(line).env("OPENBLAS_NUM_THREADS", "2").output().unwrap());
    let revealed = run("reveal libopenblas.so.0:cblas_ddot --shape 1001 -o r.toml").stdout;
    // Whether it uses threads depends on the CPU, but what is claimed must hold either way.
    let past = run("replay r.toml --against libopenblas.so.0:cblas_ddot --shape 10001");
    let claim = if past.status == 0 { "from 1 to 131073" } else { "from 1 to 10000; it fails at K = 10001" };
    assert!(revealed.contains(claim) && past.status != 1, "{revealed}{}", past.stdout);
}

#[test]
fn alpha_and_beta_are_revealed_and_replayed() {
    let project = Project::with_c(
        "static float up(const float *x, const float *y, long n) { float s = 0; for (long i = 0; i < n; i++) s += x[i] * y[i]; return s; }
         void plain(const float *x, const float *y, float *c, long n, float p, float q) { *c = p * up(x, y, n) + (q ? q * *c : 0); }
         void fused(const float *x, const float *y, float *c, long n, float p, float q) { *c = fmaf(p, up(x, y, n), q ? q * *c : 0); }",
    )
    .file("a.txt", "1 2")
    .file("c.txt", "10")
    .file("d.txt", "-5")
    .file("infinite.txt", "inf 2")
    .file("b.txt", "1 6");
    let calling = |name: &str| {
        format!("t.c:{name} --abi dot --call '{name}(a, b, c, k, alpha, beta)' --cflags -ffp-contract=off")
    };
    let found = project.result(&format!("reveal {} --shape 20 -o r.toml", calling("fused")), 0);
    assert_eq!(found["explanation"][1], "alpha times the sum is added to beta C, with alpha's product fused");
    let other = project.result(&format!("replay r.toml --against {}", calling("plain")), 1);
    assert!(other["mismatch"].to_string().contains("with alpha = "));
    project.result("replay r.toml a.txt a.txt c.txt --alpha 3 --beta -2 -o d.npy", 0);
    project.result("diff d.npy d.txt --exact", 0);
    project.result("replay r.toml infinite.txt a.txt c.txt --alpha 0 --beta -0.5 -o d.npy", 0);
    project.result("diff d.npy d.txt --exact", 0);
    // With alpha left in f64, this would round to 1.3.
    let project = project.file("e.txt", format!("{:e}", f64::from(0.1f32 * 13.0)));
    project.result("replay r.toml a.txt b.txt --alpha 0.1 -o e.npy", 0);
    project.result("diff e.npy e.txt --exact", 0);
    project.refuses("replay h100-f16 a.txt a.txt --alpha 3 -o d.npy", &["does not say how"]);
}
