//! Keeps the latest value of each output of a reactor that is stepped, or writes each down for a test.

use std::fs::File;
use std::io::Write;

use lfc_program::{Boundary, Encoding, PartitionId, PortId};
use lfc_protocol::{Tag, codec};

use crate::federate::Federate;
use crate::inspection::settled_at;
use crate::slots::{Slot, Type};
use crate::writer::Writer;

/// What a reactor has sent on one output.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The latest value, in the wire format. Empty until there is one.
    pub bytes: Vec<u8>,
    /// Whether it was set in the latest advance.
    pub is_new: bool,
}

/// It is behind the scheduler's lock.
pub(crate) struct OutputWatch {
    federate: &'static Federate,
    /// By the stage before which each has its value: after that, a reader may take it over.
    watched: Vec<(u64, usize, Slot, Type)>,
    tag: Option<Tag>,
    /// How many of those have been looked at in this tag.
    seen: usize,
    pub outputs: Vec<Output>,
    /// Set in a test.
    log: Option<File>,
}

impl OutputWatch {
    pub(crate) fn new(federate: &'static Federate, ports: &[PortId]) -> Self {
        let (plan, instances) = (federate.plan, federate.instances());
        let watch = |(at, &port): (usize, &PortId)| {
            let (signal, owner) = (plan.wiring.port(port), plan.viewed(port).owner);
            (settled_at(plan, signal), at, instances.slot(signal), instances.port_type(owner))
        };
        let mut watched = Vec::from_iter(ports.iter().enumerate().map(watch));
        watched.sort_by_key(|it| it.0);
        Self {
            federate,
            watched,
            tag: None,
            seen: 0,
            log: None,
            outputs: vec![Output::default(); ports.len()],
        }
    }

    /// `None` unless the program is a reactor under test, and that is in this partition.
    pub(crate) fn for_test(
        federate: &'static Federate,
        id: PartitionId,
    ) -> Result<Option<Box<Self>>, String> {
        let (program, folder) =
            (&federate.plan.program, federate.plan.options.flags.table.as_ref());
        let Some(folder) = folder.filter(|_| program.partition_of(Boundary::REACTOR) == id) else {
            return Ok(None);
        };
        let path = folder.join(Boundary::OUTPUTS_FILE);
        let log = File::create(&path)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(Some(Box::new(Self {
            log: Some(log),
            ..Self::new(federate, &Boundary::of(program).outputs)
        })))
    }

    /// Call it before each stage's reactions, and at the end of the tag.
    pub(crate) fn review(&mut self, tag: Tag, open_stage: u64) {
        if self.tag.replace(tag) != Some(tag) {
            self.seen = 0;
            // So nothing depends on how fast the caller steps, or how far.
            if self.log.is_none() {
                self.federate.clock.hold_at(tag.time);
            }
        }
        while let Some(&(_, at, slot, ty)) =
            self.watched.get(self.seen).filter(|it| it.0 <= open_stage)
        {
            self.seen += 1;
            if !slot.is_present() {
                continue;
            }
            let (mut writer, output) = (Writer::new(None), &mut self.outputs[at]);
            if let Err(cause) = slot.encode(ty, Encoding::Portable, &mut writer) {
                let plan = self.federate.plan;
                let port = Boundary::of(&plan.program).outputs[at];
                return self.federate.fail(format!("`{}`: {cause}", plan.program.port_path(port)));
            }
            output.bytes.clear();
            writer.finish().parts().for_each(|part| output.bytes.extend_from_slice(part));
            output.is_new = true;
            if let Some(log) = &mut self.log {
                let entry = codec::encode(&(at, tag, &output.bytes));
                let written =
                    log.write_all(&[&(entry.len() as u64).to_le_bytes(), &entry[..]].concat());
                written.unwrap_or_else(|error| {
                    self.federate.fail(format!("cannot note an output: {error}"))
                });
            }
        }
    }
}
