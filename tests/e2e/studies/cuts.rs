//! Replays from a cut, and those that go live.

use super::built;
use crate::harness::Outcome;

/// The camera's values differ in each run, and it does not start while `unplugged` is there.
const PIPELINE: &str = r#"target Polyglot { timeout: 40 ms }
@language(Python) reactor Camera {
  preamble {= import os, random =}
  input exposure: i32
  output frame: i32
  timer t(0, 10 ms)
  reaction(startup) {= assert not self.os.path.exists("unplugged") =}
  reaction(t) -> frame {= frame.set(self.random.randrange(10**6)) =}
  reaction(exposure) {= pass =}
}
@language(C) reactor Sum(scale: i32 = 1) {
  input frame: i32
  input late: i32
  output exposure: i32
  state sum: i32 = 0
  reaction(frame) -> exposure {=
    lf_print("total %d", self->sum += self->scale * frame->value);
    lf_set(exposure, self->sum);
  =}
  reaction(late) {= lf_print("late %d at %lld", late->value, (long long)lf_time_logical_elapsed()); =}
}
federated reactor {
  camera = new Camera()
  sum = new Sum()
  camera.frame -> sum.frame
  camera.frame ~> sum.late
  sum.exposure -> camera.exposure
}"#;

fn said(ran: &Outcome, word: &str) -> Vec<String> {
    let lines = ran.assert_success().stdout.lines();
    lines.filter_map(|line| Some(line.split_once(word)?.1.into())).collect()
}

#[test]
fn a_federate_that_is_cut_does_not_run_in_any_placement() {
    let project = built(PIPELINE);
    let live = project.main("--record live.rec");
    project.write("unplugged", "").main("--replay live.rec").assert_failure();
    for _ in ["apart", "together"] {
        let cut = project.main("--replay live.rec --cut camera --record cut.rec");
        assert_eq!(
            ["total ", "late "].map(|it| said(&cut, it)),
            ["total ", "late "].map(|it| said(&live, it))
        );
        project.tool("diff live.rec cut.rec").assert_success().assert_prints("Only what both have");
        project.tool("diff live.rec cut.rec --tolerance 0").assert_success();
        assert_eq!(said(&project.main("--replay cut.rec"), "total "), said(&live, "total "));

        let changed = project.main("--replay live.rec --cut camera --set sum.scale=2");
        let doubled = said(&live, "total ")
            .into_iter()
            .map(|it| (2 * it.parse::<i32>().unwrap()).to_string());
        assert_eq!(said(&changed, "total "), Vec::from_iter(doubled));
        project.build_with(&["--one-process"]).assert_success();
    }
    project.main("--replay live.rec --cut camra").assert_failure().assert_prints("`camera`");
    project
        .main("--replay live.rec --cut camera,sum")
        .assert_failure()
        .assert_prints("no federate is left");
}

/// Each tick asks for a physical event, whose tag differs in each run.
const SENSOR: &str = r#"target C { timeout: 300 ms }
reactor Sensor {
  output out: i64
  timer t(0, 100 ms)
  physical action reading: i64
  reaction(t) -> reading {= int64_t now = lf_time_physical_elapsed(); lf_schedule_copy(reading, 0, &now, 1); =}
  reaction(reading) -> out {= lf_set(out, reading->value); =}
}
reactor Log {
  input in: i64
  reaction(in) {= lf_print("read %lld at %lld", (long long)in->value, (long long)lf_time_logical_elapsed()); =}
  reaction(shutdown) {= lf_print("end %d", (int)(lf_time_logical_elapsed() / MSEC(1))); =}
}
federated reactor {
  sensor = new Sensor()
  log = new Log()
  sensor.out -> log.in
}"#;

#[test]
fn a_replay_goes_live_where_its_recording_ends_and_can_be_replayed_in_turn() {
    let project = built(SENSOR);
    for _ in ["apart", "together"] {
        let first = said(&project.main("--record first.rec"), "read ");
        project
            .main("--replay first.rec --go-live")
            .assert_failure()
            .assert_prints("later --timeout");
        let longer = project.main("--replay first.rec --go-live --timeout 2s --record longer.rec");
        let all = said(longer.assert_prints("end 2000"), "read ");
        assert!(all.starts_with(&first) && all.len() > first.len(), "{first:?} {longer}");
        assert_eq!(said(&project.main("--replay longer.rec --record again.rec"), "read "), all);
        project.tool("diff longer.rec again.rec").assert_success();
        project.build_with(&["--one-process"]).assert_success();
    }
}

#[test]
fn a_fast_federation_that_may_stop_goes_live_where_its_recording_breaks_off() {
    let project = crate::harness::Project::with_main(
        r#"target C { fast: true, timeout: 1 s }
        preamble {= #include <signal.h> =}
        reactor Source {
          output out: i32
          timer tick(0, 1 ms)
          state n: i32 = 0
          reaction(tick) -> out {=
            if (++self->n == 500 && fopen("dies", "r")) raise(SIGKILL);
            if (self->n == 900) lf_request_stop();
            lf_set(out, self->n);
          =}
        }
        reactor Sink {
          input in: i32
          state n: i32 = 0
          reaction(in) {= if (++self->n == 900) puts("PASS"); =}
        }
        federated reactor { source = new Source() sink = new Sink() source.out -> sink.in }"#,
    );
    project.write("dies", "").build("Main.lf").assert_success();
    project.execute("Main", &["--record", "first.rec"]).assert_failure();
    std::fs::remove_file(project.path("dies")).unwrap();
    project.execute("Main", &["--replay", "first.rec", "--go-live"]).assert_passes(1);
}
