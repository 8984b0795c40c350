//! The vector scan against a plain loop, for every pair of formats.

use lastbit_array::Array;
use lastbit_float::simd::Level;
use lastbit_float::{Format, Mode, Random};
use lastbit_tensor::{Closeness, STEP_EDGES, Side, Tolerance, compare, default_atol, surely_close};

fn side(bytes: &[u8], format: Format) -> Side<'_> {
    Side::of(Array::new(bytes, format.into(), &[bytes.len() / format.bytes()]).unwrap(), "")
}

fn check(seed: u64) {
    let mut random = Random::new(seed, 0);
    let mut pick =
        || Format::ALL[random.below(if seed.is_multiple_of(2) { 5 } else { Format::ALL.len() as u64 }) as usize];
    let (first, second) = (pick(), pick());
    let second = if seed.is_multiple_of(3) { first } else { second };
    let narrow = std::cmp::min_by_key(first, second, |format| (format.precision(), format.exponent_bits()));
    let tolerance =
        [Tolerance::Exact, Tolerance::Steps(2), Tolerance::Within { atol: 1e-3, rtol: 0.01 }][random.below(3) as usize];
    let (wild, len) = (random.below(2) == 0, random.below(3000));
    let pair = |_| {
        let any = second.bits(random.bits() & second.last_code());
        let expected = if wild { any } else { second.encode(random.unit() * 8.0, Mode::default()).unwrap_or(0) };
        let near = first.code(first.encode(second.value(expected), Mode::default()).unwrap_or(0));
        let step = [0, 0, 0, 1, u64::MAX, 3, random.below(500), if wild { random.bits() } else { 0 }]
            [random.below(8) as usize];
        (first.bits(near.wrapping_add(step) & first.last_code()), expected)
    };
    // Steps between formats are plain to count only within the narrower one's range.
    let in_range = |format: Format, bits: u64| {
        !(format.value(bits).abs() > narrow.max_finite() && format.value(bits).is_finite())
            && (narrow.is_signed() || first == second)
    };
    let pairs: Vec<(u64, u64)> =
        (0..len).map(pair).filter(|&(a, e)| in_range(first, a) && in_range(second, e)).collect();

    let (mut identical, mut mismatched, mut special, mut histogram) = (0, 0, 0, [0; 8]);
    let (mut max_abs, mut max_rel, mut max_steps, mut differences) = ((0.0, None), 0.0f64, 0, Vec::new());
    for (index, &(a, e)) in pairs.iter().enumerate() {
        let (a, e) = (first.value(a), second.value(e));
        let same = Format::F64.same(a.to_bits(), e.to_bits());
        identical += u64::from(same);
        if !a.is_finite() || !e.is_finite() {
            (mismatched, special, histogram[0]) =
                (mismatched + u64::from(!same), special + u64::from(!same), histogram[0] + u64::from(same));
            continue;
        }
        let [from, to] = [a, e].map(|value| narrow.encode(value, Mode::default()).unwrap());
        let (distance, steps) = ((a - e).abs(), narrow.steps(from, to).unwrap());
        mismatched += u64::from(match tolerance {
            Tolerance::Exact => !same,
            Tolerance::Steps(most) => steps > most,
            Tolerance::Within { atol, rtol } => distance > atol + rtol * e.abs(),
        });
        histogram[STEP_EDGES.iter().filter(|&&edge| steps > u64::from(edge)).count()] += 1;
        max_abs = if distance > max_abs.0 { (distance, Some(index)) } else { max_abs };
        (max_rel, max_steps) = (max_rel.max(distance / e.abs()), max_steps.max(steps));
        differences.push(distance);
    }
    let rms = differences
        .iter()
        .fold(0.0f64, |norm, &distance| norm.hypot(distance / ((pairs.len() as u64 - special) as f64).sqrt()));

    let bytes = |format: Format, bits: &mut dyn Iterator<Item = u64>| {
        bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(format.bytes())).collect::<Vec<u8>>()
    };
    let (actual, expected) =
        (bytes(first, &mut pairs.iter().map(|pair| pair.0)), bytes(second, &mut pairs.iter().map(|pair| pair.1)));
    let all = Level::available().into_iter().map(|(_, level)| {
        compare(&side(&actual, first), &side(&expected, second), None, Some(tolerance), level).unwrap()
    });
    let all: Vec<_> = all.collect();
    let (found, label) = (&all[0], format!("seed {seed}: {first} against {second}, {tolerance:?}"));
    assert_eq!(
        (found.identical, found.mismatched, found.special, found.histogram),
        (identical, mismatched, special, histogram),
        "{label}"
    );
    assert_eq!(
        (found.max_abs.value, found.max_abs.index, found.max_steps.value),
        (max_abs.0, max_abs.1, max_steps),
        "{label}"
    );
    let close = |a: f64, b: f64| a == b || (a / b - 1.0).abs() < 1e-12;
    assert!(close(found.max_rel.value, max_rel) && close(found.rms, rms), "{label}: {found:?}, {max_rel}, {rms}");
    assert!(all.iter().all(|other| format!("{other:?}") == format!("{found:?}")), "{label}");
}

