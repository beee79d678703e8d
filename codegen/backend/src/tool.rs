//! The compilers and other programs that a build runs.

use std::process::{Command, Output};

use lfc_model::Diagnostic;

/// A program that builds need, and how to tell the user who lacks it.
pub struct Tool {
    /// Its name on the `PATH`.
    pub program: &'static str,
    /// The environment variable that names another program to use.
    pub variable: &'static str,
    /// Completes "it is needed to ...".
    pub purpose: &'static str,
    /// Advice for a user who lacks it.
    pub how_to_install: &'static str,
    /// Such as `1.95`. Empty if any will do.
    pub least_version: &'static str,
}

/// The tools of a target.
pub struct Toolset {
    /// Every program of the language needs these.
    pub required: &'static [&'static Tool],
    /// Only some features need these.
    pub optional: &'static [&'static Tool],
}

/// The system's C compiler.
pub const CC: Tool = Tool {
    program: "cc",
    variable: "CC",
    purpose: "compile C reactors, and link Rust ones",
    how_to_install: "install gcc or clang (`apt install gcc` on Debian and Ubuntu)",
    least_version: "",
};

/// The system's C++ compiler.
pub const CXX: Tool = Tool {
    program: "c++",
    variable: "CXX",
    purpose: "compile C++ and CUDA reactors",
    how_to_install: "install g++ or clang (`apt install g++` on Debian and Ubuntu)",
    least_version: "",
};

/// The compiler of LLVM IR.
pub const CLANG: Tool = Tool {
    program: "clang",
    variable: "CLANG",
    purpose: "compile MiniJava's LLVM IR",
    how_to_install: "install clang 14 or later (`apt install clang` on Debian and Ubuntu)",
    least_version: "14",
};

/// Rust's builder.
pub const CARGO: Tool = Tool {
    program: "cargo",
    variable: "CARGO",
    purpose: "build Rust reactors, and DDS for ROS 2",
    how_to_install: "install the latest Rust from https://rustup.rs",
    least_version: env!("CARGO_PKG_RUST_VERSION"),
};

/// The compiler of Protocol Buffers.
pub const PROTOC: Tool = Tool {
    program: "protoc",
    variable: "PROTOC",
    purpose: "compile the files in `protobufs`",
    how_to_install: "install protoc (`apt install protobuf-compiler` on Debian and Ubuntu)",
    least_version: "",
};

impl Tool {
    /// A command that runs the tool, or an error that says how to get it.
    pub fn command(&self) -> Result<Command, Diagnostic> {
        let program = std::env::var_os(self.variable).unwrap_or_else(|| self.program.into());
        which::which(&program).map(Command::new).map_err(|_| {
            let (name, purpose) = (program.display(), self.purpose);
            Diagnostic::error(format!("cannot find `{name}`, which is needed to {purpose}"))
                .help(self.help())
        })
    }

    /// How to get it, or to name another.
    pub fn help(&self) -> String {
        format!("{}, or set {} to its path", self.how_to_install, self.variable)
    }
}

/// Runs a command to its end. Its exit status is the caller's to judge.
pub fn output(command: &mut Command) -> Result<Output, Diagnostic> {
    command.output().map_err(|error| {
        Diagnostic::error(format!("cannot run `{}`: {error}", command.get_program().display()))
    })
}

/// Runs a command that must succeed; if it fails, the error quotes what it printed.
pub fn run(command: &mut Command) -> Result<Output, Diagnostic> {
    let output = output(command)?;
    if output.status.success() {
        return Ok(output);
    }
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let program = command.get_program().display();
    Err(Diagnostic::error(format!("`{program}` failed ({})", output.status)).note(printed.trim()))
}
