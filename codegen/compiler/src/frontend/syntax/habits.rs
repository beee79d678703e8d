//! Mistakes that people bring from other languages. They are looked for only in a line that is
//! known to have a syntax error.

use lfc_model::{Diagnostic, Span};
use regex::bytes::RegexBuilder;

/// A pattern whose group `at` is the mistake, a message, and help that may use the groups.
const HABITS: &[[&str; 3]] = &[
    [
        r"^(reaction|method|deadline|watchdog|preamble|tardy|STP|STAA)\b[^{]*(?<at>\{)($|[^=])",
        "target code goes between `{=` and `=}`",
        "write `{=` here, and `=}` at the end",
    ],
    [r"^(?<at>\{)($|[^=])", "unexpected `{`", "target code goes between `{=` and `=}`"],
    [
        r"^const\s+(?<at>(?<type>\w+)\s+(?<name>\w+))\s*=",
        "the name comes before the type",
        "write `const $name: $type`",
    ],
    [
        r#"^const\b[^="]*=[^"/]*?[\w)]\s*(?<at>[+*%]|- |/[^/*])"#,
        "a constant cannot be computed",
        "write its value, or compute it in target code where it is used",
    ],
    [
        r"^enum\s+\w+\s*\{[^}]*?\w\s*(?<at>[({])",
        "a variant cannot hold data",
        "put the enum in a struct, beside optional fields",
    ],
    [
        r"^(?<at>enum\s+(class\b|\{|\w+\s*:)|typedef\s+enum\b)",
        "this is how another language declares an enum",
        "write `enum Phase { Idle, Busy }`",
    ],
    [
        r"[=,\[]\s*(?<at>(?<enum>[A-Z]\w*)::(?<name>[A-Z][a-z]\w*))\s*($|[,;)\]}])",
        "`::` is not a part of a value",
        "write `$enum.$name` for a variant of an `enum`, or put target code in `{= =}`",
    ],
    [
        r"\?\s*=\s*(?<at>[Ss]ome\((?<value>[^()]*)\))",
        "an optional is given its value plainly",
        "write `$value`",
    ],
    [
        r"\w\s*(?<at>\?\s*:|:\s*\?)\s*(?<type>\w+)\s*([\[,;}]|$)",
        "the `?` of an optional follows its type",
        "write `: $type?`",
    ],
    [
        r":\s*[iuf]\d+\[(\s*\w+\s*,)*\s*(?<at>[?*:,]|\.\.+)",
        "a free dimension is written `_`",
        "as in `u8[_, _, 3]`",
    ],
    [
        r":\s*[iuf]\d+\[\d+\s*(?<at>[x;])",
        "commas separate the dimensions of a tensor",
        "as in `u8[480, 640, 3]`",
    ],
    [
        r":\s*(?<at>(unsigned|signed|long|short|const|struct|enum)( +\w+)+( *\*)*)",
        "a type of several words has to be target code",
        "write `{= $at =}`",
    ],
    [
        r"^(?<keyword>(mutable )?input|output|state)\s+(?<at>(?<type>(int|double|float|char|bool|long|string|time|number|[iuf]\d+|\w+_t)\b\**)\s*(?<name>\w+))",
        "the name comes before the type",
        "write `$keyword $name: $type`",
    ],
    [
        r"^(?<keyword>(mutable )?input|output|state|\w+ action)\s+(?<name>\w+)\s+(?<at>\w+)",
        "a type follows a colon",
        "write `$keyword $name: $at`",
    ],
    [
        r"^(?<keyword>input|output|state|timer)\s+\w+\s*(:\s*\w+\s*)?(?<at>,)",
        "a declaration has one name",
        "write `$keyword` before each name",
    ],
    [
        r"^(?<keyword>input|output)\s+(?<name>\w+)\s*(?<at>\[\w*\])",
        "the width of a multiport comes before its name",
        "write `$keyword$at $name` for a multiport, or `$name: T$at` for an array",
    ],
    [
        r"^(input|output)\b[^={]*(?<at>=)",
        "a port cannot have an initial value",
        "keep the value in a state variable, or set the port in `reaction(startup)`",
    ],
    [
        r"=\s*new\s+(?<class>\w+)\s*(?<at>\[\w*\])",
        "the width of a bank follows `new`",
        "write `new$at $class()`",
    ],
    [
        r#"=\s*new\b[^(]*\(([^(){}]*,)?\s*(?<at>[\w."\-]+( \w+)?)\s*[,)]"#,
        "an argument needs the name of its parameter",
        "write `name = $at`",
    ],
    [
        r"^(?<name>\w+)\s*=\s*(?<at>[A-Z]\w*)\s*[(<]",
        "an instantiation needs `new`",
        "write `$name = new $at(...)`",
    ],
    [
        r"^(?<at>\w+(\.\w+)?\s*=)\s*\w+\.\w+",
        "a connection is written with an arrow",
        "write `from -> to`",
    ],
    [r"^[\w.,() +]+(?<at>=>|<-|-->|- >|>>)", "this is not an arrow", "write `from -> to`"],
    [
        r"^[\w.,() +]+[-~]>[\w.,() ]+(?<at>[-~]>)",
        "a statement has one arrow",
        "separate several ports with commas, and give each connection a line",
    ],
    [
        r"^(reaction\b[^{]*?|[^:={]*?)\b\w+(?<at>\[\w+\])\s*(\.\w|[-~]>|[,)]|$|\{=)",
        "only a whole bank or multiport can be named here",
        "connect whole ones, as in `a.out, b.out -> c.in`, or pick a member in target code",
    ],
    [
        r"^(reaction\b[^{]*?|[^:={]*?)\b(?<at>\w+\.\w+\.\w+)",
        "a reactor can reach only the ports of its own instances",
        "give the reactor in between a port, and connect through that",
    ],
    [
        r"^reaction\s+(?<at>(?<name>[\w.]+))\s*(->|\{=|$)",
        "the triggers of a reaction go in parentheses",
        "write `reaction($name)`",
    ],
    [
        r"^reactor\s+\w+\s*(\([^)]*\)\s*)?(?<at>:)\s*(?<base>\w+)",
        "inheritance is written with `extends`",
        "write `extends $base`",
    ],
    [
        r"^reactor\s.*\bextends\s+\w+\s*(?<at>[(<])",
        "a base class takes no arguments",
        "parameters go before `extends`; declare an inherited one again to change its default",
    ],
    [
        r"^(?<at>tardy|STP|STAA|deadline)\b",
        "this handler does not follow a reaction as it should",
        "after the body come `tardy {= =}` and then `deadline(time) {= =}`, each at most once",
    ],
    [
        r"^(?<at>import)\b",
        "this import is malformed",
        "write `import A, B as C from \"File.lf\"`, or `import A from <package/File.lf>`",
    ],
];

/// `line` is the text at `span`.
pub(crate) fn recognize(line: &str, span: Span) -> Option<Diagnostic> {
    HABITS.iter().find_map(|[pattern, message, template]| {
        // Names are ASCII, and patterns without Unicode classes are much quicker to build.
        let pattern = RegexBuilder::new(pattern).unicode(false).build();
        let found = pattern.expect("a valid pattern").captures(line.as_bytes())?;
        let (at, mut help) = (found.name("at")?, vec![]);
        found.expand(template.as_bytes(), &mut help);
        let span = Span { start: span.start + at.start(), end: span.start + at.end(), ..span };
        Some(Diagnostic::error(*message).at(span).help(String::from_utf8_lossy(&help)))
    })
}
