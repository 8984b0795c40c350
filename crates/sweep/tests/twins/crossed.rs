//! The same comparison, with the rule, rounding, saturation, excuses, format and fault all drawn at random together.
//!
//! A screen goes wrong where two options meet at the edge of a format, so each draw is a few short runs of inputs whose
//! results cross such an edge. That keeps a draw cheap enough to make thousands.

use super::{Case, Planted, compare_planted, rounded, test_seed, values};
use lastbit_float::{Args, Format, Mode, Random, Rounding, Ulp, pow2};
use lastbit_oracle::Function;
use lastbit_schema::{ResultKind, Verdict};
use lastbit_sweep::{Rule, Spec, SweepOutcome, Waivers};
use lastbit_targets::Signature;

const DRAWS: u64 = 4000;
const SEARCHES: u64 = 150;

fn choose<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len() as u64) as usize]
}

fn one_in(random: &mut Random, odds: u64) -> bool {
    random.below(odds) == 0
}

/// Gives the x at which a function has about this result, for any second argument near 1.
type Inverse = fn(f64) -> f64;

const FUNCTIONS: &[(&str, Inverse)] = &[
    ("x*x", f64::sqrt),
    ("x+1", |result| result - 1.0),
    ("exp", f64::ln),
    ("exp2", f64::log2),
    ("expm1", f64::ln_1p),
    ("sinh", f64::asinh),
    ("log", f64::exp),
    ("recip", f64::recip),
    ("sqrt", |result| result * result),
    ("tanh", f64::atanh),
    ("sin", f64::asin),
    ("cospi", |result| result),
    ("fract", |result| result - 1.0),
    ("round", |result| result + 0.5),
    ("add", |result| result),
    ("mul", |result| result),
    ("div", |result| result),
    ("pow", |result| result),
    ("hypot", |result| result),
    ("fmin", |result| result),
    ("copysign", |result| result),
];

const LIMITS: &[&str] = &[
    "cr",
    "faithful",
    "faithful",
    "faithful",
    "0.5",
    "1",
    "2.5",
    "under 1 ulp",
    "0.6 + abs(x)/4 ulp",
    "0 steps",
    "1 steps",
    "3 steps",
    "2^-10 absolute",
    "2^-7 relative",
    "under 1 relative",
    "infinity",
    "1 magnitude",
    "0 magnitude",
    "nan",
    "exactly 0",
    "exactly 1",
    "exactly x",
    "between x/2 and 2*x",
];

/// One clause's limits.
fn draw_limits(random: &mut Random) -> String {
    match random.below(12) {
        0 => choose(random, &["unbounded", "undefined", "anything"]).into(),
        1..4 => format!("{} or {}", choose(random, LIMITS), choose(random, LIMITS)),
        _ => choose(random, LIMITS).into(),
    }
}

fn draw_rule(random: &mut Random, function: &Function, format: Format, mode: Mode, specs: &[Spec]) -> Rule {
    let allow = Waivers { ftz: one_in(random, 3), zero_sign: one_in(random, 3), non_finite: one_in(random, 5) };
    let abs_limit = one_in(random, 6).then(|| choose(random, &["1e-7", "0.01", "40"]).parse().unwrap());
    if one_in(random, 5) {
        let flags = choose(random, &["", "", "-ftz=true -cl-no-signed-zeros", "-cl-fast-relaxed-math --use_fast_math"]);
        let case =
            lastbit_sweep::Case { function, format, symbol: None, flags, is_unsafe: one_in(random, 2), claims: None };
        let spec = &specs[random.below(specs.len() as u64) as usize];
        let rule = spec.rule(&case, &Rule { mode, allow, ..Rule::default() });
        if let Some(rule) = rule.ok().filter(|rule| rule.limit.is_some()) {
            return rule;
        }
    }
    let limit = match random.below(10) {
        0 => None,
        1 | 2 => {
            let condition = choose(random, &["x < 0", "abs(x) <= 1", "x == 0", "abs(x) > 65504"]);
            Some(format!("{} where {condition}; {}", draw_limits(random), draw_limits(random)))
        }
        _ => Some(draw_limits(random)),
    };
    Rule {
        allow,
        ulp: choose(random, &[Ulp::ClassicCapped, Ulp::Muller, Ulp::Classic, Ulp::Harrison]),
        flushes_loosely: one_in(random, 2),
        exact_specials: one_in(random, 3),
        inexact_at_zero: one_in(random, 3),
        ignores_zero_argument_sign: one_in(random, 4),
        overflows_early: one_in(random, 4),
        ..Rule::new(mode, limit.map(|text| text.parse().unwrap()), abs_limit)
    }
}

