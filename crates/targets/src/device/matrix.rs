//! A matrix kernel on a device: a user's own in OpenCL or CUDA, or cuBLAS.

use super::{Arg, Backend, Device, Launch, Queue};
use crate::{Kernel, KernelSubject, KernelTargetOptions, Layout, Operation, Shape, kernel_formats};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::sync::Arc;

const CUBLAS: [(&str, Format); 2] = [("cublasSgemm", Format::F32), ("cublasDgemm", Format::F64)];
const USUAL_BLOCK: [usize; 2] = [16, 4];

/// One or two sizes, each made of `m`, `n`, `k` and whole numbers with `*` and `/`. Division rounds up.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry(String);

impl Geometry {
    fn at(&self, Shape { m, n, k }: Shape) -> Option<[usize; 2]> {
        let value = |word: &str| {
            [("m", m), ("n", n), ("k", k)]
                .iter()
                .find(|own| own.0 == word.trim())
                .map(|own| own.1)
                .or(word.trim().parse().ok())
                .filter(|&own| own > 0)
        };
        let size = |text: &str| {
            let operators = ["*"].into_iter().chain(text.matches(['*', '/']));
            operators.zip(text.split(['*', '/'])).try_fold(1usize, |size, (operator, word)| {
                if operator == "*" { size.checked_mul(value(word)?) } else { Some(size.div_ceil(value(word)?)) }
            })
        };
        let (across, down) = self.0.split_once(',').unwrap_or((&self.0, "1"));
        Some([size(across)?, size(down)?])
    }
}

impl std::str::FromStr for Geometry {
    type Err = Error;

