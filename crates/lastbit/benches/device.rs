//! `sweep opencl:exp --spec opencl` on every input, beside the same kernel run alone on the same blocks.

mod common;

use lastbit_float::{Format, Type};
use lastbit_targets::{Column, Consecutive, TargetOptions, open};
use std::process::Command;

fn main() {
    let subject = open("opencl:exp", &TargetOptions::default()).unwrap().remove(0);
    let (block, mut instance) = (subject.target.needs().block, subject.target.instance().unwrap());
    let mut results = Column::new(Type::Float(Format::F32), block);
    let mut bare = |half: usize| {
        let start = common::cpu_seconds(libc::RUSAGE_SELF);
        for first in (0..1 << 32).step_by(block).skip(half).step_by(2) {
            let range = Consecutive { arguments: 1, axis: 0, first: [first, 0, 0], slots: 0..block };
            instance.call_range(&range, &mut results, block).unwrap().unwrap();
        }
        common::cpu_seconds(libc::RUSAGE_SELF) - start
    };
    let (before, start) = (bare(0), common::cpu_seconds(libc::RUSAGE_CHILDREN));
    let output =
        Command::new(env!("CARGO_BIN_EXE_lastbit")).args(["sweep", "opencl:exp", "--spec", "opencl"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("PASS: every result"));
    let [sweep, alone] =
        [common::cpu_seconds(libc::RUSAGE_CHILDREN) - start, before + bare(1)].map(|seconds| seconds / 4.294967296);
    println!("CPU ns for each input: the kernel alone {alone:.2}, the sweep {sweep:.2}, added {:.2}", sweep - alone);
}
