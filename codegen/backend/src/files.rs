//! File operations of a build, with errors that name the file.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lfc_model::Diagnostic;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use crate::Job;
use crate::written::written_in;

/// Of a file that is being written.
const UNFINISHED_PREFIX: &str = ".lfc-multi-";

/// For `map_err`: "cannot `verb` `path`: the cause".
pub fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Diagnostic + 'a {
    move |error| Diagnostic::error(format!("cannot {verb} {}: {error}", path.display()))
}

/// The text of one of the user's files, which is in UTF-8 unless a byte-order mark says otherwise.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let bytes = fs::read(path).map_err(cannot("read", path))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(cannot("read", path)(io::Error::other("it is not UTF-8 text"))
            .help("save the file with the UTF-8 encoding")),
    }
}

/// The `file:` URL of an absolute path.
pub fn file_url(path: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

/// Writes a file and the folders above it, unless it already has this content. Returns whether it
/// wrote.
pub fn write_if_changed(path: &Path, content: &[u8]) -> Result<bool, Diagnostic> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(false);
    }
    replace(path, content, 0o666).map(|()| true)
}

/// The same, for what has been read from the file `original`. The copy of a script can run, and
/// that of a private file is private.
pub fn copy_if_changed(original: &Path, path: &Path, content: &[u8]) -> Result<bool, Diagnostic> {
    let mode_of = |path| fs::metadata(path).map(|it| it.permissions().mode());
    let mode = mode_of(original).map_err(cannot("read", original))? & 0o777 | 0o600;
    // The user's mask may have taken other rights away.
    let has_mode =
        mode_of(path).is_ok_and(|old| old & 0o777 & !mode == 0 && old & 0o700 == mode & 0o700);
    if has_mode && fs::read(path).is_ok_and(|old| old == content) {
        return Ok(false);
    }
    replace(path, content, mode).map(|()| true)
}

/// Makes a new file, so that none is ever half written, no link is followed, and a program that is
/// running keeps the old one.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> Result<(), Diagnostic> {
    let folder = path.parent().unwrap_or(path);
    create_folder(folder)?;
    let write = || {
        let mut new = tempfile::Builder::new();
        new.prefix(UNFINISHED_PREFIX).permissions(Permissions::from_mode(mode));
        let mut file = new.tempfile_in(folder)?;
        file.write_all(content)?;
        // A file cannot run while it is open for writing.
        Ok(file.into_temp_path().persist(path)?)
    };
    write().map_err(cannot("write", path))
}

/// Creates a folder and those above it, unless it is there.
pub fn create_folder(folder: &Path) -> Result<(), Diagnostic> {
    fs::create_dir_all(folder).map_err(cannot("create", folder))
}

/// Removes something, if it is there.
pub fn remove<'a>(path: &'a Path, how: fn(&'a Path) -> io::Result<()>) -> Result<(), Diagnostic> {
    match how(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(cannot("remove", path)(error)),
        _ => Ok(()),
    }
}

/// Does the work, unless `stamp` says that it was done to its end for the same `key`.
pub fn unless_stamped(
    stamp: &Path,
    key: &str,
    work: impl FnOnce() -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    if fs::read_to_string(stamp).is_ok_and(|old| old == key) {
        return Ok(());
    }
    remove(stamp, fs::remove_file)?;
    work()?;
    write_if_changed(stamp, key.as_bytes()).map(drop)
}

/// Makes this the job's executable, unless it is already.
pub fn install(job: &Job, content: &[u8]) -> Result<(), Diagnostic> {
    let executable = job.product;
    create_folder(executable.parent().expect("it is in `bin` or below `lib`"))?;
    let can_run = fs::metadata(executable).is_ok_and(|old| old.permissions().mode() & 0o100 != 0);
    if can_run && fs::read(executable).is_ok_and(|old| old == content) {
        return Ok(());
    }
    job.begin_change()?;
    replace(executable, content, 0o777)
}

/// The files of a folder, or one file, each with its path in a copy that is called `name`. It leaves
/// out `secret`, and what [`source_files`] does.
pub fn files_to_copy(
    top: &Path,
    name: &Path,
    output_dir: &Path,
    secret: Option<&Path>,
) -> Result<Vec<(PathBuf, PathBuf)>, Diagnostic> {
    let root = top.canonicalize().map_err(cannot("read", top))?;
    let mut files = source_files(&root, output_dir, None)?;
    files.retain(|file| secret.is_none() || file.canonicalize().ok().as_deref() != secret);
    let with_copy = |from: PathBuf| {
        let below = from.strip_prefix(&root).expect("the walk stays below its root");
        let to = name.iter().chain(below).collect();
        (from, to)
    };
    Ok(files.into_iter().map(with_copy).collect())
}

