//! Random recipes and data.

#![allow(dead_code)]

use lastbit_float::{Format, Random};
use lastbit_kernel::Recipe;
use lastbit_targets::Shape;

fn any<'a>(random: &mut Random, choices: &[&'a str]) -> &'a str {
    choices[random.below(choices.len() as u64) as usize]
}

fn tree(terms: std::ops::Range<usize>, random: &mut Random, format: &str) -> String {
    if terms.len() == 1 || random.below(4) == 0 {
        let (first, last, fused) = (terms.start, terms.end - 1, any(random, &["", "f"]));
        return if random.below(2) == 0 {
            format!("{fused}{first}..{last}")
        } else {
            format!("{fused}{last}..{first}")
        };
    }
    let middle = terms.start + 1 + random.below(terms.len() as u64 - 1) as usize;
    let (left, right) = (tree(terms.start..middle, random, format), tree(middle..terms.end, random, format));
    format!("{left} + ({right}){}", any(random, &["", format]))
}

fn order(random: &mut Random, k: usize, other: Option<&str>) -> String {
    let seed = any(random, &["none", "chains", "output"]);
    if random.below(6) == 0 {
        return format!(
            "seed = '{seed}'\ntree = '{}'\n",
            tree(0..k, random, &other.map(|name| format!(":{name}")).unwrap_or_default())
        );
    }
    let cuts = [
        "",
        "",
        "",
        "{ blocks = 7 },",
        "{ blocks = 64 },",
        "{ blocks = 48, balanced = true, multiple = 8 },",
        "{ blocks = 33, balanced = true },",
        "{ parts = 4, multiple = 4 },",
        "{ parts = 3, sizes = 'even' },",
        "{ parts = 3, sizes = 'down' },",
        "{ halves = 16, multiple = 4 },",
    ];
    let bodies = [
        "{ lanes = 1 ? }",
        "{ lanes = 1, most = 3 ? }, { lanes = 8 ? }, { fold = [1, 2, 1] ! }, { lanes = 1 ? }",
        "{ lanes = 16, every = 1, padded = true ? }, { fold = [4], ways = 4 }, { fold = [2, 1] ! }",
        "{ lanes = 32 ? }, { fold = [8] }, { lanes = 16 ? }, { fold = [1], ways = 16 }, { bank = true }, { lanes = 1 ? }",
        "{ lanes = 2, every = 4, less = 1 ? }, { lanes = 1 ? }, { fold = [1] }",
        "{ lanes = 3, cascade = 2 ? }, { fold = [1], ways = 3 ! }, { lanes = 1 ? }",
    ];
    let (format, joins) =
        other.map(|name| (format!(", format = '{name}'"), format!("joins = '{name}'\n"))).unwrap_or_default();
    let each = |letter: char| match letter {
        '?' => format!("{}{}", any(random, &["", ", fused = true"]), any(random, &["", &format])),
        '!' => any(random, &["", &format]).into(),
        letter => letter.into(),
    };
    let body: String = bodies[k % bodies.len()].chars().map(each).collect();
    format!(
        "seed = '{seed}'\nsteps = [{}{}{body}]\n{}",
        any(random, &cuts),
        any(random, &cuts),
        any(random, &["", &joins])
    )
}

/// With two orders, in any of the formats that a kernel may take.
pub fn random_recipe(random: &mut Random, shape: Shape) -> Recipe {
    let arithmetics = [
        ("inputs = 'f32'", None),
        ("inputs = 'f32'", None),
        ("inputs = 'f32'", None),
        ("inputs = 'f64'", None),
        ("inputs = 'f32'", Some("f64")),
        ("inputs = 'f32'\nsums = 'f64'", None),
        ("inputs = 'f32'\nflush_subnormals = true", Some("bf16")),
        (
            "inputs = 'f32'\nnarrow_to = 'tf32'\nnarrow_rounding = 'zero'\nresult = 'bf16'\nresult_rounding = 'zero'",
            None,
        ),
        ("inputs = 'f32'\nnarrow_to = 'f16'\nresult = 'f16'\nresult_rounding = 'up'", None),
        ("inputs = 'f32'\ndouble_rounding = 'f64'", None),
        ("inputs = 'f16'\ndouble_rounding = 'f32'", Some("f32")),
        ("inputs = 'f16'\nsums = 'f32'", None),
        ("inputs = 'bf16'\nsums = 'f32'", None),
        ("inputs = 'bf16'\noutput = 'f32'", Some("f16")),
    ];
    let (arithmetic, other) = arithmetics[random.below(arithmetics.len() as u64) as usize];
    let (rows, columns) =
        (format!("rows = '0..{}/2',", (shape.m - 1) / 2 * 2), format!("columns = '{}..{}',", shape.n / 3, shape.n - 1));
    let outputs = format!(
        "[{{ {} {} order = 'b' }}, {{ order = 'a' }}]",
        any(random, &["", &rows]),
        any(random, &["", &columns])
    );
    let [a, b] = [(); 2].map(|()| order(random, shape.k, other));
    let text =
        format!("version = 1\n{arithmetic}\nshape = '{shape}'\noutputs = {outputs}\n[order.a]\n{a}[order.b]\n{b}");
    let recipe = Recipe::parse(&text).unwrap_or_else(|cause| panic!("{cause}\n{text}"));
    Recipe::parse(&recipe.to_toml()).unwrap()
}

/// Of one of six kinds.
pub fn values(random: &mut Random, count: usize, format: Format, kind: u64) -> Vec<f64> {
    let mut value = || {
        let (plain, span) = (2.0 * random.unit() - 1.0, format.max_exponent() as u64);
        match kind % 6 {
            0 => plain,
            1 => (plain * 2.0).round(),
            2 => plain * 2f64.powi(random.below(span) as i32 - span as i32 / 2),
            3 => plain * format.min_normal().sqrt(),
            4 => plain * format.max_finite().sqrt(),
            _ => [f64::INFINITY, f64::NAN, -0.0, 0.0].get(random.below(2000) as usize).copied().unwrap_or(plain),
        }
    };
    (0..count).map(|_| format.through(value(), Default::default())).collect()
}

/// With every NaN alike.
pub fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| if value.is_nan() { u64::MAX } else { value.to_bits() }).collect()
}
