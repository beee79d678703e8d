//! What the launcher sends to another host: the program's files, less those that the host has kept.
//!
//! The files go in *parts*, each an archive of one file or folder that is named by its hash. The host
//! keeps them for a week after their last use.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use lfc_program::{BUNDLE_DATA, BUNDLE_START};
use ring::digest::{SHA256, digest};
use tar::{Builder, EntryType, Header, HeaderMode};

/// A folder at this depth, such as a module's packages, is one part.
const PART_DEPTH: usize = 3;

/// The script that the host runs first. It knows `$folder`, where the run is, and `$cache`. A part
/// that a power cut has damaged is dropped, so that the next run sends it again.
const UNPACK: &str = r#"unpack() {
  part=$folder/run/$1 place=$folder/$2
  if [ -f "$part" ]; then
    cp "$part" "$cache/.$$" && mv "$cache/.$$" "$cache/$1"
  else
    part=$cache/$1 && touch -c "$part"
  fi 2>/dev/null
  tar -xmf "$part" -C "$folder/run" part || { rm -f "$cache/$1"; exit 1; }
  mkdir -p "${place%/*}" && mv "$folder/run/part" "$place" || exit
}
"#;

pub(crate) struct Parcel {
    archive: Builder<Vec<u8>>,
    script: Vec<u8>,
    /// The hashes of the parts that the host has, or is getting.
    there: HashSet<String>,
}

impl Parcel {
    pub(crate) fn new(there: HashSet<String>) -> Self {
        Self { archive: Builder::new(vec![]), script: UNPACK.into(), there }
    }

    /// Adds these executables of an output folder, and all that they need from it.
    pub(crate) fn add_program(&mut self, folder: &Path, executables: &[&str]) -> io::Result<()> {
        let mut names = Vec::from_iter(executables.iter().map(|it| Path::new("bin").join(it)));
        names.push("lib".into());
        if is_bundle(folder) {
            names.extend([BUNDLE_START, BUNDLE_DATA].map(PathBuf::from));
        }
        names.iter().try_for_each(|name| self.add_parts(folder, name))
    }

    fn add_parts(&mut self, folder: &Path, name: &Path) -> io::Result<()> {
        let path = folder.join(name);
        let is_divided = name.iter().count() < PART_DEPTH && path.is_dir();
        let inside = if is_divided { entries(&path)? } else { vec![] };
        if !inside.is_empty() {
            return inside.iter().try_for_each(|it| self.add_parts(folder, &name.join(it)));
        }
        let mut part = Builder::new(vec![]);
        part.mode(HeaderMode::Deterministic);
        append_tree(&mut part, &path, "part".as_ref())?;
        let part = part.into_inner()?;
        let hash = digest(&SHA256, &part);
        let hash = format!(
            "{:032x}",
            u128::from_le_bytes(*hash.as_ref().first_chunk().expect("it has 32"))
        );
        let line =
            shlex::bytes::try_join([b"unpack", hash.as_bytes(), name.as_os_str().as_bytes()]);
        self.script.extend(line.map_err(io::Error::other)?.into_iter().chain([b'\n']));
        match self.there.insert(hash.clone()) {
            true => self.add_for_run(&hash, &part),
            false => Ok(()),
        }
    }

    /// Adds a file that the host gets in `run`, and does not keep.
    pub(crate) fn add_for_run(&mut self, name: impl AsRef<Path>, content: &[u8]) -> io::Result<()> {
        let mut header = Header::new_gnu();
        header.set_entry_type(EntryType::Regular);
        header.set_size(content.len() as u64);
        header.set_mode(0o600);
        self.archive.append_data(&mut header, Path::new("run").join(name), content)
    }

    /// The archive, after a line with its size.
    pub(crate) fn finish(mut self) -> io::Result<Vec<u8>> {
        let script = std::mem::take(&mut self.script);
        self.add_for_run("unpack", &script)?;
        let mut archive = self.archive.into_inner()?;
        archive.splice(..0, format!("{}\n", archive.len()).into_bytes());
        Ok(archive)
    }
}

/// Whether the output folder is an unpacked bundle, whose script must start its executables.
pub(crate) fn is_bundle(folder: &Path) -> bool {
    folder.join(BUNDLE_START).is_file() && folder.join(BUNDLE_DATA).is_dir()
}

/// In order. Python's caches change as a program runs, and would be out of date there.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(PathBuf::from(entry?.file_name())));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| name != "__pycache__");
    names.sort();
    Ok(names)
}

fn append_tree(archive: &mut Builder<Vec<u8>>, path: &Path, name: &Path) -> io::Result<()> {
    archive.append_path_with_name(path, name)?;
    let inside = if path.is_dir() { entries(path)? } else { vec![] };
    inside.iter().try_for_each(|it| append_tree(archive, &path.join(it), &name.join(it)))
}
