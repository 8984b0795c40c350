//! The CPU time that a sweep adds to each input, above a bare loop that calls the same target on the same blocks.
//!
//! `cargo bench --bench overhead -- [INPUTS] [NAME...]`. The sweep runs on one thread over one shard, a sample of whole
//! blocks, and pauses every few milliseconds while the bare loop repeats the blocks just done.

use lastbit_float::simd::Level;
use lastbit_float::{Args, Format, Rounding, Type};
use lastbit_oracle::Function;
use lastbit_schema::ShardId;
use lastbit_sweep::{Against, Inputs, Job, Rule, Share, Unwatched, Watch, compare, is_ragged_call, run};
use lastbit_targets::{Abi, Closure, Column, Needs, Signature, Subject, TargetOptions, open};
use std::f64::consts::{LN_2, LN_10, PI};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

const BLOCKS_PER_PAIR: usize = 1024;

unsafe extern "C" {
    safe fn erfc(x: f64) -> f64;
}

fn cpu_seconds(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes to a local.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

fn sinpi(x: f64) -> f64 {
    let half_turns = x.round();
    let sin = (PI * (x - half_turns)).sin() * if (0.5 * half_turns).fract() == 0.0 { 1.0 } else { -1.0 };
    if sin == 0.0 { 0f64.copysign(x) } else { sin }
}

fn cospi(x: f64) -> f64 {
    sinpi(0.5 - (x - 2.0 * (0.5 * x).round()).abs()) + 0.0
}

type Plain = fn(f64) -> f64;

/// Stand-ins, computed in f64, for the functions that the C library may lack.
const STAND_INS: &[(&str, Plain)] = &[
    ("convert", |x| x),
    ("recip", f64::recip),
    ("rsqrt", |x| x.sqrt().recip()),
    ("exp2m1", |x| (x * LN_2).exp_m1()),
    ("exp10m1", |x| (x * LN_10).exp_m1()),
    ("log2p1", |x| x.ln_1p() / LN_2),
    ("log10p1", |x| x.ln_1p() / LN_10),
    ("sinpi", sinpi),
    ("cospi", cospi),
    ("tanpi", |x| sinpi(x) / cospi(x)),
    ("asinpi", |x| x.asin() / PI),
    ("acospi", |x| x.acos() / PI),
    ("atanpi", |x| x.atan() / PI),
    ("degrees", f64::to_degrees),
    ("radians", f64::to_radians),
    ("sigmoid", sigmoid),
    ("softplus", softplus),
    ("silu", |x| x * sigmoid(x)),
    ("gelu", |x| 0.5 * x * erfc(-x / 2f64.sqrt())),
    ("gelu_tanh", |x| x * sigmoid((8.0 / PI).sqrt() * (x + 0.044715 * x * x * x))),
    ("fract", |x| (x - x.floor()).min(1.0 - 0.5f64.powi(24))),
];

const FORMULAS: &[(&str, Plain)] = &[
    ("x/(1+exp(-x))", |x| x / (1.0 + (-x).exp())),
    ("x*tanh(log(1+exp(x)))", |x| x * softplus(x).tanh()),
    ("(exp(x)-1)/x", |x| x.exp_m1() / x),
];

struct Case {
    label: String,
    subject: Subject<'static>,
    range: Vec<String>,
    limit: Option<&'static str>,
    /// The most that a sweep should add, in nanoseconds for each input.
    goal: f64,
}

fn closure(
    text: &str,
    format: Format,
    body: impl Fn(&[Column], &mut Column, usize) + Sync + 'static,
) -> Subject<'static> {
    let function = Function::new(text, format, Rounding::Nearest).unwrap();
    let (signature, target) = (Signature::of(&function, format, None), Box::new(Closure::new(Needs::default(), body)));
    Subject { name: text.into(), function, signature, target, origin: Vec::new() }
}

fn through_f64(text: &str, plain: Plain) -> Subject<'static> {
    closure(text, Format::F32, move |args, results, len| {
        let pairs = results.values_mut::<f32>()[..len].iter_mut().zip(args[0].values::<f32>());
        pairs.for_each(|(result, &x)| *result = plain(x.into()) as f32);
    })
}

fn in_f16(text: &str, expression: &str) -> Subject<'static> {
    let path = format!("{}/{text}.c", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, format!("#include <math.h>\n_Float16 f(_Float16 x, _Float16 y) {{ return {expression}; }}"))
        .unwrap();
    let request = TargetOptions {
        function: Some(text.into()),
        format: Some(Format::F16),
        cflags: "-march=native".into(),
        ..TargetOptions::default()
    };
    open(&format!("{path}:f"), &request).unwrap().remove(0)
}

