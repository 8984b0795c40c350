//! Taylor coefficients of a function in interval arithmetic, one order at a time.
//!
//! With x = centre + t * reach, the coefficients at t = 0 make a polynomial, and the next one, enclosed over all of
//! |t| <= 1, bounds its error (Lagrange's remainder). Nothing is sampled, so no narrow bump can be missed.

use super::term::Term;
use crate::catalogue::{Definition, Entry};
use crate::function::Function;
use crate::graph::{Graph, Id, Node};
use crate::interval::{Enclosure, Interval};
use crate::primitive::Setting;
use crate::shape::{Shape, selected};

/// A function's graph, grown until it also holds the derivatives of all that it calls.
pub(super) struct Differentiable {
    pub graph: Graph,
    pub root: Id,
    pub setting: Setting,
    /// For each node, its partial derivatives.
    derivatives: Vec<Vec<Id>>,
}

impl Differentiable {
    pub fn new(function: &Function) -> Differentiable {
        let mut graph = function.graph.clone();
        let mut derivatives = Vec::new();
        while derivatives.len() < graph.nodes.len() {
            let id = derivatives.len();
            let (texts, args) =
                graph.entry(id).map(|(entry, args)| (entry.derivatives, args.to_vec())).unwrap_or_default();
            derivatives.push(texts.iter().map(|text| graph.expand(text, &args, Some(id))).collect());
        }
        Differentiable { graph, root: function.root, setting: function.setting, derivatives }
    }

    /// The shape of the primitive that node `id` calls, and its arguments.
    pub fn shape(&self, id: Id) -> Option<(Shape, &[Id])> {
        match self.graph.entry(id)? {
            (&Entry { definition: Definition::Primitive(_, shape), .. }, args) => Some((shape, args)),
            _ => None,
        }
    }
}

/// For each node, its coefficients so far.
type Series = Vec<Vec<Term>>;

/// The Taylor coefficients of every node of a function, both at the centre and enclosed over the whole piece.
pub(super) struct TaylorSeries<'a> {
    function: &'a Differentiable,
    axis: usize,
    reach: f64,
    precision: u32,
    /// Whether the intervals are in f64.
    quick: bool,
    /// Each node's value at the centre, and its range over the piece.
    values: [Vec<Enclosure>; 2],
    series: [Series; 2],
    /// Enclosures from [`Self::restart_tighter`], with which the coefficients over the piece are intersected.
    known: Series,
    /// The whole numbers from 0 to the highest order so far.
    integers: Vec<Term>,
}

// The indexes into `values` and `series`.
const CENTRE: usize = 0;
const WHOLE: usize = 1;

