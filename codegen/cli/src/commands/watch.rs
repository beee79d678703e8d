//! `lfc-multi watch`

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use lfc_editor::diagram::{Sketch, draw_sketch};
use lfc_inspect::watch::{Draw, Server};
use lfc_model::Diagnostic;
use serde_json::json;

use super::common::choosing::Choosing;
use super::common::reading::{open, shortfall};
use crate::console::{Console, say};

#[derive(Args)]
pub(crate) struct Options {
    /// A recording to open, in place of a running program
    #[arg(value_hint = ValueHint::FilePath, conflicts_with = "run")]
    recording: Option<PathBuf>,
    #[command(flatten)]
    choosing: Choosing,
    /// The TCP port to listen on, at 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "NUMBER")]
    port: Option<u16>,
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let Err(error) = serve(options, console);
    console.show([Diagnostic::error(error)]);
    false
}

fn serve(options: &Options, console: &Console) -> Result<Infallible, String> {
    let server = Server::bind(options.port.unwrap_or(0))?;
    let Some(path) = &options.recording else {
        let run = options.choosing.find()?;
        let draw = drawer(Sketch::of_program(&run.plan.program));
        announce(&server, console);
        server.serve_run(run, draw)
    };
    let reader = open(path, console).map_err(|error| error.message)?;
    shortfall(&reader).into_iter().for_each(|it| console.print(&Diagnostic::warning(it.message)));
    let draw = drawer(Sketch::of_recording(&reader.manifest));
    announce(&server, console);
    server.serve_recording(
        path.file_name().unwrap_or_default().to_string_lossy().into(),
        reader,
        draw,
    )
}

fn drawer(sketch: Sketch) -> Draw {
    Box::new(move |shows_insides| draw_sketch(&sketch, shows_insides).map_err(|it| it.message))
}

/// It starts no browser, since other users could read the secret on that one's command line.
fn announce(server: &Server, console: &Console) {
    if console.is_for_people() {
        say(io::stderr(), "Open this address in a browser. Ctrl-C stops serving it.");
        say(io::stdout(), &server.address());
    } else {
        say(io::stdout(), &json!({ "address": server.address() }).to_string());
    }
}
