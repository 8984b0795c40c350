//! A folder of tensor files, each named by its path without the extension.

use super::{Entry, Source, check_count, has_extension, label, open_file, sort_naturally};
use std::path::Path;

const MAX_DEPTH: usize = 32;
const ARCHIVES: &[&str] = &["npz", "safetensors"];
const SINGLES: &[&str] = &["npy", "txt", "csv", "tsv", "dat", "out", "bin", "raw", "pt", "pth"];
/// Any other file is read, so that no result is passed over for having an odd name.
const NOT_TENSORS: &[&str] = &[
    "md", "rst", "json", "yaml", "yml", "toml", "ini", "log", "py", "sh", "c", "h", "png", "jpg", "svg", "pdf", "html",
    "db",
];

pub(super) fn read(path: &Path, takes_raw: bool) -> Result<Source, String> {
    let (mut entries, mut ignored) = (Vec::new(), Vec::new());
    walk(path, &[], takes_raw, &mut entries, &mut ignored)?;
    sort_naturally(&mut entries);
    if let Some([first, second]) = entries.array_windows().find(|[first, second]| first.name == second.name) {
        return Err(format!(
            "{} and {} would both be named {:?}; remove or rename one",
            first.place, second.place, first.name
        ));
    }
    ignored.sort();
    let more = if ignored.len() > 5 { format!(" and {} more", ignored.len() - 5) } else { String::new() };
    let note = (!ignored.is_empty())
        .then(|| format!("Passed over, as no tensor: {}{more}.", ignored[..ignored.len().min(5)].join(", ")));
    Ok(Source::Many(entries, note.into_iter().collect()))
}

fn walk(
    folder: &Path,
    within: &[&str],
    takes_raw: bool,
    entries: &mut Vec<Entry>,
    ignored: &mut Vec<String>,
) -> Result<(), String> {
    let in_folder = |cause: String| format!("{}: {cause}", label(folder));
    let cannot_read = |error: std::io::Error| in_folder(format!("cannot read it: {error}"));
    if within.len() > MAX_DEPTH {
        return Err(in_folder(format!("it is more than {MAX_DEPTH} folders deep; check for a link that loops")));
    }
    for item in folder.read_dir().map_err(cannot_read)? {
        let path = item.map_err(cannot_read)?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_archive = has_extension(&path, ARCHIVES);
        let stem = file
            .rsplit_once('.')
            .filter(|_| is_archive || has_extension(&path, SINGLES))
            .map_or(file.as_str(), |(stem, _)| stem);
        let (name, place) = ([within, &[stem]].concat().join("/"), label(&path));
        if file.starts_with('.') {
            continue;
        } else if path.is_dir() {
            walk(&path, &[within, &[&file]].concat(), takes_raw, entries, ignored)?;
        } else if has_extension(&path, NOT_TENSORS) || ["readme", "license"].contains(&stem.to_lowercase().as_str()) {
            ignored.push(place);
        } else if is_archive && let Source::Many(members, _) = super::open(&path, takes_raw)? {
            entries
                .extend(members.into_iter().map(|member| Entry { name: format!("{name}/{}", member.name), ..member }));
        } else {
            let read =
                move || match path.is_file().then(|| open_file(&path, takes_raw)).ok_or("it is not a plain file")?? {
                    Source::One(content) => Ok(content),
                    Source::Many(..) => Err("it is an archive; name it .npz or .safetensors".to_owned()),
                };
            entries.push(Entry { name, place, read: Box::new(read) });
        }
        check_count(entries.len()).map_err(in_folder)?;
    }
    Ok(())
}