impl<'a> TaylorSeries<'a> {
    /// `args` holds the arguments at the centre, and then their intervals over the whole piece.
    pub fn new(
        function: &'a Differentiable,
        args: [&[Interval]; 2],
        axis: usize,
        reach: f64,
        precision: u32,
    ) -> TaylorSeries<'a> {
        let values =
            args.map(|args| function.graph.enclose_all(function.graph.nodes.len(), args, precision, function.setting));
        let empty = vec![Vec::new(); function.graph.nodes.len()];
        let series = [empty.clone(), empty.clone()];
        let known = empty;
        TaylorSeries { function, axis, reach, precision, quick: false, values, series, known, integers: Vec::new() }
    }

    /// Discards the coefficients so far. Later ones are computed in f64 if `quick`, and otherwise with MPFR.
    pub fn restart(&mut self, quick: bool) {
        self.series.iter_mut().flatten().chain(&mut self.known).for_each(Vec::clear);
        self.integers.clear();
        self.quick = quick;
    }

    /// The function's coefficient of this order, at the centre and over the piece.
    pub fn coefficient(&mut self, order: usize) -> [&Term; 2] {
        while self.integers.len() <= order {
            let next = self.integers.len();
            self.integers.push(Term::between(next as f64, next as f64, self.quick));
            for id in 0..self.function.graph.nodes.len() {
                let whole = self.term(WHOLE, id, next).meet(self.known[id].get(next).unwrap_or(&Term::Unknown));
                self.series[WHOLE][id].push(whole);
                let centre = self.term(CENTRE, id, next);
                self.series[CENTRE][id].push(centre);
            }
        }
        [CENTRE, WHOLE].map(|at| &self.series[at][self.function.root][order])
    }

    /// Starts again with tighter enclosures for each sum, which come from its own Taylor polynomial of order `top`.
    ///
    /// Interval arithmetic over the piece cannot see that x - sin(x) cancels, but the coefficients at the centre show
    /// it.
    pub fn restart_tighter(&mut self, top: usize) {
        self.coefficient(top);
        let precision = self.precision;
        let tighter = |id: Id| {
            let is_sum = matches!(self.function.shape(id), Some((Shape::Add | Shape::Sub, _)));
            let coefficient = |order: usize| &self.series[if order == top { WHOLE } else { CENTRE }][id][order];
            let shifted = |order: usize| {
                let mut binomial = 1.0;
                (order + 1..=top).fold(coefficient(order).clone(), |sum, higher| {
                    binomial = binomial * higher as f64 / (higher - order) as f64;
                    let weight = Term::between(-binomial, binomial, self.quick);
                    sum.plus(coefficient(higher).times(&weight, precision), precision)
                })
            };
            (0..if is_sum { top } else { 0 }).map(shifted).collect()
        };
        let known = (0..self.function.graph.nodes.len()).map(tighter).collect();
        self.restart(self.quick);
        self.known = known;
    }

    /// The coefficient of this order for node `id`, from its lower orders and from the earlier nodes.
    fn term(&self, at: usize, id: Id, order: usize) -> Term {
        let series = &self.series[at];
        let ranges = &self.values[WHOLE];
        let precision = self.precision;
        match &ranges[id] {
            _ if order == 0 => return Term::new(self.values[at][id].as_ref(), self.quick),
            None => return Term::Unknown,
            Some(range) if range.as_point().is_some() => return Term::Zero,
            Some(_) => {}
        }
        let sum = |from: usize, part: &dyn Fn(usize) -> Term| {
            (from..=order).fold(Term::Zero, |sum, index| sum.plus(part(index), precision))
        };
        let product = |a: Id, b: Id, from: usize| sum(from, &|j| series[a][j].times(&series[b][order - j], precision));
        match (&self.function.graph.nodes[id], self.function.shape(id)) {
            (Node::Argument(place), _) if *place == self.axis && order == 1 => {
                Term::between(self.reach, self.reach, self.quick)
            }
            (Node::Negate(inner), _) => series[*inner][order].clone().negated(),
            (_, None) => Term::Zero,
            (_, Some((Shape::Add, &[a, b]))) => series[a][order].clone().plus(series[b][order].clone(), precision),
            (_, Some((Shape::Sub, &[a, b]))) => {
                series[a][order].clone().plus(series[b][order].clone().negated(), precision)
            }
            (_, Some((Shape::Mul, &[a, b]))) => product(a, b, 0),
            (_, Some((Shape::Div, &[a, b]))) => series[a][order]
                .clone()
                .plus(product(b, id, 1).negated(), precision)
                .divided_by(&series[b][0], precision),
            (_, Some((Shape::Select(larger), &[a, b]))) => {
                let chosen = ranges[a].as_ref().zip(ranges[b].as_ref()).and_then(|(a, b)| selected(larger, a, b));
                chosen.map_or(Term::Unknown, |index| series[[a, b][index]][order].clone())
            }
            // The chain rule: k w_k is the sum of j u_j s_(k-j), for each argument u, where w is the
            // result and s its partial derivative by u.
            (_, Some((_, args))) => {
                let through = |place: usize, j: usize| {
                    let slope = self.function.derivatives[id]
                        .get(place)
                        .map_or(&Term::Unknown, |&slope| &series[slope][order - j]);
                    let term = series[args[place]][j].times(slope, precision);
                    if j == 1 { term } else { term.times(&self.integers[j], precision) }
                };
                let parts = (0..args.len()).map(|place| sum(1, &|j| through(place, j)));
                parts
                    .fold(Term::Zero, |sum, part| sum.plus(part, precision))
                    .divided_by(&self.integers[order], precision)
            }
        }
    }
}
