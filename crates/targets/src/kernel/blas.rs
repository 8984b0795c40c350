//! What the name of a BLAS routine says about how to call it.

use super::{Layout, Operation};
use lastbit_error::{Error, Result};
use lastbit_float::Format;

/// The letters for a routine's types, with the formats of its inputs and its output.
const TYPES: [(&str, Format, Format); 5] = [
    ("s", Format::F32, Format::F32),
    ("d", Format::F64, Format::F64),
    ("sb", Format::BF16, Format::F32),
    ("sh", Format::F16, Format::F32),
    ("ds", Format::F32, Format::F64),
];
const ROUTINES: [(&str, Operation); 4] =
    [("sum", Operation::Sum), ("dot", Operation::Dot), ("gemv", Operation::Gemv), ("gemm", Operation::Mnk)];
/// What builds with 64-bit integers add to their names: OpenBLAS's, NumPy's, MKL's and the reference BLAS's.
const WIDE_SUFFIXES: [&str; 4] = ["_64_", "64_", "_64", "64"];
/// Libraries whose products take flags, strides or handles of their own.
const OTHER_INTERFACES: [&str; 5] = ["bli_", "cublas", "dnnl_", "mkl_", "vDSP_"];
/// How the names of Fortran's other routines go on, after the letters for their types.
const OTHER_STEMS: &str = "asum axp copy dot gbmv gem ger he nrm2 rot sbmv scal sp sum swap sy tb tp tr";

#[derive(Clone, Copy, PartialEq)]
enum Interface {
    Cblas,
    Fortran,
    Other,
}

pub(super) struct Name<'a> {
    symbol: &'a str,
    interface: Interface,
    /// Such as `sgemm`.
    routine: String,
    /// The C type of its sizes.
    integer: &'static str,
}

fn is_fortran_routine(routine: &str) -> bool {
    let stems = ["s", "d", "c", "z", "b", "sb", "sh", "ds", "sds", "sc", "dz"].map(|types| routine.strip_prefix(types));
    stems.into_iter().flatten().any(|rest| OTHER_STEMS.split(' ').any(|stem| rest.starts_with(stem)))
}

