//! Where this process is, and when another on this host ends, which QUIC would learn only from its
//! silence.

use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use lfc_protocol::ProcessKey;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

/// `None` where `/proc` is missing.
pub fn own_process() -> Option<ProcessKey> {
    Some(ProcessKey {
        boot: std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?,
        namespace: std::fs::metadata("/proc/self/ns/pid").ok()?.ino(),
        id: std::process::id(),
    })
}

/// Empty where `/proc` is missing.
pub fn host_name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

/// A file that becomes readable when the process ends, if it is one that this process can see.
pub fn watch_process(key: &ProcessKey) -> Option<OwnedFd> {
    own_process().filter(|own| (&own.boot, own.namespace) == (&key.boot, key.namespace))?;
    pidfd_open(Pid::from_raw(key.id.try_into().ok()?)?, PidfdFlags::empty()).ok()
}

/// The output folder that the running executable is in.
pub fn own_directory() -> Result<PathBuf, String> {
    let path = std::env::current_exe();
    let path = path.map_err(|error| format!("cannot find this executable: {error}"))?;
    Ok(path.ancestors().nth(2).unwrap_or(&path).into())
}
