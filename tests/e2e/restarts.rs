//! Federates that come back. Those in `tests/programs/restarts` kill themselves at chosen tags, so
//! that nothing depends on timing.

use std::fmt::Debug;
use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::harness::{Outcome, Project, Running, TRANSPORTS, finish, repository};

struct Program {
    project: Project,
    name: &'static str,
}

impl Program {
    fn build(name: &'static str) -> Self {
        Self::deploy(name, "")
    }

    fn deploy(name: &'static str, deployment: &str) -> Self {
        let (project, file) = (Project::new(), format!("tests/programs/restarts/{name}.lf"));
        project.write("deploy.toml", deployment);
        let mut build = project.build_command_with(repository(&file), &["--deploy", "deploy.toml"]);
        finish(&mut build).assert_success();
        Self { project, name }
    }

    fn run(&self, flags: &[&str]) -> Outcome {
        self.project.execute(self.name, flags)
    }

    /// With every death that the program has.
    fn disturb(&self, flags: &[&str]) -> Outcome {
        fs::remove_dir_all(self.project.path("deaths")).ok();
        fs::create_dir(self.project.path("deaths")).unwrap();
        Running::start(self.project.bin_command(self.name).args(flags).env("DIE", "1")).wait()
    }

    fn deaths(&self) -> usize {
        fs::read_dir(self.project.path("deaths")).unwrap().count()
    }

    /// Reads and removes a file of `append_line`.
    fn take_numbers(&self, file: &str) -> Vec<i64> {
        let text = fs::read_to_string(self.project.path(file)).unwrap();
        fs::remove_file(self.project.path(file)).unwrap();
        text.lines().map(|line| line.parse().unwrap()).collect()
    }

    #[track_caller]
    fn assert_same_recordings(&self, one: &str, other: &str) {
        self.project.lfc(&["diff", one, other]).assert_success();
    }
}

#[track_caller]
fn assert_same_lines(disturbed: &Outcome, calm: &Outcome) {
    assert_eq!(
        disturbed.assert_success().lines_by_federate(),
        calm.lines_by_federate(),
        "{disturbed}"
    );
}

#[test]
fn deaths_in_a_cycle_change_no_line_no_side_effect_and_no_recording() {
    let program = Program::build("Loop");
    let calm = program.run(&["--record", "calm.rec"]);
    assert_eq!(calm.assert_success().stdout.lines().count(), 61);
    let moves = program.take_numbers("motor");
    assert_eq!(moves, Vec::from_iter(0..20));
    for transport in TRANSPORTS {
        let flags = ["--transport", transport, "--record", "run.rec", "--trace", "run.trace"];
        let ran = program.disturb(&[&flags[..], &["--run-dir", "run"]].concat());
        assert_same_lines(&ran, &calm);
        assert_eq!((program.deaths(), ran.stderr.matches("] sum ").count()), (5, 20), "{ran}");
        assert_eq!(program.take_numbers("motor"), moves);
        assert!(!program.project.path("run/controller.journal").exists());
        program.assert_same_recordings("calm.rec", "run.rec");
        program.project.lfc(&["trace", "run.trace"]).assert_success().assert_prints("controller");
        assert!(crate::traces::decode(&program.project, "run.trace").contains("is live again"));
    }
    assert_same_lines(&program.run(&["--replay", "run.rec"]), &calm);
}

#[test]
fn the_federates_of_a_process_come_back_together() {
    let program =
        Program::deploy("Loop", "[process.both]\nfederates = [\"plant\", \"controller\"]");
    let calm = program.run(&[]);
    let moves = program.take_numbers("motor");
    let ran = program.disturb(&[]);
    // Twice, one dies while the other may be in a reaction that has yet to print or move.
    fn assert_nearly_all<T: Ord + Debug>(mut found: Vec<T>, all: Vec<T>) {
        let count = found.len();
        found.sort();
        found.dedup();
        let is_part = found.len() == count && found.iter().all(|it| all.contains(it));
        assert!(is_part && count + 2 >= all.len(), "{found:?} of {all:?}");
    }
    assert_nearly_all(ran.assert_success().lines_by_federate(), calm.lines_by_federate());
    assert_nearly_all(program.take_numbers("motor"), moves);
    assert_eq!((program.deaths(), ran.stdout.matches("[log] ").count()), (5, 20));
}

