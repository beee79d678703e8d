//! What lfc-multi has written in an output folder, which may hold the user's files too.

use std::fs;
use std::path::{Component, Path, PathBuf};

use lfc_program::DDS_LIBRARY;

use crate::{PYTHON_BINDING, RUNTIME_LIBRARY};

/// The names of the executables. A folder that has this list is an output folder.
pub const EXECUTABLES_LIST: &str = "lib/executables.json";
/// The files that `package` has added.
pub const PACKAGED_LIST: &str = "lib/packaged.json";

/// The paths in one of these lists. `None` if it is missing, or is no such list.
pub fn read_list(list: &Path) -> Option<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = serde_json::from_slice(&fs::read(list).ok()?).ok()?;
    let is_name = |part: Component| matches!(part, Component::Normal(_));
    paths.retain(|path| path.file_name().is_some() && path.components().all(is_name));
    Some(paths)
}

/// The files and folders below `root` that a build of these executables takes for itself.
pub fn built_paths(root: &Path, executables: &[PathBuf]) -> Vec<PathBuf> {
    let shared =
        [RUNTIME_LIBRARY, PYTHON_BINDING, "program.bin"].map(|name| root.join("lib").join(name));
    let own = |name| ["bin", "lib", "src-gen"].map(|folder| root.join(folder).join(name));
    executables.iter().flat_map(own).chain(shared).chain([root.join(DDS_LIBRARY)]).collect()
}

/// All of it, which is nothing unless `root` is an output folder.
pub(crate) fn written_in(root: &Path) -> Vec<PathBuf> {
    let Some(executables) = read_list(&root.join(EXECUTABLES_LIST)) else { return vec![] };
    let packaged = read_list(&root.join(PACKAGED_LIST)).unwrap_or_default();
    let lists = [EXECUTABLES_LIST, PACKAGED_LIST, "lib/.lock"].map(PathBuf::from);
    let listed = packaged.into_iter().chain(lists).map(|path| root.join(path));
    listed.chain(built_paths(root, &executables)).collect()
}
