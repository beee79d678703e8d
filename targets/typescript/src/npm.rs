//! Installs npm packages: the pinned tools, once, and each executable's own dependencies.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lfc_backend::{
    Job, Platform, Tool, cannot, fingerprint, lock, read_text, remove_all, run, source_files,
    state_of, unless_stamped, write_if_changed,
};
use lfc_model::Diagnostic;
use serde_json::{Value, json};

use crate::properties::{self, Dependencies};

const HOW_TO_INSTALL: &str =
    "install Node.js 18 or later, with npm, from https://nodejs.org or your package manager";

/// In a folder with packages, it says what was installed there in full.
const STAMP: &str = "node_modules/.installed";

pub(crate) const NODE: Tool = Tool {
    program: "node",
    variable: "NODE",
    purpose: "build and run TypeScript reactors",
    how_to_install: HOW_TO_INSTALL,
    least_version: "18",
};

pub(crate) const NPM: Tool = Tool {
    program: "npm",
    variable: "NPM",
    purpose: "install the TypeScript compiler and npm dependencies",
    how_to_install: HOW_TO_INSTALL,
    least_version: "",
};

/// The folder in the cache where the tools are.
pub(crate) struct Tools(PathBuf);

impl Tools {
    /// They are the `dependencies` of this crate's `package.json`.
    pub(crate) fn install(cache_dir: &Path) -> Result<Self, Diagnostic> {
        let package: Value = serde_json::from_str(include_str!("../package.json")).expect("JSON");
        let manifest =
            json!({ "private": true, "dependencies": package["dependencies"] }).to_string();
        let folder = cache_dir.join("typescript").join(fingerprint([&manifest]));
        let _lock = lock(&folder)?;
        let key = fingerprint([&manifest, ""]);
        unless_stamped(&folder.join(STAMP), &key, || {
            install(&folder, &manifest, &["--ignore-scripts"])
        })?;
        Ok(Self(folder))
    }

    pub(crate) fn module(&self, name: &str) -> PathBuf {
        self.0.join("node_modules").join(name)
    }

    // Both tools are native programs. Their wrappers would start Node, which takes longer than
    // they do.

    pub(crate) fn tsc(&self) -> Command {
        Command::new(
            self.module(&format!(
                "@typescript/typescript-linux-{}/lib/tsc",
                processor(Platform::HOST)
            )),
        )
    }

    pub(crate) fn esbuild(&self) -> Command {
        Command::new(
            self.module(&format!("@esbuild/linux-{}/bin/esbuild", processor(Platform::HOST))),
        )
    }
}

/// As npm names it.
fn processor(platform: Platform) -> &'static str {
    match platform {
        Platform::X86_64 => "x64",
        Platform::Aarch64 => "arm64",
    }
}

/// Installs the executable's dependencies in `folder`, and returns what identifies them.
pub(crate) fn install_dependencies(job: &Job, folder: &Path) -> Result<String, Diagnostic> {
    let mut dependencies = beside_main_file(job)?;
    dependencies.extend(properties::npm_dependencies(job.view, job.sources)?);
    if dependencies.is_empty() {
        return remove_all(&folder.join("node_modules")).map(|()| String::new());
    }
    let manifest = json!({ "private": true, "dependencies": dependencies }).to_string();
    // Native code fits one version of Node.
    let node = fingerprint([state_of(NODE.command()?.get_program().as_ref())]);
    let installed = local_content(job, dependencies.values()).and_then(|content| {
        let cpu = format!("--cpu={}", processor(job.machine.platform));
        let key = fingerprint([&manifest, &content, &node, &cpu]);
        let change = || {
            job.begin_change()?;
            if !job.machine.is_cross() {
                return install(folder, &manifest, &["--install-links"]);
            }
            // A package's script would compile or download for this computer.
            install(folder, &manifest, &["--install-links", "--ignore-scripts", &cpu])?;
            check_native_code(job, &folder.join("node_modules"))
        };
        unless_stamped(&folder.join(STAMP), &key, change).map(|()| key)
    });
    installed.map_err(|error| match job.view.property("npm-dependencies").next() {
        Some(property) => error.at(property.name.span),
        None => error,
    })
}

