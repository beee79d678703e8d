//! An ordered stream of frames in each direction. A frame is its length, then its bytes.

use std::net::SocketAddr;

use lfc_protocol::codec::{self, MAX_FRAME};
use quinn::{Connection, ConnectionError, ReadError, RecvStream, SendStream, VarInt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

use crate::Error;

const LENGTH: usize = size_of::<u32>();
/// The codes that a connection closes with. quinn uses 0 for one that is dropped.
pub(crate) const FINISHED: VarInt = VarInt::from_u32(1);
pub(crate) const ABORTED: VarInt = VarInt::from_u32(2);

pub struct Link {
    pub sender: Sender,
    pub receiver: Receiver,
}

/// Sending never waits: the protocol's own flow control bounds what can pile up.
#[derive(Clone)]
pub struct Sender {
    connection: Connection,
    queue: mpsc::UnboundedSender<Vec<u8>>,
}

pub struct Receiver {
    stream: RecvStream,
    buffer: Vec<u8>,
    /// Of the first frame in the buffer that has not been taken.
    start: usize,
}

impl Link {
    pub(crate) fn new(connection: Connection, (mut out, stream): (SendStream, RecvStream)) -> Self {
        let (queue, mut queued) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            // The receiver hears of a failure too, and reports it.
            while let Some(bytes) = queued.recv().await
                && out.write_chunk(bytes.into()).await.is_ok()
            {}
        });
        let receiver = Receiver { stream, buffer: vec![], start: 0 };
        Self { sender: Sender { connection, queue }, receiver }
    }
}

impl Sender {
    pub fn send(&self, frame: &impl Serialize) {
        let mut bytes = Vec::with_capacity(64);
        bytes.extend([0; LENGTH]);
        codec::encode_into(frame, &mut bytes);
        let length = u32::try_from(bytes.len() - LENGTH).expect("payloads are limited to 1 GiB");
        bytes[..LENGTH].copy_from_slice(&length.to_le_bytes());
        self.queue.send(bytes).ok();
    }

    pub fn remote_address(&self) -> SocketAddr {
        self.connection.remote_address()
    }

    /// Closes the link at once. The other end gets the reason as [`Error::Aborted`].
    pub fn abort(&self, reason: &str) {
        self.connection.close(ABORTED, reason.as_bytes());
    }
}

impl Receiver {
    /// Nothing is lost if the future is dropped.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        loop {
            if let Some(frame) = self.buffered()? {
                return Ok(frame);
            }
            self.buffer.drain(..std::mem::take(&mut self.start));
            let mut chunks: [_; 32] = Default::default();
            let count = match self.stream.read_chunks(&mut chunks).await {
                Ok(Some(count)) => count,
                Ok(None) => return Err(Error::other("the other end closed its stream")),
                Err(ReadError::ConnectionLost(error)) => return Err(error.into()),
                Err(error) => return Err(Error::other(error)),
            };
            chunks[..count].iter().for_each(|chunk| self.buffer.extend_from_slice(chunk));
        }
    }

    /// The next frame, if it has arrived already.
    pub fn buffered<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        let Some((length, rest)) = self.buffer[self.start..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_le_bytes(*length) as usize;
        if length > MAX_FRAME {
            return Err(Error::Other(format!("a frame of {length} bytes is over the limit")));
        }
        let Some(bytes) = rest.get(..length) else { return Ok(None) };
        self.start += LENGTH + length;
        codec::decode(bytes).map(Some).map_err(Error::other)
    }
}

impl From<ConnectionError> for Error {
    fn from(error: ConnectionError) -> Self {
        match error {
            ConnectionError::ApplicationClosed(close) if close.error_code == FINISHED => {
                Self::Finished
            }
            ConnectionError::ApplicationClosed(close) if close.error_code == ABORTED => {
                Self::Aborted(String::from_utf8_lossy(&close.reason).into())
            }
            error => Self::other(error),
        }
    }
}
