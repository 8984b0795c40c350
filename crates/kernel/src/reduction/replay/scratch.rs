//! Aligned working memory that is kept from call to call, so that a timed replay does not allocate it.

use super::lanes::Float;
use lastbit_float::{Format, Type};
use lastbit_targets::Column;

pub(super) struct Scratch(Column);

impl Default for Scratch {
    fn default() -> Scratch {
        Scratch(Column::new(Type::Float(Format::F64), 0))
    }
}

impl Scratch {
    /// The first `len` values of the scratch. They keep their old contents, unless it has to grow.
    pub fn take<T: Float>(&mut self, len: usize) -> &mut [T] {
        if self.0.values::<T>().len() < len {
            self.0 = Column::new(Type::Float(T::FORMAT), len);
        }
        &mut self.0.values_mut()[..len]
    }
}
