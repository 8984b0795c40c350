//! Comparing slices: the verdicts, and each cause on data that has it and on noise that does not.

use lastbit::{Agreement, Diff, DiffReport, assert_close};
use lastbit_float::{Format, Random, Rounding};

const ROWS: usize = 48;
const COLUMNS: usize = 80;

fn data(seed: u64, len: usize) -> Vec<f32> {
    let mut random = Random::new(seed, 0);
    (0..len).map(|_| (0..4).map(|_| random.unit() - 0.5).sum::<f64>() as f32).collect()
}

fn kinds(report: &DiffReport) -> Vec<&str> {
    report.causes.iter().map(|cause| cause.kind.as_str()).collect()
}

fn after(change: impl Fn(usize, usize, f32) -> f32) -> DiffReport {
    let expected = data(1, ROWS * COLUMNS);
    let actual: Vec<f32> =
        expected.iter().enumerate().map(|(flat, &value)| change(flat / COLUMNS, flat % COLUMNS, value)).collect();
    Diff::new().shape([ROWS, COLUMNS]).run(&actual, &expected).unwrap()
}

#[track_caller]
fn names(report: DiffReport, kind: &str, words: &str) {
    assert!(
        kinds(&report) == [kind] && report.to_string().contains(words),
        "expected {kind} and `{words}` in\n{report}"
    );
}

fn through(format: Format, rounding: Rounding, value: f32) -> f32 {
    format.value(format.encode(value.into(), rounding.into()).unwrap()) as f32
}

#[test]
fn reordered_sums_are_noise_and_the_truth_says_which_is_nearer() {
    for terms in [16, 1024, 16384] {
        let rows: Vec<Vec<f32>> = (0..300).map(|seed| data(seed, terms)).collect();
        let plain: Vec<f32> = rows.iter().map(|row| row.iter().sum()).collect();
        let blocked: Vec<f32> =
            rows.iter().map(|row| row.chunks(terms.isqrt()).map(|block| block.iter().sum::<f32>()).sum()).collect();
        let truth: Vec<f64> = rows.iter().map(|row| row.iter().map(|&term| f64::from(term)).sum()).collect();
        let report = Diff::new().run_with_truth(&blocked, &plain, &truth).unwrap();
        assert!(report.truth.as_ref().unwrap().nearer == "actual", "{report}");
        names(report, "reordering", "reordering");
    }
}

#[test]
fn a_narrower_format_and_truncation() {
    names(
        after(|_, _, value| through(Format::BF16, Rounding::Nearest, value)),
        "rounded",
        "actual was rounded through bf16",
    );
    names(after(|_, _, value| through(Format::BF16, Rounding::Nearest, value * 1.000001)), "rounded", "through bf16");
    names(after(|_, _, value| through(Format::F16, Rounding::Nearest, value)), "rounded", "through f16");
    names(
        after(|_, _, value| through(Format::BF16, Rounding::Zero, value)),
        "truncation",
        "actual was truncated to bf16",
    );
    let large: Vec<f32> = data(2, 2000).iter().map(|value| value * 1e6).collect();
    let narrowed: Vec<f32> = large.iter().map(|&value| through(Format::TF32, Rounding::Nearest, value)).collect();
    names(Diff::new().run(&large, &narrowed).unwrap(), "rounded", "expected was rounded through tf32");
    let [chopped, rounded] =
        [0, 0x8000].map(|half| large.iter().map(|value| ((value.to_bits() + half) >> 16) as u16).collect::<Vec<_>>());
    names(Diff::new().format("bf16").run(&chopped, &rounded).unwrap(), "truncation", "actual was truncated");
}

#[test]
fn a_large_relative_error_is_put_down_to_zero_only_if_it_comes_from_there() {
    assert!(after(|row, _, value| value + [1e-6, -1e-6][row % 2]).near_zero.unwrap().max_rel_elsewhere < 1e-4);
    assert!(after(|_, _, value| value * 1.01).near_zero.is_none());
}

#[test]
fn flushed_subnormals() {
    let expected: Vec<f32> = data(3, 500).iter().map(|value| (value * 100.0 - 50.0).exp().min(1.0)).collect();
    let actual: Vec<f32> = expected.iter().map(|&value| if value.is_subnormal() { 0.0 } else { value }).collect();
    names(Diff::new().run(&actual, &expected).unwrap(), "flushed-subnormals", "actual flushes");
}

