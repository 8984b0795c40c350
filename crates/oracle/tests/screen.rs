//! Everything that a screen states must hold against MPFR.

use lastbit_float::simd::Level;
use lastbit_float::{Format, Random, Rounding, pow2};
use lastbit_oracle::screen::{Bound, Bounds, ErrorBound, HUGE, InputRun, Lanes, Screen, TINY};
use lastbit_oracle::{Function, Interval};

const FORMULAS: &[&str] = &[
    "x/(1+exp(-x))",
    "0.5*x*(1+tanh(0.7978845608*(x+0.044715*x^3)))",
    "log(1+exp(x))",
    "(exp(x)-1-x)/x^2",
    "(x-sin(x))/x^3",
    "x+1",
    "-2*x",
    "1e300*x^9",
    "fmax(x,0.1*x)",
    "fabs(x-3)^1.5",
    "floor(x/3)*x",
    "atan2(x,-1)+hypot(x,2)",
    "pow(2.5,x)-tanpi(x/64)",
    "tgamma(x/7)",
    "j0(x)*y1(x)",
    "x*y+sqrt(y)",
];

/// Mostly of a size at which functions do something, and sometimes anything.
fn random_value(random: &mut Random) -> f64 {
    let exponent = if random.below(3) == 0 { random.below(275) as i32 - 148 } else { random.below(24) as i32 - 14 };
    let fraction = if random.below(4) == 0 { random.below(8) as f64 / 8.0 } else { random.unit() };
    f64::from(((1.0 + fraction) * pow2(exponent)) as f32) * [1.0, -1.0][random.below(2) as usize]
}

fn random_run(function: &Function, random: &mut Random) -> InputRun {
    let letters = function.arguments().as_bytes();
    let mut args = [0.0; 3];
    for (arg, letter) in args.iter_mut().zip(letters) {
        *arg = match random.below(6) {
            _ if *letter == b'n' => random.below(19) as f64 - 9.0,
            0 => {
                [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN][random.below(9) as usize]
            }
            _ => random_value(random),
        };
    }
    let floats: Vec<usize> = (0..letters.len()).filter(|&place| letters[place] != b'n').collect();
    let axis = floats[random.below(floats.len() as u64) as usize];
    args[axis] = random_value(random);
    let x = args[axis] as f32;
    let step = f64::from(f32::from_bits(x.to_bits() + 1)) - args[axis];
    let binade_end = 2.0 * f64::from_bits(args[axis].to_bits() >> 52 << 52);
    InputRun { args, axis, step, len: (((binade_end - args[axis]) / step) as usize).min(1024) }
}

fn admits(bound: Bound, exact: &Interval) -> bool {
    let Bound { anchor, below, above } = bound;
    if anchor.is_nan() || exact.is_nan() {
        return anchor.is_nan() == exact.is_nan() || (below.is_nan() && !anchor.is_nan());
    } else if anchor.is_infinite() || (below == 0.0 && above == 0.0) {
        return !exact.above(&anchor)
            && !exact.below(&anchor)
            && exact.is_negative().is_none_or(|negative| negative == anchor.is_sign_negative());
    }
    let rest = exact.sub(&Interval::exactly(anchor), 1400);
    let (too_low, too_high) = match below == above {
        true => (rest.below(&below), rest.above(&above)),
        false => (rest.high.value <= below, rest.low.value >= above),
    };
    below.is_nan() || (exact.is_real() && !(too_low && anchor + below > -HUGE) && !(too_high && anchor + above < HUGE))
}

fn around(estimate: f64, doubt: ErrorBound) -> Bound {
    let radius = if doubt == ErrorBound::NONE { 0.0 } else { estimate.abs() * doubt.relative + doubt.absolute + TINY };
    match estimate {
        0.0 if doubt.absolute > 0.0 => Bound { anchor: 0.0, below: f64::NAN, above: f64::NAN },
        0.0 => Bound { anchor: estimate, below: 0.0, above: 0.0 },
        _ if estimate.is_finite() && estimate.abs() >= HUGE => {
            Bound { anchor: estimate, below: -0.7 * estimate.abs(), above: 0.7 * estimate.abs() }
        }
        _ => Bound { anchor: estimate, below: -radius, above: radius },
    }
}

