//! An entry with a `spec` promises that specification: no more, and no less.

use crate::Project;

const OWN: &str = "version = 1\nextends = 'vulkan'\n";

/// Version 0.1.0 wrote this lock, and each of its rules has been corrected since.
fn released() -> Project {
    Project::new()
        .file("own.toml", OWN)
        .file("lastbit.toml", include_str!("specs.toml"))
        .file("lastbit.lock", include_str!("specs.lock"))
}

#[test]
fn a_corrected_rule_is_no_raise() {
    let project = released().committed();
    project.results("check --base HEAD", 0);
    project.results("lock", 0);
    assert!(project.read("lastbit.lock").contains("exactly roundeven(x)"));
    project.results("check --base HEAD", 0);
}

#[test]
fn any_other_change_to_that_rule_is_one() {
    let is_raised = |project: Project, name: &str| project.statuses(&format!("check {name}"), 1)[0] == "raised";
    assert!(is_raised(released().file("own.toml", format!("{OWN}[[rule]]\nlimit = '8192'\n")), "own"));
    assert!(is_raised(
        released().file("own.toml", format!("{OWN}[[rule]]\nfunctions = 'atan2'\nlimit = '8192'\n")),
        "own"
    ));
    assert!(is_raised(released().edit("lastbit.toml", "'opencl'", "'opencl'\nmath = 'unsafe'"), "erfc"));
    assert!(is_raised(released().edit("lastbit.toml", "'opencl'", "'opencl'\nallow = 'non-finite'"), "erfc"));
}

#[test]
fn every_excuse_of_a_specification_is_part_of_the_promise() {
    let spec = "version = 1\n[[rule]]\nlimit = '2'\n";
    let project = Project::new()
        .file("own.toml", spec)
        .file("lastbit.toml", "[[function]]\nname = 'f'\ntarget = 'expf'\nrange = '0..1e-44'\nspec = 'own.toml'");
    project.results("lock", 0);
    let excuses = ["inexact-specials", "inexact-at-zero", "zero-argument-sign", "early-overflow"];
    let project = excuses.into_iter().fold(project, |project, excuse| {
        let project = project.file("own.toml", format!("{spec}[[excuse]]\nallow = '{excuse}'\n"));
        assert_eq!(project.statuses("check", 1)[0], "raised", "{excuse}");
        project
    });
    // A plain limit would let exp(0) be inexact.
    assert_eq!(project.edit("lastbit.toml", "spec = 'own.toml'", "limit = 2").statuses("check", 1)[0], "raised");
}
