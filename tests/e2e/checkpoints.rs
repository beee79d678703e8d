//! `--checkpoint` and `--resume`: a run in several legs must print what a run in one does.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::harness::{Outcome, Project, Running, finish, repository};

fn built(name: &str) -> Project {
    let file = repository("tests/programs/checkpoints").join(name);
    built_from(&fs::read_to_string(file).unwrap())
}

fn built_from(text: &str) -> Project {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    project
}

fn run(project: &Project, line: &str) -> Outcome {
    project.execute("Main", &Vec::from_iter(line.split_whitespace()))
}

/// What follows each `@ `, which starts with its tag, in order.
fn events(runs: &[&Outcome]) -> Vec<String> {
    let lines = runs.iter().flat_map(|ran| ran.stdout.lines());
    let mut events =
        Vec::from_iter(lines.filter_map(|line| Some(line.split_once("@ ")?.1.to_owned())));
    events.sort();
    events
}

fn succeeded(ran: Outcome) -> Outcome {
    ran.assert_success().assert_omits("warning");
    ran
}

/// A leg repeats the last tag of the one before, so each ends where nothing happens.
#[test]
fn a_run_goes_on_in_any_placement_and_at_any_speed() {
    let project = built("Journey.lf");
    let leg =
        |flags: &str| succeeded(run(&project, &format!("--resume file --checkpoint file {flags}")));
    let whole = succeeded(run(&project, "--fast"));
    assert!(events(&[&whole]).len() > 120, "{whole}");
    let mut legs = vec![succeeded(run(&project, "--checkpoint file -o 17500us"))];
    legs.push(leg("-o 33500us --transport quic"));
    legs.push(leg("-o 41500us --fast --checkpoint-every 1ms"));
    project.build_with(&["--one-process"]).assert_success();
    legs.push(leg("-o 58500us --checkpoint-every 1ms"));
    legs.push(leg("-o 58500us"));
    legs.push(leg("-o 77500us --fast"));
    legs.push(leg("-o 90500us --speed 3"));
    project.build("Main.lf").assert_success();
    legs.push(succeeded(run(&project, "--resume file")));
    assert_eq!(events(&Vec::from_iter(&legs)), events(&[&whole]));
}

/// Each is made with `bin/Journey --fast -o 58500us --checkpoint <version>.checkpoint`.
#[test]
fn a_checkpoint_of_each_released_format_still_resumes() {
    let project = built("Journey.lf");
    let mut expected = events(&[&succeeded(run(&project, "--fast"))]);
    expected.retain(|event| event.as_str() > "059");
    let files =
        Vec::from_iter(fs::read_dir(repository("tests/programs/checkpoints/stored")).unwrap());
    assert!(!files.is_empty() && !expected.is_empty());
    for file in files {
        project.write("stored", fs::read(file.unwrap().path()).unwrap());
        assert_eq!(events(&[&succeeded(run(&project, "--fast --resume stored"))]), expected);
    }
}

#[test]
fn each_language_keeps_the_values_that_are_on_their_way() {
    let project = built("Languages.lf");
    let whole = succeeded(run(&project, "--fast"));
    whole.assert_prints("python keeps (5, [5, 5])").assert_prints("\"p3\"").assert_prints("rp3");
    let first = succeeded(run(&project, "--fast --checkpoint file -o 22500us"));
    let second = succeeded(run(&project, "--fast --resume file --checkpoint file -o 38500us"));
    let third = succeeded(run(&project, "--fast --resume file"));
    assert_eq!(events(&[&first, &second, &third]), events(&[&whole]));
}

/// The receiver fails if a value is missing or comes twice, or if the clock has not gone on.
const COUNTER: &str = r#"target C { checkpoints: true }
    reactor Source(stop_at: i32 = 0) {
      output out: i32
      timer tick(0, 1 ms)
      state n: i32 = 0
      state ballast: u8[4000]
      reaction(tick) -> out {=
        lf_set(out, ++self->n);
        if (self->n == self->stop_at) lf_request_stop();
      =}
    }
    reactor Sink {
      input in: i32
      state last: i32 = 0
      preamble {= static int seen; =}
      reaction(startup) {= lf_print("starting"); =}
      reaction(in) {=
        if (in->value != ++self->last) lf_print_error_and_exit("got %d", in->value);
        if (lf_time_physical() < lf_time_logical()) lf_print_error_and_exit("early");
        if (++seen == 1) lf_print("first %d", in->value);
        if (seen == 20) lf_print("under way");
      =}
      reaction(shutdown) {= lf_print("last %d", self->last); =}
    }
    federated reactor(stop_at: i32 = 0) {
      source = new Source(stop_at=stop_at)
      sink = new Sink()
      source.out -> sink.in after 3 ms
    }"#;

fn figure(ran: &Outcome, word: &str) -> i32 {
    let rest = ran
        .stdout
        .split_once(&format!("{word} "))
        .unwrap_or_else(|| panic!("no `{word}`: {ran}"))
        .1;
    rest.lines().next().unwrap().parse().unwrap()
}

