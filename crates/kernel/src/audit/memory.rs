//! What a kernel does to memory. Every verb that calls a kernel starts with this.
//!
//! The kernel is only compared with itself, on data that is exact in any order, so its arithmetic plays no part.

use super::limits::Contract;
use super::patterns::chosen_terms;
use super::scratch;
use crate::harness::{ALIGNMENT, Buffer, DIRTY_VALUES, Fault, KernelHarness, Placement, Stop, alignment_hint};
use lastbit_error::message;
use lastbit_float::Random;
use lastbit_schema::FaultKind;
use lastbit_targets::Shape;

/// The rows of A, and the columns of B, repeat with this period.
const LINES: usize = 7;
/// The limit on multiply-adds for trying unaligned placements. The first six are tried whatever they cost.
const SHIFT_BUDGET: u64 = 1 << 26;

fn race() -> Fault {
    Fault::new(FaultKind::NotDeterministic, "its result changes from call to call, on data that is exact in any order")
}

/// Fills the inputs with whole numbers from -3 to 3, few enough that no partial sum is rounded.
pub(super) fn fill_exact(harness: &mut KernelHarness, random: &mut Random) {
    let sums = Contract::new(harness.subject().formats(), harness.options.declared, false).sums;
    let chosen = chosen_terms(harness.shape.k, (1 << sums.precision.min(24)) / 9, random);
    fill_with_integers(harness, &chosen, &[-3.0, -2.0, -1.0, 1.0, 2.0, 3.0], random);
}

/// Fills the inputs with some of `integers`. A is zero in the terms that are not chosen.
pub(super) fn fill_with_integers(harness: &mut KernelHarness, chosen: &[bool], integers: &[f64], random: &mut Random) {
    let Shape { m, n, k } = harness.shape;
    let mut lines = |count: usize, chosen: &[bool]| -> Vec<Vec<f64>> {
        let mut value =
            |&is_chosen: &bool| if is_chosen { integers[random.below(integers.len() as u64) as usize] } else { 0.0 };
        (0..count.min(LINES)).map(|_| chosen.iter().map(&mut value).collect()).collect()
    };
    let choices = |count: usize| -> Vec<usize> { (0..count).map(|index| index % LINES).collect() };
    harness.fill_rows_of_a(&lines(m, chosen), &choices(m));
    harness.fill_columns_of_b(&lines(n, &vec![true; k]), &choices(n));
}

fn poison_inputs(harness: &mut KernelHarness, poison: bool) {
    harness.inputs_mut().for_each(|input| input.poison_margins(poison));
}

/// The bytes of a kernel's inputs, and of its result on them. Each check changes one thing, and expects the same
/// result.
struct Baseline {
    inputs: Vec<Vec<u8>>,
    result: Vec<u8>,
}

impl Baseline {
    fn take(harness: &mut KernelHarness) -> Result<Baseline, Stop> {
        let inputs = harness.inputs().map(|input| input.bytes().to_vec()).collect();
        let mut baseline = Baseline { inputs, result: Vec::new() };
        baseline.run(harness, 0.0)?;
        baseline.result = harness.c.bytes().to_vec();
        Ok(baseline)
    }

    /// Calls the kernel with the output holding `start`, and checks that it left its inputs alone.
    fn run(&self, harness: &mut KernelHarness, start: f64) -> Result<(), Stop> {
        harness.run_from(start)?;
        for ((input, before), buffer) in harness.inputs().zip(&self.inputs).zip(Buffer::INPUTS) {
            if input.bytes() != before {
                let evidence = format!("it writes to its input {buffer}; check the order of its arguments");
                return Err(Fault::new(FaultKind::InputChanged, evidence).into());
            }
        }
        Ok(())
    }

    /// Calls `run`, and returns the first output that differs from the baseline.
    fn first_change(&self, harness: &mut KernelHarness, start: f64) -> Result<Option<(usize, usize)>, Stop> {
        self.run(harness, start)?;
        Ok(harness.first_change(&self.result))
    }

