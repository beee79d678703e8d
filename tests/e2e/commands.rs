//! `build`, `run` and `check`, and the output folder.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Project, Running, finish, repository};

const GREETER: &str = r#"target C
main reactor(status: int = 0, name: string = "world") {
  reaction(startup) {=
    printf("Hello, %s.\n", self->name);
    exit(self->status);
  =}
}"#;

/// A sender, and a receiver called `name` that runs `body` for each of three values.
fn federation(name: &str, body: &str) -> String {
    format!(
        "target C {{ timeout: 2 ms }}
        reactor Source {{
          output out: int
          timer t(0, 1 ms)
          reaction(t) -> out {{= lf_set(out, 7); =}}
        }}
        reactor Sink {{
          input in: int
          reaction(in) {{= {body} =}}
        }}
        federated reactor {{
          source = new Source()
          {name} = new Sink()
          source.out -> {name}.in
        }}"
    )
}

const PASS: &str = r#"if (in->value == 7) lf_print("PASS");"#;

pub fn names_in(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(|it| name(it).unwrap()).collect();
    names.sort();
    names
}

#[test]
fn run_builds_in_the_default_folder_and_passes_arguments_and_status_on() {
    let project = Project::with_main(GREETER);
    let ran = project.lfc(&["run", "Main.lf", "--", "--name", "$(a b)", "--status", "3"]);
    assert_eq!((ran.status.unwrap().code(), &*ran.stdout), (Some(3), "Hello, $(a b).\n"), "{ran}");
    assert_eq!(names_in(&project.path("build/Main/bin")), ["Main"]);

    project.write("Main.lf", GREETER.replace("Hello", "Goodbye"));
    project.lfc(&["run", "Main.lf"]).assert_success().assert_prints("Goodbye, world.");
}

