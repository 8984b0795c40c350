//! Loading shared libraries and finding their symbols.

pub(crate) mod mapped;

use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};
use std::ffi::{CStr, OsStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

/// A loaded library. It is never unloaded, since that would crash any threads that it has started.
pub(crate) struct Library {
    handle: *mut c_void,
    /// The digest of its file if it was built for this run, and otherwise empty.
    pub digest: String,
}

/// The `dlopen` flag that makes a library's calls to its own `exp` reach that one, and not the system's.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
const OWN_SYMBOLS_FIRST: i32 = libc::RTLD_DEEPBIND;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
const OWN_SYMBOLS_FIRST: i32 = 0;

impl Library {
    /// Opens a file, or else a library of that name on the system's search path.
    pub fn open(name: impl AsRef<OsStr>) -> Result<Library, libloading::Error> {
        mapped::remember_host_files();
        let name = Path::new(&name);
        // The loader looks in the current folder only for a name that has a slash.
        let path = if name.is_file() { Path::new(".").join(name) } else { name.to_owned() };
        // SAFETY: running the library's initialisers is what the user asked for.
        let library = unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | OWN_SYMBOLS_FIRST) }?;
        Ok(Library { handle: library.into_raw(), digest: String::new() })
    }

    /// Records the digest of `file`, which may be removed afterwards.
    pub fn with_digest(self, file: &Path) -> Library {
        Library { digest: digest_of(file), ..self }
    }

    /// The address of a symbol of this library, or of one that it depends on.
    pub fn address(&self, symbol: &str) -> Option<*mut c_void> {
        // SAFETY: the handle is never closed, and the address is not used here.
        let address = unsafe {
            *ManuallyDrop::new(unix::Library::from_raw(self.handle)).get::<*mut c_void>(symbol.as_bytes()).ok()?
        };
        (!address.is_null()).then_some(address)
    }

    /// Whether this library was loaded from `file`.
    pub fn is_from(&self, file: &Path) -> bool {
        Library::open(file).is_ok_and(|other| other.handle == self.handle)
    }
}

/// The file that an address was loaded from.
pub(crate) fn file_of(address: *mut c_void) -> Option<PathBuf> {
    // SAFETY: `dladdr` fills the structure, whose name is a C string when it succeeds.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null())
            .then(|| PathBuf::from(&*CStr::from_ptr(info.dli_fname).to_string_lossy()))
    }
}

/// The version of glibc, where that is the C library.
pub(crate) fn glibc_version() -> Option<String> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it returns a static C string.
    return Some(unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy().into_owned());
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    None
}

/// The digest of a file's bytes, or nothing if it cannot be read.
pub(crate) fn digest_of(file: &Path) -> String {
    std::fs::read(file).map(|bytes| lastbit_system::digest(&bytes)).unwrap_or_default()
}
