//! Messages that the run's logging level turns on and off.
//!
//! With the feature `log`, the macros are those of the `log` crate, and this is its logger. Without
//! it they are the ones below, so that a program which only prints needs no other crate.

use std::fmt::Arguments;
use std::sync::atomic::{AtomicUsize, Ordering};

use lfc_abi::raw;

/// How much a message matters. The order is that of Lingua Franca's levels.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

/// How many of the levels are printed.
static PRINTED_LEVELS: AtomicUsize = AtomicUsize::new(Level::Info as usize + 1);

/// Call it as a run starts. The command line comes first, then `RUST_LOG`, then the `logging`
/// property.
pub(crate) fn begin() {
    let has_flag = raw::lfrt_has_logging_flag(crate::module::federate());
    let wanted = std::env::var("RUST_LOG").ok().filter(|_| !has_flag).unwrap_or_default();
    let names = ["off", "error", "warn", "info", "debug", "trace"];
    let named = names.iter().position(|name| name.eq_ignore_ascii_case(&wanted));
    let of_run = raw::lfrt_log_level(crate::module::federate()) as usize + 1;
    PRINTED_LEVELS.store(named.unwrap_or(of_run), Ordering::Relaxed);
    #[cfg(feature = "log")]
    install();
}

/// Whether messages of this level are printed.
#[inline]
pub fn enabled(level: Level) -> bool {
    (level as usize) < PRINTED_LEVELS.load(Ordering::Relaxed)
}

/// Prints a message, whatever the run's level is.
pub fn print(level: Level, message: Arguments) {
    let label = ["error", "warning", "info", "debug", "trace"][level as usize];
    // Standard error has no buffer, and would be written to for each piece of the message.
    let line = format!("{label}: {message}\n");
    eprint!("{line}");
}

/// Becomes the logger of the `log` crate.
#[cfg(feature = "log")]
fn install() {
    struct Logger;

    impl log::Log for Logger {
        fn enabled(&self, metadata: &log::Metadata) -> bool {
            metadata.level() <= log::max_level()
        }

        fn log(&self, record: &log::Record) {
            let level = match record.level() {
                log::Level::Error => Level::Error,
                log::Level::Warn => Level::Warn,
                log::Level::Info => Level::Info,
                log::Level::Debug => Level::Debug,
                log::Level::Trace => Level::Trace,
            };
            if self.enabled(record.metadata()) {
                print(level, *record.args());
            }
        }

        fn flush(&self) {}
    }

    // A library may have installed its own before `main`.
    static IS_OURS: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| log::set_logger(&Logger).is_ok());
    if *IS_OURS {
        let filter = log::LevelFilter::iter().nth(PRINTED_LEVELS.load(Ordering::Relaxed));
        log::set_max_level(filter.unwrap_or(log::LevelFilter::Trace));
    }
}

#[cfg(not(feature = "log"))]
mod macros {
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __log_at {
        ($level:ident, target: $target:expr, $($message:tt)+) => {{
            let _ = &$target;
            $crate::__log_at!($level, $($message)+)
        }};
        ($level:ident, $($message:tt)+) => {
            if $crate::glue::enabled($crate::glue::Level::$level) {
                $crate::glue::print($crate::glue::Level::$level, ::std::format_args!($($message)+))
            }
        };
    }

    /// Prints a line to standard error.
    #[macro_export]
    macro_rules! error {
        ($($message:tt)+) => { $crate::__log_at!(Error, $($message)+) };
    }

    /// The same from `logging: warn` on.
    #[macro_export]
    macro_rules! warn {
        ($($message:tt)+) => { $crate::__log_at!(Warn, $($message)+) };
    }

    /// The same from `logging: info` on, which is the default.
    #[macro_export]
    macro_rules! info {
        ($($message:tt)+) => { $crate::__log_at!(Info, $($message)+) };
    }

    /// The same from `logging: log` on.
    #[macro_export]
    macro_rules! debug {
        ($($message:tt)+) => { $crate::__log_at!(Debug, $($message)+) };
    }

    /// The same with `logging: debug`.
    #[macro_export]
    macro_rules! trace {
        ($($message:tt)+) => { $crate::__log_at!(Trace, $($message)+) };
    }
}
