//! A screened sweep must find exactly what MPFR alone finds: every count, maximum and witness.

mod crossed;

use lastbit_float::simd::Level;
use lastbit_float::{Args, Format, Mode, Random, Rounding, Type, Ulp};
use lastbit_oracle::Function;
use lastbit_sweep::{Budget, Inputs, Job, Rule, Spec, SweepOutcome, Unwatched, Waivers, run};
use lastbit_targets::{Closure, Needs, Signature, Subject};
use std::collections::HashMap;
use std::f32::consts::{FRAC_PI_2, PI};
use std::sync::Mutex;

/// How a planted target departs from the correctly rounded result.
#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    /// A step or two, now and then.
    Slight,
    /// The same, and rarely any wrong thing at all.
    Wild,
    /// Always one step toward zero.
    Short,
    /// Subnormal results become +0.
    Flushing,
    Constant,
}

const FAULTS: [Fault; 6] = [Fault::Wild, Fault::None, Fault::Slight, Fault::Short, Fault::Flushing, Fault::Constant];

fn spoil(fault: Fault, want: u64, format: Format, random: &mut Random) -> u64 {
    let code = format.code(want);
    let step = |steps: i64| format.bits(code.wrapping_add_signed(steps) & format.last_code());
    let value = |value: f64| format.encode(value, Mode::default()).unwrap_or(0);
    match (fault, random.below(2000)) {
        (Fault::Wild, choice @ 0..8) => {
            let inf = f64::INFINITY;
            [
                value(f64::NAN),
                value(inf),
                value(-inf),
                value(0.0),
                value(-0.0),
                value(-format.value(want)),
                step(70),
                step(random.bits() as i64),
            ][choice as usize]
        }
        _ if !format.value(want).is_normal() && !matches!(fault, Fault::Constant) => want,
        (Fault::Slight | Fault::Wild, choice @ 10..200) => step([-1, 1, -1, 1, -2][choice as usize % 5]),
        (Fault::Short, _) => step(-1),
        (Fault::Flushing, _) if format.is_subnormal(want) => 0,
        (Fault::Constant, _) => value(1.0),
        _ => want,
    }
}

const CLAUSES: &[&str] = &[
    "1 steps",
    "1 + floor(abs(x)) steps",
    "0.6 + abs(x)/4 ulp",
    "faithful",
    "under 2^-21 absolute where 0.5 <= x <= 2; 1",
    "2^-11 absolute where abs(x) <= pi; undefined",
    "2^-23 relative",
    "2^-10 relative where x < 1; unbounded",
    "1 or 2^-100 absolute where abs(x) < 4; 0.6 or infinity",
    "cr where x == 1; 1 magnitude",
    "3000",
];

