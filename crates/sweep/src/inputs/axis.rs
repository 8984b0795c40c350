//! The values that one argument takes.

use lastbit_float::Type;

/// Consecutive codes, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub first: u64,
    pub last: u64,
}

impl Span {
    pub const ALL: Span = Span { first: 0, last: u64::MAX };

    pub fn contains(self, code: u64) -> bool {
        (self.first..=self.last).contains(&code)
    }

    /// The codes that are in both.
    pub fn intersect(self, other: Span) -> Span {
        Span { first: self.first.max(other.first), last: self.last.min(other.last) }
    }
}

/// The values that one argument takes.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub kind: Type,
    /// In ascending order, with a gap between each and the next.
    pub spans: Vec<Span>,
}

impl Axis {
    /// From spans in any order, which may overlap.
    pub fn new(kind: Type, mut spans: Vec<Span>) -> Axis {
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next.first <= kept.last.saturating_add(1);
            if touches {
                kept.last = kept.last.max(next.last);
            }
            touches
        });
        Axis { kind, spans }
    }

    /// How many values it has.
    pub fn len(&self) -> u128 {
        self.spans.iter().map(|&Span { first, last }| u128::from(last - first) + 1).sum()
    }

    /// The bits of value number `index`.
    pub fn bits(&self, mut index: u64) -> u64 {
        for &Span { first, last } in &self.spans {
            if index <= last - first {
                return (first + index) << self.kind.padding();
            }
            index -= last - first + 1;
        }
        unreachable!("the index is below the axis's length")
    }

    /// The codes that can be reached from `code` without crossing a gap, a change of sign or a NaN.
    pub fn contiguous_with(&self, code: u64) -> Span {
        let alone = Span { first: code, last: code };
        let (sign, top) = match self.kind.format() {
            Some(format) => (
                code & if format.is_signed() { format.sign_code() } else { 0 },
                format.max_code() + u64::from(format.has_infinity()),
            ),
            None => (code & 1 << 31, i32::MAX as u64),
        };
        if code > sign + top {
            return alone;
        }
        self.span_from(code).unwrap_or(alone).intersect(Span { first: sign, last: sign + top })
    }

    /// The first span that does not end before `code`.
    fn span_from(&self, code: u64) -> Option<Span> {
        self.spans.get(self.spans.partition_point(|span| span.last < code)).copied()
    }

    pub fn contains(&self, bits: u64) -> bool {
        let code = bits >> self.kind.padding();
        self.span_from(code).is_some_and(|span| span.first <= code)
    }

    /// The bits of `value` rounded to this argument's type, if the axis has that value.
    pub fn encode(&self, value: f64) -> Option<u64> {
        let bits = match self.kind {
            Type::Float(format) => format.encode(value, Default::default()),
            Type::Int => Some(u64::from(value.round() as i32 as u32)),
        };
        bits.filter(|&bits| self.contains(bits))
    }

    /// The bits at each end of each span.
    pub fn ends(&self) -> impl Iterator<Item = u64> {
        self.spans.iter().flat_map(|&Span { first, last }| [first, last]).map(|code| code << self.kind.padding())
    }
}
