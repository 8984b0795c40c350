//! Each entry computes the function that it names, with the special values of the standards.

use lastbit_float::{Format, Rounding};
use lastbit_oracle::Function;

fn enclose(text: &str, args: &[f64]) -> (f64, f64) {
    Function::new(text, Format::F64, Rounding::Nearest).unwrap().enclose(args, 127).unwrap().outer()
}

/// Functions of one argument at 0.75 (acosh at 1.75), computed apart with mpmath.
const AT_THREE_QUARTERS: &str = "
    convert=0.75 recip=1.33333333333 sqrt=0.866025403784 rsqrt=1.15470053838 cbrt=0.908560296416 exp=2.11700001661
    exp2=1.68179283051 exp10=5.6234132519 expm1=1.11700001661 exp2m1=0.681792830507 exp10m1=4.6234132519
    log=-0.287682072452 log2=-0.415037499279 log10=-0.124938736608 log1p=0.559615787935 log2p1=0.807354922058
    log10p1=0.243038048686 sin=0.681638760023 cos=0.731688868874 tan=0.931596459944 sinpi=0.707106781187
    cospi=-0.707106781187 tanpi=-1.0 asin=0.848062078981 acos=0.722734247813 atan=0.643501108793
    asinpi=0.269946543837 acospi=0.230053456163 atanpi=0.204832764699 degrees=42.9718346348 radians=0.01308996939
    sinh=0.822316731936 cosh=1.29468328468 tanh=0.635148952387 asinh=0.69314718056 acosh=1.15881036043
    atanh=0.972955074528 erf=0.711155633654 erfc=0.288844366346 tgamma=1.22541670247 lgamma=0.203280951431
    j0=0.864242275167 j1=0.349243602175 y0=-0.137172769386 y1=-1.03759455077 sigmoid=0.679178699175
    softplus=1.13687100611 silu=0.509384024382 gelu=0.580029485717 gelu_tanh=0.579960555166 floor=0.0 ceil=1.0
    trunc=0.0 round=1.0 roundeven=1.0 rint=1.0 modf=0.75 fract=0.75 frexp=0.75 logb=-1.0 fabs=0.75";

#[test]
fn every_function_of_one_argument_has_its_value() {
    let expected: Vec<(&str, &str)> =
        AT_THREE_QUARTERS.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
    for name in Function::listings().filter(|listing| listing.arguments == "x").map(|listing| listing.names[0]) {
        let (_, value) =
            expected.iter().find(|(other, _)| *other == name).unwrap_or_else(|| panic!("no value for {name}"));
        let x = if name == "acosh" { 1.75 } else { 0.75 };
        assert!((enclose(name, &[x]).0 - value.parse::<f64>().unwrap()).abs() < 1e-9, "{name}");
    }
}

#[test]
fn exact_and_special_values() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    #[rustfmt::skip]
    let cases: &[(&str, &[f64], f64)] = &[
        ("pow", &[nan, 0.0], 1.0), ("pow", &[-1.0, inf], 1.0), ("pow", &[-0.0, -3.0], -inf), ("pow", &[-8.0, 0.5], nan),
        ("powr", &[nan, 0.0], nan), ("powr", &[1.0, nan], nan), ("powr", &[0.0, 0.0], nan), ("powr", &[-2.0, 2.0], nan),
        ("pown", &[nan, 0.0], 1.0), ("pown", &[-2.0, -3.0], -0.125), ("rootn", &[-8.0, 3.0], -2.0), ("rootn", &[2.0, 0.0], nan),
        ("rootn", &[-0.0, -3.0], -inf), ("rootn", &[-0.0, 2.0], 0.0), ("compoundn", &[0.5, 2.0], 2.25),
        ("rsqrt", &[-0.0], -inf), ("sqrt", &[-0.0], -0.0), ("hypot", &[nan, -inf], inf), ("hypot", &[3.0, -4.0], 5.0),
        ("sinpi", &[-3.0], -0.0), ("cospi", &[1.5], 0.0), ("tanpi", &[1.0], -0.0), ("tanpi", &[1.5], -inf),
        ("atan2pi", &[-0.0, -0.0], -1.0), ("atan2pi", &[1.0, 0.0], 0.5), ("atan2", &[-0.0, 1.0], -0.0),
        ("tgamma", &[-0.0], -inf), ("tgamma", &[-1.0], nan), ("lgamma", &[-1.0], inf), ("lgamma", &[2.0], 0.0),
        ("y0", &[0.0], -inf), ("yn", &[-1.0, 0.0], inf), ("jn", &[-1.0, 0.0], -0.0),
        ("fma", &[inf, 0.0, 1.0], nan), ("fma", &[2.0, 3.0, -6.0], 0.0), ("sub", &[1.0, 3.0], -2.0), ("fdim", &[1.0, 3.0], 0.0),
        ("fmod", &[-7.0, 2.0], -1.0), ("remainder", &[7.0, 2.0], -1.0), ("fmod", &[-4.0, 2.0], -0.0), ("ldexp", &[3.0, -1.0], 1.5),
        ("fmax", &[nan, 1.0], 1.0), ("fmin", &[2.0, 1.0], 1.0), ("fmaximum", &[nan, 1.0], nan), ("fminimum", &[0.0, -0.0], -0.0),
        ("maxmag", &[-3.0, 2.0], -3.0), ("minmag", &[-3.0, 2.0], 2.0), ("copysign", &[2.0, -nan], -2.0),
        ("nextafter", &[0.0, -1.0], -5e-324), ("nextafter", &[f64::MAX, inf], inf), ("nextafter", &[-5e-324, 1.0], -0.0),
        ("round", &[2.5], 3.0), ("rint", &[2.5], 2.0), ("ceil", &[-0.5], -0.0), ("modf", &[-inf], -0.0), ("logb", &[0.0], -inf),
        ("fract", &[-1e-300], 1.0f64.next_down()), ("frexp", &[-8.0], -0.5),
        ("silu", &[-inf], -0.0), ("gelu", &[-inf], -0.0), ("gelu_tanh", &[inf], inf), ("softplus", &[-inf], 0.0), ("sigmoid", &[nan], nan),
        ("cos(2*pi*x)", &[0.25], 0.0), ("sin(x*pi/2)", &[1e7], 0.0), ("0.1*x", &[5.0], 0.5), ("x/0.3", &[3.0], 10.0),
        ("-x^2", &[3.0], -9.0), ("2^-x^2", &[2.0], 0.0625), ("x-y-z", &[1.0, 2.0, 3.0], -4.0), ("x/y/2", &[8.0, 2.0], 2.0),
        ("1.25E+2*X**3", &[2.0], 1000.0),
    ];
    for &(text, args, want) in cases {
        let (low, high) = enclose(text, args);
        assert!(
            [low, high].iter().all(|end| Format::F64.same(end.to_bits(), want.to_bits())),
            "{text}{args:?}: {low}..{high}"
        );
    }
}

#[test]
fn a_decimal_constant_is_not_its_nearest_double() {
    let (low, high) = enclose("x-0.1", &[0.1]);
    assert!(low > 5.55e-18 && high < 5.56e-18);
}
