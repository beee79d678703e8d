//! Methods, reactions and handlers, and the functions by which the runtime calls them.

use std::collections::HashSet;

use lfc_model::{Item, Method, Reaction, Reference, Text};

use super::code::Code;
use super::declarations::Argument;
use super::members::{ChildView, Slots};
use super::parts::Switch;
use super::unit::Unit;

impl Unit<'_> {
    pub(crate) fn define_methods(&self, code: &mut Code) {
        // Methods may call each other, in any order, and by their bare names.
        for method in &self.reactor.methods {
            code.at(method.name.span, format!("LF_UNUSED {};", self.method_signature(method)));
        }
        for Method { name, arguments, .. } in &self.reactor.methods {
            code.line(format!("#undef {name}"));
            code.line(match arguments.is_empty() {
                true => format!("#define {name}() {}_method_{name}(self)", self.prefix),
                false => {
                    format!("#define {name}(...) {}_method_{name}(self, __VA_ARGS__)", self.prefix)
                }
            });
        }
        for method in &self.reactor.methods {
            code.line("");
            code.at(method.name.span, self.method_signature(method) + " {");
            self.hide_structs(code);
            self.end_with_body(code, &method.body, "}");
        }
    }

    fn method_signature(&self, method: &Method) -> String {
        let result =
            method.result.as_ref().map_or("void".into(), |ty| self.c_type(ty).passed().name());
        let mut parameters = format!("LF_UNUSED {}* self", self.self_type());
        for (name, ty) in &method.arguments {
            let declared = ty.as_ref().map(|ty| self.c_type(ty).passed().declare(&name.text));
            parameters += &format!(", {}", declared.as_ref().unwrap_or(&name.text));
        }
        format!("static {result} {}_method_{}({parameters})", self.prefix, method.name)
    }

    /// Writes the user's code, and then `close` in the place of its `=}`.
    fn end_with_body(&self, code: &mut Code, body: &Text, close: &str) {
        code.user_code(&self.emitter.dialect.rewrite(body));
        code.at(lfc_model::Span { start: body.span.end, ..body.span }, close);
    }

    pub(crate) fn define_bodies(&self, code: &mut Code) {
        for (index, reaction) in self.reactor.reactions.iter().enumerate() {
            let references: Vec<_> = reaction.references().collect();
            for (_, role, body) in bodies(reaction) {
                let name = self.function_name(role, index);
                match body {
                    Some(body) => self.define_body(code, &name, &references, body),
                    None => self.define_external_call(code, &name, reaction),
                }
            }
        }
        for (index, watchdog) in self.reactor.watchdogs.iter().enumerate() {
            let references = watchdog.references(index);
            let name = self.function_name("watchdog", index);
            self.define_body(code, &name, &Vec::from_iter(&references), &watchdog.handler);
        }
    }

    fn function_name(&self, role: &str, index: usize) -> String {
        format!("{}_{role}_{}", self.prefix, index + 1)
    }

    fn open_function(&self, code: &mut Code, name: &str) {
        code.line(format!("\nstatic void {name}(LF_UNUSED {}* self) {{", self.self_type()));
    }

    fn define_body(&self, code: &mut Code, name: &str, references: &[&Reference], body: &Text) {
        self.open_function(code, name);
        let of_children = ChildView::of(self.class, references.iter().copied());
        let declared = (references.iter().flat_map(|reference| self.variables(reference)))
            .chain(of_children.iter().flat_map(|view| self.child_variables(view)));
        let mut seen = HashSet::new();
        let variables = declared.filter(|variable| seen.insert(variable.clone()));
        code.nested(|code| {
            variables.for_each(|variable| code.line(format!("LF_UNUSED {variable};")));
            code.line("{");
            self.hide_structs(code);
        });
        self.end_with_body(code, body, "}}");
    }

    /// The declarations that bring a reference into scope.
    fn variables(&self, reference: &Reference) -> Vec<String> {
        let alias = reference.alias.as_ref().map(|alias| alias.text.as_str());
        match (reference.item, self.member(reference.item)) {
            (Item::Watchdog(index), _) => {
                let name = &self.reactor.watchdogs[index].name.text;
                vec![format!("watchdog_t* {} = &self->_lf_{name}", alias.unwrap_or(name))]
            }
            (Item::Mode { mode, history }, _) => {
                let name = alias.unwrap_or(&self.reactor.modes[mode].name.text);
                vec![format!("const lf_mode_t {name} = {{{mode}, {history}}}")]
            }
            (Item::ChildPort { .. }, Some(slots)) => {
                let Argument { ty, field, .. } = self.argument(slots);
                alias.map(|name| format!("{ty} {name} = self->{field}")).into_iter().collect()
            }
            (_, Some(slots @ Slots { name, .. })) => {
                let variable = alias.unwrap_or(name);
                let port = format!("{} {variable} = self->_lf_{name}", slots.pointer_type());
                let width = format!("int {variable}_width = self->_lf_{name}_width");
                [port].into_iter().chain(slots.is_multiport.then_some(width)).collect()
            }
            (_, None) => vec![],
        }
    }

    fn child_variables(&self, view: &ChildView) -> Vec<String> {
        let child = &self.reactor.children[view.child];
        let (name, ty, field) = (&child.name, self.view_type(view), self.view_field(view));
        let width = format!("(int)lfrt_bank_width(LF_BASE(self)->instance, {})", view.child);
        match child.width {
            None => vec![format!("{ty} {name} = *self->{field}")],
            Some(_) => {
                vec![format!("{ty}* {name} = self->{field}"), format!("int {name}_width = {width}")]
            }
        }
    }

    fn define_external_call(&self, code: &mut Code, name: &str, reaction: &Reaction) {
        self.open_function(code, name);
        if let Some(function) = &reaction.name {
            let arguments = self.arguments(reaction);
            let fields: String =
                arguments.iter().map(|it| format!(", self->{}", it.field)).collect();
            code.at(function.span, format!("{function}(self{fields});"));
        }
        code.line("}");
    }

    pub(crate) fn define_react(&self, code: &mut Code) -> Option<&'static str> {
        let makes_copies = self.emitter.usage.writable_copies;
        let switch = Switch {
            result: "void",
            name: "lf_react",
            parameters: &[("uint32_t", "lf_reaction"), ("LF_UNUSED uint32_t", "lf_body")],
        };
        let cases: Vec<_> = self.reactor.reactions.iter().enumerate().collect();
        self.define_switch(code, switch, &cases, |code, cases| {
            code.line("switch (lf_reaction) {");
            for &(index, reaction) in cases {
                code.block(format!("case {index}: {{"), "}", |code| {
                    self.call_reaction(code, index, reaction);
                    code.line("break;");
                });
            }
            code.line("}");
            if makes_copies {
                code.line("lf_end_reaction();");
            }
        })
    }

    fn call_reaction(&self, code: &mut Code, index: usize, reaction: &Reaction) {
        let arguments = self.arguments(reaction);
        let mutables = arguments.iter().map(|it| it.slots).filter(|slots| slots.is_mutable);
        let for_mutables = |code: &mut Code, verb: &str| {
            for Slots { index, .. } in mutables.clone() {
                code.line(format!("lf_mutable_{verb}(&self->_lf_{index}_copies);"));
            }
        };
        let (before, after) = self.emitter.dialect.around_reaction(self.class, index);
        code.lines(&before);
        for_mutables(code, "open");
        let effects = reaction.effects.iter().filter_map(|it| self.member(it.item));
        let usage = &self.emitter.usage;
        let takes_loans = effects.clone().any(|slots| slots.takes_loans(usage));
        let for_effects = |code: &mut Code, function: &str, needs_it: &dyn Fn(&Slots) -> bool| {
            for Slots { index, .. } in effects.clone().filter(|slots| needs_it(slots)) {
                code.line(format!("{function}(LF_BASE(self)->instance, {index});"));
            }
        };
        for_effects(code, "lf_unshare_outputs", &|slots| slots.needs_unsharing(usage));
        code.lines(if takes_loans { "lf_open_loans();" } else { "" });
        let bodies = bodies(reaction);
        for (selector, role, _) in &bodies {
            let call = format!("{}(self);", self.function_name(role, index));
            let has_handlers = reaction.deadline.is_some() || reaction.tardy.is_some();
            code.line(if has_handlers {
                format!("if (lf_body == {selector}) {call}")
            } else {
                call
            });
        }
        code.lines(if takes_loans { "lf_close_loans();" } else { "" });
        for_effects(code, "lf_finish_outputs", &|slots| slots.needs_finishing(usage));
        for_effects(code, "lf_measure_texts", &|slots| slots.takes_text_over());
        code.lines(&after);
        for_mutables(code, "close");
    }

    pub(crate) fn define_watchdog_expired(&self, code: &mut Code) -> Option<&'static str> {
        self.reactor.watchdogs.first()?;
        self.define_callback(code, ("void", "lf_expired", ", uint32_t lf_watchdog"), |code| {
            for index in 0..self.reactor.watchdogs.len() {
                let function = self.function_name("watchdog", index);
                code.line(format!("if (lf_watchdog == {index}) {function}(self);"));
            }
        })
    }
}

/// The runtime's name for each function of a reaction, our own, and its code if it is written here.
fn bodies(reaction: &Reaction) -> Vec<(&'static str, &'static str, Option<&Text>)> {
    let deadline = reaction.deadline.as_ref().map(|deadline| &deadline.handler);
    let tardy = reaction.tardy.as_ref().and_then(|tardy| tardy.handler.as_ref());
    let handlers =
        [("LFRT_DEADLINE_HANDLER", "deadline", deadline), ("LFRT_TARDY_HANDLER", "tardy", tardy)];
    let handlers = handlers.into_iter().filter(|(_, _, handler)| handler.is_some());
    [("LFRT_BODY", "reaction", reaction.body.as_ref())].into_iter().chain(handlers).collect()
}
