//! Checks the types at the two ends of each connection, and chooses how values travel.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::discriminant;

use lfc_model::{Diagnostic, LanguageRef, LinkEnd, Port, Span, Type, TypeKind};
use lfc_program::{Encoding, Number, PortId, Portable, Program, Stored, Wire};

use crate::split::classes::{Specialized, SpecializedId, common_language};
use crate::split::connections::Route;
use crate::split::instances::Tree;
use crate::split::mismatches;
use crate::split::placement::{Placement, module_of};
use crate::split::ports::{ChannelId, Channels};
use crate::split::reporter::Reporter;
use crate::split::saving;

/// What is asked of each member, by module, class and position.
pub(crate) type Codecs = HashMap<(usize, SpecializedId, usize), Codec>;

#[derive(Clone, Default)]
pub(crate) struct Codec {
    pub encodes: BTreeSet<Encoding>,
    pub decodes: BTreeSet<Encoding>,
    pub stores: BTreeSet<Encoding>,
    pub is_compared: bool,
    pub adopts: Vec<Portable>,
    pub links: Vec<LinkEnd>,
}

pub(crate) fn choose(
    tree: &Tree,
    placement: &Placement,
    channels: &Channels,
    routes: &[Route],
    program: &mut Program,
    reporter: &mut Reporter,
) -> Codecs {
    let (mut codecs, mut linked) = (Codecs::new(), HashSet::new());
    for (index, route) in routes.iter().enumerate() {
        let end = |channel: ChannelId| {
            let (reactor, port) = channels.all[channel].declared_by;
            let class = tree.class(reactor);
            End { class, port: &class.reactor.ports[port] }
        };
        let (from, to) = (program.connections[index].from, program.connections[index].to);
        let reactor = |port: PortId| program.ports[port].reactor;
        let federate = |port| program.federate_of(reactor(port));
        let module = |port| module_of(program, reactor(port));
        let last = route[route.len() - 1];
        let connection = &program.connections[index];
        let crosses = program.crosses_partitions(connection);
        let is_saved = (crosses || !connection.is_instant())
            && [from, to].iter().any(|&port| saving::is_asked(program, federate(port)));
        let is_retained = crosses && is_saved;
        let is_relinked = crosses
            && [from, to].iter().any(|&port| program.federates[federate(port)].can_return());
        let link = Link {
            from: end(route[0].from),
            to: end(last.to),
            languages: [from, to].map(|port| placement.modules[module(port)].language),
            in_one_federate: federate(from) == federate(to) && !is_retained,
            is_retained,
            // A message that is skipped, saved or lost could not give a device's buffer back.
            can_lend_buffers: connection.keep.is_none() && !is_saved && !is_relinked,
            span: last.span,
        };

        let uses_proto = route.iter().any(|hop| hop.statement.is_some_and(|it| it.proto.is_some()));
        let mut wire = if uses_proto && !link.in_one_module() {
            Some(Wire::new(Encoding::Proto))
        } else {
            // The ports that a connection bypasses have types too.
            let hops = route.iter().filter(|_| route.len() > 1);
            let mut hops =
                hops.map(|it| Link { from: end(it.from), to: end(it.to), span: it.span, ..link });
            let misfit = hops.find(|hop| hop.portables().is_some_and(|(a, b)| !a.connects_to(b)));
            match misfit {
                Some(hop) => reporter.fail(hop.mismatch()),
                None => link.wire(reporter),
            }
        };
        // What is held must not point into memory that its sender goes on using.
        let has_pointers = |(from, _): (&Portable, _)| from.c_layout().is_none();
        if program.ports[to].hold.is_some() && link.portables().is_some_and(has_pointers) {
            wire = wire.or(Some(Wire::new(Encoding::Portable)));
        }
        let is_swappable =
            [from, to].iter().any(|&it| program.federates[federate(it)].is_transient);
        if let Some(wire) = wire.as_mut().filter(|_| is_swappable) {
            wire.spelling = link.to.spelling().or(link.from.spelling()).unwrap_or_default();
        }
        let key = |port: PortId| {
            let class = tree.instance(reactor(port)).class;
            (module(port), class, program.ports[port].member as usize)
        };
        if let Some(Wire { encoding, .. }) = wire {
            let sender = codecs.entry(key(from)).or_default();
            sender.encodes.insert(encoding);
            sender.is_compared |= crosses
                && encoding == Encoding::Native
                && program.federates[federate(from)].is_exact();
            codecs.entry(key(to)).or_default().decodes.insert(encoding);
        }
        if let Some((end, ty)) = link.adoption().filter(|_| !uses_proto) {
            let adopts = &mut codecs.entry(key([from, to][end])).or_default().adopts;
            adopts.extend((!adopts.contains(ty)).then(|| ty.clone()));
        }
        let encoding = wire.as_ref().map(|wire| wire.encoding);
        if link.needs_comparing(encoding) && linked.insert((key(from), key(to), encoding.is_some()))
        {
            for (port, sends) in [(from, true), (to, false)] {
                let end = LinkEnd { link: linked.len(), sends, encoding, span: link.span };
                codecs.entry(key(port)).or_default().links.push(end);
            }
        }
        let is_on_device = encoding == Some(Encoding::Device);
        if connection.physical || crosses || is_on_device || is_saved {
            let stored = link.stored(wire.is_some());
            for port in [from, to] {
                codecs.entry(key(port)).or_default().stores.extend(&stored.encodings);
            }
            program.connections[index].stored = stored;
        }
        program.connections[index].wire = wire;
    }
    codecs
}

