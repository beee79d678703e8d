//! Starts a built program, which may be for the other platform.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use lfc_program::Platform;

/// Starts an executable that was built for a platform, through the emulator if need be.
/// `variables` are set for it.
pub fn start_command(
    platform: Platform,
    file: &Path,
    variables: &[(String, String)],
) -> Result<Command, String> {
    const ROOT: &str = "QEMU_LD_PREFIX";
    let is_set = |name| env::var_os(name).is_some() || variables.iter().any(|it| it.0 == name);
    let mut start = [0; 2];
    let is_script = platform != Platform::HOST
        && File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok()
        && &start == b"#!";
    let mut command = Command::new(file);
    if platform != Platform::HOST && !is_script {
        let (emulator, path) = (platform.emulator(), env::var_os("PATH").unwrap_or_default());
        if !env::split_paths(&path).any(|folder| folder.join(&emulator).is_file()) {
            return Err(format!(
                "it is for {platform}, and takes `{emulator}` to run on this computer \
                     (`apt install qemu-user` on Debian and Ubuntu)"
            ));
        }
        command = Command::new(emulator);
        // Where Debian's cross compilers have their C library.
        let usual = (!is_set(ROOT)).then(|| (ROOT, format!("/usr/{}", platform.triple())));
        command.arg(file).envs(usual);
    } else if platform != Platform::HOST && !is_set("PYTHON") && !is_set("NODE") {
        return Err(format!(
            "it is for {platform}, and this computer's interpreters are not; give its process a \
                 `host`, or set PYTHON or NODE to a script that runs one in `{}`",
            platform.emulator()
        ));
    }
    command.envs(variables.iter().cloned());
    Ok(command)
}
