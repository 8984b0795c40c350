//! The WGSL back end: its language and its built-ins.

#[cfg(feature = "wgsl")]
mod driver;

use super::builtins::{Affixes, Builtins, SplitOutput};
use super::definition::Definition;
use super::wrapper::{
    BodySyntax, ENTRY, LISTED, Language, Parameter, WORKGROUP, Wrapper, construct_by_call, member_by_letter, plan_index,
};
use lastbit_float::{Format, Type};

pub(super) const DEFINITION: Definition = Definition {
    name: "wgsl",
    extensions: &["wgsl"],
    has_includes: false,
    runs_matrix_kernels: false,
    math_flag: |_| "",
    language: Language {
        scalars: &[(Type::Int, "i32"), (Type::Float(Format::F16), "f16"), (Type::Float(Format::F32), "f32")],
        vector: |_, scalar, lanes| matches!(lanes, 2..=4).then(|| format!("vec{lanes}<{scalar}>")),
        widen_builtin: |call, _| call,
        // WGSL has no 16-bit integer from which to make a single f16.
        can_generate: |signature| !signature.args.contains(&Type::Float(Format::F16)),
        source,
    },
    builtins: Builtins {
        affixes: &[Affixes::NONE],
        affixes_with_rounding: &[Affixes::NONE],
        renamed: RENAMED,
        split_outputs: &[
            SplitOutput { stem: "modf", function: "modf", expression: "F(x).fract" },
            SplitOutput { stem: "frexp", function: "frexp", expression: "F(x).fract" },
        ],
        casts: &[],
        // The user may write the catalogue's name in place of WGSL's.
        symbol_in: |name, _| RENAMED.iter().find(|(_, listed)| *listed == name).map_or(name, |(wgsl, _)| wgsl).into(),
        surveyed: |_| &[STANDARD],
    },
    find_devices: cfg_select! { feature = "wgsl" => Some(driver::devices), _ => None },
    how_to_install: "install a Vulkan driver, or lavapipe for the CPU (mesa-vulkan-drivers on Debian)",
};

const RENAMED: &[(&str, &str)] = &[("inverseSqrt", "rsqrt"), ("round", "roundeven")];

const STANDARD: &str = "add sub mul div recip fma sqrt inverseSqrt exp exp2 log log2 pow sin cos tan asin acos atan atan2 \
    sinh cosh tanh asinh acosh atanh degrees radians ceil floor trunc round abs min max ldexp";

/// A function that gives one argument in a slot, from its list or from the plan.
fn reader(index: usize, Parameter { letter, names }: &Parameter, generates_inputs: bool) -> String {
    let scalar = names.scalar;
    let body = if generates_inputs {
        format!(
            "if plan[0] == {LISTED}u {{ return list_{letter}[slot]; }}\n    \
             return bitcast<{scalar}>(plan[{}] + select(0u, clamp(slot, plan[1], plan[2]), plan[0] == {index}u))",
            plan_index(index)
        )
    } else {
        // A buffer that the shader never mentions would be left out of its layout, and could not be bound.
        format!("_ = plan[0];\n    return list_{letter}[slot]")
    };
    format!("fn lastbit_{letter}(slot: u32) -> {scalar} {{\n    {body};\n}}\n\n")
}

/// The declarations of the plan, each list and the results, which are bound in that order.
fn buffers(wrapper: &Wrapper) -> String {
    let plan = "<storage> plan: array<u32>".to_owned();
    let list = |Parameter { letter, names }: &Parameter| format!("<storage> list_{letter}: array<{}>", names.scalar);
    let results = format!("<storage, read_write> results: array<{}>", wrapper.result.scalar);
    let all = [plan].into_iter().chain(wrapper.parameters.iter().map(list)).chain([results]);
    all.enumerate().map(|(binding, buffer)| format!("@group(0) @binding({binding}) var{buffer};\n")).collect()
}

/// The wrapper kernel, which `wrapper.rs` describes.
fn source(wrapper: &Wrapper) -> String {
    let heading = wrapper.enabling(Format::F16, "enable f16;\n");
    let file = wrapper.file;
    let result = &wrapper.result.vector;
    let parameters = wrapper.list(|Parameter { letter, names }| format!("{letter}: {}", names.vector));
    let expression = wrapper.expression_with(|vector| construct_by_call(vector, "1"));
    let buffers = buffers(wrapper);
    let readers = wrapper.parameters.iter().enumerate();
    let readers: String =
        readers.map(|(index, parameter)| reader(index, parameter, wrapper.generates_inputs)).collect();
    let slots = wrapper.slots_per_item();
    let body = wrapper.body(&BodySyntax {
        declare_result: "let",
        unsigned_suffix: "u",
        read: |letter, slot| format!("lastbit_{letter}({slot})"),
        construct: construct_by_call,
        member: member_by_letter,
    });
    format!(
        "{heading}{file}\nfn lastbit_function({parameters}) -> {result} {{\n    return {result}({expression});\n}}\n\n\
         {buffers}\n{readers}@compute @workgroup_size({WORKGROUP})\n\
         fn {ENTRY}(@builtin(global_invocation_id) id: vec3<u32>) {{\n    let slot = id.x * {slots}u;\n{body}}}\n"
    )
}
