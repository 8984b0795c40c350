//! A kernel with its buffers at one shape, addressed by row and column whatever their layout.

use lastbit_float::{Format, Mode, Type};
use lastbit_targets::{Column, KernelSubject, Operation, Shape};

/// The bytes on each side of a matrix that a kernel must leave alone.
const MARGIN: usize = 4096;
const CANARY: u8 = 0xa5;
/// Beside each element as stored, the probes keep about this many bytes.
const OVERHEAD: usize = 24;

pub(crate) struct Matrix {
    pub format: Format,
    rows: usize,
    columns: usize,
    transposed: bool,
    /// With its margins.
    store: Column,
}

impl Matrix {
    fn new(format: Format, rows: usize, columns: usize, transposed: bool) -> Matrix {
        let mut store = Column::new(Type::Float(format), rows * columns + 2 * MARGIN / format.bytes());
        store.values_mut().fill(CANARY);
        Matrix { format, rows, columns, transposed, store }
    }

    fn place(&self, row: usize, column: usize) -> usize {
        MARGIN / self.format.bytes()
            + if self.transposed { column * self.rows + row } else { row * self.columns + column }
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.format.value(self.store.get(self.place(row, column)))
    }

    /// Rounds `value` to the format.
    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        let (place, bits) = (self.place(row, column), self.format.encode(value, Mode::default()).unwrap_or_default());
        self.store.fill(place..place + 1, bits);
    }

    pub fn fill(&mut self, value: f64) {
        let (first, bits) = (self.place(0, 0), self.format.encode(value, Mode::default()).unwrap_or_default());
        self.store.fill(first..first + self.rows * self.columns, bits);
    }

    /// Gives every row `values` if `rows`, or else every column.
    pub fn fill_lines(&mut self, rows: bool, values: &[f64]) {
        let (first, size, lines) = (self.place(0, 0), self.format.bytes(), if rows { self.rows } else { self.columns });
        let bits =
            values.iter().map(|&value| self.format.encode(value, Mode::default()).unwrap_or_default()).enumerate();
        if rows == self.transposed {
            bits.for_each(|(index, bits)| self.store.fill(first + index * lines..first + (index + 1) * lines, bits));
        } else {
            bits.for_each(|(index, bits)| self.store.fill(first + index..first + index + 1, bits));
            let length = values.len() * size;
            (1..lines).for_each(|line| {
                self.store.values_mut::<u8>().copy_within(MARGIN..MARGIN + length, MARGIN + line * length)
            });
        }
    }

    /// Sets every element, row by row.
    pub fn fill_with(&mut self, mut value: impl FnMut(usize, usize) -> f64) {
        for row in 0..self.rows {
            (0..self.columns).for_each(|column| self.set(row, column, value(row, column)));
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.store.values()[MARGIN..MARGIN + self.rows * self.columns * self.format.bytes()]
    }

    /// Where a margin has been written to, in elements before the start or past the end.
    pub fn trespass(&self) -> Option<String> {
        let (all, size) = (self.store.values::<u8>(), self.format.bytes());
        let before = all[..MARGIN]
            .iter()
            .rev()
            .position(|&byte| byte != CANARY)
            .map(|gap| format!("{} element(s) before the start", gap / size + 1));
        let after = all[MARGIN + self.bytes().len()..].iter().position(|&byte| byte != CANARY);
        after.map(|gap| format!("{} element(s) past the end", gap / size + 1)).or(before)
    }
}

pub(crate) struct Rig<'a, 'b> {
    subject: &'a mut KernelSubject<'b>,
    /// Told before and after each call, and may stop the work with an error.
    watch: &'a dyn Fn(bool) -> Result<(), String>,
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
    pub fn new(
        subject: &'a mut KernelSubject<'b>,
        shape: Shape,
        watch: &'a dyn Fn(bool) -> Result<(), String>,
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
        let b = (subject.operation != Operation::Sum).then(|| Matrix::new(*input, k, n, layout.0[1]));
        Ok(Rig {
            a: Matrix::new(*input, m, k, layout.0[0]),
            b,
            c: Matrix::new(*output, m, n, false),
            subject,
            watch,
            shape,
            calls: 0,
        })
    }

    pub fn b_value(&self, k: usize, column: usize) -> f64 {
        self.b.as_ref().map_or(1.0, |b| b.get(k, column))
    }

    /// Calls the kernel, with every output set to `start` first.
    pub fn run(&mut self, start: f64) -> Result<(), String> {
        fn from_start(matrix: &mut Matrix) -> &mut [u8] {
            &mut matrix.store.values_mut()[MARGIN..]
        }
        self.c.fill(start);
        self.calls += 1;
        (self.watch)(true)?;
        let (a, b, c) =
            (from_start(&mut self.a), self.b.as_mut().map(from_start).unwrap_or_default(), from_start(&mut self.c));
        let outcome = self.subject.kernel.multiply(self.shape, a, b, c);
        (self.watch)(false).and(outcome)
    }

    /// Every row and column of the output.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let Shape { m, n, .. } = self.shape;
        (0..m).flat_map(move |row| (0..n).map(move |column| (row, column)))
    }
}
