//! Upstream's target properties that do nothing here, unless a target declares them.

use lfc_model::{Diagnostic, Property, ValueKind};

use super::values::Reader;

const REASONS: [(&[&str], &str); 14] = [
    (&["trace-plugin"], "traces are always in Perfetto's format"),
    (&["sources"], "add sources in a file that `cmake-include` names"),
    (&["scheduler"], "the runtime has one scheduler"),
    (&["verify"], "lfc-multi has no verifier"),
    (&["sst", "dnet"], "federates use lfc-multi's own protocol"),
    (&["runtime-version", "external-runtime-path"], "lfc-multi brings its own runtime"),
    (&["build", "cmake-args", "cmake-init-include"], "lfc-multi runs the compilers itself"),
    (&["no-compile"], "to check a program without compiling it, run `lfc-multi check`"),
    (&["no-source-mapping"], "errors always point into `.lf` files"),
    (&["single-file-project"], "the layout of generated code is fixed"),
    (&["export-dependency-graph"], "no graph is written"),
    (
        &["ros2", "ros2-dependencies"],
        "import from `<ros2/Topics.lf>`, which needs no ROS installed",
    ),
    (&["python-version"], "the interpreter is `python3`, or the one that `PYTHON` names"),
    (&["print-statistics"], "`lfc-multi top` shows what a run counts"),
];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    REASONS.iter().flat_map(|(names, _)| names.iter().copied()).chain(["platform"])
}

/// Says why a property has no effect, and returns whether it is one of upstream's.
pub(crate) fn explain(property: &Property, reader: Reader) -> bool {
    let Property { name, value } = property;
    if name.text == "platform" {
        platform(property, reader);
        return true;
    }
    let reason = REASONS.iter().find(|(names, _)| names.contains(&name.text.as_str()));
    // `false` asks for what happens anyway.
    if let Some((_, reason)) = reason.filter(|_| value.kind != ValueKind::Bool(false)) {
        let warning = Diagnostic::warning(format!("`{name}` has no effect"));
        reader.report.add(warning.label(name.span, *reason));
    }
    reason.is_some()
}

/// Adds help for a property that older releases of Lingua Franca had.
pub(crate) fn with_successor(error: Diagnostic, name: &str) -> Diagnostic {
    match name {
        "threads" => error.help("it is now called `workers`"),
        "threading" => error.help("write `single-threaded: true` for `threading: false`"),
        "flags" | "compiler-flags" => error.help("set flags in a file that `cmake-include` names"),
        _ => error,
    }
}

fn platform(property: &Property, reader: Reader) {
    let named = match &property.value.kind {
        ValueKind::Table(entries) => entries.iter().find(|entry| entry.name.text == "name"),
        _ => None,
    };
    let value = &named.unwrap_or(property).value;
    let reason = "the flag `--platform` chooses what to build for";
    let diagnostic = match value.text().unwrap_or_default().to_lowercase().as_str() {
        "auto" | "native" => return,
        "linux" | "mac" | "darwin" | "windows" => Diagnostic::warning("`platform` has no effect"),
        _ => Diagnostic::error("this platform is not supported"),
    };
    reader.report.add(diagnostic.label(value.span, reason));
}
