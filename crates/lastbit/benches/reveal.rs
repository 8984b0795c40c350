//! Revealing OpenBLAS's `sgemm` at 1024x1024x1024 on one thread, with every output verified and a rule found for any K.

mod common;

use std::process::Command;

fn main() {
    // With no name, OpenBLAS chooses for this CPU. Its Haswell kernel has several classes of outputs.
    for core in [None, Some("Haswell").filter(|_| cfg!(target_arch = "x86_64"))] {
        let (mut command, start) =
            (Command::new(env!("CARGO_BIN_EXE_lastbit")), common::cpu_seconds(libc::RUSAGE_CHILDREN));
        command
            .args(["reveal", "libopenblas.so.0:cblas_sgemm", "--shape", "1024x1024x1024"])
            .env("OPENBLAS_NUM_THREADS", "1");
        let output = command
            .env_remove("OPENBLAS_CORETYPE")
            .envs(core.map(|core| ("OPENBLAS_CORETYPE", core)))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        println!(
            "{}: {:.2} CPU seconds",
            core.unwrap_or("this CPU's kernel"),
            common::cpu_seconds(libc::RUSAGE_CHILDREN) - start
        );
    }
}