#[test]
fn a_second_build_rewrites_nothing_but_restores_what_is_damaged() {
    let project = Project::with_main(&federation("sink", PASS));
    let files = ["bin/Main", "bin/RTI", "bin/federate__sink", "lib/liblfrt.so", "lib/program.bin"];
    let stamps = || {
        files.map(|file| {
            let metadata = project.path("out").join(file).metadata().unwrap();
            (file, metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        })
    };
    project.build("Main.lf").assert_success().assert_prints("Built out/bin/Main");
    let before = stamps();
    project.build("Main.lf").assert_success();
    assert_eq!(stamps(), before);

    project.write("out/lib/liblfrt.so", "damaged").write("out/bin/Main", "damaged");
    fs::remove_file(project.path("out/bin/federate__sink")).unwrap();
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_passes(3);
}

#[test]
fn a_build_leaves_no_stale_executable_and_keeps_the_users_files() {
    let project = Project::new();
    project.write("out/bin/mine", "").write("out/lib/mine/data", "");
    let build = |text: &str| project.write("Main.lf", text).build("Main.lf");
    let executables = || names_in(&project.path("out/bin"));

    let type_error = federation("sink", PASS).replace("input in: int", "input in: bool");
    for broken in [federation("sink", "undeclared++;"), "target C reactor {".into(), type_error] {
        build(&federation("sink", PASS)).assert_success();
        build(&broken).assert_failure().assert_omits("Built").assert_prints("could not build");
        assert_eq!(executables(), ["mine"]);
    }
    build(&federation("sink", PASS)).assert_success();
    build(&federation("renamed", PASS)).assert_success();
    let expected = ["Main", "RTI", "federate__renamed", "federate__source", "mine"];
    assert_eq!(executables(), expected);

    // A slip in the file's name says nothing about what was built.
    project.build("Mian.lf").assert_failure().assert_prints("Mian.lf");
    assert_eq!(executables(), expected);
    assert!(project.path("out/lib/mine/data").exists());
}

#[test]
fn a_failing_federate_fails_the_run() {
    for body in [r#"lf_print_error_and_exit("Out of paper.");"#, "exit(3);", "abort();"] {
        let project = Project::with_main(&federation("printer", body));
        project.lfc(&["run", "Main.lf"]).assert_failure().assert_prints("printer");
    }
}

#[test]
fn a_missing_tool_is_named_with_how_to_get_it() {
    for (target, tool) in [("C", "cc"), ("CCpp", "c++"), ("Rust", "cargo"), ("TypeScript", "node")]
    {
        let project = Project::with_main(&format!("target {target} main reactor {{}}"));
        let mut command = project.lfc_command();
        command.env_clear().env("PATH", project.path("")).env("LFC_MULTI_CACHE", "cache");
        let built = finish(command.args(["build", "Main.lf"]));
        built.assert_failure().assert_prints(&format!("cannot find `{tool}`"));
        built.assert_prints("help: install").assert_omits("Built");
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let project = Project::with_main(GREETER);
    let built = project.lfc(&["build", "Main.lf", "-o", "Main.lf/out"]);
    built.assert_failure().assert_prints("cannot create Main.lf/out");
    let mut command = project.lfc_command();
    let built = finish(command.env("LFC_MULTI_CACHE", "Main.lf/cache").args(["build", "Main.lf"]));
    built.assert_failure().assert_prints("Main.lf/cache").assert_prints("set LFC_MULTI_CACHE");
}

#[test]
fn a_federation_cannot_take_the_name_of_its_rti() {
    let project = Project::new();
    project.write("RTI.lf", federation("sink", PASS));
    project.build("RTI.lf").assert_failure().assert_prints("give the file another name");
}

#[test]
fn a_library_can_be_checked_but_not_built() {
    let project = Project::with_main("target C reactor Part {}");
    assert_eq!(project.lfc(&["check", "Main.lf"]).assert_success().output(), "");
    project.build("Main.lf").assert_failure().assert_prints("has no main or federated reactor");
    assert_eq!(names_in(&project.path("")), ["Main.lf"]);
}

#[test]
fn diagnostics_are_text_or_lines_of_json() {
    let project = Project::with_main(&federation("sink", PASS).replace("in: int", "in: bool"));
    let checked = project.lfc(&["check", "Main.lf"]);
    checked.assert_error_at("Main.lf:14:11", "cannot connect `i32` to `bool`");
    assert_eq!(checked.stdout, "");

    let checked = project.lfc(&["check", "Main.lf", "--message-format", "json"]);
    assert_eq!(checked.assert_failure().stderr, "");
    let error: Value = serde_json::from_str(&checked.stdout).unwrap();
    assert_eq!(error["message"], "cannot connect `i32` to `bool`");
    let labels = error["labels"].as_array().unwrap().iter();
    let places: Vec<_> = labels.map(|it| json!([it["file"], it["line"], it["column"]])).collect();
    assert_eq!(json!(places), json!([["Main.lf", 14, 11], ["Main.lf", 3, 23], ["Main.lf", 8, 21]]));

    project.write("Main.lf", GREETER);
    let built = project.lfc(&["build", "Main.lf", "--message-format=json"]);
    assert_eq!(built.assert_success().output(), "{\"built\":\"build/Main/bin/Main\"}\n");
}

/// One build of four languages serves for all that concerns paths and starting by hand.
#[test]
fn an_output_folder_with_any_name_can_be_moved_and_started_by_hand() {
    let name = r#"it's $(touch planted) `touch planted` "%s" ü"#;
    let folder = "my robots; v-2 #1 $HOME 'a'";
    let text = fs::read(repository("tests/programs/mixed/FourLanguages.lf")).unwrap();
    let project = Project::new();
    let (file, first) = (format!("{folder}/{name}.lf"), format!("{folder}/first build"));
    project.write(&file, text);
    project.lfc(&["build", &file, "-o", &first, "--device", "cpu"]).assert_success();

    fs::rename(project.path(first), project.path("out")).unwrap();
    fs::remove_dir_all(project.path(folder)).unwrap();
    fs::remove_dir_all(project.path("out/src-gen")).unwrap();
    project.execute(name, &[]).assert_passes(1);
    symlink(project.path("out/bin").join(name), project.path("link")).unwrap();
    finish(&mut std::process::Command::new(project.path("link"))).assert_passes(1);

    let federates = ["adder", "driver", "doubler", "sampler"].map(|it| format!("federate__{it}"));
    for position in [0, 2, 4] {
        let mut order: Vec<_> = federates.iter().map(String::as_str).collect();
        order.insert(position, "RTI");
        // The same folder each time, so later runs find what earlier ones left.
        let start = |name| {
            let process = Running::start(project.bin_command(name).args(["--run-dir", "run dir"]));
            std::thread::sleep(std::time::Duration::from_millis(50));
            process
        };
        let processes: Vec<_> = order.into_iter().map(start).collect();
        let passes = processes.into_iter().map(|it| it.wait().assert_success().pass_lines());
        assert_eq!(passes.sum::<usize>(), 1);
    }
    assert!(!project.path("planted").exists());
}

#[test]
fn members_of_a_bank_are_started_by_index() {
    let project = Project::with_main(
        r#"target C
        reactor Member(bank_index: int = 0) {
          reaction(startup) {= lf_print("I am number %d.", self->bank_index); =}
        }
        federated reactor { members = new[2] Member() }"#,
    );
    project.build("Main.lf").assert_success();
    let start = |name, more: &[&str]| {
        Running::start(project.bin_command(name).args(["--run-dir", "run"]).args(more))
    };
    let members = ["1", "0"].map(|it| (it, start("federate__members", &["--bank-index", it])));
    start("RTI", &[]).wait().assert_success();
    for (index, member) in members {
        member.wait().assert_success().assert_prints(&format!("I am number {index}."));
    }
}

#[test]
fn a_result_that_cannot_be_written_fails_its_command() {
    let project = Project::with_main("target C main reactor {}");
    project.build("Main.lf").assert_success();
    project.execute("Main", &["--record", "a", "--trace", "t"]).assert_success();
    for words in [&["diff", "a", "a"][..], &["trace", "t"], &["info", "a"]] {
        let full = std::fs::File::create("/dev/full").unwrap();
        assert!(!project.lfc_command().args(words).stdout(full).output().unwrap().status.success());
    }
}
