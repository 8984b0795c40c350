//! A folder, every file of which is compared. A tensor's file is named by its path without the extension.

use super::file::{self, RAW_EXTENSIONS};
use super::formats;
use crate::files::content::{Collection, Entry, Metadata, Opened, check_tensor_count, not_a_tensor};
use crate::files::paths::{has_extension, label};
use crate::files::storage::{self, unreadable};
use lastbit_error::{Error, Result};
use std::fs::File;
use std::path::{Path, PathBuf};

const MAX_DEPTH: usize = 32;
/// Beside those of raw bytes and of the binary formats, the extensions that say that a file holds a tensor.
const TENSOR_EXTENSIONS: &[&str] = &["txt", "csv", "tsv", "dat", "out", "pt", "pth"];
/// These are never read as text tensors, whose titles may differ. They must be equal in every byte.
const DOCUMENT_EXTENSIONS: &[&str] =
    &["md", "rst", "yaml", "yml", "toml", "ini", "log", "py", "sh", "c", "h", "png", "jpg", "svg", "pdf", "html", "db"];

pub(super) fn read(path: &Path, allows_raw: bool) -> Result<Opened> {
    let mut walk = FolderWalk { allows_raw, found: Collection::default(), documents: 0 };
    walk.add_folder(path, "", 0)?;
    let FolderWalk { mut found, documents, .. } = walk;
    // A folder of nothing but documents counts as empty, and so is refused.
    if documents == found.entries.len() {
        found.entries.clear();
    }
    found.sort_by_name();
    if let Some([first, second]) = found.entries.array_windows().find(|[first, second]| first.name == second.name) {
        return Err(Error::input(format!(
            "{} and {} would both be named {:?}; remove or rename one",
            first.label, second.label, first.name
        )));
    }
    Ok(Opened::Many(found))
}

/// Opening a pipe or a device that lies in the folder might never end.
fn check_plain_file(path: &Path) -> Result<()> {
    if path.is_file() { Ok(()) } else { Err(Error::input("it is not a plain file")) }
}

struct FolderWalk {
    allows_raw: bool,
    found: Collection,
    /// How many of the entries are documents.
    documents: usize,
}

impl FolderWalk {
    /// `prefix` leads the names of its tensors, and is empty or ends with a slash.
    fn add_folder(&mut self, folder: &Path, prefix: &str, depth: usize) -> Result<()> {
        let in_folder = |cause: Error| cause.about(label(folder));
        if depth > MAX_DEPTH {
            let cause = format!("it is more than {MAX_DEPTH} folders deep; check for a link that loops");
            return Err(in_folder(Error::input(cause)));
        }
        for item in folder.read_dir().map_err(unreadable).map_err(in_folder)? {
            let path = item.map_err(unreadable).map_err(in_folder)?.path();
            let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if path.is_dir() {
                self.add_folder(&path, &format!("{prefix}{file_name}/"), depth + 1)?;
            } else {
                self.add_file(path, prefix, &file_name)?;
            }
            check_tensor_count(self.found.entries.len()).map_err(in_folder)?;
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf, prefix: &str, file_name: &str) -> Result<()> {
        let format = formats::by_extension(&path);
        let is_named_as_tensor =
            format.is_some() || has_extension(&path, TENSOR_EXTENSIONS) || has_extension(&path, RAW_EXTENSIONS);
        let stem = file_name.rsplit_once('.').filter(|_| is_named_as_tensor).map_or(file_name, |(stem, _)| stem);
        let is_document =
            has_extension(&path, DOCUMENT_EXTENSIONS) || ["readme", "license"].contains(&stem.to_lowercase().as_str());
        let name = format!("{prefix}{}", if is_document { file_name } else { stem });
        let allows_raw = self.allows_raw;

        // macOS keeps a file's attributes in a companion whose name starts with `._`, and has the same extension.
        if format.is_some_and(|format| format.is_archive) && !file_name.starts_with("._") {
            let opened = file::open(&path, allows_raw).and_then(Opened::unless_empty);
            if let Opened::Many(archive) = opened.map_err(|cause| cause.about(label(&path)))? {
                self.add_archive(archive, &name);
                return Ok(());
            }
        }

        let tensor_path = path.clone();
        let mut entry = Entry::tensor(name, label(&path), move || {
            if is_document {
                return Err(not_a_tensor());
            }
            check_plain_file(&tensor_path)?;
            match file::open(&tensor_path, allows_raw)? {
                Opened::One(content) => Ok(content),
                Opened::Many(_) => Err(Error::input(format!(
                    "it is an archive; give its name one of {}",
                    super::formats::extensions(true)
                ))),
            }
        });
        // A result that cannot be read is an error even if its bytes are equal on both sides, as when both programs
        // crashed with the same message. Only other files may pass by having equal bytes.
        let is_result = !is_document && !file_name.starts_with('.') && (is_named_as_tensor || !file_name.contains('.'));
        if !is_result {
            entry = entry.or_else_bytes(move || {
                check_plain_file(&path)?;
                File::open(&path).and_then(|file| storage::map(&file)).map_err(unreadable)
            });
        }
        self.documents += usize::from(is_document);
        self.found.entries.push(entry);
        Ok(())
    }

    /// Adds an archive's members as if it were a folder with this name.
    fn add_archive(&mut self, archive: Collection, name: &str) {
        for entry in archive.entries {
            self.found.entries.push(Entry { name: format!("{name}/{}", entry.name), ..entry });
        }
        for metadata in archive.metadata {
            self.found.metadata.push(Metadata { name: format!("{name}/{}", metadata.name), ..metadata });
        }
    }
}
