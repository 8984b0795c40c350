//! The table of back ends, and choosing one of a back end's devices.

use super::definition::Definition;
use super::interface::{Device, DeviceInfo, Devices};
use super::{cuda, opencl, wgsl};
use crate::math::Math;
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;
use std::sync::Arc;

macro_rules! backends {
    ($($(#[$doc:meta])* $variant:ident => $module:ident,)*) => {
        /// A device's language, and the driver that runs it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Backend {
            $($(#[$doc])* $variant,)*
        }

        impl Backend {
            /// Each back end with its name.
            pub const ALL: [(&str, Backend); [$(Backend::$variant),*].len()] =
                [$(($module::DEFINITION.name, Backend::$variant)),*];

            pub(super) fn definition(self) -> &'static Definition {
                match self {
                    $(Backend::$variant => &$module::DEFINITION,)*
                }
            }
        }
    };
}

backends! {
    /// OpenCL C, through the system's OpenCL loader.
    OpenCl => opencl,
    /// CUDA C++, through NVIDIA's driver and NVRTC.
    Cuda => cuda,
    /// WebGPU's shading language, through wgpu.
    Wgsl => wgsl,
}

impl Backend {
    /// Its prefix in a target such as `opencl:exp`.
    pub fn name(self) -> &'static str {
        self.definition().name
    }

    /// The built-ins that a survey tries in `format`.
    pub fn builtins(self, format: Format) -> Vec<String> {
        let lists = (self.definition().builtins.surveyed)(format);
        lists.iter().flat_map(|names| names.split_whitespace()).map(String::from).collect()
    }

    /// The format of a built-in's argument, if it is a cast.
    pub fn argument_format(self, name: &str) -> Option<Format> {
        self.definition().builtins.cast(name).map(|cast| cast.from)
    }

    pub(crate) fn math_flag(self, math: Math) -> &'static str {
        (self.definition().math_flag)(math)
    }

    /// At least one device, or an error that says how to get one.
    fn devices(self) -> Result<Devices> {
        let Definition { name, find_devices, how_to_install, .. } = self.definition();
        let cause = match find_devices.map(crate::fenv::standard) {
            Some(Ok(devices)) if !devices.is_empty() => return Ok(devices),
            Some(Ok(_)) => Error::device("its drivers list none"),
            Some(Err(cause)) => cause,
            None => Error::device(format!("this lastbit was built without its `{name}` feature")),
        };
        Err(cause.reworded(|cause| message!("there is no {} device: {}; {}", name, cause, how_to_install)))
    }

    /// Its devices, in the order that numbers them.
    pub fn list(self) -> Result<Vec<DeviceInfo>> {
        Ok(self.devices()?.iter().map(|device| device.info().clone()).collect())
    }

    /// The name of the specification that a device's built-ins must meet.
    pub fn specification(self, device: Option<&str>) -> Result<&'static str> {
        Ok(if self.choose(device, &[])?.info().is_embedded { "opencl-embedded" } else { self.name() })
    }

    /// Each built-in of a device as a target, with its format: the one that is wanted, or else each that it has.
    pub fn survey(self, device: Option<&str>, wanted: Option<Format>) -> Result<Vec<(String, Format)>> {
        let device = self.choose(device, wanted.as_slice())?;
        let formats = device.info().formats.iter().map(|claims| claims.format);
        let targets_in = |format: Format| {
            self.builtins(format).into_iter().map(move |name| (format!("{}:{name}", self.name()), format))
        };
        Ok(formats.filter(|&format| wanted.is_none_or(|wanted| wanted == format)).flat_map(targets_in).collect())
    }

    /// The device that has `wanted` as its number or in its name. By default it is the first GPU, or else the first
    /// device. It is an error if it lacks one of `formats`.
    pub(super) fn choose(self, wanted: Option<&str>, formats: &[Format]) -> Result<Arc<dyn Device>> {
        let devices = self.devices()?;
        let chosen = match wanted {
            None => devices.iter().min_by_key(|device| device.info().is_cpu),
            Some(text) => match text.parse::<usize>() {
                Ok(number) => devices.get(number),
                Err(_) => {
                    devices.iter().find(|device| device.info().name.to_lowercase().contains(&text.to_lowercase()))
                }
            },
        };
        let backend = self.name();
        let Some(chosen) = chosen else {
            let wanted = wanted.unwrap_or_default();
            let all = numbered(&devices, |_| true);
            return Err(Error::device(format!("there is no {backend} device `{wanted}`; choose from {all}")));
        };
        let Some(&lacking) = formats.iter().find(|&&format| chosen.info().claims(format).is_none()) else {
            return Ok(chosen.clone());
        };
        let name = &chosen.info().name;
        let others = numbered(&devices, |info| info.claims(lacking).is_some());
        Err(Error::device(if others.is_empty() {
            message!("{} has no {}, and nor has any other {} device here; see `lastbit list`", name, lacking, backend)
        } else {
            message!("{} has no {}; with <device>, choose {}", name, lacking, others)
        }))
    }
}

/// Lists some of the devices, as in `0 (NAME), 2 (NAME)`.
fn numbered(devices: &Devices, is_listed: impl Fn(&DeviceInfo) -> bool) -> String {
    let listed = devices.iter().map(|device| device.info()).enumerate().filter(|(_, info)| is_listed(info));
    listed.map(|(number, info)| format!("{number} ({})", info.name)).collect::<Vec<_>>().join(", ")
}
