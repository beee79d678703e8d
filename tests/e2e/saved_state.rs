//! The state that C, CUDA, Rust and the guest languages save, and their calls for coming back.

use std::fs;
use std::path::Path;

use crate::harness::{Project, finish, repository};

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

fn program(name: &str) -> std::path::PathBuf {
    repository(&format!("tests/programs/saved_state/{name}.lf"))
}

#[test]
fn c_and_cpp_keep_each_kind_of_state() {
    let text = fs::read_to_string(program("Values")).unwrap();
    for (target, flags) in [
        ("target C ", "-fsanitize=address,undefined -fno-sanitize-recover=all"),
        ("target CCpp ", ""),
    ] {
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
