//! `sweep opencl:exp --spec opencl` on every input, beside the same kernel run alone on the same blocks.

mod common;

use lastbit_float::{Format, Type};
use lastbit_targets::{Column, Consecutive, TargetOptions, open};
use std::process::Command;

fn main() {
    let subject = open("opencl:exp", &TargetOptions::default()).unwrap().remove(0);
    let block = subject.target.needs().block;
    let mut instance = subject.target.instance().unwrap();
    let mut results = Column::new(Type::Float(Format::F32), block);
    // Half of the blocks are timed before the sweep and half after, so that a drift in speed cancels.
    let mut time_alone = |half: usize| {
        let start = common::cpu_seconds(libc::RUSAGE_SELF);
        for first in (0..1 << 32).step_by(block).skip(half).step_by(2) {
            let range = Consecutive { arguments: 1, axis: 0, first: [first, 0, 0], slots: 0..block };
            instance.call_range(&range, &mut results, block).unwrap().unwrap();
        }
        common::cpu_seconds(libc::RUSAGE_SELF) - start
    };
    let before = time_alone(0);
    let start = common::cpu_seconds(libc::RUSAGE_CHILDREN);
    let output =
        Command::new(env!("CARGO_BIN_EXE_lastbit")).args(["sweep", "opencl:exp", "--spec", "opencl"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("PASS: every result"));
    let nanoseconds_each = |seconds: f64| seconds * 1e9 / 2f64.powi(32);
    let sweep = nanoseconds_each(common::cpu_seconds(libc::RUSAGE_CHILDREN) - start);
    let alone = nanoseconds_each(before + time_alone(1));
    println!("CPU ns for each input: the kernel alone {alone:.2}, the sweep {sweep:.2}, added {:.2}", sweep - alone);
}
