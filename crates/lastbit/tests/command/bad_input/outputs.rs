//! No output destroys an input or another output, and streams are written through.

use crate::Project;
use lastbit_float::Format;
use std::collections::BTreeMap;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::PathBuf;
use std::process::Command;

const DOT: &str = "#include \"terms.h\"
float dot(const float *x, const float *y, long n) { float s = 0; for (long i = 0; i < n; i++) s += TERM; return s; }
float f(float x) { return sqrtf(x); }";
const SUITE: &str = "table = 'README.md'
[[function]]\nname = 'f'\ntarget = 't.c:f'\nfn = 'sqrt'\nrange = '1..1.001'\nspec = 'own.toml'
[[kernel]]\nname = 'dot'\ntarget = 't.c:dot'\nabi = 'dot'\nrecipe = 'r.toml'\nshape = '20'";
const REVEAL: &str = "reveal t.c:dot --abi dot --shape 20 --one-shape";

fn with_recipe() -> Project {
    let tensor = lastbit_tensor::npy_bytes(&lastbit_array::Array::from_values(Format::F32, &[20], &[1.0; 20]).unwrap());
    let project =
        Project::with_c(DOT).file("terms.h", "#define TERM x[i] * y[i]\n").file("a.npy", &tensor).file("b.npy", tensor);
    project.results(&format!("{REVEAL} -o r.toml"), 0);
    project
}

fn contents(project: &Project) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = project.0.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
}

#[test]
fn no_output_replaces_an_input() {
    let project = with_recipe()
        .built("")
        .file("lastbit.toml", SUITE)
        .file("README.md", "<!-- lastbit:begin -->\n<!-- lastbit:end -->\n")
        .file("own.toml", "version = 1\nextends = 'base.toml'\n")
        .file("base.toml", "version = 1\nextends = 'ieee'\n")
        .file("extra.c", "")
        .file("run.sh", "")
        .file("m.py", "")
        .file("folder/table.html", "1 2");
    project.results("lock", 0);
    let shard = project.run("check --shard 1/1 --json").stdout;
    let (project, path) = (project.file("1.json", shard), |project: &Project, name: &str| project.0.path().join(name));
    for (link, file) in
        [("c.html", "t.c"), ("json.html", "1.json"), ("npy.html", "a.npy"), ("sh.html", "run.sh"), ("here", ".")]
    {
        symlink(file, path(&project, link)).unwrap();
    }
    std::fs::hard_link(path(&project, "t.c"), path(&project, "hard.toml")).unwrap();
    let before = contents(&project);

    let outputs = ["t.c", "./here/t.c", "c.html", "hard.toml", "terms.h", "extra.c --cflags extra.c", "libt.so"];
    let of_suite = "lastbit.lock lastbit.toml README.md t.c terms.h r.toml own.toml base.toml".split(' ');
    let others = [
        "reveal libt.so:dot --abi dot --shape 20 -o libt.so",
        "reveal py:m.f --shape 20 -o m.py",
        "replay r.toml a.npy b.npy -o a.npy",
        "replay r.toml a.npy b.npy -o r.toml",
        "replay r.toml --against t.c:dot --abi dot --html c.html",
        "compile r.toml -o r.toml",
        "tradeoff t.c:dot --abi dot --shape 20 --save stock=t.c",
        "tradeoff t.c:dot --abi dot --tensors a.npy b.npy --save stock=b.npy",
        "tradeoff t.c:dot --abi dot --shape 20 --candidate r.toml --save stock=r.toml",
        "audit t.c:dot --abi dot --shape 20 --html c.html",
        "bench 'sh run.sh' true --html sh.html",
        "diff a.npy b.npy --html npy.html",
        "diff folder folder --html folder/table.html",
        "sweep t.c:f --fn sqrt --resume t.c",
        "sweep sqrtf --spec own.toml --resume base.toml",
        "sweep sqrtf --against t.c:f --html c.html",
        "merge 1.json --junit 1.json",
        "report 1.json -o json.html",
        "lock --html c.html",
    ];
    let lines = outputs.iter().map(|output| format!("{REVEAL} -o {output}"));
    let lines = lines.chain(of_suite.map(|file| format!("check --junit {file}"))).chain(others.map(String::from));
    lines.for_each(|line| project.refuses(&line, &["would overwrite"]));

    for (line, phrase) in [
        ("check --junit new.html --html here/new.html", "same file"),
        ("check --junit new --resume new", "same file"),
        ("lock --resume lastbit.lock", "same file"),
        ("lock --resume README.md", "same file"),
        ("tradeoff t.c:dot --abi dot --shape 20 --save stock=x --save split-k-2=x", "same file"),
        ("check --junit - --json", "standard output"),
        ("check --junit - --html /dev/stdout", "standard output"),
        ("check dot --resume 1.json", "one that it wrote"),
        ("check --resume /dev/null", "regular file"),
        ("check --junit folder", "a folder"),
    ] {
        project.refuses(line, &[phrase]);
    }
    let redirected = project
        .command("merge - --junit 1.json")
        .stdin(std::fs::File::open(path(&project, "1.json")).unwrap())
        .output();
    assert_eq!(redirected.unwrap().status.code(), Some(2));
    assert!(contents(&project) == before);

    // An earlier output is no input.
    (0..2).for_each(|_| drop(project.results("check --junit out.xml --html out.html", 0)));
    project.file("lastbit.toml", SUITE.replace("README.md", "t.c")).refuses("lock", &["would overwrite"]);
}

