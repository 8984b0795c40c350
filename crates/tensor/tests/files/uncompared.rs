//! What is not compared must not differ.

use crate::{floats, npy, safetensors, zipped};
use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_float::{Format, Random};
use lastbit_tensor::{Input, Options, Paired, Pairing, Tolerance, compare, read_one};

/// Whether two files agree, or why they are refused.
fn agree_within(files: [&[u8]; 2], tolerance: Option<Tolerance>) -> Result<bool> {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["a", "b"].map(|name| folder.path().join(name));
    paths.iter().zip(files).for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
    let files = Pairing::open(Input::Path(&paths[0]), Input::Path(&paths[1]), None, &Options::default())?;
    files.names.iter().try_fold(true, |all, name| match files.read(name)? {
        Paired::Both { actual, expected, .. } => {
            Ok(all & (compare(&actual, &expected, None, tolerance, Level::chosen()?)?.mismatched == 0))
        }
        Paired::Missing(_) => Ok(false),
    })
}

fn agree(actual: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) -> Result<bool> {
    agree_within([actual.as_ref(), expected.as_ref()], None)
}

#[test]
fn texts_that_differ_anywhere_never_agree() {
    let cases = [
        ("lat,lon\n1.5,2.5\n3.5,4.5\n", "lon,lat\n1.5,2.5\n3.5,4.5\n"),
        ("# lat lon\n1.5 2.5\n3.5 4.5\n", "# lon lat\n1.5 2.5\n3.5 4.5\n"),
        ("lat,lon\ndeg,deg\n1.5,2.5\n", "LON,LAT\ndeg,deg\n1.5,2.5\n"),
        ("   lat  lon\n0  1.5  2.5\n1  3.5  4.5\n", "   lon  lat\n0  1.5  2.5\n1  3.5  4.5\n"),
        ("lat,lon,alt\n1.5,2.5,3\n", "lon,lat,height\n1.5,2.5,3\n"),
        ("x,X\n1.5,2.5\n", "X,x\n1.5,2.5\n"),
        ("mass [kg]  length [m]\n1.5 2.5\n", "length [m]  mass [kg]\n1.5 2.5\n"),
        ("mass [kg],n\n1.5,2.5\n", "mass [g],n\n1.5,2.5\n"),
        ("mass,length\nkg,m\n1.5,2.5\n", "mass,length\ng,m\n1.5,2.5\n"),
        ("y\noverflow\n1.5\n", "y\n1.5\n"),
        ("f,z\n1.0,(1+2j)\n2.0,(3+4j)\n", "f,z\n1.0,(9+2j)\n2.0,(3-4j)\n"),
        ("k,mass\n1.0,12.5 kg\n2.0,13.5 kg\n", "k,mass\n1.0,99.5 kg\n2.0,1.5 kg\n"),
        ("1.5 kg\n2.5 kg\n", "1.5 g\n2.5 g\n"),
        ("v,status\n1.5,ok\n3.5,ok\n", "v,status\n1.5,FAILED\n3.5,overflow\n"),
        ("v,status\n,ok\n3.5,ok\n", "v,status\n,FAILED\n3.5,ok\n"),
        ("v,status\n1.5,FAILED\n3.5,\n", "v,status\n1.5,\n3.5,FAILED\n"),
        ("v,status\n1.5,FAILED\n3.5,ok\n", "v\n1.5\n3.5\n"),
        ("a 1.0\nb 2.0", "b 1.0\na 2.0"),
        (",v\n0,1.5\n1,2.5\n", ",v\n0,1.5\n7,2.5\n"),
        (",v\n0,1.5\n1,2.5\n", ",v\n1,1.5\n2,2.5\n"),
        ("1.5 # ok\n2.5\n", "1.5 # diverged\n2.5\n"),
        ("1.5\n2.5\n# passed\n", "1.5\n2.5\n# FAILED\n"),
        ("t=0.5: 1 2\n3 4\n", "t=0.7: 1 2\n3 4\n"),
        ("ok:1,2\nok:3,4\n", "bad:1,2\nok:3,4\n"),
        ("loss: nan\n1.5 1 2\n2.5 3 4\n", "loss: 0.25\n1.5 1 2\n2.5 3 4\n"),
        ("loss: -inf\n1.5 1 2\n", "loss: inf\n1.5 1 2\n"),
        ("loss was NaN\n1.5 1\n", "1.5 1\n"),
        ("checksum: 42\n1.5 1 2\n2.5 3 4\n", "checksum: 43\n1.5 1 2\n2.5 3 4\n"),
        ("# checksum 0x3fa\n1.5\n", "# checksum 0x3fb\n1.5\n"),
        ("run3\n1.5\n", "run4\n1.5\n"),
        ("converged: true\n1.5 1 2\n", "converged: false\n1.5 1 2\n"),
        ("took 5 ms\n1.5 1\n", "took 5 s\n1.5 1\n"),
        (r#"{"loss": 0.5, "out": [1, 2]}"#, r#"{"loss": 9.5, "out": [1, 2]}"#),
        (r#"{"status": "ok", "out": [1, 2]}"#, r#"{"status": "failed", "out": [1, 2]}"#),
        ("tensor([1, 2], scale=0.5)", "tensor([1, 2], scale=0.25)"),
        ("(array([1, 2]), 0.5)", "(array([1, 2]), 0.7)"),
        ("y\n1.5\n\"\"\n2.5\n", "y\n1.5\n2.5\n\"\"\n"),
        ("y\n1.5\n\n2.5\n", "y\n1.5\n2.5\n\n"),
        ("y\n\n1.5\n2.5\n", "y\n1.5\n2.5\n\n"),
        ("1.5,2\n,\n3,4\n", "1.5,2\n3,4\n"),
        (",1.5,2\n,3,4\n", "1.5,2,\n3,4,\n"),
        ("1.5\n--\n2.5\n", "1.5\n2.5\n--\n"),
        ("status: ok\n1\n2\n", "status: FAILED\n1\n2\n"),
        ("status: FAILED\n1 2\n", "1 2\n"),
        ("state = warm\n1 2\n", "state = cold\n1 2\n"),
        ("# sha: deadbeef\n1\n", "# sha: cafebabe\n1\n"),
        ("WARNING: solver did not converge\n1\n2\n", "1\n2\n"),
        ("solver diverged\n1 2\n", "1 2\n"),
        ("error: no such device\n1\n", "Reference\n1\n"),
        ("PASS\n[1, 2]", "FAIL\n[1, 2]"),
        ("foo,timeout\nbar,1\nbaz,2\n", "foo,crashed\nbar,1\nbaz,2\n"),
        ("x y\n1 2\n3 4\n", "z x\n1 2\n3 4\n"),
        ("time_ms,n\n1,2\n", "time_s,n\n1,2\n"),
        ("P/mW\n1\n", "P/MW\n1\n"),
        ("# lengths in mm\n1 2\n", "# lengths in inches\n1 2\n"),
        ("T,sigma\n300.5,0\n310.5,0\n", "T,sigma\n300.5,1.2e-19\n310.5,3.4e-19\n"),
        ("step lr\n1000 1e-8\n", "step lr\n1000 5e-8\n"),
    ];
    for (first, second) in cases {
        assert_eq!([agree(first, first), agree(second, second)], [Ok(true), Ok(true)], "{first}");
        assert!(agree(first, second) != Ok(true) && agree(second, first) != Ok(true), "{first}\n{second}");
    }
    assert!(agree(b"1.5,\xb5m", b"1.5,\xb5m") == Ok(true) && agree(b"1.5,\xb5m", b"1.5,\xb0m").is_err());
    let message = agree("v,status\n1.5,ok\n3.5,ok\n", "v,status\n1.5,ok\n3.5,overflow\n").unwrap_err();
    assert!(
        message.to_string().contains("`ok` on line 3") && message.to_string().contains("`overflow` on line 3"),
        "{message}"
    );
}

#[test]
fn plain_titles_may_differ_and_headers_are_matched_by_name() {
    let cases = [
        ("The fast kernel\n1.5 2\n", "Reference\n1.5 2\n"),
        ("a,b\n1.5,2\n", "x,y\n1.5,2\n"),
        ("Forward pass, absolute error:\n1.5 2\n", "Output: logits\n1.5 2\n"),
        ("Matrix A\n1.5\n", "Matrix B\n1.5\n"),
        ("status: ok\nfast\n1.5\n", "status = ok\nplain\n1.5\n"),
        ("step,converged\n1.5,2\n", "1.5,2\n"),
        ("t_ms,t_s\n1.5,2\n", "t_s,t_ms\n2,1.5\n"),
        ("n,x,y\na,300.5,1e-9\nb,310.5,1e-30\n", "n,x,y\na,300.50001,1.00000001e-9\nb,310.5,0\n"),
        ("n,x\na,300.5\nb,1e-30\n", "n,x\na,300.5\nb,0\n"),
        ("x1,x2\n1.5,2\n", "1.5 2\n"),
        ("fast\nRun 3\n1.5\n", "plain\nRun 3\n1.5\n"),
        ("lat,lon\n1.5,2.5\n3.5,4.5\n", "lon;lat\n2,5;1,5\n4,5;3,5\n"),
        ("a,b,c\n1.5,2,\n4,5,6\n", "# c a b\nnan 1.5 2\n6 4 5\n"),
        (",t0,status,t1\n0,1.5,ok,2\n1,3,bad,4\n", "status,t1,t0\nok,2,1.5\nbad,4,3\n"),
        ("mass,length\nkg,m\n1.5,2.5\n", "length,mass\nm,kg\n2.5,1.5\n"),
        ("a,a,b\n1.5,2,3\n", "b,a,a\n3,1.5,2\n"),
        (",0,1\n0,1.5,2\n1,3,4\n", "1.5 2\n3 4\n"),
        ("float a[2][2] = {{1.5f, 2}, {3, 4}};", "tensor([[1.5, 2], [3, 4]], device='cuda:0', dtype=torch.float64)"),
        ("y\n1.5\n\n2.5\n", "1.5\nnan\n2.5\n"),
        ("1.5,2,\n3,4,\n\n", "1.5,2\n3,4"),
    ];
    for (first, second) in cases {
        assert_eq!([agree(first, second), agree(second, first)], [Ok(true), Ok(true)], "{first}\n{second}");
    }
}

#[test]
fn a_change_to_any_cell_of_any_table_is_seen() {
    const CELLS: [&[&str]; 4] = [
        &["1.5", "-2", "0.25", "", "100000000", "100000007"],
        &["ok", "FAILED", "not run", ""],
        &["12.5 kg", "13.5 kg", "(1+2j)", "2024-01-02"],
        &["", "", "", "7.5"],
    ];
    let mut readable = 0;
    for seed in 0..2000 {
        let random = &mut Random::new(seed, 0);
        let mut below = |end: usize| random.below(end as u64) as usize;
        let kinds: Vec<&[&str]> = (0..=below(4)).map(|_| CELLS[below(7).saturating_sub(3)]).collect();
        let mut table: Vec<Vec<&str>> =
            (0..=below(4)).map(|_| kinds.iter().map(|kind| kind[below(kind.len())]).collect()).collect();
        let separator = [",", ";", "\t"][below(3)];
        let text = |table: &[Vec<&str>]| {
            let line = |cells: &[&str]| if cells == [""] { "\"\"\n".into() } else { cells.join(separator) + "\n" };
            line(&["a", "b", "c", "d"][..kinds.len()]) + &table.iter().map(|row| line(row)).collect::<String>()
        };
        let (before, row, column) = (text(&table), below(table.len()), below(kinds.len()));
        table[row][column] = kinds[column][below(kinds[column].len())];
        let after = text(&table);
        readable += usize::from(agree(&before, &before) == Ok(true));
        assert!(before == after || agree(&before, &after) != Ok(true), "{before}\n{after}");
    }
    assert!(readable > 1500, "{readable}");
}

#[test]
fn integers_in_text_are_exact_unless_a_tolerance_is_given() {
    let cases = [
        ("100000000\n200000000\n", "100000007\n200000013\n"),
        ("id,v\n100000000,1.5\n", "id,v\n100000001,1.5\n"),
        ("[-9007199254740993]", "[-9007199254740992]"),
        ("100000000", "100000001.0"),
        ("340282366920938463463374607431768211456", "340282366920938463463374607431768211457"),
    ];
    for (first, second) in cases {
        let within =
            |atol: f64| agree_within([first, second].map(str::as_bytes), Some(Tolerance::Within { atol, rtol: 0.0 }));
        assert_eq!([agree(first, second), agree(first, first)], [Ok(false), Ok(true)], "{first}");
        assert_eq!([within(0.5), within(13.0)], [Ok(false), Ok(true)], "{first}");
    }
    assert_eq!(agree("100000000", "100000000.5"), Ok(true));
}

#[test]
fn beside_a_binary_file_a_text_may_only_name_its_rows_and_columns() {
    let binary = npy("<f4", false, "(2,)", &floats(&[1.0, 2.0]));
    assert_eq!(agree("A run\nday,k\n2024-01-02,1.0\n2024-01-03,2.0\n", &binary), Ok(true));
    assert_eq!(agree("float c[2] = {1, 2};", &binary), Ok(true));
    assert_eq!(agree("1\n# next slice\n2\n", &binary), Ok(true));
    for text in [
        "k,mass\n1.0,12.5 kg\n2.0,13.5 kg\n",
        "f,z\n1.0,(1-2j)\n2.0,(3+4j)\n",
        "a,1,good\nb,2,poor\n",
        "ok,1\nFAILED,2\n",
        "loss: nan\n1\n2\n",
        "status: FAILED\n1\n2\n",
        "1\n2\n# 3 errors\n",
    ] {
        assert!(
            agree(text, &binary).unwrap_err().to_string().contains("not a plain number")
                && agree(&binary, text).is_err()
        );
    }
}

#[test]
fn safetensors_metadata_must_not_differ() {
    let file = |metadata: &str| {
        let tensor = r#""w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}"#;
        safetensors(&format!(r#"{{"__metadata__":{{{metadata}}},{tensor}}}"#), &[0; 4])
    };
    assert_eq!(agree(file(r#""format":"pt","step":"3""#), file(r#""step":"3","format":"np""#)), Ok(true));
    assert!(agree(file(r#""loss":"nan""#), file(r#""loss":"0.25""#)).unwrap_err().to_string().contains("loss"));
    assert!(agree(file(r#""state":"warm""#), file(r#""state":"cold""#)).unwrap_err().to_string().contains("state"));
    let archive = zipped(&[("w.npy", npy("<f4", false, "(1,)", &[0; 4]))], zip::CompressionMethod::Stored);
    assert_eq!(agree(file(r#""author":"me""#), &archive), Ok(true));
    assert!(agree(&archive, file(r#""loss":"nan""#)).unwrap_err().to_string().contains("loss"));
}

#[test]
fn a_row_of_bare_separators_changes_nothing_or_is_named() {
    let tables: [&[&str]; 4] =
        [&["a,b,c", "1,2,3", "4,5,6"], &["1;2,5;3", "4;5;6"], &["n,b,c", "x,2,3", "y,5,6"], &["1\t2\t3", "4\t5\t6"]];
    for (rows, gap) in tables.into_iter().zip([",,", ";;", ",,", "\t\t"]) {
        for place in 0..=rows.len() {
            let spaced = [&rows[..place], &[gap], &rows[place..]].concat().join("\n") + "\n";
            let cause = format!("bare separators on line {}", place + 1);
            for outcome in [agree(&spaced, rows.join("\n")), agree(rows.join("\n"), &spaced)] {
                assert!(
                    outcome.clone().unwrap_or_else(|message| message.to_string().contains(&cause)),
                    "{spaced}: {outcome:?}"
                );
            }
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "1,2,3\n,,\n4,5,6\n").unwrap();
    assert!(
        read_one(file.path(), Format::F32).is_err_and(|message| message.to_string().contains("separators on line 2"))
    );
}

#[test]
fn strings_in_an_npz_file_must_not_differ() {
    let file = |text: &[u8]| {
        let members = [("w.npy", npy("<f4", false, "(1,)", &[0; 4])), ("s.npy", npy("|S2", false, "()", text))];
        zipped(&members, zip::CompressionMethod::Deflated)
    };
    assert_eq!(agree(file(b"ok"), file(b"ok")), Ok(true));
    assert!(agree(file(b"ok"), file(b"no")).is_err_and(|message| message.to_string().contains("must not differ")));
}
