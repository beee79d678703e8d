//! Tests that build and run programs with the `lfc-multi` command. Each topic is a module.

mod harness;

mod federations;
