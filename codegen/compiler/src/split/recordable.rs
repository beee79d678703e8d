//! Describes the program for recordings and viewers, and asks for the codecs that they need.

use std::collections::{BTreeSet, HashMap, HashSet};

use lfc_model::{Item, Model, Reaction, Reactor, Reference, Sources};
use lfc_program::{
    Effect, Encoding, ParameterId, PortId, Portable, Producer, Program, ReactorId, Recordable,
    RecordableClass, Signature, Stored, shared_connections,
};
use xxhash_rust::xxh3::Xxh3;

use crate::split::classes::SpecializedId;
use crate::split::instances::Tree;
use crate::split::placement::{Placement, module_of};
use crate::split::saving;
use crate::split::wires::{Codecs, spelling};
use crate::split::written::{self, text};

/// The field of a slot that tells when its message arrived.
const ARRIVAL: &str = "physical_time_of_arrival";

/// How a port gets its values.
#[derive(Clone, Copy, PartialEq)]
enum Filling {
    Set,
    /// By a connection, in a slot of its own.
    Fed,
    /// In another port's slot, whose codec serves both.
    Shared,
}

pub(crate) fn describe(
    model: &Model,
    sources: &Sources,
    tree: &Tree,
    placement: &Placement,
    program: &Program,
    codecs: &mut Codecs,
) -> Recordable {
    let constants = model.files.iter().flat_map(|file| &file.constants);
    let constants: &Constants =
        &constants.map(|it| (&*it.name.text, written::literal(&it.value))).collect();
    let (mut classes, mut positions) = (vec![], HashMap::new());
    let key = |reactor| (module_of(program, reactor), tree.instance(reactor).class);
    let class_of = tree.ids().map(|id| {
        let reactor = &program.reactors[id];
        if reactor.partition.is_none() {
            return 0;
        }
        *positions.entry(key(id)).or_insert_with(|| {
            let class = &tree.class(id).reactor;
            let saves = program.federates[program.federate_of(id)].obstacle_to_saving.is_none();
            classes.push(RecordableClass {
                members: vec![Stored::default(); reactor.members.len()],
                saved: if saves { saved(tree, placement, key(id), codecs) } else { vec![] },
                state: if saves { saved_state(class) } else { 0 },
                reactions: class
                    .reactions
                    .iter()
                    .map(|it| signature(sources, constants, class, it))
                    .collect(),
            });
            classes.len() as u32 - 1
        })
    });
    let class_of: Vec<_> = class_of.collect();

    let effects = program.reactions.iter().flat_map(|reaction| &reaction.effects);
    let set = effects.filter_map(|effect| match *effect {
        Effect::Port(port) => Some((port, Filling::Set)),
        _ => None,
    });
    let connections = program.connections.iter().zip(shared_connections(program));
    let fed = connections.filter(|it| !it.1).map(|(it, _)| (it.to, Filling::Fed));
    let others = PortId::all(&program.ports).map(|(id, _)| (id, Filling::Shared));
    let mut described = HashSet::new();
    for (port, filling) in set.chain(fed).chain(others) {
        let (reactor, member) = (program.ports[port].reactor, program.ports[port].member as usize);
        let (module, id) = key(reactor);
        if !described.insert((module, id, member)) {
            continue;
        }
        let class = tree.class(reactor);
        let (child, port) = match member.checked_sub(class.first_child_port()) {
            Some(at) => (Some(class.child_ports[at].0), class.child_ports[at].1),
            None => (None, member),
        };
        let ty = class.port_type(tree.classes, child, port);
        let ty = ty.as_ref();
        let codec = codecs.entry((module, id, member)).or_default();
        // What serves its messages serves here too, but a handle to a device's memory says nothing.
        let of_messages = if filling == Filling::Set { &codec.encodes } else { &codec.decodes };
        let mut encodings: Vec<_> =
            of_messages.iter().copied().filter(|&it| it != Encoding::Device).collect();
        if encodings.is_empty() && filling != Filling::Shared {
            encodings = placement.modules[module].language.stored_as(ty).into();
            codec.stores.extend(&encodings);
        }
        classes[class_of[reactor.index()] as usize].members[member] =
            Stored { ty: ty.and_then(|ty| ty.portable.clone()), encodings };
    }

    let mut codes = HashMap::new();
    let producers = program.actions.iter().map(|action| {
        if action.input.is_some() {
            return Producer::default();
        }
        let class = &tree.class(action.reactor).reactor;
        let index = action.member as usize - class.ports.len();
        let (digest, words) = codes
            .entry((tree.instance(action.reactor).class, index))
            .or_insert_with(|| code_that_schedules(model, sources, constants, class, index));
        producer(sources, constants, tree, action.reactor, *digest, words)
    });
    let reactors = tree.classes.iter().map(|class| &class.reactor);
    let mut code = (reactors.flat_map(|it| it.bodies().chain(&it.preambles)))
        .chain(model.files.iter().flat_map(|file| &file.preambles).map(|it| &it.1));
    let reads_arrivals = code.any(|code| code.text.contains(ARRIVAL));
    Recordable {
        classes,
        class_of,
        producers: producers.collect(),
        reads_arrivals,
        units: program.recordable.units.clone(),
    }
}

