//! Holding a recipe against a kernel, on fresh random, cancelling and special values.
//!
//! The rows of A are drawn from a few lines of data, and so are the columns of B. Outputs with the same two lines and
//! the same order must agree, so every output is checked for the cost of interpreting a few.

use super::data::{ALL_PARTS, Data, FINITE, NON_FINITE, Part};
use crate::audit::{memory, races, scalars};
use crate::harness::{Fault, Harness, Placement, Stop, verdict};
use crate::matrix::encode;
use crate::recipe::Recipe;
use crate::recipe::arithmetic::{Arithmetic, Program, Scale};
use crate::rig::Rig;
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Random, Type};
use lastbit_targets::{KernelSubject, Shape, fenv};

const LINES: usize = 8;
/// The outputs that disagree with their like, that one call keeps for each class.
const MAX_DISSENT: usize = 4;

/// How hard to look: the results wanted of each class, and the least calls, however dear.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    results: usize,
    calls: usize,
    /// Beyond those calls, the most work.
    work: u64,
    /// And the most time in the kernel.
    seconds: f64,
    data: &'static [(Data, &'static str)],
}

impl Effort {
    pub const FULL: Effort =
        Effort { results: 400, calls: FINITE.len(), work: 1 << 33, seconds: f64::INFINITY, data: FINITE };
    pub const BRIEF: Effort = Effort { results: 96, calls: 2, work: 1 << 27, ..Effort::FULL };
    /// At each of hundreds of K. An interpreted loop takes far longer than its work suggests.
    pub const OTHER_K: Effort = Effort { seconds: 0.01, ..Effort::BRIEF };
    pub const NON_FINITE: Effort = Effort { data: NON_FINITE, ..Effort::BRIEF };
}

/// An output whose bits are not the recipe's.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Difference {
    pub output: (usize, usize),
    pub data: &'static str,
    pub scale: Option<Scale>,
    pub format: Format,
    /// The kernel's bits, and the recipe's.
    pub bits: [u64; 2],
    pub is_unaligned: bool,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let ([kernel, recipe], (row, column)) =
            (self.bits.map(|bits| Type::Float(self.format).describe(bits)), self.output);
        let scale = self.scale.map(|scale| format!(" with alpha = {} and beta = {}", scale.alpha, scale.beta));
        write!(
            f,
            "on {} data{}{}, C[{row}, {column}] is {kernel}, and the recipe gives {recipe}",
            self.data,
            if self.is_unaligned { " in unaligned buffers" } else { "" },
            scale.unwrap_or_default()
        )
    }
}

/// What the kernel made of one pair of lines.
struct Seen {
    flat: usize,
    lines: [usize; 2],
    scale: Option<Scale>,
    bits: u64,
}

struct Call {
    data: &'static str,
    /// That of its results with no scale.
    part: Part,
    /// A's, and B's.
    lines: [Vec<Vec<f64>>; 2],
    seen: Vec<Seen>,
}

/// A kernel's results at one shape.
pub(super) struct Trials {
    pub shape: Shape,
    calls: Vec<Call>,
    /// How many different sums they hold. Every output had one of them.
    pub results: u64,
}

/// Gives each row of A, or each column of B, one of a few fresh lines. Gives those, and which each has.
fn deal(rig: &mut Rig, data: Data, is_a: bool, turn: usize, random: &mut Random) -> (Vec<Vec<f64>>, Vec<usize>) {
    let count = if is_a { rig.shape.m } else { rig.shape.n };
    if !is_a && rig.b.is_none() {
        return (vec![vec![1.0; rig.shape.k]], vec![0]);
    }
    let most = match data.part() {
        Part::Zeros => 1,
        _ if data.is_slow() => 3,
        _ => LINES,
    };
    let lines: Vec<Vec<f64>> = (0..count.min(most)).map(|place| data.line(is_a, place + turn, rig, random)).collect();
    (lines, (0..count).map(|place| if count <= most { place } else { random.below(most as u64) as usize }).collect())
}

