//! What a kernel does to memory. Every command that calls a kernel starts with this.
//!
//! The kernel is only compared with itself, on data that is exact in any order, so its arithmetic plays no part.

use super::data::chosen_terms;
use super::limits::Contract;
use super::scratch;
use crate::harness::{ALIGNMENT_HINT, Fault, OPERANDS, Placement, Stop};
use crate::matrix::{ALIGNMENT, Matrix};
use crate::rig::{DIRT, Rig};
use lastbit_float::Random;
use lastbit_targets::Shape;

const LINES: usize = 7;
/// The multiply-adds that further alignments may cost.
const SHIFT_BUDGET: u64 = 1 << 26;
const RACE: &str = "its result changes from call to call, on data that is exact in any order";

/// Fills the inputs with whole numbers from -3 to 3, few enough that no partial sum is rounded.
pub(super) fn fill_exact(rig: &mut Rig, random: &mut Random) {
    let sums = Contract::new([rig.a.format, rig.c.format], rig.harness.declared, false).sums;
    let chosen = chosen_terms(rig.shape.k, (1 << sums.precision.min(24)) / 9, random);
    fill_wholes(rig, &chosen, &[-3.0, -2.0, -1.0, 1.0, 2.0, 3.0], random);
}

/// Fills the inputs with some of `wholes`. A is zero in the terms that are not chosen.
pub(super) fn fill_wholes(rig: &mut Rig, chosen: &[bool], wholes: &[f64], random: &mut Random) {
    let Shape { m, n, .. } = rig.shape;
    for (is_a, count, matrix) in [(true, m, Some(&mut rig.a)), (false, n, rig.b.as_mut())] {
        let mut value = |is_on: bool| if is_on { wholes[random.below(wholes.len() as u64) as usize] } else { 0.0 };
        let lines: Vec<Vec<f64>> =
            (0..count.min(LINES)).map(|_| chosen.iter().map(|&is_on| value(is_on || !is_a)).collect()).collect();
        let choices: Vec<usize> = (0..count).map(|place| place % LINES).collect();
        matrix.into_iter().for_each(|matrix| matrix.fill_lines(is_a, &lines, &choices));
    }
}

/// A kernel's inputs, and its result on them.
struct Baseline {
    inputs: [Vec<u8>; 2],
    result: Vec<u8>,
}

impl Baseline {
    fn take(rig: &mut Rig) -> Result<Baseline, Stop> {
        let inputs = [Some(&rig.a), rig.b.as_ref()].map(|input| input.map_or(&[][..], Matrix::bytes).to_vec());
        let mut baseline = Baseline { inputs, result: Vec::new() };
        baseline.run(rig, 0.0)?;
        baseline.result = rig.c.bytes().to_vec();
        Ok(baseline)
    }

    fn run(&self, rig: &mut Rig, start: f64) -> Result<(), Stop> {
        rig.run_from(start)?;
        let inputs = [Some(&rig.a), rig.b.as_ref()].into_iter().flatten();
        match inputs.zip(&self.inputs).position(|(input, before)| input.bytes() != before) {
            Some(operand) => {
                let evidence =
                    format!("it writes to its input {}; check the order of its arguments", OPERANDS[operand]);
                Err(Fault::new("input-changed", evidence).into())
            }
            None => Ok(()),
        }
    }

    /// The first output that differs from the baseline, with the output holding `start` beforehand.
    fn change(&self, rig: &mut Rig, start: f64) -> Result<Option<(usize, usize)>, Stop> {
        self.run(rig, start)?;
        Ok(rig.first_change(&self.result))
    }

    /// Blames `fault` only if the call repeats its result, and the baseline's call does too. Otherwise it is a race.
    fn blame(&self, rig: &mut Rig, start: f64, output: (usize, usize), fault: Fault) -> Result<(), Stop> {
        const REPEATS: usize = 3;
        let (changed, mut is_steady) = (rig.c.bytes().to_vec(), true);
        for _ in 0..REPEATS {
            rig.run_from(start)?;
            is_steady &= rig.c.get(output.0, output.1).is_nan() || rig.first_change(&changed).is_none();
        }
        rig.place(Placement::ALIGNED);
        poison_inputs(rig, true);
        for _ in 0..REPEATS {
            is_steady &= self.change(rig, 0.0)?.is_none();
        }
        Err(if is_steady { fault } else { Fault::new("not-deterministic", RACE.into()) }.at(output, None).into())
    }

    fn holds_at(&self, rig: &mut Rig, placement: Placement) -> Result<(), Stop> {
        rig.place(placement);
        let start = rig.dirt();
        let Some(output) = self.change(rig, start)? else { return Ok(()) };
        let how = match placement {
            Placement::Shifted([a, b, c]) => {
                format!("A, B and C are {a}, {b} and {c} element(s) past aligned addresses")
            }
            Placement::AfterGuard(operand) => format!("{} starts a page", OPERANDS[operand]),
            Placement::BeforeGuard { operand, .. } => format!("{} ends a page", OPERANDS[operand]),
        };
        let evidence = format!("on data that is exact in any order, its result changes when {how}; {ALIGNMENT_HINT}");
        self.blame(rig, start, output, Fault::new("needs-alignment", evidence))
    }
}

fn poison_inputs(rig: &mut Rig, poison: bool) {
    [Some(&mut rig.a), rig.b.as_mut()].into_iter().flatten().for_each(|input| input.poison_margins(poison));
}

