//! Random orders, run as black boxes in plain Rust, must be revealed to the bit; what has no recipe must be refused.

use lastbit_error::{Result, Spelling};
use lastbit_float::{Format, Random};
use lastbit_kernel::{
    Factors, HarnessOptions, Reach, Recipe, RevealOptions, Revealed, Stop, audit_memory, reveal, verify_recipe,
};
use lastbit_targets::{Arguments, CallingConvention, Kernel, KernelSubject, Layout, Scaling, Shape};

/// Computes one output from its row and column numbers, and its two lists of factors.
struct Each<F>(F);

impl<F: FnMut((usize, usize), &[f32], &[f32]) -> f32> Kernel for Each<F> {
    fn call(&mut self, arguments: &mut Arguments) -> Result<()> {
        let shape @ Shape { m, n, k } = Shape::of(arguments);
        let at = |input: usize, place: usize| f32::from_ne_bytes(arguments.inputs[input].memory().as_chunks().0[place]);
        for (flat, result) in arguments.outputs[0].bytes_mut().as_chunks_mut().0[..m * n].iter_mut().enumerate() {
            let (row, column) = shape.row_and_column(flat);
            let (a, b): (Vec<f32>, Vec<f32>) =
                (0..k).map(|term| (at(0, row * k + term), at(1, term * n + column))).unzip();
            *result = (self.0)((row, column), &a, &b).to_ne_bytes();
        }
        Ok(())
    }
}

fn subject<'a>(each: impl FnMut((usize, usize), &[f32], &[f32]) -> f32 + 'a) -> KernelSubject<'a> {
    let (input, output, kernel) = (Format::F32, Format::F32, Box::new(Each(each)));
    KernelSubject {
        name: "box".into(),
        convention: CallingConvention::Mnk,
        layout: Layout::default(),
        input,
        output,
        kernel,
        origin: Vec::new(),
    }
}

/// A right dot product that also changes one byte, this far from the start of its output.
struct Strays(isize);

impl Kernel for Strays {
    fn call(&mut self, arguments: &mut Arguments) -> Result<()> {
        Each(|_, a: &[f32], b: &[f32]| a[0] * b[0]).call(arguments)?;
        // SAFETY: the harness maps more than a margin on each side of the output.
        unsafe { *arguments.outputs[0].memory_mut().as_mut_ptr().offset(self.0) ^= 1 };
        Ok(())
    }
}

#[test]
fn a_write_to_any_part_of_a_margin_is_seen() {
    for offset in [-4096, -4033, -4032, -2000, -1, 4, 67, 68, 2000, 4099] {
        let mut strays = KernelSubject { kernel: Box::new(Strays(offset)), ..subject(|_, _, _| 0.0) };
        let fault = audit_memory(&mut strays, Shape { m: 1, n: 1, k: 1 }, 0, HarnessOptions::default()).unwrap();
        assert!(fault.is_some_and(|fault| fault.kind == "out-of-bounds"), "{offset}");
    }
}

fn revealed(subject: &mut KernelSubject, shape: Shape) -> Result<Revealed, Stop> {
    reveal(
        subject,
        shape,
        RevealOptions { reach: Reach::OneShape, ..RevealOptions::default() },
        HarnessOptions::default(),
    )
}

fn is_followed(recipe: &Recipe, subject: &mut KernelSubject, shape: Shape) -> bool {
    verify_recipe(recipe, subject, shape, 1, HarnessOptions::default()).unwrap().mismatch().is_none()
}

enum Node {
    Term(usize),
    Add(Box<[Node; 2]>),
    /// A term, fused into a sum.
    Fuse(usize, Box<Node>),
}

impl Node {
    fn random(terms: &[usize], random: &mut Random) -> Node {
        match (terms, random.below(4)) {
            ([only], _) => Node::Term(*only),
            ([first, rest @ ..], 0) => Node::Fuse(*first, Box::new(Node::random(rest, random))),
            _ => {
                let (left, right) = terms.split_at(1 + random.below(terms.len() as u64 - 1) as usize);
                Node::Add(Box::new([Node::random(left, random), Node::random(right, random)]))
            }
        }
    }

