//! Revealing OpenBLAS's `sgemm` at 1024x1024x1024 on one thread, with every output verified and a rule found for any K.

use std::process::Command;

fn children_cpu_seconds() -> f64 {
    // SAFETY: it writes to a local, for which zeros are valid.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6).sum()
}

fn main() {
    // With no name, OpenBLAS chooses for this CPU. Its Haswell kernel has several classes of outputs.
    for core in [None, Some("Haswell").filter(|_| cfg!(target_arch = "x86_64"))] {
        let (mut command, start) = (Command::new(env!("CARGO_BIN_EXE_lastbit")), children_cpu_seconds());
        command
            .args(["reveal", "libopenblas.so.0:cblas_sgemm", "--shape", "1024x1024x1024"])
            .env("OPENBLAS_NUM_THREADS", "1");
        let output = command.envs(core.map(|core| ("OPENBLAS_CORETYPE", core))).output().unwrap();
        assert!(
            output.status.success(),
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        println!("{}: {:.2} CPU seconds", core.unwrap_or("this CPU's kernel"), children_cpu_seconds() - start);
    }
}
