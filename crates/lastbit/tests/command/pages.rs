//! `report` and `--html`, with each kind of page shown in a real browser.

use crate::browser::Browser;
use crate::{Project, lacks};
use lastbit::{Document, Page};
use lastbit_float::Random;
use serde_json::Value;

const SOURCE: &str = "
#ifndef BUMP
#define BUMP 1.000001f
#endif
float bumpy(float x) { return x >= 1.25f && x < 1.26f ? expf(x) * BUMP : expf(x); }
float nans(float x) { return NAN; }
double huge(double x) { return 1e300; }
float quotient(float x, float y) { return x >= 1.5f && y < 1.0002f ? x / y * 1.000001f : x / y; }
float lanes(const float *x, long n) { float s[4] = {0}; for (long i = 0; i < n; i++) s[i % 4] += x[i]; return (s[0] + s[1]) + (s[2] + s[3]); }
float lossy(const float *x, long n) { return lanes(x, n - 1); }";
const HOSTILE: &str = "<img src=x onerror=a()>&amp;]]>\"'`|*[a](b)```";

/// Each page's name, its command, and some of what it must show. One `.limit` line is always in the legend.
const PAGES: [(&str, &str, &str); 21] = [
    ("sweep", "sweep t.c:bumpy --fn exp --range 1..2 --limit 1", "svg .over, svg .limit ~ .limit, svg circle"),
    ("better", "sweep t.c:bumpy --fn exp --range 1..2 --cflags=-DBUMP=1", "svg .mark"),
    ("whole", "sweep sqrtf --quick --spec ieee", "svg .limit ~ .limit, table"),
    ("double", "sweep exp log pow --quick", "table, svg .cells"),
    (
        "two",
        "sweep t.c:quotient --fn div --range x=1..2 --range y=1..1.001 --limit 1 --quick",
        "svg .over.cells, svg .exact.cells",
    ),
    ("integer", "sweep ldexpf --range x=1..2 --quick", "svg .cells"),
    ("nans", "sweep t.c:nans --fn exp --range 1..1.001 --limit 1", "svg .special, svg .limit ~ .limit"),
    ("infinite", "sweep t.c:huge --fn exp --format f64 --quick --limit 1", "svg .over"),
    ("one", "sweep expf --range 0..0", "svg circle"),
    ("idle", "sweep expf --range 1..1 --shard 2/2", "p"),
    ("empty", "sweep expf --range 2..1", "p.bad"),
    ("against", "sweep t.c:bumpy --against expf --range 1..1.3", "pre"),
    ("explain", "explain --fn log 2 --got 0.7", "pre"),
    ("diff", "diff a.txt b.txt --shape 100x300", "svg .over.cells, svg .exact.cells"),
    ("tensors", "diff first second", "table, svg .special.cells"),
    ("recipe", "reveal t.c:lanes --abi sum --shape 103 --one-shape -o r.toml", "svg circle"),
    ("compile", "compile r.toml -o r.c", "pre"),
    ("audit", "audit t.c:lossy --abi sum --shape 100", "pre"),
    ("bench", "bench true true --runs 6", "pre"),
    (
        "tradeoff",
        "tradeoff t.c:lanes --abi sum --shape 600,700,800 --budget 1ms --candidate t.c:lossy",
        "svg .won, td.bad",
    ),
    ("check", "lock", "table, svg circle"),
];

/// A project that holds the JSON and the HTML of each page.
fn every_kind() -> Project {
    let numbers = |bump: fn(u32) -> u32| (0..30_000).map(|n| format!("{}\n", n + bump(n))).collect::<String>();
    let mut project = Project::with_c(SOURCE)
        .file("a.txt", numbers(|_| 0))
        .file("b.txt", numbers(|n| u32::from(n / 300 >= 50 && n % 300 < 30)))
        .file(&format!("first/{HOSTILE}.txt"), "1\n2\n")
        .file(&format!("second/{HOSTILE}.txt"), "1\nnan\n")
        .file("first/alone.txt", "1\n")
        .file("lastbit.toml", format!("[[function]]\nname = '''{HOSTILE}.'''\ntarget = 'expf'\nrange = ['1..1.01']"));
    for (name, line, _) in PAGES {
        let printed = project.run(&format!("{line} --json --html {name}.html")).stdout;
        project = project.file(&format!("{name}.json"), printed);
    }
    project
}

const INSPECTION: &str = "({
    foreign: document.querySelectorAll('script, img, a, iframe').length,
    nonsense: [...document.querySelectorAll('svg *')].some(shape => [...shape.attributes].some(({value}) => /NaN|inf/.test(value))),
    clipped: [...document.querySelectorAll('svg text')].filter(text => {
        const [box, whole] = [text, text.ownerSVGElement].map(element => element.getBoundingClientRect());
        return box.left < whole.left - 2 || box.right > whole.right + 2 || box.top < whole.top - 2 || box.bottom > whole.bottom + 2;
    }).map(text => text.textContent),
    sideways: document.documentElement.scrollWidth > innerWidth,
})";

