//! Seeded mutations of good files. Each must be read or refused, with no panic.

use crate::{floats, in_format, npy, read, safetensors, text::TABLES, zipped};
use lastbit_float::Random;
use lastbit_tensor::Options;
use zip::CompressionMethod::{Deflated, Stored};

const TOKENS: &[&str] = &[
    "[",
    "]",
    "(",
    ")",
    "{",
    "}",
    ",",
    ";",
    "\"",
    "'",
    "\n",
    "\r",
    "\t",
    " ",
    "-",
    ".",
    "e",
    "0x",
    "p",
    "−",
    "é",
    "#",
    "0",
    "True",
    "nan",
    "99999999999999999999",
    "4294967296",
    "18446744073709551615",
    "e999999999999",
    "p2147483647",
    "\0",
    "...",
];

fn mutate(seed: &[u8], random: &mut Random) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..=random.below(4) {
        let at = random.below(bytes.len() as u64 + 1) as usize;
        let end = (at + random.below(6) as usize).min(bytes.len());
        let token = TOKENS[random.below(TOKENS.len() as u64) as usize].bytes();
        match random.below(12) {
            0 => bytes.truncate(at),
            1 => bytes[at..end].fill(255),
            2 | 3 => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte = random.bits() as u8),
            4 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            5 | 6 => bytes[at..].iter_mut().zip(token).for_each(|(byte, new)| *byte = new),
            7 | 8 => drop(bytes.splice(at..at, token)),
            _ => drop(bytes.splice(at..end, token)),
        }
    }
    bytes
}

/// `wrap` puts a mutated header into its file.
fn fuzz(name: &str, seeds: &[Vec<u8>], wrap: impl Fn(Vec<u8>) -> Vec<u8>) {
    let runs = std::env::var("LASTBIT_TEST_RUNS").map_or(5000, |runs| runs.parse().unwrap());
    let integers = npy("<i4", false, "(2, 3)", &[0; 24]);
    let accepted = (0..runs).filter(|&run| {
        let mut random = Random::new(run, 0);
        let bytes = wrap(mutate(&seeds[run as usize % seeds.len()], &mut random));
        let options = [Options::default(), Options::default(), in_format("f16"), in_format("e8m0")]
            [random.below(4) as usize]
            .clone();
        let other = (random.below(4) == 0).then(|| integers.clone());
        let outcome = std::panic::catch_unwind(|| read(name, &bytes, other, &options));
        outcome.unwrap_or_else(|_| panic!("run {run} panicked on {:?}", String::from_utf8_lossy(&bytes))).is_ok()
    });
    assert!((1..runs as usize).contains(&accepted.count()), "the mutations should be neither all read nor all refused");
}

fn arrays() -> Vec<Vec<u8>> {
    vec![
        npy("<f4", false, "(2, 3)", &floats(&[1.0; 6])),
        npy(">c8", true, "(1, 3, 2)", &[7; 48]),
        npy("<V1", true, "(0, 2)", &[]),
    ]
}

#[test]
fn npy_files() {
    fuzz("a.npy", &arrays(), |bytes| bytes);
    let header = |file: &Vec<u8>| file[10..10 + usize::from(file[8])].to_vec();
    let headers: Vec<Vec<u8>> = arrays().iter().map(header).collect();
    fuzz("a.npy", &headers, |header| {
        [b"\x93NUMPY\x03\x00", &(header.len() as u32).to_le_bytes()[..], &header, &[0; 24]].concat()
    });
}

#[test]
fn npz_files() {
    let members: Vec<(&str, Vec<u8>)> = ["a.npy", "b.npy"].into_iter().zip(arrays()).collect();
    fuzz("a.npz", &[zipped(&members, Stored), zipped(&members, Deflated)], |bytes| bytes);
}

#[test]
fn safetensors_files() {
    let header = r#"{"a":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]},"b":{"dtype":"I8","shape":[0],"data_offsets":[24,24]}}"#;
    fuzz("a.safetensors", &[safetensors(header, &[0; 24])], |bytes| bytes);
    fuzz("a.safetensors", &[header.into()], |header| safetensors(&String::from_utf8_lossy(&header), &[0; 24]));
}

#[test]
fn text_files() {
    fuzz("a.txt", &TABLES.iter().map(|&text| text.into()).collect::<Vec<_>>(), |bytes| bytes);
}
