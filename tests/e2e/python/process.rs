//! A Python program's flags, signals, streams and end.

use super::build;
use crate::harness::{Outcome, Project, Running, command_with_python, finish, repository};

#[test]
fn a_flag_is_read_by_its_type_or_else_by_its_default() {
    let project = build(
        r#"target Python
        enum Side { Left, Right }
        main reactor(
          count = 1, gain = 1.0, name = "", on = False, wait = 1 s, items = [1], any = {= None =},
          side: Side = Left, row: i16[] = {1}
        ) {
          reaction(startup) {=
            print(self.count, self.gain, repr(self.name), self.on, self.wait, self.items, self.any)
            print(self.side, self.row.dtype, self.row)
          =}
        }"#,
    );
    let flags = "--count|2|--gain|3|--name|4|--on|true|--wait|5 ms|--items|[6]|--any|{7: 8}|\
        --side|Right|--row|[9]";
    let ran = project.execute("Main", &Vec::from_iter(flags.split('|')));
    assert_eq!(
        ran.assert_success().stdout,
        "2 3.0 '4' True 5000000 [6] {7: 8}\nSide.Right int16 [9]\n"
    );
    for (flag, value) in [("--count", "many"), ("--on", "2"), ("--wait", "soon"), ("--side", "Up")]
    {
        let ran = project.execute("Main", &[flag, value]);
        ran.assert_failure().assert_prints(flag).assert_prints(value).assert_omits("Traceback");
    }
}

/// `--id` says what it does.
const TALKER: &str = "target Python { keepalive: true }
    preamble {= import atexit, threading, time =}
    reactor Talker {
      reaction(startup) {=
        does = lf.get_federation_id().split('+')
        if 'part' in does: print('part of a line', end='')
        if 'line' in does: print('a line')
        if 'atexit' in does: atexit.register(print, 'at exit')
        if 'linger' in does: threading.Thread(target=time.sleep, args=[600], name='sleeper').start()
        while 'flood' in does: print('more')
        if 'abort' in does: os.abort()
        if 'exit' in does: exit(0)
        if 'three' in does: sys.exit(3)
        if 'wait' not in does: lf.request_stop()
      =}
      reaction(shutdown) {= if 'wait' in lf.get_federation_id(): print('shutdown') =}
    }";

fn talker(kind: &str) -> Project {
    build(&format!("{TALKER}\n{kind} reactor {{ talker = new Talker() }}"))
}

/// The status is the program's, also in a pipeline.
fn run(project: &Project, rest: &str) -> Outcome {
    let script = format!("set -o pipefail; ulimit -c 0; out/bin/Main --id {rest}");
    finish(command_with_python("bash").args(["-c", &script]).current_dir(project.path("")))
}

#[test]
fn an_interrupt_runs_the_shutdown_reactions() {
    for project in ["main", "federated"].map(talker) {
        let mut running = Running::start(project.bin_command("Main").args(["--id", "line+wait"]));
        running.wait_for("a line");
        running.signal_group(libc::SIGINT);
        let ran = running.wait();
        ran.assert_prints("shutdown").assert_omits("KeyboardInterrupt");
        assert_eq!(ran.status.unwrap().code(), Some(130), "{ran}");
    }
}

#[test]
fn a_program_ends_as_a_script_does() {
    let project = talker("main");
    let ran = run(&project, "part+atexit+three");
    assert_eq!((ran.status.unwrap().code(), &*ran.stdout), (Some(3), "part of a lineat exit\n"));
    let ran = run(&project, "linger+atexit");
    ran.assert_success().assert_prints("cut short: sleeper").assert_prints("at exit");
    run(&project, "line+abort | cat").assert_failure().assert_prints("a line");
}

#[test]
fn output_that_cannot_be_written_fails_the_run() {
    let project = talker("main");
    for does in ["line", "part", "part+exit"] {
        let ran = run(&project, &format!("{does} >/dev/full"));
        ran.assert_prints("No space left on device");
        assert_eq!(ran.status.unwrap().code(), Some(1), "{does}: {ran}");
    }
    run(&project, "flood | true").assert_failure().assert_prints("Broken pipe");
}

#[test]
fn values_do_not_depend_on_the_workers() {
    for (name, lines) in [("Api", 27), ("Arrays", 11)] {
        let project = Project::new();
        project.build(repository(&format!("tests/programs/python/{name}.lf"))).assert_success();
        for workers in ["1", "4"] {
            project.execute(name, &["--workers", workers]).assert_passes(lines);
        }
    }
}

#[test]
#[ignore = "`tests/run references` runs it"]
fn a_million_tags_leak_no_reference() {
    let project = Project::new();
    project.build(repository("tests/programs/python/References.lf")).assert_success();
    finish(project.bin_command("References").args(["--tags", "1000000"])).assert_passes(1);
}
