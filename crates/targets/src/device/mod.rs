//! Code on a GPU or the like. Each back end is loaded when it is first used, so that none need be installed.

// With a back end left out of the build, some of what they share goes unused.
#![cfg_attr(not(all(feature = "cuda", feature = "opencl", feature = "wgsl")), allow(dead_code, unused_macros))]

/// A table of a library's functions, each of which returns a status unless it says otherwise.
macro_rules! api {
    ($table:ident { $($name:ident($($arg:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case, clippy::type_complexity)]
        struct $table {
            $($name: unsafe extern "C" fn($($arg),*) -> api!(@result $($result)?),)*
        }

        impl $table {
            /// From the first of these libraries that loads.
            fn load(names: &[&str]) -> Result<$table> {
                let library = names.iter().find_map(|name| crate::library::Loaded::shared(name).ok());
                let library = library.ok_or_else(|| Error::device(format!("{} was not found", names[0])))?;
                let address = |name: &str| library.address(name).ok_or_else(|| Error::device(format!("{} is too old to have {name}", names[0])));
                // SAFETY: each signature is that of the library's header.
                Ok(unsafe { $table { $($name: std::mem::transmute_copy(&address(stringify!($name))?),)* } })
            }
        }
    };
    (@result) => { i32 };
    (@result $result:ty) => { $result };
}

mod builtins;
#[cfg(feature = "cuda")]
pub mod cuda;
mod function;
mod matrix;
#[cfg(feature = "opencl")]
mod opencl;
mod source;
#[cfg(feature = "wgsl")]
mod wgsl;

pub use function::sources;
pub(crate) use function::{named, open};
pub(crate) use matrix::open_kernel;

use lastbit_error::{Error, Result};
use lastbit_float::{Format, names};
use std::sync::Arc;

/// A device's language, and the back end that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Backend {
    OpenCl,
    Cuda,
    Wgsl,
}

/// What a device says of its arithmetic in one format.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Claims {
    pub format: Format,
    /// None if it makes no promise.
    pub subnormals: Option<bool>,
    /// If not, it rounds toward zero.
    pub rounds_to_nearest: bool,
    pub infinity_and_nan: bool,
    /// Whether it can be asked for correctly rounded division and square roots.
    pub correct_division: bool,
}

impl Claims {
    /// Those of a device that follows IEEE 754.
    pub const fn ieee(format: Format) -> Claims {
        Claims {
            format,
            subnormals: Some(true),
            rounds_to_nearest: true,
            infinity_and_nan: true,
            correct_division: true,
        }
    }
}

/// A device, for people to read.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct DeviceInfo {
    pub name: String,
    pub driver: String,
    /// Whether it runs on this machine's own cores.
    pub is_cpu: bool,
    /// Whether it has OpenCL's embedded profile, whose limits are wider.
    pub is_embedded: bool,
    pub formats: Vec<Claims>,
}

