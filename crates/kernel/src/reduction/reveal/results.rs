//! A kernel's results on fresh data, recorded so that many guesses at its recipe can be tried against them.
//!
//! The rows of A are copies of a few *lines* of data, and so are the columns of B. Outputs with the same two lines and
//! the same order must agree, so every output is checked for the cost of interpreting a few.

use super::data::{Aspect, DataKind};
use crate::harness::{Axis, KernelHarness, Stop};
use crate::reduction::recipe::arithmetic::{Arithmetic, Program, ScaledOutput};
use lastbit_array::nearest_bits;
use lastbit_float::{Format, Random, Type};
use lastbit_targets::{Scaling, Shape};

/// The most lines of data for A, and for B.
const LINES: usize = 8;
/// Outputs of one class with the same lines should agree. Each call records up to this many per class that do not.
const MAX_OUTLIERS: usize = 4;

/// The budget for recording results at one shape.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// How many results are wanted for each class.
    results: usize,
    /// The minimum number of calls, whatever they cost.
    least_calls: usize,
    /// The limit on multiply-adds, unless `least_calls` needs more.
    work: u64,
    /// The limit on time in the kernel, unless `least_calls` needs more.
    seconds: f64,
    kinds: &'static [DataKind],
}

impl Effort {
    pub const FULL: Effort = Effort {
        results: 400,
        least_calls: DataKind::FINITE.len(),
        work: 1 << 33,
        seconds: f64::INFINITY,
        kinds: DataKind::FINITE,
    };
    pub const BRIEF: Effort = Effort { results: 96, least_calls: 2, work: 1 << 27, ..Effort::FULL };
    /// Used at each of the hundreds of other K. It has a time limit, since a kernel in Python is far slower than its
    /// multiply-adds suggest.
    pub const OTHER_K: Effort = Effort { seconds: 0.01, ..Effort::BRIEF };
    pub const NON_FINITE: Effort = Effort { kinds: &[DataKind::NonFinite], ..Effort::BRIEF };

    /// How many calls to make: enough to get the wanted results from the smallest class, within the budget.
    fn calls(self, harness: &KernelHarness, smallest_class: usize) -> usize {
        let Shape { m, n, k } = harness.shape;
        let pairs_of_lines = m.min(LINES) * n.min(LINES);
        // Interpreting one term costs about as much as 256 multiply-adds in the kernel.
        let affordable = (self.work / (harness.call_cost() + (256 * pairs_of_lines * k) as u64)) as usize;
        let wanted = self.results.div_ceil(smallest_class.min(pairs_of_lines)).max(self.kinds.len());
        // A single output may have been put in the wrong class, and each call tests it only once. So make more calls if
        // they are cheap.
        let for_single_outputs = (affordable / 16).min(self.results / 2);
        wanted.max(for_single_outputs).min(affordable).max(self.least_calls)
    }
}

/// An output whose bits are not the recipe's.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Its row and column.
    pub output: (usize, usize),
    /// What sort of data showed it.
    pub data: &'static str,
    /// Alpha and beta, if they were not 1 and 0.
    pub scaling: Option<Scaling>,
    /// The output's format.
    pub format: Format,
    /// What the kernel gave.
    pub kernel_bits: u64,
    /// What the recipe gives.
    pub recipe_bits: u64,
    /// Whether the buffers were off their aligned addresses.
    pub is_unaligned: bool,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [kernel, recipe] = [self.kernel_bits, self.recipe_bits].map(|bits| Type::Float(self.format).describe(bits));
        let (row, column) = self.output;
        let scaling = self.scaling.map(|Scaling { alpha, beta }| format!(" with alpha = {alpha} and beta = {beta}"));
        write!(
            f,
            "on {} data{}{}, C[{row}, {column}] is {kernel}, and the recipe gives {recipe}",
            self.data,
            if self.is_unaligned { " in unaligned buffers" } else { "" },
            scaling.unwrap_or_default()
        )
    }
}

/// The data of one input.
struct LineData {
    lines: Vec<Vec<f64>>,
    /// The line that each row of A, or each column of B, is a copy of.
    choices: Vec<usize>,
}

