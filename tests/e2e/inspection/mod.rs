//! Looking at running programs.

mod commands;
mod guards;
mod ports;
mod reports;
mod viewer;
