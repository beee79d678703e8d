//! Builds the runtime library, its binding to Python and the RTI, which `lfc-multi` embeds. Cargo has
//! no stable way to depend on another package's binary, so this runs a second cargo with a target
//! folder of its own. With `LFC_CROSS=1`, it builds them for the other platform too.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const BINDING: &str = "liblfpython.so";

fn variable(name: &str) -> String {
    env::var(name).expect("cargo sets this for build scripts")
}

fn main() -> io::Result<()> {
    let [package, out] = ["CARGO_MANIFEST_DIR", "OUT_DIR"].map(|it| PathBuf::from(variable(it)));
    // `cargo package` leaves this file.
    let workspace = match package.join("Cargo.toml.orig").exists() {
        true => write_workspace(&package, &out)?,
        false => package.join("../.."),
    };
    let own = variable("TARGET");
    let other = match own.split_once('-') {
        Some(("aarch64", _)) => "x86_64-unknown-linux-gnu",
        _ => "aarch64-unknown-linux-gnu",
    };
    let build = |target| build_runtime(target, &workspace, &package, &out);
    let (own, other) = match env::var_os("LFC_CROSS").is_some_and(|it| !it.is_empty() && it != "0")
    {
        true => (build(&own)?, build(other)?),
        false => {
            fs::write(out.join("empty"), "")?;
            (build(&own)?, [(); 3].map(|()| out.join("empty")))
        }
    };

    println!("cargo::rustc-env=LFC_BINDING_NAME={BINDING}");
    for (prefix, paths) in [("LFC_OWN", own), ("LFC_OTHER", other)] {
        for (name, path) in ["LIBRARY", "BINDING", "RTI"].into_iter().zip(paths) {
            println!("cargo::rustc-env={prefix}_{name}={}", path.display());
            println!("cargo::rustc-env={prefix}_{name}_TIME={}", path.metadata()?.mtime());
        }
    }
    println!("cargo::rerun-if-env-changed=LFC_CROSS");
    for input in ["build.rs", "rti.c", "runtime.toml"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let inputs = ["federates", "rti", "Cargo.lock"].map(|it| workspace.join(it));
    for input in inputs.iter().filter(|it| it.exists() && !it.starts_with(&out)) {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    Ok(())
}

/// Returns the library, the binding and the RTI.
fn build_runtime(
    target: &str,
    workspace: &Path,
    package: &Path,
    out: &Path,
) -> io::Result<[PathBuf; 3]> {
    // Above `OUT_DIR`, whose name changes with the features and the command in use.
    let mut target_dir = out.join("../../../embedded");
    let compiler = cc::Build::new().target(target).get_compiler();

    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(workspace).args(["build", "-p", "lfc-library", "-p", "lfc-python"]);
    // The binding is for any CPython, and links none.
    cargo.env("PYO3_NO_PYTHON", "1").env("PYO3_BUILD_EXTENSION_MODULE", "1");
    cargo.arg("--target-dir").arg(&target_dir);
    // A linker that makes the command fit older systems must do that for these too, and cargo may
    // use it only for a target that is named.
    let linker = format!("CARGO_TARGET_{}_LINKER", target.replace('-', "_").to_uppercase());
    let is_own = target == variable("TARGET");
    if target != variable("HOST")
        || env::var_os("RUSTC_LINKER").is_some()
        || env::var_os(&linker).is_some()
    {
        cargo.args(["--target", target]);
        target_dir.push(target);
    }
    if !is_own {
        cargo.env(&linker, env::var_os(&linker).unwrap_or(compiler.path().into()));
        // They may name a processor of the command's own kind.
        cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env_remove("RUSTFLAGS");
    }
    let built = if variable("PROFILE") == "release" {
        cargo.arg("--config").arg(package.join("runtime.toml")).args(["--profile", "runtime"]);
        target_dir.join("runtime")
    } else {
        target_dir.join("debug")
    };
    // Under clippy these would lint the runtime a second time, and rebuild it afterwards.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS");
    assert!(cargo.status()?.success(), "the runtime did not build for {target}");

    let (rti, mut cc) = (out.join(format!("rti-{target}")), compiler.to_command());
    cc.arg("rti.c").arg("-o").arg(&rti).arg("-L").arg(&built);
    assert!(
        cc.args(["-llfrt", "-Wl,-rpath,$ORIGIN/../lib"]).status()?.success(),
        "no RTI was made"
    );

    let files = [built.join("liblfrt.so"), built.join(BINDING), rti];
    // What an ELF header calls the processor.
    let machine = if target.starts_with("aarch64") { [183, 0] } else { [62, 0] };
    for file in &files {
        assert!(
            fs::read(file)?.get(18..20) == Some(&machine),
            "{} is not for {target}",
            file.display()
        );
    }
    Ok(files)
}

/// Takes this project's other crates from beside the package, where `cargo package` and
/// `cargo vendor` unpack them, or else from the registry.
fn write_workspace(package: &Path, out: &Path) -> io::Result<PathBuf> {
    let mut manifest = format!(
        "[workspace]\n[package]\nname = \"embedded\"\nedition = \"2024\"\n[lib]\npath = \"empty.rs\"\n\
         [dependencies]\nlfc-library = \"={VERSION}\"\nlfc-python = \"={VERSION}\"\n\
         [profile.dev]\ndebug = false\n[patch.crates-io]\n"
    );
    for entry in fs::read_dir(package.join(".."))? {
        let path = entry?.path();
        let folder = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(name) = folder.strip_suffix(&format!("-{VERSION}"))
            && name.starts_with("lfc-")
        {
            manifest += &format!("{name} = {{ path = {path:?} }}\n");
        }
    }
    fs::write(out.join("Cargo.toml"), manifest)?;
    fs::write(out.join("empty.rs"), "")?;
    fs::write(out.join("Cargo.lock"), fs::read(package.join("Cargo.lock"))?)?;
    Ok(out.into())
}
