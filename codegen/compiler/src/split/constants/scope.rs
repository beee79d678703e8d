//! What the names in code stand for, which depends on where the code is written.

use lfc_model::{Arithmetic, FileId, LanguageRef, Reactor, Span};
use lfc_program::{Parent, Portable};

use super::formulas::{self, Names};
use super::preambles::Definition;
use super::tokens::Token;
use super::values::Computed;
use super::{BANK_INDEX, Evaluator, Role, Site, arithmetic_of, position_as};

pub(crate) struct Scope<'a, 'b, 'c> {
    pub(super) evaluator: &'c mut Evaluator<'a, 'b>,
    pub(super) site: Site,
    /// The place of a failure in the value of a parameter that the code uses.
    pub(super) inner_span: Option<Span>,
}

impl<'a> Scope<'a, '_, '_> {
    pub(crate) fn compute(&mut self, tokens: &[Token<'a>], depth: usize) -> Computed {
        let place = self.site.place;
        let Some(language) = self.evaluator.reactor(place).language else {
            // This is the only code that a structural reactor can have.
            return self.value(BANK_INDEX, false, depth);
        };
        let tokens = self.evaluator.definitions(place.class, language).expand(tokens)?;
        self.evaluator.findings.work += tokens.len();
        formulas::compute(&tokens, language, self, depth)
    }

    /// What `bank_index` stands for, unless it is a parameter.
    fn position(&self, reactor: &Reactor, is_parameter: bool) -> Option<u32> {
        let arithmetic = reactor.language.map(|language| language.traits().arithmetic);
        match self.site.role {
            Role::Argument(Parent { child, bank_index, .. }) => {
                let is_bank = reactor.children[child as usize].width.is_some();
                let is_hidden =
                    is_parameter && !is_bank && arithmetic == Some(Arithmetic::Inferring);
                (!is_hidden).then_some(bank_index)
            }
            Role::Default(_)
                if matches!(arithmetic, Some(Arithmetic::Promoting | Arithmetic::Flooring)) =>
            {
                Some(self.site.place.parent.map_or(0, |parent| parent.bank_index))
            }
            _ => None,
        }
    }

    fn constant(&mut self, name: &str, language: LanguageRef, depth: usize) -> Option<Computed> {
        let key = (self.site.place.class, name.to_owned());
        if let Some(&value) = self.evaluator.findings.constants.get(&key) {
            return Some(Ok(value));
        }
        let definitions = self.evaluator.definitions(key.0, language);
        let Some(definition) = definitions.get(name) else { return self.declared(name, language) };
        let (ty, tokens) = match definition {
            Definition::Constant { ty, value } => (ty, value),
            Definition::Unclear(reason) => return Some(Err(format!("`{name}` {reason}"))),
            Definition::Macro(_) => return None,
        };
        let site = Site { role: Role::Preamble, ..self.site };
        let value =
            Scope { evaluator: self.evaluator, site, inner_span: None }.compute(tokens, depth);
        let ty = ty.as_ref().and_then(|ty| language.number_type(ty)).map(Portable::Number);
        let value = value.and_then(|it| it.stored_as(ty.as_ref(), language.traits().arithmetic));
        Some(value.inspect(|&value| _ = self.evaluator.findings.constants.insert(key, value)))
    }

    /// A `const` of the reactor's files, or of the main file.
    fn declared(&mut self, name: &str, language: LanguageRef) -> Option<Computed> {
        let (model, place) = (self.evaluator.model, self.site.place);
        let files = self.evaluator.reactor(place).files.iter().chain([&FileId(0)]);
        let mut constants = files.flat_map(|&file| &model.files[file].constants);
        let constant = constants.find(|it| it.name.text == name)?;
        let value = self.evaluator.expression(&constant.value, self.site, 0);
        let value = value.map_err(|_| format!("`{name}` is not a number"));
        Some(value.and_then(|it| {
            it.stored_as(constant.ty.portable.as_ref(), language.traits().arithmetic)
        }))
    }
}

impl Names for Scope<'_, '_, '_> {
    fn value(&mut self, name: &str, is_member: bool, depth: usize) -> Computed {
        let Site { place, role } = self.site;
        let reactor = self.evaluator.reactor(place);
        let visible = match role {
            Role::Width | Role::Argument(_) => &reactor.parameters[..],
            Role::Default(own) => &reactor.parameters[..own],
            Role::Preamble => &[],
        };
        self.evaluator.findings.work += visible.len();
        let parameter = visible.iter().position(|it| it.name.text == name);
        if name == BANK_INDEX
            && !is_member
            && let Some(position) = self.position(reactor, parameter.is_some())
        {
            return Ok(position_as(position, reactor.language));
        }
        // No language compiles a width, so either spelling will do there.
        let arithmetic = arithmetic_of(reactor.language);
        let needs_self = matches!(arithmetic, Arithmetic::Promoting | Arithmetic::Flooring)
            && reactor.language.is_none_or(|it| !it.traits().cpp_forms);
        if let Some(index) =
            parameter.filter(|_| is_member == needs_self || matches!(role, Role::Width))
        {
            return self.evaluator.parameter(place, index, depth).map_err(|unknown| {
                self.inner_span = Some(unknown.span);
                unknown.reason
            });
        }
        let language = reactor.language.filter(|_| !is_member);
        language.and_then(|it| self.constant(name, it, depth)).unwrap_or_else(|| {
            Err(match parameter {
                Some(_) if arithmetic == Arithmetic::Flooring => format!("the parameter is `self.{name}` here"),
                None if arithmetic == Arithmetic::Flooring => format!("`{name}` is not a parameter or a `const`"),
                Some(_) if needs_self => format!("the parameter is `self->{name}` here"),
                Some(_) => format!("the parameter is just `{name}` here"),
                None => {
                    format!("`{name}` is not a parameter, a `const`, or a constant that a preamble defines")
                }
            })
        })
    }
}
