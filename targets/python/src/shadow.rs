//! A module as one Python file with types, which only an editor's checker reads. A run compiles each
//! piece of code by itself.

use std::collections::BTreeMap;

use lfc_backend::{Analysis, Job, Shadow, Tool, copy_files};
use lfc_model::{Class, Diagnostic, Item, Port, Reference, Span, Text, Type, View};
use lfc_program::Portable;

use crate::{build, handles};

const PYRIGHT: Tool = Tool {
    program: "pyright-langserver",
    variable: "PYRIGHT",
    purpose: "help inside Python code in an editor",
    how_to_install: "install pyright (`npm install -g pyright`)",
    least_version: "",
};

/// A port takes more than its type, such as a mapping for a struct. Only the program's logic tells
/// when an action has a value.
const HEADER: &str = "# pyright: reportArgumentType=warning, reportOptionalOperand=false, reportOptionalMemberAccess=false, reportOptionalSubscript=false, reportRedeclaration=false
import copy, os, sys
import dataclasses as _dataclasses, enum as _enum, typing as _typing
from lingua_franca import *
lf: Api = _typing.cast(Api, None)
request_stop, get_fed_maxwait, set_fed_maxwait = lf.request_stop, lf.get_fed_maxwait, lf.set_fed_maxwait";
const ANY: &str = "_typing.Any";

pub(crate) fn analyse(job: &Job) -> Result<Analysis, Diagnostic> {
    let mut server = PYRIGHT.command()?;
    server.arg("--stdio");
    copy_files(job, build::OWN_NAMES, &[job.source_dir])?;
    Ok(Analysis {
        server,
        needs_root: false,
        language_id: "python",
        shadows: vec![shadow(job.view)],
    })
}

fn shadow(view: &View) -> Shadow {
    let mut out = Shadow { path: "lf_program.py".into(), ..Shadow::default() };
    // Only a build installs those.
    if view.property("python-dependencies").next().is_some() {
        out.line("# pyright: reportMissingImports=false");
    }
    out.line(HEADER);
    for definition in &view.enums {
        out.line(format!("class {}(_enum.Enum):", definition.name));
        definition
            .variants
            .iter()
            .zip(0..)
            .for_each(|(name, it)| out.line(format!(" {name} = {it}")));
    }
    for definition in &view.structs {
        out.line(format!("@_dataclasses.dataclass\nclass {}:", definition.name));
        for field in &definition.fields {
            out.line(format!(
                " {}: {} = _typing.cast({ANY}, None)",
                field.name,
                annotation(&field.ty)
            ));
        }
    }
    let constants = view.constants.iter().map(|it| (it.name.text.clone(), type_of(Some(&it.ty))));
    for (name, ty) in
        constants.chain(build::protobuf_names(view).into_iter().map(|it| (it, ANY.into())))
    {
        out.line(format!("{name}: {ty} = _typing.cast({ANY}, None)"));
    }
    for code in crate::description::preambles_of_files(view) {
        block(&mut out, "if True:", code);
    }
    for (index, class) in view.classes.iter().enumerate() {
        define_class(&mut out, view, class, index);
    }
    out
}

fn annotation(ty: &Portable) -> String {
    match ty {
        Portable::Bool => "bool".into(),
        Portable::Number(number) if number.is_float() => "float".into(),
        Portable::Number(_) | Portable::Time => "int".into(),
        Portable::String => "str".into(),
        Portable::Struct(it) => it.name.clone(),
        Portable::Enum(it) => it.name.clone(),
        Portable::Optional(item) => format!("{} | None", annotation(item)),
        // These are NumPy's, which need not be installed.
        Portable::Tensor(_) => ANY.into(),
        Portable::Array(item, _) | Portable::List(item) => match **item {
            Portable::Number(_) | Portable::Array(..) => ANY.into(),
            _ => format!("list[{}]", annotation(item)),
        },
    }
}

fn type_of(ty: Option<&Type>) -> String {
    ty.and_then(|ty| ty.portable.as_ref()).map_or(ANY.into(), annotation)
}

fn port_type(port: &Port) -> String {
    format!(
        "{}[{}]",
        if port.width.is_some() { "Multiport" } else { "Port" },
        type_of(port.ty.as_ref())
    )
}