#[test]
fn streams_are_written_through() {
    let project = with_recipe();
    let (recipe, path) = (project.read("r.toml"), |name: &str| project.0.path().join(name));
    for output in ["-", "/dev/stdout"] {
        let ran = project.run(&format!("{REVEAL} -o {output}"));
        assert!(ran.status == 0 && ran.stdout == recipe && ran.stderr.contains("t.c:dot"), "{}", ran.stdout);
    }
    project.results("replay r.toml a.npy b.npy -o c.npy", 0);
    assert_eq!(
        project.command("replay r.toml a.npy b.npy -o -").output().unwrap().stdout,
        std::fs::read(path("c.npy")).unwrap()
    );
    assert_eq!(project.run("compile r.toml -o -").stdout, project.run("compile r.toml").stdout);
    assert_eq!(project.run("report r.toml -o -").stdout, project.run("report r.toml").stdout);
    assert!(project.run("diff a.npy b.npy --html -").stdout.to_lowercase().starts_with("<!doctype"));
    assert!(!path("-").exists());

    assert!(Command::new("mkfifo").arg(path("pipe")).status().unwrap().success());
    let pipe = path("pipe");
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    project.results(&format!("{REVEAL} -o pipe"), 0);
    assert!(path("pipe").metadata().unwrap().file_type().is_fifo());
    assert_eq!(reader.join().unwrap(), recipe);

    // A link stays a link, even to a file that is not there yet.
    symlink("later.toml", path("link.toml")).unwrap();
    project.results(&format!("{REVEAL} -o link.toml"), 0);
    assert!(path("link.toml").is_symlink() && project.read("later.toml") == recipe);
}

#[test]
fn merge_replaces_no_file_of_the_suite() {
    let project = Project::with_c("float f(float x) { return x; }")
        .file("lastbit.toml", "[[function]]\nname = 'f'\ntarget = 't.c:f'\nfn = 'x'\nrange = '1..1.001'");
    project.results("lock", 0);
    let [check, sweep] =
        ["check", "sweep sqrtf --range 1..1"].map(|line| project.run(&format!("{line} --json")).stdout);
    let project = project.file("check.json", check).file("sweep.json", sweep);
    let before = contents(&project);
    for file in ["lastbit.lock", "lastbit.toml", "t.c"] {
        project.refuses(&format!("merge check.json --junit {file}"), &["would overwrite"]);
    }
    assert!(contents(&project) == before);
    for _ in 0..2 {
        project.results("merge check.json --junit out.xml", 0);
    }
    assert_eq!(project.run("merge sweep.json --junit out.xml").status, 2);
    assert!(project.read("out.xml").contains("errors=\"1\""));
}
