//! The categories of events, and the names of their arguments. Stored traces and people's queries
//! depend on them.

pub(crate) const FORMAT_VERSION: i64 = 1;

macro_rules! words {
    ($(#[$attribute:meta])* $name:ident { $($variant:ident = $word:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name {
            $($variant,)*
        }

        impl $name {
            /// Each has its position here, plus one, as its number in a trace.
            pub(crate) const ALL: &[(Self, &str)] = &[$((Self::$variant, $word),)*];

            pub(crate) fn iid(self) -> u64 {
                self as u64 + 1
            }

            pub(crate) fn named(word: &str) -> Option<Self> {
                Self::ALL.iter().find(|(_, other)| *other == word).map(|&(it, _)| it)
            }
        }
    };
}

words!(Category {
    Run = "run",
    End = "end",
    Reaction = "reaction",
    Deadline = "deadline",
    Wait = "wait",
    Message = "message",
    Gpu = "gpu",
    User = "user",
    Kept = "kept",
    Begin = "begin",
});

words!(Argument {
    FormatVersion = "format_version",
    Fast = "fast",
    Federates = "federates",
    Time = "time_ns",
    Microstep = "microstep",
    Limit = "deadline_ns",
    Lag = "lag_ns",
    Location = "location",
    Level = "level",
    Reads = "reads",
    Writes = "writes",
    Skipped = "skipped",
    Age = "age_ns",
    Speed = "speed",
    StartsReady = "starts_ready",
    Begin = "begin_ns",
});

impl Argument {
    pub(crate) fn word(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}