/// Fails if a package has native code, and none of it is built for the job's machine.
fn check_native_code(job: &Job, modules: &Path) -> Result<(), Diagnostic> {
    let (mut has_fitting, platform) = (std::collections::BTreeMap::new(), job.machine.platform);
    for file in source_files(modules, job.output_dir, None)? {
        if file.ends_with("binding.gyp") || file.extension().is_some_and(|it| it == "node") {
            let path = file.to_string_lossy();
            let below = path.rsplit("/node_modules/").next().unwrap_or_default();
            let name = below.split('/').take(1 + usize::from(below.starts_with('@')));
            *has_fitting.entry(Vec::from_iter(name).join("/")).or_insert(false) |=
                lfc_backend::is_code_for(platform, &file) == Some(true);
        }
    }
    // It may have that in a package of its own, as `name-linux-arm64`.
    let has_helper = |name: &str| {
        let name = name.rsplit('/').next().unwrap_or(name);
        has_fitting.iter().any(|(other, &fits)| fits && other.contains(name))
    };
    match has_fitting.keys().find(|name| !has_helper(name)) {
        Some(name) => Err(Diagnostic::error(format!(
            "the npm package `{name}` has no native code for {platform}"
        ))
        .note("npm cannot compile it for another computer")
        .help("build the program on that one, or use a package that comes with such code")),
        None => Ok(()),
    }
}

/// Upstream's way to name dependencies: a `package.json` beside the main file.
fn beside_main_file(job: &Job) -> Result<Dependencies, Diagnostic> {
    let main = job.view.files.values().next().expect("a view has the main file");
    let path = job.sources[main.source].absolute_path.with_file_name("package.json");
    if !path.is_file() {
        return Ok(Dependencies::new());
    }
    let text = read_text(&path)?;
    let package: Value =
        serde_json::from_str(&text).map_err(|error| cannot("read", &path)(error.into()))?;
    let entries = |key: &str| package[key].as_object().into_iter().flatten();
    let types = entries("devDependencies").filter(|(name, _)| name.starts_with("@types/"));
    // The support module and the tools stand in for these.
    let wanted = (entries("dependencies").chain(types))
        .filter(|(name, _)| !["@lf-lang/reactor-ts", "@types/node"].contains(&name.as_str()));
    let folder = path.parent().expect("a file is in a folder");
    Ok(wanted
        .filter_map(|(name, it)| Some((name.clone(), properties::anchored(it.as_str()?, folder))))
        .collect())
}

/// The fingerprint of the local packages among these versions, and of those that they depend on.
/// npm copies such a package, and does not notice when it changes.
fn local_content<'a>(
    job: &Job,
    versions: impl Iterator<Item = &'a String>,
) -> Result<String, Diagnostic> {
    let (mut pending, mut seen, mut parts) = (Vec::from_iter(versions.cloned()), vec![], vec![]);
    while let Some(version) = pending.pop() {
        let Some(path) = version.strip_prefix("file:").map(Path::new) else { continue };
        let package = path.canonicalize().map_err(cannot("read", path))?;
        if seen.contains(&package) {
            continue;
        }
        for file in source_files(&package, job.output_dir, Some("node_modules"))? {
            let content = fs::read(&file).map_err(cannot("read", &file))?;
            parts.push(fingerprint([file.as_os_str().as_encoded_bytes(), &content]));
        }
        let manifest = read_text(&package.join("package.json")).unwrap_or_default();
        let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
        let tables = ["dependencies", "optionalDependencies"].map(|it| manifest[it].as_object());
        let versions = tables.into_iter().flatten().flatten().filter_map(|(_, it)| it.as_str());
        pending.extend(versions.map(|version| properties::anchored(version, &package)));
        seen.push(package);
    }
    Ok(fingerprint(parts))
}

fn install(folder: &Path, manifest: &str, flags: &[&str]) -> Result<(), Diagnostic> {
    remove_all(&folder.join("node_modules"))?;
    write_if_changed(&folder.join("package.json"), manifest.as_bytes())?;
    let mut npm = NPM.command()?;
    npm.current_dir(folder).args(["install", "--prefix", ".", "--no-package-lock"]);
    npm.args(["--no-audit", "--no-fund", "--include=optional", "--loglevel=error"]);
    run(npm.args(flags)).map(drop)
}
