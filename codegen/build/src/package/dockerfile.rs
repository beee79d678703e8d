//! The one image that all of a program's containers run.

use std::path::{Path, PathBuf};

use lfc_backend::Interpreter;
use lfc_model::Diagnostic;
use serde_json::json;

use super::content::Content;
use super::deployment::{Deployment, PRE_RUN_SCRIPT, PROGRAM_DIR, USER};
use super::files::File;
use super::libraries::{self, Libraries};
use super::{HEADER, names, user_files};

struct Debian {
    release: &'static str,
    glibc: u32,
    glibcxx: u32,
}

const RELEASES: [Debian; 2] = [
    Debian { release: "bookworm", glibc: 36, glibcxx: 30 },
    Debian { release: "trixie", glibc: 41, glibcxx: 33 },
];

/// The package's own parts of the image.
pub(crate) const EXTRAS: [&str; 4] =
    [user_files::SCRIPT, user_files::WORK_DIR, user_files::DATA_DIR, libraries::FOLDER];

/// `extras` are the package's files for the image, other than the built program.
pub(crate) fn ignore_file(content: &Content, extras: &[File]) -> File {
    let used = EXTRAS
        .iter()
        .map(Path::new)
        .filter(|it| extras.iter().any(|file| file.path.starts_with(it)));
    // Any other character may have a meaning in a pattern.
    let is_plain = |it: char| it.is_alphanumeric() || "/._-".contains(it);
    let line =
        |path: &Path| format!("!{}\n", path.to_string_lossy().replace(|it| !is_plain(it), "?"));
    let lines: String = content.built.iter().map(PathBuf::as_path).chain(used).map(line).collect();
    let comment = "# Only what is named here reaches the builder, so credentials never do.";
    File::public(".dockerignore", format!("{HEADER}{comment}\n*\n{lines}"))
}

pub(crate) fn text(
    deployment: &Deployment,
    libraries: &Libraries,
    extras: &[File],
    links: &[user_files::Link],
) -> Result<String, Diagnostic> {
    let has = |path| extras.iter().any(|file| file.path.starts_with(path));
    let copy = |from, to: &str| format!("COPY --chmod=755 {from} {to}");
    let mut lines = base(deployment, libraries)?;
    lines.push(String::new());

    lines.extend(["lib", "bin"].map(|it| copy(it, &format!("{PROGRAM_DIR}/{it}"))));
    if has(user_files::SCRIPT) {
        lines.push(copy(user_files::SCRIPT, PRE_RUN_SCRIPT));
    }
    if has(user_files::WORK_DIR) {
        lines.push(copy(user_files::WORK_DIR, "/work"));
    }
    if has(user_files::DATA_DIR) {
        lines.push(copy(user_files::DATA_DIR, &format!("{PROGRAM_DIR}/data")));
    }
    if !links.is_empty() {
        lines.push(
            "# The program finds its data by the names that it had where it was built.".into(),
        );
        lines.push(format!("RUN {}", json!(["/bin/sh", "-ec", link_script(links)])));
    }
    if has(libraries::FOLDER) {
        lines.push(copy(libraries::FOLDER, "/usr/local/lib"));
        lines.push("ENV LD_LIBRARY_PATH=/usr/local/lib".into());
    }
    if deployment.services.iter().any(|service| service.gpus > 0) {
        // Google's clusters mount the driver there, and do not tell the loader.
        let path = "${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64";
        lines.push(format!("ENV LD_LIBRARY_PATH={path}"));
        lines.push("ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility".into());
    }

    lines.push(
        "\n# A base that lacks something fails here, and not when the program starts.".into(),
    );
    lines.push(format!("RUN {}", checks(deployment).join(" \\\n && ")));
    lines.push("\nWORKDIR /work\nRUN chmod 1777 /work".into());
    lines.push(format!("USER {USER}:{USER}\nCMD {}\n", json!(deployment.default_command)));
    Ok(format!("{HEADER}{}", lines.join("\n")))
}

fn link_script(links: &[user_files::Link]) -> String {
    let quote = |path: &Path| {
        shlex::try_quote(&path.to_string_lossy()).expect("a path has no NUL").into_owned()
    };
    let link = |(name, place): &user_files::Link| {
        let [folder, name, place] = [&name.with_file_name(""), name, place].map(|it| quote(it));
        format!("mkdir -p {folder}; [ -e {name} ] || ln -sfn {place} {name}")
    };
    // It is the one folder of a base image that others cannot enter.
    let open =
        links.iter().any(|(name, _)| name.starts_with("/root")).then(|| "chmod o+x /root".into());
    Vec::from_iter(links.iter().map(link).chain(open)).join("; ")
}

fn checks(deployment: &Deployment) -> Vec<String> {
    let is_right_kind = format!("test \"$(uname -m)\" = {}", deployment.platform.processor());
    let mut checks = vec![is_right_kind, "getconf GNU_LIBC_VERSION".into(), "bash -c true".into()];
    checks.extend(deployment.interpreters.iter().map(|it| format!("{} --version", it.command)));
    // The driver is there only once a container starts.
    checks.push(format!(
        "! ldd {PROGRAM_DIR}/bin/* {PROGRAM_DIR}/lib/*.so 2>&1 \
         | grep -v -e libcuda.so -e libnvidia- | grep 'not found'"
    ));
    checks
}

/// The lines that give the image its system and its interpreters.
fn base(deployment: &Deployment, needed: &Libraries) -> Result<Vec<String>, Diagnostic> {
    if let Some(base) = &deployment.base_image {
        let error = Diagnostic::error("this is not the name of an image");
        let error = error.label(base.span, "expected a name such as `ubuntu:24.04`");
        return names::is_image_reference(&base.text)
            .then(|| vec![format!("FROM {}", base.text)])
            .ok_or(error);
    }
    let Libraries { glibc, glibcxx, .. } = *needed;
    let debian = RELEASES.iter().find(|it| it.glibc >= glibc && it.glibcxx >= glibcxx);
    let Debian { release, .. } = debian.ok_or_else(|| {
        Diagnostic::error("the program needs newer system libraries than the default images have")
            .note(format!("it uses GLIBC_2.{glibc} and GLIBCXX_3.4.{glibcxx}"))
            .help("name an image of this computer's system: `docker: { runner-base: \"IMAGE\" }`")
    })?;
    let from = |it: &Interpreter| format!("FROM {}", it.image.replace("RELEASE", release));
    let Some((first, others)) = deployment.interpreters.split_first() else {
        return Ok(vec![format!("FROM debian:{release}-slim")]);
    };
    let stages = others.iter().map(|it| format!("{} AS {}", from(it), it.command));
    let copies = others.iter().map(|it| {
        let file = it.only_file.expect("only Python needs a whole image");
        format!("COPY --from={} {file} {file}", it.command)
    });
    Ok(stages.chain([from(first)]).chain(copies).collect())
}
