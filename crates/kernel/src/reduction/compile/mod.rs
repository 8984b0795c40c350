//! A recipe as one self-contained kernel in C, OpenCL or CUDA.
//!
//! `orders` generates the functions that depend on the recipe. The rest is fixed text, from the C, OpenCL and CUDA
//! files in this folder.

mod orders;

use crate::reduction::recipe::arithmetic::{Arithmetic, Conversion};
use crate::reduction::recipe::{Recipe, Scheme};
use crate::reduction::replay::{Replay, SumType};
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Format, Rounding, names};
use lastbit_targets::device::Backend;
use lastbit_targets::{CallingConvention, Kernel, KernelSubject, Layout};
use orders::{OrderFunctions, TermAddition};

/// What to write a kernel in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    /// C with GNU vector extensions.
    C,
    /// OpenCL C.
    OpenCl,
    /// CUDA C++.
    Cuda,
}

impl std::str::FromStr for Language {
    type Err = Error;

    fn from_str(text: &str) -> Result<Language> {
        names::choose("language", text, &[("c", Language::C), ("opencl", Language::OpenCl), ("cuda", Language::Cuda)])
    }
}

const C_LOOP: &str = "void lastbit_kernel(const input *a, const input *b, output *c, long m, long n, long k) {
    for (long row = 0; row < m; row++)
        for (long column = 0; column < n; column++) c[row * n + column] = output_at(a, b, row, column, m, n, k);
}\n";
const C_DOT: &str =
    "output lastbit_kernel(const input *x, const input *y, long k) { return output_at(x, y, 0, 0, 1, 1, k); }\n";
const C_SUM: &str = "output lastbit_kernel(const input *x, long k) { return output_at(x, NULL, 0, 0, 1, 1, k); }\n";
const OPENCL: &str = "/* One work-item for each output: N across, and M down. */
__kernel void lastbit_kernel(__global const input *a, __global const input *b, __global output *c, long m, long n, long k) {
    long column = get_global_id(0), row = get_global_id(1);
    if (row < m && column < n) c[row * n + column] = output_at(a, b, row, column, m, n, k);
}\n";
const CUDA: &str = "/* One thread for each output: N across, and M down. */
extern \"C\" __global__ void lastbit_kernel(const input *a, const input *b, output *c, long m, long n, long k) {
    long column = (long)blockIdx.x * blockDim.x + threadIdx.x, row = (long)blockIdx.y * blockDim.y + threadIdx.y;
    if (row < m && column < n) c[row * n + column] = output_at(a, b, row, column, m, n, k);
}\n";
const MULTIPLY: &str =
    "FUNCTION real multiply(real a, real b) {\n    real product = a * b;\n    HIDE(product);\n    return product;\n}\n";

fn c_type(format: Format) -> &'static str {
    match format.bytes() {
        8 => "double",
        4 => "float",
        _ => "unsigned short",
    }
}

/// An expression that converts `value`.
fn narrowed(value: &str, Conversion { format, rounding }: Conversion) -> String {
    // narrow.c takes a rounding as its index here.
    let ways = [Rounding::Nearest, Rounding::Zero, Rounding::Up, Rounding::Down];
    let way = ways.iter().position(|&known| known == rounding);
    match format {
        _ if format == Format::F64 => value.into(),
        _ if (format, rounding) == (Format::F32, Rounding::Nearest) => format!("(float)({value})"),
        _ => format!(
            "narrow({value}, {}, {}, {}, {})",
            format.precision(),
            format.min_exponent(),
            format.max_exponent(),
            way.unwrap_or(0)
        ),
    }
}

impl Arithmetic {
    fn flushed_expression(&self, value: String, format: Format) -> String {
        if self.flush { format!("flush({value}, {})", format.min_exponent()) } else { value }
    }

    /// The source of two functions: `read_input`, which decodes, flushes and narrows an input, and `finish`, which
    /// converts a finished sum to the output's format.
    fn conversions(&self) -> String {
        let coded = |function: &str, value: String, format: Format| match format.bytes() {
            2 => format!("{function}({value}, {}, {})", format.precision(), format.min_exponent()),
            _ => value,
        };
        let input = self.flushed_expression(coded("decode", "x".into(), self.inputs), self.inputs);
        let input = self.narrowing.map_or(input.clone(), |narrowing| narrowed(&input, narrowing));
        let result = coded("encode", self.flushed_expression(narrowed("x", self.result), self.output), self.output);
        format!(
            "FUNCTION real read_input(input x) {{ return {input}; }}\nFUNCTION output finish(wide x) {{ return {result}; }}\n"
        )
    }