#[test]
fn a_transpose_a_factor_an_offset_or_nothing_at_all() {
    let expected = data(1, ROWS * COLUMNS);
    names(
        after(|row, column, _| {
            expected[(row * COLUMNS + column) % ROWS * COLUMNS + (row * COLUMNS + column) / ROWS] * 1.0000001
        }),
        "transpose",
        "swapped",
    );
    let square: Vec<f32> = (0..2 * 81).map(|flat| expected[flat / 81 * 81 + flat % 9 * 9 + flat % 81 / 9]).collect();
    names(Diff::new().shape([2, 9, 9]).run(&square, &expected[..162]).unwrap(), "transpose", "last two");
    names(after(|_, _, value| value * 0.125), "factor", "0.125 times");
    names(after(|_, _, value| -value), "factor", "-1.0 times");
    names(after(|_, _, value| value * 1.0001), "factor", "1.0001");
    names(after(|_, _, value| value - 0.01), "offset", "expected -0.01");
    names(after(|_, _, _| 0.0), "all-zeros", "actual is all zeros");
}

#[test]
fn errors_that_keep_to_one_place() {
    let wrong_if = |is_wrong: fn(usize, usize) -> bool| {
        after(move |row, column, value| if is_wrong(row, column) { value + 1.0 } else { value * 1.0000001 })
    };
    names(wrong_if(|_, column| column >= 77), "edge", "column 77 to 79");
    names(
        after(|row, column, value| if column >= 78 { 0.0 } else { value + [2e-5, 0.0, -2e-5][row % 3] }),
        "edge",
        "large mismatches are within column 78",
    );
    names(wrong_if(|row, _| row == 0), "edge", "row 0");
    names(wrong_if(|row, column| row >= 46 || column >= 78), "edge", "the last 2 rows or columns");
    names(
        wrong_if(|row, column| (16..32).contains(&row) && (32..48).contains(&column)),
        "tile",
        "row 16 to 31 and column 32 to 47",
    );
    names(wrong_if(|_, column| column % 8 == 7), "stride", "column is 7 modulo 8");
    names(wrong_if(|_, column| column % 8 >= 6), "stride", "6 or 7 modulo 8");
    names(wrong_if(|row, column| (row * COLUMNS + column) % 7 == 3), "stride", "3 modulo 7");
}

#[test]
fn plain_noise_has_no_cause_but_reordering_and_that_only_in_the_last_bits() {
    for seed in 0..600 {
        let shape = [[3, 3], [1, 40], [20, 20], [ROWS, COLUMNS]][seed as usize % 4];
        let (size, share) =
            ([1e-7, 1e-4, 1e-3, 1e-2, 1.0][seed as usize / 4 % 5], [1.0, 0.3, 0.02][seed as usize / 20 % 3]);
        let (expected, noise, mut random) =
            (data(seed, shape[0] * shape[1]), data(seed + 1000, shape[0] * shape[1]), Random::new(seed, 1));
        let actual: Vec<f32> = expected
            .iter()
            .zip(noise)
            .map(|(value, noise)| if random.unit() < share { value + size * noise } else { *value })
            .collect();
        let report = Diff::new().shape(shape).run(&actual, &expected).unwrap();
        assert!(
            report.causes.is_empty() || (kinds(&report) == ["reordering"] && report.max_abs < 2e-5),
            "seed {seed}\n{report}"
        );
    }
}

#[test]
fn scattered_mismatches_that_miss_half_of_the_residues_are_no_stride() {
    let expected = data(1, 4096);
    for seed in 0..200 {
        let (mut actual, mut random) = (expected.clone(), Random::new(seed, 1));
        (0..20 + seed % 25).for_each(|_| actual[random.below(4096) as usize] += 1e-3);
        let report = Diff::new().shape([64, 64]).run(&actual, &expected).unwrap();
        assert!(report.causes.is_empty(), "seed {seed}\n{report}");
    }
}

#[test]
fn a_cause_is_not_named_for_its_look_alike() {
    let (expected, noise) = (data(1, 8000), data(2, 8000));
    let causes = |actual: &dyn Fn(usize, f32) -> f32, expected: &[f32]| {
        let actual: Vec<f32> = expected.iter().enumerate().map(|(at, &value)| actual(at, value)).collect();
        kinds(&Diff::new().shape([100, 80]).run(&actual, expected).unwrap()).join(" ")
    };
    let bf16 = |factor: f32| {
        let rounded = |value: &f32| (through(Format::BF16, Rounding::Nearest, value * factor).to_bits() >> 16) as u16;
        expected.iter().map(rounded).collect::<Vec<u16>>()
    };
    for factor in [0.9991, 0.998, 0.9972] {
        let report = Diff::new().format("bf16").run(&bf16(factor), &bf16(1.0)).unwrap();
        assert!(report.max_steps == 1 && report.causes.is_empty(), "a factor is no truncation\n{report}");
    }
    assert_eq!(causes(&|at, _| 1e-3 * noise[at], &expected), "", "faint noise is no factor");
    assert_eq!(causes(&|_, _| 100.0, &expected), "", "a constant is no offset");
    assert_eq!(causes(&|_, value| value + 1e-6 * (9.0 * value.abs()).sin(), &expected), "", "a formula is no noise");
    let wide: Vec<f32> =
        expected.iter().enumerate().map(|(at, value)| value * [1e-39, 1e-39, 1e-30, 1.0][at % 4]).collect();
    assert!(!causes(&|_, value| if value.abs() < 1e-20 { 0.0 } else { value }, &wide).contains("flushed"));
    let padded: Vec<f32> =
        expected.iter().enumerate().map(|(at, &value)| if at % 80 < 8 { value } else { 0.0 }).collect();
    assert_eq!(causes(&|at, value| value * (2.0 + noise[at]), &padded), "", "padding is no edge");
}

