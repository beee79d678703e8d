//! What an executable's code may use. One that cannot use a costly part of the API is spared its cost.

use std::collections::HashSet;
use std::sync::LazyLock;

use lfc_model::{Reactor, Sources, View};
use regex::Regex;

pub(crate) struct Usage {
    pub tokens: bool,
    pub writable_copies: bool,
    /// Whether its own code names a function for loans, and whether any code may call one.
    pub names_loans: bool,
    pub loans: bool,
    /// Whether its own code keeps values past their tags.
    pub retains: bool,
    /// Whether it names the type of `f16`.
    pub halves: bool,
    /// The words that its code puts before a `(`, other than the names of methods.
    called: HashSet<String>,
}

impl Usage {
    pub(crate) fn of(view: &View, sources: &Sources) -> Self {
        let has_unseen_code = ["files", "cmake-include", "build"]
            .iter()
            .any(|name| view.property(name).next().is_some());
        let names = |word| own_code(view, sources).any(|it| it.contains(word));
        let may_use = |word| has_unseen_code || names(word);
        let names_loans =
            ["lf_array", "lf_tensor", "lf_device_tensor", "_dlpack"].into_iter().any(names);
        let writable_copies = may_use("lf_writable_copy");
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)(\w+) *\(").expect("a valid pattern"));
        let calls = own_code(view, sources).flat_map(|code| CALL.captures_iter(code));
        let mut called: HashSet<_> = calls.map(|call| call[1].to_string()).collect();
        for method in view.classes.iter().flat_map(|class| &class.reactor.methods) {
            called.remove(&method.name.text);
        }
        Self {
            tokens: writable_copies || may_use("token"),
            writable_copies,
            names_loans,
            loans: names_loans || has_unseen_code,
            retains: names("lf_retain"),
            halves: names("lf_f16_"),
            called,
        }
    }

    pub(crate) fn calls(&self, name: &str) -> bool {
        self.called.contains(name)
    }
}

/// The names that its code gives to `lf_multiport_iterator`.
pub(crate) fn iterated_ports(reactor: &Reactor) -> HashSet<&str> {
    static ITERATOR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)lf_multiport_iterator\s*\(\s*(\w+)").expect("a valid pattern")
    });
    let uses = reactor.bodies().flat_map(|body| ITERATOR.captures_iter(&body.text));
    uses.filter_map(|it| Some(it.get(1)?.as_str())).collect()
}

/// Whether its code may give `lf_set_present` the port of this name, and so may write again to what
/// the port has from an earlier tag.
pub(crate) fn may_rewrite(reactor: &Reactor) -> impl Fn(&str) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)lf_set_present(?:\s*\(\s*(\w+)\s*[\[)])?").expect("a valid pattern")
    });
    let calls = reactor.bodies().flat_map(|body| CALL.captures_iter(&body.text));
    let given: HashSet<_> = calls.map(|call| call.get(1).map_or("", |it| it.as_str())).collect();
    let ports: HashSet<_> = reactor.ports.iter().map(|port| port.name.text.as_str()).collect();
    // Any other argument may stand for any port.
    let rewrites_any = !given.is_subset(&ports);
    move |name| rewrites_any || given.contains(name)
}

/// Not the whole of its files, or an edit to another federate would rebuild this one.
fn own_code<'a>(view: &'a View, sources: &'a Sources) -> impl Iterator<Item = &'a str> {
    let of_files = view.files.values().flat_map(|file| &file.preambles).map(|(_, it)| it);
    let reactors = view.classes.iter().map(|class| &class.reactor);
    let of_classes = reactors.flat_map(|it| it.preambles.iter().chain(it.bodies()));
    let macros = view.property("compile-definitions").map(|it| it.value.span);
    let macros = macros.map(|span| &sources[span.source].text[span.start..span.end]);
    of_files.chain(of_classes).map(|code| code.text.as_str()).chain(macros)
}