/// The first value of an input with `@hold` comes as a message.
pub(crate) fn add_codecs_of_holds(tree: &Tree, program: &Program, codecs: &mut Codecs) {
    for port in program.ports.iter().filter(|port| port.hold.is_some()) {
        let key = (
            module_of(program, port.reactor),
            tree.instance(port.reactor).class,
            port.member as usize,
        );
        codecs.entry(key).or_default().decodes.insert(Encoding::Portable);
    }
}

/// A type as its reactor writes it.
pub fn spelling(ty: &Type) -> Option<String> {
    let TypeKind::Native(native) = &ty.kind else {
        return ty.portable.as_ref().map(Portable::to_string);
    };
    Some(native.array.map_or(native.base.clone(), |suffix| format!("{}{suffix}", native.base)))
}

#[derive(Clone, Copy)]
struct End<'a> {
    class: &'a Specialized,
    port: &'a Port,
}

impl End<'_> {
    fn portable(&self) -> Option<&Portable> {
        self.port.ty.as_ref()?.portable.as_ref()
    }

    fn is_native(&self) -> bool {
        matches!(self.port.ty, Some(Type { kind: TypeKind::Native(_), .. }))
    }

    fn name(&self) -> String {
        format!("{}.{}", self.class.reactor.name, self.port.name)
    }

    fn spelling(&self) -> Option<String> {
        spelling(self.port.ty.as_ref()?)
    }

    /// Labels the port with its type.
    fn show(&self, diagnostic: Diagnostic, verb: &str) -> Diagnostic {
        let name = self.name();
        let (Some(ty), Some(spelling)) = (&self.port.ty, self.spelling()) else {
            return diagnostic.label(self.port.name.span, format!("`{name}` has no type"));
        };
        let meaning = self.portable().map(Portable::to_string).filter(|it| *it != spelling);
        let meaning = meaning.map(|it| format!(", which is `{it}`")).unwrap_or_default();
        diagnostic.label(ty.span, format!("`{name}` {verb} `{spelling}`{meaning}"))
    }
}

#[derive(Clone, Copy)]
struct Link<'a> {
    from: End<'a>,
    to: End<'a>,
    /// Of the modules at the two ends.
    languages: [LanguageRef; 2],
    /// False too between enclaves whose messages are retained, since those must be bytes.
    in_one_federate: bool,
    /// Whether its sender may have to keep messages, and send them again.
    is_retained: bool,
    can_lend_buffers: bool,
    span: Span,
}

