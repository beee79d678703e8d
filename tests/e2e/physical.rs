//! Stops in fast runs, physical events and wide programs.

use crate::harness::{Project, Running, finish, run_on_each_transport, run_text};

/// The schedule needs nobody, so nothing but the stop holds it back.
fn plant(properties: &str, kind: &str, trip: &str) -> String {
    format!(
        r#"target C {{ fast: true, timeout: 365 days, {properties} }}
        reactor Schedule {{
          output price: f64
          timer t(0, 1 hour)
          reaction(t) -> price {{= lf_set(price, 1); =}}
          reaction(shutdown) {{= lf_print("schedule ends at %lld", lf_time_logical_elapsed() / MINUTE(1LL)); =}}
        }}
        reactor Plant {{
          input price: f64
          timer t(0, 1 min)
          timer trip(1 hour)
          state steps: int = 0
          reaction(price) {{= =}}
          reaction(t) {{= self->steps++; =}}
          {trip}
          reaction(shutdown) {{= lf_print("%d steps", self->steps); =}}
        }}
        {kind} {{
          schedule = new Schedule()
          plant = new Plant()
          schedule.price -> plant.price
        }}"#
    )
}

const TRIP: &str = "reaction(trip) {= lf_sleep(MSEC(100)); lf_request_stop(); =}";

#[test]
fn a_fast_run_stops_where_one_process_would() {
    for (properties, minutes) in [("", 60), ("stop-delay: 30 min", 90)] {
        let enclaves =
            plant(properties, "main reactor", TRIP).replace("plant =", "@enclave plant =");
        let alone = [plant(properties, "main reactor", TRIP), enclaves].map(|it| run_text(&it));
        let federated = run_on_each_transport(&plant(properties, "federated reactor", TRIP));
        for ran in alone.iter().chain(&federated) {
            ran.assert_success().assert_prints(&format!("{} steps\n", minutes + 1));
            ran.assert_prints(&format!("schedule ends at {minutes}\n"));
        }
    }
}

#[test]
fn a_stop_from_code_in_another_file_is_exact_or_fails() {
    let trip = "preamble {= #include \"trip.h\" =} MARK reaction(trip) {= give_up(); =}";
    for (properties, mark, is_seen) in
        [(r#"files: "own/trip.h""#, "", true), ("", "@stops", true), ("", "", false)]
    {
        let text = plant(properties, "federated reactor", &trip.replace("MARK", mark));
        let project = Project::with_main(&text);
        project.write("own/trip.h", "#define give_up() lf_request_stop()\n");
        let mut build = project.build_command("Main.lf");
        finish(build.env("CPATH", project.path("own"))).assert_success();
        let ran = project.execute("Main", &[]);
        match is_seen {
            true => ran.assert_success().assert_prints("] 61 steps"),
            false => ran.assert_failure().assert_prints("put `@stops` before the reaction"),
        };
    }
}

#[test]
fn a_fast_run_delivers_physical_messages_and_counts_those_that_the_end_cuts_off() {
    let program = |kind| {
        format!(
            r#"target C {{ fast: true, timeout: 1000 hours }}
            reactor Sender {{
              output out: int
              timer t(0, 1 hour)
              reaction(t) -> out {{= lf_set(out, 1); =}}
            }}
            reactor Receiver {{
              input in: int
              state count: int = 0
              reaction(in) {{= self->count++; =}}
              reaction(shutdown) {{= lf_print("got %d.", self->count); =}}
            }}
            {kind} reactor {{ a = new Sender()  b = new Receiver()  a.out ~> b.in }}"#
        )
    };
    for ran in
        run_on_each_transport(&program("federated")).iter().chain([&run_text(&program("main"))])
    {
        ran.assert_success().assert_prints("got 1000.");
        ran.assert_prints("the run ended before 1 message on `a.out ~> b.in` could arrive");
    }
}

#[test]
fn events_from_outside_never_replace_each_other() {
    // Logical time is far ahead of the clock, so all of them ask for one tag.
    run_text(
        r#"target TypeScript { fast: true, timeout: 2 hours }
        main reactor {
          timer t(1 hour)
          physical action done: number
          state got: number[] = {= [] =}
          reaction(t) -> done {= for (const it of [1, 2, 3]) actions.done.schedule(0, it); =}
          reaction(done) {= got.push(done!); =}
          reaction(shutdown) {= console.log(`got ${got}`); =}
        }"#,
    )
    .assert_success()
    .assert_prints("got 1,2,3");
}

const PEAK_MEMORY: &str = r#"preamble {=
  #include <sys/resource.h>
  static inline long peak_megabytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
  }
=}"#;

/// A receiver that sleeps through the first second of 600 MB, and then takes them all.
fn flooded(reactors: &str) -> String {
    format!(
        r#"target C
        {PEAK_MEMORY}
        preamble {{=
          #define FRAMES 600
          static inline uint8_t* frame(int number) {{ return memset(malloc(1 << 20), number, 1 << 20); }}
          #define RECEIVE(in) \
            if (self->count == 0) lf_sleep(SEC(1)); \
            if (in->value[9] != (uint8_t)self->count++) lf_print_error_and_exit("out of order"); \
            if (self->count < FRAMES) return; \
            lf_print("%s with %ld MB", peak_megabytes() < 400 ? "PASS" : "FAIL", peak_megabytes()); \
            lf_request_stop();
        =}}
        {reactors}"#
    )
}

