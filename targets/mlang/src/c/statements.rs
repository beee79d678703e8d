//! Functions and their statements. An array argument is borrowed, and a result is owned.

use std::collections::HashSet;

use super::{Emitter, c_type, element};
use crate::program::*;

impl Emitter<'_> {
    pub(super) fn signature(&self) -> String {
        let parameters =
            self.function.parameters().iter().zip(&self.variables).map(|(it, name)| match it.ty {
                Type::Scalar(_) => format!("UNUSED {} {name}", element(it.ty)),
                _ => format!("Array given_{name}"),
            });
        let parameters = parameters.collect::<Vec<_>>().join(", ");
        let parameters = if parameters.is_empty() { "void" } else { &parameters };
        format!("HELPER {} f_{}({parameters})", c_type(self.function.result), self.function.name)
    }

    pub(super) fn body(mut self) -> Vec<String> {
        let function = self.function;
        let statements = all_statements(&function.body);
        let mut parts =
            statements.iter().flat_map(|it| it.expressions()).flat_map(Expression::parts);
        let makes_calls = parts.any(|it| matches!(it.kind, Kind::Apply(Operation::Call(_), _)));

        let (mut reads, mut writes) =
            (vec![0; function.variables.len()], vec![0; function.variables.len()]);
        statements.iter().flat_map(|it| it.reads()).for_each(|variable| reads[variable] += 1);
        statements.iter().filter_map(|it| it.assigned()).for_each(|variable| writes[variable] += 1);
        let is_deferrable = |&id: &VariableId| {
            function.variables[id].ty.is_container() && (reads[id], writes[id]) == (1, 1)
        };
        let locals = function.parameter_count..function.variables.len();
        let deferrable = locals.filter(is_deferrable).filter(|_| self.fuses).collect();

        self.indented(|this| {
            if makes_calls {
                this.line(format!("COUNT_CALL({});", this.place(function.name.span)));
            }
            for (id, Variable { ty, .. }) in function.variables.iter().enumerate() {
                let name = &this.variables[id];
                this.line(match (id < function.parameter_count, ty.is_container()) {
                    (true, true) => format!("OWNED {name} = share(given_{name});"),
                    (false, true) if writes[id] > 0 => format!("OWNED {name} = NULL;"),
                    (false, false) if writes[id] > 0 => {
                        format!("UNUSED {} {name} = 0;", element(*ty))
                    }
                    _ => continue,
                });
            }
            this.block(&function.body, &deferrable);
        })
    }

    /// The lines that `write` adds, which are not added to the current block.
    fn indented(&mut self, write: impl FnOnce(&mut Self)) -> Vec<String> {
        let outer = std::mem::take(&mut self.lines);
        write(self);
        std::mem::replace(&mut self.lines, outer)
            .into_iter()
            .map(|line| format!("  {line}"))
            .collect()
    }

    fn nested(&mut self, opening: String, write: impl FnOnce(&mut Self)) {
        let lines = self.indented(write);
        self.lines.extend([opening].into_iter().chain(lines).chain(["}".into()]));
    }

    /// `deferrable` has the containers that are assigned once and read once.
    fn block(&mut self, block: &[Statement], deferrable: &HashSet<VariableId>) {
        // Only a statement that runs once for each assignment may do the work in its place.
        let readers =
            block.iter().filter(|it| !matches!(it, Statement::While(..) | Statement::Store { .. }));
        let read_here: HashSet<_> = readers.flat_map(Statement::reads).collect();
        // Holding on to an array whose elements are being set would have it copied each time.
        let changing: HashSet<_> =
            all_statements(block).into_iter().filter_map(Statement::stored).collect();
        for statement in block {
            if let Statement::Assign(variable, value) = statement
                && deferrable.contains(variable)
                && read_here.contains(variable)
                && !statement.reads().iter().any(|it| changing.contains(it))
            {
                self.defer(*variable, value);
                continue;
            }
            // An array that is still held would have to be copied if its variable were changed.
            let lines = self.indented(|this| this.statement(statement, deferrable));
            if lines.iter().any(|line| line.starts_with("  OWNED ")) {
                self.lines.extend(["{".into()].into_iter().chain(lines).chain(["}".into()]));
            } else {
                self.lines.extend(lines.into_iter().map(|line| line[2..].to_string()));
            }
        }
    }

    fn statement(&mut self, statement: &Statement, deferrable: &HashSet<VariableId>) {
        let line = match statement {
            Statement::Assign(variable, value) if value.ty.is_container() => {
                let value = self.value(value);
                format!("assign(&{}, {value});", self.variables[*variable])
            }
            Statement::Assign(variable, value) => {
                let value = self.value(value);
                format!("{} = {value};", self.variables[*variable])
            }
            Statement::Store { variable, indices, value, span } => {
                return self.store(*variable, indices, value, *span);
            }
            Statement::Evaluate(value) if value.ty.is_container() => return drop(self.lazy(value)),
            Statement::Evaluate(value) => return drop(self.value(value)),
            Statement::Return(None) => "return;".into(),
            Statement::Return(Some(value)) if value.ty.is_container() => {
                format!("return share({});", self.value(value))
            }
            Statement::Return(Some(value)) => format!("return {};", self.value(value)),
            Statement::If(condition, then, otherwise) => {
                let opening = format!("if ({}) {{", self.value(condition));
                self.nested(opening, |this| this.block(then, deferrable));
                if !otherwise.is_empty() {
                    self.lines.pop();
                    self.nested("} else {".into(), |this| this.block(otherwise, deferrable));
                }
                return;
            }
            Statement::While(condition, body) => {
                return self.nested("while (true) {".into(), |this| {
                    let condition = this.value(condition);
                    this.line(format!("if (!{condition}) break;"));
                    this.block(body, deferrable);
                });
            }
            Statement::For(counter, bounds, body) => {
                let [start, end] = bounds.each_ref().map(|bound| self.value(bound));
                let (end, i) = (self.temporary(INT, end), &self.variables[*counter]);
                let opening = format!("for (int64_t {i} = {start}; {i} < {end}; {i}++) {{");
                return self.nested(opening, |this| this.block(body, deferrable));
            }
        };
        self.line(line);
    }
}
