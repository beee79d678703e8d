//! What simulation studies and model pipelines use. `scenarios` has what is alike in each language.

mod awaiting;
mod comparing;
mod cuts;
mod iterating;
mod parameters;
mod runs;
mod sweeps;
mod tables;
mod units;

use crate::harness::{Outcome, Project};

fn built(text: &str) -> Project {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    project
}

impl Project {
    /// Runs `Main` with the flags of this line.
    fn main(&self, line: &str) -> Outcome {
        self.execute("Main", &words(line).iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Likewise `lfc-multi`.
    fn tool(&self, line: &str) -> Outcome {
        self.lfc(&words(line).iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn text(&self, file: &str) -> String {
        String::from_utf8(self.read(file)).unwrap()
    }
}

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}