#[test]
fn a_physical_connection_holds_back_a_sender_that_floods_it() {
    let program = flooded(
        "reactor Camera {
          output out: uint8_t[]
          timer t(0, 100 us)
          state count: int = 0
          reaction(t) -> out {= if (self->count < FRAMES) lf_set_array(out, frame(self->count++), 1 << 20); =}
        }
        reactor Slow {
          input in: uint8_t[]
          state count: int = 0
          reaction(in) {= RECEIVE(in) =}
        }
        federated reactor { a = new Camera()  b = new Slow()  a.out ~> b.in }",
    );
    for ran in run_on_each_transport(&program) {
        ran.assert_passes(1).assert_prints("the queue of `a.out ~> b.in` is full");
    }
}

#[test]
fn a_physical_action_holds_back_a_thread_that_floods_it() {
    let program = flooded(
        "main reactor {
          preamble {=
            static void* flood(void* action) {
              for (int i = 0; i < FRAMES; i++) lf_schedule_value(action, 0, frame(i), 1 << 20);
              return NULL;
            }
          =}
          physical action in: uint8_t[]
          state count: int = 0
          state thread: lf_thread_t
          reaction(startup) -> in {= lf_thread_create(&self->thread, flood, in); =}
          reaction(in) {= RECEIVE(in) =}
          reaction(shutdown) {= lf_thread_join(self->thread, NULL); =}
        }",
    );
    run_text(&program).assert_passes(1).assert_prints("the queue of `in` is full");
}

#[test]
fn nothing_happens_past_the_end_of_time() {
    let program = r#"target C { fast: true }
        reactor Sender {
          output out: int
          logical action far
          reaction(startup) -> out, far {= lf_set(out, 1); lf_schedule(far, WEEK(1)); =}
          reaction(far) -> far {= lf_print("PASS"); lf_schedule(far, FOREVER - 1); =}
        }
        reactor Receiver {
          input in: int
          reaction(in) {= lf_print_error_and_exit("it arrived"); =}
        }
        main reactor { a = new Sender()  b = new Receiver()  a.out -> b.in after 15000 weeks }"#;
    for ran in
        [program.into(), program.replace("main", "federated")].map(|it: String| run_text(&it))
    {
        ran.assert_passes(1).assert_prints("a message on `a.out -> b.in` is due after 2262");
        ran.assert_prints("an event of `a.far` is due after 2262");
    }
}

#[test]
fn a_wide_cycle_takes_memory_in_proportion_to_its_width() {
    // The square of its width would be more than a gigabyte.
    run_text(&format!(
        r#"target C {{ fast: true, timeout: 2 ms }}
        {PEAK_MEMORY}
        reactor Relay(starts: bool = false) {{
          input[4000] in: int
          output[4000] out: int
          reaction(startup, in) -> out {{=
            if (!in[0]->is_present && !self->starts) return;
            for (int i = 0; i < out_width; i++) lf_set(out[i], in[i]->value + 1);
          =}}
          reaction(shutdown) in {{=
            lf_print("%s %d", peak_megabytes() < 100 ? "PASS" : "FAIL", in[3999]->value);
          =}}
        }}
        federated reactor {{
          a = new Relay(starts = true)
          b = new Relay()
          a.out -> b.in
          b.out -> a.in after 1 ms
        }}"#
    ))
    .assert_passes(2)
    .assert_prints("[a] PASS 4")
    .assert_prints("[b] PASS 5");
}

#[test]
fn a_sender_that_is_far_ahead_of_a_slow_receiver_is_not_stalled() {
    // The sender waits for room for longer than a stall takes, while the receiver gets on.
    run_text(
        "target C { fast: true, timeout: 3000 s }
        reactor Source {
          output out: int
          timer t(0, 1 s)
          reaction(t) -> out {= lf_set(out, 1); =}
        }
        reactor Sink {
          input in: int
          state count: int = 0
          reaction(in) {= if (self->count++ < 70) lf_sleep(MSEC(100)); =}
        }
        federated reactor { a = new Source()  b = new Sink()  a.out -> b.in }",
    )
    .assert_success()
    .assert_omits("no progress");
}

#[test]
fn a_stop_that_is_far_off_does_not_outlast_an_interrupt() {
    let project = Project::with_main(
        r#"target C { stop-delay: 1 hour }
        reactor Monitor {
          reaction(startup) {= lf_request_stop(); =}
          reaction(shutdown) {= lf_print("PASS"); =}
        }
        reactor Clock {
          timer t(100 ms, 10 ms)
          reaction(t) {= lf_print("tick"); =}
        }
        federated reactor { monitor = new Monitor()  clock = new Clock() }"#,
    );
    project.build("Main.lf").assert_success();
    let mut running = Running::start(&mut project.bin_command("Main"));
    running.wait_for("tick");
    running.signal(libc::SIGTERM);
    running.wait().assert_failure().assert_prints("[monitor] PASS");
}

#[test]
fn one_large_value_among_many_small_ones_fills_no_queue() {
    run_text(
        r#"target C
        reactor Sender {
          output out: uint8_t[]
          timer t(0, 1 ns)
          state count: int = 0
          reaction(t) -> out {=
            size_t size = ++self->count == 2000 ? 1 << 20 : 1;
            lf_set_array(out, calloc(size, 1), size);
            if (self->count == 2001) lf_print("PASS"), lf_request_stop();
          =}
        }
        reactor Receiver { input in: uint8_t[] }
        main reactor { a = new Sender()  b = new Receiver()  a.out ~> b.in }"#,
    )
    .assert_passes(1);
}
