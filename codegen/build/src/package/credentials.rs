//! A ticket for each process. This computer's RTI makes them, from an authority that it forgets.

use std::fs;
use std::process::Command;

use lfc_backend::{RTI, Runtime, cannot, create_folder, run, write_if_changed};
use lfc_model::Diagnostic;
use lfc_program::{PROGRAM_FILE, Program};

pub(crate) struct Secret {
    /// What the process expects it to be called, in its run folder.
    pub file_name: String,
    pub content: Vec<u8>,
}

/// The RTI's, and then those of the federates in order.
pub(crate) fn issue(
    program: &Program,
    runtime: &Runtime,
    port: u16,
) -> Result<Vec<Secret>, Diagnostic> {
    // The usual temporary folder may forbid execution.
    let cache = lfc_backend::cache_dir()?;
    let folder = tempfile::tempdir_in(&cache).map_err(cannot("write to", &cache))?;
    // The built program's may be for another kind of computer.
    let rti = folder.path().join("bin").join(RTI);
    create_folder(&folder.path().join("bin"))?;
    write_if_changed(&folder.path().join(PROGRAM_FILE), &program.to_bytes())?;
    runtime.install_library(&folder.path().join("lib"))?;
    runtime.rti.install(&rti)?;
    let mut command = Command::new(rti);
    // The RTI has no address yet, so each process's own `--rti` overrides this one.
    command.args(["--issue-tickets", "--rti", &format!("127.0.0.1:{port}")]);
    let listed = run(command.arg("--run-dir").arg(folder.path()))?.stdout;
    let secret = |file_name: &str| {
        let path = folder.path().join(file_name);
        let content = fs::read(&path).map_err(cannot("read", &path))?;
        Ok(Secret { file_name: file_name.into(), content })
    };
    String::from_utf8_lossy(&listed).lines().map(secret).collect()
}
