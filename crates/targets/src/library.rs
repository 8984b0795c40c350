//! Loading shared libraries and finding their symbols.

pub(crate) mod mapped;

use lastbit_error::{Error, Result};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use std::ffi::{CStr, OsStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

/// A library that stays loaded: unloading one that started threads would crash them.
pub(crate) struct Loaded {
    handle: *mut c_void,
    /// That of a file that was built for this run.
    pub digest: String,
}

/// A library's calls to its own `exp` must not reach the system's.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
const OWN_SYMBOLS_FIRST: i32 = libc::RTLD_DEEPBIND;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
const OWN_SYMBOLS_FIRST: i32 = 0;

impl Loaded {
    /// Opens a file, or else a library on the system's search path.
    pub fn open(name: impl AsRef<OsStr>) -> Result<Loaded> {
        mapped::note_our_own();
        let name = Path::new(&name);
        let path = if name.is_file() { Path::new(".").join(name) } else { name.to_owned() };
        // SAFETY: running the library's initialisers is what the user asked for.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | OWN_SYMBOLS_FIRST) };
        library
            .map(|library| Loaded { handle: library.into_raw(), digest: String::new() })
            .map_err(|error| Error::build(error.to_string()))
    }

    /// Opens a driver on the system's search path, as if it had been linked.
    #[cfg_attr(not(any(feature = "cuda", feature = "opencl")), allow(dead_code))]
    pub fn shared(name: &str) -> Result<Loaded> {
        // SAFETY: as for `open`.
        let library = unsafe { Library::open(Some(name), RTLD_NOW | RTLD_LOCAL) };
        library
            .map(|library| Loaded { handle: library.into_raw(), digest: String::new() })
            .map_err(|error| Error::build(error.to_string()))
    }

    pub fn with_digest(self, file: &Path) -> Loaded {
        Loaded { digest: digest_of(file), ..self }
    }

    /// The address of a symbol of this library or of one that it needs.
    pub fn address(&self, symbol: &str) -> Option<*mut c_void> {
        // SAFETY: the handle is open for good, and the address is not used here.
        let address =
            unsafe { *ManuallyDrop::new(Library::from_raw(self.handle)).get::<*mut c_void>(symbol.as_bytes()).ok()? };
        (!address.is_null()).then_some(address)
    }

    /// Whether this is the library in `file`.
    pub fn is(&self, file: &Path) -> bool {
        Loaded::open(file).is_ok_and(|other| other.handle == self.handle)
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

pub(crate) fn digest_of(file: &Path) -> String {
    std::fs::read(file).map(|bytes| lastbit_system::digest(&bytes)).unwrap_or_default()
}
