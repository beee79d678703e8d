//! State variables as a checkpoint keeps them: one after the other, in the wire format.

use crate::message::{Failure, Sink, Source};
use crate::wire::Wire;

/// Where a reactor saves its state.
pub struct StateWriter<'m>(pub(crate) &'m mut dyn Sink);

/// What it restores that from.
pub struct StateReader<'m>(Source<'m>);

impl Sink for StateWriter<'_> {
    fn put(&mut self, bytes: &[u8]) {
        self.0.put(bytes);
    }

    fn is_state(&self) -> bool {
        true
    }
}

impl StateWriter<'_> {
    /// Appends a variable.
    pub fn save(&mut self, name: &str, variable: &impl Wire) -> Result<(), Failure> {
        variable.encode(self).map_err(|failure| format!("in `{name}`, {failure}"))
    }
}

impl<'m> StateReader<'m> {
    pub(crate) fn new(bytes: &'m [u8]) -> Self {
        let mut source = Source::new(bytes);
        source.is_state = true;
        Self(source)
    }

    /// Gives a variable the next value.
    pub fn restore<T: Wire>(&mut self, name: &str, variable: &mut T) -> Result<(), Failure> {
        *variable = T::decode(&mut self.0).map_err(|failure| format!("in `{name}`, {failure}"))?;
        Ok(())
    }

    /// Fails if there is more.
    pub fn finish(&self) -> Result<(), Failure> {
        match self.0.remaining() {
            0 => Ok(()),
            extra => Err(format!("{extra} bytes were saved beyond its variables")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn state_keeps_times_that_no_port_carries_and_must_be_whole() {
        let (times, mut writes) = ([Duration::MAX, Duration::from_nanos(7)], Vec::<Vec<u8>>::new());
        StateWriter(&mut writes).save("times", &times).unwrap();
        let restore = |bytes: &[u8]| {
            let (mut reader, mut variable) = (StateReader::new(bytes), [Duration::ZERO; 2]);
            reader.restore("times", &mut variable).and(reader.finish()).map(|()| variable)
        };
        let mut bytes = writes.concat();
        assert_eq!(restore(&bytes), Ok(times));
        assert_eq!(restore(&bytes[..18]).unwrap_err(), "in `times`, the message ends too soon");
        bytes.extend([0, 0]);
        assert!(restore(&bytes).unwrap_err().starts_with("2 bytes were saved beyond"));
        bytes[16..20].fill(0xff);
        assert!(restore(&bytes).unwrap_err().contains("too long for a `Duration`"));
    }
}