    fn sum(&self, a: &[f32], b: &[f32]) -> f32 {
        match self {
            Node::Term(term) => a[*term] * b[*term],
            Node::Add(parts) => parts[0].sum(a, b) + parts[1].sum(a, b),
            Node::Fuse(term, rest) => a[*term].mul_add(b[*term], rest.sum(a, b)),
        }
    }
}

fn shuffled(count: usize, random: &mut Random) -> Vec<usize> {
    let mut terms: Vec<usize> = (0..count).collect();
    terms.sort_by_cached_key(|_| random.bits());
    terms
}

#[test]
fn random_orders_come_back_bit_for_bit_through_their_files() {
    for seed in 0..120 {
        let mut random = Random::new(seed, 0);
        let [m, n, k] = [5, 5, 70].map(|most| 1 + random.below(most) as usize);
        let (shape, trees) =
            (Shape { m, n, k }, [(); 2].map(|()| Node::random(&shuffled(k, &mut random), &mut random)));
        let mut kernel = subject(|(row, column), a, b| {
            trees[usize::from(row == 3 || column % 3 == 2)].sum(a, b) + [0.0, -0.0][seed as usize % 2]
        });
        let recipe = revealed(&mut kernel, shape).unwrap_or_else(|stop| panic!("seed {seed}: {stop:?}")).recipe;
        let again = Recipe::parse(&recipe.to_toml()).unwrap();
        assert!(is_followed(&again, &mut kernel, shape), "seed {seed}");
        // The check can fail: another order does not follow the recipe.
        let mut other = subject(|_, a, b| a.iter().zip(b).map(|(a, b)| a * b).sum());
        assert!(k < 8 || !is_followed(&again, &mut other, shape), "seed {seed}");
    }
}

/// A loop as people write them, for any K.
#[derive(Debug)]
struct Style {
    block: usize,
    halving: bool,
    lanes: usize,
    unroll: usize,
    pairwise: bool,
    fused: [bool; 2],
}

impl Style {
    fn sum(&self, a: &[f32], b: &[f32]) -> f32 {
        if a.len() > self.block && self.halving {
            let half = a.len() / 2 / 8 * 8;
            return self.sum(&a[..half], &b[..half]) + self.sum(&a[half..], &b[half..]);
        } else if a.len() > self.block {
            return a.chunks(self.block).zip(b.chunks(self.block)).map(|(a, b)| self.sum(a, b)).sum();
        }
        let step = |fused: bool, sum: f32, k: usize| if fused { a[k].mul_add(b[k], sum) } else { sum + a[k] * b[k] };
        let (mut lanes, body) = (vec![0.0; self.lanes], a.len() - a.len() % (self.lanes * self.unroll));
        (0..body).for_each(|k| lanes[k % self.lanes] = step(self.fused[0], lanes[k % self.lanes], k));
        while self.pairwise && lanes.len() % 2 == 0 {
            lanes = (0..lanes.len() / 2).map(|lane| lanes[lane] + lanes[lane + lanes.len() / 2]).collect();
        }
        (body..a.len()).fold(lanes.into_iter().sum(), |sum, k| step(self.fused[1], sum, k))
    }
}

