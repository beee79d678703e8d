//! Which run a checkpoint is of, and whether another can go on from it.

use std::collections::{BTreeMap, BTreeSet};

use lfc_program::{ActionId, Plan, PortId, Portable, ReactorId, Time, flag_of, units};
use lfc_protocol::{Tag, codec};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::recording::Subject;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// The first that had not begun.
    pub tag: Tag,
    /// The time of the first tag, as reactions saw it.
    pub start: i64,
    /// Physical time since then, when it was complete.
    pub elapsed: i64,
    /// The parameters that were set, by their paths.
    pub arguments: BTreeMap<String, String>,
    /// Whether its connections with `@keep` were logical, as in a fast run. `None` if it has none.
    pub keeps_logically: Option<bool>,
    /// Each reactor's path, with a digest of all that saved state depends on. That leaves out the
    /// bodies of reactions, and the placement.
    pub reactors: Vec<(String, u64)>,
}

impl Manifest {
    /// Of a run that has yet to start.
    pub(super) fn new(plan: &Plan) -> Self {
        let program = &plan.program;
        // The main reactor's name changes with that of its file.
        let paths = ReactorId::all(&program.reactors).map(|(id, reactor)| match reactor.parent {
            Some(_) => program.path(id, None),
            None => "main".into(),
        });
        let reactors = paths.zip(digests(plan)).collect();
        let has_keeps = program.connections.iter().any(|it| it.keep.is_some());
        let keeps_logically = has_keeps.then(|| plan.options.is_simulated());
        let arguments = plan.options.arguments.list(program).collect();
        Self { tag: Tag::START, start: 0, elapsed: 0, arguments, keeps_logically, reactors }
    }

    /// `new` is that of the run which is to go on, and `timeout` its last tag.
    pub(super) fn check_fit(&self, new: &Self, timeout: Tag) -> Result<(), String> {
        let other = |cause| format!("it is of another program: {cause}");
        let [old_paths, new_paths] =
            [self, new].map(|it| BTreeSet::from_iter(it.reactors.iter().map(|(path, _)| path)));
        if let Some(path) = old_paths.difference(&new_paths).next() {
            return Err(other(format!("this one has no reactor `{path}`")));
        }
        if let Some(path) = new_paths.difference(&old_paths).next() {
            return Err(other(format!("it has no reactor `{path}`")));
        }
        if let Some((was, _)) =
            self.keeps_logically.zip(new.keeps_logically).filter(|it| it.0 != it.1)
        {
            return Err(format!(
                "its run had `--fast {was}`, which changes what `@keep` does; give the same"
            ));
        }
        for name in self.arguments.keys().chain(new.arguments.keys()) {
            let (flag, equals) = (flag_of(name), if name.contains('.') { '=' } else { ' ' });
            match self.arguments.get(name) {
                old if old == new.arguments.get(name) => {}
                Some(text) => {
                    return Err(format!("its run had `{flag}{equals}{text}`; give the same"));
                }
                None => return Err(format!("its run had no `{flag}`; leave that out")),
            }
        }
        if let Some(((path, _), _)) =
            self.reactors.iter().zip(&new.reactors).find(|it| it.0 != it.1)
        {
            return Err(other(format!(
                "`{path}` differs in its state, members, connections, triggers or position"
            )));
        }
        if timeout < self.tag {
            let timeout = units::format(timeout.time);
            return Err(format!(
                "it goes on at {}, after the timeout of {timeout}; give a later `--timeout`",
                self.tag
            ));
        }
        Ok(())
    }
}

/// For each reactor.
fn digests(plan: &Plan) -> Vec<u64> {
    let (program, recordable) = (&plan.program, &plan.program.recordable);
    let mut digests = vec![0; program.reactors.len()];
    let mut add = |reactor: ReactorId, bytes: Vec<u8>| {
        digests[reactor.index()] = xxh3_64_with_seed(&bytes, digests[reactor.index()]);
    };
    let nanos = |time: Time| plan.options.least(time);
    // As a recording spells it, which no release changes.
    let member = |name: &str, ty: &Option<Portable>| {
        let subject = Subject { name: name.into(), ty: ty.clone(), ..Subject::default() };
        serde_json::to_vec(&subject).expect("it has only text and numbers")
    };
    for (id, reactor) in ReactorId::all(&program.reactors).filter(|it| it.1.partition.is_some()) {
        let class = &recordable.classes[recordable.class_of[id.index()] as usize];
        add(
            id,
            codec::encode(&(reactor.partition, &reactor.modes, &reactor.watchdogs, class.state)),
        );
    }
    for (id, port) in PortId::all(&program.ports) {
        add(port.reactor, member(&port.name, &program.saved(id).ty));
    }
    for (id, action) in ActionId::all(&program.actions) {
        add(action.reactor, member(&action.name, &action.stored.ty));
        add(action.reactor, codec::encode(&(id, action.physical, action.keep, action.mode)));
    }
    for timer in &program.timers {
        add(timer.reactor, codec::encode(&(nanos(timer.offset), nanos(timer.period), timer.mode)));
    }
    for reaction in &program.reactions {
        let header = (&reaction.triggers, &reaction.sources, &reaction.effects, reaction.mode);
        add(reaction.reactor, codec::encode(&header));
    }
    for (index, it) in program.connections.iter().enumerate() {
        let encoding = it.wire.as_ref().map(|wire| wire.encoding);
        let way = (index, it.from, it.to, it.delay(nanos), it.physical, it.keep, encoding);
        add(program.ports[it.to].reactor, codec::encode(&way));
    }
    digests
}
