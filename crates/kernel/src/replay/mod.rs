//! Computing a recipe on whole matrices, to the bit and at the speed of a tuned kernel.

mod along;
mod convert;
mod lanes;
mod plain;
mod stack;
mod tiles;

use crate::recipe::arithmetic::{Arithmetic, Program};
use crate::recipe::plan::{Plan, Sum};
use crate::recipe::rule::Split;
use crate::recipe::{Cell, Recipe, Way};
use convert::Stored;
use lanes::{Float, How, Lanes, Portable, Rounder, Soft};
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Format, Rounding};
use lastbit_targets::{Kernel, Layout, Shape, fenv};
use stack::Chunk;
use std::sync::Mutex;
use tiles::{Job, Lines, Room, Shared};

/// The least multiply-adds that pay for starting a thread. Reading an input counts as this many.
const THREAD_WORK: usize = 1 << 22;
const READ_WORK: usize = 8;

/// What the sums are held in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Single,
    Double,
    Soft,
}

enum Method {
    Tiles { chunks: Vec<Chunk>, is_streamed: bool },
    Along(Vec<(Sum, usize)>),
}

/// One cell's work. If it has several methods, each makes one part of a split K.
struct Task {
    cell: Cell,
    plan: Plan,
    zeros: [f64; 2],
    /// Whether it is computed as the transpose, to have more columns.
    is_turned: bool,
    methods: Vec<Method>,
}

/// A recipe as a kernel.
pub struct Replay {
    recipe: Recipe,
    layout: Layout,
    threads: usize,
    level: Level,
    mode: Mode,
    shape: Option<Shape>,
    tasks: Vec<Task>,
    /// For A, B, the sums, and the parts of a split K.
    rooms: [Room; 4],
    thread_rooms: Vec<Room>,
}

/// Shares `jobs` among as many threads as there are rooms.
pub(crate) fn share<J: Send, R: Send>(jobs: Vec<J>, rooms: &mut [R], work: impl Fn(J, &mut R) + Sync) {
    let (helpers, queue) = (jobs.len().saturating_sub(1), Mutex::new(jobs.into_iter()));
    let serve = |room: &mut R| std::iter::from_fn(|| queue.lock().ok()?.next()).for_each(|job| work(job, room));
    let Some((own, others)) = rooms.split_first_mut() else { return };
    std::thread::scope(|scope| {
        others.iter_mut().take(helpers).for_each(|room| _ = scope.spawn(|| serve(room)));
        serve(own)
    })
}

pub(crate) fn mode_of(recipe: &Recipe) -> Option<Mode> {
    let Arithmetic { sums, twice, flush, .. } = recipe.arithmetic;
    // Each format that something is rounded to.
    let mut formats = Vec::from_iter(twice);
    for order in &recipe.orders {
        match &order.way {
            Way::Unit(_) => return None,
            Way::Tree(tree) => formats.extend(tree.additions.iter().map(|addition| addition.format).chain([sums])),
            Way::Rule(rule) => formats.extend(rule.formats(sums)),
        }
    }
    let are_all = |format: Format| !flush && formats.iter().all(|&own| own == format);
    if are_all(Format::F32) && recipe.arithmetic.factors().fits_f32() {
        Some(Mode::Single)
    } else if are_all(Format::F64) {
        Some(Mode::Double)
    } else {
        formats.iter().chain([&sums]).all(|format| format.has_infinity()).then_some(Mode::Soft)
    }
}

impl Replay {
    /// It fails if only the interpreter can compute the recipe.
    pub fn new(recipe: &Recipe, layout: Layout, threads: usize, level: Level) -> Result<Replay> {
        let mode = mode_of(recipe).ok_or_else(|| {
            Error::usage("a matrix unit, or a sum in a format with no infinity, has no fast replay to time")
        })?;
        let (recipe, thread_rooms) = (recipe.clone(), (0..threads).map(|_| Room::default()).collect());
        Ok(Replay {
            recipe,
            layout,
            threads,
            level,
            mode,
            shape: None,
            tasks: Vec::new(),
            rooms: Default::default(),
            thread_rooms,
        })
    }

