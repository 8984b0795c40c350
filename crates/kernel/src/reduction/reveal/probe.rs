//! Each class's tree of additions, with what is fused and the precision of each addition.
//!
//! With a huge +M and -M among terms of 1, the result counts the terms outside the smallest subtree that holds both
//! (the idea of FPRev, by Xie et al.). Each row of A, or column of B, holds its own probe, so one call answers many.

use super::classes::{Classes, Member};
use crate::harness::{Axis, KernelHarness, Stop};
use crate::reduction::recipe::tree::{Operand, Tree};
use lastbit_float::{Format, Random, pow2};

/// One test sum, to be computed by any output of `class`.
struct Probe {
    class: usize,
    /// The terms that differ from the background, each with its value.
    terms: Vec<(usize, f64)>,
}

/// Runs many probes in each call of the kernel.
struct Prober<'h, 'a, 'b> {
    harness: &'h mut KernelHarness<'a, 'b>,
    /// Whether the probes are in the rows of A or the columns of B: whichever are more.
    axis: Axis,
    /// For each row or column on that axis (a *line*), one output of each class that occurs in it.
    lines: Vec<Vec<Member>>,
    classes: usize,
}

impl Prober<'_, '_, '_> {
    fn set(&mut self, line: usize, term: usize, value: f64) {
        match self.axis {
            Axis::Rows => self.harness.a.set(line, term, value),
            Axis::Columns => self.harness.set_b(term, line, value),
        }
    }

    fn result(&self, line: usize, member: Member) -> f64 {
        match self.axis {
            Axis::Rows => self.harness.c.get(line, member.place),
            Axis::Columns => self.harness.c.get(member.place, line),
        }
    }

    /// Runs the probes, one per line in each call, and returns their results. Terms that a probe does not set come from
    /// `background`, and every element of the other matrix is `factor`.
    fn run(&mut self, background: Vec<f64>, factor: f64, probes: &[Probe]) -> Result<Vec<f64>, Stop> {
        let everywhere = vec![0; self.lines.len()];
        match self.axis {
            Axis::Rows => {
                self.harness.fill_rows_of_a(std::slice::from_ref(&background), &everywhere);
                self.harness.b.iter_mut().for_each(|b| b.fill(factor));
            }
            Axis::Columns => {
                self.harness.fill_columns_of_b(std::slice::from_ref(&background), &everywhere);
                self.harness.a.fill(factor);
            }
        }
        let mut results = vec![0.0; probes.len()];
        // For each class: the probes that are still to run, and how many lines could run them.
        let mut waiting = vec![Vec::new(); self.classes];
        probes.iter().enumerate().for_each(|(index, probe)| waiting[probe.class].push(index));
        let mut line_counts = vec![0; self.classes];
        self.lines.iter().flatten().for_each(|member| line_counts[member.class] += 1);
        while waiting.iter().any(|probes| !probes.is_empty()) {
            let mut running = Vec::new();
            for (line, members) in self.lines.iter().enumerate() {
                // Give this line to the class with the most waiting probes per line that can run them. The shift makes
                // that ratio a fixed-point number.
                let backlog =
                    |member: &&Member| (waiting[member.class].len() << 20).div_ceil(line_counts[member.class]);
                let member = members.iter().max_by_key(backlog);
                running.extend(member.and_then(|&member| Some((line, member, waiting[member.class].pop()?))));
            }
            for &(line, _, index) in &running {
                probes[index].terms.iter().for_each(|&(term, value)| self.set(line, term, value));
            }
            self.harness.run()?;
            for (line, member, index) in running {
                results[index] = self.result(line, member);
                probes[index].terms.iter().for_each(|&(term, _)| self.set(line, term, background[term]));
            }
        }
        Ok(results)
    }

    /// How many of the background's terms each probe leaves in its result.
    fn count(&mut self, Counting { unit, window, .. }: Counting, probes: &[Probe]) -> Result<Vec<f64>, Stop> {
        let k = self.harness.shape.k;
        let mut counts = vec![0.0; probes.len()];
        for current in 0..k.div_ceil(window) {
            let background = (0..k).map(|term| if term / window == current { unit } else { 0.0 }).collect();
            counts.iter_mut().zip(self.run(background, 1.0, probes)?).for_each(|(count, sum)| *count += sum / unit);
        }
        Ok(counts)
    }
}

