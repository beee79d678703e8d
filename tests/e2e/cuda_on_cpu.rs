//! A build for the CPU refuses what a GPU would. `programs/cuda/Allowed.lf` has what it must not.

use std::env;
use std::process::Command;

use crate::harness::{Project, build_text, finish, repository, run_text};

const HOST_POINTER: &str = "it followed a pointer to host memory;";
const MISALIGNED: &str = "it used a misaligned address";
const KERNEL_UNFINISHED: &str = "memory that kernel `store` may still be writing";

#[test]
fn each_mistake_fails_and_says_why() {
    let project = Project::new();
    project.build(repository("tests/e2e/cuda_on_cpu/Mistakes.lf")).assert_success();
    let run = |mistake| project.execute("Mistakes", &["--workers", "1", "--mistake", mistake]);
    run("none").assert_success().assert_omits("warning");
    for (mistake, reason) in [
        ("stack", HOST_POINTER),
        ("heap", HOST_POINTER),
        ("global", HOST_POINTER),
        ("field", HOST_POINTER),
        ("store", MISALIGNED),
        ("load", MISALIGNED),
        ("argument", MISALIGNED),
        ("managed", KERNEL_UNFINISHED),
        ("other stream", KERNEL_UNFINISHED),
        ("early event", KERNEL_UNFINISHED),
        ("later", KERNEL_UNFINISHED),
        ("download", "an asynchronous copy may still be writing"),
        ("upload", "an asynchronous copy may still be reading"),
        ("host call", "it called `twice`, which is a host function"),
        ("kernel constant", "it wrote to the `__constant__` variable `weight`"),
        ("host constant", "host code wrote to the `__constant__` variable `weight`"),
        ("host variable", "host code wrote to the `__device__` variable `counters`"),
        ("bounds", "65 threads in a block, but its `__launch_bounds__` allow 64"),
        ("card", "66560 bytes of shared memory on sm_75, which allows 65536"),
        ("other kernel", "`dynamic` asks for 50176 bytes of shared memory, but may have 49152"),
        ("static", "40000 bytes of static shared memory and 10240 of dynamic"),
        ("device", "this federate's device is 1, not 0"),
        ("memset", "cudaMemset's destination is host memory"),
        ("memcpy", "a copy's destination is host memory"),
    ] {
        println!("{mistake}");
        run(mistake).assert_failure().assert_prints(reason);
    }
}

#[test]
fn what_nvcc_would_not_compile_does_not_build() {
    let built = build_text(
        "target CUDA
        main reactor {
          preamble {=
            __constant__ float large[16385];
            __global__ void k(int* to) { lf_print(\"%d\", *to = rand()); }
          =}
          reaction(startup) {= k<<<1, 1>>>(NULL); =}
        }",
    );
    built.assert_failure().assert_prints("64 KiB of constant memory").assert_prints("Main.lf:5");
    built.assert_prints("cannot use `lf_print`").assert_prints("cannot use `rand`");
}

#[test]
fn the_limits_are_those_of_the_oldest_architecture() {
    let ran = run_text(
        "target CUDA { cuda-architectures: [\"sm_90\", \"sm_86\"] }
        main reactor {
          preamble {= __global__ void k() { __reduce_add_sync(~0u, 1); } =}
          reaction(startup) {=
            cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 99 << 10);
            k<<<1, 32, 99 << 10>>>();
            k<<<1, 32, 100 << 10>>>();
          =}
        }",
    );
    ran.assert_failure().assert_prints("102400 bytes of shared memory, but may have 101376");
}

#[test]
fn an_index_of_any_type_keeps_its_value_and_its_comparisons() {
    let project = Project::new();
    let program = repository("tests/e2e/cuda_on_cpu/Indices.lf");
    let mut build = project.build_command(program);
    finish(build.env("CXXFLAGS", "-Wall -Wextra -Werror")).assert_success();
    project.execute("Indices", &[]).assert_passes(1);
}

#[test]
fn halves_have_the_bits_that_nvidias_header_gives() {
    let project = Project::new();
    let digests = |compiler: &mut Command| {
        compiler.args(["-std=c++17", "-O1", "-o"]).arg(project.path("halves"));
        finish(compiler.arg(repository("tests/e2e/cuda_on_cpu/halves.cpp"))).assert_success();
        let ran = finish(&mut Command::new(project.path("halves")));
        ran.assert_success().assert_prints("__double2half");
        ran.stdout
    };
    let ours = digests(Command::new("c++").arg("-I").arg(repository("targets/cuda/cpu")));
    let nvcc = env::var_os("NVCC").unwrap_or("nvcc".into());
    let theirs = digests(Command::new(nvcc).arg("--cudart=none"));
    let differing: Vec<_> = ours.lines().zip(theirs.lines()).filter(|(a, b)| a != b).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}
