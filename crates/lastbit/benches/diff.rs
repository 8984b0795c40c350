//! `lastbit diff` on two .npy files that differ in their last bits, beside `cmp` on two equal ones.
//!
//! `cargo bench --bench diff -- [MIB...]`. The runs are interleaved, and the files are in the page cache.

use lastbit_float::Random;
use std::io::{BufWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

const PAIRS: usize = 7;
/// The command runs with its heap limited to this, so that finishing shows that it needs no more.
const HEAP_LIMIT: libc::rlim_t = 16 << 20;

fn write(path: &Path, mebibytes: usize, noisy: bool) {
    let (count, mut values, mut noise) = (mebibytes << 18, Random::new(1, 0), Random::new(2, 0));
    let header = format!(
        "{:<117}\n",
        format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, 1024), }}", count / 1024)
    );
    let mut file = BufWriter::new(std::fs::File::create(path).unwrap());
    file.write_all(&[b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes()].concat()).unwrap();
    for _ in 0..count {
        let bits = ((values.unit() * 4.0 - 2.0) as f32).to_bits() ^ if noisy { noise.below(4) as u32 } else { 0 };
        file.write_all(&bits.to_le_bytes()).unwrap();
    }
    file.into_inner().unwrap().sync_all().unwrap();
}

/// The CPU seconds, and the peak resident megabytes, mapped files included.
fn measure(command: &mut Command) -> (f64, f64) {
    let limit = libc::rlimit { rlim_cur: HEAP_LIMIT, rlim_max: HEAP_LIMIT };
    // SAFETY: `setrlimit` is safe to call after a fork, and `wait4` fills locals for which zeros are valid.
    let (status, usage) = unsafe {
        command.stdout(Stdio::null()).pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_DATA, &limit);
            Ok(())
        });
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(command.spawn().map(|child| child.id()).unwrap() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "{command:?}");
    let seconds = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6);
    (seconds[0] + seconds[1], usage.ru_maxrss as f64 / if cfg!(target_os = "macos") { 1e6 } else { 1e3 })
}

fn main() {
    let sizes: Vec<usize> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    println!("{:>6}{:>10}{:>10}{:>8}{:>14}", "MiB", "diff, s", "cmp, s", "ratio", "resident, MB");
    for mebibytes in if sizes.is_empty() { vec![256, 2560] } else { sizes } {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let [actual, expected, copy] = ["actual.npy", "expected.npy", "copy.npy"].map(|name| folder.path().join(name));
        [(&actual, true), (&expected, false), (&copy, false)]
            .into_iter()
            .for_each(|(path, noisy)| write(path, mebibytes, noisy));
        let pair = |_| {
            let diff = measure(Command::new(env!("CARGO_BIN_EXE_lastbit")).arg("diff").args([&actual, &expected]));
            (diff, measure(Command::new("cmp").args([&copy, &expected])).0)
        };
        let mut pairs: Vec<((f64, f64), f64)> = (0..PAIRS).map(pair).collect();
        pairs.sort_by(|a, b| (a.0.0 / a.1).total_cmp(&(b.0.0 / b.1)));
        let ((diff, resident), cmp) = pairs[PAIRS / 2];
        println!("{mebibytes:>6}{diff:>10.3}{cmp:>10.3}{:>8.2}{resident:>14.0}", diff / cmp);
    }
    println!("Each run had its heap limited to {} MiB.", HEAP_LIMIT >> 20);
}
