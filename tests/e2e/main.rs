//! Tests that build and run programs with the `lfc-multi` command. Each topic is a module.

mod harness;

mod commands;
mod examples;
mod federations;
mod scenarios;
mod suites;
mod types;
