//! What another build must have in common with a run, for one of its federates to be swapped in.

use lfc_protocol::{ChannelKind, Continuity, Delay};

use crate::{
    Connection, Encoding, FederateId, PartitionId, Plan, PortId, Portable, flag_of, short_list,
    units,
};

/// Frames name a channel by its position. Nearly every other difference moves some too.
const NUMBERING: &str = "the numbering of its connections among the program's";

impl Plan {
    /// All that the others rely on in a federate: each subject, and what is so of it, in words.
    pub fn interface(&self, id: FederateId) -> Vec<(String, String)> {
        let (program, own) = (&self.program, self.program.own_partition(id));
        let mut facts = vec![];
        let is_inside = |reactor: &crate::Reactor| reactor.partition == Some(own);
        for (port, it) in PortId::all(&program.ports) {
            let reactor = &program.reactors[it.reactor];
            let parent = reactor.parent.map(|parent| &program.reactors[parent.reactor]);
            if is_inside(reactor) && !parent.is_some_and(is_inside) && !it.name.contains('.') {
                facts.push((format!("the port `{}`", program.port_path(port)), "there".into()));
            }
        }

        let channels = self.lookahead.graph.channels.iter().enumerate();
        let mut channels: Vec<_> =
            channels.filter(|it| it.1.kind != ChannelKind::Junction).collect();
        let stops = channels.iter().filter(|(_, it)| it.kind == ChannelKind::Stops);
        let senders = stops
            .map(|(_, it)| PartitionId::new(it.from))
            .collect::<std::collections::BTreeSet<_>>();
        channels.retain(|(_, it)| [it.from, it.to].contains(&own.index()));
        for &(number, channel) in &channels {
            let Some(&connection) = self.wiring.channels.get(number) else { continue };
            let mut text = self.describe_connection(&program.connections[connection]);
            if channel.continuity == Continuity::Retained {
                text += ", retained for a restart or a checkpoint";
            }
            facts.push((format!("the connection {}", program.connection_name(connection)), text));
        }

        let process = &program.processes[program.processes_by_federate()[id.index()]];
        let neighbors = process.group.federates.iter().map(|&id| &*program.federates[id].name);
        let restart = if self.returns(id).restart.is_some() { "on" } else { "off" };
        let general = [
            ("the list of federates", names(program.partitions.iter().map(|it| &*it.name))),
            ("the list of those in its process", names(neighbors)),
            (
                "the list of those that can request a stop in a fast run",
                names(senders.iter().map(|&id| &*program.partitions[id].name)),
            ),
            ("`@restart`", restart.into()),
            (NUMBERING, format!("{:?}", Vec::from_iter(channels.iter().map(|it| it.0)))),
        ];
        facts.extend(general.into_iter().map(|(subject, text)| (subject.into(), text)));
        facts.extend(self.shared_settings());
        facts
    }

    /// How the interface of a federate from another build differs from this plan's, if it does.
    pub fn difference(&self, id: FederateId, other: &[(String, String)]) -> Option<String> {
        let own = self.interface(id);
        let find = |facts: &[(String, String)], subject: &str| {
            facts.iter().find(|fact| fact.0 == subject).map(|fact| fact.1.clone())
        };
        let mut lines = vec![];
        for (subject, text) in &own {
            match find(other, subject) {
                Some(new) if new == *text => {}
                Some(new) => lines.push(format!("{subject} is {new}, but in the run it is {text}")),
                None => lines.push(format!("it lacks {subject}")),
            }
        }
        let added = other.iter().filter(|(subject, _)| find(&own, subject).is_none());
        lines.extend(added.map(|(subject, _)| format!("the run lacks {subject}")));
        if lines.len() > 1 {
            lines.retain(|line| !line.starts_with(NUMBERING));
        }
        (!lines.is_empty()).then(|| short_list(lines.into_iter(), "\n  "))
    }

    fn describe_connection(&self, connection: &Connection) -> String {
        let wire = connection.wire.as_ref();
        let mut text = match (wire.and_then(|it| it.widening.as_ref()), &connection.stored.ty) {
            (Some((from, to)), _) => format!("of `{}`, widened to `{}`", spell(from), spell(to)),
            (None, Some(ty)) => format!("of `{}`", spell(ty)),
            (None, None) => match wire.map(|wire| &wire.spelling).filter(|it| !it.is_empty()) {
                Some(spelling) => format!("of `{spelling}`"),
                None => "of no type".into(),
            },
        };
        text += match wire.map(|wire| wire.encoding) {
            Some(Encoding::Proto) => ", in Protocol Buffers",
            Some(Encoding::Device) => ", on a device",
            _ => "",
        };
        let delay = connection.delay(|time| self.options.least(time));
        if delay != Delay::NONE {
            text += &format!(", after {}", units::format(delay.nanos()));
        }
        text + &connection.keep.map_or(String::new(), |count| format!(", with `@keep({count})`"))
    }

    fn shared_settings(&self) -> impl Iterator<Item = (String, String)> {
        let (options, settings) = (&self.options, &self.options.settings);
        let switch = |is_on| String::from(if is_on { "on" } else { "off" });
        let fixed = [
            ("the timeout", settings.timeout.map_or("none".into(), units::format)),
            ("`settle`", switch(settings.settles)),
            ("`fast`", switch(settings.fast)),
            ("`--speed`", options.speed().to_string()),
            ("`deadlines`", switch(!settings.ignores_deadlines)),
            ("decentralized coordination", switch(settings.decentralized)),
            ("`start: ready`", switch(settings.starts_ready)),
            ("the delay of a stop", units::format(settings.stop_delay)),
            ("`--checkpoint`", switch(options.flags.checkpoint.is_some())),
            ("`--resume`", switch(options.flags.resume.is_some())),
        ];
        let given = options.arguments.list(&self.program);
        let given = given
            .map(|(path, text)| (format!("the flag `{}`", flag_of(&path)), format!("`{text}`")));
        fixed.into_iter().map(|(subject, text)| (subject.into(), text)).chain(given)
    }
}

fn names<'a>(all: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", Vec::from_iter(all).join(", "))
}

/// With the fields and variants, which can change while a name stays.
fn spell(ty: &Portable) -> String {
    match ty {
        Portable::Array(item, length) => format!("{}[{length}]", spell(item)),
        Portable::List(item) => format!("{}[]", spell(item)),
        Portable::Optional(item) => format!("{}?", spell(item)),
        Portable::Enum(it) => format!("{} {{ {} }}", it.name, it.variants.join(", ")),
        Portable::Struct(it) => {
            let fields = it.fields.iter().map(|it| format!("{}: {}", it.name, spell(&it.ty)));
            format!("{} {{ {} }}", it.name, Vec::from_iter(fields).join(", "))
        }
        _ => ty.to_string(),
    }
}
