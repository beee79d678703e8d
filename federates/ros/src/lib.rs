//! Joins reactors to ROS 2, behind `lf_ros.h`. `docs/ros.md` has the rules.
//!
//! A federate has one `session`, with a thread that takes what `dds` receives to each `endpoint`.
//! DDS itself is in a library that only these programs get; its source is `federates/dds`.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod api;
mod bag;
#[allow(unsafe_code)]
mod dds;
mod endpoint;
mod environment;
mod graph;
mod handle;
#[allow(unsafe_code)]
mod interface;
mod session;
mod side;
