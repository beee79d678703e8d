//! All that a process derives from a program and its command line before the run.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::{CausalityLoop, Lookahead, Options, Program, Wiring};

pub struct Plan {
    pub program: Program,
    pub options: Options,
    pub wiring: Wiring,
    pub lookahead: Lookahead,
}

impl Plan {
    pub fn new(program: Program, options: Options) -> Result<Self, CausalityLoop> {
        let wiring = Wiring::new(&program)?;
        let lookahead = Lookahead::new(&program, &wiring, &options);
        Ok(Self { program, options, wiring, lookahead })
    }

    /// For the program that was built into `directory`, or else around the running executable. Ends
    /// the process if the arguments are wrong or ask for help.
    pub fn load(
        directory: Option<&Path>,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<Self, String> {
        let program = match directory {
            Some(directory) => Program::load(directory)?,
            None => {
                let path = std::env::current_exe();
                let path = path.map_err(|error| format!("cannot find this executable: {error}"))?;
                Program::load(path.ancestors().nth(2).unwrap_or(&path))?
            }
        };
        let options = Options::parse(&program, arguments).unwrap_or_else(|error| error.exit());
        Self::new(program, options).map_err(|_| "the program has a causality loop".into())
    }

    /// Equal in processes that agree on all that coordination depends on.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let settings = &self.options.settings;
        (self.program.to_bytes(), settings.timeout, settings.fast).hash(&mut hasher);
        for argument in &self.options.arguments {
            argument.as_ref().map(|argument| &argument.text).hash(&mut hasher);
        }
        hasher.finish()
    }
}