/// How the target departs from the rule's own rounding.
#[derive(Clone, Copy, Debug)]
enum Fault {
    /// It rounds in this mode, which may be the rule's.
    Rounds(Mode),
    /// It rounds up or down at random, and never saturates.
    Stochastic,
    /// It is always so many codes further from zero.
    Offset(i64),
    /// It is up to three codes off at random.
    Noisy,
    /// Subnormal arguments and zeros become zeros of this sign.
    FlushesArguments(f64),
    /// Results under two least normal numbers become zeros of this sign.
    FlushesResults(f64),
    /// One result in so many is a special value or an argument.
    Wild(u64),
}

fn draw_mode(random: &mut Random) -> Mode {
    let rounding = if one_in(random, 2) { Rounding::Nearest } else { choose(random, &Rounding::ALL).1 };
    Mode { rounding, saturate: one_in(random, 3) }
}

fn draw_fault(random: &mut Random) -> Fault {
    let (mode, sign) = (draw_mode(random), choose(random, &[1.0, -1.0]));
    let faults = [
        Fault::Rounds(mode),
        Fault::Stochastic,
        Fault::Stochastic,
        Fault::Offset(choose(random, &[-2, -1, 1, 1, 2])),
        Fault::Noisy,
        Fault::FlushesArguments(sign),
        Fault::FlushesResults(sign),
        Fault::Wild(choose(random, &[1, 4, 30])),
    ];
    choose(random, &faults)
}

fn faulty_result(fault: Fault, function: &Function, signature: &Signature, mode: Mode, args: Args) -> u64 {
    let (format, exact_args) = (signature.result, values(signature, args));
    let (mut random, want) = (Random::new(args[0] ^ args[1] << 32, 0), rounded(function, &exact_args, format, mode));
    let encoded = |value: f64| format.encode(value, Mode::default()).unwrap_or(0);
    let offset = |codes: i64| format.bits(format.code(want).wrapping_add_signed(codes) & format.last_code());
    match fault {
        Fault::Rounds(mode) => rounded(function, &exact_args, format, mode),
        Fault::Stochastic => {
            rounded(function, &exact_args, format, choose(&mut random, &[Rounding::Down, Rounding::Up]).into())
        }
        Fault::Offset(codes) => offset(codes),
        Fault::Noisy => offset(random.below(7) as i64 - 3),
        Fault::FlushesArguments(sign) => {
            let least = signature.args[0].format().map_or(0.0, Format::min_normal);
            let flushed = exact_args.iter().map(|&arg| if arg.abs() < least { 0.0 * sign } else { arg });
            rounded(function, &flushed.collect::<Vec<_>>(), format, mode)
        }
        Fault::FlushesResults(sign) if format.value(want).abs() < 2.0 * format.min_normal() => encoded(0.0 * sign),
        Fault::Wild(odds) if one_in(&mut random, odds) => {
            let magnitudes =
                [f64::NAN, f64::INFINITY, 0.0, 1.0, format.max_finite(), exact_args[0], format.value(want)];
            encoded(choose(&mut random, &magnitudes) * choose(&mut random, &[1.0, -1.0]))
        }
        Fault::FlushesResults(_) | Fault::Wild(_) => want,
    }
}

/// A result at which the format's rounding, spacing or range changes.
fn draw_edge(random: &mut Random, format: Format) -> f64 {
    let (max, beyond) = (format.max_finite(), pow2(format.max_exponent()) * 2.0);
    let (least, normal) = (format.min_positive(), format.min_normal());
    let edges = [max, max, (max + beyond) / 2.0, beyond, f64::INFINITY, 0.0, least / 2.0, least, normal, 1.0, 2.0, 0.3];
    choose(random, &edges) * choose(random, &[1.0, 1.0, -1.0])
}

/// The values of `format` within `reach` codes of `centre`, as a range.
fn window(letter: char, format: Format, centre: f64, reach: u64) -> String {
    let sign = if centre.is_sign_negative() { format.sign_code() } else { 0 };
    let magnitude =
        format.encode(centre.abs().min(format.max_finite()), Mode::default()).map_or(0, |bits| format.code(bits));
    let least = u64::from(sign != 0 && !format.has_negative_zero());
    let most = format.max_code() + u64::from(format.has_infinity());
    let ends = [magnitude.saturating_sub(reach).max(least), (magnitude + reach).min(most)];
    let [inner, outer] = ends.map(|code| format!("{:#x}", format.bits(sign | code)));
    if sign == 0 { format!("{letter}={inner}..{outer}") } else { format!("{letter}={outer}..{inner}") }
}

