//! Each class's tree, with what is fused and the precision of each addition.
//!
//! With a huge +M and -M among terms of 1, the result counts the terms outside the smallest subtree that holds both
//! (the idea of FPRev, by Xie et al.). Each row of A, or column of B, asks its own question, so one call answers many.

use super::classes::Classes;
use crate::harness::Stop;
use crate::matrix::Matrix;
use crate::recipe::tree::{Operand, Tree, extent};
use crate::rig::Rig;
use lastbit_float::{Format, Random, pow2};

/// A class, and the terms of a line that differ from the background.
type Question = (usize, Vec<(usize, f64)>);

struct Asker<'r, 'a, 'b> {
    rig: &'r mut Rig<'a, 'b>,
    /// Whether the questions are in the rows of A. If B has more columns than that, they are in those.
    in_rows: bool,
    /// For each such line, its classes, with a line across it that meets each.
    lines: Vec<Vec<(usize, usize)>>,
    classes: usize,
}

impl Asker<'_, '_, '_> {
    fn matrix(&mut self, is_a: bool) -> Option<&mut Matrix> {
        if is_a { Some(&mut self.rig.a) } else { self.rig.b.as_mut() }
    }

    fn set(&mut self, line: usize, term: usize, value: f64) {
        let (row, column) = if self.in_rows { (line, term) } else { (term, line) };
        self.matrix(self.in_rows).into_iter().for_each(|matrix| matrix.set(row, column, value));
    }

    /// Answers each question, with the rest of its line as in `background` and all of the other matrix at `factor`.
    fn ask(&mut self, background: Vec<f64>, factor: f64, questions: &[Question]) -> Result<Vec<f64>, Stop> {
        let (in_rows, count) = (self.in_rows, self.lines.len());
        self.matrix(in_rows)
            .into_iter()
            .for_each(|own| own.fill_lines(in_rows, std::slice::from_ref(&background), &vec![0; count]));
        self.matrix(!in_rows).into_iter().for_each(|other| other.fill(factor));
        let (mut answers, mut waiting) = (vec![0.0; questions.len()], vec![Vec::new(); self.classes]);
        questions.iter().enumerate().for_each(|(index, (class, _))| waiting[*class].push(index));
        let share =
            |class: usize| self.lines.iter().filter(|classes| classes.iter().any(|&(own, _)| own == class)).count();
        let shares: Vec<usize> = (0..self.classes).map(share).collect();
        while waiting.iter().any(|questions| !questions.is_empty()) {
            let mut asked = Vec::new();
            for (line, classes) in self.lines.iter().enumerate() {
                // A line serves the class that is furthest behind, for the lines that it has.
                let neediest =
                    classes.iter().max_by_key(|&&(class, _)| (waiting[class].len() << 20).div_ceil(shares[class]));
                asked.extend(neediest.and_then(|&(class, across)| Some((line, across, waiting[class].pop()?))));
            }
            asked.iter().for_each(|&(line, _, index)| {
                questions[index].1.iter().for_each(|&(term, value)| self.set(line, term, value))
            });
            self.rig.run()?;
            for (line, across, index) in asked {
                answers[index] = if in_rows { self.rig.c.get(line, across) } else { self.rig.c.get(across, line) };
                questions[index].1.iter().for_each(|&(term, _)| self.set(line, term, background[term]));
            }
        }
        Ok(answers)
    }

    /// How many of the background's terms each question leaves in the result.
    fn count(&mut self, Counter { unit, most, .. }: Counter, questions: &[Question]) -> Result<Vec<f64>, Stop> {
        let (k, mut counts) = (self.rig.shape.k, vec![0.0; questions.len()]);
        for window in 0..k.div_ceil(most) {
            let background = (0..k).map(|term| if term / most == window { unit } else { 0.0 }).collect();
            counts.iter_mut().zip(self.ask(background, 1.0, questions)?).for_each(|(count, sum)| *count += sum / unit);
        }
        Ok(counts)
    }
}

/// The huge term must absorb all the units in any format on the way. A narrow one holds only `most` units exactly, so
/// they are counted that many at a time.
#[derive(Clone, Copy, PartialEq)]
struct Counter {
    unit: f64,
    huge: f64,
    most: usize,
}

/// A subtree: one of its terms, and the subtrees that are added to that in turn.
struct Spine {
    class: usize,
    terms: Vec<usize>,
    /// Later spines.
    siblings: Vec<usize>,
}

