//! `--trace`, the `tracing` property and `lfc-multi trace`.

use std::collections::BTreeSet;
use std::fs;

use crate::harness::{Project, command_with_python, finish, repository};

/// A trace as text, by Perfetto's own schema. No field may be unknown to that.
pub fn decode(project: &Project, file: &str) -> String {
    let script = "import sys; from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace\n\
                  data = open(sys.argv[1], 'rb').read(); trace = Trace.FromString(data)\n\
                  size = trace.ByteSize(); trace.DiscardUnknownFields()\n\
                  assert trace.ByteSize() == size, 'unknown fields'; print(trace)";
    let mut python = command_with_python("python3");
    let decoded = finish(python.args(["-c", script]).arg(project.path(file)));
    decoded.assert_success().stdout.clone()
}

fn values<'a>(text: &'a str, field: &str) -> Vec<&'a str> {
    let value = |line: &'a str| line.trim_start().strip_prefix(field)?.strip_prefix(": ");
    text.lines().filter_map(value).map(|value| value.trim_matches('"')).collect()
}

/// For the file `trace` of a run of `Jitter.lf`.
pub fn check_jitter(project: &Project) {
    let text = decode(project, "trace");
    let set = |field| values(&text, field).into_iter().collect::<BTreeSet<_>>();
    assert_eq!(set("process_name"), ["filter", "panel", "scanner", "wheel"].into());
    for name in ["panel reaction 3", "sends wheel.out -> scanner.in", "Device: scanner", "count"] {
        assert!(set("name").contains(name), "no `{name}` in {:?}", set("name"));
    }
    // Which federate waits for which is a matter of timing.
    assert!(set("name").iter().any(|name| name.starts_with("waits for ") && name.contains(" -> ")));
    let count = |kind| values(&text, "type").iter().filter(|it| **it == kind).count();
    assert_eq!((count("TYPE_SLICE_BEGIN"), count("TYPE_COUNTER")), (count("TYPE_SLICE_END"), 31));
    assert!(set("track_uuid").is_subset(&set("uuid")));
    // Only what went on the physical connection may have been too late for the last tag.
    let (sent, received) = (set("flow_ids"), set("terminating_flow_ids"));
    assert!(received.is_subset(&sent) && sent.len() == 4 * 31 && received.len() >= 3 * 31);
    let summary = project.lfc(&["trace", "trace"]);
    summary.assert_success().assert_prints("The slowest path took").assert_omits("incomplete");
}

#[test]
fn a_trace_of_format_1_gives_its_summary_and_a_piece_of_it_says_that_it_is_one() {
    let (project, stored) = (Project::new(), repository("tests/programs/replay/stored"));
    let bytes = fs::read(stored.join("1.pftrace")).unwrap();
    let summary = project.write("whole", &bytes).lfc(&["trace", "whole"]);
    assert_eq!(
        summary.assert_success().stdout,
        fs::read_to_string(stored.join("1.summary")).unwrap()
    );
    project.write("half", &bytes[..bytes.len() / 2]).write("text", "target C");
    project.lfc(&["trace", "half"]).assert_success().assert_prints("The trace is incomplete");
    project.lfc(&["trace", "text"]).assert_failure().assert_prints("it is not a trace");

    for mut rng in (0..2000).map(fastrand::Rng::with_seed) {
        let mut damaged = bytes.clone();
        (0..rng.u8(1..9)).for_each(|_| damaged[rng.usize(..bytes.len())] = rng.u8(..));
        let text = lfc_records::trace::Summary::read(&damaged[..])
            .map_or_else(|it| it, |it| it.to_string());
        assert!(!text.is_empty());
    }
}

#[test]
fn the_property_names_a_file_and_a_failure_is_traced_to_its_reaction() {
    let project = Project::with_main(
        "target C { tracing: { trace-file-name: \"mine\" }, timeout: 3 ms }
        main reactor {
          timer t(0, 1 ms)
          reaction(t) {= =} deadline(0) {= tracepoint_user_event(self, \"a \\\"mark\\\"\"); =}
          reaction(shutdown) {= lf_print_error_and_exit(\"on purpose\"); =}
        }",
    );
    project.build("Main.lf").assert_success().assert_omits("warning");
    project.execute("Main", &[]).assert_failure();
    assert!(decode(&project, "mine.pftrace").contains(r#"name: "a \"mark\"""#));
    let summary = project.lfc(&["trace", "mine.pftrace"]);
    summary.assert_prints("4 of 4").assert_prints("last seen in \"Main reaction 2\" at (3 ms, 0)");

    fs::remove_file(project.path("mine.pftrace")).unwrap();
    fs::create_dir(project.path("mine.pftrace")).unwrap();
    project.execute("Main", &[]).assert_prints("the run is not traced").assert_prints("on purpose");
    project.execute("Main", &["--trace", "other"]).assert_omits("not traced");
    project.lfc(&["trace", "other"]).assert_success();
}
