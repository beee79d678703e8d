//! Reactions and handlers, and the functions by which the runtime calls them.

use std::collections::HashSet;

use lfc_model::{Item, Reference, Span, Text};
use lfc_target_c::Code;

use crate::class::{Unit, define_callback, end_with_body};

/// A reaction's body, or a handler.
pub(crate) struct Function<'a> {
    name: String,
    caller: Caller,
    /// `None` if another file defines it.
    body: Option<&'a Text>,
    span: Span,
    pub read: Vec<&'a Reference>,
    pub effects: &'a [Reference],
}

#[derive(Clone, Copy, PartialEq)]
enum Caller {
    /// With the runtime's name for this function of it.
    Reaction(usize, &'static str),
    Watchdog(usize),
}

/// Something that a function has in scope, and what it is given for that.
struct Variable {
    ty: String,
    name: String,
    argument: String,
}

impl<'a> Unit<'a> {
    pub(crate) fn functions(self) -> Vec<Function<'a>> {
        let mut functions = vec![];
        for (index, reaction) in self.reactor.reactions.iter().enumerate() {
            let mut add = |name, role, body| {
                let read = reaction.triggers.iter().chain(&reaction.sources).collect();
                let (caller, span) = (Caller::Reaction(index, role), reaction.span);
                functions.push(Function {
                    name,
                    caller,
                    body,
                    span,
                    read,
                    effects: &reaction.effects,
                });
            };
            let name = match reaction.name.as_ref().filter(|_| reaction.body.is_none()) {
                Some(name) => name.text.clone(),
                None => format!("lf_reaction_{}", index + 1),
            };
            add(name, "LFRT_BODY", reaction.body.as_ref());
            if let Some(deadline) = &reaction.deadline {
                add(
                    format!("lf_deadline_{}", index + 1),
                    "LFRT_DEADLINE_HANDLER",
                    Some(&deadline.handler),
                );
            }
            if let Some(handler) = reaction.tardy.as_ref().and_then(|it| it.handler.as_ref()) {
                add(format!("lf_tardy_{}", index + 1), "LFRT_TARDY_HANDLER", Some(handler));
            }
        }
        let handlers = self.reactor.watchdogs.iter().enumerate().map(|(index, it)| Function {
            name: format!("lf_expired_{}", it.name),
            caller: Caller::Watchdog(index),
            body: Some(&it.handler),
            span: it.name.span,
            read: vec![],
            effects: &it.effects,
        });
        functions.extend(handlers);
        functions
    }

    /// As upstream orders them: triggers, sources and then effects.
    fn variables_of(self, function: &Function) -> Vec<Variable> {
        let children = self.child_ports(&function.read, function.effects);
        let own_watchdog = match function.caller {
            Caller::Watchdog(index) => Some((Item::Watchdog(index), None)),
            Caller::Reaction(..) => None,
        };
        let references = function.read.iter().copied().chain(function.effects);
        let (mut variables, mut seen) = (vec![], HashSet::new());
        for (item, alias) in references.map(|it| (it.item, it.alias.as_ref())).chain(own_watchdog) {
            let is_effect = function.effects.iter().any(|it| it.item == item);
            let mut add = |ty: String, name: &str, argument: String| {
                if seen.insert(name.to_string()) {
                    variables.push(Variable { ty, name: name.into(), argument });
                }
            };
            let named = |name: &'a Text| alias.map_or(name.text.clone(), |it| it.text.clone());
            let (reactor, member) = (self.reactor, self.class.member(item).unwrap_or_default());
            let of_member =
                || (self.reference_type(member, is_effect), format!("lf_it.lf_member_{member}"));
            match item {
                Item::Startup => {
                    add("const reactor::StartupTrigger&".into(), "startup", self.startup(function));
                }
                Item::Shutdown => {
                    add("const reactor::ShutdownTrigger&".into(), "shutdown", "{}".into())
                }
                Item::Reset => {}
                Item::Port(port) => {
                    add(of_member().0, &named(&reactor.ports[port].name), of_member().1)
                }
                Item::Action(it) => {
                    add(of_member().0, &named(&reactor.actions[it].name), of_member().1)
                }
                Item::Timer(timer) => {
                    let argument = format!("lf_it.lf_timer_{timer}");
                    add(
                        "const reactor::Timer&".into(),
                        &named(&reactor.timers[timer].name),
                        argument,
                    );
                }
                Item::Watchdog(it) => {
                    let argument = format!("lf_it.lf_watchdog_{it}");
                    add("reactor::Watchdog&".into(), &named(&reactor.watchdogs[it].name), argument);
                }
                Item::Mode { mode, history } => {
                    let argument = format!("{{lf_it.lf_self.lf_instance, {mode}, {history}}}");
                    add("const reactor::Mode".into(), &named(&reactor.modes[mode].name), argument);
                }
                Item::ChildPort { child, .. } => {
                    let ports = children.iter().find(|it| it.child == child).expect("it is named");
                    let (declared, field) =
                        (&reactor.children[child], format!("lf_it.{}", self.ports_name(ports)));
                    add(self.ports_type(ports), &declared.name.text, field.clone());
                    if let Some(alias) = alias.filter(|_| declared.width.is_none()) {
                        let argument = format!("{field}.{}", self.port_name(member));
                        add(self.reference_type(member, is_effect), &alias.text, argument);
                    }
                }
            }
        }
        variables
    }

