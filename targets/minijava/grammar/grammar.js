// MiniJava. After a change, run `tree-sitter generate` in this folder.

const separated = (rule) => optional(seq(rule, repeat(seq(",", rule))));
const condition = ($) => seq("(", field("condition", $._expression), ")");
const index = ($) => seq("[", field("index", $._expression), "]");
const body = ($) => seq(repeat(field("local", $.variable)), repeat(field("statement", $._statement)));

const KEYWORDS =
  "boolean class else extends false if int interface length main new public return static String this true void while";

// From the loosest to the tightest.
const OPERATORS = ["&&", "<", choice("+", "-"), "*"];
const [NOT, POSTFIX] = [OPERATORS.length + 1, OPERATORS.length + 2];

export default grammar({
  name: "minijava",
  extras: ($) => [/\s/, $.comment],
  word: ($) => $.name,
  reserved: { global: () => KEYWORDS.split(" ") },

  rules: {
    // A file that is imported as a reactor needs no main class.
    file: ($) => seq(optional($.main_class), repeat($.class)),
    main_class: ($) => seq(optional("public"), "class", field("name", $.name), "{", field("main", $.main), "}"),
    main: ($) =>
      seq(
        ...["public", "static", "void", "main", optional($._unused), "(", "String", "[", "]"],
        field("name", $.name),
        ")",
        "{",
        body($),
        "}",
      ),
    class: ($) =>
      seq(
        optional("public"),
        "class",
        field("name", $.name),
        optional(seq("extends", field("parent", $.name))),
        "{",
        repeat(field("field", $.variable)),
        repeat(field("method", $.method)),
        "}",
      ),
    variable: ($) => seq(field("type", $.type), field("name", $.name), ";"),
    parameter: ($) => seq(field("type", $.type), field("name", $.name)),
    method: ($) =>
      seq(
        "public",
        field("type", $.type),
        field("name", $.name),
        "(",
        separated(field("parameter", $.parameter)),
        ")",
        "{",
        body($),
        "return",
        field("result", $._expression),
        ";",
        "}",
      ),
    type: ($) => choice(seq(choice("int", "boolean"), optional(seq("[", "]"))), $.name),

    _statement: ($) => choice($.block, $.assignment, $.if, $.while, $.print),
    block: ($) => seq("{", repeat($._statement), "}"),
    assignment: ($) =>
      seq(field("name", $.name), optional(index($)), "=", field("value", $._expression), ";"),
    if: ($) => seq("if", condition($), field("then", $._statement), "else", field("else", $._statement)),
    while: ($) => seq("while", condition($), field("body", $._statement)),
    print: ($) => seq("System.out.println", "(", field("value", $._expression), ")", ";"),

    _expression: ($) =>
      choice(
        ...[$.binary, $.not, $.element, $.measure, $.call, $.new_array, $.new_object, $.parentheses],
        ...[$.integer, $.truth, $.self, $.name],
      ),
    binary: ($) =>
      choice(
        ...OPERATORS.map((operator, level) =>
          prec.left(
            level + 1,
            seq(field("left", $._expression), field("operator", operator), field("right", $._expression)),
          ),
        ),
      ),
    not: ($) => prec(NOT, seq("!", field("value", $._expression))),
    element: ($) => prec(POSTFIX, seq(field("array", $._expression), index($))),
    measure: ($) => prec(POSTFIX, seq(field("array", $._expression), ".", "length")),
    call: ($) =>
      prec(
        POSTFIX,
        seq(
          field("receiver", $._expression),
          ".",
          field("name", $.name),
          "(",
          separated(field("argument", $._expression)),
          ")",
        ),
      ),
    new_array: ($) =>
      seq("new", field("element", choice("int", "boolean")), "[", field("size", $._expression), "]"),
    new_object: ($) => seq("new", field("name", $.name), "(", ")"),
    parentheses: ($) => seq("(", field("value", $._expression), ")"),
    truth: () => choice("true", "false"),
    self: () => "this",
    integer: () => /0|[1-9][0-9]*/,
    name: () => /[\p{L}_$][\p{L}\p{M}\p{Nd}_$]*/,
    // This cannot match. It is here since only a token that some rule has can be reserved.
    _unused: () => seq("interface", /[^\s\S]/),
    comment: () => token(choice(/\/\/[^\r\n]*/, /\/\*[^*]*\*+([^/*][^*]*\*+)*\//)),
  },
});