fn shapes(asker: &mut Asker, random: &mut Random, counter: Counter) -> Result<Vec<Tree>, Stop> {
    let (k, format, huge) = (asker.rig.shape.k, asker.rig.c.format, counter.huge);
    let totals = asker.count(counter, &(0..asker.classes).map(|class| (class, Vec::new())).collect::<Vec<_>>())?;
    if let Some(total) = totals.iter().find(|&&total| total != k as f64) {
        return Err(Stop::Refused(format!(
            "{k} equal terms sum to {total} of them, so it is not this operation; `lastbit audit` says why"
        )));
    }
    let mut spines: Vec<Spine> =
        (0..asker.classes).map(|class| Spine { class, terms: (0..k).collect(), siblings: Vec::new() }).collect();
    let mut done = 0;
    while done < spines.len() {
        // A pivot at random keeps the depth near log K, even for one long chain.
        for spine in &mut spines[done..] {
            let pivot = random.below(spine.terms.len() as u64) as usize;
            spine.terms.swap(0, pivot);
        }
        let pairs = |Spine { class, terms, .. }: &Spine| {
            terms[1..].iter().map(|&other| (*class, vec![(terms[0], huge), (other, -huge)])).collect::<Vec<_>>()
        };
        let mut answers = asker.count(counter, &spines[done..].iter().flat_map(pairs).collect::<Vec<_>>())?.into_iter();
        for index in std::mem::replace(&mut done, spines.len())..done {
            let others = spines[index].terms.split_off(1);
            let mut sizes: Vec<(f64, usize)> =
                others.into_iter().zip(&mut answers).map(|(term, outside)| (k as f64 - outside, term)).collect();
            sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut inside = 1;
            for group in sizes.chunk_by(|a, b| a.0 == b.0) {
                inside += group.len();
                if group[0].0 != inside as f64 {
                    return Err(Stop::Refused(
                        "its additions make no fixed tree: it compensates, adds several terms at once, sums f16 in f64, or changes its order with the data or the call".into(),
                    ));
                }
                let (class, next) = (spines[index].class, spines.len());
                spines[index].siblings.push(next);
                spines.push(Spine {
                    class,
                    terms: group.iter().map(|&(_, term)| term).collect(),
                    siblings: Vec::new(),
                });
            }
        }
    }
    let (mut trees, mut tops) = (vec![Tree::default(); asker.classes], vec![Operand::Sum(0); spines.len()]);
    for (index, Spine { class, terms, siblings }) in spines.iter().enumerate().rev() {
        tops[index] = siblings.iter().fold(Operand::Term { index: terms[0], fused: false }, |sum, &sibling| {
            trees[*class].push([sum, tops[sibling]], format)
        });
    }
    Ok(trees)
}

/// Asks `question` of every addition, given the lowest term of each operand and of the sibling, if any.
fn of_each_addition(
    asker: &mut Asker,
    trees: &[Tree],
    factor: f64,
    question: impl Fn([usize; 2], Option<usize>, [Operand; 2]) -> Option<Vec<(usize, f64)>>,
) -> Result<Vec<Vec<Option<f64>>>, Stop> {
    let (mut questions, mut places) = (Vec::new(), Vec::new());
    for (class, tree) in trees.iter().enumerate() {
        let (extents, mut siblings) = (tree.extents(), vec![None; tree.additions.len()]);
        for (at, addition) in tree.additions.iter().enumerate().rev() {
            let lowest = addition.operands.map(|operand| extent(&extents, operand).0);
            for (side, operand) in addition.operands.into_iter().enumerate() {
                if let Operand::Sum(inner) = operand {
                    siblings[inner] = Some(lowest[1 - side]);
                }
            }
            if let Some(terms) = question(lowest, siblings[at], addition.operands) {
                questions.push((class, terms));
                places.push((class, at));
            }
        }
    }
    let mut answers: Vec<Vec<Option<f64>>> = trees.iter().map(|tree| vec![None; tree.additions.len()]).collect();
    places
        .into_iter()
        .zip(asker.ask(vec![0.0; asker.rig.shape.k], factor, &questions)?)
        .for_each(|((class, at), answer)| answers[class][at] = Some(answer));
    Ok(answers)
}

