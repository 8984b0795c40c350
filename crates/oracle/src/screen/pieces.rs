//! The cache of fitted models. Each binade of inputs is halved, on demand, until every piece of it has a model.

use super::bounds::{InputRun, TILE};
use super::fit::{Piece, fit};
use super::model::{Model, RunModel};
use super::taylor::Differentiable;
use crate::function::Function;
use lastbit_float::MAX_ARGS;
use std::collections::BTreeMap;
use std::rc::Rc;

/// After this many fits the cache is emptied, which holds it to a few megabytes.
const MAX_FITS: usize = 20_000;

/// One piece, in the binary tree of a binade.
#[derive(Default)]
struct Node {
    /// Whether this piece and its halves get the costlier models of [`Piece::sharp`].
    sharp: bool,
    /// The piece's model, if a fit has succeeded. When a node is made sharp it keeps its old model, as a fallback for
    /// any part where no sharp one is found.
    model: Option<Rc<Model>>,
    /// Whether a fit has been attempted.
    tried: bool,
    halves: Option<Box<[Node; 2]>>,
}

pub(super) struct Pieces {
    function: Differentiable,
    /// Each binade's tree, keyed by the axis and the bits of the binade's first input.
    binades: BTreeMap<(usize, [u64; MAX_ARGS]), Node>,
    fits: usize,
}

/// The binade that holds `run`, and how many inputs into it the run starts.
fn binade(run: &InputRun) -> (Piece, u32) {
    let mut args = run.args;
    let x = run.first();
    let (start, count, offset) = if x.is_nan() {
        (x, TILE as u32, 0)
    } else {
        let start = f64::from_bits(x.to_bits() >> 52 << 52);
        (start, (start / run.step) as u32, ((x - start) / run.step) as u32)
    };
    args[run.axis] = start;
    (Piece { args, axis: run.axis, step: run.step, count, sharp: false }, offset)
}

impl Pieces {
    pub fn new(function: &Function) -> Pieces {
        Pieces { function: Differentiable::new(function), binades: BTreeMap::new(), fits: 0 }
    }

    /// The model that covers the start of `run`, fitted now if need be. `run` is shortened to end with that piece.
    pub fn find(&mut self, run: &mut InputRun) -> Option<RunModel> {
        if self.fits > MAX_FITS {
            (self.binades, self.fits) = Default::default();
        }
        let (mut piece, mut offset) = binade(run);
        // A fit costs about a hundred calls of MPFR, so shorter pieces would not repay it.
        let shortest = if piece.count > 4096 { TILE as u32 } else { 128 };
        let mut node = self.binades.entry((piece.axis, piece.args.map(f64::to_bits))).or_default();
        let mut best = None;
        loop {
            piece.sharp |= node.sharp;
            let can_halve = piece.count > shortest && !run.first().is_nan();
            if !node.tried && piece.count >= 16 {
                self.fits += 1;
                let model = fit(&self.function, &piece).map(Rc::new);
                node.halves = (model.is_none() && can_halve).then(Box::default);
                node.tried = true;
                node.model = model.or(node.model.take());
            }
            // The model of the smallest piece so far that has one, with the run's offset in that piece and its length.
            best = node.model.as_ref().map(|model| (model.clone(), offset, piece.count)).or(best);
            let Some(halves) = &mut node.halves else { break };
            piece.count /= 2;
            node = &mut halves[(offset / piece.count) as usize];
            piece.args[piece.axis] += f64::from(offset & piece.count) * piece.step;
            offset %= piece.count;
        }
        run.len = run.len.min((piece.count - offset) as usize);
        best.map(|(model, offset, count)| RunModel::new(model, *run, offset, count))
    }

    /// Marks the piece at the start of `run` as sharp, so that it is fitted again. False if it was sharp already.
    pub fn sharpen(&mut self, run: &InputRun) -> bool {
        let (Piece { args, axis, mut count, .. }, offset) = binade(run);
        let mut node = self.binades.get_mut(&(axis, args.map(f64::to_bits)));
        while let Some(current) = node.filter(|node| !node.sharp) {
            count /= 2;
            if current.halves.is_none() {
                current.sharp = true;
                current.tried = false;
                return true;
            }
            node = current.halves.as_mut().map(|halves| &mut halves[usize::from(offset & count != 0)]);
        }
        false
    }
}
