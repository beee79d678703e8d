//! The way that each connection's values take, for `build -v`.

use lfc_model::{Diagnostic, Severity};
use lfc_program::{Connection, Encoding, ProcessId, Program};

/// A note for each connection.
pub fn describe_paths(program: &Program) -> Vec<Diagnostic> {
    let process_of = program.processes_by_federate();
    let note = |connection: &Connection| {
        let [from, to] = [connection.from, connection.to].map(|port| program.port_name(port));
        Diagnostic::new(
            Severity::Note,
            format!("`{from}` -> `{to}`: {}", path(program, &process_of, connection)),
        )
    };
    program.connections.iter().map(note).collect()
}

fn path(program: &Program, process_of: &[ProcessId], connection: &Connection) -> String {
    let [from, to] = [connection.from, connection.to].map(|port| &program.ports[port]);
    let Some(wire) = &connection.wire else {
        return if from.device { "on the device, by pointer" } else { "shared in memory" }.into();
    };
    let [sender, receiver] = [from, to].map(|port| program.federate_of(port.reactor));
    let processes = [sender, receiver].map(|it| process_of[it.index()]);
    let crossing = match wire.encoding {
        Encoding::Device if processes[0] == processes[1] => {
            return "on the device, by pointer".into();
        }
        Encoding::Device => {
            return "on the device, in shared memory, or by pinned staging where that is refused"
                .into();
        }
        _ if processes[0] == processes[1] && wire.can_share => {
            "by pointer where that is safe, or else copied"
        }
        _ if processes[0] == processes[1] => "copied in memory",
        Encoding::Portable => "sent in the portable format",
        Encoding::Native => "sent in the language's own format",
        Encoding::Proto => "sent as Protocol Buffers",
        Encoding::Sketch => unreachable!("only viewers get it"),
    };
    let steps = [
        from.device.then(|| "from the device by pinned staging".into()),
        Some(crossing.into()),
        wire.widening.as_ref().map(|(from, to)| format!("from `{from}` to `{to}`")),
        to.device.then(|| "to the device by pinned staging".into()),
    ];
    steps.into_iter().flatten().collect::<Vec<String>>().join(", ")
}
