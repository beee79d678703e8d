//! Describes the machine.

use std::{fs, thread};

use anyhow::{Context, Result};

pub fn describe() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    // Arm's kernels name no model.
    let model = field(&processors, "model name").unwrap_or(std::env::consts::ARCH);
    let is_virtual = field(&processors, "flags").is_some_and(|it| it.contains("hypervisor"));
    let memory = fs::read_to_string("/proc/meminfo")?;
    let memory = field(&memory, "MemTotal").context("the size of memory is unknown")?;
    let gibibytes = memory.trim_end_matches(" kB").parse::<f64>()? / f64::from(1 << 20);
    Ok(format!(
        "Hardware: {} {}cores of {model}, {gibibytes:.1} GiB of memory, Linux {}.",
        thread::available_parallelism()?,
        if is_virtual { "virtual " } else { "" },
        fs::read_to_string("/proc/sys/kernel/osrelease")?.trim(),
    ))
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}