#[test]
#[ignore = "full tier: it needs Chromium"]
fn every_page_draws_alone_and_without_error() {
    let mut browser = Browser::start();
    let Some(browser) = (!lacks(browser.is_some(), "chromium")).then(|| browser.as_mut().unwrap()) else { return };
    let project = every_kind()
        .built("")
        .file("planted.html", "<img src=missing.png><svg><rect x=NaN /></svg><script>oops()</script>");
    let path = |name: &str| project.0.path().join(name);
    let faults = browser.open(&path("planted.html"), "light").concat();
    assert!(["requestWillBeSent", "NaN", "oops"].iter().all(|fault| faults.contains(fault)), "{faults}");

    let hostile = shlex::try_quote(&format!("./{HOSTILE}.so")).unwrap().into_owned();
    std::fs::copy(path("libt.so"), path(&format!("./{HOSTILE}.so"))).unwrap();
    project.run(&format!("sweep {hostile}:bumpy {hostile}:nans expf --fn exp --range 1..1.001 --html hostile.html"));
    let joined = [
        ("change", "sweep.json better.json", "svg .before"),
        ("unit", "r.toml", "svg circle"),
        ("hostile", "", "table"),
    ];
    joined[..2].iter().for_each(|(name, files, _)| _ = project.result(&format!("report {files} -o {name}.html"), 0));
    for (name, _, selectors) in PAGES.into_iter().chain(joined) {
        let mut looks = Vec::new();
        for scheme in ["light", "dark"] {
            assert_eq!(browser.open(&path(&format!("{name}.html")), scheme), [""; 0], "{name}");
            looks.push(browser.evaluate("getComputedStyle(document.body).backgroundColor"));
        }
        assert_ne!(looks[0], looks[1]);
        let clean = serde_json::json!({"foreign": 0, "nonsense": false, "clipped": [], "sideways": false});
        assert_eq!(browser.evaluate(INSPECTION), clean, "{name}");
        for selector in selectors.split(", ") {
            assert_eq!(
                browser.evaluate(&format!("document.querySelector('{selector}') != null")),
                true,
                "{name}: {selector}"
            );
        }
        let text = browser.evaluate("document.body.textContent");
        let text = text.as_str().unwrap();
        assert!(text.contains("commandlastbit "), "{name}");
        assert_eq!(text.contains(HOSTILE), ["hostile", "tensors", "check"].contains(&name), "{name}");
        assert!(project.read(&format!("{name}.html")).len() < 1 << 20);
    }
    project.result("report sweep.json -o sweep.svg", 0);
    assert_eq!(browser.open(&path("sweep.svg"), "dark"), [""; 0]);
    assert_eq!(
        browser.evaluate("document.querySelector('parsererror') == null && document.querySelector('.over') != null"),
        true
    );
}

#[test]
fn regions_and_maps_show_where_a_planted_error_is() {
    let project = Project::with_c(SOURCE);
    let regions = project.result(PAGES[0].1, 1)["regions"].clone();
    let over = regions.as_array().unwrap().iter().filter(|region| region["over_limit"] != 0);
    assert_eq!(over.map(|region| region["first"].as_str().unwrap()).collect::<Vec<_>>(), ["0x3fa00000", "0x3fa10000"]);
    assert_eq!(regions[0]["limit_ulp"], 1.0);

    let map = project.result(&format!("{} --html map.html", PAGES[4].1), 1)["map"].clone();
    assert!(project.read("map.html").contains(">1.0002</text>"), "narrow bands need more than three digits");
    let lowest = |side: &str, at: usize| {
        map[side]["bands"][at].as_str().unwrap().split("..").next().unwrap().parse::<f32>().unwrap()
    };
    let mut capitals = 0;
    for (row, cells) in map["cells"].as_array().unwrap().iter().enumerate() {
        for (column, symbol) in cells.as_str().unwrap().chars().enumerate().filter(|(_, symbol)| *symbol != '.') {
            assert_eq!(symbol != '0', lowest("across", column) >= 1.5 && lowest("down", row) < 1.0002, "{map}");
            capitals += usize::from(symbol.is_uppercase());
        }
    }
    assert!(capitals > 20, "{map}");
}

