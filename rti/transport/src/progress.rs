//! A line at the foot of a terminal that says how far a long run has come.
//!
//! A program prints as it likes, so the line is kept outside the part of the screen that scrolls.

#![expect(clippy::disallowed_methods, reason = "only a run that owns its process makes a line")]

use std::io::{IsTerminal, stderr};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp, tcgetwinsize};

/// How often the line is drawn.
pub const PERIOD: Duration = Duration::from_millis(250);
/// A run that is shorter than this shows nothing.
const QUIET: Duration = Duration::from_secs(2);
const BAR: usize = 20;

/// The terminal belongs to the whole process, and so does this.
static STATE: AtomicU8 = AtomicU8::new(HIDDEN);
const HIDDEN: u8 = 0;
const SHOWN: u8 = 1;
const REMOVED: u8 = 2;

/// Of one run, on standard error.
pub struct ProgressLine {
    /// The logical time at which the run ends.
    end: i64,
    begun: Instant,
    drawn: Instant,
    /// The first time that it was told of, and when. A run may resume from any.
    first: Option<(Instant, i64)>,
    /// Those of each partition at the last look.
    times: Vec<i64>,
    reached: i64,
}

impl ProgressLine {
    /// `None` where nobody would see it.
    pub fn new(end: i64) -> Option<Self> {
        let is_seen =
            stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb");
        let now = Instant::now();
        is_seen.then(|| Self {
            end,
            begun: now,
            drawn: now,
            first: None,
            times: vec![],
            reached: 0,
        })
    }

    /// `times` gives the logical time of each partition, if it is time to draw.
    pub fn update(&mut self, times: impl FnOnce() -> Vec<i64>) {
        let now = Instant::now();
        if now - self.drawn < PERIOD {
            return;
        }
        let (times, before) = (times(), std::mem::take(&mut self.times));
        // One that has nothing to do stays at its last tag, and holds nobody back.
        let moving =
            times.iter().enumerate().filter(|&(at, time)| before.get(at).unwrap_or(&0) != time);
        self.reached =
            moving.map(|(_, &time)| time).min().unwrap_or(0).clamp(self.reached, self.end);
        (self.times, self.drawn) = (times, now);
        let (since, from) = *self.first.get_or_insert((now, self.reached));
        let pace = (self.reached > from)
            .then(|| (now - since).as_secs_f64() / (self.reached - from) as f64);
        if now - self.begun >= QUIET {
            draw(&text(self.reached, self.end, pace));
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        remove();
    }
}

/// `pace` is the seconds that a nanosecond of logical time takes.
fn text(reached: i64, end: i64, pace: Option<f64>) -> String {
    let part = reached as f64 / end as f64;
    let bar = "=".repeat((part * BAR as f64) as usize);
    let [shown, whole] = [reached, end].map(|nanos| length(nanos as f64 / 1e9));
    let left =
        pace.map(|pace| format!(", {} left", length((pace * (end - reached) as f64).ceil())));
    format!(
        "[{bar:BAR$}] {:3}%  {shown} of {whole}{}",
        (part * 100.0) as u8,
        left.unwrap_or_default()
    )
}

fn length(seconds: f64) -> String {
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")];
    let (size, unit) = units.into_iter().find(|it| seconds >= 2.0 * it.0).unwrap_or((1.0, "s"));
    let amount = seconds / size;
    format!(
        "{} {unit}",
        if amount < 10.0 { (amount * 10.0).round() / 10.0 } else { amount.round() }
    )
}

fn draw(text: &str) -> Option<()> {
    // A job in the background, or one that draws the whole screen itself, is left alone.
    let is_ours = tcgetpgrp(stderr()).ok().is_none_or(|group| group == rustix::process::getpgrp())
        && tcgetattr(stderr()).ok()?.local_modes.contains(LocalModes::ICANON);
    if !is_ours {
        return hide(HIDDEN);
    }
    let size = tcgetwinsize(stderr()).ok()?;
    let (rows, columns) = if size.ws_row < 3 { (24, 80) } else { (size.ws_row, size.ws_col) };
    let was_shown = STATE.fetch_max(SHOWN, SeqCst);
    if was_shown == REMOVED {
        return None;
    }
    // To go down and up again scrolls, if the cursor is on the last line.
    let room = if was_shown == SHOWN { "" } else { "\x1bD\x1bM" };
    let (above, width) = (rows - 1, usize::from(columns).saturating_sub(1));
    write(format!("{room}\x1b7\x1b[1;{above}r\x1b[{rows};1H{text:.width$}\x1b[K\x1b8").as_bytes());
    // The process may have begun to end meanwhile.
    (STATE.load(SeqCst) == REMOVED).then(|| write(RESTORE))
}

const RESTORE: &[u8] = b"\x1b7\x1b[r\x1b[999;1H\x1b[K\x1b8";

fn write(bytes: &[u8]) {
    rustix::io::write(stderr(), bytes).ok();
}

fn hide(state: u8) -> Option<()> {
    let before = STATE.fetch_update(SeqCst, SeqCst, |old| (old != REMOVED).then_some(state));
    (before == Ok(SHOWN)).then(|| write(RESTORE))
}

/// Gives the terminal its last line back, for good. A signal's handler may call it.
pub fn remove() {
    hide(REMOVED);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_part_that_is_done_and_the_time_left() {
        const DAY: i64 = 86_400_000_000_000;
        let line = text(73 * DAY, 365 * DAY, Some(1.0 / DAY as f64));
        assert_eq!(line, "[====                ]  20%  73 d of 365 d, 4.9 min left");
        assert_eq!(text(0, 1_500_000_000, None), "[                    ]   0%  0 s of 1.5 s");
    }
}