/// The values that terms are counted with.
#[derive(Clone, Copy, PartialEq)]
struct Counting {
    /// The value of an ordinary term.
    unit: f64,
    /// The magnitude of +M and -M. Adding all the units must leave it unchanged, in any format that the kernel uses.
    huge: f64,
    /// How many terms are counted in one pass, with the others at zero. A narrow format cannot count further exactly.
    window: usize,
}

/// A subtree, as the path from one of its terms, the pivot, up to its root.
struct Subtree {
    class: usize,
    /// The pivot comes first. Once the subtree has been probed, it is the only one left.
    terms: Vec<usize>,
    /// The subtrees that are added to the pivot in turn, by their index among all.
    addends: Vec<usize>,
}

/// Finds the shape of each class's tree. Formats and fusion are left for later probes.
///
/// Each round picks a pivot in every unexplored subtree, and probes it against the subtree's other terms. That splits
/// those terms into the smaller subtrees of the next round.
fn find_structure(prober: &mut Prober, random: &mut Random, counting: Counting) -> Result<Vec<Tree>, Stop> {
    let k = prober.harness.shape.k;
    let plain_sums: Vec<Probe> = (0..prober.classes).map(|class| Probe { class, terms: Vec::new() }).collect();
    if let Some(total) = prober.count(counting, &plain_sums)?.into_iter().find(|&total| total != k as f64) {
        return Err(Stop::Unmatched(
            format!("{k} equal terms sum to {total} of them, so it is not this operation; `lastbit audit` says why")
                .into(),
        ));
    }
    let mut subtrees: Vec<Subtree> =
        (0..prober.classes).map(|class| Subtree { class, terms: (0..k).collect(), addends: Vec::new() }).collect();
    let mut done = 0;
    while done < subtrees.len() {
        let level = done..subtrees.len();
        done = level.end;
        let mut probes = Vec::new();
        for Subtree { class, terms, .. } in &mut subtrees[level.clone()] {
            // A pivot at random keeps the number of levels near log K, even for one long chain.
            let pivot = random.below(terms.len() as u64) as usize;
            terms.swap(0, pivot);
            let pair = |&other: &usize| vec![(terms[0], counting.huge), (other, -counting.huge)];
            probes.extend(terms[1..].iter().map(pair).map(|terms| Probe { class: *class, terms }));
        }
        let mut counts_outside = prober.count(counting, &probes)?.into_iter();
        for index in level {
            // Pairs of (size of the smallest sum that holds both the pivot and the term, term).
            let others = subtrees[index].terms.split_off(1).into_iter();
            let mut meetings: Vec<(f64, usize)> =
                others.zip(&mut counts_outside).map(|(term, outside)| (k as f64 - outside, term)).collect();
            meetings.sort_by(|(a, _), (b, _)| a.total_cmp(b));
            // Terms that meet the pivot in the same sum form one subtree. In a true tree, that sum's size is the count
            // of these terms, the terms that met the pivot earlier, and the pivot.
            let mut terms_so_far = 1;
            for group in meetings.chunk_by(|(a, _), (b, _)| a == b) {
                let (size, _) = group[0];
                terms_so_far += group.len();
                if size != terms_so_far as f64 {
                    return Err(Stop::Unmatched(
                        "its additions make no fixed tree: it compensates, adds several terms at once, sums f16 in f64, \
                         or changes its order with the data or the call"
                            .into(),
                    ));
                }
                let next = subtrees.len();
                subtrees[index].addends.push(next);
                let terms = group.iter().map(|&(_, term)| term).collect();
                subtrees.push(Subtree { class: subtrees[index].class, terms, addends: Vec::new() });
            }
        }
    }
    let format = prober.harness.c.format;
    // Build the trees from the last subtree back, so that each addend exists before the sum that takes it.
    let mut trees = vec![Tree::default(); prober.classes];
    let mut roots = vec![Operand::Sum(0); subtrees.len()];
    for (index, Subtree { class, terms, addends }) in subtrees.iter().enumerate().rev() {
        let pivot = Operand::Term { index: terms[0], fused: false };
        roots[index] = addends.iter().fold(pivot, |sum, &addend| trees[*class].push([sum, roots[addend]], format));
    }
    Ok(trees)
}

