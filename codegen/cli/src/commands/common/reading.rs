//! Opens a recording for its ports, with a progress bar, and says what it lacks.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use lfc_model::Diagnostic;
use lfc_program::printable;
use lfc_records::recording::PortReader;

use crate::console::Console;

/// Quicker work shows nothing.
const DELAY: Duration = Duration::from_millis(200);
const STEPS: u64 = 1000;

/// Shows a bar on a terminal while `work` reports shares from 0 to 1, and then erases it.
pub(crate) fn with_progress<T>(
    verb: &'static str,
    console: &Console,
    work: impl FnOnce(&mut dyn FnMut(f64)) -> T,
) -> T {
    // It is hidden unless standard error is a terminal that can erase a line.
    let mut target = Some(ProgressDrawTarget::stderr()).filter(|_| console.is_for_people());
    let style = ProgressStyle::with_template("{msg} [{bar:30}] {percent}% ({eta} left)");
    let style = style.expect("a valid template").progress_chars("=> ");
    let bar = ProgressBar::hidden().with_style(style).with_message(verb);
    bar.set_length(STEPS);
    let (start, mut shown) = (Instant::now(), 0);
    let result = work(&mut |share| {
        let step = (share * STEPS as f64) as u64;
        if step > shown {
            target
                .take_if(|_| start.elapsed() > DELAY)
                .into_iter()
                .for_each(|it| bar.set_draw_target(it));
            shown = step;
            bar.set_position(step);
        }
    });
    bar.finish_and_clear();
    result
}

pub(crate) fn open(path: &Path, console: &Console) -> Result<Arc<PortReader>, Diagnostic> {
    with_progress("Reading", console, |progress| PortReader::open(path, progress))
        .map_err(Diagnostic::error)
}

/// A position among its ports.
pub(crate) fn find_port(reader: &PortReader, name: &str) -> Result<usize, Diagnostic> {
    reader.port(name).map_err(|message| {
        let names = reader.ports.iter().map(|it| &it.name).chain(reader.aliases.keys());
        let help = format!("`lfc-multi info {}` lists the ports", reader.path().display());
        Diagnostic::error(printable(&message)).help(help).suggest(name, names.map(String::as_str))
    })
}

/// The error for one that is damaged or cut short.
pub(crate) fn shortfall(reader: &PortReader) -> Option<Diagnostic> {
    let (path, shortfall) = (reader.path().display(), printable(&reader.shortfall()?));
    Some(Diagnostic::error(format!("{path} is incomplete: {shortfall}")))
}
