//! The ports of the one reactor in a program that is built for others to step, or to test.

use crate::{ActionId, PortId, Program, ReactorId};

/// Each list is in the order of the reactor's declarations, with an item for each channel.
#[derive(Debug)]
pub struct Boundary {
    /// Each with the action that gives it values.
    pub inputs: Vec<(PortId, ActionId)>,
    /// The other ports.
    pub outputs: Vec<PortId>,
}

impl Boundary {
    /// That reactor. The main one only holds it.
    pub const REACTOR: ReactorId = ReactorId(1);
    /// In the folder of a test, it has [`Options::inputs`](crate::Options::inputs), encoded.
    pub const INPUTS_FILE: &str = "inputs";
    /// Beside that, it gets each output's position, tag and value, encoded and after its length.
    pub const OUTPUTS_FILE: &str = "outputs";

    /// The program is one that the compiler has made around a reactor.
    pub fn of(program: &Program) -> Self {
        // One with a dot stands in for a child's.
        let is_own = |&id: &PortId| {
            program.ports[id].reactor == Self::REACTOR && !program.ports[id].name.contains('.')
        };
        let fed = ActionId::all(&program.actions).filter_map(|(id, it)| Some((it.input?, id)));
        let inputs = Vec::from_iter(fed.filter(|(port, _)| is_own(port)));
        let is_output = |id: &PortId| inputs.binary_search_by_key(id, |it| it.0).is_err();
        let ports = PortId::all(&program.ports).map(|(id, _)| id);
        Self { outputs: ports.filter(is_own).filter(is_output).collect(), inputs }
    }

    /// What `--set` calls one of its parameters, or one of a reactor inside it.
    pub fn path(program: &Program, parameter: &str) -> String {
        program.path(Self::REACTOR, Some(parameter))
    }
}