/// Whether `output` stays as it was. One that is added to would too if its terms cancelled, so they are made positive.
fn is_left_alone(rig: &mut Rig, (row, column): (usize, usize)) -> Result<bool, Stop> {
    rig.a.fill(1.0);
    rig.b.iter_mut().for_each(|b| b.fill(1.0));
    [-3.0, 5.0].into_iter().try_fold(true, |so_far, start| {
        rig.run_from(start)?;
        Ok(so_far && rig.c.get(row, column) == start)
    })
}

fn dirty_outputs(rig: &mut Rig, baseline: &Baseline) -> Result<(), Stop> {
    for start in DIRT {
        let Some(output) = baseline.change(rig, start)? else { continue };
        let kept = rig.outputs().filter(|&(row, column)| rig.c.get(row, column) == start).count().max(1);
        let evidence = format!(
            "its result changes when the output holds {start} beforehand; if that must start at zero, add --zeroed-output"
        );
        let blamed = baseline.blame(rig, start, output, Fault::new("reads-output", evidence));
        if is_left_alone(rig, output)? {
            return Err(Fault::new("not-written", format!("it leaves {kept} output(s) as they were"))
                .at(output, None)
                .into());
        }
        return blamed;
    }
    Ok(())
}

fn margins(rig: &mut Rig, baseline: &Baseline) -> Result<(), Stop> {
    poison_inputs(rig, false);
    if let Some(output) = baseline.change(rig, 0.0)? {
        let evidence = "it reads outside its inputs: its result changes when NaN, and not zero, lies around them";
        return baseline.blame(rig, 0.0, output, Fault::new("out-of-bounds", evidence.into()));
    }
    poison_inputs(rig, true);
    Ok(())
}

/// A packed tile whose padding is never cleared is harmless only while that memory happens to hold finite numbers.
fn fresh_scratch(rig: &mut Rig) -> Result<(), Stop> {
    let baseline = scratch::filled(0, || Baseline::take(rig))?;
    let Some(output) = scratch::filled(scratch::NAN_BYTE, || baseline.change(rig, 0.0))? else { return Ok(()) };
    let fault = match rig.c.get(output.0, output.1).is_nan() {
        true => Fault::new(
            "uninitialised-memory",
            "it uses scratch memory that it has not set: it gives NaN when the stack and new heap memory hold NaN"
                .into(),
        ),
        false => Fault::new("not-deterministic", RACE.into()),
    };
    Err(fault.at(output, None).into())
}

/// A kernel that leaves early where there is nothing to add must still write its outputs.
fn zero_inputs(rig: &mut Rig, random: &mut Random) -> Result<(), Stop> {
    for operand in 0..1 + usize::from(rig.b.is_some()) {
        fill_exact(rig, random);
        [Some(&mut rig.a), rig.b.as_mut()][operand].iter_mut().for_each(|input| input.fill(0.0));
        rig.run_from(DIRT[0])?;
        if let Some(flat) = rig.c.values().into_iter().position(|value| value == DIRT[0]) {
            let evidence = format!(
                "it leaves an output as it was when {} is all zeros; if that must start at zero, add --zeroed-output",
                OPERANDS[operand]
            );
            return Err(Fault::new("not-written", evidence).at((flat / rig.shape.n, flat % rig.shape.n), None).into());
        }
    }
    Ok(())
}

/// All the buffers together and each alone, then every other shift of all together, then shifts at random.
fn shifts(rig: &Rig, random: &mut Random) -> Vec<Placement> {
    let line = ALIGNMENT / rig.a.format.bytes();
    let first = [[1; 3], [line / 4; 3], [line / 2; 3], [1, 0, 0], [0, 1, 0], [0, 0, 1]];
    let listed = first.into_iter().chain((2..line).map(|shift| [shift; 3])).map(Placement::Shifted);
    let count = ((SHIFT_BUDGET / rig.work()) as usize).clamp(first.len(), 64);
    listed.chain(std::iter::repeat_with(|| rig.random_shifts(random))).take(count).collect()
}

/// Stops at a fault if the kernel reads its output or memory that it has not set, strays from its buffers, or needs
/// them aligned.
pub(crate) fn check(rig: &mut Rig, random: &mut Random) -> Result<(), Stop> {
    fill_exact(rig, random);
    let baseline = &Baseline::take(rig)?;
    margins(rig, baseline)?;
    if !rig.harness.declared.zeroed_output {
        dirty_outputs(rig, baseline)?;
    }
    let mut placements = if rig.may_shift() { shifts(rig, random) } else { Vec::new() };
    // A read whose value is unused shows only as a trap. A device gets copies, which have no guards.
    if rig.harness.is_supervised && rig.kernel().backend().is_none() {
        for (operand, matrix) in [Some(&rig.a), rig.b.as_ref(), Some(&rig.c)].into_iter().enumerate() {
            let Some(matrix) = matrix else { continue };
            placements.extend([Placement::BeforeGuard { operand, is_aligned: true }, Placement::AfterGuard(operand)]);
            // Aligned and unaligned buffers may go to different code.
            let leaves_gap = rig.may_shift() && !matrix.bytes().len().is_multiple_of(ALIGNMENT);
            placements.extend(leaves_gap.then_some(Placement::BeforeGuard { operand, is_aligned: false }));
        }
    }
    placements.into_iter().try_for_each(|placement| baseline.holds_at(rig, placement))?;
    rig.place(Placement::ALIGNED);
    if rig.harness.is_supervised && rig.kernel().backend().is_none() {
        fresh_scratch(rig)?;
    }
    if rig.harness.declared.zeroed_output { Ok(()) } else { zero_inputs(rig, random) }
}
