//! Writing a recipe's orders as C-like functions. The same text serves every language, and both tiled and untiled
//! kernels.

use crate::reduction::recipe::arithmetic::Zeros;
use crate::reduction::recipe::plan::{Node, Plan, TermRun, ZERO};
use crate::reduction::recipe::rule::{CASCADE_LEVELS, Sizes, Split, Step, SumRule, Take};
use crate::reduction::recipe::spans::{Span, spans};
use crate::reduction::recipe::unit::MatrixUnit;
use crate::reduction::recipe::{ANY_K, Recipe, Scheme, SumOrder};
use lastbit_float::Format;
use std::collections::BTreeMap;

/// How a product is added to a sum.
#[derive(Clone, Copy)]
pub(super) struct TermAddition {
    pub fused: bool,
    pub format: Format,
}

/// The functions, and the ways of adding that they call.
#[derive(Default)]
pub(super) struct OrderFunctions {
    pub text: String,
    /// The ways of adding a product to a sum, by name.
    pub terms: BTreeMap<String, TermAddition>,
    /// The formats in which two sums are added, by name.
    pub sums: BTreeMap<String, Format>,
}

fn function(head: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body: String = lines.into_iter().map(|line| format!("    {line}\n")).collect();
    format!("FUNCTION {head} {{\n{body}}}\n\n")
}

/// An expression for `value`, rounded down to a multiple.
fn round_down(value: &str, multiple: usize) -> String {
    if multiple == 1 { value.into() } else { format!("({value}) / {multiple} * {multiple}") }
}

fn round_up(value: &str, multiple: usize) -> String {
    if multiple == 1 { value.into() } else { round_down(&format!("{value} + {}", multiple - 1), multiple) }
}

impl OrderFunctions {
    /// Returns the name of the function that adds two sums in `format`, and records that it must be defined.
    fn adder(&mut self, format: Format) -> String {
        self.sums.insert(format.to_string(), format);
        format!("add_{format}")
    }

    /// Like `adder`, for adding products to a sum. Returns the suffix of its `run_` and `deal_` functions: `fused_f32`,
    /// say.
    fn term_adder(&mut self, fused: bool, format: Format) -> String {
        let name = format!("{}_{format}", if fused { "fused" } else { "unfused" });
        self.terms.insert(name.clone(), TermAddition { fused, format });
        name
    }

    /// The statements for one `Take` step. They add terms to the array `lane`, and advance `from` past them.
    fn take(&mut self, Take { lanes, every, less, most, cascade, padded, fused, format }: Take) -> Vec<String> {
        let name = self.term_adder(fused, format);
        let left = most.map_or("to - from".into(), |most| format!("to - from < {most} ? to - from : {most}"));
        let mut lines = vec![format!("count = {};", round_down(&left, every))];
        lines.extend((less > 0).then(|| format!("count = count > {less} ? count - {less} : 0;")));
        if let Some(size) = cascade {
            let add = self.adder(format);
            lines.extend([
                format!("for (int i = 0; i < {lanes}; i++) {{"),
                format!("    sum level[{CASCADE_LEVELS}] = {{lane[i]{}}};", ", ZERO".repeat(CASCADE_LEVELS - 1)),
                format!("    long length = (count - i + {}) / {lanes}, done = 0;", lanes - 1),
                format!("    for (; done + {size} <= length; done += {size}) {{"),
                format!("        level[0] = run_{name}(j, level[0], from + i + done * {lanes}, {lanes}, {size});"),
                format!("        for (long up = 1, span = {size}; up < {CASCADE_LEVELS} && (done + {size}) % span == 0; up++, span *= {size})"),
                format!("            level[up] = {add}(j, level[up], level[up - 1]), level[up - 1] = ZERO;"),
                "    }".into(),
                format!("    lane[i] = run_{name}(j, level[0], from + i + done * {lanes}, {lanes}, length - done);"),
                format!("    for (int up = 1; up < {CASCADE_LEVELS} && done > 0; up++) lane[i] = {add}(j, lane[i], level[up]);"),
                "}".into(),
            ]);
        } else {
            lines.push(format!("deal_{name}(j, lane, {lanes}, from, count);"));
        }
        if padded {
            let add = self.adder(format);
            lines.push(format!(
                "for (int i = count % {lanes}; i > 0 && i < {lanes}; i++) lane[i] = {add}(j, lane[i], ZERO);"
            ));
        }
        lines.push("from += count;".into());
        lines
    }

