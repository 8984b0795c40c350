//! What the name of a BLAS routine says about how to call it.

use super::product::{CallingConvention, KernelFormats, Layout};
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;

/// The letters for a routine's types, with the formats of its inputs and its output.
const TYPES: [(&str, Format, Format); 5] = [
    ("s", Format::F32, Format::F32),
    ("d", Format::F64, Format::F64),
    ("sb", Format::BF16, Format::F32),
    ("sh", Format::F16, Format::F32),
    ("ds", Format::F32, Format::F64),
];
const ROUTINES: [(&str, CallingConvention); 4] = [
    ("sum", CallingConvention::Sum),
    ("dot", CallingConvention::Dot),
    ("gemv", CallingConvention::Gemv),
    ("gemm", CallingConvention::Mnk),
];
/// What builds with 64-bit integers add to their names: OpenBLAS's, NumPy's, MKL's and the reference BLAS's.
const WIDE_SUFFIXES: [&str; 4] = ["_64_", "64_", "_64", "64"];
/// Libraries whose products take flags, strides or handles of their own.
const OTHER_INTERFACES: [&str; 5] = ["bli_", "cublas", "dnnl_", "mkl_", "vDSP_"];
/// What follows the type letters in the name of a Fortran BLAS routine, as `axp` does in `saxpy`. The list includes
/// routines that lastbit cannot call, so that they are recognised and refused.
const OTHER_STEMS: &str = "asum axp copy dot gbmv gem ger he nrm2 rot sbmv scal sp sum swap sy tb tp tr";

#[derive(Clone, Copy, PartialEq)]
enum Interface {
    Cblas,
    Fortran,
    Other,
}

/// How a kernel is called.
pub(super) struct KernelCall {
    pub convention: CallingConvention,
    pub formats: KernelFormats,
    /// A line of C.
    pub line: String,
}

pub(super) struct BlasName<'a> {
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

