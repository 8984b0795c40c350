use crate::{floats, in_format, npy, of, read, safetensors, zipped};
use lastbit_error::Spelling;
use lastbit_tensor::Options;
use zip::CompressionMethod::{Deflated, Stored};

#[test]
fn npy_in_every_order_and_type() {
    let big: Vec<u8> = [1i16, 4, 2, 5, 3, -6].iter().flat_map(|value| value.to_be_bytes()).collect();
    let cases = [
        (npy("<f4", false, "(2, 2)", &floats(&[1.0, 2.0, 3.0, 0.1])), of("f32", &[2, 2], "1 2 3 0.1")),
        (npy(">i2", true, "(2, 3)", &big), of("i16", &[2, 3], "1 2 3 4 5 -6")),
        (npy("|u1", true, "(2, 2, 2)", &[0, 4, 2, 6, 1, 5, 3, 7]), of("u8", &[2, 2, 2], "0 1 2 3 4 5 6 7")),
        (npy("<u8", false, "()", &[255; 8]), of("u64", &[], "18446744073709551615")),
        (npy("<f2", false, "(1L,)", &[0, 0x3e]), of("f16", &[1], "1.5")),
        (npy("<V2", false, "(1,)", &[0xc0, 0x3f]), of("bf16", &[1], "1.5")),
        (npy("<f1", false, "(1,)", &[0x3e]), of("e5m2", &[1], "1.5")),
        (npy("<c8", true, "(2, 1)", &floats(&[1.0, 2.0, 3.0, 4.0])), of("f32", &[2, 1, 2], "1 2 3 4")),
        (npy("<f8", true, "(0, 3)", &[]), of("f64", &[0, 3], "")),
    ];
    for (bytes, contents) in cases {
        assert_eq!(read("a.npy", bytes, None, &Options::default()), contents);
    }
    assert_eq!(read("a.npy", npy("<V1", false, "(1,)", &[0x7e]), None, &in_format("e4m3")), of("e4m3", &[1], "448"));
    assert_eq!(
        read("a.npy", npy("<u2", false, "(1,)", &[0xc0, 0x3f]), None, &in_format("bf16")),
        of("bf16", &[1], "1.5")
    );
}

#[test]
fn archives_keep_their_order_or_sort_naturally() {
    let member = |value: f32| npy("<f4", false, "(1,)", &floats(&[value]));
    let both = |first, second| Ok([of("f32", &[1], first).unwrap(), of("f32", &[1], second).unwrap()].concat());
    for method in [Stored, Deflated] {
        let archive = zipped(&[("z.npy", member(1.0)), ("a.npy", member(2.0))], method);
        assert_eq!(read("a.npz", archive, None, &Options::default()), both("1", "2"));
    }
    let header = r#"{"w10":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},"__metadata__":{"a":"b"},"w9":{"dtype":"F32","shape":[1],"data_offsets":[4,8]}}  "#;
    assert_eq!(read("a", safetensors(header, &floats(&[1.0, 2.0])), None, &Options::default()), both("2", "1"));
    let header = r#"{"w":{"dtype":"F8_E4M3","shape":[],"data_offsets":[0,1]}}"#;
    assert_eq!(read("a.safetensors", safetensors(header, &[0x7e]), None, &Options::default()), of("e4m3", &[], "448"));
}

#[test]
fn integers_in_an_archive_stay_integers() {
    let archive = zipped(&[("mask.npy", npy("|u1", false, "(1,)", &[127]))], Stored);
    assert_eq!(read("a.npz", archive, None, &in_format("e4m3")), of("u8", &[1], "127"));
}

#[test]
fn raw_bytes_even_if_they_look_like_text() {
    let shaped = Options { shape: Some(vec![2, 1]), ..in_format("f32") };
    assert_eq!(read("a", floats(&[1.0, -2.0]), None, &shaped), of("f32", &[2, 1], "1 -2"));
    assert_eq!(read("a", b"????1234", None, &shaped), of("f32", &[2, 1], "0.7470588 1.6688934e-7"));
    assert_eq!(read("a.bin", b"8@", None, &in_format("e4m3")), of("e4m3", &[2], "1 2"));
}