impl Trials {
    /// `classes` says which outputs should be computed alike. With `scales`, alpha and beta are tried too.
    pub fn run(
        rig: &mut Rig,
        classes: &[u16],
        effort: Effort,
        scales: bool,
        random: &mut Random,
    ) -> Result<Trials, Stop> {
        let shape @ Shape { m, n, k } = rig.shape;
        // For each class, its size and its first row.
        let mut census = vec![(0, 0); 1 + usize::from(classes.iter().copied().max().unwrap_or(0))];
        for (row, classes) in classes.chunks(n).enumerate().rev() {
            classes
                .chunk_by(|a, b| a == b)
                .for_each(|run| census[usize::from(run[0])] = (census[usize::from(run[0])].0 + run.len(), row));
        }
        let smallest = census.iter().map(|class| class.0).filter(|&size| size > 0).min().unwrap_or(1);
        let pairs = m.min(LINES) * n.min(LINES);
        // Interpreting a term costs about as much as 256 of the kernel's.
        let affordable = effort.work / (rig.work() + (256 * pairs * k) as u64);
        // One output may differ from its class, and it has only one result in each call. So cheap calls are repeated.
        let spare = (affordable as usize / 16).min(effort.results / 2);
        let calls = effort
            .results
            .div_ceil(smallest.min(pairs))
            .max(effort.data.len())
            .max(spare)
            .min(affordable as usize)
            .max(effort.calls);
        let mut trials = Trials { shape, calls: Vec::new(), results: 0 };
        let mut scalings = random.below(4);
        for (index, &(data, name)) in effort.data.iter().cycle().take(calls).enumerate() {
            if index >= effort.calls && rig.seconds() > effort.seconds {
                break;
            }
            let turn = index / effort.data.len();
            let ((mut a, mut rows), (b, columns)) =
                (deal(rig, data, true, turn, random), deal(rig, data, false, turn, random));
            // In a large product, only some rows of each class get slow data.
            if data.is_slow() && m > LINES {
                let is_spared = |row: usize| row >= 3 && census.iter().all(|class| class.1 != row);
                (0..m).for_each(|row| rows[row] = if is_spared(row) { a.len() } else { row % a.len() });
                a.push(vec![1.0; k]);
            }
            rig.a.fill_lines(true, &a, &rows);
            rig.b.iter_mut().for_each(|matrix| matrix.fill_lines(false, &b, &columns));
            rig.run()?;
            let mut call = Call { data: name, part: data.part(), lines: [a, b], seen: Vec::new() };
            call.record(rig, classes, census.len(), [&rows, &columns], |_| None);
            trials.results += call.seen.len() as u64;
            if scales
                && (index == 0 || calls > 2)
                && matches!(data, Data::Cancelling | Data::Ends | Data::Random | Data::Scattered)
            {
                // C holds the sums, so these nearly cancel, and every rounding shows.
                let (before, any, near) = (rig.c.values(), 1.0 + random.unit(), -1.0 - random.unit() / 256.0);
                // Kernels have paths of their own for ones and for zero.
                scalings += 1;
                let [alpha, beta] = [[any, any * near], [near, 1.0], [1.0, near], [any, 0.0]][scalings as usize % 4]
                    .map(|value| f64::from(value as f32));
                rig.run_scaled(alpha, beta)?;
                call.record(rig, classes, census.len(), [&rows, &columns], |flat| {
                    Some(Scale { alpha, beta, start: before[flat] })
                });
            }
            trials.calls.push(call);
        }
        Ok(trials)
    }

    /// The first result that is not what its program gives. `program` takes an output's place in the matrix, and
    /// gives None to pass over it.
    pub fn first_difference<'a>(
        &self,
        parts: &[Part],
        arithmetic: &Arithmetic,
        program: impl Fn(usize) -> Option<&'a Program>,
    ) -> Option<Difference> {
        let format = arithmetic.output;
        self.calls.iter().find_map(|call| {
            let mut seen = call
                .seen
                .iter()
                .filter(|seen| parts.contains(&seen.scale.map_or(call.part, |_| Part::Scaled)))
                .peekable();
            seen.peek()?;
            let narrowed = |lines: &Vec<Vec<f64>>| -> Vec<Vec<f64>> {
                lines.iter().map(|line| line.iter().map(|&value| arithmetic.input(value)).collect()).collect()
            };
            let [a, b] = call.lines.each_ref().map(narrowed);
            seen.find_map(|&Seen { flat, lines, scale, bits }| {
                let due = arithmetic.output(program(flat)?, &a[lines[0]], &b[lines[1]], scale)?;
                let (bits, output) = ([bits, encode(format, due)], (flat / self.shape.n, flat % self.shape.n));
                (!format.same(bits[0], bits[1])).then_some(Difference {
                    output,
                    data: call.data,
                    scale,
                    format,
                    bits,
                    is_unaligned: false,
                })
            })
        })
    }
}

