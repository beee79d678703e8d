//! What a run assumes of clocks, interfaces and the limits of its host. `tests/faults/hosts` has
//! what takes several hosts.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::harness::{Project, Running, finish, repository};

/// Two federates, which pass if their clocks are near the time of the start.
fn pair(properties: &str, host: &str) -> Project {
    let project = Project::with_main(&format!(
        r#"target C {{ timeout: 10 ms, {properties} }}
        reactor Node {{
          input in: int
          output out: int
          reaction(startup) -> out {{=
            lf_print("process %d of %d", getpid(), getppid());
            lf_set(out, 1);
          =}}
          reaction(in) {{= if (llabs(lf_time_physical_elapsed()) < MINUTES(10)) lf_print("PASS"); =}}
        }}
        federated reactor {host} {{
          a = new Node()
          b = new Node()
          a.out -> b.in
          b.out -> a.in
        }}"#
    ));
    project.build("Main.lf").assert_success();
    let source = repository("tests/faults/calendar.c");
    let flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", "calendar.so"];
    finish(Command::new("cc").arg(source).args(flags).current_dir(project.path("")))
        .assert_success();
    project
}

/// With a calendar that is wrong by so many seconds, or else is in 1970.
fn start(project: &Project, name: &str, shift: Option<&str>) -> Running {
    let mut command = project.bin_command(name);
    command.args(["--run-dir", "run", "--join-limit", "20s", "--transport", "quic"]);
    command.env("LD_PRELOAD", project.path("calendar.so"));
    Running::start(command.envs(shift.map(|shift| ("CALENDAR_SHIFT", shift))))
}

#[test]
fn a_process_with_a_wrong_calendar_runs() {
    let project = pair("", "");
    let right = Some("0");
    for wrong in [Some("-3600"), Some("3600"), None] {
        for (of_rti, of_a) in [(right, wrong), (wrong, right)] {
            let all = [("RTI", of_rti), ("federate__a", of_a), ("federate__b", right)];
            let [rti, federates @ ..] = all.map(|(name, shift)| start(&project, name, shift));
            federates.into_iter().for_each(|federate| _ = federate.wait().assert_passes(1));
            rti.wait().assert_success();
        }
    }
}

#[test]
fn or_is_named_if_it_may_not_be_corrected() {
    let project = pair("clock-sync: off", "");
    let all = [("RTI", "0"), ("federate__a", "-3600"), ("federate__b", "0")];
    for process in all.map(|(name, shift)| start(&project, name, Some(shift))) {
        process.wait().assert_failure().assert_prints("clock is 3600 s behind the RTI's");
    }

    // A signal ends those that still wait for the others.
    let [mut rti, mut a] = ["RTI", "federate__a"].map(|name| start(&project, name, Some("0")));
    rti.wait_for("waiting for federate `b`");
    a.signal(libc::SIGTERM);
    assert_eq!(a.wait_without_cleaning_up().status.unwrap().signal(), Some(libc::SIGTERM));
    rti.wait().assert_failure().assert_prints("`a` is lost before the start");
}

/// The addresses of a process's UDP sockets, as the kernel lists them.
fn udp_addresses(process: &str) -> Vec<String> {
    let files = fs::read_dir(format!("/proc/{process}/fd")).unwrap();
    let files: Vec<_> = files.filter_map(|file| fs::read_link(file.ok()?.path()).ok()).collect();
    let tables = ["udp", "udp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")));
    let rows = tables.iter().flatten().flat_map(|table| table.lines());
    let rows = rows.map(|row| row.split_whitespace().collect::<Vec<_>>());
    let own = rows.filter(|row| files.contains(&format!("socket:[{}]", row[9]).into()));
    own.map(|row| row[1].split(':').next().unwrap().into()).collect()
}

#[test]
fn the_rtis_host_alone_opens_nothing_beyond_loopback() {
    // An address that is kept for documentation, and that nothing here calls.
    let project = pair("", "at 203.0.113.1");
    let mut launcher = Running::start(project.bin_command("Main").args(["--timeout", "1h"]));
    launcher.wait_for("[a] process");
    let output = launcher.wait_for("[b] process").stdout;
    let processes = output.split_whitespace().filter(|word| word.parse::<u32>().is_ok());
    let addresses: Vec<_> = processes.flat_map(udp_addresses).collect();
    assert_eq!(addresses, ["0100007F"; 4]);

    let mut rti = start(&project, "RTI", Some("0"));
    rti.wait_for("waiting on 127.0.0.1:").assert_prints("cannot listen at `203.0.113.1`");
}

#[test]
fn a_limit_on_the_size_of_files_only_keeps_memory_from_being_shared() {
    let project = pair("", "");
    let script = "ulimit -f 1000; exec out/bin/Main";
    finish(Command::new("sh").args(["-c", script]).current_dir(project.path(""))).assert_passes(2);
}
