//! Keeps out other users of the host, and other pages in the user's browser.

use subtle::ConstantTimeEq;

use lfc_transport::http::{Request, Response};

pub(super) struct Guard {
    secret: String,
}

impl Guard {
    pub(super) fn new() -> Result<Self, String> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| format!("no randomness: {error}"))?;
        Ok(Self { secret: format!("{:032x}", u128::from_le_bytes(secret)) })
    }

    pub(super) fn secret(&self) -> &str {
        &self.secret
    }

    /// Gives what follows `/SECRET/` in the request's address.
    pub(super) fn admit<'a>(&self, request: &Request<'a>) -> Result<&'a str, Response> {
        let refuse = |reason| Err(Response::refusal("403 Forbidden", reason));
        let host = match request.header("Host")[..] {
            [host] if is_loopback(host) => host,
            _ => return refuse("open this page at 127.0.0.1 or localhost"),
        };
        if request.header("Origin").iter().any(|it| it.strip_prefix(b"http://") != Some(host)) {
            return refuse("other pages may not read this one");
        }
        match request.target.strip_prefix('/').and_then(|path| path.split_once('/')) {
            Some((secret, rest)) if secret.as_bytes().ct_eq(self.secret.as_bytes()).into() => {
                Ok(rest)
            }
            _ => refuse("open the whole address that `lfc-multi watch` printed, with its last `/`"),
        }
    }
}

/// Any other name may be a stranger's, made to lead here. The port may differ, as a tunnel's does.
fn is_loopback(host: &[u8]) -> bool {
    let rests = ["127.0.0.1", "localhost", "[::1]"].map(|name| host.strip_prefix(name.as_bytes()));
    rests.into_iter().flatten().any(|rest| match rest {
        [b':', port @ ..] => port.iter().all(u8::is_ascii_digit),
        rest => rest.is_empty(),
    })
}