#[test]
fn the_default_atol_shrinks_with_small_data_and_a_given_one_does_not() {
    let gradients: Vec<f32> = data(1, 1000).iter().map(|value| value * 1e-6).collect();
    let reordered: Vec<f32> = gradients.iter().map(|value| value + 1e-12).collect();
    assert_close!(reordered, gradients);
    assert_close!([0.0f32; 1000], gradients, atol = 1e-5);
    assert!(std::panic::catch_unwind(|| assert_close!([0.0f32; 1000], gradients)).is_err());
    assert!(std::panic::catch_unwind(|| assert_close!(gradients, [0.0f32; 1000])).is_err());
    // In f16, a subnormal step passes beside larger values, but not as all the data.
    let agrees =
        |actual: [u16; 2], expected: [u16; 2]| Diff::new().format("f16").run(&actual, &expected).unwrap().agrees();
    assert!(agrees([0x1000, 4], [0x1000, 5]) && !agrees([0x1000, 3], [0x1000, 5]) && !agrees([0, 0], [1, 1]));
}

#[test]
fn nan_infinity_zeros_and_integers() {
    let verdict = |diff: Diff, actual: f32, expected: f32| diff.run(&[actual], &[expected]).unwrap().verdict;
    let (loose, nan, inf) = (|| Diff::new().atol(1e300).rtol(1e300), f32::NAN, f32::INFINITY);
    assert_eq!(verdict(Diff::new().exact(true), nan, -nan), Agreement::Identical);
    for (actual, expected) in [(nan, 1.0), (1.0, nan), (inf, -inf), (f32::MAX, inf), (inf, f32::MAX), (inf, nan)] {
        assert_eq!(
            [loose(), Diff::new().steps(u64::MAX)].map(|diff| verdict(diff, actual, expected)),
            [Agreement::Divergent; 2]
        );
    }
    assert_eq!(verdict(Diff::new().steps(0), 0.0, -0.0), Agreement::Equivalent);
    assert_eq!(verdict(Diff::new().exact(true), 0.0, -0.0), Agreement::Divergent);
    let report = loose().run(&[1i64 << 60], &[(1u64 << 60) + 1]).unwrap();
    assert_eq!((report.verdict, report.max_abs), (Agreement::Divergent, 1.0));
    assert_eq!(Diff::new().run(&[-3i8], &[-3.0f32]).unwrap().verdict, Agreement::Identical);
    // The largest f16 is no neighbour of every larger number.
    assert!(!Diff::new().format("f16").steps(1).run(&[0x7bffu16], &[1e10f32]).unwrap().agrees());
}

#[test]
fn the_smallest_tolerance_passes_and_a_smaller_one_does_not() {
    for seed in 0..200 {
        let expected = data(seed, 50);
        let actual: Vec<f32> =
            expected.iter().zip(data(seed + 500, 50)).map(|(value, noise)| value + 1e-4 * noise).collect();
        let least = Diff::new().run(&actual, &expected).unwrap().smallest_tolerance.unwrap();
        for (shrink, passes) in [(1.0, true), (0.98, false)] {
            let options = [
                Diff::new().atol(least.atol.unwrap() * shrink),
                Diff::new().rtol(least.rtol.unwrap() * shrink),
                Diff::new().atol(least.atol_with_rtol.unwrap() * shrink).rtol(1.3e-6),
                Diff::new().steps(least.steps.unwrap() - u64::from(!passes)),
            ];
            assert_eq!(options.map(|diff| diff.run(&actual, &expected).unwrap().agrees()), [passes; 4], "seed {seed}");
        }
    }
}

#[test]
#[should_panic(expected = "[0, 1]: 2.5 (0x40200000), expected 2 (0x40000000)")]
fn the_macro_fails_with_the_report() {
    assert_close!([1.0f32, 2.0], [1.0f32, 2.000001]);
    assert_close!([1.0f32, 2.5], [1.0f32, 2.0], atol = 0.1, shape = [1, 2]);
}
