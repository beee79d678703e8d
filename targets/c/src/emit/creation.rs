//! The functions that create a reactor and its children, and that reset its state.

use lfc_model::{Child, ChildClass, ClassId, Expression, ExpressionKind, Parameter, State};
use lfc_program::Portable;

use super::code::Code;
use super::declarations::Argument;
use super::layouts::Layout;
use super::literals::Storage;
use super::members::{ChildView, Slots, unset_tensors};
use super::parts::{Step, Switch};
use super::types::{CType, Shape};
use super::unit::Unit;
use super::usage::iterated_ports;

/// `arguments` has a pointer for each parameter: to its value, or null for its default.
const CREATE_PARAMETERS: &str =
    "const lfrt_instance* lf_instance, int bank_index, LF_UNUSED void* const* lf_arguments";

impl Unit<'_> {
    pub(crate) fn define_create(&self, code: &mut Code) {
        let child_ports = self.shorten(code, "lf_find_child_ports", self.child_port_steps());
        let times = self.shorten(code, "lf_define_times", self.time_steps());
        let (prefix, self_type, is_main) = (self.prefix, self.self_type(), self.id.index() == 0);
        let parameters =
            if is_main { "const lfrt_instance* lf_instance" } else { CREATE_PARAMETERS };
        code.block(format!("void* {prefix}_lf_create({parameters}) {{"), "}", |code| {
            self.hide_structs(code);
            if is_main {
                code.line("int bank_index = 0;");
            }
            let memory =
                format!("lf_allocate_reactor(sizeof({self_type}), __alignof__({self_type}))");
            code.line(match self.emitter.is_cpp() {
                true => {
                    format!("{self_type}* self = lf_destroy_with_run(new ({memory}) {self_type});")
                }
                false => format!("{self_type}* self = {memory};"),
            });
            code.line("lf_begin_reactor(LF_BASE(self), lf_instance, bank_index);");
            self.load_masks(code);
            for (index, parameter) in self.reactor.parameters.iter().enumerate() {
                self.set_parameter(code, index, parameter);
            }
            self.find_slots(code);
            child_ports.iter().for_each(|step| step(code));
            code.lines(&self.emitter.dialect.on_create(self.class));
            self.reactor.states.iter().for_each(|state| self.initialise(code, state));
            times.iter().for_each(|step| step(code));
            code.line("return self;");
        });
    }

    fn set_parameter(&self, code: &mut Code, index: usize, parameter: &Parameter) {
        let Some(ty) = &parameter.ty else { return };
        let (place, c_type) = (format!("self->{}", parameter.name), self.c_type(ty));
        let is_position = parameter.name.text == "bank_index" && self.id.index() != 0;
        let default = |code: &mut Code| match &parameter.default {
            _ if is_position => code.line(format!("{place} = bank_index;")),
            Some(default) => self.assign(code, (&place, &c_type), default, Storage::Reactor),
            None => {}
        };
        let from_source = |code: &mut Code| {
            if self.id.index() == 0 || parameter.formula.is_some() {
                return default(code);
            }
            let given = format!("lf_arguments[{index}]");
            let value = format!("*(__typeof__({place})*){given}");
            code.line(format!("if ({given}) {{"));
            code.nested(|code| match c_type.shape {
                Shape::Array(_) => code.line(format!("lf_copy_items({place}, {value});")),
                _ => code.line(format!("lf_assign({place}, {value});")),
            });
            if is_position || parameter.default.is_some() {
                code.line("} else {");
                code.nested(default);
            }
            code.line("}");
        };
        let Some(layout) = ty.portable.as_ref().map(|it| Layout::on_host(it).name()) else {
            return from_source(code);
        };
        let (least, position) =
            (self.items_relied_on(index, parameter), self.class.parameter_positions[index]);
        let argument = format!("lfrt_argument_of(lf_instance, {position})");
        let read = format!("lf_read_argument({argument}, &{layout}, {least}, (void*)&{place})");
        match parameter.formula {
            Some(_) => code.line(read + ";"),
            None => code.block(format!("if (!{read}) {{"), "}", from_source),
        }
    }

    /// C cannot tell the length of a list, so code that sees one may read as far as its default goes.
    fn items_relied_on(&self, index: usize, parameter: &Parameter) -> usize {
        let may_pass_it = |(_, argument): &(usize, Expression)| match argument.kind {
            ExpressionKind::Parameter(other) => other == index,
            ExpressionKind::Code(_) | ExpressionKind::List(..) => true,
            _ => false,
        };
        let is_seen = !self.reactor.reactions.is_empty()
            || self.reactor.children.iter().flat_map(|child| &child.arguments).any(may_pass_it);
        match parameter.default.as_ref().map(|default| &default.kind) {
            Some(ExpressionKind::List(_, items)) if is_seen => items.len(),
            _ => 0,
        }
    }

    fn initialise(&self, code: &mut Code, state: &State) {
        let place = format!("self->{}", state.name);
        if let (Some(ty), Some(value)) = (&state.ty, &state.initial) {
            let storage = if state.reset { Storage::Reused } else { Storage::Reactor };
            self.assign(code, (&place, &self.c_type(ty)), value, storage);
        } else if let Some(layout) = unset_tensors(state).map(|ty| Layout::on_host(ty).name()) {
            code.line(format!("lf_shape_tensors(LF_BASE(self), &{layout}, (void*)&{place});"));
        }
    }

    fn find_slots(&self, code: &mut Code) {
        let iterated = iterated_ports(self.reactor);
        for slots in self.members.iter().filter(|slots| !slots.is_childs()) {
            let (index, name, ty) = (slots.index, slots.name, &slots.type_name);
            let (all, width) = (all_slots(slots), format!("lf_width(LF_BASE(self), {index})"));
            let mut copies = format!(
                "({ty}**)lf_mutable_create(LF_BASE(self), {index}, &self->_lf_{index}_copies)"
            );
            if self.may_be_object(slots) {
                code.line(format!(
                    "lf_construct_values({all}, {width}, &lf_member_types[{index}]);"
                ));
                copies = format!("lf_construct_values({copies}, {width}, nullptr)");
            }
            let seen = if slots.is_mutable { copies } else { all };
            if slots.is_multiport {
                code.line(format!("self->_lf_{name} = {seen};"));
                code.line(format!("self->_lf_{name}_width = {width};"));
                // Elsewhere, as behind a macro, an iterator looks at each channel.
                if iterated.contains(name) && !slots.is_mutable {
                    let present = format!("lfrt_watch_channels(lf_instance, {index})");
                    code.line(format!("self->_lf_0_present_{name} = {present};"));
                }
            } else {
                code.line(format!("self->_lf_{name} = *{seen};"));
            }
        }
        for (index, watchdog) in self.reactor.watchdogs.iter().enumerate() {
            code.line(format!("self->_lf_{}.instance = lf_instance;", watchdog.name));
            code.line(format!("self->_lf_{}.index = {index};", watchdog.name));
        }
    }

    fn time_steps(&self) -> Vec<Step<'_>> {
        let mut steps: Vec<Step> = vec![];
        for (index, time) in self.class.computed_times.iter().enumerate() {
            steps.push(Box::new(move |code| {
                code.block("{", "}", |code| {
                    let ty = CType::portable(&Portable::Time);
                    self.declare_value(code, (&ty, "lf_value"), time, Storage::Reactor);
                    code.line(format!("lfrt_define_time(lf_instance, {index}, lf_value);"));
                });
            }));
        }
        steps
    }

    fn child_port_steps(&self) -> Vec<Step<'_>> {
        let mut steps: Vec<Step> = vec![];
        for view in &self.child_views {
            steps.push(Box::new(move |code| self.fill_child_view(code, view)));
        }
        for argument in self.external_child_arguments() {
            steps.push(Box::new(move |code| self.fill_argument(code, &argument)));
        }
        steps
    }

    fn fill_child_view(&self, code: &mut Code, view: &ChildView) {
        let field = format!("self->{}", self.view_field(view));
        for_each_in_bank(code, view.child, (&field, &self.view_type(view)), |code| {
            for slots in view.members.iter().map(|&member| &self.members[member]) {
                let place = format!("{field}[lf_i].{}", slots.name);
                code.line(format!("{place} = {};", slots_in_bank(slots)));
                if slots.is_multiport {
                    code.line(format!("{place}_width = {};", width_in_bank(slots)));
                }
            }
        });
    }

    fn fill_argument(&self, code: &mut Code, Argument { slots, field, child, .. }: &Argument) {
        let field = format!("self->{field}");
        match child.filter(|&child| self.reactor.children[child].width.is_some()) {
            Some(bank) => for_each_in_bank(code, bank, (&field, &slots.pointer_type()), |code| {
                code.line(format!("{field}[lf_i] = {};", slots_in_bank(slots)));
            }),
            None if slots.is_multiport => code.line(format!("{field} = {};", all_slots(slots))),
            None => code.line(format!("{field} = *{};", all_slots(slots))),
        }
    }

    pub(crate) fn define_create_child(&self, code: &mut Code) -> Option<&'static str> {
        let local = |(index, child): (usize, &ChildClass)| match child {
            ChildClass::Local(id) => Some((index, *id)),
            ChildClass::Foreign { .. } => None,
        };
        let children: Vec<_> = self.class.children.iter().enumerate().filter_map(local).collect();
        let mut classes: Vec<_> = children.iter().map(|(_, id)| id.index()).collect();
        classes.sort_unstable();
        classes.dedup();
        classes.first()?;
        code.block("\nLF_BEGIN_C", "LF_END_C", |code| {
            for prefix in classes.iter().map(|&id| &self.emitter.names[id].prefix) {
                code.line(format!(
                    "void* {prefix}_lf_create(const lfrt_instance*, int, void* const*);"
                ));
            }
        });
        let parameters = &[
            ("uint32_t", "lf_child"),
            ("size_t", "lf_position"),
            ("const lfrt_instance*", "lf_instance"),
        ];
        let switch = Switch { result: "void*", name: "lf_create_child", parameters };
        let child = |index: usize| &self.reactor.children[index];
        let are_alike = |one: &(usize, ClassId), next: &(usize, ClassId)| {
            one.1 == next.1 && [one.0, next.0].iter().all(|&it| child(it).arguments.is_empty())
        };
        self.define_switch(code, switch, &children, |code, children| {
            code.line("int bank_index = (int)lf_position;\nswitch (lf_child) {");
            for alike in children.chunk_by(are_alike) {
                let (&(last, id), others) = alike.split_last().expect("no chunk is empty");
                for &(index, _) in others {
                    code.line(format!("case {index}: /* {} */", child(index).name));
                }
                code.block(format!("case {last}: {{ /* {} */", child(last).name), "}", |code| {
                    self.create_child(code, child(last), id);
                });
            }
            code.line("}\nreturn NULL;");
        })
    }

    fn create_child(&self, code: &mut Code, child: &Child, id: ClassId) {
        let view = self.emitter.view;
        let class = &view.classes[id];
        let mut arguments = "NULL";
        if !class.reactor.parameters.is_empty() {
            arguments = "lf_arguments";
            code.line(format!(
                "void* lf_arguments[{}] = {{NULL}};",
                class.reactor.parameters.len()
            ));
        }
        for (index, value) in &child.arguments {
            let parameter = &class.reactor.parameters[*index];
            let Some(ty) = &parameter.ty else { continue };
            let name = format!("lf_given_{}", parameter.name);
            self.declare_argument(code, &name, &CType::of(view, class, ty), value);
            code.line(format!("lf_arguments[{index}] = (void*)&{name};"));
        }
        let prefix = &self.emitter.names[id.index()].prefix;
        code.line(format!("return {prefix}_lf_create(lf_instance, bank_index, {arguments});"));
    }

    fn declare_argument(&self, code: &mut Code, name: &str, ty: &CType, value: &Expression) {
        if ty.shape == Shape::Value {
            return self.declare_value(code, (ty, name), value, Storage::Reactor);
        }
        code.line(ty.declare(name) + ";");
        self.assign(code, (name, ty), value, Storage::Reactor);
    }

    pub(crate) fn define_reset_state(&self, code: &mut Code) -> Option<&'static str> {
        let states: Vec<_> = self.reactor.states.iter().filter(|state| state.reset).collect();
        states.first()?;
        self.define_callback(code, ("void", "lf_reset_state", ", uint32_t lf_mode"), |code| {
            code.line("LF_UNUSED int bank_index = LF_BASE(self)->bank_index;");
            for state in states {
                let mode = state.mode.map_or("LFRT_NO_MODE".into(), |mode| mode.to_string());
                code.block(format!("if (lf_mode == {mode}) {{"), "}", |code| {
                    if state.initial.is_none() {
                        code.line(format!("lf_clear(self->{});", state.name));
                    }
                    self.initialise(code, state);
                });
            }
        })
    }
}