/// The terms through which a probe can reach one addition.
struct AdditionSite {
    operands: [Operand; 2],
    /// The lowest term under each operand.
    lowest: [usize; 2],
    /// The lowest term of the operand that this addition's result is added to next. None at the root.
    next: Option<usize>,
}

/// Probes every addition with the terms that `terms` gives for it, and all other terms zero. Returns the results by
/// class and addition, with None where `terms` gave None.
fn probe_each_addition(
    prober: &mut Prober,
    trees: &[Tree],
    factor: f64,
    terms: impl Fn(AdditionSite) -> Option<Vec<(usize, f64)>>,
) -> Result<Vec<Vec<Option<f64>>>, Stop> {
    let mut probes = Vec::new();
    let mut probed_additions = Vec::new();
    for (class, tree) in trees.iter().enumerate() {
        let extents = tree.extents();
        let mut next = vec![None; tree.additions.len()];
        for (at, addition) in tree.additions.iter().enumerate().rev() {
            let lowest = addition.operands.map(|operand| operand.extent(&extents).lowest);
            for (side, operand) in addition.operands.into_iter().enumerate() {
                if let Operand::Sum(inner) = operand {
                    next[inner] = Some(lowest[1 - side]);
                }
            }
            if let Some(terms) = terms(AdditionSite { operands: addition.operands, lowest, next: next[at] }) {
                probes.push(Probe { class, terms });
                probed_additions.push(at);
            }
        }
    }
    let sums = prober.run(vec![0.0; prober.harness.shape.k], factor, &probes)?;
    let mut results: Vec<Vec<Option<f64>>> = trees.iter().map(|tree| vec![None; tree.additions.len()]).collect();
    for ((probe, at), sum) in probes.iter().zip(probed_additions).zip(sums) {
        results[probe.class][at] = Some(sum);
    }
    Ok(results)
}

/// Marks the terms whose products are fused into their additions.
///
/// With e for one ulp of 1, `1.5 (1 + e) - 1.5` is 2 e if the first product is rounded. If it is fused, the result is
/// 1.5 e, which any output format holds.
fn find_fusion(prober: &mut Prober, trees: &mut [Tree]) -> Result<(), Stop> {
    let ulp = pow2(1 - prober.harness.a.format.precision());
    for side in 0..2 {
        let terms = |AdditionSite { operands, lowest, .. }| {
            matches!(operands[side], Operand::Term { .. })
                .then(|| vec![(lowest[side], 1.0 + ulp), (lowest[1 - side], -1.0)])
        };
        let results = probe_each_addition(prober, trees, 1.5, terms)?;
        let additions = trees.iter_mut().flat_map(|tree| &mut tree.additions);
        for (addition, result) in additions.zip(results.into_iter().flatten()) {
            if let Operand::Term { fused, .. } = &mut addition.operands[side] {
                *fused = result != Some(2.0 * ulp);
            }
        }
    }
    Ok(())
}

