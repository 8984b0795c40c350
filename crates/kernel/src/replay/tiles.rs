//! The register-tiled loop. Each lane of a vector is its own output, so any order of additions keeps its speed.
//!
//! The terms of a chunk are packed in the order that they are added. A product with one row of tiles reads B in place.

use super::convert::Stored;
use super::lanes::{Float, How, Lanes};
use super::stack::{Chunk, Op, Then};
use crate::recipe::plan::Run;
use lastbit_float::simd::{Level, prefetch};
use lastbit_float::{Format, Type};
use lastbit_targets::Column;
use std::sync::LazyLock;

/// The most terms in a chunk that is packed, and in one that streams through B.
pub(super) const PACKED_TERMS: usize = 512;
pub(super) const STREAMED_TERMS: usize = 16;
/// The rows of a packed tile of A are this far apart, so that they fall in different sets of the cache.
const A_STRIDE: usize = PACKED_TERMS + 16;
/// The running sums of this many rows are kept between chunks.
const BAND_ROWS: usize = 2040;

/// The rows of A, or the columns of B.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a, T> {
    pub values: &'a [T],
    pub line_step: usize,
    pub term_step: usize,
}

/// A matrix that threads write to, each to elements of its own.
#[derive(Clone, Copy)]
pub(super) struct Shared<T> {
    start: *mut T,
    len: usize,
    pub steps: [usize; 2],
}

// SAFETY: the jobs that share one have no output in common.
unsafe impl<T: Send> Sync for Shared<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Send for Shared<T> {}

impl<T> Shared<T> {
    /// `values` must outlive it, and be left alone until then.
    pub fn new(values: &mut [T], n: usize) -> Shared<T> {
        Shared { start: values.as_mut_ptr(), len: values.len(), steps: [n, 1] }
    }

    /// `count` elements of storage, from that of an output.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub fn at(&self, row: usize, column: usize, count: usize) -> &mut [T] {
        let first = row * self.steps[0] + column * self.steps[1];
        assert!(first + count <= self.len);
        // SAFETY: they are in bounds, and are outputs of this job alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(first), count) }
    }
}

/// Some rows and columns, for one thread.
#[derive(Clone, Copy)]
pub(super) struct Job<'a, T> {
    pub a: Lines<'a, T>,
    pub b: Lines<'a, T>,
    /// B, if it is converted a row at a time as it is packed.
    pub stored_b: Option<Stored<'a>>,
    pub c: Shared<T>,
    pub rows: &'a [usize],
    pub columns: &'a [usize],
    /// What a running sum starts from, and what the finished one is added to.
    pub zeros: [T; 2],
}

/// Aligned memory that is kept from call to call.
pub(super) struct Room(Column);

impl Default for Room {
    fn default() -> Room {
        Room(Column::new(Type::Float(Format::F64), 0))
    }
}

impl Room {
    pub fn take<T: Float>(&mut self, len: usize) -> &mut [T] {
        if self.0.values::<T>().len() < len {
            self.0 = Column::new(Type::Float(T::FORMAT), len);
        }
        &mut self.0.values_mut()[..len]
    }
}

/// The first of `indexes`, if they are `count` in a row.
fn solid(indexes: &[usize], count: usize) -> Option<usize> {
    (indexes.len() == count && indexes[count - 1] - indexes[0] == count - 1).then(|| indexes[0])
}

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

