//! `lfc-multi sweep`

use super::{built, words};
use crate::harness::{Project, Running, eventually};

/// A run with `gain` 13 fails, and one with `gain` 99 waits until the file `go` is there.
const STUDY: &str = r#"target C { timeout: 2 s }
struct Sum { @unit("J") total: f64, steps: u32 }
preamble {=
  #include <stdio.h>
  #include <unistd.h>
=}
reactor Source(gain: f64 = 1, name: string = "plain", weights: f64[2] = [1, 1]) {
  output sum: Sum
  output label: string
  output never: f64
  output unused: f64
  timer t(0, 1 s)
  state sum_so_far: Sum = {0, 0}
  reaction(startup) -> label, never {=
    FILE* log = fopen("started", "a");
    fprintf(log, "%g\n", self->gain);
    fclose(log);
    if (self->gain == 15 && access("go", F_OK) != 0) _exit(128 + 15);
    if (self->gain == 13) lf_print_error_and_exit("=unlucky, %g", self->gain);
    while (self->gain == 99 && access("go", F_OK) != 0) usleep(1000);
    lf_set(label, self->name);
  =}
  reaction(t) -> sum {=
    self->sum_so_far.total += self->gain * self->weights[1];
    self->sum_so_far.steps++;
    lf_set(sum, self->sum_so_far);
  =}
}
main reactor(status: i32 = 0) { source = new Source() }"#;

fn started(project: &Project) -> Vec<String> {
    let mut gains = Vec::from_iter(project.text("started").lines().map(String::from));
    std::fs::remove_file(project.path("started")).unwrap();
    gains.sort();
    gains
}

