//! The arguments through which a body reaches its triggers and effects.

use lfc_model::{Class, Diagnostic, Item, Reference, View};
use serde_json::{Value, json};

pub(crate) struct Handle<'a> {
    pub name: String,
    pub kind: &'static str,
    index: usize,
    pub reference: &'a Reference,
}

/// The name of each argument, and what it is.
pub(crate) fn of<'a>(
    view: &View,
    class: &'a Class,
    references: &[&'a Reference],
    report: &mut Vec<Diagnostic>,
) -> (Vec<String>, Vec<Value>) {
    let describe = |it: Handle| (it.name, json!({ "kind": it.kind, "index": it.index }));
    all(view, class, references, report).into_iter().map(describe).unzip()
}

/// No two have one name.
pub(crate) fn all<'a>(
    view: &View,
    class: &'a Class,
    references: &[&'a Reference],
    report: &mut Vec<Diagnostic>,
) -> Vec<Handle<'a>> {
    let mut handles: Vec<Handle> = vec![];
    for new in references.iter().filter_map(|reference| handle(class, reference)) {
        match handles.iter().find(|old| old.name == new.name) {
            None => handles.push(new),
            Some(old) if (old.kind, old.index) == (new.kind, new.index) => {}
            Some(old) => {
                let error =
                    Diagnostic::error(format!("two things would be `{}` in Python", new.name));
                let error = error.label(new.reference.span, "this one");
                report.push(
                    error.label(old.reference.span, "and this one").help("rename one with `as`"),
                );
            }
        }
    }
    // Upstream's `child_port`, where that name is free.
    for reference in references.iter().filter(|it| it.alias.is_none()) {
        let Item::ChildPort { child, port } = reference.item else { continue };
        let name = format!(
            "{}_{}",
            class.reactor.children[child].name,
            view.child_ports(class, child)[port].name
        );
        if let Some(index) =
            class.member(reference.item).filter(|_| handles.iter().all(|it| it.name != name))
        {
            handles.push(Handle { name, kind: "member", index, reference });
        }
    }
    handles
}

fn handle<'a>(class: &'a Class, reference: &'a Reference) -> Option<Handle<'a>> {
    let (reactor, member) = (&class.reactor, || class.member(reference.item));
    let (name, kind, index) = match reference.item {
        Item::Startup | Item::Shutdown | Item::Reset => return None,
        Item::Port(port) => (&reactor.ports[port].name, "member", member()?),
        Item::Action(action) => (&reactor.actions[action].name, "member", member()?),
        Item::ChildPort { child, .. } => match &reference.alias {
            Some(alias) => (alias, "member", member()?),
            None => (&reactor.children[child].name, "child", child),
        },
        Item::Timer(timer) => (&reactor.timers[timer].name, "timer", timer),
        Item::Watchdog(watchdog) => (&reactor.watchdogs[watchdog].name, "watchdog", watchdog),
        Item::Mode { mode, history } => {
            (&reactor.modes[mode].name, if history { "history" } else { "reset" }, mode)
        }
    };
    Some(Handle {
        name: reference.alias.as_ref().unwrap_or(name).text.clone(),
        kind,
        index,
        reference,
    })
}
