//! Readers that the program around lastbit adds, as the Python package does for torch's pickles.

use crate::files::memory::Tensors;
use crate::files::paths::has_extension;
use lastbit_error::Result;
use std::path::Path;
use std::sync::{PoisonError, RwLock};

type ReadFile = fn(&Path) -> Result<Tensors>;

struct HostReader {
    extensions: &'static [&'static str],
    read: ReadFile,
}

/// They belong to the process, not to a run: a worker process adds its own when its host starts.
static HOST_READERS: RwLock<Vec<HostReader>> = RwLock::new(Vec::new());

/// From now on, files with these extensions are read by `read`, whatever they hold.
pub fn add_reader(extensions: &'static [&'static str], read: fn(&Path) -> Result<Tensors>) {
    HOST_READERS.write().unwrap_or_else(PoisonError::into_inner).push(HostReader { extensions, read });
}

pub(super) fn reader_for(path: &Path) -> Option<ReadFile> {
    let readers = HOST_READERS.read().unwrap_or_else(PoisonError::into_inner);
    readers.iter().find(|reader| has_extension(path, reader.extensions)).map(|reader| reader.read)
}
