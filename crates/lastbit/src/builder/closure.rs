//! The Rust types and closures that a sweep can take.

use lastbit_float::{Format, Type};
use lastbit_targets::Column;

/// What the public traits require. It is hidden, so that no other crate can implement them.
pub(crate) mod sealed {
    use super::{Column, Format, Type};

    /// What a Rust type can hold in a sweep.
    #[derive(Clone, Copy, PartialEq)]
    pub enum Holds {
        Float(Format),
        /// The bits of any format of this many bytes.
        Bits(usize),
        Int,
    }

    impl Holds {
        pub fn format(self) -> Option<Format> {
            if let Holds::Float(format) = self { Some(format) } else { None }
        }

        /// Whether it can hold an argument or a result of this type.
        pub fn suits(self, kind: Type) -> bool {
            match (self, kind) {
                (Holds::Float(native), Type::Float(format)) => native.bytes() == format.bytes(),
                (Holds::Bits(bytes), Type::Float(format)) => bytes == format.bytes(),
                _ => self == Holds::Int && kind == Type::Int,
            }
        }
    }

    pub trait Value: bytemuck::Pod {
        const HOLDS: Holds;
    }

    pub trait Function<Args>: Sync {
        const ARGS: &[Holds];
        const RESULT: Holds;
        /// Calls it on each of the first `len` inputs in `args`.
        fn apply(&self, args: &[Column], results: &mut Column, len: usize);
    }
}

use sealed::Holds;

/// An argument or a result: `f32` or `f64`; `u8`, `u16`, `u32` or `u64` for the bits of any format; `i32` for an
/// integer argument.
pub trait Value: sealed::Value {}

macro_rules! values {
    ($($type:ty: $holds:expr),*) => {$(
        impl sealed::Value for $type {
            const HOLDS: Holds = $holds;
        }
        impl Value for $type {}
    )*};
}

values! {
    f32: Holds::Float(Format::F32), f64: Holds::Float(Format::F64), i32: Holds::Int,
    u8: Holds::Bits(1), u16: Holds::Bits(2), u32: Holds::Bits(4), u64: Holds::Bits(8)
}

/// A closure or function from one, two or three [`Value`]s to one.
pub trait Function<Args>: sealed::Function<Args> {}

impl<F: sealed::Function<Args>, Args> Function<Args> for F {}

macro_rules! functions {
    ($(($($arg:ident $place:literal),*))*) => {$(
        impl<F: Fn($($arg),*) -> R + Sync, R: Value, $($arg: Value),*> sealed::Function<($($arg,)*)> for F {
            const ARGS: &[Holds] = &[$($arg::HOLDS),*];
            const RESULT: Holds = R::HOLDS;

            #[allow(non_snake_case)]
            fn apply(&self, args: &[Column], results: &mut Column, len: usize) {
                $(let $arg = &args[$place].values::<$arg>()[..len];)*
                for (slot, result) in results.values_mut::<R>()[..len].iter_mut().enumerate() {
                    *result = self($($arg[slot]),*);
                }
            }
        }
    )*};
}

functions! { (X 0) (X 0, Y 1) (X 0, Y 1, Z 2) }
