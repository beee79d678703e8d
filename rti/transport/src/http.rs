//! As much of HTTP/1.1 as those need that only read. Any user of the host can connect, so what a
//! connection may take is bounded before anyone has seen its secret.

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

/// Browsers send the cookies of every other server on this host, too.
pub const MOST_HEAD_BYTES: usize = 64 << 10;
const MOST_HEADERS: usize = 64;
const MOST_CONNECTIONS: usize = 128;
/// For the whole head of a request, and for each write.
const PATIENCE: Duration = Duration::from_secs(30);

/// The page runs only its own script, talks only to this server, and cannot turn text into markup.
/// Its address has the secret, so that is neither passed on nor stored.
const HEADERS: &str = "\
    Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n\
    Referrer-Policy: no-referrer\r\n\
    Cache-Control: no-store\r\n\
    X-Content-Type-Options: nosniff\r\n\
    Cross-Origin-Opener-Policy: same-origin\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\n";

/// A `GET`, with no body.
pub struct Request<'a> {
    /// The path and the query.
    pub target: &'a str,
    headers: &'a [httparse::Header<'a>],
}

impl Request<'_> {
    /// All the values that a header has.
    pub fn header(&self, name: &str) -> Vec<&[u8]> {
        let named = self.headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value).collect()
    }
}

/// What a request gets.
pub struct Response {
    status: &'static str,
    media_type: &'static str,
    body: Cow<'static, [u8]>,
}

impl Response {
    /// With status 200.
    pub fn ok(media_type: &'static str, body: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { status: "200 OK", media_type, body: body.into() }
    }

    /// `status` is such as `404 Not Found`. It ends the connection.
    pub fn refusal(status: &'static str, reason: &str) -> Self {
        Self { status, media_type: "text/plain; charset=utf-8", body: Vec::from(reason).into() }
    }

    fn write(&self, mut stream: &TcpStream, is_last: bool) -> io::Result<()> {
        let Self { status, media_type, body } = self;
        let (length, closing) = (body.len(), if is_last { "Connection: close\r\n" } else { "" });
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {media_type}\r\nContent-Length: {length}\r\n\
             {closing}{HEADERS}\r\n"
        );
        stream.write_all(head.as_bytes())?;
        stream.write_all(body)
    }
}

type Answer<'a> = &'a (dyn Fn(&Request) -> Response + Sync);

/// Each connection has a thread.
pub fn serve(listener: &TcpListener, answer: Answer) -> ! {
    struct Place<'a>(&'a AtomicUsize);
    impl Drop for Place<'_> {
        fn drop(&mut self) {
            self.0.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let open = AtomicUsize::new(0);
    thread::scope(|scope| {
        loop {
            let Ok((stream, _)) = listener.accept() else {
                // Out of descriptors, for now.
                thread::sleep(Duration::from_millis(100));
                continue;
            };
            let (others, place) = (open.fetch_add(1, Ordering::Relaxed), Place(&open));
            if others < MOST_CONNECTIONS {
                let _ = thread::Builder::new().spawn_scoped(scope, move || {
                    let _place = place;
                    let _ = converse(&stream, answer);
                });
            }
        }
    })
}

fn converse(stream: &TcpStream, answer: Answer) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let (mut unread, mut deadline) = (vec![], Instant::now() + PATIENCE);
    loop {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let (response, length) = match head.parse(&unread) {
            Ok(httparse::Status::Complete(length)) => (respond(&head, answer), length),
            Ok(_) if unread.len() < MOST_HEAD_BYTES => {
                read_more(stream, &mut unread, deadline)?;
                continue;
            }
            Ok(_) => (Response::refusal("431 Request Header Fields Too Large", "too long"), 0),
            Err(error) => (Response::refusal("400 Bad Request", &error.to_string()), 0),
        };
        // So a stranger cannot keep a connection by asking again and again.
        let is_last = !response.status.starts_with('2') || head.version != Some(1);
        response.write(stream, is_last)?;
        if is_last {
            return close(stream);
        }
        unread.drain(..length);
        deadline = Instant::now() + PATIENCE;
    }
}

fn respond(head: &httparse::Request, answer: Answer) -> Response {
    let request = Request { target: head.path.unwrap_or_default(), headers: head.headers };
    let has_body = ["Content-Length", "Transfer-Encoding"].map(|name| request.header(name).len());
    if head.method != Some("GET") || has_body != [0, 0] {
        return Response::refusal("400 Bad Request", "only GET is served, with no body");
    }
    answer(&request)
}

fn read_more(mut stream: &TcpStream, unread: &mut Vec<u8>, deadline: Instant) -> io::Result<()> {
    // A timeout of zero is an error, as it should be here.
    stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
    let mut block = [0; 4096];
    match stream.read(&mut block)? {
        0 => return Err(io::ErrorKind::UnexpectedEof.into()),
        count => unread.extend(&block[..count]),
    }
    Ok(())
}

/// To close with bytes unread would reset the connection, and the peer might lose the response.
fn close(stream: &TcpStream) -> io::Result<()> {
    stream.shutdown(Shutdown::Write)?;
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        read_more(stream, &mut vec![], deadline)?;
    }
}
