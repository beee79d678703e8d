//! CUDA reactors on the CPU, and their builds for a GPU, which need only nvcc.

use std::fs;

use crate::harness::{Outcome, Project, build_text, repository, run_folder, run_text};

fn program(preamble: &str, body: &str) -> String {
    format!(
        "target CUDA
        preamble {{=
          {preamble}
        =}}
        reactor Worker {{
          @device output out: f32[]
          timer t(2 ms)
          reaction(t) -> out {{= {body} =}}
        }}
        federated reactor {{ worker = new Worker() }}"
    )
}

#[track_caller]
fn assert_names_the_place(ran: &Outcome) {
    ran.assert_failure().assert_prints("federate `worker`");
    ran.assert_prints("in reaction 1 of `Main.worker` (Main.lf:8) at tag (2 ms, 0)");
}

#[test]
fn programs() {
    run_folder("cuda");
}

#[test]
fn four_languages_compile_and_link_for_sm_90() {
    let (project, file) = (Project::new(), repository("tests/programs/mixed/FourLanguages.lf"));
    project
        .lfc(&["build", "--device", "gpu", "-o", "out", file.to_str().unwrap()])
        .assert_success();
    let executable = fs::read(project.path("out/bin/federate__doubler")).unwrap();
    assert!(String::from_utf8_lossy(&executable).contains("sm_90"));

    // With every GPU hidden, a build for one must fail rather than fall back.
    let mut run = project.bin_command("FourLanguages");
    let ran = crate::harness::finish(run.env("CUDA_VISIBLE_DEVICES", ""));
    ran.assert_failure().assert_prints("cannot use GPU 0").assert_omits("PASS");
}

#[test]
fn auto_says_which_device_it_chose() {
    let project = Project::with_main(&program("", ""));
    project.lfc(&["build", "Main.lf"]).assert_success().assert_prints("will run on the ");
}

#[test]
fn a_refused_launch_ends_the_run() {
    let ran = run_text(&program("__global__ void idle() {}", "idle<<<1, 2048>>>();"));
    assert_names_the_place(ran.assert_prints("cudaErrorInvalidConfiguration"));
}

#[test]
fn host_code_cannot_touch_device_memory() {
    let ran = run_text(&program("", "lf_device_array(out, 4)[0] = 1;"));
    assert_names_the_place(ran.assert_prints("device memory"));
}

#[test]
fn a_device_port_takes_no_host_memory() {
    let ran = run_text(&program("", "lf_set_array(out, malloc(16), 4);"));
    assert_names_the_place(ran.assert_prints("set it with lf_device_array"));
}

#[test]
fn what_the_cpu_cannot_run_is_named() {
    for (preamble, what) in [
        ("#include <thrust/sort.h>", "Thrust"),
        ("#include <cublas_v2.h>", "cuBLAS"),
        (r#"__global__ void k() { asm("trap;"); }"#, "inline PTX"),
    ] {
        let built = build_text(&program(preamble, ""));
        built
            .assert_failure()
            .assert_prints(&format!("cannot run {what}"))
            .assert_prints("Main.lf:3");
    }
}
