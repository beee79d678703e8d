//! Makes a library or an FMU of a program that the compiler has made around one reactor.
//!
//! Either is a small C library, which loads a copy of the output folder's `lib/` that lies beside it.

mod c;
mod fmu;
mod interface;
mod python;
mod rust;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lfc_backend::fmi::Version;
use lfc_backend::{CC, Machine, RUNTIME_LIBRARY, cannot, copy_tree, fingerprint, ownership, run};
use lfc_compiler::Compiled;
use lfc_model::Diagnostic;
use walkdir::WalkDir;

use self::interface::Interface;
use crate::Options;

/// By their paths in a folder or an archive.
type Tree = BTreeMap<PathBuf, Arc<[u8]>>;

/// What a reactor is made into.
#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    /// A shared library, with a header, a crate and a module for Python.
    Library,
    /// For Co-Simulation.
    Fmu(Version),
}

/// Says, before anything is built, why the reactor cannot be made into that.
pub fn check(compiled: &Compiled, product: Product, options: &Options) -> Result<(), Diagnostic> {
    let Compiled { program, modules, .. } = compiled;
    if let Some(enclave) = program.partitions.get(1) {
        let message = format!("`{}` is an enclave, with a time of its own", enclave.name);
        return Err(Diagnostic::error(message).note("whoever steps a reactor gives it one time"));
    }
    let Product::Fmu(version) = product else { return Ok(()) };
    for (view, _) in modules {
        let needs = options.languages.target_of(view.language).needs(
            view,
            options.machine.device(options.device),
            options.machine,
        )?;
        let needed =
            needs.interpreter.map(|it| it.command).or(needs.gpu.then_some("a GPU's driver"));
        if let Some(needed) = needed {
            let message = format!("an FMU cannot hold {} reactors", view.language.name());
            return Err(Diagnostic::error(message)
                .note(format!("it must run by itself, and they need {needed}")));
        }
    }
    fmu::Model::new(&Interface::of(program), version).map(drop)
}

/// `root` has the built program. Returns the file or the folder that is made of it in `place`.
pub fn write(
    compiled: &Compiled,
    product: Product,
    (root, place): (&Path, &Path),
    options: &Options,
) -> Result<PathBuf, Diagnostic> {
    let (interface, program) = (Interface::of(&compiled.program), &compiled.program);
    let carrier = Carrier::new(&program.name, options);
    let payload = carrier.payload(root)?;
    let name = &program.name;
    let Product::Fmu(version) = product else {
        let words = |language| reserved_words(options, language);
        let (header, source) = c::write(&interface, words("CCpp"));
        let header_name = format!("{name}.h");
        let sources =
            [("library.h", include_str!("../../support/library.h")), (&header_name, &header)];
        let mut tree = payload;
        tree.insert(
            format!("lib{name}.so").into(),
            carrier.compile(&source, &sources, Some(&format!("lib{name}.so")))?,
        );
        let texts = [(header_name.into(), header)].into_iter();
        let texts = texts
            .chain(rust::write(&interface, words("Rust")))
            .chain(python::write(&interface, words("Python")));
        tree.extend(texts.map(|(path, text): (PathBuf, String)| (path, text.into_bytes().into())));
        let folder = place.join(format!("lib{name}"));
        claim_library(&folder)?;
        return copy_tree(&folder, &tree).map(|()| folder);
    };
    if let Some(library) =
        crate::package::libraries::survey(program, root, options.machine)?.others.keys().next()
    {
        let message =
            format!("an FMU cannot rely on `{library}`, which another computer may not have");
        return Err(Diagnostic::error(message).help("link it statically"));
    }
    fmu::write(&fmu::Model::new(&interface, version)?, &carrier, payload, place)
}

/// Those of the language that a binding is written in.
fn reserved_words(options: &Options, language: &str) -> &'static [&'static str] {
    let target = options.languages.targets.iter().find(|it| it.traits().name == language);
    target.map_or(&[], |it| it.traits().reserved_words)
}

