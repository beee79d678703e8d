//! The messages of `@device` ports. One for another such port has the value's arrays on the device,
//! and then the rest of it as on the wire.

use lfc_abi::raw;

use crate::codec::Codec;
use crate::device::Buffer;
use crate::message::{Failure, Sink, Source};
use crate::wire::Wire;

pub(crate) const MISFIT: &str = "the size of the message does not fit its type";
const NO_PROTO: &str = "a `@device` port cannot use `serializer \"proto\"`";

/// The encodings of a `@device` port.
pub(crate) struct OnDevice;

impl<T: Wire> Codec<T> for OnDevice {
    fn has(encoding: u32) -> bool {
        matches!(encoding, raw::PORTABLE | raw::DEVICE)
    }

    fn encode(value: &T, encoding: u32, message: &mut dyn Sink) -> Result<(), Failure> {
        match encoding {
            raw::PORTABLE => value.encode(message),
            raw::DEVICE => {
                let mut outgoing = Outgoing::default();
                value.encode_on_device(&mut outgoing)?;
                outgoing.send(message)
            }
            _ => Err(NO_PROTO.into()),
        }
    }

    fn decode(encoding: u32, message: &mut Source) -> Result<T, Failure> {
        match encoding {
            raw::PORTABLE => T::decode(message),
            raw::DEVICE => {
                let mut arrived = Arrived::receive(message, T::DEVICE_ARRAYS);
                T::decode_on_device(message, &mut arrived)
            }
            _ => Err(NO_PROTO.into()),
        }
    }
}

/// A message being written. As a [`Sink`], it is the host's part.
#[derive(Default)]
pub struct Outgoing {
    arrays: Vec<raw::GpuArray>,
    on_host: Vec<u8>,
}

impl Outgoing {
    /// The value that is being encoded holds the buffer, which has this many bytes.
    pub(crate) fn add(&mut self, buffer: &Buffer, size: usize) {
        self.arrays.push(raw::GpuArray { buffer: buffer.address, size });
    }

    pub(crate) fn send(self, message: &mut dyn Sink) -> Result<(), Failure> {
        let writer = message.writer().ok_or("only the runtime can send device memory")?;
        // SAFETY: the value holds the buffers, and the writer is live.
        unsafe { raw::lfgpu_send(self.arrays.as_ptr(), self.arrays.len(), writer.0) };
        message.put(&self.on_host);
        Ok(())
    }
}

impl Sink for Outgoing {
    fn put(&mut self, bytes: &[u8]) {
        self.on_host.extend(bytes);
    }
}

/// The arrays of a message that have not been taken yet, each with how many of its bytes were sent.
pub struct Arrived(std::vec::IntoIter<(Buffer, usize)>);

impl Arrived {
    /// Leaves the host's part in the message.
    pub(crate) fn receive(message: &mut Source, count: usize) -> Self {
        let (bytes, mut arrays) = (message.part(), vec![raw::GpuArray::default(); count]);
        // SAFETY: these are the bytes of the slice, and there is room for `count` arrays.
        let taken =
            unsafe { raw::lfgpu_receive(bytes.as_ptr(), bytes.len(), arrays.as_mut_ptr(), count) };
        *bytes = &bytes[taken..];
        let arrays = arrays.into_iter().map(|array| (Buffer::new(array.buffer), array.size));
        Self(arrays.collect::<Vec<_>>().into_iter())
    }

    pub(crate) fn next_array(&mut self) -> (Buffer, usize) {
        self.0.next().expect("as many arrays as the type has")
    }
}
