//! The life of a reactor: creating it and its children, and resetting, saving and destroying its state.

use lfc_model::{
    Child, ChildClass, ClassId, Expression, ExpressionKind, Parameter, Saving, State, Type,
};
use lfc_program::Portable;
use lfc_target_c::Code;

use crate::class::{Unit, define_callback, type_of};
use crate::types::dimensions;
use crate::values::{expression, initializer};

const CONSTRUCTOR: &str = "(const lfrt_instance* lf_of, std::size_t lf_at, [[maybe_unused]] const lf_Arguments& lf_given)";
const CREATE_CHILD: &str = "lf_create_child(std::uint32_t lf_child, [[maybe_unused]] std::size_t bank_index, const lfrt_instance* lf_of)";

fn portable(ty: &Option<Type>) -> Option<&Portable> {
    ty.as_ref()?.portable.as_ref()
}

impl<'a> Unit<'a> {
    fn local_children(self) -> impl Iterator<Item = (usize, &'a Child, ClassId)> {
        let pairs = self.reactor.children.iter().zip(&self.class.children).enumerate();
        pairs.filter_map(|(index, (child, class))| match class {
            ChildClass::Local(id) => Some((index, child, *id)),
            ChildClass::Foreign { .. } => None,
        })
    }

    fn reset_states(self) -> impl Iterator<Item = &'a State> {
        self.reactor.states.iter().filter(|state| state.reset)
    }

    /// The members of `lf_Self` in which values are computed, since those can name its variables.
    pub(crate) fn declare_lifecycle(self, code: &mut Code) {
        code.line(format!("lf_Self{CONSTRUCTOR};"));
        if self.local_children().next().is_some() {
            code.line(format!("void* {CREATE_CHILD};"));
        }
        if self.reset_states().next().is_some() {
            code.line("void lf_reset(std::uint32_t lf_mode);");
        }
    }

    pub(crate) fn define_lifecycle(self, code: &mut Code) -> [Option<&'static str>; 5] {
        self.define_constructor(code);
        code.block(format!("\nvoid* lf_create{CONSTRUCTOR} {{"), "}", |code| {
            code.line("return new (lf_support::memory_for<lf_Instance>()) lf_Instance{lf_Self(lf_of, lf_at, lf_given)};");
        });
        let saving = self.class.saving.as_ref();
        [
            self.define_create_child(code),
            self.define_reset(code),
            define_callback(code, ("void", "lf_destroy", ""), |code| {
                code.line("lf_it.lf_self.~lf_Self();")
            }),
            saving.and_then(|it| self.define_save(code, it)),
            saving.and_then(|it| self.define_restore(code, it)),
        ]
    }

    /// Declares a variable with a value, where a compiler's message then points.
    fn declare_value(
        self,
        code: &mut Code,
        (ty, name): (&str, &str),
        value: &Expression,
        of: &Option<Type>,
    ) {
        let parameters = &self.reactor.parameters;
        let value_text = match &value.kind {
            kind @ ExpressionKind::List(..) if kind.is_code() => {
                format!("{ty}{}", initializer(Some(value), None, parameters))
            }
            _ => expression(value, portable(of), parameters),
        };
        code.at(value.span, format!("{ty} {name} = {value_text};"));
    }

    fn define_constructor(self, code: &mut Code) {
        code.line(format!("\nlf_Self::lf_Self{CONSTRUCTOR}"));
        code.nested(|code| {
            code.line(": lf_Scope(lf_of, lf_at)");
            self.reactor
                .parameters
                .iter()
                .enumerate()
                .for_each(|(index, it)| self.set_parameter(code, index, it));
            for state in &self.reactor.states {
                let span = state.initial.as_ref().map_or(state.name.span, |it| it.span);
                code.at(span, format!(", {}{}", state.name, self.initial(state)));
            }
        });
        code.block("{", "}", |code| {
            self.reactor.states.iter().for_each(|state| give_shapes(code, state));
            for (index, time) in self.class.computed_times.iter().enumerate() {
                let value = expression(time, Some(&Portable::Time), &self.reactor.parameters);
                code.at(
                    time.span,
                    format!(
                        "lfrt_define_time(lf_of, {index}, reactor::Duration({value}).count());"
                    ),
                );
            }
        });
    }

    fn initial(self, state: &State) -> String {
        initializer(state.initial.as_ref(), portable(&state.ty), &self.reactor.parameters)
    }

    /// A flag beats an argument, which beats the default.
    fn set_parameter(self, code: &mut Code, index: usize, parameter: &Parameter) {
        let (name, ty) = (&parameter.name, type_of(&parameter.name));
        code.block(format!(", {name}([&]() -> {ty} {{"), "}())", |code| {
            let position = self.class.parameter_positions[index];
            let reader = if portable(&parameter.ty).is_some() { "portable" } else { "parsed" };
            code.block(
                format!("if (auto* lf_flag = lfrt_argument_of(lf_of, {position})) {{"),
                "}",
                |code| {
                    code.line(format!("return lf_support::{reader}_argument<{ty}>(lf_flag);"));
                },
            );
            code.line(format!(
                "if (lf_given.{name}) return lf_support::moved<{ty}>(*lf_given.{name});"
            ));
            match &parameter.default {
                _ if name.text == "bank_index" && self.id.index() > 0 => {
                    code.at(name.span, format!("{ty} lf_value = static_cast<{ty}>(lf_at);"));
                }
                Some(default) => {
                    self.declare_value(code, (&ty, "lf_value"), default, &parameter.ty)
                }
                None => return code.line(format!("return lf_support::unset<{ty}>();")),
            }
            code.line(format!("return lf_support::moved<{ty}>(lf_value);"));
        });
    }

    fn define_create_child(self, code: &mut Code) -> Option<&'static str> {
        self.local_children().next()?;
        code.block(format!("\nvoid* lf_Self::{CREATE_CHILD} {{"), "}", |code| {
            code.line("switch (lf_child) {");
            for (index, child, id) in self.local_children() {
                code.block(format!("case {index}: {{ // {}", child.name), "}", |code| {
                    self.create_child(code, child, self.program.unit(id));
                });
            }
            code.line("}\nreturn nullptr;");
        });
        let parameters = ", std::uint32_t lf_child, std::size_t lf_at, const lfrt_instance* lf_of";
        define_callback(code, ("void*", "lf_create_child", parameters), |code| {
            code.line("lf_result = lf_it.lf_self.lf_create_child(lf_child, lf_at, lf_of);");
        })
    }

    fn create_child(self, code: &mut Code, child: &Child, Unit { namespace, reactor, .. }: Unit) {
        code.line(format!("{namespace}::lf_Arguments lf_given;"));
        for (index, value) in &child.arguments {
            let Parameter { name, ty, .. } = &reactor.parameters[*index];
            let (alias, variable) =
                (format!("{namespace}::{}", type_of(name)), format!("lf_given_{name}"));
            self.declare_value(code, (&alias, &variable), value, ty);
            code.line(format!("lf_given.{name} = std::addressof({variable});"));
        }
        code.line(format!("return {namespace}::lf_create(lf_of, bank_index, lf_given);"));
    }

    fn define_reset(self, code: &mut Code) -> Option<&'static str> {
        self.reset_states().next()?;
        code.block("\nvoid lf_Self::lf_reset(std::uint32_t lf_mode) {", "}", |code| {
            for state in self.reset_states() {
                let mode = state.mode.map_or("LFRT_NO_MODE".into(), |mode| mode.to_string());
                code.block(format!("if (lf_mode == {mode}) {{"), "}", |code| {
                    let (name, ty) = (&state.name, type_of(&state.name));
                    code.at(name.span, format!("this->{name} = {ty}{};", self.initial(state)));
                    give_shapes(code, state);
                });
            }
        });
        define_callback(code, ("void", "lf_reset_state", ", std::uint32_t lf_mode"), |code| {
            code.line("lf_it.lf_self.lf_reset(lf_mode);");
        })
    }

    fn call_hook(self, code: &mut Code, method: Option<usize>) {
        method.inspect(|&it| {
            code.line(format!("lf_it.lf_self.{}();", self.reactor.methods[it].name))
        });
    }

    fn define_save(self, code: &mut Code, saving: &Saving) -> Option<&'static str> {
        let parameters = ", [[maybe_unused]] lfrt_writer* lf_writer";
        define_callback(code, ("const char*", "lf_save_state", parameters), |code| {
            self.call_hook(code, saving.save);
            for state in saving.states.iter().map(|&index| &self.reactor.states[index]) {
                code.line(format!("lf_support::encode(lf_writer, lf_it.lf_self.{});", state.name));
            }
        })
    }

    fn define_restore(self, code: &mut Code, saving: &Saving) -> Option<&'static str> {
        let parameters = ", const std::uint8_t* lf_bytes, std::size_t lf_size";
        define_callback(code, ("const char*", "lf_restore_state", parameters), |code| {
            code.line("const lfrt_part lf_whole = {lf_bytes, lf_size, nullptr};");
            code.line("lf_support::Reader lf_reader(&lf_whole, 1);");
            for state in saving.states.iter().map(|&index| &self.reactor.states[index]) {
                code.line(format!("lf_support::decode(lf_reader, lf_it.lf_self.{});", state.name));
            }
            code.line("lf_reader.expect_end();");
            self.call_hook(code, saving.restore);
        })
    }
}

/// A tensor that is given no value starts as zeros.
fn give_shapes(code: &mut Code, state: &State) {
    let has_tensor = |ty: &&Portable| ty.has_part(&|it| matches!(it, Portable::Tensor(_)));
    if let Some(ty) = portable(&state.ty).filter(has_tensor).filter(|_| state.initial.is_none()) {
        code.line(format!(
            "lf_support::give_shapes(this->{}, {});",
            state.name,
            dimensions(Some(ty))
        ));
    }
}
