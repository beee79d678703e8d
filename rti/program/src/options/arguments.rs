//! The values that a run gives to parameters: those that are set, and those that follow from them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::values::{parse_nested, parse_value};
use crate::{
    Evaluation, Operand, Parameter, ParameterId, Portable, Program, Time, short_list, units,
};

/// A parameter's value, which generated code takes in place of the one that it has.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Argument {
    /// As a command line has it.
    pub text: String,
    /// In the wire format, if its type is portable.
    pub bytes: Vec<u8>,
}

impl Argument {
    pub(super) fn parse(parameter: &Parameter, text: String) -> Result<Self, String> {
        if let Some(reason) = &parameter.fixed_because {
            return Err(format!("this parameter cannot change after the build, because {reason}"));
        }
        if text.contains('\0') {
            return Err("a value cannot have a NUL in it".into());
        }
        let bytes = parameter.ty.as_ref().map_or(Ok(vec![]), |ty| parse_value(ty, &text))?;
        Ok(Self { text, bytes })
    }

    /// Fails unless the parameter's type holds the value.
    pub fn computed(parameter: &Parameter, value: &Operand) -> Result<Self, String> {
        let text = match (value, &parameter.ty) {
            (Operand::Time(nanos), None) => nanos.to_string(),
            _ => value.to_string(),
        };
        let bytes = parameter.ty.as_ref().map_or(Ok(vec![]), |ty| parse_nested(ty, &text))?;
        Ok(Self { text, bytes })
    }

    fn operand(&self, ty: Option<&Portable>) -> Operand {
        let typed = |ty| Operand::take(ty, &mut &self.bytes[..]);
        ty.map_or_else(|| Operand::number(self.text.trim()), typed)
            .unwrap_or_else(|| Operand::string(&self.text))
    }
}

/// Those of one run.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// The members of a bank may share one.
    pub(super) given: BTreeMap<ParameterId, Arc<Argument>>,
    computed: HashMap<ParameterId, Argument>,
    /// Of the [`Time::Parameter`]s that do not have their defaults.
    times: HashMap<ParameterId, i64>,
}

impl Arguments {
    /// `None` where the value is left to generated code.
    pub fn get(&self, id: ParameterId) -> Option<&Argument> {
        self.given(id).or_else(|| self.computed.get(&id))
    }

    /// The value of each parameter that has text, as far as no target code gives it.
    pub fn texts(&self, program: &Program) -> Vec<(ParameterId, String)> {
        let (all, mut evaluation) = (&program.parameters, Evaluation::default());
        for (&id, argument) in &self.given {
            evaluation.set(id, argument.operand(all.get(id).ty.as_ref()));
        }
        let ids = crate::ReactorId::all(&program.reactors).flat_map(|(id, _)| all.ids(id));
        let text = |(id, _)| match evaluation.value(all, id).ok()? {
            Operand::Word(word) => Some((id, serde_json::from_str(&word).ok()?)),
            _ => None,
        };
        ids.filter_map(text).collect()
    }

    /// `None` unless it is set.
    pub fn given(&self, id: ParameterId) -> Option<&Argument> {
        self.given.get(&id).map(|argument| &**argument)
    }

    /// The path and the text of each that is set, in the program's order.
    pub fn list<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = (String, String)> {
        self.given.iter().map(|(&id, it)| (program.parameter_path(id), it.text.clone()))
    }

    /// Sets one to a value in the wire format.
    pub fn set_bytes(
        &mut self,
        program: &Program,
        id: ParameterId,
        bytes: &[u8],
    ) -> Result<(), String> {
        let parameter = program.parameters.get(id);
        let ty = parameter.ty.as_ref().filter(|ty| ty.is_value(bytes));
        let value = ty.and_then(|ty| Operand::take(ty, &mut &bytes[..]));
        let value = value.ok_or_else(|| format!("`{}` cannot have this value", parameter.name))?;
        self.given.insert(id, Argument { text: value.to_string(), bytes: bytes.into() }.into());
        Ok(())
    }

