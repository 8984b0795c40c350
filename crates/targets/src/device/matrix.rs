//! A kernel on a device: a user's own in OpenCL or CUDA, or cuBLAS.

use super::backend::Backend;
use super::interface::{Arg, Device, Launch, Queue};
use super::target::{DeviceTarget, Source};
use crate::kernel::geometry::Geometry;
use crate::kernel::interface::{Arguments, ArrayId, Kernel, Parameters};
use crate::kernel::product::{CallingConvention, KernelFormats, PRODUCT};
use crate::kernel::subject::{KernelSubject, KernelTargetOptions};
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;
use std::sync::Arc;

const CUBLAS: [(&str, Format); 2] = [("cublasSgemm", Format::F32), ("cublasDgemm", Format::F64)];
const DEFAULT_BLOCK: [usize; 2] = [16, 4];

/// What is passed in one place of a device kernel's arguments. An index is into its [`Parameters`].
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Array(ArrayId),
    Size {
        index: usize,
        bytes: usize,
    },
    Scalar(usize),
    /// For cuBLAS: whether A, and whether B, is stored transposed.
    Transposes([u8; 2]),
}

impl Binding {
    /// Reads one argument, such as `a` or `(int)m`.
    fn parse(word: &str, parameters: &Parameters) -> Option<Binding> {
        let narrowed = ["(int)", "(uint)", "(unsigned)"].iter().find_map(|cast| word.strip_prefix(cast));
        let (name, bytes) = narrowed.map_or((word, 8), |name| (name, 4));
        let index_in = |names: &[&str]| names.iter().position(|&known| known == name);
        let array =
            index_in(parameters.inputs).map(ArrayId::Input).or(index_in(parameters.outputs).map(ArrayId::Output));
        let size = parameters.sizes.iter().position(|size| size.name == name);
        let size = size.map(|index| Binding::Size { index, bytes });
        array.map(Binding::Array).or(size).or(index_in(parameters.scalars).map(Binding::Scalar))
    }
}

/// Reads the arguments of a product, such as `(int)m, (int)n, (int)k, a, b, c`.
fn product_bindings(list: &str) -> Result<Vec<Binding>> {
    let bindings: Option<Vec<Binding>> =
        list.replace(' ', "").split(',').map(|word| Binding::parse(word, &PRODUCT)).collect();
    let passes_each_array_once = |bindings: &Vec<Binding>| {
        let count = |array: ArrayId| bindings.iter().filter(|&&binding| binding == Binding::Array(array)).count();
        // A plain sum has no B.
        count(ArrayId::Input(0)) == 1 && count(ArrayId::Input(1)) <= 1 && count(ArrayId::Output(0)) == 1
    };
    bindings.filter(passes_each_array_once).ok_or_else(|| {
        Error::usage(message!(
            "on a device, <call> lists a, b and c once each, and any of m, n, k, alpha and beta, \
             as in 'gemm((int)m, (int)n, (int)k, a, b, c)'"
        ))
    })
}

struct DeviceKernel {
    backend: Backend,
    device: Arc<dyn Device>,
    queue: Box<dyn Queue>,
    parameters: &'static Parameters,
    bindings: Vec<Binding>,
    /// None is one work-item for each element of the output.
    grid: Option<Geometry>,
    /// None is [`DEFAULT_BLOCK`].
    block: Option<Geometry>,
    /// Whether scalars are passed as `double`, and not as `float`.
    has_double_scalars: bool,
}

impl DeviceKernel {
    fn work_items(
        &self,
        geometry: &Option<Geometry>,
        default: [usize; 2],
        arguments: &Arguments,
    ) -> Result<[usize; 2]> {
        let size_named =
            |name: &str| self.parameters.sizes.iter().find(|size| size.name == name).map(|size| size.of(arguments));
        let items = geometry.as_ref().map_or(Some(default), |geometry| geometry.evaluate(size_named));
        items.ok_or_else(|| Error::usage("its grid is too large"))
    }

    fn scalar_bytes(&self, value: f64) -> [u8; 8] {
        if self.has_double_scalars { value.to_le_bytes() } else { u64::from((value as f32).to_bits()).to_le_bytes() }
    }
}

impl Kernel for DeviceKernel {
    fn call(&mut self, arguments: &mut Arguments) -> Result<()> {
        self.timed(arguments, 1).map(drop)
    }

