//! The functions that save a reactor's state for a checkpoint, and restore it.

use lfc_model::{Saving, State};
use lfc_program::Portable;

use super::code::Code;
use super::layouts::{Layout, has_pointers};
use super::unit::Unit;

impl<'a> Unit<'a> {
    /// The types of the saved variables that point to more.
    pub(super) fn saved_pointer_types(&self) -> impl Iterator<Item = &'a Portable> {
        let (states, saving) = (&self.reactor.states, &self.class.saving);
        saving.iter().flat_map(|it| &it.states).filter_map(|&index| pointer_type(&states[index]))
    }

    pub(crate) fn define_save_state(&self, code: &mut Code) -> Option<&'static str> {
        let saving = self.class.saving.as_ref()?;
        code.line("");
        code.include("lf_state.h");
        let signature = ("const char*", "lf_save_state", ", LF_UNUSED lfrt_writer* lf_saved");
        self.define_callback(code, signature, |code| {
            let (before, after) = self.emitter.dialect.around_saving(self.class);
            code.lines(&before);
            self.call_hook(code, saving.save);
            code.lines(&after);
            self.convert_variables(code, saving, "save", "lf_saved");
            code.line("return NULL;");
        })
    }

    pub(crate) fn define_restore_state(&self, code: &mut Code) -> Option<&'static str> {
        let saving = self.class.saving.as_ref()?;
        let parameters = ", const uint8_t* lf_saved_bytes, size_t lf_saved_size";
        self.define_callback(code, ("const char*", "lf_restore_state", parameters), |code| {
            let (before, after) = self.emitter.dialect.around_saving(self.class);
            code.lines(&before);
            code.line("lf_saved_t lf_saved = {lf_saved_bytes, lf_saved_size, false};");
            self.convert_variables(code, saving, "restore", "&lf_saved");
            if saving.restore.is_some() {
                code.block("if (!lf_saved_fault(&lf_saved)) {", "}", |code| {
                    self.call_hook(code, saving.restore);
                });
            }
            code.lines(&after);
            code.line("return lf_saved_fault(&lf_saved);");
        })
    }

    fn call_hook(&self, code: &mut Code, method: Option<usize>) {
        if let Some(index) = method {
            code.line(format!(
                "{}_method_{}(self);",
                self.prefix, self.reactor.methods[index].name
            ));
        }
    }

    fn convert_variables(&self, code: &mut Code, saving: &Saving, verb: &str, bytes: &str) {
        for state in saving.states.iter().map(|&index| &self.reactor.states[index]) {
            let place = format!("self->{}", state.name);
            code.line(match pointer_type(state).map(|ty| Layout::on_host(ty).name()) {
                Some(layout) => format!("lf_{verb}_value({bytes}, &{layout}, (void*)&{place});"),
                None => format!("lf_{verb}_bytes({bytes}, (void*)&{place}, sizeof {place});"),
            });
        }
    }
}

fn pointer_type(state: &State) -> Option<&Portable> {
    state.ty.as_ref()?.portable.as_ref().filter(|ty| has_pointers(ty))
}
