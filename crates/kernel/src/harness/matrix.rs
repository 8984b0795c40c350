//! Filling and reading a guarded array of two dimensions, by row and column whatever its strides.

use super::guarded::GuardedArray;
use lastbit_array::nearest_bits;
use lastbit_error::Result;
use lastbit_float::{Format, Type};
use lastbit_targets::with_word;

pub(crate) type GuardedMatrix = GuardedArray<2>;

/// Which lines of a matrix are meant. A row of A, or a column of B, holds one factor of each of an output's terms.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    Rows,
    Columns,
}

// `with_word!` repeats its body for each size of element, so a cast that one size needs is redundant for another.
#[allow(clippy::unnecessary_cast, clippy::useless_conversion)]
impl GuardedMatrix {
    /// Row-major; or if it is stored transposed, column-major.
    pub fn matrix(format: Format, rows: usize, columns: usize, is_transposed: bool) -> Result<GuardedMatrix> {
        GuardedArray::new(format, [rows, columns], if is_transposed { [1, rows] } else { [columns, 1] })
    }

    fn is_row_major(&self) -> bool {
        self.strides == [self.shape[1], 1]
    }

    /// `with_word!` calls this to choose the size of `Word`.
    fn kind(&self) -> Type {
        Type::Float(self.format)
    }

    fn words<Word: bytemuck::Pod>(&self) -> &[Word] {
        bytemuck::cast_slice(self.bytes())
    }

    fn words_mut<Word: bytemuck::Pod>(&mut self) -> &mut [Word] {
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    fn offset(&self, row: usize, column: usize) -> usize {
        row * self.strides[0] + column * self.strides[1]
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        let bits: u64 = with_word!(self, Word => self.words::<Word>()[self.offset(row, column)].into());
        match self.format.precision() {
            53 => f64::from_bits(bits),
            24 => f32::from_bits(bits as u32).into(),
            _ => self.format.value(bits),
        }
    }

    /// Every value, row by row.
    pub fn values(&self) -> Vec<f64> {
        let [rows, columns] = self.shape;
        match self.format.precision() {
            53 if self.is_row_major() => self.words().to_vec(),
            24 if self.is_row_major() => self.words::<f32>().iter().map(|&value| value.into()).collect(),
            _ => (0..rows).flat_map(|row| (0..columns).map(move |column| self.get(row, column))).collect(),
        }
    }

    /// Copies out the bits of one row. The matrix must be row-major, as an output is.
    pub fn read_row(&self, row: usize, bits: &mut [u64]) {
        let start = self.offset(row, 0);
        with_word!(self, Word => {
            bits.iter_mut().zip(&self.words::<Word>()[start..]).for_each(|(bits, &word)| *bits = word.into())
        })
    }

    /// Rounds `value` to the format.
    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        self.set_bits(row, column, nearest_bits(self.format, value));
    }

    pub fn set_bits(&mut self, row: usize, column: usize, bits: u64) {
        let offset = self.offset(row, column);
        with_word!(self, Word => self.words_mut::<Word>()[offset] = bits as Word)
    }

    pub fn fill(&mut self, value: f64) {
        let bits = nearest_bits(self.format, value);
        with_word!(self, Word => self.words_mut::<Word>().fill(bits as Word))
    }

    /// Sets every element, row by row.
    pub fn fill_with(&mut self, mut value: impl FnMut(usize, usize) -> f64) {
        let [rows, columns] = self.shape;
        for row in 0..rows {
            (0..columns).for_each(|column| self.set(row, column, value(row, column)));
        }
    }

    /// Rounds and stores values that are given row by row.
    pub fn assign(&mut self, values: &[f64]) {
        let format = self.format;
        let columns = self.shape[1];
        if !self.is_row_major() {
            return self.fill_with(|row, column| values[row * columns + column]);
        }
        with_word!(self, Word => {
            let words = self.words_mut::<Word>().iter_mut();
            words.zip(values).for_each(|(word, &value)| *word = nearest_bits(format, value) as Word)
        })
    }

    /// Makes row `i`, or column `i`, a copy of `lines[choices[i]]`. Each line is encoded only once.
    pub fn fill_lines(&mut self, axis: Axis, lines: &[Vec<f64>], choices: &[usize]) {
        let format = self.format;
        let length = lines[0].len();
        let are_lines_contiguous = (axis == Axis::Rows) == self.is_row_major();
        with_word!(self, Word => {
            let word = |value: f64| nearest_bits(format, value) as Word;
            let lines: Vec<Vec<Word>> = lines.iter().map(|line| line.iter().copied().map(word).collect()).collect();
            let words = &mut self.words_mut::<Word>()[..length * choices.len()];
            if are_lines_contiguous {
                words.chunks_mut(length).zip(choices).for_each(|(line, &choice)| line.copy_from_slice(&lines[choice]));
                return;
            }
            // Write in the order of storage: one term of every line at a time.
            let mut term_of_line = vec![0; lines.len()];
            for (term, across) in words.chunks_mut(choices.len()).enumerate() {
                term_of_line.iter_mut().zip(&lines).for_each(|(word, line)| *word = line[term]);
                match term_of_line[..] {
                    [only] => across.fill(only),
                    _ => across.iter_mut().zip(choices).for_each(|(word, &choice)| *word = term_of_line[choice]),
                }
            }
        })
    }
}
