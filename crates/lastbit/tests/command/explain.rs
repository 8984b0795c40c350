//! `explain` and `list`. Each expected figure can be worked out by hand.

use crate::Project;
use serde_json::{Value, json};

#[test]
fn results_are_judged_as_the_manual_defines() {
    let cases: [(&str, &str, Value, &str); 14] = [
        ("div 1 3 --got 0x3eaaaaaa", "0x3eaaaaab", json!(2.0 / 3.0), "misrounded"),
        ("div 1 3 --got 0x3eaaaaaa --rounding zero", "0x3eaaaaaa", json!(2.0 / 3.0), "correct"),
        ("add --format f16 2048 1 --got 2050", "0x6800", json!(0.5), "misrounded"),
        ("sqrt 4 --got 0x3fffffff", "0x40000000", json!(0.5), "misrounded"),
        ("mul --format f16 256 255 --got inf", "0x7bf8", json!(8.0), "misrounded"),
        ("mul --format f16 256 257 --got 65504", "0x7c00", json!(9.0), "misrounded"),
        ("mul --format f16 256 257 --got inf", "0x7c00", json!(0.0), "correct"),
        ("mul --format f16 256 257 --got -inf", "0x7c00", json!(4104.0), "infinity"),
        ("convert --from f32 --format e4m3 465 --got nan", "0x7f", json!(0.0), "correct"),
        ("convert --from f32 --format e4m3 480 --got 448 --saturate", "0x7e", json!(1.0), "correct"),
        ("sin -0 --got 0", "0x80000000", json!(0.0), "zero-sign"),
        ("log -1 --got 0", "0x7fc00000", Value::Null, "number-for-nan"),
        ("exp 1000 --got 1", "0x7f800000", json!(1e308), "misrounded"),
        ("'-x^2' -0x1.8p1 --got -9", "0xc1100000", json!(0.0), "correct"),
    ];
    for (line, want, ulp, kind) in cases {
        let result = Project::new().result(&format!("explain --fn {line}"), 0);
        assert_eq!((&result["want"], &result["kind"]), (&want.into(), &kind.into()), "{line}");
        let close = result["ulp"].as_f64().zip(ulp.as_f64()).is_some_and(|(a, b)| a >= b && a <= b * (1.0 + 1e-15));
        assert!(close || result["ulp"] == ulp, "{line}: {}", result["ulp"]);
    }
}

#[test]
fn a_limit_is_exact_and_the_words_say_what_was_read() {
    let project = Project::new();
    project.result("explain --fn tanh 2048 --got 0x3f7fffff --limit 1", 0);
    assert!(crate::number(&project.result("explain --fn tanh 2048 --got 0x3f800001 --limit 2", 1)["ulp"]) > 2.0);
    let text = project.run("explain --fn exp 0.1 --got 0x3f8d763f").stdout;
    for phrase in
        ["0.1 was rounded to the nearest f32, 0x3dcccccd", "1.1051709197224806", "1 step above", "classic-capped"]
    {
        assert!(text.contains(phrase), "{text}");
    }
}

#[test]
fn list_shows_functions_and_formats() {
    let text = Project::new().run("list").stdout;
    assert!(["gelu_tanh", "rootn", "float8_e4m3fn"].iter().all(|name| text.contains(name)) && !text.contains("_gate"));
}
