//! Mistakes and misbehaving targets: status 2, with the cause.

mod outputs;
mod signatures;

use crate::{Project, has_avx2};

#[test]
fn mistakes_name_their_cause() {
    let project = Project::with_c("double wide(double x) { return x; } float uses(float x) { return expf(x); }")
        .built("")
        .file("broken.c", "float f(float x) { return x + oops; }");
    let deep = format!("sweep expf --fn {}x{}", "(".repeat(200), ")".repeat(200));
    let cases: &[(&str, &[&str])] = &[
        ("sweep exppf", &["no symbol `exppf`", "did you mean `expf`"]),
        ("sweep expf --fn sigmod", &["did you mean `sigmoid`"]),
        ("sweep expf --format flaot16", &["did you mean `float16`"]),
        ("sweep expf --allow fzt", &["did you mean `ftz`"]),
        ("sweep expf --format f64", &["is f32, not f64"]),
        ("sweep expf --fn pow", &["do not fit `pow`"]),
        ("sweep expf --fn '2x'", &["expected an operator"]),
        ("sweep expf --fn 'exp(x'", &["expected `)` at the end"]),
        ("sweep expf --fn 'pown(x, x)'", &["whole number"]),
        (&deep, &["nested more than 100"]),
        ("sweep expf --range 2..1", &["empty"]),
        ("sweep expf --range 1.00000001..1.00000002", &["no f32 value"]),
        ("sweep expf --range 0..nan", &["NaN"]),
        ("sweep expf --range 1...2", &["LO..HI"]),
        ("sweep expf --range 0,5..1", &["`0,5` is not a decimal"]),
        ("sweep expf --range y=0..1", &["takes x"]),
        ("sweep expf --limit -1", &["from 0 to"]),
        ("sweep expf --limit one", &["`cr`"]),
        ("sweep expf --device cuda", &["no device"]),
        ("sweep expf --budget 10", &["10s"]),
        ("sweep nowhere.so:expf", &["cannot load", "nowhere.so"]),
        ("sweep nowhere.c:f --fn exp", &["cannot read nowhere.c"]),
        ("sweep t.c", &["FILE:FUNCTION"]),
        ("sweep libt.so:uses", &["add --fn"]),
        ("sweep libt.so:expf", &["of its own"]),
        ("sweep libt.so:uses --fn exp --call 'other(x)'", &["must call `uses`"]),
        ("sweep t.c:absent --fn exp", &["absent", "does not compile"]),
        ("sweep t.c:wide --fn convert", &["wide is not float wide(float)", "--format"]),
        ("sweep broken.c:f --fn exp", &["broken.c:1:", "oops"]),
        (if has_avx2() { "sweep _ZGVnN4v_expf" } else { "sweep _ZGVdN8v_expf" }, &["this CPU lacks"]),
        ("explain --fn pow 1", &["takes 2"]),
        ("explain --fn exp 0x123456789", &["not a bit pattern of f32"]),
        ("explain --fn exp --format e4m3 inf", &["cannot hold"]),
        ("explain --fn exp 1 --limit 1", &["--got"]),
    ];
    cases.iter().for_each(|(line, phrases)| project.refuses(line, phrases));
}

#[test]
fn a_crash_a_hang_or_an_exit_names_the_input() {
    let cases = [
        ("*(volatile int *)0 = 0", "bad memory access"),
        ("abort()", "aborted"),
        ("exit(0)", "exited with status 0"),
        ("for (;;) {}", "hung"),
    ];
    for (misdeed, words) in cases {
        let project =
            Project::with_c(&format!("float f(float x) {{ if (bits(x) == 0x3fc12345) {misdeed}; return x; }}"));
        project.refuses(
            "sweep t.c:f --fn convert --range 1..2 --limit 1 --timeout 1s",
            &[words, "at x = 1.5088888", "0x3fc12345"],
        );
    }
}

#[test]
fn a_crash_while_loading_is_reported() {
    let project = Project::with_c(
        "__attribute__((constructor)) static void start(void) { abort(); } float f(float x) { return x; }",
    );
    project.refuses("sweep t.c:f --fn convert", &["aborted while being built or loaded"]);
}