impl LineData {
    /// Fresh lines for the rows of A, or for the columns of B. `round` picks the variations of the data.
    fn draw(harness: &KernelHarness, kind: DataKind, axis: Axis, round: usize, random: &mut Random) -> LineData {
        let Shape { m, n, k } = harness.shape;
        if axis == Axis::Columns && harness.b.is_none() {
            return LineData { lines: vec![vec![1.0; k]], choices: vec![0] };
        }
        let count = if axis == Axis::Rows { m } else { n };
        let most = match kind.aspect() {
            Aspect::SignOfZero => 1,
            _ if kind.is_slow() => 3,
            _ => LINES,
        };
        let lines = (0..count.min(most)).map(|index| kind.line(axis, index + round, harness, random)).collect();
        let choose = |index: usize| if count <= most { index } else { random.below(most as u64) as usize };
        LineData { lines, choices: (0..count).map(choose).collect() }
    }

    /// Switches most rows to a line of ones, so that few compute on slow subnormals. The first three rows, and the
    /// first row of each class, keep the real data.
    fn spare_most_rows(&mut self, classes: &[ClassTally]) {
        let ones = self.lines.len();
        for (row, choice) in self.choices.iter_mut().enumerate() {
            let is_spared = row >= 3 && classes.iter().all(|class| class.first_row != row);
            *choice = if is_spared { ones } else { row % ones };
        }
        self.lines.push(vec![1.0; self.lines[0].len()]);
    }
}

#[derive(Clone, Copy, Default)]
struct ClassTally {
    outputs: usize,
    first_row: usize,
}

/// Counts each class's outputs, and finds its first row. `classes` has `n` entries to a row.
fn tally(classes: &[u16], n: usize) -> Vec<ClassTally> {
    let mut tallies = vec![ClassTally::default(); 1 + usize::from(classes.iter().copied().max().unwrap_or(0))];
    for (row, classes) in classes.chunks(n).enumerate().rev() {
        for run in classes.chunk_by(|a, b| a == b) {
            let tally = &mut tallies[usize::from(run[0])];
            tally.outputs += run.len();
            tally.first_row = row;
        }
    }
    tallies
}

/// One output of the kernel, with the lines of A and B that it was computed from.
struct Sample {
    /// The output, counted row by row.
    flat: usize,
    a_line: usize,
    b_line: usize,
    scaled: Option<ScaledOutput>,
    bits: u64,
}

/// The results on one set of inputs.
struct Batch {
    kind: DataKind,
    a_lines: Vec<Vec<f64>>,
    b_lines: Vec<Vec<f64>>,
    samples: Vec<Sample>,
}

/// Samples the last call's outputs: one for each class and pair of lines, and up to `MAX_OUTLIERS` per class that
/// differ from the first output with the same class and lines.
fn take_samples(
    harness: &KernelHarness,
    classes: &[u16],
    class_count: usize,
    a: &LineData,
    b: &LineData,
) -> Vec<Sample> {
    let c = &harness.c;
    let n = harness.shape.n;
    let row_bytes = |row: usize| &c.bytes()[row * n * c.format.bytes()..][..n * c.format.bytes()];
    let row_classes = |row: usize| &classes[row * n..][..n];
    // A may have one more line, of ones.
    let mut first_bits = vec![[None; (LINES + 1) * LINES]; class_count];
    let mut rows_by_line = vec![Vec::new(); LINES + 1];
    let mut outliers = vec![0; class_count];
    let mut row_bits = vec![0; n];
    let mut samples = Vec::new();
    for (row, &a_line) in a.choices.iter().enumerate() {
        // A row has nothing new if a recent one had the same line, the same classes and the same results.
        let is_alike = |&other: &usize| row_bytes(other) == row_bytes(row) && row_classes(other) == row_classes(row);
        if rows_by_line[a_line].iter().rev().take(4).any(is_alike) {
            continue;
        }
        rows_by_line[a_line].push(row);
        c.read_row(row, &mut row_bits);
        for (column, (&b_line, &bits)) in b.choices.iter().zip(&row_bits).enumerate() {
            let flat = row * n + column;
            let class = usize::from(classes[flat]);
            match &mut first_bits[class][a_line * LINES + b_line] {
                first @ None => *first = Some(bits),
                Some(first) if *first == bits || c.format.same(*first, bits) || outliers[class] == MAX_OUTLIERS => {
                    continue;
                }
                Some(_) => outliers[class] += 1,
            }
            samples.push(Sample { flat, a_line, b_line, scaled: None, bits });
        }
    }
    samples
}

/// Picks alpha and beta for a call in which C already holds the sums. They nearly cancel, so that every rounding shows.
/// Kernels special-case alpha = 1, beta = 1 and beta = 0, so `turn` cycles through those too.
fn cancelling_scaling(turn: u64, random: &mut Random) -> Scaling {
    let any = 1.0 + random.unit();
    let near_minus_one = -1.0 - random.unit() / 256.0;
    let scalars = match turn % 4 {
        0 => [any, any * near_minus_one],
        1 => [near_minus_one, 1.0],
        2 => [1.0, near_minus_one],
        _ => [any, 0.0],
    };
    let [alpha, beta] = scalars.map(|value| f64::from(value as f32));
    Scaling { alpha, beta }
}

