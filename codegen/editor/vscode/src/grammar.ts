// The TextMate grammar. Such a grammar has no variables, so each rule that can hold target code exists
// once for each language.

type Rule = Record<string, unknown>;

/** VS Code's scope for each, and the names that a program has for it. */
const LANGUAGES = {
  c: "C",
  cpp: "C?Cpp|CUDA",
  python: "Python",
  rust: "Rust",
  ts: "TypeScript",
};
/** For a Polyglot file, outside any `@language`. */
const NONE = "none";

const KEYWORDS =
  "target|import|from|as|preamble|public|private|main|federated|realtime|extends|at|state|method|const|input|" +
  "output|mutable|timer|action|logical|physical|watchdog|mode|initial|new|widthof|interleaved|after|" +
  "serializer|reaction|deadline|tardy|STP|STAA|history|reset";

const named = (name: string): Rule => ({ name: `${name}.lf` });
const include = (name: string): Rule => ({ include: `#${name}` });
const token = (name: string, match: string): Rule => ({ ...named(name), match });
const delimiter = named("punctuation.section.embedded");

const comments: Rule[] = [
  token("comment.line", "(?://|#).*"),
  { ...named("comment.block"), begin: "/\\*", end: "\\*/" },
];

const tokens: Rule[] = [
  { ...named("string.quoted.triple"), begin: '"""', end: '"""' },
  token("string.quoted", `"(?:\\\\.|[^"\\\\])*"|'(?:\\\\.|[^'\\\\])*'`),
  {
    match: "\\b(from)\\s*(<[^>]*>)",
    captures: { 1: named("keyword.control"), 2: named("string.other") },
  },
  token("entity.name.function.decorator", "@\\w+"),
  {
    match: "\\b(reactor|struct|enum|new|extends)\\b(?:\\s+(?!at\\b|extends\\b)(\\w+))?",
    captures: { 1: named("keyword.control"), 2: named("entity.name.type") },
  },
  token("keyword.control", `(?<![.-])\\b(?:${KEYWORDS})\\b(?!-\\w|\\s*:)`),
  token("constant.language", "\\b(?:true|false|True|False|none|forever|never|startup|shutdown)\\b"),
  token("support.type", "\\b(?:[iu](?:8|16|32|64)|f(?:16|32|64)|bool|string|bytes|time)\\b"),
  token(
    "constant.numeric",
    "\\b\\d+(?:\\.\\d+)?(?:[eE][-+]?\\d+)?(?: *(?:[num]?s|[num]?secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|wk|weeks?)\\b)?",
  ),
  token("keyword.operator", "->|~>"),
];

/** Nothing that the code leaves open, such as a comment, reaches beyond its `=}`. */
function code(language: string): Rule[] {
  const name = `meta.embedded.block.${language}`;
  const inner = { name, patterns: language === NONE ? [] : [{ include: `source.${language}` }] };
  const lastLine = { match: "(.+?)(?==\\})", captures: { 1: inner } };
  const otherLines = { begin: "(?!.*=\\})", while: "^(?!.*=\\})", ...inner };
  return [
    { match: "(\\{=)(.*?)(=\\})", captures: { 1: delimiter, 2: inner, 3: delimiter } },
    { begin: "\\{=", end: "=\\}", captures: { 0: delimiter }, patterns: [lastLine, otherLines] },
  ];
}

function members(language: string): Rule {
  const nested = (begin: string, end: string): Rule => ({
    begin,
    end,
    patterns: [include(language)],
  });
  return {
    patterns: [
      ...comments,
      ...code(language),
      nested("\\{", "\\}"),
      nested("\\(", "\\)"),
      ...tokens,
    ],
  };
}

export function grammar(): Rule {
  const all = Object.entries(LANGUAGES);
  // It lasts until the reactor's or the preamble's closing brace.
  const attributes = all.map(([language, names]) => ({
    begin: `(@language)\\s*\\(\\s*"?((?i:${names}))"?\\s*\\)`,
    beginCaptures: { 1: named("entity.name.function.decorator"), 2: named("constant.language") },
    end: "(?<=\\})",
    patterns: [include(language)],
  }));
  const targets = all.map(([language, names]) => ({
    begin: `\\b(target)\\s+((?i:${names}))\\b`,
    beginCaptures: { 1: named("keyword.control"), 2: named("constant.language") },
    end: "(?!)",
    patterns: [include("attributes"), include(language)],
  }));
  const scopes = [...Object.keys(LANGUAGES), NONE].map((language) => [language, members(language)]);
  return {
    scopeName: "source.lf",
    patterns: [...targets, include("attributes"), include(NONE)],
    repository: { attributes: { patterns: attributes }, ...Object.fromEntries(scopes) },
  };
}
