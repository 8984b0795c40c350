//! The fast replay against the plain interpreter, and the tiered exact product against a sum with no rounding.

mod common;

use common::{bits, random_recipe, values};
use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_float::{ExactSum, Format, Random};
use lastbit_kernel::{Execution, Factors, HarnessOptions, Recipe, Replay, exact_product, verify_recipe};
use lastbit_targets::{CallingConvention, KernelFormats, KernelSubject, Layout, Shape};

fn is_followed(
    recipe: &Recipe,
    replayed: &Recipe,
    shape: Shape,
    layout: Layout,
    threads: usize,
    level: Level,
) -> Result<()> {
    let kernel = Box::new(Replay::new(replayed, threads, level).unwrap());
    let KernelFormats { input, output } = recipe.formats();
    let mut subject = KernelSubject {
        name: String::new(),
        convention: CallingConvention::Mnk,
        layout,
        input,
        output,
        kernel,
        origin: Vec::new(),
    };
    verify_recipe(recipe, &mut subject, shape, 0, HarnessOptions::default())?
        .mismatch()
        .map_or(Ok(()), |mismatch| Err(lastbit_error::Error::unmatched(mismatch)))
}

#[test]
#[ignore = "full tier: slow"]
fn the_fast_replay_has_the_interpreters_bits() {
    for seed in 0..150 {
        let random = &mut Random::new(seed, 0);
        let [m, n, k] = [[1, 3, 9, 30], [1, 5, 40, 100], [3, 40, 200, 1100]].map(|most: [usize; 4]| {
            let most = most[random.below(4) as usize];
            most - random.below(most as u64 / 2 + 1) as usize % most
        });
        let (shape, layout) =
            (Shape { m, n, k }, Layout { a_transposed: random.below(3) == 0, b_transposed: random.below(3) == 0 });
        let (recipe, levels) = (random_recipe(random, shape), Level::available());
        let (name, level) = levels[seed as usize % levels.len()];
        is_followed(&recipe, &recipe, shape, layout, 1, level)
            .unwrap_or_else(|cause| panic!("seed {seed}, {name}, {layout}, {shape}: {cause}\n{}", recipe.to_toml()));
    }
}

#[test]
fn threads_and_blocks_of_columns_change_no_bit() {
    let recipe = |split: &str| {
        let steps = format!("[{split}, {{ lanes = 16, every = 1, fused = true }}, {{ fold = [8, 4, 2, 1] }}]");
        Recipe::parse(&format!("version = 1\ninputs = 'f32'\n[order.a]\nsteps = {steps}\nseed = 'output'")).unwrap()
    };
    let (parts, blocks, level) = (recipe("{ parts = 3 }"), recipe("{ blocks = 512 }"), Level::chosen().unwrap());
    for [m, n, k] in [[1, 1500, 900], [900, 1, 1500], [37, 1100, 600], [2100, 40, 200], [1, 1, 600_000]] {
        let shape = Shape { m, n, k };
        for recipe in [&parts, &blocks] {
            assert_eq!(is_followed(recipe, recipe, shape, Layout::default(), 3, level), Ok(()), "{shape}");
        }
        assert!(is_followed(&parts, &blocks, shape, Layout::default(), 3, level).is_err());
    }
}

#[test]
fn an_exact_sum_loses_nothing() {
    let sum = |terms: &[(f64, f64)], format: Format| {
        let mut sum = ExactSum::default();
        terms.iter().for_each(|&(a, b)| sum.add_product(a, b));
        sum.rounded(format)
    };
    let (tiny, half) = (f64::from_bits(1), f64::EPSILON / 2.0);
    assert_eq!(sum(&[(f64::MAX, f64::MAX), (3.0, tiny), (-f64::MAX, f64::MAX)], Format::F64), 3.0 * tiny);
    assert_eq!(sum(&[(1.0, 1.0), (half, 1.0)], Format::F64), 1.0);
    assert_eq!(sum(&[(-1.0, 1.0), (half, -1.0), (tiny, -tiny)], Format::F64), -1.0 - f64::EPSILON);
    assert_eq!(sum(&[(f64::MAX, 2.0)], Format::F64), f64::INFINITY);
    assert!(sum(&[(f64::INFINITY, 0.0)], Format::F32).is_nan());
    let random = &mut Random::new(0, 0);
    for _ in 0..20_000 {
        let [a, b] = [(); 2].map(|()| f64::from_bits(random.bits()));
        let c = -a * b * (1.0 + random.unit() * 1e-12);
        assert_eq!(
            bits(&[sum(&[(a, b), (c, 1.0)], Format::F64) + 0.0]),
            bits(&[a.mul_add(b, c) + 0.0]),
            "{a:e} {b:e} {c:e}"
        );
    }
}

#[test]
fn the_exact_product_is_correctly_rounded_whichever_tier_settles_it() {
    for seed in 0..96 {
        let random = &mut Random::new(seed, 0);
        let [input, output] =
            [[Format::F32; 2], [Format::F64; 2], [Format::BF16, Format::F32], [Format::F16; 2]][seed as usize % 4];
        let formats = KernelFormats { input, output };
        let [m, n, k] = [9, 40, 600].map(|most| 1 + random.below(most) as usize);
        let [mut a, mut b] = [m * k, k * n].map(|count| values(random, count, formats.input, seed / 4));
        // A tie, which only the last term breaks, behind a pair that swamps any f64.
        if k >= 5 {
            let (half, huge) = (2f64.powi(-formats.output.precision()), 2f64.powi(formats.input.max_exponent() - 1));
            a[..k].fill(0.0);
            a[..5].copy_from_slice(&[huge, 1.0, half, -huge, formats.input.min_positive()]);
            (0..5).for_each(|term| b[term * n] = 1.0);
        }
        let factors = Factors { shape: Shape { m, n, k }, a: &a, b: &b };
        let exact = exact_product(factors, formats, Execution::new(2, &|| Ok(())).unwrap()).unwrap();
        let due = (0..m * n).map(|flat| {
            let mut sum = ExactSum::default();
            (0..k).for_each(|term| sum.add_product(a[flat / n * k + term], b[term * n + flat % n]));
            sum.rounded(formats.output)
        });
        assert_eq!(bits(&exact.rounded), bits(&due.collect::<Vec<f64>>()), "seed {seed}");
    }
}
