//! A kernel with its buffers at one shape, addressed by row and column whatever their layout.

use lastbit_float::{Format, Mode, Type};
use lastbit_targets::{Column, KernelSubject, Operation, Shape, with_word};

/// The bytes on each side of a matrix that a kernel must leave alone.
const MARGIN: usize = 4096;
const CANARY: u8 = 0xa5;
/// Beside each element as stored, the probes keep about this many bytes.
const OVERHEAD: usize = 24;

/// Told the shape before each call, and None after it. It may stop the work with an error.
pub type Watch<'a> = &'a dyn Fn(Option<Shape>) -> Result<(), String>;

/// About what a call costs, in multiply-adds, with filling its inputs and reading its outputs.
pub(crate) fn work(Shape { m, n, k }: Shape) -> u64 {
    let [m, n, k] = [m, n, k].map(|size| size as u64);
    (m * n).saturating_mul(k + 128).saturating_add(32 * (m + n) * k)
}

/// The bits of the nearest value.
#[inline]
pub(crate) fn encode(format: Format, value: f64) -> u64 {
    match format.precision() {
        53 => value.to_bits(),
        24 => (value as f32).to_bits().into(),
        _ => format.encode(value, Mode::default()).unwrap_or_default(),
    }
}

#[derive(Clone)]
pub(crate) struct Matrix {
    pub format: Format,
    rows: usize,
    columns: usize,
    transposed: bool,
    /// The element of `store` that it starts at.
    first: usize,
    /// With its margins.
    store: Column,
}

impl Matrix {
    fn new(format: Format, rows: usize, columns: usize, transposed: bool, shift: usize) -> Matrix {
        let mut store = Column::new(Type::Float(format), rows * columns + 2 * MARGIN / format.bytes());
        store.values_mut().fill(CANARY);
        Matrix { format, rows, columns, transposed, first: MARGIN / format.bytes() + shift, store }
    }

    fn place(&self, row: usize, column: usize) -> usize {
        self.first + if self.transposed { column * self.rows + row } else { row * self.columns + column }
    }

    /// Some elements in the order of their storage, from the one at `start`.
    #[allow(clippy::useless_conversion)]
    pub fn read(&self, start: usize, bits: &mut [u64]) {
        with_word!(self.store, Word => bits.iter_mut().zip(&self.store.values::<Word>()[self.first + start..]).for_each(|(bits, &word)| *bits = word.into()))
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.format.value(self.store.get(self.place(row, column)))
    }

    /// Rounds `value` to the format.
    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        let (place, bits) = (self.place(row, column), encode(self.format, value));
        self.store.fill(place..place + 1, bits);
    }

    pub fn fill(&mut self, value: f64) {
        let (first, bits) = (self.place(0, 0), encode(self.format, value));
        self.store.fill(first..first + self.rows * self.columns, bits);
    }

    /// Gives each row if `rows`, or else each column, the one of `lines` that `choices` says.
    #[allow(clippy::unnecessary_cast)]
    pub fn fill_lines(&mut self, rows: bool, lines: &[Vec<f64>], choices: &[usize]) {
        let (format, length) = (self.format, lines[0].len());
        with_word!(self.store, Word => {
            let word = |value: f64| encode(format, value) as Word;
            let lines: Vec<Vec<Word>> = lines.iter().map(|line| line.iter().copied().map(word).collect()).collect();
            let store = &mut self.store.values_mut::<Word>()[self.first..][..length * choices.len()];
            if rows != self.transposed {
                store.chunks_mut(length).zip(choices).for_each(|(line, &choice)| line.copy_from_slice(&lines[choice]));
                return;
            }
            let mut offered = vec![0; lines.len()];
            for (term, across) in store.chunks_mut(choices.len()).enumerate() {
                offered.iter_mut().zip(&lines).for_each(|(word, line)| *word = line[term]);
                match offered[..] {
                    [only] => across.fill(only),
                    _ => across.iter_mut().zip(choices).for_each(|(word, &choice)| *word = offered[choice]),
                }
            }
        })
    }

    /// Sets every element, row by row.
    pub fn fill_with(&mut self, mut value: impl FnMut(usize, usize) -> f64) {
        for row in 0..self.rows {
            (0..self.columns).for_each(|column| self.set(row, column, value(row, column)));
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.store.values()[self.first * self.format.bytes()..][..self.rows * self.columns * self.format.bytes()]
    }

    /// Where a margin has been written to, in elements before the start or past the end.
    pub fn trespass(&self) -> Option<String> {
        let (all, size) = (self.store.values::<u8>(), self.format.bytes());
        let before = all[..self.first * size]
            .iter()
            .rev()
            .position(|&byte| byte != CANARY)
            .map(|gap| format!("{} element(s) before the start", gap / size + 1));
        let after = all[self.first * size + self.bytes().len()..].iter().position(|&byte| byte != CANARY);
        after.map(|gap| format!("{} element(s) past the end", gap / size + 1)).or(before)
    }
}

