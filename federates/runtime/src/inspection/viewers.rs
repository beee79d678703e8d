//! The viewers that a process has, so that it can limit them and see them off.

use std::collections::BTreeMap;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::time::Duration;

use lfc_transport::system::{Waker, is_writable};
use parking_lot::{Condvar, Mutex};

/// Taps have a limit of their own, so that there is always room to say so.
const MOST_VIEWERS: usize = 256;
const MOST_TAPS: usize = 128;
/// How long the end of a run waits for a viewer that takes nothing.
const PATIENCE: Duration = Duration::from_millis(100);
/// How many times as long it waits for its own threads, on a busy host.
const ROUNDS: usize = 20;

#[derive(Default)]
pub(super) struct Viewers {
    state: Mutex<State>,
    one_has_left: Condvar,
    /// Tells the thread that listens of the end.
    pub waker: OnceLock<Waker>,
}

#[derive(Default)]
struct State {
    present: BTreeMap<u64, Entry>,
    admitted: u64,
    is_closed: bool,
}

struct Entry {
    socket: UnixStream,
    is_tap: bool,
}

/// A viewer counts for as long as this lasts.
pub(super) struct Admission<'a> {
    viewers: &'a Viewers,
    number: u64,
}

impl State {
    fn taps(&self) -> impl Iterator<Item = &UnixStream> {
        self.present.values().filter(|it| it.is_tap).map(|it| &it.socket)
    }
}

impl Viewers {
    pub(super) fn admit(&self, socket: &impl AsFd) -> Option<Admission<'_>> {
        let socket = socket.as_fd().try_clone_to_owned().ok()?.into();
        let mut state = self.state.lock();
        if state.is_closed || state.present.len() >= MOST_VIEWERS {
            return None;
        }
        state.admitted += 1;
        let number = state.admitted;
        state.present.insert(number, Entry { socket, is_tap: false });
        Some(Admission { viewers: self, number })
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.is_closed, true) {
            return;
        }
        self.waker.get().inspect(|waker| waker.wake());
        // Either wakes the viewer's thread.
        for Entry { socket, is_tap } in state.present.values() {
            socket.shutdown(if *is_tap { Shutdown::Read } else { Shutdown::Both }).ok();
        }
        for round in 1..=ROUNDS {
            self.one_has_left.wait_while_for(&mut state, |it| it.taps().count() > 0, PATIENCE);
            for socket in state.taps().filter(|&socket| round == ROUNDS || !is_writable(socket)) {
                socket.shutdown(Shutdown::Both).ok();
            }
        }
    }
}

impl Admission<'_> {
    /// From now on, the end of the run lets it send what it has.
    pub(super) fn become_tap(&self) -> Result<(), String> {
        let mut state = self.viewers.state.lock();
        if state.taps().count() >= MOST_TAPS {
            return Err(format!("its process has {MOST_TAPS} ports watched, which is the limit"));
        }
        state.present.entry(self.number).and_modify(|it| it.is_tap = true);
        Ok(())
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        if let Some(entry) = self.viewers.state.lock().present.remove(&self.number) {
            // A child that users' code has forked would keep it open.
            entry.socket.shutdown(Shutdown::Both).ok();
        }
        self.viewers.one_has_left.notify_all();
    }
}