fn random_rule(function: &Function, format: Format, rounding: Rounding, random: &mut Random) -> Rule {
    let mut pick = |choices: &[&'static str]| choices.get(random.below(choices.len() as u64 + 2) as usize).copied();
    let (limit, abs_limit) = (pick(&["cr", "0.5", "1", "1", "0.7", "2.5"]), pick(&["1e-7"]));
    let (clauses, spec) = (pick(CLAUSES), pick(&["opencl-relaxed", "cuda", "vulkan", "sleef"]));
    let allow =
        Waivers { ftz: random.below(3) == 0, zero_sign: random.below(3) == 0, non_finite: random.below(5) == 0 };
    let mode = Mode { rounding, saturate: random.below(8) == 0 };
    let rule = |limit: Option<&str>, abs_limit: Option<&str>| Rule {
        allow,
        ..Rule::new(mode, limit.map(|text| text.parse().unwrap()), abs_limit.map(|text| text.parse().unwrap()))
    };
    let case = lastbit_sweep::Case { function, format, symbol: None, flags: "", is_unsafe: true, claims: None };
    match (random.below(5), spec) {
        (0, Some(spec)) => Spec::open(spec).unwrap().rule(&case, &rule(None, None)).unwrap(),
        (1 | 2, _) => Rule {
            ulp: [Ulp::Muller, Ulp::Muller, Ulp::Classic, Ulp::ClassicCapped][random.below(4) as usize],
            flushes_loosely: random.below(2) == 0,
            exact_specials: random.below(2) == 0,
            ..rule(clauses, None)
        },
        _ => rule(limit, abs_limit),
    }
}

struct Case {
    text: &'static str,
    format: Format,
    from: Option<Format>,
    ranges: Vec<String>,
}

/// Runs both sweeps on one planted target, and gives the screened one's outcome.
fn compare(case: &Case, seed: u64) -> SweepOutcome {
    compare_within(case, seed, None)
}

/// The same. With a `count` of inputs, both sweeps are searches.
fn compare_within(case: &Case, seed: u64, count: Option<u64>) -> SweepOutcome {
    let mut random = Random::new(seed, 1);
    let rounding = if seed % 4 == 3 { Rounding::ALL[1 + random.below(3) as usize].1 } else { Rounding::Nearest };
    let (fault, format) = (FAULTS[random.below(6) as usize], case.format);
    let function = Function::new(case.text, format, rounding).unwrap();
    let rule = random_rule(&function, format, rounding, &mut random);
    let signature = Signature::of(&function, format, case.from);
    let result = |args: Args| {
        let want = rounded(&function, &values(&signature, args), format, rule.mode);
        spoil(fault, want, format, &mut Random::new(args[0] ^ args[1] << 32, seed))
    };
    let planted = Planted { function: &function, rule: &rule, fault: format!("{fault:?}"), result: &result };
    compare_planted(case, &planted, seed, count)
}

fn values(signature: &Signature, args: Args) -> Vec<f64> {
    signature.args.iter().zip(args).map(|(kind, bits): (&Type, u64)| kind.value(bits)).collect()
}

/// The correctly rounded result.
fn rounded(function: &Function, values: &[f64], format: Format, mode: Mode) -> u64 {
    let exact = function.enclose(values, format.precision() as u32 + 39);
    let want = exact.and_then(|exact| match exact.reals()[0] {
        Some(real) => Some(format.round(real, mode)),
        None => format.encode(exact.low.value.to_f64(), mode),
    });
    want.unwrap_or(0)
}

/// A faulty target, and the rule to judge it by.
struct Planted<'a> {
    function: &'a Function,
    rule: &'a Rule,
    fault: String,
    result: &'a (dyn Fn(Args) -> u64 + Sync),
}

/// Sweeps a target with MPFR alone and with the screen, and asserts that both find exactly the same.
fn compare_planted(case: &Case, planted: &Planted, seed: u64, count: Option<u64>) -> SweepOutcome {
    let &Planted { function, rule, ref fault, result } = planted;
    let format = case.format;
    let signature = Signature::of(function, format, case.from);
    let mut random = Random::new(seed, 3);
    let known = Mutex::new(HashMap::new());
    let target = Closure::new(Needs::default(), |columns, results, len| {
        for slot in 0..len {
            let args = std::array::from_fn(|place| columns.get(place).map_or(0, |column| column.get(slot)));
            results.fill(slot..slot + 1, *known.lock().unwrap().entry(args).or_insert_with(|| result(args)));
        }
    });
    let inputs = Inputs::new(function, &signature, &case.ranges).unwrap();
    let subject = Subject {
        name: String::new(),
        function: function.clone(),
        signature: signature.clone(),
        target: Box::new(target),
        origin: Vec::new(),
    };
    let levels = Level::available();
    let label = format!(
        "{} in {format} from {:?} on {:?}, seed {seed}, {fault}, {:?}",
        case.text,
        case.from.map(Format::name),
        case.ranges,
        (rule.limit.as_ref().map(ToString::to_string), Rule { limit: None, ..rule.clone() })
    );
    let [plain, screened] = [false, true].map(|screen| {
        let (level, threads) =
            (levels[random.below(levels.len() as u64) as usize].1, 1 + usize::from(screen && seed.is_multiple_of(2)));
        let job = Job {
            subject: &subject,
            inputs: &inputs,
            rule,
            budget: count.map(Budget::Inputs),
            quick: count.is_some(),
            share: Default::default(),
            seed,
            threads,
            screen,
            level,
        };
        run(&job, &Unwatched).unwrap_or_else(|error| panic!("{label}: {error}"))
    });
    let (a, b) = (&plain.findings, &screened.findings);
    assert_eq!((a.counts, a.over_limit, a.histogram), (b.counts, b.over_limit, b.histogram), "{label}");
    assert_eq!(a.maxima, b.maxima, "{label}");
    assert_eq!((&a.witnesses, &a.first_over), (&b.witnesses, &b.first_over), "{label}");
    assert!(plain.by_clause == screened.by_clause, "{label}");
    a.regions.iter().zip(&b.regions).for_each(|(a, b)| assert_eq!(a, b, "{label}"));
    assert_eq!(plain.verdict, screened.verdict, "{label}");
    assert!(
        plain.summary.exhaustive == count.is_none() && screened.summary.screened && !plain.summary.screened,
        "{label}"
    );
    screened
}

