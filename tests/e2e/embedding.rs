//! Programs that run inside another, through `lf_host.h`. `tests/programs/embedded/host.c` is that other.

use std::process::Command;

use crate::harness::{Outcome, Project, command_with_python, finish, repository};

fn embedded(programs: &[&str]) -> Project {
    let project = Project::new();
    for name in programs {
        let file = repository(&format!("tests/programs/embedded/{name}.lf"));
        let mut build = project.lfc_command();
        build.args(["build", "--embeddable", "-o", name]).arg(file);
        finish(&mut build).assert_success();
    }
    let lib = project.path(programs[0]).join("lib");
    let mut compile = Command::new("cc");
    compile.arg(repository("tests/programs/embedded/host.c")).arg("-I").arg(&lib);
    compile.arg(lib.join("liblfrt.so")).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&lib);
    compile.args(["-Wall", "-Wextra", "-Werror", "-o"]).arg(project.path("host"));
    finish(&mut compile).assert_success();
    project
}

fn host(project: &Project, arguments: &[&str]) -> Outcome {
    let mut host = command_with_python(project.path("host"));
    // What a thread's cache holds would count as in use.
    host.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    finish(host.args(arguments).current_dir(project.path("")))
}

#[test]
fn programs_run_side_by_side_return_their_errors_and_leak_nothing() {
    let project = embedded(&["Busy", "Mixed"]);

    // Each has a global, and checks that it alone has counted in it.
    let together = host(&project, &["together", "Busy", "Busy", "Mixed", "Mixed"]);
    together.assert_passes(4);

    let failing = host(&project, &["errors", "Busy"]);
    failing.assert_passes(5).assert_prints("it was told to fail").assert_prints("--no-such-flag");
    host(&project, &["errors", "Mixed"]).assert_passes(5).assert_prints("it was told to fail");

    for program in ["Busy", "Mixed"] {
        host(&project, &["repeat", program, "1000"]).assert_success().assert_prints("nothing grew");
    }
}

#[test]
fn python_runs_in_a_host_that_has_no_interpreter() {
    let project = embedded(&["Python"]);
    host(&project, &["together", "Python", "Python"]).assert_passes(2);
    host(&project, &["errors", "Python"]).assert_success().assert_prints("it was told to fail");
    host(&project, &["close", "Python", "20"]).assert_success().assert_prints("nothing is open");
}

#[test]
fn a_thread_keeps_its_run_until_it_ends() {
    host(&embedded(&["Lingering"]), &["outlive", "Lingering"]).assert_passes(3);
}

#[test]
fn typescript_cannot_be_embedded() {
    let project = Project::with_main("target TypeScript main reactor { reaction(startup) {= =} }");
    project.build_with(&["--embeddable"]).assert_failure().assert_prints("TypeScript");
}
