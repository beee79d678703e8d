//! Tests that build and run programs with the `lfc-multi` command. Each topic is a module.

#![allow(unreachable_pub, reason = "no other crate uses this one")]

mod faults;
mod harness;

mod bench;
mod build_types;
mod c_builds;
mod c_values;
mod commands;
mod control;
mod coordination;
mod crossing;
mod cuda;
mod cuda_builds;
mod cuda_on_cpu;
mod dlpack;
mod embedding;
mod examples;
mod flags;
mod format;
mod gpu;
mod kept_values;
mod language;
mod large;
mod loans;
mod lsp;
mod manual;
mod mistakes;
mod names;
mod networks;
mod own_files;
mod package;
mod physical;
mod placement;
mod programs;
mod python;
mod python_packages;
mod realtime;
mod rebuilds;
mod recorded_values;
mod recordings;
mod rust_builds;
mod rust_values;
mod scenarios;
mod soundness;
mod strangers;
mod streams;
mod structure;
mod suites;
mod tools;
mod traces;
mod transports;
mod types;
mod typescript_values;
