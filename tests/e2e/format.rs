//! `fmt`. The formatter's own tests cover the layout.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::Project;

const UNTIDY: &str = "target C;\nmain reactor{timer t(0,1s) // Ticks.\n}";
const TIDY: &str = "target C\n\nmain reactor {\n  timer t(0, 1 s)  // Ticks.\n}\n";

fn read(project: &Project, file: &str) -> String {
    fs::read_to_string(project.path(file)).unwrap()
}

#[test]
fn a_check_fails_until_the_files_are_formatted() {
    let project = Project::new();
    project.write("src/A.lf", UNTIDY).write("src/B.lf", TIDY).write("src-gen/C.lf", UNTIDY);
    let checked = project.lfc(&["fmt", "--check", "."]);
    checked.assert_error_at("src/A.lf:1:9", "is not formatted").assert_omits("B.lf");
    assert_eq!(read(&project, "src/A.lf"), UNTIDY);

    project.lfc(&["fmt", "."]).assert_success().assert_prints("A.lf").assert_omits("B.lf");
    assert_eq!([read(&project, "src/A.lf"), read(&project, "src-gen/C.lf")], [TIDY, UNTIDY]);
    assert_eq!(project.lfc(&["fmt", "--check", "."]).assert_success().output(), "");
}

#[test]
fn a_file_with_a_syntax_error_is_left_alone_and_the_others_are_formatted() {
    let (project, broken) = (Project::new(), "target C;\nreactor A {\n  input x:\n}");
    project.write("A.lf", broken).write("B.lf", UNTIDY);
    project.lfc(&["fmt", "."]).assert_failure().assert_prints("A.lf:3:");
    assert_eq!([read(&project, "A.lf"), read(&project, "B.lf")], [broken, TIDY]);
}

#[test]
fn links_and_permissions_stay() {
    let project = Project::with_main(UNTIDY);
    fs::set_permissions(project.path("Main.lf"), Permissions::from_mode(0o640)).unwrap();
    symlink("Main.lf", project.path("Link.lf")).unwrap();
    project.lfc(&["fmt", "Link.lf"]).assert_success();
    assert!(project.path("Link.lf").is_symlink());
    assert_eq!(read(&project, "Main.lf"), TIDY);
    assert_eq!(project.path("Main.lf").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_dash_formats_standard_input() {
    let project = Project::with_main(UNTIDY);
    let input = File::open(project.path("Main.lf")).unwrap();
    let output = project.lfc_command().args(["fmt", "-"]).stdin(input).output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stdout).unwrap(), TIDY);
}

#[test]
fn finding_no_file_is_an_error() {
    let project = Project::new();
    project.lfc(&["fmt", "."]).assert_failure().assert_prints("found no `.lf` file");
    project.lfc(&["fmt", "Gone.lf"]).assert_failure().assert_prints("cannot read Gone.lf");
}
