//! The register-tiled loop. Each lane of a vector is its own output, so it is fast for any order of additions.
//!
//! A *tile* is a few rows by two vectors of outputs, whose sums stay in registers. A *panel* is the columns of one
//! tile, and a *strip* is a row of tiles. The factors of each chunk of terms are *packed*: copied into the order in
//! which they are added. A product with very few rows *streams* instead: it reads B in place.

use super::convert::UnconvertedInput;
use super::lanes::{Float, Lanes, Roundings};
use super::scratch::Scratch;
use super::stack::{Chunk, Op, Then};
use crate::reduction::recipe::arithmetic::Zeros;
use crate::reduction::recipe::plan::TermRun;
use lastbit_float::simd::{Level, prefetch};
use std::sync::LazyLock;

/// The most terms in a chunk that is packed, and in one that streams through B.
pub(super) const PACKED_TERMS: usize = 512;
pub(super) const STREAMED_TERMS: usize = 16;
/// The rows of a packed tile of A are this far apart, so that they fall in different sets of the cache.
const A_STRIDE: usize = PACKED_TERMS + 16;
/// Rows are processed in bands of this many, which bounds the running sums that are stored between chunks.
const BAND_ROWS: usize = 2040;

/// The rows of A, or the columns of B.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a, T> {
    pub values: &'a [T],
    /// The stride from one line to the next.
    pub line_step: usize,
    /// The stride from one term to the next.
    pub term_step: usize,
}

/// An output matrix that several threads write to, each to different elements.
#[derive(Clone, Copy)]
pub(super) struct SharedOutput<T> {
    start: *mut T,
    len: usize,
    row_step: usize,
    column_step: usize,
}

// SAFETY: jobs that share a `SharedOutput` never write the same element.
unsafe impl<T: Send> Sync for SharedOutput<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Send for SharedOutput<T> {}

impl<T> SharedOutput<T> {
    /// `values` is row-major with `n` columns. It must outlive the `SharedOutput`, and not be used in the meantime.
    pub fn new(values: &mut [T], n: usize) -> SharedOutput<T> {
        SharedOutput { start: values.as_mut_ptr(), len: values.len(), row_step: n, column_step: 1 }
    }

    pub fn transposed(self) -> SharedOutput<T> {
        SharedOutput { row_step: self.column_step, column_step: self.row_step, ..self }
    }

    /// `count` adjacent elements, starting at an output.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub fn at(&self, row: usize, column: usize, count: usize) -> &mut [T] {
        let first = row * self.row_step + column * self.column_step;
        assert!(first + count <= self.len);
        // SAFETY: they are in bounds, and are outputs of this job alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(first), count) }
    }
}

/// The work for one thread: the outputs in these rows and columns.
#[derive(Clone, Copy)]
pub(super) struct Job<'a, T> {
    pub a: Lines<'a, T>,
    pub b: Lines<'a, T>,
    /// B, if it is converted a row at a time as it is packed.
    pub unconverted_b: Option<UnconvertedInput<'a>>,
    pub c: SharedOutput<T>,
    pub rows: &'a [usize],
    pub columns: &'a [usize],
    pub zeros: Zeros<T>,
}

/// The first of the sorted `indexes`, if they are exactly `count` consecutive numbers.
fn consecutive(indexes: &[usize], count: usize) -> Option<usize> {
    (indexes.len() == count && indexes[count - 1] - indexes[0] == count - 1).then(|| indexes[0])
}

/// Copies each row's factors for this chunk into `packed`, in the order of addition, with rows `A_STRIDE` apart.
#[inline(always)]
fn pack_a<T: Float>(a: Lines<T>, rows: &[usize], chunk: &Chunk, packed: &mut [T]) {
    for (&row, packed) in rows.iter().zip(packed.chunks_mut(A_STRIDE)) {
        let line = &a.values[row * a.line_step..];
        for (done, run) in chunk.runs() {
            let packed = &mut packed[done..][..run.count];
            match (run.step, a.term_step) {
                (1, 1) => packed.copy_from_slice(&line[run.first..][..run.count]),
                _ => packed.iter_mut().zip(run.terms()).for_each(|(value, term)| *value = line[term * a.term_step]),
            }
        }
    }
}