#[test]
fn bad_files_are_refused_with_their_name_and_the_cause() {
    let tensor = |offsets: &str| format!(r#""w":{{"dtype":"F32","shape":[1],"data_offsets":{offsets}}}"#);
    let whole = zipped(&[("a.npy", npy("<f4", false, "(1,)", &[0; 4]))], Stored);
    let cases: [(&str, Vec<u8>, &str); 17] = [
        ("a.npy", Vec::new(), "empty"),
        ("a.npy", b"\x93NUMPY\x01\x00\x76".into(), "truncated"),
        ("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".into(), "the limit is"),
        ("a.npy", npy("<f4", false, "(3,)", &[0; 11]), "takes 12 bytes, but it holds 11"),
        ("a.npy", npy("<f4", false, "(3,)", &[0; 13]), "extra data"),
        ("a.npy", npy("<f4", false, "(4294967296, 4294967296, 0)", &[]), "too large"),
        ("a.npy", npy("|O", false, "(1,)", b"\x80\x03"), "pickle"),
        ("a.npy", npy("<V1", false, "(1,)", &[0]), "--format"),
        ("a.npy", npy("<f16", false, "(1,)", &[0; 16]), "astype"),
        ("a.npz", whole[..whole.len() - 9].into(), "truncated"),
        ("a.npz", zipped(&[("a.npy", npy("<f4", false, "(1,)", &vec![0; 1 << 22]))], Deflated), "extra data"),
        ("a.pt", zipped(&[("archive/data.pkl", vec![0x80, 2])], Stored), "Python package"),
        ("a", b"\x80\x02\x8a\x0a\x00".into(), "pickle"),
        ("a", floats(&[1.0]), "--format and --shape"),
        ("a.safetensors", safetensors(&format!("{{{}}}", tensor("[0,4]")), &[0; 3]), "promises 4 bytes"),
        (
            "a.safetensors",
            safetensors(&format!("{{{},{}}}", tensor("[0,4]"), tensor("[0,4]")), &[0; 4]),
            "two tensors are named",
        ),
        ("a.safetensors", [[255; 8], [b'{'; 8]].concat(), "the limit is"),
    ];
    for (name, bytes, cause) in cases {
        let error = read(name, bytes, None, &Options::default()).unwrap_err().message().spelled(Spelling::Command);
        assert!(error.contains(cause) && error.contains(&format!("/{name}: ")), "{cause}: {error}");
    }
}

#[test]
fn a_known_container_is_never_raw_numbers() {
    let padded = |start: &[u8]| [start, &[0; 1024][start.len()..]].concat();
    let level_4: Vec<u8> =
        [10u32, 1, 1, 0, 4].iter().flat_map(|word| word.to_le_bytes()).chain(*b"abc\0\0\0\0\0").collect();
    let cases = [
        ("a.bin", padded(b"\x89HDF\r\n\x1a\n"), "HDF5"),
        ("a", [vec![b' '; 8192], padded(b"\x89HDF\r\n\x1a\n")].concat(), "HDF5"),
        ("a.bin", padded(b"GGUF\x03\0\0\0"), "GGUF"),
        ("a.raw", padded(b"MATLAB 5.0 MAT-file"), "MAT"),
        ("a.bin", level_4, "MAT"),
        ("a.mat", padded(b""), "MAT"),
        ("a.bin", b"\x08\x09\x12\x02me\x3a\x04\x12\x02gg\x42\x02\x10\x12".to_vec(), "ONNX"),
        ("a.onnx", padded(b""), "ONNX"),
        ("a.bin", padded(b"RIFF\0\0\0\0WAVE"), "audio"),
        ("a", padded(b"II*\0"), "TIFF"),
        ("a.bin", padded(b"\x1f\x8b\x08"), "compressed"),
    ];
    for (name, bytes, kind) in cases {
        for options in [Options::default(), in_format("f32")] {
            let error = read(name, &bytes, None, &options).unwrap_err();
            assert!(error.to_string().contains(kind) && !error.to_string().contains("`format`"), "{kind}: {error}");
        }
    }
    assert!(read("a.bin", padded(b"\x08\x09\x12"), None, &in_format("f32")).is_ok());
    assert_eq!(read("a.mat", "GGUF results\n1.5", None, &Options::default()), of("f64", &[1], "1.5"));
}