impl<'a> BlasName<'a> {
    /// None if the symbol is not named like a BLAS routine. `has_symbol` looks for another symbol in the same library.
    pub fn read(symbol: &'a str, is_source: bool, has_symbol: impl Fn(&str) -> bool) -> Option<BlasName<'a>> {
        let lower = symbol.to_lowercase();
        let without_wide_suffix = WIDE_SUFFIXES.into_iter().find_map(|suffix| lower.strip_suffix(suffix));
        let stem = without_wide_suffix.unwrap_or(lower.trim_end_matches('_'));
        let last = stem.rsplit('_').next().unwrap_or(stem);
        // A BLAS that exports `sgemm` also exports `sgemm_`, with Fortran's underscore. A user's own `sgemm` does not.
        let has_twin = || has_symbol(&format!("{stem}_"));
        let (interface, routine) = match stem.split_once("cblas_") {
            Some((prefix, routine)) if prefix.is_empty() || !is_source => (Interface::Cblas, routine),
            _ if is_source => return None,
            _ if OTHER_INTERFACES.iter().any(|prefix| symbol.starts_with(prefix)) => (Interface::Other, stem),
            _ if is_fortran_routine(last) && (symbol.ends_with('_') || has_twin()) => (Interface::Fortran, last),
            _ => return None,
        };
        // Some libraries take 64-bit sizes even under the plain names, so a library is passed `long`. A callee that
        // takes 32 bits reads the low half of the same register, stack slot or variable. The exception is Apple's Arm
        // convention, which packs arguments on the stack.
        let is_packed = cfg!(all(target_vendor = "apple", target_arch = "aarch64")) && interface == Interface::Cblas;
        let integer = if without_wide_suffix.is_none() && (is_source || is_packed) { "int" } else { "long" };
        Some(BlasName { symbol, interface, routine: routine.into(), integer })
    }

    /// How to call it, or why its name does not say.
    pub fn call(&self, layout: Layout) -> Result<KernelCall> {
        let symbol = self.symbol;
        let routine = self.routine.as_str();
        let known = TYPES.into_iter().find_map(|(types, input, output)| {
            let (_, convention) = ROUTINES.into_iter().find(|(name, _)| routine.strip_prefix(types) == Some(name))?;
            Some((convention, input, output)).filter(|_| types != "ds" || convention == CallingConvention::Dot)
        });
        let refusal = |why: &str| Err(Error::usage(message!("`{}` {}; say how to call it with <call>", symbol, why)));
        let is_complex = ["c", "z", "sca", "scn", "scs", "dz"].iter().any(|types| routine.starts_with(types));
        let (convention, input, output) = match known {
            _ if self.interface == Interface::Other => return refusal("has its library's own signature"),
            None if is_complex => {
                return Err(Error::usage(format!(
                    "`{symbol}` takes complex numbers, and a kernel's are real; choose its s or d form"
                )));
            }
            None => return refusal("is not a BLAS sum, dot, gemv or gemm in s, d, sb or sh"),
            Some(known) => known,
        };
        let returns_float = convention.has_one_output() && output == Format::F32;
        let arguments = match self.interface {
            Interface::Fortran if returns_float && cfg!(target_vendor = "apple") => {
                return refusal("may return a float or a double, by how its library was built");
            }
            Interface::Fortran => self.fortran(convention, layout),
            _ => self.cblas(convention, layout),
        };
        Ok(KernelCall { convention, formats: KernelFormats { input, output }, line: format!("{symbol}({arguments})") })
    }

    fn cblas(&self, convention: CallingConvention, Layout { a_transposed, b_transposed }: Layout) -> String {
        // The values of `CBLAS_ORDER` and `CBLAS_TRANSPOSE` in cblas.h.
        const ROW_MAJOR: u32 = 101;
        const NO_TRANS: u32 = 111;
        const TRANS: u32 = 112;
        let [m, n, k, one] = ["m", "n", "k", "1"].map(|size| format!("({}){size}", self.integer));
        let [a_flag, b_flag] = [a_transposed, b_transposed].map(|transposed| if transposed { TRANS } else { NO_TRANS });
        let (rows, lda) = if a_transposed { (&k, &m) } else { (&m, &k) };
        let ldb = if b_transposed { &k } else { &n };
        match convention {
            CallingConvention::Sum => format!("{k}, a, {one}"),
            CallingConvention::Dot => format!("{k}, a, {one}, b, {one}"),
            CallingConvention::Gemv => {
                format!("{ROW_MAJOR}, {a_flag}, {rows}, {lda}, alpha, a, {lda}, b, {one}, beta, c, {one}")
            }
            _ => format!("{ROW_MAJOR}, {a_flag}, {b_flag}, {m}, {n}, {k}, alpha, a, {lda}, b, {ldb}, beta, c, {n}"),
        }
    }

    /// The arguments of a Fortran routine. It takes everything by address, and then the length of each string. Its
    /// matrices are column-major, so it sees each of ours transposed, and is asked for C' = B' A', where ' is the
    /// transpose.
    fn fortran(&self, convention: CallingConvention, Layout { a_transposed, b_transposed }: Layout) -> String {
        let [m, n, k, one] = ["&m", "&n", "&k", "&(long){1}"];
        let flag = |transposed: bool| if transposed { "(const char *)\"T\"" } else { "(const char *)\"N\"" };
        let (rows, lda) = if a_transposed { (k, m) } else { (m, k) };
        let ldb = if b_transposed { k } else { n };
        let [a_flag, b_flag, gemv_flag] = [a_transposed, b_transposed, !a_transposed].map(flag);
        match convention {
            CallingConvention::Sum => format!("{k}, a, {one}"),
            CallingConvention::Dot => format!("{k}, a, {one}, b, {one}"),
            CallingConvention::Gemv => {
                format!("{gemv_flag}, {lda}, {rows}, &alpha, a, {lda}, b, {one}, &beta, c, {one}, 1L")
            }
            _ => format!("{b_flag}, {a_flag}, {n}, {m}, {k}, &alpha, b, {ldb}, a, {lda}, &beta, c, {n}, 1L, 1L"),
        }
    }
}
