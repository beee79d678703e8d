//! `@keep` and `--speed` as C and a trace see them. `LatestValues.lf` has the other languages.

use crate::harness::Project;
use crate::traces::decode;

/// All five values are sent before the first can be delivered.
const PROGRAM: &str = r#"target C { start: ready }
    preamble {=
      #include <time.h>
      static void discard(void* value) { lf_print("freed %d", *(int*)value); free(value); }
      static interval_t real_time(void) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        return SEC(now.tv_sec) + now.tv_nsec;
      }
    =}
    reactor Burst {
      output out: int*
      logical action again: int
      reaction(startup) -> again {= lf_schedule_int(again, MSEC(1), 1); =}
      reaction(again) -> out, again {=
        int* value = malloc(sizeof *value);
        *value = again->value;
        lf_set_destructor(out, discard);
        lf_set(out, value);
        if (again->value < 5) lf_schedule_int(again, 0, again->value + 1);
      =}
    }
    reactor Relay {
      input in: int*
      output out: int*
      @keep(1) in ~> out
    }
    main reactor(misuses: bool = false, loading: time = 0) {
      burst = new Burst()
      relay = new Relay()
      burst.out -> relay.in
      reaction(startup) burst.out {=
        if (self->misuses) lf_age(burst.out);
        lf_sleep(self->loading);
      =}
      reaction(relay.out) {=
        lf_print("%d, %d skipped", *relay.out->value, (int)lf_skipped(relay.out));
        interval_t before = real_time();
        lf_sleep(MSEC(50));
        lf_print("slept %lld us", (long long)(real_time() - before) / 1000);
        lf_print("aged %lld us", (long long)lf_age(relay.out) / 1000);
        lf_request_stop();
      =}
    }"#;

/// The number that follows these words.
fn figure(text: &str, words: &str) -> i64 {
    let rest = text.split_once(words).unwrap_or_else(|| panic!("no `{words}` in {text}")).1;
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn skipped_values_are_freed_and_traced_and_sleep_follows_the_speed() {
    let project = Project::with_main(PROGRAM);
    project.build("Main.lf").assert_success();
    for (speed, least_sleep) in [("10", 5_000), ("0.5", 100_000)] {
        let flags = ["--speed", speed, "--loading", "10 ms", "--trace", "trace"];
        let ran = project.execute("Main", &flags);
        ran.assert_success().assert_prints("freed 1\nfreed 2\nfreed 3\nfreed 4\n5, 4 skipped");
        assert!(figure(&ran.stdout, "slept") >= least_sleep, "{ran}");
        assert!(figure(&ran.stdout, "aged") >= 50_000, "{ran}");

        let summary = project.lfc(&["trace", "trace"]);
        summary.assert_success().assert_prints(&format!("at speed {speed},"));
        let row = |name| summary.stdout.lines().find(|it| it.starts_with(name)).expect(name);
        assert!(row("relay.out ").split_whitespace().skip(1).take(2).eq(["1", "4"]), "{summary}");
    }
    let trace = decode(&project, "trace");
    for name in ["relay.out skipped", "relay.out age_ns", "sends relay.in ~> relay.out"] {
        assert!(trace.contains(&format!("name: \"{name}\"")), "no `{name}` in {trace}");
    }
    let refused = project.execute("Main", &["--misuses", "true"]);
    refused.assert_failure().assert_prints("`burst.out`: only what has `@keep`");
}
