//! `compile_commands.json`, by which clangd and other tools know how each file is compiled.

use lfc_backend::{Analysis, GeneratedFile, Shadow, Tool, write_if_changed};
use lfc_model::Diagnostic;
use serde_json::json;

use super::{Plan, cmake_build, direct};

pub(crate) const DATABASE: &str = "compile_commands.json";

const CLANGD: Tool = Tool {
    program: "clangd",
    variable: "CLANGD",
    purpose: "help inside C, C++ and CUDA code in an editor",
    how_to_install: "install clangd (`apt install clangd` on Debian and Ubuntu)",
    least_version: "",
};

pub(super) fn prepare(plan: &Plan) -> Result<Analysis, Diagnostic> {
    let mut server = CLANGD.command()?;
    server.args(["--background-index=false", "--header-insertion=never", "--log=error"]);
    // It would leave megabytes in the temporary folder when it is ended.
    server.arg("--pch-storage=memory");
    match plan.uses_cmake() {
        true => cmake_build::configure(plan)?,
        false => direct::write_database(plan)?,
    }
    if plan.cpp_compiler.is_some() {
        // It takes a header's flags from a source file, and for a `.h` it chooses one in C.
        let own = plan.toolchain.compile_flags.iter().map(String::as_str);
        let flags: Vec<_> = own.chain(["-xc++", direct::CPP_STANDARD]).collect();
        let settings = json!({ "If": { "PathMatch": r".*\.h" }, "CompileFlags": { "Add": flags } });
        write_if_changed(&plan.job.source_dir.join(".clangd"), settings.to_string().as_bytes())?;
    }
    let shadow = |file| Shadow::of(file, plan.job.sources);
    // In a header of C's other than a preamble's, only a type is the user's, and its class's file has that too.
    let has_code = |file: &&GeneratedFile| {
        file.path.extension().is_some_and(|it| it != "h")
            || file.path.to_string_lossy().contains("_preamble")
    };
    let shadows =
        plan.job.files.iter().filter(has_code).map(shadow).filter(|it| !it.marks.is_empty());
    let language_id = if plan.extension == "c" { "c" } else { "cpp" };
    Ok(Analysis { server, needs_root: false, language_id, shadows: shadows.collect() })
}