/// How a checkpoint keeps what is left in the slot of each member.
fn saved(
    tree: &Tree,
    placement: &Placement,
    (module, id): (usize, SpecializedId),
    codecs: &mut Codecs,
) -> Vec<Stored> {
    let class = &tree.classes[id];
    let ports = class.reactor.ports.iter().map(|port| port.ty.clone());
    let actions = class.reactor.actions.iter().map(|action| action.ty.clone());
    let of_children = (class.child_ports.iter())
        .map(|&(child, port)| class.port_type(tree.classes, Some(child), port));
    let stored = ports.chain(actions).chain(of_children).enumerate().map(|(member, ty)| {
        let encodings = placement.modules[module].language.stored_as(ty.as_ref());
        codecs.entry((module, id, member)).or_default().stores.extend(encodings);
        Stored { ty: ty.and_then(|ty| ty.portable), encodings: encodings.into() }
    });
    stored.collect()
}

fn saved_state(class: &Reactor) -> u64 {
    let mut texts = vec![];
    for index in saving::of(class).into_iter().flat_map(|saving| saving.states) {
        let state = &class.states[index];
        texts.push(state.name.text.clone());
        match state.ty.as_ref().map(|ty| (&ty.portable, ty)) {
            Some((Some(portable), _)) => spell_out(portable, &mut texts),
            Some((None, ty)) => texts.extend(spelling(ty)),
            None => {}
        }
    }
    digest(texts.iter().map(String::as_str))
}

/// A type's name, and then what the structs and enums in it consist of.
fn spell_out(ty: &Portable, texts: &mut Vec<String>) {
    texts.push(ty.to_string());
    match ty {
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
            spell_out(item, texts);
        }
        Portable::Enum(it) => texts.extend(it.variants.iter().cloned()),
        Portable::Struct(it) => it.fields.iter().for_each(|field| {
            texts.push(field.name.clone());
            spell_out(&field.ty, texts);
        }),
        _ => {}
    }
}

/// The values of constants, by name. One name has one value in a program.
type Constants<'a> = HashMap<&'a str, String>;

/// The code, and then the value of each constant that it names.
fn with_constants<'a>(code: Vec<&'a str>, constants: &'a Constants) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    let names = code
        .iter()
        .copied()
        .flat_map(words)
        .filter(|&word| constants.contains_key(word) && seen.insert(word));
    let values: Vec<_> = names.map(|name| constants[name].as_str()).collect();
    [code, values].concat()
}

/// White space does not count, so that to format a file is no edit.
fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    let mut hasher = Xxh3::new();
    for text in texts {
        text.split_whitespace().for_each(|word| hasher.update(word.as_bytes()));
        hasher.update(&[0]);
    }
    hasher.digest()
}

