//! Tests that build and run programs with the `lfc-multi` command. Each topic is a module.

mod harness;

mod bench;
mod commands;
mod coordination;
mod cuda;
mod examples;
mod large;
mod mistakes;
mod programs;
mod rebuilds;
mod scenarios;
mod suites;
mod transports;
mod types;