#[test]
#[ignore = "full tier: slow"]
fn random_loops_become_rules_that_hold_at_k_that_were_never_tried() {
    for seed in 0..8 {
        let random = &mut Random::new(seed, 1);
        let mut any = |choices: &[usize]| choices[random.below(choices.len() as u64) as usize];
        let (halving, pairwise, fused) = (seed % 4 == 3, any(&[0, 1]) == 1, [any(&[0, 1]) == 1, any(&[0, 1]) == 1]);
        let block = if halving { any(&[64, 128]) } else { any(&[100, 256, usize::MAX]) };
        let style = Style { block, halving, lanes: any(&[1, 3, 4, 8, 16]), unroll: any(&[1, 2]), pairwise, fused };
        let (mut kernel, shape) = (subject(|_, a, b| style.sum(a, b)), Shape { m: 2, n: 1, k: any(&[300, 333, 512]) });
        let found = reveal(&mut kernel, shape, RevealOptions::default(), HarnessOptions::default()).unwrap();
        assert_eq!(found.defeated_at, None, "{style:?}");
        let recipe = Recipe::parse(&found.recipe.to_toml()).unwrap();
        assert_eq!(recipe.to_toml().lines().filter(|line| line.starts_with("[order")).count(), 1, "{style:?}");
        for k in (0..12).map(|_| 1 + random.below(3000) as usize) {
            assert!(is_followed(&recipe, &mut kernel, Shape { k, ..shape }), "{style:?} at {k}");
        }
    }
}

#[test]
fn a_kernel_that_is_wrong_at_other_k_gets_a_recipe_for_one() {
    let mut kernel = subject(|_, a, b| a.iter().zip(b).take(a.len() / 4 * 4).map(|(a, b)| a * b).sum());
    let shape = Shape { m: 2, n: 2, k: 64 };
    let found = reveal(&mut kernel, shape, RevealOptions::default(), HarnessOptions::default()).unwrap();
    assert!(found.defeated_at.is_some_and(|k| k % 4 != 0));
    assert!(found.recipe.check(shape).is_ok() && found.recipe.check(Shape { k: 65, ..shape }).is_err());
}

#[test]
fn one_odd_output_among_many_is_seen() {
    let chain = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let shape = Shape { m: 70, n: 70, k: 33 };
    let recipe = revealed(&mut subject(|_, a, b| chain(a, b)), shape).unwrap().recipe;
    let mut odd =
        subject(|at, a, b| if at == (41, 17) { a[32].mul_add(b[32], chain(&a[..32], b)) } else { chain(a, b) });
    assert_eq!(
        verify_recipe(&recipe, &mut odd, shape, 0, HarnessOptions::default()).unwrap().difference.unwrap().output,
        (41, 17)
    );
}

#[test]
fn wide_sums_and_narrowed_inputs_are_described() {
    let shape = Shape { m: 2, n: 2, k: 700 };
    let words = |each: fn(&[f32], &[f32]) -> f32| {
        revealed(&mut subject(|_, a, b| each(a, b)), shape).unwrap().recipe.explanation().join("\n")
    };
    assert!(
        words(|a, b| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>() as f32)
            .contains("one chain in f64, unfused")
    );
    fn cut(value: &f32) -> f32 {
        f32::from_bits(value.to_bits() & !0x1fff)
    }
    assert!(
        words(|a, b| a.iter().zip(b).fold(0.0, |sum, (a, b)| cut(a).mul_add(cut(b), sum)))
            .contains("inputs are truncated to tf32")
    );
    let upper =
        words(|a, b| f32::from_bits(a.iter().zip(b).fold(0f32, |sum, (a, b)| a.mul_add(*b, sum)).to_bits() & !0xffff));
    assert_eq!(upper, "every output: one chain, fused\nsums are in f32, then truncated to bf16");
}

#[test]
fn what_no_recipe_describes_is_refused() {
    let refusal = |mut kernel: KernelSubject| match revealed(&mut kernel, Shape { m: 2, n: 3, k: 50 }) {
        Err(Stop::Unmatched(reason)) => reason.spelled(Spelling::Command),
        other => panic!("{:?}", other.map(|revealed| revealed.recipe.to_toml())),
    };
    let products = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).collect::<Vec<f32>>();
    let mut random = Random::new(0, 0);
    assert!(
        refusal(subject(|_, a, b| shuffled(50, &mut random).into_iter().map(|term| a[term] * b[term]).sum()))
            .contains("not deterministic")
    );
    assert!(refusal(subject(|_, a, b| products(a, b)[1..].iter().sum())).contains("not this operation"));
    let kahan = |(sum, lost): (f32, f32), term: f32| (sum + (term - lost), (sum + (term - lost)) - sum - (term - lost));
    assert!(refusal(subject(|_, a, b| products(a, b).into_iter().fold((0.0, 0.0), kahan).0)).contains("compensate"));
    let sorted = |mut terms: Vec<f32>| {
        terms.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
        terms.into_iter().sum()
    };
    assert!(refusal(subject(|_, a, b| sorted(products(a, b)))).contains("the data"));
}