pub(crate) struct Rig<'a, 'b> {
    subject: &'a mut KernelSubject<'b>,
    watch: Watch<'a>,
    pub shape: Shape,
    pub a: Matrix,
    /// A sum has none: it is all ones.
    pub b: Option<Matrix>,
    pub c: Matrix,
    pub calls: u64,
}

fn physical_memory() -> u128 {
    // SAFETY: `sysconf` has no preconditions.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.max(0) as u128 * size.max(0) as u128
}

impl<'a, 'b> Rig<'a, 'b> {
    /// With its buffers aligned to 64 bytes.
    pub fn new(subject: &'a mut KernelSubject<'b>, shape: Shape, watch: Watch<'a>) -> Result<Self, String> {
        Rig::shifted(subject, shape, watch, 0)
    }

    pub fn misaligned(subject: &'a mut KernelSubject<'b>, shape: Shape, watch: Watch<'a>) -> Result<Self, String> {
        Rig::shifted(subject, shape, watch, 1)
    }

    fn shifted(
        subject: &'a mut KernelSubject<'b>,
        shape: Shape,
        watch: Watch<'a>,
        shift: usize,
    ) -> Result<Self, String> {
        let (Shape { m, n, k }, KernelSubject { input, output, layout, .. }) = (shape, &*subject);
        let needed = [m * k, k * n, m * n].into_iter().map(|count| count as u128).sum::<u128>()
            * (input.bytes() + OVERHEAD) as u128;
        if needed > physical_memory() {
            return Err(format!(
                "the shape {shape} needs {} GiB, and this machine has {}; choose a smaller one",
                needed >> 30,
                physical_memory() >> 30
            ));
        }
        let b = (subject.operation != Operation::Sum).then(|| Matrix::new(*input, k, n, layout.0[1], shift));
        Ok(Rig {
            a: Matrix::new(*input, m, k, layout.0[0], shift),
            b,
            c: Matrix::new(*output, m, n, false, shift),
            subject,
            watch,
            shape,
            calls: 0,
        })
    }

    pub fn b_value(&self, k: usize, column: usize) -> f64 {
        self.b.as_ref().map_or(1.0, |b| b.get(k, column))
    }

    pub fn work(&self) -> u64 {
        work(self.shape)
    }

    pub fn takes_scale(&self) -> bool {
        self.subject.kernel.takes_scale()
    }

    /// Calls the kernel, with every output set to `start` first.
    pub fn run(&mut self, start: f64) -> Result<(), String> {
        self.c.fill(start);
        self.run_scaled(1.0, 0.0)
    }

    /// Calls the kernel on the output as it is.
    pub fn run_scaled(&mut self, alpha: f64, beta: f64) -> Result<(), String> {
        fn from_start(matrix: &mut Matrix) -> &mut [u8] {
            &mut matrix.store.values_mut()[matrix.first * matrix.format.bytes()..]
        }
        self.calls += 1;
        (self.watch)(Some(self.shape))?;
        let (a, b, c) =
            (from_start(&mut self.a), self.b.as_mut().map(from_start).unwrap_or_default(), from_start(&mut self.c));
        let outcome = self.subject.kernel.multiply(self.shape, [a, b, c], [alpha, beta]);
        (self.watch)(None).and(outcome)
    }

    /// Every row and column of the output.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let Shape { m, n, .. } = self.shape;
        (0..m).flat_map(move |row| (0..n).map(move |column| (row, column)))
    }
}
