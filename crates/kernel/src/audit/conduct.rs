//! What a kernel does to memory, and to NaN.

use super::{Auditor, Fault, fault};

impl Auditor<'_, '_> {
    /// Makes every output 1, through one term.
    fn set_ones(&mut self) {
        self.rig.a.fill_with(|_, term| f64::from(term == 0));
        self.rig.b.iter_mut().for_each(|b| b.fill(1.0));
    }
}

pub(super) fn stores(auditor: &mut Auditor) -> Result<Option<Fault>, String> {
    const START: f64 = 64.0;
    auditor.set_ones();
    let rig = &mut auditor.rig;
    let inputs: Vec<Vec<u8>> =
        [Some(&rig.a), rig.b.as_ref()].into_iter().flatten().map(|input| input.bytes().to_vec()).collect();
    rig.run(START)?;
    for (name, matrix, before) in
        [("the output", Some(&rig.c), None), ("A", Some(&rig.a), inputs.first()), ("B", rig.b.as_ref(), inputs.get(1))]
    {
        if let Some(place) = matrix.and_then(|matrix| matrix.trespass()) {
            return Ok(fault("out-of-bounds", format!("it writes {place} of {name}"), None, None));
        } else if matrix.zip(before).is_some_and(|(matrix, before)| matrix.bytes() != before) {
            return Ok(fault(
                "input-changed",
                format!("it writes to its input {name}; check the order of its arguments"),
                None,
                None,
            ));
        }
    }
    let kept: Vec<(usize, usize)> = rig.outputs().filter(|&(row, column)| rig.c.get(row, column) == START).collect();
    if let Some(&first) =
        kept.first().filter(|_| kept.len() < rig.shape.m * rig.shape.n || !auditor.declared.zeroed_output)
    {
        // An output that is added to, and whose term is dropped, stays as it was too. A second look tells them apart.
        rig.a.fill(1.0);
        rig.run(START)?;
        if rig.c.get(first.0, first.1) == START && rig.run(-START).map(|()| rig.c.get(first.0, first.1) == -START)? {
            return Ok(fault(
                "not-written",
                format!("it leaves {} output(s) as they were", kept.len()),
                Some(first),
                None,
            ));
        }
        auditor.set_ones();
    }
    let rig = &mut auditor.rig;
    rig.run(0.0)?;
    let from_zero = rig.c.bytes().to_vec();
    for start in [START, f64::NAN].into_iter().filter(|_| !auditor.declared.zeroed_output) {
        rig.run(start)?;
        if let Some(byte) = rig.c.bytes().iter().zip(&from_zero).position(|(now, before)| now != before) {
            let flat = byte / rig.c.format.bytes();
            let evidence = format!(
                "its result changes when the output holds {start} beforehand; if that must start at zero, add --zeroed-output"
            );
            return Ok(fault("reads-output", evidence, Some((flat / rig.shape.n, flat % rig.shape.n)), None));
        }
    }
    Ok(None)
}

/// A NaN must reach exactly the outputs that it is a term of, even through a product with zero.
pub(super) fn nan(auditor: &mut Auditor) -> Result<Option<Fault>, String> {
    let shape = auditor.rig.shape;
    for round in 0..32 {
        let (in_b, partner) = (
            round % 2 == 1 && auditor.rig.b.is_some(),
            f64::from(round % 4 < 2 || auditor.declared.skips_zeros || auditor.rig.b.is_none()),
        );
        let (term, parity) = (auditor.term_for([0, 4, 1, 5, 12, 12, 12, 12][round / 4]), round / 4 % 2);
        let has_nan = |line: usize, lines: usize| lines == 1 || line % 2 == parity;
        let rig = &mut auditor.rig;
        // The other terms are zero, so that no format overflows.
        rig.a.fill(0.0);
        (0..shape.m).for_each(|row| {
            rig.a.set(
                row,
                term,
                if in_b {
                    partner
                } else if has_nan(row, shape.m) {
                    f64::NAN
                } else {
                    1.0
                },
            )
        });
        if let Some(b) = &mut rig.b {
            b.fill(0.0);
            (0..shape.n).for_each(|column| {
                b.set(
                    term,
                    column,
                    if !in_b {
                        partner
                    } else if has_nan(column, shape.n) {
                        f64::NAN
                    } else {
                        1.0
                    },
                )
            });
        }
        auditor.run()?;
        let is_due =
            |(row, column): (usize, usize)| if in_b { has_nan(column, shape.n) } else { has_nan(row, shape.m) };
        let rig = &auditor.rig;
        if let Some(output) = rig.outputs().find(|&output| rig.c.get(output.0, output.1).is_nan() != is_due(output)) {
            let (name, got) = (if in_b { "B" } else { "A" }, rig.c.get(output.0, output.1));
            let hint = if partner == 0.0 { "; if it means to skip zeros, add --skips-zeros" } else { "" };
            return Ok(match is_due(output) {
                true => fault(
                    "lost-nan",
                    format!("a NaN in {name}, times {partner}, gives {got}{hint}"),
                    Some(output),
                    Some(term),
                ),
                false => fault(
                    "stray-nan",
                    format!("a NaN in {name} reaches an output that it is no term of"),
                    Some(output),
                    Some(term),
                ),
            });
        }
    }
    Ok(None)
}