#[test]
fn a_mistake_in_a_recipe_is_shown_with_its_line() {
    let recipe = |tree: &str| {
        format!("version = 1\ninputs = \"f32\"\nshape = \"8\"\n[order.a]\ntree = \"\"\"\n0..3 +\n{tree}\"\"\"\n")
    };
    assert!(Recipe::parse(&recipe("(f7..4):f64")).is_ok());
    let rule =
        |steps: &str| format!("version = 1\ninputs = \"f32\"\n[order.a]\nsteps = [\n{{ lanes = 8 }},\n{steps}\n]");
    assert!(Recipe::parse(&rule("{ fold = [4, 2, 1] }, { lanes = 1 }")).is_ok());
    let cases = [
        (rule("{ fold = [4, 2] },\n{ lanes = 1 }"), "line 7: 2 lanes are left"),
        (rule("{ fold = [4, 2, 1] }"), "line 6: at some K the last terms are never added"),
        (rule("{ fold = [3] }"), "line 6: this fold needs a multiple of 6 lanes"),
        (rule("{ fold = [4], fused = true }"), "line 6: { fused = true } does not go"),
        (rule("{ blocks = 4 }"), "line 6: blocks, parts and halves come before"),
        (rule("{ lanes = 0 }"), "line 6: each number"),
        (recipe("3..7"), "line 7: term 3 is added twice"),
        (recipe("4..6"), "line 6: term 7 is never added"),
        (recipe("4..8"), "line 7: `4..8` goes past"),
        (recipe("(4..7"), "line 7: it ends too soon"),
        (recipe("4..7").replace("inputs", "input"), "line 2: unknown field"),
        (recipe("4..7").replace("version = 1", "version = 2\nnew = 1"), "line 1: this lastbit reads version 1"),
    ];
    for (text, mistake) in cases {
        assert!(
            Recipe::parse(&text).is_err_and(|error| error.to_string().starts_with(mistake)),
            "{mistake}: {:?}",
            Recipe::parse(&text).err()
        );
    }
}

fn unit(name: &str, start: f64, a: &[f64], b: &[f64]) -> f64 {
    let (mut c, shape) = ([start], Shape { m: 1, n: 1, k: a.len() });
    Recipe::preset(name)
        .unwrap()
        .interpret(Factors { shape, a, b }, &mut c, Some(Scaling { alpha: 1.0, beta: 1.0 }), &|| Ok(()))
        .unwrap();
    c[0]
}

