//! Serves the page of `lfc-multi watch`, for a live run or a recording.
//!
//! The page asks, and asks again once it has drawn the answer, so nothing piles up for a slow one.
//! `guard` refuses the requests of strangers, and `routes` answers the rest
//! from a `Source`: `live` or `recorded`. `page/` has what the browser runs.

mod answers;
mod decimation;
mod following;
mod guard;
mod lease;
mod live;
mod numbers;
mod recorded;
mod routes;
mod shown;
#[cfg(test)]
mod tests;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use lfc_records::recording::PortReader;

use crate::live::Run;
use answers::Source;
use guard::Guard;
pub use routes::Draw;
use routes::Routes;

/// It listens, on loopback only, but answers nothing until it is told what to serve.
pub struct Server {
    listener: TcpListener,
    port: u16,
    guard: Guard,
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Result<Self, String> {
        let explain = |error| format!("cannot listen on port {port}: {error}");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(explain)?;
        let port = listener.local_addr().map_err(explain)?.port();
        Ok(Self { listener, port, guard: Guard::new()? })
    }

    /// Of the page. Whoever has it can see all the data.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.guard.secret())
    }

    /// It goes on after the run has ended, with the last values.
    pub fn serve_run(self, run: Run, draw: Draw) -> ! {
        self.serve(Box::new(live::Live::new(run)), draw)
    }

    /// `name` is its heading.
    pub fn serve_recording(self, name: String, reader: Arc<PortReader>, draw: Draw) -> ! {
        self.serve(Box::new(recorded::Recorded::new(name, reader)), draw)
    }

    fn serve(self, source: Box<dyn Source>, draw: Draw) -> ! {
        let routes = Routes::new(source, draw);
        lfc_transport::http::serve(&self.listener, &|request| match self.guard.admit(request) {
            Ok(target) => routes.answer(target),
            Err(refusal) => refusal,
        })
    }
}