    /// Chooses the fault to report after the last call changed an output. It repeats that call and the baseline's: if
    /// each gives the same result every time the fault is `suspected`, and otherwise it is a race.
    fn confirm(
        &self,
        harness: &mut KernelHarness,
        start: f64,
        (row, column): (usize, usize),
        suspected: Fault,
    ) -> Result<Fault, Stop> {
        const REPEATS: usize = 3;
        let changed = harness.c.bytes().to_vec();
        let mut is_steady = true;
        for _ in 0..REPEATS {
            harness.run_from(start)?;
            is_steady &= harness.c.get(row, column).is_nan() || harness.first_change(&changed).is_none();
        }
        harness.place(Placement::ALIGNED);
        poison_inputs(harness, true);
        for _ in 0..REPEATS {
            is_steady &= self.first_change(harness, 0.0)?.is_none();
        }
        Ok(if is_steady { suspected } else { race() }.at((row, column), None))
    }
}

/// The result must not depend on where the buffers are.
fn check_placement(harness: &mut KernelHarness, baseline: &Baseline, placement: Placement) -> Result<(), Stop> {
    harness.place(placement);
    let start = harness.dirty_value();
    let Some(output) = baseline.first_change(harness, start)? else { return Ok(()) };
    let how = match placement {
        Placement::Shifted { a, b, c } => format!("A, B and C are {a}, {b} and {c} element(s) past aligned addresses"),
        Placement::AfterGuard(buffer) => format!("{buffer} starts a page"),
        Placement::BeforeGuard { buffer, .. } => format!("{buffer} ends a page"),
    };
    let evidence =
        message!("on data that is exact in any order, its result changes when {}; {}", how, alignment_hint());
    Err(baseline.confirm(harness, start, output, Fault::new(FaultKind::NeedsAlignment, evidence))?.into())
}

/// Whether the kernel never writes this output. The inputs are set to ones, since a kernel that adds to the output
/// would also leave it unchanged if the terms cancelled.
fn is_left_alone(harness: &mut KernelHarness, (row, column): (usize, usize)) -> Result<bool, Stop> {
    harness.inputs_mut().for_each(|input| input.fill(1.0));
    [-3.0, 5.0].into_iter().try_fold(true, |so_far, start| {
        harness.run_from(start)?;
        Ok(so_far && harness.c.get(row, column) == start)
    })
}

/// The result must not depend on what the output held.
fn check_dirty_outputs(harness: &mut KernelHarness, baseline: &Baseline) -> Result<(), Stop> {
    for start in DIRTY_VALUES {
        let Some(output) = baseline.first_change(harness, start)? else { continue };
        let kept = harness.outputs().filter(|&(row, column)| harness.c.get(row, column) == start).count().max(1);
        let evidence = message!(
            "its result changes when the output holds {} beforehand; if that must start at zero, add <zeroed-output>",
            start
        );
        let fault = baseline.confirm(harness, start, output, Fault::new(FaultKind::ReadsOutput, evidence));
        if is_left_alone(harness, output)? {
            let evidence = format!("it leaves {kept} output(s) as they were");
            return Err(Fault::new(FaultKind::NotWritten, evidence).at(output, None).into());
        }
        return Err(fault?.into());
    }
    Ok(())
}

/// The result must not depend on what lies around the inputs.
fn check_margins(harness: &mut KernelHarness, baseline: &Baseline) -> Result<(), Stop> {
    poison_inputs(harness, false);
    if let Some(output) = baseline.first_change(harness, 0.0)? {
        let evidence = "it reads outside its inputs: its result changes when NaN, and not zero, lies around them";
        return Err(baseline.confirm(harness, 0.0, output, Fault::new(FaultKind::OutOfBounds, evidence))?.into());
    }
    poison_inputs(harness, true);
    Ok(())
}

/// The result must not depend on what the stack and new heap memory hold. For example, a packed tile whose padding is
/// never cleared works only while that memory happens to hold finite numbers.
fn check_fresh_scratch(harness: &mut KernelHarness) -> Result<(), Stop> {
    let baseline = scratch::filled(0, || Baseline::take(harness))?;
    let changed = scratch::filled(scratch::NAN_BYTE, || baseline.first_change(harness, 0.0))?;
    let Some((row, column)) = changed else { return Ok(()) };
    let evidence =
        "it uses scratch memory that it has not set: it gives NaN when the stack and new heap memory hold NaN";
    let gives_nan = harness.c.get(row, column).is_nan();
    let fault = if gives_nan { Fault::new(FaultKind::UninitialisedMemory, evidence) } else { race() };
    Err(fault.at((row, column), None).into())
}