fn cases() -> Vec<Case> {
    let case = |label: &str, subject, goal| Case { label: label.into(), subject, range: Vec::new(), limit: None, goal };
    let mut cases = Vec::new();
    for name in Function::listings().filter(|listing| listing.arguments == "x").map(|listing| listing.names[0]) {
        let subject = match STAND_INS.iter().find(|(other, _)| *other == name) {
            Some(&(_, plain)) => through_f64(name, plain),
            None if let Ok(mut in_libm) = open(&format!("{name}f"), &TargetOptions::default()) => in_libm.remove(0),
            None => {
                println!("{name} is left out: the math library lacks it, and STAND_INS has no row for it");
                continue;
            }
        };
        let goal = match name.trim_end_matches("pi") {
            "sin" | "cos" | "tan" => 2.0,
            "j0" | "j1" | "y0" | "y1" | "tgamma" | "lgamma" => 100.0,
            _ => 1.0,
        };
        cases.push(case(name, subject, goal));
    }
    cases.extend(FORMULAS.iter().map(|&(text, plain)| case(text, through_f64(text, plain), 1.0)));
    cases.push(case("f16 div", in_f16("div", "x / y"), 2.0));
    cases.push(case("f16 pow", in_f16("pow", "powf(x, y)"), 8.0));
    let hard: [(&str, &str, Plain, &str, Option<&str>); 7] = [
        ("plateau: gelu on ties", "gelu", |x| 0.5 * x, "-2.3e-38..2.3e-38", None),
        ("plateau: tanh under a limit", "tanh", |_| 1.0 - 0.5f64.powi(24), "20..1e38", Some("1")),
        ("plateau: silu under a limit", "silu", |x| (x as f32).next_down().into(), "20..1e38", Some("1")),
        ("plateau: sin over a limit", "sin", |x| (x as f32).next_up().into(), "1e-38..1e-4", Some("1")),
        ("hopeless: 1 for exp", "exp", |_| 1.0, "", Some("1")),
        ("hopeless: 0 for sin", "sin", |_| 0.0, "", Some("1")),
        ("hopeless: -x for log", "log", |x| -x, "", Some("1")),
    ];
    cases.extend(hard.map(|(label, text, plain, range, limit)| {
        let range = [range].into_iter().filter(|range| !range.is_empty()).map(String::from).collect();
        Case { range, limit, ..case(label, through_f64(text, plain), 10.0) }
    }));
    cases
}

/// Repeats the sweep's calls in a bare loop, and times that.
struct Shadow<'a> {
    subjects: Vec<&'a Subject<'a>>,
    state: Mutex<ShadowState>,
}

#[derive(Default)]
struct ShadowState {
    /// The first input of each block that the bare loop has yet to repeat.
    pending: Vec<Args>,
    /// The CPU time of the bare loop so far.
    seconds: f64,
}

impl Shadow<'_> {
    /// From the seconds of a whole shadowed sweep: the bare and the added nanoseconds for each input.
    fn split(&self, seconds: f64, inputs: f64) -> (f64, f64) {
        let mut state = self.state.lock().unwrap();
        let swept = seconds - state.seconds;
        self.catch_up(&mut state);
        (1e9 * state.seconds / inputs, 1e9 * (swept - state.seconds) / inputs)
    }

    fn catch_up(&self, ShadowState { pending, seconds }: &mut ShadowState) {
        let (signature, len) = (&self.subjects[0].signature, self.subjects[0].target.needs().block);
        let mut instances: Vec<_> = self.subjects.iter().map(|subject| subject.target.instance().unwrap()).collect();
        let mut args: Vec<Column> = signature.args.iter().map(|&kind| Column::new(kind, len)).collect();
        let mut results = Column::new(Type::Float(signature.result), len);
        let start = cpu_seconds(libc::CLOCK_THREAD_CPUTIME_ID);
        for first in pending.drain(..) {
            if signature.result == Format::F32 {
                args[0].values_mut::<u32>()[..len]
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(x, slot)| *x = first[0] as u32 + slot);
            } else {
                args[0].values_mut::<u16>()[..len]
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(x, slot)| *x = first[0] as u16 + slot);
                args[1].fill(0..len, first[1]);
            }
            instances.iter_mut().for_each(|instance| instance.call(&mut args, &mut results, len).unwrap());
        }
        *seconds += cpu_seconds(libc::CLOCK_THREAD_CPUTIME_ID) - start;
    }
}

