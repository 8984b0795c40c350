//! Each class's tree, with what is fused and the precision of each addition.
//!
//! With a huge +M and -M among terms of 1, the result counts the terms outside the smallest subtree that holds both
//! (the idea of FPRev, by Xie et al.). Each row of A asks its own question, so one call answers many.

use super::Stop;
use super::classes::Classes;
use crate::recipe::tree::{Operand, Tree, extent};
use crate::rig::Rig;
use lastbit_float::{Format, Random, pow2};

/// A class, and the terms of a row of A that differ from the background.
type Question = (usize, Vec<(usize, f64)>);

struct Asker<'r, 'a, 'b> {
    rig: &'r mut Rig<'a, 'b>,
    /// For each row, its classes with a column of each.
    rows: Vec<Vec<(usize, usize)>>,
    classes: usize,
}

impl Asker<'_, '_, '_> {
    /// Answers each question, with the rest of A at `background` and all of B at `factor`.
    fn ask(&mut self, background: f64, factor: f64, questions: &[Question]) -> Result<Vec<f64>, String> {
        self.rig.a.fill(background);
        self.rig.b.iter_mut().for_each(|b| b.fill(factor));
        let (mut answers, mut waiting) = (vec![0.0; questions.len()], vec![Vec::new(); self.classes]);
        questions.iter().enumerate().for_each(|(index, (class, _))| waiting[*class].push(index));
        let share =
            |class: usize| self.rows.iter().filter(|classes| classes.iter().any(|&(own, _)| own == class)).count();
        let shares: Vec<usize> = (0..self.classes).map(share).collect();
        while waiting.iter().any(|questions| !questions.is_empty()) {
            let mut asked = Vec::new();
            for (row, classes) in self.rows.iter().enumerate() {
                // A row serves the class that is furthest behind, for the rows that it has.
                let neediest =
                    classes.iter().max_by_key(|&&(class, _)| (waiting[class].len() << 20).div_ceil(shares[class]));
                asked.extend(neediest.and_then(|&(class, column)| Some((row, column, waiting[class].pop()?))));
            }
            asked.iter().for_each(|&(row, _, index)| {
                questions[index].1.iter().for_each(|&(term, value)| self.rig.a.set(row, term, value))
            });
            self.rig.run(0.0)?;
            for (row, column, index) in asked {
                answers[index] = self.rig.c.get(row, column);
                questions[index].1.iter().for_each(|&(term, _)| self.rig.a.set(row, term, background));
            }
        }
        Ok(answers)
    }
}

/// A subtree: one of its terms, and the subtrees that are added to that in turn.
struct Spine {
    class: usize,
    terms: Vec<usize>,
    /// Later spines.
    siblings: Vec<usize>,
}

fn shapes(asker: &mut Asker, random: &mut Random, unit: f64, huge: f64) -> Result<Vec<Tree>, Stop> {
    let (k, format) = (asker.rig.shape.k, asker.rig.c.format);
    let totals = asker.ask(unit, 1.0, &(0..asker.classes).map(|class| (class, Vec::new())).collect::<Vec<_>>())?;
    if let Some(total) = totals.iter().find(|&&total| total != k as f64 * unit) {
        let hint = if k > 256 {
            ", or its formats cannot count that far; `lastbit audit` says which"
        } else {
            "; `lastbit audit` says why"
        };
        return Err(Stop::Refused(format!(
            "{k} equal terms sum to {} of them, so it is not this operation{hint}",
            total / unit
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
        let mut answers = asker.ask(unit, 1.0, &spines[done..].iter().flat_map(pairs).collect::<Vec<_>>())?.into_iter();
        for index in std::mem::replace(&mut done, spines.len())..done {
            let others = spines[index].terms.split_off(1);
            let mut sizes: Vec<(f64, usize)> =
                others.into_iter().zip(&mut answers).map(|(term, outside)| (k as f64 - outside / unit, term)).collect();
            sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut inside = 1;
            for group in sizes.chunk_by(|a, b| a.0 == b.0) {
                inside += group.len();
                if group[0].0 != inside as f64 {
                    return Err(Stop::Refused(
                        "its additions make no fixed tree: it compensates, adds several terms at once, or changes its order with the data or the call".into(),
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
) -> Result<Vec<Vec<Option<f64>>>, String> {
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
        .zip(asker.ask(0.0, factor, &questions)?)
        .for_each(|((class, at), answer)| answers[class][at] = Some(answer));
    Ok(answers)
}

/// (1 + e)^2 - (1 + e) keeps its last e^2 only if the first product is not rounded.
fn fusion(asker: &mut Asker, trees: &mut [Tree]) -> Result<(), String> {
    let precision = asker.rig.a.format.precision();
    let small = pow2(-(precision / 2 + 1));
    for side in 0..2 {
        let question = |lowest: [usize; 2], _, operands: [Operand; 2]| {
            matches!(operands[side], Operand::Term { .. })
                .then(|| vec![(lowest[side], 1.0 + small), (lowest[1 - side], -1.0)])
        };
        for (tree, answers) in of_each_addition(asker, trees, 1.0 + small, question)?.into_iter().enumerate() {
            for (addition, answer) in trees[tree].additions.iter_mut().zip(answers) {
                if let Operand::Term { fused, .. } = &mut addition.operands[side] {
                    *fused = answer != Some(small);
                }
            }
        }
    }
    Ok(())
}

/// 1 + 2^-gap survives an addition, and then the taking away of 1, only in a format that is wide enough.
fn precision(asker: &mut Asker, trees: &mut [Tree]) -> Result<(), String> {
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
    // The huge term must absorb all the others in any format on the way, and f16 has little room for that.
    let (unit, huge) =
        if [rig.a.format, rig.c.format].contains(&Format::F16) { (pow2(-24), pow2(15)) } else { (1.0, pow2(100)) };
    let has_products = rig.b.is_some();
    let asker = &mut Asker { rig, rows: classes.by_row(), classes: classes.count };
    let mut trees = shapes(asker, random, unit, huge)?;
    precision(asker, &mut trees)?;
    if has_products {
        fusion(asker, &mut trees)?;
    }
    Ok(trees)
}