    /// In a mode, `startup` comes when that is first active, and so at a reaction's first call.
    fn startup(self, function: &Function) -> String {
        let is_present = match function.caller {
            Caller::Reaction(index, _) if self.has_startup_trigger(index) => {
                format!("std::exchange(lf_it.lf_is_new_{index}, false)")
            }
            _ => "lf_Self::get_tag() == lf_Self::environment()->first_tag()".into(),
        };
        format!("reactor::StartupTrigger({is_present})")
    }

    fn has_startup_trigger(self, reaction: usize) -> bool {
        self.reactor.reactions[reaction].triggers.iter().any(|it| it.item == Item::Startup)
    }

    /// The fields of `lf_Instance` that have no slots.
    pub(crate) fn define_triggers(self, code: &mut Code) {
        for index in 0..self.reactor.timers.len() {
            code.line(format!("reactor::Timer lf_timer_{index}{{lf_self.lf_instance, {index}}};"));
        }
        for index in 0..self.reactor.watchdogs.len() {
            code.line(format!(
                "reactor::Watchdog lf_watchdog_{index}{{lf_self.lf_instance, {index}}};"
            ));
        }
        for index in (0..self.reactor.reactions.len()).filter(|&it| self.has_startup_trigger(it)) {
            code.line(format!("bool lf_is_new_{index} = true;"));
        }
    }

    fn signature(self, function: &Function, scope: &str) -> String {
        let unused = if scope.is_empty() { "" } else { "[[maybe_unused]] " };
        let declare = |it: &Variable| format!("{unused}{} {}", it.ty, it.name);
        let parameters: Vec<_> = self.variables_of(function).iter().map(declare).collect();
        let inline = if function.body.is_some() { "inline " } else { "" };
        format!("{inline}void {scope}{}({})", function.name, parameters.join(", "))
    }

    pub(crate) fn declare_reactions(self, code: &mut Code) {
        self.functions().iter().for_each(|it| code.at(it.span, self.signature(it, "") + ";"));
    }

    pub(crate) fn define_reactions(self, code: &mut Code) {
        for function in self.functions() {
            let Some(body) = function.body else { continue };
            code.line("");
            // In a block of its own, the code can declare a name that is also a port's.
            code.at(function.span, self.signature(&function, "lf_Self::") + " {{");
            end_with_body(code, body, "}}");
        }
    }

    fn call(self, code: &mut Code, function: &Function, condition: Option<String>) {
        let arguments: Vec<_> =
            self.variables_of(function).into_iter().map(|it| it.argument).collect();
        let call = format!("return lf_it.lf_self.{}({});", function.name, arguments.join(", "));
        let call = condition.map_or(call.clone(), |condition| format!("if ({condition}) {call}"));
        // A linker that finds no definition then points at the reaction.
        if function.body.is_none() { code.at(function.span, call) } else { code.line(call) }
    }

    pub(crate) fn define_react(self, code: &mut Code) -> Option<&'static str> {
        self.reactor.reactions.first()?;
        let parameters = ", std::uint32_t lf_reaction, [[maybe_unused]] std::uint32_t lf_body";
        define_callback(code, ("void", "lf_react", parameters), |code| {
            code.line("switch (lf_reaction) {");
            let functions = self.functions();
            let is_handler = |it: &Function| !matches!(it.caller, Caller::Reaction(_, "LFRT_BODY"));
            for of_reaction in functions.chunk_by(|_, next| is_handler(next)) {
                let (body, handlers) = of_reaction.split_first().expect("no chunk is empty");
                let Caller::Reaction(index, _) = body.caller else { continue };
                code.line(format!("case {index}:"));
                code.nested(|code| {
                    for handler in handlers {
                        if let Caller::Reaction(_, role) = handler.caller {
                            self.call(code, handler, Some(format!("lf_body == {role}")));
                        }
                    }
                    self.call(code, body, None);
                });
            }
            code.line("}");
        })
    }

    pub(crate) fn define_watchdog_expired(self, code: &mut Code) -> Option<&'static str> {
        self.reactor.watchdogs.first()?;
        define_callback(code, ("void", "lf_expired", ", std::uint32_t lf_watchdog"), |code| {
            for function in self.functions() {
                if let Caller::Watchdog(index) = function.caller {
                    self.call(code, &function, Some(format!("lf_watchdog == {index}")));
                }
            }
        })
    }
}
