//! Loops that stay at one time.

use super::built;

/// Two federates take turns, `rounds` times at each second.
const LOOP: &str = r#"target C { timeout: 1 s, fast: true }
reactor Guess(rounds: i32 = 3) {
  input back: i32
  output out: i32
  timer t(0, 1 s)
  reaction(t) -> out {= lf_set(out, 1); =}
  reaction(back) -> out {= if (back->value < self->rounds) lf_set(out, back->value + 1); =}
}
reactor Check {
  input in: i32
  output out: i32
  reaction(in) -> out {= lf_set(out, in->value); =}
}
reactor Log {
  @hold(0) input in: i32
  @settled reaction(in) {= lf_print("settled at %d", in->value); =}
  reaction(shutdown) in {= lf_print("ended at %d", in->value); =}
}
federated reactor {
  guess = new Guess()
  check = new Check()
  log = new Log()
  (guess.out)+ -> check.in, log.in
  check.out -> guess.back after 0
}"#;

#[test]
fn time_settles_and_a_loop_that_does_not_end_is_named_in_any_placement() {
    let project = built(LOOP);
    for placement in ["apart", "together"] {
        let count = |flags: &str| {
            let ran = project.main(flags);
            let lines = ran.assert_success().stdout.lines();
            Vec::from_iter(lines.map(|line| line.trim_start_matches("[log] "))).join(", ")
        };
        assert_eq!(count(""), "settled at 3, ended at 1");
        let settled = count(&format!("--settle --record {placement}.rec"));
        assert_eq!(settled, "settled at 3, settled at 3, ended at 3");
        assert_eq!(count(&format!("--replay {placement}.rec")), settled);
        let endless = project.main("--set guess.rounds=1000 --microstep-limit 50");
        endless.assert_failure().assert_prints("over 50 microsteps").assert_prints("`guess");
        project.build_with(&["--one-process"]).assert_success();
    }
    project.tool("diff apart.rec together.rec").assert_success();
    let long = project.main("--set guess.rounds=100010");
    long.assert_success()
        .assert_prints("over 100000 microsteps")
        .assert_prints("settled at 100010");
}

#[test]
fn a_held_value_is_saved_with_the_state() {
    let project = built(
        r#"target Polyglot { fast: true, checkpoints: true }
        @language(Python) reactor Once { output out: string  timer t(1 s)  reaction(t) -> out {= out.set("new") =} }
        @language(C) reactor Reader {
          @hold("old") input in: string
          timer t(0, 2 s)
          reaction(t) in {= lf_print("%s %d", in->value, in->is_present); =}
        }
        main reactor { once = new Once()  reader = new Reader()  once.out -> reader.in }"#,
    );
    assert_eq!(
        project.main("--timeout 3s --checkpoint c").assert_success().stdout,
        "old 0\nnew 0\n"
    );
    assert_eq!(project.main("--timeout 5s --resume c").assert_success().stdout, "new 0\n");
}

#[test]
fn a_mode_that_is_left_does_not_settle_later() {
    let project = built(
        r#"target C { timeout: 100 ms, fast: true }
        main reactor {
          timer once(0)
          timer later(70 ms)
          initial mode First {
            reaction(once) -> reset(Second) {= lf_set_mode(Second); =}
            @settled reaction(once, later) {= lf_print("at %d", (int)(lf_time_logical_elapsed() / MSEC(1))); =}
          }
          mode Second {
            timer back(50 ms)
            reaction(back) -> history(First) {= lf_set_mode(First); =}
          }
        }"#,
    );
    assert_eq!(project.main("").assert_success().stdout, "at 70\n");
}