impl<'a> Name<'a> {
    /// None if it is no BLAS's. `has_symbol` looks in its library.
    pub fn read(symbol: &'a str, is_source: bool, has_symbol: impl Fn(&str) -> bool) -> Option<Name<'a>> {
        let lower = symbol.to_lowercase();
        let narrow = WIDE_SUFFIXES.into_iter().find_map(|suffix| lower.strip_suffix(suffix));
        let stem = narrow.unwrap_or(lower.trim_end_matches('_'));
        let last = stem.rsplit('_').next().unwrap_or(stem);
        // A user's own `sgemm` has no twin with Fortran's underscore, as a BLAS's has.
        let has_twin = || has_symbol(&format!("{stem}_"));
        let (interface, routine) = match stem.split_once("cblas_") {
            Some((prefix, routine)) if prefix.is_empty() || !is_source => (Interface::Cblas, routine),
            _ if is_source => return None,
            _ if OTHER_INTERFACES.iter().any(|prefix| symbol.starts_with(prefix)) => (Interface::Other, stem),
            _ if is_fortran_routine(last) && (symbol.ends_with('_') || has_twin()) => (Interface::Fortran, last),
            _ => return None,
        };
        // Some builds take 64-bit sizes under the plain names. A callee that takes 32 reads the low half of the same
        // register, stack slot or variable, except where Apple's Arm convention packs the stack.
        let is_packed = cfg!(all(target_vendor = "apple", target_arch = "aarch64")) && interface == Interface::Cblas;
        let integer = if narrow.is_none() && (is_source || is_packed) { "int" } else { "long" };
        Some(Name { symbol, interface, routine: routine.into(), integer })
    }

    /// Its operation, its formats, and a line of C that calls it; or why there is none.
    pub fn call(&self, layout: Layout) -> Result<(Operation, Format, Format, String)> {
        let (symbol, routine) = (self.symbol, self.routine.as_str());
        let known = TYPES.into_iter().find_map(|(types, input, output)| {
            let (_, operation) = ROUTINES.into_iter().find(|(name, _)| routine.strip_prefix(types) == Some(name))?;
            Some((operation, input, output)).filter(|_| types != "ds" || operation == Operation::Dot)
        });
        let refusal = |why: &str| Err(Error::usage(format!("`{symbol}` {why}; say how to call it with --call")));
        let is_complex = ["c", "z", "sca", "scn", "scs", "dz"].iter().any(|types| routine.starts_with(types));
        let (operation, input, output) = match known {
            _ if self.interface == Interface::Other => return refusal("has its library's own signature"),
            None if is_complex => {
                return Err(Error::usage(format!(
                    "`{symbol}` takes complex numbers, and a kernel's are real; choose its s or d form"
                )));
            }
            None => return refusal("is not a BLAS sum, dot, gemv or gemm in s, d, sb or sh"),
            Some(known) => known,
        };
        let returns_float = matches!(operation, Operation::Sum | Operation::Dot) && output == Format::F32;
        let arguments = match self.interface {
            Interface::Fortran if returns_float && cfg!(target_vendor = "apple") => {
                return refusal("may return a float or a double, by how its library was built");
            }
            Interface::Fortran => self.fortran(operation, layout),
            _ => self.cblas(operation, layout),
        };
        Ok((operation, input, output, format!("{symbol}({arguments})")))
    }

    fn cblas(&self, operation: Operation, Layout([a_turned, b_turned]): Layout) -> String {
        const ROW_MAJOR: u32 = 101;
        let [m, n, k, one] = ["m", "n", "k", "1"].map(|size| format!("({}){size}", self.integer));
        let [a_flag, b_flag] = [a_turned, b_turned].map(|turned| if turned { 112 } else { 111 });
        let ((rows, lda), ldb) = (if a_turned { (&k, &m) } else { (&m, &k) }, if b_turned { &k } else { &n });
        match operation {
            Operation::Sum => format!("{k}, a, {one}"),
            Operation::Dot => format!("{k}, a, {one}, b, {one}"),
            Operation::Gemv => {
                format!("{ROW_MAJOR}, {a_flag}, {rows}, {lda}, alpha, a, {lda}, b, {one}, beta, c, {one}")
            }
            _ => format!("{ROW_MAJOR}, {a_flag}, {b_flag}, {m}, {n}, {k}, alpha, a, {lda}, b, {ldb}, beta, c, {n}"),
        }
    }

    /// Fortran takes everything by address, and then the length of each string. Its matrices are column-major, so it
    /// sees each of ours transposed, and is asked for B' A'.
    fn fortran(&self, operation: Operation, Layout([a_turned, b_turned]): Layout) -> String {
        let ([m, n, k], one) = (["&m", "&n", "&k"], "&(long){1}");
        let flag = |turned: bool| if turned { "(const char *)\"T\"" } else { "(const char *)\"N\"" };
        let ((rows, lda), ldb) = (if a_turned { (k, m) } else { (m, k) }, if b_turned { k } else { n });
        let (a_flag, b_flag, across) = (flag(a_turned), flag(b_turned), flag(!a_turned));
        match operation {
            Operation::Sum => format!("{k}, a, {one}"),
            Operation::Dot => format!("{k}, a, {one}, b, {one}"),
            Operation::Gemv => format!("{across}, {lda}, {rows}, &alpha, a, {lda}, b, {one}, &beta, c, {one}, 1L"),
            _ => format!("{b_flag}, {a_flag}, {n}, {m}, {k}, &alpha, b, {ldb}, a, {lda}, &beta, c, {n}, 1L, 1L"),
        }
    }
}
