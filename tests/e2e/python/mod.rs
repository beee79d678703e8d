//! What the programs in `tests/programs/python` cannot check from inside.

mod errors;
mod process;
mod recordings;

use crate::harness::Project;

#[track_caller]
fn build(text: &str) -> Project {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    project
}