/// How deep each line is among the others, in code whose blocks may have only that to mark them.
fn blocks_of(code: &str) -> Option<String> {
    let lines = Vec::from_iter(code.lines().map(str::trim_end).filter(|it| !it.is_empty()));
    let indent = |line: &&str| line.len() - line.trim_start().len();
    let indents = BTreeSet::from_iter(lines.iter().map(indent));
    let depths = lines.iter().map(|it| format!("{},", indents.range(..indent(it)).count()));
    lines.iter().any(|it| it.ends_with(':')).then(|| depths.collect())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

fn code_of(reaction: &Reaction) -> impl Iterator<Item = &str> {
    reaction.bodies().map(|code| code.text.as_str())
}

fn signature(
    sources: &Sources,
    constants: &Constants,
    class: &Reactor,
    reaction: &Reaction,
) -> Signature {
    let name = |reference: &Reference| text(sources, reference.span);
    let mut triggers: Vec<String> =
        reaction.triggers.iter().map(|it| name(it).split_whitespace().collect()).collect();
    triggers.sort_unstable();
    let mode = reaction.mode.map_or("", |mode| &class.modes[mode].name.text);
    let others = reaction.sources.iter().chain(&reaction.effects).map(name);
    Signature {
        name: reaction.name.as_ref().map(|name| name.text.clone()),
        triggers,
        has_deadline: reaction.deadline.is_some(),
        header: digest([mode].into_iter().chain(others)),
        code: digest(with_constants(code_of(reaction).collect(), constants)),
    }
}

/// The digest and the words of what has the action as an effect, of what that can call, and of what
/// shares state with it.
fn code_that_schedules(
    model: &Model,
    sources: &Sources,
    constants: &Constants,
    class: &Reactor,
    action: usize,
) -> (u64, HashSet<String>) {
    let schedules =
        |effects: &[Reference]| effects.iter().any(|it| it.item == Item::Action(action));
    let (direct, others): (Vec<_>, Vec<_>) =
        class.reactions.iter().partition(|it| schedules(&it.effects));
    let watchdogs = class.watchdogs.iter().filter(|it| schedules(&it.effects));
    let of_files = class.files.iter().flat_map(|&file| &model.files[file].preambles);
    let of_files = of_files.filter(|it| Some(it.0) == class.language).map(|it| &it.1);
    let shared = (watchdogs.map(|it| &it.handler))
        .chain(class.methods.iter().map(|it| &it.body))
        .chain(class.preambles.iter().chain(of_files));
    let mut code: Vec<_> =
        direct.into_iter().flat_map(code_of).chain(shared.map(|it| it.text.as_str())).collect();

    let used: HashSet<_> = code.iter().copied().flat_map(words).collect();
    let states: Vec<_> = class.states.iter().filter(|it| used.contains(&*it.name.text)).collect();
    let is_state = |word: &str| states.iter().any(|state| state.name.text == word);
    let initial: Vec<_> = states
        .iter()
        .filter_map(|it| Some(written::value(sources, it.initial.as_ref()?)))
        .collect();
    code.extend(initial.iter().map(String::as_str));
    code.extend(others.into_iter().flat_map(code_of).filter(|code| words(code).any(is_state)));
    let used = code.iter().copied().flat_map(words).map(String::from).collect();
    let blocks = Vec::from_iter(code.iter().filter_map(|it| blocks_of(it)));
    code.extend(blocks.iter().map(String::as_str));
    (digest(with_constants(code, constants)), used)
}

/// Follows the parameters among `used` up to the main reactor.
fn producer(
    sources: &Sources,
    constants: &Constants,
    tree: &Tree,
    reactor: ReactorId,
    code: u64,
    used: &HashSet<String>,
) -> Producer {
    let named = |reactor, is_used: &dyn Fn(&str) -> bool| -> Vec<_> {
        let parameters = tree.class(reactor).reactor.parameters.iter().enumerate();
        parameters.filter(|it| is_used(&it.1.name.text)).map(|it| (reactor, it.0)).collect()
    };
    let mut pending = named(reactor, &|name| used.contains(name));
    let (mut seen, mut parameters, mut values) = (HashSet::new(), BTreeSet::new(), vec![]);
    while let Some((reactor, index)) = pending.pop() {
        if !seen.insert((reactor, index)) {
            continue;
        }
        parameters.insert(ParameterId { reactor, index: index as u32 });
        let given = tree.instantiation(reactor).and_then(|(parent, child)| {
            let plain = child.arguments.iter().find(|it| it.0 == index);
            let computed = child.computed.iter().find(|it| it.0 == index);
            let computed = computed.map(|it| text(sources, it.1.span).into());
            Some((parent, plain.map(|it| written::value(sources, &it.1)).or(computed)?))
        });
        let default = tree.class(reactor).reactor.parameters[index].default.as_ref();
        let default = default.map(|it| (reactor, written::value(sources, it)));
        if let Some((scope, value)) = given.or(default) {
            pending.extend(named(scope, &|name| words(&value).any(|word| word == name)));
            values.push(value);
        }
    }
    let values = with_constants(values.iter().map(String::as_str).collect(), constants);
    Producer { code: code ^ digest(values), parameters: parameters.into_iter().collect() }
}
