//! Keeps a large message from overrunning a reader on this host.
//!
//! RustDDS sends all of one at once, and a usual socket holds three of its datagrams. What is lost it
//! repairs at 200 kB/s. A network paces itself, but on loopback the sender has to look and wait.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::{c_int, c_void};
use std::time::{Duration, Instant};

use libc::{AF_INET, sockaddr, sockaddr_in, socklen_t};

/// Only a datagram on loopback is ever larger.
const LARGE: usize = 16 << 10;
/// With this much in it, a socket has room for one more of any size.
const MOST_QUEUED: u64 = 80 << 10;
const LONGEST_WAIT: Duration = Duration::from_millis(200);

unsafe extern "C" {
    fn __real_sendto(
        socket: c_int,
        bytes: *const c_void,
        size: usize,
        flags: c_int,
        to: *const sockaddr,
        length: socklen_t,
    ) -> isize;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_sendto(
    socket: c_int,
    bytes: *const c_void,
    size: usize,
    flags: c_int,
    to: *const sockaddr,
    length: socklen_t,
) -> isize {
    // SAFETY: the arguments are those of `sendto`, so `to` has `length` bytes.
    unsafe {
        if size > LARGE
            && length as usize == size_of::<sockaddr_in>()
            && c_int::from((*to).sa_family) == AF_INET
        {
            wait_for_room(u16::from_be((*to.cast::<sockaddr_in>()).sin_port));
        }
        __real_sendto(socket, bytes, size, flags, to, length)
    }
}

/// A reader that is frozen, or is this very thread, is not waited for again until it has caught up.
fn wait_for_room(port: u16) {
    thread_local!(static STUCK: RefCell<HashSet<u16>> = RefCell::default());
    let start = Instant::now();
    STUCK.with_borrow_mut(|stuck| {
        while queued(port) > MOST_QUEUED {
            if stuck.contains(&port) || start.elapsed() > LONGEST_WAIT {
                stuck.insert(port);
                return;
            }
            std::thread::sleep(Duration::from_micros(20));
        }
        stuck.remove(&port);
    });
}

/// The bytes that wait in the fullest socket with this port.
fn queued(port: u16) -> u64 {
    let (table, ending) =
        (std::fs::read_to_string("/proc/net/udp").unwrap_or_default(), format!(":{port:04X}"));
    let of_line = |line: &str| {
        let mut columns = line.split_whitespace();
        columns.nth(1).filter(|address| address.ends_with(&ending))?;
        u64::from_str_radix(columns.nth(2)?.split_once(':')?.1, 16).ok()
    };
    table.lines().filter_map(of_line).max().unwrap_or(0)
}
