//! Random orders, run as black boxes in plain Rust, must be revealed to the bit; what has no recipe must be refused.

use lastbit_float::{Format, Random};
use lastbit_kernel::{Recipe, Revealed, Stop, follows, reveal};
use lastbit_targets::{Kernel, KernelSubject, Layout, Operation, Shape};

/// Computes one output from its row and column numbers, and its two lists of factors.
struct Each<F>(F);

impl<F: FnMut((usize, usize), &[f32], &[f32]) -> f32> Kernel for Each<F> {
    fn multiply(&mut self, Shape { m, n, k }: Shape, a: &mut [u8], b: &mut [u8], c: &mut [u8]) -> Result<(), String> {
        let at = |bytes: &[u8], place: usize| f32::from_ne_bytes(bytes.as_chunks().0[place]);
        for (flat, result) in c.as_chunks_mut().0[..m * n].iter_mut().enumerate() {
            let (row, column): (Vec<f32>, Vec<f32>) =
                (0..k).map(|term| (at(a, flat / n * k + term), at(b, term * n + flat % n))).unzip();
            *result = (self.0)((flat / n, flat % n), &row, &column).to_ne_bytes();
        }
        Ok(())
    }
}

fn subject<'a>(each: impl FnMut((usize, usize), &[f32], &[f32]) -> f32 + 'a) -> KernelSubject<'a> {
    let (input, output, kernel) = (Format::F32, Format::F32, Box::new(Each(each)));
    KernelSubject {
        name: "box".into(),
        operation: Operation::Mnk,
        layout: Layout::default(),
        input,
        output,
        kernel,
        origin: Vec::new(),
    }
}

fn revealed(subject: &mut KernelSubject, shape: Shape) -> Result<Revealed, Stop> {
    reveal(subject, shape, 0, &|_| Ok(()))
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
        assert_eq!(follows(&again, &mut kernel, shape, seed + 1, &|_| Ok(())).unwrap().1, None, "seed {seed}");
        // The check can fail: another order does not follow the recipe.
        let other =
            follows(&again, &mut subject(|_, a, b| a.iter().zip(b).map(|(a, b)| a * b).sum()), shape, 0, &|_| Ok(()));
        assert!(k < 8 || other.unwrap().1.is_some(), "seed {seed}");
    }
}

#[test]
fn wide_sums_and_narrowed_inputs_are_described() {
    let shape = Shape { m: 2, n: 2, k: 40 };
    let words = |each: fn(&[f32], &[f32]) -> f32| {
        revealed(&mut subject(|_, a, b| each(a, b)), shape).unwrap().recipe.words().join("\n")
    };
    assert!(
        words(|a, b| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>() as f32)
            .contains("39 addition(s) in f64")
    );
    fn cut(value: &f32) -> f32 {
        f32::from_bits(value.to_bits() & !0x1fff)
    }
    assert!(
        words(|a, b| a.iter().zip(b).fold(0.0, |sum, (a, b)| cut(a).mul_add(cut(b), sum)))
            .contains("inputs are truncated to tf32")
    );
}

#[test]
fn what_no_recipe_describes_is_refused() {
    let refusal = |mut kernel: KernelSubject| match revealed(&mut kernel, Shape { m: 2, n: 3, k: 50 }) {
        Err(Stop::Refused(reason)) => reason,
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
    let cases = [
        (recipe("3..7"), "line 7: term 3 is added twice"),
        (recipe("4..6"), "line 6: term 7 is never added"),
        (recipe("4..8"), "line 7: `4..8` goes past"),
        (recipe("(4..7"), "line 7: it ends too soon"),
        (recipe("4..7").replace("inputs", "input"), "line 2: unknown field"),
        (recipe("4..7").replace("version = 1", "version = 2\nnew = 1"), "line 1: this lastbit reads version 1"),
    ];
    for (text, mistake) in cases {
        assert!(
            Recipe::parse(&text).is_err_and(|error| error.starts_with(mistake)),
            "{mistake}: {:?}",
            Recipe::parse(&text).err()
        );
    }
}

#[test]
fn matrix_units_keep_as_many_bits_as_their_models_say() {
    // Four equal products, added to 1.
    for (product, kept) in [(-24, [false, true, true]), (-25, [false, false, true]), (-26, [false; 3])] {
        for (gpu, kept) in ["v100-f16", "a100-f16", "h100-f16"].into_iter().zip(kept) {
            let sum = Recipe::preset(gpu).unwrap().output(
                (0, 0),
                1.0,
                &[2f64.powi(-13); 4],
                &[2f64.powi(product + 13); 4],
                &mut Vec::new(),
            );
            assert_eq!(sum, if kept { 1.0 + 2f64.powi(product + 2) } else { 1.0 }, "{gpu}");
        }
    }
}