/// The files of a folder, or one file. It leaves out folders that are called `skipped`, and two
/// things that may hold keys: Git's history, and what lfc-multi has written in any output folder.
pub fn source_files(
    top: &Path,
    output_dir: &Path,
    skipped: Option<&str>,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut written: HashSet<_> = written_in(output_dir).into_iter().collect();
    let is_wanted = |entry: &DirEntry| {
        let (name, real) = (entry.file_name().to_string_lossy(), entry.path().canonicalize());
        let real = real.unwrap_or_default();
        if entry.file_type().is_dir() {
            if entry.depth() > 0 && (Some(&*name) == skipped || real == output_dir) {
                return false;
            }
            written.extend(written_in(&real));
        }
        name != ".git" && !name.starts_with(UNFINISHED_PREFIX) && !written.contains(&real)
    };
    let walk = WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
    let entries: Result<Vec<_>, _> = walk.filter_entry(is_wanted).collect();
    let entries = entries.map_err(|it| cannot("read", top)(it.into()))?.into_iter();
    Ok(entries.filter(|it| it.file_type().is_file()).map(DirEntry::into_path).collect())
}

/// Removes what the last build generated in the source folder, or copied there, and this one has
/// not, so that it cannot be used.
pub fn remove_stale_files<V>(job: &Job, copied: &BTreeMap<PathBuf, V>) -> Result<(), Diagnostic> {
    keep_only(job.source_dir, copied.keys().chain(job.files.iter().map(|file| &file.path)))
}

/// Writes these files into the folder, and removes those that only an earlier call has put there.
pub fn copy_tree(folder: &Path, files: &BTreeMap<PathBuf, Arc<[u8]>>) -> Result<(), Diagnostic> {
    keep_only(folder, files.keys())?;
    let is_program = |bytes: &[u8]| bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"#!");
    files.iter().try_for_each(|(path, bytes)| match fs::read(folder.join(path)) {
        Ok(old) if *old == **bytes => Ok(()),
        _ => replace(&folder.join(path), bytes, if is_program(bytes) { 0o777 } else { 0o666 }),
    })
}

fn keep_only<'a>(
    folder: &Path,
    paths: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Diagnostic> {
    let manifest = folder.join(".inputs");
    let names: BTreeSet<_> = paths.map(|path| path.as_os_str().as_bytes()).collect();
    let (old, new) =
        (fs::read(&manifest).unwrap_or_default(), Vec::from_iter(names.clone()).join(&0));
    if old == new {
        return Ok(());
    }
    for name in old.split(|&byte| byte == 0).filter(|it| !it.is_empty() && !names.contains(it)) {
        remove(&folder.join(std::ffi::OsStr::from_bytes(name)), fs::remove_file)?;
    }
    replace(&manifest, &new, 0o666)
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove_all(path: &Path) -> Result<(), Diagnostic> {
    let is_folder = path.symlink_metadata().is_ok_and(|it| it.is_dir());
    remove(path, if is_folder { fs::remove_dir_all } else { fs::remove_file })
}

/// Waits until no other build holds `directory`, and holds it until the result is dropped.
pub fn lock(directory: &Path) -> Result<File, Diagnostic> {
    create_folder(directory)?;
    let path = directory.join(".lock");
    let file = File::options().create(true).append(true).open(&path);
    let file = file.map_err(cannot("create", &path))?;
    file.lock().map_err(cannot("lock", &path))?;
    Ok(file)
}

/// A short name for some content, to key a cache by.
pub fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.as_ref().len().to_le_bytes());
        hash.update(part);
    }
    format!("{:.24x}", hash.finalize())
}

/// Where builds keep what serves many programs. It exists.
pub fn cache_dir() -> Result<PathBuf, Diagnostic> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let shared = || {
        let xdg = variable("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        Some(xdg.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("lfc-multi"))
    };
    let help = "set LFC_MULTI_CACHE to a folder that you can write to";
    let folder = variable("LFC_MULTI_CACHE").or_else(shared);
    let folder = folder.ok_or_else(|| Diagnostic::error("no folder for the cache").help(help))?;
    create_folder(&folder).map_err(|error| error.help(help))?;
    folder.canonicalize().map_err(cannot("open", &folder))
}

/// Whether a search for the user's sources takes a file or a folder of this name.
pub fn is_searched(name: &std::ffi::OsStr) -> bool {
    let made_by_tools = ["node_modules", "src-gen", "fed-gen", "lfc_include"];
    !name.as_encoded_bytes().starts_with(b".") && made_by_tools.iter().all(|&it| name != it)
}
