//! The state that C, CUDA, Rust and the guest languages save, and their calls for coming back.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::{Project, finish, repository};

const SANITIZERS: &str = "-fsanitize=address,undefined -fno-sanitize-recover=all";

/// A run that is cut in three by checkpoints prints what a whole one does.
fn check_resuming(project: &Project, file: &Path, flags: &str) {
    let mut build = project.build_command(file);
    finish(build.env("CFLAGS", flags).env("CXXFLAGS", flags)).assert_success();
    let run = |flags: &str| {
        let flags: Vec<_> = flags.split(' ').chain(["--workers", "1"]).collect();
        project.execute(file.file_stem().unwrap(), &flags).assert_success().stdout.clone()
    };
    let parts = [
        run("--timeout 45ms --checkpoint first"),
        run("--timeout 75ms --resume first --checkpoint second"),
        run("--timeout 105ms --resume second"),
    ];
    assert!(parts.iter().all(|part| part.lines().count() >= 3), "{parts:?}");
    assert_eq!(parts.concat(), run("--timeout 105ms"));
}

fn program(name: &str) -> PathBuf {
    repository(&format!("tests/programs/saved_state/{name}.lf"))
}

#[test]
fn c_and_cpp_keep_each_kind_of_state() {
    let text = fs::read_to_string(program("Values")).unwrap();
    for (target, flags) in [("target C ", SANITIZERS), ("target CCpp ", "")] {
        let project = Project::with_main(&text.replace("target C ", target));
        check_resuming(&project, "Main.lf".as_ref(), &format!("-Wall -Wextra -Werror {flags}"));
    }
}

#[test]
fn rust_keeps_each_kind_of_state() {
    check_resuming(&Project::new(), &program("Rust"), "");
}

#[test]
fn cuda_and_the_guests_keep_their_state() {
    check_resuming(&Project::new(), &program("Guests"), "");
}

#[test]
fn c_saves_nothing_whose_extent_it_cannot_tell() {
    let check = |ty: &str, hook: &str| {
        let main = format!("main reactor {{\n  state kept: {ty}\n  {hook}\n}}");
        let types = "struct Row { cells: i32[] }";
        Project::with_main(&format!("target C {{ checkpoints: true }}\n{types}\n{main}"))
            .lfc(&["check", "Main.lf"])
    };
    for ty in ["int*", "int[]", "char*", "f32[]", "Row", "u8[_, 3]", "FILE*"] {
        check(ty, "").assert_error_at("Main.lf:4:9", "a checkpoint cannot hold this");
        check(ty, "@restore method nothing() {= =}").assert_success();
    }
    for ty in ["string", "char[8]", "u8[2, 3]", "f64?"] {
        check(ty, "").assert_success();
    }
}

/// It calls its own class as the runtime would, with words that are mostly small counts.
const DAMAGED: &str = r#"
target C { checkpoints: true }

struct Row { cells: i16[], note: string? }
struct Table { rows: Row[], grid: u8[_, _] }

main reactor {
  preamble {=
    lfrt_class _main_main_lf_class(void);
  =}
  state table: Table

  @restore method nothing() {= =}

  reaction(startup) {=
    int refused = 0, accepted = 0;
    for (int round = 0; round < 20000; round++) {
      size_t size = rand() % 80;
      uint8_t* bytes = malloc(size);
      for (size_t i = 0; i < size; i++) bytes[i] = rand() % 8 ? 0 : rand() % 8 ? 1 : rand();
      ++*(_main_main_lf_class().restore_state(self, bytes, size) ? &refused : &accepted);
      free(bytes);
    }
    if (refused > 10000 && accepted > 10) lf_print("PASS");
  =}
}
"#;

#[test]
fn c_refuses_damaged_state_within_its_memory() {
    let project = Project::with_main(DAMAGED);
    finish(project.build_command("Main.lf").env("CFLAGS", SANITIZERS)).assert_success();
    project.execute("Main", &[]).assert_passes(1);
}

#[test]
fn a_hook_that_fails_ends_the_run_and_leaves_no_checkpoint() {
    for (target, body, message) in [
        ("CCpp", "throw std::bad_alloc();", "an exception was not caught: std::bad_alloc"),
        ("Rust", "panic!();", "a `@save` method panicked"),
    ] {
        let project = Project::with_main(&format!(
            "target {target} {{ checkpoints: true, timeout: 1 ms, build-type: Debug }}
            main reactor {{ @save method pack() {{= {body} =}} }}"
        ));
        project.build("Main.lf").assert_success();
        project.execute("Main", &["--checkpoint", "saved"]).assert_failure().assert_prints(message);
        assert!(!project.path("saved").exists());
    }
}

/// Each worker dies once at its third tick, and leaves at its fifth.
const WORKERS: &str = r#"
target Polyglot { timeout: 100 ms, build-type: Debug }

@language(C)
reactor InC {
  output out: string
  timer tick(0, 10 ms)
  state count: int = 0
  reaction(tick) -> out {=
    if (++self->count == 3 && !lf_is_replaying()) abort();
    if (self->count == 5) lf_stop();
    char text[32];
    sprintf(text, "%d from " PRINTF_TIME, self->count, lf_tag_start_effective().time - lf_time_start());
    lf_set(out, text);
  =}
}

@language(Rust)
reactor InRust {
  output out: string
  timer tick(0, 10 ms)
  state count: u32 = 0
  reaction(tick) -> out {=
    self.count += 1;
    assert!(self.count != 3 || ctx.is_replaying());
    if self.count == 5 {
      ctx.leave();
    }
    let first = ctx.get_effective_start_tag().offset_from_t0.as_nanos();
    ctx.set(out, format!("{} from {first}", self.count));
  =}
}

@language(C)
reactor Witness {
  input[2] in: string
  reaction(in) {= lf_print("%s, %s", in[0]->value, in[1]->value); =}
  reaction(shutdown) {= lf_print("ends at " PRINTF_TIME, lf_time_logical_elapsed()); =}
}

federated reactor {
  @restart(exact) c = new InC()
  @restart(exact) rust = new InRust()
  witness = new Witness()
  c.out, rust.out -> witness.in
}
"#;

#[test]
fn c_and_rust_know_when_they_are_replayed_and_can_leave_alone() {
    let project = Project::with_main(WORKERS);
    project.build("Main.lf").assert_success();
    let ran = project.execute("Main", &[]);
    ran.assert_success().assert_prints("`c` is back").assert_prints("`rust` is back");
    let ticks = (1..=5).map(|count| format!("[witness] {count} from 0, {count} from 0\n"));
    assert_eq!(ran.stdout, ticks.collect::<String>() + "[witness] ends at 100000000\n");
}