fn all_slots(slots: &Slots) -> String {
    format!("({}**)lf_slots(LF_BASE(self), {})", slots.type_name, slots.index)
}

/// Makes `array` an array with an `item` for each reactor of a child, and loops over it.
fn for_each_in_bank(
    code: &mut Code,
    child: usize,
    (array, item): (&str, &str),
    body: impl FnOnce(&mut Code),
) {
    code.block("{", "}", |code| {
        code.line(format!("int lf_count = (int)lfrt_bank_width(lf_instance, {child});"));
        let memory = format!("lf_keep(LF_BASE(self), NULL, NULL, lf_count * sizeof({item}))");
        code.line(format!("{array} = ({item}*){memory};"));
        code.block("for (int lf_i = 0; lf_i < lf_count; lf_i++) {", "}", body);
    });
}

fn width_in_bank(slots: &Slots) -> String {
    format!("lf_width(LF_BASE(self), {}) / lf_count", slots.index)
}

/// The port of reactor `lf_i` in a bank.
fn slots_in_bank(slots: &Slots) -> String {
    let (ty, index) = (slots.pointer_type(), slots.index);
    match slots.is_multiport {
        true => {
            format!("({ty})lf_slots(LF_BASE(self), {index}) + lf_i * ({})", width_in_bank(slots))
        }
        false => format!("({})[lf_i]", all_slots(slots)),
    }
}
