//! The formats against their published parameters, and rounding against a search of every value.

use lastbit_error::Error;
use lastbit_float::{Format, Mode, Random, Real, Rounding, Ulp, hex_float, parse_hex_float, pow2};

fn format(name: &str) -> Format {
    name.parse().unwrap()
}

fn small_formats() -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(|format| format.last_code() < 1 << 20)
}

#[test]
fn limits_are_the_published_ones() {
    let table = [
        ("float64", f64::MAX, -1022, -1074, 2 * ((1 << 52) - 1)),
        ("float32", f64::from(f32::MAX), -126, -149, 2 * ((1 << 23) - 1)),
        ("tf32", (2.0 - pow2(-10)) * pow2(127), -126, -136, 2046),
        ("torch.float16", 65504.0, -14, -24, 2046),
        ("BF16", 3.3895313892515355e38, -126, -133, 254),
        ("float8_e5m2", 57344.0, -14, -16, 6),
        ("float8_e4m3fn", 448.0, -6, -9, 2),
        ("e5m2fnuz", 57344.0, -15, -17, 1),
        ("e4m3fnuz", 240.0, -7, -10, 1),
        ("e4m3b11fnuz", 30.0, -10, -13, 1),
        ("float8_e4m3", 240.0, -6, -9, 14),
        ("e3m4", 15.5, -2, -6, 30),
        ("e8m0", pow2(127), -127, -127, 1),
        ("e3m2", 28.0, -2, -4, 0),
        ("e2m3", 7.5, 0, -3, 0),
        ("e2m1", 6.0, 0, -1, 0_usize),
    ];
    assert_eq!(table.len(), Format::ALL.len());
    for (name, max, normal, least, nans) in table {
        let f = format(name);
        assert_eq!((f.max_finite(), f.min_normal(), f.min_positive()), (max, pow2(normal), pow2(least)), "{name}");
        if f.last_code() < 1 << 20 {
            assert_eq!((0..=f.last_code()).filter(|&code| f.value(f.bits(code)).is_nan()).count(), nans, "{name}");
        }
    }
}

#[test]
fn rounds_between_every_two_neighbours_in_every_mode() {
    for f in small_formats() {
        for code in 0..f.max_code() {
            let (low, high) = (f.value(f.bits(code)), f.value(f.bits(code + 1)));
            let tie = (low + high) / 2.0;
            // With one significant bit both neighbours are odd, and ties go up.
            let even = if code % 2 == 0 && f.is_signed() { low } else { high };
            for (x, nearest) in [(low.next_up(), low), (tie.next_down(), low), (tie, even), (tie.next_up(), high)] {
                let round = |x: f64, rounding: Rounding| f.value(f.encode(x, rounding.into()).unwrap());
                assert_eq!(Rounding::ALL.map(|(_, mode)| round(x, mode)), [nearest, low, high, low], "{f} {x}");
                if f.is_signed() {
                    assert_eq!(Rounding::ALL.map(|(_, mode)| -round(-x, mode)), [nearest, low, low, high], "{f} {x}");
                }
            }
            assert_eq!(f.encode(high, Rounding::Up.into()), Some(f.bits(code + 1)));
        }
    }
}

#[test]
fn agrees_with_the_hardware_on_f32_and_f64() {
    let mut random = Random::new(1, 0);
    for _ in 0..200_000 {
        let x = f64::from_bits(random.bits());
        assert!(Format::F64.same(Format::F64.encode(x, Mode::default()).unwrap(), x.to_bits()));
        assert!(Format::F64.same(Format::F64.value(x.to_bits()).to_bits(), x.to_bits()));
        let y = (random.unit() - 0.5) * pow2(random.below(300) as i32 - 160);
        assert_eq!(Format::F32.encode(y, Mode::default()), Some(u64::from((y as f32).to_bits())));
    }
}

