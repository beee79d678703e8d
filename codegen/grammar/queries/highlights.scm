; No node matches two patterns, since editors disagree on which would win.

(comment) @comment
[(string) (char) (word) (package) (host)] @string
[(integer) (float)] @number
[(boolean) (time_limit) (builtin_trigger)] @constant.builtin
((_ value: (identifier) @constant.builtin) (#eq? @constant.builtin "none"))
([(curly_list (identifier) @constant.builtin) (square_list (identifier) @constant.builtin)]
  (#eq? @constant.builtin "none"))
(time unit: (identifier) @number)

[
  "target" "import" "from" "as" "preamble" "public" "private" "struct" "enum"
  "reactor" "main" "federated" "realtime" "extends" "at"
  "state" "method" "const" "input" "output" "mutable" "timer" "action" "logical" "physical"
  "watchdog" "mode" "initial" "new" "widthof" "interleaved" "after" "serializer"
  "reaction" "mutation" "deadline" "tardy" "STP" "STAA" "history"
] @keyword
(state "reset" @keyword)
(transition "reset" @keyword)

["->" "~>" "=" "+" "-" "*" "/" "%" "?"] @operator
["(" ")" "[" "]" "{" "}" "<" ">"] @punctuation.bracket
["," ";" ":" "." "::"] @punctuation.delimiter
["{=" "=}"] @punctuation.special

(attribute "@" @attribute)
(attribute name: (identifier) @attribute)
(target name: (identifier) @constant.builtin)
(key) @property

(imported (identifier) @type)
(struct name: (identifier) @type)
(enum name: (identifier) @type)
(variant_name enum: (identifier) @type)
(reactor name: (identifier) @type)
(reactor base: (identifier) @type)
(instantiation class: (identifier) @type)
(type_name (identifier) @type)
(type_parameter (identifier) @type)

(constant name: (identifier) @constant)
(variant name: (identifier) @constant)
(variant_name name: (identifier) @constant)
(array_suffix dimension: (identifier) @constant)

(method name: (identifier) @function)
(reaction name: (identifier) @function)
(mode name: (identifier) @label)
(transition name: (identifier) @label)

(parameter name: (identifier) @variable.parameter)
(method_argument name: (identifier) @variable.parameter)
(argument name: (identifier) @variable.parameter)
(attribute_argument name: (identifier) @variable.parameter)

(field name: (identifier) @property)
(field_value name: (identifier) @property)
(port name: (identifier) @property)
(timer name: (identifier) @property)
(action name: (identifier) @property)
(watchdog name: (identifier) @property)
(reference name: (identifier) @property)

(state name: (identifier) @variable)
(instantiation name: (identifier) @variable)
(reference child: (identifier) @variable)
(reference alias: (identifier) @variable)
