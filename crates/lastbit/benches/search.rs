//! Ten CPU seconds of search on each of glibc's f64 and two-argument f32 functions, beside as long of random bit patterns.

use lastbit_float::{Format, Random, Type, Ulp};
use lastbit_oracle::{Function, Interval};
use lastbit_targets::{Column, TargetOptions, open};
use std::process::Command;
use std::time::Instant;

const SECONDS: u64 = 10;

/// The largest known errors of glibc 2.36 with FMA, at the inputs of Gladman, Innocente, Mather and Zimmermann.
#[rustfmt::skip]
const PUBLISHED: &[(&str, f64)] = &[
    ("acos", 0.52218), ("acosh", 2.24121), ("asin", 0.515403), ("asinh", 1.91355), ("atan", 0.522168), ("atanh", 1.80512),
    ("cbrt", 3.66714), ("cos", 0.515627), ("cosh", 1.92221), ("erf", 1.42295), ("erfc", 5.08754), ("exp", 0.510358),
    ("exp10", 2.00324), ("exp2", 0.510482), ("expm1", 0.912462), ("j0", 4.50179e14), ("j1", 4.46169e14), ("lgamma", 10.7809),
    ("log", 0.519023), ("log10", 1.61828), ("log1p", 0.898172), ("log2", 0.547537), ("sin", 0.515623), ("sinh", 1.92221),
    ("tan", 0.618366), ("tanh", 2.21497), ("tgamma", 8.78636), ("y0", 5.92054e15), ("y1", 5.55728e15), ("atan2", 0.523171),
    ("hypot", 0.791664), ("pow", 0.522908), ("atan2f", 1.51236), ("hypotf", 0.500000001393), ("powf", 0.816736),
];

fn error(function: &Function, format: Format, args: &[f64], got: f64) -> Option<f64> {
    let exact = function.enclose(args, 127).filter(|exact| exact.is_real() && got.is_finite())?;
    let ulp = i32::try_from(Ulp::default().exponent(format, exact.reals()[0])).ok()?;
    Some(exact.sub(&Interval::exactly(got), 127).abs().scaled(-ulp).outer().0)
}

fn at_random(target: &str) -> f64 {
    let subject = open(target, &TargetOptions::default()).unwrap().remove(0);
    let (format, random, start) = (subject.signature.result, &mut Random::new(0, 0), Instant::now());
    let (mut instance, mut results, mut worst) =
        (subject.target.instance().unwrap(), Column::new(Type::Float(format), 1), 0f64);
    let mut columns = vec![results.clone(); subject.signature.args.len()];
    while start.elapsed().as_secs() < SECONDS {
        columns.iter_mut().for_each(|column| column.fill(0..1, random.bits()));
        instance.call(&mut columns, &mut results, 1).unwrap();
        let args: Vec<f64> = columns.iter().map(|column| format.value(column.get(0))).collect();
        worst = worst.max(error(&subject.function, format, &args, format.value(results.get(0))).unwrap_or(0.0));
    }
    worst
}

fn main() {
    println!("| Function | Published | Found | Share | At random |\n|---|--:|--:|--:|--:|");
    for &(target, published) in PUBLISHED {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lastbit"));
        command.args(["sweep", target, "--threads", "1", "--json", "--budget", &format!("{SECONDS}s")]);
        let (output, random) = std::thread::scope(|scope| {
            let search = scope.spawn(|| command.output().unwrap());
            let random = at_random(target);
            (search.join().unwrap(), random)
        });
        let found = serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["results"][0]["max_ulp"]
            .as_f64()
            .unwrap();
        // Near 0.5 a ratio flatters, so it is that of the excess.
        let share =
            |error: f64| match if published < 0.55 { (error - 0.5) / (published - 0.5) } else { error / published } {
                1000.0.. => "over 1,000".into(),
                share => format!("{:.2}{}", share.max(0.0), if published < 0.55 { " *" } else { "" }),
            };
        let short = |error: f64| {
            if error > 1e6 { format!("{error:.3e}") } else { format!("{error:.*}", if error < 0.5001 { 9 } else { 4 }) }
        };
        println!("| `{target}` | {} | {} | {} | {} |", short(published), short(found), share(found), share(random));
    }
}
