//! The ways in which one result can be right or wrong.

/// The total in a report that a result adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultClass {
    /// Correctly rounded.
    Correct,
    /// A number, but not the correctly rounded one.
    Misrounded,
    /// A wrong NaN, infinity or sign of zero, or no result at all.
    Special,
    /// Wrong in a way that the rule allows.
    Excused,
    /// Too close to call at the highest precision.
    Undecided,
}

impl ResultClass {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            ResultClass::Correct => "correct",
            ResultClass::Misrounded => "misrounded",
            ResultClass::Special => "special",
            ResultClass::Excused => "excused",
            ResultClass::Undecided => "undecided",
        }
    }
}

/// Defines `ResultKind` from rows of `Variant: Class, "name in JSON", "description";`.
macro_rules! kinds {
    ($($kind:ident: $class:ident, $name:literal, $words:literal;)*) => {
        /// Exactly how one result was judged.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ResultKind {
            $(#[doc = $words] $kind,)*
        }

        impl ResultKind {
            /// Every kind, in the order of their numbers.
            pub const ALL: &[ResultKind] = &[$(ResultKind::$kind),*];

            /// The total that it adds to.
            #[inline]
            pub fn class(self) -> ResultClass {
                [$(ResultClass::$class),*][self as usize]
            }

            /// Its name in JSON.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// What it means, for people.
            pub fn words(self) -> &'static str {
                [$($words),*][self as usize]
            }
        }
    };
}

// The order matters. Saved shards count results by these numbers, and the sweep's vector loops pack a kind into four
// bits and compare it by size: correct and misrounded come first, and then the special ones, up to `NotWritten`.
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
