//! Keeps the benchmark's programs working. They are tiny by default, and nothing here is timed.

use crate::harness::{Project, finish, repository};

fn build(name: &str) -> Project {
    let project = Project::new();
    let mut command = project.build_command(repository(&format!("tests/bench/programs/{name}.lf")));
    finish(command.env("CFLAGS", "-Wall -Wextra -Werror")).assert_success();
    project
}

#[test]
fn programs_pass_their_own_checks() {
    for (name, last_words) in [
        ("AllToAll", "checked=1000\n"),
        ("Broker", "checked=2000\n"),
        ("Chain3", "checked=1\n"),
        ("Counter", "checked=10\n"),
        ("Edited", "result=2\n"),
        ("FanIn", "checked=10\n"),
        ("FanOut", "checked=10\n"),
        ("Frames", "checked=10\n"),
        ("FramesPython", "checked=10\n"),
        ("FramesRust", "checked=10\n"),
        ("FramesTypeScript", "checked=10\n"),
        ("Independent", "checked=80\n"),
        ("LargeMessages", "checked=10\n"),
        ("Memory", "checked=10\n"),
        ("PingPong", "checked=10\n"),
        ("PingPongInProcess", "checked=10\n"),
        ("PingPongMixed", "checked=10\n"),
        ("PingPongMixedFederates", "checked=10\n"),
        ("PingPongPython", "checked=10\n"),
        ("PingPongPythonInProcess", "checked=10\n"),
        ("PingPongRust", "checked=10\n"),
        ("PingPongTypeScript", "checked=10\n"),
        ("Pipeline", "checked=10\n"),
        ("Queue", "checked=30\n"),
        ("RealTime", "checked=10\n"),
        ("Restart", "checked=10\n"),
        ("RestartPlain", "checked=10\n"),
        ("Ring", "checked=1000\n"),
        ("Sparse", "checked=10\n"),
        ("SparseRust", "checked=10\n"),
        ("SparseTypeScript", "checked=10\n"),
    ] {
        build(name).execute(name, &[]).assert_success().assert_prints(last_words);
    }
    let control = build("Control").execute("Control", &["--realtime", "off"]);
    control.assert_success().assert_prints("checked=10\n");
    build("Study").execute("Study", &[]).assert_success();
    // `Chain3` has run the same reactors, and 256 processes would starve the other tests.
    build("Chain256");
}
