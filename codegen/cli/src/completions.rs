//! `lfc-multi completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::console::{Console, deliver};

#[derive(Args)]
pub struct Options {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(options: &Options, console: &mut Console) -> bool {
    // The generator panics if it cannot write.
    let mut script = vec![];
    clap_complete::generate(options.shell, &mut Arguments::command(), "lfc-multi", &mut script);
    console.show(deliver(&script).err());
    console.errors() == 0
}
