//! Vectorising along K, for dot products and GEMV. They have too few outputs to fill a vector, so each vector holds the
//! running sums (lanes) of one output instead.

use super::lanes::Float;
use super::tiles::Job;
use crate::reduction::recipe::plan::{Node, Plan, Sum, TermRun};
use lastbit_float::simd::Level;
use lastbit_float::vectorised;

const WIDTHS: [usize; 5] = [64, 32, 16, 8, 4];

/// Consecutive nodes of a plan that are computed together: one node, or runs that are the lanes of one vector.
#[derive(Clone, Copy)]
pub(super) struct NodeGroup {
    first: Sum,
    pub width: usize,
}

/// The nodes that make `root`, in groups.
pub(super) fn groups(plan: &Plan, root: Sum) -> Vec<NodeGroup> {
    let mut is_needed = vec![false; root + 1];
    is_needed[root] = true;
    for sum in (1..=root).rev() {
        match plan.nodes[sum] {
            Node::Run(onto, _) if is_needed[sum] => is_needed[onto] = true,
            Node::Add([a, b], _) if is_needed[sum] => [a, b].into_iter().for_each(|operand| is_needed[operand] = true),
            _ => {}
        }
    }
    let mut groups = Vec::new();
    let mut sum = 1;
    while sum <= root {
        // Node `sum + lane` can share a vector with node `sum` if it is the same run shifted by `lane` terms, or that
        // less its last term. It must also start from a sum that was computed before the group.
        let is_lane = |lane: usize| match (plan.nodes[sum], plan.nodes.get(sum + lane)) {
            (Node::Run(_, first), Some(&Node::Run(onto, run))) => {
                onto < sum
                    && sum + lane <= root
                    && run.step > 0
                    && run.count + 1 >= first.count
                    && run.count <= first.count
                    && TermRun { first: first.first + lane, count: run.count, ..first } == run
            }
            _ => false,
        };
        let lanes = (0..WIDTHS[0]).take_while(|&lane| is_lane(lane)).count();
        let width = WIDTHS.into_iter().find(|&width| width <= lanes).unwrap_or(1);
        groups.extend(is_needed[sum].then_some(NodeGroup { first: sum, width }));
        sum += if is_needed[sum] { width } else { 1 };
    }
    groups
}

/// Computes the `W` runs from node `first` on, as one vector.
#[inline(always)]
fn lanes<T: Float, const W: usize>(nodes: &[Node], first: Sum, sums: &mut [T], a: &[T], b: &[T]) {
    let runs: [(Sum, TermRun); W] = std::array::from_fn(|lane| match nodes[first + lane] {
        Node::Run(onto, run) => (onto, run),
        _ => unreachable!("a group is made of runs"),
    });
    let mut vector = runs.map(|(onto, _)| sums[onto]);
    let (_, run) = runs[0];
    let shared = runs.iter().map(|(_, run)| run.count).min().unwrap_or(0);
    for term in run.terms().take(shared) {
        let a = &a[term..][..W];
        let b = &b[term..][..W];
        for lane in 0..W {
            vector[lane] =
                if run.fused { a[lane].fused(b[lane], vector[lane]) } else { vector[lane] + a[lane] * b[lane] };
        }
    }
    sums[first..][..W].copy_from_slice(&vector);
    for (sum, (_, run)) in sums[first..].iter_mut().zip(runs).filter(|(_, (_, run))| run.count > shared) {
        let term = run.first + run.step as usize * shared;
        *sum = if run.fused { a[term].fused(b[term], *sum) } else { *sum + a[term] * b[term] };
    }
}

/// Computes a job one output at a time. A and B must both have a `term_step` of 1, and every addition must be in `T`.
pub(super) fn run<T: Float>(level: Level, job: Job<T>, plan: &Plan, groups: &[NodeGroup]) {
    let nodes = &plan.nodes[..];
    let root = groups.last().map_or(0, |group| group.first + group.width - 1);
    let mut sums = vec![job.zeros.initial; root + 1];
    for (&row, &column) in job.rows.iter().flat_map(|row| job.columns.iter().map(move |column| (row, column))) {
        let a = &job.a.values[row * job.a.line_step..];
        let b = &job.b.values[column * job.b.line_step..];
        let values = &mut sums[..];
        vectorised!(
            level,
            for &NodeGroup { first, width } in groups {
                match (nodes[first], width) {
                    (Node::Add([a, b], _), _) => values[first] = values[a] + values[b],
                    (_, 64) => lanes::<T, 64>(nodes, first, values, a, b),
                    (_, 32) => lanes::<T, 32>(nodes, first, values, a, b),
                    (_, 16) => lanes::<T, 16>(nodes, first, values, a, b),
                    (_, 8) => lanes::<T, 8>(nodes, first, values, a, b),
                    (_, 4) => lanes::<T, 4>(nodes, first, values, a, b),
                    _ => lanes::<T, 1>(nodes, first, values, a, b),
                }
            }
        );
        job.c.at(row, column, 1)[0] = sums[root] + job.zeros.last;
    }
}
