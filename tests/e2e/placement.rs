//! `--one-process`, `--deploy`, and languages that mix in one reactor. That every placement gives one
//! result is in `scenarios/random.rs`, and in each federation of `tests/programs`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::harness::{Outcome, Project, finish};

/// Each federate says where it is. `fails` names one that fails at 5 ms.
const WHERE: &str = r#"target C { timeout: 20 ms }
preamble {=
  #include <unistd.h>
=}
reactor Node(name: string = "", fails: string = "", bank_index: int = 0) {
  preamble {= static int ticks; =}
  input in: int*
  output out: int*
  timer t(0, 1 ms)
  state sent: int = 0
  state seen: int = 0
  reaction(t) -> out {=
    if (self->sent == 5 && strcmp(self->fails, self->name) == 0) lf_print_error_and_exit("broken");
    if (self->sent == 5 && strcmp(self->fails, "by exit") == 0) exit(0);
    LF_TEST(++ticks == ++self->sent, "another federate shares this global");
    int* value = (int*)malloc(sizeof *value);
    *value = rand();
    lf_set(out, value);
    if (self->sent == 20) lf_print("%s%d sends %p", self->name, self->bank_index, (void*)value);
  =}
  reaction(in) {=
    if (++self->seen == 20) lf_print("%s%d gets %p", self->name, self->bank_index, (void*)in->value);
  =}
  reaction(shutdown) {=
    char folder[4096];
    lf_print("%s%d is %d", self->name, self->bank_index, getpid());
    static int32_t state[16];
    const int first = rand();
    char* old = initstate(7, (char*)state, sizeof state);
    srandom(9);
    const long second = random();
    setstate(old);
    seed48((unsigned short[]){1, 2, 3});
    lf_print("%s%d draws %d %ld %d %ld", self->name, self->bank_index, first, second, rand(), lrand48());
    lf_print("%s%d saw %d", self->name, self->bank_index, self->seen);
    lf_print("%s%d has %s in %s", self->name, self->bank_index, getenv("COLOUR") ?: "none",
             strrchr(getcwd(folder, sizeof folder), '/'));
  =}
}
federated reactor(fails: string = "") {
  source = new Node(name="source", fails=fails)
  label = new Node(name="label", fails=fails)
  bank = new[2] Node(name="bank", fails=fails)
  source.out -> label.in
  (label.out)+ -> bank.in
}"#;

/// For each federate, what follows `verb` in its line.
#[track_caller]
fn said(ran: &Outcome, verb: &str) -> BTreeMap<String, String> {
    let lines = ran.stdout.lines().filter_map(|line| line.split_once(&format!(" {verb} ")));
    lines.map(|(who, what)| (who.rsplit(' ').next().unwrap().into(), what.into())).collect()
}

