//! Takes the terminal over, and gives it back however the command ends.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use lfc_inspect::live::{Monitor, Snapshot};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::low_level::emulate_default_handler;

use super::screen::Screen;

/// How long a signal may go unnoticed.
const SIGNAL_CHECK: Duration = Duration::from_millis(100);

enum News {
    Snapshot(Snapshot),
    Terminal(io::Result<Event>),
}

/// Why the terminal is given back.
enum Leave {
    Quit,
    Signal(i32),
}

pub(super) fn show(monitor: Monitor, interval: Duration) -> io::Result<()> {
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP] {
        signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
    }
    let (sender, news) = mpsc::channel();
    follow_run(monitor, interval, sender.clone());
    let (mut screen, mut keys) = (Screen::new(), Some(sender));
    loop {
        // This also has a panic restore the terminal.
        let mut terminal = ratatui::try_init()?;
        keys.take().into_iter().for_each(follow_keys);
        let leave = serve(&mut terminal, &mut screen, &news, &caught);
        let restored = ratatui::try_restore().and_then(|()| terminal.show_cursor());
        if restored.is_err() {
            // It would report the same error to the terminal that is gone, and panic.
            std::mem::forget(terminal);
        }
        match leave? {
            Leave::Quit => return restored,
            // It returns only after Ctrl-Z, when the shell resumes the command.
            Leave::Signal(signal) => emulate_default_handler(signal)?,
        }
    }
}

/// A process that does not answer holds a snapshot up, and must not hold up the keys.
fn follow_run(mut monitor: Monitor, interval: Duration, sender: Sender<News>) {
    thread::spawn(move || {
        loop {
            let snapshot = monitor.snapshot();
            let has_ended = snapshot.has_ended;
            if sender.send(News::Snapshot(snapshot)).is_err() || has_ended {
                return;
            }
            thread::sleep(interval);
        }
    });
}

/// On a thread, since `read` does not return once the terminal has hung up.
fn follow_keys(sender: Sender<News>) {
    thread::spawn(move || while sender.send(News::Terminal(event::read())).is_ok() {});
}

fn serve(
    terminal: &mut DefaultTerminal,
    screen: &mut Screen,
    news: &Receiver<News>,
    caught: &AtomicUsize,
) -> io::Result<Leave> {
    let mut has_changed = true;
    loop {
        if let signal @ 1.. = caught.swap(0, Relaxed) {
            return Ok(Leave::Signal(signal as i32));
        }
        if has_changed {
            terminal.draw(|frame| screen.draw(frame))?;
        }
        has_changed = false;
        for item in news.recv_timeout(SIGNAL_CHECK).into_iter().chain(news.try_iter()) {
            has_changed = true;
            match item {
                News::Snapshot(snapshot) => screen.update(&snapshot),
                News::Terminal(event) => {
                    let Event::Key(key) = event? else { continue };
                    match leave_by(key) {
                        Some(leave) => return Ok(leave),
                        None => screen.press(key.code),
                    }
                }
            }
        }
    }
}

/// In raw mode the terminal makes no signals of keys.
fn leave_by(KeyEvent { code, modifiers, .. }: KeyEvent) -> Option<Leave> {
    match (code, modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('q') | KeyCode::Esc, _) | (KeyCode::Char('c'), true) => Some(Leave::Quit),
        (KeyCode::Char('z'), true) => Some(Leave::Signal(SIGTSTP)),
        _ => None,
    }
}
