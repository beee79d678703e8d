//! Looking at running programs.

mod guards;
mod ports;
mod reports;
mod viewer;
