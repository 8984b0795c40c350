//! Dot products and GEMV, where there are too few outputs to fill a vector: the order's own lanes fill it.

use super::lanes::Float;
use super::tiles::Job;
use crate::recipe::plan::{Node, Plan, Run, Sum};
use lastbit_float::simd::Level;
use lastbit_float::vectorised;

const WIDTHS: [usize; 5] = [64, 32, 16, 8, 4];

/// The nodes that make `root`, as ranges: each is one node, or the lanes of a vector.
pub(super) fn groups(plan: &Plan, root: Sum) -> Vec<(Sum, usize)> {
    let mut is_needed = vec![false; root + 1];
    is_needed[root] = true;
    for sum in (1..=root).rev() {
        match plan.nodes[sum] {
            Node::Run(onto, _) if is_needed[sum] => is_needed[onto] = true,
            Node::Add([a, b], _) if is_needed[sum] => (is_needed[a], is_needed[b]) = (true, true),
            _ => {}
        }
    }
    let (mut groups, mut sum) = (Vec::new(), 1);
    while sum <= root {
        let is_lane = |lane: usize| match (plan.nodes[sum], plan.nodes.get(sum + lane)) {
            (Node::Run(_, first), Some(&Node::Run(onto, run))) => {
                onto < sum
                    && sum + lane <= root
                    && run.step > 0
                    && run.count + 1 >= first.count
                    && run.count <= first.count
                    && Run { first: first.first + lane, count: run.count, ..first } == run
            }
            _ => false,
        };
        let lanes = (0..WIDTHS[0]).take_while(|&lane| is_lane(lane)).count();
        let width = WIDTHS.into_iter().find(|&width| width <= lanes).unwrap_or(1);
        groups.extend(is_needed[sum].then_some((sum, width)));
        sum += if is_needed[sum] { width } else { 1 };
    }
    groups
}

#[inline(always)]
fn lanes<T: Float, const W: usize>(nodes: &[Node], first: Sum, sums: &mut [T], a: &[T], b: &[T]) {
    let runs: [(Sum, Run); W] = std::array::from_fn(|lane| match nodes[first + lane] {
        Node::Run(onto, run) => (onto, run),
        _ => unreachable!("a group is made of runs"),
    });
    let (mut own, run) = (runs.map(|(onto, _)| sums[onto]), runs[0].1);
    let shared = runs.iter().map(|(_, run)| run.count).min().unwrap_or(0);
    for term in run.terms().take(shared) {
        let (a, b) = (&a[term..][..W], &b[term..][..W]);
        for lane in 0..W {
            own[lane] = if run.fused { a[lane].fused(b[lane], own[lane]) } else { own[lane] + a[lane] * b[lane] };
        }
    }
    sums[first..][..W].copy_from_slice(&own);
    for (sum, (_, run)) in sums[first..].iter_mut().zip(runs).filter(|(_, (_, run))| run.count > shared) {
        let term = run.first + run.step as usize * shared;
        *sum = if run.fused { a[term].fused(b[term], *sum) } else { *sum + a[term] * b[term] };
    }
}

/// Both operands must have their terms side by side, and every addition must be in `T`.
pub(super) fn run<T: Float>(level: Level, job: Job<T>, plan: &Plan, groups: &[(Sum, usize)]) {
    let (nodes, root) = (&plan.nodes[..], groups.last().map_or(0, |(first, width)| first + width - 1));
    let mut sums = vec![job.zeros[0]; root + 1];
    for (&row, &column) in job.rows.iter().flat_map(|row| job.columns.iter().map(move |column| (row, column))) {
        let (a, b, own) =
            (&job.a.values[row * job.a.line_step..], &job.b.values[column * job.b.line_step..], &mut sums[..]);
        vectorised!(
            level,
            for &(first, width) in groups {
                match (nodes[first], width) {
                    (Node::Add([a, b], _), _) => own[first] = own[a] + own[b],
                    (_, 64) => lanes::<T, 64>(nodes, first, own, a, b),
                    (_, 32) => lanes::<T, 32>(nodes, first, own, a, b),
                    (_, 16) => lanes::<T, 16>(nodes, first, own, a, b),
                    (_, 8) => lanes::<T, 8>(nodes, first, own, a, b),
                    (_, 4) => lanes::<T, 4>(nodes, first, own, a, b),
                    _ => lanes::<T, 1>(nodes, first, own, a, b),
                }
            }
        );
        job.c.at(row, column, 1)[0] = sums[root] + job.zeros[1];
    }
}
