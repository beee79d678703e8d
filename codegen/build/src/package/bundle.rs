//! One archive that runs a program on a computer with no toolchain. `docs/bundles.md` is the manual.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use lfc_backend::ownership::{exists, in_the_way};
use lfc_backend::{Machine, cannot, files_to_copy, read_text};
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, FileId, Sources, normalize};
use lfc_program::{BUNDLE_DATA, BUNDLE_START, STARTED_IN};
use tar::{Builder, EntryType, Header, HeaderMode};
use walkdir::WalkDir;

use super::data::Data;
use super::files::File;
use super::libraries::{self, Libraries};
use super::{Options, content, deployment, systemd, user_files};
use crate::share::Share;

const SYSTEM_LIBRARIES: &str = "lib/system";
const PRE_RUN_SCRIPT: &str = "lib/pre-run.sh";
/// In the archive's header, it tells a bundle from a file of the user's.
const MARK: &str = "A bundle of lfc-multi";

/// By their paths in the bundle's folder.
type Tree = BTreeMap<PathBuf, Entry>;

enum Entry {
    /// A link is stored as one.
    CopyOf(PathBuf),
    Text(String, u32),
    Folder,
}

/// `root` has the program, built for a bundle. Returns the archive, which is in `place`, and warnings.
pub fn write(
    compiled: &Compiled,
    sources: &Sources,
    (root, place): (&Path, &Path),
    options: &Options,
) -> Result<(PathBuf, Vec<Diagnostic>), Diagnostic> {
    let program = &compiled.program;
    let run = deployment::check_arguments(program, options.arguments)?;
    let data = Data::of(compiled, sources, &run.arguments, options.working_dir);
    let (working, files) = lay_out(compiled, sources, root, &data)?;
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "_.".contains(it);
    let name = program.name.replace(|it| !is_plain(it), "-");
    let (mut tree, mut readme) =
        (Tree::new(), format!("# {name}\n\nRun `./{BUNDLE_START}`, from any folder.\n"));
    let mut warnings = data.warnings;

    for share in Share::all(program, options.machine, options.other) {
        let built = root.join(&share.folder);
        let libraries = libraries::survey(&share.program, &built, share.machine)?;
        if let Some(missing) = libraries.missing.first() {
            let message = format!(
                "cannot find `{missing}` for {}, which the program links",
                share.machine.platform
            );
            return Err(Diagnostic::error(message).help("add its folder to LD_LIBRARY_PATH"));
        }
        let mut own =
            Vec::from_iter(files.iter().map(|(to, from)| File::copy(to.clone(), from.clone())));
        own.extend(libraries.copies(SYSTEM_LIBRARIES));
        let secret = user_files::secret_file(compiled, sources);
        let content = content::survey(&built, &own, secret.as_deref())?;
        for entry in content.built.iter().flat_map(|it| WalkDir::new(built.join(it))) {
            let path = entry.map_err(|error| cannot("read", &built)(error.into()))?.into_path();
            let below = path.strip_prefix(root).expect("the walk stays below its root");
            tree.insert(below.into(), Entry::CopyOf(path.clone()));
        }
        for file in &own {
            let original = file.original().expect("it is a copy");
            let real = original.canonicalize().map_err(cannot("read", original))?;
            tree.insert(share.folder.join(&file.path), Entry::CopyOf(real));
        }
        tree.extend(working.iter().map(|folder| (share.folder.join(folder), Entry::Folder)));
        let pre_run =
            user_files::pre_run_script(compiled, sources)?.map(|it| read_text(&it)).transpose()?;
        let script = start_script(
            &program.name,
            &working[0],
            !libraries.others.is_empty(),
            pre_run.is_some(),
            options,
        );
        tree.extend(
            pre_run.map(|text| (share.folder.join(PRE_RUN_SCRIPT), Entry::Text(text, 0o644))),
        );
        tree.insert(share.folder.join(BUNDLE_START), Entry::Text(script, 0o755));
        readme += &needs(compiled, &share, &libraries, options)?;
        warnings.extend(super::check_modules(compiled, &share, &built, options)?);
    }
    readme += &format!(
        "\nTo run it as a service, unpack it in `/opt`, and then:\n\n    \
         systemctl enable --now /opt/{name}/systemd/system/{name}.service\n"
    );
    tree.insert("README.md".into(), Entry::Text(readme, 0o644));
    tree.extend(
        systemd::units(program, &name).map(|(path, text)| (path.into(), Entry::Text(text, 0o644))),
    );

    let archive = place.join(format!("{name}-{}.tar.gz", options.machine.platform));
    if exists(&archive) && !is_bundle(&archive) {
        return Err(in_the_way(&archive));
    }
    save(&archive, name.as_ref(), &tree).map_err(cannot("write", &archive))?;
    Ok((archive, warnings))
}