impl Call {
    fn record(
        &mut self,
        rig: &Rig,
        classes: &[u16],
        count: usize,
        [rows, columns]: [&[usize]; 2],
        scale: impl Fn(usize) -> Option<Scale>,
    ) {
        let (mut firsts, mut dissent) = (vec![[None; (LINES + 1) * LINES]; count], vec![0; count]);
        let (n, mut line) = (columns.len(), vec![0; columns.len()]);
        // A row like an earlier one in its line, its classes and its results has nothing new.
        let (mut earlier, bytes) = (vec![Vec::new(); LINES + 1], |row: usize| {
            &rig.c.bytes()[row * n * rig.c.format.bytes()..][..n * rig.c.format.bytes()]
        });
        for (row, &a) in rows.iter().enumerate() {
            if earlier[a].iter().rev().take(4).any(|&other: &usize| {
                bytes(other) == bytes(row) && classes[other * n..][..n] == classes[row * n..][..n]
            }) {
                continue;
            }
            earlier[a].push(row);
            rig.c.read(row * n, &mut line);
            for (column, (&b, &bits)) in columns.iter().zip(&line).enumerate() {
                let (flat, class) = (row * n + column, usize::from(classes[row * n + column]));
                match firsts[class][a * LINES + b] {
                    None => firsts[class][a * LINES + b] = Some(bits),
                    Some(first) if first == bits || rig.c.format.same(first, bits) || dissent[class] == MAX_DISSENT => {
                        continue;
                    }
                    Some(_) => dissent[class] += 1,
                }
                self.seen.push(Seen { flat, lines: [a, b], scale: scale(flat), bits });
            }
        }
    }
}

/// Calls the kernel on fresh data, and gives the first result that is not the recipe's.
pub(super) fn hold(
    recipe: &Recipe,
    rig: &mut Rig,
    effort: Effort,
    random: &mut Random,
) -> Result<(Trials, Option<Difference>), Stop> {
    let (map, programs) = (recipe.map(rig.shape), recipe.programs(rig.shape.k));
    let scales = rig.takes_scale() && programs.values().any(|program| matches!(program, Program::Plan(_, _, Some(_))));
    let trials = Trials::run(rig, &map, effort, scales, random)?;
    let difference =
        trials.first_difference(ALL_PARTS, &recipe.arithmetic, |flat| programs.get(&usize::from(map[flat])));
    Ok((trials, difference))
}

/// The first result that is not the recipe's, with the buffers off their aligned addresses.
pub(super) fn hold_unaligned(recipe: &Recipe, rig: &mut Rig, random: &mut Random) -> Result<Option<Difference>, Stop> {
    let mut difference = None;
    for shifts in [[1, 1, 1], [4, 2, 3]] {
        if difference.is_none() && rig.may_shift() {
            rig.place(Placement::Shifted(shifts));
            difference =
                hold(recipe, rig, Effort::BRIEF, random)?.1.map(|own| Difference { is_unaligned: true, ..own });
        }
    }
    rig.place(Placement::ALIGNED);
    Ok(difference)
}

/// What a check of a kernel against a recipe found.
#[derive(Default)]
pub struct Checked {
    /// How many different sums were compared.
    pub compared: u64,
    /// The first that differs.
    pub difference: Option<Difference>,
    /// What the kernel does wrong to memory, whatever its bits.
    pub fault: Option<Fault>,
    /// Whether the recipe was used beyond its shapes.
    pub warning: Option<String>,
}

impl Checked {
    /// Why the kernel does not follow the recipe.
    pub fn mismatch(&self) -> Option<String> {
        self.fault.as_ref().map(Fault::to_string).or(self.difference.as_ref().map(Difference::to_string))
    }
}

/// Checks that a kernel follows a recipe.
pub fn follows(
    recipe: &Recipe,
    subject: &mut KernelSubject,
    shape: Shape,
    seed: u64,
    harness: Harness,
) -> Result<Checked> {
    let (inputs, output) = recipe.formats();
    if (subject.input, subject.output) != (inputs, output) {
        return Err(Error::usage(format!(
            "the recipe is from {inputs} to {output}, but the kernel is from {} to {}; check --format",
            subject.input, subject.output
        )));
    }
    let warning = recipe.check(shape)?;
    let check = || {
        let (rig, random) = (&mut Rig::new(subject, shape, harness)?, &mut Random::new(seed, 1));
        memory::check(rig, &mut Random::new(seed, 3))?;
        let (trials, mut difference) = races::after(rig, seed, |rig| hold(recipe, rig, Effort::FULL, random))?;
        if difference.is_none() && !recipe.finite_only {
            difference = hold(recipe, rig, Effort::NON_FINITE, random)?.1;
        }
        if difference.is_none() && !recipe.is_for_aligned_buffers() {
            difference = hold_unaligned(recipe, rig, random)?;
        }
        if difference.is_none() {
            scalars::check(rig, random)?;
        }
        Ok(Checked { compared: trials.results, difference, ..Checked::default() })
    };
    let checked = verdict(fenv::standard(check))?;
    Ok(Checked { warning, ..checked.unwrap_or_else(|fault| Checked { fault: Some(fault), ..Checked::default() }) })
}
