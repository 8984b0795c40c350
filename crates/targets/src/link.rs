//! From a target such as `expf`, `./libfast.so:my_exp` or `fast.c:my_exp` to its source file or its address.

use crate::compile::is_source;
use crate::library::{self, Library};
use crate::symbol;
use crate::target::Origin;
use lastbit_error::{Error, Result};
use std::path::Path;

/// A target that names a function of C or C++.
#[derive(Clone, Copy)]
pub(crate) struct SymbolTarget<'a> {
    /// The library or source file before the colon. Without one, the symbol is the system's.
    pub place: Option<&'a str>,
    pub symbol: &'a str,
}

impl<'a> SymbolTarget<'a> {
    pub fn parse(target: &'a str) -> Result<SymbolTarget<'a>> {
        // A C++ name has colons of its own, in pairs.
        let is_single = |&at: &usize| !target[..at].ends_with(':') && !target[at + 1..].starts_with(':');
        let parsed = match target.rmatch_indices(':').map(|(at, _)| at).find(is_single) {
            Some(at) => SymbolTarget { place: Some(&target[..at]), symbol: &target[at + 1..] },
            None => SymbolTarget { place: None, symbol: target },
        };
        let may_be_cpp = parsed.source().is_some();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || (may_be_cpp && ":<>, ".contains(c));
        if parsed.symbol.is_empty() || !parsed.symbol.chars().all(is_allowed) || parsed.place == Some("") {
            return Err(Error::usage(
                "a target is a symbol (expf), LIBRARY:SYMBOL (./libfast.so:my_exp), FILE:FUNCTION (fast.c:my_exp), \
                 opencl:exp or its like, or exec:COMMAND",
            ));
        }
        Ok(parsed)
    }

    /// Its source file, unless it is in a library.
    pub fn source(&self) -> Option<&'a Path> {
        self.place.filter(|place| is_source(place)).map(Path::new)
    }

    /// An error if it has a source file that cannot be opened, which a compiler would report less clearly.
    pub fn check_readable(&self) -> Result<()> {
        let Some(path) = self.source() else { return Ok(()) };
        let unreadable = |cause| Error::input(format!("cannot read {}: {cause}", path.display()));
        std::fs::File::open(path).map(drop).map_err(unreadable)
    }
}

/// A symbol that was found in a library.
pub(crate) struct Linked {
    pub address: usize,
    /// The library's file, with links resolved.
    pub file: std::path::PathBuf,
    pub origin: Origin,
}

/// Loads the library at `place`, or else the system's, and finds `symbol` in it.
pub(crate) fn link(place: Option<&str>, symbol: &str) -> Result<Linked> {
    let name = place.unwrap_or(symbol::system_library(symbol));
    let library = Library::open(name)
        .map_err(|cause| Error::build(format!("cannot load the library: {cause}; check its path")))?;
    let Some(address) = library.address(symbol) else {
        let advice = match symbol::nearest_c_name(symbol).filter(|near| library.address(near).is_some()) {
            Some(near) => format!("did you mean `{near}`?"),
            None if place.is_none() => format!("name its library or file, as in fast.c:{symbol}"),
            None => "`nm -D` lists a library's symbols".into(),
        };
        return Err(Error::build(format!("{name} has no symbol `{symbol}`; {advice}")));
    };
    // The loader also searches a library's dependencies, so `libfast.so:expf` could silently be the system's `expf`.
    let file = library::file_of(address).unwrap_or(name.into());
    if place.is_some() && !library.is_from(&file) {
        let lender = file.display();
        return Err(Error::build(format!("{name} has no symbol `{symbol}` of its own; it takes that from {lender}")));
    }
    let file = file.canonicalize().unwrap_or(file);
    let mut origin = vec![("library", file.display().to_string())];
    origin.extend(library::glibc_version().map(|version| ("glibc", version)));
    Ok(Linked { address: address as usize, file, origin })
}

/// Whether `address` is that of `symbol` in the system's C library, libmvec or SLEEF.
pub(crate) fn is_system_symbol(symbol: &str, address: usize) -> bool {
    Library::open(symbol::system_library(symbol)).is_ok_and(|system| system.address(symbol) == Some(address as *mut _))
}
