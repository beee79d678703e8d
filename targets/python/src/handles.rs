//! The arguments through which a body reaches its triggers and effects.

use lfc_model::{Class, Diagnostic, Item, Reference};
use serde_json::{Value, json};

struct Handle<'a> {
    name: &'a str,
    kind: &'static str,
    index: usize,
    reference: &'a Reference,
}

/// The name of each argument, and what it is.
pub(crate) fn of<'a>(
    class: &'a Class,
    references: impl IntoIterator<Item = &'a Reference>,
    report: &mut Vec<Diagnostic>,
) -> (Vec<&'a str>, Vec<Value>) {
    let mut handles: Vec<Handle> = vec![];
    for new in references.into_iter().filter_map(|reference| handle(class, reference)) {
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
    handles.iter().map(|it| (it.name, json!({ "kind": it.kind, "index": it.index }))).unzip()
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
    Some(Handle { name: &reference.alias.as_ref().unwrap_or(name).text, kind, index, reference })
}
