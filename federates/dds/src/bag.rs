//! Reads the messages of an MCAP file, a chunk at a time.

use std::fs::File;
use std::path::Path;

use mcap::{Message, MessageStream};
use memmap2::Mmap;

use crate::interface::{BagMessage, Span};

/// They are dropped in this order, since the first two point into the third.
pub(crate) struct Bag {
    latest: Option<Message<'static>>,
    messages: MessageStream<'static>,
    _file: Mmap,
}

impl Bag {
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: a bag is only ever added to, and the mapping does not move when its owner does.
        unsafe {
            let file =
                File::open(path).and_then(|it| Mmap::map(&it)).map_err(|it| it.to_string())?;
            let messages =
                MessageStream::new(std::slice::from_raw_parts(file.as_ptr(), file.len()));
            Ok(Self { latest: None, messages: messages.map_err(|it| it.to_string())?, _file: file })
        }
    }

    pub(crate) fn read(&mut self) -> Result<BagMessage, String> {
        self.latest = self.messages.next().transpose().map_err(|it| it.to_string())?;
        let (latest, none) = (self.latest.as_ref(), Span::of(""));
        Ok(BagMessage {
            topic: latest.map_or(none, |it| Span::of(&it.channel.topic)),
            ty: latest
                .and_then(|it| it.channel.schema.as_ref())
                .map_or(none, |it| Span::of(&it.name)),
            time: latest.map_or(0, |it| it.log_time),
            data: latest.map_or(none, |it| Span::of(&it.data)),
        })
    }
}