fn test_seed() -> u64 {
    std::env::var("LASTBIT_TEST_SEED").map_or(0, |seed| seed.parse().unwrap())
}

fn functions(arguments: impl Fn(&str) -> bool) -> impl Iterator<Item = (u64, &'static str)> {
    (1000 * test_seed()..)
        .zip(Function::listings().filter(move |listing| arguments(listing.arguments)).map(|listing| listing.names[0]))
}

fn every_input(format: Format) {
    let (mut inputs, mut mpfr_calls) = (0, 0);
    for (seed, text) in functions(|arguments| arguments == "x") {
        let outcome =
            compare(&Case { text, format, from: None, ranges: Vec::new() }, seed + u64::from(format.exponent_bits()));
        (inputs, mpfr_calls) = (inputs + outcome.findings.inputs(), mpfr_calls + outcome.summary.mpfr_calls);
    }
    assert!(mpfr_calls < inputs / 5, "the screen left {mpfr_calls} of {inputs} inputs to MPFR");
}

#[test]
#[ignore = "full tier: slow"]
fn agree_on_every_f16() {
    every_input(Format::F16);
}

#[test]
#[ignore = "full tier: slow"]
fn agree_on_every_bf16() {
    every_input(Format::BF16);
}

/// Zeros, subnormals, poles, plateaus, and where results overflow or underflow.
#[rustfmt::skip]
const LANDMARKS: &[f32] = &[
    0.0, 2.9387e-39, f32::MIN_POSITIVE, 2.35099e-38, 1e-20, 5.9604645e-8, 0.5, 1.0, FRAC_PI_2, 2.0, 2.4048256, 2.4570247, PI, 4.0,
    9.010913, 10.054, 14.2, 17.32868, 32.0, 35.040096, 38.531839, 41.5, 44.85, 87.33655, 88.72284, 89.415985, 103.97208, 128.0, 149.0, 700.0,
    2048.0, 4194304.0, 8388608.0, 4.0850e36, f32::MAX,
];

fn window(centre: f32, reach: u32) -> String {
    let magnitude = centre.abs().to_bits();
    let (inner, outer) = (magnitude.saturating_sub(reach), (magnitude + reach).min(f32::INFINITY.to_bits()));
    if centre.is_sign_negative() {
        format!("{:#x}..{:#x}", outer | 1 << 31, inner | 1 << 31)
    } else {
        format!("{inner:#x}..{outer:#x}")
    }
}

