import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";

import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

await oniguruma.loadWASM(readFileSync("node_modules/vscode-oniguruma/release/onig.wasm"));

// As the real ones do, these leave a comment or a bracket open for as long as they can.
const inner = (scopeName) => ({
  scopeName,
  patterns: [
    { match: "//.*", name: "comment.inner" },
    { begin: "\\(", end: "\\)", name: "bracket.inner" },
    { match: "\\w+", name: `word.${scopeName}` },
  ],
});
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async (scope) =>
    scope === "source.lf" ? JSON.parse(readFileSync("build/grammar.json", "utf8")) : inner(scope),
});
const grammar = await registry.loadGrammar("source.lf");

function tokens(text) {
  let state = textmate.INITIAL;
  return text.split("\n").flatMap((line) => {
    const found = grammar.tokenizeLine(line, state);
    state = found.ruleStack;
    return found.tokens.map((it) => [line.slice(it.startIndex, it.endIndex).trim(), it.scopes]);
  });
}

function assertScopes(text, expected) {
  const found = new Map(tokens(text));
  const innermost = Object.keys(expected).map((word) => [word, found.get(word)?.at(-1)]);
  assert.deepEqual(Object.fromEntries(innermost), expected);
}

test("code is in its reactor's language, or else in the file's", () => {
  const text = `target C { fast: true }
    @language(Python) preamble {= first =}
    @language("rust")
    reactor A(all: i32[] = {1, 2}, own = {= second =}) {
      mode On { reaction(t) {=
        third
      fourth =} }
    }
    reactor B { reaction(t) {= fifth =} }
    @language(CUDA) reactor C { method f() {= sixth =} }`;
  assertScopes(text, {
    first: "word.source.python",
    second: "word.source.rust",
    third: "word.source.rust",
    fourth: "word.source.rust",
    fifth: "word.source.c",
    sixth: "word.source.cpp",
  });
});

test("what code leaves open ends with it", () => {
  const text = `target TypeScript
    reactor A {
      reaction(a) {= // a comment =} timer t(10 ms)
      reaction(b) {=
        call(
      =}
      input in: f64 // the end
    }`;
  assertScopes(text, {
    call: "word.source.ts",
    timer: "keyword.control.lf",
    "10 ms": "constant.numeric.lf",
    input: "keyword.control.lf",
    f64: "support.type.lf",
    A: "entity.name.type.lf",
    "// the end": "comment.line.lf",
  });
});

test("in our own programs, each piece of code begins and ends", () => {
  const folder = "../../../examples";
  const files = readdirSync(folder, { recursive: true }).filter(
    (it) => it.endsWith(".lf") && !it.includes("build"),
  );
  assert.ok(files.length > 5);
  for (const file of files) {
    const text = readFileSync(`${folder}/${file}`, "utf8");
    const marks = tokens(text).filter(
      ([, scopes]) => scopes.at(-1) === "punctuation.section.embedded.lf",
    );
    assert.deepEqual(
      marks.map(([mark]) => mark),
      text.match(/\{=|=\}/g) ?? [],
      file,
    );
  }
});
