//! Shapes and strides: where in memory each element of an array is stored.

use lastbit_error::{Error, Result};
use smallvec::SmallVec;

/// The most dimensions that an array may have, as in NumPy.
pub const MAX_DIMENSIONS: usize = 64;

/// One number for each dimension. Up to four of them need no allocation.
type PerAxis<T> = SmallVec<[T; 4]>;

/// The number of elements in an array of this shape, or `None` if it overflows.
///
/// A shape with a zero also gives `None` if the product of its other sizes overflows, so that no later product of its
/// sizes can.
#[inline]
pub fn element_count(shape: &[usize]) -> Option<usize> {
    let without_zeros = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)))?;
    Some(if shape.contains(&0) { 0 } else { without_zeros })
}

/// A shape with its strides. Strides and *positions* count elements, from the one with the lowest address.
pub(crate) struct Layout {
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    /// Whether the elements lie side by side in row-major order.
    is_row_major: bool,
}

impl Clone for Layout {
    /// `SmallVec::clone` copies item by item, which is slow for a view that is made at every call of a kernel.
    #[inline]
    fn clone(&self) -> Layout {
        Layout { shape: PerAxis::from_slice(&self.shape), strides: PerAxis::from_slice(&self.strides), ..*self }
    }
}

impl Layout {
    #[inline]
    pub fn row_major(shape: &[usize]) -> Result<Layout> {
        check_shape(shape)?;
        let mut strides = PerAxis::from_elem(1isize, shape.len());
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis].wrapping_mul(shape[axis] as isize);
        }
        Ok(Layout { shape: PerAxis::from_slice(shape), strides, is_row_major: true })
    }

    #[inline]
    pub fn strided(shape: &[usize], strides: &[isize]) -> Result<Layout> {
        check_shape(shape)?;
        if strides.len() != shape.len() {
            return Err(Error::input(format!("the shape {shape:?} cannot have the strides {strides:?}")));
        }
        Ok(Layout::from_axes(PerAxis::from_slice(shape), PerAxis::from_slice(strides)))
    }

    #[inline]
    fn from_axes(shape: PerAxis<usize>, strides: PerAxis<isize>) -> Layout {
        let mut row_major_stride = 1;
        let mut is_row_major = true;
        for (&size, &stride) in shape.iter().zip(&strides).rev() {
            // The stride of an axis with one element is never used.
            is_row_major &= size == 1 || stride == row_major_stride as isize;
            row_major_stride *= size;
        }
        Layout { is_row_major: is_row_major || shape.contains(&0), shape, strides }
    }

    /// The same elements, with the axes in this order.
    #[inline]
    pub fn permuted(&self, axes: impl Iterator<Item = usize> + Clone) -> Layout {
        let rank = self.shape.len();
        let is_permutation =
            axes.clone().count() == rank && (0..rank).all(|axis| axes.clone().any(|given| given == axis));
        assert!(is_permutation, "each of the {rank} axes must be given once");
        let shape = axes.clone().map(|axis| self.shape[axis]).collect();
        Layout::from_axes(shape, axes.map(|axis| self.strides[axis]).collect())
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    #[inline]
    pub fn is_row_major(&self) -> bool {
        self.is_row_major
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The highest position plus one, or `None` if that overflows.
    #[inline]
    pub fn span(&self) -> Option<usize> {
        if self.is_row_major {
            return Some(self.len());
        }
        self.shape
            .iter()
            .zip(&self.strides)
            .try_fold(1usize, |span, (&size, &stride)| span.checked_add((size - 1).checked_mul(stride.unsigned_abs())?))
    }

    /// The position of element number `flat`, counted in row-major order.
    #[inline]
    pub fn position(&self, flat: usize) -> usize {
        if self.is_row_major {
            return flat;
        }
        let mut outer = flat;
        let mut position = 0;
        for (&size, &stride) in self.shape.iter().zip(&self.strides).rev() {
            let index = outer % size;
            outer /= size;
            // Along a negative stride, the last element has the lowest address.
            position += stride.unsigned_abs() * if stride < 0 { size - 1 - index } else { index };
        }
        position
    }
}

#[inline]
fn check_shape(shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_DIMENSIONS {
        return Err(Error::input(format!("it has {} dimensions, and the limit is {MAX_DIMENSIONS}", shape.len())));
    }
    element_count(shape).map(drop).ok_or_else(|| too_large(shape))
}

pub(crate) fn too_large(shape: &[usize]) -> Error {
    Error::input(format!("the shape {shape:?} is too large for any file"))
}
