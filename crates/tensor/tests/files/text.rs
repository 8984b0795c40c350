use crate::{floats, in_format, npy, of, read};
use lastbit_error::Result;
use lastbit_tensor::Options;

/// The same two rows, as programs print them and people save them.
pub const TABLES: &[&str] = &[
    "1.5,-2,0.25\n1234.5,0,6\n",
    "1.5, -2, 0.25,\r\n1234.5, 0, 6,\r\n\r\n",
    "\u{feff}1.5\t-2\t0.25\r1234.5\t0\t6",
    "  1.500e+00 -2.000e+00  2.500E-01\n  1.2345D+03  0.0  6.\n",
    "1,5;-2;0,25\n1234,5;0;6\n",
    "sep=;\n1,5;−2;0,25\n\n1.234,5;0;6\n",
    "1,5 -2 0,25\n1234,5 0 6\n",
    "\"1,5\",\"-2\",\"0,25\"\n\"1\u{a0}234,5\",\"0\",\"6\"\n",
    "Results of run 3,,\n,,\na,b [mV],c\n1.5,-2,0.25\n\"1,234.5\",0,6\n",
    "2 x 3 matrix of results\n# comment\n1.5 -2 0.25 # first\n1234.5 0 6\n",
    ",0,1,2\n0,1.5,-2,0.25\n1,1234.5,0,6\n",
    "name,a,b,c\nfirst,1.5,-2,0.25\nsecond,1234.5,0,6\n",
    "| a | b | c |\n|---|---|---|\n| 1.5 | -2 | 0.25 |\n| 1234.5 | 0 | 6 |\n",
    "```\na,b,c,note\n-,V,-,\n1.5,-2,0.25,fine\n1234.5,0,6,checked\n```\n",
    "C = 1.5 -2 0.25\n    1234.5 0 6\n",
    "        0  1     2\n0     1.5 -2  0.25\n1  1234.5  0  6.00\n",
    "0x1.8p+0 -0x1p1 0x1p-2\n0x1.34ap10 0x0p+0 0X1.8P2\n",
    "[[ 1.5000e+00 -2.0000e+00  2.5000e-01]\n [ 1.2345e+03  0.0000e+00  6.0000e+00]]\n",
    ">>> a\narray([[1.5, -2., 0.25],\n       [1234.5, 0., 6.]], dtype=float32)\n",
    "torch.Size([2, 3])\ntensor([[1.5, -2.0, 0.25],\n [1234.5, 0.0, 6.0]], device='cuda:0', grad_fn=<MmBackward0>)",
    "[np.float32(1.5), np.float32(-2.0), np.float32(0.25)]\n[1234.5, 0, 6]\n",
    "```json\n[[1.5, -2, 0.25], [1234.5, 0, 6]]\n```\n",
    "float a[2][3] = {{1.5f, -2.f, .25f}, {1234.5f, 0, 6}};",
];

fn alone(text: impl AsRef<[u8]>) -> Result<Vec<crate::Contents>> {
    read("a.txt", text, None, &Options::default())
}

#[test]
fn every_ordinary_spelling_gives_the_same_table() {
    let table = of("f64", &[2, 3], "1.5 -2 0.25 1234.5 0 6");
    for text in TABLES {
        assert_eq!(alone(text), table, "{text}");
        let units = || ["\u{feff}", text.trim_start_matches('\u{feff}')].into_iter().flat_map(str::encode_utf16);
        assert_eq!(alone(units().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), table, "{text}");
        assert_eq!(alone(units().flat_map(u16::to_be_bytes).collect::<Vec<_>>()), table, "{text}");
    }
}

#[test]
fn lists_and_special_values() {
    let cases = [
        ("value\n1\n-0.0\n\nNaN\n-nan(ind)\n+Infinity\n-INF\n", "1 -0 nan nan inf -inf"),
        ("1,5\n2\n3,25\n", "1.5 2 3.25"),
        ("1,5\n2,05\n", "1.5 2.05"),
        ("1 2 3\n4 5 6\n7\n", "1 2 3 4 5 6 7"),
        ("1,2,3", "1 2 3"),
        ("C[0][0]=1.5\nC[0][1]=2\n", "1.5 2"),
        ("tensor(2.5000)", "2.5"),
    ];
    for (text, values) in cases {
        assert_eq!(alone(text), of("f64", &[values.split(' ').count()], values), "{text}");
    }
}