impl Watch for Shadow<'_> {
    fn working(&self, start: Instant) -> Duration {
        start.elapsed().saturating_sub(Duration::from_secs_f64(self.state.lock().unwrap().seconds))
    }

    fn calling(&self, _: usize, _: u64, first: &Args) {
        let mut state = self.state.lock().unwrap();
        if state.pending.len() == BLOCKS_PER_PAIR {
            self.catch_up(&mut state);
        }
        state.pending.push(*first);
    }
}

/// One shard of about `count` inputs, which is a fair sample of whole blocks.
fn shard_of(inputs: &Inputs, count: u64) -> Share {
    Share { shard: ShardId { number: 1, count: (inputs.count() as u64).div_ceil(count) }, ..Share::default() }
}

/// What one sweep took.
struct Cost {
    cpu_seconds: f64,
    wall_seconds: f64,
    inputs: f64,
    /// Nanoseconds for each input, as the sweep itself timed the target.
    in_target: f64,
}

fn sweep(case: &Case, budget: u64, threads: usize, screen: bool, watch: &dyn Watch) -> Cost {
    let subject = &case.subject;
    let inputs = &Inputs::new(&subject.function, &subject.signature, &case.range).unwrap();
    let rule = &Rule::new(Default::default(), case.limit.map(|limit| limit.parse().unwrap()), None);
    let job = Job {
        subject,
        inputs,
        rule,
        budget: None,
        quick: false,
        share: shard_of(inputs, budget),
        seed: 1,
        threads,
        screen,
        level: Level::chosen().unwrap(),
    };
    let start = cpu_seconds(libc::CLOCK_PROCESS_CPUTIME_ID);
    let outcome = run(&job, watch).unwrap();
    Cost {
        cpu_seconds: cpu_seconds(libc::CLOCK_PROCESS_CPUTIME_ID) - start,
        wall_seconds: outcome.summary.elapsed.as_secs_f64(),
        inputs: outcome.findings.inputs() as f64,
        in_target: outcome.summary.nanoseconds_per_call[0],
    }
}

fn overhead(case: &Case, budget: u64) {
    let shadow = Shadow { subjects: vec![&case.subject], state: Default::default() };
    let shadowed = sweep(case, if case.goal == 100.0 { budget / 4 } else { budget }, 1, true, &shadow);
    let (bare, added) = shadow.split(shadowed.cpu_seconds, shadowed.inputs);
    let by_mpfr = sweep(case, 1 << 16, 1, false, &Unwatched);
    let mark = if added > case.goal { "  over" } else { "" };
    println!(
        "{:<30}{bare:>8.2}{added:>+8.2}{:>6}{:>9.2}{:>+10.0}{mark}",
        case.label,
        case.goal,
        bare + added - shadowed.in_target,
        1e9 * by_mpfr.cpu_seconds / by_mpfr.inputs - bare
    );
}

/// `--against` on two targets that differ at one input, beside a bare loop that calls both.
fn against(budget: u64) {
    let [mine, stock] =
        [|x: f64| if x == 1.5 { 0.0 } else { x.recip() }, f64::recip].map(|plain: Plain| through_f64("recip", plain));
    let (inputs, rule) = (&Inputs::new(&mine.function, &mine.signature, &[]).unwrap(), &Rule::default());
    let level = Level::chosen().unwrap();
    let job = Job {
        subject: &mine,
        inputs,
        rule,
        budget: None,
        seed: 1,
        quick: false,
        share: shard_of(inputs, budget),
        threads: 1,
        screen: true,
        level,
    };
    let shadow = Shadow { subjects: vec![&mine, &stock], state: Default::default() };
    let start = cpu_seconds(libc::CLOCK_PROCESS_CPUTIME_ID);
    let found = compare(&job, &Against { stock: &stock, steps: Some(0), knows_function: true }, &shadow).unwrap().found;
    let (bare, added) = shadow.split(cpu_seconds(libc::CLOCK_PROCESS_CPUTIME_ID) - start, found.inputs as f64);
    println!("{:<30}{bare:>8.2}{added:>+8.2}{:>6}", "one target against another", 1);
}

/// Notes the CPU time at which the ragged and mixed calls give way to the pass over the inputs.
struct CallsEnd(OnceLock<f64>);

impl Watch for CallsEnd {
    fn calling(&self, _: usize, number: u64, _: &Args) {
        if !is_ragged_call(number) {
            self.0.get_or_init(|| cpu_seconds(libc::CLOCK_PROCESS_CPUTIME_ID));
        }
    }
}