/// The data folder is a copy of the nearest folder that holds all, with only what is named, so every
/// relative name leads where it did. Returns the folders that must exist, the working one first, and
/// each file with its original.
fn lay_out(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
    data: &Data,
) -> Result<(Vec<PathBuf>, BTreeMap<PathBuf, PathBuf>), Diagnostic> {
    let view = &compiled.modules[0].0;
    let main_folder = sources[view.files[&FileId(0)].source].folder();
    let folders = [&data.working_dir, main_folder, &view.package_root].map(normalize);
    let named = Vec::from_iter(data.named.iter().map(|it| data.path(it)));
    let all = Vec::from_iter(named.iter().map(|it| normalize(it)).chain(folders.clone()));
    let top = folders[0]
        .ancestors()
        .find(|top| all.iter().all(|it| it.starts_with(top)))
        .expect("`/` holds all");
    let inside = |path: &Path| {
        Path::new(BUNDLE_DATA).join(normalize(path).strip_prefix(top).expect("it holds all"))
    };

    let (mut files, secret) = (BTreeMap::new(), user_files::secret_file(compiled, sources));
    for path in &named {
        let copies = files_to_copy(path, &inside(path), root, secret.as_deref())?;
        files.extend(copies.into_iter().map(|(from, to)| (to, from)));
    }
    for (to, from) in user_files::working_files(compiled, sources, root, &inside(&folders[0]))? {
        if let Some(other) = files.insert(to, from.clone()).filter(|it| *it != from) {
            let message = format!(
                "{} and {} would be one file in the bundle",
                from.display(),
                other.display()
            );
            return Err(Diagnostic::error(message).help("rename one of them"));
        }
    }
    Ok((folders.iter().map(|it| inside(it)).collect(), files))
}

fn start_script(
    program: &str,
    working: &Path,
    has_libraries: bool,
    has_pre_run: bool,
    options: &Options,
) -> String {
    let quote = |word: &str| shlex::try_quote(word).expect("no argument has a NUL").into_owned();
    let mut lines = vec![
        "#!/bin/sh\n# Written by lfc-multi. It runs the program among its own files.\nself=$0"
            .into(),
        r#"[ -L "$self" ] && self=$(readlink -f -- "$self")"#.into(),
        "case $self in /*) ;; *) self=$PWD/$self ;; esac\ntop=${self%/*}".into(),
        format!(r#"export {STARTED_IN}="$PWD""#),
    ];
    let search = format!(
        r#"export LD_LIBRARY_PATH="$top/{SYSTEM_LIBRARIES}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}""#
    );
    lines.extend(has_libraries.then_some(search));
    lines.push(format!(r#"cd -P "$top"/{} || exit"#, quote(&working.to_string_lossy())));
    lines.extend(has_pre_run.then(|| format!(r#". "$top/{PRE_RUN_SCRIPT}" || exit"#)));
    let arguments = String::from_iter(options.arguments.iter().map(|it| quote(it) + " "));
    lines.push(format!("exec \"$top\"/bin/{} {arguments}\"$@\"\n", quote(program)));
    lines.join("\n")
}

/// The part of the README for one platform.
fn needs(
    compiled: &Compiled,
    share: &Share,
    libraries: &Libraries,
    options: &Options,
) -> Result<String, Diagnostic> {
    let Machine { platform, .. } = share.machine;
    let mut all = BTreeSet::from([
        format!("glibc 2.{} or later, and libgcc_s", libraries.glibc),
        "/bin/sh, /proc, /dev, and a /tmp to write to".into(),
    ]);
    all.extend(
        (libraries.glibcxx > 0)
            .then(|| format!("libstdc++ with GLIBCXX_3.4.{}", libraries.glibcxx)),
    );
    for (view, _) in share.modules(compiled) {
        let needs = super::needs(view, share.machine, options)?;
        all.extend(needs.interpreter.map(|it| format!("{} {}", it.command, it.version)));
        all.extend(needs.gpu.then(|| "NVIDIA's driver".into()));
    }
    if share.program.processes.iter().any(|it| it.group.host.is_some()) {
        all.insert(
            "for a process with a `host`: ssh from the first computer, and tar and coreutils"
                .into(),
        );
    }
    Ok(format!(
        "\nA computer with {platform} needs:\n\n{}",
        String::from_iter(all.iter().map(|it| format!("- {it}\n")))
    ))
}

fn is_bundle(archive: &Path) -> bool {
    let decoder = std::fs::File::open(archive).map(flate2::read::GzDecoder::new);
    decoder.is_ok_and(|it| it.header().and_then(|header| header.comment()) == Some(MARK.as_bytes()))
}

fn save(path: &Path, top: &Path, tree: &Tree) -> io::Result<()> {
    let usual = std::fs::Permissions::from_mode(0o666);
    let file = tempfile::Builder::new().permissions(usual).tempfile_in(path.with_file_name("."))?;
    let encoder: GzEncoder<_> = flate2::GzBuilder::new()
        .comment(MARK)
        .write(io::BufWriter::new(&file), Compression::default());
    let mut archive = Builder::new(encoder);
    archive.mode(HeaderMode::Deterministic);
    archive.follow_symlinks(false);
    // Modules have hard links to the same packages, so a file goes in once.
    let mut added = HashMap::new();
    for (name, entry) in tree {
        let (name, mut header) = (top.join(name), Header::new_gnu());
        header.set_size(0);
        header.set_mode(0o755);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(1);
        match entry {
            Entry::CopyOf(from) => {
                let found = from.symlink_metadata()?;
                let first = added.entry((found.dev(), found.ino())).or_insert_with(|| name.clone());
                if *first == name || !found.is_file() {
                    archive.append_path_with_name(from, name)?;
                } else {
                    header.set_metadata_in_mode(&found, HeaderMode::Deterministic);
                    header.set_size(0);
                    header.set_entry_type(EntryType::Link);
                    archive.append_link(&mut header, name, first)?;
                }
            }
            Entry::Text(text, mode) => {
                header.set_size(text.len() as u64);
                header.set_mode(*mode);
                archive.append_data(&mut header, name, text.as_bytes())?;
            }
            Entry::Folder => {
                header.set_entry_type(EntryType::Directory);
                archive.append_data(&mut header, name, io::empty())?;
            }
        }
    }
    archive.into_inner()?.finish()?.flush()?;
    file.persist(path).map(drop).map_err(io::Error::from)
}
