//! From a built program to the files that run it in containers. `docs/clusters.md` is the manual.

mod compose;
mod content;
mod credentials;
mod deployment;
mod dockerfile;
mod environment;
mod files;
mod kubernetes;
pub(crate) mod libraries;
mod names;
mod user_files;
mod yaml;

use std::path::Path;

pub use deployment::Options;
use lfc_backend::fingerprint;
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources};
pub use names::parse_image_name;
pub(crate) use user_files::secret_file;

use self::deployment::Deployment;
use self::files::File;

const HEADER: &str =
    "# Written by lfc-multi, which replaces it each time it packages the program.\n";

/// Adds the package's files to `root`, which holds the built program. Returns warnings.
pub fn write(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
    options: &Options,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut deployment = Deployment::plan(compiled, sources, root, options)?;
    let libraries = libraries::survey(&compiled.program, root)?;

    let mut all = user_files::for_image(compiled, sources, root)?;
    all.extend(libraries.copies());
    let content = content::survey(root, &all, secret_file(compiled, sources).as_deref())?;
    let dockerfile = dockerfile::text(&deployment, &libraries, &all)?;
    if !names::has_tag(&deployment.image) {
        deployment.image += &format!(":{}", fingerprint([&dockerfile, &content.fingerprint]));
    }
    all.push(dockerfile::ignore_file(&content, &all));
    all.push(File::public("Dockerfile", dockerfile));
    all.extend(compose::files(&deployment, root)?);
    all.extend(kubernetes::files(&deployment));
    files::replace(root, &all)?;

    let mut warnings: Vec<Diagnostic> = vec![];
    // Nothing is known of what the user's own base has.
    for (view, _) in compiled.modules.iter().filter(|_| deployment.base_image.is_none()) {
        let folder = root.join("lib").join(&view.file_name);
        warnings.extend(options.languages.target_of(view.language).check_image(&folder)?);
    }
    let program = &compiled.program;
    if let Some(federate) =
        program.federates.iter().find(|it| program.has_rti && it.restart.is_some())
    {
        let message = format!("`{}` is not restarted in a container of its own", federate.name);
        let note =
            "`@restart` needs the launcher, which runs only if one container has all federates";
        warnings.push(Diagnostic::warning(message).note(note));
    }
    warnings.sort_by(|one, other| one.message.cmp(&other.message));
    warnings.dedup_by(|one, other| one.message == other.message);
    Ok(warnings)
}