#[test]
fn overflows_as_each_format_prescribes() {
    let convert = |name: &str, x: f64, saturate: bool| {
        format(name).encode(x, Mode { saturate, ..Mode::default() }).map(|bits| format(name).decimal(bits))
    };
    let inf = f64::INFINITY;
    for (name, x, plain, saturated) in [
        ("e5m2", 1e9, "inf", "57344"),
        ("e5m2", -inf, "-inf", "-57344"),
        ("e4m3", 464.0, "448", "448"),
        ("e4m3", 464.001, "nan", "448"),
        ("e4m3", inf, "nan", "448"),
        ("e4m3fnuz", -1e9, "nan", "-240"),
        ("e4m3fnuz", inf, "nan", "nan"),
        ("e4m3fnuz", -0.0, "0", "0"),
        ("e2m1", -inf, "-6", "-6"),
        ("e8m0", 0.0, "nan", "nan"),
        ("e8m0", -1.0, "nan", "nan"),
    ] {
        assert_eq!([false, true].map(|saturate| convert(name, x, saturate).unwrap()), [plain, saturated], "{name} {x}");
    }
    assert_eq!(convert("e2m1", f64::NAN, false), None);
}

#[test]
fn ulp_definitions_differ_where_they_should() {
    for (x, exponents) in [
        (1f64.next_down(), [-24, -24, -24, -24, -24]),
        (1.0, [-23, -23, -24, -24, -24]),
        (1.0 + pow2(-26), [-23, -23, -23, -24, -23]),
        (1.5, [-23; 5]),
        (0.0, [-149; 5]),
        (pow2(-126), [-149; 5]),
        (1.5 * pow2(128), [104, 105, 105, 104, 104]),
    ] {
        assert_eq!(Ulp::ALL.map(|ulp| ulp.exponent(Format::F32, Real::new(x))), exponents, "{x}");
    }
}

#[test]
fn steps_cross_zero_and_refuse_nan() {
    assert_eq!(Format::F16.steps(0x8000, 0), Some(0));
    assert_eq!(Format::F16.steps(0x8002, 1), Some(3));
    assert_eq!(Format::F16.steps(0x7bff, 0x7c00), Some(1));
    assert_eq!(Format::F16.steps(0x7e00, 0), None);
    assert_eq!(Format::F64.steps(0xfff << 52, 0x7ff << 52), Some(0xffe << 52));
}

#[test]
fn hex_floats_read_back_and_round_once() {
    let read = |text: &str, f: Format| f.round(parse_hex_float(text).unwrap().1.unwrap(), Mode::default());
    let mut random = Random::new(2, 0);
    for x in (0..10_000).map(|_| f64::from_bits(random.bits() >> random.below(20))).filter(|x| x.is_finite()) {
        assert_eq!(read(&hex_float(x), Format::F64), x.to_bits());
    }
    assert_eq!(hex_float(-1.5), "-0x1.8p+0");
    assert_eq!(read("0x1.002p0", Format::F16), 0x3c00);
    assert_eq!(read("0X1.00200000000000000000000000000000000000001P0", Format::F16), 0x3c01);
    for bad in ["0x1.8", "0xp0", "0x1.gp0", "1p0", "0x1p", "--0x1p0"] {
        assert_eq!(parse_hex_float(bad), None, "{bad}");
    }
}

#[test]
fn widening_equals_plain_decoding() {
    for f in small_formats().filter(|f| f.is_signed()) {
        for bits in (0..=f.last_code()).map(|code| f.bits(code)) {
            let (fast, plain) = (f64::from(f.widener()(bits as u32)), f.value(bits));
            assert!(Format::F64.same(fast.to_bits(), plain.to_bits()), "{f} {bits:#x}");
        }
    }
}

#[test]
fn an_unknown_format_suggests_the_nearest() {
    assert_eq!(
        "bflaot16".parse::<Format>().unwrap_err(),
        Error::usage("unknown format `bflaot16`; did you mean `bfloat16`?")
    );
}
