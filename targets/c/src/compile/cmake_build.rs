//! Runs CMake. Its build tools compare times of modification, and know nothing of search paths. So
//! what they would wrongly keep is removed first.

use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::system::{self, INSTALLED_TOOLS};
use lfc_backend::{
    Moment, Record, Tool, cannot, fingerprint, install, prerequisites, remove, state_of,
    unless_stamped, write_if_changed,
};
use lfc_model::Diagnostic;
use serde_json::Value;
use walkdir::WalkDir;

use super::analysis::DATABASE;
use super::cmake::{plain_path, target_name, write_project};
use super::direct::Compiler;
use super::headers::HeaderSearch;
use super::{FORM_FLAGS_FILE, OBJECT_DIR, Plan, messages};

/// For the programs that have CMake files of their own.
pub const CMAKE: Tool = Tool {
    program: "cmake",
    variable: "CMAKE",
    purpose: "build a program that has `cmake-include` or `cmake-args`",
    how_to_install: "install CMake (`apt install cmake make` on Debian and Ubuntu)",
    least_version: "3.20",
};

/// Those that steer CMake's searches.
const VARIABLES: &str = "CMAKE_* *_ROOT AMENT_PREFIX_PATH";
/// CMake code with one of these may give another result each time.
const OUTSIDE_READS: [&str; 3] = ["glob", "env{", "execute_process"];
const ALWAYS: &str = "always";
/// Where make and Ninja keep the flags of their commands.
const FILES_OF_FLAGS: [&str; 3] = ["flags.make", "link.txt", "build.ninja"];

pub(crate) fn build(
    plan: &Plan,
    objects: &[PathBuf],
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let tree = configured(plan, objects, report)?;
    let built = tree.compile(report)?;
    install(plan.job, &fs::read(&built).map_err(cannot("read", &built))?)
}

/// For the sake of `compile_commands.json`.
pub(crate) fn configure(plan: &Plan) -> Result<(), Diagnostic> {
    configured(plan, &[], &mut vec![]).map(drop)
}

fn configured<'a>(
    plan: &'a Plan,
    objects: &[PathBuf],
    report: &mut Vec<Diagnostic>,
) -> Result<Tree<'a>, Diagnostic> {
    write_project(plan, objects)?;
    let project = plain_path(plan.job, plan.job.source_dir)?;
    let tree = Tree { plan, folder: project.join(OBJECT_DIR).join("cmake"), project };
    tree.configure(report)?;
    // A program's own CMake code can turn it off.
    if let Ok(commands) = fs::read(tree.folder.join(DATABASE)) {
        write_if_changed(&plan.job.source_dir.join(DATABASE), &commands)?;
    }
    Ok(tree)
}

/// They keep CMake from finding this computer's libraries for another.
fn cross_arguments(plan: &Plan) -> Vec<String> {
    let machine = plan.job.machine;
    if !machine.is_cross() {
        return vec![];
    }
    let mut settings = vec![
        "SYSTEM_NAME=Linux".into(),
        format!("SYSTEM_PROCESSOR={}", machine.platform.processor()),
        format!("LIBRARY_ARCHITECTURE={}", machine.platform.triple()),
    ];
    // The program's own CMake code may enable C++.
    let late_cpp = machine.compiler(&lfc_backend::CXX).ok().filter(|_| plan.cpp_compiler.is_none());
    settings.extend(late_cpp.map(|it| format!("CXX_COMPILER={}", it.display())));
    if let Some(root) = &machine.sysroot {
        settings.push(format!("SYSROOT={}", root.display()));
        settings.push("FIND_ROOT_PATH_MODE_PROGRAM=NEVER".into());
        let kinds = ["LIBRARY", "INCLUDE", "PACKAGE"];
        settings.extend(kinds.map(|kind| format!("FIND_ROOT_PATH_MODE_{kind}=ONLY")));
    }
    settings.iter().map(|setting| format!("-DCMAKE_{setting}")).collect()
}

struct Tree<'a> {
    plan: &'a Plan<'a>,
    project: PathBuf,
    /// Where CMake builds.
    folder: PathBuf,
}

