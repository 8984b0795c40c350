//! Generated kernels, built by real compilers, against the interpreter.

mod common;

use common::random_recipe;
use lastbit_error::{Message, Result};
use lastbit_float::Random;
use lastbit_kernel::{HarnessOptions, Language, Recipe, verify_recipe};
use lastbit_targets::device::cuda;
use lastbit_targets::{CallingConvention, KernelTargetOptions, Layout, Shape, open_kernel};

/// Seeded recipes, and then the matrix units.
fn cases(seeds: std::ops::Range<u64>) -> impl Iterator<Item = (Recipe, Shape, Layout)> {
    let random = seeds.map(|seed| {
        let random = &mut Random::new(seed, 2);
        let [m, n, k] = [20, 70, 150].map(|most| 1 + random.below(most) as usize);
        let (shape, layout) =
            (Shape { m, n, k }, Layout { a_transposed: random.below(4) == 0, b_transposed: random.below(4) == 0 });
        (random_recipe(random, shape), shape, layout)
    });
    let unit = |name: &str| (Recipe::preset(name).unwrap(), Shape { m: 3, n: 4, k: 37 }, Layout::default());
    random.chain(["a100-tf32", "h100-f16-f16"].map(unit))
}

/// Where `source` first departs from `recipe`, or why it does not build.
fn departure(
    recipe: &Recipe,
    source: &str,
    (shape, layout): (Shape, Layout),
    extension: &str,
    cflags: &str,
) -> Result<Option<Message>> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(format!("kernel.{extension}"));
    std::fs::write(&file, source).unwrap();
    let request = KernelTargetOptions {
        layout,
        format: Some(recipe.formats().input),
        out_format: Some(recipe.formats().output),
        cflags: cflags.into(),
        ..KernelTargetOptions::default()
    };
    let mut kernel = open_kernel(&format!("{}:lastbit_kernel", file.display()), &request)?;
    Ok(verify_recipe(recipe, &mut kernel, shape, 0, HarnessOptions::default())?.mismatch())
}

/// One test, since the compiler is named by the environment.
#[test]
#[ignore = "full tier: it needs clang"]
fn c_has_the_interpreters_bits_under_every_compiler_and_flag() {
    let flags = [
        "-O0",
        "-O1 -march=native",
        "-O2",
        "-O3 -march=native",
        "-O3 -march=native -ffp-contract=fast",
        "-O2 -march=native -std=c11 -Wall -Werror",
    ];
    let narrow = cfg!(target_arch = "x86_64").then_some("-O2 -march=native -mno-avx512f");
    for (compiler, seeds) in [("gcc", 0..26), ("clang", 26..52)] {
        // SAFETY: Rust's own readers of the environment take its lock, and no C code reads this variable.
        unsafe { std::env::set_var("CC", compiler) };
        for ((recipe, shape, layout), flags) in cases(seeds).zip(flags.into_iter().chain(narrow).cycle()) {
            let source = recipe
                .compile(Language::C, CallingConvention::Mnk, layout, &["*/ no comment ends here \\".into()])
                .unwrap();
            assert_eq!(
                departure(&recipe, &source, (shape, layout), "c", flags),
                Ok(None),
                "{compiler} {flags} {layout}\n{}",
                recipe.to_toml()
            );
        }
        let (recipe, at) = (
            Recipe::parse("version = 1\ninputs = 'f32'\norder.a.steps = [{ lanes = 1 }]").unwrap(),
            (Shape { m: 9, n: 50, k: 20 }, Layout::default()),
        );
        let source = recipe.compile(Language::C, CallingConvention::Mnk, at.1, &[]).unwrap();
        assert!(
            departure(&recipe, &source, at, "c", "-ffast-math")
                .unwrap_err()
                .to_string()
                .contains("Fast-math would change")
        );
        // The check can fail: told to fuse, the kernel departs.
        assert!(
            departure(&recipe, &source.replace("TERMS(unfused_f32, 0)", "TERMS(unfused_f32, 1)"), at, "c", "")
                .unwrap()
                .is_some()
        );
        assert_eq!(departure(&recipe, &source, at, "c", "-O3 -march=native -ffp-contract=fast"), Ok(None));
    }
}

#[test]
#[ignore = "full tier: it needs OpenCL"]
fn opencl_has_the_interpreters_bits() {
    for (index, (recipe, shape, layout)) in cases(100..118).enumerate() {
        let (source, at) =
            (recipe.compile(Language::OpenCl, CallingConvention::Mnk, layout, &[]).unwrap(), (shape, layout));
        assert_eq!(
            departure(&recipe, &source, at, "cl", ["", "-cl-mad-enable"][index % 2]),
            Ok(None),
            "{}",
            recipe.to_toml()
        );
        assert!(
            index > 0
                || departure(&recipe, &source, at, "cl", "-cl-fast-relaxed-math")
                    .unwrap_err()
                    .to_string()
                    .contains("Relaxed math")
        );
    }
}

#[test]
#[ignore = "full tier: it needs NVRTC"]
fn cuda_compiles_but_not_under_fast_math() {
    for (index, (recipe, _, layout)) in cases(200..224).enumerate() {
        let source = recipe.compile(Language::Cuda, CallingConvention::Mnk, layout, &[]).unwrap();
        cuda::compile(&source, &[], 80).unwrap_or_else(|log| panic!("{log}\n{}", recipe.to_toml()));
        assert!(
            index > 0
                || cuda::compile(&source, &["--use_fast_math".into()], 80)
                    .is_err_and(|log| log.to_string().contains("Fast-math"))
        );
    }
}