fn draw_format(random: &mut Random) -> Format {
    let all: Vec<Format> =
        Format::ALL.iter().copied().filter(|format| format.fits_f32() && format.is_signed()).collect();
    let common = [Format::F16, Format::BF16, Format::F32];
    let choices = if one_in(random, 2) { &common[..] } else { &all };
    choose(random, choices)
}

/// With a count, the runs are too long to sweep, and both twins search them.
fn compare_draw(seed: u64, specs: &[Spec], count: Option<u64>) -> SweepOutcome {
    let random = &mut Random::new(seed, 4);
    let cast: (&str, Inverse) = ("convert", |result| result);
    let (text, inverse) = if one_in(random, 3) { cast } else { choose(random, FUNCTIONS) };
    let (mode, fault) = (draw_mode(random), draw_fault(random));
    let format = if count.is_some() && one_in(random, 3) { Format::F64 } else { draw_format(random) };
    let from = match count {
        Some(_) => choose(random, &[Format::F32, Format::F64]),
        None => choose(random, &[Format::F32, Format::F32, Format::F16, Format::BF16, Format::E5M2, format, format]),
    };
    let function = Function::new(text, format, mode.rounding).unwrap();
    let (rule, signature) =
        (draw_rule(random, &function, format, mode, specs), Signature::of(&function, format, Some(from)));

    let has_y = function.arguments().len() > 1;
    let reach = count.map_or(if has_y { 12 } else { 40 }, |_| 1 << from.fraction_bits());
    let mut ranges: Vec<String> =
        (0..3).map(|_| window('x', from, inverse(draw_edge(random, format)), reach)).collect();
    if from.bytes() == 1 {
        // Only the whole of a format holds its NaNs, so one argument takes every value.
        let (letter, centre) = (choose(random, &['x', 'y']), draw_edge(random, from));
        ranges = has_y.then(|| window(letter, from, centre, 1)).into_iter().collect();
    } else if has_y {
        ranges.extend([1.0, draw_edge(random, from)].map(|centre| window('y', from, centre, 1)));
    }
    let result = |args: Args| faulty_result(fault, &function, &signature, mode, args);
    let planted = Planted { function: &function, rule: &rule, fault: format!("{fault:?}"), result: &result };
    compare_planted(&Case { text, format, from: Some(from), ranges }, &planted, seed, count)
}

fn specifications() -> [Spec; 6] {
    ["opencl", "opencl-embedded", "cuda", "vulkan", "wgsl", "sleef"].map(|name| Spec::open(name).unwrap())
}

#[test]
#[ignore = "full tier: slow"]
fn agree_in_a_search_with_every_option_drawn_together() {
    let (specs, mut fails) = (specifications(), 0);
    for seed in (SEARCHES * test_seed()..).take(SEARCHES as usize) {
        fails += u64::from(compare_draw(seed, &specs, Some(3000)).verdict == Verdict::Fail);
    }
    assert!(fails > SEARCHES / 10 && fails < SEARCHES, "{fails} failed");
}

#[test]
fn agree_with_every_option_drawn_together() {
    let specs = specifications();
    let (mut kinds, mut passes, mut fails, mut mpfr_calls) = ([0; ResultKind::ALL.len()], 0, 0, 0);
    for seed in (DRAWS * test_seed()..).take(DRAWS as usize) {
        let outcome = compare_draw(seed, &specs, None);
        kinds.iter_mut().zip(outcome.findings.counts).for_each(|(all, count)| *all += count);
        passes += u64::from(outcome.verdict == Verdict::Pass);
        fails += u64::from(outcome.verdict == Verdict::Fail);
        mpfr_calls += outcome.summary.mpfr_calls;
    }
    // The draws must reach every kind of result and both verdicts, and the screen must do most of the judging.
    let missed: Vec<_> = ResultKind::ALL.iter().filter(|&&kind| kinds[kind as usize] == 0).collect();
    assert!(missed.iter().all(|kind| matches!(kind, ResultKind::NotWritten | ResultKind::Undecided)), "{missed:?}");
    assert!(passes > DRAWS / 10 && fails > DRAWS / 10, "{passes} passed and {fails} failed");
    assert!(mpfr_calls < kinds.iter().sum::<u64>() / 2, "{mpfr_calls} went to MPFR");
}