impl Tree<'_> {
    fn configure(&self, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let Self { plan, project, folder } = self;
        let mut command = CMAKE.command()?;
        command.arg("-S").arg(project).arg("-B").arg(folder);
        command.arg(format!("-DCMAKE_C_COMPILER={}", plan.c_compiler.display()));
        let cpp_compiler = plan.cpp_compiler.iter();
        command.args(cpp_compiler.map(|it| format!("-DCMAKE_CXX_COMPILER={}", it.display())));
        command.args(cross_arguments(plan));
        let arguments = plan.options.cmake_arguments.iter();
        command.args(arguments.map(|(name, value)| format!("-D{name}={value}")));

        // CMake remembers its arguments, tools and folder, so it starts afresh when they change.
        let settings = [&format!("{command:?}"), &*INSTALLED_TOOLS, &system::variables(VARIABLES)];
        let tools = [Path::new(command.get_program()), &plan.c_compiler].into_iter();
        let tools = tools.chain(plan.cpp_compiler.as_deref());
        let script = plan.toolchain.launcher.iter().map(|launcher| &launcher.script);
        let settings = settings.into_iter().chain(script).map(|text| text.clone().into_bytes());
        let key = fingerprint(tools.map(state_of).chain(settings));
        unless_stamped(&folder.join("settings"), &key, || remove(folder, fs::remove_dir_all))?;

        let record = Record::new(folder.join("configured"), &[]);
        match record.current().as_deref() {
            Some(ALWAYS) => {}
            Some(_) => return Ok(()),
            // It also remembers what it has found, and the first value of each option.
            None => remove(&folder.join("CMakeCache.txt"), fs::remove_file)?,
        }
        write_if_changed(&folder.join(".cmake/api/v1/query/cmakeFiles-v1"), b"")?;
        let start = record.begin()?;
        messages::report(plan.job, &[plan.run_tool(&mut command)?], report)?;

        let scripts = self.scripts();
        let is_own =
            |it: &&PathBuf| it.starts_with(project) || it.starts_with(&plan.job.view.package_root);
        let codes = scripts.iter().filter(is_own).filter_map(|it| fs::read(it).ok());
        let mut codes = codes.map(|code| String::from_utf8_lossy(&code).to_lowercase());
        let reads_outside = codes.any(|code| OUTSIDE_READS.iter().any(|it| code.contains(it)));
        // What is installed there may hide what CMake has found.
        let prefixes = std::env::var("CMAKE_PREFIX_PATH").unwrap_or_default() + ":/usr/local:/usr";
        let prefixes = prefixes.split(':').filter(|it| !it.is_empty()).map(Path::new);
        let installed = prefixes.flat_map(|it| ["include", "lib"].map(|name| it.join(name)));
        let inputs = scripts.into_iter().chain(installed);
        record.write(start, inputs, &[], if reads_outside { ALWAYS } else { "" })
    }

    /// The files that CMake has read as it configured, other than its own.
    fn scripts(&self) -> Vec<PathBuf> {
        let replies = fs::read_dir(self.folder.join(".cmake/api/v1/reply")).into_iter().flatten();
        let replies = replies.flatten().filter_map(|entry| fs::read(entry.path()).ok());
        let replies: Vec<Value> = replies.flat_map(|it| serde_json::from_slice(&it)).collect();
        let inputs = replies.iter().filter_map(|reply| reply["inputs"].as_array()).flatten();
        let inputs = inputs.filter(|it| it["isCMake"] != true && it["isGenerated"] != true);
        self.outside(
            inputs.filter_map(|it| Some(self.project.join(it["path"].as_str()?))).collect(),
        )
    }

    /// Returns the executable.
    fn compile(&self, report: &mut Vec<Diagnostic>) -> Result<PathBuf, Diagnostic> {
        let Self { plan, folder, .. } = self;
        let (start, executable) = (Moment::next(folder)?, folder.join(target_name(plan)));
        let record_of = |product: &Path| Record::new(product.with_added_extension("done"), &[]);
        let stale_objects = || {
            let rules =
                self.files().filter(|it| it.as_os_str().as_encoded_bytes().ends_with(b".o.d"));
            rules.map(|rule| rule.with_extension("")).filter(|it| record_of(it).current().is_none())
        };
        stale_objects().try_for_each(|object| remove(&object, fs::remove_file))?;
        if record_of(&executable).current().is_none() {
            remove(&executable, fs::remove_file)?;
        }

        // Jobs that run at once would mix their messages.
        let mut command = CMAKE.command()?;
        command.arg("--build").arg(folder);
        if folder.join("build.ninja").exists() {
            command.args(["--", "-d", "keepdepfile"]);
        }
        let printed = plan.run_tool(&mut command)?;

        let mut search = None;
        for object in stale_objects().filter(|object| object.exists()) {
            let read = prerequisites(&object.with_added_extension("d"), folder);
            let inputs = search.get_or_insert_with(|| self.header_search()).inputs(read);
            record_of(&object).write(start, self.outside(inputs), &[&object], "")?;
        }
        messages::report(plan.job, &[printed], report)?;
        if record_of(&executable).current().is_none() {
            let mut inputs = system::linked_files(&plan.c_compiler, &self.flags(), folder);
            inputs.push(plan.job.source_dir.join(FORM_FLAGS_FILE));
            record_of(&executable).write(start, self.outside(inputs), &[&executable], "")?;
        }
        Ok(executable)
    }

    /// That of all the project's targets together.
    fn header_search(&self) -> HeaderSearch {
        let plan = self.plan;
        let mut all = HeaderSearch::default();
        for compiler in Compiler::for_cpp(plan).into_iter().chain([Compiler::for_c(plan)]) {
            let HeaderSearch { folders, programs } = compiler.search(plan).clone();
            all.folders.extend(folders);
            all.programs.extend(programs);
        }
        let flags = ["-I", "-isystem", "-iquote", "-idirafter"];
        let given = system::flag_values(&self.flags(), &self.folder, &flags);
        all.folders.extend(given.iter().map(|it| self.folder.join(it)));
        all.folders.sort();
        all.folders.dedup();
        all
    }

    fn flags(&self) -> Vec<String> {
        let files = self.files().filter(|it| FILES_OF_FLAGS.iter().any(|name| it.ends_with(name)));
        let text: String = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
        text.lines().filter_map(shlex::split).flatten().collect()
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        WalkDir::new(&self.folder).into_iter().flatten().map(|entry| entry.into_path())
    }

    /// The build tool keeps track of what it makes itself.
    fn outside(&self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let goes_up = |path: &Path| path.iter().any(|part| part == "..");
        paths.retain(|path| path.strip_prefix(&self.folder).ok().is_none_or(goes_up));
        paths
    }
}
