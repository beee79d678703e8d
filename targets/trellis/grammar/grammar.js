// Trellis. After a change, run `tree-sitter generate` in this folder.

const separated = (rule) => seq(rule, repeat(seq(",", rule)));
const several = (rule) => seq("(", rule, ",", separated(rule), ")");

const OPERATORS = [
  ["||"],
  ["&&"],
  ["==", "!=", "<", ">", "<=", ">="],
  ["+", "-"],
  ["*", "/"],
];

export default grammar({
  name: "trellis",
  extras: ($) => [/[\s\p{Zs}]/u, $.comment],
  word: ($) => $.name,

  rules: {
    file: ($) => seq(repeat(choice($.enumeration, $.alias, $.let)), field("model", $.model)),

    enumeration: ($) =>
      seq(
        "type",
        field("name", $.upper_name),
        "=",
        "{",
        optional(separated(field("constructor", $.upper_name))),
        "}",
      ),
    alias: ($) => seq("alias", field("name", $.upper_name), "=", field("type", $._type)),
    let: ($) =>
      seq(
        "let",
        field("name", $.name),
        optional(seq(":", field("type", $._type))),
        "=",
        field("value", $._expression),
      ),

    model: ($) => seq("model", "{", repeat($._item), "}"),
    _item: ($) => choice($.state_type, $.output_type, $.table, $.initial, $.output, $.transition),
    state_type: ($) => seq("state", "=", field("type", $._type)),
    output_type: ($) => seq("output", "=", field("type", $._type)),
    table: ($) =>
      seq("table", field("name", $.name), "(", optional(separated(field("type", $._type))), ")"),
    initial: ($) => seq("P", "(", "initial", field("state", $.name), ")", $._definition),
    output: ($) =>
      seq("P", "(", "output", field("output", $.name), "|", field("state", $.name), ")", $._definition),
    transition: ($) =>
      seq("P", "(", "transition", field("from", $.name), field("to", $.name), ")", $._definition),
    _definition: ($) => seq("=", field("body", choice($._expression, $.cases))),

    cases: ($) => seq("{", repeat1($.case), "}"),
    case: ($) => seq("|", field("set", choice($.set, $.pairs)), "=>", field("body", $._expression)),
    set: ($) =>
      seq(
        "{",
        field("from", $._pattern),
        "->",
        field("to", $._pattern),
        optional(seq("|", separated(field("condition", $._expression)))),
        "}",
      ),
    pairs: ($) => seq("@", "{", optional(separated($.pair)), "}"),
    pair: ($) => seq(field("from", $._expression), "->", field("to", $._expression)),

    _pattern: ($) =>
      choice($.upper_name, $.name, $.integer, $.boolean, $.tuple_pattern, $.array_pattern, $.rest),
    tuple_pattern: ($) => several($._pattern),
    array_pattern: ($) => seq("[", optional(separated($._pattern)), "]"),
    rest: ($) => seq(field("pattern", $._pattern), "..."),

    _type: ($) => choice($.upper_name, $.range, $.tuple_type, $.array_type),
    range: ($) => seq(field("low", $.integer), "..", field("high", choice($.integer, $.name))),
    tuple_type: ($) => several($._type),
    array_type: ($) =>
      seq(field("item", $._type), "[", field("length", choice($.integer, $.name)), "]"),

    _expression: ($) =>
      choice(
        $.boolean,
        $.integer,
        $.probability,
        $.name,
        $.upper_name,
        $.group,
        $.projection,
        $.access,
        $.binary,
      ),
    group: ($) => seq("(", field("value", $._expression), ")"),
    projection: ($) =>
      prec(9, seq(field("value", $._expression), "[", field("index", $.integer), "]")),
    access: ($) =>
      prec(
        9,
        seq(
          field("table", $._expression),
          "(",
          optional(separated(field("argument", $._expression))),
          ")",
        ),
      ),
    // The checker explains that comparisons do not chain.
    binary: ($) =>
      choice(
        ...OPERATORS.map((operators, level) =>
          prec.left(
            level + 1,
            seq(
              field("left", $._expression),
              field("operator", choice(...operators)),
              field("right", $._expression),
            ),
          ),
        ),
      ),

    boolean: (_) => choice("true", "false"),
    name: (_) => /[a-z_]\w*/,
    upper_name: (_) => /[A-Z]\w*/,
    integer: (_) => /\d+/,
    probability: (_) => /\d+(\.\d+([eE][+-]?\d+)?|[eE][+-]?\d+)/,
    comment: (_) => /--[^\n]*/,
  },
});