fn claim_library(folder: &Path) -> Result<(), Diagnostic> {
    let is_ours =
        !ownership::exists(folder) || ownership::is_generated(&folder.join(rust::MANIFEST));
    if is_ours { Ok(()) } else { Err(ownership::in_the_way(folder)) }
}

/// How a product carries the runtime.
struct Carrier {
    /// Beside the product's library.
    folder: String,
    /// That of the runtime's file. It is as long as the usual one, so it can take that one's place in
    /// a library, and differs between builds of lfc-multi, so that their products can share a process.
    runtime: String,
    header: &'static str,
    machine: Machine,
}

impl Carrier {
    fn new(name: &str, &Options { machine, .. }: &Options) -> Self {
        let runtime = machine.runtime;
        let build =
            fingerprint([runtime.library.compiled_at, &runtime.library.bytes.len().to_string()]);
        let (folder, header) = (format!("{name}.runtime"), runtime.stepping_header);
        Self {
            folder,
            runtime: format!("lf{build:.*}.so", RUNTIME_LIBRARY.len() - "lf.so".len()),
            header,
            machine: machine.clone(),
        }
    }

    fn payload(&self, root: &Path) -> Result<Tree, Diagnostic> {
        let [usual, own] = [RUNTIME_LIBRARY, &self.runtime].map(|name| format!("{name}\0"));
        let is_needed = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            name != "__pycache__"
                && !(entry.depth() <= 2 && (name.starts_with('.') || name == "lf_host.h"))
        };
        let mut tree = Tree::new();
        for entry in
            WalkDir::new(root.join("lib")).follow_links(true).into_iter().filter_entry(is_needed)
        {
            let entry = entry.map_err(|error| cannot("read", root)(error.into()))?;
            if !entry.file_type().is_file() {
                continue;
            }
            let mut bytes = fs::read(entry.path()).map_err(cannot("read", entry.path()))?;
            let mut path =
                Path::new(&self.folder).join(entry.path().strip_prefix(root).expect("it is below"));
            if entry.file_name() == RUNTIME_LIBRARY {
                path.set_file_name(&self.runtime);
            } else if entry.depth() <= 2 && path.extension().is_some_and(|it| it == "so") {
                for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, &usual)) {
                    bytes[at..][..own.len()].copy_from_slice(own.as_bytes());
                }
            }
            tree.insert(path, bytes.into());
        }
        Ok(tree)
    }

    /// Gives the library that is made of `source`, which may include these files.
    fn compile(
        &self,
        source: &str,
        files: &[(&str, &str)],
        soname: Option<&str>,
    ) -> Result<Arc<[u8]>, Diagnostic> {
        let scratch = tempfile::tempdir().map_err(cannot("write in", &std::env::temp_dir()))?;
        let own = [
            ("lf_main.c", source),
            ("lf_stepping.h", self.header),
            ("carrier.h", include_str!("../../support/carrier.h")),
        ];
        for (name, text) in own.iter().chain(files) {
            let path = scratch.path().join(name);
            fs::write(&path, text).map_err(cannot("write", &path))?;
        }
        let (mut cc, made) = (
            std::process::Command::new(self.machine.compiler(&CC)?),
            scratch.path().join("made.so"),
        );
        cc.args(["-std=gnu11", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-D_GNU_SOURCE"]);
        cc.arg(format!("-DLF_RUNTIME=\"{}\"", self.runtime))
            .arg(format!("-DLF_FOLDER=\"{}\"", self.folder));
        cc.arg(format!("-Wl,--disable-new-dtags,-rpath,$ORIGIN/{}/lib", self.folder));
        cc.args(soname.map(|name| format!("-Wl,-soname,{name}")));
        run(cc
            .arg(scratch.path().join("lf_main.c"))
            .arg("-o")
            .arg(&made)
            .args(["-ldl", "-lm", "-pthread"]))?;
        Ok(fs::read(&made).map_err(cannot("read", &made))?.into())
    }
}
