//! The kinds of computer that a program can be built for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("lfc-multi runs on x86_64 and aarch64");

/// Linux with glibc, on one kind of processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Platform {
    /// A PC.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
}

impl Platform {
    /// The one that this code runs on.
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 };
    /// The one that it does not.
    pub const OTHER: Self =
        if cfg!(target_arch = "aarch64") { Self::X86_64 } else { Self::Aarch64 };
    /// Both, in the same order everywhere.
    pub const ALL: [Self; 2] = [Self::X86_64, Self::Aarch64];

    /// As `uname -m` prints it.
    pub fn processor(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        }
    }

    /// As Debian, Docker and Kubernetes call the processor.
    pub fn container_name(self) -> &'static str {
        match self {
            Self::X86_64 => "amd64",
            Self::Aarch64 => "arm64",
        }
    }

    /// What the names of GNU's tools start with, and what its folder of libraries is called.
    pub fn triple(self) -> String {
        format!("{}-linux-gnu", self.processor())
    }

    /// Whether a file that starts so is machine code for this platform. `None` if it is no ELF file.
    pub fn fits(self, content: &[u8]) -> Option<bool> {
        let machine = match self {
            Self::X86_64 => 62u16,
            Self::Aarch64 => 183,
        };
        let head = content.get(..20).filter(|it| it.starts_with(b"\x7fELF"))?;
        Some(head[4] == 2 && head[18..] == machine.to_le_bytes())
    }

    /// The program that runs this platform's code on another.
    pub fn emulator(self) -> String {
        format!("qemu-{}", self.processor())
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-linux", self.processor())
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|it| it.to_string() == text);
        found.ok_or("expected `x86_64-linux` or `aarch64-linux`")
    }
}
