//! Priorities, cores and locked memory. What the system grants is checked only where it does.

use std::os::unix::process::CommandExt;
use std::process::Command;

use lfc_transport::system::current_cores;

use crate::harness::{Project, finish};

/// Each `Probe` prints its thread's policy, priority and number of cores, and whether memory is locked.
const PROBES: &str = r#"target Polyglot { timeout: 20 ms }
    const HIGH: i32 = 30
    @language(C) reactor Probe(name: string = "", spins: bool = false) {
      preamble {=
        #include <sched.h>
        #include <stdlib.h>
        #include <unistd.h>
        #include <sys/syscall.h>
      =}
      timer t(10 ms)
      reaction(t) {=
        struct sched_param settings;
        unsigned long mask[16] = {0};
        int cores = 0, locked = 0;
        char line[256];
        sched_getparam(0, &settings);
        syscall(SYS_sched_getaffinity, 0, sizeof mask, mask);
        for (int i = 0; i < 16; i++) cores += __builtin_popcountl(mask[i]);
        FILE* status = fopen("/proc/self/status", "r");
        while (fgets(line, sizeof line, status)) sscanf(line, "VmLck: %d", &locked);
        fclose(status);
        lf_print("%s: fifo=%d priority=%d cores=%d locked=%d", self->name,
                 (sched_getscheduler(0) & 0xff) == SCHED_FIFO, settings.sched_priority, cores, locked > 0);
        if (self->spins) {
          // The shell and its tools are children. Fields 40 and 41 are the priority and the policy.
          if (system("cut -d' ' -f2,40,41 /proc/$PPID/task/*/stat /proc/self/stat")) abort();
          for (instant_t end = lf_time_physical() + SEC(3); lf_time_physical() < end;) {}
          lf_print("nothing stopped it");
        }
      =}
    }
    @language(C) reactor Robot(spins: bool = false) {
      own = new Probe(name = "robot")
      @enclave @realtime(priority = HIGH) @hang_limit(500 ms)
      inner = new Probe(name = "inner", spins = spins)
      @enclave
      heir = new Probe(name = "heir")
    }
    @language(TypeScript) reactor Script {
      preamble {= import { readFileSync } from "node:fs"; =}
      reaction(startup) {=
        const fields = readFileSync("/proc/thread-self/stat", "utf8").split(") ")[1].split(" ");
        console.log(`script: policy=${fields[38]} priority=${fields[37]}`);
      =}
    }
    @language(Python) reactor Snake {
      reaction(startup) {=
        import os
        print(f"snake: priority={os.sched_getparam(0).sched_priority}")
      =}
    }
    federated reactor(spins: bool = false) {
      @realtime(priority = 10, cores = CORE)
      robot = new Robot(spins = spins)
      plain = new Probe(name = "plain")
      @realtime(priority = 5)
      script = new Script()
      @realtime(priority = 6)
      snake = new Snake()
    }"#;

/// With no capability and the usual limits, whoever runs the test.
fn unprivileged(mut command: Command) -> Command {
    const CAP_IPC_LOCK: libc::c_ulong = 14;
    const CAP_SYS_NICE: libc::c_ulong = 23;
    let restrict = || {
        let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: these take integers, and a pointer to a live limit.
        unsafe {
            libc::setrlimit(libc::RLIMIT_RTPRIO, &none);
            libc::setrlimit(libc::RLIMIT_MEMLOCK, &none);
            libc::prctl(libc::PR_CAP_AMBIENT, libc::PR_CAP_AMBIENT_CLEAR_ALL, 0_u64, 0_u64, 0_u64);
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_IPC_LOCK);
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_SYS_NICE);
        }
        Ok(())
    };
    // SAFETY: it only makes system calls.
    unsafe { command.pre_exec(restrict) };
    command
}

/// Asks the system, and not the program under test.
fn is_permitted() -> bool {
    let succeeds = |line| finish(Command::new("sh").args(["-c", line])).succeeded();
    let has_ipc_lock = "[ $((0x$(sed -n 's/^CapEff:\\s*//p' /proc/self/status) >> 14 & 1)) = 1 ] \
                        && grep -q 4294967295 /proc/self/uid_map";
    succeeds("chrt -f 41 true")
        && (succeeds("[ $(ulimit -l) = unlimited ]") || succeeds(has_ipc_lock))
}