    fn timed(&mut self, arguments: &mut Arguments, repeats: u32) -> Result<f64> {
        let output = &arguments.outputs[0];
        let across = output.shape().last().copied().unwrap_or(1);
        let items = self.work_items(&self.grid, [across, output.len() / across], arguments)?;
        let block = self.work_items(&self.block, DEFAULT_BLOCK, arguments)?;
        let sizes: Vec<_> =
            self.parameters.sizes.iter().map(|size| (size.of(arguments) as u64).to_le_bytes()).collect();
        let scalars: Vec<_> = arguments.scalars.iter().map(|&value| self.scalar_bytes(value)).collect();
        let scalar_size = if self.has_double_scalars { 8 } else { 4 };
        let mut args: Vec<Arg> = Vec::with_capacity(self.bindings.len());
        for binding in &self.bindings {
            args.push(match binding {
                // An array that the call has is filled in below.
                Binding::Array(_) => Arg::In(&[]),
                Binding::Size { index, bytes } => Arg::Value(&sizes[*index][..*bytes]),
                Binding::Scalar(index) => Arg::Value(&scalars[*index][..scalar_size]),
                Binding::Transposes(flags) => Arg::Value(flags),
            });
        }
        let inputs = (0..).map(ArrayId::Input).zip(arguments.inputs.iter_mut());
        for (id, array) in inputs.chain((0..).map(ArrayId::Output).zip(arguments.outputs.iter_mut())) {
            if let Some(place) = self.bindings.iter().position(|&binding| binding == Binding::Array(id)) {
                // The inputs come back too, with their margins, so that a write to them or past them shows.
                args[place] = Arg::InOut(array.memory_mut());
            }
        }
        let items = [0, 1].map(|axis| items[axis].next_multiple_of(block[axis]));
        let launch = Launch { args, items, block: Some(block), repeats };
        crate::fenv::standard(|| self.queue.run(launch))
            .map_err(|error| error.reworded(|cause| message!("it {}", cause)))
    }

    fn takes_scalar(&self, index: usize) -> bool {
        self.bindings.contains(&Binding::Scalar(index))
    }

    fn backend(&self) -> Option<Backend> {
        Some(self.backend)
    }

    fn build_on_same_device(&self, source: &str) -> Result<Box<dyn Kernel>> {
        let Parameters { inputs, outputs, sizes, .. } = self.parameters;
        let arrays = (0..inputs.len()).map(ArrayId::Input).chain((0..outputs.len()).map(ArrayId::Output));
        let sizes = (0..sizes.len()).map(|index| Binding::Size { index, bytes: 8 });
        Ok(Box::new(DeviceKernel {
            device: self.device.clone(),
            queue: self.device.build(source, "lastbit_kernel", &[])?.queue()?,
            bindings: arrays.map(Binding::Array).chain(sizes).collect(),
            grid: None,
            block: None,
            ..*self
        }))
    }
}

pub(crate) fn open_kernel(
    target: &str,
    on_device: DeviceTarget,
    options: &KernelTargetOptions,
) -> Result<KernelSubject<'static>> {
    let DeviceTarget { backend, file, what: name } = on_device;
    let may_be_cublas = backend == Backend::Cuda && file.is_none();
    let cublas_format =
        CUBLAS.into_iter().find(|&(routine, _)| may_be_cublas && routine == name).map(|(_, format)| format);
    if !backend.definition().runs_matrix_kernels || file.is_none() && cublas_format.is_none() {
        return Err(Error::usage(
            "a kernel on a device is FILE.cl:KERNEL, FILE.cu:KERNEL, cuda:cublasSgemm or cuda:cublasDgemm",
        ));
    }
    let input = cublas_format.or(options.format).unwrap_or(Format::F32);
    let output = cublas_format.or(options.out_format).unwrap_or(input);
    KernelFormats { input, output }.check()?;
    let convention = options.abi.unwrap_or(CallingConvention::Mnk);
    let layout = options.layout;
    let bindings = match &options.call {
        _ if cublas_format.is_some() => {
            let transposes = Binding::Transposes([layout.a_transposed, layout.b_transposed].map(u8::from));
            [product_bindings("a, b, c, m, n, k, alpha, beta")?, vec![transposes]].concat()
        }
        Some(line) => product_bindings(
            line.trim().split_once('(').and_then(|(_, rest)| rest.strip_suffix(')')).unwrap_or_default(),
        )?,
        None => product_bindings(convention.default_arguments(true))?,
    };
    let Source { text: source, flags } = on_device.read_source(&options.cflags)?;
    let device = backend.choose(options.device.as_deref(), &[])?;
    if file.is_some() && source.trim().is_empty() {
        return Err(Error::build("the file is empty"));
    }
    let program = crate::fenv::standard(|| match cublas_format {
        Some(format) => device.vendor_gemm(format),
        None => device.build(&source, name, &flags),
    });
    let queue = program?.queue()?;
    let origin = device.info().origin(&flags);
    let kernel = Box::new(DeviceKernel {
        backend,
        device,
        queue,
        parameters: &PRODUCT,
        bindings,
        grid: options.grid.clone(),
        block: options.block.clone(),
        has_double_scalars: output == Format::F64,
    });
    Ok(KernelSubject { name: target.into(), convention, layout, input, output, kernel, origin })
}
