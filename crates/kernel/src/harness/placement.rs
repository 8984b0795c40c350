//! Where a kernel's three buffers lie in memory.

use super::guarded::{ALIGNMENT, Position};
use std::fmt::{self, Display, Formatter};

/// One of the matrices of C = A B.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Buffer {
    A,
    B,
    Output,
}

impl Buffer {
    pub const INPUTS: [Buffer; 2] = [Buffer::A, Buffer::B];
    pub const ALL: [Buffer; 3] = [Buffer::A, Buffer::B, Buffer::Output];
}

impl Display for Buffer {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Buffer::A => "A",
            Buffer::B => "B",
            Buffer::Output => "the output",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placement {
    /// Each buffer starts this many elements past an aligned address.
    Shifted { a: usize, b: usize, c: usize },
    /// This buffer starts where a guard page ends. The others are aligned.
    AfterGuard(Buffer),
    /// This buffer ends where a guard page starts, or with `is_aligned`, as near to it as alignment allows.
    BeforeGuard { buffer: Buffer, is_aligned: bool },
}

impl Placement {
    pub const ALIGNED: Placement = Placement::all_shifted(0);

    pub const fn all_shifted(elements: usize) -> Placement {
        Placement::Shifted { a: elements, b: elements, c: elements }
    }

    pub fn position_of(self, wanted: Buffer) -> Position {
        match self {
            Placement::Shifted { a, b, c } => Position::Shifted(match wanted {
                Buffer::A => a,
                Buffer::B => b,
                Buffer::Output => c,
            }),
            Placement::AfterGuard(buffer) if buffer == wanted => Position::AfterGuard,
            Placement::BeforeGuard { buffer, is_aligned } if buffer == wanted => {
                Position::BeforeGuard { alignment: if is_aligned { ALIGNMENT } else { 1 } }
            }
            _ => Position::Shifted(0),
        }
    }
}