/// Gives how many runs the screen could bound.
fn check(text: &str, runs: u64) -> u64 {
    let (levels, mut known) = (Level::available(), 0);
    for seed in 0..runs {
        let mut random = Random::new(seed, text.len() as u64);
        let function = Function::new(text, Format::F32, Rounding::ALL[seed as usize % 4].1).unwrap();
        let run = random_run(&function, &mut random);

        let mut screen = Screen::new(&function, levels[seed as usize % levels.len()].1);
        let mut cover = screen.enter(run);
        if seed % 3 == 0 && screen.sharpen() {
            cover = screen.enter(run);
        }
        known += u64::from(cover.known);
        let lanes = [0, random.below(cover.len as u64) as u16, cover.len as u16 - 1];
        let (mut estimates, mut bounds) = (Lanes::boxed(), Bounds::default());
        let doubt = screen.estimate(&mut estimates);
        screen.bound(&lanes, &mut bounds);
        for (index, lane) in lanes.into_iter().enumerate().filter(|_| cover.known) {
            let mut args = run.args;
            args[run.axis] += f64::from(lane) * run.step;
            let exact = function.enclose(&args[..function.arguments().len()], if seed % 3 == 0 { 1200 } else { 200 });
            let Some(exact) = exact.map(|exact| exact.scaled(-(cover.scale.log2() as i32))) else { continue };
            let claims = [
                Some(bounds.get(index)),
                cover.range.map(|range| range.at(lane.into())),
                doubt.map(|doubt| around(estimates.0[usize::from(lane)], doubt)),
            ];
            for (which, claim) in claims.into_iter().enumerate() {
                assert!(
                    claim.is_none_or(|claim| admits(claim, &exact)),
                    "{text} at {args:?}, seed {seed}: claim {which}, {claim:?}, but {:?}",
                    exact.outer()
                );
            }
        }
    }
    known
}

fn runs() -> u64 {
    std::env::var("LASTBIT_TEST_RUNS").map_or(150, |runs| runs.parse().unwrap())
}

#[test]
fn bounds_hold_for_every_function() {
    for listing in Function::listings() {
        let known = check(listing.names[0], runs());
        assert!(
            listing.arguments != "x" || known > runs() * 8 / 10,
            "{} was screened in {known} runs",
            listing.names[0]
        );
    }
}

#[test]
fn bounds_hold_for_formulas() {
    for formula in FORMULAS {
        assert!(check(formula, runs()) > runs() / 10, "{formula}");
    }
}

#[test]
fn the_check_itself_rejects_a_wrong_bound() {
    let third = Function::new("1/x", Format::F32, Rounding::Nearest).unwrap().enclose(&[3.0], 200).unwrap();
    let beside = |below, above| admits(Bound { anchor: 1.0 / 3.0, below, above }, &third);
    assert!(beside(0.0, 1e-16) && !beside(-1e-16, 0.0) && !beside(0.0, 1e-17) && !beside(0.0, 0.0));
}

#[test]
fn every_patch_is_within_its_doubt() {
    use lastbit_oracle::{Interval, screen::Patches};
    let (random, level, mut checked) = (&mut Random::new(0, 7), Level::chosen().unwrap(), 0);
    for name in Function::listings().filter(|listing| listing.arguments != "nx").map(|listing| listing.names[0]) {
        let function = Function::new(name, Format::F64, Rounding::Nearest).unwrap();
        let (mut patches, letters) = (Patches::new(&function, level), function.arguments());
        for round in 0..40 {
            let exponents = if round % 4 == 0 { 2090 } else { 16 };
            let mut args = [(); 3].map(|()| {
                (1.0 + random.unit())
                    * lastbit_float::pow2(random.below(exponents) as i32 - exponents as i32 / 2 - exponents as i32 / 90)
                    * (1 - 2 * random.below(2) as i32) as f64
            });
            args[1] = if letters == "xn" { random.below(19) as f64 - 9.0 } else { args[1] };
            let axis = if letters == "xy" { round % 2 } else { 0 };
            let Some(patch) = patches.around(args, axis, Format::F64) else { continue };
            for place in [-0.9999, 0.9999, 0.0, 2.0 * random.unit() - 1.0] {
                args[axis] = patch.centre + place * patch.reach;
                let [mut high, mut low] = [[0.0]; 2];
                patch.estimate(level, &[args[axis]], &mut high, &mut low);
                let exact = function.enclose(&args[..letters.len()], 255).unwrap().scaled(-patch.exponent);
                let error = exact.sub(&Interval::exactly(high[0]), 255).sub(&Interval::exactly(low[0]), 255).abs();
                assert!(error.below(&patch.doubt), "{name} at {args:?}: {:?} against {}", error.outer(), patch.doubt);
                checked += 1;
            }
        }
    }
    assert!(checked > 6000, "{checked}");
}
