//! The functions that save a reactor's state for a checkpoint, and restore it.

use lfc_model::State;

use crate::code::Code;
use crate::modules::Unit;
use crate::names::identifier;

const GLUE: &str = "::reactor_rt::glue";
const OK: &str = "::std::result::Result::Ok(())";

/// The state variables that are saved.
pub(crate) fn states<'a>(unit: Unit<'a>) -> impl Iterator<Item = &'a State> {
    let indices = unit.class.saving.iter().flat_map(|saving| &saving.states);
    indices.map(move |&index| &unit.class.reactor.states[index])
}

/// Writes the part of `impl Reactor` that does so.
pub(crate) fn write(code: &mut Code, unit: Unit) {
    let Some(saving) = &unit.class.saving else { return };
    let reactor = &unit.class.reactor;
    let call_hook = |code: &mut Code, method: Option<usize>| {
        if let Some(name) = method.map(|index| &reactor.methods[index].name) {
            // As a path, since a trait's method of the same name could otherwise be found first.
            let callee =
                format!("<{}{}>::{}", unit.names.state, unit.generics(), identifier(&name.text));
            code.blame(name.span).line(format!("{callee}(&mut self.state);"));
        }
    };
    let convert = |code: &mut Code, verb: &str, borrow: &str| {
        for State { name, ty, .. } in states(unit) {
            let variable = format!("{borrow}self.state.{}", identifier(&name.text));
            code.blame(ty.as_ref().map_or(name.span, |ty| ty.span));
            code.line(format!("__saved.{verb}({:?}, {variable})?;", name.text));
        }
    };
    let header = |name: &str, saved: &str| {
        let result = format!("::std::result::Result<(), {GLUE}::Failure>");
        format!("fn {name}(&mut self, __saved: &mut {GLUE}::{saved}) -> {result} {{")
    };

    code.line("");
    code.blame(reactor.name.span).line("const SAVES: ::std::primitive::bool = true;");
    code.line("");
    code.block(header("save_state", "StateWriter"), "}", |code| {
        call_hook(code, saving.save);
        convert(code, "save", "&");
        code.line(OK);
    });
    code.line("");
    code.blame(reactor.name.span).block(header("restore_state", "StateReader"), "}", |code| {
        convert(code, "restore", "&mut ");
        code.line("__saved.finish()?;");
        call_hook(code, saving.restore);
        code.line(OK);
    });
}