    fn how(&self, format: Format) -> How {
        let Arithmetic { sums, flush, .. } = self.recipe.arithmetic;
        let rounder = |format: Format, flush: bool| {
            Rounder::new((format, Rounding::Nearest), flush).expect("the mode was checked")
        };
        let first = self.recipe.arithmetic.first_rounding(format);
        How {
            sum: rounder(first, flush && first == format),
            again: (first != format).then(|| rounder(format, flush)),
            product: rounder(sums, flush),
        }
    }

    fn lines<'a, T>(&self, Shape { m, n, k }: Shape, a: &'a [T], b: &'a [T]) -> [Lines<'a, T>; 2] {
        // With one line, its terms lie side by side in either layout.
        let lines = |values: &'a [T], count: usize, has_terms_together: bool| match has_terms_together || count == 1 {
            true => Lines { values, line_step: k, term_step: 1 },
            false => Lines { values, line_step: 1, term_step: count },
        };
        [lines(a, m, !self.layout.0[0]), lines(b, n, self.layout.0[1])]
    }

    fn threads_at(&self, Shape { m, n, k }: Shape) -> usize {
        ((m * n + READ_WORK * (m + n)).saturating_mul(k) / THREAD_WORK).clamp(1, self.threads)
    }

    fn task<V: Lanes>(&self, shape: Shape, cell: Cell) -> Task {
        let order = &self.recipe.orders[cell.order];
        let Program::Plan(plan, seed, _) = order.program(shape.k, self.recipe.arithmetic.sums) else {
            unreachable!("a unit has no mode")
        };
        let ([a, b], (rows, columns)) = (self.lines::<V::T>(shape, &[], &[]), (cell.rows.len(), cell.columns.len()));
        let is_turned = columns < V::WIDTH && rows > columns;
        let (rows, columns, across) = if is_turned { (columns, rows, a) } else { (rows, columns, b) };
        let is_split =
            matches!(&order.way, Way::Rule(rule) if matches!(rule.splits.first(), Some(Split::Parts { .. })));
        let is_streamed = tiles::streams::<V>(rows, &across);
        let lanes = along::groups(&plan, plan.root()).iter().map(|group| group.1).max().unwrap_or(1);
        let goes_along = self.mode != Mode::Soft
            && [a.term_step, b.term_step] == [1; 2]
            && (rows * columns == 1 || rows * 4 <= lanes);
        let method = |&root: &Sum| match goes_along {
            true => Method::Along(along::groups(&plan, root)),
            false => {
                let most = if is_streamed { tiles::STREAMED_TERMS } else { tiles::PACKED_TERMS };
                Method::Tiles { chunks: stack::chunks(&plan, root, most, &|format| self.how(format)), is_streamed }
            }
        };
        // The parts of a split K go to different threads, where there are too few rows to share out.
        let is_shared = is_split && self.threads_at(shape) > 1 && rows <= 4 * V::ROWS && self.mode != Mode::Soft;
        let methods = if is_shared { plan.blocks.iter().map(method).collect() } else { vec![method(&plan.root())] };
        Task { cell, plan, zeros: seed.zeros(), is_turned, methods }
    }

    fn run<V: Lanes>(&mut self, shape @ Shape { m, n, k }: Shape, [a, b, c]: [&mut [u8]; 3]) {
        if self.shape.replace(shape) != Some(shape) {
            self.tasks = self.recipe.cells(shape).into_iter().map(|cell| self.task::<V>(shape, cell)).collect();
        }
        let (level, arithmetic, threads, mut rooms) =
            (self.level, self.recipe.arithmetic, self.threads_at(shape), std::mem::take(&mut self.rooms));
        let [a_room, b_room, sums_room, parts_room] = &mut rooms;
        let stored = |bytes| Stored { bytes, arithmetic: &arithmetic, level };
        // Converting B as it is packed saves a trip through memory.
        let is_tiled = |task: &Task| !task.is_turned && matches!(task.methods[0], Method::Tiles { .. });
        let converts_rows = n > 1
            && !self.layout.0[1]
            && !convert::is_read_as_stored::<V::T>(&arithmetic)
            && self.tasks.iter().all(is_tiled);
        let stored_b = converts_rows.then(|| stored(b));
        let b: &[V::T] = if converts_rows {
            &[]
        } else if b.is_empty() {
            // A sum has no B.
            b_room.take(k).fill(<V::T>::nearest(1.0));
            b_room.take(k)
        } else {
            stored(b).all(k * n, b_room)
        };
        let [a, b] = self.lines(shape, stored(a).all(m * k, a_room), b);
        let is_direct = convert::is_stored_as_summed::<V::T>(&arithmetic);
        let sums: &mut [V::T] = if is_direct {
            bytemuck::cast_slice_mut(&mut c[..m * n * size_of::<V::T>()])
        } else {
            sums_room.take(m * n)
        };
        let later_parts = self.tasks.iter().map(|task| task.methods.len() - 1).max().unwrap_or(0);
        let parts = parts_room.take::<V::T>(later_parts * m * n);
        let outputs: Vec<Shared<V::T>> =
            [&mut *sums].into_iter().chain(parts.chunks_mut(m * n)).map(|values| Shared::new(values, n)).collect();
        let mut jobs = Vec::new();
        for task @ Task { cell, is_turned, methods, .. } in &self.tasks {
            let zeros = [task.zeros[0], if methods.len() > 1 { -0.0 } else { task.zeros[1] }].map(<V::T>::nearest);
            for (method, &c) in methods.iter().zip(&outputs) {
                let mut job = Job { a, b, stored_b, c, rows: &cell.rows, columns: &cell.columns, zeros };
                if *is_turned {
                    job = Job { a: b, b: a, rows: job.columns, columns: job.rows, ..job };
                    job.c.steps.reverse();
                }
                let piece =
                    |len: usize, unit: usize| len.div_ceil(threads.div_ceil(methods.len())).next_multiple_of(unit);
                match job.columns.len() >= job.rows.len() {
                    true => jobs.extend(
                        job.columns
                            .chunks(piece(job.columns.len(), 2 * V::WIDTH))
                            .map(|columns| (Job { columns, ..job }, task, method)),
                    ),
                    false => jobs.extend(
                        job.rows.chunks(piece(job.rows.len(), V::ROWS)).map(|rows| (Job { rows, ..job }, task, method)),
                    ),
                }
            }
        }
        share(jobs, &mut self.thread_rooms[..threads], |(job, task, method), room| match method {
            Method::Tiles { chunks, is_streamed } => tiles::run::<V>(level, job, chunks, *is_streamed, room),
            Method::Along(groups) => along::run(level, job, &task.plan, groups),
        });
        for Task { cell, zeros, methods, .. } in self.tasks.iter().filter(|task| task.methods.len() > 1) {
            for flat in cell.rows.iter().flat_map(|row| cell.columns.iter().map(move |column| row * n + column)) {
                let later = (1..methods.len()).map(|part| parts[(part - 1) * m * n + flat]);
                sums[flat] = later.fold(sums[flat], |sum, part| sum + part) + <V::T>::nearest(zeros[1]);
            }
        }
        if !is_direct {
            convert::outputs(level, arithmetic, sums_room.take::<V::T>(m * n), c);
        }
        self.rooms = rooms;
    }

    fn run_native<T: Float>(&mut self, shape: Shape, matrices: [&mut [u8]; 3]) {
        match self.level.name() {
            "avx512" => self.run::<T::Avx512>(shape, matrices),
            "avx2" => self.run::<T::Avx2>(shape, matrices),
            _ => self.run::<Portable<T>>(shape, matrices),
        }
    }
}

impl Kernel for Replay {
    fn multiply(&mut self, shape: Shape, matrices: [&mut [u8]; 3], _: [f64; 2]) -> Result<()> {
        if self.shape != Some(shape) {
            self.recipe.check(shape)?;
        }
        fenv::standard(|| match self.mode {
            Mode::Single => self.run_native::<f32>(shape, matrices),
            Mode::Double => self.run_native::<f64>(shape, matrices),
            Mode::Soft => self.run::<Soft>(shape, matrices),
        });
        Ok(())
    }
}