/// An argument of a kernel.
enum Arg<'a> {
    In(&'a [u8]),
    /// It comes back through pinned or mapped memory.
    Out(&'a mut [u8]),
    InOut(&'a mut [u8]),
    Value(&'a [u8]),
}

struct Launch<'a> {
    args: Vec<Arg<'a>>,
    /// The work-items in each dimension, which the block divides if there is one.
    items: [usize; 2],
    block: Option<[usize; 2]>,
    repeats: u32,
}

trait Device: Send + Sync {
    fn info(&self) -> &DeviceInfo;
    /// An error has the compiler's log.
    fn build(&self, source: &str, entry: &str, flags: &[String]) -> Result<Box<dyn Program>>;
}

trait Program: Send + Sync {
    /// One thread's own queue and buffers.
    fn queue(&self) -> Result<Box<dyn Queue>>;
}

trait Queue {
    /// Waits for the results. Gives the seconds of one repeat by the device's clock, or 0 if it has none.
    fn run(&mut self, launch: Launch) -> Result<f64>;
}

impl Backend {
    /// Each with its name, which is also its scheme in a target.
    pub const ALL: [(&str, Backend); 3] =
        [("opencl", Backend::OpenCl), ("cuda", Backend::Cuda), ("wgsl", Backend::Wgsl)];

    /// Its scheme in a target.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    /// The back end of a target such as `opencl:exp` or `fast.cu:my_exp`, with its file if it has one, and the rest.
    pub fn of(target: &str) -> Option<(Backend, Option<&str>, &str)> {
        let (scheme, rest) = target.split_once(':')?;
        if let Some((_, backend)) = Self::ALL.iter().find(|(name, _)| scheme.eq_ignore_ascii_case(name)) {
            return Some((*backend, None, rest.trim()));
        }
        let (file, symbol) = target.rsplit_once(':')?;
        let extensions =
            [("cl", Backend::OpenCl), ("cu", Backend::Cuda), ("cuh", Backend::Cuda), ("wgsl", Backend::Wgsl)];
        Some((
            names::choose("", std::path::Path::new(file).extension()?.to_str()?, &extensions).ok()?,
            Some(file),
            symbol,
        ))
    }

    fn devices(self) -> Result<Vec<Arc<dyn Device>>> {
        let found: Result<Vec<Arc<dyn Device>>> = crate::fenv::standard(|| match self {
            #[cfg(feature = "opencl")]
            Backend::OpenCl => opencl::devices(),
            #[cfg(feature = "cuda")]
            Backend::Cuda => cuda::devices(),
            #[cfg(feature = "wgsl")]
            Backend::Wgsl => wgsl::devices(),
            #[allow(unreachable_patterns)]
            _ => Err(Error::device(format!("this lastbit was built without its `{}` feature", self.name()))),
        });
        let remedy = [
            "install a vendor's OpenCL driver, or PoCL for the CPU (pocl-opencl-icd on Debian)",
            "it needs an NVIDIA GPU and its driver",
            "install a Vulkan driver, or lavapipe for the CPU (mesa-vulkan-drivers on Debian)",
        ];
        let found =
            found.and_then(|all| if all.is_empty() { Err(Error::device("its drivers list none")) } else { Ok(all) });
        found.map_err(|cause| {
            Error::device(format!("there is no {} device: {cause}; {}", self.name(), remedy[self as usize]))
        })
    }

    /// Its devices, in the order that numbers them.
    pub fn list(self) -> Result<Vec<DeviceInfo>> {
        Ok(self.devices()?.iter().map(|device| device.info().clone()).collect())
    }

    /// The name of the specification that a device's built-ins must meet.
    pub fn specification(self, device: Option<&str>) -> Result<&'static str> {
        Ok(if self.choose(device, &[])?.info().is_embedded { "opencl-embedded" } else { self.name() })
    }

    /// Each built-in of a device, as a target, in each of its formats or in the one that is wanted.
    pub fn survey(self, device: Option<&str>, format: Option<Format>) -> Result<Vec<(String, Format)>> {
        let device = self.choose(device, format.as_slice())?;
        let formats = device
            .info()
            .formats
            .iter()
            .map(|claims| claims.format)
            .filter(|&own| format.is_none_or(|format| format == own));
        let each = |format: Format| {
            self.builtins(format).into_iter().map(move |name| (format!("{}:{name}", self.name()), format))
        };
        Ok(formats.flat_map(each).collect())
    }

    /// The device with this number or with this in its name; or else the first GPU, or the first device.
    fn choose(self, wanted: Option<&str>, formats: &[Format]) -> Result<Arc<dyn Device>> {
        let devices = self.devices()?;
        let each = |keep: &dyn Fn(&DeviceInfo) -> bool| {
            let kept = devices.iter().enumerate().filter(|(_, device)| keep(device.info()));
            kept.map(|(number, device)| format!("{number} ({})", device.info().name)).collect::<Vec<_>>().join(", ")
        };
        let chosen = match wanted.map(|wanted| (wanted, wanted.parse::<usize>())) {
            None => devices.iter().min_by_key(|device| device.info().is_cpu),
            Some((_, Ok(number))) => devices.get(number),
            Some((part, _)) => {
                devices.iter().find(|device| device.info().name.to_lowercase().contains(&part.to_lowercase()))
            }
        };
        let chosen = chosen.ok_or_else(|| {
            Error::device(format!(
                "there is no {} device `{}`; choose from {}",
                self.name(),
                wanted.unwrap_or_default(),
                each(&|_| true)
            ))
        })?;
        let has = |info: &DeviceInfo, format: Format| info.formats.iter().any(|claims| claims.format == format);
        match formats.iter().find(|&&format| !has(chosen.info(), format)) {
            None => Ok(chosen.clone()),
            Some(&format) => Err(match each(&|info| has(info, format)) {
                others if others.is_empty() => Error::device(format!(
                    "{} has no {format}, and nor has any other {} device here; see `lastbit list`",
                    chosen.info().name,
                    self.name()
                )),
                others => {
                    Error::device(format!("{} has no {format}; with --device, choose {others}", chosen.info().name))
                }
            }),
        }
    }
}

fn origin(info: &DeviceInfo, flags: &[String]) -> crate::Origin {
    let flags = (!flags.is_empty()).then(|| ("flags", flags.join(" ")));
    [("device", info.name.clone()), ("driver", info.driver.clone())].into_iter().chain(flags).collect()
}

/// A file's text, and the flags with its folder added for its `#include`s.
fn read(backend: Backend, file: Option<&str>, flags: &str) -> Result<(String, Vec<String>)> {
    let mut flags = crate::compile::words(flags, "--cflags")?;
    let Some(file) = file else { return Ok((String::new(), flags)) };
    let text = std::fs::read_to_string(file).map_err(|error| Error::device(format!("cannot read {file}: {error}")))?;
    let folder = std::path::absolute(file).ok().and_then(|path| Some(path.parent()?.to_str()?.to_owned()));
    // OpenCL splits its options at spaces, whatever the quotes.
    let folder =
        folder.filter(|folder| backend != Backend::Wgsl && text.contains("#include") && !folder.contains([' ', '"']));
    flags.extend(folder.map(|folder| format!("-I{folder}")));
    Ok((text.trim_start_matches('\u{feff}').to_owned(), flags))
}

fn c_text(text: &str) -> Result<std::ffi::CString> {
    std::ffi::CString::new(text).map_err(|_| Error::device("the source or its flags hold a NUL byte"))
}

fn from_c(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned()
}