/// For one ulp e, 1.5 (1 + e) - 1.5 is 2 e if the first product is rounded. It is 1.5 e if not, which any result holds.
fn fusion(asker: &mut Asker, trees: &mut [Tree]) -> Result<(), Stop> {
    let small = pow2(1 - asker.rig.a.format.precision());
    for side in 0..2 {
        let question = |lowest: [usize; 2], _, operands: [Operand; 2]| {
            matches!(operands[side], Operand::Term { .. })
                .then(|| vec![(lowest[side], 1.0 + small), (lowest[1 - side], -1.0)])
        };
        for (tree, answers) in of_each_addition(asker, trees, 1.5, question)?.into_iter().enumerate() {
            for (addition, answer) in trees[tree].additions.iter_mut().zip(answers) {
                if let Operand::Term { fused, .. } = &mut addition.operands[side] {
                    *fused = answer != Some(2.0 * small);
                }
            }
        }
    }
    Ok(())
}

/// 1 + 2^-gap survives an addition, and then the taking away of 1, only in a format that is wide enough.
fn precision(asker: &mut Asker, trees: &mut [Tree]) -> Result<(), Stop> {
    let (inputs, output) = (asker.rig.a.format, asker.rig.c.format);
    let widest_first = [(Format::F64, 28), (Format::F32, 20), (Format::F16, 10)];
    trees.iter_mut().flat_map(|tree| &mut tree.additions).for_each(|addition| addition.format = Format::BF16);
    let mut settled: Vec<Vec<bool>> = trees.iter().map(|tree| vec![false; tree.additions.len()]).collect();
    for (format, gap) in widest_first {
        let (big, small) = (pow2(gap / 2), pow2(gap / 2 - gap));
        let question =
            |[a, b]: [usize; 2], sibling: Option<usize>, _| Some(vec![(a, big), (b, small), (sibling?, -big)]);
        for (class, answers) in of_each_addition(asker, trees, 1.0, question)?.into_iter().enumerate() {
            for (at, answer) in answers.into_iter().enumerate() {
                if !settled[class][at] && answer.is_none_or(|answer| answer == small) {
                    (trees[class].additions[at].format, settled[class][at]) = (format, true);
                }
            }
        }
        if settled.iter().flatten().all(|&settled| settled) {
            break;
        }
    }
    // Nothing follows the root, so it is taken to be as wide as what it adds.
    for tree in trees.iter_mut().filter(|tree| !tree.additions.is_empty()) {
        let last = tree.additions.len() - 1;
        let formats = tree.additions[last]
            .operands
            .into_iter()
            .filter_map(|operand| if let Operand::Sum(at) = operand { Some(tree.additions[at].format) } else { None });
        let alone = if inputs.precision() < 24 && output != Format::F64 { Format::F32 } else { output };
        tree.additions[last].format = formats.max_by_key(|format| format.precision()).unwrap_or(alone);
    }
    Ok(())
}

pub(super) fn find(rig: &mut Rig, classes: &Classes, random: &mut Random) -> Result<Vec<Tree>, Stop> {
    let counter = |format: Format| {
        let (unit, huge) = if format == Format::F16 { (pow2(-24), pow2(15)) } else { (1.0, pow2(100)) };
        Counter { unit, huge, most: rig.shape.k.min(1 << format.precision().min(30)) }
    };
    let has_f16 = [rig.a.format, rig.c.format].contains(&Format::F16);
    // The kernel may be narrower inside than at its ends.
    let mut counters = [rig.c.format, Format::BF16, Format::F16].map(counter).to_vec();
    counters.iter_mut().filter(|_| has_f16).for_each(|own| *own = Counter { most: own.most, ..counter(Format::F16) });
    counters.dedup();
    let has_products = rig.b.is_some();
    let in_rows = rig.shape.m >= rig.shape.n;
    let asker = &mut Asker { rig, in_rows, lines: classes.by_line(in_rows), classes: classes.firsts.len() };
    let mut found = shapes(asker, random, counters[0]);
    for &counter in &counters[1..] {
        if let Err(Stop::Refused(_)) = found {
            found = shapes(asker, random, counter)
                .or_else(|stop| if let Stop::Refused(_) = stop { found } else { Err(stop) });
        }
    }
    let mut trees = found?;
    precision(asker, &mut trees)?;
    if has_products {
        fusion(asker, &mut trees)?;
    }
    // Only a wide addition holds two whole products. That shows even at the root.
    let is_fused = |operand: &Operand| matches!(operand, Operand::Term { fused: true, .. });
    for tree in trees.iter_mut().filter(|tree| tree.terms() == 2 && asker.rig.a.format == Format::F32) {
        if tree.additions[0].operands.iter().all(is_fused) {
            tree.additions[0].format = Format::F64;
        }
    }
    Ok(trees)
}
