//! Divides the inputs, so that a report can say where the errors are: into regions along the main argument, and for
//! two or more arguments also into the cells of a map over the first two.

use super::axis::{Axis, Span};
use lastbit_float::{Args, Type};

/// A region is normally one binade. If the range has at most this many binades, each is cut into equal parts.
const FEW_BINADES: usize = 32;
/// The most regions when binades are cut: 128, with room for the ends of a range, which are often alone in a binade.
const MAX_REGIONS: usize = 132;
/// The most bands of equal width along one side of the map: 64, with room for the ends of a range.
const MAX_EVEN_BANDS: usize = 68;
/// The most bands along a side that has too many binades for bands of equal width.
const MAX_TAPERED_BANDS: usize = 96;
/// The log2 of the least number of codes in a band, except in small formats. Narrower bands would cut the screen's runs
/// short.
const LEAST_SHIFT: u32 = lastbit_oracle::screen::TILE.ilog2();

/// One argument's values, cut into bands where the high bits of their codes change.
#[derive(Clone, Debug)]
pub struct Bands {
    kind: Type,
    /// Each band's codes, in order.
    spans: Vec<Span>,
}

impl Bands {
    /// Cuts an axis so that two codes share a band if they differ only in their low `shift(code)` bits. None if that
    /// makes more than `most` bands.
    fn cut(axis: &Axis, shift: impl Fn(u64) -> u32, most: usize) -> Option<Bands> {
        let band_end = |code: u64| code | ((1 << shift(code)) - 1);
        let mut spans: Vec<Span> = Vec::new();
        for &Span { mut first, last } in &axis.spans {
            loop {
                let end = band_end(first).min(last);
                match spans.last_mut().filter(|previous| band_end(previous.last) >= first) {
                    Some(previous) => previous.last = end,
                    None => spans.push(Span { first, last: end }),
                }
                if spans.len() > most {
                    return None;
                } else if end == last {
                    break;
                }
                first = end + 1;
            }
        }
        Some(Bands { kind: axis.kind, spans })
    }

    /// The finest cut into at most `most` equal bands, each of at least 2^`least_shift` codes and at most a binade.
    fn even(axis: &Axis, least_shift: u32, most: usize) -> Option<Bands> {
        (least_shift..=axis.kind.format()?.fraction_bits()).find_map(|shift| Bands::cut(axis, |_| shift, most))
    }

    /// Bands that widen away from 0 for an integer, and away from the binades near 1 for a float.
    fn tapered(axis: &Axis) -> Bands {
        let (unit, middle) = axis
            .kind
            .format()
            .map_or((0, 1 << 31), |format| (format.fraction_bits(), 1 << (format.exponent_bits() - 1)));
        // How many binades, or integers, a code is from the narrowest bands.
        let distance = |code: u64| {
            let field = (code >> unit) % (2 * middle);
            if (field >= middle) == (axis.kind != Type::Int) { field % middle } else { middle - 1 - field % middle }
        };
        // As in a float, only the `kept` leading bits of that distance tell bands apart.
        let shift = |code: u64, kept: u32| unit + (u64::BITS - distance(code).leading_zeros()).saturating_sub(kept);
        let finest = (1..32).rev().find_map(|kept| Bands::cut(axis, |code| shift(code, kept), MAX_TAPERED_BANDS));
        finest.expect("the coarsest cut has 64 bands at most")
    }

    /// The number of the band that holds a value.
    fn find(&self, bits: u64) -> usize {
        let code = self.kind.format().map_or(bits, |format| format.code(bits));
        self.spans.partition_point(|span| span.last < code).min(self.spans.len() - 1)
    }

    /// The lowest and the highest bit pattern of each band.
    pub fn bounds(&self) -> impl ExactSizeIterator<Item = [u64; 2]> {
        self.spans.iter().map(|span| [span.first, span.last].map(|code| code << self.kind.padding()))
    }
}

/// The numbers of an input's region and cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Location {
    pub region: usize,
    pub cell: usize,
}

/// The two sides of a map.
#[derive(Clone, Debug)]
pub struct MapBands {
    /// The first argument's bands.
    pub across: Bands,
    /// The second argument's bands.
    pub down: Bands,
}

/// The regions and the map of a sweep. They depend only on its ranges, so all of its parts have the same ones.
#[derive(Clone, Debug)]
pub struct InputRegions {
    /// The argument that regions divide.
    pub axis: usize,
    /// The regions: that argument's binades, or equal parts of them if they are few.
    pub bands: Bands,
    /// None for a function of one argument.
    pub map: Option<MapBands>,
}

impl InputRegions {
    pub(crate) fn new(axes: &[Axis], axis: usize) -> InputRegions {
        let binade = |axis: &Axis| axis.kind.format().map_or(0, |format| format.fraction_bits());
        // The log2 of the least band size. A single argument in a small format is quick to sweep, so its binades may be
        // cut into 16 bands however few codes they have.
        let least = |axis: &Axis| binade(axis).saturating_sub(if axes.len() == 1 { 4 } else { 0 }).min(LEAST_SHIFT);
        let main = &axes[axis];
        let binades = Bands::even(main, binade(main), usize::MAX).expect("the main argument is a float");
        let parts = (binades.spans.len() <= FEW_BINADES).then(|| Bands::even(main, least(main), MAX_REGIONS));
        let side = |axis: &Axis| Bands::even(axis, least(axis), MAX_EVEN_BANDS).unwrap_or_else(|| Bands::tapered(axis));
        InputRegions {
            axis,
            bands: parts.flatten().unwrap_or(binades),
            map: axes.first_chunk().map(|[across, down]| MapBands { across: side(across), down: side(down) }),
        }
    }

    /// The number of cells. They are numbered along the first argument, row after row.
    pub(crate) fn cells(&self) -> usize {
        self.map.as_ref().map_or(0, |map| map.across.spans.len() * map.down.spans.len())
    }

    pub(crate) fn locate(&self, args: &Args) -> Location {
        let cell = |map: &MapBands| map.down.find(args[1]) * map.across.spans.len() + map.across.find(args[0]);
        Location { region: self.bands.find(args[self.axis]), cell: self.map.as_ref().map_or(0, cell) }
    }

    /// The codes over which argument `axis` can vary without moving the input to another region or cell.
    pub(crate) fn extent(&self, args: &Args, axis: usize) -> Span {
        let of_map = self.map.as_ref().and_then(|map| match axis {
            0 => Some(&map.across),
            1 => Some(&map.down),
            _ => None,
        });
        let dividing = of_map.into_iter().chain((axis == self.axis).then_some(&self.bands));
        dividing.map(|bands| bands.spans[bands.find(args[axis])]).fold(Span::ALL, Span::intersect)
    }
}
