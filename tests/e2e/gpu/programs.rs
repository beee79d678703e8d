//! Our CUDA programs, as the oldest and the newest toolkit build them.

use std::{env, fs};

use super::{Program, Toolkit, assert_clean};
use crate::harness::{Project, repository};

/// A program, and a fault for the stand-in to plant in the runtime's calls for it.
const PLANTED: &[(&str, &str)] = &[
    ("OneProcess", "cuStreamWaitEvent=skip"),
    ("OneProcess", "cuEventRecord=stray"),
    ("OneProcess", "cuEventQuery=skip"),
    ("OneProcess", "cuMemcpyDtoDAsync=stray"),
    ("OneProcess", "cudaLaunchKernel=stray"),
    ("Federates", "source/cuStreamAddCallback=stray"),
];

/// Runs a program that says `// PASS lines: N`, unless `LF_ONLY` leaves it out.
fn check(path: &str, toolkit: Toolkit, arguments: &[&str]) -> Option<Program> {
    if !path.contains(&env::var("LF_ONLY").unwrap_or_default()) {
        return None;
    }
    println!("{path}");
    let text = fs::read_to_string(repository(path)).unwrap();
    let stated = text.lines().find_map(|line| line.strip_prefix("// PASS lines: "));
    let program = Program::build(path, toolkit);
    let ran = program.run(arguments, &[("STANDIN_SEED", &(toolkit as u8).to_string())]);
    // Staging gives the right values too, but is not what is being tested.
    assert_clean(&ran, stated.map_or(1, |count| count.parse().unwrap())).assert_omits("is staged");
    Some(program)
}

fn reactors(toolkit: Toolkit) -> Vec<Program> {
    let entries = fs::read_dir(repository("tests/programs/cuda")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names = names.filter(|name| name.ends_with(".lf"));
    names.filter_map(|name| check(&format!("tests/programs/cuda/{name}"), toolkit, &[])).collect()
}

fn guests_and_libraries(toolkit: Toolkit) {
    let table = repository("tests/programs/guests/models/sighting.npy");
    check("tests/programs/guests/Trellis.lf", toolkit, &["--table", table.to_str().unwrap()]);
    check("tests/programs/guests/MLang.lf", toolkit, &[]);
    for name in ["Products", "Cublas", "Thrust"] {
        check(&format!("tests/gpu/{name}.lf"), toolkit, &[]);
    }
}

#[test]
fn reactors_from_the_oldest_toolkit() {
    reactors(Toolkit::Oldest);
}

#[test]
fn reactors_from_the_newest_toolkit_and_faults_planted_in_them() {
    for program in reactors(Toolkit::Newest) {
        for (name, fault) in PLANTED.iter().filter(|(name, _)| *name == program.name) {
            let is_caught = (0..10).any(|seed| {
                let variables = [("STANDIN_FAIL", *fault), ("STANDIN_SEED", &seed.to_string())];
                let ran = program.run(&[], &variables);
                !ran.succeeded() && ran.output().contains("frame ")
            });
            assert!(is_caught, "no frame of {name} is wrong with {fault}");
        }
        if program.project.path("out/bin/RTI").exists() {
            let pass_lines = program.run(&[], &[]).pass_lines();
            program.build_with(&["--one-process"]);
            assert_clean(&program.run(&[], &[]), pass_lines).assert_omits("is staged");
        }
    }
}

#[test]
fn guests_and_libraries_from_the_oldest_toolkit() {
    guests_and_libraries(Toolkit::Oldest);
}

#[test]
fn guests_and_libraries_from_the_newest_toolkit() {
    guests_and_libraries(Toolkit::Newest);
}

#[test]
fn the_warehouses_lidar() {
    let program = Program::build("examples/warehouse/checks/Ranges.lf", Toolkit::Newest);
    assert_clean(&program.run(&[], &[]), 0).assert_prints("All 180 ranges are right");
}

#[test]
fn a_fault_on_the_device_names_its_reaction() {
    let program = Program::build("tests/gpu/Fault.lf", Toolkit::Newest);
    for seed in ["0", "1", "2"] {
        let ran = program.run(&[], &[("STANDIN_SEED", seed)]);
        let names_it = |line: &str| {
            line.contains("reaction 1 of `Fault.worker`") && line.contains("at tag (2 ms, 0)")
        };
        assert!(ran.assert_failure().output().lines().any(names_it), "{ran}");
    }
}

#[test]
fn rust_has_slices() {
    let program = Program::build("tests/gpu/Slices.lf", Toolkit::Newest);
    let run = |device| program.run(&["--device", device], &[("STANDIN_DEVICES", "2")]);
    assert_clean(&run("0"), 2).assert_omits("is staged");
    assert_clean(&run("1"), 2).assert_prints("is staged through host memory");
    run("2").assert_failure().assert_prints("cannot use GPU 2: this host has 2");

    let built = Project::new().build(repository("tests/gpu/Slices.lf"));
    built.assert_failure().assert_prints("a build for the CPU cannot run cudarc");
}
