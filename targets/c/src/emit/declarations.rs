//! The header of a class, which C files that implement its reactions include too.

use std::collections::HashSet;

use lfc_backend::GeneratedFile;
use lfc_model::{Item, Reaction, Text, Type, View};

use super::code::Code;
use super::members::Slots;
use super::unit::Unit;

/// One of the arguments of a reaction that has no body.
pub(crate) struct Argument<'a> {
    pub slots: &'a Slots<'a>,
    pub ty: String,
    /// The field of `self` that holds it.
    pub field: String,
    /// The child that it belongs to.
    pub child: Option<usize>,
}

impl Unit<'_> {
    pub(crate) fn header(&self) -> GeneratedFile {
        let path = &self.emitter.names[self.id.index()].header;
        let mut code = self.emitter.code(format!("include/{path}"));
        code.guarded(self.prefix, |code| {
            self.include_shared(code);
            self.emitter.undefine(code, self.plain_names().iter().map(String::as_str));
            self.members.iter().for_each(|slots| define_slot(code, self.emitter.view, slots));
            self.define_child_views(code);
            self.define_self(code);
            self.declare_external_reactions(code);
        });
        code.finish()
    }

    fn define_child_views(&self, code: &mut Code) {
        for view in &self.child_views {
            code.block("\ntypedef struct {", &format!("}} {};", self.view_type(view)), |code| {
                for slots in view.members.iter().map(|&member| &self.members[member]) {
                    declare_slots(code, slots, slots.name);
                }
            });
        }
    }

    fn define_self(&self, code: &mut Code) {
        let name = self.self_type();
        code.block(format!("\ntypedef struct {name} {{"), &format!("}} {name};"), |code| {
            let parameters = self.reactor.parameters.iter().map(|it| (&it.name, &it.ty));
            let variables =
                parameters.chain(self.reactor.states.iter().map(|it| (&it.name, &it.ty)));
            let has_own_base = variables.clone().any(|(name, _)| name.text == "base");
            code.line(if has_own_base { "self_base_t _lf_base;" } else { "self_base_t base;" });
            variables.for_each(|(name, ty)| self.declare_variable(code, name, ty));

            for slots in self.members.iter().filter(|slots| !slots.is_childs()) {
                declare_slots(code, slots, &format!("_lf_{}", slots.name));
                if slots.is_multiport {
                    code.line(format!("const lfrt_channels* _lf_0_present_{};", slots.name));
                }
                if slots.is_mutable {
                    code.line(format!("lf_mutable_t _lf_{}_copies;", slots.index));
                }
            }
            for view in &self.child_views {
                code.line(format!("{}* {};", self.view_type(view), self.view_field(view)));
            }
            for Argument { ty, field, .. } in self.external_child_arguments() {
                code.line(format!("{ty} {field};"));
            }
            for watchdog in &self.reactor.watchdogs {
                code.line(format!("watchdog_t _lf_{};", watchdog.name));
            }
        });
    }

    fn declare_variable(&self, code: &mut Code, name: &Text, ty: &Option<Type>) {
        if let Some(ty) = ty {
            code.at(
                ty.span,
                self.c_type(ty).in_struct(self.emitter.view).declare(&name.text) + ";",
            );
        }
    }

    fn external_reactions(&self) -> impl Iterator<Item = &Reaction> {
        self.reactor.reactions.iter().filter(|reaction| reaction.body.is_none())
    }

    /// The ports and actions that a reaction names, in order, each once.
    pub(crate) fn arguments(&self, reaction: &Reaction) -> Vec<Argument<'_>> {
        let mut seen = HashSet::new();
        let members = reaction.references().filter_map(|reference| self.member(reference.item));
        members.filter(|slots| seen.insert(slots.index)).map(|it| self.argument(it)).collect()
    }

    pub(crate) fn argument<'s>(&self, slots: &'s Slots) -> Argument<'s> {
        let (mut ty, mut field) = (slots.pointer_type(), format!("_lf_{}", slots.name));
        let mut owner = None;
        if let Item::ChildPort { child, .. } = slots.member.item {
            ty.extend(self.reactor.children[child].width.as_ref().map(|_| '*'));
            (field, owner) = (format!("_lf_{}_argument", slots.index), Some(child));
        }
        Argument { slots, ty, field, child: owner }
    }

    /// The ports of children that are passed whole: to a reaction with no body, or under an alias.
    pub(crate) fn external_child_arguments(&self) -> Vec<Argument<'_>> {
        let reactions = self.reactor.reactions.iter();
        let passes_whole =
            |it: &&Reaction| it.body.is_none() || it.references().any(|it| it.alias.is_some());
        let mut arguments =
            Vec::from_iter(reactions.filter(passes_whole).flat_map(|it| self.arguments(it)));
        arguments.retain(|argument| argument.child.is_some());
        arguments.sort_by_key(|argument| argument.slots.index);
        arguments.dedup_by_key(|argument| argument.slots.index);
        arguments
    }

    fn declare_external_reactions(&self, code: &mut Code) {
        for reaction in self.external_reactions() {
            let mut parameters = format!("{}* self", self.self_type());
            for Argument { slots, ty, child, .. } in self.arguments(reaction) {
                let owner = child.map(|it| format!("{}.", self.reactor.children[it].name));
                parameters += &format!(", {ty} /* {}{} */", owner.unwrap_or_default(), slots.name);
            }
            if let Some(name) = &reaction.name {
                code.line("\nLF_BEGIN_C");
                code.at(name.span, format!("void {name}({parameters});"));
                code.line("LF_END_C");
            }
        }
        // These names could clash with those of a preamble, so only other C files get them.
        code.line("\n#ifndef LF_GENERATED_SOURCE");
        let mut names: Vec<_> = self.members.iter().map(|it| it.type_name.clone()).collect();
        names.push(self.self_type());
        let main = self.prefix.strip_suffix("_main").filter(|_| self.id.index() == 0);
        for name in names {
            let short = main.map_or(name.clone(), |main| name.replacen(self.prefix, main, 1));
            code.line(format!("typedef {name} {};", &short[1..]));
        }
        code.line("#endif");
    }
}

/// A class and its parents each define the type of a port, so that neither includes the other.
fn define_slot(code: &mut Code, view: &View, slots: &Slots) {
    let name = &slots.type_name;
    code.line("");
    code.guarded(name, |code| {
        code.block(format!("typedef struct {name} {{"), &format!("}} {name};"), |code| {
            code.line("LFRT_SLOT_FIELDS(const)");
            if let Some(value) = &slots.value {
                let span = slots.member.ty.as_ref().map_or(slots.span, |ty| ty.span);
                code.at(span, value.in_struct(view).declare("value") + ";");
            }
        });
    });
}

fn declare_slots(code: &mut Code, slots: &Slots, field: &str) {
    code.line(format!("{} {field};", slots.pointer_type()));
    if slots.is_multiport {
        code.line(format!("int {field}_width;"));
    }
}
