//! The kernel that runs one expression on many inputs.
//!
//! Its buffers are a plan, each argument's list, and the results. The plan is 32-bit words: which argument counts up,
//! or [`LISTED`]; the first and the last slot that count; and each argument's bits in slot 0, low word first.

use super::Backend;
use crate::Signature;
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Type};

pub(super) const ENTRY: &str = "lastbit_sweep";
pub(super) const LISTED: u32 = 3;
pub(super) const WORKGROUP: usize = 256;

/// What to run. `width` is that of its vectors: three lanes are padded to four.
pub(super) struct Spec<'a> {
    pub backend: Backend,
    pub file: &'a str,
    pub expression: &'a str,
    pub letters: &'a str,
    pub signature: &'a Signature,
    pub width: usize,
}

impl Spec<'_> {
    fn scalar(&self, kind: Type) -> Result<&'static str> {
        let names = match self.backend {
            Backend::OpenCl => ["int", "half", "", "float", "double"],
            Backend::Cuda => ["int", "__half", "__nv_bfloat16", "float", "double"],
            Backend::Wgsl => ["i32", "f16", "", "f32", ""],
        };
        let kinds = [
            Type::Int,
            Type::Float(Format::F16),
            Type::Float(Format::BF16),
            Type::Float(Format::F32),
            Type::Float(Format::F64),
        ];
        let name = kinds.into_iter().zip(names).find(|&(own, name)| own == kind && !name.is_empty());
        name.map(|(_, name)| name).ok_or_else(|| {
            Error::usage(format!("{} has no {}; choose another --format", self.backend.name(), kind.name()))
        })
    }

    fn vector(&self, kind: Type) -> Result<String> {
        let scalar = self.scalar(kind)?;
        match (self.backend, self.width) {
            (_, 1) => Ok(scalar.into()),
            (Backend::OpenCl, width @ (2 | 3 | 4 | 8 | 16)) => Ok(format!("{scalar}{width}")),
            (Backend::Wgsl, width @ 2..=4) => Ok(format!("vec{width}<{scalar}>")),
            (Backend::Cuda, 2) if kind.bytes() == 2 => Ok(format!("{scalar}2")),
            _ => Err(Error::usage(format!("{} has no vectors of {} {}", self.backend.name(), self.width, kind.name()))),
        }
    }

    fn has(&self, format: Format) -> bool {
        self.signature.result == format || self.signature.args.contains(&Type::Float(format))
    }

    /// Whether the kernel can make its own inputs. WGSL cannot make an f16 from its bits.
    pub fn makes_inputs(&self) -> bool {
        self.backend != Backend::Wgsl || !self.signature.args.contains(&Type::Float(Format::F16))
    }

    /// The calls that cover a work-item's slots: for each, the slots of its lanes. The last of them is stored first.
    fn calls(&self) -> Vec<Vec<usize>> {
        if self.width == 3 { vec![vec![1, 2, 3], vec![0, 1, 2]] } else { vec![(0..self.width).collect()] }
    }

    pub fn text(&self) -> Result<String> {
        let (result, is_wgsl) = (Type::Float(self.signature.result), self.backend == Backend::Wgsl);
        let (out, scalar_out) = (self.vector(result)?, self.scalar(result)?);
        let first = self
            .signature
            .args
            .iter()
            .find(|kind| **kind != Type::Int)
            .map_or(Ok(out.clone()), |&kind| self.vector(kind))?;
        let one = match self.backend {
            Backend::OpenCl => format!("({first})(1)"),
            Backend::Cuda if self.width == 2 => format!("{first}(1.0f, 1.0f)"),
            _ => format!("{first}(1)"),
        };
        let expression = self.expression.replace("ONE / ", &format!("{one} / "));
        let (mut parameters, mut buffers, mut readers, mut vectors) =
            (Vec::new(), Vec::new(), String::new(), Vec::new());
        for (place, (letter, &kind)) in self.letters.chars().zip(&self.signature.args).enumerate() {
            let (scalar, vector, at) = (self.scalar(kind)?, self.vector(kind)?, 3 + 2 * place);
            let word = match kind.bytes() {
                2 => "unsigned short",
                4 => "unsigned int",
                _ if self.backend == Backend::Cuda => "unsigned long long",
                _ => "ulong",
            };
            let start = if kind.bytes() == 8 {
                format!("(({word})plan[{}] << 32 | plan[{at}])", at + 1)
            } else {
                format!("plan[{at}]")
            };
            let (prefix, global) =
                if self.backend == Backend::Cuda { ("static __device__", "") } else { ("static", "__global ") };
            if is_wgsl {
                parameters.push(format!("{letter}: {vector}"));
                buffers
                    .push(format!("@group(0) @binding({}) var<storage> list_{letter}: array<{scalar}>;\n", place + 1));
                let made = format!(
                    "bitcast<{scalar}>(plan[{at}] + select(0u, clamp(slot, plan[1], plan[2]), plan[0] == {place}u))"
                );
                let body = if self.makes_inputs() {
                    format!("if plan[0] == {LISTED}u {{ return list_{letter}[slot]; }}\n    return {made}")
                } else {
                    format!("_ = plan[0];\n    return list_{letter}[slot]")
                };
                readers += &format!("fn lastbit_{letter}(slot: u32) -> {scalar} {{\n    {body};\n}}\n\n");
            } else {
                parameters.push(format!("{vector} {letter}"));
                buffers.push(format!("{global}const {word} *list_{letter}"));
                let cast = if self.backend == Backend::Cuda {
                    format!("{scalar} value;\n    memcpy(&value, &bits, sizeof bits);\n    return value")
                } else {
                    format!("return as_{scalar}(bits)")
                };
                readers += &format!(
                    "{prefix} {scalar} lastbit_{letter}({global}const unsigned int *plan, {global}const {word} *list, unsigned int slot) {{\n    \
                     {word} bits = plan[0] == {LISTED} ? list[slot] : {start} + (plan[0] == {place} ? min(max(slot, plan[1]), plan[2]) : 0);\n    {cast};\n}}\n\n"
                );
            }
            vectors.push((letter, vector));
        }
        let mut body = String::new();
        for (call, slots) in self.calls().iter().enumerate() {
            let argument = |(letter, vector): &(char, String)| {
                let read = |slot: &usize| {
                    if is_wgsl {
                        format!("lastbit_{letter}(slot + {slot}u)")
                    } else {
                        format!("lastbit_{letter}(plan, list_{letter}, slot + {slot})")
                    }
                };
                let lanes = slots.iter().map(read).collect::<Vec<_>>().join(", ");
                if self.width == 1 {
                    lanes
                } else if self.backend == Backend::OpenCl {
                    format!("({vector})({lanes})")
                } else {
                    format!("{vector}({lanes})")
                }
            };
            let arguments = vectors.iter().map(argument).collect::<Vec<_>>().join(", ");
            body += &format!("    {} got{call} = lastbit_function({arguments});\n", if is_wgsl { "let" } else { &out });
            for (lane, slot) in slots.iter().enumerate() {
                let member = match self.backend {
                    _ if self.width == 1 => String::new(),
                    Backend::OpenCl => format!(".s{lane:x}"),
                    _ => format!(".{}", &"xyzw"[lane..=lane]),
                };
                body += &format!("    results[slot + {slot}{}] = got{call}{member};\n", if is_wgsl { "u" } else { "" });
            }
        }
        let (file, parameters, slots) = (self.file, parameters.join(", "), self.width.next_power_of_two());
        let heading = |format: Format, line: &'static str| {
            if self.has(format) && !file.contains(line.trim()) { line } else { "" }
        };
        let spares = [
            ("spare", out.clone()),
            ("other", out.clone()),
            ("whole", if self.backend == Backend::OpenCl { self.vector(Type::Int)? } else { "int".into() }),
        ];
        let spares: String = spares
            .iter()
            .filter(|(name, _)| expression.contains(&format!("&{name}")))
            .map(|(name, kind)| format!("    {kind} {name};\n"))
            .collect();
        Ok(match self.backend {
            Backend::OpenCl => format!(
                "{}{}{file}\nstatic {out} lastbit_function({parameters}) {{\n{spares}    return {expression};\n}}\n\n{readers}\
                 __kernel void {ENTRY}(__global const unsigned int *restrict plan, {}, __global {scalar_out} *restrict results) {{\n    \
                 unsigned int slot = get_global_id(0) * {slots};\n{body}}}\n",
                heading(Format::F16, "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"),
                heading(Format::F64, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"),
                buffers.join(", ")
            ),
            Backend::Cuda => format!(
                "{}{}{file}\nstatic __device__ {out} lastbit_function({parameters}) {{\n{spares}    return {expression};\n}}\n\n{readers}\
                 extern \"C\" __global__ void {ENTRY}(const unsigned int *plan, {}, {scalar_out} *results) {{\n    \
                 unsigned int slot = (blockIdx.x * blockDim.x + threadIdx.x) * {slots};\n{body}}}\n",
                heading(Format::F16, "#include <cuda_fp16.h>\n"),
                heading(Format::BF16, "#include <cuda_bf16.h>\n"),
                buffers.join(", ")
            ),
            Backend::Wgsl => format!(
                "{}{file}\nfn lastbit_function({parameters}) -> {out} {{\n    return {out}({expression});\n}}\n\n\
                 @group(0) @binding(0) var<storage> plan: array<u32>;\n{}@group(0) @binding({}) var<storage, read_write> results: array<{scalar_out}>;\n\n{readers}\
                 @compute @workgroup_size({WORKGROUP})\nfn {ENTRY}(@builtin(global_invocation_id) id: vec3<u32>) {{\n    let slot = id.x * {slots}u;\n{body}}}\n",
                heading(Format::F16, "enable f16;\n"),
                buffers.concat(),
                buffers.len() + 1
            ),
        })
    }
}