/// A kernel's results at one shape.
pub(super) struct RecordedResults {
    pub shape: Shape,
    batches: Vec<Batch>,
    /// How many samples were taken without scaling. Each stands for all the outputs with the same class and lines.
    pub distinct_sums: u64,
}

impl RecordedResults {
    /// Calls the kernel on each kind of data in turn, and samples its outputs. `classes` says which outputs should be
    /// computed alike. With `tries_scaling`, some calls are repeated with alpha and beta.
    pub fn record(
        harness: &mut KernelHarness,
        classes: &[u16],
        effort: Effort,
        tries_scaling: bool,
        random: &mut Random,
    ) -> Result<RecordedResults, Stop> {
        let shape = harness.shape;
        let tallies = tally(classes, shape.n);
        let smallest_class = tallies.iter().map(|class| class.outputs).filter(|&size| size > 0).min().unwrap_or(1);
        let calls = effort.calls(harness, smallest_class);
        let mut results = RecordedResults { shape, batches: Vec::new(), distinct_sums: 0 };
        let mut scaling_turn = random.below(4);
        for (index, &kind) in effort.kinds.iter().cycle().take(calls).enumerate() {
            if index >= effort.least_calls && harness.seconds() > effort.seconds {
                break;
            }
            let round = index / effort.kinds.len();
            let mut a = LineData::draw(harness, kind, Axis::Rows, round, random);
            let b = LineData::draw(harness, kind, Axis::Columns, round, random);
            if kind.is_slow() && shape.m > LINES {
                a.spare_most_rows(&tallies);
            }
            harness.fill_rows_of_a(&a.lines, &a.choices);
            harness.fill_columns_of_b(&b.lines, &b.choices);
            harness.run()?;
            let mut samples = take_samples(harness, classes, tallies.len(), &a, &b);
            results.distinct_sums += samples.len() as u64;
            if tries_scaling && (index == 0 || calls > 2) && kind.is_ordinary_in_size() {
                let before = harness.c.values();
                scaling_turn += 1;
                let scaling @ Scaling { alpha, beta } = cancelling_scaling(scaling_turn, random);
                harness.run_scaled(scaling)?;
                for sample in take_samples(harness, classes, tallies.len(), &a, &b) {
                    let scaled = Some(ScaledOutput { alpha, beta, start: before[sample.flat] });
                    samples.push(Sample { scaled, ..sample });
                }
            }
            results.batches.push(Batch { kind, a_lines: a.lines, b_lines: b.lines, samples });
        }
        Ok(results)
    }

    /// The first recorded result that differs from what its program gives, among those that test one of `aspects`.
    /// `program` takes an output's flat index, and returns None to skip that output.
    pub fn first_difference<'a>(
        &self,
        aspects: &[Aspect],
        arithmetic: &Arithmetic,
        program: impl Fn(usize) -> Option<&'a Program>,
    ) -> Option<Difference> {
        let format = arithmetic.output;
        let as_multiplied = |lines: &[Vec<f64>]| -> Vec<Vec<f64>> {
            lines.iter().map(|line| line.iter().map(|&value| arithmetic.input(value)).collect()).collect()
        };
        self.batches.iter().find_map(|batch| {
            let aspect = |sample: &Sample| if sample.scaled.is_some() { Aspect::Scaling } else { batch.kind.aspect() };
            let mut samples = batch.samples.iter().filter(|sample| aspects.contains(&aspect(sample))).peekable();
            samples.peek()?;
            let a = as_multiplied(&batch.a_lines);
            let b = as_multiplied(&batch.b_lines);
            samples.find_map(|&Sample { flat, a_line, b_line, scaled, bits }| {
                let recipe_bits =
                    nearest_bits(format, arithmetic.output(program(flat)?, &a[a_line], &b[b_line], scaled)?);
                (!format.same(bits, recipe_bits)).then(|| Difference {
                    output: self.shape.row_and_column(flat),
                    data: batch.kind.name(),
                    scaling: scaled.map(|ScaledOutput { alpha, beta, .. }| Scaling { alpha, beta }),
                    format,
                    kernel_bits: bits,
                    recipe_bits,
                    is_unaligned: false,
                })
            })
        })
    }
}