fn start(project: &Project, line: &str) -> Running {
    let mut running = Running::start(project.bin_command("Main").args(line.split(' ')));
    running.wait_for("under way");
    running
}

fn await_change(project: &Project, name: &str) {
    let (before, deadline) =
        (fs::read(project.path(name)).ok(), Instant::now() + Duration::from_secs(120));
    while fs::read(project.path(name)).ok() == before {
        assert!(Instant::now() < deadline, "no checkpoint is written");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_run_goes_on_after_a_stop_an_interrupt_or_a_kill() {
    let project = Project::with_main(COUNTER);
    for placement in [&[][..], &["--one-process"]] {
        project.build_with(placement).assert_success();
        let stopped = succeeded(run(&project, "--checkpoint file --stop_at 10"));
        let again = "--stop_at 10 --resume file --checkpoint file";
        let running = start(&project, again);
        running.signal(libc::SIGINT);
        let interrupted = running.wait();
        interrupted.assert_failure().assert_omits("starting").assert_omits("not saved");
        // The last tag runs again, and may have had a value.
        assert!((0..=1).contains(&(figure(&interrupted, "first") - figure(&stopped, "last"))));

        let running = start(&project, &format!("{again} --checkpoint-every 20ms"));
        // The first may have been ordered before that line.
        (0..2).for_each(|_| await_change(&project, "file"));
        running.signal_group(libc::SIGKILL);
        let killed = running.wait();
        assert!((0..=1).contains(&(figure(&killed, "first") - figure(&interrupted, "last"))));

        let running = start(&project, again);
        running.signal(libc::SIGINT);
        let last = running.wait();
        assert!(figure(&last, "first") >= figure(&killed, "first") + 19, "{last}");
        for ran in [interrupted, killed, last] {
            ran.assert_omits("got ").assert_omits("early");
        }
        assert!(!project.path("file.partial").exists());
    }
}

#[test]
fn a_full_disk_or_a_bad_file_is_an_error_and_the_last_good_one_still_opens() {
    let project = Project::with_main(COUNTER);
    for placement in [&[][..], &["--one-process"]] {
        project.build_with(placement).assert_success();
        succeeded(run(&project, "-o 10ms --checkpoint file"));
        let good = project.read("file");
        assert_eq!(project.path("file").metadata().unwrap().mode() & 0o077, 0);

        // The limit would also hold for shared memory, and for output that goes to a file.
        let script = "trap '' XFSZ; (ulimit -f 4; exec out/bin/Main --transport quic -o 20ms \
                      --resume file --checkpoint file) 2>&1 | cat";
        let mut limited = Command::new("bash");
        limited.args(["-o", "pipefail", "-c", script]).current_dir(project.path(""));
        let ran = finish(&mut limited);
        ran.assert_failure()
            .assert_prints("cannot write the checkpoint")
            .assert_prints("is unchanged");
        assert!(project.read("file") == good && !project.path("file.partial").exists());
        succeeded(run(&project, "-o 20ms --resume file"))
            .assert_prints("first 8")
            .assert_prints("last 18");

        let mut damaged = good.clone();
        damaged[good.len() / 2] ^= 1;
        project.write("damaged", damaged).write("short", &good[..good.len() - 1]);
        for (line, message) in [
            ("--resume damaged", "cannot resume from damaged: it is damaged"),
            ("--resume short", "cannot resume from short: it is damaged or cut short"),
            ("--resume missing", "cannot resume from missing: No such file"),
            ("--resume Main.lf", "it is not a checkpoint"),
            ("--resume file -o 5ms", "give a later `--timeout`"),
            ("--resume file --stop_at 3", "its run had no `--stop_at`"),
            ("--resume file --trace file", "--trace would overwrite the file of --resume"),
            ("--checkpoint Main.lf", "it is in the way"),
            ("--checkpoint missing/file", "cannot write the checkpoint missing/file"),
        ] {
            run(&project, line).assert_failure().assert_prints(message).assert_omits("starting");
        }
    }
}

#[test]
fn a_build_may_differ_in_its_code_and_in_nothing_that_is_saved() {
    let text = r#"target C { checkpoints: true, fast: true }
        reactor Count {
          timer tick(0, 1 s)
          state n: i32 = 0
          reaction(tick) {= lf_print("old %d", ++self->n); =}
        }
        main reactor { count = new Count() }"#;
    let project = built_from(text);
    succeeded(run(&project, "-o 2500ms --checkpoint file"));
    let resume_as = |old: &str, new: &str| {
        project.write("Main.lf", text.replace(old, new)).build("Main.lf").assert_success();
        run(&project, "-o 3s --resume file")
    };
    assert_eq!(succeeded(resume_as("old", "new")).stdout, "new 4\n");
    for (old, new, message) in [
        ("n: i32", "n: u32", "another program: `count` differs in its state"),
        ("count =", "other =", "another program: this one has no reactor `count`"),
        ("checkpoints: true, ", "", "add `checkpoints: true`"),
    ] {
        resume_as(old, new).assert_failure().assert_prints(message);
    }
}

#[test]
fn a_value_that_cannot_be_saved_is_named() {
    let project = built_from(
        r#"target Python { checkpoints: true, fast: true, timeout: 1 s }
        reactor Echo {
          input x
          timer tick(0, 1 s)
          reaction(tick) x {= pass =}
        }
        main reactor(waits: bool = false) {
          logical action later
          echo = new Echo()
          reaction(startup) -> later, echo.x {=
            echo.x.set(x for x in [])
            if self.waits:
              later.schedule(SEC(5), (x for x in []))
          =}
          reaction(later) {= pass =}
        }"#,
    );
    let ran = run(&project, "--checkpoint file");
    ran.assert_success().assert_prints("warning: cannot save a value of `echo.x`");
    let good = project.read("file");
    let ran = run(&project, "--checkpoint file --waits true");
    ran.assert_failure()
        .assert_prints("cannot save a value of `later`")
        .assert_prints("is unchanged");
    assert!(project.read("file") == good);
}

#[test]
fn a_kept_value_does_not_age_in_the_pause_and_needs_the_same_kind_of_run() {
    let project = built_from(
        r#"target C { checkpoints: true, fast: true }
        reactor Once {
          output out: string
          reaction(startup) -> out {= lf_set(out, "kept"); =}
        }
        reactor Look {
          input in: string
          timer tick(1 s, 1 s)
          reaction(tick) in {= lf_print("%s for %d s", in->value, (int)(lf_age(in) / SEC(1))); =}
        }
        federated reactor {
          once = new Once()
          look = new Look()
          @keep(1) once.out ~> look.in
        }"#,
    );
    succeeded(run(&project, "-o 1500ms --checkpoint file"));
    assert_eq!(succeeded(run(&project, "-o 2s --resume file")).stdout, "[look] kept for 2 s\n");
    let refused = run(&project, "-o 2s --resume file --fast false");
    refused.assert_failure().assert_prints("its run had `--fast true`");
}

/// The watchdog is armed after the first tag, so that only the checkpoint can tell its thread.
#[test]
fn a_watchdog_a_physical_event_and_a_wide_multiport_go_on() {
    let project = built_from(
        r#"target C { checkpoints: true }
        reactor Wide {
          output[40] out: i32
          timer tick(0, 1 ms)
          state n: i32 = 0
          reaction(tick) -> out {= self->n++; lf_set(out[self->n % 40], self->n); =}
        }
        reactor Watch {
          input[40] in: i32
          physical action later: i32
          timer arm(1 ms)
          state sum: i32 = 0
          watchdog dog(400 ms) {= lf_print("expired"); =}
          reaction(arm) -> later, dog {=
            lf_schedule_int(later, MSEC(200), 7);
            lf_watchdog_start(dog, 0);
          =}
          reaction(in) {=
            int sum = 0, present = 0;
            for (int i = 0; i < 40; i++) sum += in[i]->value, present += in[i]->is_present;
            int n = 1 + (int)(lf_time_logical_elapsed() / MSEC(1)), old = n > 40 ? n - 40 : 0;
            if (present != 1 || sum != (self->sum += n - old)) lf_print_error_and_exit("at %d", n);
          =}
          reaction(later) {= lf_print("event %d", later->value); =}
        }
        main reactor {
          wide = new Wide()
          watch = new Watch()
          wide.out -> watch.in
        }"#,
    );
    // On a computer that is very busy, the first leg may last long enough for them.
    let first = succeeded(run(&project, "--fast -o 5ms --checkpoint file"));
    let mut running = Running::start(project.bin_command("Main").args(["--resume", "file"]));
    for text in ["event 7", "expired"].into_iter().filter(|text| !first.stdout.contains(text)) {
        running.wait_for(text);
    }
    running.signal(libc::SIGINT);
    running.wait().assert_omits("error");
}

#[test]
fn a_settled_reaction_keeps_the_deadline_that_it_was_given() {
    let project = Project::with_main(
        r#"target C { checkpoints: true }
        main reactor {
          timer tick(0, 10 ms)
          reaction(tick) {= if (lf_time_logical_elapsed() > 0) lf_sleep(MSEC(30)); =}
          @settled reaction(tick) {= lf_update_deadline(self, HOUR(1)); lf_print("on time"); =}
          deadline(20 ms) {= lf_update_deadline(self, HOUR(1)); lf_print("late"); =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &["--timeout", "20 ms", "--checkpoint", "saved"]).assert_success();
    let resumed = project.execute("Main", &["--timeout", "50 ms", "--resume", "saved"]);
    resumed.assert_prints("on time").assert_omits("late");
}