#[test]
fn a_recovery_starts_at_a_snapshot_and_finds_every_fault() {
    let program = Program::build("Frames");
    let calm = program.run(&["--record", "calm.rec"]);
    for transport in TRANSPORTS {
        assert_same_lines(
            &program.disturb(&["--transport", transport, "--record", "run.rec"]),
            &calm,
        );
        let repeated = program.take_numbers("repeated");
        assert!(repeated.len() <= 10 && repeated.last() == Some(&30), "{repeated:?}");
        program.assert_same_recordings("calm.rec", "run.rec");
    }

    let faults = [
        ("value", "at (29 ms, 0), `filter.total` has another value than before"),
        ("absent", "at (29 ms, 0), `filter.total` is absent, and was present before"),
        ("present", "at (29 ms, 0), `filter.extra` is present, and was absent before"),
        ("journal", "filter.journal: it is gone"),
        ("disk", "it has a gap, since a write to it has failed"),
    ];
    for (fault, error) in faults {
        let ran = program.disturb(&["--fault", fault, "--run-dir", "run"]);
        ran.assert_failure().assert_prints(error).assert_omits("attempt 2");
    }
    let ran = program.run(&["--fault", "disk"]);
    ran.assert_failure().assert_prints("it goes on, but can no longer recover");
    assert_eq!(ran.lines_by_federate(), calm.lines_by_federate());

    let ran = program.run(&["--fault", "crash"]);
    ran.assert_failure().assert_prints("it has crashed twice at (29 ms, 0)");
    ran.assert_prints("federate__filter --replay ").assert_prints("filter-crash.rec");
    assert_eq!(program.project.path("filter-crash.rec").metadata().unwrap().mode() & 0o077, 0);
    let replay = program.project.execute("federate__filter", &["--replay", "filter-crash.rec"]);
    replay.assert_failure().assert_prints("crashes with 465");
}

#[test]
fn a_recovery_repeats_all_that_was_learned_of_physical_time() {
    let program = Program::build("Physical");
    for transport in TRANSPORTS {
        program.disturb(&["--transport", transport, "--record", "run.rec"]).assert_passes(1);
        assert!(program.deaths() >= 4);
    }
    program.run(&["--replay", "run.rec", "--record", "again.rec"]).assert_passes(1);
    program.assert_same_recordings("run.rec", "again.rec");
}

#[test]
fn catching_up_takes_no_deadline_branch() {
    let program = Program::build("Late");
    let count = |ran: Outcome, word| ran.assert_success().stdout.matches(word).count();
    assert_eq!(count(program.run(&[]), "handler"), 4);
    assert_eq!(count(program.disturb(&[]), "body"), 4);
}

#[test]
fn python_and_typescript_print_nothing_twice() {
    let program = Program::build("Languages");
    let (calm, ran) = (program.run(&[]), program.disturb(&[]));
    assert_same_lines(&ran, &calm);
    assert_eq!((calm.stdout.lines().count(), ran.stderr.matches("is back at").count()), (12, 2));
}

#[test]
fn each_fresh_life_is_recorded_and_can_be_replayed() {
    let program = Program::build("Lives");
    let ran = program.disturb(&["--record", "run.rec", "--trace", "run.trace"]);
    ran.assert_success().assert_omits("incomplete");
    program.project.lfc(&["trace", "run.trace"]).assert_success().assert_prints("viewer");
    let lines_of = |outcome: &Outcome, start: &str| -> Vec<String> {
        let lines = outcome.assert_success().stdout.lines();
        lines.filter_map(|line| Some(line.strip_prefix(start)?.into())).collect()
    };
    let seen = lines_of(&ran, "[viewer] ");
    for (life, lines) in [("1", &seen[..4]), ("2", &seen[4..])] {
        let flags = ["--replay", "run.rec", "--life", life];
        assert_eq!(lines_of(&program.project.execute("federate__viewer", &flags), ""), lines);
        let whole = program.run(&flags);
        assert_eq!(lines_of(&whole, "[viewer] "), lines);
        assert_eq!(lines_of(&whole, "[clock] "), lines_of(&ran, "[clock] "));
        whole.assert_prints("[guest] is here").assert_omits("warning");
    }
    let ran = program.project.execute("federate__viewer", &["--replay", "run.rec", "--life", "3"]);
    ran.assert_failure().assert_prints("no federate has had more than 2");

    // Started by hand, and so with no guest.
    let flags = ["--run-dir", "run", "--record", "run.rec"];
    let all = ["RTI", "federate__clock", "federate__viewer"];
    let all = all.map(|name| Running::start(program.project.bin_command(name).args(flags)));
    let [_, clock, _] = all.map(|process| process.wait());
    let whole = program.run(&["--replay", "run.rec"]);
    assert_eq!(lines_of(whole.assert_omits("is here"), "[clock] "), lines_of(&clock, ""));
}
