//! Checks where each attribute stands and which arguments it has. The code that an attribute
//! concerns reads their values.

use lfc_model::{Diagnostic, Span, Text};

use crate::frontend::literals;
use crate::frontend::report::{Report, note, one_of, repeated};
use crate::frontend::syntax::Node;
use crate::units;

struct Supported {
    name: &'static str,
    /// The kinds of node that it can precede, and the same in words.
    kinds: &'static [&'static str],
    place: &'static str,
    /// One called `value` is required, and need not be named.
    parameters: &'static [&'static str],
    example: &'static str,
}

const SUPPORTED: &[Supported] = &[
    Supported {
        name: "language",
        kinds: &["reactor", "preamble"],
        place: "the definition of a reactor, or a preamble outside reactors",
        parameters: &["value"],
        example: "@language(C)",
    },
    Supported {
        name: "device",
        kinds: &["port"],
        place: "a port",
        parameters: &[],
        example: "@device",
    },
    Supported {
        name: "enclave",
        kinds: &["instantiation"],
        place: "an instantiation",
        parameters: &["each", "workers"],
        example: "@enclave(workers = 2)",
    },
    Supported {
        name: "realtime",
        kinds: &["instantiation"],
        place: "the instantiation of a federate or an enclave",
        parameters: &["priority", "cores"],
        example: r#"@realtime(priority = 80, cores = "2,3")"#,
    },
    Supported {
        name: "maxwait",
        kinds: &["instantiation"],
        place: "the instantiation of a federate or an enclave",
        parameters: &["value"],
        example: "@maxwait(10 ms)",
    },
    Supported {
        name: "absent_after",
        kinds: &["connection"],
        place: "a connection between federates or enclaves",
        parameters: &["value"],
        example: "@absent_after(10 ms)",
    },
    Supported {
        name: "keep",
        kinds: &["connection", "action"],
        place: "a physical connection or a physical action",
        parameters: &["value"],
        example: "@keep(1)",
    },
    Supported {
        name: "tunable",
        kinds: &["port", "action"],
        place: "an input or a physical action",
        parameters: &[],
        example: "@tunable",
    },
    Supported {
        name: "hold",
        kinds: &["port"],
        place: "an input",
        parameters: &["value"],
        example: "@hold(0.0)",
    },
    Supported {
        name: "settled",
        kinds: &["reaction"],
        place: "a reaction",
        parameters: &[],
        example: "@settled",
    },
    Supported {
        name: "unit",
        kinds: &["port", "field", "parameter"],
        place: "a port, a field of a struct, or a parameter",
        parameters: &["value"],
        example: r#"@unit("kW")"#,
    },
    Supported {
        name: "file",
        kinds: &["parameter"],
        place: "a parameter",
        parameters: &[],
        example: "@file",
    },
    Supported {
        name: "ros_message",
        kinds: &["struct"],
        place: "a struct",
        parameters: &["value"],
        example: r#"@ros_message("std_msgs/msg/Bool\nbool data")"#,
    },
    Supported {
        name: "hang_limit",
        kinds: &["instantiation"],
        place: "an instantiation",
        parameters: &["value"],
        example: "@hang_limit(500 ms)",
    },
    Supported {
        name: "on_loss",
        kinds: &["instantiation"],
        place: "the instantiation of a federate",
        parameters: &["value"],
        example: "@on_loss(continue)",
    },
    Supported {
        name: "transient",
        kinds: &["instantiation"],
        place: "the instantiation of a federate",
        parameters: &[],
        example: "@transient",
    },
    Supported {
        name: "restart",
        kinds: &["instantiation"],
        place: "the instantiation of a federate",
        parameters: &["value", "attempts", "backoff"],
        example: "@restart(exact, attempts = 3, backoff = 50 ms)",
    },
    Supported {
        name: "side_effect",
        kinds: &["reaction"],
        place: "a reaction",
        parameters: &[],
        example: "@side_effect",
    },
    Supported {
        name: "save",
        kinds: &["method"],
        place: "a method",
        parameters: &[],
        example: "@save",
    },
    Supported {
        name: "restore",
        kinds: &["method"],
        place: "a method",
        parameters: &[],
        example: "@restore",
    },
    Supported {
        name: "stops",
        kinds: &["reaction"],
        place: "a reaction",
        parameters: &[],
        example: "@stops",
    },
];

const FOR_DIAGRAMS: [&str; 4] = ["label", "icon", "side", "layout"];
const FOR_MICRO_LF: [&str; 7] =
    ["timeout", "fast", "keepalive", "logging", "build_type", "clock_sync", "platform"];
const OTHERS: [&str; 2] = ["sparse", "property"];

/// Those that have an effect.
pub(crate) fn names<'a>() -> impl Iterator<Item = &'a str> {
    SUPPORTED.iter().map(|supported| supported.name)
}