/// Packs B for one chunk: each panel becomes two vectors per term.
///
/// For each panel, `starts` has its first column if it is full and its columns are adjacent in memory. With
/// `reads_in_place`, any such panels at the start are not packed. `row` is scratch for one converted row of B.
#[inline(always)]
fn pack_b<V: Lanes>(
    job: Job<V::T>,
    starts: &[Option<usize>],
    chunk: &Chunk,
    reads_in_place: bool,
    row: &mut [V::T],
    packed: &mut [V::T],
) {
    let Job { b, unconverted_b, columns, .. } = job;
    let width = 2 * V::WIDTH;
    let size = width * chunk.terms;
    // Zero the unused lanes of a partial panel. Their results are ignored, but stale subnormals would be slow.
    let gather = |packed: &mut [V::T], columns: &[usize], line: &[V::T], first: usize| {
        packed[columns.len()..width].fill(Float::nearest(0.0));
        packed.iter_mut().zip(columns).for_each(|(value, column)| *value = line[(column - first) * b.line_step]);
    };
    let terms = || chunk.runs().flat_map(|(_, run)| run.terms()).enumerate();
    if b.line_step != 1 {
        for (columns, packed) in columns.chunks(width).zip(packed.chunks_mut(size)) {
            terms().for_each(|(place, term)| {
                gather(&mut packed[place * width..], columns, &b.values[term * b.term_step..], 0)
            });
        }
        return;
    }
    let skipped = if reads_in_place { starts.iter().take_while(|start| start.is_some()).count() } else { 0 };
    let first = columns[0];
    let len = columns[columns.len() - 1] + 1 - first;
    for (place, term) in terms().take(if skipped == starts.len() { 0 } else { chunk.terms }) {
        let ahead = (term + if chunk.terms <= STREAMED_TERMS { STREAMED_TERMS } else { 4 }) * b.term_step + first;
        let (start, bytes) = unconverted_b.map_or((b.values.as_ptr().cast(), size_of::<V::T>()), |input| {
            (input.bytes.as_ptr(), input.arithmetic.inputs.bytes())
        });
        prefetch(start.wrapping_add(ahead * bytes), if reads_in_place { 0 } else { len * bytes });
        let line = match unconverted_b {
            Some(input) => {
                input.read(term * b.term_step + first, &mut row[..len]);
                &row[..len]
            }
            None => &b.values[term * b.term_step + first..][..len],
        };
        for (panel, (start, columns)) in starts.iter().zip(columns.chunks(width)).enumerate().skip(skipped) {
            let packed = &mut packed[panel * size + place * width..][..width];
            match *start {
                Some(start) => packed.copy_from_slice(&line[start - first..][..width]),
                None => gather(packed, columns, line, first),
            }
        }
    }
}

type Tile<V, const R: usize> = [[V; 2]; R];

/// The inner loop: adds `count` terms to every sum of a tile. `a` is packed, and the terms' factors in `b` start at
/// `first` and are `step` apart.
#[inline(always)]
fn chain<V: Lanes, const R: usize, const FUSED: bool>(
    sums: &mut Tile<V, R>,
    a: &[V::T],
    b: &[V::T],
    TermRun { first, step, count, .. }: TermRun,
    roundings: &Roundings,
) {
    let last = first.wrapping_add_signed(step * (count as isize - 1));
    assert!(
        first.max(last) < b.len() && first.max(last) + 2 * V::WIDTH <= b.len() && (R - 1) * A_STRIDE + count <= a.len()
    );
    let mut a = a.as_ptr();
    let mut b = b.as_ptr().wrapping_add(first);
    // Only packed B is prefetched. Where B is read in place, the CPU's own prefetcher does better.
    let ahead = if step == 2 * V::WIDTH as isize { 16 * V::WIDTH } else { 0 };
    macro_rules! term {
        () => {{
            // SAFETY: the assertion has the ends of both in bounds, and a vector is `WIDTH` values.
            let factors = unsafe { b.cast::<[V; 2]>().read_unaligned() };
            lastbit_float::simd::prefetch_near(b.wrapping_add(ahead).cast());
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: as above.
                let factor = V::splat(unsafe { a.add(row * A_STRIDE).read() });
                sums[0] = sums[0].step::<FUSED>(factor, factors[0], roundings);
                sums[1] = sums[1].step::<FUSED>(factor, factors[1], roundings);
            }
            a = a.wrapping_add(1);
            b = b.wrapping_offset(step);
        }};
    }
    // Unroll by four for vectors of up to 256 bits, where the loop's overhead would otherwise limit the speed.
    let unrolled = if size_of::<V>() <= 32 { count / 4 } else { 0 };
    for _ in 0..unrolled {
        term!();
        term!();
        term!();
        term!();
    }
    for _ in 4 * unrolled..count {
        term!();
    }
}

