//! The line that a terminal shows while a slow build is compiling.

use std::convert::Infallible;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A quicker build shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(250);

/// Dropping it erases the line. Nothing else may print until then.
pub(crate) struct Progress {
    bar: ProgressBar,
    compiling: Mutex<Vec<String>>,
    /// The thread that draws, which ends when the sender is dropped.
    painter: Option<(Sender<Infallible>, JoinHandle<()>)>,
}

impl Progress {
    pub(crate) fn start(modules: usize, wanted: bool) -> Self {
        let template = "Building [{bar:20}] {pos}/{len} ({elapsed}) {wide_msg}";
        let style = ProgressStyle::with_template(template).expect("a valid template");
        let bar = ProgressBar::hidden().with_style(style.progress_chars("=> "));
        bar.set_length(modules as u64);

        // It is hidden unless standard error is a terminal that can erase a line.
        let target = ProgressDrawTarget::stderr();
        let painter = (wanted && !target.is_hidden()).then(|| {
            let (bar, (sender, receiver)) = (bar.clone(), mpsc::channel());
            let outlasts =
                move |time| receiver.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            let paint = move || {
                if outlasts(DELAY) {
                    bar.set_draw_target(target);
                    bar.tick();
                    while outlasts(REDRAW) {
                        bar.tick();
                    }
                }
            };
            (sender, thread::spawn(paint))
        });
        Self { bar, compiling: Mutex::default(), painter }
    }

    /// Names an executable while `work` makes it, and then counts it as done.
    pub(crate) fn track<R>(&self, name: &str, work: impl FnOnce() -> R) -> R {
        self.update(|compiling| compiling.push(name.into()));
        let result = work();
        self.update(|compiling| compiling.retain(|other| other != name));
        self.bar.inc(1);
        result
    }

    fn update(&self, change: impl FnOnce(&mut Vec<String>)) {
        let mut compiling = self.compiling.lock().expect("no change panics");
        change(&mut compiling);
        self.bar.set_message(compiling.join(", "));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.painter.take() {
            drop(sender);
            let _ = thread.join();
        }
        self.bar.finish_and_clear();
    }
}
