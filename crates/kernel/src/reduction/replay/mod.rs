//! Computing a recipe on whole matrices, to the bit and at the speed of a tuned kernel.
//!
//! `tiles` vectorises across outputs, and `along` across the terms of one output. Both must agree with the slow
//! interpreter, which `plain` falls back on where they do not apply.

mod along;
mod convert;
mod lanes;
mod plain;
mod scratch;
mod stack;
mod tiles;

use super::product::run_on_threads;
use super::recipe::arithmetic::{Arithmetic, Conversion, Program, Zeros};
use super::recipe::plan::{Plan, Sum};
use super::recipe::rule::Split;
use super::recipe::{OutputGroup, Recipe, Scheme};
use along::NodeGroup;
use convert::UnconvertedInput;
use lanes::{Emulated, Float, Lanes, Portable, Rounder, Roundings};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_float::simd::Level;
use lastbit_targets::{Arguments, Kernel, Layout, Shape, fenv};
use scratch::Scratch;
use stack::Chunk;
use tiles::{Job, Lines, SharedOutput};

/// The least multiply-adds that pay for starting a thread.
const THREAD_WORK: usize = 1 << 22;
/// Reading an input counts as this many multiply-adds.
const READ_WORK: usize = 8;

/// What the running sums are held in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SumType {
    F32,
    F64,
    /// In f64, with each rounding done in software.
    Emulated,
}

impl SumType {
    /// The fastest type that reproduces the recipe. None if only the interpreter can compute it.
    pub fn of(recipe: &Recipe) -> Option<SumType> {
        let Arithmetic { sums, double_rounding, flush, .. } = recipe.arithmetic;
        // Each format that something is rounded to.
        let mut formats = Vec::from_iter(double_rounding);
        for order in &recipe.orders {
            match &order.scheme {
                Scheme::Unit(_) => return None,
                Scheme::Tree(tree) => {
                    formats.extend(tree.additions.iter().map(|addition| addition.format).chain([sums]))
                }
                Scheme::Rule(rule) => formats.extend(rule.formats(sums)),
            }
        }
        let are_all = |wanted: Format| !flush && formats.iter().all(|&format| format == wanted);
        if are_all(Format::F32) && recipe.arithmetic.factors().fits_f32() {
            Some(SumType::F32)
        } else if are_all(Format::F64) {
            Some(SumType::F64)
        } else {
            formats.iter().chain([&sums]).all(|format| format.has_infinity()).then_some(SumType::Emulated)
        }
    }
}

enum Method {
    Tiles { chunks: Vec<Chunk>, is_streamed: bool },
    Along(Vec<NodeGroup>),
}

/// The work for one group of outputs.
struct Task {
    group: OutputGroup,
    plan: Plan,
    zeros: Zeros<f64>,
    /// Whether A and B swap roles, because the group has too few columns to fill a vector.
    is_transposed: bool,
    /// Usually one. If there are several, each makes one part of a split K.
    methods: Vec<Method>,
}

/// The sizes and strides of a call, which its tasks are planned for.
#[derive(Clone, Copy, PartialEq)]
struct Problem {
    shape: Shape,
    layout: Layout,
}

impl Problem {
    fn of(arguments: &Arguments) -> Problem {
        let is_transposed = |input: usize| arguments.inputs.get(input).is_some_and(|array| !array.is_row_major());
        let layout = Layout { a_transposed: is_transposed(0), b_transposed: is_transposed(1) };
        Problem { shape: Shape::of(arguments), layout }
    }

    /// The rows of A, and the columns of B.
    fn lines<'a, T>(self, a: &'a [T], b: &'a [T]) -> [Lines<'a, T>; 2] {
        let Shape { m, n, k } = self.shape;
        let lines = |values: &'a [T], count: usize, has_adjacent_terms: bool| {
            // With one line, its terms lie side by side in either layout.
            if has_adjacent_terms || count == 1 {
                Lines { values, line_step: k, term_step: 1 }
            } else {
                Lines { values, line_step: 1, term_step: count }
            }
        };
        [lines(a, m, !self.layout.a_transposed), lines(b, n, self.layout.b_transposed)]
    }
}

/// Room for whole matrices.
#[derive(Default)]
struct Workspace {
    a: Scratch,
    b: Scratch,
    sums: Scratch,
    /// The sums of each part of a split K but the first.
    later_parts: Scratch,
}

/// A recipe as a kernel. Each input may be row-major or column-major, with no gaps; the output is row-major.
pub struct Replay {
    recipe: Recipe,
    level: Level,
    sum_type: SumType,
    /// The sizes and strides of the last call, which `tasks` were planned for.
    problem: Option<Problem>,
    tasks: Vec<Task>,
    workspace: Workspace,
    /// One for each thread that it may use.
    thread_scratches: Vec<Scratch>,
}