#[test]
fn markdown_compares_runs_and_libraries() {
    let mut project = Project::with_c(SOURCE);
    let runs = [
        ("old", "t.c:bumpy --cflags=-DBUMP=1"),
        ("new", "t.c:bumpy"),
        ("stock", "expf --limit 1"),
        ("nans", "t.c:nans"),
    ];
    for (name, target) in runs {
        let printed = project.run(&format!("sweep {target} --fn exp --range 1..2 --json")).stdout;
        project = project.file(name, printed);
    }
    let line = |files: &str, start: &str| {
        let page = project.run(&format!("report {files}")).stdout;
        page.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{page}")).to_owned()
    };
    assert!(line("old new", "| t.c:bumpy").contains("worse") && line("new new", "| t.c:bumpy").contains("the same"));
    let row = line("stock new", "| exp");
    let cells: Vec<&str> = row.split('|').map(str::trim).collect();
    assert!(cells[2].ends_with("(meets 1)") && cells[3] == cells[4], "{row}");
    project.result(&format!("sweep t.c:bumpy expf --fn exp --range 1..2 --limit {}", cells[4]), 0);
    assert!(line("stock nans", "| exp").ends_with("none (special mismatches) |"));
    assert_eq!(line("new", "  command"), "  command     lastbit sweep t.c:bumpy --fn exp --range 1..2");
}

#[test]
fn what_is_no_result_is_named_and_nothing_is_lost() {
    let project =
        Project::new().file("later.json", r#"{"schema": 2}"#).file("notes.txt", "hello").file("kept.html", "kept");
    let printed = project.run("explain --fn log 2 --json").stdout;
    let project = project.file("odd.json", r#"{"schema": 1, "results": [{"a": 1}]}"#).file("one.json", &printed);
    project.refuses("report later.json -o kept.html", &["later.json", "schema 1", "upgrade"]);
    project.refuses("report one.json notes.txt -o kept.html", &["notes.txt", "not the JSON"]);
    project.refuses("report odd.json", &["odd.json", "no measurement"]);
    project.refuses("report one.json -o one.svg", &["no picture"]);
    project.refuses("report one.json -o one.json", &["overwrite"]);
    project.refuses("report one.json -o two.json", &[".html"]);
    project.refuses("merge --html one.json one.json", &[".html"]);
    project.refuses("sweep expf --html nowhere/a.html", &["cannot write"]);
    project.refuses("list --html a.html", &["no page"]);
    assert_eq!((project.read("kept.html"), project.read("one.json")), ("kept".into(), printed));
}

/// Replaces one value somewhere within it.
fn damage(value: &mut Value, random: &mut Random) {
    let strings = ["", "0xffffffffffffffff", "0x0", "e2m1", "f64", "i32", "é..", "1x1x1", "9999999x1x9", HOSTILE];
    let numbers = [0.into(), u64::MAX.into(), 1e308.into(), (-1e308).into(), 1e-320.into(), Value::Null];
    let (goes_in, mut pick) = (random.below(8) > 0, |count: usize| random.below(count as u64) as usize);
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let at = pick(fields.len());
            damage(fields.values_mut().nth(at).unwrap(), random)
        }
        Value::Array(items) if goes_in && !items.is_empty() => {
            let at = pick(items.len());
            damage(&mut items[at], random)
        }
        Value::Array(items) => items.truncate(pick(3)),
        Value::String(text) => *text = strings[pick(strings.len())].into(),
        Value::Bool(flag) => *flag = !*flag,
        _ => *value = numbers[pick(numbers.len())].clone(),
    }
}

#[test]
#[ignore = "full tier: slow"]
fn a_damaged_result_is_refused_or_drawn_and_its_text_stays_text() {
    let (project, mut drawn) = (every_kind(), 0);
    for (seed, (name, ..)) in (0..).zip(PAGES) {
        let (text, random) = (project.read(&format!("{name}.json")), &mut Random::new(seed, 0));
        let whole: Value = serde_json::from_str(&text).unwrap();
        for _ in 0..(20_000_000 / text.len()).min(1500) {
            let mut document = whole.clone();
            (0..2).for_each(|_| damage(&mut document["results"], random));
            let Ok(damaged) = Document::read(&document.to_string()) else { continue };
            let page = Page::new(&[Document::read(&text).unwrap(), damaged]);
            let (html, markdown) = (page.html(), page.markdown());
            assert!(!html.contains("<img") && !html.contains("=\"NaN"), "{name}: {document}");
            let mut fence = None;
            for line in markdown.lines() {
                match fence {
                    Some(open) => fence = Some(open).filter(|open| !line.trim_start().starts_with(open)),
                    None if line.starts_with("```") => fence = Some(line),
                    None => assert!(!line.replace("\\<", "").contains("<img"), "{name}: {line}"),
                }
            }
            drawn += 1;
        }
    }
    assert!(drawn > 5000, "{drawn}");
}
