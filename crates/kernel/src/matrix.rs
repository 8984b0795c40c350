//! A matrix in a format and a layout, with margins that show a write out of bounds.

use lastbit_float::{Format, Mode, Type};
use lastbit_targets::{Column, with_word};

/// The bytes on each side of a matrix that a kernel must leave alone.
const MARGIN: usize = 4096;
const CANARY: u8 = 0xa5;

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
    pub fn new(format: Format, rows: usize, columns: usize, transposed: bool, shift: usize) -> Matrix {
        let mut store = Column::new(Type::Float(format), rows * columns + 2 * MARGIN / format.bytes());
        store.values_mut().fill(CANARY);
        Matrix { format, rows, columns, transposed, first: MARGIN / format.bytes() + shift, store }
    }

    /// Row-major, with these values.
    pub fn of(format: Format, columns: usize, values: &[f64]) -> Matrix {
        let mut matrix = Matrix::new(format, values.len() / columns, columns, false, 0);
        matrix.assign(values);
        matrix
    }

    /// Rounds and stores values that are given row by row.
    #[allow(clippy::unnecessary_cast)]
    pub fn assign(&mut self, values: &[f64]) {
        let (format, columns) = (self.format, self.columns);
        if self.transposed {
            return self.fill_with(|row, column| values[row * columns + column]);
        }
        with_word!(self.store, Word => self.store.values_mut::<Word>()[self.first..].iter_mut().zip(values).for_each(|(word, &value)| *word = encode(format, value) as Word))
    }

    /// Every value, in the order of its storage.
    pub fn values(&self) -> Vec<f64> {
        match self.format.precision() {
            53 => bytemuck::cast_slice(self.bytes()).to_vec(),
            24 => bytemuck::cast_slice::<u8, f32>(self.bytes()).iter().map(|&value| value.into()).collect(),
            _ => (0..self.rows * self.columns)
                .map(|place| self.format.value(self.store.get(self.first + place)))
                .collect(),
        }
    }

    /// What a kernel is given: its bytes, and the margin after them.
    pub fn room(&mut self) -> &mut [u8] {
        &mut self.store.values_mut()[self.first * self.format.bytes()..]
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
