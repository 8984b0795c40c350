//! Files that commands read and write.

use lastbit_float::Format;
use lastbit_kernel::Recipe;
use lastbit_report::Document;
use std::io::Write;
use std::path::Path;

const MAX_RESULT_BYTES: u64 = 2 << 30;
const MAX_RECIPE_BYTES: u64 = 64 << 20;

/// A file that appears whole or not at all. It is made at once, so that a bad path shows before the long work.
pub(super) fn atomic(path: &Path) -> Result<impl FnOnce(&[u8]) -> Result<String, String>, String> {
    use std::os::unix::fs::PermissionsExt;
    let failed = move |error: std::io::Error| format!("cannot write {}: {error}", path.display());
    // A file that is there keeps its permissions, and a link to it stays a link.
    let (real, permissions) =
        (path.canonicalize().unwrap_or(path.into()), path.metadata().map(|own| own.permissions()).ok());
    let folder = real.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned();
    let create = move || {
        tempfile::Builder::new()
            .permissions(permissions.clone().unwrap_or(PermissionsExt::from_mode(0o666)))
            .tempfile_in(&folder)
            .map_err(failed)
    };
    create()?;
    Ok(move |bytes: &[u8]| {
        let mut file = create()?;
        file.write_all(bytes).and_then(|()| file.as_file().sync_all()).map_err(failed)?;
        file.persist(real).map(|_| path.display().to_string()).map_err(|error| failed(error.error))
    })
}

/// A recipe's file, or a preset.
pub(super) fn load_recipe(name: &str) -> Result<Recipe, String> {
    if !name.contains(['.', '/']) && !Path::new(name).exists() {
        return Recipe::preset(name);
    }
    Recipe::parse(&lastbit_targets::read_text(name.as_ref(), MAX_RECIPE_BYTES)?)
        .map_err(|cause| format!("{name}: {cause}"))
}

/// A tensor's shape and values, each of which `format` must hold.
pub(super) fn read_tensor(path: &Path, format: Format) -> Result<(Vec<usize>, Vec<f64>), String> {
    let tensor = lastbit_tensor::read_one(path, format)?;
    let values = tensor.values();
    match crate::kernel::first_unfit(&values, format) {
        Some((at, cause)) => Err(format!("{}, at {:?}: {cause}", path.display(), tensor.index(at))),
        None if values.is_empty() => Err(format!("{}: it has no elements", path.display())),
        None => Ok((tensor.shape().to_vec(), values)),
    }
}

/// In lower case, or empty.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A file of results, or with `-` standard input.
pub(super) fn read_result_text(path: &Path) -> Result<String, String> {
    lastbit_targets::read_text(if path == "-" { "/dev/stdin".as_ref() } else { path }, MAX_RESULT_BYTES)
}

/// What a command printed with `--json`.
pub(super) fn read_results<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Document<T>, String> {
    read_result_text(path)?.parse().map_err(|cause| format!("{}: {cause}", path.display()))
}