    /// Writes a function that sums the terms `from..to`, and adds that to `total`, the sum of the terms `base..from`.
    fn piece(&mut self, name: &str, rule: &SumRule, joins: &str) {
        let most = rule.takes().map(|take| take.lanes).max().unwrap_or(1);
        let mut lines = vec![format!("sum lane[{most}];"), "long start = from, count;".into()];
        // How many lanes hold a sum.
        let mut live = 0;
        for step in rule.steps.iter().chain([&Step::Bank]) {
            match *step {
                Step::Take(take) => {
                    lines.extend(
                        (take.lanes > live)
                            .then(|| format!("for (int i = {live}; i < {}; i++) lane[i] = ZERO;", take.lanes)),
                    );
                    lines.extend(self.take(take));
                    live = live.max(take.lanes);
                }
                Step::Fold { distance, ways, format } => {
                    live /= ways;
                    let add = self.adder(format);
                    let first = if distance == 1 {
                        format!("{ways} * i")
                    } else {
                        format!("i / {distance} * {} + i % {distance}", distance * ways)
                    };
                    lines.extend([
                        format!("for (int i = 0; i < {live}; i++) {{"),
                        format!("    lane[i] = lane[{first}];"),
                        format!("    for (int way = 1; way < {ways}; way++) lane[i] = {add}(j, lane[i], lane[{first} + way * {distance}]);"),
                        "}".into(),
                    ]);
                }
                Step::Bank if live > 0 => {
                    lines.push(format!(
                        "if (from > start) total = start == base ? lane[0] : {joins}(j, total, lane[0]), start = from;"
                    ));
                    live = 0;
                }
                Step::Bank => {}
            }
        }
        let head = format!("sum {name}(job *j, sum total, long base, long from, long to)");
        self.text += &function(&head, lines.into_iter().chain(["return total;".into()]));
    }

    /// Writes a function for each split, and one for the pieces.
    fn rule(&mut self, number: usize, rule: &SumRule) {
        // With one piece and no `Bank` step nothing is ever joined, so use a step's format rather than `rule.joins`.
        let is_joined = !rule.splits.is_empty() || rule.steps.contains(&Step::Bank);
        let joins = self.adder(rule.takes().next().filter(|_| !is_joined).map_or(rule.joins, |take| take.format));
        let piece = format!("order_{number}_piece");
        self.piece(&piece, rule, &joins);
        let name =
            |level: usize| if level == 0 { format!("order_{number}") } else { format!("order_{number}_level_{level}") };
        let inner = |level: usize, from: &str, to: &str| match level == rule.splits.len() {
            true => format!("{piece}(j, ZERO, {from}, {from}, {to})"),
            false => format!("{}(j, {from}, {to})", name(level)),
        };
        if rule.splits.is_empty() {
            self.text += &function(
                &format!("sum {}(job *j, long from, long to)", name(0)),
                [format!("return {};", inner(0, "from", "to"))],
            );
        }
        for (level, &split) in rule.splits.iter().enumerate().rev() {
            let size = match split {
                Split::Blocks(size) => size.to_string(),
                Split::Balanced { size, multiple } => {
                    let half = multiple.map_or("(left + 1) / 2".into(), |multiple| round_up("left / 2", multiple));
                    format!("left > {size} && left < {} ? {half} : {size}", 2 * size)
                }
                Split::Parts { count, sizes: Sizes::Up(multiple) } => {
                    round_up(&format!("(to - from + {}) / {count}", count - 1), multiple)
                }
                Split::Parts { count, sizes: Sizes::Down } => {
                    format!("at - from < (to - from) / {count} * {} ? (to - from) / {count} : left", count - 1)
                }
                Split::Parts { count, sizes: Sizes::Even } => {
                    format!("(to - from) * (((at - from + 1) * {count} - 1) / (to - from) + 1) / {count} - (at - from)")
                }
                Split::Halves { .. } => String::new(),
            };
            let lines = match split {
                // OpenCL has no recursion, so the halving uses an explicit stack.
                Split::Halves { size, multiple } => vec![
                    "/* For each level: where its second half ends, and once the first is summed, that sum. */".into(),
                    "long end[64];".into(),
                    "sum first[64];".into(),
                    "for (int depth = 0;;) {".into(),
                    format!(
                        "    while (to - from > {size}) end[depth++] = to, to = from + {};",
                        round_down("(to - from) / 2", multiple)
                    ),
                    format!("    sum total = {};", inner(level + 1, "from", "to")),
                    format!("    while (depth > 0 && end[depth - 1] == to) total = {joins}(j, first[--depth], total);"),
                    "    if (depth == 0) return total;".into(),
                    "    first[depth - 1] = total, from = to, to = end[depth - 1];".into(),
                    "}".into(),
                ],
                _ => vec![
                    "sum total = ZERO;".into(),
                    "for (long at = from, size; at < to; at += size) {".into(),
                    "    long left = to - at;".into(),
                    format!("    size = {size};"),
                    "    if (size > left) size = left;".into(),
                    match level + 1 == rule.splits.len() {
                        true => format!("    total = {piece}(j, total, from, at, at + size);"),
                        false => format!(
                            "    sum block = {};\n        total = at == from ? block : {joins}(j, total, block);",
                            inner(level + 1, "at", "at + size")
                        ),
                    },
                    "}".into(),
                    "return total;".into(),
                ],
            };
            self.text += &function(&format!("sum {}(job *j, long from, long to)", name(level)), lines);
        }
    }