fn f32_ranges(seed: u64, text: &'static str) {
    let mut random = Random::new(seed, 2);
    let seeded: Vec<f32> = (0..6).map(|_| f32::from_bits(random.below(0x7f80_0000) as u32)).collect();
    let ranges: Vec<String> = LANDMARKS
        .iter()
        .chain(&seeded)
        .flat_map(|&centre| [centre, -centre])
        .map(|centre| window(centre, 100))
        .collect();
    // Swept alone, a range has smaller maxima, which need sharper bounds from the screen.
    for (index, range) in ranges.iter().enumerate() {
        compare(
            &Case { text, format: Format::F32, from: None, ranges: vec![range.clone()] },
            seed * 100 + index as u64,
        );
    }
    compare(&Case { text, format: Format::F32, from: None, ranges }, seed);
}

#[test]
#[ignore = "full tier: slow"]
fn agree_on_f32_ranges() {
    functions(|arguments| arguments == "x").for_each(|(seed, text)| f32_ranges(seed, text));
}

#[test]
fn agree_on_f32_ranges_of_formulas() {
    let formulas =
        ["x/(1+exp(-x))", "0.5*x*(1+erf(x/sqrt(2)))", "log(1+exp(x))", "(exp(x)-1)/x", "x+1", "x*x", "1/sqrt(x)"];
    functions(|_| true).zip(formulas).for_each(|((seed, _), text)| f32_ranges(seed, text));
}

#[test]
#[ignore = "full tier: slow"]
fn agree_on_several_arguments() {
    for (seed, text) in functions(|arguments| arguments.len() > 1) {
        let letters = Function::new(text, Format::F16, Rounding::Nearest).unwrap().arguments();
        let small = [Format::E5M2, Format::E4M3, Format::E4M3FNUZ, Format::E3M4][seed as usize % 4];
        let (format, ranges): (Format, &[&str]) = match letters {
            "xy" => (small, &[]),
            "xyz" => (Format::E3M2, &[]),
            _ => (small, &["n=-9..9"]),
        };
        compare(&Case { text, format, from: None, ranges: ranges.iter().map(|&range| range.into()).collect() }, seed);
        for (format, few) in [(Format::F16, "2.99..3"), (Format::BF16, "-0.5..-0.49")] {
            let mut ranges = vec!["x=-inf..-500".into(), "x=-1e-4..1e-4".into(), "x=0.5..4".into()];
            ranges.extend(
                letters
                    .chars()
                    .filter(|&letter| letter != 'x')
                    .map(|letter| if letter == 'n' { "n=2..3".into() } else { format!("{letter}={few}") }),
            );
            ranges.remove(if format == Format::BF16 { 1 } else { 0 });
            compare(&Case { text, format, from: None, ranges }, seed + 1);
        }
    }
}

#[test]
#[ignore = "full tier: slow"]
fn agree_on_casts_into_every_format() {
    for ((seed, _), &format) in
        functions(|_| true).zip(Format::ALL.iter().filter(|format| format.fits_f32() && format.is_signed()))
    {
        for (round, from) in [Format::F16, Format::BF16, Format::F16, Format::E4M3].into_iter().enumerate() {
            compare(&Case { text: "convert", format, from: Some(from), ranges: Vec::new() }, 4 * seed + round as u64);
        }
    }
}

#[test]
#[ignore = "full tier: slow"]
fn agree_in_a_search() {
    let (mut inputs, mut mpfr_calls) = (0, 0);
    for (seed, text) in functions(|arguments| arguments != "nx").chain([(1, "x/(1+exp(-x))"), (2, "x-sin(x)")]) {
        let format = if seed % 3 == 0 { Format::F32 } else { Format::F64 };
        let ranges = vec![["-8..8", "0.001..1e4", "-750..-2"][seed as usize / 3 % 3].into()];
        let outcome = compare_within(&Case { text, format, from: None, ranges }, seed, Some(30_000));
        (inputs, mpfr_calls) = (inputs + outcome.findings.inputs(), mpfr_calls + outcome.summary.mpfr_calls);
    }
    // Up to half of so small a budget goes to landmarks, which MPFR judges.
    assert!(mpfr_calls < inputs * 3 / 4, "the screen left {mpfr_calls} of {inputs} inputs to MPFR");
}
