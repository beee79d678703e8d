//! Tests that build and run programs with the `lfc-multi` command. Each topic is a module.

mod faults;
mod harness;

mod bench;
mod c_builds;
mod commands;
mod coordination;
mod cuda;
mod examples;
mod flags;
mod format;
mod language;
mod large;
mod lsp;
mod manual;
mod mistakes;
mod names;
mod package;
mod programs;
mod rebuilds;
mod recordings;
mod rust_builds;
mod scenarios;
mod strangers;
mod suites;
mod tools;
mod traces;
mod transports;
mod types;