impl Link<'_> {
    fn portables(&self) -> Option<(&Portable, &Portable)> {
        self.from.portable().zip(self.to.portable())
    }

    /// Which end has no type and takes the other's, from 0, and that type.
    fn adoption(&self) -> Option<(usize, &Portable)> {
        let adoption = match (self.from.portable(), self.to.portable()) {
            (None, Some(ty)) => (0, ty),
            (Some(ty), None) => (1, ty),
            _ => return None,
        };
        self.languages[adoption.0].adopts_types().then_some(adoption)
    }

    fn is_one_family(&self) -> bool {
        common_language(&self.languages).is_some()
    }

    fn in_one_module(&self) -> bool {
        self.in_one_federate && self.is_one_family()
    }

    fn wire(&self, reporter: &mut Reporter) -> Option<Wire> {
        if let Some((_, ty)) = self.adoption() {
            return Some(Wire { adopted: Some(ty.to_string()), ..Wire::new(Encoding::Portable) });
        }
        let (one_family, devices) =
            (self.is_one_family(), [self.from, self.to].map(|it| it.port.device));
        let can_share = self.in_one_module() && devices[0] == devices[1];
        let stays_on_device = devices == [true; 2] && self.can_lend_buffers;
        let unconverted =
            |encoding| Wire::new(if stays_on_device { Encoding::Device } else { encoding });
        match self.portables() {
            Some((from, to)) if from == to && !one_family => {
                let is_plain =
                    devices == [false; 2] && self.languages.iter().all(|it| it.is_plain(from));
                return (!(self.in_one_federate && is_plain))
                    .then(|| unconverted(Encoding::Portable));
            }
            Some((from, to)) if from == to || (one_family && self.is_time_as_integer()) => {
                // What the portable type would lose of a value, such as the length of a `char*`.
                let loses = [self.from, self.to].map(|end| {
                    self.languages[0].stored_as(end.port.ty.as_ref()) == [Encoding::Native]
                });
                let encoding =
                    if loses == [true; 2] { Encoding::Native } else { Encoding::Portable };
                let is_alike = self.kept_alike();
                let passes_as_is =
                    is_alike && loses == [false; 2] && devices == [false; 2] && !self.is_retained;
                return (!can_share || !is_alike)
                    .then(|| Wire { can_share: passes_as_is, ..unconverted(encoding) });
            }
            Some((from, to)) if from.is_message_of(to) => {
                // A list and a tensor have the same message only on the host.
                let is_one_kind = discriminant(from) == discriminant(to);
                let wire = unconverted(Encoding::Portable);
                return Some(if is_one_kind {
                    wire
                } else {
                    Wire { encoding: Encoding::Portable, ..wire }
                });
            }
            Some((from, to)) if from.connects_to(to) => {
                let widening = Some((from.clone(), to.clone()));
                return Some(Wire { widening, ..Wire::new(Encoding::Portable) });
            }
            Some(_) => return reporter.fail(self.mismatch()),
            None if !one_family => return reporter.fail(self.not_portable()),
            None => {}
        }
        (!can_share).then(|| unconverted(Encoding::Native))
    }

    fn stored(&self, has_wire: bool) -> Stored {
        let ty = self.adoption().map(|it| it.1).or(self.to.portable()).cloned();
        if has_wire {
            return Stored { ty, encodings: vec![] };
        }
        let [from, to] =
            [self.from, self.to].map(|end| self.languages[0].stored_as(end.port.ty.as_ref()));
        Stored { ty, encodings: from.iter().copied().filter(|it| to.contains(it)).collect() }
    }

    /// `interval_t` and `int64_t` are one type in C, and both are nanoseconds in a message.
    fn is_time_as_integer(&self) -> bool {
        let (time, integer) = (&Portable::Time, &Portable::Number(Number::I64));
        let are_those = |pair| pair == (time, integer) || pair == (integer, time);
        self.from.is_native() && self.to.is_native() && self.portables().is_some_and(are_those)
    }

    fn kept_alike(&self) -> bool {
        let types = self.from.port.ty.as_ref().zip(self.to.port.ty.as_ref());
        types.is_none_or(|(from, to)| self.languages[0].keeps_alike(from, to))
    }

    /// Only the target sees through aliases. Within a process, one spelling is one type, unless a
    /// class has a meaning of its own for it.
    fn needs_comparing(&self, encoding: Option<Encoding>) -> bool {
        let has_own_names =
            |end: End| !end.class.reactor.preambles.is_empty() || !end.class.arguments.is_empty();
        let is_one_type = encoding.is_none()
            && self.from.spelling() == self.to.spelling()
            && !(has_own_names(self.from) || has_own_names(self.to));
        self.portables().is_none()
            && self.adoption().is_none()
            && encoding != Some(Encoding::Proto)
            && !is_one_type
    }

    fn show(&self, diagnostic: Diagnostic) -> Diagnostic {
        self.to.show(self.from.show(diagnostic.at(self.span), "sends"), "takes")
    }

    fn mismatch(&self) -> Diagnostic {
        let (from, to) = self.portables().expect("only portable types are known to differ");
        let error = self.show(Diagnostic::error(format!("cannot connect `{from}` to `{to}`")));
        let error = mismatches::reason(from, to).into_iter().fold(error, Diagnostic::note);
        let (sender, receiver) = (self.from.name(), self.to.name());
        error.help(format!(
            "declare `{receiver}` as `{from}`, or convert the value and declare `{sender}` as `{to}`"
        ))
    }

    fn not_portable(&self) -> Diagnostic {
        let [from, to] = self.languages.map(|language| language.name());
        let (culprit, other) = match self.from.portable() {
            None => (self.from, self.to),
            Some(_) => (self.to, self.from),
        };
        let name = culprit.name();
        let subject = match culprit.spelling() {
            Some(spelling) => format!("`{spelling}`"),
            None => "a value with no type".into(),
        };
        let error = Diagnostic::error(format!("{subject} cannot cross from {from} to {to}"));
        let examples = "such as `f64`, `string`, `u8[]` or a `struct`";
        // A reaction of another language uses this port of its child.
        if std::ptr::eq(self.from.port, self.to.port) {
            let error = culprit.show(error.label(self.span, "a reaction uses its port"), "carries");
            return error.help(format!("give `{name}` a portable type, {examples}"));
        }
        let help = match other.portable() {
            Some(ty) => format!("declare `{name}` as `{ty}`"),
            None => format!("give both ports a portable type, {examples}"),
        };
        self.show(error).help(help)
    }
}
