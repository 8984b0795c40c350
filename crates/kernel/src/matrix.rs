//! A matrix in a format and a layout, with margins that show a read or a write out of bounds.

use lastbit_error::Result;
use lastbit_float::{Format, Mode, Type};
use lastbit_targets::{Column, Guarded, with_word};
use std::ops::Range;

/// The bytes on each side of a matrix that a kernel must leave alone.
const MARGIN: usize = 4096;
/// What an aligned buffer's address is a multiple of.
pub(crate) const ALIGNMENT: usize = 64;
/// The most room on each side for a kernel to stray into without a trap.
const MAX_SLACK: usize = 16 << 20;

/// The bits of the nearest value.
#[inline]
pub(crate) fn encode(format: Format, value: f64) -> u64 {
    match format.precision() {
        53 => value.to_bits(),
        24 => (value as f32).to_bits().into(),
        _ => format.encode(value, Mode::default()).unwrap_or_default(),
    }
}

/// Where a matrix lies in its memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Position {
    /// Far from both guards, this many elements past an aligned address.
    Shifted(usize),
    AfterGuard,
    /// As near to it as a start at a multiple of this many bytes allows.
    BeforeGuard(usize),
}

enum Store {
    Heap(Column),
    Guarded(Guarded),
}

impl Store {
    fn bytes(&self) -> &[u8] {
        match self {
            Store::Heap(column) => column.values(),
            Store::Guarded(guarded) => guarded.bytes(),
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Store::Heap(column) => column.values_mut(),
            Store::Guarded(guarded) => guarded.bytes_mut(),
        }
    }
}

pub(crate) struct Matrix {
    pub format: Format,
    rows: usize,
    columns: usize,
    transposed: bool,
    /// Its bytes in `store`.
    span: Range<usize>,
    store: Store,
    /// What each margin holds.
    margin: Vec<u8>,
}

impl Matrix {
    /// For a kernel under test: aligned, between margins of NaN, in guarded memory.
    pub fn guarded(format: Format, rows: usize, columns: usize, transposed: bool) -> Result<Matrix> {
        let bytes = rows * columns * format.bytes();
        let store = Store::Guarded(Guarded::new(bytes + 2 * (bytes.min(MAX_SLACK) + 16 * MARGIN))?);
        let start = Matrix::middle(&store, bytes);
        let mut matrix =
            Matrix { format, rows, columns, transposed, span: start..start + bytes, store, margin: Vec::new() };
        matrix.poison_margins(true);
        Ok(matrix)
    }

    fn middle(store: &Store, bytes: usize) -> usize {
        (store.bytes().len() - bytes) / 2 / MARGIN * MARGIN
    }

    /// Row-major zeros, with no margins.
    pub fn zeros(format: Format, rows: usize, columns: usize) -> Matrix {
        let (store, span) = (Column::new(Type::Float(format), rows * columns), 0..rows * columns * format.bytes());
        Matrix { format, rows, columns, transposed: false, span, store: Store::Heap(store), margin: Vec::new() }
    }

    /// Row-major, with these values and no margins.
    pub fn of(format: Format, columns: usize, values: &[f64]) -> Matrix {
        let mut matrix = Matrix::zeros(format, values.len() / columns, columns);
        matrix.assign(values);
        matrix
    }

