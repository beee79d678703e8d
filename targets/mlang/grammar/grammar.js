// MLang. After a change, run `tree-sitter generate` in this folder.

const separated = (rule) => seq(rule, repeat(seq(",", rule)));
const operation = ($, operand, operators) =>
  seq(field("left", operand), field("operator", choice(...operators)), field("right", operand));
const indices = ($) =>
  seq("[", field("index", $._expression), optional(seq(",", field("index", $._expression))), "]");

const KEYWORDS =
  "fn return if else while for in to dataset Int Float Void Vector Matrix Dataset".split(" ");

export default grammar({
  name: "mlang",
  extras: ($) => [/\s/, $.comment],
  word: ($) => $.name,
  reserved: { global: () => KEYWORDS },
  conflicts: ($) => [[$.assignment, $._postfix]],

  rules: {
    file: ($) => repeat($.function),
    function: ($) =>
      seq(
        "fn",
        field("name", $.name),
        "(",
        optional(separated(field("parameter", $.parameter))),
        ")",
        optional(seq("->", field("type", $.type))),
        field("body", $.block),
      ),
    parameter: ($) => seq(field("name", $.name), ":", field("type", $.type)),
    type: () =>
      choice(
        "Int",
        "Float",
        "Void",
        "Dataset",
        seq(choice("Vector", "Matrix"), "<", choice("Int", "Float"), ">"),
      ),

    block: ($) =>
      seq(
        "{",
        repeat(choice($.declaration, $.assignment, $.evaluation, $.return, $.for, $.while, $.if)),
        "}",
      ),
    declaration: ($) =>
      choice(
        seq(
          choice(
            seq(field("name", $.name), ":", field("type", $.type)),
            seq(field("type", $.type), field("name", $.name)),
          ),
          optional(seq("=", field("value", $._expression))),
          ";",
        ),
        seq("dataset", field("name", $.name), "=", field("value", $._expression), ";"),
      ),
    assignment: ($) =>
      seq(field("name", $.name), optional(indices($)), "=", field("value", $._expression), ";"),
    evaluation: ($) => seq(field("value", $._expression), ";"),
    return: ($) => seq("return", optional(field("value", $._expression)), ";"),
    for: ($) =>
      seq(
        "for",
        field("name", $.name),
        "in",
        field("start", $._expression),
        choice("to", ".."),
        field("end", $._expression),
        field("body", $.block),
      ),
    while: ($) => seq("while", field("condition", $._expression), field("body", $.block)),
    if: ($) =>
      seq(
        "if",
        field("condition", $._expression),
        field("body", $.block),
        optional(seq("else", field("otherwise", choice($.block, $.if)))),
      ),

    _expression: ($) => choice(alias($.comparison, $.binary), $._sum),
    comparison: ($) => operation($, $._sum, ["<", ">", "<=", ">=", "==", "!="]),
    _sum: ($) => choice($.binary, $._unary),
    binary: ($) =>
      choice(
        prec.left(1, operation($, $._sum, ["+", "-"])),
        prec.left(2, operation($, $._sum, ["*", "/", "%"])),
      ),
    _unary: ($) => choice($.negation, $._postfix),
    negation: ($) => seq("-", field("value", $._unary)),
    _postfix: ($) =>
      choice($.number, $.string, $.name, $.call, $.list, $.group, $.indexing, $.member),
    indexing: ($) => seq(field("value", $._postfix), indices($)),
    member: ($) =>
      seq(
        field("value", $._postfix),
        ".",
        field("name", $.name),
        optional(field("arguments", $.arguments)),
      ),
    call: ($) => seq(field("name", choice($.name, $.path)), field("arguments", $.arguments)),
    path: ($) => seq(choice("Vector", "Matrix"), "::", $.name),
    arguments: ($) => seq("(", optional(separated($._expression)), ")"),
    list: ($) => seq("[", separated($._expression), "]"),
    group: ($) => seq("(", field("value", $._expression), ")"),

    name: () => /[A-Za-z_][A-Za-z0-9_]*/,
    number: () => /[0-9]+(\.[0-9]*)?/,
    string: () => /"[^"]*"/,
    comment: () => /\/\/.*/,
  },
});