    fn from_str(text: &str) -> Result<Geometry> {
        let geometry = Geometry(text.to_lowercase());
        geometry
            .at(Shape { m: 1, n: 1, k: 1 })
            .map(|_| geometry)
            .ok_or_else(|| Error::device("write one or two sizes in m, n, k, * and /, such as n/4,m or 16,16"))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Parameter {
    /// A, B or C.
    Matrix(usize),
    /// M, N or K, in this many bytes.
    Size(usize, usize),
    /// Alpha or beta.
    Scale(usize),
    Layout,
}

/// Reads `gemm((int)m, (int)n, (int)k, a, b, c)`.
fn parameters(line: &str) -> Result<Vec<Parameter>> {
    let list =
        line.trim().split_once('(').and_then(|(_, rest)| rest.strip_suffix(')')).unwrap_or_default().replace(' ', "");
    let one = |word: &str| {
        let (name, bytes) = ["(int)", "(uint)", "(unsigned)"]
            .iter()
            .find_map(|cast| Some((word.strip_prefix(cast)?, 4)))
            .unwrap_or((word, 8));
        match ["a", "b", "c", "m", "n", "k", "alpha", "beta"].iter().position(|own| *own == name)? {
            place @ ..3 => Some(Parameter::Matrix(place)),
            place @ 3..6 => Some(Parameter::Size(place - 3, bytes)),
            place => Some(Parameter::Scale(place - 6)),
        }
    };
    let all: Option<Vec<Parameter>> = list.split(',').map(one).collect();
    let count = |all: &[Parameter], matrix: usize| all.iter().filter(|own| **own == Parameter::Matrix(matrix)).count();
    all.filter(|all| count(all, 2) == 1 && count(all, 0) == 1 && count(all, 1) <= 1).ok_or_else(|| Error::device("on a device, --call lists a, b and c once each, and any of m, n, k, alpha and beta, as in 'gemm((int)m, (int)n, (int)k, a, b, c)'"))
}

struct OnDevice {
    backend: Backend,
    device: Arc<dyn Device>,
    queue: Box<dyn Queue>,
    parameters: Vec<Parameter>,
    /// None is one work-item for each output, and the usual block.
    geometry: [Option<Geometry>; 2],
    layout: Layout,
    output: Format,
}

impl Kernel for OnDevice {
    fn multiply(&mut self, shape: Shape, matrices: [&mut [u8]; 3], scale: [f64; 2]) -> Result<()> {
        self.timed(shape, matrices, scale, 1).map(drop)
    }

    fn timed(
        &mut self,
        shape @ Shape { m, n, k }: Shape,
        matrices: [&mut [u8]; 3],
        scale: [f64; 2],
        repeats: u32,
    ) -> Result<f64> {
        let sized = |side: usize, usual: [usize; 2]| {
            self.geometry[side]
                .as_ref()
                .map_or(Some(usual), |own| own.at(shape))
                .ok_or_else(|| Error::device("its grid is too large"))
        };
        let (items, block) = (sized(0, [n, m])?, sized(1, USUAL_BLOCK)?);
        let (sizes, layout) = ([m, n, k].map(|size| (size as u64).to_le_bytes()), self.layout.0.map(u8::from));
        let scales = scale.map(|value| {
            if self.output == Format::F64 {
                value.to_le_bytes().to_vec()
            } else {
                (value as f32).to_le_bytes().to_vec()
            }
        });
        let mut matrices = matrices.map(Some);
        let arg = |parameter: &Parameter| match *parameter {
            // The inputs come back too, so that a write to them or past them shows.
            Parameter::Matrix(place) => {
                matrices[place].take().filter(|bytes| !bytes.is_empty()).map_or(Arg::In(&[]), Arg::InOut)
            }
            Parameter::Size(place, bytes) => Arg::Value(&sizes[place][..bytes]),
            Parameter::Scale(place) => Arg::Value(&scales[place]),
            Parameter::Layout => Arg::Value(&layout),
        };
        let launch = Launch {
            args: self.parameters.iter().map(arg).collect(),
            items: [0, 1].map(|side| items[side].next_multiple_of(block[side])),
            block: Some(block),
            repeats,
        };
        crate::fenv::standard(|| self.queue.run(launch)).map_err(|cause| Error::device(format!("it {cause}")))
    }

    fn scalars(&self) -> [bool; 2] {
        [0, 1].map(|place| self.parameters.contains(&Parameter::Scale(place)))
    }

    fn backend(&self) -> Option<Backend> {
        Some(self.backend)
    }

    fn sibling(&self, source: &str) -> Result<Box<dyn Kernel>> {
        let (queue, parameters) =
            (self.device.build(source, "lastbit_kernel", &[])?.queue()?, parameters("f(a, b, c, m, n, k)")?);
        Ok(Box::new(OnDevice { device: self.device.clone(), queue, parameters, geometry: [None, None], ..*self }))
    }
}

pub(crate) fn open_kernel(
    target: &str,
    (backend, file, name): (Backend, Option<&str>, &str),
    request: &KernelTargetOptions,
) -> Result<KernelSubject<'static>> {
    let library = CUBLAS.iter().find(|own| (backend, file, own.0) == (Backend::Cuda, None, name));
    if backend == Backend::Wgsl || file.is_none() && library.is_none() {
        return Err(Error::device(
            "a kernel on a device is FILE.cl:KERNEL, FILE.cu:KERNEL, cuda:cublasSgemm or cuda:cublasDgemm",
        ));
    }
    let input = library.map(|own| own.1).or(request.format).unwrap_or(Format::F32);
    let [input, output] = kernel_formats([input, request.out_format.filter(|_| library.is_none()).unwrap_or(input)])?;
    let operation = request.abi.unwrap_or(Operation::Mnk);
    let usual =
        ["f(a, c, k)", "f(a, b, c, k)", "f(a, b, c, m, k)", "f(a, b, c, k)", "f(a, b, c, m, n, k)"][operation as usize];
    let parameters = match library {
        Some(_) => [parameters("f(a, b, c, m, n, k, alpha, beta)")?, vec![Parameter::Layout]].concat(),
        None => parameters(request.call.as_deref().unwrap_or(usual))?,
    };
    let ((source, flags), device) =
        (super::read(backend, file, &request.cflags)?, backend.choose(request.device.as_deref(), &[])?);
    if file.is_some() && source.trim().is_empty() {
        return Err(Error::device("the file is empty"));
    }
    let (queue, origin) =
        (crate::fenv::standard(|| device.build(&source, name, &flags))?.queue()?, super::origin(device.info(), &flags));
    let (geometry, layout) = ([request.grid.clone(), request.block.clone()], request.layout);
    let kernel = Box::new(OnDevice { backend, device, queue, parameters, geometry, layout, output });
    Ok(KernelSubject { name: target.into(), operation, layout, input, output, kernel, origin })
}
