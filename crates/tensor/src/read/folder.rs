//! A folder, every file of which is compared. A tensor's file is named by its path without the extension.

use super::{Collection, Entry, NO_TENSOR, Source, check_count, has_extension, label, open_file, sort_naturally};
use crate::storage::Storage;
use lastbit_error::{Error, Result};
use std::fs::File;
use std::path::Path;

const MAX_DEPTH: usize = 32;
const ARCHIVES: &[&str] = &["npz", "safetensors"];
const SINGLES: &[&str] = &["npy", "txt", "csv", "tsv", "dat", "out", "bin", "raw", "pt", "pth"];
/// These are not read as tensors, in which a title could differ. They must be the same in every byte.
const DOCUMENTS: &[&str] =
    &["md", "rst", "yaml", "yml", "toml", "ini", "log", "py", "sh", "c", "h", "png", "jpg", "svg", "pdf", "html", "db"];

pub(super) fn read(path: &Path, takes_raw: bool) -> Result<Source> {
    let (mut found, mut documents) = (Collection::default(), 0);
    walk(path, &[], takes_raw, &mut found, &mut documents)?;
    let entries = &mut found.entries;
    if documents == entries.len() {
        entries.clear();
    }
    sort_naturally(entries);
    if let Some([first, second]) = entries.array_windows().find(|[first, second]| first.name == second.name) {
        return Err(Error::input(format!(
            "{} and {} would both be named {:?}; remove or rename one",
            first.place, second.place, first.name
        )));
    }
    Ok(Source::Many(found))
}

fn bytes(path: &Path) -> Result<Storage<'static>> {
    path.is_file().then_some(()).ok_or_else(|| Error::input("it is not a plain file"))?;
    File::open(path)
        .and_then(|file| Storage::map(&file))
        .map_err(|error| Error::input(format!("cannot read it: {error}")))
}

fn walk(folder: &Path, within: &[&str], takes_raw: bool, found: &mut Collection, documents: &mut usize) -> Result<()> {
    let in_folder = |cause: Error| cause.about(label(folder));
    let cannot_read = |error: std::io::Error| in_folder(Error::system(format!("cannot read it: {error}")));
    if within.len() > MAX_DEPTH {
        return Err(in_folder(Error::input(format!(
            "it is more than {MAX_DEPTH} folders deep; check for a link that loops"
        ))));
    }
    for item in folder.read_dir().map_err(cannot_read)? {
        let path = item.map_err(cannot_read)?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_archive = has_extension(&path, ARCHIVES);
        let is_named_as_tensor = is_archive || has_extension(&path, SINGLES);
        let stem = file.rsplit_once('.').filter(|_| is_named_as_tensor).map_or(file.as_str(), |(stem, _)| stem);
        let is_document =
            has_extension(&path, DOCUMENTS) || ["readme", "license"].contains(&stem.to_lowercase().as_str());
        let stem = if is_document { &file } else { stem };
        let (name, place) = ([within, &[stem]].concat().join("/"), label(&path));
        if path.is_dir() {
            walk(&path, &[within, &[&file]].concat(), takes_raw, found, documents)?;
        } else if is_archive
            && !file.starts_with("._")
            && let Source::Many(members) = super::open(&path, takes_raw)?
        {
            let inside = |member: String| format!("{name}/{member}");
            found
                .entries
                .extend(members.entries.into_iter().map(|member| Entry { name: inside(member.name), ..member }));
            found.metadata.extend(members.metadata.into_iter().map(|(member, items)| (inside(member), items)));
        } else {
            // A result that cannot be read is an error even if both sides agree, as when both programs crashed.
            let must_be_tensor = !is_document && !file.starts_with('.') && (is_named_as_tensor || !file.contains('.'));
            let own_path = path.clone();
            let read = move || match path.is_file() {
                _ if is_document => Err(Error::input(NO_TENSOR)),
                false => Err(Error::input("it is not a plain file")),
                true => match open_file(&path, takes_raw)? {
                    Source::One(content) => Ok(content),
                    Source::Many(_) => Err(Error::input("it is an archive; name it .npz or .safetensors")),
                },
            };
            let mut entry = Entry::tensor(name, place, read);
            if !must_be_tensor {
                entry.bytes = Some(Box::new(move || bytes(&own_path)));
            }
            *documents += usize::from(is_document);
            found.entries.push(entry);
        }
        check_count(found.entries.len()).map_err(in_folder)?;
    }
    Ok(())
}