/// Each panel is two vectors of each term. `starts` has the first column of those that lie together.
#[inline(always)]
fn pack_b<V: Lanes>(
    job: Job<V::T>,
    starts: &[Option<usize>],
    chunk: &Chunk,
    skips_solid: bool,
    row: &mut [V::T],
    packed: &mut [V::T],
) {
    let (Job { b, stored_b, columns, .. }, width, size) = (job, 2 * V::WIDTH, 2 * V::WIDTH * chunk.terms);
    // Spare lanes may hold anything but subnormals, which are slow.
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
    let skipped = if skips_solid { starts.iter().take_while(|start| start.is_some()).count() } else { 0 };
    let (first, len) = (columns[0], columns[columns.len() - 1] + 1 - columns[0]);
    for (place, term) in terms().take(if skipped == starts.len() { 0 } else { chunk.terms }) {
        let ahead = (term + if chunk.terms <= STREAMED_TERMS { STREAMED_TERMS } else { 4 }) * b.term_step + first;
        let (start, bytes) = stored_b.map_or((b.values.as_ptr().cast(), size_of::<V::T>()), |own| {
            (own.bytes.as_ptr(), own.arithmetic.inputs.bytes())
        });
        prefetch(start.wrapping_add(ahead * bytes), if skips_solid { 0 } else { len * bytes });
        let line = match stored_b {
            Some(stored) => {
                stored.read(term * b.term_step + first, &mut row[..len]);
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

/// Adds `count` terms, whose factors in B start at `first` and are `step` apart.
#[inline(always)]
fn chain<V: Lanes, const R: usize, const FUSED: bool>(
    sums: &mut Tile<V, R>,
    a: &[V::T],
    b: &[V::T],
    Run { first, step, count, .. }: Run,
    how: &How,
) {
    let last = first.wrapping_add_signed(step * (count as isize - 1));
    assert!(
        first.max(last) < b.len() && first.max(last) + 2 * V::WIDTH <= b.len() && (R - 1) * A_STRIDE + count <= a.len()
    );
    let (mut a, mut b) = (a.as_ptr(), b.as_ptr().wrapping_add(first));
    // Where B is read in place, the CPU follows its rows better unaided.
    let ahead = if step == 2 * V::WIDTH as isize { 16 * V::WIDTH } else { 0 };
    macro_rules! term {
        () => {{
            // SAFETY: the assertion has the ends of both in bounds, and a vector is `WIDTH` values.
            let factors = unsafe { b.cast::<[V; 2]>().read_unaligned() };
            lastbit_float::simd::prefetch_near(b.wrapping_add(ahead).cast());
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: as above.
                let factor = V::splat(unsafe { a.add(row * A_STRIDE).read() });
                sums[0] = sums[0].step::<FUSED>(factor, factors[0], how);
                sums[1] = sums[1].step::<FUSED>(factor, factors[1], how);
            }
            (a, b) = (a.wrapping_add(1), b.wrapping_offset(step));
        }};
    }
    // With narrow vectors, the loop's own instructions would crowd out the arithmetic.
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
    /// The rows of the next strip.
    next: &'a [usize],
    packed_a: &'a [T],
    packed_b: &'a [T],
    /// The tiles of each depth that is kept, and then one of each for the others.
    sums: &'a mut [T],
    /// Where this strip's first tile is, how far apart the depths are, and where the other tiles start.
    places: [usize; 3],
}

impl<T: Float> Strip<'_, T> {
    /// The usual chunk of a thin product only goes on with one sum. Gives how many panels that settles.
    #[inline(always)]
    fn stream<V: Lanes<T = T>, const R: usize>(&mut self) -> usize {
        let [Op { slot, is_fresh: false, run: run @ Run { count: STREAMED_TERMS, .. }, ref how, then: Then::Keep }] =
            self.chunk.ops[..]
        else {
            return 0;
        };
        if !self.is_streamed || self.is_last || slot >= self.chunk.kept {
            return 0;
        }
        let (b, solid) = (self.job.b, self.starts.iter().map_while(|start| *start));
        let tiles = self.sums[self.places[0] + slot * self.places[1]..].chunks_exact_mut(2 * R * V::WIDTH);
        let mut panels = 0;
        for (held, start) in tiles.zip(solid) {
            let mut tile: Tile<V, R> = [[V::splat(self.job.zeros[0]); 2]; R];
            for at in 0..2 * R {
                tile[at / 2][at % 2] = V::load(&held[at * V::WIDTH..]);
            }
            let run = Run {
                first: run.first * b.term_step + start,
                step: run.step * b.term_step as isize,
                count: STREAMED_TERMS,
                ..run
            };
            if run.fused {
                chain::<V, R, true>(&mut tile, self.packed_a, b.values, run, how)
            } else {
                chain::<V, R, false>(&mut tile, self.packed_a, b.values, run, how)
            }
            for at in 0..2 * R {
                tile[at / 2][at % 2].store(&mut held[at * V::WIDTH..]);
            }
            panels += 1;
        }
        panels
    }

    #[inline(always)]
    fn run<V: Lanes<T = T>, const R: usize>(&mut self) {
        let (Job { a, b, c, rows, columns, zeros, .. }, chunk, width) = (self.job, self.chunk, 2 * V::WIDTH);
        for (panel, &start) in self.starts.iter().enumerate().skip(self.stream::<V, R>()) {
            let ([first, depth_step, others], size) = (self.places, R * width);
            let place = |slot: usize| {
                if slot < chunk.kept { first + slot * depth_step + panel * R * width } else { others + slot * size }
            };
            // The next strip's rows of A, and this tile's outputs, come from far away.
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
            for &Op { slot, is_fresh, run, ref how, ref then } in &chunk.ops {
                let mut tile: Tile<V, R> = [[V::splat(zeros[0]); 2]; R];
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
                    Run { count: 0, .. } => {}
                    Run { fused: true, .. } => {
                        chain::<V, R, true>(&mut tile, &self.packed_a[done..], factors, Run { first, step, ..run }, how)
                    }
                    _ => chain::<V, R, false>(
                        &mut tile,
                        &self.packed_a[done..],
                        factors,
                        Run { first, step, ..run },
                        how,
                    ),
                }
                done += run.count;
                let held = &mut self.sums[place(slot - usize::from(*then != Then::Keep))..][..R * width];
                if let Then::Join(how) = then {
                    for at in 0..2 * R {
                        tile[at / 2][at % 2] = V::load(&held[at * V::WIDTH..]).add(tile[at / 2][at % 2], how);
                    }
                }
                for at in 0..2 * R {
                    tile[at / 2][at % 2].store(&mut held[at * V::WIDTH..]);
                }
            }
            let columns = &columns[panel * width..columns.len().min((panel + 1) * width)];
            for (&row, sums) in rows.iter().zip(self.sums[place(0)..].chunks_exact(width)).filter(|_| self.is_last) {
                match solid(columns, width).filter(|_| c.steps[1] == 1) {
                    Some(start) => {
                        let results = c.at(row, start, width);
                        results.copy_from_slice(sums);
                        results.iter_mut().for_each(|result| *result = *result + zeros[1])
                    }
                    None => {
                        columns.iter().zip(sums).for_each(|(&column, &sum)| c.at(row, column, 1)[0] = sum + zeros[1])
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

/// The rows in tiles of the heights that have code, the tallest first.
fn tiles_of<V: Lanes>(mut rows: &[usize]) -> impl Iterator<Item = &[usize]> {
    std::iter::from_fn(move || {
        // Two even tiles keep the multipliers busier than a full one and a scrap.
        let wanted =
            if (V::ROWS + 1..V::ROWS + 5).contains(&rows.len()) && V::ROWS > 8 { 8 } else { rows.len().min(V::ROWS) };
        rows.split_off(..[12, 8, 6, 4, 2, 1].into_iter().find(|&height| height <= wanted)?)
    })
}

/// `chunks` must have [`STREAMED_TERMS`] at most if `is_streamed`, and else [`PACKED_TERMS`].
pub(super) fn run<V: Lanes>(level: Level, job: Job<V::T>, chunks: &[Chunk], is_streamed: bool, room: &mut Room) {
    let (width, terms) = (2 * V::WIDTH, chunks.iter().map(|chunk| chunk.terms).max().unwrap_or(1));

    let bytes = if is_streamed && job.stored_b.is_some() {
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
    let sizes = [V::ROWS * A_STRIDE, terms * panels * width, kept * depth_step + depth * V::ROWS * width];
    let row = job.stored_b.map_or(0, |_| job.columns[job.columns.len() - 1] + 1 - job.columns[0]);
    let (packed_a, rest) = room.take::<V::T>(sizes.iter().sum::<usize>() + row).split_at_mut(sizes[0]);
    let (packed_b, rest) = rest.split_at_mut(sizes[1]);
    let ((sums, row), is_streamed) = (rest.split_at_mut(sizes[2]), is_streamed && job.stored_b.is_none());
    for (band, columns) in job
        .rows
        .chunks(BAND_ROWS)
        .flat_map(|band| job.columns.chunks(panels * width).map(move |columns| (band, columns)))
    {
        let starts: Vec<Option<usize>> =
            columns.chunks(width).map(|own| solid(own, width).filter(|_| job.b.line_step == 1)).collect();
        for (index, chunk) in chunks.iter().enumerate() {
            V::enabled(
                level,
                #[inline(always)]
                || pack_b::<V>(Job { columns, ..job }, &starts, chunk, is_streamed, row, packed_b),
            );
            let (mut first, mut done) = (0, 0);
            for rows in tiles_of::<V>(band) {
                pack_a(job.a, rows, chunk, packed_a);
                done += rows.len();
                let next = &band[done..band.len().min(done + V::ROWS)];
                let (job, is_last, places) =
                    (Job { rows, columns, ..job }, index + 1 == chunks.len(), [first, depth_step, kept * depth_step]);
                let strip = &mut Strip {
                    job,
                    chunk,
                    is_last,
                    is_streamed,
                    starts: &starts,
                    next,
                    packed_a,
                    packed_b,
                    sums,
                    places,
                };
                macro_rules! heights {
                    ($($height:literal)*) => {$(
                        if const { $height <= V::ROWS } && rows.len() == $height {
                            V::enabled(level, #[inline(always)] || strip.run::<V, $height>());
                        }
                    )*};
                }
                heights!(12 8 6 4 2 1);
                first += rows.len() * panels * width;
            }
        }
    }
}
