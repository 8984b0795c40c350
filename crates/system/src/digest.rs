//! A short fingerprint of some bytes.

/// Sixteen hexadecimal digits that detect accidental changes; it is not a cryptographic hash. Lock files store it, so
/// it must be the same in every release.
pub fn digest(bytes: &[u8]) -> String {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    format!(
        "{:016x}",
        bytes
            .chunks(8)
            .fold(bytes.len() as u64, |digest, chunk| lastbit_float::Random::new(digest, word(chunk)).bits())
    )
}
