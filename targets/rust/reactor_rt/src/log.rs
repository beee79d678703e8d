//! Messages that the `logging` property turns on and off.

use lfc_abi::raw;

/// How much a message matters.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

/// Whether messages of this level are printed.
pub fn enabled(level: Level) -> bool {
    level as i32 <= raw::lfrt_log_level()
}

#[doc(hidden)]
#[macro_export]
macro_rules! log_at {
    ($level:ident, $label:literal, $($message:tt)+) => {
        if $crate::glue::enabled($crate::glue::Level::$level) {
            eprintln!("{}: {}", $label, format_args!($($message)+))
        }
    };
}

/// Prints a line to standard error.
#[macro_export]
macro_rules! error {
    ($($message:tt)+) => { $crate::log_at!(Error, "error", $($message)+) };
}

/// The same from `logging: warn` on.
#[macro_export]
macro_rules! warn {
    ($($message:tt)+) => { $crate::log_at!(Warn, "warning", $($message)+) };
}

/// The same from `logging: info` on, which is the default.
#[macro_export]
macro_rules! info {
    ($($message:tt)+) => { $crate::log_at!(Info, "info", $($message)+) };
}

/// The same from `logging: log` on.
#[macro_export]
macro_rules! debug {
    ($($message:tt)+) => { $crate::log_at!(Debug, "debug", $($message)+) };
}

/// The same with `logging: debug`.
#[macro_export]
macro_rules! trace {
    ($($message:tt)+) => { $crate::log_at!(Trace, "trace", $($message)+) };
}
