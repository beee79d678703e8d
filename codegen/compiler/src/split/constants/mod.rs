//! The values that shape a program: widths and hosts. The structure is fixed by the build, so where
//! target code gives one, the compiler computes what that code's language would.

mod formulas;
mod functions;
mod literals;
mod preambles;
mod scope;
mod tokens;
mod values;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use lfc_model::{
    Arithmetic, BANK_INDEX, Child, Expression, ExpressionKind, LanguageRef, Model, Reactor, Span,
    Text,
};
use lfc_program::{Formula, Number, Operand, Parent, Uncomputed};

use self::preambles::Definitions;
use self::scope::Scope;
use self::tokens::tokens;
use self::values::Value;
use crate::split::classes::{Specialized, SpecializedId};
use crate::split::instances::Instance;

/// A reactor instance, which need not exist yet. Its ancestors do.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub class: SpecializedId,
    pub parent: Option<Parent>,
}

/// Why a value is not known, and where the reason lies.
pub(crate) struct Unknown {
    pub reason: String,
    pub span: Span,
}

/// What earlier questions have found.
#[derive(Default)]
pub(crate) struct Findings<'a> {
    definitions: HashMap<SpecializedId, Rc<Definitions<'a>>>,
    constants: HashMap<(SpecializedId, String), Value>,
    /// Of those that code gives, by the instantiation and the parameter's position.
    parameters: HashMap<(Option<Parent>, usize), Value>,
    /// Likewise, of those that arithmetic gives.
    results: HashMap<(Option<Parent>, usize), Operand>,
    /// The parameters that were used, and the tokens read. The caller takes both.
    pub used: Vec<(SpecializedId, usize)>,
    pub work: usize,
}

pub(crate) struct Evaluator<'a, 'b> {
    pub model: &'a Model,
    pub classes: &'a Vec<Specialized>,
    pub instances: &'b [Instance],
    pub findings: &'b mut Findings<'a>,
}

