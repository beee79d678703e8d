//! Brings a package into the cache, where each lies under its checksum.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use flate2::read::GzDecoder;
use lfc_backend::{Tool, cache_dir, cannot, create_folder, remove_all, run};
use lfc_model::Diagnostic;

use crate::tree;

/// For a dependency with `git`.
pub const GIT: Tool = Tool {
    program: "git",
    variable: "GIT",
    purpose: "fetch a package from a repository",
    how_to_install: "install git (`apt install git` on Debian and Ubuntu)",
    least_version: "",
};

/// For a `tarball` that is a URL.
pub const CURL: Tool = Tool {
    program: "curl",
    variable: "CURL",
    purpose: "download a package's tarball",
    how_to_install: "install curl (`apt install curl` on Debian and Ubuntu)",
    least_version: "",
};

/// Where the package with this checksum is, if it has been downloaded.
pub(crate) fn stored(checksum: &str) -> Result<PathBuf, Diagnostic> {
    Ok(cache_dir()?.join("packages").join(checksum))
}

/// `get` is given a scratch folder, and an empty one to unpack into. It says where the package then
/// is. Returns the checksum.
fn store(
    get: impl FnOnce(&Path, &Path) -> Result<PathBuf, Diagnostic>,
) -> Result<String, Diagnostic> {
    let all = stored("")?;
    create_folder(&all)?;
    let scratch = tempfile::tempdir_in(&all).map_err(cannot("write in", &all))?;
    let unpacked = scratch.path().join("files");
    create_folder(&unpacked)?;
    let root = get(scratch.path(), &unpacked)?;
    tree::check_links(&root)?;
    let checksum = tree::checksum(&root)?;
    let (place, _lock) = (stored(&checksum)?, lfc_backend::lock(&all)?);
    if !place.exists() || tree::checksum(&place)? != checksum {
        remove_all(&place)?;
        fs::rename(&root, &place).map_err(cannot("write", &place))?;
    }
    Ok(checksum)
}

/// `url` is one, or an absolute path.
pub(crate) fn tarball(url: &str) -> Result<String, Diagnostic> {
    store(|scratch, unpacked| {
        let mut file = PathBuf::from(url);
        if !file.is_absolute() {
            file = scratch.join("archive");
            let mut curl = CURL.command()?;
            curl.args(["--fail", "--silent", "--show-error", "--location", "--globoff"]);
            curl.args([
                "--proto",
                "=https,http,file",
                "--max-filesize",
                &tree::MOST_BYTES.to_string(),
            ]);
            run(curl.arg("--output").arg(&file).args(["--url", url]))?;
        }
        tree::unpack(GzDecoder::new(File::open(&file).map_err(cannot("read", &file))?), unpacked)?;
        Ok(tree::top_folder(unpacked))
    })
}

/// `chosen` is `branch`, `tag` or `rev`, and its value. Returns the checksum and the revision.
pub(crate) fn from_git(
    url: &str,
    chosen: Option<(&str, &str)>,
) -> Result<(String, String), Diagnostic> {
    let mut revision = String::new();
    let checksum = store(|scratch, unpacked| {
        let repository = scratch.join("repository");
        let git = || -> Result<Command, Diagnostic> {
            let mut git = GIT.command()?;
            // The files must not depend on the user's settings, and no helper of the URL's choice runs.
            git.args([
                "-c",
                "core.autocrlf=false",
                "-c",
                "core.eol=lf",
                "-c",
                "protocol.ext.allow=never",
            ]);
            git.arg("--git-dir").arg(&repository).stdin(Stdio::null());
            Ok(git)
        };
        run(git()?.args(["init", "--quiet", "--bare", "--template="]))?;
        // Nor on filters, which a package's own attributes could ask for.
        let attributes = repository.join("info/attributes");
        lfc_backend::write_if_changed(&attributes, b"* -filter -export-subst -ident\n")?;

        let fetch = |flags: &[&str], references: &[&str]| {
            run(git()?
                .args(["fetch", "--quiet", "--no-tags"])
                .args(flags)
                .args(["--", url])
                .args(references))
        };
        let wanted = match chosen {
            Some(("rev", revision)) => {
                // Not every server gives out a commit by its hash, and none by a short one.
                if fetch(&["--depth=1"], &[&format!("{revision}:refs/wanted")]).is_err() {
                    fetch(&[], &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])?;
                }
                revision
            }
            other => {
                let kind = |key| if key == "tag" { "tags" } else { "heads" };
                let name =
                    other.map_or("HEAD".into(), |(key, it)| format!("refs/{}/{it}", kind(key)));
                fetch(&["--depth=1"], &[&format!("{name}:refs/wanted")])?;
                "refs/wanted"
            }
        };
        let commit = format!("{wanted}^{{commit}}");
        let found = run(git()?.args(["rev-parse", "--verify", "--end-of-options", &commit]));
        let found =
            found.map_err(|_| Diagnostic::error(format!("it has no revision `{wanted}`")))?;
        revision = String::from_utf8_lossy(&found.stdout).trim().into();

        let archive = scratch.join("archive");
        run(git()?.args(["archive", "--format=tar", "--output"]).arg(&archive).arg(&revision))?;
        tree::unpack(File::open(&archive).map_err(cannot("read", &archive))?, unpacked)?;
        Ok(unpacked.into())
    })?;
    Ok((checksum, revision))
}
