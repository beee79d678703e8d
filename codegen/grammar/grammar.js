// Lingua Franca, with structs, enums and constants. After a change, run `tree-sitter generate` in this folder.
//
// The grammar accepts more than the language does, such as attributes on any declaration, because
// the front end can explain such a mistake better than a parser can. A keyword is an ordinary name
// wherever it cannot be a keyword.

const separated = (rule, separator = ",") => seq(rule, repeat(seq(separator, rule)));
const list = (open, rule, close) => seq(open, optional(seq(separated(rule), optional(","))), close);

const name = ($) => field("name", $.identifier);

const operation = (level, signs, side) =>
  prec.left(
    level,
    seq(field("left", side), field("operator", choice(...signs)), field("right", side)),
  );

export default grammar({
  name: "lf",

  // Code that is pasted from a page often has no-break spaces.
  extras: ($) => [/[\s\p{Zs}]/u, $.comment],
  externals: ($) => [$.code_text, $._error_sentinel],
  word: ($) => $.identifier,

  // Semicolons are optional, so what follows may belong to the next declaration: the `s` after
  // `after 0`, or the `(` after `timer t`. A later token always decides.
  conflicts: ($) => [
    [$._expression, $.time],
    [$.state],
    [$.timer],
    [$.action],
  ],

  rules: {
    // Optional parts multiply a rule's parse states, so the longer ones are hidden rules.
    file: ($) => repeat($._item),
    _item: ($) =>
      seq(
        choice($.target, $.import, $.preamble, $.struct, $.enum, $.constant, $.reactor),
        optional(";"),
      ),

    target: ($) => seq("target", name($), optional(field("properties", $.table))),
    table: ($) => list("{", $.property, "}"),
    property: ($) => seq(field("name", choice($.key, $.string)), ":", field("value", $._value)),
    array: ($) => list("[", $._value, "]"),
    _value: ($) => choice($.table, $.array, $.string, $.char, $.integer, $.float, $.time, $.word),

    import: ($) =>
      seq(
        "import",
        separated(field("item", $.imported)),
        "from",
        choice(field("path", $.string), seq("<", field("package", $.package), ">")),
      ),
    imported: ($) => seq(name($), optional(seq("as", field("alias", $.identifier)))),

    preamble: ($) =>
      seq(
        optional($._attributes),
        optional(field("visibility", choice("public", "private"))),
        "preamble",
        field("body", $.code),
      ),

    struct: ($) => seq(optional($._attributes), "struct", name($), $._fields),
    _fields: ($) => list("{", field("field", $.field), "}"),
    field: ($) => seq(optional($._attributes), name($), ":", field("type", $.type)),

    enum: ($) => seq(optional($._attributes), "enum", name($), $._variants),
    _variants: ($) => list("{", field("variant", $.variant), "}"),
    variant: ($) => seq(name($), optional(seq("=", field("value", $.integer)))),

    constant: ($) =>
      seq(
        optional($._attributes),
        "const",
        name($),
        optional($._typed),
        "=",
        field("value", $._expression),
      ),

    reactor: ($) =>
      seq(
        optional($._attributes),
        optional(
          $._modifiers,
        ),
        field("keyword", "reactor"),
        optional(name($)),
        optional($._type_parameters),
        optional($._parameters),
        optional($._host),
        optional($._bases),
        $._members,
      ),
    _modifiers: ($) =>
      choice(
        seq($._role, optional(field("realtime", "realtime"))),
        seq(field("realtime", "realtime"), optional($._role)),
      ),
    _type_parameters: ($) => seq("<", separated(field("type_parameter", $.type_parameter)), ">"),
    _parameters: ($) => list("(", field("parameter", $.parameter), ")"),
    _bases: ($) => seq("extends", separated(field("base", $.identifier))),
    _host: ($) => seq("at", field("host", $.host)),
    _role: (_) => field("role", choice("main", "federated")),
    type_parameter: ($) => choice(repeat1($.identifier), $.code),
    parameter: ($) => seq(optional($._attributes), name($), optional($._typed), optional($._initializer)),
    // Only C++ leaves out the `=`.
    _initializer: ($) =>
      choice(
        seq("=", field("value", $._expression)),
        field("construction", choice($.curly_list, $.round_list)),
      ),

    _members: ($) => seq("{", repeat(seq(field("member", $._member), optional(";"))), "}"),
    _member: ($) =>
      choice(
        $.preamble,
        $.state,
        $.method,
        $.port,
        $.timer,
        $.action,
        $.watchdog,
        $.mode,
        $.instantiation,
        $.connection,
        $.reaction,
      ),

    state: ($) =>
      seq(
        optional($._attributes),
        optional(field("reset", "reset")),
        "state",
        name($),
        optional($._typed),
        optional($._initializer),
      ),

    method: ($) =>
      seq(
        optional($._attributes),
        optional(field("const", "const")),
        "method",
        name($),
        $._method_arguments,
        optional($._typed),
        field("body", $.code),
      ),
    _method_arguments: ($) => list("(", field("argument", $.method_argument), ")"),
    method_argument: ($) => seq(name($), optional($._typed)),

    port: ($) =>
      seq(
        optional($._attributes),
        choice(
          seq(optional(field("mutable", "mutable")), field("direction", "input")),
          field("direction", "output"),
        ),
        optional(field("width", $.width)),
        name($),
        optional($._typed),
      ),
    width: ($) =>
      seq("[", optional(separated(choice($._factor, $.width_of, $.code), "+")), "]"),
    _factor: ($) => choice($.integer, $.identifier, alias($._product, $.operation)),
    _product: ($) => operation(2, ["*", "/"], $._factor),
    width_of: ($) => seq("widthof", "(", $.reference, ")"),

    timer: ($) =>
      seq(
        optional($._attributes),
        "timer",
        name($),
        optional(
          $._timing,
        ),
      ),
    _timing: ($) =>
      seq(
        "(",
        field("offset", $._expression),
        optional(seq(",", field("period", $._expression))),
        ")",
      ),

    action: ($) =>
      seq(
        optional($._attributes),
        optional(field("origin", choice("logical", "physical"))),
        "action",
        name($),
        optional(
          $._spacing,
        ),
        optional($._typed),
      ),
    _spacing: ($) =>
      seq(
        "(",
        field("min_delay", $._expression),
        optional(
          seq(
            ",",
            field("min_spacing", $._expression),
            optional(seq(",", field("policy", $.string))),
          ),
        ),
        ")",
      ),

    watchdog: ($) =>
      seq(
        optional($._attributes),
        "watchdog",
        name($),
        seq("(", field("timeout", $._expression), ")"),
        optional($._effects),
        field("body", $.code),
      ),

    mode: ($) =>
      seq(
        optional($._attributes),
        optional(field("initial", "initial")),
        field("keyword", "mode"),
        optional(name($)),
        $._members,
      ),

    instantiation: ($) =>
      seq(
        optional($._attributes),
        name($),
        "=",
        "new",
        optional(field("width", $.width)),
        field("class", $.identifier),
        optional($._type_arguments),
        $._arguments,
        optional($._host),
      ),
    _arguments: ($) => list("(", field("argument", $.argument), ")"),
    argument: ($) => seq(name($), $._initializer),

    connection: ($) =>
      seq(
        optional($._attributes),
        $._from,
        field("arrow", choice("->", "~>")),
        $._to,
        optional($._delay),
        optional($._serializer),
      ),
    _from: ($) =>
      choice(
        separated(field("from", $.reference)),
        seq("(", separated(field("from", $.reference)), ")", optional(field("broadcast", "+"))),
      ),
    _to: ($) => separated(field("to", $.reference)),
    _delay: ($) => seq("after", field("delay", $._expression)),
    _serializer: ($) => seq("serializer", field("serializer", $.string)),

    // Names after the triggers are sources, even if the reaction then has no body.
    reaction: ($) =>
      seq(
        optional($._attributes),
        $._signature,
        optional(field("body", $.code)),
        optional(field("tardy", $.tardy)),
        optional(field("deadline", $.deadline)),
      ),
    _signature: ($) =>
      prec.right(
        seq(
          field("keyword", choice("reaction", "mutation")),
          optional(name($)),
          field("triggers", $.triggers),
          optional($._sources),
          optional($._effects),
        ),
      ),
    _sources: ($) => separated(field("source", $.reference)),
    _effects: ($) => seq("->", separated(field("effect", $._effect))),
    triggers: ($) => list("(", choice($.builtin_trigger, $.reference), ")"),
    builtin_trigger: (_) => choice("startup", "shutdown", "reset"),
    _effect: ($) => choice($.reference, $.transition),
    transition: ($) => seq(field("kind", choice("reset", "history")), "(", name($), ")"),
    tardy: ($) =>
      choice(
        seq("tardy", optional(field("body", $.code))),
        seq(choice("STP", "STAA"), "(", field("time", $._expression), ")", field("body", $.code)),
      ),
    deadline: ($) =>
      seq("deadline", "(", field("time", $._expression), ")", optional(field("body", $.code))),

    reference: ($) => {
      const path = seq(optional(seq(field("child", $.identifier), ".")), name($));
      return seq(
        choice(path, seq(field("interleaved", "interleaved"), "(", path, ")")),
        optional(seq("as", field("alias", $.identifier))),
      );
    },

    _attributes: ($) => repeat1(field("attribute", $.attribute)),
    attribute: ($) =>
      prec.right(seq("@", name($), optional(list("(", field("argument", $.attribute_argument), ")")))),
    attribute_argument: ($) => seq(optional(seq(name($), "=")), field("value", $._expression)),

    type: ($) =>
      seq(
        choice(
          seq(field("name", $.type_name), optional($._type_arguments), repeat(field("pointer", "*"))),
          field("code", $.code),
        ),
        repeat(field("suffix", choice($.array_suffix, "?"))),
      ),
    _typed: ($) => seq(":", field("type", $.type)),
    _type_arguments: ($) => seq("<", separated(field("type_argument", $.type)), ">"),
    type_name: ($) => separated($.identifier, choice(".", "::")),
    // A free dimension is the name `_`.
    array_suffix: ($) => list("[", field("dimension", choice($.integer, $.identifier)), "]"),

    _expression: ($) =>
      choice(
        $.integer,
        $.float,
        $.boolean,
        $.string,
        $.char,
        $.time,
        $.time_limit,
        $.identifier,
        $.variant_name,
        $.code,
        $.curly_list,
        $.square_list,
        $.round_list,
        $.operation,
        $.negation,
        $.indexing,
      ),
    operation: ($) =>
      choice(
        operation(1, ["+", "-"], $._expression),
        operation(2, ["*", "/", "%"], $._expression),
      ),
    negation: ($) => prec(3, seq("-", field("right", $._expression))),
    indexing: ($) =>
      prec(4, seq(field("left", $._expression), "[", field("right", $._expression), "]")),
    time: ($) => seq(field("amount", choice($.integer, $.float)), field("unit", $.identifier)),
    time_limit: (_) => choice("forever", "never"),
    boolean: (_) => choice("true", "True", "false", "False"),
    variant_name: ($) => seq(field("enum", $.identifier), ".", name($)),
    curly_list: ($) => list("{", choice($._expression, $.field_value), "}"),
    field_value: ($) => seq(name($), ":", field("value", $._expression)),
    square_list: ($) => list("[", $._expression, "]"),
    round_list: ($) => list("(", $._expression, ")"),

    code: ($) => seq("{=", field("text", $.code_text), "=}"),

    identifier: (_) => /[A-Za-z_]\w*/,
    integer: (_) => /-?\d+/,
    float: (_) => /-?(\d*\.\d+([eE][+-]?\d+)?|\d+[eE][+-]?\d+)/,
    string: (_) => token(choice(/"([^"\\\n]|\\(.|\n))*"/, /"""("?"?[^"])*"""/)),
    char: (_) => /'([^'\\\n]|\\.)'/,
    key: (_) => /[A-Za-z_]\w*(-\w+)*/,
    // A name or a path without quotes.
    word: (_) => /([A-Za-z]:\\|[\/\\])?[A-Za-z_.][\w.\-]*([\/\\][\w.\-]+)*/,
    package: (_) => /[\w.\-]+([\/\\][\w.\-]+)*/,
    host: (_) => /([\w\-]+@)?[\w.\-]+(:\d+)?|\[([\w\-]+@)?[\w:.%]+\](:\d+)?/,
    comment: (_) =>
      token(choice(/(\/\/|#)[^\n]*/, /\/\*[^*]*\*+([^*\/][^*]*\*+)*\//, /'''('?'?[^'])*'''/)),
  },
});
