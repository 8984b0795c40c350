//! Requests on kernels from Rust: their advice is in the caller's spelling, and their tensors stay in memory.

use lastbit::request::{AuditRequest, BenchRequest, ReplayRequest, Request, Source, TradeoffRequest, from_options};
use lastbit::{Context, FaultKind, Product, Report, Spelling, run, run_keeping_errors};
use lastbit_array::Array;
use lastbit_float::Format;
use tempfile::TempDir;

const KERNELS: &str = "
#define KERNEL(name, store) void name(const float *a, const float *b, float *c, long m, long n, long k) { \\
    for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) { \\
        float s = 0; \\
        for (long t = 0; t < k; t++) s += a[i * k + t] * b[t * n + j]; \\
        c[i * n + j] store s; } }
KERNEL(plain, =)
KERNEL(adds_to_output, +=)
";
const CHAIN: &str = "version = 1\ninputs = 'f32'\norder.a.steps = [{ lanes = 1 }]";

/// A folder with the kernels, and the targets `plain` and `adds_to_output`.
fn kernels() -> (TempDir, [String; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.c");
    std::fs::write(&file, KERNELS).unwrap();
    (folder, ["plain", "adds_to_output"].map(|name| format!("{}:{name}", file.display())))
}

fn isolated() -> Context<'static> {
    Context::isolated_in([env!("CARGO_BIN_EXE_lastbit")])
}

fn request<T>(options: &[(&'static str, &str)]) -> T
where
    T: Default + serde::Serialize + serde::de::DeserializeOwned,
{
    from_options(options.iter().map(|&(name, value)| (name, value.into()))).unwrap()
}

fn in_memory<T>(name: &str, value: T) -> Source<T> {
    Source::Memory { name: name.into(), value }
}

#[test]
fn advice_is_in_the_callers_spelling_wherever_it_is_quoted() {
    let (_folder, [plain, faulty]) = kernels();
    let shape = ("shape", "2x3x4");
    let replay = ReplayRequest { recipe: in_memory("chain", CHAIN.into()), ..request(&[("against", &faulty), shape]) };
    let requests: [Request; 5] = [
        request::<AuditRequest>(&[("target", &faulty), shape]).into(),
        request::<BenchRequest>(&[("a", &plain), ("b", &faulty), ("runs", "4"), shape]).into(),
        request::<TradeoffRequest>(&[("target", &faulty), shape]).into(),
        request::<TradeoffRequest>(&[
            ("target", &plain),
            ("candidate", &faulty),
            ("step", "fused"),
            ("budget", "1ms"),
            shape,
        ])
        .into(),
        replay.into(),
    ];
    for request in requests {
        let json = run_keeping_errors(&request, &isolated().spelling(Spelling::Python)).document.to_string();
        assert!(json.contains("add zeroed_output="), "{json}");
    }
}

#[test]
fn a_closures_audit_is_in_rusts_spelling() {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let audit = |adds: bool| {
        let kernel = |a: &[f32], b: &[f32], c: &mut [f32], _| c[0] = dot(a, b) + if adds { c[0] } else { 0.0 };
        lastbit::Kernel::new(kernel).audit([1, 1, 4]).unwrap()
    };
    let faulty = audit(true);
    assert_eq!(faulty.faults[0].kind, FaultKind::ReadsOutput);
    assert!(faulty.to_string().contains("add `zeroed_output`"), "{faulty}");
    let right = audit(false);
    assert!(right.to_string().contains("`.atol(") && right.text(Spelling::Command).contains("--atol "), "{right}");
}

#[test]
fn tensors_and_recipes_are_taken_from_memory() {
    let a = Array::from_values(Format::F32, &[2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
    let tensors = vec![in_memory("a", a.clone()), in_memory("b", a.transposed())];
    let replay =
        ReplayRequest { recipe: in_memory("chain", CHAIN.into()), tensors: tensors.clone(), ..Default::default() };
    let Some(Product::Array(c)) = run(&replay.into(), &isolated()).unwrap().product else { panic!("no array") };
    assert_eq!((c.shape(), c.values()), (&[2, 2][..], vec![14.0, 32.0, 32.0, 77.0]));

    // These go to a worker.
    let (_folder, [plain, _]) = kernels();
    let mut tradeoff: TradeoffRequest = request(&[("target", &plain), ("step", "fused"), ("budget", "1ms")]);
    tradeoff.timing.tensors = tensors;
    tradeoff.candidates = vec![in_memory("chain", CHAIN.into())];
    let tradeoff = Request::from(tradeoff);
    assert_eq!(tradeoff.command_line(), None);
    let outcome = run(&tradeoff, &isolated()).unwrap();
    let Some(Report::Step(last)) = outcome.document.results.last() else { panic!("{outcome}") };
    assert_eq!((&*last.step, &*last.shape, &*last.conditions.data), ("chain", "2x2x3", "given"));
}
