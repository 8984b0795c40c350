//! Reading files, by the calls that the command makes.

mod binary;
mod fuzz;
mod text;
mod uncompared;

use lastbit_array::Array;
use lastbit_error::{Error, Result};
use lastbit_tensor::{Input, Options, Paired, Pairing};
use std::io::{Cursor, Write};

/// A tensor's type, shape and values.
type Contents = (String, Vec<usize>, Vec<String>);

fn contents(tensor: &Array) -> Contents {
    let values = (0..tensor.shape().iter().product()).map(|flat| tensor.element().decimal(tensor.bits(flat)));
    (tensor.element().name(), tensor.shape().to_vec(), values.collect())
}

/// Reads `bytes` as the actual side, beside `other` or a copy of itself.
fn read(name: &str, bytes: impl AsRef<[u8]>, other: Option<Vec<u8>>, options: &Options) -> Result<Vec<Contents>> {
    let folder = tempfile::tempdir().unwrap();
    let (path, other_path) = (folder.path().join(name), folder.path().join("other"));
    std::fs::write(&path, bytes).unwrap();
    let expected = other.map_or(&path, |other| {
        std::fs::write(&other_path, other).unwrap();
        &other_path
    });
    let files = Pairing::open(Input::Path(&path), Input::Path(expected), None, options)?;
    let actual = |name: &String| match files.read(name)? {
        Paired::Both { actual, .. } => Ok(contents(&actual.array)),
        Paired::Missing(_) => Err(Error::input("missing")),
    };
    files.names.iter().map(actual).collect()
}

fn of(element: &str, shape: &[usize], values: &str) -> Result<Vec<Contents>> {
    Ok(vec![(element.into(), shape.to_vec(), values.split_whitespace().map(String::from).collect())])
}

fn in_format(format: &str) -> Options {
    Options { format: Some(format.parse().unwrap()), ..Options::default() }
}

fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!(
        "{{'descr': '{descr}', 'fortran_order': {}, 'shape': {shape}, }}\n",
        if fortran { "True" } else { "False" }
    );
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn zipped(members: &[(&str, Vec<u8>)], method: zip::CompressionMethod) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