/// Finds the format of each addition: `(big + small) - big` gives `small` only if the first addition is wide enough.
fn find_formats(prober: &mut Prober, trees: &mut [Tree]) -> Result<(), Stop> {
    // Each gap is log2(big / small), chosen so that this format keeps `small` and the next narrower one loses it.
    let widest_first = [(Format::F64, 28), (Format::F32, 20), (Format::F16, 10)];
    let mut found: Vec<Option<Format>> = vec![None; trees.iter().map(|tree| tree.additions.len()).sum()];
    for (format, gap) in widest_first {
        let big = pow2(gap / 2);
        let small = pow2(gap / 2 - gap);
        let terms = |AdditionSite { lowest: [a, b], next, .. }| Some(vec![(a, big), (b, small), (next?, -big)]);
        let results = probe_each_addition(prober, trees, 1.0, terms)?;
        for (found, result) in found.iter_mut().zip(results.into_iter().flatten()) {
            *found = found.or(result.is_none_or(|result| result == small).then_some(format));
        }
        if found.iter().all(Option::is_some) {
            break;
        }
    }
    for (addition, found) in trees.iter_mut().flat_map(|tree| &mut tree.additions).zip(found) {
        addition.format = found.unwrap_or(Format::BF16);
    }
    // Nothing follows the root to show its format, so it is taken to be as wide as what it adds.
    let output = prober.harness.c.format;
    let has_half_inputs = prober.harness.a.format.precision() < 24;
    let of_two_terms = if has_half_inputs && output != Format::F64 { Format::F32 } else { output };
    for tree in trees {
        let Some((root, inner)) = tree.additions.split_last_mut() else { continue };
        let format_of = |operand: Operand| if let Operand::Sum(at) = operand { Some(inner[at].format) } else { None };
        let widest = root.operands.into_iter().filter_map(format_of).max_by_key(|format| format.precision());
        root.format = widest.unwrap_or(of_two_terms);
    }
    Ok(())
}

/// The ways of counting to try in turn, since a kernel may be narrower inside than its output is.
fn countings(harness: &KernelHarness) -> Vec<Counting> {
    let has_f16 = [harness.a.format, harness.c.format].contains(&Format::F16);
    let counting = |format: Format| {
        let (unit, huge) = if has_f16 || format == Format::F16 { (pow2(-24), pow2(15)) } else { (1.0, pow2(100)) };
        Counting { unit, huge, window: harness.shape.k.min(1 << format.precision().min(30)) }
    };
    let mut countings = [harness.c.format, Format::BF16, Format::F16].map(counting).to_vec();
    countings.dedup();
    countings
}

/// The tree of each class.
pub(super) fn find_trees(
    harness: &mut KernelHarness,
    classes: &Classes,
    random: &mut Random,
) -> Result<Vec<Tree>, Stop> {
    let countings = countings(harness);
    let axis = if harness.shape.m >= harness.shape.n { Axis::Rows } else { Axis::Columns };
    let prober = &mut Prober { harness, axis, lines: classes.members_by_line(axis), classes: classes.count() };
    let mut found = find_structure(prober, random, countings[0]);
    for &counting in &countings[1..] {
        if let Err(Stop::Unmatched(_)) = found {
            match find_structure(prober, random, counting) {
                // If every way of counting fails, report why the first did.
                Err(Stop::Unmatched(_)) => {}
                outcome => found = outcome,
            }
        }
    }
    let mut trees = found?;
    find_formats(prober, &mut trees)?;
    if prober.harness.b.is_some() {
        find_fusion(prober, &mut trees)?;
    }
    // If both products of a two-term f32 sum look fused, neither was rounded, so the addition must be in f64.
    // `find_formats` cannot see that, since the addition is the root.
    for tree in trees.iter_mut().filter(|tree| tree.terms() == 2 && prober.harness.a.format == Format::F32) {
        if tree.additions[0].operands.into_iter().all(Operand::is_fused) {
            tree.additions[0].format = Format::F64;
        }
    }
    Ok(trees)
}
