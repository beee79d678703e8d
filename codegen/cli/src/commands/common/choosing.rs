//! Which running program a command looks at.

use clap::Args;
use lfc_inspect::live::Run;

#[derive(Args)]
pub(crate) struct Choosing {
    /// Which run, if you have several: its digits from `ps`, its `--id`, or its program's name
    #[arg(long, value_name = "RUN")]
    pub run: Option<String>,
}

impl Choosing {
    pub(crate) fn find(&self) -> Result<Run, String> {
        Run::find(self.run.as_deref())
    }
}
