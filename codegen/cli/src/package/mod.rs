//! From a built program to the files that run it in containers. `docs/clusters.md` is the manual.

mod compose;
mod credentials;
mod deployment;
mod dockerfile;
mod environment;
mod files;
mod kubernetes;
mod libraries;
mod names;
mod user_files;
mod yaml;

use std::path::Path;

use lfc_backend::Device;
use lfc_model::{Diagnostic, Sources};
pub use names::parse_image_name;

use self::deployment::Deployment;
use crate::arguments::PackageOptions;
use crate::compile::Compiled;

const HEADER: &str =
    "# Written by lfc-multi, which replaces it each time it packages the program.\n";

/// Adds the package's files to `root`, which holds the built program.
pub fn write(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
    device: Device,
    options: &PackageOptions,
) -> Result<(), Diagnostic> {
    let deployment = Deployment::plan(compiled, sources, root, device, options)?;
    let libraries = libraries::survey(&compiled.program, root)?;

    let mut all = user_files::for_image(compiled, sources, root)?;
    all.extend(libraries.copies());
    let image_files = dockerfile::files(&deployment, &libraries, &all)?;
    all.extend(image_files);
    all.extend(compose::files(&deployment, root)?);
    all.extend(kubernetes::files(&deployment));
    files::replace(root, &all)
}