    /// Writes a function with one statement for each node.
    fn plan(&mut self, number: usize, plan: &Plan) {
        let name = |sum: usize| if sum == ZERO { "ZERO".into() } else { format!("s{sum}") };
        let line = |(sum, node): (usize, &Node)| match *node {
            Node::Zero => "(void)from, (void)to;".into(),
            Node::Run(onto, TermRun { first, step, count, fused, format }) => {
                format!(
                    "sum s{sum} = run_{}(j, {}, {first}, {step}, {count});",
                    self.term_adder(fused, format),
                    name(onto)
                )
            }
            Node::Add([a, b], format) => format!("sum s{sum} = {}(j, {}, {});", self.adder(format), name(a), name(b)),
        };
        let lines: Vec<String> =
            plan.nodes.iter().enumerate().map(line).chain([format!("return s{};", plan.root())]).collect();
        self.text += &function(&format!("sum order_{number}(job *j, long from, long to)"), lines);
    }

    /// Writes a function for a matrix unit, which calls `unit_block` on each block and rounds its result.
    fn unit(
        &mut self,
        number: usize,
        MatrixUnit { terms, fraction_bits, result_bits, least_exponent, .. }: MatrixUnit,
        inputs: Format,
        output: Format,
    ) {
        let floor = least_exponent.unwrap_or(-999);
        let least = output.min_exponent();
        let greatest = output.max_exponent();
        let end = format!("from + {terms} < to ? from + {terms} : to");
        let mut lines = vec![
            "sum s = 0;".into(),
            format!("for (; from < to; from += {terms}) {{"),
            format!(
                "    s = unit_block(j, s, from, {end}, {fraction_bits}, {floor}, {}, {least});",
                inputs.min_exponent()
            ),
        ];
        lines.extend(result_bits.map(|bits| {
            format!(
                "    s = narrow(s, {bits}, -1000, 1000, 1);\n        if (fabs(s) > {:e}) s *= INFINITY;",
                output.max_finite()
            )
        }));
        lines.push(format!(
            "    s = narrow(s, {}, {least}, {greatest}, {});",
            output.precision(),
            u8::from(result_bits.is_some())
        ));
        self.text += &function(
            &format!("sum order_{number}(job *j, long from, long to)"),
            lines.into_iter().chain(["}".into(), "return s;".into()]),
        );
    }