#[test]
fn each_combination_is_a_row_and_a_failed_one_is_marked() {
    let project = Project::with_main(STUDY);
    let ran = project.tool(
        r#"sweep Main.lf --vary source.gain=-2,13 --vary 'source.weights=[1,1],[0,0.5]'
        --vary 'source.name="=a,b"' --vary status=1 --collect source.sum,source.label
        --collect '*.never' --table t.csv --plot t.svg"#,
    );
    ran.assert_failure().assert_prints("2 of 4 runs failed: 2, 3").assert_prints("source.gain=13");
    let table = project.text("t.csv");
    let rows = Vec::from_iter(table.lines());
    let header = "run,source.gain,source.weights,source.name,main.status,status,source.sum.total,\
                  source.sum.steps,source.label,source.never,message";
    assert_eq!(rows[..2], [header, r#"0,-2,"[1,1]","'=a,b",1,ok,-6.0,3,"'=a,b",,"#]);
    assert!(rows[2].contains(",ok,-3.0,3,") && rows.len() == 5, "{table}");
    assert!(rows[3].contains(",failed,,,,,") && rows[3].contains("=unlucky, 13"), "{table}");
    assert!(project.text("t.svg").contains("source.sum.total (J)"));
    assert!(!project.path("t.csv.partial").exists());

    let slow = "sweep build/Main --vary source.gain=99,1 --time-limit 5 --table t.csv";
    project.tool(slow).assert_failure();
    assert!(project.text("t.csv").contains("\n0,99,timed out,"));
}

#[test]
fn an_interrupted_sweep_goes_on_unless_it_has_changed() {
    let project = Project::with_main(STUDY);
    let line = "sweep Main.lf --vary source.gain=1,2,99,3 --collect source.sum --table t.csv -j 1";
    let sweep = Running::start(project.lfc_command().args(words(line)));
    let is_waiting =
        || std::fs::read_to_string(project.path("started")).ok().filter(|it| it.contains("99"));
    eventually("the third run", is_waiting);
    project.tool(line).assert_failure().assert_prints("another sweep is writing t.csv");
    sweep.signal(libc::SIGTERM);
    sweep.wait().assert_failure().assert_prints("interrupted, with 2 of 4 runs done");
    assert_eq!(started(&project), ["1", "2", "99"]);

    project.write("go", "").write("t.csv.partial", project.text("t.csv.partial") + "[3,{\"sta");
    project.tool(&format!("{line} -- --timeout 5s")).assert_failure().assert_prints("delete it");
    project.tool(line).assert_success();
    assert_eq!(started(&project), ["3", "99"]);
    let resumed = project.text("t.csv");
    project.tool(line).assert_success();
    assert_eq!((project.text("t.csv"), started(&project).len()), (resumed, 4));
}

#[test]
fn shards_merge_into_the_whole_table() {
    let project = built(STUDY);
    project.write("rows.csv", "\u{feff}source.gain; source.name\r\n0,5;a\r\n\r\n;b\r\n4;\r\n");
    let sweep = |more: &str| {
        project.tool(&format!(
            "sweep out --rows rows.csv --vary status=0,1 --collect source.sum {more}"
        ))
    };
    sweep("--table whole.csv").assert_success();
    assert_eq!(started(&project), ["0.5", "0.5", "1", "1", "4", "4"]);
    for shard in 0..3 {
        sweep(&format!("--shard {shard}/4 --table {shard}.csv")).assert_success();
    }
    assert_eq!(started(&project).len(), 5);
    sweep("--shard 3/4 --table 0.csv").assert_failure().assert_prints("not of this shard");
    sweep("--table merged.csv --merge 0.csv 1.csv 2.csv")
        .assert_failure()
        .assert_prints("these runs: 3");
    sweep("--shard 3/4 --table 3.csv").assert_success();
    sweep("--table other.csv -- --timeout 1 s").assert_success();
    sweep("--table merged.csv --merge other.csv 0.csv")
        .assert_failure()
        .assert_prints("disagree about run 0");
    std::fs::remove_file(project.path("started")).unwrap();
    sweep("--table merged.csv --merge 0.csv 1.csv 2.csv 3.csv").assert_success();
    assert_eq!(project.text("merged.csv"), project.text("whole.csv"));
    assert!(!project.path("started").exists());
    project.write("0.csv", project.text("0.csv").replace("0.5", "0.6"));
    sweep("--table merged.csv --merge 0.csv").assert_failure().assert_prints("other values");
}

#[test]
fn a_mistake_is_refused_before_any_run() {
    let project = built(STUDY);
    project.write("mine.csv", "a,b\n").write("rows.csv", "source.gain\n1\nx\n");
    let thousand = Vec::from_iter((0..1001).map(|it| it.to_string())).join(",");
    let huge = format!("--vary status={thousand} --vary source.gain={thousand}");
    for (flags, message) in [
        ("--vary source.gian=1", "the nearest is `source.gain`"),
        ("--vary source.gain=1,x", "--vary source.gain"),
        ("--vary source.gain=1,,2", "a value is empty"),
        ("--vary status=1 --vary status=2", "varied twice"),
        ("--rows rows.csv", "rows.csv:3: `source.gain`"),
        ("--vary status=1 --collect source.sun", "the nearest is `source.sum`"),
        ("--vary status=1 --collect source.label --plot p.svg", "is a number"),
        ("--vary status=1 --shard 2/2", "the last of 8"),
        ("--vary status=1 -- --record a.rec", "the one file of --record"),
        ("--vary status=1 -- --timeout soon", "--timeout"),
        (&huge, "at most 1,000,000 runs"),
    ] {
        project
            .tool(&format!("sweep out --table t.csv {flags}"))
            .assert_failure()
            .assert_prints(message);
    }
    project
        .tool("sweep out --vary status=1 --table mine.csv")
        .assert_failure()
        .assert_prints("in the way");
    assert!(!project.path("started").exists() && !project.path("t.csv").exists());
}

#[test]
fn a_run_that_was_told_to_end_is_done_again() {
    let project = built(STUDY);
    let sweep =
        || project.tool("sweep out --vary source.gain=1,15 --collect source.unused --table t.csv");
    sweep().assert_failure().assert_prints("1 of 2 runs done");
    project.write("go", "");
    sweep().assert_success();
    assert_eq!(
        project.text("t.csv"),
        "run,source.gain,status,source.unused,message\n0,1,ok,,\n1,15,ok,,\n"
    );
}