impl Replay {
    /// It fails if only the interpreter can compute the recipe.
    pub fn new(recipe: &Recipe, threads: usize, level: Level) -> Result<Replay> {
        let sum_type = SumType::of(recipe).ok_or_else(|| {
            Error::usage("a matrix unit, or a sum in a format with no infinity, has no fast replay to time")
        })?;
        Ok(Replay {
            recipe: recipe.clone(),
            level,
            sum_type,
            problem: None,
            tasks: Vec::new(),
            workspace: Workspace::default(),
            thread_scratches: (0..threads).map(|_| Scratch::default()).collect(),
        })
    }

    /// How an addition in `format` rounds.
    fn roundings(&self, format: Format) -> Roundings {
        let Arithmetic { sums, flush, .. } = self.recipe.arithmetic;
        let rounder = |format: Format, flush: bool| {
            Rounder::new(Conversion::nearest(format), flush).expect("`SumType::of` has checked the formats")
        };
        let first = self.recipe.arithmetic.first_rounding(format);
        Roundings {
            sum: rounder(first, flush && first == format),
            second: (first != format).then(|| rounder(format, flush)),
            product: rounder(sums, flush),
        }
    }

    fn threads_at(&self, Shape { m, n, k }: Shape) -> usize {
        ((m * n + READ_WORK * (m + n)).saturating_mul(k) / THREAD_WORK).clamp(1, self.thread_scratches.len())
    }

    /// Chooses how to compute one group of outputs.
    fn plan_task<V: Lanes>(&self, problem: Problem, group: OutputGroup) -> Task {
        let order = &self.recipe.orders[group.order];
        let Program::Plan { plan, seed, .. } = order.program(problem.shape.k, self.recipe.arithmetic.sums) else {
            unreachable!("a matrix unit has no `SumType`")
        };
        let [a, b] = problem.lines::<V::T>(&[], &[]);
        let is_transposed = group.columns.len() < V::WIDTH && group.rows.len() > group.columns.len();
        let (rows, across) = if is_transposed { (group.columns.len(), a) } else { (group.rows.len(), b) };
        let is_streamed = tiles::streams::<V>(rows, &across);
        let is_native = self.sum_type != SumType::Emulated;
        let lanes = along::groups(&plan, plan.root()).iter().map(|group| group.width).max().unwrap_or(1);
        let is_one_output = group.rows.len() * group.columns.len() == 1;
        // Vectorise along K if the terms are adjacent in memory, and there is one output or far more lanes than rows.
        let goes_along = is_native && a.term_step == 1 && b.term_step == 1 && (is_one_output || rows * 4 <= lanes);
        let method = |&root: &Sum| {
            if goes_along {
                return Method::Along(along::groups(&plan, root));
            }
            let most = if is_streamed { tiles::STREAMED_TERMS } else { tiles::PACKED_TERMS };
            Method::Tiles { chunks: stack::chunks(&plan, root, most, &|format| self.roundings(format)), is_streamed }
        };
        // With too few rows to share among the threads, give each part of a split K its own jobs instead.
        let is_split = order.rule().is_some_and(|rule| matches!(rule.splits.first(), Some(Split::Parts { .. })));
        let shares_parts = is_split && is_native && self.threads_at(problem.shape) > 1 && rows <= 4 * V::ROWS;
        let methods = if shares_parts { plan.blocks.iter().map(method).collect() } else { vec![method(&plan.root())] };
        Task { group, plan, zeros: seed.zeros(), is_transposed, methods }
    }