    /// An expression for `a + b` in `format`, where the values are held in f64. `wide` is the expression for it in f64.
    fn emulated_sum(&self, format: Format, [a, b]: [&str; 2], wide: &str) -> String {
        let first = self.first_rounding(format);
        let sum = if first == Format::F64 {
            wide.into()
        } else {
            narrowed(&format!("odd_sum({a}, {b})"), Conversion::nearest(first))
        };
        self.flushed_expression(if first == format { sum } else { narrowed(&sum, Conversion::nearest(format)) }, format)
    }

    /// The `TERMS` and `SUMS` lines that define each kind of addition that `orders` calls, for an untiled kernel.
    fn additions(&self, orders: &OrderFunctions, sum_type: SumType) -> String {
        let terms = orders.terms.iter().map(|(name, &TermAddition { fused, format })| {
            let exact = "multiply(a, b)";
            let rounded = if sum_type == SumType::Emulated {
                self.flushed_expression(narrowed(exact, Conversion::nearest(self.sums)), self.sums)
            } else {
                exact.into()
            };
            let (product, plain) =
                if fused { (exact, "fma(a, b, s)".into()) } else { (rounded.as_str(), format!("s + {rounded}")) };
            format!(
                "TERMS({name}, {})\n",
                if sum_type == SumType::Emulated { self.emulated_sum(format, ["s", product], &plain) } else { plain }
            )
        });
        let sums = orders.sums.iter().map(|(name, &format)| {
            format!(
                "SUMS({name}, {})\n",
                if sum_type == SumType::Emulated {
                    self.emulated_sum(format, ["a", "b"], "a + b")
                } else {
                    "a + b".into()
                }
            )
        });
        terms.chain(sums).collect()
    }
}

/// A C comment. Characters that could end it, or join one line to the next, are replaced.
fn comment(lines: impl Iterator<Item = String>) -> String {
    let safe = |letter: char| if letter.is_control() || "*\\?".contains(letter) { '_' } else { letter };
    let body: String = lines
        .map(|line| format!(" * {}", line.chars().map(safe).collect::<String>()).trim_end().to_owned() + "\n")
        .collect();
    format!("/*\n{body} */\n")
}

impl Recipe {
    /// The recipe as a kernel that takes the same buffers as `stock`. That is a replay if `stock` runs on the CPU, and
    /// otherwise source compiled for the same device.
    pub fn kernel_like(&self, stock: &KernelSubject, threads: usize) -> Result<Box<dyn Kernel>> {
        let language = match stock.kernel.backend() {
            None => return Ok(Box::new(Replay::new(self, threads, Level::chosen()?)?)),
            Some(Backend::Cuda) => Language::Cuda,
            Some(_) => Language::OpenCl,
        };
        stock.kernel.build_on_same_device(&self.compile(language, stock.convention, stock.layout, &[])?)
    }

