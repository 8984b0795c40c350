//! `--resume` and `merge`, when code changes in a way that no sample of its results shows.

use crate::{Project, lacks};
use std::process::Command;

const GOOD: &str = "float core(float x) { return sqrt(x); }\n";
const BAD: &str = "float core(float x) { return x == 1.2345678f ? 0 : sqrt(x); }\n";
const OPTIONS: &str = "--fn sqrt --range 1..1.3 --limit 4";

fn shell(project: &Project, script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).current_dir(project.0.path()).status().unwrap().success());
}

/// `core.h` holds the code that changes, and `build` makes the target of it.
#[track_caller]
fn notices_a_change(project: Project, build: &str, target: &str, keeps_progress: bool) {
    let (project, line) = (project.file("core.h", GOOD), format!("sweep {target} {OPTIONS}"));
    shell(&project, build);
    let shard = |project: Project, shard: usize, name: &str| {
        let text = project.run(&format!("{line} --shard {shard}/2 --json")).stdout;
        project.file(name, text)
    };
    let project = shard(shard(project, 1, "1.json"), 2, "2.json");
    project.result("merge 1.json 2.json", 0);
    // A second target that cannot be loaded keeps the file, with all of the first one's progress.
    let unfinished = format!("{line} nowhere.so:f --resume state.json");
    project.results(&unfinished, 2);
    assert_eq!(project.run(&unfinished).stderr.contains("going on after"), keeps_progress, "{target}");

    let project = project.file("core.h", BAD);
    shell(&project, build);
    assert_eq!(project.result(&format!("{line} --resume state.json"), 1)["over_limit"], 1, "{target}");
    shard(project, 2, "2.json").refuses("merge 1.json 2.json", &["not shards of one run", "they differ in the"]);
}

const LIBRARY: &str = "cc -O2 -shared -fPIC -include math.h -x c core.h -o libcore.so -lm";

#[test]
#[ignore = "full tier: slow"]
fn a_change_to_what_native_code_calls_is_noticed() {
    if lacks(cfg!(target_os = "linux"), "/proc") {
        return;
    }
    let caller = || Project::with_c("float core(float); float f(float x) { return core(x); }");
    let linked = format!("{LIBRARY}; [ -e libt.so ] || cc -shared -fPIC t.c -o libt.so ./libcore.so");
    notices_a_change(caller(), &linked, "libt.so:f", true);
    notices_a_change(caller(), LIBRARY, "t.c:f --cflags ./libcore.so", true);
    notices_a_change(Project::with_c("#include \"core.h\"\n"), "", "t.c:core", true);
    let opener = Project::with_c(
        "#include <dlfcn.h>
         float f(float x) {
             static _Thread_local float (*core)(float);
             if (!core) core = dlsym(dlopen(\"./libcore.so\", RTLD_NOW), \"core\");
             return core(x);
         }",
    );
    notices_a_change(opener, LIBRARY, "t.c:f", true);
}

#[test]
fn a_library_that_is_opened_for_one_rare_input_is_noticed() {
    let project = Project::with_c(
        "#include <dlfcn.h>
         float f(float x) {
             return x == 1.2345678f ? ((float (*)(float))dlsym(dlopen(\"./libcore.so\", RTLD_NOW), \"core\"))(x) : sqrtf(x);
         }",
    )
    .file("core.h", GOOD);
    shell(&project, LIBRARY);
    project.results(&format!("sweep t.c:f nowhere.so:f {OPTIONS} --resume state.json"), 2);
    let project = project.file("core.h", BAD);
    shell(&project, LIBRARY);
    project.result(&format!("sweep t.c:f {OPTIONS} --resume state.json"), 1);
}

#[test]
#[ignore = "full tier: it needs OpenCL"]
fn a_change_to_a_device_s_header_is_noticed() {
    if lacks(Project::new().run("sweep opencl:sqrt --range 1..1").status == 0, "an OpenCL device") {
        return;
    }
    let project =
        Project::new().file("k.cl", "#include \"inner/outer.h\"\n").file("inner/outer.h", "#include \"../core.h\"\n");
    notices_a_change(project, "", "k.cl:core", true);
    notices_a_change(Project::new().file("k.cl", "#define CORE \"core.h\"\n#include CORE\n"), "", "k.cl:core", false);
}

#[test]
fn a_runner_s_work_is_done_again_and_its_files_are_compared() {
    if lacks(cfg!(target_os = "linux"), "/proc") {
        return;
    }
    let runner = || {
        Project::with_c(
            "float core(float);
             int main(void) {
                 static float x[65536];
                 for (uint32_t head[10]; fread(head, 4, 10, stdin) == 10; fflush(stdout)) {
                     uint32_t count = head[1];
                     if (head[3] == 3 && fread(x, 4, count, stdin) != count) return 1;
                     for (uint32_t i = 0, u = head[4]; i < count; i++, u++) {
                         if (head[3] != 3) memcpy(x + i, &u, 4);
                         x[i] = core(x[i]);
                     }
                     fputs(\"LBA1\", stdout), fwrite(&count, 4, 1, stdout), fwrite(x, 4, count, stdout);
                 }
             }",
        )
    };
    let linked = format!("{LIBRARY}; [ -e runner ] || cc -O2 t.c -o runner ./libcore.so");
    notices_a_change(runner(), &linked, "exec:./runner", false);
    let whole = "cc -O2 -include math.h t.c -x c core.h -o runner -lm";
    notices_a_change(runner().file("start.sh", "./runner\n"), whole, "'exec:sh start.sh'", false);
}

#[test]
fn a_change_to_a_table_that_is_read_from_a_file_is_noticed() {
    if lacks(cfg!(target_os = "linux"), "/proc") {
        return;
    }
    let source = "#include <stdio.h>
        static float error;
        __attribute__((constructor)) static void load(void) { fscanf(fopen(\"table\", \"r\"), \"%f\", &error); }
        float f(float x) { return sqrtf(x) + (x == 1.2345678f ? error : 0); }";
    for target in ["t.c:f", "libt.so:f"] {
        let project = Project::with_c(source).built("-w").file("table", "0");
        let unfinished = format!("sweep {target} nowhere.so:f {OPTIONS} --resume state.json");
        project.results(&unfinished, 2);
        assert!(project.run(&unfinished).stderr.contains("going on after"));
        project.file("table", "1").result(&format!("sweep {target} {OPTIONS} --resume state.json"), 1);
    }
}
