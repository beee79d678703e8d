//! Runs esbuild, unless its bundle is up to date.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lfc_backend::{Job, fingerprint, run, write_if_changed};
use lfc_model::Diagnostic;
use serde_json::Value;

use crate::npm::Tools;
use crate::source_map::file_url;
use crate::{MODULE, MODULE_MAP};

pub const BUNDLE: &str = "main.cjs";
/// These two are below the source folder. In the first, esbuild lists what it read and wrote.
const METAFILE: &str = "lf/bundled.json";
const RECORD: &str = "lf/bundled";

/// `key` is the fingerprint of what the build itself gives to esbuild.
pub fn update(job: &Job, tools: &Tools, library: &Path, key: &str) -> Result<(), Diagnostic> {
    let mut esbuild = command(job, tools, MODULE, &library.join(BUNDLE));
    // The map's paths are relative, and must still lead to the sources after the output is moved.
    esbuild.arg("--sourcemap").arg(format!("--source-root={}/", file_url(library)));
    esbuild.arg(format!("--metafile={METAFILE}"));

    let (record, settings) = (job.source_dir.join(RECORD), format!("{key} {esbuild:?}"));
    if state(job, &settings)
        .is_some_and(|now| fs::read_to_string(&record).is_ok_and(|old| old == now))
    {
        return Ok(());
    }
    run(&mut esbuild)?;
    write_if_changed(&record, state(job, &settings).unwrap_or_default().as_bytes()).map(drop)
}

/// Packages stay outside the bundle, since they may have native code or read their own files.
pub fn command(job: &Job, tools: &Tools, entry: &str, bundle: &Path) -> Command {
    let mut esbuild = tools.esbuild();
    esbuild.current_dir(job.source_dir).arg(entry).arg(format!("--outfile={}", bundle.display()));
    esbuild.args(["--bundle", "--packages=external", "--platform=node", "--target=node18"]);
    // The bundle is CommonJS, where `import.meta` would be empty. A banner comes before the directive.
    esbuild.args([
        "--define:import.meta.dirname=__dirname",
        "--define:import.meta.filename=__filename",
        "--define:import.meta.url=lf_bundle_url",
        "--banner:js='use strict'; const lf_bundle_url = require('node:url').pathToFileURL(__filename).href;",
    ]);
    esbuild.args(["--log-level=error", "--color=false"]);
    esbuild
}

/// The fingerprint of the last run's files, as they are now. A preamble may import from anywhere, so
/// only esbuild knows them all. `None` if one is missing.
fn state(job: &Job, settings: &str) -> Option<String> {
    let read = |path: PathBuf| fs::read(job.source_dir.join(path)).ok();
    let listed: Value = serde_json::from_slice(&read(METAFILE.into())?).ok()?;
    let paths = listed["inputs"].as_object()?.keys().chain(listed["outputs"].as_object()?.keys());
    let contents = paths.map(PathBuf::from).chain([MODULE_MAP.into()]).map(read);
    Some(fingerprint(contents.chain([Some(settings.into())]).collect::<Option<Vec<_>>>()?))
}
