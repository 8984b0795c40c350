//! What can be said of one result, packed so that a vector loop can produce it.

/// The histogram's bins: errors up to 0.5 ULP, 1, 2 and so on to 2^24, and beyond.
pub const BINS: usize = 27;

/// The count that a result adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Class {
    Correct,
    Misrounded,
    Special,
    Excused,
    Undecided,
}

macro_rules! kinds {
    ($($kind:ident: $class:ident, $name:literal, $words:literal;)*) => {
        /// What became of one input.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $(#[doc = $words] $kind,)*
        }

        impl Kind {
            /// Every kind, in the order of their numbers.
            pub const ALL: &[Kind] = &[$(Kind::$kind),*];

            /// Which count it adds to.
            pub fn class(self) -> Class {
                [$(Class::$class),*][self as usize]
            }

            /// Its name in JSON.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// What it means.
            pub fn words(self) -> &'static str {
                [$($words),*][self as usize]
            }
        }
    };
}

kinds! {
    Correct: Correct, "correct", "correctly rounded";
    Misrounded: Misrounded, "misrounded", "not correctly rounded";
    NanForNumber: Special, "nan-for-number", "NaN where a number is due";
    NumberForNan: Special, "number-for-nan", "a number where NaN is due";
    ZeroSign: Special, "zero-sign", "a zero of the wrong sign";
    Infinity: Special, "infinity", "a missed or wrong infinity";
    NotWritten: Special, "not-written", "no result was written";
    FlushedResult: Excused, "flushed-result", "a subnormal result flushed to zero";
    FlushedInput: Excused, "flushed-input", "a subnormal input taken as zero";
    EitherZero: Excused, "either-zero", "a zero whose sign is waived";
    WithinAbsLimit: Excused, "within-abs-limit", "within the absolute limit";
    NoEncoding: Excused, "no-encoding", "the format cannot hold the NaN that is due";
    Signalling: Excused, "signalling", "NaN for a signalling NaN";
    NotFinite: Excused, "not-finite", "an infinity or NaN is given or due";
    OutsideDomain: Excused, "outside-domain", "the rule leaves this input undefined";
    Undecided: Undecided, "undecided", "the exact value is too near a boundary to tell";
}

/// A kind, and for a correct or misrounded result its bin and whether it is over the limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Facts(pub u16);

impl Facts {
    pub const UNDECIDED: Facts = Facts::of(Kind::Undecided);
    pub const OVER: u64 = 1 << 4;
    pub const BIN_SHIFT: u32 = 5;
    /// For a result that passes only because the formula of its limit has no bound there. No screen says this.
    pub const UNBOUNDED: u16 = 1 << 10;

    pub const fn of(kind: Kind) -> Facts {
        Facts(kind as u16)
    }

    pub fn scored(correct: bool, over: bool, bin: usize) -> Facts {
        Facts(u16::from(!correct) | (u16::from(over) * Facts::OVER as u16) | (bin as u16) << Facts::BIN_SHIFT)
    }

    pub fn kind(self) -> Kind {
        Kind::ALL[usize::from(self.0 & 15)]
    }

    pub fn is_over(self) -> bool {
        u64::from(self.0) & Facts::OVER != 0
    }

    pub fn bin(self) -> Option<usize> {
        matches!(self.kind(), Kind::Correct | Kind::Misrounded).then_some(usize::from(self.0 >> Facts::BIN_SHIFT & 31))
    }
}
