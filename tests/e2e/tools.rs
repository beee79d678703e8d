//! `diagram`, `new`, `completions` and the progress display. The diagram's own tests cover what it shows.

use std::process::Command;

use crate::harness::{Project, finish, repository};

#[test]
fn the_diagram_in_the_manual_is_what_the_command_draws() {
    let (project, example) = (Project::new(), repository("examples/warehouse/Warehouse.lf"));
    project.lfc(&["diagram", example.to_str().unwrap()]).assert_success();
    let shown = std::fs::read(repository("docs/diagram.svg")).unwrap();
    assert!(project.read("Warehouse.svg") == shown, "draw docs/diagram.svg again");
}

#[test]
fn a_diagram_never_replaces_a_source() {
    let text = "target C\nmain reactor {}";
    let project = Project::with_main(text);
    let ran = project.lfc(&["diagram", "Main.lf", "-o", "./Main.lf"]);
    ran.assert_failure().assert_prints("one of the program's sources");
    assert_eq!(project.read("Main.lf"), text.as_bytes());
}

#[test]
fn a_new_project_is_formatted_and_runs() {
    // Between them, these have each of a language's three reactors, but for two doublers.
    for (languages, sum) in
        [("c,cuda,typescript", 20), ("typescript,c,rust,cuda", 40), ("cuda,c", 10), ("rust", 10)]
    {
        let project = Project::new();
        project.lfc(&["new", "my-robot", "--languages", languages]).assert_success();
        project.lfc(&["fmt", "--check", "my-robot"]).assert_success();
        project.build("my-robot/src/MyRobot.lf").assert_success();
        let ran = project.execute("MyRobot", &["--fast", "true"]);
        ran.assert_success().assert_prints(&format!("] 0 ms: the sum is {sum}\n"));
    }
}

#[test]
fn new_leaves_a_folder_that_exists_and_explains_a_bad_name() {
    let project = Project::new();
    project.write("robot/notes.txt", "mine");
    project.lfc(&["new", "robot"]).assert_failure().assert_prints("already exists");
    assert_eq!(project.path("robot").read_dir().unwrap().count(), 1);
    project.lfc(&["new", "2 wheels"]).assert_failure().assert_prints("cannot name a project");
}

#[test]
fn bash_completes_a_command() {
    let project = Project::new();
    project.write("script", &project.lfc(&["completions", "bash"]).assert_success().stdout);
    let ask = r#". ./script; COMP_WORDS=(lfc-multi di); COMP_CWORD=1
        $(complete -p lfc-multi | sed 's/.*-F \([^ ]*\).*/\1/') lfc-multi di lfc-multi
        echo "${COMPREPLY[@]}""#;
    let asked = finish(Command::new("bash").args(["-c", ask]).current_dir(project.path("")));
    assert_eq!(asked.assert_success().stdout, "diff diagram\n");
}

#[test]
fn only_a_terminal_shows_the_progress_of_a_slow_build() {
    // The build ends once the terminal has shown its progress, so no clock decides the result.
    let wait = "until grep -q Building terminal; do sleep 0.1; done; touch $LF_BIN_DIRECTORY/Main";
    let project = Project::with_main(&format!("target C {{ build: {wait:?} }} main reactor {{}}"));
    let mut script = Command::new("script");
    script.args(["-qefc", r#"stty cols 80 rows 24; "$LFC" build Main.lf"#, "terminal"]);
    script.env("LFC", env!("CARGO_BIN_EXE_lfc-multi")).env("TERM", "xterm");
    finish(script.current_dir(project.path(""))).assert_success().assert_prints("0/1");

    project
        .write("Main.lf", format!("target C {{ build: \"sleep 1.5; {wait}\" }} main reactor {{}}"));
    project.build("Main.lf").assert_success().assert_omits("Building");
}

#[test]
fn doctor_says_what_is_missing_old_or_broken() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new();
    project.write("old-node", "#!/bin/sh\necho v9.11.2");
    std::fs::set_permissions(project.path("old-node"), PermissionsExt::from_mode(0o755)).unwrap();
    let doctor = |format| {
        let mut command = project.lfc_command();
        command.env("NODE", project.path("old-node")).env("CARGO", "absent").env("CMAKE", "false");
        finish(command.args(["doctor", "--message-format", format]))
    };
    let ran = doctor("human");
    let words = ran.assert_success().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "cc ok",
        "node too old 9.11.2",
        "cmake does not run",
        "cargo missing - needed to build Rust reactors, and DDS for ROS 2 help: install",
        "CCpp ready Cpp ready CUDA ready Python ready Rust needs cargo TypeScript needs node GPU",
    ] {
        assert!(words.contains(expected), "no `{expected}`: {ran}");
    }
    doctor("json").assert_prints(r#"{"name":"Rust","lacks":["cargo"]}"#);
}
