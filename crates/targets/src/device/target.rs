//! A target on a device as the user writes it, and its source file.

use super::backend::Backend;
use lastbit_error::Result;
use std::path::Path;

const MAX_SOURCE_BYTES: u64 = 1 << 30;

/// A target such as `opencl:exp`, `wgsl:1/x` or `fast.cu:my_exp`.
#[derive(Clone, Copy, Debug)]
pub struct DeviceTarget<'a> {
    /// The back end that its prefix or its file's extension names.
    pub backend: Backend,
    /// Its source file, if it has one.
    pub file: Option<&'a str>,
    /// What follows the colon: a function in the file, or else a built-in or an expression.
    pub what: &'a str,
}

/// What a device's compiler is given.
pub(super) struct Source {
    /// That of the user's file, or nothing.
    pub text: String,
    pub flags: Vec<String>,
}

impl<'a> DeviceTarget<'a> {
    /// None if the target is not on a device.
    pub fn parse(target: &'a str) -> Option<DeviceTarget<'a>> {
        let backends = || Backend::ALL.into_iter().map(|(_, backend)| backend);
        let (prefix, what) = target.split_once(':')?;
        if let Some(backend) = backends().find(|backend| prefix.eq_ignore_ascii_case(backend.name())) {
            return Some(DeviceTarget { backend, file: None, what: what.trim() });
        }
        let (file, what) = target.rsplit_once(':')?;
        let extension = Path::new(file).extension()?.to_str()?.trim().to_lowercase();
        let backend = backends().find(|backend| backend.definition().extensions.contains(&extension.as_str()))?;
        Some(DeviceTarget { backend, file: Some(file), what })
    }

    /// Reads its file. The file's folder is added to the flags, so that its `#include`s are found.
    pub(super) fn read_source(&self, cflags: &str) -> Result<Source> {
        let mut flags = crate::compile::split_flags(cflags)?;
        let Some(file) = self.file else { return Ok(Source { text: String::new(), flags }) };
        let text = lastbit_system::read_text(file.as_ref(), MAX_SOURCE_BYTES)?;
        if self.backend.definition().has_includes && text.contains("#include") {
            let folder = std::path::absolute(file).ok().and_then(|path| Some(path.parent()?.to_str()?.to_owned()));
            // OpenCL splits its options at spaces, whatever the quotes.
            flags.extend(folder.filter(|folder| !folder.contains([' ', '"'])).map(|folder| format!("-I{folder}")));
        }
        Ok(Source { text, flags })
    }
}