/// A kernel that returns early when an input is all zeros must still write its outputs.
fn check_zero_inputs(harness: &mut KernelHarness, random: &mut Random) -> Result<(), Stop> {
    let start = DIRTY_VALUES[0];
    for buffer in Buffer::INPUTS.into_iter().take(harness.inputs().count()) {
        fill_exact(harness, random);
        harness.buffer_mut(buffer).into_iter().for_each(|input| input.fill(0.0));
        harness.run_from(start)?;
        if let Some(flat) = harness.c.values().into_iter().position(|value| value == start) {
            let evidence = message!(
                "it leaves an output as it was when {} is all zeros; if that must start at zero, add <zeroed-output>",
                buffer
            );
            return Err(Fault::new(FaultKind::NotWritten, evidence)
                .at(harness.shape.row_and_column(flat), None)
                .into());
        }
    }
    Ok(())
}

/// The misalignments to try, as many as the budget allows: a few shifts of all buffers together, each buffer shifted
/// alone, the remaining shifts of all together, and then random ones.
fn unaligned_placements(harness: &KernelHarness, random: &mut Random) -> Vec<Placement> {
    let per_cache_line = ALIGNMENT / harness.a.format.bytes();
    let always = [
        Placement::all_shifted(1),
        Placement::all_shifted(per_cache_line / 4),
        Placement::all_shifted(per_cache_line / 2),
        Placement::Shifted { a: 1, b: 0, c: 0 },
        Placement::Shifted { a: 0, b: 1, c: 0 },
        Placement::Shifted { a: 0, b: 0, c: 1 },
    ];
    let count = ((SHIFT_BUDGET / harness.call_cost()) as usize).clamp(always.len(), 64);
    let listed = always.into_iter().chain((2..per_cache_line).map(Placement::all_shifted));
    listed.chain(std::iter::repeat_with(|| harness.random_shifts(random))).take(count).collect()
}

/// Each end of each buffer against a guard page. A read whose value is unused shows only as a trap there.
fn guarded_placements(harness: &KernelHarness) -> Vec<Placement> {
    let mut placements = Vec::new();
    for buffer in Buffer::ALL {
        let Some(matrix) = harness.buffer(buffer) else { continue };
        placements.extend([Placement::BeforeGuard { buffer, is_aligned: true }, Placement::AfterGuard(buffer)]);
        // An aligned buffer may stop short of the guard page, so also try it unaligned and flush against the page. Both
        // are needed, since the kernel may have a different path for each.
        let leaves_gap = harness.may_shift() && !matrix.bytes().len().is_multiple_of(ALIGNMENT);
        placements.extend(leaves_gap.then_some(Placement::BeforeGuard { buffer, is_aligned: false }));
    }
    placements
}

/// Stops at a fault if the kernel reads its output or memory that it has not set, strays from its buffers, or needs
/// them aligned.
pub(crate) fn check(harness: &mut KernelHarness, random: &mut Random) -> Result<(), Stop> {
    let may_dirty_output = !harness.options.declared.zeroed_output;
    // Guard pages can kill the process and the allocator's setting is global, so both need a supervised worker. Neither
    // affects a kernel on a device.
    let owns_process = harness.options.is_supervised && !harness.is_on_device();
    fill_exact(harness, random);
    let baseline = &Baseline::take(harness)?;
    check_margins(harness, baseline)?;
    if may_dirty_output {
        check_dirty_outputs(harness, baseline)?;
    }
    let mut placements = if harness.may_shift() { unaligned_placements(harness, random) } else { Vec::new() };
    if owns_process {
        placements.extend(guarded_placements(harness));
    }
    placements.into_iter().try_for_each(|placement| check_placement(harness, baseline, placement))?;
    harness.place(Placement::ALIGNED);
    if owns_process {
        check_fresh_scratch(harness)?;
    }
    if may_dirty_output { check_zero_inputs(harness, random) } else { Ok(()) }
}
