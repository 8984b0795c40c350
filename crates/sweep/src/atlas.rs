//! Where an input lies: in which region of the main argument, and in which cell of a map of the first two.

use crate::inputs::Axis;
use lastbit_float::{Args, Type};

/// A range of up to so many binades has each cut into parts, to make at most `MAX_PARTS` regions.
const FEW_BINADES: usize = 32;
/// Both leave room for the ends of a range, which are often alone in a binade.
const MAX_PARTS: usize = 132;
const MAX_EVEN: usize = 68;
/// For a side of the map that has more binades than that.
const MAX_TAPERED: usize = 96;
/// No band cuts the screen's runs shorter than this power of two.
const LEAST_SHIFT: u32 = lastbit_oracle::screen::TILE.ilog2();

/// One argument's values, cut where the high bits of their codes change.
#[derive(Clone, Debug)]
pub struct Bands {
    kind: Type,
    /// First and last codes, in order.
    ends: Vec<[u64; 2]>,
}

impl Bands {
    /// A code's band ignores its low `shift(code)` bits. None if that makes more than `most`.
    fn cut(axis: &Axis, shift: impl Fn(u64) -> u32, most: usize) -> Option<Bands> {
        let (mut ends, end_of) = (Vec::<[u64; 2]>::new(), |code: u64| code | ((1 << shift(code)) - 1));
        for &(mut first, last) in &axis.spans {
            loop {
                let end = end_of(first).min(last);
                match ends.last_mut().filter(|held| end_of(held[1]) >= first) {
                    Some(held) => held[1] = end,
                    None => ends.push([first, end]),
                }
                match () {
                    _ if ends.len() > most => return None,
                    _ if end == last => break,
                    _ => first = end + 1,
                }
            }
        }
        Some(Bands { kind: axis.kind, ends })
    }

    /// The finest cut into at most `most` equal bands, none under 2^`least_shift` codes or over a binade.
    fn even(axis: &Axis, least_shift: u32, most: usize) -> Option<Bands> {
        (least_shift..=axis.kind.format()?.fraction_bits()).find_map(|shift| Bands::cut(axis, |_| shift, most))
    }

    /// Bands that widen away from 0 for an integer, and away from the binades near 1 for a float.
    fn tapered(axis: &Axis) -> Bands {
        let (unit, middle) = axis
            .kind
            .format()
            .map_or((0, 1 << 31), |format| (format.fraction_bits(), 1 << (format.exponent_bits() - 1)));
        let distance = |code: u64| {
            let field = (code >> unit) % (2 * middle);
            if (field >= middle) == (axis.kind != Type::Int) { field % middle } else { middle - 1 - field % middle }
        };
        let shift = |code: u64, kept: u32| unit + (u64::BITS - distance(code).leading_zeros()).saturating_sub(kept);
        let finest = (1..32).rev().find_map(|kept| Bands::cut(axis, |code| shift(code, kept), MAX_TAPERED));
        finest.expect("the coarsest cut has 64 bands at most")
    }

    fn find(&self, bits: u64) -> usize {
        let code = self.kind.format().map_or(bits, |format| format.code(bits));
        self.ends.partition_point(|[_, last]| *last < code).min(self.ends.len() - 1)
    }

    /// The lowest and the highest bit pattern of each.
    pub fn bounds(&self) -> impl ExactSizeIterator<Item = [u64; 2]> {
        self.ends.iter().map(|ends| ends.map(|code| code << self.kind.padding()))
    }
}

/// The numbers of an input's region and cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub region: usize,
    pub cell: usize,
}

/// It depends on the ranges alone, so that all the parts of a sweep share it.
#[derive(Clone, Debug)]
pub struct Atlas {
    /// The argument that regions divide.
    pub axis: usize,
    /// Its binades, or equal parts of them if they are few.
    pub regions: Bands,
    /// The first argument's bands and the second's, if there is a second.
    pub map: Option<[Bands; 2]>,
}

impl Atlas {
    pub(crate) fn new(axes: &[Axis], axis: usize) -> Atlas {
        let binade = |axis: &Axis| axis.kind.format().map_or(0, |format| format.fraction_bits());
        // One small argument is swept at once however short its runs.
        let least = |axis: &Axis| binade(axis).saturating_sub(if axes.len() == 1 { 4 } else { 0 }).min(LEAST_SHIFT);
        let main = &axes[axis];
        let binades = Bands::even(main, binade(main), usize::MAX).expect("the main argument is a float");
        let parts = (binades.ends.len() <= FEW_BINADES).then(|| Bands::even(main, least(main), MAX_PARTS));
        let side = |own: &Axis| Bands::even(own, least(own), MAX_EVEN).unwrap_or_else(|| Bands::tapered(own));
        Atlas {
            axis,
            regions: parts.flatten().unwrap_or(binades),
            map: axes.first_chunk().map(|two| two.each_ref().map(side)),
        }
    }

    /// The number of cells. They go along the first argument, row after row.
    pub(crate) fn cells(&self) -> usize {
        self.map.as_ref().map_or(0, |[across, down]| across.ends.len() * down.ends.len())
    }

    pub(crate) fn place(&self, args: &Args) -> Place {
        let cell = |[across, down]: &[Bands; 2]| down.find(args[1]) * across.ends.len() + across.find(args[0]);
        Place { region: self.regions.find(args[self.axis]), cell: self.map.as_ref().map_or(0, cell) }
    }

    /// The first and the last code of argument `axis` that leave an input in its place.
    pub(crate) fn extent(&self, args: &Args, axis: usize) -> [u64; 2] {
        let bands = self.map.iter().filter_map(|map| map.get(axis)).chain((axis == self.axis).then_some(&self.regions));
        let each = bands.map(|bands| bands.ends[bands.find(args[axis])]);
        each.fold([0, u64::MAX], |[first, last], own| [first.max(own[0]), last.min(own[1])])
    }
}