/// The federates of each process.
#[track_caller]
fn processes(ran: &Outcome) -> Vec<String> {
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    said(ran.assert_success(), "is")
        .into_iter()
        .for_each(|(who, id)| by_id.entry(id).or_default().push(who));
    by_id.into_values().map(|names| names.join(" ")).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn federates_go_where_they_are_put_and_keep_their_own_globals() {
    let project = Project::with_main(WHERE);
    project.write(
        "robot.toml",
        "[process.native]\nfederates = [\"source\", \"label\"]\nenv = { COLOUR = \"$red; x\" }\ncwd = \"a folder\"\n",
    );
    fs::create_dir(project.path("a folder")).unwrap();
    project.build_with(&[]).assert_success();
    let apart = project.execute("Main", &[]);
    assert_eq!(processes(&apart), ["bank0", "bank1", "label0", "source0"]);

    project.build_with(&["--deploy", "robot.toml"]).assert_success();
    let grouped = project.execute("Main", &["--record", "run", "--trace", "trace"]);
    assert_eq!(processes(&grouped), ["bank0", "bank1", "label0 source0"]);
    grouped
        .assert_prints("[native] label0 has $red; x in /a folder")
        .assert_prints("[bank[1]] bank1 has none");
    assert_eq!(said(&grouped, "draws"), said(&apart, "draws"));
    assert!(project.path("run").exists() && project.path("trace").exists());
    assert!(String::from_utf8_lossy(&project.read("trace")).contains("native"));
    assert!(!project.path("out/bin/federate__source").exists());
    let shared = project.execute("Main", &[]);
    assert_eq!(said(&shared, "sends")["source0"], said(&shared, "gets")["label0"]);

    project.build_with(&["--one-process"]).assert_success();
    let together = project.execute("Main", &[]);
    assert_eq!(processes(&together), ["bank0 bank1 label0 source0"]);
    assert_eq!(said(&together, "draws"), said(&apart, "draws"));
    assert_eq!(said(&together, "sends")["label0"], said(&together, "gets")["bank1"]);
    assert!(!project.path("out/bin/RTI").exists());

    project.lfc(&["diagram", "Main.lf", "--deploy", "robot.toml", "-o", "d.svg"]).assert_success();
    assert!(String::from_utf8_lossy(&project.read("d.svg")).contains("native"));
    project.lfc(&["test", "Main.lf", "--deploy", "robot.toml", "-o", "tested"]).assert_success();
}

#[test]
fn a_federate_that_fails_is_lost_alone_in_every_placement() {
    let project = Project::with_main(WHERE);
    project
        .write("robot.toml", "[process.native]\nfederates = [\"source\", \"label\", \"bank[0]\"]");
    for placement in [&[][..], &["--deploy", "robot.toml"], &["--one-process"]] {
        project.build_with(placement).assert_success();
        let ran = project.execute("Main", &["--fails", "source", "--on-federate-loss", "continue"]);
        ran.assert_failure().assert_prints("broken").assert_prints("`source` is lost");
        let seen = said(&ran, "saw");
        assert_eq!((&*seen["bank0"], &*seen["bank1"]), ("21", "21"), "{ran}");
        assert!(
            seen["label0"].parse::<u8>().unwrap() <= 5 && !seen.contains_key("source0"),
            "{ran}"
        );

        let stopped = project.execute("Main", &["--fails", "label", "--timeout", "1 h"]);
        assert_eq!(said(stopped.assert_failure(), "saw").len(), 3, "{stopped}");
        project.execute("Main", &["--fails", "by exit"]).assert_failure().assert_prints("is lost");
    }
}

#[test]
fn a_second_exit_does_not_overtake_the_report_of_the_first() {
    let project = Project::with_main(
        r#"target C
        preamble {=
          #include <fcntl.h>
          #include <unistd.h>
        =}
        reactor First {
          preamble {=
            static int ends[2];
            static void* drain(void* unused) {
              char bytes[4096];
              usleep(600000);
              while (read(ends[0], bytes, sizeof bytes) > 0) {}
              return unused;
            }
          =}
          reaction(startup) {=
            // With a full pipe for standard error, the report waits.
            LF_TEST(pipe(ends) == 0, "no pipe");
            fcntl(ends[1], F_SETFL, O_NONBLOCK);
            while (write(ends[1], "x", 1) == 1) {}
            fcntl(ends[1], F_SETFL, 0);
            dup2(ends[1], 2);
            lf_thread_t thread;
            lf_thread_create(&thread, drain, NULL);
            exit(0);
          =}
        }
        reactor Later { reaction(startup) {= usleep(300000); exit(0); =} }
        federated reactor { first = new First() later = new[4] Later() }"#,
    );
    project.build_with(&["--one-process"]).assert_success();
    project.execute("Main", &[]).assert_failure();
}

#[test]
fn a_change_of_placement_compiles_no_reaction() {
    let project = Project::with_main(
        r#"target Polyglot
        @language(C) reactor A { output out: i32 reaction(startup) -> out {= lf_set(out, 4); =} }
        @language(Rust) reactor B { input x: i32 reaction(x) {= println!("PASS"); =} }
        federated reactor { a = new A() b = new B() c = new A() a.out -> b.x }"#,
    );
    let note = |tool: &str| {
        let script = format!(
            "#!/bin/sh\necho \"$*\" >> '{}'\nexec {tool} \"$@\"\n",
            project.path("calls").display()
        );
        project.write(tool, script);
        finish(std::process::Command::new("chmod").arg("+x").arg(project.path(tool)))
            .assert_success();
        project.path(tool)
    };
    let variables = [("CC", note("cc")), ("RUSTC_WRAPPER", note("env"))];
    let compiles_reactions = |flags: &[&str]| {
        project.write("calls", "");
        finish(project.build_command_with("Main.lf", flags).envs(variables.clone()))
            .assert_success();
        project.execute("Main", &[]).assert_passes(1);
        let calls = String::from_utf8(project.read("calls")).unwrap();
        let is_ours = |call: &&str| call.contains("lf_federate_b") && call.contains(" src/lib.rs ");
        (calls.contains(" reactors/a.c"), calls.lines().any(|call| is_ours(&call)))
    };
    project.write("robot.toml", "[process.p]\nfederates = [\"b\", \"c\"]");
    assert_eq!(compiles_reactions(&[]), (true, true));
    for flags in [&["--one-process"][..], &["--deploy=robot.toml"], &[]] {
        assert_eq!(compiles_reactions(flags), (false, false), "{flags:?}");
    }
}

#[test]
fn a_mistake_in_a_deployment_is_an_error_at_its_line() {
    let project = Project::with_main(WHERE);
    for (text, place, message, help) in [
        ("[process.p]\nfederates = [\"sorce\"]", "2:14", "no federate `sorce`", "`source`"),
        ("[process.p]\nfederate = [\"source\"]", "2:1", "no key `federate`", "`federates`"),
        ("[proces.p]", "1:2", "no key `proces`", "`process`"),
        ("[process.p]\nfederates = [\"bank\", \"bank[1]\"]", "2:22", "placed twice", "first time"),
        ("[process.p]\nfederates = \"source\"", "2:13", "expected a list", ""),
        ("[process.p]\ncwd = \"x\"", "1:10", "has no federate", ""),
        ("[process.\"a/b\"]\nfederates = [\"source\"]", "1:10", "a process's name", ""),
        ("[process.label]\nfederates = [\"source\"]", "1:10", "a process of this name", ""),
        ("[process.p]\nhost = \"-oProxy=x\"", "2:8", "expected a host", ""),
        ("[process.p]\nenv = { A = 1 }", "2:13", "expected text", ""),
        ("[process.p\n", "1:11", "", ""),
    ] {
        let built = project.write("d.toml", text).build_with(&["--deploy", "d.toml"]);
        built.assert_error_at(&format!("d.toml:{place}"), message).assert_prints(help);
    }
    project.build_with(&["--deploy", "none.toml"]).assert_failure().assert_prints("none.toml");

    // As an editor on Windows saves it.
    project
        .write("d.toml", "\u{feff}[process.p]\r\nfederates = [\"bank\"]\r\ncwd = \"missing\"\r\n");
    project.build_with(&["--deploy", "d.toml"]).assert_success();
    project.execute("Main", &[]).assert_failure().assert_prints("missing");
}

/// Each waits, within one reaction, for the file that the next makes at the same tag.
#[test]
fn federates_in_one_process_run_at_once_even_in_typescript() {
    let project = Project::with_main(
        r#"target Polyglot
        @language(TypeScript) reactor Script(own: string = "", other: string = "") {
          preamble {= import { existsSync, writeFileSync } from "node:fs"; let count = 0; =}
          reaction(startup) {=
            count++;
            writeFileSync(own, "");
            while (!existsSync(other));
            if (count === 1) console.log("PASS");
          =}
        }
        @language(C) reactor Native(own: string = "", other: string = "") {
          reaction(startup) {=
            fclose(fopen(self->own, "w"));
            while (access(self->other, F_OK) != 0) lf_sleep(MSEC(1));
            lf_print("PASS");
          =}
        }
        federated reactor {
          a = new Script(own="a", other="b")
          b = new Native(own="b", other="c")
          c = new Script(own="c", other="d")
          d = new Native(own="d", other="a")
        }"#,
    );
    project.build_with(&["--one-process"]).assert_success();
    project.execute("Main", &[]).assert_passes(4);
}

#[test]
fn python_exits_after_a_federates_thread_has_imported_threading() {
    let project = Project::with_main(
        "target Python { timeout: 0 s }
        preamble {= import threading =}
        reactor Greet { reaction(startup) {= print('PASS') =} }
        federated reactor { one = new Greet()  other = new Greet() }",
    );
    project.build_with(&["--one-process"]).assert_success();
    // Many installations import it while they start, unless they are told to leave out `site`.
    project.write("bare", "#!/bin/sh\nexec python3 -S \"$@\"\n");
    finish(std::process::Command::new("chmod").arg("+x").arg(project.path("bare")))
        .assert_success();
    finish(project.bin_command("Main").env("PYTHON", project.path("bare"))).assert_passes(2);
}
