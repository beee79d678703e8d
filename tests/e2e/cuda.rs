//! CUDA reactors on the CPU.

use crate::harness::{Outcome, Project, build_text, run_folder, run_text};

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
fn a_tensor_is_refused_on_the_wrong_side() {
    let project = Project::with_main(
        "target CUDA
        reactor Worker(mistake: i32 = 0) {
          @device output device: f32[_, 2]
          output host: f32[_, 2]
          reaction(startup) -> device, host {=
            switch (self->mistake) {
              case 0: lf_tensor(device, 1, 2); break;
              case 1: lf_device_tensor(host, 1, 2); break;
              case 2: lf_device_tensor(device, 1, 3); break;
              case 3: lf_tensor(host, 1, 2); lf_set(device, host->value); break;
              case 4: lf_tensor(host, 1, 2); lf_set_token(device, host->token); break;
              case 5: lf_device_tensor(device, 1, 2); lf_set_token(host, device->token); break;
            }
          =}
        }
        main reactor(mistake: i32 = 0) { worker = new Worker(mistake = mistake) }",
    );
    project.build("Main.lf").assert_success();
    let messages = [
        "device` is `@device`, so use lf_device_array or lf_device_tensor",
        "host` is not `@device`, so use lf_tensor",
        "device` was given the shape [1, 3] for `f32[_, 2]`",
        "a tensor that cannot be copied on the device",
        "its tensors must be from lf_device_tensor",
        "`host` was set to device memory",
    ];
    for (index, message) in messages.into_iter().enumerate() {
        let ran = project.execute("Main", &["--mistake", &index.to_string()]);
        ran.assert_failure().assert_prints(message);
    }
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

#[test]
fn rust_takes_no_list_of_structs_on_the_device() {
    let text = "target Rust\nstruct P { x: u8 }\nreactor A { @device input i: P[] }\n\
                main reactor { a = new A() }";
    build_text(text).assert_error_at("Main.lf:3:30", "a list of numbers");
}

#[test]
fn a_verbose_build_shows_each_path_and_another_device_means_staging() {
    let project = Project::with_main(
        "target CUDA
        reactor Source {
          @device output out: f32[]
          reaction(startup) -> out {= lf_device_array(out, 1); =}
        }
        reactor Near(cuda_device: int = 0) { @device input in: f32[] }
        reactor Host { input in: f64[] }
        reactor Pair {
          @device output out: f32[]
          source = new Source()
          near = new Near()
          (source.out)+ -> near.in, out
        }
        federated reactor {
          pair = new Pair()
          far = new Near(cuda_device = 1)
          host = new Host()
          (pair.out)+ -> far.in, host.in
        }",
    );
    let built = project.lfc(&["build", "-v", "--device", "cpu", "-o", "out", "Main.lf"]);
    for line in [
        "near.in`: on the device, by pointer",
        "far.in`: on the device, in shared memory",
        "host.in`: from the device by pinned staging, sent in the portable format, \
         from `f32[]` to `f64[]`",
    ] {
        built.assert_success().assert_prints(line);
    }
    let ran = project.execute("Main", &[]);
    ran.assert_success().assert_prints("far.in` is staged through host memory: the sender uses");
}