#[test]
fn the_scan_agrees_with_a_plain_loop() {
    (0..1500).for_each(check);
}

#[test]
fn the_grid_holds_the_worst_of_each_cell() {
    let shapes: [&[usize]; 9] = [
        &[0, 5],
        &[1],
        &[70_001],
        &[300, 500],
        &[40_000, 3],
        &[3, 1, 20_011],
        &[130, 17_000],
        &[7, 9, 65, 1],
        &[65, 1024],
    ];
    for (seed, shape) in (0..).zip(shapes) {
        let (len, random) = (shape.iter().product::<usize>(), &mut Random::new(seed, 0));
        let steps: Vec<u32> = (0..len)
            .map(|at| if at / 5000 % 3 == 1 || random.below(50) > 0 { 0 } else { random.below(1000) as u32 })
            .collect();
        let bytes = [1, 0].map(|scale| {
            steps.iter().flat_map(|steps| (0x3f80_0000 + scale * steps).to_le_bytes()).collect::<Vec<u8>>()
        });
        let [actual, expected] =
            bytes.each_ref().map(|bytes| Side::of(Array::new(&bytes[..], Format::F32.into(), shape).unwrap(), ""));
        let grid =
            compare(&actual, &expected, None, Some(Tolerance::Steps(500)), Level::chosen().unwrap()).unwrap().grid;
        let mut worst: Vec<Vec<u32>> = grid.worst.iter().map(|row| vec![0; row.len()]).collect();
        for (at, &steps) in steps.iter().enumerate() {
            let cell = &mut worst[at / grid.width / grid.cell_rows][at % grid.width / grid.cell_columns];
            *cell = steps.max(*cell);
        }
        assert!(worst.len() <= 64 && worst.iter().all(|row| row.len() <= 64));
        for (severity, &steps) in grid.worst.iter().flatten().zip(worst.iter().flatten()) {
            assert_eq!((severity.steps(), severity.is_mismatched()), (steps, steps > 500), "{shape:?}");
        }
    }
}

/// The scan guesses the RMS from a sample, which an outlier or a few large values mislead in either direction.
#[test]
fn the_default_atol_shrinks_with_the_true_rms() {
    let (level, mut verdicts) = (Level::chosen().unwrap(), [0; 3]);
    for seed in 0..400 {
        let random = &mut Random::new(seed, 0);
        let (len, size) = (1 + random.below(9000) as usize, [1e-200, 1e-6, 0.3, 5.0][random.below(4) as usize]);
        let rare = [1.0, 30.0, 1e3, f64::INFINITY, f64::NAN][random.below(5) as usize];
        let expected: Vec<f64> =
            (0..len).map(|_| size * (random.unit() - 0.5) * if random.below(2000) == 0 { rare } else { 1.0 }).collect();
        let finite: Vec<f64> = expected.iter().copied().filter(|value| value.is_finite()).collect();
        let rms = finite.iter().fold(0.0f64, |norm, value| norm.hypot(*value)) / (finite.len() as f64).sqrt();
        let (atol, most) = (1e-7 * rms.min(1.0), [0.01, 0.3, 0.99, 1.02, 3.0][random.below(5) as usize]);
        let mut moved = |value: &f64| {
            let share = if random.below(300) == 0 { most } else { 0.0 };
            if value.is_finite() { value + share * (atol + 1e-7 * value.abs()) } else { *value }
        };
        let actual: Vec<f64> = expected.iter().map(&mut moved).collect();
        let due = actual.iter().zip(&expected).filter(|(a, e)| (*a - *e).abs() > atol + 1e-7 * e.abs()).count();

        let bytes =
            [actual, expected].map(|values| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>());
        let [actual, expected] = bytes.each_ref().map(|bytes| side(bytes, Format::F64));
        let found = compare(&actual, &expected, None, None, level).unwrap();
        let Tolerance::Within { atol: used, .. } = found.tolerance else { panic!("seed {seed}") };
        for scaled in [used, default_atol(&expected.array, 1e-7, Format::F64, level)] {
            assert!((scaled / atol - 1.0).abs() < 1e-9, "seed {seed}: {scaled} for {atol}");
        }
        let closeness = Closeness { atol: 1e-7, rtol: 1e-7, default_for: Some(Format::F64), equal_nan: true };
        let is_sure = surely_close(&actual.array, &expected.array, closeness, 1, level);
        assert!(found.mismatched == due as u64 && !(is_sure && due > 0), "seed {seed}");
        verdicts[usize::from(due == 0) + usize::from(is_sure)] += 1;
    }
    assert!(verdicts[0] > 100 && verdicts[2] > 100, "{verdicts:?}");
}