/// The share of a whole f32 sweep that those calls take.
fn calls() {
    let path = format!("{}/arrays.c", env!("CARGO_TARGET_TMPDIR"));
    let source = "#include <math.h>\n#include <stddef.h>\n#define ARRAY(f) void array_##f(const float *x, float *y, size_t n) \
                  { for (size_t i = 0; i < n; i++) y[i] = f(x[i]); }\nARRAY(sqrtf) ARRAY(expf)";
    std::fs::write(&path, source).unwrap();
    let array = |name: &str| {
        let (function, cflags) =
            (Some(name.into()), "-O3 -march=native -ffast-math -fno-unsafe-math-optimizations".into());
        open(
            &format!("{path}:array_{name}f"),
            &TargetOptions { function, abi: Some(Abi::Array), cflags, ..TargetOptions::default() },
        )
    };
    let vector = |name: &str| open(name, &TargetOptions::default());
    for subject in
        [vector("_ZGVbN4v_expf"), vector("_ZGVdN8v_atanf"), array("sqrt"), array("exp")].into_iter().flatten()
    {
        let case = Case {
            label: String::new(),
            subject: subject.into_iter().next().unwrap(),
            range: Vec::new(),
            limit: None,
            goal: 0.0,
        };
        let (watch, start) = (CallsEnd(OnceLock::new()), cpu_seconds(libc::CLOCK_PROCESS_CPUTIME_ID));
        let whole = sweep(&case, 1 << 32, 1, true, &watch).cpu_seconds;
        let (name, calls) = (case.subject.name.rsplit(':').next().unwrap(), watch.0.get().unwrap() - start);
        println!("{name}: its calls take {:.0} ms, {:.2}% of {whole:.1} CPU s", 1e3 * calls, 100.0 * calls / whole);
    }
}

fn threads(case: &Case, budget: u64) {
    let pairs = [(); 3].map(|()| [1, 2].map(|threads| sweep(case, 2 * budget, threads, true, &Unwatched)));
    let two_threads: f64 = pairs.iter().map(|[_, two]| two.cpu_seconds).sum();
    let ratio = two_threads / pairs.iter().map(|[one, _]| one.cpu_seconds).sum::<f64>();
    let busy = two_threads / pairs.iter().map(|[_, two]| two.wall_seconds).sum::<f64>();
    println!("{}: two threads use {ratio:.2} times the CPU time of one, and keep {busy:.2} cores busy", case.label);
}

/// Each function of one argument on every f16, with results from a table.
fn small_sweeps() {
    let seconds = Function::listings().filter(|listing| listing.arguments == "x").map(|listing| {
        let function = Function::new(listing.names[0], Format::F16, Rounding::Nearest).unwrap();
        let rounded = |bits: u64| {
            let exact = function.enclose(&[Format::F16.value(bits)], 63)?;
            let special = || Format::F16.encode(exact.low.value.to_f64(), Default::default());
            exact.reals()[0].map_or_else(special, |real| Some(Format::F16.round(real, Default::default())))
        };
        let table: Vec<u16> = (0..1 << 16).map(|bits| rounded(bits).unwrap() as u16).collect();
        let subject = closure(function.name(), Format::F16, move |args, results, len| {
            (0..len)
                .for_each(|slot| results.values_mut::<u16>()[slot] = table[usize::from(args[0].values::<u16>()[slot])]);
        });
        let case = Case { label: String::new(), subject, range: Vec::new(), limit: None, goal: 0.0 };
        (sweep(&case, 1 << 16, 1, true, &Unwatched).cpu_seconds, listing.names[0])
    });
    let mut seconds: Vec<_> = seconds.collect();
    seconds.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("every f16, in CPU seconds: median {:.3}, slowest {:.3?}", seconds[seconds.len() / 2].0, &seconds[..4]);
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let budget = words.iter().find_map(|word| word.parse::<f64>().ok()).map_or(1 << 28, |count| count as u64);
    let names: Vec<&String> = words.iter().filter(|word| word.parse::<f64>().is_err()).collect();
    let wanted = |label: &str| {
        names.is_empty() || names.iter().any(|name| label == *name || label.starts_with(&format!("{name}:")))
    };
    let cases = cases();
    println!("CPU ns for each input, with {}", Level::chosen().unwrap().name());
    println!("{:<30}{:>8}{:>8}{:>6}{:>9}{:>10}", "", "bare", "added", "goal", "outside", "by MPFR");
    cases.iter().filter(|case| wanted(&case.label)).for_each(|case| overhead(case, budget));
    if wanted("against") {
        against(budget);
    }
    if wanted("calls") {
        calls();
    }
    if wanted("threads") {
        cases
            .iter()
            .filter(|case| ["exp", "sin", "log"].contains(&case.label.as_str()))
            .for_each(|case| threads(case, budget));
    }
    if wanted("f16") {
        small_sweeps();
    }
    // `getrusage` would give cargo's peak, which outlives the `exec`.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak memory: {}", peak.trim());
    }
}