#[test]
fn threads_get_what_is_asked_or_the_run_does_not_start() {
    let cores = current_cores().unwrap();
    let (all, core) = (cores.len(), cores.last().unwrap());
    let project = Project::with_main(&PROBES.replace("CORE", &core.to_string()));
    project.build_with(&[]).assert_success();
    let refused = |flags: &[&str]| finish(unprivileged(project.bin_command("Main")).args(flags));
    let outcome = refused(&[]);
    for words in ["CAP_SYS_NICE", "LimitRTPRIO=", "CAP_IPC_LOCK", "`ulimit -l`", "`--realtime off`"]
    {
        outcome.assert_failure().assert_prints(words).assert_omits("fifo=");
    }
    let usual = format!("fifo=0 priority=0 cores={all} locked=0");
    for flags in [
        ["--realtime", "off", "--record", "run"],
        ["--fast", "true", "-w", "1"],
        ["--replay", "run", "-w", "1"],
    ] {
        refused(&flags).assert_success().assert_prints(&format!("inner: {usual}"));
    }
    if !is_permitted() {
        return eprintln!(
            "real-time scheduling is not permitted here, so only refusals are checked"
        );
    }
    let outcome = project.execute("Main", &[]);
    for line in [
        "robot: fifo=1 priority=10 cores=1 locked=1",
        "inner: fifo=1 priority=30 cores=1 locked=1",
        "heir: fifo=1 priority=10 cores=1 locked=1",
        &format!("plain: {usual}"),
        "script: policy=1 priority=5",
        "snake: priority=6",
    ] {
        outcome.assert_success().assert_prints(line);
    }

    // The file beats the source, and a neighbour in the process gets only the locked memory.
    let file = "[process.p]\nfederates = ['robot', 'plain']\n[enclave.'robot.inner']\npriority = 40\n\
                [process.q]\nfederates = ['script']\npriority = 7";
    project.write("d.toml", file).build_with(&["--deploy", "d.toml"]).assert_success();
    let outcome =
        project.execute("Main", &["--spins", "true", "--record", "hung", "--timeout", "2 s"]);
    for line in [
        "inner: fifo=1 priority=40 cores=1",
        &format!("plain: fifo=0 priority=0 cores={all} locked=1"),
        "script: policy=1 priority=7",
        "(lf-links) 41 1",
        "(lf-hang-limit) 41 1",
        "(lf-recorder) 0 3",
        "(cut) 0 0",
        "its `@hang_limit`",
    ] {
        outcome.assert_failure().assert_prints(line).assert_omits("nothing stopped it");
    }
}

#[test]
fn cores_need_no_permission_but_must_exist() {
    let core = *current_cores().unwrap().first().unwrap();
    let project = Project::with_main(&format!(
        r#"target C {{ realtime: {{ cores: "{core}" }} }}
        reactor Inner {{ reaction(startup) {{= if (system("echo cores=$(nproc)")) abort(); =}} }}
        main reactor {{
          @enclave inner = new Inner()
          reaction(startup) {{= lf_print("workers=%d", (int)lfrt_workers(NULL)); =}}
        }}"#
    ));
    project.build_with(&[]).assert_success();
    let outcome = finish(&mut unprivileged(project.bin_command("Main")));
    outcome.assert_success().assert_prints("cores=1\n").assert_prints("workers=1\n");

    for table in ["enclave.inner", "process.Main"] {
        project.write("d.toml", format!("[{table}]\ncores = '{core},1023'"));
        project.build_with(&["--deploy", "d.toml"]).assert_success();
        let outcome = project.execute("Main", &[]);
        outcome.assert_failure().assert_prints("core 1023: this computer has no such core");
        outcome.assert_omits("workers=");
    }
}

#[test]
fn mistakes_are_errors_at_their_lines() {
    let project = Project::new();
    let write = |properties: &str, attributes: &str| {
        let main = format!("main reactor {{\n{attributes}\na = new A() }}");
        project.write("Main.lf", format!("target C {properties}\nreactor A {{}} {main}"))
    };
    for (properties, attributes, place, message) in [
        ("", "@realtime(priority = 1)", "3:1", "for a federate or an enclave"),
        ("", "@realtime @enclave", "3:1", "needs a priority or cores"),
        ("", "@realtime(priority = 99) @enclave", "3:22", "`priority` cannot have this value"),
        ("", "@realtime(cores = \"3-2\") @enclave", "3:19", "`cores` cannot have this value"),
        ("{ realtime: { priority: 0 } }", "", "1:34", "`priority` cannot have this value"),
        ("{ realtime: { core: 1 } }", "", "1:24", "unknown option `core`"),
    ] {
        let built = write(properties, attributes).build_with(&[]);
        built.assert_error_at(&format!("Main.lf:{place}"), message);
    }
    write("", "@enclave");
    for (text, place, message) in [
        ("[enclave.b]", "1:10", "there is no enclave `b`"),
        ("[enclave.a]\nhost = 'x'", "2:1", "an enclave has no key `host`"),
        ("[enclave.a]\npriority = 99", "2:12", "from 1 to 98"),
        ("[enclave.a]\ncores = [1]", "2:9", "expected cores"),
    ] {
        let built = project.write("d.toml", text).build_with(&["--deploy", "d.toml"]);
        built.assert_error_at(&format!("d.toml:{place}"), message);
    }
}