/// The bytes of B that should stay in the second-level cache.
static BLOCK_BYTES: LazyLock<usize> = LazyLock::new(|| {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `sysconf` has no preconditions.
    let cache = unsafe { libc::sysconf(libc::_SC_LEVEL2_CACHE_SIZE) };
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let cache = 0;
    cache.clamp(1 << 19, 1 << 21) as usize / 8 * 5
});

/// One chunk of one row of tiles.
struct Strip<'a, T> {
    job: Job<'a, T>,
    chunk: &'a Chunk,
    is_last: bool,
    is_streamed: bool,
    starts: &'a [Option<usize>],
    /// The rows of the next strip, to prefetch.
    next: &'a [usize],
    packed_a: &'a [T],
    packed_b: &'a [T],
    /// The stack of running sums. For each depth below `chunk.kept`, every tile has its own storage, since those sums
    /// outlive the chunk. After that comes one tile's worth of storage per depth, which all tiles reuse.
    sums: &'a mut [T],
    /// Where this strip's first tile is in `sums`, at depth 0.
    first_tile: usize,
    /// The distance in `sums` from one kept depth to the next.
    depth_step: usize,
    /// Where the storage that all tiles reuse starts in `sums`.
    shared_start: usize,
}

impl<T: Float> Strip<'_, T> {
    /// A fast path for the usual chunk of a streamed product, which only adds terms to one sum. Returns how many
    /// panels it has done.
    #[inline(always)]
    fn stream<V: Lanes<T = T>, const R: usize>(&mut self) -> usize {
        let [
            Op {
                slot,
                is_fresh: false,
                run: run @ TermRun { count: STREAMED_TERMS, .. },
                ref roundings,
                then: Then::Keep,
            },
        ] = self.chunk.ops[..]
        else {
            return 0;
        };
        if !self.is_streamed || self.is_last || slot >= self.chunk.kept {
            return 0;
        }
        let b = self.job.b;
        let starts = self.starts.iter().map_while(|start| *start);
        let tiles = self.sums[self.first_tile + slot * self.depth_step..].chunks_exact_mut(2 * R * V::WIDTH);
        let mut panels = 0;
        for (held, start) in tiles.zip(starts) {
            let mut tile: Tile<V, R> = [[V::splat(self.job.zeros.initial); 2]; R];
            for at in 0..2 * R {
                tile[at / 2][at % 2] = V::load(&held[at * V::WIDTH..]);
            }
            let run = TermRun {
                first: run.first * b.term_step + start,
                step: run.step * b.term_step as isize,
                count: STREAMED_TERMS,
                ..run
            };
            if run.fused {
                chain::<V, R, true>(&mut tile, self.packed_a, b.values, run, roundings)
            } else {
                chain::<V, R, false>(&mut tile, self.packed_a, b.values, run, roundings)
            }
            for at in 0..2 * R {
                tile[at / 2][at % 2].store(&mut held[at * V::WIDTH..]);
            }
            panels += 1;
        }
        panels
    }

    /// Runs the chunk's ops on each tile of this strip of `R` rows. After the last chunk, it writes the outputs.
    #[inline(always)]
    fn run<V: Lanes<T = T>, const R: usize>(&mut self) {
        let Job { a, b, c, rows, columns, zeros, .. } = self.job;
        let Strip { chunk, first_tile, depth_step, shared_start, .. } = *self;
        let width = 2 * V::WIDTH;
        for (panel, &start) in self.starts.iter().enumerate().skip(self.stream::<V, R>()) {
            let size = R * width;
            // Where this tile's running sum at depth `slot` is in `sums`.
            let place = |slot: usize| {
                if slot < chunk.kept {
                    first_tile + slot * depth_step + panel * size
                } else {
                    shared_start + slot * size
                }
            };
            // Prefetch this panel's share of the next strip's rows of A, and this tile's outputs.
            for &row in self.next.iter().skip(panel).step_by(self.starts.len()) {
                for (_, run) in chunk.runs().filter(|(_, run)| run.step == 1 && a.term_step == 1) {
                    prefetch(
                        a.values.as_ptr().wrapping_add(row * a.line_step + run.first).cast(),
                        run.count * size_of::<T>(),
                    );
                }
            }
            for &row in rows.iter().filter(|_| self.is_last) {
                prefetch(c.at(row, columns[panel * width], 1).as_ptr().cast(), width * size_of::<T>());
            }
            let mut done = 0;
            for &Op { slot, is_fresh, run, ref roundings, ref then } in &chunk.ops {
                let mut tile: Tile<V, R> = [[V::splat(zeros.initial); 2]; R];
                if !is_fresh {
                    let held = &self.sums[place(slot)..][..R * width];
                    for at in 0..2 * R {
                        tile[at / 2][at % 2] = V::load(&held[at * V::WIDTH..]);
                    }
                }
                let (factors, first, step) = match start {
                    Some(start) if self.is_streamed => {
                        (b.values, run.first * b.term_step + start, run.step * b.term_step as isize)
                    }
                    _ => (self.packed_b, (panel * chunk.terms + done) * width, width as isize),
                };
                match run {
                    TermRun { count: 0, .. } => {}
                    TermRun { fused: true, .. } => chain::<V, R, true>(
                        &mut tile,
                        &self.packed_a[done..],
                        factors,
                        TermRun { first, step, ..run },
                        roundings,
                    ),
                    _ => chain::<V, R, false>(
                        &mut tile,
                        &self.packed_a[done..],
                        factors,
                        TermRun { first, step, ..run },
                        roundings,
                    ),
                }
                done += run.count;
                let held = &mut self.sums[place(slot - usize::from(*then != Then::Keep))..][..R * width];
                if let Then::Join(roundings) = then {
                    for at in 0..2 * R {
                        tile[at / 2][at % 2] = V::load(&held[at * V::WIDTH..]).add(tile[at / 2][at % 2], roundings);
                    }
                }
                for at in 0..2 * R {
                    tile[at / 2][at % 2].store(&mut held[at * V::WIDTH..]);
                }
            }
            let columns = &columns[panel * width..columns.len().min((panel + 1) * width)];
            for (&row, sums) in rows.iter().zip(self.sums[place(0)..].chunks_exact(width)).filter(|_| self.is_last) {
                match consecutive(columns, width).filter(|_| c.column_step == 1) {
                    Some(start) => {
                        let results = c.at(row, start, width);
                        results.copy_from_slice(sums);
                        results.iter_mut().for_each(|result| *result = *result + zeros.last)
                    }
                    None => {
                        columns.iter().zip(sums).for_each(|(&column, &sum)| c.at(row, column, 1)[0] = sum + zeros.last)
                    }
                }
            }
        }
    }
}