/// Writes the user's lines as the block after `head`, which is indented by one space at most.
fn block(out: &mut Shadow, head: &str, code: &Text) {
    const DEEPER: &str = "  ";
    out.line(head);
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('#');
    let margins = code
        .text
        .split('\n')
        .skip(1)
        .filter(is_code)
        .map(|it| &it[..it.len() - it.trim_start().len()]);
    let least = margins.min_by_key(|it| it.len()).unwrap_or_default();
    let mut start = code.span.start;
    for (index, line) in code.text.split('\n').enumerate() {
        // What stands beside the `{=` starts in the column of the rest, unless it opens their block.
        let (text, margin) = match index {
            0 if line.trim_end().ends_with(':') => (line.trim_start(), ""),
            0 => (line.trim_start(), least),
            _ => (line, ""),
        };
        let end = start + line.len();
        out.copy(
            &format!("{DEEPER}{margin}"),
            text,
            Span { start: end - text.len(), end, ..code.span },
        );
        start = end + 1;
    }
    if !code.text.split('\n').any(|line| is_code(&line)) {
        out.line(format!("{DEEPER}pass"));
    }
}

fn define_class(out: &mut Shadow, view: &View, class: &Class, index: usize) {
    let reactor = &class.reactor;
    let mut children: BTreeMap<usize, Vec<&Port>> = BTreeMap::new();
    for member in &class.members {
        if let Item::ChildPort { child, port } = member.item {
            children.entry(child).or_default().push(&view.child_ports(class, child)[port]);
        }
    }
    for (child, ports) in children {
        out.line(format!("class _Child{index}_{child}:"));
        ports.iter().for_each(|port| out.line(format!(" {}: {}", port.name, port_type(port))));
    }

    let name = reactor.name.text.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    out.line(format!("class _{name}{index}(ReactorBase):\n pass"));
    let parameters = reactor.parameters.iter().map(|it| (&it.name, &it.ty));
    for (name, ty) in parameters.chain(reactor.states.iter().map(|it| (&it.name, &it.ty))) {
        out.line(format!(" {name}: {}", type_of(ty.as_ref())));
    }
    reactor.preambles.iter().for_each(|code| block(out, " if True:", code));
    let mut function = |name: &str, arguments: Vec<String>, body: &Text| {
        let keyword = if body.text.contains("await") { "async def" } else { "def" };
        block(
            out,
            &format!(
                " {keyword} {name}({}):",
                [vec!["self".into()], arguments].concat().join(", ")
            ),
            body,
        );
    };
    for method in &reactor.methods {
        let arguments =
            method.arguments.iter().map(|(name, ty)| format!("{name}: {}", type_of(ty.as_ref())));
        function(&method.name.text, arguments.collect(), &method.body);
    }
    for reaction in &reactor.reactions {
        let deadline = reaction.deadline.as_ref().map(|it| &it.handler);
        let tardy = reaction.tardy.as_ref().and_then(|it| it.handler.as_ref());
        for body in [reaction.body.as_ref(), deadline, tardy].into_iter().flatten() {
            let references: Vec<_> = reaction.references().collect();
            function(
                &format!("_reaction_{}", body.span.start),
                arguments(view, (class, index), &references),
                body,
            );
        }
    }
    for (position, watchdog) in reactor.watchdogs.iter().enumerate() {
        let references = watchdog.references(position);
        let references = Vec::from_iter(&references);
        function(
            &format!("_expired_{position}"),
            arguments(view, (class, index), &references),
            &watchdog.handler,
        );
    }
}

fn arguments(
    view: &View,
    (class, index): (&Class, usize),
    references: &[&Reference],
) -> Vec<String> {
    let reactor = &class.reactor;
    let declare = |handle: handles::Handle| {
        let ty = match handle.reference.item {
            Item::ChildPort { child, port } => {
                let one = match handle.kind {
                    "child" => format!("_Child{index}_{child}"),
                    _ => port_type(&view.child_ports(class, child)[port]),
                };
                if reactor.children[child].width.is_some() {
                    format!("tuple[{one}, ...]")
                } else {
                    one
                }
            }
            Item::Port(port) => port_type(&reactor.ports[port]),
            Item::Action(action) => {
                format!("Action[{}]", type_of(reactor.actions[action].ty.as_ref()))
            }
            Item::Timer(_) => "Timer".into(),
            Item::Watchdog(_) => "Watchdog".into(),
            _ => "Mode".into(),
        };
        format!("{}: {ty}", handle.name)
    };
    handles::all(view, class, references, &mut vec![]).into_iter().map(declare).collect()
}
