//! Replay, compiled C and the exact product, each beside OpenBLAS's `sgemm` on one thread.

use lastbit_float::simd::Level;
use lastbit_float::{Format, Random};
use lastbit_kernel::{Execution, Factors, exact_product};
use lastbit_targets::{KernelFormats, Shape};
use std::process::Command;
use std::time::Instant;

const STOCK: &str = "libopenblas.so.0:cblas_sgemm";

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let mut sgemm = 0.0;
    let narrow = [("OPENBLAS_CORETYPE", "Haswell"), ("LASTBIT_SIMD", "avx2")];
    let has_avx512 = Level::available().len() > 2;
    for (label, settings, arch) in
        [("AVX2", &narrow[..], "haswell"), ("this CPU", &[], "native")].into_iter().skip(usize::from(!has_avx512))
    {
        let run = |line: String| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_lastbit"));
            command.args(line.split(' ')).arg("--json").current_dir(folder.path()).env("OPENBLAS_NUM_THREADS", "1");
            let output = command.env_remove("OPENBLAS_CORETYPE").envs(settings.iter().copied()).output().unwrap();
            assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
            serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["results"].take()
        };
        for shape in ["1x4096x4096", "1024x1024x1024"] {
            let steps =
                run(format!("tradeoff {STOCK} --shape {shape} --step blocks-64 --budget 2s --save match-stock=r.toml"));
            run("compile r.toml -o r.c".into());
            run(format!("replay r.toml --against r.c:lastbit_kernel --cflags -march={arch}"));
            let compiled = run(format!("bench {STOCK} r.c:lastbit_kernel --shape {shape} --cflags -march={arch}"));
            let figure = |value: &serde_json::Value| value.as_f64().unwrap();
            let [replay, blocks, compiled] = [&steps[0], &steps[2], &compiled[0]].map(|step| figure(&step["speedup"]));
            let error = figure(&steps[2]["error_ratio"]);
            println!(
                "{label}, {shape}: replay {replay:.2}, compiled C {compiled:.2}; blocks of 64 {blocks:.2}, with {error:.2} of the error"
            );
            sgemm = figure(&steps[0]["stock_seconds"]);
        }
    }
    let (shape, random) = (Shape { m: 1024, n: 1024, k: 1024 }, &mut Random::new(0, 0));
    for format in [Format::F32, Format::F64] {
        let [a, b] = [(); 2].map(|()| {
            Vec::from_iter((0..1 << 20).map(|_| format.through(2.0 * random.unit() - 1.0, Default::default())))
        });
        let time = |_| {
            let start = Instant::now();
            let formats = KernelFormats { input: format, output: format };
            let one_thread = Execution::new(1, &|| Ok(())).unwrap();
            std::hint::black_box(exact_product(Factors { shape, a: &a, b: &b }, formats, one_thread).unwrap());
            start.elapsed().as_secs_f64()
        };
        println!(
            "the exact product in {format} costs {:.1} times sgemm",
            (0..3).map(time).fold(f64::MAX, f64::min) / sgemm
        );
    }
}