/// Whether B is best read in place.
pub(super) fn streams<V: Lanes>(rows: usize, b: &Lines<V::T>) -> bool {
    rows <= V::ROWS.max(8) && b.line_step == 1
}

/// Cuts rows into strips, of the heights that [`run`] has code for, the tallest first.
fn strips<V: Lanes>(mut rows: &[usize]) -> impl Iterator<Item = &[usize]> {
    std::iter::from_fn(move || {
        // Two strips of middling height keep the multipliers busier than a full one and a very short one.
        let wanted =
            if (V::ROWS + 1..V::ROWS + 5).contains(&rows.len()) && V::ROWS > 8 { 8 } else { rows.len().min(V::ROWS) };
        rows.split_off(..[12, 8, 6, 4, 2, 1].into_iter().find(|&height| height <= wanted)?)
    })
}

/// Computes a job. Each chunk must have at most [`STREAMED_TERMS`] terms if `is_streamed`, and otherwise at most
/// [`PACKED_TERMS`].
pub(super) fn run<V: Lanes>(level: Level, job: Job<V::T>, chunks: &[Chunk], is_streamed: bool, scratch: &mut Scratch) {
    let width = 2 * V::WIDTH;
    let terms = chunks.iter().map(|chunk| chunk.terms).max().unwrap_or(1);
    // The columns are processed in equal blocks of panels. `bytes` is the target size of one block's part of B for one
    // chunk, and `panels` ends as the number of panels per block.
    let bytes = if is_streamed && job.unconverted_b.is_some() {
        1 << 15
    } else if is_streamed {
        (1 << 18) / job.rows.len()
    } else {
        *BLOCK_BYTES
    };
    let panels = job.columns.len().div_ceil(width);
    let panels = panels.div_ceil(panels.div_ceil((bytes / (terms.max(16) * width * size_of::<V::T>())).clamp(1, 256)));
    let kept = chunks.iter().map(|chunk| chunk.kept).max().unwrap_or(0);
    let depth = 1 + chunks.iter().flat_map(|chunk| &chunk.ops).map(|op| op.slot).max().unwrap_or(0);
    let depth_step = job.rows.len().min(BAND_ROWS) * panels * width;
    // Divide the scratch into packed A, packed B, the stack of running sums, and one converted row of B.
    let a_len = V::ROWS * A_STRIDE;
    let b_len = terms * panels * width;
    let shared_start = kept * depth_step;
    let sums_len = shared_start + depth * V::ROWS * width;
    let row_len = job.unconverted_b.map_or(0, |_| job.columns[job.columns.len() - 1] + 1 - job.columns[0]);
    let (packed_a, rest) = scratch.take::<V::T>(a_len + b_len + sums_len + row_len).split_at_mut(a_len);
    let (packed_b, rest) = rest.split_at_mut(b_len);
    let (sums, row) = rest.split_at_mut(sums_len);
    // B cannot be read in place if it must be converted.
    let is_streamed = is_streamed && job.unconverted_b.is_none();
    for (band, columns) in job
        .rows
        .chunks(BAND_ROWS)
        .flat_map(|band| job.columns.chunks(panels * width).map(move |columns| (band, columns)))
    {
        let starts: Vec<Option<usize>> =
            columns.chunks(width).map(|panel| consecutive(panel, width).filter(|_| job.b.line_step == 1)).collect();
        for (index, chunk) in chunks.iter().enumerate() {
            V::enabled(
                level,
                #[inline(always)]
                || pack_b::<V>(Job { columns, ..job }, &starts, chunk, is_streamed, row, packed_b),
            );
            let mut first_tile = 0;
            let mut done = 0;
            for rows in strips::<V>(band) {
                pack_a(job.a, rows, chunk, packed_a);
                done += rows.len();
                let next = &band[done..band.len().min(done + V::ROWS)];
                let strip = &mut Strip {
                    job: Job { rows, columns, ..job },
                    chunk,
                    is_last: index + 1 == chunks.len(),
                    is_streamed,
                    starts: &starts,
                    next,
                    packed_a,
                    packed_b,
                    sums,
                    first_tile,
                    depth_step,
                    shared_start,
                };
                macro_rules! heights {
                    ($($height:literal)*) => {$(
                        if const { $height <= V::ROWS } && rows.len() == $height {
                            V::enabled(level, #[inline(always)] || strip.run::<V, $height>());
                        }
                    )*};
                }
                heights!(12 8 6 4 2 1);
                first_tile += rows.len() * panels * width;
            }
        }
    }
}
