//! `<std/Signals.lf>` and `<std/Sinks.lf>`, from a language other than their own. The sources are in
//! `tests/exports`.

use crate::harness::{Project, Running};

const PROGRAM: &str = r#"target Python { fast: true, timeout: 40 ms, checkpoints: true }
import SampleAndHold, Merge, RateLimit from <std/Signals.lf>
import Printer, CsvSink from <std/Sinks.lf>
struct Note { count: i32, words: string[] }

reactor Source(offset: time = 0, period: time = 1 h, word: string = "") {
  output out: Note
  timer t(offset, period)
  state count: i32 = 0
  reaction(t) -> out {=
    self.count += 1
    out.set(Note(self.count, [self.word]))
  =}
}

KIND reactor {
  slow = new Source(offset = 12 ms, period = 15 ms, word = "=a")
  fast = new Source(period = 4 ms, word = "b")
  hold = new SampleAndHold<Note>(period = 10 ms)
  limit = new RateLimit<Note>(period = 18 ms)
  merge = new Merge<Note>(width = 3)
  held = new Printer<Note>(label = "held")
  limited = new Printer<Note>(label = "limited")
  sink = new CsvSink<Note>(file = "merged.csv")
  slow.out -> hold.in
  hold.out -> held.in
  fast.out -> limit.in
  limit.out -> limited.in
  slow.out, limit.out, slow.out -> merge.in
  merge.out -> sink.in
}"#;

const MERGED: &str = r#"time_ns,microstep,count,words
0,0,1,"[""b""]"
12000000,0,1,"[""=a""]"
12000000,1,1,"[""=a""]"
18000000,0,5,"[""b""]"
27000000,0,2,"[""=a""]"
27000000,1,2,"[""=a""]"
36000000,0,10,"[""b""]"
"#;

fn built(kind: &str) -> Project {
    let project = Project::with_main(&PROGRAM.replace("KIND", kind));
    project.build("Main.lf").assert_success();
    project
}

#[test]
fn each_gives_the_same_values_wherever_it_runs() {
    for kind in ["main", "federated"] {
        let project = built(kind);
        project.write("merged.csv", "an earlier run's, and longer".repeat(100));
        let ran = project.execute("Main", &[]);
        let lines = |label: &str| {
            let lines = ran.assert_success().stdout.lines();
            let of_label = lines.filter_map(|it| Some(it.split_once(&format!("{label} at "))?.1));
            of_label.map(|it| it.split(',').next().unwrap().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(lines("held"), ["20 ms: { count: 1", "30 ms: { count: 2", "40 ms: { count: 2"]);
        assert_eq!(lines("limited"), ["0: { count: 1", "18 ms: { count: 5", "36 ms: { count: 10"]);
        assert_eq!(String::from_utf8(project.read("merged.csv")).unwrap(), MERGED);
    }
}

#[test]
fn a_resumed_run_goes_on_with_the_held_value_and_the_same_file() {
    let project = built("main");
    project.execute("Main", &["--timeout", "17 ms", "--checkpoint", "saved"]).assert_success();
    for _ in 0..2 {
        let resumed = project.execute("Main", &["--resume", "saved"]);
        resumed
            .assert_success()
            .assert_prints("held at 20 ms: { count: 1")
            .assert_prints("18 ms: { count: 5");
        assert_eq!(String::from_utf8(project.read("merged.csv")).unwrap(), MERGED);
    }
}

#[test]
fn a_sink_that_joins_late_does_not_add_to_another_runs_file() {
    let project = Project::with_main(
        r#"target C { keepalive: true }
        import CsvSink from <std/Sinks.lf>
        reactor Idle {}
        reactor Late {
          sink = new CsvSink<i32>(file = "late.csv")
          reaction(startup) -> sink.in {= lf_set(sink.in, 7); =}
          timer done(1 ms)
          reaction(done) {= puts("written"); lf_stop(); =}
        }
        federated reactor { idle = new Idle() @transient late = new Late() }"#,
    );
    project.build("Main.lf").assert_success();
    let mut run = Running::start(project.bin_command("Main").args(["--run-dir", "run"]));
    run.wait_for("written");
    let join = || project.execute("federate__late", &["--run-dir", "run"]);
    let rows = || String::from_utf8(project.read("late.csv")).unwrap().matches(",7").count();
    join().assert_success();
    assert_eq!(rows(), 2);
    let file = std::fs::File::open(project.path("late.csv")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    join().assert_success();
    assert_eq!(rows(), 1);
}
