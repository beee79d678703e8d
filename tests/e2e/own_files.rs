//! No command overwrites or deletes what it did not write.

use std::fs;
use std::process::Command;

use crate::commands::names_in;
use crate::harness::{Project, finish, repository};

const PROGRAM: &str = "target C\nmain reactor {}";
const JAVA: &str = "class A { public static void main(String[] a) { System.out.println(1); } }";

fn sources() -> Project {
    let (project, model) =
        (Project::with_main(PROGRAM), repository("examples/trellis/motor.trellis"));
    project.write("A.java", JAVA).write("motor.trellis", fs::read(model).unwrap());
    project
}

fn listing(project: &Project) -> String {
    let mut find = Command::new("find");
    finish(find.args(["-printf", "%p %s %C@\n"]).current_dir(project.path(""))).stdout
}

#[test]
fn a_command_refuses_before_it_touches_anything() {
    let in_place = [
        "bin/Main",
        "lib/Main/util.py",
        "src-gen/Main/notes",
        "lib/program.bin",
        "lib/executables.json",
    ];
    for (command, files) in [
        ("build Main.lf -o .", &in_place[..]),
        ("run A.java -o .", &["bin/A"]),
        ("build A.java", &["A.ll"]),
        ("build motor.trellis --device cpu", &["trellis.py", "hmm.cu", "libhmm.so", "pred0.npy"]),
        ("diagram Main.lf", &["Main.svg"]),
        ("diagram Main.lf -o notes.txt", &["notes.txt"]),
    ] {
        for file in files {
            let project = sources();
            let before = listing(project.write(file, "mine"));
            let refused = project.lfc(&Vec::from_iter(command.split(' ')));
            refused.assert_failure().assert_prints("is in the way, and lfc-multi did not write it");
            assert_eq!(listing(&project), before, "{command}");
        }
    }
}

#[test]
fn what_any_version_has_generated_is_replaced() {
    let project = sources();
    let svg = "<svg font-family=\"&apos;DejaVu Sans Mono&apos;, Menlo, Consolas, &apos;Liberation Mono&apos;, monospace\" height=\"1\"";
    let ir =
        "; Compiled from MiniJava. The classes come first, and the run-time support after them.";
    for (command, file, old) in
        [(["diagram", "Main.lf"], "Main.svg", svg), (["build", "A.java"], "A.ll", ir)]
    {
        project.write(file, old);
        for _ in 0..2 {
            project.lfc(&command).assert_success();
            assert_ne!(project.read(file), old.as_bytes());
        }
    }
}

#[test]
fn two_files_of_one_build_cannot_share_their_output() {
    let project = sources();
    project.write("a/Main.lf", PROGRAM).write("other.trellis", project.read("motor.trellis"));
    let before = listing(&project);
    for [one, other] in [["Main.lf", "a/Main.lf"], ["motor.trellis", "other.trellis"]] {
        project
            .lfc(&["build", one, other])
            .assert_failure()
            .assert_prints("would both be built into");
    }
    assert_eq!(listing(&project), before);
}

#[test]
fn a_program_among_the_users_files_takes_only_its_own_away() {
    let project = Project::with_main(r#"target TypeScript { files: "data" } main reactor {}"#);
    project.write("Other.lf", PROGRAM).write("data/map.txt", "").write("lib/.lock", "mine");
    project.lfc(&["build", "Main.lf", "-o", "."]).assert_success();
    assert!(project.path("lib/Main/data/map.txt").exists());

    project.write("lib/Main/log.txt", "mine");
    project.lfc(&["build", "Other.lf", "-o", "."]).assert_success();
    assert_eq!(names_in(&project.path("bin")), ["Other"]);
    assert_eq!(names_in(&project.path("lib/Main")), ["log.txt"]);
    assert_eq!(project.read("lib/.lock"), b"mine");
}