    fn run<V: Lanes>(&mut self, problem: Problem, arguments: &mut Arguments) {
        let shape @ Shape { m, n, k } = problem.shape;
        if self.problem.replace(problem) != Some(problem) {
            self.tasks =
                self.recipe.groups(shape).into_iter().map(|group| self.plan_task::<V>(problem, group)).collect();
        }
        let threads = self.threads_at(shape);
        let Replay { recipe: Recipe { arithmetic, .. }, tasks, workspace, thread_scratches, .. } = self;
        let level = self.level;
        let unconverted = |bytes| UnconvertedInput { bytes, arithmetic, level };

        // Converting B a row at a time, as it is packed, saves a trip through memory.
        let is_tiled = |task: &Task| !task.is_transposed && matches!(task.methods[0], Method::Tiles { .. });
        let converts_while_packing = n > 1
            && !problem.layout.b_transposed
            && !convert::is_read_as_stored::<V::T>(arithmetic)
            && tasks.iter().all(is_tiled);
        let given_b = arguments.inputs.get(1).map(|b| unconverted(b.memory()));
        let b: &[V::T] = match given_b {
            Some(_) if converts_while_packing => &[],
            Some(b) => b.all(k * n, &mut workspace.b),
            // A plain sum has no B.
            None => {
                let ones = workspace.b.take(k);
                ones.fill(<V::T>::nearest(1.0));
                ones
            }
        };
        let unconverted_b = given_b.filter(|_| converts_while_packing);
        let [a, b] = problem.lines(unconverted(arguments.inputs[0].memory()).all(m * k, &mut workspace.a), b);

        let c = arguments.outputs[0].bytes_mut();
        let sums_in_place = convert::is_stored_as_summed::<V::T>(arithmetic);
        let sums: &mut [V::T] = if sums_in_place { bytemuck::cast_slice_mut(c) } else { workspace.sums.take(m * n) };
        let most_parts = tasks.iter().map(|task| task.methods.len()).max().unwrap_or(1);
        let later_parts = workspace.later_parts.take::<V::T>((most_parts - 1) * m * n);
        let part_sums = [&mut *sums].into_iter().chain(later_parts.chunks_mut(m * n));
        let outputs: Vec<SharedOutput<V::T>> = part_sums.map(|values| SharedOutput::new(values, n)).collect();

        let mut jobs = Vec::new();
        for task @ Task { group, is_transposed, methods, .. } in tasks.iter() {
            // With a split K, the seed's final zero is added once, after the parts are joined. Adding -0 does nothing.
            let last = if methods.len() > 1 { -0.0 } else { task.zeros.last };
            let zeros = Zeros { initial: <V::T>::nearest(task.zeros.initial), last: <V::T>::nearest(last) };
            let pieces = threads.div_ceil(methods.len());
            for (method, &c) in methods.iter().zip(&outputs) {
                let mut job = Job { a, b, unconverted_b, c, rows: &group.rows, columns: &group.columns, zeros };
                if *is_transposed {
                    job = Job { a: b, b: a, c: c.transposed(), rows: job.columns, columns: job.rows, ..job };
                }
                // The longer side is shared among the threads, in whole tiles.
                if job.columns.len() >= job.rows.len() {
                    let size = job.columns.len().div_ceil(pieces).next_multiple_of(2 * V::WIDTH);
                    jobs.extend(job.columns.chunks(size).map(|columns| (Job { columns, ..job }, task, method)));
                } else {
                    let size = job.rows.len().div_ceil(pieces).next_multiple_of(V::ROWS);
                    jobs.extend(job.rows.chunks(size).map(|rows| (Job { rows, ..job }, task, method)));
                }
            }
        }
        run_on_threads(jobs, &mut thread_scratches[..threads], |(job, task, method), scratch| match method {
            Method::Tiles { chunks, is_streamed } => tiles::run::<V>(level, job, chunks, *is_streamed, scratch),
            Method::Along(groups) => along::run(level, job, &task.plan, groups),
        });

        // Join the parts of each split K, in order.
        for Task { group, zeros, methods, .. } in tasks.iter().filter(|task| task.methods.len() > 1) {
            for flat in group.rows.iter().flat_map(|row| group.columns.iter().map(move |column| row * n + column)) {
                let later = (1..methods.len()).map(|part| later_parts[(part - 1) * m * n + flat]);
                sums[flat] = later.fold(sums[flat], |sum, part| sum + part) + <V::T>::nearest(zeros.last);
            }
        }
        if !sums_in_place {
            convert::outputs(level, *arithmetic, workspace.sums.take::<V::T>(m * n), c);
        }
    }

    fn run_native<T: Float>(&mut self, problem: Problem, arguments: &mut Arguments) {
        match self.level.name() {
            "avx512" => self.run::<T::Avx512>(problem, arguments),
            "avx2" => self.run::<T::Avx2>(problem, arguments),
            _ => self.run::<Portable<T>>(problem, arguments),
        }
    }
}

impl Kernel for Replay {
    fn call(&mut self, arguments: &mut Arguments) -> Result<()> {
        let problem = Problem::of(arguments);
        if self.problem != Some(problem) {
            self.recipe.check(problem.shape)?;
        }
        fenv::standard(|| match self.sum_type {
            SumType::F32 => self.run_native::<f32>(problem, arguments),
            SumType::F64 => self.run_native::<f64>(problem, arguments),
            SumType::Emulated => self.run::<Emulated>(problem, arguments),
        });
        Ok(())
    }
}
