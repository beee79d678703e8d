//! Names in Python.

use super::{Language, names_build_or_are_refused};

/// Phrases end in a comma, which makes a set of those between braces.
const PYTHON: Language = Language {
    target: "Python",
    words:
        "False None True and assert async await break case class continue def del elif else except
        finally for global if import in is lambda match nonlocal not or pass raise return self try
        type while with yield
        Enum Exception bool bytes cls dict float getattr int isinstance len list mro object print
        property range set str super tuple _Probe1 _ignore_ _x_ _x__ _x x_
        Action Mode Port SEC Tag Timer check_deadline copy is_present lf numpy os request_stop sys
        width arguments body code integer message parameter place text variant",
    support: &["targets/python/support"],
    extensions: &["py"],
    sample: 30,
    preamble: "preamble {= from builtins import globals as probe_globals, print as probe_print, \
        type as probe_type =}",
    phrases: &[
        ("report", "probe_print('probe', #0, #1),"),
        ("if", "if #0:"),
        ("variable", "#0"),
        ("my", "self.#0"),
        ("method", "self.#0"),
        ("child", "#0.#1"),
        ("variant", "#0.#1"),
        ("get", "#0.value"),
        ("set", "#0.set(#1),"),
        ("schedule", "#0.schedule(0, #1),"),
        ("fired", "#0.is_present"),
        ("enter", "#0.set(),"),
        ("start_and_stop", "#0.start(), #0.stop(),"),
        // Code cannot see a type parameter, whose value here is an integer.
        ("has_type", "assert probe_type(#0) in (probe_globals().get('#1'), probe_type(0));"),
    ],
};

#[test]
fn in_python() {
    names_build_or_are_refused(&PYTHON);
}
