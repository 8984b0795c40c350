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
    let count = mebibytes << 18;
    let mut values = Random::new(1, 0);
    let mut noise = Random::new(2, 0);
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

struct Usage {
    cpu_seconds: f64,
    /// The peak, with mapped files included.
    resident_megabytes: f64,
}

fn measure(command: &mut Command) -> Usage {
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
    let resident_megabytes = usage.ru_maxrss as f64 / if cfg!(target_os = "macos") { 1e6 } else { 1e3 };
    Usage { cpu_seconds: seconds.iter().sum(), resident_megabytes }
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
            (diff, measure(Command::new("cmp").args([&copy, &expected])))
        };
        let ratio = |(diff, cmp): &(Usage, Usage)| diff.cpu_seconds / cmp.cpu_seconds;
        let mut pairs: Vec<(Usage, Usage)> = (0..PAIRS).map(pair).collect();
        pairs.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let median @ (diff, cmp) = &pairs[PAIRS / 2];
        println!(
            "{mebibytes:>6}{:>10.3}{:>10.3}{:>8.2}{:>14.0}",
            diff.cpu_seconds,
            cmp.cpu_seconds,
            ratio(median),
            diff.resident_megabytes
        );
    }
    println!("Each run had its heap limited to {} MiB.", HEAP_LIMIT >> 20);
}
