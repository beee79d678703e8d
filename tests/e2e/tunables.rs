//! `@tunable` and `lfc-multi set`.

use std::thread;
use std::time::{Duration, Instant};

use lfc_inspect::live::Run;
use lfc_program::ActionId;

use crate::faults::{kill, process_of};
use crate::harness::{Outcome, Project, Running, repository};

const GAINS: &str = r#"{kp: -3.5, phase: Seeking, notes: ["a", "é"]}"#;

/// What is given to `set`, and the line that must follow.
const SETTINGS: &[(&[&str], &str)] = &[
    (&["c.gain", "-2.5"], "rust heard -2.5."),
    (&["c.label", "two words"], "c label two words."),
    (&["c.poke"], "c poked."),
    (&["c.gains", GAINS], "c gains -3.5 1."),
    (&["c.rare", "7"], "c rare 7."),
    (&["c.bank[1].level[0]", "-4"], "member 1 level 0 is -4."),
    (&["nest.apart.value", "9"], "printer has 9."),
    (&["nest.modal.wake"], "awake."),
    (&["nest.modal.inner.value", "200"], "printer has 200."),
    (&["rust.period", "15 ms"], "rust period 15ms."),
    (&["rust.poke"], "rust poked true."),
    (&["rust.gains", GAINS], r#"rust gains ["a", "é"]."#),
    (&["python.gains", GAINS], "python gains -3.5 ['a', 'é']."),
    (&["python.poke"], "python poked True."),
    (&["python.limit", "none"], "python limit None."),
    (&["python.limit", "1e-3"], "python limit 0.001."),
    (&["typescript.gains", GAINS], "typescript gains -3.5 a,é."),
    (&["typescript.poke"], "typescript poked."),
    (&["typescript.word", "-x"], "typescript word -x."),
];

struct Tuned<'a> {
    project: &'a Project,
    id: String,
    running: Running,
}

impl<'a> Tuned<'a> {
    fn start(project: &'a Project, name: &str, flags: &[&str]) -> Self {
        // Other tests run at the same time, as the same user.
        let id = format!("tuned{}", fastrand::u64(..));
        let running = Running::start(project.bin_command(name).args(["--id", &id]).args(flags));
        Self { project, id, running }
    }

