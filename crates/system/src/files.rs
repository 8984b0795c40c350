//! Writing a file whole or not at all, or through to a stream.

use lastbit_error::{Error, Result};
use std::io::Write;
use std::path::{Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Where an output goes.
pub enum Sink {
    /// `-`, or a link to descriptor 1.
    StandardOutput,
    /// A device, a FIFO or an open descriptor, which is written through.
    Stream,
    /// A regular file, or none yet, which is replaced whole.
    File,
}

/// The folder that holds a file, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A path and, if it is a symbolic link, each path in its chain.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    std::iter::successors(Some(path.to_owned()), |path| Some(folder_of(path).join(path.read_link().ok()?)))
        .take(MAX_LINKS)
}

/// Where a link leads, even if nothing is there yet.
pub fn resolved(path: &Path) -> PathBuf {
    links(path).last().unwrap_or(path.into())
}

impl Sink {
    /// Where this path leads.
    pub fn of(path: &Path) -> Sink {
        let descriptors = Path::new("/dev/fd").canonicalize().ok();
        match links(path).find(|link| descriptors.is_some() && folder_of(link).canonicalize().ok() == descriptors) {
            _ if path == "-" => Sink::StandardOutput,
            Some(descriptor) if descriptor.ends_with("1") => Sink::StandardOutput,
            Some(_) => Sink::Stream,
            None if path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir()) => Sink::Stream,
            None => Sink::File,
        }
    }
}

/// Writes to standard output and flushes it. A closed pipe is not an error.
pub fn write_standard_output(bytes: &[u8]) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    // A reader such as `head` has seen all that it wants.
    stdout
        .write_all(bytes)
        .and_then(|()| stdout.flush())
        .or_else(|error| if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Prepares to write an output. The closure writes it, and returns the name to show the user. A regular file appears
/// whole or not at all. A trial file is created right away, so that a bad path is reported before the long work.
pub fn atomic(path: &Path) -> Result<impl FnOnce(&[u8]) -> Result<String>> {
    use std::os::unix::fs::PermissionsExt;
    let failed = move |error: std::io::Error| Error::system(format!("cannot write {}: {error}", path.display()));
    // A file that is there keeps its permissions, and a link to it stays a link.
    let sink = Sink::of(path);
    let real = resolved(path);
    let permissions = path.metadata().map(|file| file.permissions()).ok();
    let folder = folder_of(&real).to_owned();
    let create = move || {
        tempfile::Builder::new()
            .permissions(permissions.clone().unwrap_or(PermissionsExt::from_mode(0o666)))
            .tempfile_in(&folder)
    };
    match sink {
        Sink::File if path.is_dir() => {
            return Err(Error::usage(format!("cannot write {}: it is a folder; name a file", path.display())));
        }
        Sink::File if real.is_symlink() => {
            return Err(Error::usage(format!("cannot write {}: its links form a ring", path.display())));
        }
        Sink::File => drop(create().map_err(failed)?),
        Sink::StandardOutput | Sink::Stream => {}
    }
    Ok(move |bytes: &[u8]| {
        let append = |path: &Path| std::fs::File::options().append(true).open(path)?.write_all(bytes);
        match sink {
            Sink::StandardOutput => {
                write_standard_output(bytes).map_err(failed)?;
                return Ok("standard output".into());
            }
            Sink::Stream => append(path).map_err(failed)?,
            Sink::File => {
                let mut file = create().map_err(failed)?;
                file.write_all(bytes).and_then(|()| file.as_file().sync_all()).map_err(failed)?;
                file.persist(real).map_err(|error| failed(error.error))?;
            }
        }
        Ok(path.display().to_string())
    })
}

/// A file's extension, in lower case, or empty.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
