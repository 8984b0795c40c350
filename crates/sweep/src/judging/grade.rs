//! The judgement of one result, packed into 16 bits so that a vector loop can produce it.

use lastbit_schema::ResultKind;

/// The histogram's bins: errors up to 0.5 ULP, 1, 2 and so on to 2^24, and beyond.
pub const BINS: usize = 27;

/// A result's kind, and for a correct or misrounded one, its error's bin and whether it is over the limit.
///
/// Bits 0 to 3 are the kind, bit 4 is [`Grade::OVER`], bits 5 to 9 are the bin, and bit 10 is [`Grade::UNBOUNDED`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Grade(pub u16);

impl Grade {
    pub const UNDECIDED: Grade = Grade::of(ResultKind::Undecided);
    pub const OVER: u64 = 1 << 4;
    pub const BIN_SHIFT: u32 = 5;
    /// Marks a result that passes only because its limit's formula has no bound at that input. Only MPFR sets it.
    pub const UNBOUNDED: u16 = 1 << 10;

    pub const fn of(kind: ResultKind) -> Grade {
        Grade(kind as u16)
    }

    /// The grade of a result whose error was measured.
    pub fn scored(correct: bool, over: bool, bin: usize) -> Grade {
        Grade(u16::from(!correct) | (u16::from(over) * Grade::OVER as u16) | (bin as u16) << Grade::BIN_SHIFT)
    }

    pub fn kind(self) -> ResultKind {
        ResultKind::ALL[usize::from(self.0 & 15)]
    }

    pub fn is_over(self) -> bool {
        u64::from(self.0) & Grade::OVER != 0
    }

    pub fn is_unbounded(self) -> bool {
        self.0 & Grade::UNBOUNDED != 0
    }

    /// The histogram bin of the ULP error. None for a result that has no error to measure.
    pub fn bin(self) -> Option<usize> {
        matches!(self.kind(), ResultKind::Correct | ResultKind::Misrounded)
            .then_some(usize::from(self.0 >> Grade::BIN_SHIFT & 31))
    }
}