#[test]
fn the_other_side_gives_the_format_and_a_flat_list_its_shape() {
    let beside = |text: &str, other| read("a.txt", text, Some(other), &Options::default());
    let square = || npy("<f4", false, "(2, 2)", &floats(&[0.0; 4]));
    assert_eq!(beside("0.1\n2\n3\n4\n", square()), of("f32", &[2, 2], "0.1 2 3 4"));
    assert_eq!(beside("1,5\n2,5\n", square()), of("f32", &[2, 2], "1 5 2 5"));
    assert_eq!(beside("1,5\n2,5\n3,5\n4,5\n", square()), of("f32", &[2, 2], "1.5 2.5 3.5 4.5"));
    let integers = || npy("<i8", false, "(2,)", &[0; 16]);
    assert_eq!(beside("9007199254740993 1e3", integers()), of("i64", &[2], "9007199254740993 1000"));
    assert_eq!(beside("1 1.5", integers()), of("f64", &[2], "1 1.5"));
}

#[test]
fn an_empty_cell_is_nan() {
    let cases: [(&str, &[usize], &str); 12] = [
        ("y\n1.5\n\"\"\n2.5\n", &[3], "1.5 nan 2.5"),
        ("y\n\"\"\n1.5\n\"\"\n", &[3], "nan 1.5 nan"),
        ("1,2,3\n4,,6\n", &[2, 3], "1 2 3 4 nan 6"),
        ("1,2,\n,5,6\n", &[2, 3], "1 2 nan nan 5 6"),
        ("1.5,2,3\n4,5,\n", &[2, 3], "1.5 2 3 4 5 nan"),
        ("a;b\n;\n1,5;2\n;\n", &[3, 2], "nan nan 1.5 2 nan nan"),
        ("1\t2\n\t\n3\t\n", &[3, 2], "1 2 nan nan 3 nan"),
        ("a,b,c\n1.5,2,\n3,4,\n", &[2, 3], "1.5 2 nan 3 4 nan"),
        ("a,b\n,1.5\n,2\n", &[2, 2], "nan 1.5 nan 2"),
        (",a,b\n0,,1.5\n1,2,\n", &[2, 2], "nan 1.5 2 nan"),
        ("name,a\nfirst,\nsecond,1.5\n", &[2], "nan 1.5"),
        ("1,2,3,\n4,5,\n", &[5], "1 2 3 4 5"),
    ];
    for (text, shape, values) in cases {
        assert_eq!(alone(text), of("f64", shape, values), "{text}");
    }
    let four = npy("<f4", false, "(4,)", &floats(&[0.0; 4]));
    assert_eq!(read("a.txt", "1.5\n\n2\n\n\n", Some(four), &Options::default()), of("f32", &[4], "1.5 nan 2 nan"));
}

#[test]
fn a_decimal_is_rounded_once() {
    // Just past the tie between 1 and the next f16, but on it after rounding to f64.
    let text = "1.00048828125000000000001 1.00048828125";
    assert_eq!(read("a.txt", text, None, &in_format("f16")), of("f16", &[2], "1.0009766 1"));
    assert!(read("a.txt", "9.9", None, &in_format("e2m3")).is_err());
    assert!(read("a.txt", "7.7", None, &in_format("e2m3")).is_ok());
    assert!(read("a.txt", "1e6", None, &in_format("f16")).unwrap_err().to_string().contains("f16 cannot hold 1e6"));
}

#[test]
fn what_is_damaged_or_ambiguous_is_refused() {
    let deep = "[".repeat(100) + "1";
    let cases = [
        ("[0. 1. ... 8. 9.]", "printed with `...`"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2: it has 2 values"),
        ("[1,,3]", "a value is missing"),
        ("1.5x,2,3\n4,5,6\n7,8,9\n", "line 1: `1.5x` is not a number"),
        ("NA\n1\n2\n", "line 1: `NA`"),
        ("oops,2.5,3\n4,5,6\n7,8,9\n", "line 1: `oops`"),
        ("1\n2\nSegmentation fault\n", "line 3: `Segmentation`"),
        ("1,5\n2,5\n", "decimal comma, or two"),
        ("1,234\t5\n", "between thousands"),
        ("[[1, 2], [3]]", "differ in length"),
        ("[[1, 2], [3, 4]", "truncated"),
        ("a = [1, 2]\nb = [3, 4]", "one tensor in each file"),
        ("-[0.5, 1.0]", "operator"),
        ("-np.array([0.5, 1.0])", "operator"),
        ("[-- 1.0]\n[3.0 4.0]", "`--` is not"),
        ("[1.+2.j]", "`1.+2.j` is not"),
        ("******* 1.0\n2.0 3.0", "line 1"),
        ("0x3fc00000\n0x3fc00001\n", "0x3fc00000"),
        (&deep, "nested 64"),
        ("no such file\n", "no numbers"),
        (" \n", "no numbers"),
    ];
    for (text, cause) in cases {
        assert!(alone(text).is_err_and(|error| error.to_string().contains(cause)), "{text}: {:?}", alone(text));
    }
}