    /// It tries again for as long as the federate is on its way.
    fn set(&self, words: &[&str]) -> Outcome {
        let passing = ["you have no", "is not running", "not started", "recovering", "not answer"];
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let outcome = self.project.lfc(&[&["set"], words, &["--run", &self.id]].concat());
            if !passing.iter().any(|it| outcome.stderr.contains(it)) || Instant::now() > deadline {
                return outcome;
            }
            thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    fn assert_sets(&mut self, words: &[&str], line: &str) {
        assert_eq!(self.set(words).assert_success().output(), "");
        self.running.wait_for(line);
    }

    #[track_caller]
    fn assert_refuses(&self, words: &[&str], message: &str) {
        self.set(words).assert_failure().assert_prints(message);
    }

    fn stop(self) -> Outcome {
        self.running.signal(libc::SIGINT);
        self.running.wait()
    }
}

/// Those that tell of values.
fn lines(outcome: &Outcome) -> Vec<&str> {
    outcome.lines_by_federate().into_iter().filter(|line| line.ends_with('.')).collect()
}

fn assert_mistakes_are_refused(run: &Tuned) {
    let listed = run.set(&[]).assert_success().stdout.split_whitespace().collect::<String>();
    assert!(listed.contains("c.gainf64c.labelstringc.poke(novalue)c.gains{kp:f64,"), "{listed}");
    run.assert_refuses(&["c.gian", "1"], "did you mean `c.gain`?");
    run.assert_refuses(&["period", "1"], "did you mean `rust.period`?");
    run.assert_refuses(&["rust.heard", "1"], "the port `rust.heard` is not `@tunable`");
    run.assert_refuses(&["c.gain"], "`c.gain` needs a value");
    run.assert_refuses(&["c.poke", "1"], "takes no value");
    run.assert_refuses(&["nest.apart.value", "256"], "a whole number from 0 to 255");
    run.assert_refuses(&["nest.modal.inner.value", "1"], "in a mode that is not active");

    // The process must not rely on the command's checks.
    let found = Run::find(Some(&run.id)).unwrap();
    let program = &found.plan.program;
    let mut variant_2 = vec![0; 20];
    variant_2[8] = 2;
    for (name, bytes, message) in [
        ("c.gain", vec![0; 7], "are not a `f64`"),
        ("c.gain", vec![0; 9], "are not a `f64`"),
        ("c.label", vec![255; 8], "are not a `string`"),
        ("c.gains", variant_2, "are not a `Gains`"),
        ("c.poke", vec![0], "takes no value"),
    ] {
        let mut actions = ActionId::all(&program.actions).map(|(id, _)| id);
        let action = actions.find(|&id| program.action_path(id) == name).unwrap();
        let mut answers = std::iter::repeat_with(|| found.set(action, bytes.clone()).unwrap_err());
        let error = answers.find(|it| !it.contains("not running") && !it.contains("not answer"));
        assert!(error.as_ref().unwrap().contains(message), "{name}: {error:?}");
    }
}

#[test]
fn what_is_set_arrives_in_each_language_and_is_recovered_and_replayed() {
    let project = Project::new();
    project.build(repository("tests/programs/tunables/Tuned.lf")).assert_success();
    let mut run = Tuned::start(&project, "Tuned", &["--record", "live"]);
    assert_mistakes_are_refused(&run);
    run.assert_sets(&["rust.period", "-1 s"], "the value that `rust.period` was set to is dropped");
    SETTINGS.iter().for_each(|(words, line)| run.assert_sets(words, line));
    run.assert_refuses(&["c.rare", "8"], "too soon after the last event");

    // Only a recovery that has repeated the first value gives this sum.
    kill(process_of(&mut run.running, "c"), libc::SIGKILL);
    run.running.wait_for("is back at");
    run.assert_sets(&["c.gain", "10"], "rust heard 10.");
    run.running.wait_for("c sum 7.5 at");
    let live = run.stop();

    let replayed = project.execute("Tuned", &["--replay", "live", "--record", "again"]);
    // An enclave prints on a thread of its own.
    let sorted = |outcome| std::collections::BinaryHeap::from(lines(outcome)).into_sorted_vec();
    assert_eq!(sorted(replayed.assert_success()), sorted(&live));
    project.lfc(&["diff", "live", "again"]).assert_success();
    let alone = project.execute("federate__c", &["--replay", "live"]);
    let of_c = lines(&live).into_iter().filter_map(|line| line.strip_prefix("[c] "));
    let of_c = Vec::from_iter(of_c);
    assert_eq!((lines(alone.assert_success()), of_c.len()), (of_c, 7));
}

const COUNTER: &str = r#"
target C
reactor Counter {
  @tunable input step: i32
  output out: i32
  timer tick(0, 1 ms)
  state increment: i32 = 1
  state sum: i32 = 0
  reaction(step) {= self->increment = step->value; =}
  reaction(tick) -> out {= lf_set(out, self->sum += self->increment); =}
}
reactor Judge {
  input in: i32
  state last: i32 = 0
  reaction(in) {=
    if (in->value < self->last) lf_request_stop();
    self->last = in->value;
    // A replay stays here for as long as the test needs it.
    if (getenv("HOLD")) lf_sleep(SEC(600));
  =}
  reaction(shutdown) {= lf_print("ends with %d at %lld.", self->last, (long long)lf_time_logical_elapsed()); =}
}
federated reactor {
  counter = new Counter()
  judge = new Judge()
  counter.out -> judge.in
}"#;

#[test]
fn a_fast_run_is_the_same_until_something_is_set() {
    let project = Project::with_main(COUNTER);
    for placement in [&[][..], &["--one-process"]] {
        project.build_with(placement).assert_success();
        let untouched = project.execute("Main", &["--fast", "--timeout", "200 ms"]);
        untouched.assert_success().assert_prints("ends with 201 at 200000000.");

        let run = Tuned::start(&project, "Main", &["--fast", "--record", "live"]);
        run.set(&["counter.step", "-1"]).assert_success();
        let live = run.running.wait();
        let replayed = project.execute("Main", &["--replay", "live"]);
        assert_eq!(lines(replayed.assert_success()), lines(live.assert_success()));
        assert_eq!(lines(&live).len(), 1);
    }
    let id = format!("replay{}", fastrand::u64(..));
    let mut command = project.bin_command("Main");
    let running = Running::start(command.args(["--replay", "live", "--id", &id]).env("HOLD", "1"));
    Tuned { project: &project, id, running }.assert_refuses(&["counter.step", "2"], "is a replay");
}

#[test]
fn a_tunable_input_keeps_no_program_alive_and_waits_for_the_start() {
    let project = Project::with_main(
        r#"target C { start: ready }
        preamble {=
          #include <unistd.h>
        =}
        reactor Knob {
          @tunable input turn: i32
          reaction(startup) {=
            lf_print("starting");
            while (access("go", F_OK) != 0) lf_sleep(MSEC(5));
          =}
          reaction(turn) {= lf_print("turned to %d", turn->value); =}
        }
        main reactor { knob = new Knob() }"#,
    );
    project.build("Main.lf").assert_success();
    let mut run = Tuned::start(&project, "Main", &["--keepalive"]);
    run.running.wait_for("starting");
    let early = project.lfc(&["set", "--run", &run.id, "knob.turn", "1"]);
    early.assert_failure().assert_prints("has not started yet");
    project.write("go", "");
    run.assert_sets(&["knob.turn", "2"], "turned to 2");
    run.stop().assert_omits("turned to 1");

    project.execute("Main", &[]).assert_success();
}