    /// For `with_word!`.
    fn kind(&self) -> Type {
        Type::Float(self.format)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.store.bytes()[self.span.clone()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.store.bytes_mut()[self.span.clone()]
    }

    fn words<Word: bytemuck::Pod>(&self) -> &[Word] {
        bytemuck::cast_slice(self.bytes())
    }

    fn words_mut<Word: bytemuck::Pod>(&mut self) -> &mut [Word] {
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    /// Before it and after it. A guard cuts one short.
    fn margins(&self) -> [Range<usize>; 2] {
        let (Range { start, end }, size) = (self.span.clone(), self.margin.len());
        [start.saturating_sub(size)..start, end..(end + size).min(self.store.bytes().len())]
    }

    fn write_margins(&mut self) {
        for range in self.margins() {
            self.store.bytes_mut()[range.clone()].copy_from_slice(&self.margin[..range.len()]);
        }
    }

    /// Fills the margins with NaN, or else with zeros. The NaN is signalling, so that adding to it changes its bits.
    pub fn poison_margins(&mut self, poison: bool) {
        let payload = 0xa5a5_a5a5_a5a5_a5a5 & ((1 << (self.format.fraction_bits() - 1)) - 1);
        let bits = if poison { encode(self.format, f64::INFINITY) | payload } else { 0 };
        self.margin = bits.to_le_bytes()[..self.format.bytes()].repeat(MARGIN / self.format.bytes());
        self.write_margins();
    }

    /// Moves a guarded matrix, with its values.
    pub fn move_to(&mut self, position: Position) {
        let bytes = self.span.len();
        let start = match position {
            Position::Shifted(elements) => Matrix::middle(&self.store, bytes) + elements * self.format.bytes(),
            Position::AfterGuard => 0,
            Position::BeforeGuard(multiple) => (self.store.bytes().len() - bytes) / multiple * multiple,
        };
        if start != self.span.start {
            self.store.bytes_mut().copy_within(self.span.clone(), start);
            self.span = start..start + bytes;
            self.write_margins();
        }
    }

    /// Where a margin has been written to, in elements before the start or past the end.
    pub fn stray_write(&self) -> Option<String> {
        let [before, after] = self.margins().map(|range| &self.store.bytes()[range]);
        if self.margin.starts_with(before) && self.margin.starts_with(after) {
            return None;
        }
        let (size, differs) = (self.format.bytes(), |(now, was): (&u8, &u8)| now != was);
        let before = before.iter().zip(&self.margin).rev().position(differs);
        let after = after.iter().zip(&self.margin).position(differs);
        let after = after.map(|gap| format!("{} element(s) past the end", gap / size + 1));
        after.or(before.map(|gap| format!("{} element(s) before the start", gap / size + 1)))
    }

    /// What a kernel is given: its bytes, and the margin after them.
    pub fn room(&mut self) -> &mut [u8] {
        let [_, after] = self.margins();
        &mut self.store.bytes_mut()[self.span.start..after.end]
    }

    /// Rounds and stores values that are given row by row.
    #[allow(clippy::unnecessary_cast)]
    pub fn assign(&mut self, values: &[f64]) {
        let (format, columns) = (self.format, self.columns);
        if self.transposed {
            return self.fill_with(|row, column| values[row * columns + column]);
        }
        with_word!(self, Word => self.words_mut::<Word>().iter_mut().zip(values).for_each(|(word, &value)| *word = encode(format, value) as Word))
    }

    /// Every value, row by row.
    pub fn values(&self) -> Vec<f64> {
        match self.format.precision() {
            _ if self.transposed => {
                (0..self.rows * self.columns).map(|flat| self.get(flat / self.columns, flat % self.columns)).collect()
            }
            53 => self.words().to_vec(),
            24 => self.words::<f32>().iter().map(|&value| value.into()).collect(),
            _ => (0..self.rows * self.columns).map(|place| self.format.value(self.bits(place))).collect(),
        }
    }

    fn place(&self, row: usize, column: usize) -> usize {
        if self.transposed { column * self.rows + row } else { row * self.columns + column }
    }

    #[allow(clippy::useless_conversion)]
    fn bits(&self, place: usize) -> u64 {
        with_word!(self, Word => self.words::<Word>()[place].into())
    }

    /// Some elements in the order of their storage, from the one at `start`.
    #[allow(clippy::useless_conversion)]
    pub fn read(&self, start: usize, bits: &mut [u64]) {
        with_word!(self, Word => bits.iter_mut().zip(&self.words::<Word>()[start..]).for_each(|(bits, &word)| *bits = word.into()))
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        let bits = self.bits(self.place(row, column));
        match self.format.precision() {
            53 => f64::from_bits(bits),
            24 => f32::from_bits(bits as u32).into(),
            _ => self.format.value(bits),
        }
    }

    /// Rounds `value` to the format.
    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        self.set_bits(row, column, encode(self.format, value));
    }

    #[allow(clippy::unnecessary_cast)]
    pub fn set_bits(&mut self, row: usize, column: usize, bits: u64) {
        let place = self.place(row, column);
        with_word!(self, Word => self.words_mut::<Word>()[place] = bits as Word)
    }

    #[allow(clippy::unnecessary_cast)]
    pub fn fill(&mut self, value: f64) {
        let bits = encode(self.format, value);
        with_word!(self, Word => self.words_mut::<Word>().fill(bits as Word))
    }

    /// Gives each row if `rows`, or else each column, the one of `lines` that `choices` says.
    #[allow(clippy::unnecessary_cast)]
    pub fn fill_lines(&mut self, rows: bool, lines: &[Vec<f64>], choices: &[usize]) {
        let (format, length, transposed) = (self.format, lines[0].len(), self.transposed);
        with_word!(self, Word => {
            let word = |value: f64| encode(format, value) as Word;
            let lines: Vec<Vec<Word>> = lines.iter().map(|line| line.iter().copied().map(word).collect()).collect();
            let store = &mut self.words_mut::<Word>()[..length * choices.len()];
            if rows != transposed {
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
}
