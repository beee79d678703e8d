//! Peers that die, calls that fail, memory that runs out, and reactions that misuse the device.

use std::process::Command;

use super::{Program, Toolkit, assert_clean};
use crate::harness::{Outcome, finish};

/// One test, since it has one build.
#[test]
fn faults() {
    let program = Program::build("tests/e2e/gpu/Faults.lf", Toolkit::Newest);
    values_stay_on_the_device_even_on_a_jetson(&program);
    the_other_end_shuts_down_when_one_dies(&program);
    a_frozen_sender_is_lost_but_a_long_kernel_is_not_silence(&program);
    a_value_is_staged_whichever_call_fails(&program);
    growing_frames_fit_in_little_memory(&program);
    a_slow_download_holds_up_no_other_reactor(&program);
    a_send_that_waits_for_the_device_locks_nothing(&program);
    a_driver_that_cannot_run_the_program_is_named_first(&program);
    the_toolkits_stub_is_not_taken_for_the_driver(&program);
    reactions_may_capture_graphs_and_handle_errors_but_not_reset(&program);
}

fn run(program: &Program, scenario: &str, variables: &[(&str, &str)]) -> Outcome {
    let ran = program.run(&["--scenario", scenario], variables);
    ran.assert_omits("stand-in driver:").assert_omits("wrong data");
    ran
}

fn values_stay_on_the_device_even_on_a_jetson(program: &Program) {
    for integrated in ["0", "1"] {
        let name = format!("calls{integrated}");
        let log = program.project.path(&name);
        let variables =
            [("STANDIN_INTEGRATED", integrated), ("STANDIN_LOG", log.to_str().unwrap())];
        let ran = run(program, "none", &variables);
        assert_clean(&ran, 1).assert_omits("is staged").assert_prints("uses GPU 0: ");
        let calls = String::from_utf8(program.project.read(&name)).unwrap();
        let count = |call| calls.lines().filter(|line| line.ends_with(call)).count();
        assert_eq!(count("/cuMemcpyHtoDAsync"), 1, "only the first value is staged");
        // Nothing is left to the end of the process.
        for (make, free) in [
            ("/cuMemMap", "/cuMemUnmap"),
            ("/cuMemAlloc", "/cuMemFree"),
            ("/cuMemHostAlloc", "/cuMemFreeHost"),
            ("/cuStreamCreate", "/cuStreamDestroy"),
            ("/cuEventCreate", "/cuEventDestroy"),
            ("/cuDevicePrimaryCtxRetain", "/cuDevicePrimaryCtxRelease"),
        ] {
            assert!(count(make) > 0 && count(make) == count(free), "{make} and {free} differ");
        }
    }
}

fn the_other_end_shuts_down_when_one_dies(program: &Program) {
    let ran = run(program, "sender dies", &[]);
    ran.assert_failure().assert_prints("the sink shut down after 4 frames");
    run(program, "receiver dies", &[]).assert_failure().assert_prints("the source shut down");
}

fn a_frozen_sender_is_lost_but_a_long_kernel_is_not_silence(program: &Program) {
    let run = |scenario| program.run(&["--scenario", scenario, "--silence-limit", "2 s"], &[]);
    run("sender freezes").assert_failure().assert_prints("the sink shut down after 4 frames");
    assert_clean(&run("long kernel"), 1);
}

fn a_value_is_staged_whichever_call_fails(program: &Program) {
    let shared =
        ["cuMemGetAllocationGranularity", "cuMemAddressReserve", "cuMemMap", "cuMemSetAccess"];
    for (federate, own) in [
        ("front", &["cuMemCreate", "cuMemExportToShareableHandle"][..]),
        ("sink", &["cuMemImportFromShareableHandle"]),
    ] {
        for call in own.iter().chain(&shared) {
            // The first such call succeeds.
            let failure = format!("{federate}/{call}:2+");
            let ran =
                run(program, "none", &[("STANDIN_FAIL", &failure), ("STANDIN_DELAY_MS", "2")]);
            assert_clean(&ran, 1)
                .assert_prints("is staged")
                .assert_prints(&format!("from {call})"));
        }
    }
}

fn growing_frames_fit_in_little_memory(program: &Program) {
    // They grow to 42 MiB, and have 462 MiB in all.
    let arguments = ["--scenario", "growth", "--frames", "21"];
    let ran = program.run(&arguments, &[("STANDIN_MEMORY_MIB", "160")]);
    assert_clean(&ran, 1).assert_omits("is staged");
}

fn a_slow_download_holds_up_no_other_reactor(program: &Program) {
    assert_clean(&run(program, "slow download", &[]), 2);
}

fn a_send_that_waits_for_the_device_locks_nothing(program: &Program) {
    assert_clean(&run(program, "slow send", &[]), 1);
}

fn a_driver_that_cannot_run_the_program_is_named_first(program: &Program) {
    for (variable, message) in [
        (("STANDIN_DRIVER", "12.8"), "too old: it has CUDA 12.8, and this program needs CUDA 13.0"),
        (("STANDIN_DRIVER", "13.0"), "the driver is too old to compile"),
        (("STANDIN_CAPABILITY", "7.0"), "has no code for it"),
    ] {
        let ran = run(program, "none", &[variable]);
        ran.assert_failure().assert_prints(message).assert_omits("the first reaction ran");
    }
}

fn the_toolkits_stub_is_not_taken_for_the_driver(program: &Program) {
    let project = program.project.write("stubs/cuda.c", "int cuInit(void) { return 34; }");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-o", "libcuda.so", "cuda.c"]).current_dir(project.path("stubs"));
    finish(&mut cc).assert_success();
    let command = program.command();
    let (_, path) = command.get_envs().find(|(name, _)| *name == "LD_LIBRARY_PATH").unwrap();
    let path = format!("{}:{}", project.path("stubs").display(), path.unwrap().display());
    assert_clean(&run(program, "none", &[("LD_LIBRARY_PATH", &path)]), 1);
}

fn reactions_may_capture_graphs_and_handle_errors_but_not_reset(program: &Program) {
    assert_clean(&run(program, "graph", &[]), 1);
    assert_clean(&run(program, "handled error", &[]), 1).assert_prints("no room");
    for (scenario, message) in [
        ("open graph", "still capturing a graph"),
        ("reset", "cudaDeviceReset would destroy"),
        ("reset by a library", "the GPU was reset"),
    ] {
        // A reaction that ran beside the reset would use a stream that is gone.
        let ran = program.run(&["--scenario", scenario, "--workers", "1"], &[]);
        ran.assert_omits("stand-in driver:");
        ran.assert_failure().assert_prints(message).assert_prints("of `Faults.front.source`");
    }
}