/// Where a parameter's value is written.
enum Origin<'a> {
    Written(&'a Expression, Site),
    /// Arithmetic, with the reactor in which it is written.
    Computed(&'a Formula, Span, Place),
    BankIndex(u32),
    Nowhere,
}

/// Decides what the names in code mean.
#[derive(Clone, Copy)]
struct Site {
    place: Place,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    Width,
    /// Of the parameter in this position.
    Default(usize),
    /// For this child.
    Argument(Parent),
    Preamble,
}

impl<'a> Evaluator<'a, '_> {
    pub(crate) fn parameter_as_integer(
        &mut self,
        place: Place,
        index: usize,
    ) -> Result<(i128, Span), Unknown> {
        let value = self.parameter(place, index, 0)?;
        let span = self.source(place, index).1;
        value.whole().map(|it| (it, span)).map_err(|reason| Unknown { reason, span })
    }

    pub(crate) fn width(&mut self, place: Place, code: &'a Text) -> Result<(i128, Span), Unknown> {
        let value = self.code(code, Site { place, role: Role::Width }, 0)?;
        let span = code.span;
        value.whole().map(|it| (it, span)).map_err(|reason| Unknown { reason, span })
    }

    pub(crate) fn parameter_as_string(
        &mut self,
        place: Place,
        index: usize,
    ) -> Result<(&'a str, Span), Unknown> {
        match self.source(place, index) {
            (Some(ExpressionKind::String(text)), span) => Ok((text, span)),
            (_, span) => Err(Unknown { reason: "this is not a string in quotes".into(), span }),
        }
    }

    fn reactor(&self, place: Place) -> &'a Reactor {
        &self.classes[place.class].reactor
    }

    /// The value as it is written, however many reactors pass it on.
    fn source(&mut self, place: Place, index: usize) -> (Option<&'a ExpressionKind>, Span) {
        match self.origin(place, index) {
            Origin::Written(Expression { kind: ExpressionKind::Parameter(outer), .. }, site) => {
                self.source(site.place, *outer)
            }
            Origin::Written(Expression { kind, span }, _) => (Some(kind), *span),
            Origin::Computed(_, span, _) => (None, span),
            _ => (None, self.reactor(place).parameters[index].name.span),
        }
    }

    fn origin(&mut self, place: Place, index: usize) -> Origin<'a> {
        let parameter = &self.reactor(place).parameters[index];
        self.findings.used.push((place.class, index));
        if let Some(formula) = &parameter.formula {
            return Origin::Computed(formula, parameter.name.span, place);
        }
        if let Some(parent) = place.parent {
            let outer = self.instances[parent.reactor.index()].place();
            let Child { arguments, computed, .. } =
                &self.reactor(outer).children[parent.child as usize];
            self.findings.work += arguments.len() + computed.len();
            if let Some((_, it)) = computed.iter().find(|(given, _)| *given == index) {
                return Origin::Computed(&it.formula, it.span, outer);
            }
            if let Some((_, argument)) = arguments.iter().find(|(given, _)| *given == index) {
                return Origin::Written(
                    argument,
                    Site { place: outer, role: Role::Argument(parent) },
                );
            }
            if parameter.name.text == BANK_INDEX {
                return Origin::BankIndex(parent.bank_index);
            }
        }
        let site = Site { place, role: Role::Default(index) };
        parameter.default.as_ref().map_or(Origin::Nowhere, |it| Origin::Written(it, site))
    }

    fn parameter(&mut self, place: Place, index: usize, depth: usize) -> Result<Value, Unknown> {
        let key = (place.parent, index);
        if let Some(&value) = self.findings.parameters.get(&key) {
            return Ok(value);
        }
        let reactor = self.reactor(place);
        let parameter = &reactor.parameters[index];
        let origin = self.origin(place, index);
        let (value, span) = match origin {
            Origin::Written(written, site) => {
                (self.expression(written, site, depth)?, written.span)
            }
            Origin::Computed(_, span, _) => match self.operand(place, index) {
                Ok(Operand::Integer(whole)) => (Value::untyped(whole), span),
                Ok(Operand::Real(real)) => (Value::Real(real), span),
                Ok(_) => return Err(Unknown { reason: "this is not a number".into(), span }),
                Err(cause) => return Err(Unknown { reason: cause.to_string(), span }),
            },
            Origin::BankIndex(position) => {
                (position_as(position, reactor.language), parameter.name.span)
            }
            Origin::Nowhere => {
                return Err(Unknown {
                    reason: "this has no value".into(),
                    span: parameter.name.span,
                });
            }
        };
        let ty = parameter.ty.as_ref().and_then(|ty| ty.portable.as_ref());
        let stored = value.stored_as(ty, arithmetic_of(reactor.language));
        let value = stored.map_err(|reason| Unknown { reason, span })?;
        if let Origin::Written(Expression { kind: ExpressionKind::Code(_), .. }, _) = origin {
            self.findings.parameters.insert(key, value);
        }
        Ok(value)
    }

    /// The value as the runtime will compute with it.
    fn operand(&mut self, place: Place, index: usize) -> Result<Operand, Uncomputed> {
        if let Some(known) = self.findings.results.get(&(place.parent, index)) {
            return Ok(known.clone());
        }
        let (formula, scope) = match self.origin(place, index) {
            Origin::Written(written, site) => (&written.formula(), site.place),
            Origin::Computed(formula, _, scope) => (formula, scope),
            Origin::BankIndex(_) => (&Formula::BankIndex, place),
            Origin::Nowhere => (&Formula::Code, place),
        };
        let position = place.parent.map_or(0, |parent| parent.bank_index);
        let value = formula.evaluate(position, &mut |index| self.operand(scope, index as usize))?;
        self.findings.results.insert((place.parent, index), value.clone());
        Ok(value)
    }

    fn expression(
        &mut self,
        written: &'a Expression,
        site: Site,
        depth: usize,
    ) -> Result<Value, Unknown> {
        let value = match &written.kind {
            ExpressionKind::Parameter(index) => return self.parameter(site.place, *index, depth),
            ExpressionKind::Code(code) => return self.code(code, site, depth),
            ExpressionKind::Integer(digits) => digits.parse().ok().map(Value::untyped),
            ExpressionKind::Float(digits) => digits.parse().ok().map(Value::Real),
            ExpressionKind::Bool(value) => Some(Value::Bool(*value)),
            _ => None,
        };
        value.ok_or_else(|| Unknown { reason: "this is not a number".into(), span: written.span })
    }

    fn code(&mut self, code: &'a Text, site: Site, depth: usize) -> Result<Value, Unknown> {
        let tokens = tokens(&code.text, arithmetic_of(self.reactor(site.place).language));
        let mut scope = Scope { evaluator: self, site, inner_span: None };
        let value = scope.compute(&tokens, depth);
        value.map_err(|reason| Unknown { reason, span: scope.inner_span.unwrap_or(code.span) })
    }

    /// Those of the reactor's own preambles and its files', and in C those of their imports too.
    fn definitions(&mut self, class: SpecializedId, language: LanguageRef) -> Rc<Definitions<'a>> {
        let (model, reactor) = (self.model, &self.classes[class].reactor);
        let (arithmetic, work) = (language.traits().arithmetic, &mut self.findings.work);
        let read = || {
            let (mut files, mut pending) = (BTreeSet::new(), reactor.files.clone());
            while let Some(file) = pending.pop() {
                if files.insert(file) && arithmetic == Arithmetic::Promoting {
                    pending.extend(&model.files[file].imports);
                }
            }
            let of_files = files.into_iter().flat_map(|file| &model.files[file].preambles);
            let of_files = of_files.filter(|(own, _)| language.includes(*own)).map(|(_, it)| it);
            let mut definitions = Definitions::default();
            for preamble in of_files.chain(&reactor.preambles) {
                *work += preamble.text.len();
                definitions.read(preamble, arithmetic);
            }
            Rc::new(definitions)
        };
        self.findings.definitions.entry(class).or_insert_with(read).clone()
    }
}

/// A structural reactor only passes values on, for which any arithmetic with integers will do.
fn arithmetic_of(language: Option<LanguageRef>) -> Arithmetic {
    language.map_or(Arithmetic::Inferring, |language| language.traits().arithmetic)
}

/// A position in a bank, in the type that code sees it in.
fn position_as(position: u32, language: Option<LanguageRef>) -> Value {
    match arithmetic_of(language) {
        Arithmetic::Promoting => Value::Integer(position.into(), Number::I32),
        Arithmetic::Inferring => Value::Integer(position.into(), Number::U64),
        Arithmetic::Floating => Value::Real(position.into()),
        Arithmetic::Flooring => Value::untyped(position.into()),
    }
}