    pub(super) fn time(&self, id: ParameterId) -> Option<i64> {
        self.times.get(&id).copied()
    }

    /// Takes those of `weaker` that it has none of its own for.
    pub(super) fn fall_back_on(&mut self, weaker: Self) {
        for (id, argument) in weaker.given {
            self.given.entry(id).or_insert(argument);
        }
    }

    /// Finds and checks all that follows from those that are set. Call it when they all are.
    pub fn complete(&mut self, program: &Program) -> Result<(), String> {
        let (parameters, mut evaluation) = (&program.parameters, Evaluation::default());
        let mut operands = HashMap::new();
        for (&id, argument) in &self.given {
            let read = || argument.operand(parameters.get(id).ty.as_ref());
            evaluation.set(id, operands.entry(Arc::as_ptr(argument)).or_insert_with(read).clone());
        }
        for id in parameters.computed().filter(|id| !self.given.contains_key(id)) {
            let value = evaluation.value(parameters, id).map_err(|cause| cause.to_string());
            let argument = value.and_then(|value| Argument::computed(parameters.get(id), &value));
            let explain = |cause| {
                let what = match parameters.get(id) {
                    Parameter { is_hidden: true, name, .. } => {
                        format!("`{name}` in `{}`", program.path(id.reactor, None))
                    }
                    _ => format!("`{}`", program.parameter_path(id)),
                };
                self.blame(program, id, format!("cannot compute {what}: {cause}"))
            };
            self.computed.insert(id, argument.map_err(explain)?);
        }
        if self.given.is_empty() {
            return Ok(());
        }
        let hang_limits = program.reactors.iter().filter_map(|it| Some((it.hang_limit?, true)));
        for (time, is_hang_limit) in
            hang_limits.chain(lengths_of_time(program).map(|it| (it, false)))
        {
            let Time::Parameter { id, default } = time else { continue };
            let problem = match evaluation.value(parameters, id).ok().and_then(|it| it.to_time()) {
                Some(nanos) if nanos == default => continue,
                None => "it sets a timer, a delay or a deadline, so it must be a time",
                Some(..=0) if is_hang_limit => "it sets a `@hang_limit`, which must be more than 0",
                Some(nanos) if (units::NEVER + 1..0).contains(&nanos) => {
                    "it sets a timer, a delay or a deadline, which cannot be negative"
                }
                Some(nanos) => {
                    self.times.insert(id, nanos);
                    continue;
                }
            };
            return Err(self.blame(program, id, problem.into()));
        }
        Ok(())
    }

    /// Puts what was set, and has led to this problem with a parameter, before it.
    fn blame(&self, program: &Program, id: ParameterId, problem: String) -> String {
        let origins = program.parameters.with_origins(id).into_iter();
        let set = origins.filter(|id| self.given.contains_key(id));
        let flags = set.map(|id| flag_of(&program.parameter_path(id)));
        format!("{}: {problem}", short_list(flags, " and "))
    }
}

/// How a message names the parameter with this path: `--gain`, or `--set arm.gain`.
pub fn flag_of(path: &str) -> String {
    format!("--{}{path}", if path.contains('.') { "set " } else { "" })
}

fn lengths_of_time(program: &Program) -> impl Iterator<Item = Time> {
    (program.connections.iter().flat_map(|it| it.delays.iter().chain(&it.absent_after).copied()))
        .chain(program.timers.iter().flat_map(|it| [it.offset, it.period]))
        .chain(
            program.actions.iter().flat_map(|it| it.min_spacing.into_iter().chain([it.min_delay])),
        )
        .chain(program.reactions.iter().filter_map(|it| it.deadline))
        .chain(program.watchdogs.iter().map(|it| it.timeout))
        .chain(program.partitions.iter().filter_map(|it| it.maxwait))
}