    /// Writes `order_at`, which gives an output's order; `are_alike`, which says whether two rows are in the same
    /// patches; and `sum_by`, which runs an order.
    fn choice(&mut self, recipe: &Recipe) {
        let mut tests = vec!["(void)row, (void)column, (void)k;".to_owned()];
        let mut alike = vec!["1".to_owned()];
        let mut tables = String::new();
        for (index, patch) in recipe.patches.iter().enumerate() {
            let mut terms: Vec<String> = Vec::new();
            terms.extend((patch.k.start() != ANY_K.start()).then(|| format!("k >= {}", patch.k.start())));
            terms.extend((*patch.k.end() < i64::MAX as usize).then(|| format!("k <= {}", patch.k.end())));
            for (side, indexes) in [("column", &patch.columns), ("row", &patch.rows)] {
                let Some(indexes) = indexes else { continue };
                let rows: Vec<String> =
                    spans(indexes).map(|Span { first, last, step, .. }| format!("{first}, {last}, {step}")).collect();
                let lines: Vec<String> = rows.chunks(6).map(|some| some.join(",  ")).collect();
                tables += &format!("TABLE long {side}s_{index}[] = {{\n    {},  LONG_MAX}};\n", lines.join(",\n    "));
                terms.push(format!("is_among({side}, {side}s_{index})"));
            }
            alike.extend(
                patch.rows.is_some().then(|| format!("is_among(a, rows_{index}) == is_among(b, rows_{index})")),
            );
            let result = match &recipe.orders[patch.order].scheme {
                Scheme::Tree(tree) => format!("k == {} ? {} : 0", tree.terms(), patch.order + 1),
                _ => (patch.order + 1).to_string(),
            };
            tests.push(format!(
                "if ({}) return {result};",
                if terms.is_empty() { "1".into() } else { terms.join(" && ") }
            ));
        }
        if !tables.is_empty() {
            self.text += &format!("/* Each span is its first index, its last, and its step. */\n{tables}\n");
            let lines = [
                "for (; span[0] <= index; span += 3)",
                "    if (index <= span[1] && (index - span[0]) % span[2] == 0) return 1;",
                "return 0;",
            ];
            self.text += &function("int is_among(long index, TABLE_POINTER span)", lines.map(String::from));
        }
        self.text += &format!(
            "enum {{ ORDERS = {} }};\n\n/* An output's order, or 0 if there is none at this K. */\n",
            recipe.orders.len()
        );
        self.text +=
            &function("int order_at(long row, long column, long k)", tests.into_iter().chain(["return 0;".into()]));
        self.text +=
            &function("int are_alike(long a, long b)", [format!("return (void)a, (void)b, {};", alike.join(" && "))]);
        let case = |(index, order): (usize, &SumOrder)| {
            let Zeros { initial, last } = order.seed.zeros();
            let label = if index + 1 == recipe.orders.len() { "default".into() } else { format!("case {}", index + 1) };
            format!("{label}: return j->zero = {initial:?}f, *last_zero = {last:?}f, order_{}(j, 0, k);", index + 1)
        };
        let cases = ["switch (order) {".into()]
            .into_iter()
            .chain(recipe.orders.iter().enumerate().map(case))
            .chain(["}".into()]);
        self.text += "/* Running sums start from one zero, and the finished sum is added to another. Adding -0 changes nothing. */\n";
        self.text += &function("sum sum_by(job *j, int order, long k, real *last_zero)", cases);
    }

    pub fn of(recipe: &Recipe) -> OrderFunctions {
        let mut orders = OrderFunctions::default();
        let arithmetic = &recipe.arithmetic;
        for (order, number) in recipe.orders.iter().zip(1..) {
            orders.text += &format!("/* Order {number}: {}. */\n", order.explanation(arithmetic.sums));
            match &order.scheme {
                Scheme::Rule(rule) => orders.rule(number, rule),
                Scheme::Tree(tree) => orders.plan(number, &Plan::of_tree(tree, arithmetic.sums)),
                Scheme::Unit(unit) => orders.unit(number, *unit, arithmetic.factors(), arithmetic.output),
            }
        }
        orders.choice(recipe);
        orders
    }
}
