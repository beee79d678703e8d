//! From a built program to the files that run it in containers, or to a [`bundle`].
//! `docs/clusters.md` is the manual.

pub mod bundle;
mod compose;
mod content;
mod credentials;
mod data;
mod deployment;
mod dockerfile;
mod environment;
mod files;
mod kubernetes;
pub(crate) mod libraries;
mod names;
mod systemd;
mod user_files;
mod yaml;

use std::path::Path;

pub use deployment::Options;
use lfc_backend::{Machine, Needs, fingerprint};
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources, View};
pub use names::parse_image_name;
pub(crate) use user_files::secret_file;

use self::data::Data;
use self::deployment::Deployment;
use self::files::File;
use crate::share::Share;

const HEADER: &str =
    "# Written by lfc-multi, which replaces it each time it packages the program.\n";

/// Adds the package's files to `root`, which holds the built program. Returns warnings.
pub fn write(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
    options: &Options,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    if let Some(other) = options.other {
        let message = format!(
            "one image cannot hold both {} and {}",
            options.machine.platform, other.platform
        );
        return Err(Diagnostic::error(message)
            .help("remove `platform` from the deployment file, or make a `--bundle`"));
    }
    let run = deployment::check_arguments(&compiled.program, options.arguments)?;
    let mut deployment = Deployment::plan(compiled, sources, &run, options)?;
    let libraries = libraries::survey(&compiled.program, root, options.machine)?;

    let data = Data::of(compiled, sources, &run.arguments, options.working_dir);
    let (mut all, links) = user_files::for_image(compiled, sources, root, &data)?;
    all.extend(libraries.copies(libraries::FOLDER));
    let content = content::survey(root, &all, secret_file(compiled, sources).as_deref())?;
    let dockerfile = dockerfile::text(&deployment, &libraries, &all, &links)?;
    if !names::has_tag(&deployment.image) {
        deployment.image += &format!(":{}", fingerprint([&dockerfile, &content.fingerprint]));
    }
    all.push(dockerfile::ignore_file(&content, &all));
    all.push(File::public("Dockerfile", dockerfile));
    all.extend(compose::files(&deployment, root)?);
    all.extend(kubernetes::files(&deployment));
    files::replace(root, &all)?;

    let mut warnings = data.warnings;
    // Nothing is known of what the user's own base has.
    if deployment.base_image.is_none() {
        let share = &Share::all(&compiled.program, options.machine, None)[0];
        warnings.extend(check_modules(compiled, share, root, options)?);
    }
    let mut restarted = deployment.services.iter().filter(|it| it.restart.is_some());
    if let Some(service) = restarted.find(|it| kubernetes::shares_gpus(&deployment, it)) {
        let warning =
            Diagnostic::warning(format!("Kubernetes will not restart `{}`", service.name));
        warnings
            .push(warning.note("it shares a container with the others that use its host's GPUs"));
    }
    Ok(warnings)
}

fn needs(view: &View, machine: &Machine, options: &Options) -> Result<Needs, Diagnostic> {
    options.languages.target_of(view.language).needs(view, machine.device(options.device), machine)
}

/// Warns of what the modules take from this computer. `root` is the share's output folder.
fn check_modules(
    compiled: &Compiled,
    share: &Share,
    root: &Path,
    options: &Options,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut warnings: Vec<Diagnostic> = vec![];
    for (view, _) in share.modules(compiled) {
        let folder = root.join("lib").join(&view.file_name);
        warnings.extend(options.languages.target_of(view.language).check_image(&folder)?);
    }
    warnings.sort_by(|one, other| one.message.cmp(&other.message));
    warnings.dedup_by(|one, other| one.message == other.message);
    Ok(warnings)
}