#[test]
fn matrix_units_keep_as_many_bits_as_their_models_say() {
    let power = |exponent: i32| 2f64.powi(exponent);
    // Four equal products, added to 1.
    for (product, kept) in [(-24, [false, true, true]), (-25, [false, false, true]), (-26, [false; 3])] {
        for (gpu, kept) in ["v100-f16", "a100-f16", "h100-f16"].into_iter().zip(kept) {
            let sum = unit(gpu, 1.0, &[power(-13); 4], &[power(product + 13); 4]);
            assert_eq!(sum, if kept { 1.0 + power(product + 2) } else { 1.0 }, "{gpu}");
        }
    }
    // An f16 result is rounded to nearest, where an f32 one is truncated.
    assert_eq!(unit("a100-f16-f16", 1.0, &[0.75], &[power(-10)]), 1.0 + power(-10));
    assert_eq!(unit("a100-f16", 1.0, &[0.75 * power(-10)], &[power(-13)]), 1.0);
    // CDNA2 sums a block before it meets C, and flushes subnormals.
    assert_eq!(unit("mi250-f16", 1.0, &[power(-13); 4], &[power(-12); 4]), 1.0 + power(-23));
    assert_eq!(["mi100-f16", "mi250-f16"].map(|gpu| unit(gpu, 0.0, &[power(-20)], &[1.0])), [power(-20), 0.0]);
    // CDNA3 rounds C down as it aligns it, so negating every term does not negate the result.
    let tiny = |sign: f64| unit("mi300-f16", sign * power(-30), &[-sign * 1.0], &[1.0]);
    assert_eq!([tiny(1.0), tiny(-1.0)], [-1.0, 1.0 - power(-24)]);
    // A chain starts from C.
    assert_eq!(unit("a100-f64", 1.0, &[power(-53); 2], &[1.0; 2]), 1.0);
}

#[test]
#[ignore = "full tier: slow"]
fn differences_that_ordinary_data_hides_are_seen() {
    type Sum = fn(&[f32], &[f32]) -> f32;
    let shape = Shape { m: 3, n: 3, k: 20 };
    fn terms<'a>(a: &'a [f32], b: &'a [f32]) -> impl DoubleEndedIterator<Item = f64> + 'a {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b))
    }
    fn flushed(value: f32) -> f32 {
        if value.is_subnormal() { 0f32.copysign(value) } else { value }
    }
    fn flushing(a: &[f32], b: &[f32], inputs: fn(f32) -> f32, results: fn(f32) -> f32) -> f32 {
        a.iter().zip(b).fold(0.0, |sum, (&a, &b)| results(inputs(sum) + inputs(results(inputs(a) * inputs(b)))))
    }
    let fused: Sum = |a, b| a.iter().zip(b).fold(0.0, |sum, (a, b)| a.mul_add(*b, sum));
    let pairs: [(Sum, Sum, &str); 5] = [
        (fused, |a, b| terms(a, b).fold(0.0, |sum, term| (f64::from(sum) + term) as f32), "nearly tied"),
        (|a, b| terms(a, b).sum::<f64>() as f32, |a, b| terms(a, b).rev().sum::<f64>() as f32, "cancelling"),
        (|a, b| flushing(a, b, flushed, flushed), |a, b| flushing(a, b, |value| value, flushed), "subnormal"),
        (|a, b| flushing(a, b, flushed, flushed), |a, b| flushing(a, b, flushed, |value| value), "nearly subnormal"),
        (
            fused,
            |a, b| a.iter().zip(b).filter(|term| *term.0 != 0.0).fold(0.0, |sum, (a, b)| a.mul_add(*b, sum)),
            "NaN",
        ),
    ];
    for (first, second, data) in pairs {
        let recipe = revealed(&mut subject(|_, a, b| first(a, b)), shape).expect(data).recipe;
        let checked =
            verify_recipe(&recipe, &mut subject(|_, a, b| second(a, b)), shape, 0, HarnessOptions::default()).unwrap();
        assert!(
            checked.difference.as_ref().is_some_and(|difference| difference.data.ends_with(data)),
            "{data}: {:?}",
            checked.difference
        );
    }
    let words =
        |each: Sum| revealed(&mut subject(|_, a, b| each(a, b)), shape).unwrap().recipe.explanation().join("\n");
    assert!(words(pairs[0].1).contains("rounded to f64 first") && words(pairs[4].1).contains("NaN inputs"));
    let mut special_sizes = subject(|_, a, b| if a.len() % 1024 == 0 { pairs[1].0(a, b) } else { fused(a, b) });
    assert!(
        reveal(&mut special_sizes, shape, RevealOptions::default(), HarnessOptions::default())
            .unwrap()
            .defeated_at
            .is_some()
    );
}