/// How a supported one is written, and where.
pub(crate) fn usage(name: &str) -> Option<String> {
    let Supported { example, place, .. } = SUPPORTED.iter().find(|it| it.name == name)?;
    Some(format!("// On {place}.\n{example}"))
}

/// The well-formed, supported attributes of one declaration.
pub(crate) struct Attributes<'a>(Vec<Attribute<'a>>);

pub(crate) struct Attribute<'a> {
    name: &'a str,
    arguments: Vec<(&'a str, Node<'a>)>,
    pub span: Span,
}

impl<'a> Attribute<'a> {
    pub(crate) fn argument(&self, name: &str) -> Option<Node<'a>> {
        self.arguments.iter().find(|(other, _)| *other == name).map(|&(_, value)| value)
    }
}

impl<'a> Attributes<'a> {
    pub(crate) fn of(declaration: Node<'a>, report: &Report) -> Self {
        let mut attributes = Self(vec![]);
        for node in declaration.all("attribute") {
            let name = node.name().text();
            let Some(supported) = SUPPORTED.iter().find(|supported| supported.name == name) else {
                report.add(unsupported(name, node.span_to(node.name())));
                continue;
            };
            if let Some(first) = attributes.get(name) {
                report.add(repeated(format!("`@{name}` is given twice"), first.span, node.span()));
            } else if supported.kinds.contains(&declaration.kind()) {
                attributes.0.extend(read(node, supported, report));
            } else {
                let message = format!("`@{name}` does not belong here");
                // Upstream only warns of the two that set a time.
                let diagnostic = match name {
                    "maxwait" | "absent_after" => Diagnostic::warning(message),
                    _ => Diagnostic::error(message),
                };
                report
                    .add(diagnostic.at(node.span()).help(format!("put it on {}", supported.place)));
            }
        }
        attributes
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Attribute<'a>> {
        self.0.iter().find(|attribute| attribute.name == name)
    }

    /// The text of `@unit`, with the attribute's span.
    pub(crate) fn unit(&self, report: &Report) -> Option<Text> {
        let (value, span) = (self.value("unit")?, self.get("unit")?.span);
        let text = (value.kind() == "string").then(|| literals::string(value, report));
        match text.as_deref().map(str::trim).map(|text| (text, units::check(text))) {
            Some((text, Ok(()))) => Some(Text { text: text.into(), span }),
            refused => {
                let cause = refused.and_then(|it| it.1.err()).unwrap_or("it needs double quotes");
                let error = Diagnostic::error("this is not a unit").label(value.span(), cause);
                report.fail(error.help(r#"write one such as "kW", "m/s^2" or "°C""#))
            }
        }
    }

    /// The argument of an attribute that has only one.
    pub(crate) fn value(&self, name: &str) -> Option<Node<'a>> {
        self.get(name)?.argument("value")
    }
}

fn read<'a>(node: Node<'a>, supported: &Supported, report: &Report) -> Option<Attribute<'a>> {
    let Supported { name, parameters, example, .. } = supported;
    let wrong = |message: String, span| {
        Diagnostic::error(message).at(span).help(format!("write it like `{example}`"))
    };
    let mut attribute = Attribute { name, arguments: vec![], span: node.span() };
    for argument in node.all("argument") {
        let key = argument.optional("name").map_or("value", Node::text);
        if !parameters.contains(&key) || attribute.argument(key).is_some() {
            let error = wrong(format!("`@{name}` does not take this argument"), argument.span());
            return report.fail(error.suggest(key, parameters.iter().copied()));
        }
        attribute.arguments.push((key, argument.field("value")));
    }
    if parameters.contains(&"value") && attribute.argument("value").is_none() {
        return report.fail(wrong(format!("`@{name}` needs an argument"), node.span()));
    }
    Some(attribute)
}

fn unsupported(name: &str, span: Span) -> Diagnostic {
    let no_effect = format!("`@{name}` has no effect");
    match name {
        "property" => Diagnostic::warning(no_effect).label(span, "lfc-multi has no verifier"),
        "sparse" => note(no_effect).label(span, "all multiports are handled alike"),
        _ if FOR_DIAGRAMS.contains(&name) => {
            note(no_effect).label(span, "`lfc-multi diagram` does not use it")
        }
        _ if FOR_MICRO_LF.contains(&name) => Diagnostic::warning(no_effect)
            .label(span, "it is for micro-LF")
            .help(format!("set the target property `{}`", name.replace('_', "-"))),
        _ => {
            let known = names().chain(FOR_DIAGRAMS).chain(FOR_MICRO_LF).chain(OTHERS);
            let error = Diagnostic::error(format!("unknown attribute `@{name}`")).at(span);
            error.help(format!("use {}", one_of(names()))).suggest(name, known)
        }
    }
}