    /// The source of `lastbit_kernel`. Its header comment has `notes`, then what it computes and for which shapes.
    pub fn compile(
        &self,
        language: Language,
        convention: CallingConvention,
        layout: Layout,
        notes: &[String],
    ) -> Result<String> {
        let arithmetic @ Arithmetic { inputs, output, .. } = self.arithmetic;
        self.formats().check()?;
        let are_units =
            self.orders.iter().all(|order| matches!(order.scheme, Scheme::Unit(unit) if unit.groups.is_none()));
        let sum_type = SumType::of(self)
            .or(are_units.then_some(SumType::Emulated))
            .filter(|_| arithmetic.factors().has_infinity() && arithmetic.result.format.has_infinity());
        let sum_type = sum_type.ok_or_else(|| Error::usage("no kernel can be written for a unit with groups, for units among other orders, or for a format with no infinity; use `lastbit replay`"))?;
        let is_tiled = language == Language::C && sum_type != SumType::Emulated && !convention.has_one_output();
        let orders = OrderFunctions::of(self);
        // `real` holds the running sums, and `wide` holds any input, sum or output.
        let real = if sum_type == SumType::F32 { Format::F32 } else { Format::F64 };
        let wide = if [inputs, output].contains(&Format::F64) { Format::F64 } else { real };
        let types = [("input", inputs), ("output", output), ("real", real), ("wide", wide)];
        let mut types: String = types
            .iter()
            .map(|(name, format)| format!("typedef {} {name}; /* {format} */\n", c_type(*format)))
            .collect();
        let [a_transposed, b_transposed, is_converted] =
            [layout.a_transposed, layout.b_transposed, inputs != real || arithmetic.narrowing.is_some()].map(u8::from);
        types += &format!(
            "enum {{ A_IS_TRANSPOSED = {a_transposed}, B_IS_TRANSPOSED = {b_transposed}, IS_CONVERTED = {is_converted} }};\n"
        );
        types.extend(is_tiled.then(|| format!("#define BY_TYPE(f32, f64) {real}\n")));
        let (prelude, entry) = match (language, convention) {
            (Language::C, CallingConvention::Sum) => (include_str!("prelude.c"), C_SUM),
            (Language::C, CallingConvention::Dot) => (include_str!("prelude.c"), C_DOT),
            (Language::C, _) => (include_str!("prelude.c"), C_LOOP),
            (Language::OpenCl, _) => (include_str!("prelude.cl"), OPENCL),
            (Language::Cuda, _) => (include_str!("prelude.cu"), CUDA),
        };
        let conversions = arithmetic.conversions();
        let body = if is_tiled {
            let terms =
                orders.terms.iter().map(|(name, addition)| format!("TERMS({name}, {})\n", u8::from(addition.fused)));
            let additions: String = terms.chain(orders.sums.keys().map(|name| format!("SUMS({name})\n"))).collect();
            [&conversions, include_str!("tile.c"), &additions, orders.text.trim_end(), "", include_str!("cover.c")]
                .join("\n")
        } else {
            let additions =
                if are_units { include_str!("unit.c").into() } else { arithmetic.additions(&orders, sum_type) };
            [
                &conversions,
                include_str!("one.c"),
                &additions,
                orders.text.trim_end(),
                "",
                include_str!("output.c"),
                entry,
            ]
            .join("\n")
        };
        // A sum has no B.
        let body = if convention == CallingConvention::Sum {
            body.replace("output_at(a, b, row", "output_at(a, 0, row")
        } else {
            body
        };
        // A helper is included only if the body calls it.
        let helpers = [
            (["narrow(", "flush("], include_str!("narrow.c")),
            (["decode(", "encode("], include_str!("half.c")),
            (["odd_sum("; 2], include_str!("odd.c")),
            (["multiply("; 2], if language == Language::Cuda { "" } else { MULTIPLY }),
        ];
        let helpers =
            helpers.into_iter().filter(|(calls, _)| calls.iter().any(|call| body.contains(call))).map(|(_, text)| text);
        let header = comment(notes.iter().cloned().chain(self.description(is_tiled, convention, layout)));
        Ok([&header, prelude, &types].into_iter().chain(helpers).chain([body.as_str()]).collect::<Vec<_>>().join("\n"))
    }

    /// What a kernel does, and the shapes that it holds for, in lines.
    fn description(&self, is_tiled: bool, convention: CallingConvention, layout: Layout) -> Vec<String> {
        let a = if layout.a_transposed { "transposed, as a[t][i]" } else { "row-major, as a[i][t]" };
        let b = if layout.b_transposed { "transposed, as b[j][t]" } else { "row-major, as b[t][j]" };
        let mut lines = vec![String::new()];
        lines.extend(match convention {
            CallingConvention::Sum => vec!["The sum of K adjacent values.".into()],
            CallingConvention::Dot => vec!["The dot product of two vectors of K adjacent values.".into()],
            _ => vec![
                format!("C = A B, with A of M by K and B of K by N, in the layout {layout}."),
                format!("A is read {a}, and B {b}. C is row-major, as c[i][j]."),
            ],
        });
        let mut plain = self.clone();
        plain.orders.iter_mut().for_each(|order| order.epilogue = None);
        lines.extend(plain.explanation().into_iter().map(|line| format!("  {line}")));
        lines.extend([
            String::new(),
            format!("Shapes: {}. At a K that has no order, every output is NaN.", self.reach()),
        ]);
        lines.extend(
            self.shape.map(|shape| {
                format!("It was revealed at {shape}. At another M or N, the original may use other orders.")
            }),
        );
        lines.extend(
            is_tiled.then(|| "For speed, build it with -O2 -march=native. It aborts if memory runs out.".into()),
        );
        lines.push("It needs rounding to nearest, and subnormals that are not flushed.".into());
        lines.extend(self.source.first().map(|_| String::new()));
        // The original's signature and layout need not be this kernel's.
        let source = self.source.iter().filter(|(key, _)| !["abi", "layout"].contains(&key.as_str()));
        lines.extend(source.map(|(key, value)| format!("{key}: {value}")));
        lines
    }
}
