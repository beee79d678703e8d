//! The target [`TypeScript`].
//!
//! A view becomes one module, which `support/` connects to the runtime. tsc checks it, and esbuild
//! bundles it for Node, with a source map so that stack traces show the `.lf` file.

#![forbid(unsafe_code)]

mod awaiting;
mod bodies;
mod bundle;
mod class;
mod code;
mod compile;
mod definitions;
mod language;
mod links;
mod module;
mod npm;
mod preambles;
mod properties;
mod representation;
mod source_map;
mod tsc;
mod type_names;
mod types;
mod values;

use std::path::Path;

use lfc_backend::{
    Analysis, Device, GeneratedFile, Interpreter, Job, Link, Needs, Starter, Target, Toolset, run,
    starter,
};
use lfc_model::{Diagnostic, Sources, View};

/// `target TypeScript`
pub struct TypeScript;

/// The generated module, below the job's `source_dir`.
const MODULE: &str = "program.lf.ts";
const MODULE_MAP: &str = "program.lf.ts.map";

macro_rules! support {
    ($($name:literal)*) => {
        &[$((concat!("lf/", $name, ".ts"), include_str!(concat!("../support/", $name, ".ts")))),*]
    };
}

const SUPPORT: &[(&str, &str)] = support! {
    "addon" "api" "awaiting" "builtins" "canonical" "cells" "channels" "flags" "half" "index"
    "items" "log" "message" "objects" "portable" "process" "protoc" "reactor" "run" "saving"
    "shapes" "sketch" "spans" "tensor" "time" "util" "web" "wire"
};

impl Target for TypeScript {
    fn check(&self, view: &View, sources: &Sources, report: &mut Vec<Diagnostic>) {
        report.extend(properties::npm_dependencies(view, sources).err());
    }

    fn emit(
        &self,
        view: &View,
        sources: &Sources,
        report: &mut Vec<Diagnostic>,
    ) -> Vec<GeneratedFile> {
        self.check(view, sources, report);
        let module = module::generate(view, sources);
        let map = source_map::generate(&module, sources);
        let text = format!("{}//# sourceMappingURL={MODULE_MAP}\n", module.text);
        let own = [GeneratedFile::plain(MODULE, text), GeneratedFile::plain(MODULE_MAP, map)];
        let support = SUPPORT.iter().map(|&(path, text)| GeneratedFile::plain(path, text));
        own.into_iter().chain(support).collect()
    }

    fn build(&self, job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        compile::build(job, report)
    }

    fn check_links(
        &self,
        links: &[Link],
        _: &Sources,
        cache_dir: &Path,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        links::check(links, cache_dir)
    }

    /// The major version of the build's Node, since packages with native code fit only that.
    fn needs(&self, _: &View, _: Device, _: &lfc_backend::Machine) -> Result<Needs, Diagnostic> {
        let major = run(npm::NODE.command()?.args(["-p", "process.versions.node.split('.')[0]"]))?;
        let version = String::from_utf8_lossy(&major.stdout).trim().to_owned();
        let image = format!("node:{version}-RELEASE-slim");
        let node =
            Interpreter { command: "node", version, image, only_file: Some("/usr/local/bin/node") };
        Ok(Needs { interpreter: Some(node), ..Needs::default() })
    }

    fn analyse(&self, job: &Job) -> Result<Analysis, Diagnostic> {
        compile::analyse(job)
    }

    fn tools(&self) -> Toolset {
        Toolset { required: &[&npm::NODE, &npm::NPM], optional: &[] }
    }

    fn starter(&self) -> Option<Starter> {
        Some(starter!())
    }
}
