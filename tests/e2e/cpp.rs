//! What is particular to the Cpp target: its errors, its flags, and its place among other languages.

use std::process::Command;

use crate::harness::{Project, build_text, finish, run_text};

#[test]
fn compilers_errors_are_at_lf_lines() {
    let built = build_text(
        "target Cpp
reactor A(n: int = 1) {
  input in: int
  output out: int
  reaction(in) {= out.set(1); =}
  reaction(in) {= in.set(1); =}
  reaction(in) {= n = 2; =}
}
main reactor { a = new A() }",
    );
    built.assert_error_at("Main.lf:5:19", "`out` was not declared");
    built.assert_prints("Main.lf:6:").assert_prints("Main.lf:7:");
}

#[test]
fn each_failure_names_its_cause_and_its_line() {
    let project = Project::with_main(
        r#"target Cpp
enum Phase { Idle }
reactor A(fault: int = 0) {
  input in: int
  output[2] wide: int
  output image: u8[2, _]
  output phase: Phase
  logical action later: string
  reaction(startup) in -> wide, image, phase, later {=
    if (fault == 1) std::vector<int>().at(3);
    if (fault == 2) throw 7;
    if (fault == 3) reactor::validate(false, "too hot");
    if (fault == 4) std::cout << *in.get();
    if (fault == 5) wide[2].set(1);
    if (fault == 6) image.lend({3, 1});
    if (fault == 7) phase.set(Phase(4));
    if (fault == 8) wide[0].set(in.get());
    if (fault == 9) later.schedule("a", -1s);
  =}
}
main reactor(fault: int = 0) { a = new A(fault = fault) }"#,
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_success();
    let causes = [
        ("uncaught std::out_of_range: vector", 9),
        ("uncaught int", 9),
        ("too hot", 12),
        ("a value is read that is not there", 9),
        ("there is no position 2 in a width of 2", 9),
        ("a.image` cannot be sent: a tensor has the shape [3, 1], where its type has [2, _]", 15),
        ("a.phase` cannot be sent: 4 is no variant", 16),
        ("its pointer is null", 17),
        ("a delay cannot be negative", 18),
    ];
    for (fault, (cause, line)) in (1..).zip(causes) {
        let ran = project.execute("Main", &["--fault", &fault.to_string()]);
        ran.assert_failure().assert_prints(cause).assert_prints(&format!("Main.lf:{line}"));
    }

    let mut debugger = Command::new("gdb");
    debugger.args(["-batch", "-ex", "catch throw", "-ex", "run", "-ex", "backtrace", "--args"]);
    finish(debugger.arg(project.path("out/bin/Main")).arg("--fault=2")).assert_prints("Main.lf:11");
}

fn connecting(kind: &str, [from, to]: [&str; 2]) -> String {
    format!(
        "target Cpp
public preamble {{= struct Linked {{ int* next; }}; struct One {{ int a; }}; struct Two {{ float a; }}; using Uno = One; =}}
reactor A {{ output out: {from} }}
reactor B {{ input in: {to} }}
{kind} reactor {{ a = new A() b = new B()
  a.out -> b.in
}}"
    )
}

#[test]
fn a_type_that_cannot_cross_is_an_error_at_its_connection() {
    let owner = ["std::unique_ptr<int>"; 2];
    build_text(&connecting("main", owner)).assert_success();
    build_text(&connecting("federated", owner)).assert_error_at("Main.lf:6:3", "must be portable");
    let linked = build_text(&connecting("federated", ["Linked"; 2]));
    linked.assert_failure().assert_prints("`next` is a pointer").assert_prints("a.out -> b.in");
}

#[test]
fn the_ends_of_a_connection_agree_wherever_they_run() {
    for kind in ["main", "federated"] {
        build_text(&connecting(kind, ["One", "Uno"])).assert_success();
        let differing = build_text(&connecting(kind, ["One", "Two"]));
        differing.assert_error_at("Main.lf:6:3", "have different types");
    }
}

#[test]
fn a_flag_sets_any_type_that_can_be_read() {
    let project = Project::with_main(
        r#"target Cpp
        public preamble {= #include <complex> =}
        main reactor(z: std::complex<double>(1, 2), all: int[]{1}, table: std::map<int, int>()) {
          reaction(startup) {= std::cout << z << " " << all.back() << "\n"; =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_prints("(1,2) 1");
    project.execute("Main", &["--z", "(3,4)", "--all", "[5, 6]"]).assert_prints("(3,4) 6");
    project
        .execute("Main", &["--z", "3 x"])
        .assert_failure()
        .assert_prints("cannot take the value");
    project.execute("Main", &["--table", "1"]).assert_failure().assert_prints("no `operator>>`");
}

#[test]
fn it_runs_beside_cuda_under_a_parent_in_c() {
    let ran = run_text(
        r#"target Polyglot
        @language(Cpp) reactor Source { output out: f64 reaction(startup) -> out {= out.set(2.5); =} }
        @language(CUDA) reactor Twice {
          input in: f64
          output out: f64
          reaction(in) -> out {= lf_set(out, 2 * in->value); =}
        }
        @language(C) main reactor {
          source = new Source()
          twice = new Twice()
          source.out -> twice.in
          reaction(source.out, twice.out) {= lf_print("%.1f %.1f", source.out->value, twice.out->value); =}
        }"#,
    );
    ran.assert_success().assert_prints("2.5 5.0");
}

#[test]
fn a_reaction_with_no_body_is_defined_in_a_file_that_cmake_adds() {
    let project = Project::with_main(
        r#"target Cpp { cmake-include: "more/add.cmake" }
        public preamble {= #include "more/word.hh" =}
        main reactor(count: int = 3) { logical action a: int reaction greet(startup) -> a }"#,
    );
    project.write("more/word.hh", "inline const char* word = \"hello \";");
    let add = "target_sources(${LF_MAIN_TARGET} PRIVATE ${CMAKE_CURRENT_LIST_DIR}/greet.cc)";
    project.write("more/add.cmake", add).write(
        "more/greet.cc",
        "#include \"Main/Main.hh\"
        void Main::Inner::greet(const reactor::StartupTrigger&, reactor::LogicalAction<int>&) {
          std::cout << word << count << std::endl;
        }",
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_prints("hello 3");
}

#[test]
fn protocol_buffers_cross_to_c() {
    let project = Project::with_main(
        r#"target Polyglot { protobufs: "shapes.proto" }
        @language(Cpp) reactor Ask {
          output out: Circle
          input in: Circle
          reaction(startup) -> out {= Circle it; it.set_radius(4); out.set(std::move(it)); =}
          reaction(in) {= std::cout << "radius " << in.get()->radius() << std::endl; =}
        }
        @language(C) reactor Grow {
          input in: Circle
          output out: Circle
          reaction(in) -> out {= Circle it = in->value; it.radius++; lf_set(out, it); =}
        }
        federated reactor {
          ask = new Ask()
          grow = new Grow()
          ask.out -> grow.in serializer "proto"
          grow.out -> ask.in serializer "proto"
        }"#,
    );
    project.write("shapes.proto", "syntax = \"proto3\"; message Circle { int32 radius = 1; }");
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_success().assert_prints("radius 5");
}

#[test]
fn a_thread_s_values_are_recorded_and_replayed() {
    let project = Project::with_main(
        r#"target Cpp
        public preamble {= struct Sample { char kind; long at; }; =}
        main reactor {
          physical action sensed: Sample
          state sensor: std::thread
          reaction(startup) -> sensed {=
            sensor = std::thread([&] { sensed.schedule({'s', std::clock()}); });
          =}
          reaction(sensed) {=
            std::cout << sensed.get()->at << " " << get_elapsed_physical_time() << std::endl;
            request_stop();
          =}
          reaction(shutdown) {= sensor.join(); =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    let live = project.execute("Main", &["--record", "run"]);
    let again = project.execute("Main", &["--replay", "run"]);
    assert_eq!(again.assert_success().stdout, live.assert_success().assert_prints("nsecs").stdout);
}
