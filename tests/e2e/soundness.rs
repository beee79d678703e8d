//! Safe code in a reaction cannot corrupt memory, race or deadlock the runtime. What it may do is in
//! `tests/programs/rust`.

use std::process::Command;

use crate::harness::{Project, build_text, finish, repository};

#[test]
fn no_borrow_of_a_value_outlives_its_reaction() {
    let built = build_text(
        r#"target Rust
main reactor {
  preamble {= use reactor_rt::{ReactionTrigger, SchedulableAsAction}; =}
  physical action note: String
  state kept: {= Option<&'static String> =}
  reaction(note) {= self.kept = ctx.get_ref(Box::leak(Box::new(note.clone()))); =}
  reaction(note) {= self.kept = ctx.get_ref(note); =}
  reaction(note) {= self.kept = ctx.use_ref(Box::leak(Box::new(note.clone())), |it| it); =}
  reaction(note) {= self.kept = Box::leak(Box::new(note.clone())).value(); =}
  reaction(note) {= self.kept = Box::leak(Box::new(note.clone())).value(ctx.caller); =}
  reaction(note) {= let _: reactor_rt::context::Caller; =}
  reaction(note) {= let _ = note.alias(); =}
  reaction(note) {= std::thread::scope(|it| drop(it.spawn(|| ctx.get_ref(note)))); =}
}"#,
    );
    built
        .assert_error_at("Main.lf:6:45", "`get_ref` cannot borrow from")
        .assert_error_at("Main.lf:7:21", "lifetime may not live long enough")
        .assert_error_at("Main.lf:8:85", "lifetime may not live long enough")
        .assert_error_at("Main.lf:9:67", "takes 1 argument but 0 arguments were supplied")
        .assert_error_at("Main.lf:10:77", "is private")
        .assert_error_at("Main.lf:11:40", "module `context` is private")
        .assert_error_at("Main.lf:12:34", "no method named `alias`")
        .assert_error_at("Main.lf:13:59", "cannot be shared between threads safely");
}

#[test]
fn a_loan_cannot_be_written_once_others_can_read_it() {
    let built = build_text(
        r#"target Rust
reactor Eye {
  input given: u8[_]
  output image: u8[_]
  state kept: {= &'static mut [u8] =}
  reaction(given) -> image {= self.kept = ctx.lend(image, [1]); =}
  reaction(given) -> image {= let it = ctx.lend(image, [1]); ctx.lend(image, [1]); it[0] = 1; =}
  reaction(given) -> image {= let it = ctx.lend(image, [1]); ctx.get_ref(image); it[0] = 1; =}
  reaction(given) {= ctx.get_ref(given).unwrap()[[0]] = 1; =}
  reaction(given) {= let mut it = Tensor::lend([1]); let all = it.as_mut_slice(); it.clone(); all[0] = 1; =}
}
main reactor { eye = new Eye() }"#,
    );
    built
        .assert_error_at("Main.lf:6:31", "lifetime may not live long enough")
        .assert_error_at("Main.lf:7:71", "as mutable more than once")
        .assert_error_at("Main.lf:8:74", "because it is also borrowed as mutable")
        .assert_error_at("Main.lf:9:22", "as mutable")
        .assert_error_at("Main.lf:10:83", "because it is also borrowed as mutable");
}

#[test]
fn a_watchdog_cannot_set_a_port() {
    for target in ["Rust", "C", "TypeScript"] {
        let project = Project::with_main(&format!(
            "target {target}
reactor Guard {{ output out: i32; watchdog dog(1 s) -> out {{= =}} }}
main reactor {{ guard = new Guard() }}"
        ));
        project.lfc(&["check", "Main.lf"]).assert_error_at("Main.lf:2:55", "has no tag");
    }
}

/// A watchdog's handler and an enclave run beside the scheduler that writes the action.
#[test]
fn only_its_own_reactions_read_an_action() {
    let project = Project::with_main(
        r#"target Rust
        reactor Other {
          input given: PhysicalActionRef<i32>
          reaction(given) {= ctx.get(ctx.get_ref(given).unwrap()); =}
        }
        main reactor(by_watchdog: bool = false) {
          @enclave other = new Other()
          physical action note: i32
          logical action later: i32
          watchdog dog(0) -> later {= ctx.get(later); =}
          reaction(startup) -> dog, note, other.given {=
            match self.by_watchdog {
              true => ctx.start_watchdog(dog, Asap),
              false => ctx.set(other__given, note.clone()),
            }
          =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    for flag in ["--by_watchdog=false", "--by_watchdog=true"] {
        let ran = project.execute("Main", &[flag]);
        ran.assert_failure().assert_prints("only the reactions of an action's own reactor");
    }
}

#[test]
fn state_that_is_not_send_gets_no_second_thread() {
    for (attribute, member, reason) in
        [("@enclave", "", "its enclave"), ("", "watchdog dog(1 s) {= =}", "its watchdog")]
    {
        let project = Project::with_main(&format!(
            "target Rust
            reactor Local {{ state count: {{= std::rc::Rc<u8> =}}; {member} }}
            main reactor {{ {attribute} local = new Local() }}"
        ));
        project.build("Main.lf").assert_success();
        project.execute("Main", &[]).assert_failure().assert_prints(&format!(
            "local` has state or a parameter that is not `Send`, and {reason}"
        ));
    }
}

#[test]
fn the_runtime_refuses_an_executable_for_another_version() {
    let project = Project::with_main("target C\nmain reactor {}");
    project.build("Main.lf").assert_success();
    let header = std::fs::read_to_string(repository("federates/abi/include/lf_runtime.h"));
    let header = header.unwrap().replace("LFRT_VERSION = ", "LFRT_VERSION = 900 + 0 * ");
    project.write(
        "other.c",
        header + "int main(void) { lfrt_module it = {LFRT_VERSION}; return lfrt_main(&it, 0, 0); }",
    );
    let mut cc = Command::new("cc");
    cc.args(["other.c", "-o", "out/bin/Other", "-Lout/lib", "-llfrt", "-Wl,-rpath,out/lib"]);
    finish(cc.current_dir(project.path(""))).assert_success();
    project.execute("Other", &[]).assert_failure().assert_prints("is for version 900 of");
}
