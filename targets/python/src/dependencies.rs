//! The packages that a program asks for. pip installs each set once, into the cache, and a module's
//! folder gets hard links to those files, so that it can be moved.

use std::fs;
use std::path::Path;

use lfc_backend::{
    Job, Machine, cannot, create_folder, fingerprint, lock, output, remove_all, run, source_files,
    unless_stamped, write_if_changed,
};
use lfc_model::Diagnostic;

use crate::PYTHON;
use crate::requirements::{self, Requirements};

/// In the folder of packages: the interpreter that they are for, and a fingerprint of what was asked.
const STAMP: &str = ".interpreter";

/// The minor version that a wheel for another computer may need. Our own releases need this one.
const NEWEST_GLIBC: u32 = 28;

/// `interpreter` starts with its cache tag.
pub(crate) fn install(job: &Job, folder: &Path, interpreter: &str) -> Result<(), Diagnostic> {
    let requirements = requirements::of(job)?;
    if requirements.is_empty() {
        if folder.exists() {
            job.begin_change()?;
        }
        return remove_all(folder);
    }
    let (mut interpreter, mut flags) = (interpreter.to_owned(), vec![]);
    if job.machine.is_cross() {
        let (version, processor) = (python_version(job.machine)?, job.machine.platform.processor());
        interpreter = format!("cpython-{}  {processor} from wheels", version.replace('.', ""));
        flags = vec!["--only-binary=:all:".into(), format!("--python-version={version}")];
        let systems = (17..=NEWEST_GLIBC).rev().map(|minor| format!("manylinux_2_{minor}"));
        let systems = systems.chain(["manylinux2014".into()]);
        flags.extend(systems.map(|system| format!("--platform={system}_{processor}")));
    }
    let interpreter = interpreter.as_str();
    // An edit to a local package replaces the cache's copy, and so does not add one.
    let name = fingerprint(requirements.keys().map(String::as_str).chain([interpreter]));
    let mut key = vec![name.clone()];
    for package in requirements.values().filter_map(|it| it.local.as_deref()) {
        key.push(fingerprint_of_package(package, job.output_dir)?);
    }
    let stamp = format!("{interpreter} {}", fingerprint(key));
    if fs::read_to_string(folder.join(STAMP)).is_ok_and(|old| old == stamp) {
        return Ok(());
    }

    let cached = job.cache_dir.join("python").join(name);
    let (_lock, packages) = (lock(&cached)?, cached.join("packages"));
    unless_stamped(&cached.join("installed"), &stamp, || {
        remove_all(&packages)?;
        // pip makes none if markers rule out every package.
        create_folder(&packages)?;
        run_pip(&requirements, &packages, &flags)?;
        // pip compiles a local package for this computer, whatever it is told.
        let files = source_files(&packages, job.output_dir, None)?.into_iter();
        let is_module = |file: &std::path::PathBuf| {
            file.to_string_lossy().contains(".cpython-")
                || file.to_string_lossy().ends_with(".abi3.so")
        };
        files.filter(is_module).try_for_each(|file| job.machine.check_file(&file))
    })?;
    job.begin_change()?;
    remove_all(folder)?;
    for file in source_files(&packages, job.output_dir, None)? {
        let copy = folder.join(file.strip_prefix(&packages).expect("it is below that"));
        create_folder(copy.parent().expect("it is in the folder"))?;
        let linked = fs::hard_link(&file, &copy).or_else(|_| fs::copy(&file, &copy).map(drop));
        linked.map_err(cannot("write", &copy))?;
    }
    write_if_changed(&folder.join(STAMP), stamp.as_bytes()).map(drop)
}

/// Such as `3.11`: that of the sysroot's `python3` if it has one, or else of the one that builds.
pub(crate) fn python_version(machine: &Machine) -> Result<String, Diagnostic> {
    let there = machine.sysroot.as_ref().and_then(|root| {
        let real = fs::read_link(root.join("usr/bin/python3")).ok()?;
        Some(real.file_name()?.to_str()?.strip_prefix("python")?.to_owned())
    });
    if let Some(version) = there.filter(|it| it.contains('.')) {
        return Ok(version);
    }
    let script = "import sys; print('%d.%d' % sys.version_info[:2])";
    let printed = run(PYTHON.command()?.args(["-I", "-c", script]))?.stdout;
    Ok(String::from_utf8_lossy(&printed).trim().into())
}

fn run_pip(
    requirements: &Requirements,
    packages: &Path,
    flags: &[String],
) -> Result<(), Diagnostic> {
    let mut pip = PYTHON.command()?;
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"]);
    // These would refuse a folder of our own, which is no environment of the user's.
    pip.args(flags)
        .arg("--no-user")
        .env("PIP_REQUIRE_VIRTUALENV", "0")
        .env("PIP_ROOT_USER_ACTION", "ignore");
    let Err(mut error) = run(pip.arg("--target").arg(packages).arg("--").args(requirements.keys()))
    else {
        return Ok(());
    };
    error.message = "cannot install the Python dependencies".into();
    if !output(PYTHON.command()?.args(["-m", "pip", "--version"]))?.status.success() {
        let python = pip.get_program().display();
        return Err(error.help(format!(
            "install pip: `{python} -m ensurepip`, or `apt install python3-pip` on Debian and Ubuntu"
        )));
    }
    let is_named = |text: &str| requirements.len() == 1 || error.notes.concat().contains(text);
    let named = requirements.iter().filter(|(text, _)| is_named(text));
    Err(match named.max_by_key(|(text, _)| text.len()).map(|(text, it)| (text, it.span)) {
        Some((_, Some(span))) => error.at(span),
        Some((text, None)) => error.note(format!("`pyproject.toml` asks for `{text}`")),
        None => error,
    })
}

/// Of the names and contents of its sources.
fn fingerprint_of_package(package: &Path, output_dir: &Path) -> Result<String, Diagnostic> {
    let mut files = source_files(package, output_dir, Some("__pycache__"))?;
    let environments = files.iter().filter(|file| file.ends_with("pyvenv.cfg"));
    let environments = Vec::from_iter(environments.filter_map(|it| Some(it.parent()?.to_owned())));
    files.retain(|file| {
        is_source(file.strip_prefix(package).unwrap_or(file))
            && !environments.iter().any(|it| file.starts_with(it))
    });
    let of_file = |file: &Path| {
        let content = fs::read(file).map_err(cannot("read", file))?;
        Ok(fingerprint([file.as_os_str().as_encoded_bytes(), &content]))
    };
    files.iter().map(|file| of_file(file)).collect::<Result<Vec<_>, _>>().map(fingerprint)
}

/// pip builds a package in that package's own folder, which may also hold the program, and the
/// caches of other tools.
fn is_source(below: &Path) -> bool {
    !below.starts_with("build")
        && !below.to_string_lossy().starts_with('.')
        && below.extension().is_none_or(|it| it != "lf")
        && !below.iter().any(|part| part.to_string_lossy().ends_with(".egg-info"))
}
